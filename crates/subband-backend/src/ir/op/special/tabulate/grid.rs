use serde::{Deserialize, Serialize};

/// The images within a plane. A volume's plane has a row for each slice, and comes with the width of a slice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sections {
    /// The plane is one image.
    Whole,
    /// They are a volume's slices.
    Slices(usize),
    /// Each has one row of every slice of a volume.
    Upright(usize),
}

impl Sections {
    /// Whether a plane of this size has them.
    pub(super) fn fit(self, (_, cols): (usize, usize)) -> bool {
        !matches!(self, Self::Slices(width) | Self::Upright(width) if !cols.is_multiple_of(width))
    }
}

/// Where the 8x8 blocks of a plane lie: in evenly spread sections, at the least step from 2 on that gives at most [`Self::MOST`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct BlockGrid {
    pub step: usize,
    /// The number of sections that have blocks.
    pub layers: usize,
    pub down: usize,
    pub across: usize,
    /// Where the first of those sections starts, and the samples from one to the next.
    pub first: usize,
    pub layer_pitch: usize,
    /// The samples from one row of a section to the next.
    pub pitch: usize,
}

impl BlockGrid {
    /// The side of a block.
    pub const SIDE: usize = 8;
    /// The most blocks of a plane.
    pub const MOST: usize = 16384;
    /// So many sections stand for a volume, unless they are too small to have all its blocks.
    const LAYERS: usize = 16;

    /// The grid of a plane of this size, which may be empty.
    pub fn of((height, length): (usize, usize), sections: Sections) -> Self {
        let ([count, rows, cols], [apart, pitch]) = match sections {
            Sections::Whole => ([1, height, length], [0, length]),
            Sections::Slices(width) => ([height, length / width, width], [length, width]),
            Sections::Upright(width) => ([length / width, height, width], [width, length]),
        };
        let blocks = |step: usize| {
            [rows, cols].map(|side| side.saturating_sub(Self::SIDE - 1).div_ceil(step))
        };
        let wanted = (Self::MOST / blocks(Self::SIDE / 2).iter().product::<usize>().max(1))
            .max(Self::LAYERS);
        let every = count.div_ceil(wanted);
        let (layers, first) = (count.div_ceil(every), (count - 1) % every / 2 * apart);
        let grid = |step: usize| {
            let [down, across] = blocks(step);
            Self { step, layers, down, across, first, layer_pitch: every * apart, pitch }
        };
        (2..)
            .map(grid)
            .find(|grid| grid.count() <= Self::MOST)
            .expect("one block in each layer is few enough")
    }

    /// The number of blocks.
    pub fn count(self) -> usize {
        self.layers.saturating_mul(self.down).saturating_mul(self.across)
    }

    /// The place in its plane of the first sample of a block.
    pub fn corner(self, block: usize) -> usize {
        let (line, col) = (block / self.across, block % self.across);
        self.first
            + line / self.down * self.layer_pitch
            + (line % self.down * self.pitch + col) * self.step
    }
}
