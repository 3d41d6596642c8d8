//! MATLAB's level 5 format, which `save` writes up to `-v7`: numbers, text and cells.

mod read;
mod write;

pub(crate) use read::{Matrix, Value, read, starts};
pub(crate) use write::{Node, write};

const HEADER_BYTES: usize = 128;

/// The types of data elements.
mod element {
    pub const INT8: u32 = 1;
    pub const UINT8: u32 = 2;
    pub const INT16: u32 = 3;
    pub const UINT16: u32 = 4;
    pub const INT32: u32 = 5;
    pub const UINT32: u32 = 6;
    pub const SINGLE: u32 = 7;
    pub const DOUBLE: u32 = 9;
    pub const INT64: u32 = 12;
    pub const UINT64: u32 = 13;
    pub const MATRIX: u32 = 14;
    pub const COMPRESSED: u32 = 15;
    pub const UTF8: u32 = 16;
    pub const UTF16: u32 = 17;
}

/// The classes of arrays. Those of integers follow `SINGLE`.
mod class {
    pub const CELL: u32 = 1;
    pub const CHAR: u32 = 4;
    pub const DOUBLE: u32 = 6;
    pub const SINGLE: u32 = 7;
    pub const UINT64: u32 = 15;
}
