//! Copies from a torus, a run of evenly spaced samples at a time.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use subband_backend::op::Sheet;
use subband_signal::Point;

use crate::runtime::kernel::{Kernel, Runs, WorkItem};
use crate::simd::loops::Sample;

pub(crate) struct GatherKernel<T> {
    sheet: Sheet,
    runs: Runs,
    sample: PhantomData<T>,
}

impl<T> GatherKernel<T> {
    pub fn new(sheet: &Sheet, threads: usize) -> Self {
        Self {
            sheet: sheet.clone(),
            runs: Runs::shared(sheet.output.rows, threads),
            sample: PhantomData,
        }
    }

    /// Where `point` is in the inputs' grid, and how many points from it on, `step` apart along its row,
    /// come before any cut. The last is how each of those steps moves in that grid.
    fn run_from(&self, point: Point, step: i64) -> (Point, i64, Point) {
        let Sheet { wrap, first, .. } = self.sheet;
        let (grid, unsheared) =
            (self.sheet.grid(), |[u, y]: Point| wrap.along_axis([u + wrap.shear * y, y]));
        let [u, y] = wrap.along_axis([point[0] + first[0], point[1] + first[1]]);
        let (found, moved) =
            (wrap.locate(unsheared([u, y]), grid), unsheared(wrap.along_axis([0, step])));
        let room = |at: i64, by: i64, len: i64| match by {
            0 => i64::MAX,
            1.. => (len - 1 - at) / by + 1,
            _ => at / -by + 1,
        };
        let x_len = wrap.along_axis(grid)[0];
        let before_turning = room(u.rem_euclid(x_len), wrap.along_axis([0, step])[0], x_len);
        (
            found,
            room(found[0], moved[0], grid[0])
                .min(room(found[1], moved[1], grid[1]))
                .min(before_turning),
            moved,
        )
    }
}

impl<T: Sample> Kernel for GatherKernel<T> {
    fn jobs(&self) -> usize {
        self.runs.count()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        let Sheet { inputs, output, sampling, packed_inputs, packed_output, .. } = self.sheet;
        let (cols, [input_shift, output_shift]) =
            (inputs[0].cols as i64, [packed_inputs, packed_output].map(i64::from));
        // SAFETY: the kernel reads its inputs.
        let inputs = inputs.map(|input| unsafe { job.input::<T>(input) });
        for row in self.runs.get(job.number) {
            // SAFETY: the caller's, and each row belongs to one job.
            let line = unsafe { job.output_row::<T>(output, row) };
            // Every other sample of a row is of one coset, and a whole number of packed samples on.
            for mut col in 0..2 {
                while col < line.len() {
                    let point =
                        [row as i64, ((col as i64) << output_shift) + (row as i64 & output_shift)];
                    let (found, count, moved) = self.run_from(point, 2 << output_shift);
                    let [start, stride] =
                        [found, moved].map(|[r, c]| r * cols + (c >> input_shift));
                    let input = inputs[usize::from(!sampling.is_even(point))];
                    for (n, pair) in (0..count).zip(line[col..].chunks_mut(2)) {
                        pair[0] = input[(start + n * stride) as usize];
                    }
                    col += 2 * count as usize;
                }
            }
        }
    }
}
