//! What each backend has to offer on this machine.

use crate::{Cpu, Device, DeviceId, Error, Result};

/// A device that was found, or a backend that has none.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Offer {
    /// How to ask for it.
    pub id: DeviceId,
    /// Its name, or why there is none.
    pub name: Result<String>,
    /// Whether it imitates a GPU in software. `auto` never takes such a device.
    pub software: bool,
}

/// Every device, in the order that `auto` prefers them, and why a backend has none.
pub fn devices() -> Vec<Offer> {
    let name = Cpu::new().open().map(|device| device.info().name);
    [cuda_offers(), wgpu_offers(), vec![Offer { id: DeviceId::Cpu, name, software: false }]]
        .concat()
}

pub(crate) fn cuda_offers() -> Vec<Offer> {
    #[cfg(feature = "cuda")]
    let found =
        crate::Cuda::list().map(|list| list.into_iter().map(|info| (info.name, false)).collect());
    #[cfg(not(feature = "cuda"))]
    let found = Err(not_built("cuda"));
    offers(DeviceId::Cuda, found, "the NVIDIA driver sees no GPU")
}

pub(crate) fn wgpu_offers() -> Vec<Offer> {
    #[cfg(feature = "wgpu")]
    let found = Ok(crate::Wgpu::list()
        .into_iter()
        .map(|adapter| (adapter.info.name, adapter.software))
        .collect());
    #[cfg(not(feature = "wgpu"))]
    let found = Err(not_built("wgpu"));
    offers(DeviceId::Wgpu, found, "no Vulkan, Metal or Direct3D 12 adapter was found")
}

fn offers(
    id: fn(usize) -> DeviceId,
    found: Result<Vec<(String, bool)>>,
    if_none: &str,
) -> Vec<Offer> {
    match found.and_then(|list| {
        if list.is_empty() { Err(Error::Unavailable(if_none.into())) } else { Ok(list) }
    }) {
        Ok(list) => (0..)
            .zip(list)
            .map(|(index, (name, software))| Offer { id: id(index), name: Ok(name), software })
            .collect(),
        Err(reason) => vec![Offer { id: id(0), name: Err(reason), software: false }],
    }
}

pub(crate) fn open_gpu(id: DeviceId) -> Result<Device> {
    match id {
        #[cfg(feature = "cuda")]
        DeviceId::Cuda(index) => crate::Cuda::new().with_index(index).open(),
        #[cfg(feature = "wgpu")]
        DeviceId::Wgpu(index) => crate::Wgpu::new().with_index(index).open(),
        _ => Err(not_built(id.backend())),
    }
}

fn not_built(feature: &str) -> Error {
    Error::Unavailable(format!("this build of subband lacks the '{feature}' feature"))
}
