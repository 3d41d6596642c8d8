//! A dense filter by FFT. Each job takes one tile there and back while it is in a cache.
#![allow(unsafe_code)]

use std::sync::Arc;

use bytemuck::cast_slice_mut;
use num_complex::Complex;
use realfft::{ComplexToReal, RealToComplex};
use rustfft::Fft;
use subband_backend::Element;
use subband_backend::op::Dense;
use subband_schedule::{FftCosts, Tiling};
use subband_signal::fft_plans::FftSample;

use crate::runtime::kernel::{Kernel, WorkItem, carve, extend_row};
use crate::simd::loops::Sample;

pub(crate) const COSTS: FftCosts =
    FftCosts { odd_factors: &[1, 3], side: 256, per_sample: 220.0, fixed: 0.0, saturation: 0 };
/// Rows are transformed and turned this many at a time, which fills cache lines on both sides.
const GROUP: usize = 8;

pub(crate) struct DenseFftKernel<T> {
    op: Dense,
    tiling: Tiling,
    row_forward: Arc<dyn RealToComplex<T>>,
    row_inverse: Arc<dyn ComplexToReal<T>>,
    column_forward: Arc<dyn Fft<T>>,
    column_inverse: Arc<dyn Fft<T>>,
    /// Column by column, for the frequencies that a real row has.
    spectrum: Vec<Complex<T>>,
    /// The complex samples in each part of a job's workspace: its columns, a group's bins, a real
    /// row, and the transforms' scratch.
    parts: [usize; 4],
}

impl<T: Sample + FftSample> DenseFftKernel<T> {
    pub fn new(op: &Dense, tiling: &Tiling) -> Self {
        let ([rows, cols], bins) = (tiling.sides, tiling.sides[1] / 2 + 1);
        let (row_forward, row_inverse) = T::real_plans(cols);
        let [column_forward, column_inverse] = T::complex_plans(rows);
        let scratch = (row_forward.get_scratch_len().max(row_inverse.get_scratch_len())).max(
            column_forward.get_inplace_scratch_len().max(column_inverse.get_inplace_scratch_len()),
        );
        let narrowed =
            |z: &Complex<f64>| Complex::new(Element::from_f64(z.re), Element::from_f64(z.im));
        Self {
            spectrum: tiling.spectrum(op).t().iter().take(bins * rows).map(narrowed).collect(),
            parts: [bins * (rows + GROUP), GROUP * bins, bins, scratch],
            op: op.clone(),
            tiling: *tiling,
            row_forward,
            row_inverse,
            column_forward,
            column_inverse,
        }
    }
}

impl<T: Sample + FftSample> Kernel for DenseFftKernel<T> {
    fn jobs(&self) -> usize {
        self.tiling.tiles()
    }

    fn workspace_bytes(&self) -> usize {
        self.parts.iter().sum::<usize>() * size_of::<Complex<T>>()
    }

    unsafe fn run(&self, mut job: WorkItem<'_>) {
        let (Self { op, .. }, Tiling { sides: [rows, cols], steps, counts }) = (self, self.tiling);
        let [columns, group, line, scratch] =
            carve::<Complex<T>, 4>(std::mem::take(&mut job.workspace), self.parts);
        // With a pitch that is a power of two, all columns would fall into a few sets of the cache.
        let (line, bins, pitch) = (&mut cast_slice_mut(line)[..cols], cols / 2 + 1, rows + GROUP);
        let (top, left) = (job.number / counts[1] * steps[0], job.number % counts[1] * steps[1]);
        // SAFETY: the kernel reads its input.
        let input = unsafe { job.input::<T>(op.input) };

        for first in (0..rows).step_by(GROUP) {
            for (row, spectrum) in (first..rows).zip(group.chunks_exact_mut(bins)) {
                let corner = [(top + row) as i64 + op.first[0], left as i64 + op.first[1]];
                extend_row(input, op.input, op.extension, corner, line);
                self.row_forward
                    .process_with_scratch(line, spectrum, scratch)
                    .expect("the lengths are the plan's");
            }
            for (bin, column) in columns.chunks_exact_mut(pitch).enumerate() {
                (0..GROUP).for_each(|k| column[first + k] = group[k * bins + bin]);
            }
        }
        for (column, factors) in
            columns.chunks_exact_mut(pitch).zip(self.spectrum.chunks_exact(rows))
        {
            self.column_forward.process_with_scratch(&mut column[..rows], scratch);
            column.iter_mut().zip(factors).for_each(|(bin, factor)| *bin = factor * *bin);
            self.column_inverse.process_with_scratch(&mut column[..rows], scratch);
        }
        let (height, width) =
            (steps[0].min(op.output.rows - top), steps[1].min(op.output.cols - left));
        for first in (0..height).step_by(GROUP) {
            for (bin, column) in columns.chunks_exact(pitch).enumerate() {
                (0..GROUP).for_each(|k| group[k * bins + bin] = column[first + k]);
            }
            for (row, spectrum) in (first..height).zip(group.chunks_exact_mut(bins)) {
                // Rounding leaves these imaginary parts, which realfft refuses.
                (spectrum[0].im, spectrum[bins - 1].im) = Default::default();
                self.row_inverse
                    .process_with_scratch(spectrum, line, scratch)
                    .expect("the lengths are the plan's");
                let start = (top + row) * op.output.cols + left;
                // SAFETY: the caller's, and each sample belongs to one tile.
                unsafe { job.output(op.output, start..start + width) }
                    .copy_from_slice(&line[..width]);
            }
        }
    }
}
