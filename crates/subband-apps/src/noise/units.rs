//! The units in which the noise is estimated, so that `f32` holds any image's.

use subband_backend::op::{Expr, Reduce, Statistic};
use subband_backend::{Plane, Program, Result};
use subband_signal::robust;

use crate::statistics::outliers::Bulk;
use crate::steps::{map_each, maps, reduce};

/// The unit is at most so many of the image's larger steps between neighbours, which this share of them exceed.
const STEPS: f64 = 256.0;
const STEEP: f64 = 0.02;
/// So many units away, zero tells nothing more of the curve.
const FAR_ZERO: f64 = 16.0;
/// Samples are cut off so many units away, so that their squares have room.
const MOST: f64 = 1e4;

/// The unit is the width of the image's bulk, unless an area of markers has stretched that. Zero stays, for the curve's
/// sake, unless it is far from the bulk.
#[derive(Clone)]
pub(crate) struct Units {
    pub offset: Expr,
    pub scale: Expr,
    /// A level of the bulk, in these units.
    pub base: Expr,
    /// Each plane's minimum and maximum, in its own.
    pub extremes: Vec<[Expr; 2]>,
}

impl Units {
    /// Of `count` planes from `first` on.
    pub fn of(program: &mut Program, first: Plane, count: usize) -> Result<Self> {
        let (bulk, planes) = (Bulk::of(program, first, count)?, first.and_following(count));
        let mut extremes = Vec::new();
        for &plane in &planes {
            let ends = [
                reduce(program, Statistic::Least, plane)?,
                reduce(program, Statistic::Greatest, plane)?,
            ];
            extremes.push(maps(program, (1, 1), ends)?.map(Expr::from));
        }
        // Halves cannot overflow.
        let step =
            |&plane: &Plane| (Expr::from(plane) * 0.5 - Expr::near(plane, [0, 1]) * 0.5).abs();
        let steps = Plane::stacked(&map_each(program, first.size(), planes.iter().map(step))?);
        let ends = program.temporary_plane(1, 2);
        program.push(Reduce::new(
            Statistic::Bulk(robust::rank(steps.samples(), STEEP)),
            steps,
            ends,
        ))?;

        let steep = Expr::from(ends.value.plane(1, 1, 1)) * (2.0 * STEPS);
        let range = extremes
            .iter()
            .fold(Expr::from(0.0), |most, [least, greatest]| most.max(greatest - least));
        let width = bulk.width().choose(bulk.width(), range.choose(&range, 1.0));
        let scale = steep.choose(steep.min(&width), width);
        let nearest = Expr::from(0.0).clamp(&bulk.low, &bulk.high);
        let base = (&nearest / &scale).clamp(-FAR_ZERO, FAR_ZERO);
        let offset = base.abs().less(FAR_ZERO).choose(0.0, nearest - &base * &scale);
        let [offset, scale, base] = maps(program, (1, 1), [offset, scale, base])?.map(Expr::from);
        Ok(Self { offset, scale, base, extremes })
    }

    pub fn level(&self, plane: Plane) -> Expr {
        ((Expr::from(plane) - &self.offset) / &self.scale).clamp(-MOST, MOST)
    }
}
