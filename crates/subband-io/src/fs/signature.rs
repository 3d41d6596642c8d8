//! The mark by which a batch knows the files that subband's command wrote.
//!
//! It lies at a file's end, where readers pass over it and no editor carries it along: in a PNG chunk that is flagged
//! as unsafe to copy, in a zip's or a gzip's comment, in DICOM's padding, or after the last byte that a header refers to.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use dicom_core::VR;
use dicom_dictionary_std::tags;

use crate::formats::dicom::Item;
use crate::formats::{gzip, png};
use crate::fs::file::{self, Fault};
use crate::picture::write::format::Format;

const START: &[u8] = b"<subband:";
const CLOSE: &[u8] = b">";
const PNG_CHUNK: &[u8] = b"suBD";
const PNG_END: &[u8] = b"\0\0\0\0IEND\xAE\x42\x60\x82";
/// How subband's `.npy` headers end. NumPy's have no space before the bracket.
const NPY_END: &[u8] = b", ), }";
/// More than a mark and what follows it, and than one of subband's `.npy` headers.
const LOOKED_AT: u64 = 192;

/// Signs a complete file of the format that `name` says. Formats that no batch writes stay as they are.
pub(crate) fn append(mut file: &File, name: &Path, fingerprint: &str) -> Result<(), Fault> {
    let mark = [START, fingerprint.as_bytes(), CLOSE].concat();
    let (replaced, ending) = match Format::of(name) {
        Some(Format::Png) => {
            let mut chunk = Vec::new();
            png::write_chunk(&mut chunk, PNG_CHUNK, &mark)?;
            (PNG_END.len(), [&chunk, PNG_END].concat())
        }
        // A zip ends with the length of its comment.
        Some(Format::Npz) => (2, [&(mark.len() as u16).to_le_bytes()[..], &mark].concat()),
        Some(Format::Tiff | Format::OmeTiff | Format::Nifti) => (0, mark),
        Some(Format::NiftiGz) => (0, gzip::comment(&mark)),
        Some(Format::Dicom) => {
            let (length, mut padding) = (mark.len().next_multiple_of(2), Item::default());
            padding.set_text(
                tags::DATA_SET_TRAILING_PADDING,
                VR::OB,
                [&[0][..length - mark.len()], &mark].concat(),
            );
            (0, padding.encoded())
        }
        // A strict reader of `.npy` allows nothing after the data, so the header alone tells unless there is more to say.
        Some(Format::Npy) if !fingerprint.is_empty() => (0, mark),
        _ => return Ok(()),
    };
    file.seek(SeekFrom::End(-(replaced as i64)))?;
    Ok(file.write_all(&ending)?)
}

/// The fingerprint of a file that the command wrote, which may be empty. Of any other file, none.
pub fn signature(path: &Path) -> Option<String> {
    let (mut reader, length) = file::open(path).ok()?;
    let (mut head, mut tail) = (Vec::new(), Vec::new());
    reader.by_ref().take(LOOKED_AT).read_to_end(&mut head).ok()?;
    reader.seek(SeekFrom::Start(length.saturating_sub(LOOKED_AT))).ok()?;
    reader.read_to_end(&mut tail).ok()?;
    let find =
        |bytes: &[u8], part: &[u8]| bytes.windows(part.len()).rposition(|window| window == part);

    let after = match Format::of(path) {
        Some(Format::Png) => 4 + PNG_END.len(),
        Some(Format::NiftiGz) => gzip::AFTER_COMMENT,
        _ => 0,
    };
    let mark = tail[..tail.len().saturating_sub(after)].strip_suffix(CLOSE);
    let fingerprint =
        mark.and_then(|mark| str::from_utf8(&mark[find(mark, START)? + START.len()..]).ok());
    let own_header = Format::of(path) == Some(Format::Npy) && find(&head, NPY_END).is_some();
    fingerprint.or(own_header.then_some("")).map(String::from)
}
