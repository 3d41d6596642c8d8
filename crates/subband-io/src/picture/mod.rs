//! Picture files.

pub(crate) mod checks;
pub(crate) mod decoded;
pub(crate) mod file;
pub(crate) mod photo;
pub(crate) mod read;
mod row_reader;
pub(crate) mod row_writer;
pub(crate) mod whole;
