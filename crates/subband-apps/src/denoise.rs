use subband_backend::op::Direction::{Merge, Split};
use subband_backend::op::{Map, Stationary, Stencil};
use subband_backend::{Operator, Plane, Program, Result, Transform};
use subband_signal::Extension;
use subband_transforms::Atrous;

use crate::steps::{check_amount, planes};
use crate::{Shrink, Threshold, noise, shrink};

/// Removes white noise by shrinking a transform's details. Nothing leaves the device on the way.
///
/// Each plane has its own noise level. Where that is 0, the picture comes back bit for bit.
#[derive(Debug, Clone, PartialEq)]
pub struct Denoise {
    levels: usize,
    sigma: Option<f64>,
    threshold: Threshold,
    shrink: Shrink,
}

impl Denoise {
    /// With 4 levels of the à trous transform, an estimated noise level and soft, local BayesShrink.
    pub fn atrous() -> Self {
        Self { levels: 4, sigma: None, threshold: Threshold::default(), shrink: Shrink::default() }
    }

    /// Chooses 1 to 16 levels.
    pub fn with_levels(self, levels: usize) -> Self {
        Self { levels, ..self }
    }

    /// Gives the noise's deviation, in the picture's units, in place of [`NoiseLevel`](crate::NoiseLevel)'s.
    pub fn with_sigma(self, sigma: f64) -> Self {
        Self { sigma: Some(sigma), ..self }
    }

    /// Chooses the threshold.
    pub fn with_threshold(self, threshold: Threshold) -> Self {
        Self { threshold, ..self }
    }

    /// Chooses soft or hard shrinking.
    pub fn with_shrink(self, shrink: Shrink) -> Self {
        Self { shrink, ..self }
    }
}

impl Operator for Denoise {
    /// It reconstructs what shrinking removes, and subtracts that from the picture. So the last lowpass
    /// is never needed, and rounding errors are of the noise's size and not the picture's.
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> Result<()> {
        let size = self.output_size(input.rows, input.cols)?;
        let sigma = match self.sigma {
            Some(sigma) => sigma.into(),
            None => noise::estimate(program, input)?,
        };
        let (mut fine, mut changes) = (input, Vec::new());
        for (scale, gain) in Atrous::new(self.levels).noise_gains()?.into_iter().enumerate() {
            let ([dx, dy], [smooth, across, down]) =
                (planes(program, size), Atrous::stencils(Split, scale, size));
            let coarse = (scale + 1 < self.levels).then(|| program.temporary_plane(size.0, size.1));
            let bands =
                coarse.map(|coarse| (coarse, smooth)).into_iter().chain([(dx, across), (dy, down)]);
            program.push(Stationary::new(Split, fine, bands.collect()))?;
            fine = coarse.unwrap_or(fine);

            let (noise, change) = (&sigma * gain, planes::<2>(program, size));
            let mut removed =
                |band| shrink::removed(program, band, &noise, self.threshold, self.shrink);
            let formulas = [removed(dx)? * -1.0, removed(dy)? * -1.0];
            program.push(Map::new(change.into_iter().zip(formulas)))?;
            changes.push(change);
        }

        let mut coarse = None;
        for (scale, [dx, dy]) in changes.into_iter().enumerate().rev() {
            let [smooth, across, down] = Atrous::stencils(Merge, scale, size);
            let same = Stencil::new([1.0], 0, 1, Extension::Constant);
            let mut bands = vec![(dx, across), (dy, down)];
            bands.extend(coarse.map(|coarse| (coarse, smooth)));
            bands.extend((scale == 0).then(|| (input, [same.clone(), same])));
            let fine = if scale == 0 { output } else { program.temporary_plane(size.0, size.1) };
            program.push(Stationary::new(Merge, fine, bands))?;
            coarse = Some(fine);
        }
        Ok(())
    }

    fn output_size(&self, rows: usize, cols: usize) -> Result<(usize, usize)> {
        Atrous::new(self.levels).band_sizes(rows, cols)?;
        check_amount("sigma", self.sigma)?;
        if let Threshold::Sigmas(times) = self.threshold {
            check_amount("the threshold", Some(times))?;
        }
        Ok((rows, cols))
    }
}
