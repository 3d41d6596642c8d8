use serde::{Deserialize, Serialize};

use crate::named;

/// How a signal continues past its ends. These are PyWavelets' modes, under its names.
///
/// Each rule repeats as far as it is needed. A single sample that has no neighbour to reflect or to
/// take a slope from continues as a constant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Extension {
    /// `0 0 | a b c`
    Zero,
    /// `a a | a b c`
    Constant,
    /// `b a | a b c`
    #[default]
    Symmetric,
    /// `c b | a b c`
    Reflect,
    /// `b c | a b c`
    Periodic,
    /// The slope at each end goes on.
    Smooth,
    /// `-b -a | a b c`
    Antisymmetric,
    /// `2a-c 2a-b | a b c`
    Antireflect,
    /// Periodic, after the last sample of an odd length has been repeated. A wavelet transform then
    /// has the fewest coefficients.
    Periodization,
}

named!(Extension, "mode", {
    Zero => "zero" | "fill",
    Constant => "constant",
    Symmetric => "symmetric" | "symm",
    Reflect => "reflect",
    Periodic => "periodic" | "wrap",
    Smooth => "smooth",
    Antisymmetric => "antisymmetric",
    Antireflect => "antireflect",
    Periodization => "periodization",
});

impl Extension {
    /// Sample `index` of an extended signal of `len` samples, as a weighted sum of those: each
    /// one's index and weight. An empty signal has none, nor has one that no memory could hold.
    pub fn terms(self, index: i64, len: usize) -> impl Iterator<Item = (usize, f64)> {
        let sound = (1..1 << 60).contains(&(len as u64));
        let terms = if sound { self.three_terms(index, len as i64) } else { [(0, 0.0); 3] };
        terms.into_iter().filter(|term| term.1 != 0.0).map(|(at, weight)| (at as usize, weight))
    }

    fn three_terms(self, index: i64, len: i64) -> [(i64, f64); 3] {
        let (last, one) = (len - 1, |at, weight| [(at, weight), (0, 0.0), (0, 0.0)]);
        let nearest = index.clamp(0, last);
        match self {
            _ if nearest == index => one(index, 1.0),
            Self::Zero => one(0, 0.0),
            Self::Constant => one(nearest, 1.0),
            Self::Reflect | Self::Antireflect | Self::Smooth if len == 1 => one(0, 1.0),
            Self::Periodic => one(index.rem_euclid(len), 1.0),
            Self::Periodization => one(index.rem_euclid(len + len % 2).min(last), 1.0),
            Self::Symmetric | Self::Antisymmetric => match index.rem_euclid(2 * len) {
                at if at < len => one(at, 1.0),
                at => one(2 * len - 1 - at, if self == Self::Symmetric { 1.0 } else { -1.0 }),
            },
            Self::Reflect => one(last - (index.rem_euclid(2 * last) - last).abs(), 1.0),
            Self::Smooth => {
                let steps = index.abs_diff(nearest) as f64;
                [(nearest, 1.0 + steps), (nearest - index.signum(), -steps), (0, 0.0)]
            }
            Self::Antireflect => {
                let (turns, at) = (index.div_euclid(2 * last) as f64, index.rem_euclid(2 * last));
                let mirrored = f64::from(at > last);
                [
                    (last - (at - last).abs(), 1.0 - 2.0 * mirrored),
                    (0, -2.0 * turns),
                    (last, 2.0 * (turns + mirrored)),
                ]
            }
        }
    }

    /// Whether each extended sample is one of the signal's, its negative or zero.
    pub fn copies(self) -> bool {
        !matches!(self, Self::Smooth | Self::Antireflect)
    }
}
