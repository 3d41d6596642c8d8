//! The devices and the plan that the files of a batch share.

use std::any::Any;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use subband::{DType, Device, Layout, Plan, Real, Result, Selector};

use crate::args::Shared;

pub struct Session {
    selector: Selector,
    files: usize,
    /// `auto` may choose differently for each precision.
    devices: HashMap<DType, Device>,
    plan: Box<dyn Any>,
}

impl Session {
    pub fn new(options: &Shared, files: usize) -> Self {
        let selector = Selector::new().with_device(options.device);
        let selector = options
            .threads
            .map_or(selector.clone(), |threads| selector.with_threads(threads.into()));
        Self { selector, files, devices: HashMap::new(), plan: Box::new(()) }
    }

    /// The last plan if it fits, and otherwise a new one. The first file stands for the size of all.
    pub fn plan<T: Real>(&mut self, layout: &Layout) -> Result<&mut Plan<T>> {
        if self.plan.downcast_ref::<Plan<T>>().is_none_or(|plan| plan.layout() != layout) {
            let samples =
                layout.shape().dims().iter().product::<usize>().saturating_mul(self.files);
            let device = match self.devices.entry(T::DTYPE) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(
                    self.selector
                        .clone()
                        .with_precision(T::DTYPE)
                        .with_samples(samples)
                        .open()?
                        .device,
                ),
            };
            self.plan = Box::new(Plan::<T>::new(device, layout.clone()));
        }
        Ok(self.plan.downcast_mut().expect("a plan of this type was just found or made"))
    }
}

/// Calls a function that is generic over [`Real`] with the type that a [`DType`] names.
macro_rules! in_precision {
    ($dtype:expr, $function:ident($($argument:expr),*)) => {
        match $dtype {
            subband::DType::F32 => $function::<f32>($($argument),*),
            _ => $function::<f64>($($argument),*),
        }
    };
}

pub(crate) use in_precision;
