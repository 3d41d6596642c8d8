//! Files of taps, as people and NumPy write them.

use std::io::Read;
use std::path::Path;

use subband::ndarray::Array2;

use super::typed;
use crate::files;

pub type Fault = Box<dyn std::error::Error + Send + Sync>;

/// The numbers on each line of a text file that has any.
pub fn rows(path: &str) -> Result<Vec<Vec<f64>>, Fault> {
    const LONGEST: u64 = 32 << 20;
    let mut bytes = Vec::new();
    if std::fs::File::open(path)?.take(LONGEST).read_to_end(&mut bytes)? as u64 == LONGEST {
        return Err("it is too long for a file of taps: save it as .npy".into());
    }
    // Windows saves "Unicode text" as UTF-16.
    let units =
        |unit: fn([u8; 2]) -> u16| Vec::from_iter(bytes.as_chunks().0.iter().copied().map(unit));
    let text = match bytes[..] {
        [0xFF, 0xFE, ..] => String::from_utf16_lossy(&units(u16::from_le_bytes)),
        [0xFE, 0xFF, ..] => String::from_utf16_lossy(&units(u16::from_be_bytes)),
        _ => String::from_utf8_lossy(&bytes).into_owned(),
    };
    Ok(typed::parse(&text)?)
}

/// A gray image, or the [`rows`] of any other file.
pub fn matrix(path: &str) -> Result<Array2<f64>, Fault> {
    if (files::PICTURES.admits)(Path::new(path)) {
        let array = subband::io::read(path)?.into_array::<f64>()?;
        return Ok(array.into_dimensionality().map_err(|_| "a kernel has one plane")?);
    }
    let rows = rows(path)?;
    if rows.iter().any(|row| row.len() != rows[0].len()) {
        return Err("its rows differ in length".into());
    }
    Ok(Array2::from_shape_vec((rows.len(), rows.first().map_or(0, Vec::len)), rows.concat())?)
}

pub fn pair(text: &str) -> Result<[f64; 2], String> {
    let numbers = text
        .split_once(',')
        .and_then(|(low, high)| Some([low.trim().parse().ok()?, high.trim().parse().ok()?]));
    numbers.ok_or_else(|| "give two numbers, such as 0,255".into())
}
