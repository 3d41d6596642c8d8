//! Writes a PNG whose bands of rows are compressed apart, so that each can have a thread. No crate does that at this speed.
//!
//! It follows the W3C's PNG specification, and RFC 1950 and RFC 1951 for the stream that the bands are joined into.

use std::io::{Result, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;

/// The modulus of Adler-32.
const ADLER: u64 = 65521;

pub(crate) struct Header {
    pub rows: u32,
    pub cols: u32,
    /// The samples of a pixel. An even number ends in alpha.
    pub channels: usize,
    pub bits: u8,
}

/// Some rows as deflate blocks, which start and end on a byte.
#[derive(Clone, Default)]
pub(crate) struct Band {
    blocks: Vec<u8>,
    /// The Adler-32 and the length of what they hold.
    checksum: u32,
    length: usize,
}

/// A chunk with its length and its checksum.
pub(crate) fn write_chunk(to: &mut impl Write, kind: &[u8], data: &[u8]) -> Result<()> {
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(kind);
    checksum.update(data);
    let [length, checksum] = [data.len() as u32, checksum.finalize()].map(u32::to_be_bytes);
    [&length, kind, data, &checksum].into_iter().try_for_each(|part| to.write_all(part))
}

fn paeth(left: u8, above: u8, corner: u8) -> u8 {
    let [a, b, c] = [left, above, corner].map(i16::from);
    let [to_left, to_above, to_corner] = [b - c, a - c, a + b - 2 * c].map(i16::abs);
    let nearer = if to_above <= to_corner { above } else { corner };
    if (to_left <= to_above) & (to_left <= to_corner) { left } else { nearer }
}

/// Fills `out` with what `predict` leaves of `row`, and returns the sum of the magnitudes of that.
fn residuals(
    out: &mut [u8],
    [above, row]: [&[u8]; 2],
    pixel: usize,
    predict: impl Fn(u8, u8, u8) -> u8,
) -> u64 {
    for at in 0..pixel {
        out[at] = row[at].wrapping_sub(predict(0, above[at], 0));
    }
    let neighbours = row.iter().zip(&above[pixel..]).zip(above);
    for ((out, own), ((&left, &above), &corner)) in
        out[pixel..].iter_mut().zip(&row[pixel..]).zip(neighbours)
    {
        *out = own.wrapping_sub(predict(left, above, corner));
    }
    // A sum of 16 bits vectorises best, and holds so many.
    let sum = |part: &[u8]| part.iter().map(|&x| u16::from(x.min(x.wrapping_neg()))).sum::<u16>();
    out.chunks(256).map(|part| u64::from(sum(part))).sum()
}

impl Header {
    fn pixel_bytes(&self) -> usize {
        usize::from(self.bits / 8) * self.channels
    }

    pub fn row_bytes(&self) -> usize {
        self.cols as usize * self.pixel_bytes()
    }

    /// `rows` has big-endian samples, and starts with the row above the band, which for the first is zeros.
    pub fn compress(&self, rows: &[u8]) -> Result<Band> {
        let (line, pixel) = (self.row_bytes(), self.pixel_bytes());
        let (mut filtered, mut trial) =
            (vec![0; (rows.len() / line - 1) * (line + 1)], vec![0; line]);
        for (out, pair) in filtered.chunks_mut(line + 1).zip(rows.windows(2 * line).step_by(line)) {
            let (pair, mut least) = (pair.split_at(line).into(), u64::MAX);
            // The filter with the least sum is taken, as the specification advises.
            for filter in 1..=4 {
                let sum = match filter {
                    1 => residuals(&mut trial, pair, pixel, |left, _, _| left),
                    2 => residuals(&mut trial, pair, pixel, |_, above, _| above),
                    3 => residuals(&mut trial, pair, pixel, |left, above, _| left.midpoint(above)),
                    _ => residuals(&mut trial, pair, pixel, paeth),
                };
                if sum < least {
                    (least, out[0]) = (sum, filter);
                    out[1..].copy_from_slice(&trial);
                }
            }
        }
        Band::of(&filtered)
    }

    /// The `resolution` is in pixels to the inch.
    pub fn write(
        &self,
        mut to: impl Write,
        icc: Option<&[u8]>,
        resolution: Option<[f64; 2]>,
        bands: &[Band],
    ) -> Result<()> {
        to.write_all(b"\x89PNG\r\n\x1a\n")?;
        let kind = [self.bits, [0, 4, 2, 6][self.channels - 1], 0, 0, 0];
        write_chunk(
            &mut to,
            b"IHDR",
            &[&self.cols.to_be_bytes()[..], &self.rows.to_be_bytes(), &kind].concat(),
        )?;
        if let Some(icc) = icc {
            let mut named = ZlibEncoder::new(b"ICC profile\0\0".to_vec(), Compression::default());
            named.write_all(icc)?;
            write_chunk(&mut to, b"iCCP", &named.finish()?)?;
        }
        if let Some(resolution) = resolution {
            let per_metre = resolution.map(|own| ((own / 0.0254).round() as u32).to_be_bytes());
            write_chunk(&mut to, b"pHYs", &[per_metre.as_flattened(), &[1]].concat())?;
        }
        write_chunk(&mut to, b"IDAT", &[0x78, 0x01])?;
        let [mut low, mut high] = [1, 0];
        for band in bands {
            write_chunk(&mut to, b"IDAT", &band.blocks)?;
            // Each of the band's sums began at 1, where it should have begun at the sum so far.
            let before = (low + ADLER - 1) % ADLER;
            high = (high + u64::from(band.checksum >> 16) + before * band.length as u64) % ADLER;
            low = (before + u64::from(band.checksum & 0xFFFF)) % ADLER;
        }
        let checksum = ((high << 16 | low) as u32).to_be_bytes();
        // An empty block is the last.
        write_chunk(&mut to, b"IDAT", &[&[1, 0, 0, 0xFF, 0xFF][..], &checksum].concat())?;
        write_chunk(&mut to, b"IEND", &[])
    }
}

impl Band {
    fn of(data: &[u8]) -> Result<Self> {
        let mut compressor = fdeflate::Compressor::new(Vec::with_capacity(data.len()))?;
        compressor.write_data(data)?;
        let stream = compressor.finish()?;
        let (block, checksum) =
            stream[2..].split_last_chunk().expect("a zlib stream ends in its checksum");
        let mut blocks = Vec::with_capacity(block.len().min(data.len()) + data.len() / 8192 + 8);
        if block.len() < data.len() {
            blocks.extend(block);
            // Its one block is no longer the last. An empty one follows, whose header is three zeros and then skips to a byte.
            blocks[0] &= !1;
            // The stream's last code ends in a one, so the zeros after that are padding.
            let padding = block.last().map_or(0, |byte| byte.leading_zeros());
            blocks.extend((padding < 3).then_some(0));
            blocks.extend([0, 0, 0xFF, 0xFF]);
        } else {
            for part in data.chunks(u16::MAX.into()) {
                let length = part.len() as u16;
                blocks.extend(
                    [&[0][..], &length.to_le_bytes(), &(!length).to_le_bytes(), part].concat(),
                );
            }
        }
        Ok(Self { blocks, checksum: u32::from_be_bytes(*checksum), length: data.len() })
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    /// The reader tests the checksum too, which PNG's decoder does not.
    #[test]
    fn bands_join_into_one_stream_wherever_their_bits_end() {
        let mut random = fastrand::Rng::with_seed(0);
        let parts = Vec::from_iter((0..200).map(|n| {
            let (length, top) = if n % 40 == 0 { (70_000, 255) } else { (300 + n, 3) };
            Vec::from_iter((0..length).map(|_| random.u8(..=top)))
        }));
        let bands = Vec::from_iter(parts.iter().map(|part| Band::of(part).unwrap()));
        let mut file = Vec::new();
        Header { rows: 1, cols: 1, channels: 1, bits: 8 }
            .write(&mut file, None, None, &bands)
            .unwrap();
        let (mut rest, mut stream, mut found) = (&file[33..], Vec::new(), Vec::new());
        while let Some((length, chunk)) = rest.split_first_chunk() {
            let length = u32::from_be_bytes(*length) as usize;
            stream.extend(&chunk[4..4 + length]);
            rest = &chunk[8 + length..];
        }
        flate2::read::ZlibDecoder::new(&stream[..]).read_to_end(&mut found).unwrap();
        assert!(found == parts.concat());
    }
}
