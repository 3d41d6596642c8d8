//! Quality against time, for our denoisers and those of other libraries.

use subband::ndarray::Array2;
use subband::{CollaborativePreset, DenoiseMethod, Denoiser, Origin, io};

use super::lfad::{apply, psnr};
use super::record::Row;
use super::{Bench, Experiment, ONE_THREAD, Record, cell};
use crate::jobs::photographs::with_noise;
use crate::report::{Page, duration, plain, scatter};
use crate::workload::time;
use crate::{Result, peers};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "denoisers",
    title: "Quality against time",
    method: "White Gaussian noise, the same for every method. Ours are blind, with their defaults, and the peers are told σ. \
        PSNR is the mean over the images, in dB with a peak of 255, after clipping. A time is for the largest image, at σ 25: \
        ours resident and with the estimate of the noise, and a peer's from one call on one thread. \
        NL-means has patches of 5, a distance of 6 and h = 0.6σ, total variation a weight of 0.8σ, and the wavelet is BayesShrink with `db4`.",
    run,
    report,
};

const PEERS: [&str; 4] = ["BM3D", "NL-means", "total variation", "wavelet"];
const TIMED_SIGMA: u8 = 25;

fn ours() -> Vec<(String, Denoiser)> {
    let blind =
        DenoiseMethod::all().into_iter().filter(|method| *method != DenoiseMethod::LfadOracle);
    let mut all = Vec::from_iter(blind.map(|method| (method.to_string(), Denoiser::new(method))));
    let mut fast = Denoiser::default();
    fast.preset = Some(CollaborativePreset::Fast);
    all.insert(1, ("collaborative, fast".into(), fast));
    all
}

/// A peer's library, its results for the `noisy` images, and the seconds that the `timed` one took.
fn by_peer(
    bench: &Bench<'_>,
    peer: &str,
    noisy: &[Array2<f32>],
    sigma: u8,
    timed: Option<usize>,
) -> Result<(String, Vec<Array2<f32>>, Option<f64>)> {
    let folder = tempfile::tempdir()?;
    let paths = Vec::from_iter(
        (0..noisy.len()).map(|number| folder.path().join(format!("{number:06}.npy"))),
    );
    for (path, picture) in paths.iter().zip(noisy) {
        io::write(path, picture, &Origin::default())?;
    }
    let arguments = [peer.to_owned(), folder.path().display().to_string(), sigma.to_string()];
    let arguments = arguments.into_iter().chain(timed.map(|number| number.to_string()));
    let (library, seconds) =
        serde_json::from_slice(&peers::script(bench.python, "denoisers", arguments)?)?;
    Ok((library, paths.iter().map(io::read_gray).collect::<subband::Result<_>>()?, seconds))
}

fn run(bench: &mut Bench<'_>) -> Result<()> {
    let (pictures, sigmas): (_, &[u8]) =
        (bench.pictures, if bench.quick { &[25] } else { &[5, 15, 25, 50] });
    let largest =
        (0..pictures.len()).max_by_key(|&number| pictures[number].1.len()).unwrap_or_default();
    let quality = |method: &str, sigma: u8, results: &[Array2<f32>]| {
        let sum: f64 =
            results.iter().zip(pictures).map(|(found, (_, clean))| psnr(found, clean)).sum();
        let row = Row::of(&[("method", &method), ("sigma", &sigma)])
            .with("psnr", sum / pictures.len() as f64);
        row.with("images", pictures.len() as f64).with("samples", pictures[largest].1.len() as f64)
    };
    for &sigma in sigmas {
        let noisy =
            Vec::from_iter(pictures.iter().map(|(_, clean)| with_noise(clean, sigma.into())));
        for (method, denoiser) in ours() {
            let operator = denoiser.operator(&Origin::default().with_range(0.0, 255.0)?)?;
            let results = noisy.iter().map(|picture| apply(bench.fastest(), &operator, picture));
            bench.log.add(quality(&method, sigma, &results.collect::<Result<Vec<_>>>()?))?;
            for (name, device) in bench.subjects.iter().filter(|_| sigma == TIMED_SIGMA) {
                let (mut prepared, there) = (
                    device.prepare(&operator, noisy[largest].dim())?,
                    device.upload(&noisy[largest])?,
                );
                let mut result = prepared.run(&there)?;
                let timing = time(device, || Ok(prepared.run_into(&there, &mut result)?))?;
                bench
                    .log
                    .add(Row::of(&[("method", &method), ("device", name)]).timed("time", timing))?;
            }
        }
        for peer in PEERS {
            match by_peer(bench, peer, &noisy, sigma, (sigma == TIMED_SIGMA).then_some(largest)) {
                Ok((library, results, seconds)) => {
                    let method = format!("{peer} ({library})");
                    bench.log.add(quality(&method, sigma, &results))?;
                    if let Some(seconds) = seconds {
                        bench.log.add(
                            Row::of(&[("method", &method), ("device", &ONE_THREAD)])
                                .with("time", seconds),
                        )?;
                    }
                }
                Err(error) => {
                    bench.log.skip(peer, error.to_string().lines().last().unwrap_or_default())?
                }
            }
        }
    }
    Ok(())
}

