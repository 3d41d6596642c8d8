//! The largest coefficients by two selections, which need no decision on the host.

use subband_signal::Axis;

use crate::coefficients::edit::{map, program_on, reduce};
use crate::op::{Expr, Gather, Map, Statistic};
use crate::{DType, Error, Layout, Plane, Program, Result, Value};

/// The coefficients are laid out in rows of this length.
const LINE: usize = 4096;
/// The rows whose coefficients number 2²³, which is as many as `f32` has values with one exponent.
const OCTAVE: usize = (1 << 23) / LINE;
/// The most coefficients of one image that [`keep_largest_program`] takes.
pub const MOST_SELECTED: usize = 1 << 29;

/// A number above 0 that rises with a sample's place in row-major order, and that `f32` holds exactly.
///
/// The places beyond 2²⁴ get the values that `f32` has there, which lie twice as far apart with each octave.
fn rising_place(rows: usize) -> Expr {
    let (row, column) = (Expr::index(Axis::Row), Expr::index(Axis::Column));
    if rows <= 2 * OCTAVE {
        return row * LINE as f64 + column + 1.0;
    }
    let doublings = ((row.clone() * (OCTAVE as f64).recip()).floor() - 1.0).max(0.0);
    let place = (row - doublings.clone() * OCTAVE as f64) * LINE as f64 + column + 1.0;
    // Each factor is at most 2¹⁶, so rounding makes it exact.
    let factors = (rows / OCTAVE).div_ceil(16).next_power_of_two();
    (0..factors).fold(place, |place, n| {
        let own = ((doublings.clone() + n as f64) * (factors as f64).recip()).floor();
        place * ((own * std::f64::consts::LN_2).exp() + 0.5).floor()
    })
}

/// The program of [`Coefficients::keep_largest`](crate::Coefficients::keep_largest), from coefficients to new ones.
///
/// `count` must be less than the coefficients of one image.
pub fn keep_largest_program(layout: &Layout, dtype: DType, count: usize) -> Result<Program> {
    let (mut program, _) = program_on(layout, dtype);
    let samples = layout.coefficients() / program.batch();
    if samples > MOST_SELECTED {
        return Err(Error::Unsupported("a GPU selects among at most 2^29 coefficients".into()));
    }
    let inputs = Vec::from_iter(program.inputs());
    let mut planes = Vec::from_iter(inputs.iter().flat_map(|&value| lines(value)));
    // Zeros fill the last row, and come after every coefficient that they tie with.
    let (rows, zeros) = (samples / LINE + 1, program.temporary_plane(1, LINE - samples % LINE));
    program.push(Map::new([(zeros, 0.0.into())]))?;
    planes.push(zeros);
    let sizes = Vec::from_iter(planes.iter().map(|plane| plane.size()));
    let all = program.temporary(rows * LINE);
    program.push(Gather::copying(planes.into_iter().zip(all.planes(&sizes))))?;
    let all = all.plane(0, rows, LINE);

    // In the order of falling magnitude and then of place, the one with the rank `count` is the first to be dropped.
    let limit = Expr::from(reduce(&mut program, Statistic::Ranked(rows * LINE - 1 - count), all)?);
    let (magnitude, first, last) = (Expr::from(all).abs(), 0.0, 1e38);
    // NaN is neither less nor greater, but the selection took it for the largest.
    let tied = magnitude.less(limit.clone() * 2.0 + 1.0).choose(rising_place(rows), first);
    let order = limit
        .less(magnitude.clone())
        .choose(first, magnitude.less(limit.clone()).choose(last, tied));
    let order = map(&mut program, all, order)?;
    let dropped = reduce(&mut program, Statistic::Ranked(count), order)?;
    let kept = map(&mut program, all, Expr::from(order).less(dropped).choose(all, 0.0))?;

    let mut kept = kept.value.planes(&sizes).into_iter();
    for input in inputs {
        let results = lines(program.output(input.samples));
        program.push(Gather::copying(
            results.into_iter().zip(&mut kept).map(|(to, from)| (from, to)),
        ))?;
    }
    Ok(program)
}

/// A whole scale as long rows and a rest, which takes two copies where its bands would take one each.
fn lines(value: Value) -> Vec<Plane> {
    let sizes = [(value.samples / LINE, LINE), (1, value.samples % LINE)];
    value.planes(&Vec::from_iter(sizes.into_iter().filter(|(rows, cols)| rows * cols > 0)))
}
