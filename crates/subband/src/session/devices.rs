//! The devices of a session, which are opened when they are first needed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::{DType, Device, DeviceId, Result, Selector};

#[derive(Default)]
pub(super) struct Devices {
    pub selector: Selector,
    /// `auto` may choose differently for each precision. No device stands for the host. A batch's sessions share these.
    chosen: Arc<Mutex<HashMap<DType, Option<Device>>>>,
    /// The CPU, whose threads also do the work around a GPU's.
    host: Option<Device>,
}

impl Devices {
    pub fn new(selector: Selector) -> Self {
        Self { selector, ..Self::default() }
    }

    pub fn set(&mut self, dtype: DType, device: &Device) {
        // Only a device that computes on the host's threads can be had with fewer of them.
        let is_host = device.backend().with_threads(1).is_some();
        if is_host {
            self.host = Some(device.clone());
        }
        let mut chosen = self.chosen.lock().unwrap_or_else(PoisonError::into_inner);
        chosen.insert(dtype, (!is_host).then(|| device.clone()));
    }

    pub fn host(&mut self) -> Result<Device> {
        if let Some(host) = &self.host {
            return Ok(host.clone());
        }
        let cpu = self.selector.clone().with_device(DeviceId::Cpu).open()?.device;
        Ok(self.host.insert(cpu).clone())
    }

    /// `work` is as in [`Selector::with_samples`], and counts only until a device has been chosen.
    pub fn get(&mut self, dtype: DType, work: usize) -> Result<Device> {
        let host = self.host()?;
        let mut chosen = self.chosen.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = chosen.get(&dtype) {
            return Ok(known.clone().unwrap_or(host));
        }
        let selection = self.selector.clone().with_precision(dtype).with_samples(work).open()?;
        let gpu = (selection.id != DeviceId::Cpu).then_some(selection.device);
        chosen.insert(dtype, gpu.clone());
        Ok(gpu.unwrap_or(host))
    }

    /// The same devices for a session beside this one, with so many of the host's threads.
    pub fn beside(&mut self, threads: usize) -> Result<Self> {
        let host = self.host()?.backend().with_threads(threads);
        Ok(Self { selector: self.selector.clone(), chosen: self.chosen.clone(), host })
    }
}
