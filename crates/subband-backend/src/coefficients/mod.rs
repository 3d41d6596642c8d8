//! Transforms, the layout of their bands, and work on those.

pub(crate) mod bands;
pub(crate) mod edit;
pub(crate) mod largest;
pub(crate) mod layout;
pub(crate) mod shrink;
pub(crate) mod statistics;
pub(crate) mod transform;
