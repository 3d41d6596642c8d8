//! The devices and the plan that the files of a batch share.

use std::any::Any;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use subband::{DType, Device, Element, Layout, Plan, Result, Selector, Shape};

use crate::args::Shared;

pub struct Session {
    selector: Selector,
    files: usize,
    /// `auto` may choose differently for each precision.
    devices: HashMap<DType, Device>,
    /// What was last made, after the key that it was made for.
    kept: Box<dyn Any>,
}

impl Session {
    pub fn new(options: &Shared, files: usize) -> Self {
        Self {
            selector: options.hardware.selector(),
            files,
            devices: HashMap::new(),
            kept: Box::new(()),
        }
    }

    /// The device for `dtype`. The first file stands for the size of all.
    pub fn device(&mut self, dtype: DType, shape: Shape) -> Result<Device> {
        let samples = shape.dims().iter().product::<usize>().saturating_mul(self.files);
        let selector = self.selector.clone().with_precision(dtype).with_samples(samples);
        Ok(match self.devices.entry(dtype) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(selector.open()?.device).clone(),
        })
    }

    /// What `make` made last time, if that was of this type and for an equal `key`.
    pub fn keep<K: PartialEq + 'static, V: 'static>(
        &mut self,
        key: K,
        make: impl FnOnce() -> Result<V>,
    ) -> Result<&mut V> {
        if self.kept.downcast_ref::<(K, V)>().is_none_or(|kept| kept.0 != key) {
            // The old one's memory is freed first.
            self.kept = Box::new(());
            self.kept = Box::new((key, make()?));
        }
        Ok(&mut self.kept.downcast_mut::<(K, V)>().expect("it was just found or made").1)
    }

    pub fn plan<T: Element>(&mut self, layout: &Layout) -> Result<&mut Plan<T>> {
        let device = self.device(T::DTYPE, layout.shape())?;
        self.keep(layout.clone(), || Ok(Plan::new(&device, layout.clone())))
    }
}

/// Calls a function that is generic over [`Real`](subband::Real) with the type that a [`DType`] names.
macro_rules! in_precision {
    ($dtype:expr, $function:ident($($argument:expr),*)) => {
        match $dtype {
            subband::DType::F32 => $function::<f32>($($argument),*),
            _ => $function::<f64>($($argument),*),
        }
    };
}

pub(crate) use in_precision;
