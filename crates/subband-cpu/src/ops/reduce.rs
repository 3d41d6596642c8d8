//! Each job reduces one part of the plane, and a single job then reduces their results.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use subband_backend::op::{Reduce, Statistic};
use subband_backend::{Plane, Result, Value};
use subband_schedule::{BINS, Parts, Reduction};
use subband_signal::robust;

use crate::runtime::kernel::{Kernel, Runs, WorkItem, unsupported};
use crate::simd::dispatch;
use crate::simd::loops::Sample;

/// The kernels, in order.
pub(crate) fn kernels<T: Sample>(op: &Reduce, shared: Value) -> Result<Vec<Box<dyn Kernel>>> {
    let (partial, sample) = (shared.plane(0, 1, shared.samples), PhantomData::<T>);
    if let Some([first, second]) = Reduction::of(op) {
        let passes = [(op.input, partial, first), (partial, op.output, second)];
        return Ok(passes
            .map(|(input, output, tally)| Box::new(Tallying { input, output, tally, sample }) as _)
            .into());
    }
    let rank = match op.statistic {
        Statistic::Ranked(rank) => Some(rank),
        Statistic::Median | Statistic::UpperMedian => None,
        other => return Err(unsupported(format_args!("{other:?}"))),
    };
    let passes = (0..size_of::<T>()).flat_map(|digit| [(digit, true), (digit, false)]);
    let select = |(digit, counts)| Select { op: op.clone(), shared, rank, digit, counts, sample };
    Ok(passes.map(|pass| Box::new(select(pass)) as _).collect())
}

/// It reads so few samples that an image is one job.
pub(crate) struct Bulk<T> {
    op: Reduce,
    rank: usize,
    sample: PhantomData<T>,
}

impl<T> Bulk<T> {
    pub fn new(op: &Reduce) -> Result<Self> {
        match op.statistic {
            Statistic::Bulk(rank) => Ok(Self { op: op.clone(), rank, sample: PhantomData }),
            other => Err(unsupported(format_args!("{other:?}"))),
        }
    }
}

impl<T: Sample> Kernel for Bulk<T> {
    fn jobs(&self) -> usize {
        1
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        // SAFETY: the kernel reads the one, and this is the only job that writes the other.
        let (samples, ends) =
            unsafe { (job.input::<T>(self.op.input), job.output::<T>(self.op.output, 0..2)) };
        ends.copy_from_slice(&robust::bulk(samples, self.rank).map(T::from_f64));
    }
}

fn parts(plane: Plane) -> Runs {
    Runs::of(plane.samples(), Parts::of(plane).samples)
}

/// The sum or the maximum of each part.
struct Tallying<T> {
    input: Plane,
    output: Plane,
    tally: Reduction,
    sample: PhantomData<T>,
}

impl<T: Sample> Kernel for Tallying<T> {
    fn jobs(&self) -> usize {
        parts(self.input).count()
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        // SAFETY: the kernel reads the one, and each job writes one sample of the other.
        let (part, result) = unsafe {
            (
                &job.input::<T>(self.input)[parts(self.input).get(job.number)],
                job.output(self.output, job.number..job.number + 1),
            )
        };
        let larger = |a: f64, b: f64| if a < b { b } else { a };
        let Reduction { peak, squares, magnitudes, sign, last } = self.tally;
        let total = dispatch!(job.level, _ => match (peak, squares) {
            (true, _) if magnitudes => fold(part, 0.0, f64::abs, larger),
            (true, _) => fold(part, f64::NEG_INFINITY, |x| sign * x, larger),
            (false, true) => fold(part, 0.0, |x| x * x, |a, b| a + b),
            (false, false) => fold(part, 0.0, |x| x, |a, b| a + b),
        });
        result[0] = T::from_f64(last * total);
    }
}

/// Independent lanes, so that it vectorises.
#[inline(always)]
fn fold<T: Sample>(
    samples: &[T],
    start: f64,
    term: impl Fn(f64) -> f64,
    join: impl Fn(f64, f64) -> f64,
) -> f64 {
    let ((whole, rest), mut lanes) = (samples.as_chunks::<32>(), [start; 32]);
    for chunk in whole {
        lanes
            .iter_mut()
            .zip(chunk)
            .for_each(|(lane, &sample)| *lane = join(*lane, term(sample.into())));
    }
    lanes.into_iter().chain(rest.iter().map(|&sample| term(sample.into()))).fold(start, join)
}

