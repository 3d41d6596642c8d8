//! A program on a device, for any number of threads.
#![allow(unsafe_code)]

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use subband::DType;
use subband::backend::{Half, Operand, Program, Routine};
use subband_cuda::Capture;

use crate::bound::BoundBuffer;
use crate::device::Device;
use crate::error::{Result, invalid};
use crate::exported::{ExportedArray, Region};
use crate::session::Cancellation;

#[pyclass(frozen, module = "subband._native")]
pub struct Kernel {
    program: Program,
    device: Py<Device>,
    /// Each thread takes one, or compiles another. It is locked only under the GIL, so never during a fork.
    idle: Mutex<Vec<Routine>>,
}

pub fn dtype(name: &str) -> subband::Result<DType> {
    match name {
        "float32" => Ok(DType::F32),
        "float64" => Ok(DType::F64),
        "int32" => Ok(DType::I32),
        _ => Err(invalid(format_args!("work is done in float32 or float64, not {name}"))),
    }
}

/// The program that `make` gives for arrays of the type `name`. Those of 16 bits are worked on in `f32`.
pub fn program(
    name: &str,
    make: impl FnOnce(DType) -> subband::Result<Program>,
) -> subband::Result<Program> {
    match name {
        "float16" => Ok(make(DType::F32)?.stored_as(Half::Float16)),
        "bfloat16" => Ok(make(DType::F32)?.stored_as(Half::Bfloat16)),
        _ => make(dtype(name)?),
    }
}

#[pymethods]
impl Kernel {
    /// The memory that it holds while no thread uses it.
    #[getter]
    fn nbytes(&self) -> usize {
        self.idle().iter().map(Routine::bytes).sum()
    }

    /// Each array is NumPy's, or a DLPack capsule. Those on a GPU come with their `stream`.
    fn run(
        &self,
        py: Python<'_>,
        inputs: Vec<Bound<'_, PyAny>>,
        outputs: Vec<Bound<'_, PyAny>>,
        stream: Option<usize>,
        cancellation: Option<&Cancellation>,
    ) -> Result<()> {
        let exported = inputs.iter().map(|input| ExportedArray::take(input, false));
        let exported =
            exported.chain(outputs.iter().map(|output| ExportedArray::take(output, true)));
        let exported = exported.collect::<Result<Vec<_>>>()?;
        let regions = Vec::from_iter(exported.iter().map(|exported| exported.region.clone()));
        self.check(&regions, inputs.len(), stream)?;

        let (device, first_output) = (self.device.get(), inputs.len());
        // SAFETY: it is the current stream of the arrays' library, which waits for this call.
        let capture = || unsafe { Capture::of(stream.unwrap_or(0)) };
        // A captured graph is replayed at any time and on any stream, so it gets scratch of its own.
        let is_captured = stream.unwrap_or(0) != 0 && device.with(|_| capture())?.is_some();
        let mut routine = if is_captured { None } else { self.idle().pop() };
        let result = py.detach(|| {
            device.with(|on| {
                let routine = match &mut routine {
                    Some(routine) => routine,
                    none => none.insert(Routine::new(on, &self.program)?),
                };
                // SAFETY: `exported` outlives this, and its owners free nothing ahead of `stream`, their current
                // one. Outputs were checked to be writable and to overlap nothing.
                let borrow = |(n, region)| unsafe {
                    BoundBuffer::new(device, region, stream.unwrap_or(0), n >= first_output)
                };
                let mut buffers =
                    regions.iter().enumerate().map(borrow).collect::<subband::Result<Vec<_>>>()?;
                let (inputs, outputs) = buffers.split_at_mut(first_output);
                routine.run_watched(
                    &Vec::from_iter(inputs.iter().map(|bound| bound as &dyn Operand)),
                    &mut Vec::from_iter(outputs.iter_mut().map(|bound| bound as &mut dyn Operand)),
                    &|_| cancellation.map_or(Ok(()), |cancellation| cancellation.0.check()),
                )?;
                outputs.iter_mut().try_for_each(BoundBuffer::settle)
            })
        });
        if is_captured {
            device.with(|_| capture()?.map_or(Ok(()), |capture| capture.keep(routine)))?;
        } else {
            self.idle().extend(routine);
        }
        Ok(result?)
    }
}

impl Kernel {
    pub fn new(program: Program, device: Py<Device>) -> Self {
        Self { program, device, idle: Mutex::default() }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Routine>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn check(
        &self,
        regions: &[Region],
        inputs: usize,
        stream: Option<usize>,
    ) -> subband::Result<()> {
        let program = &self.program;
        let needed = program.inputs().chain(program.outputs()).map(|value| program.bytes(value));
        if inputs != program.inputs().count()
            || !needed.eq(regions.iter().map(|one| one.bytes.len()))
        {
            return Err(invalid("the arrays do not have the sizes and the type of the plan"));
        }
        if regions.iter().any(|region| region.gpu.is_some() != stream.is_some()) {
            return Err(invalid("the arrays must all be on one device"));
        }
        if (inputs..regions.len())
            .any(|n| regions[..n].iter().any(|other| other.overlaps(&regions[n])))
        {
            return Err(invalid("out must not share memory with the input"));
        }
        Ok(())
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        let routines = std::mem::take(&mut *self.idle());
        self.device.get().release(routines);
    }
}
