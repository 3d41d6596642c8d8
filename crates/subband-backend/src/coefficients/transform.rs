use std::any::Any;
use std::fmt::{self, Debug, Display};
use std::sync::Arc;

use crate::{Plane, Program, Result};

/// An invertible decomposition of an image into bands, written once for all devices.
///
/// Its `Debug` form must show every parameter that changes the coefficients: that is how a plan knows its own coefficients.
pub trait Transform: Any + Debug + Send + Sync {
    /// The `(rows, cols)` of each band of an image of that size, or why there are none.
    fn band_sizes(&self, rows: usize, cols: usize) -> Result<Bands<(usize, usize)>>;

    /// Appends the ops that make `bands` from `image`. The bands of a scale share one value.
    fn forward(&self, program: &mut Program, image: Plane, bands: &Bands<Plane>) -> Result<()>;

    /// Appends the ops that make `image` from `bands`.
    fn inverse(&self, program: &mut Program, bands: &Bands<Plane>, image: Plane) -> Result<()>;

    /// The axes that it works along: 2, or 1 for each row alone, or 3 for volumes.
    ///
    /// A volume's plane has a row for each [slice](Program::slice), and its depth changes as an image's height would.
    fn dims(&self) -> usize {
        2
    }

    /// How many samples each band has on every side of the image's own, if it pads all round.
    fn margin(&self) -> usize {
        0
    }

    /// The same transform by ops that have adjoints, if its own have none.
    fn transposable(&self) -> Option<Arc<dyn Transform>> {
        None
    }
}

/// The name of one band. It displays as it is called in a coefficient file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Band {
    /// What is left after the coarsest scale: `lowpass`.
    Lowpass,
    /// A scale, from 0 at the finest, and a direction, from 0: `s{scale}_d{direction}`.
    Detail(usize, usize),
}

impl Display for Band {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lowpass => f.write_str("lowpass"),
            Self::Detail(scale, direction) => write!(f, "s{scale}_d{direction}"),
        }
    }
}

/// One `T` for each band of a transform.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bands<T> {
    /// For the lowpass, if the transform has one.
    pub lowpass: Option<T>,
    /// For each direction of each scale, the finest scale first.
    pub scales: Vec<Vec<T>>,
}

impl<T> Bands<T> {
    /// The given lowpass and scales.
    pub fn new(lowpass: Option<T>, scales: Vec<Vec<T>>) -> Self {
        Self { lowpass, scales }
    }

    /// The entry for `band`.
    pub fn get(&self, band: Band) -> Option<&T> {
        match band {
            Band::Lowpass => self.lowpass.as_ref(),
            Band::Detail(scale, direction) => self.scales.get(scale)?.get(direction),
        }
    }

    /// Every band with its entry: the scales from the finest, then the lowpass.
    pub fn iter(&self) -> impl Iterator<Item = (Band, &T)> {
        let details = self.scales.iter().enumerate().flat_map(|(scale, entries)| {
            entries.iter().enumerate().map(move |(k, entry)| (Band::Detail(scale, k), entry))
        });
        details.chain(self.lowpass.iter().map(|entry| (Band::Lowpass, entry)))
    }
}
