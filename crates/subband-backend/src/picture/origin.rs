//! How an image was stored.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use subband_signal::named;

use crate::{Alpha, BandInfo, DType, Error, Holes, Metadata, Result};

/// How a file stores a sample. Coefficient files have these names, which are NumPy's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum SampleType {
    Bool,
    Uint8,
    Uint16,
    Uint32,
    Uint64,
    Int8,
    Int16,
    Int32,
    Int64,
    Float16,
    Float32,
    Float64,
}

named!(SampleType, "sample type", {
    Bool => "bool",
    Uint8 => "uint8",
    Uint16 => "uint16",
    Uint32 => "uint32",
    Uint64 => "uint64",
    Int8 => "int8",
    Int16 => "int16",
    Int32 => "int32",
    Int64 => "int64",
    Float16 => "float16",
    Float32 => "float32",
    Float64 => "float64",
});

impl From<DType> for SampleType {
    fn from(dtype: DType) -> Self {
        match dtype {
            DType::F32 => Self::Float32,
            DType::F64 => Self::Float64,
            DType::I32 => Self::Int32,
        }
    }
}

impl SampleType {
    /// Whether its samples may have fractions.
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float16 | Self::Float32 | Self::Float64)
    }

    /// `f32` if that holds every such sample exactly, and `f64` otherwise.
    pub fn precision(self) -> DType {
        match self {
            Self::Uint32 | Self::Uint64 | Self::Int32 | Self::Int64 | Self::Float64 => DType::F64,
            _ => DType::F32,
        }
    }

    /// The minimum and the maximum.
    pub fn limits(self) -> [f64; 2] {
        let count = 256f64.powi(self.bytes() as i32);
        match self {
            Self::Bool => [0.0, 1.0],
            Self::Uint8 | Self::Uint16 | Self::Uint32 | Self::Uint64 => [0.0, count - 1.0],
            Self::Float16 => [-65504.0, 65504.0],
            Self::Float32 => [f32::MIN.into(), f32::MAX.into()],
            Self::Float64 => [f64::MIN, f64::MAX],
            _ => [-count / 2.0, count / 2.0 - 1.0],
        }
    }

    /// The size of one sample.
    pub fn bytes(self) -> usize {
        match self {
            Self::Bool | Self::Uint8 | Self::Int8 => 1,
            Self::Uint16 | Self::Int16 | Self::Float16 => 2,
            Self::Uint32 | Self::Int32 | Self::Float32 => 4,
            Self::Uint64 | Self::Int64 | Self::Float64 => 8,
        }
    }
}

/// What the leading axis of an image's array means. Coefficient files have these names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Channels {
    /// There is none: `[rows, cols]`.
    Gray,
    /// `[3, rows, cols]`.
    Rgb,
    /// `[pages, rows, cols]`.
    Stack,
    /// `[3 * pages, rows, cols]`: each page's red, green and blue in turn.
    RgbStack,
}

impl Channels {
    /// Whether every three planes are red, green and blue.
    pub fn is_colour(self) -> bool {
        matches!(self, Self::Rgb | Self::RgbStack)
    }

    /// The brightness of red, green and blue, by ITU-R BT.601.
    #[inline]
    pub fn luma([red, green, blue]: [f64; 3]) -> f64 {
        0.299 * red + 0.587 * green + 0.114 * blue
    }

    /// Whether there are pages.
    pub fn is_stack(self) -> bool {
        matches!(self, Self::Stack | Self::RgbStack)
    }

    /// Those of so many pages, which may be in colour.
    pub fn of(colour: bool, pages: usize) -> Self {
        match (colour, pages) {
            (false, 1) => Self::Gray,
            (false, _) => Self::Stack,
            (true, 1) => Self::Rgb,
            (true, _) => Self::RgbStack,
        }
    }

    /// Whether it says that an array of so many planes has colours.
    pub fn colours(self, planes: usize) -> bool {
        (self == Self::Rgb && planes == 3) || (self == Self::RgbStack && planes.is_multiple_of(3))
    }
}

