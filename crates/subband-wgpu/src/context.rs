//! One adapter's device and queue, its pipelines, and the way its failures become errors.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, mpsc};

use subband_backend::{DeviceInfo, Error, Result};
use subband_schedule::FftCosts;
use subband_schedule::gpu::{Hardware, Launch};
use wgpu::{DeviceType, ErrorFilter, Limits};

use crate::{Adapter, Wgpu, adapter, source, subgroups};

/// Shaders hold twice an index in an `i32`.
const MAX_BINDING_BYTES: u64 = 1 << 31;

/// Where `map_async` reports.
pub(crate) type Mapping = mpsc::Receiver<Result<(), wgpu::BufferAsyncError>>;

pub(crate) struct Context {
    pub info: DeviceInfo,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub limits: Limits,
    pub hardware: Hardware,
    /// Why the device is gone, or the first error that no scope caught.
    lost: Arc<OnceLock<String>>,
    pipelines: Mutex<HashMap<String, wgpu::ComputePipeline>>,
}

pub(crate) fn hardware(limits: &Limits, lanes: Option<usize>, kind: DeviceType) -> Hardware {
    // wgpu does not tell, and too high a guess only costs some halo.
    let processors = match kind {
        DeviceType::DiscreteGpu => 128,
        DeviceType::Cpu => 1,
        _ => 16,
    };
    Hardware {
        threads: limits
            .max_compute_invocations_per_workgroup
            .min(limits.max_compute_workgroup_size_x) as usize,
        shared_bytes: limits.max_compute_workgroup_storage_size as usize,
        shared_is_scarce: true,
        lanes,
        // A multiple of every size that a subgroup can have.
        march_threads: 128,
        processors,
        overlap: false,
        caps_registers: false,
        bakes_tables: false,
        copies_async: false,
        lockstep_ladder: true,
        always_fuses: false,
        fft: FftCosts {
            odd_factors: &[1],
            side: 256,
            per_sample: 240.0,
            fixed: 3e8,
            saturation: 4096 * processors,
        },
        fft_library: false,
        tuned: true,
    }
}

