//! Pyramid steps and lifting, as chains of weighted sums over rings of rows.

pub(crate) mod chain;
pub(crate) mod lower;
pub(crate) mod pair;
pub(crate) mod patches;
pub(crate) mod port;
pub(crate) mod slide;
pub(crate) mod stage;
pub(crate) mod sweep;
pub(crate) mod transfer;
