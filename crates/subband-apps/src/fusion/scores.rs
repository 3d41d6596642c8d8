//! The usual scores of a fused image, on 256 levels of brightness.

use std::f64::consts::FRAC_PI_2;

use ndarray::{Array1, Array2, Axis, Zip};

/// How much of its sources a fused image has. More is better in each.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct FusionScores {
    /// The entropy of the fused image's histogram, in bits.
    pub entropy: f64,
    /// The mutual information, summed over the sources, in bits.
    pub mutual_information: f64,
    /// Xydeas and Petrović's Q^AB/F, the share of the sources' edges that it keeps. With no edges, 0.
    pub edges: f64,
    /// The mean over the sources of Wang et al.'s SSIM (2004), with a Gaussian window of 11x11 that stays inside the image.
    pub ssim: f64,
}

type Levels = Array2<f64>;

fn entropy(bins: impl Iterator<Item = f64>) -> f64 {
    let mut counts = vec![0.0; 1 << 16];
    bins.filter(|bin| !bin.is_nan()).for_each(|bin| counts[bin as usize] += 1.0);
    let total: f64 = counts.iter().sum();
    counts
        .iter()
        .filter(|count| **count > 0.0)
        .map(|count| count / total * (total / count).log2())
        .sum()
}

/// Where `taps` fit, down and across.
fn filtered(picture: &Levels, taps: [&[f64]; 2]) -> Levels {
    taps.iter().enumerate().fold(picture.clone(), |picture, (axis, taps)| {
        let len = (picture.len_of(Axis(axis)) + 1).saturating_sub(taps.len());
        let term = |n: usize| {
            picture.slice_axis(Axis(axis), (if len == 0 { 0..0 } else { n..n + len }).into())
        };
        (1..taps.len()).fold(&term(0) * taps[0], |sum, n| sum + &term(n) * taps[n])
    })
}

/// Sobel's strength and orientation.
fn edges(picture: &Levels) -> Array2<[f64; 2]> {
    let (smooth, slope) = (&[1.0, 2.0, 1.0][..], &[-1.0, 0.0, 1.0][..]);
    Zip::from(&filtered(picture, [slope, smooth]))
        .and(&filtered(picture, [smooth, slope]))
        .map_collect(|down, &across| {
            [down.hypot(across), if across == 0.0 { FRAC_PI_2 } else { (down / across).atan() }]
        })
}

fn ssim(one: &Levels, other: &Levels) -> f64 {
    let window = [one.nrows(), one.ncols()].map(|len| {
        let reach = ((len as i32 - 1) / 2).min(5);
        let taps = Vec::from_iter((-reach..=reach).map(|n| (-f64::from(n * n) / 4.5).exp()));
        Vec::from_iter(taps.iter().map(|tap| tap / taps.iter().sum::<f64>()))
    });
    let mean = |picture: &Levels| filtered(picture, [&window[0], &window[1]]);
    let [c1, c2] = [0.01, 0.03].map(|share: f64| (255.0 * share).powi(2));
    let [a, b, product, squares] =
        [one, other, &(one * other), &(one.pow2() + other.pow2())].map(mean);
    let each = Zip::from(&a).and(&b).and(&product).and(&squares);
    let each = each.map_collect(|a, b, product, squares| {
        (2.0 * a * b + c1) * (2.0 * (product - a * b) + c2)
            / ((a * a + b * b + c1) * (squares - a * a - b * b + c2))
    });
    Array1::from_iter(each.into_iter().filter(|x| !x.is_nan())).mean().unwrap_or_default()
}

impl FusionScores {
    /// The mean of those of some pages.
    pub(super) fn mean(pages: &[Self]) -> Self {
        let mean =
            |score: fn(&Self) -> f64| pages.iter().map(score).sum::<f64>() / pages.len() as f64;
        Self {
            entropy: mean(|page| page.entropy),
            mutual_information: mean(|page| page.mutual_information),
            edges: mean(|page| page.edges),
            ssim: mean(|page| page.ssim),
        }
    }

    /// Scores images of whole numbers from 0 to 255, which all have NaN in the same holes.
    pub(super) fn of(sources: &[Levels], fused: &Levels) -> Self {
        let (own, found, [mut kept, mut all]) =
            (entropy(fused.iter().copied()), edges(fused), [0.0; 2]);
        let shared = |source: &Levels| {
            entropy(source.iter().copied()) + own
                - entropy(source.iter().zip(fused).map(|(a, b)| 256.0 * a + b))
        };
        for source in sources {
            Zip::from(&edges(source)).and(&found).for_each(
                |&[strength, angle], &[own_strength, own_angle]| {
                    if strength.is_nan() {
                        return;
                    }
                    let ratio = strength.min(own_strength)
                        / strength.max(own_strength).max(f64::MIN_POSITIVE);
                    let alignment = ((angle - own_angle).abs() - FRAC_PI_2).abs() / FRAC_PI_2;
                    kept += strength * 0.9994 / (1.0 + (-15.0 * (ratio - 0.5)).exp()) * 0.9879
                        / (1.0 + (-22.0 * (alignment - 0.8)).exp());
                    all += strength;
                },
            );
        }
        Self {
            entropy: own,
            mutual_information: sources.iter().map(shared).sum(),
            edges: kept / f64::max(all, f64::MIN_POSITIVE),
            ssim: sources.iter().map(|source| ssim(source, fused)).sum::<f64>()
                / sources.len() as f64,
        }
    }
}
