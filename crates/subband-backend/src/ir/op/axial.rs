use serde::{Deserialize, Serialize};
use subband_signal::{Bank, Extension};

use super::Direction;
use crate::Plane;
use crate::ir::adjoint::Reverse;
use crate::ir::definition::{Definition, Reach, Tie};

/// One or two filters along the middle axis of `[outer, length, inner]`.
///
/// A split computes `band[i] = Σ taps[t] · x[stride·i + first + dilation·t]` from the extended `x`, for bands of any length.
/// A merge is its exact transpose, so what falls outside `x` is added to the samples that it would be made from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Axial {
    /// Whether the bands are written or read.
    pub direction: Direction,
    /// Where the axis lies in each plane.
    pub axis: PlaneAxis,
    /// The filters.
    pub bank: AxisBank,
    /// Arrays of one size, each with a band for each filter. The bands have one size too.
    pub arrays: Vec<(Plane, Vec<Plane>)>,
}

/// An axis of an array that is stored as a plane.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum PlaneAxis {
    /// It runs from row to row, as the depth of a volume does.
    Down,
    /// Each row is an array of `[outer, length, inner]`.
    #[allow(missing_docs)]
    Within { outer: usize, inner: usize },
}

/// The filters of an [`Axial`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AxisBank {
    /// One or two, of one length.
    pub filters: Vec<Vec<f64>>,
    /// The offset of tap 0.
    pub first: i64,
    /// 1, or 2 if there is no dilation.
    pub stride: usize,
    /// The distance between taps.
    pub dilation: usize,
    /// How the array continues.
    pub extension: Extension,
    /// Whether `periodization` makes an odd length even with a zero, and not with its last sample.
    pub pads_with_zero: bool,
}

impl AxisBank {
    /// The farthest that a tap may lie.
    pub const MAX_REACH: usize = 1 << 28;

    /// Filters with no sampling.
    pub fn dilated(
        filters: Vec<Vec<f64>>,
        first: i64,
        dilation: usize,
        extension: Extension,
    ) -> Self {
        Self { filters, first, stride: 1, dilation, extension, pads_with_zero: false }
    }

    /// Filters that sample by two.
    pub fn halving(bank: &Bank, extension: Extension) -> Self {
        Self {
            stride: 2,
            ..Self::dilated(bank.filters().to_vec(), bank.first().into(), 1, extension)
        }
    }

    /// The offset of the last tap.
    pub fn last(&self) -> i64 {
        self.first + (self.dilation * (self.filters[0].len() - 1)) as i64
    }

    /// Sample `index` of an extended array of `len` samples, as a weighted sum of those.
    pub fn terms(&self, index: i64, len: usize) -> impl Iterator<Item = (usize, f64)> + use<> {
        let period = len + len % 2;
        let is_zero = self.pads_with_zero && index.rem_euclid(period as i64) == len as i64;
        self.extension.terms(index, len).filter(move |_| !is_zero)
    }
}

impl PlaneAxis {
    /// `plane` as `[outer, length, inner]`.
    pub fn shape_of(self, plane: Plane) -> [usize; 3] {
        match self {
            Self::Down => [1, plane.rows, plane.cols],
            Self::Within { outer, inner } => {
                [plane.rows * outer, plane.cols / (outer * inner), inner]
            }
        }
    }

    /// The size of `plane` with another `length` along the axis.
    pub fn resized(self, plane: Plane, length: usize) -> (usize, usize) {
        match self {
            Self::Down => (length, plane.cols),
            Self::Within { outer, inner } => (plane.rows, (outer * inner).saturating_mul(length)),
        }
    }
}

impl Axial {
    /// Splits each array into its bands, or merges them into it.
    pub fn new(
        direction: Direction,
        axis: PlaneAxis,
        bank: AxisBank,
        arrays: Vec<(Plane, Vec<Plane>)>,
    ) -> Self {
        Self { direction, axis, bank, arrays }
    }

    /// The lengths of an array and of a band.
    pub fn lengths(&self) -> [usize; 2] {
        let (array, bands) = &self.arrays[0];
        [*array, bands[0]].map(|plane| self.axis.shape_of(plane)[1])
    }

    /// The bands of all the arrays, or else those.
    pub fn side(&self, bands: bool) -> Vec<Plane> {
        let own =
            |(array, parts): &(Plane, Vec<Plane>)| if bands { parts.clone() } else { vec![*array] };
        self.arrays.iter().flat_map(own).collect()
    }
}

impl Definition for Axial {
    fn name(&self) -> &'static str {
        "axial"
    }

    fn reads(&self) -> Vec<Plane> {
        self.side(self.direction == Direction::Merge)
    }

    fn writes(&self) -> Vec<Plane> {
        self.side(self.direction == Direction::Split)
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        self.arrays.iter_mut().flat_map(|(array, bands)| bands.iter_mut().chain([array])).collect()
    }

    fn numbers(&self) -> Vec<f64> {
        self.bank.filters.concat()
    }

    fn longest_side(&self) -> usize {
        usize::MAX
    }

    fn check(&self) -> Result<(), String> {
        let bank = &self.bank;
        let taps = Bank::new(bank.filters.clone(), 0).map_err(|error| error.to_string())?.taps();
        if !matches!((bank.stride, bank.dilation), (1, 1..) | (2, 1))
            || bank.dilation.saturating_mul(taps).saturating_add(bank.first.unsigned_abs() as usize)
                > AxisBank::MAX_REACH
            || (bank.pads_with_zero && bank.extension != Extension::Periodization)
        {
            return Err("its stride, dilation, reach or padding is out of range".into());
        }
        let counted = |(_, bands): &(Plane, Vec<Plane>)| bands.len() == bank.filters.len();
        let divides = |plane: &Plane| match self.axis {
            PlaneAxis::Down => true,
            PlaneAxis::Within { outer, inner } => {
                plane.cols.is_multiple_of(outer.saturating_mul(inner))
            }
        };
        let fits = |bands: bool| {
            let size = self.axis.resized(self.arrays[0].0, self.lengths()[usize::from(bands)]);
            self.side(bands).iter().all(|plane| plane.size() == size)
        };
        let is_sound = !self.arrays.is_empty()
            && self.arrays.iter().all(counted)
            && self.side(false).iter().all(divides)
            && fits(false)
            && fits(true);
        if is_sound {
            Ok(())
        } else {
            Err("its arrays and their bands may differ only along its axis".into())
        }
    }

    fn reach(&self) -> Reach {
        if self.axis != PlaneAxis::Down {
            return Reach::within(self, 0);
        }
        let arrays = self.side(false).into_iter().map(|plane| (plane, 0));
        let bands = self.side(true).into_iter().map(|plane| (plane, self.bank.stride as i32 - 1));
        let reach = self.bank.first.abs().max(self.bank.last()) as usize;
        Reach::Local(vec![Tie { planes: arrays.chain(bands).collect(), reach }])
    }

    fn push_adjoint(&self, reverse: &mut Reverse) -> crate::Result<()> {
        let mut transposed = Self { direction: self.direction.reversed(), ..self.clone() };
        transposed.planes_mut().into_iter().for_each(|plane| *plane = reverse.mirror(*plane));
        reverse.program.push(transposed)
    }
}
