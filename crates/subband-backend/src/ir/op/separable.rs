use subband_signal::{Bank, Extension};

use super::{Direction, check_level};
use crate::Plane;

/// A [`Bank`] along both axes.
///
/// Band `k` has filter `k % n` along the row index and filter `k / n` along the column index,
/// where `n` is the number of filters. A split is the bank's analysis, and a merge its synthesis.
/// Either reads its extended input, and may write a result of any size.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Separable {
    /// Whether `image` is read or written.
    pub direction: Direction,
    /// The filters.
    pub bank: Bank,
    /// The full-size array.
    pub image: Plane,
    /// One or four arrays of one size. All but the first share a value.
    pub bands: Vec<Plane>,
    /// What the result is added to, if the bank has one filter.
    pub base: Option<Base>,
    /// How what is read continues. For a merge it must be one that [copies](Extension::copies).
    pub extension: Extension,
}

/// Makes an op write `plane + factor · result` in place of its result.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Base {
    /// An array of the result's size.
    pub plane: Plane,
    /// The weight of the result.
    pub factor: f64,
}

impl Separable {
    /// Splits `image` into `bands`, or merges them into it, on the ordinary torus.
    pub fn new(direction: Direction, bank: Bank, image: Plane, bands: Vec<Plane>) -> Self {
        Self { direction, bank, image, bands, base: None, extension: Extension::Periodic }
    }

    /// Reads past the borders by `extension`.
    pub fn extended(self, extension: Extension) -> Self {
        Self { extension, ..self }
    }

    /// Writes `plane + factor · result`.
    pub fn onto(self, plane: Plane, factor: f64) -> Self {
        Self { base: Some(Base { plane, factor }), ..self }
    }

    pub(super) fn side(&self, bands: bool) -> Vec<Plane> {
        if bands { self.bands.clone() } else { vec![self.image] }
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let (count, size) = (self.bank.filters().len().pow(2), self.image.size());
        if self.bands.len() != count
            || self.bands.iter().any(|band| band.size() != self.bands[0].size())
        {
            return Err(format!("it needs {count} bands of one size"));
        }
        if self.direction == Direction::Merge && !self.extension.copies() {
            return Err(format!("a merge has no mode {}", self.extension));
        }
        check_level(&self.bands)?;
        let result = if self.direction == Direction::Split { self.bands[0].size() } else { size };
        match self.base {
            Some(base) if count != 1 || base.plane.size() != result || !base.factor.is_finite() => {
                Err(format!(
                    "a base needs a bank of one filter, a finite factor and size {result:?}"
                ))
            }
            _ => Ok(()),
        }
    }
}
