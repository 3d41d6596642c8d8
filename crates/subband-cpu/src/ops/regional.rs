//! A total or the minimum for each label. An image is one job.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use bytemuck::{cast, cast_slice_mut};
use subband_backend::op::{Regional, Summary};
use subband_backend::{Plane, Value};

use crate::runtime::kernel::{Kernel, WorkItem};
use crate::simd::dispatch;
use crate::simd::loops::Sample;

pub(crate) struct RegionalKernel<T> {
    op: Regional,
    keys: Plane,
    sample: PhantomData<T>,
}

impl<T> RegionalKernel<T> {
    pub fn new(op: &Regional, keys: Value) -> Self {
        Self { op: op.clone(), keys: keys.plane(0, 1, keys.samples), sample: PhantomData }
    }
}

impl<T: Sample> Kernel for RegionalKernel<T> {
    fn jobs(&self) -> usize {
        1
    }

    unsafe fn run(&self, job: WorkItem<'_>) {
        let Regional { summary, input, labels, output, .. } = self.op;
        // SAFETY: the kernel reads the first two, and this is the only job for this image.
        let (samples, labels, keys, results) = unsafe {
            (
                job.input::<T>(input),
                job.input::<T>(labels),
                job.output_row::<i32>(self.keys, 0),
                job.output_row::<T>(output, 0),
            )
        };
        // They need not be aligned for 64 bits.
        let keys: &mut [[i32; 2]] = cast_slice_mut(keys);
        let number: fn(u64) -> f64 = if summary == Summary::Least {
            keys.fill(cast(Regional::CEILING));
            dispatch!(job.level, _ => gather(samples, labels, keys, f64::to_bits, u64::min));
            f64::from_bits
        } else {
            keys.fill([0; 2]);
            // Adding 2⁵² leaves a whole number in the low bits, which vectorises where a cast does not.
            let units = |sample: f64| {
                ((sample / Regional::UNIT).floor() + 2f64.powi(52)).to_bits() << 12 >> 12
            };
            dispatch!(job.level, _ => gather(samples, labels, keys, units, u64::wrapping_add));
            |units| units as f64 * Regional::UNIT
        };
        results.iter_mut().zip(keys).for_each(|(to, key)| *to = T::from_f64(number(cast(*key))));
    }
}

#[inline(always)]
fn gather<T: Sample>(
    samples: &[T],
    labels: &[T],
    keys: &mut [[i32; 2]],
    key_of: impl Fn(f64) -> u64,
    join: impl Fn(u64, u64) -> u64,
) {
    const PIECE: usize = 256;
    let (mut terms, mut owners, last) = ([0; PIECE], [0; PIECE], (keys.len() - 1) as f64);
    let clipped =
        |sample: T, most: f64| if sample.into() > 0.0 { sample.into().min(most) } else { 0.0 };
    for (samples, labels) in samples.chunks(PIECE).zip(labels.chunks(PIECE)) {
        terms
            .iter_mut()
            .zip(samples)
            .for_each(|(term, &sample)| *term = key_of(clipped(sample, Regional::CEILING)));
        owners
            .iter_mut()
            .zip(labels)
            .for_each(|(owner, &label)| *owner = clipped(label, last).floor().whole());
        // Neighbours mostly share a label, and would wait for each other's stores.
        for n in (0..16).flat_map(|phase| (phase..samples.len()).step_by(16)) {
            let key = &mut keys[owners[n] as usize];
            *key = cast(join(cast(*key), terms[n]));
        }
    }
}
