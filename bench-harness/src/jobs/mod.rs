//! The cases that are not a plan on resident data.

mod convolve;
mod strips;
mod video;

use subband::{Boundary, Device, Extension, Layout};

use crate::Result;
use crate::cases::{Size, dwt, thesis};
use crate::workload::Timing;

pub struct Job {
    pub case: &'static str,
    pub size: Size,
    /// Whether it needs so much host memory that it runs only when it is asked for.
    pub huge: bool,
    /// Checks its result, and times it.
    pub run: fn(&Device, Size) -> Result<Figures>,
}

pub struct Figures {
    pub timing: Timing,
    pub floor_seconds: f64,
    pub scratch_bytes: usize,
}

pub const JOBS: &[Job] = &[
    Job { case: "stream-denoise-gray", size: (1080, 1920), huge: false, run: video::run },
    Job {
        case: "convolve-9x9",
        size: (2048, 2048),
        huge: false,
        run: |device, size| convolve::run(device, size, 9),
    },
    Job {
        case: "convolve-33x33",
        size: (2048, 2048),
        huge: false,
        run: |device, size| convolve::run(device, size, 33),
    },
    Job {
        case: "strips-dwt-bior4.4",
        size: (32768, 32768),
        huge: true,
        run: |device, size| strips::run(device, &dwt("bior4.4", Extension::Periodization, size)?),
    },
    Job {
        case: "strips-contourlet-thesis",
        size: (32768, 32768),
        huge: true,
        run: |device, size| {
            strips::run(device, &Layout::new(thesis().with_boundary(Boundary::Periodic), size)?)
        },
    },
];
