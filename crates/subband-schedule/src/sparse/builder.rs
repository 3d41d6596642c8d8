//! Collects the tasks of each stage, on samples that have no slots yet.

use subband_backend::{Plane, Value};

use super::Matrix;

/// The tasks of one image may name this many samples. Beyond that their table would not stay in cache.
const MOST_ENTRIES: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Sample {
    pub array: u32,
    pub index: u32,
}

impl Sample {
    pub fn plus(self, offset: usize) -> Self {
        Self { index: self.index + offset as u32, ..self }
    }
}

/// A plane of an array.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Grid {
    pub first: Sample,
    pub rows: usize,
    pub cols: usize,
}

/// A value of the program, or a result within an op.
pub(super) struct Storage {
    pub value: Option<Value>,
    pub samples: usize,
    pub cols: usize,
}

/// A [`Pass`](super::Pass), with samples in place of slots.
pub(super) struct Draft {
    pub matrix: usize,
    pub samples: Vec<Sample>,
}

#[derive(Default)]
pub(super) struct Builder {
    pub arrays: Vec<Storage>,
    pub matrices: Vec<Matrix>,
    pub stages: Vec<Vec<Draft>>,
    entries: usize,
}

impl Builder {
    pub fn grid(&mut self, Plane { value, offset, rows, cols, .. }: Plane) -> Grid {
        let known = self.arrays.iter().position(|array| array.value == Some(value));
        let array = known.unwrap_or_else(|| {
            self.arrays.push(Storage { value: Some(value), samples: value.samples, cols });
            self.arrays.len() - 1
        });
        Grid { first: Sample { array: array as u32, index: offset as u32 }, rows, cols }
    }

    pub fn temporary(&mut self, rows: usize, cols: usize) -> Grid {
        self.arrays.push(Storage { value: None, samples: rows * cols, cols });
        Grid { first: Sample { array: self.arrays.len() as u32 - 1, index: 0 }, rows, cols }
    }

    /// Appends `count` empty stages, and returns the number of the first.
    pub fn add_stages(&mut self, count: usize) -> usize {
        let first = self.stages.len();
        self.stages.resize_with(first + count, Vec::new);
        first
    }

    /// The number of the matrix that has these rows, and the key of each of its columns.
    pub fn matrix<K: PartialEq>(
        &mut self,
        is_on_lines: bool,
        rows: impl IntoIterator<Item = Vec<(K, f64)>>,
    ) -> (usize, Vec<K>) {
        let mut keys = Vec::new();
        let mut gather = |terms: Vec<(K, f64)>| {
            let mut row = Vec::<(usize, f64)>::new();
            for (key, weight) in terms.into_iter().filter(|term| term.1 != 0.0) {
                let column = keys.iter().position(|known| *known == key).unwrap_or(keys.len());
                if column == keys.len() {
                    keys.push(key);
                }
                match row.iter_mut().find(|entry| entry.0 == column) {
                    Some(entry) => entry.1 += weight,
                    None => row.push((column, weight)),
                }
            }
            row.retain(|entry| entry.1 != 0.0);
            row
        };
        let rows = rows.into_iter().map(&mut gather).collect();
        let matrix = Matrix { is_on_lines, columns: keys.len(), rows };
        let number = self.matrices.iter().position(|known| *known == matrix).unwrap_or_else(|| {
            self.matrices.push(matrix);
            self.matrices.len() - 1
        });
        (number, keys)
    }

    /// Adds a task, whose `samples` are those of the matrix's columns and then those of its rows.
    pub fn task(&mut self, stage: usize, matrix: usize, samples: impl Iterator<Item = Sample>) {
        let drafts = &mut self.stages[stage];
        let at = drafts.iter().position(|draft| draft.matrix == matrix).unwrap_or(drafts.len());
        if at == drafts.len() {
            drafts.push(Draft { matrix, samples: Vec::new() });
        }
        drafts[at].samples.extend(samples);
        self.entries += self.matrices[matrix].width();
    }

    pub fn check_size(&self) -> Option<()> {
        (self.entries <= MOST_ENTRIES).then_some(())
    }
}
