use std::fmt::{self, Display};

use crate::{Error, Limit, Result};

/// The size of one image, `(rows, cols)`, or of a batch, `(batch, rows, cols)`.
///
/// Colour planes, pages and frames all go in the batch. Work in three dimensions takes the batch for the depth of one volume, or
/// takes `(volumes, depth, rows, cols)`. Work in one dimension takes each row for a signal, or takes a single length.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    batch: Option<usize>,
    /// With four axes, so many images of the batch are one volume.
    depth: Option<usize>,
    /// Whether its one row has no axis.
    is_signal: bool,
    rows: usize,
    cols: usize,
}

/// Kernels index a row or a column with 32 bits, and need room for halos and twists.
pub(crate) const MAX_SIDE: usize = 1 << 24;
/// What works sample by sample needs less room, and so takes long signals and large slices.
pub(crate) const MAX_LINE: usize = 1 << 30;
/// No device holds more, and byte counts cannot overflow below it.
pub(crate) const MAX_SAMPLES: u64 = if usize::BITS < 64 { 1 << 27 } else { 1 << 40 };

impl Shape {
    /// The shape of an array with one to four axes.
    pub fn from_dims(dims: &[usize]) -> Result<Self> {
        match *dims {
            [len] => Ok(len.into()),
            [rows, cols] => Ok((rows, cols).into()),
            [batch, rows, cols] => Ok((batch, rows, cols).into()),
            [volumes, depth, rows, cols] => Ok((volumes, depth, rows, cols).into()),
            _ => Err(no_picture(dims)),
        }
    }

    /// The number of images, or of slices in all its volumes.
    pub fn batch(self) -> usize {
        self.batch.unwrap_or(1)
    }

    /// The slices of each volume.
    pub fn depth(self) -> usize {
        self.depth.unwrap_or(self.batch())
    }

    /// The height of each.
    pub fn rows(self) -> usize {
        self.rows
    }

    /// The width of each.
    pub fn cols(self) -> usize {
        self.cols
    }

    /// The axes as an array has them: two for one image, three for a batch.
    pub fn dims(self) -> Vec<usize> {
        self.axes().collect()
    }

    /// [`Self::dims`], with no allocation.
    pub(crate) fn axes(self) -> impl Iterator<Item = usize> {
        let outer = self.batch.map(|batch| batch / self.depth.unwrap_or(1).max(1));
        [outer, self.depth, (!self.is_signal).then_some(self.rows), Some(self.cols)]
            .into_iter()
            .flatten()
    }

    /// The same planes with at most three axes.
    pub fn stacked(self) -> Self {
        Self { depth: None, ..self }
    }

    /// As many volumes, of another depth.
    pub(crate) fn with_depth(self, depth: usize) -> Self {
        let batch = Some((self.batch() / self.depth()).saturating_mul(depth));
        Self { batch, depth: self.depth.and(Some(depth)), ..self }
    }

    /// For work in so many dimensions: the batch of its program, and the rows and columns of each item's plane.
    pub(crate) fn as_planes(self, dims: usize) -> (usize, (usize, usize)) {
        match dims {
            3 => (self.batch() / self.depth(), (self.depth(), self.rows * self.cols)),
            _ => (self.batch(), (self.rows, self.cols)),
        }
    }

    pub(crate) fn resized(self, rows: usize, cols: usize) -> Self {
        Self { rows, cols, ..self }
    }

    /// The number of samples, over all its planes.
    pub fn samples(self) -> usize {
        self.batch().saturating_mul(self.rows).saturating_mul(self.cols)
    }

    /// Whether it can be the input of work on images.
    pub fn check_input(self) -> Result<()> {
        self.check_input_in(2)
    }

    /// Whether it can be the input of work in so many dimensions.
    pub fn check_input_in(self, dims: usize) -> Result<()> {
        Limit::Pixels.check(self.samples() as u64, self)?;
        match (dims, self.axes().count()) {
            (2, 1) => Err(Error::Invalid(format!(
                "an array of shape [{self}] is no image: dwt and swt take a signal with dims 1"
            ))),
            (2, 4) => Err(no_picture(&self.dims())),
            (3, 1 | 2) => Err(Error::Invalid(format!(
                "{self} is no volume: three dimensions need a stack of slices"
            ))),
            _ => self.check_in(dims),
        }
    }

    /// Only a signal may be longer than an image's side.
    pub(crate) fn check_in(self, dims: usize) -> Result<()> {
        if self.samples() == 0 {
            return Err(Error::Invalid(format!(
                "the image is empty ({self}): every axis needs at least one sample"
            )));
        }
        let longest =
            [0, self.rows.max(self.cols), self.depth().max(self.rows).max(self.cols)][dims - 1];
        if longest > MAX_SIDE || self.samples() as u64 > MAX_SAMPLES {
            return Err(Error::Invalid(format!(
                "{self} is too large: the limits are {MAX_SIDE} a side and {MAX_SAMPLES} samples"
            )));
        }
        Ok(())
    }
}

fn no_picture(dims: &[usize]) -> Error {
    Error::Invalid(format!(
        "an array of shape {dims:?} is no image: give [rows, cols] or [batch, rows, cols]"
    ))
}

impl From<usize> for Shape {
    fn from(len: usize) -> Self {
        Self { is_signal: true, ..(1, len).into() }
    }
}

impl From<(usize, usize)> for Shape {
    fn from((rows, cols): (usize, usize)) -> Self {
        Self { batch: None, depth: None, is_signal: false, rows, cols }
    }
}

impl From<(usize, usize, usize)> for Shape {
    fn from((batch, rows, cols): (usize, usize, usize)) -> Self {
        Self { batch: Some(batch), ..(rows, cols).into() }
    }
}

impl From<(usize, usize, usize, usize)> for Shape {
    fn from((volumes, depth, rows, cols): (usize, usize, usize, usize)) -> Self {
        Self { depth: Some(depth), ..(volumes.saturating_mul(depth), rows, cols).into() }
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.axes().map(|side| side.to_string())).join("x"))
    }
}
