//! Chooses how many images go through at once, or how tall their strips are.

use super::cut::{Cut, Heights};
use super::pipeline::{Residency, StripPipeline, port_bytes};
use crate::device::shuttle::IN_FLIGHT;
use crate::{Device, Error, Program, Result};

/// One strip's inputs and outputs need not be larger. More would only delay the overlap, and pin more host memory.
pub(super) const AMPLE_BYTES: usize = 128 << 20;
/// Small images of a batch go through together, until their inputs and outputs are this large.
const GROUP_BYTES: usize = 16 << 20;

/// The bytes that a plan may hold. On the CPU, both bound the same memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    /// The bytes on its device.
    pub device: usize,
    /// The bytes in host memory.
    pub host: usize,
}

impl Budget {
    /// So many bytes on the device, and any number on the host.
    pub fn on_device(bytes: usize) -> Self {
        Self { device: bytes, host: usize::MAX }
    }

    /// How many times it holds what `pipeline` needs.
    fn share(self, pipeline: &StripPipeline) -> f64 {
        let on_host = self.host as f64 / pipeline.host_bytes().max(1) as f64;
        on_host.min(self.device as f64 / pipeline.device_bytes().max(1) as f64)
    }
}

/// A program that is to run on a device within a budget.
pub(super) struct Fit<'a> {
    pub device: &'a Device,
    pub program: &'a Program,
    pub residency: &'a Residency,
    pub budget: Budget,
}

impl Fit<'_> {
    fn copies(&self) -> bool {
        !self.device.backend().uses_host_memory()
    }

    /// The pipeline for whole images, whether or not it fits.
    pub fn whole(&self) -> Result<StripPipeline> {
        let of = |pictures| {
            let cut = Cut::whole(self.program.with_batch(pictures));
            StripPipeline::new(self.device, cut, self.residency, 1)
        };
        let batch = self.program.batch();
        let most = (GROUP_BYTES / (port_bytes(self.program) / batch).max(1)).min(batch);
        let group = (2..=most).rev().find(|&group| batch.is_multiple_of(group));
        match group.map(of) {
            Some(Ok(pipeline)) if self.holds(&pipeline) => Ok(pipeline),
            _ => of(1),
        }
    }

    pub fn holds(&self, pipeline: &StripPipeline) -> bool {
        self.budget.share(pipeline) >= 1.0
    }

    /// The pipeline for strips of one image. If none fits, it is the thinnest.
    pub fn in_strips(&self, heights: &Heights) -> Result<StripPipeline> {
        let row_bytes = port_bytes(self.program).div_ceil(heights.rows());
        let limit = self.budget.device.min(self.budget.host);
        // Overlap is worth less than a strip that is mostly not halo.
        let overlaps = self.copies() && limit / row_bytes >= (IN_FLIGHT + 1) * heights.roomy;
        let mut in_flight = if overlaps { IN_FLIGHT } else { 1 };
        // A driver hands out memory in large blocks, so some of the limit is left to it.
        let tallest = |in_flight: usize| {
            let ample = (AMPLE_BYTES / row_bytes).max(4 * heights.roomy);
            heights.up_to((limit / 6 * 5 / in_flight / row_bytes).min(ample))
        };
        let mut height = tallest(in_flight);
        loop {
            let cut = heights.cut(self.program, height)?;
            match StripPipeline::new(self.device, cut, self.residency, in_flight) {
                Ok(pipeline) if self.holds(&pipeline) => return Ok(pipeline),
                Ok(_) if in_flight > 1 && height <= heights.roomy => {
                    in_flight = 1;
                    height = tallest(1);
                }
                Ok(pipeline) if height == heights.least => return Ok(pipeline),
                Ok(pipeline) => {
                    let fitting = (height as f64 * self.budget.share(&pipeline)) as usize;
                    let floor = if in_flight > 1 { heights.roomy } else { 0 };
                    height = heights.up_to(fitting.max(floor).min(height - 1));
                }
                // A device may also limit each array.
                Err(Error::Unsupported(_)) if height > heights.least => {
                    height = heights.up_to(height / 2);
                }
                Err(error) => return Err(error),
            }
        }
    }
}

/// Why a job that needs so many bytes on the device and on the host does not fit `budget`.
pub(super) fn too_little(device: &Device, budget: Budget, needs: Budget, why: &str) -> Error {
    let (available, needed) = if needs.device > budget.device {
        (format!("the limit is {}", size(budget.device / 1024)), needs.device)
    } else {
        (format!("the host has {} of memory to spare", size(budget.host / 1024)), needs.host)
    };
    Error::OutOfMemory(format!(
        "{available}, but on {} this job needs {}, {why}",
        device.info(),
        size(needed.div_ceil(1024))
    ))
}

pub(super) fn size(kibibytes: usize) -> String {
    if kibibytes < 10_000 {
        format!("{kibibytes} KiB")
    } else {
        format!("{} MiB", kibibytes.div_ceil(1024))
    }
}
