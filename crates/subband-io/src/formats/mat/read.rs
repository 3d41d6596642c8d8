use std::io::{self, BufRead, Read};

use flate2::read::ZlibDecoder;
use subband_backend::{DType, Limit};

use super::{HEADER_BYTES, class, element};
use crate::SampleType;
use crate::coefficients::meta;
use crate::formats::npy::Header;
use crate::fs::file::{Fault, damaged, room_for, storable_samples};

pub(crate) enum Value {
    Matrix(Matrix),
    Text(String),
    Cells(Vec<Value>),
    /// It is of a kind that no coefficient file has.
    Other,
}

pub(crate) struct Matrix {
    /// The header of the data, which MATLAB stores in the narrowest type that holds it.
    pub header: Header,
    /// The data is in the machine's byte order.
    pub data: Vec<u8>,
    pub precision: DType,
}

/// Also for the formats that [`read`] refuses by name.
pub(crate) fn starts(start: &[u8]) -> bool {
    [&b"MATLAB"[..], b"# Created by Octave", b"Octave-1-", b"\x89HDF"]
        .iter()
        .any(|magic| start.starts_with(magic))
}

/// Each variable, with its name.
pub(crate) fn read(mut reader: impl BufRead) -> Result<Vec<(String, Value)>, Fault> {
    const ADVICE: &str = "is not supported: save it with the option -v7";
    if !reader.fill_buf()?.starts_with(b"MATLAB") {
        return Err(format!("Octave's own format {ADVICE}").into());
    }
    let mut header = [0; HEADER_BYTES];
    reader.read_exact(&mut header).map_err(damaged)?;
    let parser = match header[HEADER_BYTES - 4..] {
        [0, 1, b'I', b'M'] => Parser { big_endian: false },
        [1, 0, b'M', b'I'] => Parser { big_endian: true },
        _ => return Err(format!("MATLAB's format v7.3 {ADVICE}").into()),
    };
    let mut variables = Vec::new();
    while !reader.fill_buf()?.is_empty() {
        let variable = parser.variable(&mut reader);
        variables.push(
            variable
                .map_err(|fault| if fault.is::<io::Error>() { damaged(fault) } else { fault })?,
        );
    }
    Ok(variables)
}

struct Parser {
    big_endian: bool,
}

/// A data element's type and length, and its data if that is so short that the tag holds it.
struct Tag {
    kind: u32,
    bytes: usize,
    inline: Option<[u8; 4]>,
}

