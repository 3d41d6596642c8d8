//! A dense filter by overlap-save: the circular correlation of overlapping tiles, by FFT.

use ndarray::{Array2, ArrayView2, s};
use subband_backend::op::{ConvolutionMethod, Dense};
use subband_backend::{Result, check_room};
use subband_signal::fourier::{Complex64, dft2};

/// What a backend's FFT is good at. The costs are measured, in taps of its direct sum.
#[derive(Debug, Clone, Copy)]
pub struct FftCosts {
    /// A tile's side is a power of two times one of these.
    pub odd_factors: &'static [usize],
    /// The longest side that is fast. A long filter needs more.
    pub side: usize,
    /// For each sample of each tile.
    pub per_sample: f64,
    /// For a run of any size.
    pub fixed: f64,
    /// The direct sum of fewer samples than this leaves part of the device idle, and is no faster.
    pub saturation: usize,
}

/// Each pair is for the rows and for the columns.
#[derive(Debug, Clone, Copy)]
pub struct Tiling {
    pub sides: [usize; 2],
    /// From one tile to the next, which is also how much of each is kept.
    pub steps: [usize; 2],
    pub counts: [usize; 2],
}

impl Tiling {
    /// Nothing if `op` is to be summed directly.
    pub fn of(op: &Dense, batch: usize, costs: &FftCosts) -> Option<Self> {
        let (taps, lengths) = ([op.height(), op.width], [op.output.rows, op.output.cols]);
        // Short rows would waste most of each vector and of each memory transaction.
        let least = [2, lengths[1].next_power_of_two().clamp(2, 32)];
        let sides = [0, 1].map(|axis| best_side(taps[axis], lengths[axis], least[axis], costs));
        let steps = [0, 1].map(|axis| sides[axis] + 1 - taps[axis]);
        let tiling = Self { sides, steps, counts: [0, 1].map(|a| lengths[a].div_ceil(steps[a])) };
        let by_fft =
            costs.fixed + costs.per_sample * (batch * tiling.tiles()) as f64 * tiling.area() as f64;
        let direct =
            op.taps.len() as f64 * costs.saturation.max(batch * op.output.samples()) as f64;
        match op.method {
            ConvolutionMethod::Fft => Some(tiling),
            ConvolutionMethod::Auto if by_fft < direct => Some(tiling),
            _ => None,
        }
    }

    pub fn tiles(&self) -> usize {
        self.counts[0] * self.counts[1]
    }

    /// The samples of one tile.
    pub fn area(&self) -> usize {
        self.sides[0] * self.sides[1]
    }

    /// The taps are real, so a GPU filters two tiles as the parts of one complex tile.
    pub fn pairs(&self) -> usize {
        self.tiles().div_ceil(2)
    }

    /// [`Self::spectrum`] and its user hold a few copies, and abort if one is refused.
    pub(crate) fn check_room_for_spectrum(&self) -> Result<()> {
        check_room(4 * self.area() * size_of::<Complex64>())
    }

    /// What a tile's DFT is multiplied by, before an inverse that is not scaled.
    pub fn spectrum(&self, op: &Dense) -> Array2<Complex64> {
        let taps = ArrayView2::from_shape((op.height(), op.width), &op.taps);
        let mut padded = Array2::<f64>::zeros(self.sides);
        padded.slice_mut(s![..op.height(), ..op.width]).assign(&taps.expect("the op was checked"));
        dft2(&padded).mapv_into(|bin| bin.conj() / self.area() as f64)
    }
}

fn best_side(taps: usize, length: usize, least: usize, costs: &FftCosts) -> usize {
    let allowed = taps.max(least)..=costs.side.max(4 * taps);
    let doubled = |&odd: &usize| (1..24).map(move |power| odd << power);
    let sides = costs.odd_factors.iter().flat_map(doubled).filter(|side| allowed.contains(side));
    let work = |side: usize| length.div_ceil(side + 1 - taps) * side * (16 + side.ilog2() as usize);
    sides.min_by_key(|&side| work(side)).expect("the range holds a power of two")
}
