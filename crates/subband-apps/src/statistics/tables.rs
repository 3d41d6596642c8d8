//! Builds the steps of a [`Tabulate`] from formulas, sums and ranks.

use subband_backend::op::Along::{Columns, Rows};
use subband_backend::op::{
    BlockGrid, Calmest, Count, Expr, Fold, Formula, Sections, Store, Table, TableStep, Tabulate,
};
use subband_backend::{Plane, Program, Result};

pub(crate) struct Tables {
    op: Tabulate,
    published: Count,
}

/// 0 at `zero`, 1 at `one`, linear between them and level outside.
pub(crate) fn ramp(value: impl Into<Expr>, zero: f64, one: f64) -> Expr {
    ((value.into() - zero) * (one - zero).recip()).clamp(0.0, 1.0)
}

/// `from`, moved towards `to` by `share`.
pub(crate) fn towards(from: impl Into<Expr>, to: impl Into<Expr>, share: impl Into<Expr>) -> Expr {
    let share = share.into();
    not(&share) * from + share * to
}

pub(crate) fn not(flag: impl Into<Expr>) -> Expr {
    Expr::from(1.0) - flag
}

/// 1 where two whole numbers are equal, and elsewhere 0.
pub(crate) fn equal(a: impl Into<Expr>, b: impl Into<Expr>) -> Expr {
    (a.into() - b).abs().less(0.5)
}

/// A published table, within the op's `output`.
pub(crate) fn plane_of(output: Plane, table: Table) -> Plane {
    output.value.plane(table.start.fixed, table.rows, table.cols.fixed)
}

impl Tables {
    /// `given` is the output of earlier tables.
    pub fn new(input: Vec<Plane>, sections: Sections, given: Option<Plane>) -> Self {
        Self { op: Tabulate::new(input, sections, given), published: 0.into() }
    }

    /// A row of the table of blocks, with a row for each of `planes`.
    pub fn of_blocks(&self, row: usize, planes: std::ops::Range<usize>) -> Table {
        self.op.blocks().row(row).reshaped(self.op.input.len(), Count::BLOCKS).part(planes)
    }

    /// The squared coefficients but the DC, with a column for each block of the first `planes`.
    pub fn energies(&self, planes: usize) -> Table {
        self.op.blocks().part(1..64).columns(0, Count::BLOCKS * planes)
    }

    pub fn grid(&self) -> BlockGrid {
        self.op.grid()
    }

    pub fn constants(
        &mut self,
        rows: usize,
        cols: usize,
        entry: impl Fn(usize, usize) -> f64,
    ) -> Table {
        let start = self.op.constants.len().into();
        self.op.constants.extend((0..rows * cols).map(|at| entry(at / cols, at % cols)));
        Table::new(Store::Constants, start, rows, cols.into())
    }

    /// A row of constants.
    pub fn list(&mut self, len: usize, entry: impl Fn(usize) -> f64) -> Table {
        self.constants(1, len, |_, col| entry(col))
    }

    /// A row with each column's number.
    pub fn numbers(&mut self, len: usize) -> Table {
        self.list(len, |col| col as f64)
    }

    /// A row with the places of `count` of the blocks of so many `planes`.
    pub fn probes(&mut self, count: usize, planes: usize) -> Table {
        // Steps near the golden section spread evenly over rows and columns.
        let len = planes * self.grid().count();
        self.list(count, |probe| (probe * ((0.382 * len as f64) as usize | 1) % len) as f64)
    }

    fn declare(&mut self, store: Store, rows: usize, cols: Count) -> Table {
        let end = if store == Store::Work { &mut self.op.work } else { &mut self.published };
        let table = Table::new(store, *end, rows, cols);
        *end = *end + cols * rows;
        table
    }

    fn push(&mut self, output: Table, fold: Fold, inner: Count, formula: Expr) -> Table {
        self.op.steps.push(TableStep::Formula(Formula::new(output, fold, inner, formula)));
        output
    }

    pub fn map(&mut self, shape: (usize, impl Into<Count>), formula: Expr) -> Table {
        self.sum(shape, 1, formula)
    }

    /// One number.
    pub fn number(&mut self, formula: Expr) -> Expr {
        self.map((1, 1), formula).into()
    }

    /// Each entry is the sum of `formula` along an inner axis.
    pub fn sum(
        &mut self,
        (rows, cols): (usize, impl Into<Count>),
        inner: impl Into<Count>,
        formula: Expr,
    ) -> Table {
        let output = self.declare(Store::Work, rows, cols.into());
        self.push(output, Fold::Sum, inner.into(), formula)
    }

