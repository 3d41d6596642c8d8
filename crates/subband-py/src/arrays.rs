//! Python's arrays as a session's sources and sinks. `_sessions.py` has their other halves.
#![allow(unsafe_code)]

use std::sync::{Mutex, PoisonError};

use numpy::PyArray1;
use pyo3::prelude::*;
use subband::backend::with_samples;
use subband::{
    AxisKind, Channels, DType, Description, Error, Metadata, Origin, Packed, Rows, SampleType,
    SamplesMut, Shape, Sink, Source,
};

use crate::bound::HostBytes;
use crate::error::{Result, invalid};
use crate::exported::ExportedArray;
use crate::samples::{self, Samples};
use crate::transform::Layout;

/// What is known of an image without its samples: its dimensions, its type, and its channels, of which three are colours.
#[derive(FromPyObject)]
pub struct Picture(Vec<usize>, String, usize);

impl Picture {
    pub fn description(&self) -> subband::Result<Description> {
        let (shape, colour) = (Shape::from_dims(&self.0)?, self.2 == 3);
        // Even one gray plane has a batch axis here.
        let pages = if colour { shape.batch() / 3 } else { shape.batch().max(2) };
        let origin = Origin::new(self.1.parse()?, Channels::of(colour, pages));
        let mut metadata = Metadata::default();
        if !colour && self.2 > 1 {
            metadata.axes =
                vec![(AxisKind::Other, shape.batch() / self.2), (AxisKind::Channel, self.2)];
        }
        Ok(Description::picture(shape, origin.with_metadata(metadata)))
    }
}

/// The exception of a call into Python, which is raised again once the job has ended.
#[derive(Default)]
pub struct Raised(Mutex<Option<PyErr>>);

impl Raised {
    fn catching<R>(&self, call: impl FnOnce(Python<'_>) -> Result<R>) -> subband::Result<R> {
        Python::attach(call).map_err(|failure| {
            *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(failure.into());
            Error::Cancelled
        })
    }

    pub fn take(&self) -> Option<PyErr> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// Dense NumPy arrays, which it keeps alive.
struct Memory(Vec<(HostBytes, Py<PyAny>)>);

impl Memory {
    fn of(arrays: &Bound<'_, PyAny>, written: bool) -> Result<Option<Self>> {
        let Some(arrays) = arrays.extract::<Option<Vec<Bound<'_, PyAny>>>>()? else {
            return Ok(None);
        };
        let hold = |array: Bound<'_, PyAny>| {
            let region = ExportedArray::take(&array, written)?.region;
            // SAFETY: the array is held beside its bytes. If they are written it is writable, and `Output` has
            // checked that it shares none with an input.
            Ok((unsafe { HostBytes::new(region.bytes) }, array.unbind()))
        };
        arrays.into_iter().map(hold).collect::<Result<_>>().map(Self).map(Some)
    }
}

fn name(dtype: DType) -> &'static str {
    SampleType::from(dtype).name()
}

pub struct ArraySource<'a> {
    description: Description,
    /// It has the type of the description.
    memory: Option<Memory>,
    /// The same for samples of 8 or 16 bits, with their type.
    packed: Option<(Memory, SampleType)>,
    object: Py<PyAny>,
    raised: &'a Raised,
}

impl<'a> ArraySource<'a> {
    pub fn new(object: &Bound<'_, PyAny>, raised: &'a Raised) -> Result<Self> {
        let mut description = object.getattr("picture")?.extract::<Picture>()?.description()?;
        let mut memory = Memory::of(&object.getattr("memory")?, false)?;
        let stored = description.origin.sample_type();
        let packed = memory.take_if(|_| Packed::holds(stored)).map(|memory| (memory, stored));
        if memory.is_some() && description.origin.sample_type() == SampleType::Int32 {
            description.dtype = DType::I32;
        }
        if let Ok(layout) = object.getattr("layout")?.cast::<Layout>() {
            let Layout { layout, origin } = layout.get();
            description =
                Description::picture(layout.shape(), origin.clone()).with_dtype(description.dtype);
            description.layout = object.getattr("bands")?.is_truthy()?.then(|| layout.clone());
        }
        if object.getattr("masked")?.is_truthy()? {
            let nodata = description.origin.nodata().unwrap_or(f64::NAN);
            description.origin = description.origin.with_nodata(Some(nodata));
        }
        Ok(Self { description, memory, packed, object: object.clone().unbind(), raised })
    }
}