/// Each method that has both, with its seconds on one thread and its PSNR at that noise.
fn points(record: &Record) -> Vec<(&str, (f64, f64))> {
    let point = |method| {
        let seconds = record.figure("time", &[("method", &method), ("device", &ONE_THREAD)])?;
        let psnr = record.figure("psnr", &[("method", &method), ("sigma", &TIMED_SIGMA)])?;
        Some((method, (seconds, psnr)))
    };
    record.values("method", &[]).into_iter().filter_map(point).collect()
}

fn describe(&(method, (seconds, psnr)): &(&str, (f64, f64))) -> String {
    format!("{} reaches {psnr:.2} dB in {}", plain(method), duration(seconds))
}

/// A sentence on the default method and BM3D.
pub(crate) fn against_bm3d(record: &Record) -> Option<String> {
    let points = points(record);
    let bm3d = points.iter().find(|point| point.0.starts_with("BM3D"))?;
    let (ours, bm3d) = (describe(points.first()?), describe(bm3d));
    Some(format!("Denoising σ {TIMED_SIGMA} on one thread, {ours}, and {bm3d}."))
}

/// A sentence on the quickest peer, if it is quicker than all of ours.
pub(crate) fn against_the_quickest(record: &Record) -> Option<String> {
    let mut points = points(record);
    points.sort_by(|a, b| a.1.0.total_cmp(&b.1.0));
    let is_peer = |method: &str| PEERS.iter().any(|peer| method.starts_with(peer));
    let peer = describe(points.first().filter(|point| is_peer(point.0))?);
    let ours = describe(points.iter().find(|point| !is_peer(point.0))?);
    Some(format!("A peer has the quickest denoiser on one thread: {peer}, and our {ours}."))
}

fn report(record: &Record, page: &mut Page) -> Result<()> {
    let [methods, sigmas, devices] =
        ["method", "sigma", "device"].map(|name| record.values(name, &[]));
    let quality = |method: &str, sigma: &str| {
        record.figure("psnr", &[("method", &method), ("sigma", &sigma)])
    };
    let seconds = |method: &str, device: &str| {
        record.figure("time", &[("method", &method), ("device", &device)])
    };
    let [pictures, samples] =
        ["images", "samples"].map(|name| record.figure(name, &[]).unwrap_or_default());
    page.say(format!("There are {pictures} images, and the largest has {samples} samples."));
    let labels = ["time on one thread (ms)", "PSNR at σ 25 (dB)"];
    let mut points = points(record);
    points.iter_mut().for_each(|(_, (time, _))| *time *= 1e3);
    page.svg("denoisers", scatter("quality against time", labels, &points)?);
    let heads = Vec::from_iter(sigmas.iter().map(|sigma| format!("σ {sigma}")));
    let heads = ["method"]
        .into_iter()
        .chain(heads.iter().map(String::as_str))
        .chain(devices.iter().copied());
    let row = |method: &&str| {
        let decibels =
            sigmas.iter().map(|sigma| cell(quality(method, sigma), |psnr| format!("{psnr:.2}")));
        let times = devices.iter().map(|device| cell(seconds(method, device), duration));
        [method.to_string()].into_iter().chain(decibels).chain(times).collect()
    };
    page.table(&Vec::from_iter(heads), 1, methods.iter().map(row));
    Ok(())
}
