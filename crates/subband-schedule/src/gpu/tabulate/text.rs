//! Writes formulas in the few words that CUDA and WGSL have in common. The image's size is only in the argument `count`.

use subband_backend::Result;
use subband_backend::op::{Along, Count, Fold, Formula, Store, Term, View};

use crate::gpu::map;

/// How many blocks a plane is taken to have, when the work is shared out.
const USUAL_BLOCKS: usize = 16384;
/// A thread with many turns takes so many at once, so that their loads overlap. `Totals` has this length.
const RUN: usize = 8;

pub(super) fn usual_lengths(formula: &Formula) -> [usize; 3] {
    formula.lengths().map(|length| length.of(USUAL_BLOCKS))
}

/// The formulas of one launch.
pub(super) struct Writer {
    text: String,
    threads: usize,
    /// If it has only one block, the shared memory that it may take.
    room: Option<usize>,
    /// Each small table of the work that it has written, with its length and the place of its copy in shared memory.
    cached: Vec<(Count, usize, usize)>,
    /// The shared memory so far, which starts with a total for each thread.
    shared: usize,
}

fn number(Count { fixed, per_block }: Count) -> String {
    if per_block == 0 { fixed.to_string() } else { format!("({fixed} + {per_block} * args.count)") }
}

fn index(start: Count, strides: [Count; 3]) -> String {
    let steps = strides.into_iter().zip(["row", "col", "inner"]).filter(|step| step.0 != 0.into());
    steps.fold(number(start), |sum, (stride, axis)| format!("{sum} + {} * {axis}", number(stride)))
}

fn name(store: Store) -> &'static str {
    match store {
        Store::Work => "work",
        Store::Constants => "constants",
        Store::Given => "given",
        Store::Output => "output",
    }
}

/// How far a view reaches past its start, with `count` entries at each place, unless that grows with the image.
fn extent(view: View, lengths: [Count; 3], count: Count) -> Option<usize> {
    let fixed = |count: Count| (count.per_block == 0).then_some(count.fixed);
    let moving = (0..3).filter(|&axis| view.strides[axis] != 0.into());
    let reaches = moving.map(|axis| Some(fixed(view.strides[axis])? * (fixed(lengths[axis])? - 1)));
    reaches.chain([fixed(count)]).sum()
}

impl Writer {
    pub fn new(threads: usize, room: Option<usize>) -> Self {
        Self { text: String::new(), threads, room, cached: Vec::new(), shared: threads }
    }

    /// The text, and the samples of shared memory that it needs.
    pub fn finish(self) -> (String, usize) {
        (self.text, self.shared)
    }

    /// The start of a call that reads a view, which lacks its closing bracket.
    fn read(&self, view: View, extent: Option<usize>) -> String {
        let copy = |&(start, len, place): &(Count, usize, usize)| {
            let offset = view.start.fixed.checked_sub(start.fixed)?;
            let inside = view.store == Store::Work
                && view.start.per_block == start.per_block
                && offset + extent? <= len;
            inside.then_some(place + offset)
        };
        match self.cached.iter().rev().find_map(copy) {
            Some(place) => format!("in_shared({}", index(place.into(), view.strides)),
            None => format!("in_{}({}", name(view.store), index(view.start, view.strides)),
        }
    }

    /// The statements that store `total`.
    fn write(&mut self, formula: &Formula) -> String {
        let view = formula.output.view(Along::Rows, Along::Columns);
        let mut text =
            format!("put_{}({}, total);", name(view.store), index(view.start, view.strides));
        let fits = |len: &usize| {
            view.store == Store::Work && self.room.is_some_and(|room| self.shared + len <= room)
        };
        if let Some(len) = extent(view, formula.lengths(), 1.into()).filter(fits) {
            text += &format!(" put_shared({}, total);", index(self.shared.into(), view.strides));
            self.cached.push((view.start, len, self.shared));
            self.shared += len;
        }
        text
    }

