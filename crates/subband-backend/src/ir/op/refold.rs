use subband_signal::Extension;

use crate::Plane;
use crate::picture::shape::MAX_SIDE;

/// The transpose of extending an array: each sample past a border is added back to those that it would be made from.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Refold {
    /// Each input, its output, and how its rows and its columns lie on the output's.
    pub planes: Vec<(Plane, Plane, [Overlay; 2])>,
}

/// Sample `n` of an input's axis stands for sample `first + n` of the extended output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overlay {
    /// Where the input starts.
    pub first: i64,
    /// How the output would continue.
    pub extension: Extension,
    /// How many samples at the output's end take no part, and become 0.
    pub ignored: usize,
}

impl Overlay {
    /// On the whole of the output.
    pub fn new(first: i64, extension: Extension) -> Self {
        Self { first, extension, ignored: 0 }
    }

    /// For each of `to` samples of the output, its terms: which of `from` samples, and with what weight.
    pub fn terms(self, from: usize, to: usize) -> Vec<Vec<(usize, f64)>> {
        let mut terms = vec![Vec::new(); to];
        for n in 0..from {
            let made_from =
                self.extension.terms(self.first + n as i64, to.saturating_sub(self.ignored));
            made_from.for_each(|(at, weight)| terms[at].push((n, weight)));
        }
        terms
    }
}

impl Refold {
    /// Writes each output.
    pub fn new(planes: Vec<(Plane, Plane, [Overlay; 2])>) -> Self {
        Self { planes }
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let mut overlays = self.planes.iter().flat_map(|planes| planes.2);
        if self.planes.is_empty()
            || overlays.any(|overlay| overlay.first.unsigned_abs() > 2 * MAX_SIDE as u64)
        {
            return Err(format!("it needs planes, which start within {} samples", 2 * MAX_SIDE));
        }
        Ok(())
    }
}
