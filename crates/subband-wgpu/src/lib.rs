//! subband's wgpu device: any vendor's GPU, through Vulkan, Metal or Direct3D 12, in `f32`.
//!
//! ```
//! for (index, adapter) in subband_wgpu::Wgpu::list().iter().enumerate() {
//!     println!("wgpu:{index} is {}", adapter.info.name);
//! }
//! ```

mod adapter;
mod buffer;
mod context;
mod directives;
mod executable;
mod shuttle;
mod source;
mod subgroups;

use std::sync::Arc;

pub use adapter::Adapter;
use subband_backend::{Backend, Buffer, Device, DeviceInfo, Executable, Program, Result, Shuttle};

use crate::buffer::WgpuBuffer;
use crate::context::Context;
use crate::executable::Compiled;
use crate::shuttle::WgpuShuttle;

/// The options of a wgpu device.
#[derive(Debug, Clone, Default)]
pub struct Wgpu {
    index: usize,
    subgroups: Option<bool>,
    binding_limit: Option<u32>,
}

impl Wgpu {
    /// The first adapter, which is the most capable one.
    pub fn new() -> Self {
        Self::default()
    }

    /// The adapter with this place in [`Self::list`].
    pub fn with_index(self, index: usize) -> Self {
        Self { index, ..self }
    }

    /// Whether to use subgroups if the adapter has them. By default they are used where they have
    /// at least 16 lanes, since narrower ones are slower than workgroup memory.
    #[doc(hidden)]
    pub fn with_subgroups(self, subgroups: bool) -> Self {
        Self { subgroups: Some(subgroups), ..self }
    }

    /// Keeps to WebGPU's default limits, with bindings of at most `bytes` and few workgroups to an
    /// axis, so that tests can reach what a small adapter does. Steps are then fused wherever they can be.
    #[doc(hidden)]
    pub fn with_small_limits(self, bytes: u32) -> Self {
        Self { binding_limit: Some(bytes), ..self }
    }

    /// The adapters: discrete GPUs first, then integrated ones, then software.
    pub fn list() -> Vec<Adapter> {
        adapter::all().iter().map(Adapter::describe).collect()
    }

    /// Starts the adapter.
    pub fn open(&self) -> Result<Device> {
        Ok(Device::new(WgpuBackend(Arc::new(Context::open(self)?))))
    }
}

/// The WGSL of each shader of `program` within WebGPU's default limits. This needs no adapter.
#[doc(hidden)]
pub fn sources(program: &Program, lanes: Option<usize>) -> Result<Vec<String>> {
    let hardware = context::hardware(&wgpu::Limits::default(), lanes, wgpu::DeviceType::Cpu);
    let (launches, _) = subband_schedule::gpu::launches(program, &hardware)?;
    Ok(launches.iter().map(source::render).collect())
}

struct WgpuBackend(Arc<Context>);

impl Backend for WgpuBackend {
    fn info(&self) -> DeviceInfo {
        self.0.info.clone()
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(WgpuBuffer::zeros(&self.0, bytes)?))
    }

    fn compile(&self, program: &Program) -> Result<Box<dyn Executable>> {
        Ok(Box::new(Compiled::new(&self.0, program, true)?))
    }

    fn compile_general(&self, program: &Program) -> Result<Box<dyn Executable>> {
        Ok(Box::new(Compiled::new(&self.0, program, false)?))
    }

    fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    fn share_out(&self, parts: usize, work: &(dyn Fn(usize) + Sync)) {
        let threads = parts.min(subband_backend::cores());
        subband_backend::in_threads(0..threads, |first| {
            (first..parts).step_by(threads).for_each(work)
        });
    }

    fn shuttle(&self, bytes: usize) -> Result<Box<dyn Shuttle>> {
        Ok(Box::new(WgpuShuttle::new(&self.0, bytes)?))
    }
}
