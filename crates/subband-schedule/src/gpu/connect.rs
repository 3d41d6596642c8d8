//! The passes that make each label one region.

use subband_backend::op::Connect;
use subband_backend::{DType, Value};

use super::parts::{self, THREADS};
use super::{Binding, Constant, Field, Launch, Target};

/// The rows within which a run down a column needs no joining.
const SEGMENT: usize = 16;
/// The pixels that share a count of kept pieces.
const CHUNK: usize = 1024;

/// The words of the temporary that the header `pieces` lays out.
pub(crate) fn words(op: &Connect) -> usize {
    let (samples, channels) = (op.labels.samples(), op.colours.len());
    (7 + channels) * samples + (1 + channels) * op.count + 33 * samples.div_ceil(CHUNK) + 3
}

/// The launches, which run one after another.
pub(super) fn launches(op: &Connect, work: Value, target: &Target<'_>) -> Vec<Launch> {
    let samples = op.labels.samples();
    let pass = |kernel: &'static str, running: &[&str], rows: usize| {
        let flags: &[&str] = match kernel {
            "connect_pieces" => &["ATOMIC", "STARTS", "JOINS", "ROOTS", "SUMS", "LARGEST"],
            "connect_number" => &["ATOMIC", "MARKS", "SCANS"],
            _ => &["ATOMIC", "PIXELS", "CHAINS", "LAST", "WRITES", "REAL"],
        };
        let mut launch = parts::columns(kernel, op.labels.size(), rows);
        launch
            .constants
            .extend(flags.iter().map(|&flag| (flag, Constant::Flag(running.contains(&flag)))));
        launch.constants.extend([
            ("CHANNELS", Constant::Int(op.colours.len())),
            ("SEGMENT", Constant::Int(SEGMENT)),
        ]);
        launch.args.0.extend([
            ("samples", Field::offset(samples)),
            ("count", Field::int(op.count)),
            ("chunks", Field::int(samples.div_ceil(CHUNK))),
        ]);
        launch.bindings.push(Binding {
            atomic: running.contains(&"ATOMIC"),
            ..Binding::new("work", work, true)
        });
        launch
    };
    let with = |mut launch: Launch, name, at, plane| {
        launch.bind(name, at, plane, name == "output");
        launch
    };
    let on_labels = |running: &[&str], rows| {
        with(pass("connect_pieces", running, rows), "labels", "labels_at", op.labels)
    };
    let for_labels = |running: &[&str]| Launch {
        blocks: op.count.div_ceil(THREADS),
        ..pass("connect_number", running, 1)
    };
    let mut launches = vec![
        on_labels(&["STARTS"], SEGMENT),
        on_labels(&["ATOMIC", "JOINS"], 1),
        pass("connect_pieces", &["ATOMIC", "ROOTS"], 4),
        with(
            pass("connect_pieces", &["ATOMIC", "SUMS"], 16),
            "colours",
            "colours_at",
            op.colours[0],
        ),
        on_labels(&["ATOMIC", "LARGEST"], 8),
        for_labels(&["ATOMIC", "MARKS"]),
        Launch { blocks: 1, shared_samples: THREADS, ..pass("connect_number", &["SCANS"], 1) },
        for_labels(&[]),
        pass("connect_adopt", &["ATOMIC", "PIXELS"], 4),
    ];

    // In pure noise a region grows by a pixel or two in each round. One block alone would take long over that.
    let rounds = (6 + (samples / op.count).isqrt() / 2).min(160);
    launches.extend((2..=rounds).map(|round| {
        let last = round == rounds;
        let part = if last {
            "LAST"
        } else if round + 1 == rounds {
            "CHAINS"
        } else {
            ""
        };
        let mut launch = pass("connect_adopt", &["ATOMIC", part], 1);
        if last {
            launch.threads = target.hardware.threads.min(1024);
        }
        let most = if last { 1 } else { target.hardware.processors.max(samples >> 16) };
        launch.blocks = samples.div_ceil(4 * THREADS).min(most);
        launch.args.0.push(("round", Field::int(round)));
        launch
    }));
    let real = if op.output.value.dtype == DType::I32 { "" } else { "REAL" };
    launches.push(with(
        pass("connect_adopt", &["PIXELS", "WRITES", real], 8),
        "output",
        "output_at",
        op.output,
    ));
    launches
}
