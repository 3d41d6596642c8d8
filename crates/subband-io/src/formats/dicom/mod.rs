//! DICOM's data sets, as in PS3.5 and PS3.10.
//!
//! It builds on dicom-rs's parser alone, because its higher layers allocate whatever a header claims.

mod dataset;
mod item;
mod syntax;

pub(crate) use dataset::Dataset;
pub(crate) use item::{Element, Item};
pub(crate) use syntax::{Compression, starts};
