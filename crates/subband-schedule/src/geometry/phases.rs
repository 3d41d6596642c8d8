use subband_backend::op::Quadrature;

/// The most taps that a GPU thread slides over its registers at once.
const LONGEST_PIECE: usize = 36;

/// A strided filter along a row is a short filter on each phase of the row, with no stride.
#[derive(Debug, Clone, Copy)]
pub struct Phases {
    /// The taps of each piece. With several pieces, they are a multiple of 4.
    pub taps: usize,
    /// The number of pieces in each phase's filter.
    pub pieces: usize,
    /// The samples of each phase of a row that is stored between two passes.
    pub pitch: usize,
}

impl Phases {
    pub fn of(op: &Quadrature) -> Self {
        let all = (2 * op.radius + 1).div_ceil(op.stride);
        let pieces = all.div_ceil(LONGEST_PIECE);
        let taps = if pieces == 1 { all } else { all.div_ceil(pieces).next_multiple_of(4) };
        Self { taps, pieces, pitch: op.size().1 + (pieces * taps).next_multiple_of(8) }
    }

    /// What a GPU stores between its two passes, unless a column fits its registers and it needs one.
    pub fn stored_samples(op: &Quadrature) -> Option<usize> {
        let products: usize = op.filters.iter().map(|filter| filter.products().count()).sum();
        let fused = op.stride <= 2 && op.radius <= 16;
        (!fused).then(|| products * op.size().0 * op.stride * Self::of(op).pitch)
    }
}
