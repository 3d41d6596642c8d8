//! The references of a job, and the copy of their surroundings. An image is a volume of one slice here.

use std::ops::Range;

use subband_backend::op::Collaborate;

use crate::simd::loops::Sample;

/// The layout of the copy, for patches of one side.
#[derive(Clone, Copy)]
pub(super) struct Room {
    /// The corners of a tile's references span less than this along the depth, down and across.
    pub span: [usize; 3],
    /// The samples of a row and of a slice. They have room for the search window and a patch too, and for whole vectors.
    pub pitch: usize,
    pub sheet: usize,
    pub samples: usize,
}

impl Room {
    pub const fn of(patch: usize) -> Self {
        match patch {
            4 => Self { span: [24, 24, 32], pitch: 48, sheet: 31 * 48, samples: 31 * 31 * 48 },
            _ => Self { span: [6, 48, 96], pitch: 144, sheet: 88 * 144, samples: 88 * 144 },
        }
    }

    /// Where a row of a patch starts, counted through all its slices.
    pub const fn line(patch: usize, number: usize) -> usize {
        number / patch * Self::of(patch).sheet + number % patch * Self::of(patch).pitch
    }
}

pub(super) struct Tile {
    room: Room,
    sides: [usize; 3],
    /// The corners of its references along each axis.
    corners: [Vec<usize>; 3],
    /// The place in the image of the copy's first sample.
    origin: [isize; 3],
    inside: [Range<usize>; 3],
}

impl Tile {
    pub fn new(op: &Collaborate, references: [Range<usize>; 3]) -> Self {
        let (search, sides) = (op.search, op.sides());
        let is_flat = |axis: usize| sides[axis] == 1;
        let corners = [0, 1, 2].map(|axis| {
            let corner =
                |number| if is_flat(axis) { 0 } else { search.corner(number, sides[axis]) };
            Vec::from_iter(references[axis].clone().map(corner))
        });
        let origin = [0, 1, 2].map(|axis| {
            if is_flat(axis) { 0 } else { corners[axis][0] as isize - search.reach as isize }
        });
        let inside = [0, 1, 2].map(|axis| {
            let end = corners[axis][corners[axis].len() - 1] + search.reach + search.patch - 1;
            origin[axis].max(0) as usize..end.min(sides[axis])
        });
        Self { room: Room::of(search.patch), sides, corners, origin, inside }
    }

    /// The corner of each reference.
    pub fn references(&self) -> Vec<[usize; 3]> {
        let [slices, rows, cols] = &self.corners;
        let lines = slices.iter().flat_map(|&slice| rows.iter().map(move |&row| (slice, row)));
        lines.flat_map(|(slice, row)| cols.iter().map(move |&col| [slice, row, col])).collect()
    }

    /// Where a sample of the image is in the copy.
    pub fn place(&self, point: [usize; 3]) -> usize {
        let [slice, row, col] =
            [0, 1, 2].map(|axis| (point[axis] as isize - self.origin[axis]) as usize);
        slice * self.room.sheet + row * self.room.pitch + col
    }

    /// Each row of the part inside the image, there and in the copy.
    pub fn lines(&self) -> impl Iterator<Item = [Range<usize>; 2]> {
        let ([slices, rows, Range { start, end }], [_, height, width]) =
            (self.inside.clone(), self.sides);
        slices.flat_map(move |slice| rows.clone().map(move |row| (slice, row))).map(
            move |(slice, row)| {
                [(slice * height + row) * width + start, self.place([slice, row, start])]
                    .map(|first| first..first + end - start)
            },
        )
    }

    /// Copies `from + share·(to − from)`.
    #[inline(always)]
    pub fn blend<T: Sample>(&self, [from, to]: [&[T]; 2], share: f64, copy: &mut [f32]) {
        for [theirs, own] in self.lines() {
            let pairs = from[theirs.clone()].iter().zip(&to[theirs]);
            for (sample, (&from, &to)) in copy[own].iter_mut().zip(pairs) {
                let [from, to] = [from.into() as f32, to.into() as f32];
                *sample = from + share as f32 * (to - from);
            }
        }
    }
}
