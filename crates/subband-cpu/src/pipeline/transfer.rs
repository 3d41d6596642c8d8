//! Moves one line between a port and the rings.
#![allow(unsafe_code)]

use fearless_simd::Simd;
use subband_signal::Point;

use crate::pipeline::port::Port;
use crate::runtime::memory::Memory;
use crate::simd::loops::{self, Sample};

/// `len` samples of a port from `at` on, or as many pairs.
pub(crate) struct Line<'a> {
    pub port: &'a Port,
    pub item: usize,
    pub at: Point,
    pub len: usize,
}

impl Line<'_> {
    #[inline(always)]
    pub fn runs(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        self.port.runs(self.item, self.at, self.len << u32::from(self.port.paired))
    }

    /// Fills the row of `rings` that starts at `rows[0]`, and for pairs the later one at `rows[1]`.
    ///
    /// # Safety
    /// The running step reads the port's value.
    #[inline(always)]
    pub unsafe fn load<S: Simd, T: Sample>(
        &self,
        simd: S,
        memory: &Memory<'_>,
        rings: &mut [T],
        rows: [usize; 2],
    ) {
        for (index, x, count) in self.runs() {
            // SAFETY: the caller's.
            let run = unsafe { memory.read(self.port.value, index, self.port.extent(count)) };
            if self.port.paired {
                // A cut may part a pair, and then the run starts with an odd sample.
                let (even, odd) = rings.split_at_mut(rows[1]);
                let (even, odd) = (&mut even[rows[0] + x.div_ceil(2)..], &mut odd[x / 2..]);
                if x % 2 == 0 {
                    loops::deinterleave(simd, run, even, odd)
                } else {
                    loops::deinterleave(simd, run, odd, even)
                }
            } else if self.port.zigzags() {
                rings[rows[0] + x..]
                    .iter_mut()
                    .zip(run.iter().step_by(2))
                    .for_each(|(to, from)| *to = *from);
            } else {
                let gain = T::from_f64(self.port.gain);
                rings[rows[0] + x..].iter_mut().zip(run).for_each(|(to, from)| *to = *from * gain);
            }
        }
    }

    /// Writes a row times its gain, or for pairs both rows.
    ///
    /// # Safety
    /// The running step writes the port's value, and no other job writes this line's samples.
    #[inline(always)]
    pub unsafe fn store<S: Simd, T: Sample>(
        &self,
        simd: S,
        memory: &Memory<'_>,
        [even, odd]: [(&[T], T); 2],
    ) {
        let value = self.port.value;
        for (index, x, count) in self.runs() {
            if self.port.zigzags() {
                for (k, sample) in even.0[x..][..count].iter().enumerate() {
                    // SAFETY: the caller's. One at a time, as the samples between are another line's.
                    let to = unsafe { memory.write::<T>(value, index + 2 * k, 1) };
                    to[0] = *sample * even.1;
                }
                continue;
            }
            // SAFETY: the caller's.
            let run = unsafe { memory.write(value, index, count) };
            if self.port.paired {
                let mut rows = [(&even.0[x.div_ceil(2)..], even.1), (&odd.0[x / 2..], odd.1)];
                rows.rotate_left(x % 2);
                loops::interleave(simd, run, rows);
            } else {
                for (to, from) in run.iter_mut().zip(&even.0[x..]) {
                    *to = *from * even.1;
                }
            }
        }
    }
}
