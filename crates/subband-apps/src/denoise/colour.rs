//! A given standard deviation, shared out among the channels of a colour image.

use subband_backend::op::Expr;
use subband_backend::{Plane, Program, Result};

use crate::noise::difference;
use crate::steps::maps;

/// A colour difference with less than this share of the expected noise shows that the channels share theirs.
const SHARED: f64 = 0.7;

/// The standard deviations in the brightness and two colour differences, if each channel has `sigma`. Each mixture comes with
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
        found.push(difference::estimate(program, plane)? / length);
    }
    // Texture raises the brightness's estimate, and a user may overstate sigma.
    let expected = found[0].min(sigma);
    let [first, second] =
        [&found[1], &found[2]].map(|own| own.less(&expected * SHARED).choose(own / &expected, 1.0));
    let brightness = (Expr::from(3.0) - &first * &first - &second * &second).sqrt();
    Ok(maps(program, (1, 1), [brightness, first, second].map(|share| share * sigma))?
        .map(Expr::from))
}
