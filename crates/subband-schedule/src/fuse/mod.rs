//! Which ops run as one kernel, and which as several.

pub(crate) mod cascade;
pub(crate) mod compose;
pub(crate) mod horner;
pub(crate) mod ladder;
pub(crate) mod march;
pub(crate) mod pair;
pub(crate) mod spectral;
pub(crate) mod volume;
