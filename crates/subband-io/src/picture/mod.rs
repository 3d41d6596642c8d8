//! Picture files.

pub(crate) mod checks;
pub(crate) mod decode;
pub(crate) mod labels;
pub(crate) mod origin;
pub(crate) mod read;
pub(crate) mod write;
