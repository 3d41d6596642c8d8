//! The experiments of *CUDA LFAD*: its images, and time and quality against the noise.

use subband::ndarray::{Array2, Zip};
use subband::{Device, Lfad, LfadOracle, Operator, Slic};

use super::record::Row;
use super::{Bench, Experiment, ONE_THREAD, Record, cell};
use crate::Result;
use crate::jobs::photographs::with_noise;
use crate::report::{Page, Panel, duration, plain};
use crate::workload::{gray_photograph, time};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "lfad",
    title: "LFAD",
    method: "The published method, `oracle`, on resident 512x512 `camera` with Gaussian noise. Every device's PSNR is first held to the first one's, within 0.02 dB. \
        PSNR is in dB with a peak of 255, after clipping. `oracle` sees the clean image.",
    run,
    report,
};

const MODES: [&str; 5] = ["noisy", "oracle", "oracle, lambda 10", "blind", "plus"];

pub(super) fn psnr(found: &Array2<f32>, clean: &Array2<f32>) -> f64 {
    let errors = Zip::from(found)
        .and(clean)
        .map_collect(|found, clean| f64::from(found.clamp(0.0, 255.0) - clean).powi(2));
    10.0 * (255.0 * 255.0 / errors.mean().unwrap_or_default()).log10()
}

pub(super) fn apply(
    device: &Device,
    operator: impl Operator,
    picture: &Array2<f32>,
) -> Result<Array2<f32>> {
    Ok(device
        .prepare(operator, picture.dim())?
        .run(picture)?
        .to_ndarray()?
        .into_dimensionality()?)
}

/// The image of each of [`MODES`].
fn results(device: &Device, clean: &Array2<f32>, sigma: f32) -> Result<[Array2<f32>; 5]> {
    let noisy = with_noise(clean, sigma);
    let consult = |lambda| -> Result<Array2<f32>> {
        let mut plan = LfadOracle::new()
            .with_range(0.0, 255.0)
            .with_lambda(lambda)
            .plan(device, clean.dim())?;
        Ok(plan
            .run(&device.upload(&noisy)?, &device.upload(clean)?)?
            .to_ndarray()?
            .into_dimensionality()?)
    };
    let [blind, plus] = [Lfad::blind(), Lfad::plus()]
        .map(|lfad| apply(device, lfad.with_range(0.0, 255.0), &noisy));
    Ok([noisy.clone(), consult(0.6)?, consult(10.0)?, blind?, plus?])
}

fn run(bench: &mut Bench<'_>) -> Result<()> {
    let (side, sigmas): (_, &[u8]) =
        if bench.quick { (128, &[20, 40]) } else { (512, &[10, 20, 30, 40, 50]) };
    let (camera, oracle) =
        (gray_photograph("camera", (side, side))?, LfadOracle::new().with_range(0.0, 255.0));
    for &sigma in sigmas {
        let mut first = None;
        for (name, device) in bench.subjects {
            let (mut plan, noisy, clean) = (
                oracle.plan(device, (side, side))?,
                device.upload(&with_noise(&camera, sigma.into()))?,
                device.upload(&camera)?,
            );
            let mut found = plan.run(&noisy, &clean)?;
            let decibels = psnr(&found.to_ndarray()?.into_dimensionality()?, &camera);
            if !(-0.02..=0.02).contains(&(decibels - *first.get_or_insert(decibels))) {
                return Err(format!("{name} reaches {decibels} dB, and not {first:?}").into());
            }
            let timing = time(device, || Ok(plan.run_into(&noisy, &clean, &mut found)?))?;
            bench.log.add(Row::of(&[("sigma", &sigma), ("device", name)]).timed("time", timing))?;
        }
        for (name, clean) in bench.pictures {
            let found = results(bench.fastest(), clean, sigma.into())?;
            bench.log.add(
                MODES
                    .iter()
                    .zip(&found)
                    .fold(Row::of(&[("image", name), ("sigma", &sigma)]), |row, (mode, found)| {
                        row.with(mode, psnr(found, clean))
                    }),
            )?;
        }
    }
    let (device, clean) = (
        bench.fastest(),
        camera
            .slice(subband::ndarray::s![side / 8..5 * side / 8, side / 4..3 * side / 4])
            .to_owned(),
    );
    let [noisy, denoised, ..] = results(device, &clean, 20.0)?;
    let labels = Slic::step(8)
        .with_smoothing(true)
        .with_range(0.0, 255.0)
        .plan(device, clean.dim())?
        .run(&noisy)?
        .to_ndarray()?;
    let border = |r: usize, c: usize| {
        [[r + 1, c], [r, c + 1]]
            .iter()
            .any(|&at| labels.get(at).is_some_and(|other| *other != labels[[r, c]]))
    };
    let outlined =
        Array2::from_shape_fn(
            clean.dim(),
            |(r, c)| if border(r, c) { 255.0 } else { noisy[[r, c]] },
        );
    let feature = apply(device, oracle.feature(), &noisy)? * 255.0;
    bench.log.pictures("lfad.png", &[noisy, feature, outlined, denoised], 4)
}

fn report(record: &Record, page: &mut Page) -> Result<()> {
    page.picture(
        "lfad.png",
        "Figures 1, 5 and 6: noise of σ 20, its IDM feature, its superpixels, and the result.",
    );
    let (devices, sigmas) = (record.values("device", &[]), record.values("sigma", &[]));
    let line = |device: &str| record.line("sigma", "time", 1e3, &[("device", &device)]);
    let gains = |device: &str| {
        Vec::from_iter(
            line(ONE_THREAD).into_iter().zip(line(device)).map(|(one, own)| (own.0, one.1 / own.1)),
        )
    };
    let panel = |title: &str, label, series| Panel {
        title: title.into(),
        labels: ["noise σ (gray levels)", label],
        doubling: false,
        series,
    };
    page.say("Figures 8 and 9. The published times, of one thread of MATLAB on a Core 2 Duo E8400 and of a Tesla C2050, are given only as plots.");
    page.lines(
        "lfad",
        [
            panel(
                "time",
                "time (ms)",
                devices.iter().map(|device| (device.to_string(), line(device))).collect(),
            ),
            panel(
                "speed-up over one thread",
                "speed-up",
                devices
                    .iter()
                    .filter(|device| **device != ONE_THREAD)
                    .map(|device| (device.to_string(), gains(device)))
                    .collect(),
            ),
        ],
    )?;
    page.table(
        &[&["σ"][..], &devices].concat(),
        0,
        sigmas.iter().map(|sigma| {
            [sigma.to_string()]
                .into_iter()
                .chain(devices.iter().map(|device| {
                    cell(record.figure("time", &[("sigma", sigma), ("device", device)]), duration)
                }))
                .collect()
        }),
    );
    let [least, most] =
        [f64::min, f64::max].map(|pick| gains("cuda").iter().map(|gain| gain.1).reduce(pick));
    let test = |(least, most): (f64, f64)| {
        (least > 13.0, format!("CUDA gains {least:.0} to {most:.0} times over one SIMD thread"))
    };
    page.finding("a GPU gains at least 13 times", least.zip(most).map(test));
    page.say("No PSNR was published. The published lambda is 10.");
    page.table(
        &[&["image", "σ"][..], &MODES].concat(),
        1,
        record.rows.iter().filter(|row| row.setting.contains_key("image")).map(|row| {
            [plain(&row.setting["image"]), row.setting["sigma"].clone()]
                .into_iter()
                .chain(MODES.map(|mode| format!("{:.2}", row.figures[mode])))
                .collect()
        }),
    );
    Ok(())
}
