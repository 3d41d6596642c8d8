//! What a GPU would save on a job, which decides whether `auto` starts one.

use subband_backend::cores;

use crate::select::SMALL_JOB;

/// Starting and leaving CUDA takes about this many nanoseconds.
const START: f64 = 3e8;
/// A byte takes about this many nanoseconds to cross the bus from or to ordinary memory.
const COPY: f64 = 0.08;

/// The nanoseconds that one core spends on each input sample, with the default settings and to within a factor of two.
#[derive(Clone, Copy)]
pub(super) struct Cost(pub f64);

impl Cost {
    pub const TRANSFORM: Self = Self(8.0);
    pub const NSCT: Self = Self(200.0);
    pub const EDGES: Self = Self(20.0);
    pub const SHRINKAGE: Self = Self(40.0);
    pub const NSCT_SHRINKAGE: Self = Self(850.0);
    pub const COLLABORATION: Self = Self(1200.0);
    pub const LFAD: Self = Self(350.0);
    pub const FUSION: Self = Self(350.0);
    pub const GABOR: Self = Self(170.0);
    pub const SLIC: Self = Self(75.0);
    pub const SEGMENTATION: Self = Self(700.0);

    /// The work of a job that takes `samples` and moves `bytes`, as [`Selector::with_samples`](crate::Selector::with_samples) counts it.
    ///
    /// It counts the machine's cores and not the chosen threads, whose number must not change a result.
    pub fn work(self, samples: usize, bytes: usize) -> usize {
        let saved = samples as f64 * self.0 / cores() as f64 - bytes as f64 * COPY;
        (saved / START * SMALL_JOB as f64) as usize
    }
}
