//! The settings of each job. An argument that is `None` keeps the library's default.
#![allow(clippy::too_many_arguments)]

use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use subband::backend::program_of;
use subband::{
    Convolution, DenoiseMethod, Denoiser, Edges, Fusion, FusionMethod, Gabor, GaborFilter, Inverse,
    NoiseLevel, Segmentation, Shape, Slic,
};

use crate::arrays::Picture;
use crate::device::Device;
use crate::error::{Result, invalid};
use crate::kernel::{self, Kernel};
use crate::transform::{Layout, Unsized};

/// `settings`, with `value` set if there is one.
fn given<S, V>(settings: S, value: Option<V>, set: impl FnOnce(S, V) -> S) -> S {
    match value {
        Some(value) => set(settings, value),
        None => settings,
    }
}

fn parsed<T: std::str::FromStr<Err = subband::Error>>(
    name: Option<&str>,
) -> subband::Result<Option<T>> {
    name.map(str::parse).transpose()
}

pub enum Kind {
    Forward(subband::Layout),
    Inverse(Inverse),
    Convolution(Convolution),
    Edges(Edges),
    NoiseLevel(NoiseLevel),
    Denoiser(Denoiser),
    Fusion(Fusion),
    Gabor(Gabor),
    GaborFilter(GaborFilter),
    Segmentation(Segmentation),
    Slic(Slic),
}

#[pyclass(frozen, module = "subband._native")]
pub struct Job(pub Kind);

/// A method's name, or a transform.
#[derive(FromPyObject)]
enum Method<'py> {
    Named(String),
    Own(PyRef<'py, Layout>),
}

#[pymethods]
impl Job {
    /// Its program for such an image, to run where that is, with the planes, rows and columns of its result.
    fn kernel(
        &self,
        picture: Picture,
        dtype: &str,
        device: Py<Device>,
    ) -> Result<(Kernel, [usize; 3])> {
        let (description, dtype) = (picture.description()?, kernel::dtype(dtype)?);
        let (shape, origin): (Shape, _) = (description.shape, &description.origin);
        let (program, made) = match &self.0 {
            Kind::Convolution(convolution) => program_of(convolution, dtype, shape),
            Kind::Edges(edges) => program_of(edges, dtype, shape),
            Kind::NoiseLevel(estimator) => program_of(estimator, dtype, shape),
            Kind::Denoiser(denoiser) => program_of(&denoiser.operator(origin)?, dtype, shape),
            Kind::Gabor(gabor) => program_of(gabor, dtype, shape),
            Kind::GaborFilter(filter) => program_of(filter, dtype, shape),
            Kind::Slic(slic) => slic.suited_to(origin).program(dtype, shape),
            _ => Err(invalid("this job runs only in a session")),
        }?;
        Ok((Kernel::new(program, device), [made.batch(), made.rows(), made.cols()]))
    }

    #[staticmethod]
    fn forward(layout: &Layout) -> Self {
        Self(Kind::Forward(layout.layout.clone()))
    }

    #[staticmethod]
    fn inverse() -> Self {
        Self(Kind::Inverse(Inverse::new()))
    }

    #[staticmethod]
    fn convolution(
        kernel: PyReadonlyArray2<'_, f64>,
        mode: &str,
        boundary: &str,
        method: &str,
    ) -> Result<Self> {
        let convolution = Convolution::new(&kernel.as_array()).with_mode(mode.parse()?);
        Ok(Self(Kind::Convolution(
            convolution
                .with_boundary(Convolution::boundary_named(boundary)?)
                .with_method(method.parse()?),
        )))
    }

    #[staticmethod]
    fn edges(level: usize, low: Option<f64>, high: Option<f64>) -> Self {
        let edges = given(Edges::new().with_level(level), low, Edges::with_low);
        Self(Kind::Edges(given(edges, high, Edges::with_high)))
    }

    #[staticmethod]
    fn noise_level(noise: &str, colour: bool) -> Result<Self> {
        Ok(Self(Kind::NoiseLevel(NoiseLevel::new().with_noise(noise.parse()?).with_colour(colour))))
    }

    #[staticmethod]
    fn denoiser(
        method: Option<Method<'_>>,
        sigma: Option<f64>,
        noise: &str,
        strength: Option<f64>,
        preset: Option<&str>,
        range: Option<[f64; 2]>,
        lambda_: Option<f64>,
        steps: Option<usize>,
        threshold: Option<&str>,
        shrink: Option<&str>,
        margin: Option<usize>,
        dims: usize,
    ) -> Result<Self> {
        let mut denoiser = Denoiser::new(match &method {
            None => DenoiseMethod::default(),
            Some(Method::Named(name)) => name.parse()?,
            Some(Method::Own(domain)) => (domain.transform().map(DenoiseMethod::Atrous))
                .or_else(|| domain.transform().map(DenoiseMethod::Contourlet))
                .or_else(|| domain.transform().map(DenoiseMethod::Nsct))
                .ok_or_else(|| invalid("denoising takes an Atrous, a Contourlet or an Nsct"))?,
        });
        denoiser.sigma = sigma;
        denoiser.noise = noise.parse()?;
        denoiser.strength = strength;
        denoiser.preset = parsed(preset)?;
        denoiser.range = range;
        denoiser.lambda = lambda_;
        denoiser.steps = steps;
        denoiser.threshold = parsed(threshold)?;
        denoiser.shrink = parsed(shrink)?;
        denoiser.margin = margin;
        denoiser.dims = Some(dims);
        if method.is_some() && *denoiser.chosen_method() != denoiser.method {
            return Err(invalid(
                "value_range, lambda_ and steps are settings of the method 'lfad'",
            )
            .into());
        }
        denoiser.check()?;
        Ok(Self(Kind::Denoiser(denoiser)))
    }

    #[staticmethod]
    fn fusion(method: Method<'_>, details: &str, lowpass: &str, scale: &str) -> Result<Self> {
        let fusion = match method {
            Method::Named(name) => Fusion::named(name.parse::<FusionMethod>()?, Fusion::DEPTHS)?,
            Method::Own(domain) => Fusion::new(Unsized(domain.layout.clone())),
        };
        let fusion = fusion.with_details(details.parse()?).with_lowpass(lowpass.parse()?);
        Ok(Self(Kind::Fusion(fusion.with_scale(scale.parse()?))))
    }

    #[staticmethod]
    fn slic(
        count: usize,
        step: Option<usize>,
        compactness: f64,
        iterations: usize,
        smooth: bool,
        range: Option<[f64; 2]>,
    ) -> Self {
        let slic = step.map_or(Slic::count(count), Slic::step).with_compactness(compactness);
        let slic = slic.with_iterations(iterations).with_smoothing(smooth);
        Self(Kind::Slic(given(slic, range, |slic, [black, white]| slic.with_range(black, white))))
    }

    /// Segmentation by the features of this Gabor job.
    fn segmentation(&self, regions: usize, seed: u64) -> Result<Self> {
        let Kind::Gabor(gabor) = &self.0 else { return Err(invalid("it is no Gabor job").into()) };
        Ok(Self(Kind::Segmentation(
            Segmentation::new(regions).with_features(gabor.clone()).with_seed(seed),
        )))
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
        Ok(Self(Kind::Gabor(match window {
            Some(side) => gabor.with_window(side),
            None => gabor.magnitudes(),
        })))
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
        Ok(Self(Kind::GaborFilter(
            filter
                .with_n_stds(n_stds)
                .with_offset(offset)
                .with_boundary(Convolution::boundary_named(boundary)?),
        )))
    }
}
