use std::fmt::{self, Debug, Display};

/// The type of the samples in a buffer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// Single precision, on every device.
    F32,
    /// Double precision, on the CPU and CUDA.
    F64,
}

impl DType {
    /// The size of one sample.
    pub fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }
}

impl Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
        })
    }
}

mod sealed {
    pub trait Sealed: bytemuck::Pod {}
}

/// `f32` or `f64`.
pub trait Real: sealed::Sealed + Into<f64> + Debug + Default + PartialOrd + Send + Sync {
    /// This type, as a value.
    const DTYPE: DType;

    /// The nearest value to `value`.
    fn from_f64(value: f64) -> Self;

    /// Whether this is neither NaN nor infinite.
    fn is_finite(self) -> bool;
}

macro_rules! real {
    ($type:ty, $dtype:ident) => {
        impl sealed::Sealed for $type {}

        impl Real for $type {
            const DTYPE: DType = DType::$dtype;

            #[inline]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline]
            fn is_finite(self) -> bool {
                self.is_finite()
            }
        }
    };
}

real!(f32, F32);
real!(f64, F64);
