//! The file's header, and the transfer syntax that it names.

use std::io::{BufRead, Read};

use dicom_core::header::HasLength;
use dicom_dictionary_std::{tags, uids};
use dicom_encoding::decode::Decode;
use dicom_encoding::transfer_syntax::{Endianness, TransferSyntax, TransferSyntaxIndex};
use dicom_transfer_syntax_registry::TransferSyntaxRegistry;

use crate::fs::file::{Fault, damaged};

const PREAMBLE: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Compression {
    None,
    /// The whole data set is deflated.
    Deflate,
    Rle,
    Jpeg,
    JpegLs,
    Jpeg2000,
}

/// Old scanners wrote no header, and start with group 8.
pub(crate) fn starts(start: &[u8]) -> bool {
    has_preamble(start) || matches!(start, [2 | 8, 0, ..0x20, 0, ..])
}

fn has_preamble(start: &[u8]) -> bool {
    start.get(PREAMBLE..PREAMBLE + 4) == Some(b"DICM")
}

/// Reads up to the data set.
pub(super) fn read(
    reader: &mut impl BufRead,
) -> Result<(&'static TransferSyntax, Compression), Fault> {
    if has_preamble(reader.fill_buf()?) {
        reader.consume(PREAMBLE + 4);
    }
    let mut uid = Vec::new();
    // A group's first byte is enough to tell, and the buffer may end after it.
    while reader.fill_buf()?.first() == Some(&2) {
        let decoder = dicom_encoding::decode::file_header_decoder();
        let (header, _) = decoder.decode_header(reader).map_err(damaged)?;
        let mut value = reader.take(header.length().0.into());
        if header.tag == tags::TRANSFER_SYNTAX_UID {
            (&mut value).take(64).read_to_end(&mut uid)?;
        }
        std::io::copy(&mut value, &mut std::io::sink())?;
    }
    let uid = String::from_utf8_lossy(&uid);
    let uid = match uid.trim_end_matches(['\0', ' ']) {
        "" => uids::IMPLICIT_VR_LITTLE_ENDIAN,
        uid => uid,
    };
    let compression = match uid.strip_prefix(uids::IMPLICIT_VR_LITTLE_ENDIAN) {
        Some("" | ".1" | ".2") => Some(Compression::None),
        Some(".1.99") => Some(Compression::Deflate),
        Some(".5") => Some(Compression::Rle),
        Some(".4.50" | ".4.51" | ".4.55" | ".4.57" | ".4.70") => Some(Compression::Jpeg),
        Some(".4.80" | ".4.81") => Some(Compression::JpegLs),
        Some(".4.90" | ".4.91") => Some(Compression::Jpeg2000),
        _ => None,
    };
    let syntax = TransferSyntaxRegistry.get(uid);
    syntax.zip(compression).ok_or_else(|| {
        let (name, uid) =
            (syntax.map_or("of unknown name", TransferSyntax::name), uid.escape_debug());
        format!("the transfer syntax {name} ({uid}) is not supported: decompress the file first")
            .into()
    })
}

/// How the data set is written. What it shows counts for more than what the header says.
pub(super) fn encoding(named: &'static TransferSyntax, start: &[u8]) -> &'static TransferSyntax {
    let explicit = start.get(4..6).is_some_and(|vr| vr.iter().all(u8::is_ascii_uppercase));
    let shown =
        if explicit { uids::EXPLICIT_VR_LITTLE_ENDIAN } else { uids::IMPLICIT_VR_LITTLE_ENDIAN };
    TransferSyntaxRegistry
        .get(shown)
        .filter(|_| named.endianness() == Endianness::Little)
        .unwrap_or(named)
}
