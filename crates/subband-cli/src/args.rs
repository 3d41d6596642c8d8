//! The commands and their options.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use subband::io::Origin;
use subband::{
    Boundary, Contourlet, DType, DeviceId, DirectionalBank, DirectionalFilter, Pyramid,
    PyramidFilter,
};

const EXAMPLES: &str = "\
Examples:
  subband contourlet photo.png -o photo.npz --preview bands.png
  subband reconstruct photo.npz --keep 10000 -o approximation.png
  subband contourlet scans/ --depths 5,4,0 --device cuda -o coefficients/";

/// Multiscale, directional image analysis on the CPU, CUDA and wgpu
#[derive(Parser)]
#[command(name = "subband", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the devices, why a backend has none, and which one `auto` takes
    Devices {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// The contourlet transform: scales, each split into directions
    #[command(
        after_help = "Example:\n  subband contourlet photo.png --depths 4,3,2 -o photo.npz --preview bands.png"
    )]
    Contourlet(ContourletArgs),
    /// The Laplacian pyramid alone
    #[command(after_help = "Example:\n  subband pyramid photo.png --scales 4 -o photo.npz")]
    Pyramid(PyramidArgs),
    /// The directional filter bank alone
    #[command(after_help = "Example:\n  subband dfb photo.png --depth 3 --preview directions.png")]
    Dfb(DfbArgs),
    /// Turn a coefficient file back into a picture
    #[command(
        after_help = "Example:\n  subband reconstruct photo.npz --keep 10000 -o approximation.png"
    )]
    Reconstruct(ReconstructArgs),
}

#[derive(Args)]
pub struct ContourletArgs {
    /// The depth of each scale, finest first: n gives 2^n directions, 0 a wavelet step [0 to 6]
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "4,3,2", action = clap::ArgAction::Set)]
    depths: Vec<usize>,
    /// The depths in the MATLAB toolbox's order, coarsest first
    #[arg(long, value_name = "N,...", value_delimiter = ',', conflicts_with = "depths", action = clap::ArgAction::Set)]
    nlevs: Option<Vec<usize>>,
    #[command(flatten)]
    pyramid: PyramidOptions,
    #[command(flatten)]
    bank: BankOptions,
    #[command(flatten)]
    pub input: Pictures,
}

#[derive(Args)]
pub struct PyramidArgs {
    /// The number of bandpass pictures [1 to 16]
    #[arg(long, value_name = "N", default_value_t = 3)]
    scales: usize,
    #[command(flatten)]
    pyramid: PyramidOptions,
    #[command(flatten)]
    pub input: Pictures,
}

#[derive(Args)]
pub struct DfbArgs {
    /// The depth of the tree, which gives 2^N directions [1 to 6]
    #[arg(long, value_name = "N", default_value_t = 3)]
    depth: usize,
    #[command(flatten)]
    bank: BankOptions,
    #[command(flatten)]
    pub input: Pictures,
}

#[derive(Args)]
pub struct ReconstructArgs {
    /// Coefficient files (.npz), or folders of them
    #[arg(value_name = "COEFFICIENTS", required = true)]
    pub inputs: Vec<PathBuf>,
    /// The picture (.png, .jpg, .tif or .npy), or a folder for a batch
    #[arg(short, long, value_name = "PATH")]
    pub output: PathBuf,
    /// Keep only the N largest coefficients of each plane
    #[arg(long, value_name = "N")]
    pub keep: Option<usize>,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Args)]
struct PyramidOptions {
    /// The pyramid's filter: 9-7, 5-3, Burt or pkva
    #[arg(long, value_name = "FILTER", default_value_t)]
    pyramid: PyramidFilter,
}

#[derive(Args)]
struct BankOptions {
    /// The directional filter: pkva, pkva8, pkva6, 9-7, 5-3 or haar
    #[arg(long, value_name = "FILTER", default_value_t)]
    directional: DirectionalFilter,
    /// toolbox (equal to the MATLAB toolbox) or periodic (free of its seam)
    #[arg(long, value_name = "RULE", default_value_t)]
    boundary: Boundary,
}

/// What a command that makes coefficients reads and writes.
#[derive(Args)]
pub struct Pictures {
    /// Pictures (PNG, JPEG, TIFF or .npy), or folders of them
    #[arg(value_name = "IN", required = true)]
    pub inputs: Vec<PathBuf>,
    /// The coefficient file (.npz), or a folder for a batch
    #[arg(short, long, value_name = "PATH", required_unless_present = "preview")]
    pub output: Option<PathBuf>,
    /// Also draw the bands as one picture; a folder for a batch
    #[arg(long, value_name = "PNG")]
    pub preview: Option<PathBuf>,
    /// Turn colour into gray (BT.601), instead of transforming each plane
    #[arg(long)]
    pub gray: bool,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Args)]
pub struct Shared {
    /// auto, cpu, cuda[:N] or wgpu[:N]
    #[arg(long, value_name = "DEVICE", default_value_t)]
    pub device: DeviceId,
    /// f32 or f64 [default: f32 if it holds the input exactly]
    #[arg(long, value_name = "TYPE", value_parser = precision)]
    pub precision: Option<DType>,
    /// The values that PNG and JPEG output shows as black and white
    #[arg(long, value_name = "LO,HI", value_parser = range, allow_hyphen_values = true)]
    range: Option<[f64; 2]>,
    /// The CPU's threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
}

fn precision(text: &str) -> Result<DType, String> {
    [DType::F32, DType::F64]
        .into_iter()
        .find(|dtype| dtype.to_string() == text)
        .ok_or_else(|| "choose f32 or f64".into())
}

fn range(text: &str) -> Result<[f64; 2], String> {
    let numbers = text
        .split_once(',')
        .and_then(|(low, high)| Some([low.trim().parse().ok()?, high.trim().parse().ok()?]));
    let [black, white] = numbers.ok_or("give two numbers, such as 0,255")?;
    Origin::default()
        .with_range(black, white)
        .map(|_| [black, white])
        .map_err(|error| error.to_string())
}

impl Shared {
    /// `origin`, with `--range` if that was given.
    pub fn ranged(&self, origin: Origin) -> subband::Result<Origin> {
        self.range
            .into_iter()
            .try_fold(origin, |origin, [black, white]| origin.with_range(black, white))
    }
}

impl ContourletArgs {
    pub fn transform(&self) -> Contourlet {
        let depths = self
            .nlevs
            .as_ref()
            .map_or(self.depths.clone(), |nlevs| nlevs.iter().rev().copied().collect());
        Contourlet::new(depths)
            .with_pyramid(self.pyramid.pyramid)
            .with_directional(self.bank.directional)
            .with_boundary(self.bank.boundary)
    }
}

impl PyramidArgs {
    pub fn transform(&self) -> Pyramid {
        Pyramid::new(self.scales).with_filter(self.pyramid.pyramid)
    }
}

impl DfbArgs {
    pub fn transform(&self) -> DirectionalBank {
        DirectionalBank::new(self.depth)
            .with_filter(self.bank.directional)
            .with_boundary(self.bank.boundary)
    }
}
