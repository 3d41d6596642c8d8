//! Filters, lifting schemes and boundary rules. Everything here is plain data on the host,
//! designed in `f64`.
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
mod lifting;
mod names;
mod pyramid;
mod wrap;

pub use bank::Bank;
pub use directional::{Boundary, DirectionalFilter};
pub use error::{Error, Result};
pub use lifting::{Coset, Lifting};
pub use pyramid::PyramidFilter;
pub use wrap::{Axis, Point, Wrap, mirror};
