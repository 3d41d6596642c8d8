use std::collections::HashMap;

use subband_backend::op::Direction::{Merge, Split};
use subband_backend::op::{Expr, Map, Stationary, Stencil};
use subband_backend::{
    Band, Bands, Error, Operator, Plane, Program, Result, SampleCheck, Transform,
};
use subband_signal::Extension;
use subband_transforms::{Atrous, Contourlet, Nsct};

use crate::bands::{self, MARGIN};
use crate::checks::{check_amount, check_noise, check_range};
use crate::denoise::stabilise::Ports;
use crate::denoise::threshold::Place;
use crate::denoise::{threshold, volume_wavelets};
use crate::noise::estimate::Estimate;
use crate::noise::model::PlaneNoise;
use crate::steps::{Size, map, planes};
use crate::{DenoiseMethod, Noise, Shrink, Threshold, volumes};

/// A contourlet's bands are small, so launches bound its time on a GPU. One formula can read this many bands' energies.
const BANDS_AT_ONCE: usize = 4;

/// Removes white noise by shrinking a transform's details. Nothing leaves the device on the way.
///
/// The thresholds are Donoho and Johnstone's (1994), and Chang, Yu and Vetterli's BayesShrink (2000).
/// Each plane has its own noise level. Where that is 0, the image comes back bit for bit.
#[derive(Debug, Clone, PartialEq)]
pub struct Denoise {
    domain: Domain,
    levels: usize,
    margin: usize,
    noise: Noise,
    sigma: Option<f64>,
    strength: f64,
    threshold: Threshold,
    shrink: Shrink,
    dims: usize,
}

#[derive(Debug, Clone, PartialEq)]
enum Domain {
    Atrous,
    Contourlet(Contourlet),
    Nsct(Nsct),
}

impl Denoise {
    /// The defaults are 4 levels of the à trous transform, an estimated noise level and soft, local BayesShrink.
    pub fn atrous() -> Self {
        let (threshold, shrink, noise) = Default::default();
        Self {
            domain: Domain::Atrous,
            levels: DenoiseMethod::LEVELS,
            margin: MARGIN,
            noise,
            sigma: None,
            strength: 1.0,
            threshold,
            shrink,
            dims: 2,
        }
    }

    /// The same with a contourlet.
    pub fn contourlet(contourlet: Contourlet) -> Self {
        Self { domain: Domain::Contourlet(contourlet), ..Self::atrous() }
    }

    /// The same with a nonsubsampled contourlet, such as that of depths `[4, 3, 2]`. It goes a band at a time.
    pub fn nsct(nsct: Nsct) -> Self {
        Self { domain: Domain::Nsct(nsct), ..Self::atrous() }
    }

    /// Chooses how many samples, up to 1024, a contourlet of either kind has mirrored around the image. The default is 32.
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

    /// Gives the noise's standard deviation, in the image's units, in place of [`NoiseLevel`](crate::NoiseLevel)'s.
    pub fn with_sigma(self, sigma: f64) -> Self {
        Self { sigma: Some(sigma), ..self }
    }

    /// Scales the noise that it assumes.
    pub fn with_strength(self, strength: f64) -> Self {
        Self { strength, ..self }
    }

    /// Chooses the threshold.
    pub fn with_threshold(self, threshold: Threshold) -> Self {
        Self { threshold, ..self }
    }

    /// Chooses soft or hard shrinking.
    pub fn with_shrink(self, shrink: Shrink) -> Self {
        Self { shrink, ..self }
    }

    /// Chooses 3 to filter a volume as one, which only the à trous transform can. Its wavelet is then Haar's.
    /// The default is 2, which takes each slice alone.
    pub fn with_dims(self, dims: usize) -> Self {
        Self { dims, ..self }
    }

    /// It reconstructs what shrinking removes, and subtracts that from the image. So the last lowpass
    /// is never needed, and rounding errors are of the noise's size and not the image's.
    fn white(
        &self,
        program: &mut Program,
        ports @ Ports { noisy: input, base, output }: Ports,
        sigma: &Expr,
    ) -> Result<()> {
        // The bands have the margin too, and so must what says how much of them is data.
        let valid = program.validity();
        if self.domain != Domain::Atrous && self.threshold == Threshold::Bayes {
            let framed =
                valid.map(|valid| bands::framed(program, valid, self.margin)).transpose()?;
            program.set_validity(framed);
        }
        let noise = match &self.domain {
            Domain::Atrous if self.dims == 3 => {
                let noise = volume_wavelets::removed(
                    program,
                    input,
                    sigma,
                    self.levels,
                    (self.threshold, self.shrink),
                )?;
                return program.push(Map::new([(output, Expr::from(base) - noise)]));
            }
            Domain::Atrous => return self.by_atrous(program, ports, sigma),
            Domain::Nsct(nsct) => {
                let (sizes, gains) = (self.band_sizes(nsct, input)?, nsct.noise_gains()?);
                let framed = bands::framed(program, input, self.margin)?;
                nsct.through_bands(program, framed, &|program, band, plane| {
                    let formula = self.removed(program, (band, plane), (&sizes, &gains), sigma)?;
                    map(program, plane.size(), formula)
                })?
            }
            Domain::Contourlet(contourlet) => {
                let sizes = self.band_sizes(contourlet, input)?;
                let gains = contourlet.noise_gains()?;
                let framed = bands::framed(program, input, self.margin)?;
                self.in_contourlet(program, contourlet, framed, (&sizes, &gains), sigma)?
            }
        };
        program.set_validity(valid);
        program.push(Map::new([(output, Expr::from(base) - bands::unframed(noise, self.margin))]))
    }

