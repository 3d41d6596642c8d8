//! The ops, each defined by its mathematics.
//!
//! An op never changes its meaning: new behaviour is a new variant of [`Op`], which a backend that
//! does not know it refuses with [`Error::Unsupported`](crate::Error::Unsupported).
//!
//! Unless it says otherwise, an op works on planes of its program's own type, `f32` or `f64`.

mod connect;
mod dense;
mod diffuse;
mod expr;
mod gather;
mod hysteresis;
mod kmeans;
mod lab;
mod lift;
mod local_means;
mod map;
mod pixels;
mod polynomial;
mod quadrature;
mod reduce;
mod refold;
mod regional;
mod resize;
mod reversible;
mod separable;
mod stationary;
mod window;

#[doc(hidden)]
pub use connect::Connect;
pub use dense::{ConvolutionMethod, Dense};
#[doc(hidden)]
pub use diffuse::Diffuse;
pub use expr::Expr;
pub use gather::{Gather, Sheet};
pub use hysteresis::Hysteresis;
pub use kmeans::{Centroids, Nearest};
#[doc(hidden)]
pub use lab::Lab;
pub use lift::{Lift, Node, Packing, Sampling};
#[doc(hidden)]
pub use local_means::LocalMeans;
pub use map::{Binary, Map, Term, Unary};
pub use pixels::Pixels;
pub use polynomial::{Branch, Polynomial};
#[doc(hidden)]
pub use quadrature::{Mirrored, Product, Quadrature};
pub use reduce::{Reduce, Statistic};
#[doc(hidden)]
pub use refold::{Overlay, Refold};
pub use regional::{Regional, Summary};
pub use resize::Resize;
pub use reversible::Reversible;
pub use separable::{Base, Separable};
pub use stationary::{Stationary, Stencil};
#[doc(hidden)]
pub use window::{Surface, Window};

use crate::{DType, Plane};

/// Which way a two-sided op runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From one array to its subbands.
    Split,
    /// From the subbands to one array.
    Merge,
}