impl Parser {
    fn word(&self, bytes: [u8; 4]) -> u32 {
        if self.big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) }
    }

    fn tag(&self, reader: &mut dyn Read) -> Result<Tag, Fault> {
        let mut halves = [[0; 4]; 2];
        reader.read_exact(halves.as_flattened_mut())?;
        let [first, second] = halves.map(|half| self.word(half));
        match first >> 16 {
            0 => Ok(Tag { kind: first, bytes: second as usize, inline: None }),
            bytes @ ..=4 => {
                Ok(Tag { kind: first & 0xFFFF, bytes: bytes as usize, inline: Some(halves[1]) })
            }
            _ => Err(damaged("an element's tag is malformed")),
        }
    }

    fn data(&self, reader: &mut dyn Read, tag: &Tag) -> Result<Vec<u8>, Fault> {
        if let Some(inline) = tag.inline {
            return Ok(inline[..tag.bytes].to_vec());
        }
        let mut data = room_for(tag.bytes + 8)?;
        if reader.take(tag.bytes.next_multiple_of(8) as u64).read_to_end(&mut data)? < tag.bytes {
            return Err(damaged("an array ends early"));
        }
        data.truncate(tag.bytes);
        Ok(data)
    }

    /// One of the elements that describe an array.
    fn field(&self, reader: &mut dyn Read) -> Result<Vec<u8>, Fault> {
        match self.tag(reader)? {
            tag @ Tag { bytes: ..=4096, .. } => self.data(reader, &tag),
            _ => Err(damaged("an array's header is too long")),
        }
    }

    fn words(&self, reader: &mut dyn Read) -> Result<Vec<u32>, Fault> {
        Ok(self.field(reader)?.as_chunks().0.iter().map(|&word| self.word(word)).collect())
    }

    fn variable(&self, reader: &mut dyn Read) -> Result<(String, Value), Fault> {
        let tag = self.tag(reader)?;
        if tag.kind != element::COMPRESSED {
            return self.array(reader, &tag, 0);
        }
        within(reader, &tag, |packed| {
            let mut plain = ZlibDecoder::new(packed);
            let tag = self.tag(&mut plain)?;
            let variable = self.array(&mut plain, &tag, 0)?;
            // The checksum is tested at the end.
            io::copy(&mut plain, &mut io::sink())?;
            Ok(variable)
        })
    }

    fn array(
        &self,
        reader: &mut dyn Read,
        tag: &Tag,
        depth: usize,
    ) -> Result<(String, Value), Fault> {
        if tag.kind != element::MATRIX || tag.inline.is_some() {
            return Err(damaged("an array was expected"));
        }
        within(reader, tag, |reader| {
            const COMPLEX: u32 = 1 << 11;
            let flags =
                if tag.bytes == 0 { 0 } else { self.words(reader)?.first().copied().unwrap_or(0) };
            // Objects have other fields.
            if !(class::CELL..=class::UINT64).contains(&(flags & 0xFF)) {
                return Ok((String::new(), Value::Other));
            }
            let dims = Vec::from_iter(self.words(reader)?.into_iter().map(|side| side as usize));
            let name = String::from_utf8_lossy(&self.field(reader)?).escape_debug().to_string();
            let most_cells = 1 << Limit::Depth.ceiling();
            let value = match (flags & (COMPLEX | 0xFF), storable_samples(&dims)) {
                (class::CELL, Ok(count)) if depth < 2 && count <= most_cells => {
                    let cell = |_| {
                        let tag = self.tag(reader)?;
                        Ok(self.array(reader, &tag, depth + 1)?.1)
                    };
                    Value::Cells((0..count).map(cell).collect::<Result<_, Fault>>()?)
                }
                (class::CHAR, Ok(_)) if tag.bytes as u64 <= meta::MAX_BYTES => self.text(reader)?,
                (class @ class::DOUBLE..=class::UINT64, Ok(_)) => {
                    self.matrix(reader, class, dims)?
                }
                _ => Value::Other,
            };
            Ok((name, value))
        })
    }

    fn text(&self, reader: &mut dyn Read) -> Result<Value, Fault> {
        let tag = self.tag(reader)?;
        let data = self.data(reader, &tag)?;
        let unit = if self.big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        Ok(match tag.kind {
            element::UINT16 | element::UTF16 => Value::Text(String::from_utf16_lossy(
                &Vec::from_iter(data.as_chunks().0.iter().copied().map(unit)),
            )),
            element::INT8 | element::UINT8 | element::UTF8 => {
                Value::Text(String::from_utf8_lossy(&data).into_owned())
            }
            _ => Value::Other,
        })
    }

    fn matrix(&self, reader: &mut dyn Read, class: u32, dims: Vec<usize>) -> Result<Value, Fault> {
        let tag = self.tag(reader)?;
        let sample_type = match tag.kind {
            element::INT8 => SampleType::Int8,
            element::UINT8 => SampleType::Uint8,
            element::INT16 => SampleType::Int16,
            element::UINT16 => SampleType::Uint16,
            element::INT32 => SampleType::Int32,
            element::UINT32 => SampleType::Uint32,
            element::INT64 => SampleType::Int64,
            element::UINT64 => SampleType::Uint64,
            element::SINGLE => SampleType::Float32,
            element::DOUBLE => SampleType::Float64,
            _ => return Err(damaged("an array has numbers of no known type")),
        };
        let swapped = self.big_endian != cfg!(target_endian = "big");
        let header = Header { dims, sample_type, fortran: true, swapped };
        if header.bytes()? != tag.bytes as u64 {
            return Err(damaged("an array's data does not have its shape"));
        }
        let mut data = self.data(reader, &tag)?;
        header.to_native(&mut data);
        let precision = if class == class::SINGLE { DType::F32 } else { DType::F64 };
        Ok(Value::Matrix(Matrix { header, data, precision }))
    }
}

/// Lets `parse` see only the element's data, and skips what it leaves.
fn within<T>(
    reader: &mut dyn Read,
    tag: &Tag,
    parse: impl FnOnce(&mut dyn Read) -> Result<T, Fault>,
) -> Result<T, Fault> {
    let mut data = reader.take(tag.bytes as u64);
    let parsed = parse(&mut data)?;
    io::copy(&mut data, &mut io::sink())?;
    if data.limit() > 0 { Err(damaged("a variable ends early")) } else { Ok(parsed) }
}
