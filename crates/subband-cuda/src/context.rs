//! The driver, one GPU's stream, and the kernels loaded on it.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cudarc::driver::sys::CUdevice_attribute as Attribute;
use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use cudarc::driver::{CudaContext, CudaStream, DriverError, result, sys};
use subband_backend::{DeviceInfo, Error, Result};
use subband_schedule::FftCosts;
use subband_schedule::gpu::Hardware;

use crate::cache::Cache;
use crate::copy_pool::{CopyPool, lock};
use crate::nvrtc::{Compiler, Version};
use crate::transfer::Lanes;

/// The graph calls used here came with CUDA 12.0.
const OLDEST_DRIVER: i32 = 12000;

/// Loads the libraries that the system would not find, once a driver has started.
pub(crate) static LOADER: OnceLock<fn()> = OnceLock::new();

pub(crate) fn failure(error: DriverError) -> Error {
    let cause = error.error_string().map_or("no description".into(), |text| text.to_string_lossy());
    let message = format!("CUDA failed: {cause} ({:?})", error.0);
    if error.0 == sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY {
        Error::OutOfMemory(message)
    } else {
        Error::Device(message)
    }
}

/// cudarc panics on a missing library or symbol, so this comes before any other call. It returns the driver's CUDA version.
pub(crate) fn start_driver() -> Result<Version> {
    // SAFETY: this only tries to load NVIDIA's library, whose initialisers are harmless.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::Unavailable("the NVIDIA driver (libcuda) is not installed".into()));
    }
    let mut version = 0;
    // SAFETY: the pointer is valid, and every driver has this symbol.
    unsafe { sys::cuDriverGetVersion(&mut version) }
        .result()
        .and_then(|()| result::init())
        .map_err(|error| {
            Error::Unavailable(format!("the NVIDIA driver has no usable GPU: {}", failure(error)))
        })?;
    let (major, minor) = (version / 1000, version % 1000 / 10);
    if version < OLDEST_DRIVER {
        return Err(Error::Unavailable(format!(
            "the NVIDIA driver supports CUDA {major}.{minor}, and 12.0 or later is needed"
        )));
    }
    if let Some(load) = LOADER.get() {
        load();
    }
    Ok((major, minor))
}

/// Two connections still let copies overlap the work, and the context starts in half the time that eight take.
pub(crate) fn limit_connections() {
    const NAME: &str = "CUDA_DEVICE_MAX_CONNECTIONS";
    let alone = std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() == 1);
    if alone && std::env::var_os(NAME).is_none() {
        // SAFETY: there is no other thread that could read the environment.
        unsafe { std::env::set_var(NAME, "2") };
    }
}

fn compiler_for(index: i32) -> Result<Compiler> {
    let driver = start_driver()?;
    let device = result::device::get(index).map_err(failure)?;
    // SAFETY: the handle came from the driver just now.
    let attribute =
        |which| unsafe { result::device::get_attribute(device, which) }.map_err(failure);
    let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    Compiler::new((10 * major + minor) as u32, driver)
}

pub(crate) fn list() -> Result<Vec<DeviceInfo>> {
    start_driver()?;
    let name = |index| result::device::get(index).and_then(result::device::get_name);
    let count = result::device::get_count().map_err(failure)?;
    // They are listed if NVRTC suits any. Opening another says what that one lacks.
    (0..count).map(|index| compiler_for(index).map(drop)).reduce(Result::or).transpose()?;
    (0..count).map(|index| Ok(DeviceInfo::new("cuda", name(index).map_err(failure)?))).collect()
}

pub(crate) fn used_bytes(index: usize) -> Result<usize> {
    start_driver()?;
    let (free, total) =
        CudaContext::new(index).and_then(|context| context.mem_get_info()).map_err(failure)?;
    Ok(total - free)
}

pub(crate) fn hardware(shared_bytes: usize, processors: usize) -> Hardware {
    Hardware {
        threads: 1024,
        shared_bytes,
        shared_is_scarce: false,
        lanes: Some(32),
        march_threads: 32,
        processors,
        overlap: true,
        caps_registers: true,
        bakes_tables: true,
        // That came with Ampere, which is also the first to have more than 96 KiB.
        copies_async: shared_bytes > 96 << 10,
        lockstep_ladder: false,
        // No real GPU has one processor, but a device that is opened for tests claims to.
        always_fuses: processors == 1,
        fft: FftCosts {
            odd_factors: &[1, 3, 5, 9],
            side: 512,
            per_sample: 190.0,
            fixed: 2.4e8,
            saturation: 4096 * processors,
        },
        fft_library: true,
        tuned: true,
    }
}

