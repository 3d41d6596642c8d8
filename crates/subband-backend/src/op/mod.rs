//! The ops, each defined by its mathematics.
//!
//! An op never changes its meaning: new behaviour is a new variant of [`Op`], which a backend that
//! does not know it refuses with [`Error::Unsupported`](crate::Error::Unsupported).

mod bank;
mod lift;
mod resize;

pub use bank::{Base, Separable};
pub use lift::{Lift, Node, Packing, Sampling};
pub use resize::Resize;

use crate::Plane;

/// Which way a two-sided op runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From one array to its subbands.
    Split,
    /// From the subbands to one array.
    Merge,
}

/// One step of a [`Program`](crate::Program).
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Op {
    /// Mirror padding or cropping.
    Resize(Resize),
    /// A separable filter bank that samples by two.
    Separable(Separable),
    /// Lifting on the two cosets of a lattice.
    Lift(Lift),
}

impl Op {
    /// A word for messages.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Resize(_) => "resize",
            Self::Separable(_) => "separable",
            Self::Lift(_) => "lift",
        }
    }

    /// The planes that it reads.
    pub fn reads(&self) -> Vec<Plane> {
        match self {
            Self::Resize(op) => vec![op.input],
            Self::Separable(op) => {
                let mut planes = op.side(op.direction == Direction::Merge);
                planes.extend(op.base.map(|base| base.plane));
                planes
            }
            Self::Lift(op) => op.side(op.direction == Direction::Merge),
        }
    }

    /// The planes that it writes.
    pub fn writes(&self) -> Vec<Plane> {
        match self {
            Self::Resize(op) => vec![op.output],
            Self::Separable(op) => op.side(op.direction == Direction::Split),
            Self::Lift(op) => op.side(op.direction == Direction::Split),
        }
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        match self {
            Self::Resize(_) => Ok(()),
            Self::Separable(op) => op.check(),
            Self::Lift(op) => op.check(),
        }
    }
}

impl From<Resize> for Op {
    fn from(op: Resize) -> Self {
        Self::Resize(op)
    }
}

impl From<Separable> for Op {
    fn from(op: Separable) -> Self {
        Self::Separable(op)
    }
}

impl From<Lift> for Op {
    fn from(op: Lift) -> Self {
        Self::Lift(op)
    }
}

/// A GPU binds few buffers at once, so the planes of a group share one.
fn share_a_value(planes: &[Plane]) -> bool {
    planes.windows(2).all(|pair| pair[0].value == pair[1].value)
}
