//! The commands and their options.

mod apps;
mod contourlets;
mod denoise;
mod fuse;
mod limits;
mod numbers;
mod shared;
mod superpixels;
mod texture;
mod typed;
mod wavelets;

pub use apps::{ConvolveArgs, EdgesArgs, Frames, StreamCommand};
use clap::{ArgMatches, FromArgMatches, Parser, Subcommand};
use contourlets::{ContourletArgs, DfbArgs, NsctArgs, PyramidArgs};
pub use denoise::{DenoiseArgs, DenoiseOptions, Denoiser, Method, Subject};
pub use fuse::FuseArgs;
pub use shared::{Hardware, Inputs, Labels, Pictures, ReconstructArgs, Shared};
pub use superpixels::SuperpixelsArgs;
pub use texture::{GaborArgs, SegmentArgs};
use wavelets::{AtrousArgs, DwtArgs, SwtArgs};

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

const PIPE: &str = "\
Example:
  ffmpeg -i in.mp4 -f rawvideo -pix_fmt gray - |
    subband stream denoise --size 1920x1080 |
    ffmpeg -f rawvideo -pix_fmt gray -s 1920x1080 -i - out.mp4";

/// Reads this process's command line, and sets the limits that it gives.
pub fn parse(parser: clap::Command) -> Result<(Command, ArgMatches), clap::Error> {
    let matches = parser.args(limits::flags()).try_get_matches()?;
    limits::apply(&matches);
    Ok((Cli::from_arg_matches(&matches)?.command, matches))
}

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
    /// The nonsubsampled contourlet transform, whose bands all have the picture's size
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
    /// Turn a coefficient file back into a picture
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
    /// Fuse aligned pictures, such as several focuses or modalities, into one
    #[command(after_help = "Example:\n  subband fuse near.png far.png -o sharp.png --scores")]
    Fuse(FuseArgs),
    /// Remove noise
    #[command(after_help = "Example:\n  subband denoise noisy.png -o clean.png")]
    Denoise(DenoiseArgs),
    /// Cut a picture into small regions that follow its edges (SLIC)
    #[command(
        after_help = "Example:\n  subband superpixels photo.png --count 500 -o labels.png --preview outlines.png"
    )]
    Superpixels(SuperpixelsArgs),
    /// Texture features: the local mean and deviation of each Gabor filter's magnitudes
    #[command(
        after_help = "Example:\n  subband gabor photo.png --gray -o features.npy --descriptor photo.csv"
    )]
    Gabor(GaborArgs),
    /// Split a picture into regions of like texture
    #[command(
        after_help = "Example:\n  subband segment photo.png --regions 4 -o labels.png --preview regions.png"
    )]
    Segment(SegmentArgs),
    /// Filter raw video from standard input to standard output
    #[command(subcommand, after_help = PIPE)]
    Stream(StreamCommand),
}
