//! How a picture was stored.

use serde::{Deserialize, Serialize};
use subband_signal::named;

use crate::{DType, Error, Result};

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

/// What the leading axis of a picture's array means. Coefficient files have these names.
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

/// How a picture was stored, so that what is made from it can be stored alike.
///
/// The default is 8-bit gray.
#[derive(Debug, Clone)]
pub struct Origin {
    dtype: SampleType,
    channels: Channels,
    /// The least and the greatest sample.
    extent: Option<[f64; 2]>,
    /// The same without outliers, if the picture was searched for them.
    inliers: Option<[f64; 2]>,
    /// Black and white, if someone chose them.
    range: Option<[f64; 2]>,
    axes: Option<ArrayAxes>,
}

/// How the planes were arranged in an array of any number of axes, such as Python has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ArrayAxes {
    leading: Vec<usize>,
    channel_axis: Option<i64>,
}

impl Origin {
    /// A picture with such samples and channels.
    pub fn new(sample_type: SampleType, channels: Channels) -> Self {
        Self { dtype: sample_type, channels, extent: None, inliers: None, range: None, axes: None }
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

    /// Black and white: as chosen, or 0 and 255 for 8 bits, or else the least and the greatest sample of
    /// the picture that was read, without its outliers.
    pub fn range(&self) -> Option<[f64; 2]> {
        self.fixed_range().or(self.inliers())
    }

    /// Black and white, if they do not depend on the samples: as chosen, or 0 and 255 for 8 bits.
    pub fn fixed_range(&self) -> Option<[f64; 2]> {
        self.range.or((self.dtype == SampleType::Uint8).then_some([0.0, 255.0]))
    }

    /// The least and the greatest sample of the picture that was read.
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
        Self {
            channels: if self.channels.is_stack() { Channels::Stack } else { Channels::Gray },
            ..self
        }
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
        facts(self) == facts(other) && self.axes == other.axes
    }
}

impl Default for Origin {
    fn default() -> Self {
        Self::new(SampleType::Uint8, Channels::Gray)
    }
}
