//! Arrays and coefficients as sources and sinks.

use std::any::Any;

use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::{ArrayBase, ArrayD, Axis, Data, Dimension, Slice};

use super::ports::Addresses;
use crate::device::host;
use crate::{
    Coefficients, DType, Description, Element, Error, HostThreads, Result, Rows, Samples,
    SamplesMut, Shape, Sink, Source, Span, Watch, read_checked,
};

/// An array of one to four axes with any strides, whose planes are gray.
impl<T: Element, S: Data<Elem = T> + Sync, D: Dimension> Source for ArrayBase<S, D> {
    fn description(&self) -> Result<Description> {
        Ok(Description::plain(Shape::from_dims(self.shape())?, T::DTYPE))
    }

    fn read(&self, rows: &Rows, mut samples: SamplesMut<'_>) -> Result<()> {
        let mut plane = self.view().into_dyn();
        let mut number = rows.plane;
        for axis in (0..plane.ndim().saturating_sub(2)).rev().map(Axis) {
            let len = plane.len_of(axis);
            plane.index_axis_inplace(axis, number % len);
            number /= len;
        }
        if plane.ndim() == 1 {
            plane.insert_axis_inplace(Axis(0));
        }
        plane.slice_axis_inplace(Axis(0), Slice::from(rows.rows.clone()));
        let (cols, mut line) = (plane.len_of(Axis(1)), Vec::new());
        for (number, row) in plane.rows().into_iter().enumerate() {
            let row = row.to_slice().unwrap_or_else(|| {
                line.clear();
                line.extend(row);
                &line
            });
            samples.slice(number * cols..(number + 1) * cols).copy_from(row.into());
        }
        Ok(())
    }

    fn memory(&self, dtype: DType) -> Option<Vec<&[u8]>> {
        self.as_slice().filter(|_| dtype == T::DTYPE).map(|samples| vec![cast_slice(samples)])
    }
}

impl<T: Element> Source for Coefficients<T> {
    fn description(&self) -> Result<Description> {
        let plain = Description::plain(self.layout().shape(), T::DTYPE);
        let origin = plain.origin.with_holes(self.holes.clone());
        Ok(Description::coefficients(self.layout().clone(), T::DTYPE, origin))
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        let (buffer, span) = self.span(rows)?;
        if samples.as_samples().dtype() == T::DTYPE {
            return self.buffers[buffer].read(span, samples.into_bytes());
        }
        let mut own = host::zeros::<T>(samples.as_samples().len())?;
        self.buffers[buffer].read(span, cast_slice_mut(&mut own))?;
        samples.copy_from(own[..].into());
        Ok(())
    }

    fn memory(&self, dtype: DType) -> Option<Vec<&[u8]>> {
        Self::memory(self).filter(|_| dtype == T::DTYPE)
    }
}

/// They take the result of their own transform, in their own type.
impl<T: Element> Sink for Coefficients<T> {
    fn begin(&mut self, description: &Description) -> Result<()> {
        if description.layout.as_ref() == Some(self.layout()) && description.dtype == T::DTYPE {
            self.holes = description.origin.holes().map(|holes| (**holes).clone());
            return Ok(());
        }
        let Description { layout, dtype, .. } = description;
        Err(Error::Invalid(format!("{self:?} cannot take a result of {layout:?} in {dtype}")))
    }

    fn write(&mut self, rows: &Rows, samples: Samples<'_>) -> Result<()> {
        let (buffer, span) = self.span(rows)?;
        self.buffers[buffer].write(span, samples.bytes())
    }

    fn memory(&mut self) -> Option<Vec<&mut [u8]>> {
        self.memory_mut()
    }
}

impl<T: Element> Coefficients<T> {
    fn span(&self, rows: &Rows) -> Result<(usize, Span)> {
        let (buffer, samples) = Addresses::of(&self.description()?).locate(rows)?;
        Ok((buffer, Span::at(samples.start * size_of::<T>(), samples.len() * size_of::<T>())))
    }
}

/// A sink that keeps any result in host memory, and is then a source of it.
#[derive(Debug, Default)]
pub struct InMemory {
    begun: Option<(Description, Addresses)>,
    ports: Vec<Port>,
}

#[derive(Debug)]
enum Port {
    F32(Vec<f32>),
    F64(Vec<f64>),
    I32(Vec<i32>),
}

