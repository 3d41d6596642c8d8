//! A JPEG's segments (ITU-T T.81, annex B), and the resolution that JFIF or EXIF gives it.

use super::units::positive;
use crate::fs::file::{Fault, damaged};

const END: u8 = 0xD9;
const SCAN: u8 = 0xDA;

/// A stream with nothing between its segments, and with its end marked.
pub(crate) struct Tidied {
    pub stream: Vec<u8>,
    /// JFIF's pixels to the inch.
    pub resolution: Option<[f64; 2]>,
}

/// Where the next marker's code is, from `start` on. Restarts belong to a scan's data.
fn next_marker(stream: &[u8], start: usize) -> Option<usize> {
    let is_marker = |pair: &[u8]| pair[0] == 0xFF && !matches!(pair[1], 0 | 1 | 0xD0..=0xD8 | 0xFF);
    Some(start + 1 + stream.get(start..)?.windows(2).position(is_marker)?)
}

/// Mends what libjpeg passes over. A stream may lack its end only if every coefficient has had its last scan.
pub(crate) fn tidy(stream: &[u8]) -> Result<Tidied, Fault> {
    let (mut tidied, mut at) = (Tidied { stream: vec![0xFF, 0xD8], resolution: None }, 2);
    // For each component, a bit for each coefficient that is still to come.
    let (mut awaited, mut progressive, mut in_scan) = (Vec::<(u8, u64)>::new(), false, false);
    loop {
        let marker = next_marker(stream, at);
        if in_scan {
            tidied.stream.extend(&stream[at..marker.map_or(stream.len(), |code| code - 1)]);
        }
        let body = marker.filter(|&code| stream[code] != END).and_then(|code| {
            let length = u16::from_be_bytes(*stream.get(code + 1..)?.first_chunk()?);
            Some((code, stream.get(code + 3..code + 1 + usize::from(length))?))
        });
        let Some((code, body)) = body else {
            let complete = !awaited.is_empty() && awaited.iter().all(|one| one.1 == 0);
            if !complete && marker.is_none_or(|code| stream[code] != END) {
                return Err(damaged("it ends before its last scan"));
            }
            // No code is all ones, so the decoder fails here if the last scan needs more bits than it has.
            tidied.stream.extend([0xFF, 0].repeat(if marker.is_none() { 256 } else { 0 }));
            tidied.stream.extend([0xFF, END]);
            return Ok(tidied);
        };
        (at, in_scan) = (code + 3 + body.len(), stream[code] == SCAN);
        tidied.stream.extend(&stream[code - 1..at]);
        match (stream[code], body) {
            (kind @ (0xC0..=0xC2 | 0xC9 | 0xCA), [_, _, _, _, _, _, components @ ..]) => {
                progressive = kind % 8 == 2;
                awaited = components.iter().step_by(3).map(|&name| (name, u64::MAX)).collect();
            }
            (SCAN, &[_, ref components @ .., first, last, bits])
                if !progressive || bits % 16 == 0 =>
            {
                let band = (first..=last.min(63)).fold(0, |band, number| band | 1 << number);
                let scanned = |name: &u8| components.iter().step_by(2).any(|own| own == name);
                for component in awaited.iter_mut().filter(|one| scanned(&one.0)) {
                    component.1 &= if progressive { !band } else { 0 };
                }
            }
            (0xE0, &[b'J', b'F', b'I', b'F', 0, _, _, unit, a, b, c, d, ..]) => {
                let densities = [[a, b], [c, d]].map(|pair| u16::from_be_bytes(pair).into());
                tidied.resolution = per_inch(densities, f64::from(unit) + 1.0);
            }
            _ => {}
        }
    }
}

/// A resolution whose `unit` is TIFF's: 2 for the inch, and 3 for the centimetre.
pub(crate) fn per_inch([across, down]: [f64; 2], unit: f64) -> Option<[f64; 2]> {
    let factor = [(2.0, 1.0), (3.0, 2.54)].into_iter().find(|known| known.0 == unit)?.1;
    Some([positive(across * factor)?, positive(down * factor)?])
}

/// The resolution in the first directory of an EXIF block.
pub(crate) fn exif_resolution(exif: &[u8]) -> Option<[f64; 2]> {
    let number = |at: usize, width: usize| {
        let (bytes, join) =
            (exif.get(at..)?.get(..width)?.iter(), |sum, &x| sum << 8 | usize::from(x));
        Some(if exif[0] == b'M' { bytes.fold(0, join) } else { bytes.rfold(0, join) })
    };
    let directory = number(4, 4)?;
    let entries = (0..number(directory, 2)?).map(|entry| directory + 2 + 12 * entry);
    let value = |tag| entries.clone().find(|&at| number(at, 2) == Some(tag)).map(|at| at + 8);
    let ratio = |tag| {
        let at = number(value(tag)?, 4)?;
        Some(number(at, 4)? as f64 / number(at + 4, 4)? as f64)
    };
    per_inch([ratio(282)?, ratio(283)?], value(296).map_or(Some(2), |at| number(at, 2))? as f64)
}
