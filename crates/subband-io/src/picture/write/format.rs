//! The formats that are written, and what each can hold.

use std::path::Path;

use subband_backend::{AxisKind, Error, FileKind, Result};

use super::written::Trait;
use crate::Origin;
use crate::SampleType::{self, Float32, Float64, Int8, Int16, Int32, Uint8, Uint16, Uint32};
use crate::formats::npy;
use crate::picture::colours::bands_with_alpha;
use crate::picture::read::dicom::Header;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Png,
    Jpeg,
    Tiff,
    OmeTiff,
    Nifti,
    NiftiGz,
    Dicom,
    Npy,
    Npz,
    Mat,
}

/// A longer ending comes before any that it ends in.
const ENDINGS: [(&str, Format); 13] = [
    ("png", Format::Png),
    ("jpg", Format::Jpeg),
    ("jpeg", Format::Jpeg),
    ("ome.tif", Format::OmeTiff),
    ("ome.tiff", Format::OmeTiff),
    ("tif", Format::Tiff),
    ("tiff", Format::Tiff),
    ("nii", Format::Nifti),
    ("nii.gz", Format::NiftiGz),
    ("dcm", Format::Dicom),
    ("npy", Format::Npy),
    ("npz", Format::Npz),
    ("mat", Format::Mat),
];

/// The types that samples can be written in. PNG, JPEG and DICOM have only some.
pub const WRITTEN_TYPES: [SampleType; 8] =
    [Uint8, Int8, Uint16, Int16, Uint32, Int32, Float32, Float64];

pub(crate) const PICTURES: &str = ".png, .jpg, .tif, .nii, .nii.gz, .dcm or .npy";

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let ends = |ending: &str| name.strip_suffix(ending).is_some_and(|stem| stem.ends_with('.'));
        ENDINGS.into_iter().find(|known| ends(known.0)).map(|known| known.1)
    }

    pub fn of_picture(path: &Path) -> Result<Self> {
        let format = Self::of(path).filter(|format| !format.takes_bands());
        format.ok_or_else(|| Error::file(path, format!("an image's name must end in {PICTURES}")))
    }

    pub fn takes_bands(self) -> bool {
        matches!(self, Self::Npz | Self::Mat)
    }

    pub fn is_photo(self) -> bool {
        matches!(self, Self::Png | Self::Jpeg)
    }

    pub fn is_tiff(self) -> bool {
        matches!(self, Self::Tiff | Self::OmeTiff)
    }

    pub fn is_nifti(self) -> bool {
        matches!(self, Self::Nifti | Self::NiftiGz)
    }

    /// The types that its samples can be asked to have.
    pub fn types(self) -> &'static [SampleType] {
        match self {
            Self::Jpeg => &[Uint8],
            Self::Png => &[Uint8, Uint16],
            Self::Dicom => &[Uint8, Uint16, Int16],
            Self::Npz | Self::Mat => &[],
            _ => &WRITTEN_TYPES,
        }
    }

    /// What it would lose of an image, whose samples are written as `sample_type` if that is known.
    pub fn loses(self, origin: &Origin, sample_type: Option<SampleType>) -> Vec<Trait> {
        let (metadata, holes) = (origin.metadata(), origin.holes().is_some());
        let (tiff, nifti, dicom) = (self.is_tiff(), self.is_nifti(), self == Self::Dicom);
        let axes =
            Vec::from_iter(metadata.axes.iter().filter(|axis| axis.1 > 1).map(|axis| axis.0));
        let has_axes = axes.len() > 1 || matches!(axes[..], [AxisKind::Time | AxisKind::Depth]);
        let array = self == Self::Npy && npy::volumes(metadata).is_some();
        let named = !metadata.labels.is_empty()
            || !metadata.series.is_empty()
            || metadata.bands.iter().any(|band| !band.name.is_empty());
        let scaled =
            metadata.bands.iter().any(|band| band.scale.is_some() || !band.unit.is_empty());
        let (placed, spacing) = (metadata.qform.or(metadata.sform).is_some(), &metadata.spacing);
        let spaced = spacing.lengths.iter().chain([&spacing.interval]).any(Option::is_some);
        let alpha =
            origin.alpha().is_some() || (self.is_photo() && bands_with_alpha(origin).is_some());
        let marked = holes && origin.nodata().is_some_and(|nodata| !nodata.is_nan());
        // Floats have NaN for their holes, which needs no tag.
        let float = sample_type.is_some_and(SampleType::is_float);
        let traits = [
            (Trait::Map, metadata.geo.is_some(), tiff),
            (Trait::Position, placed, nifti || dicom),
            (Trait::Spacing, spaced, tiff || nifti || dicom),
            (Trait::Spacing, metadata.series.iter().any(|own| own.spacing != *spacing), tiff),
            (Trait::Axes, has_axes, tiff || nifti || dicom || array),
            (Trait::Names, named, tiff),
            (Trait::Scale, scaled, tiff),
            (Trait::Holes, holes, !self.is_photo()),
            (Trait::Nodata, marked && !self.is_photo(), tiff || dicom || float),
            (Trait::Alpha, alpha, tiff || self == Self::Png),
            (Trait::Profile, !metadata.icc.is_empty(), tiff || dicom || self.is_photo()),
            (Trait::Resolution, metadata.resolution.is_some() && !spaced, tiff || self.is_photo()),
        ];
        let lost = traits.into_iter().filter(|&(_, has, held)| has && !held && !self.takes_bands());
        let header = (metadata.dicom.is_some() && !dicom).then_some(Trait::Header);
        lost.map(|lost| lost.0).chain(header).collect()
    }
}

/// The extension that suits a result: that of its input's format if that loses nothing, and otherwise one that loses least.
///
/// `sample_type` is the one that it is asked to have.
pub fn extension(origin: &Origin, sample_type: Option<SampleType>) -> &'static str {
    let labels = origin.sample_type() == Int32 && origin.metadata().measured;
    let whole = matches!(origin.sample_type(), Uint8 | Uint16);
    let own = match origin.metadata().kind {
        None if whole && !origin.channels().is_stack() => Format::Png,
        Some(FileKind::Npy) => Format::Npy,
        Some(FileKind::Nifti) => Format::Nifti,
        Some(FileKind::NiftiGz) => Format::NiftiGz,
        Some(FileKind::Dicom)
            if Header::all(origin).is_some_and(|all| all.len() == 1) && !labels =>
        {
            Format::Dicom
        }
        _ => Format::Tiff,
    };
    let formats = [own, Format::Tiff, Format::NiftiGz].into_iter();
    let formats =
        formats.filter(|format| sample_type.is_none_or(|own| format.types().contains(&own)));
    let best = formats.min_by_key(|format| format.loses(origin, sample_type).len());
    ENDINGS.into_iter().find(|known| Some(known.1) == best).map_or("tif", |known| known.0)
}
