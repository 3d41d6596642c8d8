//! Ops that write a new temporary, and the checks that the applications share.

use std::fmt::Display;
use std::ops::RangeInclusive;

use ndarray::{Array, ArrayD, Dimension};
use subband_backend::op::{Direction, Expr, Map, Reduce, Stationary, Statistic, Stencil};
use subband_backend::{Device, Error, Plane, Program, Result};

pub(crate) type Size = (usize, usize);

/// Planes of one size in one value.
pub(crate) fn planes<const N: usize>(program: &mut Program, size: Size) -> [Plane; N] {
    let planes = program.temporary(N * size.0 * size.1).planes(&[size; N]);
    std::array::from_fn(|k| planes[k])
}

pub(crate) fn map(program: &mut Program, size: Size, formula: Expr) -> Result<Plane> {
    maps(program, size, [formula]).map(|[plane]| plane)
}

/// Several formulas in one pass.
pub(crate) fn maps<const N: usize>(
    program: &mut Program,
    size: Size,
    formulas: [Expr; N],
) -> Result<[Plane; N]> {
    let planes = planes(program, size);
    program.push(Map::new(planes.into_iter().zip(formulas))).map(|()| planes)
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

/// Checks that `programs`, which cannot be split, fit in `limit` beside `arrays` bytes. It allocates no scratch.
pub(crate) fn check_limit(
    device: &Device,
    programs: &[&Program],
    arrays: usize,
    limit: Option<usize>,
) -> Result<()> {
    let Some(limit) = limit else { return Ok(()) };
    let mut needed = arrays;
    for program in programs {
        let executable = device.backend().compile(program)?;
        needed += executable.own_bytes() + executable.scratch().iter().sum::<usize>();
    }
    if needed > limit {
        return Err(Error::OutOfMemory(format!(
            "the limit is {} KiB, but on {} this job needs {} MiB, and cannot be split: raise the limit, or cut the picture up",
            limit / 1024,
            device.info(),
            needed.div_ceil(1 << 20)
        )));
    }
    Ok(())
}

/// A downloaded array, whose number of axes is known.
pub(crate) fn fixed<T, D: Dimension>(array: ArrayD<T>) -> Array<T, D> {
    array.into_dimensionality().expect("the array was made with these axes")
}
