//! Statistics of the samples that are there, for a program whose image has [holes](Program::validity).

use subband_backend::op::{Expr, Statistic, Stencil};
use subband_backend::{Plane, Program, Result};
use subband_signal::Extension;

use crate::steps::{Size, filter, map, reduce};

/// 1 where all the samples are there that a filter reads for a result of `size` inside the image, and elsewhere 0.
pub(crate) fn windows(program: &mut Program, size: Size) -> Result<Option<Plane>> {
    let Some(valid) = program.validity() else { return Ok(None) };
    let sides = [valid.rows + 1 - size.0, valid.cols + 1 - size.1];
    let stencils = sides.map(|side| Stencil::new(vec![1.0; side], 0, 1, Extension::Constant));
    let count = filter(program, valid, stencils, size)?;
    map(program, size, Expr::from((sides[0] * sides[1]) as f64 - 0.5).less(count)).map(Some)
}

/// `formula` where `valid` is 1 or not given, and elsewhere `otherwise`.
pub(crate) fn only(valid: Option<Plane>, formula: Expr, otherwise: f64) -> Expr {
    match valid {
        Some(valid) => Expr::from(valid).choose(formula, otherwise),
        None => formula,
    }
}

/// A mean over all samples, to which the holes gave nothing, as one over those that are `valid`.
pub(crate) fn per_valid(program: &mut Program, mean: Expr, valid: Option<Plane>) -> Result<Expr> {
    let Some(valid) = valid else { return Ok(mean) };
    let share = reduce(program, Statistic::Mean, valid)?;
    Ok(map(program, (1, 1), mean / share.max(1e-20))?.into())
}

/// The mean, the mean square or the peak of the samples of `plane` that are `valid`.
pub(crate) fn reduce_where(
    program: &mut Program,
    statistic: Statistic,
    plane: Plane,
    valid: Option<Plane>,
) -> Result<Expr> {
    let kept = match valid {
        Some(_) => map(program, plane.size(), only(valid, plane.into(), 0.0))?,
        None => plane,
    };
    let found = reduce(program, statistic, kept)?;
    per_valid(program, found, valid.filter(|_| statistic != Statistic::Peak))
}

/// The mean of a plane of the image's size.
pub(crate) fn mean(program: &mut Program, plane: Plane) -> Result<Expr> {
    reduce_where(program, Statistic::Mean, plane, program.validity())
}
