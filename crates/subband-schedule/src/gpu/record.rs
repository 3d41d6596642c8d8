//! Named data for kernels, from which a backend makes both the declaration and the bytes.

/// A value fixed when the kernel is compiled.
#[derive(Debug, Clone, PartialEq)]
pub enum Constant {
    /// Also usable with `#if`.
    Flag(bool),
    Int(usize),
    Ints(Vec<usize>),
    Reals(Vec<f64>),
    /// An array of structs of the named type. Only kernels for CUDA have one.
    Records(&'static str, Vec<Record>),
}

/// A value given when the kernel runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Field {
    Int(i64),
    /// An index within one image's share of a value, which may need 64 bits.
    Offset(i64),
    Real(f64),
}

impl Field {
    pub(super) fn int(value: usize) -> Self {
        Self::Int(value as i64)
    }

    pub(super) fn offset(value: usize) -> Self {
        Self::Offset(value as i64)
    }
}

/// The sizes in bytes, 4 or 8, of the fields whose type varies.
#[derive(Debug, Clone, Copy)]
pub struct Widths {
    pub offset: usize,
    pub real: usize,
}

/// A struct.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Record(pub Vec<(&'static str, Field)>);

impl Record {
    /// Appends the fields as C lays them out, padded to a multiple of 16 bytes.
    pub fn pack(&self, widths: Widths, bytes: &mut Vec<u8>) {
        let mut put = |data: &[u8]| {
            bytes.resize(bytes.len().next_multiple_of(data.len()), 0);
            bytes.extend_from_slice(data);
        };
        for &(_, field) in &self.0 {
            match field {
                Field::Offset(value) if widths.offset == 8 => put(&value.to_le_bytes()),
                Field::Int(value) | Field::Offset(value) => put(&(value as i32).to_le_bytes()),
                Field::Real(value) if widths.real == 8 => put(&value.to_le_bytes()),
                Field::Real(value) => put(&(value as f32).to_le_bytes()),
            }
        }
        bytes.resize(bytes.len().next_multiple_of(16), 0);
    }
}

/// An array of structs in device memory.
#[derive(Debug, Clone)]
pub struct Table {
    pub name: &'static str,
    pub type_name: &'static str,
    /// At least one, all with the same fields.
    pub rows: Vec<Record>,
    /// The fields of further rows, in a long table that holds only reals.
    pub more: Vec<f64>,
    /// If set, the table has this fixed length and goes in constant memory. A load from ordinary
    /// memory would queue behind the samples that are being fetched, even when it hits the cache.
    pub capacity: Option<usize>,
    /// Whether a backend that can should compile it into the kernel, as constant memory.
    pub baked: bool,
}

impl Table {
    /// A small table in constant memory.
    pub(super) fn constant(name: &'static str, type_name: &'static str, rows: Vec<Record>) -> Self {
        Self { name, type_name, capacity: Some(rows.len()), rows, more: Vec::new(), baked: false }
    }

    /// A table of any length in ordinary memory.
    pub(super) fn stored(name: &'static str, type_name: &'static str, rows: Vec<Record>) -> Self {
        Self { capacity: None, ..Self::constant(name, type_name, rows) }
    }

    /// Numbers in ordinary memory, four to a `Quad`, with zeros to fill the last.
    pub(super) fn quads(name: &'static str, numbers: impl IntoIterator<Item = f64>) -> Self {
        let mut more = Vec::from_iter(numbers);
        more.resize(more.len().next_multiple_of(4).max(4), 0.0);
        let first = ["a", "b", "c", "d"].into_iter().zip(more.drain(..4).map(Field::Real));
        let first = Record(first.collect());
        Self { more, ..Self::stored(name, "Quad", vec![first]) }
    }

    pub fn pack(&self, widths: Widths) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.rows.iter().for_each(|row| row.pack(widths, &mut bytes));
        bytes.resize(bytes.len() / self.rows.len() * self.capacity.unwrap_or(self.rows.len()), 0);
        match widths.real {
            8 => bytes.extend(self.more.iter().flat_map(|number| number.to_le_bytes())),
            _ => bytes.extend(self.more.iter().flat_map(|&number| (number as f32).to_le_bytes())),
        }
        bytes
    }
}