macro_rules! ops {
    ($($(#[$doc:meta])+ $op:ident $name:literal,)+) => {
        /// One step of a [`Program`](crate::Program).
        #[derive(Debug, Clone, PartialEq)]
        #[non_exhaustive]
        pub enum Op {
            $($(#[$doc])+ $op($op),)+
        }

        impl Op {
            /// A word for messages.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$op(_) => $name,)+
                }
            }
        }

        $(impl From<$op> for Op {
            fn from(op: $op) -> Self {
                Self::$op(op)
            }
        })+
    };
}

ops! {
    /// Mirror padding or cropping.
    Resize "resize",
    /// A separable filter bank that samples by two.
    Separable "separable",
    /// Lifting on the two cosets of a lattice.
    Lift "lift",
    /// Separable, dilated filters with no sampling.
    Stationary "stationary",
    /// A filter with any taps.
    Dense "dense",
    /// A level of the integer 5/3 transform.
    Reversible "reversible",
    /// A formula for each sample.
    Map "map",
    /// One number from a plane.
    Reduce "reduce",
    /// The connected groups that hold a strong sample.
    Hysteresis "hysteresis",
    /// Between packed pixels and planes.
    Pixels "pixels",
    /// Copies from sheared and twisted tori.
    Gather "gather",
    /// Complex filters that are sums of separable ones.
    #[doc(hidden)]
    Quadrature "quadrature",
    /// The mean and the deviation around each sample.
    #[doc(hidden)]
    Window "window",
    /// Each point's nearest centre.
    Nearest "nearest",
    /// The mean of the points with each label.
    Centroids "centroids",
    /// CIELAB colours in integers.
    #[doc(hidden)]
    Lab "lab",
    /// k-means with a centre for each cell of a grid.
    #[doc(hidden)]
    LocalMeans "local means",
    /// One connected region for each label.
    #[doc(hidden)]
    Connect "connect",
    /// One number for each label.
    Regional "regional",
    /// A step of diffusion along edges.
    #[doc(hidden)]
    Diffuse "diffuse",
    /// Two filters that are polynomials in one stencil.
    Polynomial "polynomial",
    /// The transpose of extending an array.
    #[doc(hidden)]
    Refold "refold",
}

impl Op {
    /// The planes that it reads.
    pub fn reads(&self) -> Vec<Plane> {
        let mut planes = self.planes(false);
        if let Self::Separable(op) = self {
            planes.extend(op.base.map(|base| base.plane));
        }
        planes
    }

    /// The planes that it writes.
    pub fn writes(&self) -> Vec<Plane> {
        self.planes(true)
    }

    fn planes(&self, written: bool) -> Vec<Plane> {
        let bands = |direction| (direction == Direction::Split) == written;
        match self {
            Self::Resize(Resize { input, output })
            | Self::Dense(Dense { input, output, .. })
            | Self::Reduce(Reduce { input, output, .. })
            | Self::Hysteresis(Hysteresis { input, output }) => {
                vec![if written { *output } else { *input }]
            }
            Self::Separable(op) => op.side(bands(op.direction)),
            Self::Lift(op) => op.side(bands(op.direction)),
            Self::Stationary(op) => op.side(bands(op.direction)),
            Self::Reversible(op) => op.side(bands(op.direction)),
            Self::Pixels(op) => op.side(bands(op.direction)),
            Self::Gather(op) => op.side(written),
            Self::Polynomial(op) => op.side(bands(op.direction)),
            Self::Refold(op) => {
                op.planes.iter().map(|planes| if written { planes.1 } else { planes.0 }).collect()
            }
            Self::Quadrature(op) if written => op.outputs.clone(),
            Self::Quadrature(op) => vec![op.input],
            Self::Window(op) => op.planes(written),
            Self::Nearest(op) if written => vec![op.labels, op.distances],
            Self::Nearest(op) => [&op.points[..], &[op.centres, op.scales]].concat(),
            Self::Centroids(op) if written => vec![op.centres],
            Self::Centroids(op) => [&op.points[..], &[op.labels, op.previous]].concat(),
            Self::Lab(op) if written => op.output.clone(),
            Self::Lab(op) => [&op.input[..], &[op.ends]].concat(),
            Self::LocalMeans(op) if written => vec![op.labels],
            Self::LocalMeans(op) => op.colours.clone(),
            Self::Connect(op) if written => vec![op.output],
            Self::Connect(op) => [&op.colours[..], &[op.labels]].concat(),
            Self::Regional(op) if written => vec![op.output],
            Self::Regional(op) => vec![op.input, op.labels],
            Self::Diffuse(op) if written => op.output.clone(),
            Self::Diffuse(op) => [&op.input[..], &[op.level]].concat(),
            Self::Map(op) if written => op.outputs.iter().map(|output| output.0).collect(),
            Self::Map(op) => op.sampled(),
        }
    }

    /// The taps and constants that users choose.
    fn numbers(&self) -> Vec<f64> {
        match self {
            Self::Separable(op) => op.bank.filters().concat(),
            Self::Dense(op) => op.taps.clone(),
            Self::Stationary(op) => op
                .bands
                .iter()
                .flat_map(|band| &band.1)
                .flat_map(|stencil| stencil.taps.clone())
                .collect(),
            Self::Map(op) => {
                let constant = |term: &Term| {
                    if let Term::Constant(value) = *term { Some(value) } else { None }
                };
                op.terms.iter().filter_map(constant).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Those of its planes that hold `i32`.
    fn integers(&self) -> Vec<Plane> {
        match self {
            Self::Reversible(_) | Self::LocalMeans(_) => [self.reads(), self.writes()].concat(),
            Self::Lab(op) => op.output.clone(),
            Self::Connect(op) => op.integers(),
            Self::Pixels(op) => op.side(false),
            Self::Nearest(Nearest { labels, .. }) | Self::Centroids(Centroids { labels, .. }) => {
                vec![*labels]
            }
            _ => Vec::new(),
        }
    }

    pub(crate) fn check(&self, dtype: DType) -> Result<(), String> {
        let (mut reals, integers) = ([self.reads(), self.writes()].concat(), self.integers());
        for plane in &integers {
            reals.iter().position(|real| real == plane).map(|at| reals.swap_remove(at));
        }
        if integers.iter().any(|plane| plane.value.dtype != DType::I32) {
            return Err("it needs samples of i32".into());
        }
        if reals.iter().any(|plane| plane.value.dtype != dtype || dtype == DType::I32) {
            return Err("it needs samples of one type, f32 or f64".into());
        }
        let too_large = |number: &f64| dtype == DType::F32 && (*number as f32).is_infinite();
        if let Some(number) = self.numbers().into_iter().find(too_large) {
            return Err(format!("{number:e} is too large for f32: use f64"));
        }
        match self {
            Self::Resize(_) => Ok(()),
            Self::Separable(op) => op.check(),
            Self::Lift(op) => op.check(),
            Self::Stationary(op) => op.check(),
            Self::Reversible(op) => op.check(),
            Self::Dense(op) => op.check(),
            Self::Map(op) => op.check(),
            Self::Reduce(op) => op.check(),
            Self::Hysteresis(op) => op.check(),
            Self::Pixels(op) => op.check(),
            Self::Gather(op) => op.check(),
            Self::Quadrature(op) => op.check(),
            Self::Window(op) => op.check(),
            Self::Nearest(op) => op.check(),
            Self::Centroids(op) => op.check(),
            Self::Lab(op) => op.check(),
            Self::LocalMeans(op) => op.check(),
            Self::Connect(op) => op.check(),
            Self::Regional(op) => op.check(),
            Self::Diffuse(op) => op.check(),
            Self::Polynomial(op) => op.check(),
            Self::Refold(op) => op.check(),
        }
    }
}

/// A GPU binds few buffers at once, so the planes of a group share one.
fn share_a_value(planes: &[Plane]) -> bool {
    planes.windows(2).all(|pair| pair[0].value == pair[1].value)
}

/// Whether there are planes, all of `size` and end to end.
fn lie_in_turn(planes: &[Plane], size: (usize, usize)) -> bool {
    planes
        .first()
        .is_some_and(|first| first.size() == size && *planes == first.and_following(planes.len()))
}

/// The bands of a level, the lowpass first.
fn check_level(bands: &[Plane]) -> Result<(), String> {
    match bands {
        [low, details @ ..]
            if !share_a_value(details) || details.iter().any(|band| band.value == low.value) =>
        {
            Err("the detail bands must share a value, and the lowpass have another".into())
        }
        _ => Ok(()),
    }
}

/// Counts and labels have 32 bits.
fn check_countable(plane: Plane) -> Result<(), String> {
    if plane.samples() as u64 >= 1 << 31 {
        return Err(format!("a plane of {:?} is past its limit of 2^31 samples", plane.size()));
    }
    Ok(())
}
