use serde::{Deserialize, Serialize};

use super::Direction;
use crate::ir::definition::{Definition, Reach};
use crate::{DType, Plane};

/// Converts between planes and unsigned, little-endian pixels whose channels are interleaved.
///
/// The pixels lie end to end in `i32` words, with no gap between rows. A merge rounds halves up,
/// clips, and fills the rest of the words with zeros.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pixels {
    /// Whether `words` is read or written.
    pub direction: Direction,
    /// The size of one channel of one pixel: 1 or 2.
    pub bytes: usize,
    /// The pixels. They take fewer than 2³¹ bytes.
    pub words: Plane,
    /// One or three channels of one size, each in a value of its own.
    pub channels: Vec<Plane>,
}

impl Pixels {
    /// Splits `words` into `channels`, or merges those into it.
    pub fn new(direction: Direction, bytes: usize, words: Plane, channels: Vec<Plane>) -> Self {
        Self { direction, bytes, words, channels }
    }

    fn side(&self, channels: bool) -> Vec<Plane> {
        if channels { self.channels.clone() } else { vec![self.words] }
    }
}

impl Definition for Pixels {
    fn name(&self) -> &'static str {
        "pixels"
    }

    fn reads(&self) -> Vec<Plane> {
        self.side(self.direction == Direction::Merge)
    }

    fn writes(&self) -> Vec<Plane> {
        self.side(self.direction == Direction::Split)
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        self.channels.iter_mut().chain([&mut self.words]).collect()
    }

    fn integers(&self) -> Vec<Plane> {
        vec![self.words]
    }

    fn check(&self) -> Result<(), String> {
        let sound = match self.channels[..] {
            [_] => true,
            [r, g, b] => [(r, g), (g, b), (b, r)]
                .iter()
                .all(|(x, y)| x.size() == y.size() && x.value != y.value),
            _ => false,
        };
        if !sound || !matches!(self.bytes, 1 | 2) || self.words.value.dtype != DType::I32 {
            return Err(
                "it takes i32 words, and one or three separate channels of 1 or 2 bytes".into()
            );
        }
        let needed = self.channels[0].samples() * self.channels.len() * self.bytes;
        if !(needed..1 << 31).contains(&(4 * self.words.samples())) {
            return Err(format!("its words must hold {needed} bytes, and fewer than 2^31"));
        }
        Ok(())
    }

    fn reach(&self) -> Reach {
        Reach::Global("its packed pixels are not in rows")
    }
}
