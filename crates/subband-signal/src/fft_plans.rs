//! RustFFT's planners, compiled once. Each crate that names one would otherwise build all its algorithms again.

use std::sync::Arc;

use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftNum, FftPlanner};

/// A type whose transforms are compiled here.
pub trait FftSample: FftNum {
    /// The forward and the inverse transform of `len` complex samples.
    fn complex_plans(len: usize) -> [Arc<dyn Fft<Self>>; 2];

    /// The forward and the inverse transform of `len` real samples.
    fn real_plans(len: usize) -> (Arc<dyn RealToComplex<Self>>, Arc<dyn ComplexToReal<Self>>);
}

macro_rules! samples {
    ($($type:ty),+) => {$(
        impl FftSample for $type {
            fn complex_plans(len: usize) -> [Arc<dyn Fft<Self>>; 2] {
                let mut planner = FftPlanner::new();
                [planner.plan_fft_forward(len), planner.plan_fft_inverse(len)]
            }

            fn real_plans(len: usize) -> (Arc<dyn RealToComplex<Self>>, Arc<dyn ComplexToReal<Self>>) {
                let mut planner = RealFftPlanner::new();
                (planner.plan_fft_forward(len), planner.plan_fft_inverse(len))
            }
        }
    )+};
}

samples!(f32, f64);
