//! The four tables and the segmentations of *Fast Gabor*, in its own form and in ours.

use subband::ndarray::{Array2, ArrayD, ArrayRef, Axis, Dimension};
use subband::{Device, Gabor, GaborMethod, Operator, Segmentation, Shape};

use super::record::Row;
use super::windows::{self, PerWindow};
use super::{Bench, Experiment, ONE_THREAD, Record, cell};
use crate::Result;
use crate::cases::Size;
use crate::jobs::texture::{mosaic, mosaic_regions};
use crate::report::{Page, duration, plain};
use crate::workload::{Timing, check, time};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "gabor",
    title: "Times, errors and segments",
    method: "48 features of resident f32 data, with the kernel size equal to the window and `separable` at rank 1. **The published method filters each pixel's window alone**, which gives other \
        features than filtering the whole image, as subband does. That form is timed on 1024 windows on a GPU and 16 on the CPU, and scaled to one for each pixel. \
        Each result is first checked against the first device's. An error is a pixel's distance from the exact features, over 48; the per-window ones are of 169 windows.",
    run,
    report,
};

/// The table, the method, the size, the window, and the published seconds in C and in CUDA.
type Setting = (usize, GaborMethod, (usize, usize), usize, [f64; 2]);

/// Tables 1 to 3.
const TIMES: [Setting; 9] = [
    (1, GaborMethod::Direct, (256, 256), 32, [2537.0, 6.2]),
    (1, GaborMethod::Fft, (256, 256), 32, [857.0, 87.1]),
    (1, GaborMethod::Separable, (256, 256), 32, [412.0, 0.032]),
    (2, GaborMethod::Separable, (128, 128), 64, [328.0, 0.042]),
    (2, GaborMethod::Separable, (256, 256), 64, [1321.0, 0.047]),
    (2, GaborMethod::Separable, (512, 512), 64, [5371.0, 0.062]),
    (2, GaborMethod::Separable, (728, 768), 64, [12634.0, 0.67]),
    (3, GaborMethod::Separable, (256, 256), 16, [112.0, 0.029]),
    (3, GaborMethod::Separable, (256, 256), 64, [1322.0, 0.047]),
];
/// Table 4: the maximum and the mean error, and the maximum value.
const ERRORS: [(usize, [f64; 3]); 3] =
    [(16, [1.14, 0.86, 105.22]), (32, [1.89, 1.49, 116.61]), (64, [0.67, 0.55, 121.79])];
const MEASURES: [&str; 4] = ["max error", "mean error", "max value", "relative error"];

fn whole(method: GaborMethod, window: usize) -> Gabor {
    let gabor = Gabor::new().with_window(window).with_kernel_size(window).with_method(method);
    if method == GaborMethod::Separable { gabor.with_rank(1) } else { gabor }
}

fn features<D: Dimension>(
    device: &Device,
    operator: impl Operator,
    input: &ArrayRef<f32, D>,
) -> Result<ArrayD<f32>> {
    Ok(device.prepare(operator, Shape::from_dims(input.shape())?)?.run(input)?.to_ndarray()?)
}

/// Times it, once its first 48 planes agree with `first`, which it fills if that is empty.
fn timed<D: Dimension>(
    device: &Device,
    operator: impl Operator,
    input: &ArrayRef<f32, D>,
    first: &mut Option<ArrayD<f32>>,
) -> Result<Timing> {
    let (mut prepared, there) =
        (device.prepare(operator, Shape::from_dims(input.shape())?)?, device.upload(input)?);
    let mut found = prepared.run(&there)?;
    let planes = found.to_ndarray()?.slice_axis_move(Axis(0), (..48).into());
    check("the features", &planes, first.get_or_insert_with(|| planes.clone()), 0.05)?;
    time(device, || Ok(prepared.run_into(&there, &mut found)?))
}