/// One digit of a radix selection. It either counts the next byte of the samples that match those
/// found so far, or finds the byte that holds the rank.
struct Select<T> {
    op: Reduce,
    shared: Value,
    /// None for the median of the samples that are not negative.
    rank: Option<usize>,
    digit: usize,
    counts: bool,
    sample: PhantomData<T>,
}

impl<T: Sample> Kernel for Select<T> {
    fn jobs(&self) -> usize {
        if self.counts { parts(self.op.input).count() } else { 1 }
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        let (input, shift) = (self.op.input, 56 - 8 * self.digit);
        let counts = self.shared.plane(0, parts(input).count(), BINS);
        let state = self.shared.plane(counts.samples(), 1, 3);
        // SAFETY: only a kernel of one job writes the state, and it does so after this.
        let (found, mut rank) = match *unsafe { job.input::<i32>(state) } {
            [low, high, rank] if self.digit > 0 => {
                (u64::from(high as u32) << 32 | u64::from(low as u32), rank)
            }
            _ => (0, self.rank.unwrap_or(0) as i32),
        };
        if self.counts {
            // SAFETY: the kernel reads the one, and each job writes one row of the other.
            let (part, bins) = unsafe {
                (
                    &job.input::<T>(input)[parts(input).get(job.number)],
                    job.output_row(counts, job.number),
                )
            };
            return dispatch!(job.level, _ => count(part, found, shift, self.rank.is_none(), bins));
        }
        let mut totals = [0; BINS];
        // SAFETY: this kernel only reads the counts.
        for bins in unsafe { job.input::<i32>(counts) }.chunks_exact(BINS) {
            totals.iter_mut().zip(bins).for_each(|(total, count)| *total += count);
        }
        let (mut byte, total) = (0, totals.iter().sum::<i32>());
        if self.rank.is_none() && self.digit == 0 {
            rank = (total - i32::from(self.op.statistic == Statistic::Median)) / 2;
        }
        while total > 0 && rank >= totals[byte] {
            (rank, byte) = (rank - totals[byte], byte + 1);
        }
        let key = found | (byte as u64) << shift;
        // SAFETY: this is the only job for this image.
        unsafe {
            job.output(state, 0..3).copy_from_slice(&[key as i32, (key >> 32) as i32, rank]);
            job.output(self.op.output, 0..1)[0] = T::from_key(key);
        }
    }
}

#[inline(always)]
fn count<T: Sample>(samples: &[T], found: u64, shift: usize, signed: bool, bins: &mut [i32]) {
    // This is one bit above every digit, so an AND tells whether a whole chunk misfits.
    const MISFIT: u32 = BINS as u32;
    // Neighbours often share a bin, and would wait for each other in a single table. Twice the bins make room for
    // the misfits' one, and let a mask replace the bounds check.
    let mut tables = [[0; 2 * BINS]; 4];
    let bin = |sample: T| {
        let left_out = u32::from(signed & (sample < T::default())) * MISFIT;
        sample.key_difference(found, shift, MISFIT) | left_out
    };
    let (chunks, rest) = samples.as_chunks::<64>();
    for chunk in chunks {
        let mut digits = [0; 64];
        digits.iter_mut().zip(chunk).for_each(|(digit, &sample)| *digit = bin(sample));
        if digits.iter().fold(MISFIT, |all, digit| all & digit) == 0 {
            for four in digits.as_chunks::<4>().0 {
                for (table, &digit) in tables.iter_mut().zip(four) {
                    table[digit as usize % (2 * BINS)] += 1;
                }
            }
        }
    }
    rest.iter().for_each(|&sample| tables[0][bin(sample) as usize] += 1);
    bins.iter_mut()
        .enumerate()
        .for_each(|(n, bin)| *bin = tables.iter().map(|table| table[n]).sum());
}
