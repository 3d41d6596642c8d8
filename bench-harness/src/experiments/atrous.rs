//! Wippig and Klauer's experiments: one image's phases, and streams.

use std::time::{Duration, Instant};

use subband::backend::{Plane, Program};
use subband::ndarray::Array3;
use subband::{
    Atrous, Bands, Cpu, Denoise, Device, Edges, Operator, PixelFormat, Stream, Transform,
};

use super::record::Row;
use super::{Bench, Experiment, ONE_THREAD, Record, cell};
use crate::Result;
use crate::report::{Page, Panel, duration};
use crate::workload::{check, photograph, time};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "atrous",
    title: "Phases and streams",
    method: "Three levels and back in f32, of `astronaut` mirrored out. Initialisation is a new plan's first round trip, timed once, on a device that is open and has \
        its kernels. Transfer is the upload and the download. A stream is 200 frames of 8 bits from host memory to host memory, or as many as take 0.15 s, timed once.",
    run,
    report,
};

const PHASES: [&str; 4] = ["initialisation", "transfer", "decomposition", "reconstruction"];
/// Table 1: frames a second on a Core i7 920, a Radeon HD 4870 and a GTX 280.
const PAPER: [(usize, [f64; 3]); 5] = [
    (128, [34.54, 308.36, 59.73]),
    (256, [8.49, 185.75, 59.34]),
    (512, [2.05, 79.21, 59.59]),
    (1024, [0.46, 22.0, 25.24]),
    (2048, [0.11, 6.4, 7.49]),
];
/// The largest speed-ups of each stream, in gray and in colour.
const PAPER_GAINS: [(&str, [f64; 2]); 3] =
    [("transform", [68.1, 133.4]), ("edges", [35.1, 81.9]), ("denoising", [10.0, 13.3])];

#[derive(Debug)]
struct ThereAndBack;

impl Operator for ThereAndBack {
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> subband::Result<()> {
        let scales = (0..3)
            .map(|_| program.temporary(2 * input.samples()).planes(&[input.size(); 2]))
            .collect();
        let bands = Bands::new(Some(program.temporary_plane(input.rows, input.cols)), scales);
        Atrous::new(3).forward(program, input, &bands)?;
        Atrous::new(3).inverse(program, &bands, output)
    }
}

/// The seconds of a frame, whose pixels must nearly all be `expected`.
fn play(mut stream: Stream, frame: &[u8], expected: &[u8]) -> Result<f64> {
    stream.push(frame)?;
    let wrong = stream
        .pop()?
        .ok_or("the stream lost a frame")?
        .iter()
        .zip(expected)
        .filter(|(a, b)| a.abs_diff(**b) > 1)
        .count();
    if wrong > frame.len() / 1000 {
        return Err(format!("{wrong} samples of a frame are not the CPU's").into());
    }
    let (start, mut frames) = (Instant::now(), 0);
    while frames < 200 && start.elapsed() < Duration::from_millis(150) {
        stream.push(frame)?;
        frames += 1;
    }
    while stream.pop()?.is_some() {}
    Ok(start.elapsed().as_secs_f64() / f64::from(frames))
}

fn phases(device: &Device, picture: &Array3<f32>, row: Row) -> Result<Row> {
    let mut there = device.upload(picture)?;
    let back = device.plan(Atrous::new(3), picture.dim())?.forward(&there)?.reconstruct()?;
    check("the round trip", &back.to_ndarray()?, &picture.view().into_dyn(), 1e-3)?;
    let start = Instant::now();
    let mut plan = device.plan(Atrous::new(3), picture.dim())?;
    let mut bands = plan.forward(&there)?;
    plan.inverse_into(&bands, &mut there).and_then(|()| device.synchronize())?;
    let row = row.with(PHASES[0], start.elapsed().as_secs_f64());
    let row = row.timed(
        PHASES[1],
        time(device, || Ok(there.assign(picture).and_then(|()| there.to_ndarray()).map(drop)?))?,
    );
    let row = row.timed(PHASES[2], time(device, || Ok(plan.forward_into(&there, &mut bands)?))?);
    Ok(row.timed(PHASES[3], time(device, || Ok(plan.inverse_into(&bands, &mut there)?))?))
}

fn run(bench: &mut Bench<'_>) -> Result<()> {
    let operators: [&dyn Operator; 3] =
        [&ThereAndBack, &Edges::new(), &Denoise::atrous().with_levels(3)];
    for (side, _) in &PAPER[..if bench.quick { 2 } else { 5 }] {
        for (kind, planes, format) in
            [("gray", 1, PixelFormat::Gray), ("colour", 3, PixelFormat::Rgb24)]
        {
            let (size, mut picture) = ((*side, *side), photograph("astronaut", (*side, *side))?);
            picture.slice_collapse(subband::ndarray::s![..planes, .., ..]);
            let frame = Vec::from_iter(
                picture.view().permuted_axes([1, 2, 0]).iter().map(|&level| level as u8),
            );
            let expected = operators.map(|operator| -> Result<_> {
                let mut stream = Stream::new(&Cpu::new().open()?, operator, format, size)?;
                stream.push(&frame)?;
                Ok(stream.pop()?.unwrap_or_default().to_vec())
            });
            let expected = expected.into_iter().collect::<Result<Vec<_>>>()?;
            for (name, device) in bench.subjects {
                let mut row = phases(
                    device,
                    &picture,
                    Row::of(&[("side", side), ("kind", &kind), ("device", name)]),
                )?;
                for ((operator, (job, _)), expected) in
                    operators.iter().zip(PAPER_GAINS).zip(&expected)
                {
                    row = row.with(
                        job,
                        play(Stream::new(device, operator, format, size)?, &frame, expected)?,
                    );
                }
                bench.log.add(row)?;
            }
        }
    }
    Ok(())
}

