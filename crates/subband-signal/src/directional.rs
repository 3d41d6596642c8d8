use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use crate::Coset::{Even, Odd};
use crate::Lifting;
use crate::named;

const PKVA6: [f64; 3] = [0.6261, -0.1794, 0.0688];
const PKVA8: [f64; 4] = [0.6302, -0.1924, 0.0930, -0.0403];
pub(crate) const PKVA12: [f64; 6] = [0.6300, -0.1930, 0.0972, -0.0526, 0.0272, -0.0144];

/// The fan filters of a directional filter bank.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum DirectionalFilter {
    /// `pkva`, also `pkva12`: the ladder with a prototype of 12 taps, the most selective.
    #[default]
    Pkva,
    /// `pkva8`: the ladder with 8 taps.
    Pkva8,
    /// `pkva6`: the ladder with 6 taps.
    Pkva6,
    /// `9-7`, also `cd`: the McClellan transform of the 9-7 pair.
    Cdf97,
    /// `5-3`: the McClellan transform of the 5-3 pair.
    Cdf53,
    /// `haar`: sums and differences of pairs.
    Haar,
}

named!(DirectionalFilter, "directional filter", {
    Pkva => "pkva" | "pkva12",
    Pkva8 => "pkva8",
    Pkva6 => "pkva6",
    Cdf97 => "9-7" | "9/7" | "cd",
    Cdf53 => "5-3" | "5/3",
    Haar => "haar",
});

impl DirectionalFilter {
    /// Whether this is one of the `pkva` filters, whose tree has its own phases and borders.
    #[doc(hidden)]
    pub fn is_ladder(self) -> bool {
        matches!(self, Self::Pkva | Self::Pkva8 | Self::Pkva6)
    }

    /// The filter pair as lifting steps.
    pub fn lifting(self) -> Lifting {
        const K: f64 = 1.1496043988602411;
        match self {
            Self::Pkva => ladder(&PKVA12),
            Self::Pkva8 => ladder(&PKVA8),
            Self::Pkva6 => ladder(&PKVA6),
            Self::Cdf97 => Lifting {
                taps: vec![-1.0, 1.0],
                steps: vec![
                    (Odd, -1.586134342059924 / 2.0),
                    (Even, -0.052980118572961 / 2.0),
                    (Odd, 0.882911075530934 / 2.0),
                    (Even, 0.443506852043971 / 2.0),
                ],
                gains: [K, 1.0 / K],
            },
            Self::Cdf53 => Lifting {
                taps: vec![-1.0, 1.0],
                steps: vec![(Odd, -0.25), (Even, 0.125)],
                gains: [SQRT_2, FRAC_1_SQRT_2],
            },
            Self::Haar => Lifting {
                taps: vec![1.0],
                steps: vec![(Odd, -1.0), (Even, 0.5)],
                gains: [SQRT_2, -FRAC_1_SQRT_2],
            },
        }
    }
}

fn ladder(prototype: &[f64]) -> Lifting {
    let weights = prototype.iter().map(|tap| tap.abs());
    Lifting {
        taps: weights.clone().rev().map(|weight| -weight).chain(weights).collect(),
        steps: vec![(Even, -1.0), (Odd, 0.5)],
        gains: [FRAC_1_SQRT_2, -SQRT_2],
    }
}

/// How a directional filter bank continues an image past its borders.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Boundary {
    /// `toolbox`: as the MATLAB Contourlet Toolbox does. The torus is twisted at deeper levels,
    /// and an image that is not square has a seam along an anti-diagonal.
    Toolbox,
    /// `periodic`: the ordinary torus at every level, with no seam.
    #[default]
    Periodic,
}

named!(Boundary, "boundary", {
    Toolbox => "toolbox",
    Periodic => "periodic",
});
