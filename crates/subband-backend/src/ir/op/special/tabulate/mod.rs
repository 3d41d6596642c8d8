mod grid;
mod host;
mod table;

pub use grid::{BlockGrid, Sections};
use serde::{Deserialize, Serialize};
pub use table::{Along, Count, Store, Table, View};

use crate::Plane;
use crate::ir::definition::{Definition, Reach};
use crate::op::map::MAX_TERMS;
use crate::op::{Expr, Term};
use crate::picture::shape::MAX_LINE;

/// Statistics of an image's blocks, as steps that each make a table from earlier ones.
///
/// The work starts as the [table of blocks](Self::blocks). The arithmetic has at least the precision of `f32`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tabulate {
    /// Planes of one size, end to end, with sides of at least 8.
    pub input: Vec<Plane>,
    /// The images in each plane that its blocks are taken from.
    pub sections: Sections,
    /// The output of an earlier op of this kind.
    pub given: Option<Plane>,
    /// The entries of [`Store::Constants`].
    pub constants: Vec<f64>,
    /// The entries of [`Store::Work`].
    pub work: Count,
    /// They run in order, and write all of the output.
    pub steps: Vec<TableStep>,
    /// A [table](crate::Value::is_table).
    pub output: Plane,
}

/// How a [`Formula`] joins the results along its inner axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Fold {
    Sum,
    Least,
}

/// One step of a [`Tabulate`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum TableStep {
    Formula(Formula),
    Calmest(Box<Calmest>),
}

/// Each entry of a table, as a formula that is folded along an inner axis.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Formula {
    /// Constants, entries and functions of them. The last is the result.
    pub terms: Vec<Term>,
    /// What joins the results.
    pub fold: Fold,
    /// The length of the inner axis.
    pub inner: Count,
    /// No term reads it.
    pub output: Table,
}

impl Formula {
    /// Writes `output`.
    pub fn new(output: Table, fold: Fold, inner: Count, formula: Expr) -> Self {
        Self { terms: Expr::flatten(&[formula]).0, fold, inner, output }
    }

    /// The lengths of its rows, columns and inner axis.
    pub fn lengths(&self) -> [Count; 3] {
        [self.output.rows.into(), self.output.cols, self.inner]
    }
}

/// For each group of blocks, the means of a row and of the 63 energies over its calmest blocks, and over the next.
///
/// Frequencies of each parity are ranked by the weighted sum over the other parity, which is independent of them under
/// stationary Gaussian noise. So choosing adds no bias. A block's rank follows from the top [`Self::KEY_BITS`] of that sum as
/// `f32`, without the sign. The calmest are those up to the key of the first count, and the next those above it up to the key of the
/// second count, or with that key if there are none. A group with no blocks has means of 0.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Calmest {
    /// A row with the group of each of the first columns of the table of blocks, or −1. All tables are in the work.
    pub groups: Table,
    /// A row as long as `groups`, which takes the place of the DC.
    pub first: Table,
    /// For each group, of at most 16, a row of 64 weights that are not negative. The first is not used.
    pub weights: Table,
    /// For each group, a row of two counts, which are brought to at least 1 and at most its size.
    pub counts: Table,
    /// Two rows as long as `groups`, which it uses as it likes.
    pub keys: Table,
    /// For each group, a row of twice 64 means.
    pub output: Table,
}

impl Calmest {
    /// The bits of a key.
    pub const KEY_BITS: u32 = 20;
    /// The most groups.
    pub const GROUPS: usize = 16;
}

impl Tabulate {
    /// The row with each block's mean. Rows 1 to 63 have the squares of its other orthonormal DCT-II coefficients.
    pub const MEAN: usize = 0;
    /// The row with its minimum. The next has its maximum.
    pub const EXTREMES: usize = 64;
    /// The row with the number of samples that equal its minimum. The next has those that equal its maximum.
    pub const TIES: usize = 66;
    /// The row with the number of its constant rows or of its constant columns, whichever is greater.
    pub const FLAT_LINES: usize = 68;
    /// The last row, with the number of its 36 inner samples that equal none of their eight neighbours.
    pub const LONE_SAMPLES: usize = 69;

    /// One with no steps yet, whose output the caller sets.
    pub fn new(input: Vec<Plane>, sections: Sections, given: Option<Plane>) -> Self {
        let mut op = Self {
            output: input[0],
            input,
            sections,
            given,
            constants: Vec::new(),
            work: Count::default(),
            steps: Vec::new(),
        };
        op.work = op.blocks().cols * op.blocks().rows;
        op
    }

