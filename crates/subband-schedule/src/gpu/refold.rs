use subband_backend::Plane;
use subband_backend::op::Overlay;

use super::{Field, Launch, Record, Table, parts};

/// `starts` has where the terms of each row begin, and then those of each column, and then their end.
pub(super) fn launch(&(input, output, [down, across]): &(Plane, Plane, [Overlay; 2])) -> Launch {
    let (mut starts, mut terms) = (Vec::new(), Vec::new());
    for own in down
        .terms(input.rows, output.rows)
        .into_iter()
        .chain(across.terms(input.cols, output.cols))
        .chain([vec![(0, 0.0)]])
    {
        starts.push(Record(vec![("at", Field::int(terms.len()))]));
        terms.extend(own.into_iter().map(|(at, weight)| {
            Record(vec![("at", Field::int(at)), ("weight", Field::Real(weight))])
        }));
    }
    let mut launch = parts::columns("refold", output.size(), 4);
    launch.args.0.push(("input_cols", Field::int(input.cols)));
    launch.bind("input", "input_at", input, false);
    launch.bind("output", "output_at", output, true);
    launch.tables =
        vec![Table::stored("starts", "Start", starts), Table::stored("terms", "Term", terms)];
    launch
}
