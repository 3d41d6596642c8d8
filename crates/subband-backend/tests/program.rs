//! Backends index memory without checks, so a program must refuse every op that could stray.

use subband_backend::op::{Direction, Lift, Node, Resize, Sampling, Separable};
use subband_backend::{DType, Program};
use subband_signal::{Axis, DirectionalFilter, PyramidFilter, Wrap};

fn refusal(build: impl FnOnce(&mut Program) -> subband_backend::Result<()>) -> String {
    let mut program = Program::new(DType::F32, 2);
    build(&mut program).and_then(|()| program.check_complete()).unwrap_err().to_string()
}

#[test]
fn planes_stay_inside_values_that_are_written_once() {
    let copy = |input: (usize, usize), output: usize, times: usize| {
        refusal(|program| {
            let op = Resize::new(
                program.input(16).plane(input.0, 4, input.1),
                program.output(output).plane(0, 4, 4),
            );
            (0..times).try_for_each(|_| program.push(op.clone()))
        })
    };
    assert!(copy((1, 4), 16, 1).contains("not within a value"));
    assert!(copy((usize::MAX, 4), 16, 1).contains("not within a value"));
    assert!(copy((0, 0), 16, 1).contains("empty"));
    assert!(copy((0, 4), 17, 1).contains("whole"));
    assert!(copy((0, 4), 16, 2).contains("be the first"));
    assert!(copy((0, 4), 16, 0).contains("no op writes"));
    let unwritten = refusal(|program| {
        let plane = program.temporary_plane(2, 2);
        program.push(Resize::new(plane, plane))
    });
    assert!(unwritten.contains("nothing has written"));
}

#[test]
fn a_bank_has_a_band_for_each_pair_of_filters() {
    let message = refusal(|program| {
        let (image, band) = (program.input(30).plane(0, 5, 6), program.output(6).plane(0, 2, 3));
        program.push(Separable::new(
            Direction::Split,
            PyramidFilter::Cdf53.analysis(),
            image,
            vec![band, band],
        ))
    });
    assert!(message.contains("needs 1 bands"), "{message}");
}

#[test]
fn a_node_must_keep_its_cosets_apart() {
    let lift = |sampling, p, q, wrap| {
        refusal(|program| {
            let (parent, children) =
                (program.input(48).plane(0, 6, 8), program.output(48).planes(&[(6, 4); 2]));
            let mut node = Node::new(parent, [children[0], children[1]], sampling, p, q);
            node.wrap = wrap;
            program.push(Lift::new(Direction::Split, DirectionalFilter::Pkva.lifting(), vec![node]))
        })
    };
    assert!(lift(Sampling::Rows, [1, 1], [1, 0], Wrap::PLAIN).contains("children"));
    assert!(lift(Sampling::Quincunx, [1, 0], [1, 0], Wrap::PLAIN).contains("do not generate"));
    assert!(lift(Sampling::Quincunx, [i64::MIN, 0], [0, 1], Wrap::PLAIN).contains("within"));
    assert!(
        lift(Sampling::Quincunx, [1, 0], [0, 1], Wrap::new(Axis::Row, 0, 1))
            .contains("mixes the cosets")
    );
}
