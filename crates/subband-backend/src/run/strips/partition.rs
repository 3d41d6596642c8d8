//! Shares a transform's strips out among processes. It is for subband's own crates.

use std::ops::Range;

use super::cut::{Heights, Move, Strip};
use super::relay::Draft;
pub use super::share::{Share, Sink, Source, mapped};
use super::{AMPLE_BYTES, Strips};
pub use crate::device::host::array as zeros;
use crate::op::Direction;
use crate::{Band, DType, Error, Layout, Plane, Program, Result};

/// The parts of one transform: each strip of each picture of the batch.
pub struct Partition {
    whole: Layout,
    /// Of one part.
    part: Layout,
    direction: Direction,
    dtype: DType,
    /// What each strip of the first picture reads and writes.
    strips: Vec<[Vec<Rows>; 2]>,
    /// The bytes of each of a part's inputs and outputs.
    pub port_bytes: [Vec<usize>; 2],
    /// Why the pictures are not cut, if they are not.
    pub uncut: Option<String>,
}

/// Rows that a part reads or writes.
#[derive(Debug, Clone)]
pub struct Rows {
    /// None for the picture.
    pub band: Option<Band>,
    /// The picture of the batch.
    pub item: usize,
    /// Of that array.
    pub rows: Range<usize>,
    /// The number of the input or the output.
    pub port: usize,
    /// Their bytes in the whole job's port.
    pub whole: Range<usize>,
    /// Their bytes in the part's.
    pub part: Range<usize>,
    /// Between the pictures of the batch.
    stride: usize,
}

impl Partition {
    /// About equal work for `hands` processes, in parts that are small enough to hold.
    pub fn new(layout: &Layout, direction: Direction, dtype: DType, hands: usize) -> Result<Self> {
        let shape = layout.shape();
        let (build, rows) = (|rows| layout.strip(rows)?.program(direction, dtype), shape.rows());
        let one = build(rows)?;
        let (height, strips, uncut) = match Heights::of(&one, rows, &build) {
            Ok(heights) => {
                let least = Draft::slot_bytes(&one)
                    .div_ceil(AMPLE_BYTES)
                    .min(rows / (2 * heights.least))
                    .max(1);
                let mut counts =
                    (least..).filter(|count| (count * shape.batch()).is_multiple_of(hands));
                let count = if shape.batch() < 4 * hands { counts.next() } else { None };
                match heights.for_count(count.unwrap_or(least)) {
                    Some(height) => (
                        height,
                        heights.cut(&one, &build(height)?, height).map_err(Error::Unsupported)?,
                        None,
                    ),
                    None => (rows, vec![Strip::whole(&one)], None),
                }
            }
            Err(why) => (rows, vec![Strip::whole(&one)], Some(why)),
        };

        let mut values = Program::new(dtype, 1);
        let bands = layout.planes(|samples| values.output(samples));
        let bands = Vec::from_iter(bands.iter().map(|(band, &plane)| (Some(band), plane)));
        let picture = [(
            None,
            Program::new(dtype, 1).input(rows * shape.cols()).plane(0, rows, shape.cols()),
        )];
        let sides = if direction == Direction::Split {
            [&picture[..], &bands]
        } else {
            [&bands, &picture[..]]
        };
        let strips = strips.iter().map(|Strip { reads, writes }| {
            Ok([by_arrays(reads, sides[0])?, by_arrays(writes, sides[1])?])
        });
        let small = build(height)?;
        Ok(Self {
            whole: layout.clone(),
            part: layout.strip(height)?,
            direction,
            dtype,
            strips: strips.collect::<Result<_>>()?,
            port_bytes: [
                small.inputs().map(|value| small.bytes(value)).collect(),
                small.outputs().map(|value| small.bytes(value)).collect(),
            ],
            uncut,
        })
    }

    /// The number of parts.
    pub fn count(&self) -> usize {
        self.strips.len() * self.whole.shape().batch()
    }

    /// What part `number` reads.
    pub fn reads(&self, number: usize) -> impl Iterator<Item = Rows> {
        self.side(number, 0)
    }

    /// What part `number` writes.
    pub fn writes(&self, number: usize) -> impl Iterator<Item = Rows> {
        self.side(number, 1)
    }

    fn side(&self, number: usize, side: usize) -> impl Iterator<Item = Rows> {
        let item = number / self.strips.len();
        self.strips[number % self.strips.len()][side].iter().map(move |rows| {
            let whole = rows.whole.start + item * rows.stride..rows.whole.end + item * rows.stride;
            Rows { item, whole, ..rows.clone() }
        })
    }

    /// Computes a part. It is a picture like any other, so `strips` may cut it again.
    pub fn run(
        &self,
        strips: &mut Strips,
        inputs: &[&[u8]],
        outputs: &mut [&mut [u8]],
    ) -> Result<()> {
        let build = |rows| self.part.strip(rows)?.program(self.direction, self.dtype);
        strips.run(self.part.shape(), &build, inputs, outputs)
    }
}

/// `moves`, cut at the ends of the arrays.
fn by_arrays(moves: &[Move], arrays: &[(Option<Band>, Plane)]) -> Result<Vec<Rows>> {
    let mut found = Vec::new();
    for (one, &(band, plane)) in
        moves.iter().flat_map(|one| arrays.iter().map(move |array| (one, array)))
    {
        let (size, bytes) = (plane.value.dtype.bytes(), one.in_picture(0));
        let (first, line) = (size * plane.offset, size * plane.cols);
        let whole = bytes.start.max(first)..bytes.end.min(first + line * plane.rows);
        if plane.value.index != one.port || whole.is_empty() {
            continue;
        }
        if ![whole.start, whole.end].iter().all(|end| (end - first).is_multiple_of(line)) {
            return Err(Error::Unsupported(
                "this transform's strips are not rows of its bands".into(),
            ));
        }
        let start = one.strip.start + whole.start - bytes.start;
        found.push(Rows {
            band,
            item: 0,
            rows: (whole.start - first) / line..(whole.end - first) / line,
            port: one.port,
            part: start..start + whole.len(),
            whole,
            stride: size * plane.value.samples,
        });
    }
    Ok(found)
}