/// The 48 features of each place lie along `axis`.
fn errors(row: Row, found: Array2<f32>, exact: Array2<f32>, axis: Axis) -> Row {
    let (exact, squares) = (exact.mapv(f64::from), (found - &exact).mapv(f64::from).pow2());
    let distances = squares.sum_axis(axis).sqrt() / 48.0;
    let figures = [
        distances.fold(0.0, |a: f64, &b| a.max(b)),
        distances.mean().unwrap_or_default(),
        exact.fold(0.0, |a: f64, &b| a.max(b)),
        (squares.sum() / exact.pow2().sum().max(1e-30)).sqrt(),
    ];
    MEASURES.iter().zip(figures).fold(row, |row, (name, figure)| row.with(name, figure))
}

fn run(bench: &mut Bench<'_>) -> Result<()> {
    let quick = bench.quick;
    for (_, method, size, window, _) in
        TIMES[..8].iter().copied().filter(|setting| !quick || setting.3 < 64)
    {
        let (picture, mut firsts) = (mosaic(size)?, [None, None]);
        for (name, device) in bench.subjects {
            let mut row = Row::of(&[
                ("method", &method),
                ("side", &size.0),
                ("window", &window),
                ("device", name),
            ]);
            row = row.timed(
                "whole image",
                timed(device, whole(method, window), &picture, &mut firsts[0])?,
            );
            if size.0 == 256 && [ONE_THREAD, "cuda"].contains(&name.as_str()) {
                let count = if name == ONE_THREAD { 16 } else { 1024 };
                let Timing { median, spread } = timed(
                    device,
                    PerWindow(method),
                    &windows::cut(&picture, window, count),
                    &mut firsts[1],
                )?;
                row = row.timed(
                    "each window",
                    Timing {
                        median: median / count as f64,
                        spread: spread.map(|seconds| seconds / count as f64),
                    },
                );
            }
            bench.log.add(row)?;
        }
    }
    let (device, methods) = (bench.fastest(), [GaborMethod::Separable, GaborMethod::Fft]);
    for ((name, picture), (window, _)) in bench.pictures.iter().flat_map(|picture| {
        ERRORS.iter().take(if quick { 1 } else { 3 }).map(move |error| (picture, error))
    }) {
        let row = |form: &str| Row::of(&[("image", name), ("window", window), ("form", &form)]);
        let [found, exact] = methods.map(|method| -> Result<_> {
            Ok(features(device, whole(method, *window), picture)?
                .into_shape_with_order((48, picture.len()))?)
        });
        bench.log.add(errors(row("whole image"), found?, exact?, Axis(0)))?;
        let [found, exact] = methods.map(|method| -> Result<_> {
            Ok(features(device, PerWindow(method), &windows::cut(picture, *window, 169))?
                .into_shape_with_order((169, 48))?)
        });
        bench.log.add(errors(row("each window"), found?, exact?, Axis(1)))?;
    }
    segments(bench, if quick { (128, 128) } else { (512, 512) })
}

/// `labels` under the names of the regions of `truth` that they overlap most.
fn renamed(labels: &Array2<i32>, truth: &Array2<i32>) -> Array2<i32> {
    let mut shared = [[0; 5]; 5];
    for (&label, &region) in labels.iter().zip(truth) {
        shared[label as usize][region as usize] += 1;
    }
    let names = shared.map(|counts| (0..5).max_by_key(|&region| counts[region as usize]));
    labels.mapv(|label| names[label as usize].unwrap_or(label))
}

fn agreement(one: &Array2<i32>, other: &Array2<i32>) -> f64 {
    one.iter().zip(other).filter(|(a, b)| a == b).count() as f64 / one.len() as f64
}

/// Figure 4.
fn segments(bench: &mut Bench<'_>, size: Size) -> Result<()> {
    let (picture, truth) = (mosaic(size)?, mosaic_regions(size));
    let [exact, separable] = [GaborMethod::Fft, GaborMethod::Separable].map(|method| {
        let segmentation = Segmentation::new(5).with_features(whole(method, 32));
        segmentation.plan(bench.fastest(), size)?.run(&picture)
    });
    let [exact, separable] = [exact?, separable?].map(|labels| renamed(&labels, &truth));
    bench.log.add(
        Row::of(&[("segments", &5)])
            .with("agreement", agreement(&exact, &separable))
            .with("exact accuracy", agreement(&exact, &truth))
            .with("rank 1 accuracy", agreement(&separable, &truth)),
    )?;
    let [exact, separable] = [exact, separable].map(|labels| labels.mapv(|n| 55.0 * n as f32));
    bench.log.pictures("gabor-segments.png", &[picture, exact, separable], 3)
}