fn report(record: &Record, page: &mut Page) -> Result<()> {
    let (devices, sides) = (record.values("device", &[]), record.values("side", &[]));
    let figure = |name: &str, kind: &str, device: &str, side: &str| {
        record.figure(name, &[("kind", &kind), ("device", &device), ("side", &side)])
    };
    let line = |name: &str, kind: &str, device: &str| {
        record.line("side", name, 1e3, &[("kind", &kind), ("device", &device)])
    };
    let panel = |title, label, series| Panel {
        title,
        labels: ["side (pixels)", label],
        doubling: true,
        series,
    };
    page.say("Figure 2: the phases of one gray image.");
    page.lines(
        "atrous-phases",
        devices.iter().map(|device| {
            panel(
                device.to_string(),
                "time (ms)",
                PHASES.map(|phase| (phase.into(), line(phase, "gray", device))).into(),
            )
        }),
    )?;
    let largest = sides.last().copied().unwrap_or_default();
    let rows = ["gray", "colour"]
        .into_iter()
        .flat_map(|kind| devices.iter().map(move |device| (kind, *device)));
    page.table(
        &[&[&*format!("{largest}x{largest}"), "device"][..], &PHASES].concat(),
        2,
        rows.map(|(kind, device)| {
            [kind.into(), device.into()]
                .into_iter()
                .chain(PHASES.map(|phase| cell(figure(phase, kind, device, largest), duration)))
                .collect()
        }),
    );
    page.say(
        "Figure 3 and table 1: streams, in frames a second. Wippig and Klauer's CPU ran Java on one core.",
    );
    page.lines(
        "atrous-streams",
        ["gray", "colour"].map(|kind| {
            let rates = |device| {
                line("transform", kind, device)
                    .into_iter()
                    .map(|(side, ms)| (side, 1e3 / ms))
                    .collect()
            };
            panel(
                kind.into(),
                "frames a second",
                devices.iter().map(|device| (device.to_string(), rates(device))).collect(),
            )
        }),
    )?;
    page.table(
        &[&["gray", "published: Core i7 920", "Radeon HD 4870", "GTX 280"][..], &devices].concat(),
        0,
        PAPER.map(|(side, paper)| {
            let ours = devices.iter().map(|device| {
                cell(figure("transform", "gray", device, &side.to_string()), |seconds| {
                    format!("{:.1}", seconds.recip())
                })
            });
            [side.to_string()]
                .into_iter()
                .chain(paper.map(|rate| rate.to_string()))
                .chain(ours)
                .collect()
        }),
    );
    let gain = |job: &str, kind: &str, device: &str| {
        sides
            .iter()
            .filter_map(|side| {
                Some(figure(job, kind, ONE_THREAD, side)? / figure(job, kind, device, side)?)
            })
            .reduce(f64::max)
    };
    let rows = PAPER_GAINS.iter().flat_map(|(job, paper)| {
        ["gray", "colour"].into_iter().zip(paper).map(move |(kind, paper)| (*job, kind, paper))
    });
    page.table(
        &[&["best speed-up over one thread", "published"][..], &devices].concat(),
        1,
        rows.map(|(job, kind, paper)| {
            [format!("{job}, {kind}"), paper.to_string()]
                .into_iter()
                .chain(
                    devices
                        .iter()
                        .map(|device| cell(gain(job, kind, device), |gain| format!("{gain:.1}"))),
                )
                .collect()
        }),
    );
    let [_, transfer, there, back] = PHASES.map(|phase| figure(phase, "gray", "cuda", largest));
    let test = |(transfer, (there, back)): (f64, (f64, f64))| {
        let ratio = transfer / (there + back);
        (ratio > 1.0, format!("they take {ratio:.0} times as long as the work"))
    };
    page.finding("transfers hold a GPU back", transfer.zip(there.zip(back)).map(test));
    let [denoising, transform] = ["denoising", "transform"].map(|job| gain(job, "gray", "cuda"));
    let test = |(denoising, transform): (f64, f64)| {
        let evidence = format!(
            "it gains {denoising:.0} times, against {transform:.0}, with its thresholds found on the device"
        );
        (2.0 * denoising < transform, evidence)
    };
    page.finding("denoising gains far less than the transform", denoising.zip(transform).map(test));
    Ok(())
}
