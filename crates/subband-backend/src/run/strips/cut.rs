//! Cuts a picture into strips that are all pictures of one height, for one program to run.
//!
//! One strip is the picture with its middle left out. It has both true ends, so padding and every
//! border rule work on it unchanged. The others lie inside, and rows near their ends are dropped.

use std::ops::Range;

use super::reach::Reach;
use crate::{Plane, Program, Role};

/// Builds the job's program for one picture with this many rows.
pub(super) type Build<'a> = &'a dyn Fn(usize) -> crate::Result<Program>;

/// The heights that a picture's strips may have.
pub(super) struct Heights {
    reach: Reach,
    rows: usize,
    pub least: usize,
}

impl Heights {
    /// Or why there are none.
    pub fn of(whole: &Program, rows: usize, build: Build<'_>) -> Result<Self, String> {
        let reach = Reach::of(whole)?;
        let end =
            (2 * reach.halo + reach.overhang(rows)).next_multiple_of(reach.period) + reach.period;
        let heights = Self { least: 2 * end + rows % reach.period, rows, reach };
        if heights.least >= rows {
            return Err("its filters reach too far for strips, which fewer levels or shorter filters would not".into());
        }
        heights.cut(
            whole,
            &build(heights.least).map_err(|error| error.to_string())?,
            heights.least,
        )?;
        Ok(heights)
    }

    /// The tallest up to `most`, or else the least.
    pub fn up_to(&self, most: usize) -> usize {
        self.least
            + most.min(self.rows - 1).saturating_sub(self.least) / self.reach.period
                * self.reach.period
    }

    /// The least that makes at most `count` strips. None if only the whole picture does.
    pub fn for_count(&self, count: usize) -> Option<usize> {
        let covered = |height: usize| {
            let halo = self.reach.halo;
            height - 2 * halo + (count - 1) * (self.inner(height) - halo)
        };
        (self.least..self.rows)
            .step_by(self.reach.period)
            .find(|&height| covered(height) >= self.rows)
    }

    /// Where the good rows of a strip that lies inside the picture end.
    fn inner(&self, height: usize) -> usize {
        let Reach { halo, period, .. } = self.reach;
        (height - self.reach.overhang(self.rows)) / period * period - halo
    }

    /// The strips of `height`, whose program is `strip`.
    pub fn cut(
        &self,
        whole: &Program,
        strip: &Program,
        height: usize,
    ) -> Result<Vec<Strip>, String> {
        let (Reach { halo, period, .. }, missing) = (&self.reach, self.rows - height);
        let pairs = ports(whole, strip);
        let fits = |&[big, small]: &[Plane; 2]| {
            big.cols == small.cols && big.rows == small.rows + missing / self.reach.pitch(big)
        };
        if Reach::of(strip)?.halo != *halo
            || whole.ops().len() != strip.ops().len()
            || !pairs.iter().all(fits)
        {
            return Err("its ops change with the picture's height".into());
        }
        // The rows `from` of each plane that is read or written, as the strip's rows from `to` on.
        let moves = |reads: bool, from: Range<usize>, to: usize| -> Vec<Move> {
            let ports =
                pairs.iter().filter(|[big, _]| matches!(big.value.role, Role::Input(_)) == reads);
            let one = |&[big, small]: &[Plane; 2]| {
                let [start, end, to] =
                    [from.start, from.end, to].map(|at| (at / self.reach.pitch(big)).min(big.rows));
                Move::of(big, start..end.min(start + small.rows - to), small, to)
            };
            ports.map(one).collect()
        };
        let (top, all) = (height / (2 * period) * period, usize::MAX);
        let (bottom, mut done) = (top + missing, top - halo);
        let mut strips = vec![Strip {
            reads: [moves(true, 0..top, 0), moves(true, bottom..all, top)].concat(),
            writes: [moves(false, 0..done, 0), moves(false, bottom + halo..all, top + halo)]
                .concat(),
        }];
        let inner = self.inner(height);
        while done < bottom + halo {
            let start = (done - halo).min(missing);
            let end = (start + inner).min(bottom + halo);
            strips.push(Strip {
                reads: moves(true, start..all, 0),
                writes: moves(false, done..end, done - start),
            });
            done = end;
        }
        Ok(strips)
    }
}

/// Each plane of an input or an output, with the one in its place in `strip`.
fn ports(whole: &Program, strip: &Program) -> Vec<[Plane; 2]> {
    let planes = |program: &Program| -> Vec<Plane> {
        program.ops().iter().flat_map(|op| [op.reads(), op.writes()].concat()).collect()
    };
    let mut pairs: Vec<[Plane; 2]> =
        planes(whole).into_iter().zip(planes(strip)).map(Into::into).collect();
    pairs.retain(|[big, _]| big.value.role != Role::Temporary);
    pairs.sort_by_key(|[big, _]| (big.value.index, big.offset));
    pairs.dedup();
    pairs
}

/// What one run takes from the picture's inputs, and gives to its outputs.
pub(super) struct Strip {
    pub reads: Vec<Move>,
    pub writes: Vec<Move>,
}

impl Strip {
    /// The picture in one piece.
    pub fn whole(program: &Program) -> Self {
        let all = |value: crate::Value| {
            let plane = value.plane(0, 1, value.samples);
            Move::of(plane, 0..1, plane, 0)
        };
        Self {
            reads: program.inputs().map(all).collect(),
            writes: program.outputs().map(all).collect(),
        }
    }
}

/// Bytes that the picture and a strip have in common.
#[derive(Debug, Clone)]
pub(super) struct Move {
    /// The number of the input or the output.
    pub port: usize,
    picture: Range<usize>,
    /// Between the pictures of a batch.
    stride: usize,
    pub strip: Range<usize>,
}

impl Move {
    fn of(big: Plane, rows: Range<usize>, small: Plane, to: usize) -> Self {
        let size = big.value.dtype.bytes();
        let bytes = |plane: Plane, row: usize| {
            let start = size * (plane.offset + row * plane.cols);
            start..start + size * rows.len() * plane.cols
        };
        let port = match big.value.role {
            Role::Input(port) | Role::Output(port) => port,
            Role::Temporary => unreachable!("only inputs and outputs move"),
        };
        Self {
            port,
            picture: bytes(big, rows.start),
            stride: size * big.value.samples,
            strip: bytes(small, to),
        }
    }

    /// Where they are for picture `item` of a batch.
    pub fn in_picture(&self, item: usize) -> Range<usize> {
        self.picture.start + item * self.stride..self.picture.end + item * self.stride
    }
}
