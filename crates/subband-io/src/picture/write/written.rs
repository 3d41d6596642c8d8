//! What a format did to an image, for its user to be told.

use std::path::Path;

/// Something about an image that not every format holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Trait {
    Map,
    Position,
    Spacing,
    Axes,
    Names,
    Scale,
    Holes,
    Nodata,
    Alpha,
    Profile,
    Resolution,
    Header,
}

const NAMES: [&str; 12] = [
    "georeferencing",
    "position and orientation",
    "spacing",
    "axes",
    "names of bands or pages",
    "scale, offset or unit",
    "holes",
    "nodata tag",
    "alpha",
    "ICC profile",
    "resolution",
    "DICOM header",
];

/// What writing an image did to it.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[non_exhaustive]
pub struct Written {
    /// The values that became black and white, if the samples were rescaled to fit the format.
    pub rescaled: Option<[f64; 2]>,
    /// How many samples were beyond the file's type. Those of PNG and JPEG count only if a type was chosen.
    pub clipped: usize,
    /// A bit for each trait that the format could not hold.
    lost: u16,
}

impl Written {
    pub(crate) fn losing(traits: Vec<Trait>) -> Self {
        Self {
            lost: traits.into_iter().fold(0, |bits, own| bits | 1 << own as u16),
            ..Self::default()
        }
    }

    /// The names of what the image had and the format cannot hold.
    pub fn lost(&self) -> Vec<&'static str> {
        NAMES
            .into_iter()
            .enumerate()
            .filter(|name| self.lost >> name.0 & 1 == 1)
            .map(|name| name.1)
            .collect()
    }

    /// A sentence for what was clipped in the file `path`, and one for what was lost.
    pub fn warnings(&self, path: &Path) -> Vec<String> {
        let (path, lost) = (path.display(), self.lost().join("; "));
        let clipped = (self.clipped > 0)
            .then(|| format!("{path} has {} sample(s) clipped to fit its type", self.clipped));
        let lost = (self.lost > 0).then(|| format!("{path} cannot hold the image's {lost}"));
        clipped.into_iter().chain(lost).collect()
    }
}
