//! The passes of each preset. Their constants were tuned on five images of Set12.

use subband_backend::op::{Search, Tuning};
use subband_signal::named;

/// How much work [`Collaborative`](super::Collaborative) does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum CollaborativePreset {
    /// Three passes.
    #[default]
    Default,
    /// Two lighter passes, which are two to four times as fast and 0.2 dB behind.
    Fast,
}

named!(CollaborativePreset, "preset", {
    Default => "default",
    Fast => "fast",
});

const fn search([patch, group, step, phase, reach]: [usize; 5]) -> Search {
    Search { patch, group, step, phase, reach }
}

const fn first([gain, mean, cap, live, back]: [f64; 5]) -> Tuning {
    Tuning { gain, mean, cap, live, back, calm: 0.0, sharpen: 0.0 }
}

const fn later([gain, mean, cap, calm, sharpen]: [f64; 5]) -> Tuning {
    Tuning { gain, mean, cap, live: 0.0, back: 0.0, calm, sharpen }
}

impl CollaborativePreset {
    /// Its passes in so many dimensions. Those of volumes have the constants of images for correlated noise.
    #[rustfmt::skip]
    pub(super) fn passes(self, dims: usize) -> Vec<(Search, [Tuning; 2])> {
        let of_volumes: &[_] = match self {
            _ if dims == 2 => return self.of_pictures(),
            Self::Default => &[
                ([4, 16, 4, 0, 4], first([0.17, 1.5, 0.001, 1.6, 0.0])),
                ([4, 32, 4, 2, 4], later([2.4, 16.0, 0.001, 0.0, 0.35])),
                ([4, 32, 4, 1, 4], later([1.2, 8.0, 0.001, 0.6, 0.12])),
            ],
            Self::Fast => &[
                ([4, 16, 4, 0, 4], first([0.16, 0.95, 0.001, 1.35, 0.0])),
                ([4, 16, 4, 2, 4], later([0.9, 2.9, 0.001, 0.2, 0.3])),
            ],
        };
        let passes = of_volumes.iter().zip(self.of_pictures());
        passes.map(|(&(geometry, white), (_, [_, correlated]))| (search(geometry), [white, correlated])).collect()
    }

    /// Each pass's search, and its constants for white and for correlated noise.
    #[rustfmt::skip]
    fn of_pictures(self) -> Vec<(Search, [Tuning; 2])> {
        match self {
            Self::Default => vec![
                (search([8, 16, 4, 0, 16]), [[0.17, 0.55, 0.001, 1.5, 0.0], [0.05, 0.17, 0.001, 1.3, 1.4]].map(first)),
                (search([8, 32, 6, 3, 16]), [[1.8, 4.5, 0.001, 0.05, 0.2], [0.8, 0.7, 0.05, 0.4, 0.2]].map(later)),
                (search([6, 32, 4, 1, 16]), [[1.5, 1.6, 0.001, 0.53, 0.07], [0.9, 1.1, 0.01, 0.8, 0.1]].map(later)),
            ],
            Self::Fast => vec![
                (search([8, 16, 6, 0, 12]), [[0.15, 0.36, 0.001, 1.4, 0.0], [0.09, 0.2, 0.001, 0.8, 1.2]].map(first)),
                (search([8, 16, 6, 3, 12]), [[1.0, 2.0, 0.003, 0.23, 0.22], [0.27, 0.8, 0.2, 0.55, 0.15]].map(later)),
            ],
        }
    }
}
