//! Superpixels of an image whose holes were filled, without those.

use subband_backend::{Holes, Result, Rows};

use crate::Slic;

/// A piece with under this share of a superpixel's pixels is a sliver.
const SLIVER: usize = 8;

/// Gives the 4-connected pixels of one label that `start` is among the label `new`. It returns their number, and a label beside them.
fn flood(labels: &mut [i32], cols: usize, start: usize, new: i32) -> (usize, Option<i32>) {
    let (old, mut waiting, mut count, mut neighbour) = (labels[start], vec![start], 0, None);
    while let Some(at) = waiting.pop() {
        match labels.get_mut(at) {
            Some(label) if *label == old => *label = new,
            other => {
                neighbour =
                    neighbour.or(other.copied().filter(|&label| label >= 0 && label != new));
                continue;
            }
        }
        count += 1;
        waiting.extend([at.wrapping_sub(cols), at + cols]);
        waiting.extend((at % cols > 0).then(|| at - 1));
        waiting.extend((at % cols + 1 < cols).then(|| at + 1));
    }
    (count, neighbour)
}

impl Slic {
    /// Gives −1 to the holes of one `plane` of its `labels`, and numbers what is left piece by piece. Slivers join a neighbour.
    pub fn part_at_holes(&self, labels: &mut [i32], holes: &Holes, plane: usize) -> Result<()> {
        let (rows, cols) = (holes.shape().rows(), holes.shape().cols());
        let least = self.step_for((rows, cols))?.pow(2) / SLIVER;
        holes.mark(&Rows::new(None, plane, 0..rows), (&mut *labels).into(), -1.0);
        // A sliver can join only a piece that has its number already, so there is a pass in each direction.
        for backwards in [true, false] {
            // Until it has its new number, a pixel holds its old one below −1.
            labels.iter_mut().filter(|label| **label >= 0).for_each(|label| *label = -2 - *label);
            let mut count = 0;
            for step in 0..labels.len() {
                let start = if backwards { labels.len() - 1 - step } else { step };
                if labels[start] >= -1 {
                    continue;
                }
                match flood(labels, cols, start, count) {
                    (size, Some(neighbour)) if size < least => {
                        _ = flood(labels, cols, start, neighbour)
                    }
                    _ => count += 1,
                }
            }
        }
        Ok(())
    }
}
