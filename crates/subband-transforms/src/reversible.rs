use subband_backend::op::Direction::{self, Merge, Split};
use subband_backend::op::Reversible;
use subband_backend::{Bands, DType, Error, Plane, Program, Result, Transform};

use crate::levels::{self, check_bands};
use crate::padding::Size;

/// JPEG 2000's reversible 5/3 wavelet transform, from `i32` to `i32` and back bit for bit.
///
/// It follows annex F of ITU-T T.800. Its directions are those of [`Dwt`](crate::Dwt). There are as many coefficients as samples, except
/// that a side of 1 gets a detail band of zeros.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReversibleDwt {
    levels: usize,
}

impl ReversibleDwt {
    /// 1 to 16 levels.
    pub fn new(levels: usize) -> Self {
        Self { levels }
    }

    /// The number of levels.
    pub fn levels(&self) -> usize {
        self.levels
    }

    fn push(
        &self,
        program: &mut Program,
        direction: Direction,
        image: Plane,
        bands: &Bands<Plane>,
    ) -> Result<()> {
        check_bands(self, image, bands)?;
        if program.dtype() != DType::I32 {
            return Err(Error::Invalid(format!(
                "the reversible transform works on i32, not {}",
                program.dtype()
            )));
        }
        let low_size = |details: &[Plane]| (details[1].rows, details[0].cols);
        for level in levels::in_order(program, direction, image, bands, low_size) {
            program.push(Reversible::new(
                direction,
                level.fine,
                std::array::from_fn(|k| level.bands[k]),
            ))?;
        }
        Ok(())
    }
}

impl Transform for ReversibleDwt {
    fn band_sizes(&self, rows: usize, cols: usize) -> Result<Bands<Size>> {
        levels::check_count(self.levels, "levels")?;
        let (mut size, mut scales) = ((rows, cols), Vec::new());
        for _ in 0..self.levels {
            let [low, details @ ..] = Reversible::band_sizes(size);
            scales.push(details.to_vec());
            size = low;
        }
        Ok(Bands::new(Some(size), scales))
    }

    fn forward(&self, program: &mut Program, image: Plane, bands: &Bands<Plane>) -> Result<()> {
        self.push(program, Split, image, bands)
    }

    fn inverse(&self, program: &mut Program, bands: &Bands<Plane>, image: Plane) -> Result<()> {
        self.push(program, Merge, image, bands)
    }
}
