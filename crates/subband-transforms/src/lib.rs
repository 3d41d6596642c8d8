//! The contourlet transform, its two halves and its nonsubsampled form, and the decimated, stationary
//! and à trous wavelet transforms, each written once for every device.
//!
//! ```
//! use subband_transforms::{Band, Contourlet};
//!
//! let image = ndarray::Array2::from_shape_fn((50, 70), |(r, c)| (r * c % 7) as f32);
//! let mut plan = subband_cpu::Cpu::new().open()?.plan(Contourlet::new([3, 2]), image.dim())?;
//! let coefficients = plan.forward(&image)?;
//! assert_eq!(coefficients.band(Band::Detail(0, 0))?.shape(), [13, 36]);
//!
//! let restored = plan.inverse(&coefficients)?.to_ndarray()?;
//! assert!((restored - &image).iter().all(|error| error.abs() < 1e-4));
//! # Ok::<(), subband_transforms::Error>(())
//! ```

mod atrous;
#[doc(hidden)]
pub mod axes;
mod contourlet;
mod dfb;
mod dwt;
mod fan;
mod gains;
mod levels;
mod nsct;
mod padding;
mod pyramid;
mod reversible;
mod scaling;
mod swt;
mod tree;

pub use atrous::Atrous;
pub use contourlet::Contourlet;
pub use dfb::DirectionalBank;
pub use dwt::Dwt;
pub use fan::ContourletMethod;
pub use nsct::{Nsct, NsctDirectional, NsctPyramid, NsctTree};
pub use pyramid::Pyramid;
pub use reversible::ReversibleDwt;
pub use scaling::Scaling;
pub use subband_backend::{Band, Error, Result};
pub use subband_signal::{Boundary, DirectionalFilter, Extension, PyramidFilter, Wavelet};
pub use swt::Swt;
