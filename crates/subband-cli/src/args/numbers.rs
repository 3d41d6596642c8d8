//! Files of taps, as people and NumPy write them.

use std::io::Read;
use std::path::Path;

use subband::ndarray::Array2;

use crate::batch::has_extension;
use crate::pictures;

pub type Fault = Box<dyn std::error::Error + Send + Sync>;

/// The numbers on each line of a text file that has any. `#` starts a comment.
pub fn rows(path: &str) -> Result<Vec<Vec<f64>>, Fault> {
    const LONGEST: u64 = 32 << 20;
    let mut text = String::new();
    if std::fs::File::open(path)?.take(LONGEST).read_to_string(&mut text)? as u64 == LONGEST {
        return Err("it is too long for a file of taps".into());
    }
    let mut rows = Vec::new();
    for line in text.trim_start_matches('\u{feff}').lines() {
        let line = line.split('#').next().unwrap_or_default().replace(['[', ']'], "");
        // Commas or spaces, but not both: a decimal comma or an empty cell must not pass.
        let words: Vec<&str> = if line.contains(',') {
            line.trim().split_terminator(',').map(str::trim).collect()
        } else {
            line.split_whitespace().collect()
        };
        let numbers =
            words.iter().map(|word| word.parse().map_err(|_| format!("'{word}' is not a number")));
        rows.push(numbers.collect::<Result<Vec<f64>, _>>()?);
    }
    rows.retain(|row| !row.is_empty());
    Ok(rows)
}

/// A gray picture, or the [`rows`] of any other file.
pub fn matrix(path: &str) -> Result<Array2<f64>, Fault> {
    if has_extension(Path::new(path), pictures::EXTENSIONS) {
        let array = subband::io::read(path)?.into_array::<f64>();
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
