//! subband's CUDA device. It builds with no toolkit: the driver and NVRTC are loaded when a device
//! is opened, and kernels are compiled for each plan's filters and cached on disk.
//!
//! ```
//! match subband_cuda::Cuda::new().open() {
//!     Ok(device) => println!("{}", device.info()),
//!     Err(reason) => println!("no CUDA: {reason}"),
//! }
//! ```

mod backend;
mod buffer;
mod cache;
mod capture;
mod context;
mod copy_pool;
mod executable;
mod fft;
mod graph;
mod interop;
mod nvrtc;
mod pinned;
mod queue;
mod shuttle;
mod source;
mod transfer;

use std::sync::Arc;

use subband_backend::{Device, DeviceInfo, Error, Program, Result};
use subband_schedule::gpu::{Hardware, Launch};

use crate::backend::CudaBackend;
#[doc(hidden)]
pub use crate::capture::Capture;
use crate::context::Context;
#[doc(hidden)]
pub use crate::interop::{Borrowed, Interop};

/// The options of a CUDA device.
#[derive(Debug, Clone, Default)]
pub struct Cuda {
    index: usize,
    huge_paths: bool,
    shared_bytes: Option<usize>,
}

impl Cuda {
    /// The first GPU.
    pub fn new() -> Self {
        Self::default()
    }

    /// The GPU with this place in [`Self::list`].
    pub fn with_index(self, index: usize) -> Self {
        Self { index, ..self }
    }

    /// Treats every image as huge, with 64-bit indices and the kernels that a full device gets, so
    /// that tests can reach them.
    #[doc(hidden)]
    pub fn with_huge_paths(self) -> Self {
        Self { huge_paths: true, ..self }
    }

    /// Plans as for an older GPU, whose blocks have only so much shared memory, so that tests can reach its kernels.
    #[doc(hidden)]
    pub fn with_shared_bytes(self, bytes: usize) -> Self {
        Self { shared_bytes: Some(bytes), ..self }
    }

    /// The GPUs, or what is missing to use any.
    pub fn list() -> Result<Vec<DeviceInfo>> {
        context::list()
    }

    /// Has the driver start in two thirds of the time, with fewer queues to the GPU than a library could assume.
    ///
    /// It is for the start of a program's `main`. It does nothing once there are other threads, on systems
    /// other than Linux, or if the user has set `CUDA_DEVICE_MAX_CONNECTIONS`.
    pub fn start_quickly() {
        context::limit_connections();
    }

    /// Has `load` called before NVRTC or cuFFT is looked for, so that a job on the CPU never waits for them.
    /// It may be called many times, and from any thread. Only the first one that is given is kept.
    #[doc(hidden)]
    pub fn load_libraries_by(load: fn()) {
        context::LOADER.get_or_init(|| load);
    }

    /// Starts the GPU.
    pub fn open(&self) -> Result<Device> {
        let context = Arc::new(Context::open(self.index, self.huge_paths, self.shared_bytes)?);
        Ok(Device::new(CudaBackend { context, huge_paths: self.huge_paths }))
    }
}

/// The source of each kernel of `program` for a GPU of so many `processors`, whose blocks may have
/// `shared_bytes`, either `tuned` to its size or not. This needs no GPU.
#[doc(hidden)]
pub fn sources(
    program: &Program,
    processors: usize,
    shared_bytes: usize,
    tuned: bool,
) -> Result<Vec<String>> {
    let hardware = Hardware { tuned, ..context::hardware(shared_bytes, processors) };
    let (launches, _) = subband_schedule::gpu::launches(program, &hardware)?;
    let bytes = |launch: &Launch| launch.shared_samples * program.dtype().bytes();
    if let Some(launch) = launches.iter().find(|launch| bytes(launch) > shared_bytes) {
        return Err(Error::Unsupported(format!(
            "{} needs {} bytes of shared memory",
            launch.kernel,
            bytes(launch)
        )));
    }
    let widths = source::widths(program, false);
    let kernels = launches.iter().filter(|launch| launch.library.is_none());
    Ok(kernels.map(|launch| source::render(launch, widths)).collect())
}

/// The scratch of `program` on such a GPU.
#[doc(hidden)]
pub fn scratch_bytes(program: &Program, processors: usize, shared_bytes: usize) -> Result<usize> {
    let hardware = context::hardware(shared_bytes, processors);
    Ok(subband_schedule::gpu::launches(program, &hardware)?.1.scratch().iter().sum())
}

/// Compiles a kernel for an architecture such as 90. This needs NVRTC but no GPU.
#[doc(hidden)]
pub fn compile(source: &str, architecture: u32) -> Result<Vec<u8>> {
    nvrtc::Compiler::new(architecture, (i32::MAX, 0))?.compile(source)
}

/// The memory in use on a GPU by every process, as its driver counts it.
#[doc(hidden)]
pub fn used_bytes(index: usize) -> Result<usize> {
    context::used_bytes(index)
}
