//! The commands and their options.

mod convolve;
mod decompose;
mod denoise;
mod devices;
mod edges;
mod fuse;
mod gabor;
mod labels;
mod reconstruct;
mod segment;
mod shell;
mod stream;
mod superpixels;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use self::convolve::ConvolveArgs;
use self::decompose::contourlets::{ContourletArgs, DfbArgs, NsctArgs, PyramidArgs};
use self::decompose::wavelets::{AtrousArgs, DwtArgs, SwtArgs};
use self::denoise::DenoiseArgs;
use self::edges::EdgesArgs;
use self::fuse::FuseArgs;
use self::gabor::GaborArgs;
use self::reconstruct::ReconstructArgs;
use self::segment::SegmentArgs;
use self::stream::{PIPE, StreamCommand};
use self::superpixels::SuperpixelsArgs;
use crate::args::limits;
use crate::context::Context;
use crate::report::Failure;

const EXAMPLES: &str = "\
Examples:
  subband contourlet photo.png -o photo.npz --preview bands.png
  subband reconstruct photo.npz --keep 10000 -o approximation.png
  subband denoise noisy.png -o clean.png
  subband contourlet scans/ --depths 5,4,0 --device cuda -o coefficients/";

pub const RANKS: &str = "\
Examples:
  mpirun -n 8 subband-mpi dwt huge.npy --wavelet bior4.4 -o huge.npz
  mpirun -n 8 subband-mpi denoise scans/ -o clean/";

/// The definition of every command and option.
pub fn parser() -> clap::Command {
    Cli::command().args(limits::flags())
}

/// Reads a command line, and sets the limits that it gives.
pub fn parse(
    parser: clap::Command,
    arguments: Vec<OsString>,
) -> Result<(Command, ArgMatches), clap::Error> {
    let matches = parser.try_get_matches_from(arguments)?;
    limits::apply(&matches);
    Ok((Cli::from_arg_matches(&matches)?.command, matches))
}

/// Multiscale, directional image analysis on the CPU, CUDA and wgpu
#[derive(Parser)]
#[command(name = "subband", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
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
    /// The nonsubsampled contourlet transform, whose bands all have the image's size
    #[command(after_help = "Example:\n  subband nsct photo.png --depths 4,3,2 -o photo.npz")]
    Nsct(NsctArgs),
    /// The Laplacian pyramid alone
    #[command(after_help = "Example:\n  subband pyramid photo.png --scales 4 -o photo.npz")]
    Pyramid(PyramidArgs),
    /// The directional filter bank alone
    #[command(after_help = "Example:\n  subband dfb photo.png --depth 3 --preview directions.png")]
    Dfb(DfbArgs),
    /// The decimated wavelet transform, equal to PyWavelets' wavedec2
    #[command(
        after_help = "Example:\n  subband dwt photo.png --wavelet bior4.4 --levels 4 -o photo.npz"
    )]
    Dwt(DwtArgs),
    /// The stationary wavelet transform, equal to PyWavelets' swt2, at any size
    #[command(
        after_help = "Example:\n  subband swt photo.png --wavelet db2 --mode symmetric -o photo.npz"
    )]
    Swt(SwtArgs),
    /// Mallat and Zhong's à trous transform: the gradient at each scale
    #[command(
        after_help = "Example:\n  subband atrous photo.png --levels 4 --preview gradients.png"
    )]
    Atrous(AtrousArgs),
    /// Turn a coefficient file back into an image
    #[command(
        after_help = "Example:\n  subband reconstruct photo.npz --keep 10000 -o approximation.png"
    )]
    Reconstruct(ReconstructArgs),
    /// Convolve with any kernel, as SciPy's convolve2d
    #[command(
        after_help = "Example:\n  subband convolve photo.png --kernel blur.txt --boundary symmetric -o blurred.png"
    )]
    Convolve(ConvolveArgs),
    /// Mark edges: the maxima of the à trous gradient, with hysteresis
    #[command(after_help = "Example:\n  subband edges photo.png --gray --level 3 -o edges.png")]
    Edges(EdgesArgs),
    /// Fuse aligned images, such as several focuses or modalities, or the pages of one stack
    #[command(after_help = "Example:\n  subband fuse near.png far.png -o sharp.png --scores")]
    Fuse(FuseArgs),
    /// Remove noise
    #[command(after_help = "Example:\n  subband denoise noisy.png -o clean.png")]
    Denoise(DenoiseArgs),
    /// Cut an image into small regions that follow its edges (SLIC)
    #[command(
        after_help = "Example:\n  subband superpixels photo.png --count 500 -o labels.png --preview outlines.png"
    )]
    Superpixels(SuperpixelsArgs),
    /// Texture features: the local mean and standard deviation of each Gabor filter's magnitudes
    #[command(
        after_help = "Example:\n  subband gabor photo.png --gray -o features.npy --descriptor photo.csv"
    )]
    Gabor(GaborArgs),
    /// Split an image into regions of like texture
    #[command(
        after_help = "Example:\n  subband segment photo.png --regions 4 -o labels.png --preview regions.png"
    )]
    Segment(SegmentArgs),
    /// Filter raw video from standard input to standard output
    #[command(subcommand, after_help = PIPE)]
    Stream(StreamCommand),
    /// Print a script that completes commands and options in a shell
    #[command(after_help = "Example:\n  source <(subband completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write a manual page for each command
    #[command(after_help = "Example:\n  subband manual ~/.local/share/man/man1")]
    Manual {
        /// The folder for the pages
        folder: PathBuf,
    },
}

impl Command {
    pub fn run(&self, context: &Context<'_>) -> Result<(), Failure> {
        match self {
            Self::Devices { json } if context.is_root() => devices::run(*json),
            Self::Stream(command) if context.is_root() => stream::run(context, command),
            Self::Completions { shell } if context.is_root() => {
                shell::completions(parser(), *shell)
            }
            Self::Manual { folder } if context.is_root() => shell::manual(parser(), folder),
            Self::Devices { .. }
            | Self::Stream(_)
            | Self::Completions { .. }
            | Self::Manual { .. } => Ok(()),
            Self::Contourlet(args) => decompose::run(context, args.transform(), &args.input),
            Self::Nsct(args) => decompose::run(context, args.transform(), &args.input),
            Self::Pyramid(args) => decompose::run(context, args.transform(), &args.input),
            Self::Dfb(args) => decompose::run(context, args.transform(), &args.input),
            Self::Dwt(args) => match args.reversible() {
                Some(reversible) => decompose::run(context, reversible, &args.input),
                None => decompose::run(context, args.transform(context), &args.input),
            },
            Self::Swt(args) => decompose::run(context, args.transform(context), &args.input),
            Self::Atrous(args) => decompose::run(context, args.transform(), &args.input),
            Self::Reconstruct(args) => reconstruct::run(context, args),
            Self::Convolve(args) => convolve::run(context, args),
            Self::Edges(args) => edges::run(context, args),
            Self::Fuse(args) => fuse::run(context, args),
            Self::Denoise(args) => denoise::run(context, args),
            Self::Superpixels(args) => superpixels::run(context, args),
            Self::Gabor(args) => gabor::run(context, args),
            Self::Segment(args) => segment::run(context, args),
        }
    }
}
