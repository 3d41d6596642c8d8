use serde::{Deserialize, Serialize};
use subband_signal::Extension;

use crate::Plane;
use crate::ir::definition::{Definition, Reach};
use crate::picture::shape::MAX_SIDE;

/// The transpose of extending an array: each sample past a border is added back to those that it would be made from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Refold {
    /// Each input, its output, and how its rows and its columns lie on the output's.
    pub planes: Vec<(Plane, Plane, [Overlay; 2])>,
}

/// Sample `n` of an input's axis stands for sample `first + n` of the extended output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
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
}

impl Definition for Refold {
    fn name(&self) -> &'static str {
        "refold"
    }

    fn reads(&self) -> Vec<Plane> {
        self.planes.iter().map(|planes| planes.0).collect()
    }

    fn writes(&self) -> Vec<Plane> {
        self.planes.iter().map(|planes| planes.1).collect()
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        self.planes.iter_mut().flat_map(|planes| [&mut planes.0, &mut planes.1]).collect()
    }

    fn check(&self) -> Result<(), String> {
        let mut overlays = self.planes.iter().flat_map(|planes| planes.2);
        if self.planes.is_empty()
            || overlays.any(|overlay| overlay.first.unsigned_abs() > 2 * MAX_SIDE as u64)
        {
            return Err(format!("it needs planes, which start within {} samples", 2 * MAX_SIDE));
        }
        Ok(())
    }

    fn reach(&self) -> Reach {
        Reach::Global("it is an adjoint, which folds its borders back")
    }
}
