use subband_backend::DeviceInfo;
use wgpu::DeviceType;

/// A GPU that wgpu can reach, or a software imitation of one.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Adapter {
    /// Its name and API.
    pub info: DeviceInfo,
    /// Whether it runs on the CPU, where subband's own CPU device is much faster.
    pub software: bool,
}

impl Adapter {
    pub(crate) fn describe(adapter: &wgpu::Adapter) -> Self {
        let info = adapter.get_info();
        let software = info.device_type == DeviceType::Cpu;
        Self {
            info: DeviceInfo::new("wgpu", format!("{}, {:?}", info.name, info.backend)),
            software,
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn instance(options: wgpu::InstanceDescriptor) -> wgpu::Instance {
    wgpu::Instance::new(options)
}

/// Vulkan without Wayland. Mesa would look for a compositor, and print an error on a machine that has none.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn instance(options: wgpu::InstanceDescriptor) -> wgpu::Instance {
    use wgpu::hal::{self, vulkan};

    let descriptor = hal::InstanceDescriptor {
        name: "subband",
        flags: options.flags,
        memory_budget_thresholds: options.memory_budget_thresholds,
        backend_options: options.backend_options.clone(),
        telemetry: None,
        display: None,
    };
    let headless: Box<vulkan::CreateInstanceCallback> =
        Box::new(|args| args.extensions.retain(|&name| name != c"VK_KHR_wayland_surface"));
    // SAFETY: wgpu records the shortened list, as on a driver that lacks the extension, and only surfaces use it.
    let started = options
        .backends
        .contains(wgpu::Backends::VULKAN)
        .then(|| unsafe { vulkan::Instance::init_with_callback(&descriptor, Some(headless)) });
    match started {
        // SAFETY: it was made just now, and has no other owner.
        Some(Ok(vulkan)) => unsafe { wgpu::Instance::from_hal::<hal::api::Vulkan>(vulkan) },
        _ => wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends: wgpu::Backends::empty(),
            ..options
        }),
    }
}

pub(crate) fn all() -> Vec<wgpu::Adapter> {
    if wgpu::Instance::enabled_backend_features().is_empty() {
        return Vec::new();
    }
    let mut options = wgpu::InstanceDescriptor::new_without_display_handle();
    options.flags = wgpu::InstanceFlags::empty();
    let instance = instance(options.with_env());
    let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu | DeviceType::Other => 2,
        DeviceType::Cpu => 3,
    });
    adapters
}

/// The fewest lanes that a subgroup of this adapter has, if it has subgroups.
pub(crate) fn subgroup_lanes(adapter: &wgpu::Adapter) -> Option<usize> {
    let info = adapter.get_info();
    // Metal reports the range of all its GPUs, but Apple's own always have 32.
    let apple = info.backend == wgpu::Backend::Metal && info.name.starts_with("Apple");
    let lanes = if apple { 32 } else { info.subgroup_min_size as usize };
    adapter.features().contains(wgpu::Features::SUBGROUP).then_some(lanes)
}
