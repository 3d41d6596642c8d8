//! Cuts an image into strips that are all images of one height, for one program to run.
//!
//! One strip is the image with its middle left out. It has both true ends, so padding and every
//! border rule work on it unchanged. The others lie inside, and rows near their ends are dropped.

use std::ops::Range;

use crate::ir::geometry::{Geometry, TOO_FAR};
use crate::{Plane, Program, Result, Role, Value};

/// The heights that an image's strips may have.
pub(super) struct Heights {
    geometry: Geometry,
    /// It needs a strip of its own for each end.
    pub least: usize,
    /// The least at which one strip does both ends, and about half of each strip is kept.
    pub roomy: usize,
}

impl Heights {
    /// The error says why there are none.
    pub fn of(whole: &Program) -> Result<Self, &'static str> {
        let geometry = Geometry::of(whole)?;
        let Geometry { halo, period, rows, .. } = geometry;
        let slack = geometry.overhang().next_multiple_of(period) + period;
        let least = 3 * halo + slack + rows % period;
        if least >= rows {
            return Err(if rows == 1 { "it is a single row, which is never cut" } else { TOO_FAR });
        }
        Ok(Self { least, roomy: least + halo + slack, geometry })
    }

    pub fn rows(&self) -> usize {
        self.geometry.rows
    }

    /// The tallest up to `most`, or else the least.
    pub fn up_to(&self, most: usize) -> usize {
        let period = self.geometry.period;
        self.least + most.min(self.rows() - 1).saturating_sub(self.least) / period * period
    }

    /// The least that makes at most `count` strips. None if only the whole image does.
    pub fn for_count(&self, count: usize) -> Option<usize> {
        let Geometry { halo, period, rows, .. } = self.geometry;
        let covered = |height| height - 2 * halo + (count - 1) * (self.inner(height) - halo);
        (self.roomy..rows).step_by(period).find(|&height| covered(height) >= rows)
    }

    /// Where the good rows of a strip that lies inside the image end.
    fn inner(&self, height: usize) -> usize {
        let Geometry { halo, period, .. } = self.geometry;
        (height - self.geometry.overhang()) / period * period - halo
    }

    /// The strips of `height`, with their program.
    pub fn cut(&self, whole: &Program, height: usize) -> Result<Cut> {
        let Geometry { halo, period, rows, .. } = self.geometry;
        let (program, planes) = self.geometry.shrink(whole, height)?;
        // The rows `from` of each plane that is read or written, as the strip's rows from `to` on.
        let moves = |reads: bool, from: Range<usize>, to: usize| -> Vec<Move> {
            let is_port = |role| match role {
                Role::Input(_) => reads,
                Role::Output(_) => !reads,
                Role::Temporary => false,
            };
            let pairs = self.geometry.planes.iter().zip(&planes);
            let one = |(&(big, pitch), &small): (&(Plane, usize), &Plane)| {
                let [start, end, to] =
                    [from.start, from.end, to].map(|at| (at / pitch).min(big.rows));
                Move::of(big, start..end.min(start + small.rows - to), small, to)
            };
            pairs.filter(|(_, small)| is_port(small.value.role)).map(one).collect()
        };
        let (missing, inner, all) = (rows - height, self.inner(height), usize::MAX);
        let ends = |seam: usize, top: bool, bottom: bool| {
            let mut writes = if top { moves(false, 0..seam - halo, 0) } else { Vec::new() };
            if bottom {
                writes.extend(moves(false, seam + missing + halo..all, seam + halo));
            }
            let reads = [moves(true, 0..seam, 0), moves(true, seam + missing..all, seam)].concat();
            Strip { reads, writes }
        };
        let middle = height / (2 * period) * period;
        let [first, last] =
            if height < self.roomy { [2 * halo, inner - halo] } else { [middle; 2] };
        let mut strips = vec![ends(first, true, first == last)];
        let (mut done, bottom) = (first - halo, last + missing + halo);
        while done < bottom {
            let start = (done - halo).min(missing);
            let end = (start + inner).min(bottom);
            let writes = moves(false, done..end, done - start);
            strips.push(Strip { reads: moves(true, start..all, 0), writes });
            done = end;
        }
        strips.extend((first != last).then(|| ends(last, false, true)));

        let is_number = |value: &Value| planes.iter().all(|plane| plane.value.index != value.index);
        let numbers = |value: Value| is_number(&value).then(|| Move::whole(value, 1));
        strips[0].writes.extend(whole.outputs().filter_map(numbers));
        for strip in &mut strips {
            strip.reads.extend(whole.inputs().filter_map(numbers));
            strip.reads.retain(|one| !one.strip.is_empty());
            strip.writes.retain(|one| !one.strip.is_empty());
        }
        Ok(Cut { program, strips })
    }
}

/// A program, and the runs of it that make one group of images.
pub(super) struct Cut {
    pub program: Program,
    pub strips: Vec<Strip>,
}

impl Cut {
    /// The program's images in one piece.
    pub fn whole(program: Program) -> Self {
        let all = |value| Move::whole(value, program.batch());
        let (reads, writes) =
            (program.inputs().map(all).collect(), program.outputs().map(all).collect());
        Self { program, strips: vec![Strip { reads, writes }] }
    }
}

/// What one run takes from the image's inputs, and gives to its outputs.
pub(super) struct Strip {
    pub reads: Vec<Move>,
    pub writes: Vec<Move>,
}

/// Bytes that the image and a strip have in common.
#[derive(Debug, Clone)]
pub(super) struct Move {
    /// The number of the input or the output.
    pub port: usize,
    picture: Range<usize>,
    /// The bytes from one group of images to the next.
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
        Self {
            picture: bytes(big, rows.start),
            strip: bytes(small, to),
            ..Self::whole(big.value, 1)
        }
    }

    fn whole(value: Value, pictures: usize) -> Self {
        let (Role::Input(port) | Role::Output(port)) = value.role else {
            unreachable!("only inputs and outputs move")
        };
        let bytes = pictures * value.samples * value.dtype.bytes();
        Self { port, picture: 0..bytes, stride: bytes, strip: 0..bytes }
    }

    /// Where they are for the group of images with this number.
    pub fn in_picture(&self, group: usize) -> Range<usize> {
        self.picture.start + group * self.stride..self.picture.end + group * self.stride
    }
}
