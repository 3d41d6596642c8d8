//! What a picture is, apart from where its samples are.

pub(crate) mod limit;
pub(crate) mod shape;
