use std::fmt::{self, Debug};
use std::sync::Arc;

use crate::{Backend, DeviceInfo, Element, Error, Layout, Plan, Result, Shape, Transform};

/// A place to compute. Clones share one queue.
#[derive(Clone)]
pub struct Device(Arc<dyn Backend>);

impl Device {
    /// The device that `backend` drives.
    pub fn new(backend: impl Backend + 'static) -> Self {
        Self(Arc::new(backend))
    }

    /// Which device this is.
    pub fn info(&self) -> DeviceInfo {
        self.0.info()
    }

    /// Plans `transform` for images of `shape`.
    pub fn plan<T: Element>(
        &self,
        transform: impl Transform,
        shape: impl Into<Shape>,
    ) -> Result<Plan<T>> {
        Ok(Plan::new(self, Layout::new(transform, shape)?))
    }

    /// Waits for all queued work. Downloads do so themselves.
    pub fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    /// The backend, to run a [`Program`](crate::Program) directly or to wrap in another backend.
    pub fn backend(&self) -> &dyn Backend {
        &*self.0
    }

    pub(crate) fn check_same(&self, other: &Self) -> Result<()> {
        if Arc::ptr_eq(&self.0, &other.0) {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "the plan is on {}, but the data is on another device, {}: make both from one Device",
            self.info(),
            other.info()
        )))
    }
}

impl Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({})", self.info())
    }
}
