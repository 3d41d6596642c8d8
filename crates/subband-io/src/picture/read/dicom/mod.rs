//! A DICOM file, or a folder of them that is one series.

mod frames;
mod meaning;
mod numbers;
mod place;
mod series;
mod tables;

use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dicom_dictionary_std::tags;
use subband_backend::{AxisKind, Confidential, FileKind, Metadata};

pub(crate) use self::meaning::Meaning;
use self::place::Slice;
pub(crate) use self::series::open_series;
use crate::formats::dicom::{Dataset, Item};
use crate::formats::units::positive;
use crate::fs::file::Fault;
use crate::picture::decoded::Decoded;
use crate::{Channels, Origin, SampleType};

const NO_PIXELS: &str =
    "it has no pixel data: it is truncated, or a DICOM file that holds no image";

/// One file without its pixel data. An origin has those of its image as its [`Confidential`] part.
pub(crate) struct Header {
    pub path: PathBuf,
    pub elements: Item,
    pub meaning: Meaning,
}

impl Header {
    fn of(path: &Path, dataset: Dataset) -> Result<Self, Fault> {
        Ok(Self { path: path.into(), meaning: Meaning::of(&dataset)?, elements: dataset.elements })
    }

    pub fn all(origin: &Origin) -> Option<&[Self]> {
        Some(origin.metadata().dicom.as_ref()?.headers.downcast_ref::<Vec<Self>>()?)
    }
}

fn origin(
    headers: Vec<Header>,
    storage: (SampleType, Option<f64>),
    mut metadata: Metadata,
) -> Origin {
    let first = &headers[0].meaning;
    let channels = Channels::of(first.is_colour(), headers.len() * first.geometry.frames);
    let shared = |line: &[f64; 2]| headers.iter().all(|own| own.meaning.line() == Some(*line));
    metadata.rescale =
        first.line().filter(|line| shared(line) && line[0].is_normal() && line[0].fract() != 0.0);
    metadata.kind = Some(FileKind::Dicom);
    metadata.icc = headers[0].elements.bytes(tags::ICC_PROFILE).unwrap_or_default().into();
    let patient = headers[0].elements.text(tags::PATIENT_ID).unwrap_or_default().into();
    metadata.dicom = Some(Confidential { headers: Arc::new(headers), patient });
    Origin::new(storage.0, channels).with_nodata(storage.1).with_metadata(metadata)
}

pub(super) fn read(path: &Path, reader: impl BufRead, length: u64) -> Result<Decoded, Fault> {
    let mut dataset = Dataset::read(reader, length, true)?.ok_or(NO_PIXELS)?;
    let meaning = Meaning::of(&dataset)?;
    let (storage, frames) = (meaning.storage(), meaning.geometry.frames);
    let block = meaning.decode(&mut dataset, storage)?;

    let (elements, mut metadata) = (dataset.elements, Metadata::default());
    let slices = Vec::from_iter((0..frames).map(|frame| Slice::of(&elements, frame)));
    // Frames need make no volume: they may be a film, or several echoes.
    if Slice::describe(&slices, &mut metadata).is_err() {
        metadata.spacing.lengths[2] = None;
    }
    let interval = elements.numbers(tags::FRAME_TIME).and_then(|[time]| positive(time));
    if interval.is_some() && frames > 1 && metadata.sform.is_none() {
        (metadata.spacing.interval, metadata.spacing.time_unit) = (interval, "ms".into());
        metadata.axes = vec![(AxisKind::Time, frames)];
    }
    let header = Header { path: path.into(), elements, meaning };
    Decoded::new(&[block.raw()], origin(vec![header], storage, metadata))
}
