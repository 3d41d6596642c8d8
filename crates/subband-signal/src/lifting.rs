use serde::{Deserialize, Serialize};

/// One of the two interleaved sets of samples that a lifting scheme works on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Coset {
    /// The samples on the sampling lattice.
    Even = 0,
    /// Their partners.
    Odd = 1,
}

/// A two-channel lifting scheme with a separable stencil.
///
/// Think of the cosets as arrays `even[a, b]` and `odd[a, b]`. With `n` taps `w`, a step with
/// factor `λ` is one of
///
/// ```text
/// even[a, b] += λ Σ w[i] w[j] odd [a + i - n/2,     b + j - n/2]
/// odd [a, b] += λ Σ w[i] w[j] even[a + i - (n-1)/2, b + j - (n-1)/2]
/// ```
///
/// where the divisions round down. After the last step each coset is multiplied by its gain.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lifting {
    /// The stencil's taps along each of its two axes.
    pub taps: Vec<f64>,
    /// The coset that each step changes, and its factor.
    pub steps: Vec<(Coset, f64)>,
    /// The gains of the even and the odd coset.
    pub gains: [f64; 2],
}

impl Lifting {
    /// How far before `[a, b]` the stencil of a step on `target` starts.
    pub fn lead(&self, target: Coset) -> usize {
        self.taps.len().saturating_sub(target as usize) / 2
    }
}
