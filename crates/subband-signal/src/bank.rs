use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// One or two 1-D filters on a common support, for sampling by two.
///
/// Analysis computes `y[i] = Σ taps[t] · x[2i + first + t]` with each filter. Synthesis is the
/// transpose: `y[i] · taps[t]` is added to `x[2i + first + t]`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "(Vec<Vec<f64>>, i32)", into = "(Vec<Vec<f64>>, i32)")]
pub struct Bank {
    filters: Vec<Vec<f64>>,
    first: i32,
}

impl TryFrom<(Vec<Vec<f64>>, i32)> for Bank {
    type Error = Error;

    fn try_from((filters, first): (Vec<Vec<f64>>, i32)) -> Result<Self> {
        Self::new(filters, first)
    }
}

impl From<Bank> for (Vec<Vec<f64>>, i32) {
    fn from(bank: Bank) -> Self {
        (bank.filters, bank.first)
    }
}

impl Bank {
    /// The most taps that a filter may have.
    pub const MAX_TAPS: usize = 128;

    /// A lowpass filter alone, or a lowpass and a highpass of the same length.
    pub fn new(filters: Vec<Vec<f64>>, first: i32) -> Result<Self> {
        let taps = filters.first().map_or(0, Vec::len);
        let sound =
            |filter: &Vec<f64>| filter.len() == taps && filter.iter().all(|t| t.is_finite());
        let most = Self::MAX_TAPS;
        if filters.len() > 2 || !(1..=most).contains(&taps) || !filters.iter().all(sound) {
            return Err(Error::Invalid(format!(
                "a filter bank has one or two filters of equal length, with 1 to {most} finite taps"
            )));
        }
        if first.unsigned_abs() as usize > most {
            return Err(Error::Invalid(format!(
                "a filter's first tap must lie within {most} samples of its centre, not at {first}"
            )));
        }
        Ok(Self { filters, first })
    }

    /// Symmetric filters, each given as its centre and its taps from the centre outwards.
    pub(crate) fn symmetric(halves: &[(i32, &[f64])]) -> Self {
        let reaches = halves.iter().map(|(centre, half)| (centre, half.len() as i32 - 1));
        let first = reaches.clone().map(|(centre, reach)| centre - reach).min().unwrap_or(0);
        let last = reaches.map(|(centre, reach)| centre + reach).max().unwrap_or(0);
        let unfold = |&(centre, half): &(i32, &[f64])| {
            let tap = |at: i32| half.get(at.abs_diff(centre) as usize).copied().unwrap_or(0.0);
            (first..=last).map(tap).collect()
        };
        Self { filters: halves.iter().map(unfold).collect(), first }
    }

    /// The taps of each filter, the lowpass first.
    pub fn filters(&self) -> &[Vec<f64>] {
        &self.filters
    }

    /// The filters down the columns and along the rows, whose products are the bank's along both axes.
    ///
    /// A factor of √2 moves from one axis to the other if the highpass taps are then powers of two, as Haar's are.
    /// Their products are exact, so equal samples cancel to 0 even in a fused multiply-add.
    pub fn balanced(&self) -> [Vec<Vec<f64>>; 2] {
        let power_near = |tap: f64| tap.abs().log2().round().exp2().copysign(tap);
        let is_power = |tap: f64| (tap - power_near(tap)).abs() <= 4.0 * f64::EPSILON * tap.abs();
        let highpass = self.filters.get(1);
        if !highpass.is_some_and(|taps| taps.iter().all(|tap| is_power(tap * SQRT_2))) {
            return [self.filters.clone(), self.filters.clone()];
        }
        [SQRT_2, FRAC_1_SQRT_2].map(|factor| {
            let exact = |tap: f64| if is_power(tap) { power_near(tap) } else { tap };
            let scaled = |taps: &Vec<f64>| taps.iter().map(|tap| exact(tap * factor)).collect();
            self.filters.iter().map(scaled).collect()
        })
    }

    /// The number of taps in each filter.
    pub fn taps(&self) -> usize {
        self.filters[0].len()
    }

    /// The offset of tap 0.
    pub fn first(&self) -> i32 {
        self.first
    }
}
