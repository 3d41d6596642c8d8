//! The header of NIfTI-1, and for reading also of NIfTI-2, as `nifti1.h` and `nifti2.h` define them.
//!
//! Its first axis is the columns, and its second the rows. The `nifti` crate reads no rows on their own, nor NIfTI-2.

mod quaternion;
mod write;

use std::io::Read;

use subband_backend::{AxisKind, FileKind, Metadata, Origin, VoxelTransform};
pub(crate) use write::{header, plane_order};

use self::Kind::{Byte, Double, Float, Int, Long, Short};
use super::npy;
use super::units::positive;
use crate::fs::file::{Fault, claimed_samples, damaged};
use crate::{Channels, SampleType};

#[derive(Clone, Copy)]
enum Kind {
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
}

impl Kind {
    fn bytes(self) -> usize {
        [1, 2, 4, 8, 4, 8][self as usize]
    }
}

/// The place and the type of a field's first number, in NIfTI-1 and in NIfTI-2.
type Field = [(usize, Kind); 2];

const DIM: Field = [(40, Short), (16, Long)];
const DATATYPE: Field = [(70, Short), (12, Short)];
const PIXDIM: Field = [(76, Float), (104, Double)];
const OFFSET: Field = [(108, Float), (168, Long)];
const RESCALE: Field = [(112, Float), (176, Double)];
const UNITS: Field = [(123, Byte), (500, Int)];
const CODES: Field = [(252, Short), (344, Int)];
/// The quaternion, its offset, and the sform's rows.
const FORMS: Field = [(256, Float), (352, Double)];
/// The fields that are only carried.
const ITEMS: [(&str, Field); 10] = [
    ("dim_info", [(39, Byte), (524, Byte)]),
    ("intent_p1", [(56, Float), (80, Double)]),
    ("intent_p2", [(60, Float), (88, Double)]),
    ("intent_p3", [(64, Float), (96, Double)]),
    ("intent_code", [(68, Short), (504, Int)]),
    ("slice_start", [(74, Short), (224, Long)]),
    ("slice_end", [(120, Short), (232, Long)]),
    ("slice_code", [(122, Byte), (496, Int)]),
    ("slice_duration", [(132, Float), (208, Double)]),
    ("toffset", [(136, Float), (216, Double)]),
];
const DESCRIPTION: (&str, [usize; 2], usize) = ("descrip", [148, 240], 80);

const RGB: u16 = 128;
const TYPES: [(u16, SampleType); 11] = [
    (2, SampleType::Uint8),
    (4, SampleType::Int16),
    (8, SampleType::Int32),
    (16, SampleType::Float32),
    (64, SampleType::Float64),
    (RGB, SampleType::Uint8),
    (256, SampleType::Int8),
    (512, SampleType::Uint16),
    (768, SampleType::Uint32),
    (1024, SampleType::Int64),
    (1280, SampleType::Uint64),
];
const LENGTH_UNITS: [&str; 4] = ["", "m", "mm", "\u{B5}m"];
const TIME_UNITS: [&str; 4] = ["", "s", "ms", "\u{B5}s"];

/// Whether a file starts with either header's size.
pub(crate) fn starts(start: &[u8]) -> bool {
    matches!(
        start,
        [0x5C, 1, 0, 0, ..] | [0, 0, 1, 0x5C, ..] | [0x1C, 2, 0, 0, ..] | [0, 0, 2, 0x1C, ..]
    )
}

struct Fields {
    bytes: Vec<u8>,
    /// 0 for NIfTI-1, and 1 for NIfTI-2.
    version: usize,
    big_endian: bool,
}

impl Fields {
    fn get<const N: usize>(&self, field: Field) -> [f64; N] {
        let (start, kind) = field[self.version];
        std::array::from_fn(|number| {
            let bytes = self.bytes[start + number * kind.bytes()..][..kind.bytes()].iter();
            let join = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
            let word = if self.big_endian { bytes.fold(0, join) } else { bytes.rfold(0, join) };
            match kind {
                Byte | Long => word as i64 as f64,
                Short => (word as i16).into(),
                Int => (word as i32).into(),
                Float => f32::from_bits(word as u32).into(),
                Double => f64::from_bits(word),
            }
        })
    }

