//! The tables of a [`Tabulate`](super::Tabulate), and how its formulas read them.

use std::ops::{Add, Mul, Range};

use serde::{Deserialize, Serialize};

use crate::op::Expr;

/// A number of entries that may grow with the image, so that one kernel serves images of every size.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Count {
    /// It has so many in any case.
    pub fixed: usize,
    /// It has so many more for each block of one plane.
    pub per_block: usize,
}

impl Count {
    /// The number of blocks of one plane.
    pub const BLOCKS: Self = Self { fixed: 0, per_block: 1 };

    /// Its value if a plane has so many `blocks`.
    pub fn of(self, blocks: usize) -> usize {
        self.fixed.saturating_add(self.per_block.saturating_mul(blocks))
    }
}

impl From<usize> for Count {
    fn from(fixed: usize) -> Self {
        Self { fixed, per_block: 0 }
    }
}

impl Add for Count {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { fixed: self.fixed + other.fixed, per_block: self.per_block + other.per_block }
    }
}

impl Mul<usize> for Count {
    type Output = Self;

    fn mul(self, times: usize) -> Self {
        Self { fixed: self.fixed * times, per_block: self.per_block * times }
    }
}

/// Where a [`Table`] lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Store {
    Work,
    Constants,
    Given,
    Output,
}

/// The entries of a store from `start` on, as a formula steps through its rows, its columns and its inner axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct View {
    pub store: Store,
    pub start: Count,
    pub strides: [Count; 3],
}

/// An axis of a formula.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Along {
    /// The rows of its result.
    Rows,
    /// The columns of its result.
    Columns,
    /// The axis that it folds.
    Inner,
}

/// A 2-D array in a store. In a formula, a single row or column repeats along that axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Table {
    pub store: Store,
    pub start: Count,
    pub rows: usize,
    pub cols: Count,
    /// The distance between rows.
    pub pitch: Count,
}

impl Table {
    /// One with no gaps.
    pub fn new(store: Store, start: Count, rows: usize, cols: Count) -> Self {
        Self { store, start, rows, cols, pitch: cols }
    }

    /// Some of its rows.
    pub fn part(self, rows: Range<usize>) -> Self {
        Self { start: self.start + self.pitch * rows.start, rows: rows.len(), ..self }
    }

    /// One of its rows.
    pub fn row(self, row: usize) -> Self {
        self.part(row..row + 1)
    }

    /// So many of its columns, from `first` on.
    pub fn columns(self, first: impl Into<Count>, cols: impl Into<Count>) -> Self {
        Self { start: self.start + first.into(), cols: cols.into(), ..self }
    }

    /// One of its columns.
    pub fn column(self, col: usize) -> Self {
        self.columns(col, 1)
    }

    /// The entries from its first on, as a table of another shape.
    pub fn reshaped(self, rows: usize, cols: impl Into<Count>) -> Self {
        Self::new(self.store, self.start, rows, cols.into())
    }

    /// Its view with its rows and its columns along these axes of a formula.
    pub fn view(self, rows: Along, cols: Along) -> View {
        let mut strides = [Count::default(); 3];
        if self.rows > 1 {
            strides[rows as usize] = self.pitch;
        }
        if self.cols != 1.into() {
            strides[cols as usize] = strides[cols as usize] + 1.into();
        }
        View { store: self.store, start: self.start, strides }
    }

    /// [`Self::view`] as a formula.
    pub fn along(self, rows: Along, cols: Along) -> Expr {
        self.view(rows, cols).into()
    }

    /// In the row along the formula's, the entry along its inner axis.
    pub fn inner(self) -> Expr {
        self.along(Along::Rows, Along::Inner)
    }

    /// In the row along the formula's, the entry in the column that `col` gives.
    pub fn lookup(self, col: impl Into<Expr>) -> Expr {
        Expr::lookup(self.column(0).view(Along::Rows, Along::Columns), self.cols, col)
    }
}

impl From<Table> for Expr {
    fn from(table: Table) -> Self {
        table.along(Along::Rows, Along::Columns)
    }
}
