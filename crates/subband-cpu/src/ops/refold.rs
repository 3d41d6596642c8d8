//! A sparse sum along each axis: the transpose of an extension.
#![allow(unsafe_code)]

use std::ops::Range;

use subband_backend::Plane;
use subband_backend::op::Overlay;

use crate::runtime::kernel::{Kernel, Runs, WorkItem};
use crate::simd::dispatch;
use crate::simd::loops::Sample;

pub(crate) struct RefoldKernel<T> {
    planes: [Plane; 2],
    /// The terms of each row.
    rows: Vec<Vec<(usize, f64)>>,
    /// The columns that have an input column of their own, and the first of those.
    straight: (Range<usize>, usize),
    /// Every other term: its column, its input column and its weight.
    folded: Vec<(usize, usize, T)>,
    runs: Runs,
}

impl<T: Sample> RefoldKernel<T> {
    pub fn new(
        &(input, output, [down, across]): &(Plane, Plane, [Overlay; 2]),
        threads: usize,
    ) -> Self {
        let ends = [0, input.cols as i64].map(|n| {
            (across.first + n).clamp(0, output.cols.saturating_sub(across.ignored) as i64) as usize
        });
        let terms = across.terms(input.cols, output.cols).into_iter().enumerate();
        let terms = terms.flat_map(|(col, terms)| {
            terms.into_iter().map(move |(from, weight)| (col, from, T::from_f64(weight)))
        });
        Self {
            planes: [input, output],
            rows: down.terms(input.rows, output.rows),
            straight: (ends[0]..ends[1], (-across.first).clamp(0, input.cols as i64) as usize),
            folded: terms
                .filter(|&(col, from, _)| col as i64 != across.first + from as i64)
                .collect(),
            runs: Runs::shared(output.rows, threads),
        }
    }
}

impl<T: Sample> Kernel for RefoldKernel<T> {
    fn jobs(&self) -> usize {
        self.runs.count()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        let ([input, output], (straight, first)) = (self.planes, &self.straight);
        dispatch!(job.level, _ => for row in self.runs.get(job.number) {
            // SAFETY: the kernel reads the one and writes the other, each row in one job.
            let (samples, sums) = unsafe { (job.input::<T>(input), job.output_row::<T>(output, row)) };
            sums.fill(T::default());
            for &(from, weight) in &self.rows[row] {
                let (line, weight) = (&samples[from * input.cols..][..input.cols], T::from_f64(weight));
                sums[straight.clone()].iter_mut().zip(&line[*first..]).for_each(|(sum, sample)| *sum += weight * *sample);
                self.folded.iter().for_each(|&(col, from, own)| sums[col] += weight * own * line[from]);
            }
        });
    }
}
