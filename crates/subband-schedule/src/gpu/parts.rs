//! Pieces that several launches have in common.

use subband_backend::{Plane, Value};

use super::{Binding, Constant, Field, Launch, Record};
use crate::Fold;

pub(super) const THREADS: usize = 256;
/// Samples in the least that memory moves. A store that covers part of one costs as much as all of it.
pub(super) const SECTOR: usize = 8;
/// The fewest columns of an array whose lines the header `lines` moves.
pub(super) const LEAST_LINE: usize = 32;

/// A kernel whose threads each take `rows` rows of one column of an array of `size`.
pub(super) fn columns(kernel: &'static str, size: (usize, usize), rows: usize) -> Launch {
    let strips = size.1.div_ceil(THREADS);
    Launch {
        kernel,
        constants: vec![("ROWS", Constant::Int(rows))],
        threads: THREADS,
        blocks: strips * size.0.div_ceil(rows),
        args: Record(vec![
            ("strips", Field::int(strips)),
            ("rows", Field::int(size.0)),
            ("cols", Field::int(size.1)),
        ]),
        ..Launch::default()
    }
}

impl Launch {
    /// Binds the value of `plane`, and gives its offset as the argument `at`.
    pub(super) fn bind(
        &mut self,
        name: &'static str,
        at: &'static str,
        plane: Plane,
        writes: bool,
    ) {
        self.bindings.push(Binding::new(name, plane.value, writes));
        self.args.0.push((at, Field::offset(plane.offset)));
    }

    /// Binds values that the header `sources` reads by number.
    pub(super) fn bind_sources(&mut self, values: &[Value]) {
        let names = ["source0", "source1", "source2", "source3", "source4", "source5"];
        let flags = [
            "HAS_SOURCE0",
            "HAS_SOURCE1",
            "HAS_SOURCE2",
            "HAS_SOURCE3",
            "HAS_SOURCE4",
            "HAS_SOURCE5",
        ];
        self.bindings.extend(
            names.into_iter().zip(values).map(|(name, value)| Binding::new(name, *value, false)),
        );
        self.constants.extend(
            flags.into_iter().enumerate().map(|(n, flag)| (flag, Constant::Flag(n < values.len()))),
        );
    }

    /// Binds at least one value that the header `sinks` writes by number.
    pub(super) fn bind_sinks(&mut self, values: &[Value]) {
        let names = ["sink0", "sink1", "sink2", "sink3", "sink4", "sink5"];
        let flags = ["HAS_SINK1", "HAS_SINK2", "HAS_SINK3", "HAS_SINK4", "HAS_SINK5"];
        self.bindings.extend(
            names.into_iter().zip(values).map(|(name, value)| Binding::new(name, *value, true)),
        );
        self.constants.extend(
            flags.into_iter().zip(1..).map(|(flag, n)| (flag, Constant::Flag(n < values.len()))),
        );
    }
}

/// A row of the table that the header `fold` reads: an axis whose positions start at `first` and
/// go on by `step`.
pub(super) fn fold(fold: Fold, first: i64, step: i64) -> Record {
    Record(vec![
        ("period", Field::Int(fold.period.unwrap_or(Fold::FAR))),
        ("turn", Field::Int(fold.turn)),
        ("last", Field::Int(fold.last)),
        ("first", Field::Int(first)),
        ("step", Field::Int(fold.period.map_or(step, |period| step % period))),
        ("outside", Field::Real(fold.outside)),
    ])
}