impl Source for ArraySource<'_> {
    fn description(&self) -> subband::Result<Description> {
        Ok(self.description.clone())
    }

    fn read(
        &self,
        Rows { band, plane, rows, .. }: &Rows,
        to: SamplesMut<'_>,
    ) -> subband::Result<()> {
        let Description { shape, dtype, .. } = self.description;
        let [start, end] =
            [rows.start, rows.end].map(|row| (plane * shape.rows() + row) * shape.cols());
        if let Some(packed) = self.packed() {
            packed.unpack(start, to);
            return Ok(());
        }
        match (band, self.memory(dtype)) {
            (Some(_), _) => Err(invalid("coefficients must be finite, and of the job's type")),
            (None, Some(ports)) => {
                to.copy_from(subband::Samples::from_bytes(dtype, ports[0]).slice(start..end));
                Ok(())
            }
            (None, None) => self.raised.catching(|py| {
                let arguments = (plane, rows.start, rows.end, name(to.as_samples().dtype()));
                let array: Samples<'_> =
                    self.object.bind(py).call_method1("read", arguments)?.extract()?;
                samples::with_samples!(array, |view| to
                    .copy_from(view.as_slice().unwrap_or_default().into()));
                Ok(())
            }),
        }
    }

    fn memory(&self, dtype: DType) -> Option<Vec<&[u8]>> {
        let memory = self.memory.as_ref().filter(|_| dtype == self.description.dtype)?;
        Some(memory.0.iter().map(|port| port.0.data()).collect())
    }

    fn packed(&self) -> Option<Packed<'_>> {
        let (memory, sample_type) = self.packed.as_ref()?;
        Packed::new(memory.0.first()?.0.data(), *sample_type)
    }
}

pub struct ArraySink<'a> {
    object: Py<PyAny>,
    memory: Option<Memory>,
    pending: usize,
    raised: &'a Raised,
}

impl<'a> ArraySink<'a> {
    pub fn new(object: &Bound<'_, PyAny>, raised: &'a Raised) -> Self {
        Self { object: object.clone().unbind(), memory: None, pending: 0, raised }
    }
}

impl Sink for ArraySink<'_> {
    fn begin(&mut self, description: &Description) -> subband::Result<()> {
        let shape = description.shape;
        self.raised.catching(|py| {
            let object = self.object.bind(py);
            let arguments = ([shape.batch(), shape.rows(), shape.cols()], name(description.dtype));
            self.memory = Memory::of(&object.call_method1("begin", arguments)?, true)?;
            object.setattr("has_holes", description.origin.holes().is_some())?;
            self.pending = object.getattr("pending")?.extract()?;
            Ok(())
        })
    }

    fn write(&mut self, rows: &Rows, samples: subband::Samples<'_>) -> subband::Result<()> {
        self.raised.catching(|py| {
            let array = with_samples!(samples, |all| PyArray1::from_slice(py, all).into_any());
            self.object.call_method1(
                py,
                "write",
                (rows.plane, rows.rows.start, rows.rows.end, array),
            )?;
            Ok(())
        })
    }

    fn memory(&mut self) -> Option<Vec<&mut [u8]>> {
        Some(self.memory.as_mut()?.0.iter_mut().map(|port| port.0.data_mut()).collect())
    }

    fn pending_bytes(&self) -> usize {
        self.pending
    }
}
