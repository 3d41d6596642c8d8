use std::fmt::{self, Display};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::op::Dense;
use crate::picture::shape::MAX_SAMPLES;
use crate::{Error, Result};

/// A bound on what the whole process accepts. It is tested before anything large is allocated.
///
/// Lower one to refuse oversized files from strangers, or raise it up to its [ceiling](Self::ceiling).
///
/// ```
/// use subband_backend::Limit;
///
/// Limit::Pixels.set(100_000_000)?;
/// assert_eq!(Limit::Pixels.get(), 100_000_000);
/// # Ok::<(), subband_backend::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// The pixels of an input, over all its planes. By default 2³⁴.
    Pixels,
    /// The levels or scales of a transform. By default 16.
    Levels,
    /// The depth of a directional filter bank. By default 6, which gives 64 directions.
    Depth,
    /// The taps of a convolution's kernel. By default 2²⁰, such as 1024x1024.
    Taps,
}

static VALUES: [AtomicU64; 4] =
    [AtomicU64::new(1 << 34), AtomicU64::new(16), AtomicU64::new(6), AtomicU64::new(1 << 20)];

impl Limit {
    /// Every limit.
    pub const ALL: &[Self] = &[Self::Pixels, Self::Levels, Self::Depth, Self::Taps];

    /// Its present value.
    pub fn get(self) -> u64 {
        VALUES[self as usize].load(Ordering::Relaxed).min(self.ceiling())
    }

    /// The most that it can be set to.
    pub fn ceiling(self) -> u64 {
        match self {
            Self::Pixels => MAX_SAMPLES,
            Self::Levels => 20,
            Self::Depth => 8,
            Self::Taps => Dense::MAX_TAPS as u64,
        }
    }

    /// Changes it for every thread. Set it before making plans, which test it as they compile.
    pub fn set(self, value: u64) -> Result<()> {
        if !(1..=self.ceiling()).contains(&value) {
            return Err(Error::Invalid(format!(
                "the limit on {self} must be from 1 to {}, not {value}",
                self.ceiling()
            )));
        }
        VALUES[self as usize].store(value, Ordering::Relaxed);
        Ok(())
    }

    /// Refuses `what`, which has `count`, if that is over the limit.
    pub fn check(self, count: u64, what: impl Display) -> Result<()> {
        if count <= self.get() {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "{what} is too large: the limit is {} {self}{}",
            self.get(),
            self.advice(count)
        )))
    }

    /// The end of a refusal of `count`, if a higher limit would admit it.
    pub fn advice(self, count: u64) -> String {
        let raisable = (self.get() + 1..=self.ceiling()).contains(&count);
        if raisable { format!(" (the limit max-{self} can be raised)") } else { String::new() }
    }
}

impl Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["pixels", "levels", "depth", "taps"][*self as usize])
    }
}