/// How an image was stored, so that what is made from it can be stored alike.
///
/// The default is 8-bit gray.
#[derive(Debug, Clone)]
pub struct Origin {
    dtype: SampleType,
    channels: Channels,
    /// The minimum and the maximum.
    extent: Option<[f64; 2]>,
    /// The same without outliers, if the image was searched for them.
    inliers: Option<[f64; 2]>,
    /// Black and white, if someone chose them.
    range: Option<[f64; 2]>,
    axes: Option<ArrayAxes>,
    metadata: Arc<Metadata>,
    nodata: Option<f64>,
    holes: Option<Arc<Holes>>,
    alpha: Option<Alpha>,
}

/// How the planes were arranged in an array of any number of axes, such as Python has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ArrayAxes {
    leading: Vec<usize>,
    channel_axis: Option<i64>,
}

impl Origin {
    /// An image with such samples and channels.
    pub fn new(sample_type: SampleType, channels: Channels) -> Self {
        Self {
            dtype: sample_type,
            channels,
            extent: None,
            inliers: None,
            range: None,
            axes: None,
            metadata: Arc::default(),
            nodata: None,
            holes: None,
            alpha: None,
        }
    }

    /// That of measurements of it, such as edges or labels. They lie where it does, and are not on its scale.
    pub fn measured(&self, sample_type: SampleType, channels: Channels) -> Self {
        Self::new(sample_type, channels).with_metadata(self.metadata.of_measurements())
    }

    /// The same for another image on its scale, whose own values and holes are yet to be found.
    pub fn alike(&self, channels: Channels) -> Self {
        Self { channels, extent: None, inliers: None, holes: None, ..self.clone() }
    }

    /// The pages of so many `planes`, where red, green and blue count as one.
    pub fn pages(&self, planes: usize) -> usize {
        planes / if self.channels.colours(planes) { 3 } else { 1 }
    }

    /// What its file said about it.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Sets [`Self::metadata`].
    pub fn with_metadata(self, metadata: Metadata) -> Self {
        Self { metadata: Arc::new(metadata), ..self }
    }

    /// The value that marks a missing sample, as NaN always does.
    pub fn nodata(&self) -> Option<f64> {
        self.nodata
    }

    /// Sets [`Self::nodata`], to the nearest value that its samples can have if they are floats.
    pub fn with_nodata(self, nodata: Option<f64>) -> Self {
        let narrow = self.dtype == SampleType::Float32;
        let [least, greatest] = self.dtype.limits();
        let nearest = |value: f64| match value {
            _ if narrow && value.is_finite() => (value.clamp(least, greatest) as f32).into(),
            _ => value,
        };
        Self { nodata: nodata.map(nearest), ..self }
    }

    /// What tells whether a sample is missing.
    pub fn hole_test(&self) -> impl Fn(f64) -> bool + Sync + use<> {
        // Writers print the ends of f32 with too few digits.
        const END: f64 = 3.4e38;
        let [low, high] = match self.nodata.unwrap_or(f64::NAN) {
            value if self.dtype != SampleType::Float32 || value.is_infinite() => [value; 2],
            END.. => [END, f64::MAX],
            value if value <= -END => [f64::MIN, -END],
            value => [value; 2],
        };
        move |sample| sample.is_nan() | ((low <= sample) & (sample <= high))
    }

    /// Whether it has a nodata that its extent does not rule out.
    pub fn may_span_nodata(&self) -> bool {
        let spans = |nodata, ends @ [low, high]: [f64; 2]| {
            (low..=high).contains(&nodata) || ends.into_iter().any(self.hole_test())
        };
        self.nodata.is_some_and(|nodata| self.extent.is_none_or(|ends| spans(nodata, ends)))
    }

    /// Its missing samples, if it was searched and has any.
    pub fn holes(&self) -> Option<&Arc<Holes>> {
        self.holes.as_ref()
    }

    /// Sets [`Self::holes`].
    pub fn with_holes(self, holes: Option<Holes>) -> Self {
        Self { holes: holes.map(Arc::new), ..self }
    }

    /// Its opacity, which no job changes.
    pub fn alpha(&self) -> Option<&Alpha> {
        self.alpha.as_ref()
    }

    /// Sets [`Self::alpha`].
    pub fn with_alpha(self, alpha: Option<Alpha>) -> Self {
        Self { alpha, ..self }
    }

