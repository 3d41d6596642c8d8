//! The seam between subband's algorithms and its devices.
//!
//! A [`Transform`] or an [`Operator`] appends [ops](op) to a [`Program`]. A [`Backend`] compiles the program into an
//! [`Executable`]. Users meet neither: they ask a [`Device`] for a [`Plan`], and run it.
//!
//! ```
//! use subband_backend::{DType, Program, op::Resize};
//!
//! // Mirror-pad a batch of three 5x7 pictures to 8x8.
//! let mut program = Program::new(DType::F32, 3);
//! let picture = program.input(5 * 7).plane(0, 5, 7);
//! let padded = program.output(8 * 8).plane(0, 8, 8);
//! program.push(Resize::new(picture, padded))?;
//! program.check_complete()?;
//! # Ok::<(), subband_backend::Error>(())
//! ```

mod adjoint;
mod array;
mod backend;
mod coefficients;
mod device;
mod element;
mod host;
mod layout;
mod limit;
pub mod op;
mod operator;
mod pinned;
mod plan;
mod program;
mod routine;
mod runner;
mod shape;
mod shuttle;
mod stream;
mod strips;
mod threads;
mod tools;
mod transform;

pub use array::{DeviceArray, Image};
pub use backend::{Backend, Buffer, DeviceInfo, Executable, Input, Output, Span};
pub use coefficients::Coefficients;
pub use device::Device;
pub use element::{DType, Element, Real};
#[doc(hidden)]
pub use host::{all_finite, check_room};
pub use layout::Layout;
pub use limit::Limit;
#[doc(hidden)]
pub use operator::program_of;
pub use operator::{Operator, Prepared, SampleCheck};
pub use plan::Plan;
pub use program::{Plane, Program, Role, Value};
#[doc(hidden)]
pub use routine::{Analysis, Operand, Routine};
pub use shape::Shape;
pub use shuttle::Shuttle;
pub use stream::{PixelFormat, Stream};
pub use strips::Strips;
#[doc(hidden)]
pub use strips::partition;
pub use subband_signal::{Error, Result};
#[doc(hidden)]
pub use threads::{copy_in_threads, in_threads};
pub use tools::{BandStatistics, Shrink};
pub use transform::{Band, Bands, Transform};
