//! Covers a twisted torus with rectangles, so that kernels need no test of who owns a sample.

use subband_backend::op::Node;
use subband_signal::Point;

use crate::coordinates;

/// A rectangle in the coordinates of some basis.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Patch {
    pub origin: Point,
    pub size: Point,
}

impl Patch {
    /// Cuts it into tiles of at most `tile`, row by row.
    pub fn tiles(self, tile: Point) -> impl Iterator<Item = Patch> {
        let cuts = move |axis: usize| {
            let (origin, size) = (self.origin[axis], self.size[axis]);
            (0..size)
                .step_by(tile[axis] as usize)
                .map(move |at| (origin + at, tile[axis].min(size - at)))
        };
        cuts(0)
            .flat_map(move |a| cuts(1).map(move |b| Patch { origin: [a.0, b.0], size: [a.1, b.1] }))
    }
}

/// At most two patches that hold each even sample of `node` once, at the least total `cost`.
pub fn cover(node: &Node, basis: [Point; 2], cost: impl Fn(Point) -> i64) -> Vec<Patch> {
    cover_torus(node.wrap.periods(node.grid()).map(|period| coordinates(period, basis)), cost)
}

/// The periods `[a, d]` and `[-c, b]` tile the plane with an `a` by `b` rectangle beside a `c` by
/// `d` one. Euclid's algorithm on `a` and `c` walks through all such pairs.
fn cover_torus([mut u, mut v]: [Point; 2], cost: impl Fn(Point) -> i64) -> Vec<Patch> {
    while u[1] != 0 {
        let times = v[1] / u[1];
        (u, v) = ([v[0] - times * u[0], v[1] - times * u[1]], u);
    }
    let (mut a, mut b, mut d) = (u[0].abs(), v[1].abs(), 0);
    let mut c = (-v[0] * v[1].signum()).rem_euclid(a);
    let mut best = (i64::MAX, [[0; 2]; 2]);
    loop {
        let sizes = [[a, b], [c, d]];
        best = best.min((
            sizes.iter().filter(|size| !size.contains(&0)).map(|size| cost(*size)).sum(),
            sizes,
        ));
        match c {
            0 => break,
            _ if a > c => (a, d) = (a - c, d + b),
            _ => (c, b) = (c - a, b + d),
        }
    }
    let [first, second] = best.1;
    let patches =
        [Patch { origin: [0, 0], size: first }, Patch { origin: [first[0], 0], size: second }];
    patches.into_iter().filter(|patch| !patch.size.contains(&0)).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_point_of_the_torus_is_covered_once() {
        let vectors = || (-5..=5).flat_map(|a| (-5..=5).map(move |b| [a, 2 * b + 1]));
        for (u, v) in vectors().flat_map(|u| vectors().map(move |v| (u, v))) {
            let area = i64::abs(u[0] * v[1] - u[1] * v[0]);
            if area == 0 {
                continue;
            }
            let patches = cover_torus([u, v], |size| size[0] + size[1]);
            let points: Vec<Point> =
                patches.iter().flat_map(|p| p.tiles([1, 1])).map(|t| t.origin).collect();
            let class = |p: &Point| [u, v].map(|w| (p[0] * w[1] - p[1] * w[0]).rem_euclid(area));
            let classes: HashSet<Point> = points.iter().map(class).collect();
            assert_eq!([points.len(), classes.len()], [area as usize; 2], "{u:?} {v:?}");
        }
    }
}
