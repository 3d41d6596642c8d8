//! An image as its decoder leaves it. Samples of 8 and 16 bits stay that small, which a job then has less of to move.

use bytemuck::{cast_slice, cast_slice_mut};
use image::metadata::Orientation;
use subband_backend::{DType, Description, HostThreads, Packed, Rows, SamplesMut, Shape, Source};

use crate::formats::raw::Raw;
use crate::fs::file::{Fault, claimed_samples, zeros};
use crate::{Channels, Origin, Picture, SampleType};

pub(crate) enum Decoded {
    /// The words hold its planes end to end.
    Packed {
        words: Vec<u16>,
        description: Description,
    },
    Wide(Picture),
}

/// Fills the bytes of an image's samples, as [`Raw::store`] does.
pub(crate) type Fill<'a> = &'a dyn Fn(&mut [u8]) -> Result<(), Fault>;

/// The size of a sample of this type in memory.
pub(super) fn stored_bytes(sample_type: SampleType) -> usize {
    if Packed::holds(sample_type) { sample_type.bytes() } else { sample_type.precision().bytes() }
}

fn packed(words: &[u16], samples: usize, sample_type: SampleType) -> Packed<'_> {
    let bytes = &cast_slice(words)[..samples * sample_type.bytes()];
    Packed::new(bytes, sample_type).expect("only such samples are packed")
}

impl Decoded {
    /// Joins `parts`, which are alike, along their planes.
    pub fn new(parts: &[Raw<'_>], origin: Origin) -> Result<Self, Fault> {
        let [planes, rows, cols] = parts[0].axes.map(|(len, _)| len);
        Self::filled(origin, [parts.len() * planes, rows, cols], &HostThreads::default(), &|room| {
            let each = room.len() / parts.len();
            parts.iter().zip(room.chunks_mut(each)).try_for_each(|(part, room)| part.store(room))
        })
    }

    pub fn filled(
        origin: Origin,
        dims: [usize; 3],
        threads: &HostThreads,
        fill: Fill<'_>,
    ) -> Result<Self, Fault> {
        let dims = &dims[usize::from(origin.channels() == Channels::Gray)..];
        let sample_type = origin.sample_type();
        if !Packed::holds(sample_type) {
            return Picture::filled(origin, dims, threads, fill).map(Self::Wide);
        }
        let samples = claimed_samples(dims)?;
        let bytes = samples * sample_type.bytes();
        let mut words = zeros::<u16>(bytes.div_ceil(2))?;
        threads.expect_to_fill(cast_slice_mut(&mut words));
        fill(&mut cast_slice_mut(&mut words)[..bytes])?;
        let [extent, inliers] = packed(&words, samples, sample_type).ranges(threads);
        let origin = origin.with_extent(extent).with_inliers(inliers);
        Ok(Self::Packed {
            words,
            description: Description::picture(Shape::from_dims(dims)?, origin),
        })
    }

    /// Turns it the way that its EXIF tag says it is to be seen.
    pub fn oriented(self, orientation: Orientation) -> Result<Self, Fault> {
        if orientation == Orientation::NoTransforms {
            return Ok(self);
        }
        self.into_picture()?.oriented(orientation).map(Self::Wide)
    }

    pub fn into_picture(self) -> Result<Picture, Fault> {
        match self {
            Self::Wide(picture) => Ok(picture),
            packed => packed.to_picture(),
        }
    }

    /// A copy in its precision.
    pub fn to_picture(&self) -> Result<Picture, Fault> {
        match self {
            Self::Wide(picture) => Ok(picture.clone()),
            Self::Packed { words, description: Description { shape, origin, .. } } => {
                Picture::unpacked(
                    packed(words, shape.samples(), origin.sample_type()),
                    *shape,
                    origin.clone(),
                )
            }
        }
    }
}

impl Source for Decoded {
    fn description(&self) -> subband_backend::Result<Description> {
        match self {
            Self::Packed { description, .. } => Ok(description.clone()),
            Self::Wide(picture) => picture.description(),
        }
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> subband_backend::Result<()> {
        match self {
            Self::Packed { words, description: Description { shape, origin, .. } } => {
                let first = (rows.plane * shape.rows() + rows.rows.start) * shape.cols();
                packed(words, shape.samples(), origin.sample_type()).unpack(first, samples);
                Ok(())
            }
            Self::Wide(picture) => picture.read(rows, samples),
        }
    }

    fn memory(&self, dtype: DType) -> Option<Vec<&[u8]>> {
        if let Self::Wide(picture) = self { picture.memory(dtype) } else { None }
    }

    fn packed(&self) -> Option<Packed<'_>> {
        let Self::Packed { words, description } = self else { return None };
        Some(packed(words, description.shape.samples(), description.origin.sample_type()))
    }
}
