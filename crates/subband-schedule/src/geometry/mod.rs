//! Where the samples of a kernel lie.

pub(crate) mod channels;
pub(crate) mod cover;
pub(crate) mod fold;
pub(crate) mod frame;
pub(crate) mod phases;
pub(crate) mod polyphase;
pub(crate) mod row_stencil;
pub(crate) mod tiling;
