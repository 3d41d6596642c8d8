//! Image files.

use std::path::{Path, PathBuf};

use numpy::IntoPyArray;
use pyo3::prelude::*;
use subband::backend::survey;
use subband::io::{self, Channels, CoefficientFile, Origin, SampleType};
use subband::{AxisKind, Cpu, DType, Description, HostThreads, InMemory, Metadata, Sink, Source};

use crate::error::{Result, invalid};
use crate::samples::{Samples, with_samples};
use crate::transform::Layout;

/// What an image or a coefficient file says about its image.
pub fn description(path: &Path) -> subband::Result<Description> {
    match io::is_picture(path) || path.is_dir() {
        true => io::open(path)?.description(),
        false => CoefficientFile::open(path)?.description(),
    }
}

/// The lengths of the axes of its pages, such as times and channels, if it has several.
pub fn page_axes(Description { shape, origin, .. }: &Description) -> Vec<usize> {
    let axes = origin.metadata().axes_of(origin.pages(shape.batch()));
    let lengths = Vec::from_iter(axes.iter().map(|axis| axis.1).filter(|&length| length > 1));
    if lengths.len() > 1 { lengths } else { Vec::new() }
}

/// A mask or alpha, as an array of float32.
pub fn layer<'py>(py: Python<'py>, layer: &dyn Source) -> Result<Bound<'py, PyAny>> {
    let held = InMemory::holding(layer, &HostThreads::default(), &|_| Ok(()))?;
    Ok(held.into_array::<f32>()?.into_pyarray(py).into_any())
}

/// The JSON of a file's metadata, and its nodata.
#[pyfunction]
pub fn metadata(py: Python<'_>, path: PathBuf) -> Result<(String, Option<f64>)> {
    let origin = py.detach(|| description(&path))?.origin;
    Ok((serde_json::to_string(origin.metadata()).map_err(invalid)?, origin.nodata()))
}

#[pyclass(frozen, get_all, module = "subband._native")]
pub struct Read {
    planes: Py<PyAny>,
    /// Their type in the file.
    stored: &'static str,
    colour: bool,
    pages: Vec<usize>,
    /// It is 1 at the holes, if there are any that NaN does not show.
    mask: Option<Py<PyAny>>,
    nodata: Option<f64>,
    remarks: Vec<String>,
}

#[pyfunction]
pub fn read(py: Python<'_>, path: PathBuf, gray: bool) -> Result<Read> {
    let picture = py.detach(|| io::read(path))?;
    let before = picture.shape().to_vec();
    let picture = if gray { picture.into_gray() } else { picture };
    let (origin, mixed) = (picture.origin(), picture.shape() != before);
    let (stored, nodata) =
        (origin.sample_type(), origin.nodata().filter(|nodata| !nodata.is_nan()));
    let mut mask = None;
    if nodata.is_some() || origin.holes().is_some() {
        let searched =
            py.detach(|| survey::with_holes(&picture, &HostThreads::default(), &|_| Ok(())))?;
        mask = searched.holes().map(|holes| layer(py, &**holes)).transpose()?;
    }
    let pages = page_axes(&picture.description()?);
    let planes = match stored.precision() {
        DType::F32 => picture.into_array::<f32>()?.into_pyarray(py).into_any(),
        _ => picture.into_array::<f64>()?.into_pyarray(py).into_any(),
    };
    Ok(Read {
        planes: planes.unbind(),
        stored: if mixed { stored.precision().into() } else { stored }.name(),
        colour: origin.channels().is_colour(),
        pages,
        mask: mask.map(Bound::unbind),
        nodata,
        remarks: origin.metadata().remarks.clone(),
    })
}

/// What describes an image that is to be written.
#[derive(FromPyObject)]
pub enum Like<'py> {
    Coefficients(PyRef<'py, Layout>),
    File(PathBuf),
}

/// What is known of an array that is to be written.
#[derive(FromPyObject)]
pub struct Stored<'py> {
    /// The axes before the rows, without any colours.
    pages: Vec<usize>,
    colour: bool,
    /// The array's own type, and the one that it is asked to have.
    own: String,
    chosen: Option<String>,
    range: Option<[f64; 2]>,
    nodata: Option<f64>,
    like: Option<Like<'py>>,
}

impl Stored<'_> {
    /// Its pages may join neighbouring axes of those that it is like, but in another order they would get wrong names.
    fn check_order(&self, axes: &[usize]) -> Result<()> {
        let counts = |axes: &[usize]| {
            Vec::from_iter((0..=axes.len()).map(|end| axes[..end].iter().product::<usize>()))
        };
        let (own, other) = (counts(&self.pages), counts(axes));
        if own.last() != other.last() || own.iter().all(|count| other.contains(count)) {
            return Ok(());
        }
        let why = format!(
            "its pages have the axes {:?}, but those that it is like have {axes:?}: put them in that order",
            self.pages
        );
        Err(invalid(why).into())
    }

    fn origin(&self, py: Python<'_>, picture: &dyn Source) -> Result<Origin> {
        let channels = Channels::of(self.colour, 1 + usize::from(!self.pages.is_empty()));
        let (mut origin, mut metadata) =
            (Origin::new(self.own.parse()?, channels), Metadata::default());
        if self.pages.len() > 1 {
            metadata.axes = self.pages.iter().map(|&length| (AxisKind::Other, length)).collect();
        }
        if let Some([black, white]) = self.range {
            origin = origin.with_range(black, white)?;
        }
        let other = match &self.like {
            None => return Ok(origin.with_metadata(metadata).with_nodata(self.nodata)),
            Some(Like::File(path)) => py.detach(|| description(path))?,
            Some(Like::Coefficients(own)) => {
                Description::picture(own.layout.shape(), own.origin.clone())
            }
        };
        self.check_order(&page_axes(&other))?;
        Ok(origin.like(picture.description()?.shape, &other)?)
    }
}

/// It returns what the user is to be warned of. A `series` goes into the folder `path`.
#[pyfunction]
pub fn write(
    py: Python<'_>,
    path: PathBuf,
    picture: Samples<'_>,
    stored: Stored<'_>,
    series: bool,
) -> Result<Vec<String>> {
    let written = with_samples!(picture, |view| {
        let (origin, own) = (stored.origin(py, &view)?, stored.own.parse::<SampleType>()?);
        let chosen = stored.chosen.as_deref().map(str::parse).transpose()?;
        if series {
            py.detach(|| io::write_series(&path, &view, &origin, chosen))?
        } else {
            io::check_picture_path(&path)?;
            let mut file = io::create(&path)?;
            // Integers keep their type, and floats are stored as the format and the image's origin suggest.
            if let Some(chosen) =
                chosen.or(Some(own).filter(|&own| !own.is_float() && file.holds(own)))
            {
                file = file.with_type(chosen)?;
            }
            file.use_threads(&HostThreads::of(&Cpu::new().open()?));
            py.detach(|| file.store(&view, &origin))?;
            file.written()
        }
    });
    Ok(written.warnings(&path))
}
