//! Ops that write a new temporary, and the checks that the applications share.

use std::fmt::Display;
use std::ops::RangeInclusive;

use ndarray::{Array, ArrayD, Dimension};
use subband_backend::op::{Direction, Expr, Map, Reduce, Stationary, Statistic, Stencil};
use subband_backend::{Error, Plane, Program, Result};

pub(crate) type Size = (usize, usize);

/// Planes of one size in one value.
pub(crate) fn planes<const N: usize>(program: &mut Program, size: Size) -> [Plane; N] {
    let planes = program.temporary(N * size.0 * size.1).planes(&[size; N]);
    std::array::from_fn(|k| planes[k])
}

pub(crate) fn map(program: &mut Program, size: Size, formula: Expr) -> Result<Plane> {
    let [plane] = planes(program, size);
    program.push(Map::new([(plane, formula)])).map(|()| plane)
}

pub(crate) fn filter(
    program: &mut Program,
    input: Plane,
    stencils: [Stencil; 2],
    size: Size,
) -> Result<Plane> {
    let [plane] = planes(program, size);
    program.push(Stationary::new(Direction::Split, input, vec![(plane, stencils)])).map(|()| plane)
}

pub(crate) fn reduce(program: &mut Program, statistic: Statistic, input: Plane) -> Result<Expr> {
    let [number] = planes(program, (1, 1));
    program.push(Reduce::new(statistic, input, number)).map(|()| number.into())
}

/// Checks a setting that is in the picture's units, or a multiple of one.
pub(crate) fn check_amount(what: &str, amount: Option<f64>) -> Result<()> {
    match amount {
        Some(amount) if !(amount >= 0.0 && amount.is_finite()) => {
            Err(Error::Invalid(format!("{what} must be finite and not negative, but is {amount}")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn check_range<N: PartialOrd + Display>(
    what: &str,
    number: N,
    range: RangeInclusive<N>,
) -> Result<()> {
    if range.contains(&number) {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "{what} must be from {} to {}, not {number}",
        range.start(),
        range.end()
    )))
}

/// A downloaded array, whose number of axes is known.
pub(crate) fn fixed<T, D: Dimension>(array: ArrayD<T>) -> Array<T, D> {
    array.into_dimensionality().expect("the array was made with these axes")
}