/// A loaded module and its one function.
#[derive(Clone, Copy)]
pub(crate) struct Kernel {
    module: sys::CUmodule,
    pub function: sys::CUfunction,
}

// SAFETY: these are handles, which the driver lets any thread use.
unsafe impl Send for Kernel {}
// SAFETY: as above.
unsafe impl Sync for Kernel {}

pub(crate) struct Context {
    pub info: DeviceInfo,
    pub stream: Arc<CudaStream>,
    pub hardware: Hardware,
    /// Whether a kernel of a graph can start before the one that it follows has ended.
    pub starts_early: bool,
    /// All that the GPU has, free or not.
    pub memory_bytes: usize,
    pub copy_pool: CopyPool,
    pub lanes: Lanes,
    compiler: Compiler,
    cache: Cache,
    /// By source. A cell for each lets threads compile different kernels at once.
    kernels: Mutex<HashMap<String, Arc<OnceLock<Result<Kernel>>>>>,
}

impl Context {
    pub fn open(index: usize, one_processor: bool, shared_bytes: Option<usize>) -> Result<Self> {
        let devices = list()?;
        let info = devices.get(index).cloned().ok_or_else(|| {
            Error::Unavailable(format!(
                "there is no cuda:{index}: this machine has {} NVIDIA GPUs, numbered from 0",
                devices.len()
            ))
        })?;
        let context = CudaContext::new(index).map_err(failure)?;
        // SAFETY: all work goes to one stream or is joined to it, so buffers need no events.
        unsafe { context.disable_event_tracking() };
        let attribute =
            |which| context.attribute(which).map(|value| value as usize).map_err(failure);
        let opened = Self {
            info,
            stream: context.new_stream().map_err(failure)?,
            hardware: hardware(
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
                    .min(shared_bytes.unwrap_or(usize::MAX)),
                if one_processor {
                    1
                } else {
                    attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?
                },
            ),
            starts_early: attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? >= 9
                && start_driver()? >= (12, 3),
            memory_bytes: context.mem_get_info().map_err(failure)?.1,
            copy_pool: CopyPool::new(),
            lanes: Lanes::default(),
            compiler: compiler_for(index as i32)?,
            cache: Cache::for_user(),
            kernels: Mutex::default(),
        };
        // Finds an NVRTC that is incomplete while `auto` can still fall back.
        opened.kernel(r#"extern "C" __global__ void run() {}"#).map_err(|error| {
            Error::Unavailable(format!(
                "{} and this driver cannot build a kernel together: {error}",
                opened.compiler
            ))
        })?;
        Ok(opened)
    }

    /// Makes this GPU current on the calling thread, which raw driver calls need.
    pub fn bind(&self) -> Result<()> {
        self.stream.context().bind_to_thread().map_err(failure)
    }

    pub fn synchronize(&self) -> Result<()> {
        self.stream.synchronize().map_err(failure)
    }

    /// The function `run` of `source`, which lives as long as this context.
    pub fn kernel(&self, source: &str) -> Result<Kernel> {
        let cell = lock(&self.kernels).entry(source.to_owned()).or_default().clone();
        let kernel = cell.get_or_init(|| self.load(source)).clone();
        if kernel.is_err() {
            // A lack of memory may pass.
            lock(&self.kernels).remove(source);
        }
        kernel
    }

    fn load(&self, source: &str) -> Result<Kernel> {
        let binary = self
            .cache
            .get_or_make(&[&self.compiler.to_string(), source], || self.compiler.compile(source))?;
        self.bind()?;
        // SAFETY: the binary is NVRTC's output, fresh or checked against its digest, and the
        // handles come from the calls just before.
        unsafe {
            let module = result::module::load_data(binary.as_ptr().cast()).map_err(failure)?;
            let function = result::module::get_function(module, c"run".into()).map_err(failure)?;
            // Launches of one kernel may differ in their shared memory.
            sys::cuFuncSetAttribute(
                function,
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                self.hardware.shared_bytes as i32,
            )
            .result()
            .map_err(failure)?;
            Ok(Kernel { module, function })
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if self.synchronize().is_err() {
            return;
        }
        let kernels = self.kernels.get_mut().unwrap_or_else(PoisonError::into_inner);
        for kernel in kernels.values().filter_map(|cell| cell.get()?.as_ref().ok()) {
            // SAFETY: the stream is idle, and every executable holds this context alive.
            let _ = unsafe { result::module::unload(kernel.module) };
        }
    }
}
