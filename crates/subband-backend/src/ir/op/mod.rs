//! The ops, each defined by its mathematics.
//!
//! An op never changes its meaning: new behaviour is a new variant of [`Op`], which a backend that
//! does not know it refuses with [`Error::Unsupported`](crate::Error::Unsupported).
//!
//! Unless it says otherwise, an op works on planes of its program's own type, `f32` or `f64`.

mod axial;
mod dense;
mod expr;
mod gather;
mod hysteresis;
mod kmeans;
mod lift;
mod map;
mod pixels;
mod polynomial;
mod reduce;
mod refold;
mod regional;
mod resize;
mod reversible;
mod separable;
mod special;
mod stationary;

pub use axial::{Axial, AxisBank, PlaneAxis};
pub use dense::{ConvolutionMethod, Dense};
pub use expr::Expr;
pub use gather::{Gather, Sheet};
pub use hysteresis::Hysteresis;
pub use kmeans::{Centroids, Nearest};
pub use lift::{Lift, Node, Packing, Sampling};
pub use map::{Binary, Map, Term, Unary};
pub use pixels::Pixels;
pub use polynomial::{Branch, Polynomial};
pub use reduce::{Reduce, Statistic};
pub use refold::{Overlay, Refold};
pub use regional::{Regional, Summary};
pub use resize::Resize;
pub use reversible::Reversible;
pub use separable::{Base, Separable};
pub use special::collaborate::{Collaborate, PatchNoise, Search, Tuning};
pub use special::connect::Connect;
pub use special::diffuse::Diffuse;
pub use special::lab::Lab;
pub use special::local_means::LocalMeans;
pub use special::quadrature::{Mirrored, Product, Quadrature};
pub use special::tabulate::{
    Along, BlockGrid, Calmest, Count, Fold, Formula, Sections, Store, Table, TableStep, Tabulate,
    View,
};
pub use special::window::{Surface, Window};
pub use stationary::{Stationary, Stencil};

use serde::{Deserialize, Serialize};

use crate::ir::definition::Definition;
use crate::{DType, Plane};

/// Which way a two-sided op runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Direction {
    /// From one array to its subbands.
    Split,
    /// From the subbands to one array.
    Merge,
}

impl Direction {
    fn reversed(self) -> Self {
        if self == Self::Split { Self::Merge } else { Self::Split }
    }
}

macro_rules! ops {
    ($($(#[$doc:meta])+ $op:ident,)+) => {
        /// One step of a [`Program`](crate::Program).
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Op {
            $($(#[$doc])+ $op($op),)+
        }

        impl Op {
            pub(crate) fn definition(&self) -> &dyn Definition {
                match self {
                    $(Self::$op(op) => op,)+
                }
            }

            pub(crate) fn definition_mut(&mut self) -> &mut dyn Definition {
                match self {
                    $(Self::$op(op) => op,)+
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
    Resize,
    /// A separable filter bank that samples by two.
    Separable,
    /// Lifting on the two cosets of a lattice.
    Lift,
    /// Separable, dilated filters with no sampling.
    Stationary,
    /// A filter with any taps.
    Dense,
    /// A level of the integer 5/3 transform.
    Reversible,
    /// A formula for each sample.
    Map,
    /// One number from a plane.
    Reduce,
    /// The connected groups that hold a strong sample.
    Hysteresis,
    /// Between packed pixels and planes.
    Pixels,
    /// Copies from sheared and twisted tori.
    Gather,
    /// Complex filters that are sums of separable ones.
    Quadrature,
    /// The mean and the standard deviation around each sample.
    Window,
    /// Each point's nearest centre.
    Nearest,
    /// The mean of the points with each label.
    Centroids,
    /// CIELAB colours in integers.
    Lab,
    /// k-means with a centre for each cell of a grid.
    LocalMeans,
    /// One connected region for each label.
    Connect,
    /// One number for each label.
    Regional,
    /// A step of diffusion along edges.
    Diffuse,
    /// Two filters that are polynomials in one stencil.
    Polynomial,
    /// The transpose of extending an array.
    Refold,
    /// Statistics of an image's blocks.
    Tabulate,
    /// A pass of collaborative filtering.
    Collaborate,
    /// Filters along one axis of a signal or a volume.
    Axial,
}

impl Op {
    /// A word for messages.
    pub fn name(&self) -> &'static str {
        self.definition().name()
    }

    /// The planes that it reads.
    pub fn reads(&self) -> Vec<Plane> {
        self.definition().reads()
    }

    /// The planes that it writes.
    pub fn writes(&self) -> Vec<Plane> {
        self.definition().writes()
    }

    pub(crate) fn check(&self, dtype: DType) -> Result<(), String> {
        let (mut reals, integers) =
            ([self.reads(), self.writes()].concat(), self.definition().integers());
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
        if let Some(number) = self.definition().numbers().into_iter().find(too_large) {
            return Err(format!("{number:e} is too large for f32: use f64"));
        }
        self.definition().check()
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

/// Counts and labels have 32 bits.
pub(crate) fn check_countable(plane: Plane) -> Result<(), String> {
    if plane.samples() as u64 >= 1 << 31 {
        return Err(format!("a plane of {:?} is past its limit of 2^31 samples", plane.size()));
    }
    Ok(())
}
