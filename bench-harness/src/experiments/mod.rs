//! The `reproduce` command: the papers' experiments.

mod atrous;
mod cluster;
mod commands;
mod contourlet;
pub(crate) mod denoisers;
mod folder;
mod gabor;
mod lfad;
mod record;
mod shapes;
mod windows;

use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};
pub(crate) use record::Record;
use subband::ndarray::Array2;
use subband::{Device, DeviceId, Selector};

use self::record::Log;
use crate::report::Page;
use crate::{Result, workload};

const ONE_THREAD: &str = "cpu, 1 thread";

type Named<T> = Vec<(String, T)>;

pub(crate) struct Experiment {
    pub name: &'static str,
    pub title: &'static str,
    method: &'static str,
    run: fn(&mut Bench<'_>) -> Result<()>,
    /// Its tables and plots.
    pub report: fn(&Record, &mut Page) -> Result<()>,
}

pub(crate) const ALL: &[Experiment] = &[
    commands::EXPERIMENT,
    contourlet::TIMING,
    contourlet::MEMORY,
    shapes::EXPERIMENT,
    atrous::EXPERIMENT,
    cluster::EXPERIMENT,
    folder::EXPERIMENT,
    lfad::EXPERIMENT,
    denoisers::EXPERIMENT,
    gabor::EXPERIMENT,
];

/// What an experiment works with.
struct Bench<'a> {
    quick: bool,
    /// Each device with its name, the CPU's first.
    subjects: &'a [(String, Device)],
    /// For the tables of quality.
    pictures: &'a [(String, Array2<f32>)],
    /// It has the peers, if any does.
    python: &'a Path,
    log: Log,
}

impl<'a> Bench<'a> {
    fn fastest(&self) -> &'a Device {
        let on =
            |backend: &str| self.subjects.iter().rfind(|subject| subject.0.starts_with(backend));
        &on("cuda").or(on("cpu")).unwrap_or(&self.subjects[0]).1
    }
}

/// Which experiments, and where the results go.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// The experiments [default: all]
    #[arg(value_name = "EXPERIMENT", value_parser = Vec::from_iter(ALL.iter().map(|one| one.name)))]
    experiments: Vec<String>,
    /// Small sizes, to see that everything runs
    #[arg(long)]
    quick: bool,
    /// cpu, cuda[:N] or wgpu[:N]; may be repeated [default: the CPU and each backend's first GPU]
    #[arg(long = "device", value_name = "DEVICE")]
    devices: Vec<DeviceId>,
    /// Run the tables of quality on the images in DIR, as gray from 0 to 255
    #[arg(long, value_name = "DIR")]
    images: Option<PathBuf>,
    /// A Python with the peers of the experiment `denoisers`: bm3d and scikit-image
    #[arg(long, value_name = "PROGRAM", default_value = "python3")]
    python: PathBuf,
    /// Results go to DIR/MACHINE/EXPERIMENT.json
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
}

impl Options {
    /// With why each backend that has no device is not run.
    fn subjects(&self) -> Result<(Named<Device>, Named<String>)> {
        let (mut ids, missing) = if self.devices.is_empty() {
            crate::machine::at_hand()
        } else {
            (self.devices.clone(), Vec::new())
        };
        ids.sort_by_key(|id| id.backend());
        let mut subjects = Vec::new();
        for selector in ids.into_iter().map(|id| Selector::new().with_device(id)) {
            let selection = selector.open()?;
            if selection.id == DeviceId::Cpu {
                subjects.push((ONE_THREAD.into(), selector.with_threads(1).open()?.device));
            }
            subjects.push((
                selection.id.backend().replace("cpu", "cpu, all threads"),
                selection.device,
            ));
        }
        Ok((subjects, missing))
    }

    fn pictures(&self) -> Result<Vec<(String, Array2<f32>)>> {
        let Some(folder) = &self.images else {
            let side = if self.quick { 128 } else { 512 };
            return Ok(vec![("camera".into(), workload::gray_photograph("camera", (side, side))?)]);
        };
        let mut pictures = Vec::new();
        for entry in folder.read_dir().map_err(|error| format!("{}: {error}", folder.display()))? {
            let path = entry?.path();
            match subband::io::read(&path).and_then(|picture| {
                Ok((picture.origin().range(), subband::io::read_gray::<f32>(&path)?))
            }) {
                Ok((Some([black, white]), gray)) if black < white => {
                    let levels =
                        gray.mapv(|x| (255.0 * (f64::from(x) - black) / (white - black)) as f32);
                    pictures
                        .push((path.file_name().unwrap_or_default().display().to_string(), levels));
                }
                Ok(_) => eprintln!("{} is left out: it is flat", path.display()),
                Err(error) => eprintln!("left out: {error}"),
            }
        }
        pictures.sort_by(|a, b| a.0.cmp(&b.0));
        if pictures.is_empty() {
            Err(format!("{} has no images", folder.display()).into())
        } else {
            Ok(pictures)
        }
    }
}

/// Runs the experiments, and saves each result as it comes. One that fails does not stop the rest.
pub fn run(options: &Options) -> Result<()> {
    let wanted = Vec::from_iter(ALL.iter().filter(|one| {
        options.experiments.is_empty() || options.experiments.iter().any(|name| name == one.name)
    }));
    let ((subjects, missing), pictures, mut failed) = (options.subjects()?, options.pictures()?, 0);
    let bar = ProgressBar::new(wanted.len() as u64).with_style(ProgressStyle::with_template(
        "{bar:24} {pos}/{len} {elapsed} {prefix} {wide_msg}",
    )?);
    workload::be_brief();
    for experiment in bar.wrap_iter(wanted.into_iter()) {
        bar.set_prefix(experiment.name);
        let log = Log::open(&options.out, experiment.name, experiment.method, &bar)?;
        let mut bench = Bench {
            quick: options.quick,
            subjects: &subjects,
            pictures: &pictures,
            python: &options.python,
            log,
        };
        missing.iter().try_for_each(|(backend, reason)| bench.log.skip(backend, reason))?;
        let outcome = (experiment.run)(&mut bench).map_err(|error| error.to_string());
        let elapsed = bar.elapsed();
        bar.suspend(|| {
            eprintln!(
                "{} after {:.0?}: {}",
                experiment.name,
                elapsed,
                outcome.as_ref().map_or_else(String::as_str, |()| "done")
            )
        });
        if let Err(error) = outcome {
            failed += 1;
            bench.log.skip("the rest", error)?;
        }
    }
    bar.finish_and_clear();
    if failed == 0 { Ok(()) } else { Err(format!("{failed} of the experiments failed").into()) }
}

fn cell(figure: Option<f64>, show: impl Fn(f64) -> String) -> String {
    figure.map(show).unwrap_or_default()
}
