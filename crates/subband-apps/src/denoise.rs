use subband_backend::op::Direction::{Merge, Split};
use subband_backend::op::{Expr, Map, Stationary, Stencil};
use subband_backend::{Band, Bands, Operator, Plane, Program, Result, Transform};
use subband_signal::Extension;
use subband_transforms::{Atrous, Contourlet, Nsct};

use crate::bands::{self, MARGIN};
use crate::checks::{check_amount, check_range};
use crate::steps::{map, planes};
use crate::{Noise, Shrink, Threshold, noise, shrink};

/// Removes white noise by shrinking a transform's details. Nothing leaves the device on the way.
///
/// Each plane has its own noise level. Where that is 0, the picture comes back bit for bit.
#[derive(Debug, Clone, PartialEq)]
pub struct Denoise {
    domain: Domain,
    levels: usize,
    margin: usize,
    noise: Noise,
    sigma: Option<f64>,
    threshold: Threshold,
    shrink: Shrink,
}

#[derive(Debug, Clone, PartialEq)]
enum Domain {
    Atrous,
    Contourlet(Contourlet),
    Nsct(Nsct),
}

impl Denoise {
    /// With 4 levels of the à trous transform, an estimated noise level and soft, local BayesShrink.
    pub fn atrous() -> Self {
        let (threshold, shrink, noise) = Default::default();
        Self {
            domain: Domain::Atrous,
            levels: 4,
            margin: MARGIN,
            noise,
            sigma: None,
            threshold,
            shrink,
        }
    }

    /// The same with a contourlet. The periodic boundary has no seam.
    pub fn contourlet(contourlet: Contourlet) -> Self {
        Self { domain: Domain::Contourlet(contourlet), ..Self::atrous() }
    }

    /// The same with a nonsubsampled contourlet, such as the wedge tree of depths `[4, 3, 2]`. It goes a band at a time.
    pub fn nsct(nsct: Nsct) -> Self {
        Self { domain: Domain::Nsct(nsct), ..Self::atrous() }
    }

    /// Chooses how many samples, up to 1024, a contourlet of either kind has mirrored around the picture. The default is 32.
    pub fn with_margin(self, margin: usize) -> Self {
        Self { margin, ..self }
    }

    /// Chooses the kind of noise.
    pub fn with_noise(self, noise: Noise) -> Self {
        Self { noise, ..self }
    }

    /// Chooses 1 to 16 levels of the à trous transform.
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

    /// It reconstructs what shrinking removes, and subtracts that from the picture. So the last lowpass
    /// is never needed, and rounding errors are of the noise's size and not the picture's.
    fn white(
        &self,
        program: &mut Program,
        [input, output]: [Plane; 2],
        sigma: Option<Expr>,
    ) -> Result<()> {
        let sigma = match sigma {
            Some(sigma) => sigma,
            None => noise::estimate(program, input)?,
        };
        // Neighbours in a coarse band that is not sampled say little more than one of them.
        let dilates = matches!(self.domain, Domain::Nsct(_));
        let removed = |program: &mut Program, gains: &Bands<f64>, band: Band, plane: Plane| {
            let formula = match (band, gains.get(band)) {
                (Band::Detail(scale, _), Some(&gain)) => shrink::removed(
                    program,
                    plane,
                    [scale, if dilates { 1 << scale } else { 1 }],
                    &(&sigma * gain),
                    self.threshold,
                    self.shrink,
                )?,
                _ => 0.0.into(),
            };
            map(program, plane.size(), formula)
        };
        let noise = match &self.domain {
            Domain::Atrous => return self.by_atrous(program, [input, output], &sigma),
            Domain::Nsct(nsct) => {
                let (framed, gains) =
                    (bands::framed(program, input, self.margin)?, nsct.noise_gains()?);
                nsct.through_bands(program, framed, &|program, band, plane| {
                    removed(program, &gains, band, plane)
                })?
            }
            Domain::Contourlet(contourlet) => {
                let (framed, gains) =
                    (bands::framed(program, input, self.margin)?, contourlet.noise_gains()?);
                let planes = bands::forward(program, contourlet, framed)?;
                bands::inverse(program, contourlet, framed.size(), |program, band| {
                    removed(
                        program,
                        &gains,
                        band,
                        *planes.get(band).expect("both have the transform's bands"),
                    )
                })?
            }
        };
        program.push(Map::new([(output, Expr::from(input) - bands::unframed(noise, self.margin))]))
    }

    fn by_atrous(
        &self,
        program: &mut Program,
        [input, output]: [Plane; 2],
        sigma: &Expr,
    ) -> Result<()> {
        let size = input.size();
        let (mut fine, mut changes) = (input, Vec::new());
        let gains = Atrous::new(self.levels).noise_gains()?.scales;
        for (scale, gain) in gains.iter().map(|bands| bands[0]).enumerate() {
            let ([dx, dy], [smooth, across, down]) =
                (planes(program, size), Atrous::stencils(Split, scale, size));
            let coarse = (scale + 1 < self.levels).then(|| program.temporary_plane(size.0, size.1));
            let bands =
                coarse.map(|coarse| (coarse, smooth)).into_iter().chain([(dx, across), (dy, down)]);
            program.push(Stationary::new(Split, fine, bands.collect()))?;
            fine = coarse.unwrap_or(fine);

            let (noise, change) = (sigma * gain, planes::<2>(program, size));
            let mut removed = |band| {
                shrink::removed(program, band, [scale, 1], &noise, self.threshold, self.shrink)
            };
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
}

impl Operator for Denoise {
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> Result<()> {
        self.output_size(input.rows, input.cols)?;
        self.noise.around(program, self.sigma, [input, output], 1, |program, planes, sigma| {
            self.white(program, planes, sigma)
        })
    }

    fn output_size(&self, rows: usize, cols: usize) -> Result<(usize, usize)> {
        match &self.domain {
            Domain::Atrous => Atrous::new(self.levels).band_sizes(rows, cols),
            Domain::Contourlet(contourlet) => contourlet.band_sizes(rows, cols),
            Domain::Nsct(nsct) => nsct.band_sizes(rows, cols),
        }?;
        check_amount("sigma", self.sigma)?;
        check_range("the margin", self.margin, 0..=1024)?;
        let times = match self.threshold {
            Threshold::Sigmas(times) => [times; 2],
            Threshold::Stepped(finest, rest) => [finest, rest],
            _ => [0.0; 2],
        };
        times
            .into_iter()
            .try_for_each(|times| check_amount("the threshold", Some(times)))
            .map(|()| (rows, cols))
    }
}
