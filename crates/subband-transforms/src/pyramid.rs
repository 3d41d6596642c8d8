use subband_backend::op::Direction::{Merge, Split};
use subband_backend::op::Separable;
use subband_backend::{Bands, Plane, Program, Result, Transform};
use subband_signal::PyramidFilter;

use crate::levels::{self, check_bands};
use crate::padding::{self, Size};

/// Burt and Adelson's Laplacian pyramid (1983), with the reconstruction of Do and Vetterli's "Framing pyramids" (2003).
///
/// Each scale has one band, the bandpass image. Sides are padded to multiples of `2^scales`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pyramid {
    scales: usize,
    filter: PyramidFilter,
}

impl Pyramid {
    /// A pyramid of 1 to 16 scales with the `9-7` filter.
    pub fn new(scales: usize) -> Self {
        Self { scales, filter: PyramidFilter::default() }
    }

    /// Chooses the filter.
    pub fn with_filter(self, filter: PyramidFilter) -> Self {
        Self { filter, ..self }
    }

    /// The number of scales.
    pub fn scales(&self) -> usize {
        self.scales
    }

    /// The filter.
    pub fn filter(&self) -> PyramidFilter {
        self.filter
    }

    fn padded(&self, size: Size) -> Result<Size> {
        levels::check_count(self.scales, "scales")?;
        padding::admissible(size, 1 << self.scales, 1)
    }
}

impl Transform for Pyramid {
    fn band_sizes(&self, rows: usize, cols: usize) -> Result<Bands<Size>> {
        let (rows, cols) = self.padded((rows, cols))?;
        let size = |scale: usize| (rows >> scale, cols >> scale);
        Ok(Bands::new(Some(size(self.scales)), (0..self.scales).map(|j| vec![size(j)]).collect()))
    }

    fn forward(&self, program: &mut Program, image: Plane, bands: &Bands<Plane>) -> Result<()> {
        check_bands(self, image, bands)?;
        let image = padding::pad(program, image, self.padded(image.size())?)?;
        for (scale, [fine, coarse]) in ladder(program, image, bands).into_iter().enumerate() {
            split(program, self.filter, fine, coarse, bands.scales[scale][0])?;
        }
        Ok(())
    }

    fn inverse(&self, program: &mut Program, bands: &Bands<Plane>, image: Plane) -> Result<()> {
        check_bands(self, image, bands)?;
        padding::cropped(program, image, self.padded(image.size())?, |program, image| {
            for (scale, [fine, coarse]) in
                ladder(program, image, bands).into_iter().enumerate().rev()
            {
                merge(program, self.filter, fine, coarse, bands.scales[scale][0])?;
            }
            Ok(())
        })
    }
}

/// The image and its lowpass at each scale, from `image` down to the lowpass of `bands`.
pub(crate) fn ladder(program: &mut Program, image: Plane, bands: &Bands<Plane>) -> Vec<[Plane; 2]> {
    let mut planes = vec![image];
    for scale in 1..bands.scales.len() {
        planes.push(program.temporary_plane(image.rows >> scale, image.cols >> scale));
    }
    planes.extend(bands.lowpass);
    planes.windows(2).map(|pair| [pair[0], pair[1]]).collect()
}

/// `coarse = down(fine)` and `detail = fine - up(coarse)`.
pub(crate) fn split(
    program: &mut Program,
    filter: PyramidFilter,
    fine: Plane,
    coarse: Plane,
    detail: Plane,
) -> Result<()> {
    program.push(Separable::new(Split, filter.analysis(), fine, vec![coarse]))?;
    program.push(Separable::new(Merge, filter.synthesis(), detail, vec![coarse]).onto(fine, -1.0))
}

/// `fine = detail + up(coarse - down(detail))`. Unlike `detail + up(coarse)`, this discards the
/// part of an edit that no image could have produced.
pub(crate) fn merge(
    program: &mut Program,
    filter: PyramidFilter,
    fine: Plane,
    coarse: Plane,
    detail: Plane,
) -> Result<()> {
    let rest = program.temporary_plane(coarse.rows, coarse.cols);
    program
        .push(Separable::new(Split, filter.analysis(), detail, vec![rest]).onto(coarse, -1.0))?;
    program.push(Separable::new(Merge, filter.synthesis(), fine, vec![rest]).onto(detail, 1.0))
}
