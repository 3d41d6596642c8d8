use std::f64::consts::SQRT_2;

use crate::Bank;
use crate::directional::PKVA12;
use crate::named;

/// A biorthogonal pair of symmetric lowpass filters for the Laplacian pyramid.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum PyramidFilter {
    /// `9-7`: Cohen, Daubechies and Feauveau's pair of 9 and 7 taps.
    #[default]
    Cdf97,
    /// `5-3`: their pair of 5 and 3 taps.
    Cdf53,
    /// `Burt`: Burt and Adelson's 5 taps, with a dual of 7.
    Burt,
    /// `pkva`: Phoong, Kim, Vaidyanathan and Ansari's ladder pair of 23 and 45 taps.
    Pkva,
}

named!(PyramidFilter, "pyramid filter", {
    Cdf97 => "9-7" | "9/7",
    Cdf53 => "5-3" | "5/3",
    Burt => "Burt",
    Pkva => "pkva",
});

impl PyramidFilter {
    /// The lowpass filter that goes before downsampling.
    pub fn analysis(self) -> Bank {
        Bank::symmetric(&[(0, &self.halves()[0])])
    }

    /// The lowpass filter that follows upsampling.
    pub fn synthesis(self) -> Bank {
        Bank::symmetric(&[(0, &self.halves()[1])])
    }

    /// The analysis side of the critically sampled wavelet step made from this pair.
    #[doc(hidden)]
    pub fn wavelet_analysis(self) -> Bank {
        let [h, g] = self.halves();
        two_channels(&h, &g)
    }

    /// The inverse of [`Self::wavelet_analysis`].
    #[doc(hidden)]
    pub fn wavelet_synthesis(self) -> Bank {
        let [h, g] = self.halves();
        two_channels(&g, &h)
    }

    /// Analysis and synthesis taps, from the centre outwards.
    fn halves(self) -> [Vec<f64>; 2] {
        let scaled = |taps: &[f64], by: f64| taps.iter().map(|tap| tap * by).collect();
        match self {
            // The toolbox's 14 digits, not the exact filter, so that coefficients agree.
            Self::Cdf97 => [
                vec![
                    0.85269867900940,
                    0.37740285561265,
                    -0.11062440441842,
                    -0.023849465019380,
                    0.037828455506995,
                ],
                vec![0.78848561640566, 0.41809227322221, -0.040689417609558, -0.064538882628938],
            ],
            Self::Cdf53 => {
                [scaled(&[6.0, 2.0, -1.0], SQRT_2 / 8.0), scaled(&[2.0, 1.0], SQRT_2 / 4.0)]
            }
            Self::Burt => [
                scaled(&[0.6, 0.25, -0.05], SQRT_2),
                scaled(&[170.0, 73.0, -15.0, -3.0], SQRT_2 / 280.0),
            ],
            Self::Pkva => ladder_pair(&PKVA12),
        }
    }
}

/// The highpass is the dual lowpass modulated, negated and centred one sample earlier.
fn two_channels(lowpass: &[f64], dual: &[f64]) -> Bank {
    let highpass: Vec<f64> = dual.iter().zip(0..).map(|(tap, n)| -alternate(n) * tap).collect();
    Bank::symmetric(&[(0, lowpass), (-1, &highpass)])
}

fn ladder_pair(prototype: &[f64]) -> [Vec<f64>; 2] {
    let reach = 2 * prototype.len() as i32 - 1;
    let impulse = |n: i32| f64::from(n == 0);
    let odd_taps = |n: i32| match prototype.get(n.unsigned_abs() as usize / 2) {
        Some(&tap) if n % 2 != 0 => tap,
        _ => 0.0,
    };
    let half_band = |n: i32| (impulse(n) + odd_taps(n)) / 2.0;
    let dual = |n: i32| {
        let product: f64 = (-reach..=reach).map(|k| odd_taps(k) * half_band(n - k)).sum();
        alternate(n) * (impulse(n) - product)
    };
    [
        (0..=reach).map(|n| SQRT_2 * half_band(n)).collect(),
        (0..=2 * reach).map(|n| SQRT_2 * dual(n)).collect(),
    ]
}

fn alternate(n: i32) -> f64 {
    if n % 2 == 0 { 1.0 } else { -1.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_is_biorthogonal() {
        for filter in PyramidFilter::ALL {
            let [h, g] = filter.halves();
            let tap =
                |half: &[f64], n: i32| half.get(n.unsigned_abs() as usize).map_or(0.0, |t| *t);
            for shift in 0..20 {
                let product: f64 = (-50..50).map(|n| tap(&h, n) * tap(&g, n - 2 * shift)).sum();
                assert!((product - f64::from(shift == 0)).abs() < 1e-13, "{filter}, {shift}");
            }
        }
    }

    #[test]
    fn an_unknown_name_lists_the_choices() {
        let message = "db4".parse::<PyramidFilter>().unwrap_err().to_string();
        assert_eq!(message, "unknown pyramid filter 'db4': choose from 9-7, 5-3, Burt, pkva");
        assert_eq!("burt".parse(), Ok(PyramidFilter::Burt));
    }
}
