//! Runs the files of a batch on shared devices and plans: whole if they fit, and otherwise in strips.

use std::any::Any;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use subband::backend::op::Direction;
use subband::backend::partition::{Share, Sink, Source, zeros};
use subband::ndarray::ArrayD;
use subband::{
    Coefficients, DType, Device, DeviceId, Element, Error, Layout, Operator, Plan, Result,
    Selector, Shape, Strips,
};

use crate::args::Shared;
use crate::crew::{self, Crew};

pub struct Session {
    selector: Selector,
    files: usize,
    limit: Option<usize>,
    /// `auto` may choose differently for each precision.
    devices: HashMap<DType, Device>,
    /// What was last made, after the key that it was made for.
    kept: Box<dyn Any>,
    /// Coefficients that the next picture may overwrite. Fresh memory costs about as much as a transform.
    pub spare: Box<dyn Any>,
    /// Where and how the last job ran, for its summary.
    pub place: String,
    /// The work on each sample, against a transform's. More of it makes a GPU worth starting sooner.
    pub effort: usize,
    /// The ranks that share each transform.
    pub crew: Option<Rc<dyn Crew>>,
}

impl Session {
    pub fn new(options: &Shared, files: usize) -> Self {
        let (selector, limit) = (options.hardware.selector(), options.memory_limit);
        Self {
            selector,
            files,
            limit,
            devices: HashMap::new(),
            kept: Box::new(()),
            spare: Box::new(()),
            place: String::new(),
            effort: 1,
            crew: None,
        }
    }

    /// The device for `dtype`. The first file stands for the size of all.
    pub fn device(&mut self, dtype: DType, shape: Shape) -> Result<Device> {
        let samples =
            shape.dims().iter().product::<usize>().saturating_mul(self.files * self.effort);
        let selector = self.selector.clone().with_precision(dtype).with_samples(samples);
        let device = match self.devices.entry(dtype) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(selector.open()?.device),
        };
        self.place = format!("in {dtype} on {}", device.info());
        Ok(device.clone())
    }

    pub fn forward<T: Element>(
        &mut self,
        layout: &Layout,
        picture: &ArrayD<T>,
    ) -> Result<Coefficients<T>> {
        if self.crew.is_some() {
            let mut coefficients = Coefficients::zeros(&self.host()?, layout)?;
            let share = self.share(layout, Direction::Split, T::DTYPE)?;
            let (source, sink) =
                (Source::picture(picture, layout.shape())?, Sink::coefficients(&mut coefficients)?);
            self.lead(Share { source: Some(source), sink: Some(sink), ..share })?;
            return Ok(coefficients);
        }
        let spare =
            std::mem::replace(&mut self.spare, Box::new(())).downcast::<Coefficients<T>>().ok();
        let spare =
            spare.filter(|spare| spare.layout() == layout && self.kept.is::<(Layout, Plan<T>)>());
        let whole = |session: &mut Self, device: &Device| match spare {
            Some(mut spare) => {
                session.plan(device, layout)?.forward_into(picture, &mut spare).map(|()| *spare)
            }
            None => session.plan(device, layout)?.forward(picture),
        };
        self.run(T::DTYPE, layout.shape(), whole, |strips, host| {
            let mut coefficients = Coefficients::zeros(host, layout)?;
            strips.forward_into(picture, &mut coefficients).map(|()| coefficients)
        })
    }

    /// `load` puts the coefficients on the device that it is given.
    pub fn inverse<T: Element>(
        &mut self,
        layout: &Layout,
        load: impl Fn(&Device) -> Result<Coefficients<T>>,
    ) -> Result<ArrayD<T>> {
        if self.crew.is_some() {
            let (coefficients, mut picture) = (load(&self.host()?)?, zeros(layout.shape())?);
            let share = self.share(layout, Direction::Merge, T::DTYPE)?;
            let (source, sink) = (
                Source::coefficients(&coefficients)?,
                Sink::picture(&mut picture, layout.shape())?,
            );
            self.lead(Share { source: Some(source), sink: Some(sink), ..share })?;
            return Ok(picture);
        }
        let whole = |session: &mut Self, device: &Device| {
            session.plan(device, layout)?.inverse(&load(device)?)?.to_ndarray()
        };
        self.run(T::DTYPE, layout.shape(), whole, |strips, host| strips.inverse(&load(host)?))
    }

    /// Operators that differ must show it in their `Debug` form.
    pub fn apply<T: Element>(
        &mut self,
        operator: &dyn Operator,
        picture: &ArrayD<T>,
    ) -> Result<ArrayD<T>> {
        let shape = Shape::from_dims(picture.shape())?;
        let whole = |session: &mut Self, device: &Device| {
            session
                .keep((format!("{operator:?}"), shape), || device.prepare::<T>(operator, shape))?
                .run(picture)?
                .to_ndarray()
        };
        self.run(T::DTYPE, shape, whole, |strips, _| strips.apply(operator, picture))
    }

    /// `in_strips` is also given a CPU device, to hold coefficients.
    fn run<R>(
        &mut self,
        dtype: DType,
        shape: Shape,
        whole: impl FnOnce(&mut Self, &Device) -> Result<R>,
        in_strips: impl FnOnce(&mut Strips, &Device) -> Result<R>,
    ) -> Result<R> {
        let device = self.device(dtype, shape)?;
        if self.limit.is_none() {
            match whole(self, &device) {
                Err(Error::OutOfMemory(_) | Error::Unsupported(_)) => {}
                result => return result,
            }
        }
        let host = self.host()?;
        let strips = self.strips(dtype, shape)?;
        let result = in_strips(strips, &host)?;
        if let count @ 2.. = strips.count() {
            self.place += &format!(", in {count} strips");
        }
        Ok(result)
    }

    fn host(&self) -> Result<Device> {
        Ok(self.selector.clone().with_device(DeviceId::Cpu).open()?.device)
    }

    /// This rank's side of a transform, with no data yet.
    pub fn share<'a, 'b>(
        &mut self,
        layout: &Layout,
        direction: Direction,
        dtype: DType,
    ) -> Result<Share<'a, 'b>> {
        let device = self.device(dtype, layout.shape())?;
        Ok(Share { limit: self.limit, ..Share::new(&device, layout, direction, dtype) })
    }

    /// Runs `share` on the crew. Returns the least and the greatest sample of a stored source.
    pub fn lead(&mut self, share: Share<'_, '_>) -> Result<[f64; 2]> {
        let crew = self.crew.as_deref().expect("only a crew has shares");
        let (extent, partition) = crew::lead(crew, share)?;
        let (parts, ranks) = (partition.count(), crew.size());
        self.place += &format!(", as {parts} part(s) on {} of {ranks} rank(s)", parts.min(ranks));
        self.place
            .extend(partition.uncut.map(|why| format!("; it is not cut into strips, since {why}")));
        Ok(extent)
    }

    pub fn strips(&mut self, dtype: DType, shape: Shape) -> Result<&mut Strips> {
        let (device, limit) = (self.device(dtype, shape)?, self.limit);
        self.keep(dtype, || Ok(limit.into_iter().fold(Strips::new(&device), Strips::with_limit)))
    }

    fn plan<T: Element>(&mut self, device: &Device, layout: &Layout) -> Result<&mut Plan<T>> {
        self.keep(layout.clone(), || Ok(Plan::new(device, layout.clone())))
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