    fn metadata(&self, sides: &[usize], kind: FileKind) -> Metadata {
        let (mut metadata, [units], pixdim) =
            (Metadata::default(), self.get(UNITS), self.get::<5>(PIXDIM));
        let kinds = [AxisKind::Depth, AxisKind::Time, AxisKind::Channel].into_iter();
        metadata.axes = kinds.chain([AxisKind::Other; 2]).zip(sides[2..].iter().copied()).collect();
        metadata.axes.reverse();
        metadata.kind = Some(kind);

        let (spacing, units) = (&mut metadata.spacing, units as usize);
        spacing.lengths = [1, 2, 3].map(|axis| positive(pixdim[axis].abs()));
        spacing.units.fill(LENGTH_UNITS.get(units % 8).copied().unwrap_or_default().into());
        spacing.interval = positive(pixdim[4]).filter(|_| sides.len() > 3);
        spacing.time_unit = TIME_UNITS.get(units / 8 % 8).copied().unwrap_or_default().into();

        let (forms, codes) = (self.get::<18>(FORMS), self.get::<2>(CODES));
        let three = |first: usize| [0, 1, 2].map(|number| forms[first + number]);
        let mut sizes = spacing.lengths.map(|length| length.unwrap_or(1.0));
        sizes[2] *= if pixdim[0] < 0.0 { -1.0 } else { 1.0 };
        let rows = [6, 10, 14].map(|first| [0, 1, 2, 3].map(|number| forms[first + number]));
        let matrices = [quaternion::matrix(three(0), sizes, three(3)), rows];
        [metadata.qform, metadata.sform] = [0, 1].map(|form| {
            let sound = matrices[form].as_flattened().iter().all(|number| number.is_finite());
            (codes[form] > 0.0 && sound)
                .then_some(VoxelTransform { code: codes[form] as i16, matrix: matrices[form] })
        });

        let numbers = ITEMS.into_iter().map(|(name, field)| (name, self.get::<1>(field)[0]));
        let numbers = numbers.filter(|item| item.1.is_normal());
        metadata.items.extend(numbers.map(|(name, number)| (name.into(), number.to_string())));
        let (name, places, length) = DESCRIPTION;
        let text = self.bytes[places[self.version]..][..length].split(|&byte| byte == 0).next();
        let text = text.filter(|text| !text.is_empty()).map(String::from_utf8_lossy);
        metadata.items.extend(text.map(|text| (name.into(), text.into())));
        if self.bytes.last() != Some(&0) {
            metadata.remarks.push("the extensions of its header are left out".into());
        }
        metadata
    }
}

pub(crate) struct Header {
    /// Its samples as an array of pages, rows, columns and any colours.
    pub array: npy::Header,
    /// The bytes between the header and those.
    pub gap: u64,
    /// Its type is that of the values, after any slope and intercept.
    pub origin: Origin,
}

impl Header {
    pub fn read(reader: &mut impl Read, kind: FileKind) -> Result<Self, Fault> {
        let mut bytes = vec![0; 352];
        reader.read_exact(&mut bytes).map_err(|_| damaged("its header ends early"))?;
        let (version, big_endian) = (usize::from(bytes[..4].contains(&2)), bytes[0] == 0);
        reader.take(192 * version as u64).read_to_end(&mut bytes)?;
        if bytes.len() < [352, 544][version] || &bytes[[344, 4][version]..][..2] != b"n+" {
            return Err(
                "it is damaged, or the header of a .hdr and .img pair: save it as one .nii".into(),
            );
        }
        let fields = Fields { bytes, version, big_endian };
        let (dim, [code], [offset]) =
            (fields.get::<8>(DIM), fields.get(DATATYPE), fields.get(OFFSET));
        if !(1.0..=7.0).contains(&dim[0]) {
            return Err(damaged(format_args!("it claims {} axes", dim[0])));
        }
        let mut sides = Vec::from_iter(dim[1..=dim[0] as usize].iter().map(|&side| side as usize));
        sides.resize(sides.len().max(2), 1);
        let pages = claimed_samples(&sides)? / (sides[0] * sides[1]);
        let known = TYPES.into_iter().find(|known| f64::from(known.0) == code);
        let (code, stored) = known.ok_or_else(|| {
            format!("NIfTI's data type {code} is not supported: use real numbers or RGB")
        })?;

        let mut metadata = fields.metadata(&sides, kind);
        let [slope, intercept] = fields.get(RESCALE);
        let line = [slope, if intercept.is_finite() { intercept } else { 0.0 }];
        metadata.rescale =
            Some(line).filter(|_| slope.is_normal() && line != [1.0, 0.0] && code != RGB);
        let sample_type = metadata.rescale.map_or(stored, |_| stored.precision().into());
        let dims = [pages, sides[1], sides[0], 3][..3 + usize::from(code == RGB)].to_vec();
        claimed_samples(&dims)?;
        let swapped = big_endian != cfg!(target_endian = "big");
        Ok(Self {
            array: npy::Header { dims, sample_type: stored, fortran: false, swapped },
            gap: (offset as u64).saturating_sub(fields.bytes.len() as u64),
            origin: Origin::new(sample_type, Channels::of(code == RGB, pages))
                .with_metadata(metadata),
        })
    }

    /// Its planes, rows and columns.
    pub fn dims(&self) -> [usize; 3] {
        let dims = &self.array.dims;
        [dims[0] * dims.get(3).unwrap_or(&1), dims[1], dims[2]]
    }
}
