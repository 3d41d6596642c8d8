//! The nonsubsampled contourlet transform.

mod filters;

pub use filters::{NsctDirectional, NsctPyramid};
use subband_backend::op::Direction::{self, Merge, Split};
use subband_backend::op::{Branch, Map, Polynomial};
use subband_backend::{Band, Bands, Error, Plane, Program, Result, Transform};
use subband_signal::{Extension, Point, named};

use crate::gains::{self, Frequency};
use crate::levels::{self, check_bands};
use crate::padding::Size;
use crate::tree::check_depth;

/// How the fan filters are laid from the fourth level on. Up to depth 3 the two are the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum NsctTree {
    /// `toolbox`: as in the MATLAB toolbox, whose deep bands are broken patches of the frequency plane.
    Toolbox,
    /// `wedge`: corrected, so that every band is one wedge.
    #[default]
    Wedge,
}

named!(NsctTree, "tree", {
    Toolbox => "toolbox",
    Wedge => "wedge",
});

/// Da Cunha, Zhou and Do's nonsubsampled contourlet transform. Every band has the image's size, which may be any.
///
/// See "The nonsubsampled contourlet transform: theory, design, and applications" (2006).
///
/// A scale of depth `n` has `2^n` directions. The pyramid mirrors the borders, and the directional trees wrap.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Nsct {
    depths: Vec<usize>,
    pyramid: NsctPyramid,
    directional: NsctDirectional,
    tree: NsctTree,
}

impl Default for Nsct {
    /// Depths `[3, 3, 2]`.
    fn default() -> Self {
        Self::new([3, 3, 2])
    }
}

impl Nsct {
    /// One scale for each depth from 0 to 6, **the finest first**, with the toolbox's filters and the wedge tree.
    pub fn new(depths: impl Into<Vec<usize>>) -> Self {
        Self {
            depths: depths.into(),
            pyramid: Default::default(),
            directional: Default::default(),
            tree: Default::default(),
        }
    }

    /// Chooses the filters of the pyramid.
    pub fn with_pyramid(self, pyramid: NsctPyramid) -> Self {
        Self { pyramid, ..self }
    }

    /// Chooses the fan filters.
    pub fn with_directional(self, directional: NsctDirectional) -> Self {
        Self { directional, ..self }
    }

    /// Chooses the tree.
    pub fn with_tree(self, tree: NsctTree) -> Self {
        Self { tree, ..self }
    }

    /// The depth of each scale, the finest first.
    pub fn depths(&self) -> &[usize] {
        &self.depths
    }

    /// The filters of the pyramid.
    pub fn pyramid(&self) -> NsctPyramid {
        self.pyramid
    }

    /// The fan filters.
    pub fn directional(&self) -> NsctDirectional {
        self.directional
    }

    /// The tree.
    pub fn tree(&self) -> NsctTree {
        self.tree
    }

    /// The stencil's axes for a node of a level, from 1.
    fn axes(&self, level: usize, node: usize) -> [Point; 2] {
        let m = 1 << level.saturating_sub(2);
        let k = node as i64 % m;
        let axes = match level {
            1 => return [[1, 0], [0, 1]],
            2 => return [[1, -1], [1, 1]],
            _ if self.tree == NsctTree::Wedge => [[m, 2 * k - m], [m, 2 * k - m + 2]],
            _ if k % 2 == 0 => [[m - 4 - 2 * k, m], [2, 0]],
            _ => [[2, 0], [m + 2 - 2 * k, m]],
        };
        if node as i64 >= m { axes.map(|[r, c]| [c, r]) } else { axes }
    }

    fn scale(
        &self,
        direction: Direction,
        scale: usize,
        fine: Plane,
        children: [Plane; 2],
    ) -> Polynomial {
        let branch = Branch::new(fine, children, [1 << scale, 0], [0, 1 << scale]);
        Polynomial::new(
            direction,
            self.pyramid.quadrant(),
            self.pyramid.polynomials(direction),
            vec![branch],
        )
        .extended(Extension::Symmetric)
    }

    /// The nodes of a level from `first` on.
    fn fans(
        &self,
        direction: Direction,
        level: usize,
        first: usize,
        parents: &[Plane],
        children: &[Plane],
    ) -> Polynomial {
        let branch = |((&parent, pair), node): ((&Plane, &[Plane]), usize)| {
            let [p, q] = self.axes(level, node);
            // The op wants the steeper axis first and pointing down. Exchanging them negates the stencil.
            let exchanged = p[0].abs() * q[1].abs() < q[0].abs() * p[1].abs();
            let [p, q] = if exchanged { [q, p] } else { [p, q] };
            let mut branch =
                Branch::new(parent, [pair[0], pair[1]], p.map(|by| by * p[0].signum()), q);
            branch.negated = exchanged;
            branch
        };
        let branches = parents.iter().zip(children.chunks(2)).zip(first..).map(branch).collect();
        Polynomial::new(
            direction,
            self.directional.quadrant(),
            self.directional.polynomials(direction),
            branches,
        )
    }

