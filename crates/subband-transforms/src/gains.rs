//! How much of white noise reaches each band: the root mean square of its frequency response.

use std::f64::consts::{PI, TAU};

use subband_backend::op::{Node, Sampling};
use subband_signal::fourier::Complex64;
use subband_signal::{Bank, Lifting, Point, PyramidFilter};

use crate::tree::Tree;

/// Radians for each row and for each column.
pub(crate) type Frequency = [f64; 2];

pub(crate) fn phase(at: Frequency, offset: Point) -> f64 {
    at[0] * offset[0] as f64 + at[1] * offset[1] as f64
}

/// The root of the mean of each of `energies`, over a Fibonacci lattice of frequencies.
pub(crate) fn root_mean(depth: usize, energies: impl Fn(Frequency) -> Vec<f64>) -> Vec<f64> {
    // Deeper trees have narrower bands.
    let (step, points) = (0..2 * depth.saturating_sub(3)).fold((987, 1597), |(a, b), _| (b, a + b));
    let point =
        |n: usize| [n, n * step % points].map(|k| TAU * (k as f64 + 0.5) / points as f64 - PI);
    let add = |sums: Vec<f64>, terms: Vec<f64>| {
        sums.iter().zip(terms).map(|(sum, term)| sum + term).collect()
    };
    let sums = (0..points).map(|n| energies(point(n))).reduce(add).unwrap_or_default();
    sums.into_iter().map(|sum| (sum / points as f64).sqrt()).collect()
}

/// `Σ taps[t] · exp(i · angle · (first + t))`.
fn response(taps: &[f64], first: f64, angle: f64) -> Complex64 {
    let turn = Complex64::cis(angle);
    taps.iter().rev().fold(Complex64::ZERO, |sum, tap| sum * turn + tap)
        * Complex64::cis(angle * first)
}

fn filter(bank: &Bank, number: usize, angle: f64) -> Complex64 {
    response(&bank.filters()[number], bank.first().into(), angle)
}

/// The power at `angle` of white noise that has been filtered and halved by each of `banks`.
fn spectrum(banks: &[Bank], angle: f64) -> f64 {
    // What the steps before these did is nearly flat where these let anything through.
    const STEPS: usize = 5;
    let Some((last, before)) = banks[banks.len().saturating_sub(STEPS)..].split_last() else {
        return 1.0;
    };
    [angle / 2.0, angle / 2.0 + PI]
        .map(|angle| filter(last, 0, angle).norm_sqr() * spectrum(before, angle) / 2.0)
        .iter()
        .sum()
}

/// The amplitudes of a node's two children for a wave of amplitude 1, and their frequency.
fn lifted(lifting: &Lifting, node: &Node, at: Frequency) -> ([Complex64; 2], Frequency) {
    let sign = |negate: bool| if negate { -1.0 } else { 1.0 };
    let mut cosets = [Complex64::ONE, Complex64::cis(phase(at, node.p))];
    for &(target, factor) in &lifting.steps {
        let stencil: Complex64 = node
            .axes()
            .map(|axis| response(&lifting.taps, -(lifting.lead(target) as f64), phase(at, axis)))
            .iter()
            .product();
        cosets[target as usize] +=
            sign(node.negate_steps) * factor * stencil * cosets[1 - target as usize];
    }
    let stretch = match node.sampling {
        Sampling::Rows => [2.0, 1.0],
        Sampling::Columns => [1.0, 2.0],
        Sampling::Diagonal => [2.0, 2.0],
        _ => [1.0, 1.0],
    };
    (
        [cosets[0] * lifting.gains[0], cosets[1] * lifting.gains[1] * sign(node.negate_odd)],
        [0, 1].map(|axis| at[axis] * stretch[axis]),
    )
}

/// The gains of a contourlet's scales, which have `trees`.
pub(crate) fn of_contourlet(pyramid: PyramidFilter, trees: &[Tree]) -> Vec<Vec<f64>> {
    let (down, up, wavelet) = (pyramid.analysis(), pyramid.synthesis(), pyramid.wavelet_analysis());
    let before = Vec::from_iter(
        trees.iter().map(|tree| if tree.depth == 0 { &wavelet } else { &down }.clone()),
    );
    let scale = |(scale, tree): (usize, &Tree)| {
        let (lifting, levels) = (tree.filter.lifting(), tree.nodes());
        let bands = |at: Frequency| {
            let leaves = levels.iter().fold(vec![(Complex64::ONE, at)], |parents, nodes| {
                let split = |((parent, at), node): ((Complex64, Frequency), &Node)| {
                    let (own, at) = lifted(&lifting, node, at);
                    // A node's children hold their places in the next level as their offsets.
                    [0, 1].map(|k| (own[node.children[k].offset % 2] * parent, at))
                };
                parents.into_iter().zip(nodes).flat_map(split).collect()
            });
            let (first, second) = leaves.split_at(leaves.len() / 2);
            Vec::from_iter(first.iter().chain(second.iter().rev()).map(|leaf| leaf.0))
        };
        let both = |bank: &Bank, k: usize, at: Frequency| {
            filter(bank, k % 2, at[0]) * filter(bank, k / 2, at[1])
        };
        root_mean(tree.depth, |twice| {
            let aliases = [[0.0, 0.0], [0.0, PI], [PI, 0.0], [PI, PI]]
                .map(|by| [twice[0] / 2.0 + by[0], twice[1] / 2.0 + by[1]]);
            let responses: [Vec<_>; 4] = aliases.map(|at| {
                if tree.depth == 0 {
                    (1..4).map(|k| both(&wavelet, k, at)).collect()
                } else {
                    bands(at)
                }
            });
            let powers = aliases.map(|at| {
                spectrum(&before[..scale], at[0]) * spectrum(&before[..scale], at[1]) / 4.0
            });
            let [downs, ups] = [&down, &up].map(|bank| aliases.map(|at| both(bank, 0, at)));
            let coset = |k: usize, signs: [f64; 4]| -> f64 {
                let own = |n: usize| responses[n][k] * signs[n];
                // The bandpass lacks the lowpass, with all its aliases.
                let lacking: Complex64 =
                    (0..4).filter(|_| tree.depth > 0).map(|n| ups[n].conj() * own(n) / 4.0).sum();
                (0..4).map(|n| powers[n] * (own(n) - downs[n] * lacking).norm_sqr()).sum()
            };
            // After one split, half of a band's samples lie diagonally between those of the lowpass.
            let band = |k: usize| match tree.depth {
                1 => (coset(k, [1.0; 4]) + coset(k, [1.0, -1.0, -1.0, 1.0])) / 2.0,
                _ => coset(k, [1.0; 4]),
            };
            (0..responses[0].len()).map(band).collect()
        })
    };
    trees.iter().enumerate().map(scale).collect()
}