fn report(record: &Record, page: &mut Page) -> Result<()> {
    let devices = record.values("device", &[]);
    page.say("Tables 1 to 3. The published times are of a dual-core CPU at 2.66 GHz and a GeForce 9800GTX. Those of CUDA for `separable` would take more arithmetic than that card has.");
    let head = [
        "table",
        "method",
        "size",
        "window",
        "published: C",
        "published: CUDA",
        "each window: 1 thread",
        "each window: cuda",
    ]
    .map(String::from);
    let figure = |name, method: &GaborMethod, side: usize, window: usize, device: &str| {
        record.figure(
            name,
            &[("method", method), ("side", &side), ("window", &window), ("device", &device)],
        )
    };
    page.table(
        &Vec::from_iter(
            head.into_iter().chain(devices.iter().map(|device| format!("whole image: {device}"))),
        ),
        3,
        TIMES.map(|(table, method, (rows, cols), window, paper)| {
            let each = [ONE_THREAD, "cuda"].map(|device| {
                cell(figure("each window", &method, 256, window, device), |seconds| {
                    duration(seconds * (rows * cols) as f64)
                })
            });
            let ours = devices
                .iter()
                .map(|device| cell(figure("whole image", &method, rows, window, device), duration));
            [table.to_string(), method.to_string(), format!("{rows}x{cols}"), window.to_string()]
                .into_iter()
                .chain(paper.map(|seconds| format!("{seconds} s")))
                .chain(each)
                .chain(ours)
                .collect()
        }),
    );
    if let [Some(direct), Some(fft), Some(separable)] = [0, 1, 2].map(|n| {
        figure(
            "whole image",
            &TIMES[n].1,
            256,
            32,
            devices.last().copied().filter(|_| !devices.contains(&"cuda")).unwrap_or("cuda"),
        )
    }) {
        let gain = direct.min(fft) / separable;
        let evidence =
            format!("by {gain:.1} times over the better of the others, on the whole image");
        page.finding("separable filters are the fastest", Some((gain > 1.0, evidence)));
    }
    page.say("Table 4: rank 1 against the exact filters. The published image has no name.");
    let paper = ERRORS.map(|(window, figures)| {
        ["published".into(), "each window".into(), window.to_string()]
            .into_iter()
            .chain(figures.map(|figure| figure.to_string()))
            .chain([String::new()])
            .collect()
    });
    let ours = || record.rows.iter().filter(|row| row.setting.contains_key("form"));
    page.table(
        &[&["image", "form", "window"][..], &MEASURES].concat(),
        2,
        paper.into_iter().chain(ours().map(|row| {
            let numbers = MEASURES[..3]
                .iter()
                .map(|name| format!("{:.3}", row.figures[*name]))
                .chain([format!("{:.1}%", 100.0 * row.figures[MEASURES[3]])]);
            ["image", "form", "window"]
                .map(|name| plain(&row.setting[name]))
                .into_iter()
                .chain(numbers)
                .collect()
        })),
    );
    if let Some(worst) = ours().map(|row| row.figures[MEASURES[3]]).reduce(f64::max) {
        let evidence = format!("the features are off by up to {:.0}%", 100.0 * worst);
        page.finding("rank 1's error is minor", Some((worst < 0.01, evidence)));
    }
    page.picture(
        "gabor-segments.png",
        "Figure 4: a mosaic, its segments by the exact filters, and by rank 1. Its five textures differ, and its regions are \
         compact, as [k-means on features and position needs](../docs/texture.md#segmentation).",
    );
    let shares = ["agreement", "exact accuracy", "rank 1 accuracy"]
        .map(|name| record.figure(name, &[]).map(|share| 100.0 * share));
    if let [Some(agreement), Some(exact), Some(separable)] = shares {
        let evidence = format!(
            "it labels {separable:.1}% of the pixels correctly, and the exact filters {exact:.1}%. They agree on {agreement:.1}%"
        );
        page.finding("rank 1 is enough for segmenting", Some((agreement > 95.0, evidence)));
    }
    Ok(())
}
