//! A transform inside an operator's program, with a mirrored margin against its wrapping.

use subband_backend::op::{Expr, Gather, Stencil};
use subband_backend::{Band, Bands, Error, Plane, Program, Result, Transform};
use subband_signal::Extension;

use crate::steps::{Size, filter};

/// Enough that what wraps round has died away.
pub(crate) const MARGIN: usize = 32;

/// The image with `margin` mirrored samples on every side.
pub(crate) fn framed(program: &mut Program, picture: Plane, margin: usize) -> Result<Plane> {
    if margin == 0 {
        return Ok(picture);
    }
    let shift = Stencil::new([1.0], -(margin as i64), 1, Extension::Symmetric);
    filter(
        program,
        picture,
        [shift.clone(), shift],
        (picture.rows + 2 * margin, picture.cols + 2 * margin),
    )
}

pub(crate) fn unframed(picture: Plane, margin: usize) -> Expr {
    Expr::near(picture, [margin as i32; 2])
}

fn declare(program: &mut Program, sizes: &Bands<Size>) -> Bands<Plane> {
    let lowpass = sizes.lowpass.map(|(rows, cols)| program.temporary_plane(rows, cols));
    let scale = |sizes: &Vec<Size>| program.temporary_planes(sizes);
    Bands::new(lowpass, sizes.scales.iter().map(scale).collect())
}

pub(crate) fn forward(
    program: &mut Program,
    transform: &dyn Transform,
    picture: Plane,
) -> Result<Bands<Plane>> {
    if transform.dims() != 2 {
        return Err(Error::Invalid(format!(
            "this takes a transform of two dimensions, not of {}",
            transform.dims()
        )));
    }
    let bands = declare(program, &transform.band_sizes(picture.rows, picture.cols)?);
    transform.forward(program, picture, &bands).map(|()| bands)
}

/// The image of `size` whose bands `make` makes, one at a time.
pub(crate) fn inverse(
    program: &mut Program,
    transform: &dyn Transform,
    size: Size,
    mut make: impl FnMut(&mut Program, Band) -> Result<Plane>,
) -> Result<Plane> {
    let mut bands =
        declare(program, &Bands::new(None, transform.band_sizes(size.0, size.1)?.scales));
    for (scale, planes) in bands.scales.iter().enumerate() {
        let made = (0..planes.len())
            .map(|k| make(program, Band::Detail(scale, k)))
            .collect::<Result<Vec<_>>>()?;
        program.push(Gather::copying(made.into_iter().zip(planes.iter().copied())))?;
    }
    if transform.band_sizes(size.0, size.1)?.lowpass.is_some() {
        bands.lowpass = Some(make(program, Band::Lowpass)?);
    }
    let picture = program.temporary_plane(size.0, size.1);
    transform.inverse(program, &bands, picture).map(|()| picture)
}
