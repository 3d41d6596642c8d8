use subband_backend::Plane;
use subband_backend::op::{Axial, Direction, Op, PlaneAxis};
use subband_signal::Extension;

use crate::Policy;

/// A CPU thread keeps the slices between two axes, so they have at most this many samples.
const MOST_KEPT: usize = 1 << 20;

/// A wavelet level along all three axes of a volume, in one pass.
#[derive(Debug, Clone)]
pub struct VolumeLevel {
    pub direction: Direction,
    /// The ops along the depth, the height and the width.
    pub axes: [Axial; 3],
    pub image: Plane,
    /// All eight. The bits of a band's number say which axes have the highpass, and the width has the lowest.
    pub bands: Vec<Plane>,
}

impl VolumeLevel {
    /// The level that `ops` are, if a kernel takes it.
    pub(crate) fn of(ops: &[Op], policy: &Policy) -> Option<Self> {
        let [Op::Axial(first), Op::Axial(middle), Op::Axial(last)] = ops else { return None };
        let direction = first.direction;
        let axes = if direction == Direction::Split {
            [first, middle, last]
        } else {
            [last, middle, first]
        };
        let [_, [_, band_rows], [cols, _]] = axes.map(Axial::lengths);
        let courses = [
            PlaneAxis::Down,
            PlaneAxis::Within { outer: 1, inner: cols },
            PlaneAxis::Within { outer: band_rows, inner: 1 },
        ];
        let is_level = axes.map(|op| op.axis) == courses
            && axes.iter().all(|op| op.direction == direction && op.bank == first.bank)
            && axes.windows(2).all(|pair| pair[0].side(true) == pair[1].side(false))
            && (axes[0].arrays.len(), first.bank.filters.len()) == (1, 2);
        let level = is_level.then(|| Self {
            direction,
            axes: axes.map(Axial::clone),
            image: axes[0].arrays[0].0,
            bands: axes[2].side(true),
        })?;
        let fits = match policy.gpu {
            true => level.suits_a_gpu(policy.volume_taps),
            false => level.image.cols.max(level.bands[0].cols) <= MOST_KEPT,
        };
        fits.then_some(level)
    }

    /// How what a GPU reads continues along the axis with this number, unless that takes more than copies.
    pub(crate) fn extension(&self, axis: usize) -> Option<Extension> {
        let (bank, [length, band_len]) = (&self.axes[axis].bank, self.axes[axis].lengths());
        match (self.direction, bank.extension) {
            (_, Extension::Zero) => Some(Extension::Zero),
            (Direction::Split, Extension::Periodization)
                if bank.pads_with_zero && length % 2 == 1 =>
            {
                None
            }
            (Direction::Split, extension) => extension.copies().then_some(extension),
            (Direction::Merge, Extension::Periodization) => (2 * band_len
                == length + length % 2 * usize::from(bank.pads_with_zero))
            .then_some(Extension::Periodic),
            _ => None,
        }
    }

    fn suits_a_gpu(&self, most_taps: usize) -> bool {
        let (bank, details) = (&self.axes[0].bank, &self.bands[1..]);
        let taps = bank.filters[0].len();
        (bank.stride, taps % 2) == (2, 0)
            && taps <= most_taps
            && self.axes.iter().flat_map(Axial::lengths).all(|length| length <= 1 << 24)
            && (0..3).all(|axis| self.extension(axis).is_some())
            && details == details[0].and_following(7)
            && details[0].value != self.bands[0].value
    }
}
