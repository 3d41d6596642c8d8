//! Image files.

pub(crate) mod checks;
pub(crate) mod colours;
pub(crate) mod decoded;
pub(crate) mod file;
pub(crate) mod read;
mod row_reader;
pub(crate) mod whole;
pub(crate) mod write;
