//! The memory of a NumPy array or of a DLPack capsule.
#![allow(unsafe_code)]

use std::ops::Range;

use dlpark::ffi::DLDeviceType;
use dlpark::python::{ImportedDlpack, from_dlpack};
use numpy::npyffi::NPY_ARRAY_WRITEABLE;
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::error::{Result, invalid};

/// It is valid while the object that it came from is held.
pub struct ExportedArray {
    pub region: Region,
    /// Dropping it may run Python code, so that needs the GIL.
    _tensor: Option<ImportedDlpack>,
}

#[derive(Clone)]
pub struct Region {
    pub bytes: Range<usize>,
    /// The CUDA device that it is on, unless it is on the host.
    pub gpu: Option<usize>,
}

impl ExportedArray {
    pub fn take(object: &Bound<'_, PyAny>, written: bool) -> Result<Self> {
        let (start, len, gpu, fit, tensor) = if let Ok(array) = object.cast::<PyUntypedArray>() {
            // SAFETY: the object is a live array, and the GIL is held.
            let raw = unsafe { &(*array.as_array_ptr()).fields };
            let fit = array.is_c_contiguous() && (!written || raw.flags & NPY_ARRAY_WRITEABLE != 0);
            (raw.data.expose_provenance(), array.len() * array.dtype().itemsize(), None, fit, None)
        } else {
            let imported = from_dlpack(object.as_borrowed(), None, None)?;
            let tensor = imported.validate().map_err(invalid)?;
            let gpu = match tensor.device().device_type {
                DLDeviceType::CPU | DLDeviceType::CUDAHOST => None,
                DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => {
                    Some(tensor.device().device_id as usize)
                }
                _ => return Err(invalid("an array must be on the CPU or on a CUDA device").into()),
            };
            let start = tensor.data_ptr().expose_provenance() + tensor.byte_offset() as usize;
            let fit = tensor.strides().is_none_or(|strides| is_row_major(tensor.shape(), strides));
            (start, tensor.num_bytes(), gpu, fit, Some(imported))
        };
        if !fit {
            return Err(invalid("a result needs a writable array in row-major order").into());
        }
        Ok(Self { region: Region { bytes: start..start + len, gpu }, _tensor: tensor })
    }
}

/// The stride of an axis of size 1 means nothing, and libraries leave it as it happens to be.
fn is_row_major(shape: &[i64], strides: &[i64]) -> bool {
    let mut axes = shape.iter().zip(strides).rev();
    axes.try_fold(1, |step, (&side, &stride)| (side == 1 || stride == step).then_some(step * side))
        .is_some()
}

impl Region {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.gpu == other.gpu
            && self.bytes.start < other.bytes.end
            && other.bytes.start < self.bytes.end
    }
}
