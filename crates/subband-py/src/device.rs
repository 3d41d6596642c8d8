//! Devices, and what a fork does to them.

use std::sync::atomic::{AtomicU32, Ordering};

use pyo3::prelude::*;
use subband::{DeviceId, Error, Selector};
use subband_cuda::Interop;

use crate::error::Result;
use crate::kernel;

/// The process that first spoke to a GPU's driver. Its forked children must not.
static GPU_PROCESS: AtomicU32 = AtomicU32::new(0);

fn claim_gpus() -> subband::Result<()> {
    let own = std::process::id();
    match GPU_PROCESS.compare_exchange(0, own, Ordering::Relaxed, Ordering::Relaxed) {
        Err(first) if first != own => Err(Error::Unavailable(
            "a GPU does not work after fork: use the CPU, or start processes with the method 'spawn'"
                .into(),
        )),
        _ => Ok(()),
    }
}

#[pyclass(frozen, module = "subband._native")]
pub struct Device {
    id: DeviceId,
    /// There until the drop.
    opened: Option<(subband::Device, Option<Interop>)>,
}

#[pymethods]
impl Device {
    #[new]
    fn new(py: Python<'_>, name: &str, threads: Option<usize>, dtype: &str) -> Result<Self> {
        let id: DeviceId = name.parse()?;
        let selector = threads.into_iter().fold(Selector::new(), Selector::with_threads);
        let selector = selector.with_precision(kernel::dtype(dtype)?);
        let open = || {
            let id = match (id, id == DeviceId::Cpu) {
                (_, true) => id,
                (DeviceId::Auto, _) if claim_gpus().is_err() => DeviceId::Cpu,
                _ => claim_gpus().map(|()| id)?,
            };
            let with_interop = |index| {
                Interop::open(index)
                    .map(|(interop, device)| (DeviceId::Cuda(index), device, Some(interop)))
            };
            let selected =
                || selector.with_device(id).open().map(|chosen| (chosen.id, chosen.device, None));
            let (id, device, interop) = match id {
                DeviceId::Cuda(index) => with_interop(index),
                DeviceId::Auto => with_interop(0).or_else(|_| selected()),
                _ => selected(),
            }?;
            Ok::<_, Error>(Self { id, opened: Some((device, interop)) })
        };
        Ok(py.detach(open)?)
    }

    #[getter]
    fn name(&self) -> String {
        self.id.to_string()
    }

    #[getter]
    fn hardware(&self) -> String {
        self.parts().0.info().name
    }
}

impl Device {
    fn parts(&self) -> &(subband::Device, Option<Interop>) {
        self.opened.as_ref().expect("it is there until the drop")
    }

    pub fn id(&self) -> DeviceId {
        self.id
    }

    pub fn interop(&self) -> Option<&Interop> {
        self.parts().1.as_ref()
    }

    fn check(&self) -> subband::Result<()> {
        if self.id == DeviceId::Cpu { Ok(()) } else { claim_gpus() }
    }

    /// All work on the device goes through here.
    pub fn with<R>(
        &self,
        work: impl FnOnce(&subband::Device) -> subband::Result<R>,
    ) -> subband::Result<R> {
        self.check()?;
        match (self.id, &self.parts().0) {
            (DeviceId::Cuda(_), device) => Interop::keeping_current(|| work(device)),
            (_, device) => work(device),
        }
    }

    /// Frees what was made on the device, unless that is a GPU of the parent process.
    pub fn release<T>(&self, made: T) {
        match self.id {
            _ if self.check().is_err() => std::mem::forget(made),
            DeviceId::Cuda(_) => Interop::keeping_current(|| drop(made)),
            _ => drop(made),
        }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        let opened = self.opened.take();
        self.release(opened);
    }
}

/// Each device's name, and its hardware or why there is none.
#[pyfunction]
pub fn devices(py: Python<'_>) -> Result<Vec<(String, bool, String)>> {
    claim_gpus()?;
    let row = |offer: subband::Offer| {
        let works = offer.name.is_ok();
        (offer.id.to_string(), works, offer.name.unwrap_or_else(|why| why.to_string()))
    };
    Ok(py.detach(subband::devices).into_iter().map(row).collect())
}

/// Loads NVRTC and cuFFT from their pip packages. If that fails, opening the device says what is missing.
pub(crate) fn load_nvidia_wheels() {
    Python::attach(|py| {
        let module = py.import("_subband.nvidia");
        if let Err(error) = module.and_then(|module| module.call_method0("load_nvidia_wheels")) {
            error.write_unraisable(py, None);
        }
    });
}