    fn terms(&self, formula: &Formula) -> Result<String> {
        let mut text = String::new();
        for (n, &term) in formula.terms.iter().enumerate() {
            let read = |view, count| self.read(view, extent(view, formula.lengths(), count));
            let value = match term {
                Term::Constant(value) => format!("real({value:e})"),
                Term::Entry(view) => read(view, 1.into()) + ")",
                Term::Lookup(view, count, a) => {
                    format!("{} + clamped(index_of(t{a}), {}))", read(view, count), number(count))
                }
                other => map::function(other)?,
            };
            text += &format!("let t{n} = {value};\n");
        }
        Ok(text)
    }

    /// Appends a formula, and returns how many threads share the inner axis of each of its entries.
    pub fn push(&mut self, formula: &Formula) -> Result<usize> {
        let ([usual_rows, usual_cols, usual_inner], threads) =
            (usual_lengths(formula), self.threads);
        let entries = usual_rows * usual_cols;
        let spare = if self.room.is_some() { threads } else { 64 * threads } / entries;
        let lanes = 1
            << spare
                .clamp(1, if usual_inner > 1024 { threads } else { 32 })
                .min(usual_inner)
                .ilog2();

        let (terms, last) = (self.terms(formula)?, formula.terms.len() - 1);
        let ([rows, cols, inner], put) = (formula.lengths().map(number), self.write(formula));
        let least = formula.fold == Fold::Least;
        let neutral = if least { "real(LARGEST)" } else { "real(0.0)" };
        let place = format!("let row = min(entry / {cols}, {rows} - 1); let col = entry % {cols};");
        // Code that runs once is bound by fetching it, so only long loops are written out.
        let fold = match usual_inner / lanes {
            _ if usual_inner == 1 => format!("let inner = 0; {terms} total = t{last};"),
            ..RUN => format!(
                "ROLLED for (var inner = thread % {lanes}; inner < {inner}; inner += {lanes}) {{
                    {terms} total = join(total, t{last}, {least});
                }}"
            ),
            _ => format!(
                "ROLLED for (var start = thread % {lanes}; start < {inner}; start += {RUN} * {lanes}) {{
                    UNROLLED for (var turn = 0; turn < {RUN}; turn++) {{
                        let inner = min(start + turn * {lanes}, {inner} - 1);
                        {terms} total = join(total, choose(real(start + turn * {lanes} < {inner}), t{last}, {neutral}), {least});
                    }}
                }}"
            ),
        };
        self.text += &if self.room.is_some() && lanes == 1 && formula.output.cols.per_block > 0 {
            format!(
                "ROLLED for (var first = thread; first < {rows} * {cols}; first += {RUN} * THREADS) {{
                    var totals = Totals();
                    UNROLLED for (var k = 0; k < {RUN}; k++) {{
                        let entry = first + k * THREADS; {place} var total = {neutral}; {fold} totals[k] = total;
                    }}
                    UNROLLED for (var k = 0; k < {RUN}; k++) {{
                        let entry = first + k * THREADS; {place} let total = totals[k];
                        if (entry < {rows} * {cols}) {{ {put} }}
                    }}
                }}
                barrier();\n"
            )
        } else {
            let (first, step) = if self.room.is_some() {
                ("0", "THREADS")
            } else {
                ("block * THREADS", "blocks * THREADS")
            };
            let joining = if lanes > 1 {
                format!("total = joined(total, thread, {lanes}, {least});")
            } else {
                String::new()
            };
            format!(
                "ROLLED for (var first = {first}; first < {rows} * {cols} * {lanes}; first += {step}) {{
                    let entry = (first + thread) / {lanes}; {place}
                    var total = {neutral};
                    if (entry < {rows} * {cols}) {{ {fold} }}
                    {joining}
                    if (thread % {lanes} == 0 && entry < {rows} * {cols}) {{ {put} }}
                }}
                barrier();\n"
            )
        };
        Ok(lanes)
    }
}
