//! A source under another origin, and an origin under another image's description.

use std::ops::Deref;

use crate::{
    AxisKind, DType, Description, Error, Origin, Packed, Result, Rows, SampleType, SamplesMut,
    Shape, Source,
};

/// A source with another origin. It holds a reference or a box.
pub struct Described<P> {
    source: P,
    description: Description,
}

impl<P: Deref<Target: Source>> Described<P> {
    /// `source`, as if it were stored as `origin` says.
    pub fn new(source: P, origin: Origin) -> Result<Self> {
        let description = Description { origin, ..source.description()? };
        Ok(Self { source, description })
    }
}

impl<P: Deref<Target: Source> + Sync> Source for Described<P> {
    fn description(&self) -> Result<Description> {
        Ok(self.description.clone())
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        self.source.read(rows, samples)
    }

    fn memory(&self, dtype: DType) -> Option<Vec<&[u8]>> {
        self.source.memory(dtype)
    }

    fn packed(&self) -> Option<Packed<'_>> {
        self.source.packed()
    }

    fn reads_in_parallel(&self) -> bool {
        self.source.reads_in_parallel()
    }
}

impl Origin {
    /// That of an array of `shape` that was made from `other` outside a session, with all that still holds of the other's.
    ///
    /// Marks, labels and arrays with other planes are [measurements](Self::measured) of it.
    pub fn like(&self, shape: Shape, other: &Description) -> Result<Self> {
        if (shape.rows(), shape.cols()) != (other.shape.rows(), other.shape.cols()) {
            return Err(Error::Invalid(format!(
                "an image of {shape} does not lie where one of {} does: they need the same rows and columns",
                other.shape
            )));
        }
        let (own, pages) = (self.sample_type(), self.pages(shape.batch()));
        let counts = matches!(own, SampleType::Bool | SampleType::Int32)
            && own != other.origin.sample_type();
        let alike = (shape.batch(), pages)
            == (other.shape.batch(), other.origin.pages(other.shape.batch()));
        let mut origin = match counts || !alike {
            true => other.origin.measured(own, self.channels()),
            false => other.origin.clone().with_holes(None),
        };
        let mut metadata = origin.metadata().clone();
        if !alike && !metadata.fits(pages) {
            metadata = metadata.without_axes(AxisKind::is_band);
            let before = metadata.axes.iter().fold(1usize, |all, axis| all.saturating_mul(axis.1));
            metadata.bands.clear();
            metadata.push_bands(pages / before.max(1));
        }
        if let Some([black, white]) = self.chosen_range() {
            origin = origin.with_range(black, white)?;
        }
        Ok(origin.with_metadata(metadata).with_axes(self.axes().cloned()))
    }
}
