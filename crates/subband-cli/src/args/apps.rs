//! The options of the commands that turn pictures into pictures.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use subband::ndarray::Array2;
use subband::{
    Convolution, ConvolutionMethod, ConvolutionMode, Edges, Extension, PixelFormat, Shape,
};

use super::{DenoiseOptions, Hardware, Inputs, PIPE, numbers};

#[derive(Args)]
pub struct ConvolveArgs {
    /// The taps: .npy, a gray picture, or text with a row on each line
    #[arg(long, value_name = "FILE", value_parser = |path: &str| numbers::matrix(path).map(|taps| (PathBuf::from(path), taps)))]
    pub kernel: (PathBuf, Array2<f64>),
    /// same, full or valid
    #[arg(long, value_name = "MODE", default_value_t)]
    mode: ConvolutionMode,
    /// zero, constant, symmetric, reflect, antisymmetric or periodic
    #[arg(long, value_name = "RULE", default_value_t = Extension::Zero)]
    boundary: Extension,
    /// direct, fft, or auto for the faster of the two
    #[arg(long, value_name = "METHOD", default_value_t)]
    method: ConvolutionMethod,
    /// The picture (.png, .jpg, .tif or .npy), or a folder for a batch
    #[arg(short, long, value_name = "PATH")]
    pub output: PathBuf,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Args)]
pub struct EdgesArgs {
    #[command(flatten)]
    pub options: EdgeOptions,
    /// The picture, 255 on edges and 0 elsewhere (.png, .tif or .npy), or a folder for a batch
    #[arg(short, long, value_name = "PATH", required_unless_present = "points")]
    pub output: Option<PathBuf>,
    /// Also list each mark's place to a fraction of a pixel; a folder for a batch
    #[arg(long, value_name = "CSV", conflicts_with = "memory_limit")]
    pub points: Option<PathBuf>,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Subcommand)]
pub enum StreamCommand {
    /// Remove white noise from each frame
    #[command(after_help = PIPE)]
    Denoise {
        #[command(flatten)]
        options: DenoiseOptions,
        #[command(flatten)]
        frames: Frames,
    },
    /// Mark each frame's edges in white
    Edges {
        #[command(flatten)]
        options: EdgeOptions,
        #[command(flatten)]
        frames: Frames,
    },
}

#[derive(Args)]
pub struct Frames {
    /// Each frame's width and height, such as 1920x1080
    #[arg(long, value_name = "WxH", value_parser = size)]
    pub size: Shape,
    /// gray, gray16le or rgb24, as ffmpeg's -pix_fmt
    #[arg(long, value_name = "FORMAT", default_value_t)]
    pub format: PixelFormat,
    #[command(flatten)]
    pub hardware: Hardware,
}

fn size(text: &str) -> Result<Shape, &'static str> {
    let side = |text: &str| text.parse().ok().filter(|&side: &usize| side > 0);
    let sides =
        text.split_once(['x', 'X']).and_then(|(width, height)| side(height).zip(side(width)));
    sides.map(Shape::from).ok_or("give a width and a height above 0, such as 1920x1080")
}

#[derive(Args)]
pub struct EdgeOptions {
    /// The à trous level: each one smooths twice as widely as the last [1 to 16]
    #[arg(long, value_name = "N", default_value_t = 2)]
    level: usize,
    /// The least height of a step that continues an edge [default: half of --high]
    #[arg(long, value_name = "HEIGHT", allow_negative_numbers = true)]
    low: Option<f64>,
    /// The height that an edge must reach somewhere [default: twice --low, or from the contrast and the noise]
    #[arg(long, value_name = "HEIGHT", allow_negative_numbers = true)]
    high: Option<f64>,
}

impl ConvolveArgs {
    pub fn operator(&self) -> Convolution {
        Convolution::new(&self.kernel.1)
            .with_mode(self.mode)
            .with_boundary(self.boundary)
            .with_method(self.method)
    }
}

impl EdgeOptions {
    pub fn operator(&self, white: f64) -> Edges {
        let edges = Edges::new().with_level(self.level).with_mark(white);
        self.high
            .into_iter()
            .fold(self.low.into_iter().fold(edges, Edges::with_low), Edges::with_high)
    }
}
