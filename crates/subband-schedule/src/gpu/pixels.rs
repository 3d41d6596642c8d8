use subband_backend::op::{Direction, Pixels};

use super::parts::THREADS;
use super::{Constant, Field, Launch, Record};

pub(super) fn launch(op: &Pixels) -> Launch {
    let (split, pixels) = (op.direction == Direction::Split, op.channels[0].samples());
    let count = if split { pixels } else { op.words.samples() };
    let mut launch = Launch {
        kernel: "pixels",
        constants: vec![
            ("SPLIT", Constant::Flag(split)),
            ("COLOUR", Constant::Flag(op.channels.len() == 3)),
            ("CHANNELS", Constant::Int(op.channels.len())),
            ("BYTES", Constant::Int(op.bytes)),
        ],
        threads: THREADS,
        blocks: count.div_ceil(THREADS),
        args: Record(vec![("count", Field::int(count)), ("pixels", Field::int(pixels))]),
        ..Launch::default()
    };
    let names = [("red", "red_at"), ("green", "green_at"), ("blue", "blue_at")];
    for ((name, at), channel) in names.into_iter().zip(&op.channels) {
        launch.bind(name, at, *channel, split);
    }
    launch.bind("words", "words_at", op.words, !split);
    launch
}
