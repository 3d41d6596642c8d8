//! Files of taps, as people and NumPy write them.

use std::io::Read;
use std::path::Path;

use subband::ndarray::Array2;

use crate::pictures;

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
    parse(&match bytes[..] {
        [0xFF, 0xFE, ..] => String::from_utf16_lossy(&units(u16::from_le_bytes)),
        [0xFE, 0xFF, ..] => String::from_utf16_lossy(&units(u16::from_be_bytes)),
        _ => String::from_utf8_lossy(&bytes).into_owned(),
    })
}

/// `#` and `%` start a comment.
fn parse(text: &str) -> Result<Vec<Vec<f64>>, Fault> {
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
    let text = Vec::from_iter(lines.filter_map(|line| line.split(['#', '%']).next())).join("\n");
    let text = text.replace('\u{2212}', "-");
    let text = if text.matches('[').count() > 1 {
        // NumPy wraps long rows, so only a bracket ends one.
        text.replace('\n', " ").replace("],", "]").replace(']', "\n").replace('[', "")
    } else if text.contains('[') || text.split([';', '\n']).any(|cell| cell.trim().contains(' ')) {
        // As in MATLAB.
        text.replace(['[', ']'], "").replace(';', "\n")
    } else {
        text
    };
    let lines = Vec::from_iter(text.lines().map(str::trim).filter(|line| !line.is_empty()));
    let lines =
        Vec::from_iter(lines.into_iter().map(|line| line.strip_suffix([';', ',']).unwrap_or(line)));

    // A comma is a decimal mark only where something else parts the numbers, and none has a point.
    let has_semicolons = lines.iter().any(|line| line.contains(';'));
    let within_digits = |line: &str, at: usize| {
        line[..at].ends_with(|c: char| c.is_ascii_digit())
            && line[at + 1..].starts_with(|c: char| c.is_ascii_digit())
    };
    let decimal_commas = !text.contains('.')
        && (has_semicolons || lines.iter().any(|line| line.contains(char::is_whitespace)))
        && lines.iter().all(|line| line.match_indices(',').all(|(at, _)| within_digits(line, at)));
    let row = |line: &&str| {
        let words: Vec<&str> = match () {
            () if has_semicolons => line.split(';').collect(),
            () if line.contains(',') && !decimal_commas => line.split(',').collect(),
            () => line.split_whitespace().collect(),
        };
        let number = |word: &str| {
            let plain = if decimal_commas { word.replace(',', ".") } else { word.into() };
            plain.trim().parse().map_err(|_| {
                format!(
                    "'{}' is not a number",
                    word.trim().escape_debug().take(40).collect::<String>()
                )
            })
        };
        words.into_iter().map(number).collect::<Result<Vec<f64>, _>>()
    };
    Ok(lines.iter().map(row).collect::<Result<_, _>>()?)
}

/// A gray picture, or the [`rows`] of any other file.
pub fn matrix(path: &str) -> Result<Array2<f64>, Fault> {
    if (pictures::KIND.admits)(Path::new(path)) {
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

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn every_way_to_type_a_kernel() {
        for text in [
            "1 -2.5\n0.25 4",
            "\u{feff}1,-2.5\r\n\r\n0.25,4\r\n",
            "1, -2.5,\r.25, 4e0, # taps",
            "1;-2.5\n0.25;4",
            "1; -2,5\n0,25; 4;",
            "1\t\u{2212}2,5\n0,25\t4",
            "1 -2,5\n0,25 4",
            "[1 -2.5; 0.25 4]; % MATLAB",
            "1 -2.5; 0.25 4",
            "[[1, -2.5], [0.25, 4]]",
            "[[1\n -2.5]\n [0.25\n 4]]",
            "[[ 1.   -2.5 ]\n [ 0.25  4.  ]]",
        ] {
            assert_eq!(parse(text).unwrap(), [[1.0, -2.5], [0.25, 4.0]], "{text}");
        }
        assert_eq!(parse("1,2\n3,4").unwrap(), [[1.0, 2.0], [3.0, 4.0]]);
        assert_eq!(parse("[1,2; 3,4]").unwrap(), [[1.0, 2.0], [3.0, 4.0]]);
    }

    #[test]
    fn what_is_ambiguous_is_refused() {
        for text in ["1,,2", "1;;2", "1,5 2.5", "1,2,3 4,5,6", "1, 2 3", "1,000.5;2", "one"] {
            assert!(parse(text).unwrap_err().to_string().contains("not a number"), "{text}");
        }
    }

    #[test]
    fn any_text_gives_rows_or_an_error() {
        let (mut random, marks) =
            (fastrand::Rng::with_seed(1), Vec::from_iter("0123,,;.-e[] \t\r\n#é\u{2212}".chars()));
        for _ in 0..20_000 {
            let text = String::from_iter(
                (0..random.usize(..12)).map(|_| marks[random.usize(..marks.len())]),
            );
            match parse(&text) {
                Ok(rows) => assert!(
                    rows.concat().len() <= text.matches(char::is_numeric).count(),
                    "{text:?}"
                ),
                Err(error) => assert!(error.to_string().ends_with("is not a number")),
            }
        }
    }
}
