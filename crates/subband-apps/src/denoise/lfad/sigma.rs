//! The noise's deviation, from the flatter half of a picture, with the mask of Immerkær's "Fast noise variance
//! estimation" (1996).

use subband_backend::op::{Expr, Statistic};
use subband_backend::{Plane, Program, Result};

use crate::statistics::{noise, valid};
use crate::steps::{maps, reduce};

/// The median magnitude of the second difference along both axes, for noise of deviation 1.
const UNIT_MEDIAN: f64 = 6.0 * 0.6745;
/// A colour difference with less than this share of the expected noise shows that the channels share theirs.
const SHARED: f64 = 0.7;

/// The deviations in the brightness and two colour differences, if each channel has `sigma`. Each mixture comes with
/// the length of its weights.
///
/// Gray that was saved as RGB has all its noise in the brightness, and JPEG or demosaicing move much of it there. The
/// mixtures are orthogonal, so the variance that the differences lack is the brightness's.
pub(super) fn share_out(
    program: &mut Program,
    sigma: &Expr,
    mixtures: [(Plane, f64); 3],
) -> Result<[Expr; 3]> {
    let mut found = Vec::new();
    for (plane, length) in mixtures {
        found.push(noise::estimate(program, plane)? / length);
    }
    // Texture raises the brightness's estimate, and a user may overstate sigma.
    let expected = found[0].min(sigma);
    let [first, second] =
        [&found[1], &found[2]].map(|own| own.less(&expected * SHARED).choose(own / &expected, 1.0));
    let brightness = (Expr::from(3.0) - &first * &first - &second * &second).sqrt();
    Ok(maps(program, (1, 1), [brightness, first, second].map(|share| share * sigma))?
        .map(Expr::from))
}

/// Constant blocks, such as black bars and blown highlights, are left out. If they are most of the picture, it is 0.
pub(super) fn estimate(program: &mut Program, picture: Plane) -> Result<Expr> {
    if picture.rows.min(picture.cols) < 3 {
        return Ok(0.0.into());
    }
    let (interior, at) =
        ((picture.rows - 2, picture.cols - 2), |row, col| Expr::near(picture, [row, col]));
    let [top, middle, bottom] = [0, 1, 2].map(|row| [0, 1, 2].map(|col| at(row, col)));
    let smooth = |[a, b, c]: [Expr; 3]| a + c + b * 2.0;
    let bend = |[a, b, c]: [Expr; 3]| a + c - b * 2.0;
    let rows = [top, middle, bottom];
    let down = smooth(rows[2].clone()) - smooth(rows[0].clone());
    let across = smooth(rows.clone().map(|[left, _, right]| right - left));
    let spread = rows
        .as_flattened()
        .iter()
        .map(|sample| (sample - &rows[1][1]).abs())
        .reduce(|a, b| a.max(b));
    let whole = valid::windows(program, interior)?;
    let live = valid::only(whole, Expr::from(0.0).less(spread.unwrap_or(0.0.into())), 0.0);
    // A median leaves out what is negative.
    let slope = live.choose(down.abs() + across.abs(), -1.0);
    let [slope, residue, live] =
        maps(program, interior, [slope, bend(rows.map(bend)).abs(), live])?;

    let steep = reduce(program, Statistic::Median, slope)?.less(slope);
    let [flat] =
        maps(program, interior, [steep.choose(-1.0, Expr::from(live).choose(residue, -1.0))])?;
    let (median, share) =
        (reduce(program, Statistic::Median, flat)?, reduce(program, Statistic::Mean, live)?);
    let share = valid::per_valid(program, share, whole)?;
    // Halfway to the next share that there can be, so that rounding does not decide.
    let quarter = ((live.samples() / 4) as f64 + 0.5) / live.samples() as f64;
    Ok(share.less(quarter).choose(0.0, median / UNIT_MEDIAN))
}
