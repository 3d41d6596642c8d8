use serde::{Deserialize, Serialize};
use subband_signal::{Bank, Extension};

use super::{Direction, Overlay, Refold};
use crate::Plane;
use crate::ir::adjoint::{Reverse, no_adjoint, sides};
use crate::ir::definition::{Definition, Reach};
use crate::picture::shape::MAX_SIDE;

/// A filter along one axis: `y[n] = Σ taps[t] · x[n + first + t·step]`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stencil {
    /// The weights.
    pub taps: Vec<f64>,
    /// The offset of tap 0.
    pub first: i64,
    /// The distance between taps.
    pub step: usize,
    /// How `x` continues. It must be one that [copies](Extension::copies).
    pub extension: Extension,
    /// How many samples at the end of `x` are dropped before it is extended.
    pub ignored: usize,
}

impl Stencil {
    /// A filter on the whole of `x`.
    pub fn new(taps: impl Into<Vec<f64>>, first: i64, step: usize, extension: Extension) -> Self {
        Self { taps: taps.into(), first, step, extension, ignored: 0 }
    }

    /// Drops the last `ignored` samples of `x`.
    pub fn ignoring(self, ignored: usize) -> Self {
        Self { ignored, ..self }
    }

    /// The offset and the weight of each tap that is not 0.
    pub fn terms(&self) -> impl Iterator<Item = (i64, f64)> + Clone + '_ {
        let offsets = (0..).map(|t| self.first + t * self.step as i64);
        offsets.zip(self.taps.iter().copied()).filter(|(_, tap)| *tap != 0.0)
    }

    fn fits(&self, len: usize) -> bool {
        (1..=Bank::MAX_TAPS).contains(&self.taps.len())
            && self.taps.iter().all(|tap| tap.is_finite())
            && (1..=MAX_SIDE).contains(&self.step.saturating_mul(self.taps.len()))
            && self.first.unsigned_abs() <= MAX_SIDE as u64
            && self.extension.copies()
            && self.ignored < len
    }
}

/// One to four separable filters with no sampling.
///
/// A split writes each band by filtering `image`. A merge writes `image` as the sum of the filtered
/// bands. What is written may have any size.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stationary {
    /// Whether `image` is read or written.
    pub direction: Direction,
    /// The one array.
    pub image: Plane,
    /// Each band, with its filters along the row index and along the column index.
    ///
    /// In a split the bands have one size, those of one value and then those of at most one more, and
    /// each axis has one extension. A GPU refuses filters that together span over 129 evenly spaced taps.
    pub bands: Vec<(Plane, [Stencil; 2])>,
    /// Whether each extended sample is squared before it is filtered.
    pub squared: bool,
}

impl Stationary {
    /// Splits `image` into `bands`, or merges them into it.
    pub fn new(direction: Direction, image: Plane, bands: Vec<(Plane, [Stencil; 2])>) -> Self {
        Self { direction, image, bands, squared: false }
    }

    /// Filters the squares of the samples.
    pub fn of_squares(self) -> Self {
        Self { squared: true, ..self }
    }

    fn side(&self, bands: bool) -> Vec<Plane> {
        if bands { self.bands.iter().map(|band| band.0).collect() } else { vec![self.image] }
    }
}

