//! The options that say what is read and written, and where the work runs.

use std::path::PathBuf;

use clap::Args;
use subband::io::Origin;
use subband::{DType, DeviceId, Selector};

use super::numbers;
use crate::batch::has_extension;

#[derive(Args)]
pub struct ReconstructArgs {
    /// Coefficient files (.npz or .mat), or folders of them
    #[arg(value_name = "COEFFICIENTS", required = true)]
    pub inputs: Vec<PathBuf>,
    /// The picture (.png, .jpg, .tif or .npy), or a folder for a batch
    #[arg(short, long, value_name = "PATH")]
    pub output: PathBuf,
    /// Keep only the N largest coefficients of each plane
    #[arg(long, value_name = "N")]
    pub keep: Option<usize>,
    /// The pyramid filter of a .mat file that does not name it [default: 9-7, or maxflat for an NSCT]
    #[arg(long, value_name = "FILTER")]
    pub pyramid: Option<String>,
    /// Its directional filter [default: pkva, or dmaxflat7 for an NSCT]
    #[arg(long, value_name = "FILTER")]
    pub directional: Option<String>,
    #[command(flatten)]
    pub shared: Shared,
}

/// What a command that makes coefficients reads and writes.
#[derive(Args)]
pub struct Pictures {
    /// The coefficient file (.npz, or .mat for MATLAB), or a folder for a batch
    #[arg(short, long, value_name = "PATH", required_unless_present = "preview")]
    pub output: Option<PathBuf>,
    /// Also draw the bands as one picture; a folder for a batch
    #[arg(long, value_name = "PNG")]
    pub preview: Option<PathBuf>,
    #[command(flatten)]
    pub inputs: Inputs,
}

/// What a command that labels pixels reads and writes.
#[derive(Args)]
pub struct Labels {
    /// The labels, from 0 (.png, .tif or .npy), or a folder for a batch
    #[arg(short, long, value_name = "PATH", required_unless_present = "preview")]
    pub output: Option<PathBuf>,
    /// Also draw them on the picture; a folder for a batch
    #[arg(long, value_name = "PNG")]
    pub preview: Option<PathBuf>,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Args)]
pub struct Inputs {
    /// Pictures (PNG, JPEG, TIFF, DICOM, BMP, WebP, PGM, PPM or .npy), or folders of them
    #[arg(value_name = "IN", required = true)]
    pub paths: Vec<PathBuf>,
    /// Turn colour into gray (BT.601), instead of treating each plane
    #[arg(long)]
    pub gray: bool,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Args)]
pub struct Shared {
    /// f32 or f64 [default: f32 if it holds the input exactly]
    #[arg(long, value_name = "TYPE", value_parser = precision)]
    pub precision: Option<DType>,
    /// Black and white, for superpixels, LFAD, PSNR, and PNG and JPEG output
    #[arg(long, value_name = "LO,HI", value_parser = range, allow_hyphen_values = true)]
    pub range: Option<[f64; 2]>,
    /// The most device memory to use, such as 512MiB. A larger picture goes through in strips
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    pub memory_limit: Option<usize>,
    /// Let a batch replace files that subband did not write
    #[arg(long)]
    pub overwrite: bool,
    #[command(flatten)]
    pub hardware: Hardware,
}

#[derive(Args)]
pub struct Hardware {
    /// auto, cpu, cuda[:N] or wgpu[:N]
    #[arg(long, value_name = "DEVICE", default_value_t)]
    device: DeviceId,
    /// The CPU's threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

fn precision(text: &str) -> Result<DType, String> {
    [DType::F32, DType::F64]
        .into_iter()
        .find(|dtype| dtype.to_string() == text)
        .ok_or_else(|| "choose f32 or f64".into())
}

fn bytes(text: &str) -> Result<usize, String> {
    let bytes = parse_size::parse_size(text);
    let bytes = bytes.map_err(|error| format!("{error}: give a size such as 512MiB or 2GiB"))?;
    Ok(bytes.try_into().unwrap_or(usize::MAX))
}

fn range(text: &str) -> Result<[f64; 2], String> {
    let [black, white] = numbers::pair(text)?;
    Origin::default()
        .with_range(black, white)
        .map(|_| [black, white])
        .map_err(|error| error.to_string())
}

impl Pictures {
    /// Whether the coefficients go to MATLAB, whose toolboxes invert only their own variants.
    pub fn are_for_matlab(&self) -> bool {
        self.output.as_ref().is_some_and(|path| has_extension(path, &["mat"]) && !path.is_dir())
    }
}

impl Shared {
    /// `origin`, with `--range` if that was given.
    pub fn ranged(&self, origin: Origin) -> subband::Result<Origin> {
        self.range
            .into_iter()
            .try_fold(origin, |origin, [black, white]| origin.with_range(black, white))
    }
}

impl Hardware {
    pub fn selector(&self) -> Selector {
        let selector = crate::crew::current().map_or_else(Selector::new, |crew| crew.selector());
        let selector = selector.with_device(self.device);
        self.threads
            .into_iter()
            .fold(selector, |selector, threads| selector.with_threads(threads.into()))
    }
}
