use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use crate::Plane;
use crate::ir::definition::{Definition, Reach};
use crate::op::lie_in_turn;
use crate::picture::shape::{MAX_LINE, MAX_SIDE};

/// A pass of collaborative filtering, which rebuilds each patch as a blend of similar ones.
///
/// Patches have `n` samples and a group has `k` patches. With `y` a noisy channel and `x` its last result, the *source* is
/// `y − calm·(y − x)`, the *pilot* `x − sharpen·(y − x)` and the *guide* `x + 0.2·(y − x)`. In a first pass they are all `y`.
///
/// **Matching** is on the first channel. A candidate's distance is the guide's sum of squared differences plus
/// `2n·max(ρ, 0)` for their offset, or a fifth of that term in a later pass. Its key is that as `f32`, with its number in the
/// window in place of the lowest 10 bits. A group is its reference and the `k − 1` other least keys.
///
/// **Filtering** is on each channel's orthonormal DCT-II. Without the group's means `ȳ` and `q̄`, and over the standard deviation `√S`
/// of each frequency, source and pilot are `k×n` matrices `Y` and `Q`. `E` is the mean of `Q²` for each frequency,
/// `D = diag(1/(1 + cap·E))`, and `g(e) = e⁴/(1 + e⁴)`.
///
/// ```text
/// first:  M = (I + gain/n·YDYᵀ)⁻¹   B = (I − M⁴)²   R = the mean of (Y − BY)²
///         X = g(live·E)·(BY + g(back·R)·(Y − BY))      weight = (1 + k·Σ B²)^−1.5, over the patch's row of B
/// later:  U = gain/k·QD   M = (I + UQᵀ)⁻¹
///         X = Y + (YUᵀMQ − Y)D                          weight = 1/(1 + k − trace M)
/// ```
///
/// But for the DC, `ȳ` is multiplied by `g(mean·k·q̄²/V)`. There `V = S + 0.95·t·(max(0, ΣC/k) − S)`, with the covariances
/// `C` of all ordered pairs of patches: the exact variance of Mäkinen, Azzari and Foi (2020), doi:10.1109/TIP.2020.3014721.
///
/// **Adding up** is in integers, so that its order does not matter. A patch adds `w = round(65536·weight)` at its corner,
/// and `round(w·h·change)` at each sample, with the change from the source clamped to ±8 and `h` the [window](Search::window)
/// along each axis. The result is the source plus those sums over the corners' sums convolved with `h`.
///
/// The arithmetic of matching and filtering is `f32`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Collaborate {
    /// Channels of one size end to end, with sides of at least [`Search::least_side`] and noise of standard deviation 1.
    pub noisy: Vec<Plane>,
    /// The rows and columns of a slice, if the planes are volumes with a row for each. Patches are then cubes.
    pub slice: Option<(usize, usize)>,
    /// The result of the pass before, or nothing for a first pass.
    pub last: Vec<Plane>,
    /// The patches and the groups.
    pub search: Search,
    /// The constants for white noise and for correlated noise. Each goes from one to the other by `t`, or for the
    /// channels after the first by `max(t, 0.3)`.
    pub tunings: [Tuning; 2],
    /// How the noise is correlated.
    pub noise: PatchNoise,
    /// As many planes as `noisy`, end to end.
    pub output: Vec<Plane>,
}

/// The geometry of a [`Collaborate`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Search {
    /// The side of a patch: 8, or 6 in groups of 32, or 4 for a cube.
    pub patch: usize,
    /// The patches of a group: 16, or 32 in a later pass.
    pub group: usize,
    /// The distance between references, from 4 to 6.
    pub step: usize,
    /// Where they start, below the step. Both ends of an axis have one too.
    pub phase: usize,
    /// Candidates are at offsets from `−reach` to `reach − 1`. It is 12 or 16, or 4 for a cube.
    pub reach: usize,
}

/// The constants of a [`Collaborate`]. A first pass has `live` and `back` in place of `calm` and `sharpen`.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Tuning {
    pub gain: f64,
    pub mean: f64,
    pub cap: f64,
    pub live: f64,
    pub back: f64,
    pub calm: f64,
    pub sharpen: f64,
}

/// [Tables](crate::Value::is_table) that describe noise of standard deviation 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PatchNoise {
    /// The first channel's correlation `ρ` at offsets below 8 on each axis, in rows of 8. Beyond them it is 0.
    pub correlation: Plane,
    /// One row with each channel's `t`, from 0 for white noise to 1.
    pub shares: Plane,
    /// For each channel, a row for each offset below [`Search::offsets`] on each axis, with the covariance of each frequency in
    /// two patches so far apart. The first row is `S`, and the last offset of an axis stands for all beyond it.
    pub covariance: Plane,
}

impl Search {
    /// The axes of a patch.
    pub fn dims(self) -> u32 {
        if self.patch == 4 { 3 } else { 2 }
    }

    /// The samples of a patch.
    pub fn samples(self) -> usize {
        self.patch.pow(self.dims())
    }

    /// An image with shorter sides has too few candidates.
    pub fn least_side(self) -> usize {
        if self.dims() == 3 { 8 } else { 16 }
    }

    /// Where the references start along an axis, before the first is brought inside it.
    pub fn first(self) -> isize {
        if self.phase == 0 { 0 } else { self.phase as isize - self.step as isize }
    }

    /// The number of references along an axis of `len` samples.
    pub fn count(self, len: usize) -> usize {
        (len - self.patch + self.first().unsigned_abs()).div_ceil(self.step) + 1
    }