    /// Sets the values that PNG and JPEG output shows as black and white.
    pub fn with_range(self, black: f64, white: f64) -> Result<Self> {
        if black < white && (white - black).is_finite() {
            return Ok(Self { range: Some([black, white]), ..self });
        }
        Err(Error::Invalid(format!(
            "the range {black},{white} must be finite, with black below white"
        )))
    }

    /// The type of its samples.
    pub fn sample_type(&self) -> SampleType {
        self.dtype
    }

    /// Gray, colour or a stack.
    pub fn channels(&self) -> Channels {
        self.channels
    }

    /// Black and white: as chosen, or 0 and 255 for 8 bits, or else the minimum and the maximum of
    /// the image that was read, without its outliers.
    pub fn range(&self) -> Option<[f64; 2]> {
        self.fixed_range().or(self.inliers())
    }

    /// Black and white, if they do not depend on the samples: as chosen, or 0 and 255 for 8 bits.
    pub fn fixed_range(&self) -> Option<[f64; 2]> {
        self.range.or((self.dtype == SampleType::Uint8).then_some([0.0, 255.0]))
    }

    /// The minimum and the maximum of the image that was read.
    pub fn extent(&self) -> Option<[f64; 2]> {
        self.extent
    }

    /// The same without its outliers.
    pub fn inliers(&self) -> Option<[f64; 2]> {
        self.inliers.or(self.extent)
    }

    /// Whether [`Self::inliers`] is known, and not just the extent.
    pub fn knows_inliers(&self) -> bool {
        self.inliers.is_some()
    }

    /// Sets [`Self::inliers`].
    pub fn with_inliers(self, inliers: [f64; 2]) -> Self {
        Self { inliers: Some(inliers), ..self }
    }

    /// Sets [`Self::extent`].
    pub fn with_extent(self, extent: [f64; 2]) -> Self {
        Self { extent: Some(extent), ..self }
    }

    /// The same with its colours turned into gray.
    pub fn gray(self) -> Self {
        let mut metadata = self.metadata().clone();
        (metadata.icc, metadata.samples.rgb) = Default::default();
        // The weights sum to 1, so a scale that all colours share still holds.
        let scales =
            Vec::from_iter(metadata.bands.iter().map(|band| (band.scale, band.unit.clone())));
        let shared = scales.first().filter(|first| scales.iter().all(|own| own == *first)).cloned();
        let band = shared.map(|(scale, unit)| BandInfo { scale, unit, ..BandInfo::default() });
        metadata.bands = Vec::from_iter(band.filter(|band| *band != BandInfo::default()));
        let channels = if self.channels.is_stack() { Channels::Stack } else { Channels::Gray };
        let pages = |holes: &Holes| {
            Vec::from_iter(
                (0..holes.shape().batch()).step_by(3).map(|red| vec![red, red + 1, red + 2]),
            )
        };
        let holes = self
            .holes()
            .filter(|_| self.channels.is_colour())
            .map(|holes| holes.merged(&pages(holes), false));
        let holes = holes.map_or(self.holes.clone(), |merged| merged.map(Arc::new));
        Self { channels, holes, ..self }.with_metadata(metadata)
    }

    /// How the planes were arranged, if that is known.
    pub fn axes(&self) -> Option<&ArrayAxes> {
        self.axes.as_ref()
    }

    /// Sets [`Self::axes`].
    pub fn with_axes(self, axes: Option<ArrayAxes>) -> Self {
        Self { axes, ..self }
    }

    /// What [`Self::with_range`] set.
    pub fn chosen_range(&self) -> Option<[f64; 2]> {
        self.range
    }
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        let facts = |one: &Self| (one.dtype, one.channels, one.extent, one.inliers(), one.range);
        let marks = |one: &Self| (one.nodata.map(f64::to_bits), one.alpha.is_some());
        (facts(self), marks(self)) == (facts(other), marks(other))
            && (&self.axes, &self.metadata, &self.holes)
                == (&other.axes, &other.metadata, &other.holes)
    }
}

impl Default for Origin {
    fn default() -> Self {
        Self::new(SampleType::Uint8, Channels::Gray)
    }
}
