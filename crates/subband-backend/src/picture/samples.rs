//! Slices of samples whose type is known only when the program runs.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use crate::device::host::all_finite;
use crate::{DType, Element};

/// Samples of any working type.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs)]
pub enum Samples<'a> {
    F32(&'a [f32]),
    F64(&'a [f64]),
    I32(&'a [i32]),
}

/// Room for samples of any working type.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum SamplesMut<'a> {
    F32(&'a mut [f32]),
    F64(&'a mut [f64]),
    I32(&'a mut [i32]),
}

/// Evaluates an expression with the slice of [`Samples`], or after `mut` of [`SamplesMut`], whatever its type.
#[macro_export]
macro_rules! with_samples {
    (mut $samples:expr, |$slice:ident| $body:expr) => {
        match $samples {
            $crate::SamplesMut::F32($slice) => $body,
            $crate::SamplesMut::F64($slice) => $body,
            $crate::SamplesMut::I32($slice) => $body,
        }
    };
    ($samples:expr, |$slice:ident| $body:expr) => {
        match $samples {
            $crate::Samples::F32($slice) => $body,
            $crate::Samples::F64($slice) => $body,
            $crate::Samples::I32($slice) => $body,
        }
    };
}

impl<'a, T: Element> From<&'a [T]> for Samples<'a> {
    fn from(samples: &'a [T]) -> Self {
        Self::from_bytes(T::DTYPE, cast_slice(samples))
    }
}

impl<'a, T: Element> From<&'a mut [T]> for SamplesMut<'a> {
    fn from(samples: &'a mut [T]) -> Self {
        Self::from_bytes(T::DTYPE, cast_slice_mut(samples))
    }
}

impl<'a> Samples<'a> {
    /// # Panics
    /// If the bytes are not aligned, or are not whole samples.
    pub fn from_bytes(dtype: DType, bytes: &'a [u8]) -> Self {
        match dtype {
            DType::F32 => Self::F32(cast_slice(bytes)),
            DType::F64 => Self::F64(cast_slice(bytes)),
            DType::I32 => Self::I32(cast_slice(bytes)),
        }
    }

    /// Their type.
    pub fn dtype(self) -> DType {
        match self {
            Self::F32(_) => DType::F32,
            Self::F64(_) => DType::F64,
            Self::I32(_) => DType::I32,
        }
    }

    /// Their bytes.
    pub fn bytes(self) -> &'a [u8] {
        with_samples!(self, |all| cast_slice(all))
    }

    /// Their number.
    pub fn len(self) -> usize {
        with_samples!(self, |all| all.len())
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// One of them.
    pub fn get(self, at: usize) -> f64 {
        with_samples!(self, |all| widen(all[at]))
    }

    /// Some of them.
    pub fn slice(self, range: Range<usize>) -> Self {
        with_samples!(self, |all| all[range].into())
    }

    /// Whether none is NaN or infinite.
    pub fn all_finite(self) -> bool {
        with_samples!(self, |all| all_finite(all))
    }
}

impl<'a> SamplesMut<'a> {
    /// # Panics
    /// If the bytes are not aligned, or are not whole samples.
    pub fn from_bytes(dtype: DType, bytes: &'a mut [u8]) -> Self {
        match dtype {
            DType::F32 => Self::F32(cast_slice_mut(bytes)),
            DType::F64 => Self::F64(cast_slice_mut(bytes)),
            DType::I32 => Self::I32(cast_slice_mut(bytes)),
        }
    }

    /// What it holds.
    pub fn as_samples(&self) -> Samples<'_> {
        with_samples!(mut self, |all| (&**all).into())
    }

    /// Its bytes.
    pub fn into_bytes(self) -> &'a mut [u8] {
        with_samples!(mut self, |all| cast_slice_mut(all))
    }

    /// A part of it.
    pub fn slice(&mut self, range: Range<usize>) -> SamplesMut<'_> {
        with_samples!(mut self, |all| (&mut all[range]).into())
    }

    /// Sets each sample to the nearest value to `sample` of its number.
    pub fn fill_with(self, sample: impl Fn(usize) -> f64) {
        with_samples!(mut self, |all| {
            all.iter_mut().enumerate().for_each(|(at, to)| *to = Element::from_f64(sample(at)));
        });
    }

    /// Converts as many samples into it.
    pub fn copy_from(self, samples: Samples<'_>) {
        with_samples!(mut self, |to| with_samples!(samples, |from| {
            to.iter_mut().zip(from).for_each(|(to, &from)| *to = Element::from_f64(widen(from)));
        }));
    }
}

pub(crate) fn widen<T: Element>(sample: T) -> f64 {
    sample.into()
}
