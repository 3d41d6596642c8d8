use std::fmt::{self, Debug};
use std::sync::Arc;

use subband_backend::op::Direction::{Merge, Split};
use subband_backend::op::Separable;
use subband_backend::{Bands, Plane, Program, Result, Transform};
use subband_signal::{Boundary, DirectionalFilter, PyramidFilter};

use crate::levels::{self, check_bands};
use crate::padding::{self, Size};
use crate::pyramid::{self, ladder};
use crate::tree::Tree;
use crate::{ContourletMethod, gains};

/// Do and Vetterli's contourlet transform: a Laplacian pyramid whose bandpass images go through
/// directional filter banks.
///
/// See "The contourlet transform: an efficient directional multiresolution image representation" (2005).
///
/// A scale of depth `n` has `2^n` directions. Depth 0 is a separable wavelet step, with 3 bands.
/// A size that the depths do not admit is mirror-padded, and the inverse crops it again.
#[derive(Clone, PartialEq, Eq)]
pub struct Contourlet {
    depths: Vec<usize>,
    pyramid: PyramidFilter,
    directional: DirectionalFilter,
    boundary: Boundary,
    method: ContourletMethod,
}

impl Contourlet {
    /// One scale for each depth from 0 to 6, **the finest first**, which is the reverse of the
    /// toolbox's `nlevs`. The filters are `9-7` and `pkva`, and the boundary is periodic.
    pub fn new(depths: impl Into<Vec<usize>>) -> Self {
        Self {
            depths: depths.into(),
            pyramid: PyramidFilter::default(),
            directional: DirectionalFilter::default(),
            boundary: Boundary::default(),
            method: ContourletMethod::default(),
        }
    }

    /// Chooses the filter of the pyramid and of wavelet steps.
    pub fn with_pyramid(self, pyramid: PyramidFilter) -> Self {
        Self { pyramid, ..self }
    }

    /// Chooses the filter of the directional banks.
    pub fn with_directional(self, directional: DirectionalFilter) -> Self {
        Self { directional, ..self }
    }

    /// Chooses the boundary of the directional banks.
    pub fn with_boundary(self, boundary: Boundary) -> Self {
        Self { boundary, ..self }
    }

    /// Chooses how the directional banks are computed.
    pub fn with_method(self, method: ContourletMethod) -> Self {
        Self { method, ..self }
    }

    /// The depth of each scale, the finest first.
    pub fn depths(&self) -> &[usize] {
        &self.depths
    }

    /// The filter of the pyramid.
    pub fn pyramid(&self) -> PyramidFilter {
        self.pyramid
    }

    /// The filter of the directional banks.
    pub fn directional(&self) -> DirectionalFilter {
        self.directional
    }

    /// The boundary of the directional banks.
    pub fn boundary(&self) -> Boundary {
        self.boundary
    }

    /// The standard deviation in each band of white noise of standard deviation 1, away from the borders and within 1%.
    pub fn noise_gains(&self) -> Result<Bands<f64>> {
        self.padded((1 << 22, 1 << 22))?;
        let trees = Vec::from_iter((0..self.depths.len()).map(|scale| self.tree(scale)));
        Ok(Bands::new(None, gains::of_contourlet(self.pyramid, &trees)))
    }

    fn tree(&self, scale: usize) -> Tree {
        Tree {
            depth: self.depths[scale],
            filter: self.directional,
            boundary: self.boundary,
            method: self.method,
        }
    }

    fn padded(&self, size: Size) -> Result<Size> {
        levels::check_count(self.depths.len(), "scales")?;
        let (mut multiple, mut modulus) = (1, 1);
        for scale in 0..self.depths.len() {
            let tree = self.tree(scale);
            tree.check(0)?;
            multiple = multiple.max(tree.multiple() << scale);
            modulus = modulus.max(tree.modulus() << scale);
        }
        padding::admissible(size, multiple, modulus)
    }
}

/// It leaves out the method, so that the plans of all methods take each other's coefficients.
impl Debug for Contourlet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { depths, pyramid, directional, boundary, method: _ } = self;
        f.debug_struct("Contourlet")
            .field("depths", depths)
            .field("pyramid", pyramid)
            .field("directional", directional)
            .field("boundary", boundary)
            .finish()
    }
}

impl Default for Contourlet {
    /// Depths `[4, 3, 2]`.
    fn default() -> Self {
        Self::new([4, 3, 2])
    }
}

impl Transform for Contourlet {
    fn band_sizes(&self, rows: usize, cols: usize) -> Result<Bands<Size>> {
        let (rows, cols) = self.padded((rows, cols))?;
        let size = |scale: usize| (rows >> scale, cols >> scale);
        let scales = (0..self.depths.len()).map(|scale| match self.depths[scale] {
            0 => vec![size(scale + 1); 3],
            _ => self.tree(scale).band_sizes(size(scale)),
        });
        Ok(Bands::new(Some(size(self.depths.len())), scales.collect()))
    }

    fn transposable(&self) -> Option<Arc<dyn Transform>> {
        Some(Arc::new(self.clone().with_method(ContourletMethod::Lifting)))
    }

    fn forward(&self, program: &mut Program, image: Plane, bands: &Bands<Plane>) -> Result<()> {
        check_bands(self, image, bands)?;
        let image = padding::pad(program, image, self.padded(image.size())?)?;
        for (scale, [fine, coarse]) in ladder(program, image, bands).into_iter().enumerate() {
            let bands = &bands.scales[scale];
            if self.depths[scale] == 0 {
                let bank = self.pyramid.wavelet_analysis();
                program.push(Separable::new(
                    Split,
                    bank,
                    fine,
                    [&[coarse], &bands[..]].concat(),
                ))?;
            } else {
                let detail = program.temporary_plane(fine.rows, fine.cols);
                pyramid::split(program, self.pyramid, fine, coarse, detail)?;
                self.tree(scale).push(program, Split, detail, bands)?;
            }
        }
        Ok(())
    }

    fn inverse(&self, program: &mut Program, bands: &Bands<Plane>, image: Plane) -> Result<()> {
        check_bands(self, image, bands)?;
        padding::cropped(program, image, self.padded(image.size())?, |program, image| {
            for (scale, [fine, coarse]) in
                ladder(program, image, bands).into_iter().enumerate().rev()
            {
                let bands = &bands.scales[scale];
                if self.depths[scale] == 0 {
                    let bank = self.pyramid.wavelet_synthesis();
                    program.push(Separable::new(
                        Merge,
                        bank,
                        fine,
                        [&[coarse], &bands[..]].concat(),
                    ))?;
                } else {
                    let detail = program.temporary_plane(fine.rows, fine.cols);
                    self.tree(scale).push(program, Merge, detail, bands)?;
                    pyramid::merge(program, self.pyramid, fine, coarse, detail)?;
                }
            }
            Ok(())
        })
    }
}