impl Definition for Stationary {
    fn name(&self) -> &'static str {
        "stationary"
    }

    fn reads(&self) -> Vec<Plane> {
        self.side(self.direction == Direction::Merge)
    }

    fn writes(&self) -> Vec<Plane> {
        self.side(self.direction == Direction::Split)
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        self.bands.iter_mut().map(|band| &mut band.0).chain([&mut self.image]).collect()
    }

    fn numbers(&self) -> Vec<f64> {
        self.bands
            .iter()
            .flat_map(|band| &band.1)
            .flat_map(|stencil| stencil.taps.clone())
            .collect()
    }

    fn check(&self) -> Result<(), String> {
        let split = self.direction == Direction::Split;
        if !(1..=4).contains(&self.bands.len()) {
            return Err("it needs 1 to 4 bands".into());
        }
        for (band, [down, across]) in &self.bands {
            let source = if split { self.image } else { *band };
            if !down.fits(source.rows) || !across.fits(source.cols) {
                return Err(format!(
                    "a filter needs 1 to {} finite taps within {MAX_SIDE} samples, an extension that \
                     only copies, and a sample to read",
                    Bank::MAX_TAPS
                ));
            }
        }
        let kind = |(band, stencils): &(Plane, [Stencil; 2])| {
            (band.size(), stencils.each_ref().map(|stencil| (stencil.extension, stencil.ignored)))
        };
        let alike = self.bands.iter().all(|band| kind(band) == kind(&self.bands[0]));
        if split && (!alike || self.bands.chunk_by(|a, b| a.0.value == b.0.value).count() > 2) {
            return Err(
                "its bands need one size, one extension, and at most two values in turn".into()
            );
        }
        Ok(())
    }

    fn reach(&self) -> Reach {
        let offsets = self.bands.iter().flat_map(|(_, [down, _])| down.terms());
        Reach::within(
            self,
            offsets.map(|(offset, _)| offset.unsigned_abs() as usize).max().unwrap_or(0),
        )
    }

    fn push_adjoint(&self, reverse: &mut Reverse) -> crate::Result<()> {
        if self.squared {
            return Err(no_adjoint(self.name()));
        }
        let (image, splits) = (reverse.mirror(self.image), self.direction == Direction::Split);
        let stencils = |axis: usize| self.bands.iter().map(move |band| &band.1[axis]);
        let last =
            |stencil: &Stencil| stencil.first + ((stencil.taps.len() - 1) * stencil.step) as i64;
        let wraps = self.bands.iter().all(|(band, stencils)| {
            band.size() == image.size()
                && stencils
                    .iter()
                    .all(|one| (one.extension, one.ignored) == (Extension::Periodic, 0))
        });
        let starts = [0, 1]
            .map(|axis| stencils(axis).map(|one| one.first).min().filter(|_| !wraps).unwrap_or(0));
        let reversed = |pair: &[Stencil; 2]| {
            [0, 1].map(|axis| {
                let (taps, extension) = (
                    pair[axis].taps.iter().rev().copied(),
                    if wraps { Extension::Periodic } else { Extension::Zero },
                );
                Stencil::new(
                    Vec::from_iter(taps),
                    starts[axis] - last(&pair[axis]),
                    pair[axis].step,
                    extension,
                )
            })
        };
        let mut bands = Vec::from_iter(
            self.bands.iter().map(|(band, pair)| (reverse.mirror(*band), reversed(pair))),
        );
        if wraps {
            return reverse.program.push(Self::new(self.direction.reversed(), image, bands));
        }

        let result = sides(if splits { bands[0].0 } else { image });
        let [rows, cols] = [0, 1].map(|axis| {
            result[axis] + (stencils(axis).map(last).max().unwrap_or(0) - starts[axis]) as usize
        });
        let narrow = if splits { vec![image] } else { bands.iter().map(|band| band.0).collect() };
        let wide = reverse.program.temporary_planes(&vec![(rows, cols); narrow.len()]);
        if !splits {
            bands.iter_mut().zip(&wide).for_each(|(band, wide)| band.0 = *wide);
        }
        reverse.program.push(Self::new(
            self.direction.reversed(),
            if splits { wide[0] } else { image },
            bands,
        ))?;
        let overlays = |pair: &[Stencil; 2]| {
            [0, 1].map(|axis| Overlay {
                ignored: pair[axis].ignored,
                ..Overlay::new(starts[axis], pair[axis].extension)
            })
        };
        let planes = wide
            .into_iter()
            .zip(narrow)
            .zip(&self.bands)
            .map(|((wide, narrow), band)| (wide, narrow, overlays(&band.1)));
        reverse.program.push(Refold::new(planes.collect()))
    }
}
