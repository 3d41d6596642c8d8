//! Filters, wavelets, lifting schemes and boundary rules, and the primitives behind the transforms:
//! 1-D filter banks, [sampling], [robust] ranges, and the [DFT and DCT](fourier). All of it is on the host, in `f64`.
//!
//! ```
//! use subband_signal::PyramidFilter;
//!
//! let filter: PyramidFilter = "5-3".parse()?;
//! let gain: f64 = filter.analysis().filters()[0].iter().sum();
//! assert!((gain - 2f64.sqrt()).abs() < 1e-15);
//! # Ok::<(), subband_signal::Error>(())
//! ```

mod bank;
mod directional;
mod error;
mod extension;
#[doc(hidden)]
pub mod fft_plans;
pub mod fourier;
mod lifting;
mod names;
mod pyramid;
pub mod robust;
pub mod sampling;
mod wavelet;
mod wrap;

pub use bank::Bank;
pub use directional::{Boundary, DirectionalFilter};
pub use error::{Error, Result};
pub use extension::Extension;
pub use lifting::{Coset, Lifting};
pub use pyramid::PyramidFilter;
pub use wavelet::Wavelet;
pub use wrap::{Axis, Point, Wrap, mirror};
