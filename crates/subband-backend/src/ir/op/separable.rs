use serde::{Deserialize, Serialize};
use subband_signal::{Bank, Extension};

use super::{Direction, Overlay, Refold, share_a_value};
use crate::Plane;
use crate::ir::adjoint::{Reverse, sides};
use crate::ir::definition::{Definition, Reach, Tie};

/// A [`Bank`] along both axes.
///
/// Band `k` has filter `k % n` along the row index and filter `k / n` along the column index,
/// where `n` is the number of filters. A split is the bank's analysis, and a merge its synthesis.
/// Either reads its extended input, and may write a result of any size.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Separable {
    /// Whether `image` is read or written.
    pub direction: Direction,
    /// The filters.
    pub bank: Bank,
    /// The full-size array.
    pub image: Plane,
    /// One or four arrays of one size. All but the first share a value, which the first may share too.
    pub bands: Vec<Plane>,
    /// What the result is added to, if the bank has one filter.
    pub base: Option<Base>,
    /// How what is read continues. For a merge it must be one that [copies](Extension::copies).
    pub extension: Extension,
}

/// Makes an op write `plane + factor · result` in place of its result.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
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

    fn side(&self, bands: bool) -> Vec<Plane> {
        if bands { self.bands.clone() } else { vec![self.image] }
    }
}

impl Definition for Separable {
    fn name(&self) -> &'static str {
        "separable"
    }

    fn reads(&self) -> Vec<Plane> {
        let mut planes = self.side(self.direction == Direction::Merge);
        planes.extend(self.base.map(|base| base.plane));
        planes
    }

    fn writes(&self) -> Vec<Plane> {
        self.side(self.direction == Direction::Split)
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        let base = self.base.iter_mut().map(|base| &mut base.plane);
        self.bands.iter_mut().chain([&mut self.image]).chain(base).collect()
    }

    fn numbers(&self) -> Vec<f64> {
        self.bank.filters().concat()
    }

    fn check(&self) -> Result<(), String> {
        let (count, size) = (self.bank.filters().len().pow(2), self.image.size());
        if self.bands.len() != count
            || self.bands.iter().any(|band| band.size() != self.bands[0].size())
        {
            return Err(format!("it needs {count} bands of one size"));
        }
        if self.direction == Direction::Merge && !self.extension.copies() {
            return Err(format!("a merge has no mode {}", self.extension));
        }
        if !share_a_value(&self.bands[1..]) {
            return Err("the detail bands must share a value".into());
        }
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

    fn reach(&self) -> Reach {
        let first = self.bank.first();
        let splits = self.direction == Direction::Split;
        let halved = |plane: Plane| self.bands.contains(&plane) || (plane != self.image && splits);
        let planes = [self.reads(), self.writes()]
            .concat()
            .into_iter()
            .map(|plane| (plane, halved(plane).into()))
            .collect();
        let reach = first.abs().max(first + self.bank.taps() as i32 - 1) as usize;
        Reach::Local(vec![Tie { planes, reach }])
    }

    fn push_adjoint(&self, reverse: &mut Reverse) -> crate::Result<()> {
        let (image, bands) = (
            reverse.mirror(self.image),
            Vec::from_iter(self.bands.iter().map(|&band| reverse.mirror(band))),
        );
        let (first, taps, splits) = (
            i64::from(self.bank.first()),
            self.bank.taps() as i64,
            self.direction == Direction::Split,
        );
        let (source, result) = if splits { (image, bands[0]) } else { (bands[0], image) };
        // The first sample that was read, and the end of those along each axis.
        let start = if splits { first } else { (2 - first - taps).div_euclid(2) };
        let ends = sides(result).map(|len| {
            if splits {
                2 * len as i64 - 2 + first + taps
            } else {
                (len as i64 + 1 - first).div_euclid(2)
            }
        });
        let inside = start >= 0 && (0..2).all(|axis| ends[axis] <= sides(source)[axis] as i64);
        let wraps = sides(image) == sides(bands[0]).map(|len| 2 * len)
            && (self.extension == Extension::Periodic
                || (splits && self.extension == Extension::Periodization));
        let transposed =
            |bank, image, bands| Self::new(self.direction.reversed(), bank, image, bands);
        if wraps || inside || self.extension == Extension::Zero {
            let extension = if wraps { Extension::Periodic } else { Extension::Zero };
            return reverse
                .program
                .push(transposed(self.bank.clone(), image, bands).extended(extension));
        }

        let size = ((ends[0] - start).max(1) as usize, (ends[1] - start).max(1) as usize);
        let bank = Bank::new(
            self.bank.filters().to_vec(),
            if splits { 0 } else { first + 2 * start } as i32,
        )?;
        let (mut wide, narrow) = (
            vec![reverse.program.temporary_plane(size.0, size.1)],
            if splits { vec![image] } else { bands.clone() },
        );
        if let details @ 1.. = narrow.len() - 1 {
            wide.extend(reverse.program.temporary_planes(&vec![size; details]));
        }
        let filter = if splits {
            transposed(bank, wide[0], bands)
        } else {
            transposed(bank, image, wide.clone())
        };
        reverse.program.push(filter.extended(Extension::Zero))?;
        let overlays = [Overlay::new(start, self.extension); 2];
        reverse.program.push(Refold::new(
            wide.into_iter().zip(narrow).map(|(wide, narrow)| (wide, narrow, overlays)).collect(),
        ))
    }
}
