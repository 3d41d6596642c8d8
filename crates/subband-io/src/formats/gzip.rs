//! Writes one gzip stream (RFC 1952) whose parts are compressed apart, so that each can have a thread.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::write::DeflateEncoder;
use subband_backend::HostThreads;

use crate::fs::file::Fault;

const PART_BYTES: u64 = 1 << 20;
/// A last block that holds nothing.
const EMPTY_BLOCK: [u8; 2] = [3, 0];

fn header(flags: u8) -> [u8; 10] {
    [0x1F, 0x8B, 8, flags, 0, 0, 0, 0, 0, 0xFF]
}

pub(crate) fn compress(
    mut from: impl Read,
    mut to: impl Write,
    threads: &HostThreads,
) -> Result<(), Fault> {
    to.write_all(&header(0))?;
    let (mut checksum, mut length) = (crc32fast::Hasher::new(), 0u32);
    loop {
        let mut parts = vec![Vec::new(); 2 * threads.count()];
        for part in &mut parts {
            length = length.wrapping_add(from.by_ref().take(PART_BYTES).read_to_end(part)? as u32);
            checksum.update(part);
        }
        parts.retain(|part| !part.is_empty());
        if parts.is_empty() {
            let ending = [checksum.finalize(), length].map(u32::to_le_bytes);
            return Ok(to.write_all(&[&EMPTY_BLOCK, ending.as_flattened()].concat())?);
        }
        threads.each(&mut parts, |part| {
            // The fastest level has fixed codes, under which floats grow.
            let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(2));
            // A flush ends on a byte, and leaves the stream open.
            encoder.write_all(part).and_then(|()| encoder.flush()).expect("it writes to memory");
            *part = std::mem::take(encoder.get_mut());
            Ok(())
        })?;
        parts.iter().try_for_each(|part| to.write_all(part))?;
    }
}

/// The bytes that follow the comment of an empty member.
pub(crate) const AFTER_COMMENT: usize = 11;

/// A member that holds nothing but `comment`, which readers pass over.
pub(crate) fn comment(comment: &[u8]) -> Vec<u8> {
    [&header(0x10), comment, &[0], &EMPTY_BLOCK, &[0; 8]].concat()
}
