//! The arrays of a coefficient file that are no bands, and have the image's own size.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use subband_backend::{Alpha, Holes, Shape, Source};

use crate::fs::file::Fault;
use crate::{Origin, SampleType};

type Shared = Arc<dyn Source + Send>;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Layer {
    /// It is true at the holes.
    Mask,
    Alpha,
}

impl Layer {
    /// Those that an image has.
    pub fn of(origin: &Origin) -> Vec<(Self, Shared)> {
        let mask = origin.holes().map(|holes| (Self::Mask, holes.clone() as Shared));
        mask.into_iter().chain(origin.alpha().map(|alpha| (Self::Alpha, alpha.0.clone()))).collect()
    }

    pub fn name(self) -> &'static str {
        ["mask", "alpha"][self as usize]
    }

    /// Its shape, for an image of `shape`.
    pub fn shape(self, shape: Shape) -> Shape {
        if self == Self::Mask { shape } else { (shape.rows(), shape.cols()).into() }
    }

    /// The type that its `samples` are stored in.
    pub fn sample_type(self, samples: &dyn Source) -> Result<SampleType, Fault> {
        Ok(match (self, samples.description()?.origin.sample_type()) {
            (Self::Mask, _) => SampleType::Bool,
            (_, own @ (SampleType::Uint8 | SampleType::Uint16)) => own,
            _ => SampleType::Float32,
        })
    }

    /// `origin`, with these `samples` as this layer.
    pub fn join(self, origin: Origin, samples: Shared) -> Result<Origin, Fault> {
        Ok(match self {
            Self::Mask => origin.with_holes(Holes::of_mask(&*samples)?),
            Self::Alpha => origin.with_alpha(Some(Alpha(samples))),
        })
    }
}
