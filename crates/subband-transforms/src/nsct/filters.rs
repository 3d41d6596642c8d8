//! Each pair of filters as two polynomials in a stencil.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use subband_backend::op::Direction;
use subband_signal::{DirectionalFilter, named};

pub(super) type Quadrant = Vec<Vec<f64>>;

const A: [f64; 3] = [FRAC_1_SQRT_2, 0.5, (1.0 - SQRT_2) / 2.0];
const B: [f64; 4] = [FRAC_1_SQRT_2, 2.0 - SQRT_2, (1.0 - SQRT_2) / 2.0, SQRT_2 - 1.5];

/// The maximally flat diamond of order 7 below its diagonal, times 2²⁴. Taps whose offsets sum to an even number are 0.
const DIAMOND: [&[i32]; 8] = [
    &[],
    &[6_305_740],
    &[-1_535_709],
    &[311_780, 495_145],
    &[-77_910, -136_514],
    &[13_804, 15_435, 27_930],
    &[-1715, -2009, -3675],
    &[100, 105, 126, 231],
];

/// The filters of a nonsubsampled pyramid.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum NsctPyramid {
    /// `maxflat`: from a maximally flat prototype of 7 taps.
    #[default]
    Maxflat,
    /// `pyr`: from one of 3 taps.
    Pyr,
    /// `pyrexc`: the same, with the two highpass filters exchanged.
    Pyrexc,
}

named!(NsctPyramid, "pyramid filter", {
    Maxflat => "maxflat",
    Pyr => "pyr",
    Pyrexc => "pyrexc",
});

/// The fan filters of a nonsubsampled directional tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum NsctDirectional {
    /// `dmaxflat7`: from a maximally flat diamond of order 7.
    #[default]
    Dmaxflat7,
    /// `pkva`: the ladder of 12 taps.
    Pkva,
}

named!(NsctDirectional, "directional filter", {
    Dmaxflat7 => "dmaxflat7",
    Pkva => "pkva",
});

/// The polynomial of `−y`.
fn opposite(terms: &[f64]) -> Vec<f64> {
    terms.iter().zip([1.0, -1.0].iter().cycle()).map(|(term, sign)| term * sign).collect()
}

fn crossed(direction: Direction) -> [Vec<f64>; 2] {
    if direction == Direction::Split { [A.into(), opposite(&B)] } else { [B.into(), opposite(&A)] }
}

fn square(side: usize, tap: impl Fn(usize, usize) -> f64) -> Quadrant {
    (0..side).map(|a| (0..side).map(|b| tap(a, b)).collect()).collect()
}

impl NsctPyramid {
    pub(super) fn quadrant(self) -> Quadrant {
        let half: &[f64] =
            if self == Self::Maxflat { &[0.5, 9.0 / 32.0, 0.0, -1.0 / 32.0] } else { &[0.5, 0.25] };
        square(half.len(), |a, b| 2.0 * half[a] * half[b] - f64::from(a + b == 0))
    }

    pub(super) fn polynomials(self, direction: Direction) -> [Vec<f64>; 2] {
        let [low, high] = crossed(direction);
        let high = if self == Self::Pyrexc { opposite(&low) } else { high };
        [low, high]
    }
}

impl NsctDirectional {
    /// Its transpose is its negative.
    pub(super) fn quadrant(self) -> Quadrant {
        let taps = DirectionalFilter::Pkva.lifting().taps;
        let ladder = |twice: i64| taps.get(((twice + 11) / 2) as usize).copied().unwrap_or(0.0);
        square(if self == Self::Pkva { 12 } else { 8 }, |a, b| match self {
            _ if (a + b) % 2 == 0 => 0.0,
            Self::Dmaxflat7 => {
                [1.0, -1.0][b % 2] * f64::from(DIAMOND[a.max(b)][a.min(b) / 2]) / f64::from(1 << 24)
            }
            Self::Pkva => ladder((a + b) as i64) * ladder(a as i64 - b as i64),
        })
    }

    pub(super) fn polynomials(self, direction: Direction) -> [Vec<f64>; 2] {
        match (self, direction) {
            (Self::Dmaxflat7, _) => crossed(direction),
            (Self::Pkva, Direction::Split) => [vec![0.5, 0.5], vec![1.0, -0.5, -0.5]],
            (Self::Pkva, Direction::Merge) => [vec![1.0, 0.5, -0.5], vec![0.5, -0.5]],
        }
    }
}
