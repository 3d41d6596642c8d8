use std::fmt::{self, Display};

use crate::{Error, Limit, Result};

/// The size of one picture, `(rows, cols)`, or of a batch, `(batch, rows, cols)`.
///
/// Colour planes, pages and frames all go in the batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    batch: Option<usize>,
    rows: usize,
    cols: usize,
}

/// Kernels index a row or a column with 32 bits, and need room for halos and twists.
pub(crate) const MAX_SIDE: usize = 1 << 24;
/// No device holds more, and byte counts cannot overflow below it.
pub(crate) const MAX_SAMPLES: u64 = if usize::BITS < 64 { 1 << 27 } else { 1 << 40 };

impl Shape {
    /// The shape of an array with two or three axes.
    pub fn from_dims(dims: &[usize]) -> Result<Self> {
        match *dims {
            [rows, cols] => Ok((rows, cols).into()),
            [batch, rows, cols] => Ok((batch, rows, cols).into()),
            _ => Err(Error::Invalid(format!(
                "an array of shape {dims:?} is no picture: give [rows, cols] or [batch, rows, cols]"
            ))),
        }
    }

    /// The number of pictures.
    pub fn batch(self) -> usize {
        self.batch.unwrap_or(1)
    }

    /// The height of each.
    pub fn rows(self) -> usize {
        self.rows
    }

    /// The width of each.
    pub fn cols(self) -> usize {
        self.cols
    }

    /// The axes as an array has them: two for one picture, three for a batch.
    pub fn dims(self) -> Vec<usize> {
        self.batch.into_iter().chain([self.rows, self.cols]).collect()
    }

    /// Whether it has an axis for the batch.
    pub(crate) fn is_batched(self) -> bool {
        self.batch.is_some()
    }

    pub(crate) fn resized(self, rows: usize, cols: usize) -> Self {
        Self { rows, cols, ..self }
    }

    /// The number of samples, over all its planes.
    pub fn samples(self) -> usize {
        self.batch().saturating_mul(self.rows).saturating_mul(self.cols)
    }

    /// Whether it can be the input of any work.
    pub fn check_input(self) -> Result<()> {
        Limit::Pixels.check(self.samples() as u64, self).and_then(|()| self.check())
    }

    pub(crate) fn check(self) -> Result<()> {
        if self.samples() == 0 {
            return Err(Error::Invalid(format!(
                "the picture is empty ({self}): every axis needs at least one sample"
            )));
        }
        if self.rows.max(self.cols) > MAX_SIDE || self.samples() as u64 > MAX_SAMPLES {
            return Err(Error::Invalid(format!(
                "{self} is too large: the limits are {MAX_SIDE} a side and {MAX_SAMPLES} samples"
            )));
        }
        Ok(())
    }
}

impl From<(usize, usize)> for Shape {
    fn from((rows, cols): (usize, usize)) -> Self {
        Self { batch: None, rows, cols }
    }
}

impl From<(usize, usize, usize)> for Shape {
    fn from((batch, rows, cols): (usize, usize, usize)) -> Self {
        Self { batch: Some(batch), rows, cols }
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(batch) = self.batch {
            write!(f, "{batch}x")?;
        }
        write!(f, "{}x{}", self.rows, self.cols)
    }
}
