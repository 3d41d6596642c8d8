use subband_backend::op::Direction::{Merge, Split};
use subband_backend::{Bands, Plane, Program, Result, Transform};
use subband_signal::{Boundary, DirectionalFilter};

use crate::ContourletMethod;
use crate::levels::check_bands;
use crate::padding::{self, Size};
use crate::tree::Tree;

/// The directional filter bank: `2^depth` wedge-shaped bands, critically sampled.
///
/// It has one scale and no lowpass.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DirectionalBank {
    depth: usize,
    filter: DirectionalFilter,
    boundary: Boundary,
}

impl DirectionalBank {
    /// A bank of depth 1 to 6, with the `pkva` filter and the periodic boundary.
    pub fn new(depth: usize) -> Self {
        Self { depth, filter: DirectionalFilter::default(), boundary: Boundary::default() }
    }

    /// Chooses the filter.
    pub fn with_filter(self, filter: DirectionalFilter) -> Self {
        Self { filter, ..self }
    }

    /// Chooses the boundary.
    pub fn with_boundary(self, boundary: Boundary) -> Self {
        Self { boundary, ..self }
    }

    /// The depth of the tree.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The filter.
    pub fn filter(&self) -> DirectionalFilter {
        self.filter
    }

    /// The boundary.
    pub fn boundary(&self) -> Boundary {
        self.boundary
    }

    fn tree(&self) -> Tree {
        Tree {
            depth: self.depth,
            filter: self.filter,
            boundary: self.boundary,
            method: ContourletMethod::Lifting,
        }
    }

    fn padded(&self, size: Size) -> Result<Size> {
        self.tree().check(1)?;
        padding::admissible(size, self.tree().multiple(), self.tree().modulus())
    }
}

impl Transform for DirectionalBank {
    fn band_sizes(&self, rows: usize, cols: usize) -> Result<Bands<Size>> {
        Ok(Bands::new(None, vec![self.tree().band_sizes(self.padded((rows, cols))?)]))
    }

    fn forward(&self, program: &mut Program, image: Plane, bands: &Bands<Plane>) -> Result<()> {
        check_bands(self, image, bands)?;
        let image = padding::pad(program, image, self.padded(image.size())?)?;
        self.tree().push(program, Split, image, &bands.scales[0])
    }

    fn inverse(&self, program: &mut Program, bands: &Bands<Plane>, image: Plane) -> Result<()> {
        check_bands(self, image, bands)?;
        padding::cropped(program, image, self.padded(image.size())?, |program, image| {
            self.tree().push(program, Merge, image, &bands.scales[0])
        })
    }
}
