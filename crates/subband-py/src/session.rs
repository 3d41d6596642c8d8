//! The library's session, for one thread at a time.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use subband::io::{self, CoefficientFile};
use subband::ndarray::{Array2, Axis};
use subband::{
    DType, DenoiseMethod, EdgePoint, EdgePoints, Fuse, Moments, Oracle, SampleType, Sink, Source,
};

use crate::arrays::{ArraySink, ArraySource, Raised};
use crate::device::Device;
use crate::error::{Result, invalid};
use crate::jobs::{Job, Kind};
use crate::kernel;

/// What stops a call from another thread.
#[pyclass(frozen, module = "subband._native")]
#[derive(Default)]
pub struct Cancellation(pub subband::Cancellation);

#[pymethods]
impl Cancellation {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn cancel(&self) {
        self.0.cancel();
    }
}

#[pyclass(frozen, module = "subband._native")]
pub struct Session {
    session: Mutex<subband::Session>,
    cancellation: subband::Cancellation,
    device: Py<Device>,
    bytes: AtomicUsize,
}

#[pymethods]
impl Session {
    /// The second device is for float64.
    #[new]
    fn new(device: Py<Device>, wide: &Device, limit: Option<usize>) -> Result<Self> {
        let mut session = device.get().with(|on| Ok(subband::Session::new().with_device(on)))?;
        session = wide.with(|on| Ok(session.with_device_for(DType::F64, on)))?;
        if let Some(limit) = limit {
            session = session.with_memory_limit(limit);
        }
        Ok(Self {
            cancellation: session.cancellation(),
            session: session.into(),
            device,
            bytes: 0.into(),
        })
    }

    #[getter]
    fn cancellation(&self) -> Cancellation {
        Cancellation(self.cancellation.clone())
    }

    /// The memory that its plans hold.
    #[getter]
    fn nbytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }

    /// A source is an array's other half, or the path of a coefficient file. So is `target`. Any sources after the
    /// first are those to fuse with it, or the oracle's clean image.
    fn run(
        &self,
        job: &Job,
        sources: Vec<Bound<'_, PyAny>>,
        target: Bound<'_, PyAny>,
        dtype: Option<&str>,
    ) -> Result<()> {
        let raised = &Raised::default();
        let mut sink: Box<dyn Sink> = match target.extract::<PathBuf>() {
            Ok(path) => Box::new(io::create(path)?),
            Err(_) => Box::new(ArraySink::new(&target, raised)),
        };
        self.with(target.py(), &sources, (dtype, raised), &mut |session, sources| {
            let (fuse, oracle);
            let job: &dyn subband::Job = match (&job.0, &sources[1..]) {
                (Kind::Forward(job), _) => job,
                (Kind::Inverse(job), _) => job,
                (Kind::Convolution(job), _) => job,
                (Kind::Edges(job), _) => job,
                (Kind::NoiseLevel(job), _) => job,
                (Kind::Gabor(job), _) => job,
                (Kind::GaborFilter(job), _) => job,
                (Kind::Segmentation(job), _) => job,
                (Kind::Slic(job), _) => job,
                (Kind::Denoiser(job), []) => job,
                (Kind::Denoiser(denoiser), &[clean, ..])
                    if denoiser.method == DenoiseMethod::LfadOracle =>
                {
                    oracle = Oracle { denoiser, clean };
                    &oracle
                }
                (Kind::Denoiser(denoiser), _) => {
                    return Err(invalid(format_args!(
                        "clean is no setting of the method '{}'",
                        denoiser.chosen_method()
                    )));
                }
                (Kind::Fusion(fusion), others) => {
                    fuse = Fuse { fusion, others };
                    &fuse
                }
            };
            session.run(job, sources[0], &mut *sink).map(drop)
        })
    }

    /// For each plane, the sigma, the correlation and the curve of its noise.
    fn noise_models(
        &self,
        job: &Job,
        picture: Bound<'_, PyAny>,
        dtype: Option<&str>,
    ) -> Result<Vec<NoiseFields>> {
        let Kind::NoiseLevel(estimator) = &job.0 else {
            return Err(invalid("it is no estimate of noise").into());
        };
        let mut models = Vec::new();
        self.with(
            picture.py(),
            &[picture],
            (dtype, &Raised::default()),
            &mut |session, sources| {
                models = session
                    .run(estimator, sources[0], &mut subband::InMemory::default())?
                    .noise_models;
                Ok(())
            },
        )?;
        Ok(models.into_iter().map(|model| (model.sigma, model.correlation, model.curve)).collect())
    }

    /// A row of row, column and strength for each mark.
    fn edge_points(
        &self,
        job: &Job,
        picture: Bound<'_, PyAny>,
        dtype: Option<&str>,
    ) -> Result<Py<PyAny>> {
        let Kind::Edges(edges) = &job.0 else {
            return Err(invalid("it is no job of edges").into());
        };
        let (py, mut points) = (picture.py(), EdgePoints::default());
        self.with(py, &[picture], (dtype, &Raised::default()), &mut |session, sources| {
            session.run(&edges.locator(), sources[0], &mut points).map(drop)
        })?;
        let row = |point: EdgePoint| [point.position[0], point.position[1], point.strength];
        let rows = Array2::from(Vec::from_iter(points.into_points().into_iter().map(row)));
        Ok(rows.into_pyarray(py).into_any().unbind())
    }

    /// The features as `[planes, regions, features]`.
    fn describe(
        &self,
        job: &Job,
        picture: Bound<'_, PyAny>,
        labels: Option<PyReadonlyArray2<'_, i32>>,
        dtype: Option<&str>,
    ) -> Result<Py<PyAny>> {
        let Kind::Gabor(gabor) = &job.0 else { return Err(invalid("it is no Gabor job").into()) };
        let (py, mut planes) = (picture.py(), 0);
        let mut moments = Moments::new(labels.as_ref().map(|labels| labels.as_array()));
        self.with(py, &[picture], (dtype, &Raised::default()), &mut |session, sources| {
            planes = sources[0].description()?.shape.batch();
            session.run(&gabor.clone().magnitudes(), sources[0], &mut moments).map(drop)
        })?;
        Ok(moments.features(planes).into_pyarray(py).into_any().unbind())
    }

    /// The last of `pictures` is the fused one.
    fn fusion_scores(
        &self,
        py: Python<'_>,
        job: &Job,
        pictures: Vec<Bound<'_, PyAny>>,
    ) -> Result<[f64; 4]> {
        let Kind::Fusion(fusion) = &job.0 else { return Err(invalid("it is no fusion").into()) };
        let mut found = [0.0; 4];
        self.with(py, &pictures, (None, &Raised::default()), &mut |_, sources| {
            let (fused, sources) = sources.split_last().expect("there is a source");
            let scores = fusion.scores_of(sources, *fused)?;
            found = [scores.entropy, scores.mutual_information, scores.edges, scores.ssim];
            Ok(())
        })?;
        Ok(found)
    }
}

