use std::io::Write;

use super::{HEADER_BYTES, class, element};
use crate::fs::file::Fault;

/// Gives each number to its argument, column by column.
type Numbers<'a> = Box<dyn Fn(&mut dyn FnMut(f64) -> Result<(), Fault>) -> Result<(), Fault> + 'a>;

pub(crate) enum Node<'a> {
    Doubles(Vec<usize>, Numbers<'a>),
    /// The text is ASCII.
    Text(&'a str),
    Cells(Vec<Node<'a>>),
}

pub(crate) fn write(writer: &mut impl Write, variables: &[(&str, Node<'_>)]) -> Result<(), Fault> {
    if variables.iter().any(|(name, node)| node.bytes(name) > i32::MAX as u64) {
        return Err("a .mat file holds up to 2 GiB of doubles: choose .npz".into());
    }
    write!(writer, "{:1$}", "MATLAB 5.0 MAT-file, written by subband", HEADER_BYTES - 4)?;
    writer.write_all(b"\x00\x01IM")?;
    variables.iter().try_for_each(|(name, node)| node.write(writer, name))
}

/// The size of an element of so many bytes, with its tag.
fn padded(bytes: usize) -> u64 {
    8 + (bytes as u64).next_multiple_of(8)
}

fn words(values: impl IntoIterator<Item = u32>) -> Vec<u8> {
    values.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn put(writer: &mut impl Write, kind: u32, data: &[u8]) -> Result<(), Fault> {
    let padding = &[0; 8][..data.len().wrapping_neg() % 8];
    Ok(writer.write_all(&[&words([kind, data.len() as u32]), data, padding].concat())?)
}

impl Node<'_> {
    fn class_and_dims(&self) -> (u32, Vec<usize>) {
        match self {
            Self::Doubles(dims, _) => (class::DOUBLE, dims.clone()),
            Self::Text(text) => (class::CHAR, vec![1, text.len()]),
            Self::Cells(cells) => (class::CELL, vec![1, cells.len()]),
        }
    }

    /// Its size, without its tag.
    fn bytes(&self, name: &str) -> u64 {
        let content = match self {
            Self::Doubles(dims, _) => padded(8 * dims.iter().product::<usize>()),
            Self::Text(text) => padded(2 * text.len()),
            Self::Cells(cells) => cells.iter().map(|cell| 8 + cell.bytes("")).sum(),
        };
        padded(8) + padded(4 * self.class_and_dims().1.len()) + padded(name.len()) + content
    }

    fn write(&self, writer: &mut impl Write, name: &str) -> Result<(), Fault> {
        let (class, dims) = self.class_and_dims();
        writer.write_all(&words([element::MATRIX, self.bytes(name) as u32]))?;
        put(writer, element::UINT32, &words([class, 0]))?;
        put(writer, element::INT32, &words(dims.iter().map(|&side| side as u32)))?;
        put(writer, element::INT8, name.as_bytes())?;
        match self {
            Self::Doubles(_, numbers) => {
                let bytes = 8 * dims.iter().product::<usize>();
                writer.write_all(&words([element::DOUBLE, bytes as u32]))?;
                numbers(&mut |number| Ok(writer.write_all(&number.to_le_bytes())?))
            }
            Self::Text(text) => put(
                writer,
                element::UINT16,
                &Vec::from_iter(text.bytes().flat_map(|byte| [byte, 0])),
            ),
            Self::Cells(cells) => cells.iter().try_for_each(|cell| cell.write(writer, "")),
        }
    }
}
