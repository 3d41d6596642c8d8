//! Coefficient files, in either format.

use std::any::Any;
use std::fmt::{self, Debug};
use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use subband_backend::{
    Band, Coefficients, DType, Description, Device, Element, Error, Layout, Result, Rows,
    SamplesMut, Shape, Source,
};
use subband_transforms::ReversibleDwt;

use super::cells::{self, Cells};
use super::layers::Layer;
use super::npz::Archive;
use super::parameters::Parameters;
use crate::formats::mat;
use crate::fs::file::{self, Fault};
use crate::{Channels, Origin};

/// A coefficient file whose bands are all there and of the right shapes.
pub struct CoefficientFile {
    path: PathBuf,
    store: Store,
    assumption: Option<String>,
    layout: Layout,
    origin: Origin,
    precision: DType,
}

enum Store {
    Numpy(Arc<Archive>),
    Matlab(Cells),
}

impl CoefficientFile {
    /// Recognises the file by its content. Of an `.npz`, only `meta` and the header of each band are read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with_filters(path, None, None)
    }

    /// For a `.mat` file that does not name its filters. One that names others is refused.
    pub fn open_with_filters(
        path: impl AsRef<Path>,
        pyramid: Option<&str>,
        directional: Option<&str>,
    ) -> Result<Self> {
        let (path, filters) = (path.as_ref(), [pyramid, directional]);
        file::about(path, || {
            let mut reader = file::open(path)?.0;
            let (store, layout, origin) = if mat::starts(reader.fill_buf()?) {
                let (cells, layout, origin) = Cells::read(reader, filters)?;
                (Store::Matlab(cells), layout, origin)
            } else {
                let (archive, layout, mut origin, layers) =
                    Archive::open(reader.into_inner().into())?;
                let archive = Arc::new(archive);
                for layer in layers {
                    origin =
                        layer.join(origin, Arc::new(Stored::open(&archive, layer, &layout)?))?;
                }
                (Store::Numpy(archive), layout, origin)
            };
            check_filters(&layout, filters)?;
            let mut precision = DType::F32;
            for band in layout.bands() {
                if store.precision(band, layout.band_shape(band)?)? == DType::F64 {
                    precision = DType::F64;
                }
            }
            if (layout.transform() as &dyn Any).is::<ReversibleDwt>() {
                precision = DType::I32;
            }
            let assumption =
                if let Store::Matlab(cells) = &store { cells.assumption.clone() } else { None };
            Ok(Self { path: path.to_owned(), store, assumption, layout, origin, precision })
        })
    }

    /// The transform, and the shape of the image.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// How the image was stored.
    pub fn origin(&self) -> Origin {
        self.origin.clone()
    }

    /// The precision that holds every band exactly, or `i32` for the reversible transform.
    pub fn precision(&self) -> DType {
        self.precision
    }

    /// A note for the user, if default filters stand in for those that nobody named.
    pub fn assumption(&self) -> Option<&str> {
        self.assumption.as_deref()
    }

    /// Sets black and white, as [`Origin::with_range`] does.
    pub fn with_range(self, black: f64, white: f64) -> Result<Self> {
        Ok(Self { origin: self.origin.with_range(black, white)?, ..self })
    }

    /// Reads the bands onto `device`. NaN and infinity are refused, and so are fractions in `i32`.
    pub fn load<T: Element>(&self, device: &Device) -> Result<Coefficients<T>> {
        let mut coefficients = Coefficients::zeros(device, &self.layout)?;
        let description = self.description()?.with_dtype(T::DTYPE);
        file::about(&self.path, || {
            Ok(subband_backend::copy(self, &description, &mut coefficients)?)
        })?;
        Ok(coefficients)
    }
}

/// An `.npz` is read a few rows at a time. A `.mat` file is in memory already.
impl Source for CoefficientFile {
    fn description(&self) -> Result<Description> {
        Ok(Description::coefficients(self.layout.clone(), self.precision, self.origin()))
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        let band = rows
            .band
            .ok_or_else(|| Error::file(&self.path, "it holds coefficients, and no image"))?;
        file::about(&self.path, || match &self.store {
            Store::Numpy(archive) => archive
                .read(&band.to_string(), rows, samples)
                .map_err(|fault| format!("array '{band}': {fault}").into()),
            Store::Matlab(cells) => cells.band(band, |matrix| {
                matrix
                    .header
                    .raw(&matrix.data, true)
                    .part(rows.plane, rows.rows.clone())
                    .unpack(samples)
            }),
        })
    }

    fn reads_in_parallel(&self) -> bool {
        true
    }
}

/// A layer of an `.npz`, which is read a few rows at a time too.
struct Stored {
    archive: Arc<Archive>,
    name: &'static str,
    description: Description,
}

impl Stored {
    fn open(archive: &Arc<Archive>, layer: Layer, layout: &Layout) -> Result<Self, Fault> {
        let (name, shape) = (layer.name(), layer.shape(layout.shape()));
        let sample_type = archive.entry(name, |header, _, bytes| {
            check_dims(&header.dims, &shape.dims())?;
            header.check_length(bytes).map(|()| header.sample_type)
        })?;
        let description = Description::picture(shape, Origin::new(sample_type, Channels::Gray));
        Ok(Self { archive: archive.clone(), name, description })
    }
}

impl Source for Stored {
    fn description(&self) -> Result<Description> {
        Ok(self.description.clone())
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        let read = self.archive.read(self.name, rows, samples);
        read.map_err(|fault| Error::Invalid(format!("array '{}': {fault}", self.name)))
    }
}

impl Store {
    /// It also checks that the band has `shape`.
    fn precision(&self, band: Band, shape: Shape) -> Result<DType, Fault> {
        match self {
            Self::Numpy(archive) => archive.entry(band, |header, _, bytes| {
                check_dims(&header.dims, &shape.dims())
                    .and_then(|()| header.check_length(bytes))
                    .map(|()| header.sample_type.precision())
            }),
            Self::Matlab(cells) => cells.band(band, |matrix| {
                check_dims(&matrix.header.dims, &cells::matrix_dims(shape))
                    .map(|()| matrix.precision)
            }),
        }
    }
}

fn check_dims(found: &[usize], needed: &[usize]) -> Result<(), Fault> {
    if found == needed {
        return Ok(());
    }
    Err(format!("its shape is {found:?}, but must be {needed:?}").into())
}

fn check_filters(layout: &Layout, asked: [Option<&str>; 2]) -> Result<(), Fault> {
    let parameters = Parameters::of(layout.transform())?;
    for (kind, (asked, own)) in asked.into_iter().zip(parameters.filters()).enumerate() {
        let Some(asked) = asked else { continue };
        if !own.is_some_and(|own| cells::same_filter(own, asked)) {
            let (kind, own) = (["pyramid", "directional"][kind], own.unwrap_or("none"));
            return Err(format!("its own {kind} filter is {own}, not {asked}").into());
        }
    }
    Ok(())
}

impl Debug for CoefficientFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CoefficientFile({}: {:?})", self.path.display(), self.layout)
    }
}