    /// The corner of one of them.
    pub fn corner(self, number: usize, len: usize) -> usize {
        (number * self.step).saturating_add_signed(self.first()).min(len - self.patch)
    }

    /// The offsets of [`PatchNoise::covariance`] along each axis.
    pub fn offsets(self) -> usize {
        self.patch + 5
    }

    /// The weight of each sample along an axis of a patch.
    pub fn window(self) -> Vec<f64> {
        (0..self.patch).map(|n| (PI * (n as f64 + 0.5) / self.patch as f64).sin().sqrt()).collect()
    }
}

impl Collaborate {
    /// The least `t` for the constants of the channels after the first.
    pub const CHROMA: f64 = 0.3;
    /// The share of the residual in the guide.
    pub const GUIDE: f64 = 0.2;
    /// The share of the exact variance in `V`, where `t` is 1.
    pub const EXACT: f64 = 0.95;
    /// The largest change of a sample.
    pub const MOST_CHANGE: f64 = 8.0;
    /// The integer that stands for a weight of 1.
    pub const UNIT: f64 = 65536.0;

    /// The depth, which is 1 for an image, the rows and the columns.
    pub fn sides(&self) -> [usize; 3] {
        let Plane { rows, cols, .. } = self.noisy[0];
        self.slice.map_or([1, rows, cols], |slice| [rows, slice.0, slice.1])
    }

    /// The number of references along each of those.
    pub fn references(&self) -> [usize; 3] {
        self.sides().map(|side| if side == 1 { 1 } else { self.search.count(side) })
    }

    /// What a correlation of 1 adds to a candidate's distance.
    pub fn penalty(&self) -> f64 {
        2.0 * self.search.samples() as f64 * if self.last.is_empty() { 1.0 } else { Self::GUIDE }
    }

    /// The constants of a channel whose `t` is `share`.
    pub fn tuning(&self, channel: usize, share: f64) -> Tuning {
        let share = if channel == 0 { share } else { share.max(Self::CHROMA) };
        let [white, correlated] = self.tunings.map(Tuning::to_array);
        let [gain, mean, cap, live, back, calm, sharpen] =
            std::array::from_fn(|n| white[n] + share * (correlated[n] - white[n]));
        Tuning { gain, mean, cap, live, back, calm, sharpen }
    }
}

impl Tuning {
    /// Its constants, in the order of its fields.
    pub fn to_array(self) -> [f64; 7] {
        [self.gain, self.mean, self.cap, self.live, self.back, self.calm, self.sharpen]
    }
}

impl Definition for Collaborate {
    fn name(&self) -> &'static str {
        "collaborate"
    }

    fn reads(&self) -> Vec<Plane> {
        let PatchNoise { correlation, shares, covariance } = self.noise;
        [&self.noisy[..], &self.last, &[correlation, shares, covariance]].concat()
    }

    fn writes(&self) -> Vec<Plane> {
        self.output.clone()
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        let PatchNoise { correlation, shares, covariance } = &mut self.noise;
        let pictures = self.noisy.iter_mut().chain(&mut self.last).chain(&mut self.output);
        pictures.chain([correlation, shares, covariance]).collect()
    }

    fn counted(&self) -> Option<Plane> {
        // The sums, the weights and the groups are all indexed in 32 bits.
        let first = *self.noisy.first()?;
        Some(Plane { rows: first.rows.saturating_mul(2 * self.noisy.len() + 3), ..first })
    }

    fn longest_side(&self) -> usize {
        if self.slice.is_some() { MAX_LINE } else { MAX_SIDE }
    }

    fn check(&self) -> Result<(), String> {
        let size = self.noisy.first().map_or((0, 0), |plane| plane.size());
        let (channels, first) = (self.noisy.len(), self.last.is_empty());
        let alike = |planes: &[Plane]| planes.len() == channels && lie_in_turn(planes, size);
        let (dims, least) = (self.search.dims(), self.search.least_side());
        let (rows, cols) = self.slice.unwrap_or(size);
        if !(alike(&self.noisy) && alike(&self.output) && (first || alike(&self.last)))
            || size.0.min(rows).min(cols) < least
            || self.slice.map(|_| rows.saturating_mul(cols)) != (dims == 3).then_some(size.1)
        {
            return Err(format!(
                "it needs arrays of one size end to end, with {dims} sides of {least} or more"
            ));
        }
        // With these, at most 4000 patches cover a sample, so that no sum overflows.
        let Search { patch, group, step, phase, reach } = self.search;
        if !matches!((patch, group, first), (4 | 8, 16, _) | (4 | 6 | 8, 32, false))
            || !matches!((dims, step, reach), (2, 4..=6, 12 | 16) | (3, 4, 4))
            || phase >= step
        {
            return Err(format!("it cannot search as {:?}", self.search));
        }
        let PatchNoise { correlation, shares, covariance } = self.noise;
        let covariances = (channels * self.search.offsets().pow(dims), self.search.samples());
        let tables = [
            (correlation, (8usize.pow(dims - 1), 8)),
            (shares, (1, channels)),
            (covariance, covariances),
        ];
        if !tables.iter().all(|(plane, size)| plane.value.is_table && plane.size() == *size) {
            return Err("a table of its noise has the wrong size".into());
        }
        let constants = self.tunings.map(Tuning::to_array);
        if !constants.as_flattened().iter().all(|constant| (0.0..=100.0).contains(constant)) {
            return Err("its constants must be from 0 to 100".into());
        }
        Ok(())
    }

    fn reach(&self) -> Reach {
        Reach::within(self, 2 * self.search.reach + self.search.patch - 2)
    }

    fn period(&self) -> usize {
        self.search.step
    }
}