    pub fn least(
        &mut self,
        (rows, cols): (usize, impl Into<Count>),
        inner: impl Into<Count>,
        formula: Expr,
    ) -> Table {
        let output = self.declare(Store::Work, rows, cols.into());
        self.push(output, Fold::Least, inner.into(), formula)
    }

    /// For each of so many rows, the largest along an inner axis.
    pub fn greatest(&mut self, rows: usize, inner: impl Into<Count>, formula: Expr) -> Expr {
        Expr::from(self.least((rows, 1), inner, formula * -1.0)) * -1.0
    }

    /// The sum of each row.
    pub fn total(&mut self, table: Table) -> Expr {
        self.sum((table.rows, 1), table.cols, table.inner()).into()
    }

    /// A column of numbers that are `formulas`.
    pub fn column(&mut self, formulas: &[Expr]) -> Table {
        let formula = self.by_row(formulas);
        self.map((formulas.len(), 1), formula)
    }

    /// In each row, the formula with that number.
    pub fn by_row(&mut self, formulas: &[Expr]) -> Expr {
        let row = self.numbers(formulas.len()).along(Columns, Rows);
        let rows = formulas.iter().zip(0..).skip(1);
        rows.fold(formulas[0].clone(), |before, (own, n)| {
            row.less(f64::from(n)).choose(before, own)
        })
    }

    /// Each entry's place in rising order among the `members` of its row, with ties in their own order. Others have −2.
    pub fn ranks(&mut self, values: Table, members: Table) -> Table {
        let (own, other, len) = (Expr::from(values), values.inner(), values.cols.fixed);
        let numbers = self.numbers(len);
        let before = numbers.inner().less(numbers).choose(not(own.less(&other)), other.less(&own));
        let rank = Expr::from(members).choose(members.inner() * before, -2.0 / len as f64);
        self.sum((values.rows, len), len, rank)
    }

    /// In each row, the entry with a rank, or between those around it.
    pub fn ranked(&mut self, values: Table, ranks: Table, rank: impl Into<Expr>) -> Expr {
        let weight = not((ranks.inner() - rank).abs()).max(0.0);
        self.sum((values.rows, 1), values.cols, weight.choose(&weight * values.inner(), 0.0)).into()
    }

    /// The median of the `members` of each row, of which there are `count`.
    pub fn median(&mut self, values: Table, members: Table, count: impl Into<Expr>) -> Expr {
        let ranks = self.ranks(values, members);
        self.ranked(values, ranks, (count.into() - 1.0) * 0.5)
    }

    /// For each group, the means of `first` and of the energies over its calmest blocks, and over the next.
    /// `groups` and `first` have a row for each plane.
    pub fn calmest(
        &mut self,
        [groups, first]: [Table; 2],
        weights: Expr,
        counts: Table,
    ) -> [Table; 2] {
        let ([groups, first], rows) = ([groups, first].map(flattened), counts.rows);
        let weights = self.map((rows, 64), weights);
        let keys = self.declare(Store::Work, 2, groups.cols);
        let output = self.declare(Store::Work, rows, 128.into());
        self.op.steps.push(TableStep::Calmest(Box::new(Calmest {
            groups,
            first,
            weights,
            counts,
            keys,
            output,
        })));
        [0, 64].map(|first| output.columns(first, 64))
    }

    /// Makes a table of the output, as [`Self::sum`] would.
    pub fn publish_sum(
        &mut self,
        (rows, cols): (usize, impl Into<Count>),
        inner: usize,
        formula: Expr,
    ) -> Table {
        let output = self.declare(Store::Output, rows, cols.into());
        self.push(output, Fold::Sum, inner.into(), formula)
    }

    /// Copies a table to the output. One that grows with the image comes last.
    pub fn publish(&mut self, table: Table) -> Table {
        self.publish_sum((table.rows, table.cols), 1, table.along(Rows, Columns))
    }

    /// Appends the op, and returns its output.
    pub fn finish(mut self, program: &mut Program) -> Result<Plane> {
        let output = program.temporary_table(1, self.published.of(self.grid().count()));
        self.op.output = output;
        program.push(self.op).map(|()| output)
    }
}

/// A table with no gaps, as one row.
pub(crate) fn flattened(table: Table) -> Table {
    table.reshaped(1, table.cols * table.rows)
}
