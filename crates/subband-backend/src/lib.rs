//! The seam between subband's algorithms and its devices.
//!
//! A [`Transform`] or an [`Operator`] appends [ops](op) to a [`Program`]. A [`Backend`] compiles the program into an
//! [`Executable`]. Users meet neither: they ask a [`Device`] for a [`Plan`], and run it.
//!
//! ```
//! use subband_backend::{DType, Program, op::Resize};
//!
//! // Mirror-pad a batch of three 5x7 images to 8x8.
//! let mut program = Program::new(DType::F32, 3);
//! let picture = program.input(5 * 7).plane(0, 5, 7);
//! let padded = program.output(8 * 8).plane(0, 8, 8);
//! program.push(Resize::new(picture, padded))?;
//! program.check_complete()?;
//! # Ok::<(), subband_backend::Error>(())
//! ```

mod coefficients;
mod device;
mod ir;
mod picture;
mod run;

pub use coefficients::bands::Coefficients;
pub use coefficients::largest::{MOST_SELECTED, keep_largest_in, keep_largest_program};
pub use coefficients::layout::Layout;
pub use coefficients::shrink::{Shrink, threshold_program};
pub use coefficients::statistics::BandStatistics;
pub use coefficients::transform::{Band, Bands, Transform};
pub use device::array::{DeviceArray, Image};
pub use device::element::{DType, Element, Real};
pub use device::handle::Device;
pub use device::host::{all_finite, array as zeros, check_room, mapped};
pub use device::host_threads::{GRAIN, HostThreads};
pub use device::memory::{available_memory, memory_capacity};
pub use device::shuttle::Shuttle;
pub use device::threads::{copy_in_threads, cores, in_threads, inspect};
pub use device::traits::{
    Backend, Buffer, DeviceInfo, Executable, Input, Inspect, Output, Span, Watch,
};
pub use ir::op;
pub use ir::program::{Half, Plane, Program, Role, Value};
pub use picture::alpha::Alpha;
pub use picture::described::Described;
pub use picture::holes::{
    AroundHoles, Bridged, BridgedSlices, Filled, Holes, Patched, Restoring, WithValidity,
};
pub use picture::in_memory::InMemory;
pub use picture::limit::Limit;
pub use picture::metadata::{AxisKind, BandInfo, Confidential, FileKind, Metadata, SampleLayout};
pub use picture::origin::{ArrayAxes, Channels, Origin, SampleType};
pub use picture::packed::Packed;
pub use picture::place::{Geo, Spacing, VoxelTransform};
pub use picture::ports::{Compute, Transfer};
pub use picture::residual::Residual;
pub use picture::rows::{Description, Rows, Sink, Source, Tee, copy, read_checked, scan};
pub use picture::samples::{Samples, SamplesMut};
pub use picture::shape::Shape;
pub use picture::survey;
pub use picture::volumes::Volumes;
pub use run::operator::{Operator, Prepared, SampleCheck, output_shape, program_of};
pub use run::plan::Plan;
#[doc(hidden)]
pub use run::routine::{Analysis, Operand, Routine};
pub use run::stream::{PixelFormat, Stream};
pub use run::strips::{
    Budget, Checks, InputPort, OutputPort, ReadAt, StripPlan, Strips, Workers, WriteAt,
};
pub use subband_signal::{Error, Result};
