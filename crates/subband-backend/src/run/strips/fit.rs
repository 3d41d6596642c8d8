//! Chooses the height of the strips.

use super::AMPLE_BYTES;
use super::cut::{Build, Heights, Strip};
use super::relay::{Draft, Relay};
use crate::device::shuttle::IN_FLIGHT;
use crate::{Device, Error, Program, Result};

/// A job on one picture of `rows`, whose program is `whole`.
pub(super) struct Job<'a> {
    pub device: &'a Device,
    pub whole: &'a Program,
    pub rows: usize,
    pub build: Build<'a>,
}

impl Job<'_> {
    /// A relay within `limit`, or within less if the device turns out to be smaller.
    pub fn fit(&self, mut limit: usize) -> Result<Relay> {
        let heights = Heights::of(self.whole, self.rows, self.build);
        let mut refusal = None;
        loop {
            let attempt = match &heights {
                Ok(heights)
                    if self.copies() && Draft::slot_bytes(self.whole) > AMPLE_BYTES.min(limit) =>
                {
                    self.in_strips(heights, limit)
                }
                Ok(heights) => {
                    self.in_one_piece(limit, "").or_else(|_| self.in_strips(heights, limit))
                }
                Err(why) => self.in_one_piece(limit, why),
            };
            let (draft, strips) = attempt.map_err(|error| refusal.take().unwrap_or(error))?;
            let needed = draft.bytes();
            limit = needed / 2;
            match draft.allocate(self.device, strips) {
                Err(error @ (Error::OutOfMemory(_) | Error::Unsupported(_))) => {
                    refusal = Some(match (error, &heights) {
                        (Error::OutOfMemory(message), Err(why)) => Error::OutOfMemory(format!(
                            "{message}. This job needs {}, and cannot be split: {why}",
                            size(needed.div_ceil(1024))
                        )),
                        (error, _) => error,
                    })
                }
                result => return result,
            }
        }
    }

    fn copies(&self) -> bool {
        !self.device.backend().uses_host_memory()
    }

    fn whole_draft(&self) -> Result<Draft> {
        Draft::new(self.device, self.whole.clone(), self.copies().into())
    }

    fn in_one_piece(&self, limit: usize, why: &str) -> Result<(Draft, Vec<Strip>)> {
        let draft = self.whole_draft()?;
        if draft.bytes() > limit {
            return Err(self.too_little(
                draft.bytes(),
                limit,
                &format!("and cannot be split: {why}"),
            ));
        }
        Ok((draft, vec![Strip::whole(self.whole)]))
    }

    fn in_strips(&self, heights: &Heights, limit: usize) -> Result<(Draft, Vec<Strip>)> {
        let row_bytes = Draft::slot_bytes(self.whole).div_ceil(self.rows);
        // Overlap is worth less than a strip that is mostly not halo.
        let overlaps = self.copies() && limit / row_bytes >= (IN_FLIGHT + 1) * heights.least;
        let mut slots = if overlaps { IN_FLIGHT } else { 1 };
        // A driver hands out memory in large blocks, so some of the limit is left to it.
        let mut height = heights.up_to(
            (limit / 6 * 5 / slots / row_bytes)
                .min((AMPLE_BYTES / row_bytes).max(4 * heights.least)),
        );
        loop {
            match Draft::new(self.device, (self.build)(height)?, slots) {
                Ok(draft) if draft.bytes() <= limit => {
                    let strips = heights
                        .cut(self.whole, &draft.program, height)
                        .map_err(Error::Unsupported)?;
                    return Ok((draft, strips));
                }
                Ok(draft) if height > heights.least => {
                    height = heights.up_to(
                        ((height as f64 * limit as f64 / draft.bytes() as f64) as usize)
                            .min(height - 1),
                    );
                }
                Ok(_) if slots > 1 => slots = 1,
                Ok(draft) => {
                    // Where nothing is copied, one piece may need less.
                    let whole = self.whole_draft().map_or(usize::MAX, |whole| whole.bytes());
                    return Err(self.too_little(
                        draft.bytes().min(whole),
                        limit,
                        "even in strips, and less with fewer levels or shorter filters",
                    ));
                }
                // A device may also limit each array.
                Err(Error::Unsupported(_)) if height > heights.least => {
                    height = heights.up_to(height / 2)
                }
                Err(error) => return Err(error),
            }
        }
    }

    fn too_little(&self, needed: usize, limit: usize, why: &str) -> Error {
        Error::OutOfMemory(format!(
            "the limit is {}, but on {} this job needs {}, {why}",
            size(limit / 1024),
            self.device.info(),
            size(needed.div_ceil(1024))
        ))
    }
}

fn size(kibibytes: usize) -> String {
    if kibibytes < 10_000 {
        format!("{kibibytes} KiB")
    } else {
        format!("{} MiB", kibibytes.div_ceil(1024))
    }
}
