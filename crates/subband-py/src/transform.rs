//! Transforms, which Python names as a coefficient file does.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use subband::backend::op::Direction;
use subband::backend::{Alpha, Described, Plane, Program, keep_largest_program, threshold_program};
use subband::io::{self, Origin};
use subband::{Atrous, Band, Bands, Channels, Contourlet, Holes, Nsct, Source, Transform, Wavelet};

use crate::device::Device;
use crate::error::{Result, invalid};
use crate::kernel::{self, Kernel};
use crate::pictures::description;
use crate::samples::{Samples, with_samples};

type Size = (usize, usize);

#[pyclass(frozen, module = "subband._native")]
pub struct Layout {
    pub layout: subband::Layout,
    pub origin: Origin,
}

#[pymethods]
impl Layout {
    #[new]
    fn new(meta: &str) -> Result<Self> {
        let (layout, origin) = io::described(meta)?;
        Ok(Self { layout, origin })
    }

    /// The same with what the image or the coefficient file at `path` says about itself.
    fn like(&self, py: Python<'_>, path: PathBuf) -> Result<Self> {
        let (shape, other) = (self.layout.shape(), py.detach(|| description(&path))?);
        // Three channels count as colours, unless the file has them as pages.
        let are_pages =
            other.origin.channels() == Channels::Stack && other.shape.batch() == shape.batch();
        let own = if are_pages { &self.origin.alike(Channels::Stack) } else { &self.origin };
        let origin = own.like(shape, &other)?;
        Ok(Self {
            layout: self.layout.clone(),
            origin: origin.with_holes(self.origin.holes().map(|holes| (**holes).clone())),
        })
    }

    /// The same with a `mask` that is 1 at the holes, and with `alpha`.
    fn with_layers(&self, mask: Option<Samples<'_>>, alpha: Option<Samples<'_>>) -> Result<Self> {
        let mut origin = self.origin.clone();
        if let Some(mask) = mask {
            origin = origin.with_holes(with_samples!(mask, |view| Holes::of_mask(&view))?);
        }
        if let Some(alpha) = alpha {
            let plane: Box<dyn Source + Send> =
                with_samples!(alpha, |view| Box::new(view.to_owned()));
            let plane = Described::new(plane, Origin::new(origin.sample_type(), Channels::Gray))?;
            origin = origin.with_alpha(Some(Alpha(Arc::new(plane))));
        }
        Ok(Self { layout: self.layout.clone(), origin })
    }

    fn equals(&self, other: &Self) -> bool {
        self.layout == other.layout
    }

    #[getter]
    fn lowpass(&self) -> Option<Vec<usize>> {
        self.sides(Band::Lowpass)
    }

    #[getter]
    fn scales(&self) -> Vec<Vec<Vec<usize>>> {
        let scale = |scale| {
            (0..).map_while(|direction| self.sides(Band::Detail(scale, direction))).collect()
        };
        (0..self.layout.sizes().scales.len()).map(scale).collect()
    }

    #[getter]
    fn margin(&self) -> usize {
        self.layout.transform().margin()
    }

    fn halo(&self) -> Result<(usize, usize)> {
        Ok(self.layout.halo()?)
    }

    /// One for each detail band.
    fn noise_gains(&self) -> Result<Vec<Vec<f64>>> {
        let gains = (self.transform().as_ref().map(Atrous::noise_gains))
            .or_else(|| self.transform().as_ref().map(Contourlet::noise_gains))
            .or_else(|| self.transform().as_ref().map(Nsct::noise_gains))
            .ok_or_else(|| invalid("only an Atrous, a Contourlet and an Nsct have noise gains"))?;
        Ok(gains?.scales)
    }

    /// Its bands are in an array for each scale, and then one for the lowpass.
    fn kernel(
        &self,
        inverse: bool,
        adjoint: bool,
        dtype: &str,
        device: Py<Device>,
    ) -> Result<Kernel> {
        let program = kernel::program(dtype, |dtype| match (inverse, adjoint) {
            (false, false) => self.layout.forward_program(dtype),
            (true, false) => self.layout.inverse_program(dtype),
            (false, true) => self.layout.adjoint_program(Direction::Split, dtype),
            (true, true) => self.layout.adjoint_program(Direction::Merge, dtype),
        });
        Ok(Kernel::new(program?, device))
    }

    /// The same for one wavelet level, with its four bands in one array.
    fn stacked_kernel(
        &self,
        inverse: bool,
        adjoint: bool,
        dtype: &str,
        device: Py<Device>,
    ) -> Result<Kernel> {
        let direction = if inverse { Direction::Merge } else { Direction::Split };
        let program = kernel::program(dtype, |dtype| {
            let program = self.layout.stacked_program(direction, dtype)?;
            if adjoint { program.adjoint() } else { Ok(program) }
        });
        Ok(Kernel::new(program?, device))
    }

    /// What makes new coefficients with only the `count` largest of each plane.
    fn largest_kernel(&self, count: usize, dtype: &str, device: Py<Device>) -> Result<Kernel> {
        Ok(Kernel::new(keep_largest_program(&self.layout, kernel::dtype(dtype)?, count)?, device))
    }

    /// What makes new coefficients whose details are shrunk. `limits` has one for each of those bands.
    fn threshold_kernel(
        &self,
        limits: Vec<Vec<f64>>,
        shrink: &str,
        dtype: &str,
        device: Py<Device>,
    ) -> Result<Kernel> {
        let limit = |band| match band {
            Band::Detail(scale, k) => {
                limits.get(scale).and_then(|limits| limits.get(k)).copied().unwrap_or(f64::NAN)
            }
            _ => 0.0,
        };
        let program =
            threshold_program(&self.layout, kernel::dtype(dtype)?, shrink.parse()?, limit)?;
        Ok(Kernel::new(program, device))
    }
}

impl Layout {
    /// The shape of a band of one signal, image or volume.
    fn sides(&self, band: Band) -> Option<Vec<usize>> {
        self.layout.sizes().get(band)?;
        let mut dims = self.layout.band_shape(band).ok()?.dims();
        Some(dims.split_off(dims.len() - self.layout.transform().dims()))
    }

    pub fn transform<T: Transform + Clone>(&self) -> Option<T> {
        (self.layout.transform() as &dyn Any).downcast_ref().cloned()
    }
}

/// The transform of a layout, for images of any size.
#[derive(Debug)]
pub struct Unsized(pub subband::Layout);

impl Transform for Unsized {
    fn band_sizes(&self, rows: usize, cols: usize) -> subband::Result<Bands<Size>> {
        self.0.transform().band_sizes(rows, cols)
    }

    fn dims(&self) -> usize {
        self.0.transform().dims()
    }

    fn forward(
        &self,
        program: &mut Program,
        image: Plane,
        bands: &Bands<Plane>,
    ) -> subband::Result<()> {
        self.0.transform().forward(program, image, bands)
    }

    fn inverse(
        &self,
        program: &mut Program,
        bands: &Bands<Plane>,
        image: Plane,
    ) -> subband::Result<()> {
        self.0.transform().inverse(program, bands, image)
    }
}

#[pyfunction]
pub fn wavelet_names() -> Vec<String> {
    Wavelet::names()
}

#[pyfunction]
pub fn wavelet_filters(name: &str) -> Result<[Vec<f64>; 4]> {
    Ok(name.parse::<Wavelet>()?.filters().map(Vec::from))
}
