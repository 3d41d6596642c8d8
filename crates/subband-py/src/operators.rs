//! The settings of each application. An argument that is `None` keeps the library's default.
#![allow(clippy::too_many_arguments)]

use std::any::Any;

use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use subband::backend::program_of;
use subband::{
    Atrous, Convolution, Denoise, Edges, Gabor, GaborFilter, Lfad, NoiseLevel, Shape, Slic,
};

use crate::device::Device;
use crate::error::{Result, invalid};
use crate::kernel::{self, Kernel};
use crate::transform::Layout;

/// `settings`, with `value` set if there is one.
pub fn given<S, V>(settings: S, value: Option<V>, set: impl FnMut(S, V) -> S) -> S {
    value.into_iter().fold(settings, set)
}

trait Settings: Any + Send + Sync {
    fn operator(&self) -> &dyn subband::Operator;
}

impl<O: subband::Operator + 'static> Settings for O {
    fn operator(&self) -> &dyn subband::Operator {
        self
    }
}

enum Kind {
    Pictures(Box<dyn Settings>),
    Labels(Slic),
}

#[pyclass(frozen, module = "subband._native")]
pub struct Operator(Kind);

impl Operator {
    fn of(settings: impl Settings) -> Result<Self> {
        Ok(Self(Kind::Pictures(Box::new(settings))))
    }

    pub fn settings<S: Clone + 'static>(&self) -> subband::Result<S> {
        let settings = match &self.0 {
            Kind::Pictures(settings) => (&**settings as &dyn Any).downcast_ref().cloned(),
            Kind::Labels(_) => None,
        };
        settings.ok_or_else(|| invalid("these settings are for another application"))
    }
}

#[pymethods]
impl Operator {
    /// For `(planes, rows, cols)`, with the same of its result.
    fn kernel(
        &self,
        shape: (usize, usize, usize),
        dtype: &str,
        device: Py<Device>,
    ) -> Result<(Kernel, [usize; 3])> {
        let (shape, dtype) = (Shape::from(shape), kernel::dtype(dtype)?);
        let (program, made) = match &self.0 {
            Kind::Pictures(settings) => program_of((**settings).operator(), dtype, shape),
            Kind::Labels(slic) => slic.program(dtype, shape),
        }?;
        Ok((Kernel::new(program, device), [made.batch(), made.rows(), made.cols()]))
    }

    #[staticmethod]
    fn convolution(
        kernel: PyReadonlyArray2<'_, f64>,
        mode: &str,
        boundary: &str,
        method: &str,
    ) -> Result<Self> {
        let convolution = Convolution::new(&kernel.as_array()).with_mode(mode.parse()?);
        Self::of(convolution.with_boundary(boundary.parse()?).with_method(method.parse()?))
    }

    #[staticmethod]
    fn edges(level: usize, low: Option<f64>, high: Option<f64>) -> Result<Self> {
        let edges = given(Edges::new().with_level(level), low, Edges::with_low);
        Self::of(given(edges, high, Edges::with_high))
    }

    #[staticmethod]
    fn noise_level() -> Result<Self> {
        Self::of(NoiseLevel::new())
    }

    #[staticmethod]
    fn shrinking(
        domain: &Layout,
        sigma: Option<f64>,
        noise: &str,
        threshold: Option<&str>,
        shrink: Option<&str>,
        margin: Option<usize>,
    ) -> Result<Self> {
        let atrous = |atrous: Atrous| Denoise::atrous().with_levels(atrous.levels());
        let denoise = (domain.transform().map(atrous))
            .or_else(|| domain.transform().map(Denoise::contourlet))
            .or_else(|| domain.transform().map(Denoise::nsct))
            .ok_or_else(|| invalid("denoising takes an Atrous, a Contourlet or an Nsct"))?;
        let denoise = given(denoise.with_noise(noise.parse()?), sigma, Denoise::with_sigma);
        let denoise =
            given(denoise, threshold.map(str::parse).transpose()?, Denoise::with_threshold);
        let denoise = given(denoise, shrink.map(str::parse).transpose()?, Denoise::with_shrink);
        Self::of(given(denoise, margin, Denoise::with_margin))
    }

    #[staticmethod]
    fn lfad(
        blind: bool,
        sigma: Option<f64>,
        noise: &str,
        lambda_: Option<f64>,
        steps: Option<usize>,
        colour: bool,
        range: Option<[f64; 2]>,
    ) -> Result<Self> {
        let lfad = if blind { Lfad::blind() } else { Lfad::plus() };
        let lfad =
            given(lfad.with_noise(noise.parse()?).with_colour(colour), sigma, Lfad::with_sigma);
        let lfad = given(given(lfad, lambda_, Lfad::with_lambda), steps, Lfad::with_steps);
        Self::of(given(lfad, range, |lfad, [black, white]| lfad.with_range(black, white)))
    }

    #[staticmethod]
    fn slic(
        count: usize,
        step: Option<usize>,
        compactness: f64,
        iterations: usize,
        smooth: bool,
        colour: bool,
        range: Option<[f64; 2]>,
    ) -> Self {
        let slic = step.map_or(Slic::count(count), Slic::step).with_compactness(compactness);
        let slic = slic.with_iterations(iterations).with_smoothing(smooth).with_colour(colour);
        Self(Kind::Labels(given(slic, range, |slic, [black, white]| slic.with_range(black, white))))
    }

    #[staticmethod]
    fn gabor(
        scales: usize,
        orientations: usize,
        frequencies: [f64; 2],
        window: Option<usize>,
        method: &str,
        preset: Option<&str>,
        rank: Option<usize>,
        kernel_size: Option<usize>,
    ) -> Result<Self> {
        let gabor = Gabor::new().with_scales(scales).with_orientations(orientations);
        let gabor =
            gabor.with_frequencies(frequencies[0], frequencies[1]).with_method(method.parse()?);
        let gabor = given(gabor, preset.map(str::parse).transpose()?, Gabor::with_preset);
        let gabor =
            given(given(gabor, rank, Gabor::with_rank), kernel_size, Gabor::with_kernel_size);
        Self::of(match window {
            Some(side) => gabor.with_window(side),
            None => gabor.magnitudes(),
        })
    }

    #[staticmethod]
    fn gabor_filter(
        frequency: f64,
        theta: f64,
        bandwidth: f64,
        sigma_x: Option<f64>,
        sigma_y: Option<f64>,
        n_stds: f64,
        offset: f64,
        boundary: &str,
    ) -> Result<Self> {
        let filter = GaborFilter::scikit_image(frequency, theta).with_bandwidth(bandwidth);
        let filter = given(
            given(filter, sigma_x, GaborFilter::with_sigma_x),
            sigma_y,
            GaborFilter::with_sigma_y,
        );
        Self::of(filter.with_n_stds(n_stds).with_offset(offset).with_boundary(boundary.parse()?))
    }
}