type NoiseFields = (f64, [[f64; 8]; 8], Vec<[f64; 2]>);

type Work<'a> =
    &'a mut (dyn FnMut(&mut subband::Session, &[&dyn Source]) -> subband::Result<()> + Send);

impl Session {
    /// Runs `work` without the GIL, on one or more sources.
    fn with(
        &self,
        py: Python<'_>,
        sources: &[Bound<'_, PyAny>],
        (dtype, raised): (Option<&str>, &Raised),
        work: Work<'_>,
    ) -> Result<()> {
        let open = |source: &Bound<'_, PyAny>| -> Result<Box<dyn Source>> {
            Ok(match source.extract::<PathBuf>() {
                Ok(path) => Box::new(CoefficientFile::open(path)?),
                Err(_) => Box::new(ArraySource::new(source, raised)?),
            })
        };
        let sources = sources.iter().map(open).collect::<Result<Vec<_>>>()?;
        let sources = Vec::from_iter(sources.iter().map(|source| &**source));
        if sources.is_empty() {
            return Err(invalid("there are no images").into());
        }
        let (precision, device) = (dtype.map(kernel::dtype).transpose()?, self.device.get());
        let result = py.detach(|| {
            let mut session = self.session.lock().unwrap_or_else(PoisonError::into_inner);
            session.set_precision(precision);
            let result = device.with(|_| work(&mut session, &sources));
            self.bytes.store(session.cached_bytes(), Ordering::Relaxed);
            result
        });
        match raised.take() {
            Some(error) => Err(error.into()),
            None => Ok(result?),
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let session = self.session.get_mut().unwrap_or_else(PoisonError::into_inner);
        self.device.get().release(std::mem::take(session));
    }
}

/// The precision for a job that squares a float32 image, from the samples at its probes.
#[pyfunction]
pub fn precision_for_squares(probes: PyReadonlyArray1<'_, f32>) -> Result<&'static str> {
    let picture = probes.as_array().insert_axis(Axis(0));
    Ok(SampleType::from(subband::Session::new().precision_for_squares(&picture)?).name())
}
