//! Makes a header of NIfTI-1.

use subband_backend::{AxisKind, FileKind, Metadata};

use super::Kind::{Byte, Float, Short};
use super::{
    CODES, DATATYPE, DESCRIPTION, DIM, FORMS, Field, ITEMS, LENGTH_UNITS, OFFSET, PIXDIM, RESCALE,
    RGB, TIME_UNITS, TYPES, UNITS, quaternion,
};
use crate::formats::encoder::Encoder;
use crate::formats::units;
use crate::fs::file::Fault;

const BITPIX: Field = [(72, Short); 2];

/// The numbers of `axes` from NIfTI's third on: the depth, or none, then the time, and then the others.
pub(crate) fn plane_order(axes: &[(AxisKind, usize)]) -> Vec<Option<usize>> {
    let find = |kind| axes.iter().rposition(|axis| axis.0 == kind);
    let (depth, time) = (find(AxisKind::Depth).or(find(AxisKind::Other)), find(AxisKind::Time));
    let others = (0..axes.len()).rev().map(Some).filter(|axis| ![depth, time].contains(axis));
    let order = Vec::from_iter([depth].into_iter().chain(time.map(Some)).chain(others));
    if axes.is_empty() { Vec::new() } else { order }
}

/// The number of a unit among NIfTI's `known` ones, and what turns a distance into that.
fn unit(table: units::Table, known: [&str; 4], unit: &str) -> (usize, f64) {
    let Some((_, size)) = units::find(table, unit) else { return (0, 1.0) };
    let sizes =
        (1..4).filter_map(|number| Some((number, size / units::find(table, known[number])?.1)));
    sizes.min_by(|a, b| a.1.ln().abs().total_cmp(&b.1.ln().abs())).unwrap_or((0, 1.0))
}

/// `sides` start with the columns. Where the samples are `rgb`, each has three bytes.
pub(crate) fn header(
    sides: &[usize],
    metadata: &Metadata,
    encoder: &Encoder,
    rgb: bool,
) -> Result<Vec<u8>, Fault> {
    if sides.len() > 7 || sides.iter().any(|&side| side > 32767) {
        return Err(format!(
            "NIfTI holds 7 axes of up to 32767 samples, not {sides:?}: choose .tif"
        )
        .into());
    }
    let mut bytes = vec![0; 352];
    bytes[..4].copy_from_slice(&348u32.to_ne_bytes());
    bytes[344..347].copy_from_slice(b"n+1");
    let own = |name: &str| {
        let is_nifti = matches!(metadata.kind, Some(FileKind::Nifti | FileKind::NiftiGz));
        metadata.items.get(name).filter(|_| is_nifti)
    };
    let (name, places, length) = DESCRIPTION;
    let text = own(name).map_or("", |text| &text[..text.floor_char_boundary(length - 1)]);
    bytes[places[0]..][..text.len()].copy_from_slice(text.as_bytes());

    let mut set = |[(start, kind), _]: Field, numbers: &[f64]| {
        for (room, &number) in bytes[start..].chunks_mut(kind.bytes()).zip(numbers) {
            match kind {
                Byte => room[0] = number as u8,
                Float => room.copy_from_slice(&(number as f32).to_ne_bytes()),
                _ => room.copy_from_slice(&(number as i16).to_ne_bytes()),
            }
        }
    };
    let mut dim = vec![sides.len() as f64];
    dim.extend((0..7).map(|axis| sides.get(axis).map_or(1.0, |&side| side as f64)));
    set(DIM, &dim);
    let code =
        TYPES.into_iter().find(|known| known.1 == encoder.sample_type).map_or(0, |known| known.0);
    set(DATATYPE, &[if rgb { RGB } else { code }.into()]);
    set(BITPIX, &[if rgb { 24 } else { 8 * encoder.sample_type.bytes() } as f64]);
    set(OFFSET, &[352.0]);
    set(RESCALE, &encoder.line);
    for (name, field) in ITEMS {
        set(field, own(name).and_then(|text| units::finite(text)).as_slice());
    }

    let spacing = &metadata.spacing;
    let (length_unit, factor) = unit(units::LENGTHS, LENGTH_UNITS, &spacing.units[0]);
    let (time_unit, time_factor) = unit(units::TIMES, TIME_UNITS, &spacing.time_unit);
    set(UNITS, &[(length_unit + 8 * time_unit) as f64]);
    let mut pixdim = [1.0; 8];
    for axis in 0..3 {
        let sizes = [axis, 0].map(|axis| units::find(units::LENGTHS, &spacing.units[axis]));
        let ratio = sizes[0].zip(sizes[1]).map_or(1.0, |(own, first)| own.1 / first.1);
        pixdim[1 + axis] = spacing.lengths[axis].map_or(1.0, |length| length * ratio * factor);
    }
    pixdim[4] = spacing.interval.map_or(1.0, |interval| interval * time_factor);
    let (mut codes, mut forms) = ([0.0; 2], [0.0; 18]);
    if let Some(qform) = metadata.qform
        && let Some((turn, [x, y, z])) = quaternion::parts(&qform.matrix)
    {
        codes[0] = qform.code.into();
        forms[..6].copy_from_slice([turn, qform.matrix.map(|row| row[3])].as_flattened());
        pixdim[..4].copy_from_slice(&[z.signum(), x, y, z.abs()]);
    }
    if let Some(sform) = metadata.sform {
        codes[1] = sform.code.into();
        forms[6..].copy_from_slice(sform.matrix.as_flattened());
    }
    set(PIXDIM, &pixdim);
    set(CODES, &codes);
    set(FORMS, &forms);
    Ok(bytes)
}
