//! The `peers` command: other libraries beside ours, one after another on one machine.

mod dims;
mod dwt;
mod maps;
#[cfg(feature = "osclet")]
mod osclet;
mod python_jobs;
mod pytorch;

use std::path::{Path, PathBuf};
use std::process::Command;

use clap::ValueEnum;
use subband::ndarray::ArrayD;
use subband::{ConvolutionMethod, Cpu, Cuda, Device, Extension, GaborPreset, Layout, Lfad, Nsct};

use crate::Result;
use crate::cases::{self, Size, Work};
use crate::jobs::{self, Figures};
use crate::results::{Journal, Measurement};
use crate::workload::{Problem, Timing, Workload, rotation, time};

const METHOD: &str = "One library after another, in f32. Each time is the median of 11 samples, or of 3 if a call takes over 0.25 s, and large inputs rotate \
    through 128 MiB. Convolution is on resident data on the GPU: the peers are replayed as CUDA graphs, cuDNN has no TF32, \
    and CuPy has its spectrum, padding and plans made beforehand. The NSCT and the PyTorch wavelets are on the GPU too, called eagerly. So is the Python package, or without a GPU on every core, in the zero mode that its peers share. The rest is on one CPU thread. In the DWT, subband and \
    PyWavelets use periodization. osclet has no such mode: its filters wrap, and its lifting mirrors. subband and osclet \
    write into buffers that already exist. Python libraries allocate, with glibc's allocator told to keep freed memory. The cases `python-dwt` and `python-largest` have the allocator's defaults, and they and `compat-*`, which is in f64, have every core. `python-dwt1-*` and `python-dwt3-*` have those defaults too, on one core. The cases `torch-*` are replayed as CUDA graphs.";

macro_rules! scripts {
    ($($name:literal),+) => {
        &[$((concat!($name, ".py"), include_str!(concat!("../../peers/", $name, ".py")))),+]
    };
}

const SCRIPTS: &[(&str, &str)] = scripts!(
    "compat",
    "convolve",
    "denoise",
    "denoisers",
    "dims",
    "dwt",
    "gabor",
    "graphs",
    "maps",
    "nsct",
    "peers",
    "python_jobs",
    "slic",
    "timing",
    "torch_call",
    "torch_dims",
    "torch_dwt",
    "torch_halves",
    "torch_maps",
    "torch_training"
);

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum Topic {
    /// PyWavelets, and osclet if the harness was built with that feature
    Dwt,
    /// cuDNN and CuPy, on CUDA
    Convolve,
    /// OpenCV
    Gabor,
    /// scikit-image and fast-slic
    Slic,
    /// scikit-image's NL-means
    Denoise,
    /// cuFFT, on CUDA
    Nsct,
    /// ptwt and pytorch_wavelets, on CUDA
    TorchDwt,
    /// The Python package from PyTorch: a call beside Rust's, and training beside ptwt and pytorch_wavelets
    Python,
    /// Whole calls of the Python package: NumPy arrays on CUDA, and keep_largest
    PythonJobs,
    /// subband.compat beside PyWavelets
    Compat,
    /// Signals and volumes from Python, beside PyWavelets
    Dims,
    /// Signals and volumes beside ptwt, on CUDA
    TorchDims,
    /// A network's feature maps from Python, beside PyWavelets
    Maps,
    /// The same beside a grouped conv2d on CUDA, and large images in 16 bits
    TorchMaps,
}

/// Which peers, where they are, and where the results go.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// What to compare
    #[arg(value_name = "TOPIC", default_value = "dwt")]
    topics: Vec<Topic>,
    /// A Python that has the libraries
    #[arg(long, value_name = "PROGRAM", default_value = "python3")]
    python: PathBuf,
    /// Results go to DIR/MACHINE/peers.json
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
}

/// One case, and each library's time for it.
struct Comparison {
    case: String,
    device: Device,
    size: Size,
    times: Vec<(String, Timing)>,
}

/// Times each library.
pub fn run(options: &Options) -> Result<()> {
    let mut journal = Journal::open(&options.out, "peers.json", METHOD)?;
    for topic in &options.topics {
        let comparisons = match topic {
            Topic::Dwt => vec![dwt::compare(options)?],
            Topic::Gabor => vec![gabor(options)?],
            Topic::Nsct => {
                let compare = |size: Size| {
                    forward_on(
                        &Cuda::new().open()?,
                        "nsct-forward",
                        Layout::new(Nsct::default(), size)?,
                        options.python("nsct", [size.0, size.1])?,
                    )
                };
                [(512, 512), (2048, 2048), (2047, 2039)]
                    .into_iter()
                    .map(compare)
                    .collect::<Result<_>>()?
            }
            Topic::TorchDwt => {
                let times = options.python("torch_dwt", [2048, 3, rotation(4 * 2048 * 2048)])?;
                vec![forward_on(
                    &Cuda::new().open()?,
                    "dwt-bior4.4-forward",
                    cases::dwt("bior4.4", Extension::Periodization, (2048, 2048))?,
                    times,
                )?]
            }
            Topic::Python => pytorch::compare(options)?,
            Topic::PythonJobs => python_jobs::compare(options)?,
            Topic::Compat => python_jobs::compat(options)?,
            Topic::Dims => dims::on_one_core(options)?,
            Topic::TorchDims => dims::on_cuda(options)?,
            Topic::Maps => maps::on_one_core(options)?,
            Topic::TorchMaps => maps::on_cuda(options)?,
            Topic::Slic => vec![slic(options)?],
            Topic::Denoise => vec![denoise(options)?],
            Topic::Convolve => vec![convolve(options, 9)?, convolve(options, 33)?],
        };
        for Comparison { case, device, size, times } in comparisons {
            for (library, timing) in times {
                journal.add(&device, Measurement::new(&case, &library, &device, size, timing))?;
            }
        }
    }
    Ok(())
}

