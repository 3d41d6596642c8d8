//! The noise of a volume, from Haar's wavelet by the à trous algorithm.

use subband_backend::op::AxisBank;
use subband_backend::op::Direction::{Merge, Split};
use subband_backend::op::Expr;
use subband_backend::{Plane, Program, Result, Shrink};
use subband_signal::Extension;
use subband_transforms::axes;

use super::threshold::{self, Place, Threshold};
use crate::steps::map;

/// What shrinking removes from `volume`, whose noise has the deviation `sigma`.
///
/// A band has every coefficient that touches its mirrored parent, so the transposed filters invert it exactly.
pub(super) fn removed(
    program: &mut Program,
    volume: Plane,
    sigma: &Expr,
    levels: usize,
    (threshold, shrink): (Threshold, Shrink),
) -> Result<Plane> {
    let haar = |scale: usize, extension| {
        AxisBank::dilated(vec![vec![0.5, 0.5], vec![-0.5, 0.5]], -1 << scale, 1 << scale, extension)
    };
    let sides = axes::sides_of(program, volume);
    // A filter that is longer than every side would only see the mirror.
    let levels = levels.min(sides.iter().max().map_or(1, |side| side.ilog2().max(1) as usize));
    let sides_at = |level: usize| [0, 1, 2].map(|axis| sides[axis] + (1 << level) - 1);
    let (mut fine, mut changes) = (volume, Vec::new());
    for scale in 0..levels {
        let wide = sides_at(scale + 1);
        let bands = [(); 8].map(|()| axes::temporary(program, volume, &wide));
        axes::push_level(
            program,
            Split,
            &haar(scale, Extension::Symmetric),
            (fine, &sides_at(scale)),
            (&bands, &wide),
        )?;
        let noise = sigma * 8f64.powi(-1 - scale as i32).sqrt();
        let place = Place { scale, spacing: 1, size: bands[0].size(), volume: Some(wide) };
        let change = |&band: &Plane| {
            let formula = threshold::removed(program, band, place, &noise, threshold, shrink)?;
            map(program, place.size, formula)
        };
        changes.push(bands[1..].iter().map(change).collect::<Result<Vec<_>>>()?);
        fine = bands[0];
    }
    let mut coarse = map(program, fine.size(), 0.0.into())?;
    for (scale, details) in changes.into_iter().enumerate().rev() {
        let (bands, own) = ([&[coarse], &details[..]].concat(), sides_at(scale));
        coarse = axes::temporary(program, volume, &own);
        axes::push_level(
            program,
            Merge,
            &haar(scale, Extension::Zero),
            (coarse, &own),
            (&bands, &sides_at(scale + 1)),
        )?;
    }
    Ok(coarse)
}
