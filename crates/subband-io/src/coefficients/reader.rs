//! Coefficient files, in either format.

use std::any::Any;
use std::collections::HashMap;
use std::fmt::{self, Debug};
use std::io::BufRead;
use std::path::{Path, PathBuf};

use ndarray::ArrayD;
use subband_backend::{Band, Coefficients, DType, Device, Element, Layout, Result};
use subband_transforms::ReversibleDwt;

use crate::Origin;
use crate::coefficients::cells::{self, Cells};
use crate::coefficients::npz::{self, Archive};
use crate::coefficients::parameters::Parameters;
use crate::formats::mat;
use crate::formats::npy;
use crate::formats::raw::Raw;
use crate::fs::atomic;
use crate::fs::file::{self, Fault};
use crate::picture::checks::{exactly, finite_extent};
use crate::rows::Stored;

/// Writes an `.npz` that NumPy can load and edit or, if the name ends in `.mat`, the nested cells of the MATLAB
/// toolboxes. [`CoefficientFile`] reads both.
pub fn write_coefficients<T: Element>(
    path: impl AsRef<Path>,
    coefficients: &Coefficients<T>,
    origin: &Origin,
) -> Result<()> {
    let (path, layout) = (path.as_ref(), coefficients.layout());
    let fetch = |band: Band| -> Result<_, Fault> {
        let array = coefficients.band(band)?;
        finite_extent(&array)
            .map_err(|fault| format!("band {band} overflowed {}, so choose a wider precision or rescale the picture: {fault}", T::DTYPE))?;
        Ok(array)
    };
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mat")) {
        return atomic::replace(path, |writer| cells::write(writer, layout, origin, &fetch));
    }
    npz::write(path, layout, origin, T::DTYPE, |band, writer| npy::write(writer, &*fetch(band)?))
}

/// A coefficient file whose bands are all there and of the right shapes.
pub struct CoefficientFile {
    path: PathBuf,
    store: Store,
    layout: Layout,
    origin: Origin,
    precision: DType,
}

enum Store {
    Numpy(Archive),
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
            let (mut store, layout, origin) = if mat::starts(reader.fill_buf()?) {
                let (cells, layout, origin) = Cells::read(reader, filters)?;
                (Store::Matlab(cells), layout, origin)
            } else {
                let (archive, layout, origin) = Archive::open(reader)?;
                (Store::Numpy(archive), layout, origin)
            };
            check_filters(&layout, filters)?;
            let mut precision = DType::F32;
            for band in layout.bands() {
                if store.precision(band, &layout.band_shape(band)?.dims())? == DType::F64 {
                    precision = DType::F64;
                }
            }
            if (layout.transform() as &dyn Any).is::<ReversibleDwt>() {
                precision = DType::I32;
            }
            Ok(Self { path: path.to_owned(), store, layout, origin, precision })
        })
    }

    /// The transform, and the shape of the picture.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// How the picture was stored.
    pub fn origin(&self) -> Origin {
        self.origin.clone()
    }

    /// The precision that holds every band exactly, or `i32` for the reversible transform.
    pub fn precision(&self) -> DType {
        self.precision
    }

    /// A note for the user, if default filters stand in for those that nobody named.
    pub fn assumption(&self) -> Option<&str> {
        match &self.store {
            Store::Numpy(_) => None,
            Store::Matlab(cells) => cells.assumption.as_deref(),
        }
    }

    /// Reads the bands onto `device`. NaN and infinity are refused, and so are fractions in `i32`.
    pub fn load<T: Element>(&mut self, device: &Device) -> Result<Coefficients<T>> {
        let mut coefficients = Coefficients::zeros(device, &self.layout)?;
        for band in self.layout.bands() {
            let dims = self.layout.band_shape(band)?.dims();
            let array = file::about(&self.path, || self.store.array(band, &dims))?;
            coefficients.set_band(band, &array)?;
        }
        Ok(coefficients)
    }

    /// Tests the checksum of every band, without holding any.
    #[doc(hidden)]
    pub fn verify(&mut self) -> Result<()> {
        let Store::Numpy(archive) = &mut self.store else { return Ok(()) };
        file::about(&self.path, || {
            self.layout.bands().try_for_each(|band| {
                archive.entry(band, |_, reader, _| {
                    Ok(std::io::copy(reader, &mut std::io::sink()).map(drop)?)
                })
            })
        })
    }

    /// Where each band lies, if all can be read by rows.
    pub(crate) fn stored_bands(&mut self) -> Option<HashMap<Option<Band>, Stored>> {
        let Store::Numpy(archive) = &mut self.store else { return None };
        self.layout.bands().map(|band| Some((Some(band), archive.locate(band)?))).collect()
    }
}

impl Store {
    /// It also checks that the band has `dims`.
    fn precision(&mut self, band: Band, dims: &[usize]) -> Result<DType, Fault> {
        match self {
            Self::Numpy(archive) => archive.entry(band, |header, _, _| {
                check_dims(&header.dims, dims).map(|()| header.sample_type.precision())
            }),
            Self::Matlab(cells) => cells.band(band, |matrix| {
                check_dims(&matrix.header.dims, &cells::matrix_dims(dims))
                    .map(|()| matrix.precision)
            }),
        }
    }

    fn array<T: Element>(&mut self, band: Band, dims: &[usize]) -> Result<ArrayD<T>, Fault> {
        let convert = |raw: Raw<'_>| match T::DTYPE {
            DType::I32 => exactly(&finite_array::<f64>(&raw, dims)?),
            _ => finite_array(&raw, dims),
        };
        match self {
            Self::Numpy(archive) => archive.entry(band, |header, reader, bytes| {
                check_dims(&header.dims, dims)?;
                convert(header.raw(&header.read_data(reader, bytes)?, false))
            }),
            Self::Matlab(cells) => {
                cells.band(band, |matrix| convert(matrix.header.raw(&matrix.data, true)))
            }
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

fn finite_array<T: Element>(raw: &Raw<'_>, dims: &[usize]) -> Result<ArrayD<T>, Fault> {
    let mut samples = file::room_for::<T>(raw.samples())?;
    raw.unpack(&mut samples)?;
    let array = ArrayD::from_shape_vec(dims, samples)?;
    finite_extent(&array).map(|_| array)
}

impl Debug for CoefficientFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CoefficientFile({}: {:?})", self.path.display(), self.layout)
    }
}
