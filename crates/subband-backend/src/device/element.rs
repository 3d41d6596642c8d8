use std::fmt::{self, Debug, Display};

use serde::{Deserialize, Serialize};

/// The type of the samples in a buffer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum DType {
    /// Single precision, on every device.
    F32,
    /// Double precision, on the CPU and CUDA.
    F64,
    /// Integers, for the reversible wavelet transform and for packed pixels.
    I32,
}

impl DType {
    /// The size of one sample.
    pub fn bytes(self) -> usize {
        match self {
            Self::F32 | Self::I32 => 4,
            Self::F64 => 8,
        }
    }
}

impl Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::I32 => "i32",
        })
    }
}

mod sealed {
    pub trait Sealed: bytemuck::Pod {}
}

/// The type of an array's samples: `f32`, `f64` or `i32`.
pub trait Element: sealed::Sealed + Into<f64> + Debug + Default + PartialOrd + Send + Sync {
    /// This type, as a value.
    const DTYPE: DType;

    /// The nearest value to `value`.
    fn from_f64(value: f64) -> Self;

    /// Whether this is neither NaN nor infinite.
    fn is_finite(self) -> bool;
}

/// `f32` or `f64`.
pub trait Real: Element {}

impl Real for f32 {}
impl Real for f64 {}

macro_rules! element {
    ($type:ty, $dtype:ident, $round:path, $is_finite:expr) => {
        impl sealed::Sealed for $type {}

        impl Element for $type {
            const DTYPE: DType = DType::$dtype;

            #[inline]
            fn from_f64(value: f64) -> Self {
                $round(value) as Self
            }

            #[inline]
            fn is_finite(self) -> bool {
                $is_finite(self)
            }
        }
    };
}

element!(f32, F32, std::convert::identity, f32::is_finite);
element!(f64, F64, std::convert::identity, f64::is_finite);
element!(i32, I32, f64::round, |_| true);
