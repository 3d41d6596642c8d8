//! The images of *CUDA Contourlet*: a photograph's bands, and seven shapes with their histograms.

use subband::io::{self, Origin};
use subband::ndarray::{Array2, Axis, concatenate};
use subband::{
    Band, Contourlet, Device, DirectionalBank, DirectionalFilter::Cdf97, Pyramid, Transform,
};

use super::record::Row;
use super::{Bench, Experiment, Record};
use crate::Result;
use crate::report::{Page, Panel};
use crate::workload::gray_photograph;

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "contourlet-shapes",
    title: "Bands of images and shapes",
    method: "`9-7` filters throughout, with `camera` in place of the original photograph. The shapes are 256x256, white on black, in one scale of four directions. \
        Their histograms have bins of 16 gray levels, and leave out the bin around zero.",
    run,
    report,
};

const SHAPES: [&str; 7] = [
    "horizontal parallelogram",
    "vertical parallelogram",
    "diagonal parallelogram",
    "horizontal oval",
    "vertical oval",
    "diagonal oval",
    "four ovals",
];
const BINS: usize = 33;
const BIN: f64 = 16.0;

fn shape(number: usize) -> Array2<f32> {
    Array2::from_shape_fn((256, 256), |(r, c)| {
        let cell = if number == 6 { 128 } else { 256 };
        let [y, x] = [r, c].map(|at| ((at % cell) as f32 + 0.5) / cell as f32 - 0.5);
        let (sin, cos) = [0.0f32, 90.0, 45.0][number % 3].to_radians().sin_cos();
        let [along, across] = [(x * cos - y * sin) / 0.38, (x * sin + y * cos) / 0.14];
        let inside =
            if number < 3 { along.abs().max(across.abs()) } else { along.hypot(across) } <= 1.0;
        255.0 * f32::from(inside)
    })
}

fn mosaic(
    device: &Device,
    transform: impl Transform,
    picture: &Array2<f32>,
) -> Result<Array2<f32>> {
    let folder = tempfile::tempdir()?;
    io::write_mosaic(
        folder.path().join("bands.png"),
        &device.plan(transform, picture.dim())?.forward(picture)?,
        &Origin::default(),
    )?;
    Ok(io::read_gray(folder.path().join("bands.png"))?)
}

fn run(bench: &mut Bench<'_>) -> Result<()> {
    let (device, whole) = (&bench.subjects[0].1, gray_photograph("camera", (512, 512))?);
    let half = Array2::from_shape_fn((256, 256), |(r, c)| {
        (0..4).map(|n| whole[[2 * r + n / 2, 2 * c + n % 2]]).sum::<f32>() / 4.0
    });
    let (three, one) = (
        Contourlet::new([3, 2, 2]).with_directional(Cdf97),
        Contourlet::new([2]).with_directional(Cdf97),
    );
    let bands = [
        mosaic(device, Pyramid::new(2), &half)?,
        mosaic(device, DirectionalBank::new(3).with_filter(Cdf97), &half)?,
        mosaic(device, three, &half)?,
    ];
    bench.log.pictures("contourlet-bands.png", &bands, 3)?;
    let mut pictures = Vec::new();
    for (number, name) in SHAPES.iter().enumerate() {
        let picture = shape(number);
        let coefficients = device.plan(one.clone(), picture.dim())?.forward(&picture)?;
        for (direction, statistics) in coefficients.statistics()?[0].scales[0].iter().enumerate() {
            let counts = coefficients.histogram(
                Band::Detail(0, direction),
                -BIN * BINS as f64 / 2.0..BIN * BINS as f64 / 2.0,
                BINS,
            )?;
            let row = Row::of(&[("shape", name), ("direction", &direction)])
                .with("energy", statistics.mean_square);
            bench.log.add(
                counts
                    .iter()
                    .enumerate()
                    .filter(|(bin, count)| *bin != BINS / 2 && **count > 0)
                    .fold(row, |row, (bin, &count)| row.with(&format!("bin {bin}"), count as f64)),
            )?;
        }
        let bands = mosaic(device, one.clone(), &picture)?;
        let padded = Array2::from_shape_fn((256, bands.ncols()), |at| {
            picture.get(at).copied().unwrap_or(255.0)
        });
        pictures.push(concatenate(Axis(0), &[padded.view(), bands.view()])?);
    }
    bench.log.pictures("contourlet-shapes.png", &pictures, 4)
}

fn report(record: &Record, page: &mut Page) -> Result<()> {
    page.picture("contourlet-bands.png", "Figures 2.3, 2.7 and 2.9: two pyramid levels, eight directions, and three scales of 8, 4 and 4 directions.");
    page.picture(
        "contourlet-shapes.png",
        "Figures 2.10 to 2.16: each shape over its bands. No numbers were published for these.",
    );
    let figure = |name: &str, shape: &str, direction: usize| {
        record.figure(name, &[("shape", &shape), ("direction", &direction)])
    };
    page.lines(
        "contourlet-histograms",
        SHAPES.map(|shape| {
            let count = |bin, direction| {
                1.0 + figure(&format!("bin {bin}"), shape, direction).unwrap_or_default()
            };
            let counts = |direction| {
                (0..BINS)
                    .map(|bin| (BIN * (bin as f64 - (BINS / 2) as f64), count(bin, direction)))
                    .collect()
            };
            let series = (0..4)
                .map(|direction| (format!("direction {direction}"), counts(direction)))
                .collect();
            Panel {
                title: shape.into(),
                labels: ["coefficient (gray levels)", "count + 1"],
                doubling: false,
                series,
            }
        }),
    )?;
    let shares = |shape: &str| {
        let energies =
            [0, 1, 2, 3].map(|direction| figure("energy", shape, direction).unwrap_or_default());
        energies.map(|energy| 100.0 * energy / energies.iter().sum::<f64>())
    };
    page.table(
        &["share of the energy", "direction 0", "1", "2", "3"],
        1,
        SHAPES.map(|shape| {
            [shape.into()]
                .into_iter()
                .chain(shares(shape).map(|share| format!("{share:.0}%")))
                .collect()
        }),
    );
    let [flat, upright] = [SHAPES[3], SHAPES[4]].map(|shape| shares(shape)[2] + shares(shape)[3]);
    let evidence = format!(
        "directions 2 and 3 have {flat:.0}% of the horizontal oval and {upright:.0}% of the vertical one"
    );
    page.finding("a shape's direction shows in its bands", Some((flat > upright + 20.0, evidence)));
    Ok(())
}
