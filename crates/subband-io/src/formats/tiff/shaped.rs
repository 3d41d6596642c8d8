//! tifffile's description: JSON with the shape of the array that was saved.

use serde::{Deserialize, Serialize};
use subband_backend::AxisKind::{self, Channel, Depth, Other, Sample, Time};

const LETTERS: [(AxisKind, char); 5] =
    [(Time, 'T'), (Depth, 'Z'), (Channel, 'C'), (Sample, 'S'), (Other, 'Q')];

#[derive(Serialize, Deserialize)]
pub(crate) struct Shaped {
    shape: Vec<usize>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    axes: String,
    /// Whether only the first page has a header.
    #[serde(default, skip_serializing)]
    pub truncated: bool,
}

impl Shaped {
    pub fn of(description: &str) -> Option<Self> {
        serde_json::from_str(description).ok()
    }

    /// The axes before those of a page, which has so many `samples` in each pixel.
    pub fn leading(&self, samples: usize) -> Vec<(AxisKind, usize)> {
        let count = self.shape.len().saturating_sub(2 + usize::from(samples > 1));
        let mut letters = self.axes.chars();
        let mut kind = || {
            let letter = letters.next().filter(|&letter| letter != 'S');
            LETTERS.into_iter().find(|known| Some(known.1) == letter).map_or(Other, |known| known.0)
        };
        self.shape[..count].iter().map(|&length| (kind(), length)).collect()
    }

    /// The description of pages of `size` along `axes`, whose `samples` are interleaved or not.
    pub fn write(
        axes: &[(AxisKind, usize)],
        size: [usize; 2],
        samples: usize,
        interleaved: bool,
    ) -> String {
        let letter =
            |kind| LETTERS.into_iter().find(|known| known.0 == kind).map_or('Q', |known| known.1);
        let mut all = Vec::from_iter(axes.iter().map(|axis| (letter(axis.0), axis.1)));
        all.extend([('Y', size[0]), ('X', size[1])]);
        if samples > 1 {
            all.insert(all.len() - if interleaved { 0 } else { 2 }, ('S', samples));
        }
        let (letters, shape) = all.into_iter().unzip();
        let axes = if axes.iter().all(|axis| axis.0 == Other) { String::new() } else { letters };
        serde_json::to_string(&Self { shape, axes, truncated: false }).expect("it is plain data")
    }
}