    /// The table with a column for each block, row by row and plane after plane.
    pub fn blocks(&self) -> Table {
        Table::new(Store::Work, 0.into(), Self::LONE_SAMPLES + 1, Count::BLOCKS * self.input.len())
    }

    /// Where its blocks lie.
    pub fn grid(&self) -> BlockGrid {
        BlockGrid::of(self.input[0].size(), self.sections)
    }

    /// Whether a view stays in its store, with `more` entries after each of its own.
    fn holds(&self, view: View, lengths: [Count; 3], more: usize) -> bool {
        let blocks = self.grid().count();
        let entries = match view.store {
            Store::Work => self.work.of(blocks),
            Store::Constants => self.constants.len(),
            Store::Given => self.given.map_or(0, Plane::samples),
            Store::Output => self.output.samples(),
        };
        let reach = |axis: usize| {
            lengths[axis].of(blocks).wrapping_sub(1).saturating_mul(view.strides[axis].of(blocks))
        };
        let last = (0..3).map(reach).fold(view.start.of(blocks), usize::saturating_add);
        last.saturating_add(more) < entries.min(1 << 28)
            && lengths.iter().all(|length| (1..1 << 20).contains(&length.of(blocks)))
    }

    fn holds_table(&self, table: Table) -> bool {
        let lengths = [table.rows.into(), table.cols, 1.into()];
        self.holds(table.view(Along::Rows, Along::Columns), lengths, 0)
    }

    fn is_sound(&self, formula: &Formula) -> bool {
        let reads = |view: View, more| {
            view.store != Store::Output && self.holds(view, formula.lengths(), more)
        };
        let sound = |(at, term): (usize, &Term)| match *term {
            Term::Constant(value) => (value as f32).is_finite(),
            Term::Entry(view) => reads(view, 0),
            Term::Lookup(view, count, a) => {
                a < at && reads(view, count.of(self.grid().count()).wrapping_sub(1))
            }
            Term::Unary(_, a) => a < at,
            Term::Binary(_, a, b) => a.max(b) < at,
            Term::Choose(a, b, c) => a.max(b).max(c) < at,
            Term::Sample(..) | Term::At(..) | Term::Index(_) | Term::Coin => false,
        };
        (1..=MAX_TERMS).contains(&formula.terms.len())
            && formula.terms.iter().enumerate().all(sound)
            && matches!(formula.output.store, Store::Work | Store::Output)
            && self.holds_table(formula.output)
    }

    fn fits(&self, &Calmest { groups, first, weights, counts, keys, output }: &Calmest) -> bool {
        let (count, blocks) = (output.rows, groups.cols);
        let shapes = [
            (groups, 1, blocks),
            (first, 1, blocks),
            (weights, count, 64.into()),
            (counts, count, 2.into()),
            (keys, 2, blocks),
            (output, count, 128.into()),
        ];
        let has_shape = |&(table, rows, cols): &(Table, usize, Count)| {
            table == Table::new(Store::Work, table.start, rows, cols) && self.holds_table(table)
        };
        count <= Calmest::GROUPS
            && blocks.fixed == 0
            && blocks.per_block <= self.input.len()
            && shapes.iter().all(has_shape)
    }
}

impl Definition for Tabulate {
    fn name(&self) -> &'static str {
        "tabulate"
    }

    fn reads(&self) -> Vec<Plane> {
        self.input.iter().copied().chain(self.given).collect()
    }

    fn writes(&self) -> Vec<Plane> {
        vec![self.output]
    }

    fn planes_mut(&mut self) -> Vec<&mut Plane> {
        self.input.iter_mut().chain(&mut self.given).chain([&mut self.output]).collect()
    }

    fn longest_side(&self) -> usize {
        MAX_LINE
    }

    fn check(&self) -> Result<(), String> {
        let size = self.input.first().map_or((0, 0), |plane| plane.size());
        if !crate::op::lie_in_turn(&self.input, size)
            || !self.sections.fit(size)
            || !self.holds_table(self.blocks())
        {
            return Err("it needs planes of one size end to end, and room for their blocks".into());
        }
        let is_whole_table =
            |plane: Plane| plane.value.is_table && plane.samples() == plane.value.samples;
        if !self.given.into_iter().chain([self.output]).all(is_whole_table) {
            return Err("its output, and what it is given, must be whole tables".into());
        }
        let sound = |step: &TableStep| match step {
            TableStep::Formula(formula) => self.is_sound(formula),
            TableStep::Calmest(calmest) => self.fits(calmest),
        };
        match self.steps.iter().position(|step| !sound(step)) {
            Some(step) => Err(format!("step {step} is too deep, or a table of it is out of range")),
            None => Ok(()),
        }
    }

    fn reach(&self) -> Reach {
        Reach::Reduction
    }
}
