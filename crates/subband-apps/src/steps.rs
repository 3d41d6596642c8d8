//! Ops that write a new temporary.

use ndarray::{Array, ArrayD, Dimension};
use subband_backend::op::{Direction, Expr, Map, Reduce, Stationary, Statistic, Stencil};
use subband_backend::{Plane, Program, Result};

pub(crate) type Size = (usize, usize);

/// Planes of one size in one value.
pub(crate) fn planes<const N: usize>(program: &mut Program, size: Size) -> [Plane; N] {
    let planes = program.temporary_planes(&[size; N]);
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
    map_each(program, size, formulas).map(|planes| std::array::from_fn(|n| planes[n]))
}

/// [`maps`], for any number of formulas up to a map's limit.
pub(crate) fn map_each(
    program: &mut Program,
    size: Size,
    formulas: impl IntoIterator<Item = Expr>,
) -> Result<Vec<Plane>> {
    let formulas = Vec::from_iter(formulas);
    let planes = program.temporary_planes(&vec![size; formulas.len()]);
    program.push(Map::new(planes.iter().copied().zip(formulas))).map(|()| planes)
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

/// A downloaded array, whose number of axes is known.
pub(crate) fn fixed<T, D: Dimension>(array: ArrayD<T>) -> Array<T, D> {
    array.into_dimensionality().expect("the array was made with these axes")
}
