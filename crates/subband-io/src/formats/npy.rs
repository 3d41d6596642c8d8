//! NumPy's array format (NEP 1), for images and inside coefficient files.

use std::io::{Read, Write};

use npyz::{Endianness, TypeChar};
use subband_backend::{AxisKind, Metadata};

use crate::formats::raw::Raw;
use crate::fs::file::{Fault, room_for, storable_samples};
use crate::{Channels, SampleType};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

#[derive(Clone)]
pub(crate) struct Header {
    pub dims: Vec<usize>,
    pub sample_type: SampleType,
    pub fortran: bool,
    pub swapped: bool,
}

impl Header {
    pub fn read(reader: &mut impl Read) -> Result<Self, Fault> {
        let header = npyz::NpyHeader::from_reader(&plain_header(reader)?[..])?;
        let unsupported = || {
            format!(
                "arrays of type {} are not supported: use integers or floats",
                header.dtype().descr()
            )
        };
        let npyz::DType::Plain(kind) = header.dtype() else { return Err(unsupported().into()) };
        let sample_type = match (kind.type_char(), kind.size_field()) {
            (TypeChar::Bool, 1) => SampleType::Bool,
            (TypeChar::Uint, 1) => SampleType::Uint8,
            (TypeChar::Uint, 2) => SampleType::Uint16,
            (TypeChar::Uint, 4) => SampleType::Uint32,
            (TypeChar::Uint, 8) => SampleType::Uint64,
            (TypeChar::Int, 1) => SampleType::Int8,
            (TypeChar::Int, 2) => SampleType::Int16,
            (TypeChar::Int, 4) => SampleType::Int32,
            (TypeChar::Int, 8) => SampleType::Int64,
            (TypeChar::Float, 2) => SampleType::Float16,
            (TypeChar::Float, 4) => SampleType::Float32,
            (TypeChar::Float, 8) => SampleType::Float64,
            _ => return Err(unsupported().into()),
        };
        Ok(Self {
            dims: header
                .shape()
                .iter()
                .map(|&side| usize::try_from(side))
                .collect::<Result<_, _>>()?,
            sample_type,
            fortran: header.order() == npyz::Order::Fortran,
            swapped: ![Endianness::of_machine(), Endianness::Irrelevant]
                .contains(&kind.endianness()),
        })
    }

    /// What the array is as an image.
    pub fn channels(&self) -> Result<Channels, Fault> {
        Ok(match self.dims[..] {
            [_] | [_, _] => Channels::Gray,
            [_, _, 3] => Channels::Rgb,
            [_, _, _, 3] => Channels::RgbStack,
            [_, _, _] | [_, _, _, _] => Channels::Stack,
            _ => {
                let choices = "[samples], [rows, cols], [rows, cols, 3], [pages, rows, cols], [pages, rows, cols, 3] or [volumes, depth, rows, cols]";
                return Err(format!(
                    "an array of shape {:?} is no image: it must be {choices}",
                    self.dims
                )
                .into());
            }
        })
    }

    /// The axes of its pages, if it is several volumes.
    pub fn axes(&self) -> Vec<(AxisKind, usize)> {
        match self.dims[..] {
            [volumes, depth, _, cols] if cols != 3 => {
                vec![(AxisKind::Other, volumes), (AxisKind::Depth, depth)]
            }
            _ => Vec::new(),
        }
    }

    /// The size of the data.
    pub fn bytes(&self) -> Result<u64, Fault> {
        Ok(storable_samples(&self.dims)? as u64 * self.sample_type.bytes() as u64)
    }

    pub fn to_native(&self, data: &mut [u8]) {
        if self.swapped {
            data.chunks_exact_mut(self.sample_type.bytes()).for_each(<[u8]>::reverse);
        }
    }

    /// Checks that its data is within the `available` bytes.
    pub fn check_length(&self, available: u64) -> Result<(), Fault> {
        let (bytes, dims) = (self.bytes()?, &self.dims);
        if bytes > available {
            return Err(format!(
                "the file is truncated: an array of shape {dims:?} needs {bytes} bytes"
            )
            .into());
        }
        Ok(())
    }