    fn push(
        &self,
        program: &mut Program,
        direction: Direction,
        image: Plane,
        bands: &Bands<Plane>,
    ) -> Result<()> {
        check_bands(self, image, bands)?;
        let mut ops = Vec::new();
        for levels::Level { scale, fine, bands } in
            levels::in_order(program, Split, image, bands, |_| image.size())
        {
            let mut nodes = |level: usize| match 1 << level {
                _ if level == self.depths[scale] => bands[1..].to_vec(),
                count => program.temporary_planes(&vec![image.size(); count]),
            };
            let levels = Vec::from_iter((0..=self.depths[scale]).map(&mut nodes));
            ops.push(self.scale(direction, scale, fine, [bands[0], levels[0][0]]));
            ops.extend(
                levels
                    .windows(2)
                    .zip(1..)
                    .map(|(pair, level)| self.fans(direction, level, 0, &pair[0], &pair[1])),
            );
        }
        if direction == Merge {
            ops.reverse();
        }
        ops.into_iter().try_for_each(|op| program.push(op))
    }

    /// The inverse of what `edit` makes of each band, with no lowpass. Only a few bands exist at any time.
    #[doc(hidden)]
    pub fn through_bands(
        &self,
        program: &mut Program,
        image: Plane,
        edit: Edit<'_>,
    ) -> Result<Plane> {
        self.band_sizes(image.rows, image.cols)?;
        let (mut fine, mut edited) = (image, Vec::new());
        for scale in 0..self.depths.len() {
            let [low, band] = [(); 2].map(|()| program.temporary_plane(image.rows, image.cols));
            program.push(self.scale(Split, scale, fine, [low, band]))?;
            edited.push(self.through_node(program, scale, [1, 0], band, edit)?);
            fine = low;
        }
        let mut low = program.temporary_plane(image.rows, image.cols);
        program.push(Map::new([(low, 0.0.into())]))?;
        for (scale, band) in edited.into_iter().enumerate().rev() {
            let fine = program.temporary_plane(image.rows, image.cols);
            program.push(self.scale(Merge, scale, fine, [low, band]))?;
            low = fine;
        }
        Ok(low)
    }

    fn through_node(
        &self,
        program: &mut Program,
        scale: usize,
        [level, node]: [usize; 2],
        parent: Plane,
        edit: Edit<'_>,
    ) -> Result<Plane> {
        if level > self.depths[scale] {
            return edit(program, Band::Detail(scale, node), parent);
        }
        let mut children = [(); 2].map(|()| program.temporary_plane(parent.rows, parent.cols));
        program.push(self.fans(Split, level, node, &[parent], &children))?;
        for (k, child) in children.iter_mut().enumerate() {
            *child = self.through_node(program, scale, [level + 1, 2 * node + k], *child, edit)?;
        }
        let merged = program.temporary_plane(parent.rows, parent.cols);
        program.push(self.fans(Merge, level, node, &[merged], &children)).map(|()| merged)
    }

    /// The standard deviation in each band of white noise of standard deviation 1, away from the borders and within 1%.
    pub fn noise_gains(&self) -> Result<Bands<f64>> {
        self.band_sizes(1, 1)?;
        let (pyramid, fan) = (self.pyramid.quadrant(), self.directional.quadrant());
        let (steps, splits) =
            (self.pyramid.polynomials(Split), self.directional.polynomials(Split));
        let pair = |quadrant: &[Vec<f64>],
                    polynomials: &[Vec<f64>; 2],
                    axes: [Point; 2],
                    at: Frequency| {
            Polynomial::responses(quadrant, polynomials, axes.map(|by| gains::phase(at, by)), false)
        };
        let scales = self.depths.iter().enumerate().map(|(scale, &depth)| {
            // The lowpass filters leave next to nothing outside this part of the frequencies.
            let part = 0.5f64.powi(scale.saturating_sub(3) as i32);
            let gains = gains::root_mean(depth.max(2) + 2, |at| {
                let at = at.map(|angle| angle * part);
                let chain = (0..=scale).map(|j| {
                    pair(&pyramid, &steps, [[1 << j, 0], [0, 1 << j]], at)[usize::from(j == scale)]
                });
                let responses = (1..=depth).fold(vec![chain.product::<f64>()], |parents, level| {
                    let mut children = Vec::with_capacity(2 * parents.len());
                    for (node, parent) in parents.into_iter().enumerate() {
                        let [first, second] = pair(&fan, &splits, self.axes(level, node), at);
                        children.extend([first * parent, second * parent]);
                    }
                    children
                });
                responses.into_iter().map(|response| response * response).collect()
            });
            gains.into_iter().map(|gain| gain * part).collect()
        });
        Ok(Bands::new(None, scales.collect()))
    }
}

type Edit<'a> = &'a dyn Fn(&mut Program, Band, Plane) -> Result<Plane>;

impl Transform for Nsct {
    fn band_sizes(&self, rows: usize, cols: usize) -> Result<Bands<Size>> {
        levels::check_count(self.depths.len(), "scales")?;
        // Beyond that, its filters would reach further than the op allows.
        if self.depths.len() > 16 {
            return Err(Error::Invalid("the NSCT has at most 16 scales".into()));
        }
        self.depths.iter().try_for_each(|&depth| check_depth(depth, 0))?;
        Ok(Bands::new(
            Some((rows, cols)),
            self.depths.iter().map(|depth| vec![(rows, cols); 1 << depth]).collect(),
        ))
    }

    fn forward(&self, program: &mut Program, image: Plane, bands: &Bands<Plane>) -> Result<()> {
        self.push(program, Split, image, bands)
    }

    fn inverse(&self, program: &mut Program, bands: &Bands<Plane>, image: Plane) -> Result<()> {
        self.push(program, Merge, image, bands)
    }
}
