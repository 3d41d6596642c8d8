//! Colours in integers, k-means on a grid, and connected regions.

use std::collections::BTreeMap;

use subband_backend::Plane;
use subband_backend::op::{Connect, Lab, LocalMeans};

use super::{Values, nearest_inside, points};

/// Each pixel's numbers.
fn pixels(planes: &[Plane], values: &mut Values) -> Vec<Vec<i64>> {
    let pixel = |at| planes.iter().map(|&plane| values.of(plane)[at] as i64).collect();
    (0..planes[0].samples()).map(pixel).collect()
}

fn distance(a: &[i64], b: &[i64]) -> i64 {
    a.iter().zip(b).map(|(a, b)| (a - b).pow(2)).sum()
}

fn mean(all: &[Vec<i64>], members: &[usize]) -> Vec<i64> {
    let count = members.len() as i64;
    let sum = |axis: usize| members.iter().map(|&at| all[at][axis]).sum::<i64>();
    (0..all[0].len()).map(|axis| (sum(axis) + count / 2).div_euclid(count)).collect()
}

pub(super) fn lab(op: &Lab, values: &mut Values) {
    let (black, white, size) = (values.of(op.ends)[0], values.of(op.ends)[1], op.input[0].size());
    let tables = Lab::tables();
    let (linear, root) = tables.split_at(256);
    let level = |sample: f64| {
        let scaled = if white > black { (sample - black) * 255.0 / (white - black) } else { 0.0 };
        scaled.clamp(0.0, 255.0).round_ties_even() as usize
    };
    let colour = |at: usize| {
        let levels = Vec::from_iter(op.input.iter().map(|&plane| level(values.of(plane)[at])));
        if let [gray] = levels[..] {
            return vec![(1600 * gray as i32 + 127) / 255];
        }
        let [x, y, z] = Lab::TO_XYZ.map(|shares| {
            let sum: i32 = shares.iter().zip(&levels).map(|(share, &v)| share * linear[v]).sum();
            root[(sum as usize + 2048) / 4096]
        });
        [116 * y - 256 * 1024, 500 * (x - y), 200 * (y - z)].map(|c| (c + 512) >> 10).into()
    };
    let colours = Vec::from_iter((0..size.0 * size.1).map(colour));
    for (channel, &output) in op.output.iter().enumerate() {
        for (at, place) in points(size.0, size.1).enumerate() {
            let term = |(i, j): (usize, usize)| {
                let near = nearest_inside(size, place, [i as isize - 1, j as isize - 1]);
                [1, 2, 1][i] * [1, 2, 1][j] * colours[near][channel]
            };
            let smoothed = (points(3, 3).map(term).sum::<i32>() + 8) >> 4;
            values.of(output)[at] = if op.smooth { smoothed } else { colours[at][channel] }.into();
        }
    }
}

pub(super) fn local_means(op: &LocalMeans, values: &mut Values) {
    let (size @ (rows, cols), [down, across]) = (op.labels.size(), op.grid());
    let colours = pixels(&op.colours, values);
    let point = |(r, c): (usize, usize)| {
        [&colours[r * cols + c][..], &[r, c].map(|n| op.place(n) as i64)].concat()
    };
    let all = Vec::from_iter(points(rows, cols).map(point));
    let around = || points(3, 3).map(|(i, j)| [i as isize - 1, j as isize - 1]);
    let gradient = |at: &usize| {
        let near = |offset| &colours[nearest_inside(size, (at / cols, at % cols), offset)];
        distance(near([0, 1]), near([0, -1])) + distance(near([1, 0]), near([-1, 0]))
    };
    let seed = |(j, i): (usize, usize)| {
        let middle = ((2 * j + 1) * rows / (2 * down), (2 * i + 1) * cols / (2 * across));
        let places = [[0, 0]].into_iter().chain(around());
        let places = places.map(|offset| nearest_inside(size, middle, offset));
        all[places.min_by_key(gradient).expect("there are ten")].clone()
    };
    let mut centres = Vec::from_iter(points(down, across).map(seed));
    for _ in 0..op.iterations {
        let mut members = vec![Vec::new(); centres.len()];
        for (at, (r, c)) in points(rows, cols).enumerate() {
            let home = (r * down / rows, c * across / cols);
            let within = |cell: &usize| {
                let mut places = centres[*cell].iter().zip(&all[at]).skip(op.colours.len());
                places.all(|(a, b)| a.abs_diff(*b) <= op.weight as u64)
            };
            let cell = around()
                .map(|offset| nearest_inside((down, across), home, offset))
                .filter(within)
                .min_by_key(|&cell| (distance(&centres[cell], &all[at]), cell))
                .unwrap_or(home.0 * across + home.1);
            members[cell].push(at);
            values.of(op.labels)[at] = cell as f64;
        }
        for (centre, members) in centres.iter_mut().zip(members).filter(|pair| !pair.1.is_empty()) {
            *centre = mean(&all, &members);
        }
    }
}

pub(super) fn connect(op: &Connect, values: &mut Values) {
    let (size, labels) = (op.labels.size(), values.of(op.labels).to_vec());
    let beside = |at: usize| {
        [[0, 1], [1, 0], [0, -1], [-1, 0]]
            .map(|offset| nearest_inside(size, (at / size.1, at % size.1), offset))
    };
    let (mut pieces, mut seen) = (Vec::new(), vec![false; labels.len()]);
    for first in 0..labels.len() {
        let (mut piece, mut open) = (Vec::new(), vec![first]);
        while let Some(at) = open.pop() {
            if labels[at] == labels[first] && !std::mem::replace(&mut seen[at], true) {
                piece.push(at);
                open.extend(beside(at));
            }
        }
        pieces.extend(Some(piece).filter(|piece| !piece.is_empty()));
    }

    let mut largest = BTreeMap::new();
    for (number, piece) in pieces.iter().enumerate() {
        let label = (labels[piece[0]] as usize).min(op.count - 1);
        let holder = largest.entry(label).or_insert(number);
        if piece.len() > pieces[*holder].len() {
            *holder = number;
        }
    }
    let (colours, mut kept) = (pixels(&op.colours, values), Vec::from_iter(largest.into_values()));
    let means = Vec::from_iter(pieces.iter().map(|piece| mean(&colours, piece)));
    kept.sort_unstable();

    let mut regions = vec![None; labels.len()];
    let mut joining = Vec::from_iter(kept.iter().copied().zip(0..));
    while !joining.is_empty() {
        for (piece, region) in joining {
            pieces[piece].iter().for_each(|&at| regions[at] = Some(region));
        }
        let choice = |piece: usize| {
            let touched =
                pieces[piece].iter().flat_map(|&at| beside(at)).filter_map(|at| regions[at]);
            let rank = |&region: &usize| (distance(&means[kept[region]], &means[piece]), region);
            touched.min_by_key(rank).map(|region| (piece, region))
        };
        let orphans = (0..pieces.len()).filter(|&piece| regions[pieces[piece][0]].is_none());
        joining = orphans.filter_map(choice).collect();
    }
    for (to, region) in values.of(op.output).iter_mut().zip(regions) {
        *to = region.expect("an image is connected") as f64;
    }
}