impl Context {
    pub fn open(options: &Wgpu) -> Result<Self> {
        let adapters = adapter::all();
        let adapter = adapters.get(options.index).ok_or_else(|| {
            Error::Unavailable(match adapters.len() {
                0 => "no Vulkan, Metal or Direct3D 12 adapter was found: install the GPU's driver"
                    .into(),
                count => format!(
                    "there is no wgpu:{}: this machine has {count} adapters, numbered from 0",
                    options.index
                ),
            })
        })?;
        let info = Adapter::describe(adapter).info;
        let fewest_lanes =
            options.subgroups.map_or(16, |wanted| if wanted { 8 } else { usize::MAX });
        let lanes = adapter::subgroup_lanes(adapter).filter(|&lanes| lanes >= fewest_lanes);
        let mut limits = options.binding_limit.map_or(adapter.limits(), |bytes| Limits {
            max_storage_buffer_binding_size: bytes.into(),
            max_compute_workgroups_per_dimension: 64,
            ..Limits::default()
        });
        limits.max_storage_buffer_binding_size =
            limits.max_storage_buffer_binding_size.min(MAX_BINDING_BYTES);
        let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: if lanes.is_some() {
                wgpu::Features::SUBGROUP
            } else {
                wgpu::Features::empty()
            },
            required_limits: limits.clone(),
            ..Default::default()
        }))
        .map_err(|error| Error::Unavailable(format!("{info} cannot be started: {error}")))?;

        let lost = Arc::new(OnceLock::new());
        let (on_loss, on_error) = (lost.clone(), lost.clone());
        device.set_device_lost_callback(move |reason, message| {
            drop(on_loss.set(format!("{reason:?} {message}")))
        });
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| {
            drop(on_error.set(error.to_string()))
        }));
        let kind =
            options.binding_limit.map_or(adapter.get_info().device_type, |_| DeviceType::Cpu);
        let always_fuses = options.binding_limit.is_some();
        let hardware = Hardware { always_fuses, ..hardware(&limits, lanes, kind) };
        let mut context =
            Self { info, device, queue, limits, hardware, lost, pipelines: Mutex::default() };
        if let Some(lanes) = lanes
            && !subgroups::are_full(&context, lanes)?
        {
            context.hardware.lanes = None;
        }
        Ok(context)
    }

    /// Runs wgpu calls, and returns what they raise. On a lost device they would do nothing silently.
    pub fn guard<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check_alive()?;
        let scopes = [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory]
            .map(|filter| self.device.push_error_scope(filter));
        let result = calls();
        // A failed allocation also makes its later uses invalid, so its scope is heard first.
        let raised = scopes
            .into_iter()
            .rev()
            .fold(None, |first, scope| first.or(pollster::block_on(scope.pop())));
        match raised {
            Some(wgpu::Error::OutOfMemory { .. }) => Err(Error::OutOfMemory(format!(
                "{} has too little memory: use a smaller image or batch, or the CPU",
                self.info
            ))),
            Some(error) => self.check_alive().and(Err(self.failure(error))),
            None => self.check_alive().and(result),
        }
    }

    fn check_alive(&self) -> Result<()> {
        match self.lost.get() {
            Some(why) => Err(Error::Device(format!(
                "{} was lost ({}): open it again",
                self.info,
                why.trim()
            ))),
            None => Ok(()),
        }
    }

    pub fn failure(&self, error: impl std::fmt::Display) -> Error {
        Error::Device(format!("{} failed: {error}", self.info))
    }

    pub fn synchronize(&self) -> Result<()> {
        self.guard(|| {
            self.device
                .poll(wgpu::PollType::wait_indefinitely())
                .map(drop)
                .map_err(|error| self.failure(error))
        })
    }

    /// Shows `read` the bytes of `staging`, whose mapping has been waited for, and unmaps it.
    pub fn read_mapped(
        &self,
        staging: &wgpu::Buffer,
        mapped: &Mapping,
        read: impl FnOnce(&[u8]),
    ) -> Result<()> {
        self.guard(|| {
            mapped
                .recv()
                .map_err(|error| self.failure(error))?
                .map_err(|error| self.failure(error))?;
            read(&staging.get_mapped_range(..).map_err(|error| self.failure(error))?);
            staging.unmap();
            Ok(())
        })
    }

    pub fn pipeline(&self, launch: &Launch) -> Result<wgpu::ComputePipeline> {
        let source = source::render(launch);
        let pipelines = || self.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pipeline) = pipelines().get(&source) {
            return Ok(pipeline.clone());
        }
        let pipeline = self.guard(|| Ok(self.build(launch.kernel, &source)))?;
        pipelines().insert(source, pipeline.clone());
        Ok(pipeline)
    }

    pub fn build(&self, name: &str, source: &str) -> wgpu::ComputePipeline {
        let descriptor = wgpu::ShaderModuleDescriptor {
            label: Some(name),
            source: wgpu::ShaderSource::Wgsl(source.into()),
        };
        // SAFETY: the shaders are ours, their loops are bounded, and their indices come from a checked
        // program. The run-time checks would keep drivers from unrolling them into registers.
        let module = unsafe {
            self.device
                .create_shader_module_trusted(descriptor, wgpu::ShaderRuntimeChecks::unchecked())
        };
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(name),
            layout: None,
            module: &module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use subband_backend::{Buffer, Span};

    use super::*;
    use crate::buffer::WgpuBuffer;

    fn open() -> Option<Arc<Context>> {
        let required = std::env::var("SUBBAND_REQUIRE").is_ok_and(|list| list.contains("wgpu"));
        match Context::open(&Wgpu::new()) {
            Ok(context) => Some(Arc::new(context)),
            Err(reason) if required => panic!("{reason}"),
            Err(reason) => {
                use std::io::Write;
                writeln!(std::io::stderr(), "skipped wgpu: {reason}").unwrap();
                None
            }
        }
    }

    #[test]
    fn a_lost_device_gives_errors_and_no_zeros() {
        let Some(context) = open() else { return };
        let mut buffer = WgpuBuffer::zeros(&context, 64).unwrap();
        buffer.write(Span::whole(64), &[7; 64]).unwrap();
        context.device.destroy();
        let errors = [
            buffer.read(Span::whole(64), &mut [0; 64]),
            buffer.write(Span::whole(64), &[1; 64]),
            WgpuBuffer::zeros(&context, 64).map(drop),
            context.synchronize(),
        ];
        assert!(errors.iter().all(|error| matches!(error, Err(Error::Device(_)))), "{errors:?}");
        assert!(errors[3].as_ref().unwrap_err().to_string().contains("was lost"));
    }

    #[test]
    fn the_probe_finds_the_lanes_that_the_adapter_reports() {
        let Some(_) = open() else { return };
        let context = Context::open(&Wgpu::new().with_subgroups(true)).unwrap();
        let reported = adapter::subgroup_lanes(&adapter::all()[0]).filter(|&lanes| lanes >= 8);
        assert_eq!(context.hardware.lanes, reported);
        assert!(reported.is_none() || !subgroups::are_full(&context, 256).unwrap());
    }

    #[test]
    fn a_buffer_past_the_limit_names_it() {
        let Some(context) = open() else { return };
        let limit = context.limits.max_buffer_size;
        let Err(error) = WgpuBuffer::zeros(&context, (limit as usize).saturating_add(4)) else {
            panic!()
        };
        assert!(error.to_string().contains("max_buffer_size"), "{error}");
        assert!(WgpuBuffer::zeros(&context, 4).is_ok());
    }
}