fn convolve(options: &Options, taps: usize) -> Result<Comparison> {
    const SIDE: usize = 2048;
    let (device, size) = (Cuda::new().open()?, (SIDE, SIDE));
    let Figures { timing, .. } = jobs::convolve::run(&device, size, taps, ConvolutionMethod::Auto)?;
    let mut times = options.python("convolve", [SIDE, taps, rotation(4 * SIDE * SIDE)])?;
    times.push(("subband".into(), timing));
    Ok(Comparison { case: format!("convolve-{taps}x{taps}"), device, size, times })
}

/// The forward transform of `layout`, beside `times`.
fn forward_on(
    device: &Device,
    case: &str,
    layout: Layout,
    mut times: Vec<(String, Timing)>,
) -> Result<Comparison> {
    let problem = Problem::new(layout)?;
    let (size, mut workload) = (problem.picture().dim(), Workload::new(device, &problem)?);
    times.push(("subband".into(), time(device, || workload.call(Work::Forward))?));
    Ok(Comparison { case: case.into(), device: device.clone(), size, times })
}

fn gabor(options: &Options) -> Result<Comparison> {
    let (device, size) = (Cpu::new().with_threads(1).open()?, (512, 512));
    let mut times = options.python("gabor", [size.0])?;
    for &preset in GaborPreset::ALL {
        let figures = jobs::texture::features(&device, size, preset)?;
        times.push((format!("subband, {preset}"), figures.timing));
    }
    Ok(Comparison { case: "gabor".into(), device, size, times })
}

fn slic(options: &Options) -> Result<Comparison> {
    let (device, size) = (Cpu::new().with_threads(1).open()?, (1080, 1920));
    let picture = jobs::photographs::colour_picture(size)?.into_dyn();
    let mut times = options.python_on("slic", &picture, jobs::photographs::STEP)?;
    times.push(("subband".into(), jobs::photographs::slic(&device, size)?.timing));
    Ok(Comparison { case: "slic".into(), device, size, times })
}

fn denoise(options: &Options) -> Result<Comparison> {
    let (device, size) = (Cpu::new().with_threads(1).open()?, (512, 512));
    let ([noisy, _], script) = (jobs::photographs::gray_pictures(size)?, "denoise");
    let mut times = options.python_on(script, &noisy.into_dyn(), jobs::photographs::SIGMA)?;
    let ours = jobs::photographs::blind(&device, size, &Lfad::plus().with_range(0.0, 255.0))?;
    times.push(("subband".into(), ours.timing));
    Ok(Comparison { case: "lfad-plus".into(), device, size, times })
}

impl Options {
    /// As [`Self::python`], for a topic that takes an image's file and a setting.
    fn python_on(
        &self,
        topic: &str,
        picture: &ArrayD<f32>,
        setting: impl ToString,
    ) -> Result<Vec<(String, Timing)>> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("picture.npy");
        subband::io::write(&path, picture, &Default::default())?;
        self.python(topic, [path.display().to_string(), setting.to_string()])
    }

    /// The libraries and times that the script prints for `topic`.
    fn python(
        &self,
        topic: &str,
        arguments: impl IntoIterator<Item = impl ToString>,
    ) -> Result<Vec<(String, Timing)>> {
        let printed = script(&self.python, topic, arguments)?;
        let lines = serde_json::Deserializer::from_slice(&printed).into_iter();
        Ok(lines
            .map(|line| line.map(|(library, median, spread)| (library, Timing { median, spread })))
            .collect::<serde_json::Result<_>>()?)
    }
}

/// What the script for `topic` prints.
pub(crate) fn script(
    python: &Path,
    topic: &str,
    arguments: impl IntoIterator<Item = impl ToString>,
) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    SCRIPTS.iter().try_for_each(|(name, text)| std::fs::write(folder.path().join(name), text))?;
    let mut command = Command::new(python);
    command
        .arg(folder.path().join("peers.py"))
        .arg(topic)
        .args(arguments.into_iter().map(|argument| argument.to_string()));
    // Whole calls pay for their new arrays, as a user's do.
    if !["python_jobs", "dims"].contains(&topic) {
        command.envs([
            ("MALLOC_MMAP_MAX_", "0"),
            ("MALLOC_TRIM_THRESHOLD_", "4000000000"),
            ("OMP_NUM_THREADS", "1"),
        ]);
    }
    let output = command.output().map_err(|error| format!("{}: {error}", python.display()))?;
    if !output.status.success() {
        return Err(
            format!("a peer did not run: {}", String::from_utf8_lossy(&output.stderr)).into()
        );
    }
    Ok(output.stdout)
}
