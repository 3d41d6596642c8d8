//! Wavelet levels of signals and volumes, an axis at a time.

use subband_backend::op::Direction::{self, Merge, Split};
use subband_backend::op::{Axial, AxisBank, PlaneAxis};
use subband_backend::{Bands, DType, Error, Plane, Program, Result};

use crate::levels;

/// The lengths of a signal or a volume, from the slowest axis.
pub type Sides = Vec<usize>;

/// The sides of `image`, which is a volume if the program has slices, and otherwise has a signal in each row.
pub fn sides_of(program: &Program, image: Plane) -> Sides {
    program.slice().map_or(vec![image.cols], |(rows, cols)| vec![image.rows, rows, cols])
}

/// A new plane for such `sides`, and for as many signals as `like` has.
pub fn temporary(program: &mut Program, like: Plane, sides: &[usize]) -> Plane {
    match *sides {
        [depth, rows, cols] => program.temporary_plane(depth, rows.saturating_mul(cols)),
        _ => program.temporary_plane(like.rows, sides[0]),
    }
}

/// Where the axis with this `number` lies in the plane of such `sides`.
pub fn axis(sides: &[usize], number: usize) -> PlaneAxis {
    match (sides.len(), number) {
        (1, _) => PlaneAxis::Within { outer: 1, inner: 1 },
        (_, 0) => PlaneAxis::Down,
        (_, 1) => PlaneAxis::Within { outer: 1, inner: sides[2] },
        _ => PlaneAxis::Within { outer: sides[1], inner: 1 },
    }
}

/// Appends `bank` along each axis, between `image` and its `bands`, which each come with their sides.
///
/// With two filters, the bits of a band's number say which axes have the second, and the last axis has the lowest bit.
pub fn push_level(
    program: &mut Program,
    direction: Direction,
    bank: &AxisBank,
    (image, sides): (Plane, &[usize]),
    (bands, band_sides): (&[Plane], &[usize]),
) -> Result<()> {
    let (mut arrays, mut ops) = (vec![image], Vec::new());
    for number in 0..sides.len() {
        let axis = axis(&[&band_sides[..number], &sides[number..]].concat(), number);
        let (count, size) = (bank.filters.len(), axis.resized(arrays[0], band_sides[number]));
        let parts = match number + 1 == sides.len() {
            true => bands.to_vec(),
            false => program.temporary_planes(&vec![size; count * arrays.len()]),
        };
        let pairs = arrays.into_iter().zip(parts.chunks(count).map(Vec::from)).collect();
        ops.push(Axial::new(direction, axis, bank.clone(), pairs));
        arrays = parts;
    }
    if direction == Merge {
        ops.reverse();
    }
    ops.into_iter().try_for_each(|op| program.push(op))
}

/// Appends all the levels. `bank` gives that of a scale, and `band_len` the length of a band from that of its parent.
pub(crate) fn push_levels(
    program: &mut Program,
    direction: Direction,
    (image, sides): (Plane, Sides),
    bands: &Bands<Plane>,
    bank: impl Fn(usize) -> Result<AxisBank>,
    band_len: impl Fn(usize) -> usize,
) -> Result<()> {
    let coarser = |sides: &Sides| Some(sides.iter().map(|&side| band_len(side)).collect());
    let sides =
        Vec::from_iter(std::iter::successors(Some(sides), coarser).take(bands.scales.len() + 1));
    for level in levels::in_order(program, direction, image, bands, |details| details[0].size()) {
        let (fine, coarse) = (&sides[level.scale], &sides[level.scale + 1]);
        push_level(
            program,
            direction,
            &bank(level.scale)?,
            (level.fine, fine),
            (&level.bands, coarse),
        )?;
    }
    Ok(())
}

/// The program of `bank` alone, along the middle axis of `[outer, length, inner]`. Each band is a port of its own, of `band_len`.
pub fn program(
    dtype: DType,
    direction: Direction,
    bank: AxisBank,
    [outer, length, inner]: [usize; 3],
    band_len: usize,
) -> Result<Program> {
    let mut program = Program::new(dtype, 1);
    let mut port = |len: usize, is_input: bool| {
        let cols = len.saturating_mul(inner);
        let samples = outer.saturating_mul(cols);
        if is_input { program.input(samples) } else { program.output(samples) }
            .plane(0, outer, cols)
    };
    let array = port(length, direction == Split);
    let bands = bank.filters.iter().map(|_| port(band_len, direction == Merge)).collect();
    let axis = PlaneAxis::Within { outer: 1, inner };
    program.push(Axial::new(direction, axis, bank, vec![(array, bands)])).map(|()| program)
}

/// The number of detail bands in each scale.
pub(crate) fn directions(dims: usize) -> Result<usize> {
    match dims {
        1..=3 => Ok((1 << dims) - 1),
        _ => Err(Error::Invalid(format!("dims must be 1, 2 or 3, not {dims}"))),
    }
}
