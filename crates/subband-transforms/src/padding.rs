//! Sizes that a transform admits, and the mirror padding that reaches them.

use subband_backend::op::Resize;
use subband_backend::{Error, Plane, Program, Result};

pub(crate) type Size = (usize, usize);

/// Padding may reach this many samples, or 16 times the image's if that is more.
const FREE_PADDING: usize = 1 << 24;

/// The least size from `size` up whose sides are multiples of `multiple` and congruent modulo
/// `modulus`. Both are powers of two. Of equal areas, the one with fewer rows wins.
pub(crate) fn admissible(size: Size, multiple: usize, modulus: usize) -> Result<Size> {
    if size.0.max(size.1) > usize::MAX / 4 {
        return Err(Error::Invalid(format!("{}x{} is too large", size.0, size.1)));
    }
    let modulus = modulus.max(multiple);
    let (rows, cols) = (size.0.next_multiple_of(multiple), size.1.next_multiple_of(multiple));
    let taller = (rows + cols.wrapping_sub(rows) % modulus, cols);
    let wider = (rows, cols + rows.wrapping_sub(cols) % modulus);
    let padded = if area(taller) < area(wider) { taller } else { wider };
    check_growth(size, padded, "scales and depths", "fewer scales or smaller depths")
        .map(|()| padded)
}

fn area((rows, cols): Size) -> usize {
    rows.saturating_mul(cols)
}

/// Refuses padding out of all proportion, which the settings called `cause` ask for.
pub(crate) fn check_growth(size: Size, padded: Size, cause: &str, remedy: &str) -> Result<()> {
    if area(padded) <= FREE_PADDING.max(area(size).saturating_mul(16)) {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "these {cause} would pad a {}x{} image to {}x{}: choose {remedy}",
        size.0, size.1, padded.0, padded.1
    )))
}

/// `image`, or a copy of it padded to `size`.
pub(crate) fn pad(program: &mut Program, image: Plane, size: Size) -> Result<Plane> {
    if image.size() == size {
        return Ok(image);
    }
    let padded = program.temporary_plane(size.0, size.1);
    program.push(Resize::new(image, padded))?;
    Ok(padded)
}

/// Has `build` write a plane of `size`, and crops that to `image`.
pub(crate) fn cropped(
    program: &mut Program,
    image: Plane,
    size: Size,
    build: impl FnOnce(&mut Program, Plane) -> Result<()>,
) -> Result<()> {
    if image.size() == size {
        return build(program, image);
    }
    let padded = program.temporary_plane(size.0, size.1);
    build(program, padded)?;
    program.push(Resize::new(padded, image))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_search() {
        for (multiple, modulus) in [(2, 1), (2, 4), (8, 4), (8, 16), (4, 8)] {
            for size in (1..40).flat_map(|rows| (1..40).map(move |cols| (rows, cols))) {
                let best = (size.0..80)
                    .flat_map(|rows| (size.1..80).map(move |cols| (rows, cols)))
                    .filter(|(r, c)| {
                        r % multiple == 0 && c % multiple == 0 && r % modulus == c % modulus
                    })
                    .min_by_key(|&(rows, cols)| (rows * cols, rows));
                assert_eq!(admissible(size, multiple, modulus).ok(), best);
            }
        }
    }
}
