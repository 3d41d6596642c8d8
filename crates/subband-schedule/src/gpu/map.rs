//! Writes a formula in the few words that CUDA and WGSL have in common. Its numbers stay arguments.

use subband_backend::op::{Binary, Map, Term, Unary};
use subband_backend::{Plane, Result};
use subband_signal::Axis;

use super::{Binding, Constant, Field, Launch, Record, Table, parts, unsupported};

pub(super) fn launch(op: &Map) -> Result<Launch> {
    let (first, sources) = (op.outputs[0].0, op.sources());
    let mut launch = parts::columns("map", first.size(), 4);
    launch.bindings.push(Binding::new("output", first.value, true));
    launch.bind_sources(&sources);

    let (mut places, mut numbers) = (Vec::new(), Vec::new());
    let mut place = |plane: Plane, [down, across]: [i32; 2]| {
        places.push(Record(vec![
            ("at", Field::offset(plane.offset)),
            ("rows", Field::int(plane.rows)),
            ("cols", Field::int(plane.cols)),
            ("down", Field::Int(down.into())),
            ("across", Field::Int(across.into())),
        ]));
        places.len() - 1
    };
    for (n, term) in op.terms.iter().enumerate() {
        let value = match *term {
            Term::Constant(value) => {
                numbers.push(value);
                format!("number({})", numbers.len() - 1)
            }
            Term::Sample(plane, offset) => {
                let source = sources.iter().take_while(|value| **value != plane.value).count();
                // What is the same everywhere is then loaded once.
                let at = if plane.samples() == 1 { "0, 0" } else { "row, col" };
                format!("sample_of({source}, {}, {at})", place(plane, offset))
            }
            Term::At(plane, a, b) => {
                let source = sources.iter().take_while(|value| **value != plane.value).count();
                format!(
                    "sample_of({source}, {}, index_of(t{a}), index_of(t{b}))",
                    place(plane, [0, 0])
                )
            }
            Term::Index(Axis::Row) => "real(row)".into(),
            Term::Index(Axis::Column) => "real(col)".into(),
            Term::Coin => "coin(row, col, args.cols)".into(),
            other => function(other)?,
        };
        launch.formula += &format!("let t{n} = {value};\n");
    }
    for (n, &(plane, term)) in op.outputs.iter().enumerate() {
        place(plane, [0, 0]);
        launch.formula += &format!("results[k * OUTPUTS + {n}] = t{term};\n");
    }
    let first_output = places.len() - op.outputs.len();
    launch.constants.extend([
        ("OUTPUTS", Constant::Int(op.outputs.len())),
        ("FIRST_OUTPUT", Constant::Int(first_output)),
    ]);
    // A table may not be empty.
    numbers.push(0.0);
    let numbers = numbers.into_iter().map(|value| Record(vec![("value", Field::Real(value))]));
    launch.tables = vec![
        Table::constant("places", "Place", places),
        Table::constant("numbers", "Number", numbers.collect()),
    ];
    Ok(launch)
}

/// A term that is a function of others, which are named `t0`, `t1` and so on.
pub(super) fn function(term: Term) -> Result<String> {
    Ok(match term {
        Term::Unary(Unary::Abs, a) => format!("abs(t{a})"),
        Term::Unary(Unary::Sqrt, a) => format!("sqrt(t{a})"),
        Term::Unary(Unary::Floor, a) => format!("floor(t{a})"),
        Term::Unary(Unary::Exp, a) => format!("exp(t{a})"),
        Term::Unary(Unary::Log, a) => format!("log(t{a})"),
        Term::Binary(Binary::Add, a, b) => format!("t{a} + t{b}"),
        Term::Binary(Binary::Subtract, a, b) => format!("t{a} - t{b}"),
        Term::Binary(Binary::Multiply, a, b) => format!("t{a} * t{b}"),
        Term::Binary(Binary::Divide, a, b) => format!("t{a} / t{b}"),
        Term::Binary(Binary::Min, a, b) => format!("min(t{a}, t{b})"),
        Term::Binary(Binary::Max, a, b) => format!("max(t{a}, t{b})"),
        Term::Binary(Binary::Less, a, b) => format!("real(t{a} < t{b})"),
        Term::Choose(a, b, c) => format!("choose(t{a}, t{b}, t{c})"),
        other => return Err(unsupported(format_args!("{other:?}"))),
    })
}