impl Port {
    fn samples(&self) -> Samples<'_> {
        match self {
            Self::F32(all) => Samples::F32(all),
            Self::F64(all) => Samples::F64(all),
            Self::I32(all) => Samples::I32(all),
        }
    }

    fn samples_mut(&mut self) -> SamplesMut<'_> {
        match self {
            Self::F32(all) => SamplesMut::F32(all),
            Self::F64(all) => SamplesMut::F64(all),
            Self::I32(all) => SamplesMut::I32(all),
        }
    }
}

impl InMemory {
    fn begun(&self) -> Result<&(Description, Addresses)> {
        self.begun.as_ref().ok_or_else(|| Error::Invalid("no job has written a result".into()))
    }

    /// A copy of an image, which `threads` read. Its samples must be finite.
    pub fn holding(picture: &dyn Source, threads: &HostThreads, watch: Watch<'_>) -> Result<Self> {
        let (description, mut copy) = (picture.description()?, Self::default());
        let dtype = description.origin.sample_type().precision();
        copy.begin(&description.clone().with_dtype(dtype))?;
        let mut room = copy.ports[0].samples_mut().into_bytes();
        threads.expect_to_fill(room);
        let count = description.pieces().count() as f64;
        let pieces = description.pieces().map(|(rows, samples)| {
            (rows, room.split_off_mut(..samples * dtype.bytes()).expect("the pieces fill it"))
        });
        let alone = &HostThreads::default();
        let readers = if picture.reads_in_parallel() { threads } else { alone };
        readers.each(pieces.enumerate(), |(number, (rows, room))| {
            watch(number as f64 / count)?;
            read_checked(picture, &rows, SamplesMut::from_bytes(dtype, room))
        })?;
        Ok(copy)
    }

    /// The image that it holds. It is copied only if its samples are of another type.
    pub fn into_array<T: Element>(mut self) -> Result<ArrayD<T>> {
        let Description { shape, layout: None, .. } = self.begun()?.0 else {
            return Err(Error::Invalid("the result is coefficients, and not an image".into()));
        };
        let samples: Box<dyn Any> = match self.ports.remove(0) {
            port if port.samples().dtype() != T::DTYPE => {
                let mut converted = host::zeros::<T>(shape.samples())?;
                SamplesMut::from(&mut converted[..]).copy_from(port.samples());
                Box::new(converted)
            }
            Port::F32(all) => Box::new(all),
            Port::F64(all) => Box::new(all),
            Port::I32(all) => Box::new(all),
        };
        let samples = *samples.downcast::<Vec<T>>().expect("the types are one");
        Ok(ArrayD::from_shape_vec(shape.dims(), samples).expect("it was made for this shape"))
    }
}

impl Sink for InMemory {
    fn begin(&mut self, description: &Description) -> Result<()> {
        *self = Self::default();
        host::check_room(description.bytes())?;
        let addresses = Addresses::of(description);
        for samples in addresses.ports() {
            let port = match description.dtype {
                DType::F32 => Port::F32(host::zeros(samples)?),
                DType::F64 => Port::F64(host::zeros(samples)?),
                DType::I32 => Port::I32(host::zeros(samples)?),
            };
            self.ports.push(port);
        }
        self.begun = Some((description.clone(), addresses));
        Ok(())
    }

    fn write(&mut self, rows: &Rows, samples: Samples<'_>) -> Result<()> {
        let (port, place) = self.begun()?.1.locate(rows)?;
        self.ports[port].samples_mut().slice(place).copy_from(samples);
        Ok(())
    }

    fn memory(&mut self) -> Option<Vec<&mut [u8]>> {
        Some(self.ports.iter_mut().map(|port| port.samples_mut().into_bytes()).collect())
    }

    fn pending_bytes(&self) -> usize {
        self.ports.iter().map(|port| port.samples().bytes().len()).sum()
    }
}

impl Source for InMemory {
    fn description(&self) -> Result<Description> {
        Ok(self.begun()?.0.clone())
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        let (port, place) = self.begun()?.1.locate(rows)?;
        samples.copy_from(self.ports[port].samples().slice(place));
        Ok(())
    }

    fn memory(&self, dtype: DType) -> Option<Vec<&[u8]>> {
        let own = |port: &'_ Port| port.samples().dtype() == dtype;
        self.ports
            .iter()
            .all(own)
            .then(|| self.ports.iter().map(|port| port.samples().bytes()).collect())
    }
}