    /// The noise in `framed`.
    fn in_contourlet(
        &self,
        program: &mut Program,
        contourlet: &Contourlet,
        framed: Plane,
        facts: (&Bands<Size>, &Bands<f64>),
        sigma: &Expr,
    ) -> Result<Plane> {
        let planes = bands::forward(program, contourlet, framed)?;
        let mut removed = HashMap::new();
        for (scale, planes) in planes.scales.iter().enumerate() {
            let bands =
                Vec::from_iter((0..).map(|k| Band::Detail(scale, k)).zip(planes.iter().copied()));
            let alike = bands.chunk_by(|a, b| a.1.size() == b.1.size());
            for group in alike.flat_map(|alike| alike.chunks(BANDS_AT_ONCE)) {
                let formulas = group.iter().map(|&band| self.removed(program, band, facts, sigma));
                let formulas = formulas.collect::<Result<Vec<_>>>()?;
                let results = program.temporary_planes(&vec![group[0].1.size(); group.len()]);
                program.push(Map::new(results.iter().copied().zip(formulas)))?;
                removed.extend(group.iter().map(|band| band.0).zip(results));
            }
        }
        let lowpass = planes.lowpass.expect("a contourlet has one");
        bands::inverse(program, contourlet, framed.size(), |program, band| {
            removed
                .get(&band)
                .map_or_else(|| map(program, lowpass.size(), 0.0.into()), |&plane| Ok(plane))
        })
    }

    /// The sizes of the bands of `input` with its margin.
    fn band_sizes(&self, transform: &dyn Transform, input: Plane) -> Result<Bands<Size>> {
        let (rows, cols) = input.size();
        transform.band_sizes(rows + 2 * self.margin, cols + 2 * self.margin)
    }

    /// What shrinking removes from a band of either contourlet.
    fn removed(
        &self,
        program: &mut Program,
        (band, plane): (Band, Plane),
        (sizes, gains): (&Bands<Size>, &Bands<f64>),
        sigma: &Expr,
    ) -> Result<Expr> {
        Ok(match (band, gains.get(band), sizes.get(band)) {
            (Band::Detail(scale, _), Some(&gain), Some(&size)) => {
                // Neighbours in a coarse band that is not sampled say little more than one of them.
                let spacing = if matches!(self.domain, Domain::Nsct(_)) { 1 << scale } else { 1 };
                let place = Place { scale, spacing, size, volume: None };
                threshold::removed(
                    program,
                    plane,
                    place,
                    &(sigma * gain),
                    self.threshold,
                    self.shrink,
                )?
            }
            _ => 0.0.into(),
        })
    }

    fn by_atrous(
        &self,
        program: &mut Program,
        Ports { noisy: input, base, output }: Ports,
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
            let place = Place { scale, spacing: 1, size, volume: None };
            let mut removed = |band| {
                threshold::removed(program, band, place, &noise, self.threshold, self.shrink)
            };
            let formulas = [removed(dx)?, removed(dy)?];
            program.push(Map::new(change.into_iter().zip(formulas)))?;
            changes.push(change);
        }

        let mut coarse = None;
        for (scale, [dx, dy]) in changes.into_iter().enumerate().rev() {
            let [smooth, mut across, mut down] = Atrous::stencils(Merge, scale, size);
            // What was removed is subtracted.
            across[0].taps.iter_mut().chain(&mut down[0].taps).for_each(|tap| *tap = -*tap);
            let same = Stencil::new([1.0], 0, 1, Extension::Constant);
            let mut bands = vec![(dx, across), (dy, down)];
            bands.extend(coarse.map(|coarse| (coarse, smooth)));
            bands.extend((scale == 0).then(|| (base, [same.clone(), same])));
            let fine = if scale == 0 { output } else { program.temporary_plane(size.0, size.1) };
            program.push(Stationary::new(Merge, fine, bands))?;
            coarse = Some(fine);
        }
        Ok(())
    }
}

impl Denoise {
    /// Appends its ops, and returns the noise that they remove, which they take for white.
    pub(super) fn push(
        &self,
        program: &mut Program,
        input: Plane,
        output: Plane,
    ) -> Result<Vec<PlaneNoise>> {
        self.output_size(input.rows, input.cols)?;
        self.noise.around(
            program,
            self.sigma,
            [input, output],
            (1, false),
            |program, ports, sigma| {
                let (sigma, found) = match sigma {
                    Some(sigma) => (sigma.clone(), vec![PlaneNoise::white(sigma)]),
                    None => {
                        let found =
                            Estimate::new(program, [ports.base, ports.noisy], 1, self.noise, &[])?
                                .noise();
                        (map(program, (1, 1), found[0].sigma.clone())?.into(), found)
                    }
                };
                self.white(program, ports, &(sigma * self.strength))?;
                Ok(found)
            },
        )
    }
}

impl Operator for Denoise {
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> Result<()> {
        self.push(program, input, output).map(drop)
    }

    fn dims(&self) -> usize {
        self.dims
    }

    fn sample_check(&self) -> Option<SampleCheck> {
        self.noise.sample_check()
    }

    fn output_size(&self, rows: usize, cols: usize) -> Result<(usize, usize)> {
        volumes::check_dims(self.dims)?;
        if self.dims == 3 && self.domain != Domain::Atrous {
            return Err(Error::Invalid(
                "contourlets have two dimensions: a volume takes collaborative or atrous".into(),
            ));
        }
        match &self.domain {
            Domain::Atrous => Atrous::new(self.levels).band_sizes(rows, cols),
            Domain::Contourlet(contourlet) => contourlet.band_sizes(rows, cols),
            Domain::Nsct(nsct) => nsct.band_sizes(rows, cols),
        }?;
        check_noise(self.noise, self.sigma, self.strength)?;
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