    /// The data that follows, in the machine's byte order. No more than `available` bytes do.
    pub fn read_data(&self, reader: impl Read, available: u64) -> Result<Vec<u8>, Fault> {
        self.check_length(available)?;
        let bytes = self.bytes()?;
        let mut data = room_for(usize::try_from(bytes)?)?;
        // Asking for one byte more reaches the end of a zip entry, where its checksum is tested.
        self.check_length(reader.take(bytes + 1).read_to_end(&mut data)? as u64)?;
        self.to_native(&mut data);
        Ok(data)
    }

    /// The step along `axis`, in samples.
    pub fn stride(&self, axis: usize) -> usize {
        if self.fortran { &self.dims[..axis] } else { &self.dims[axis + 1..] }.iter().product()
    }

    /// `data` as planes, rows and columns. Of four axes, the first is left out.
    pub fn raw<'a>(&self, data: &'a [u8], channels_last: bool) -> Raw<'a> {
        let axis = |axis: usize| (self.dims[axis], self.stride(axis));
        let axes = match self.dims.len() {
            2 => [(1, 0), axis(0), axis(1)],
            4 if channels_last => [3, 1, 2].map(axis),
            4 => [1, 2, 3].map(axis),
            _ if channels_last => [2, 0, 1].map(axis),
            _ => [0, 1, 2].map(axis),
        };
        Raw { bytes: data, sample_type: self.sample_type, axes }
    }
}

/// The bytes of the header, once they are known to be safe for the parser: it takes exponential time
/// on nested brackets, and multiplies the sides without a check.
fn plain_header(reader: &mut impl Read) -> Result<Vec<u8>, Fault> {
    const LONGEST: usize = 4096;
    let mut bytes = Vec::new();
    let mut take = |count: usize, bytes: &mut Vec<u8>| -> Result<usize, Fault> {
        let read = reader.take(count as u64).read_to_end(bytes)?;
        if read == count {
            Ok(bytes.len() - count)
        } else {
            Err("the file is truncated within its header".into())
        }
    };
    take(MAGIC.len() + 2, &mut bytes)?;
    let at = take(if bytes[MAGIC.len()] == 1 { 2 } else { 4 }, &mut bytes)?;
    let length = bytes[at..].iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
    let at = take(length.min(LONGEST), &mut bytes)?;
    let text = String::from_utf8_lossy(&bytes[at..]);
    if length > LONGEST || text.matches(['(', '[', '{']).count() > 3 {
        return Err("the header is not that of a plain array of integers or floats".into());
    }
    let shape = text
        .split(['(', ')'])
        .nth(1)
        .unwrap_or_default()
        .split(',')
        .map(|side| side.trim().trim_end_matches('L'));
    let sides =
        shape.filter(|side| !side.is_empty()).map(str::parse).collect::<Result<Vec<usize>, _>>();
    storable_samples(&sides.map_err(|_| "the header's shape is malformed or too large")?)?;
    Ok(bytes)
}

/// The number of volumes and their depth, if those are its only axes and neither is a time or a channel.
pub(crate) fn volumes(metadata: &Metadata) -> Option<[usize; 2]> {
    match metadata.axes[..] {
        [(AxisKind::Other, volumes), (AxisKind::Depth | AxisKind::Other, depth)] => {
            Some([volumes, depth])
        }
        _ => None,
    }
}

/// For data in row-major order and the machine's byte order.
pub(crate) fn write_header(
    writer: &mut impl Write,
    sample_type: SampleType,
    dims: &[usize],
) -> Result<(), Fault> {
    let kind = format!("{}{}", &sample_type.name()[..1], sample_type.bytes());
    let order = if cfg!(target_endian = "big") { '>' } else { '<' };
    let sides = String::from_iter(dims.iter().map(|side| format!("{side}, ")));
    let text =
        format!("{{'descr': '{order}{kind}', 'fortran_order': False, 'shape': ({sides}), }}");
    // The data starts on a multiple of 64 bytes.
    let length = (text.len() + 11).next_multiple_of(64) - 10;
    writer.write_all(&[MAGIC, &[1, 0], &(length as u16).to_le_bytes()].concat())?;
    Ok(writeln!(writer, "{text:0$}", length - 1)?)
}
