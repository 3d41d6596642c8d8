//! The options of the commands that describe texture.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use subband::{Gabor, GaborMethod, GaborPreset, Segmentation};

use super::{Inputs, Labels, numbers};

#[derive(Args)]
#[command(group(ArgGroup::new("results").args(["output", "descriptor"]).required(true).multiple(true)))]
pub struct GaborArgs {
    #[command(flatten)]
    pub options: GaborOptions,
    /// The features, as planes of means and deviations (.npy or .tif), or a folder for a batch
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Also list the means and deviations over the whole picture; a folder for a batch
    #[arg(long, value_name = "CSV")]
    pub descriptor: Option<PathBuf>,
    /// Describe each region of this gray picture of labels. Negative ones are left out
    #[arg(long, value_name = "FILE", requires = "descriptor")]
    pub labels: Option<PathBuf>,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Args)]
pub struct SegmentArgs {
    /// The number of regions [1 to 1024]
    #[arg(long, value_name = "K", default_value_t = 5)]
    regions: usize,
    /// Where k-means starts
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    options: GaborOptions,
    #[command(flatten)]
    pub labels: Labels,
}

#[derive(Args)]
pub struct GaborOptions {
    /// The number of scales [2 to 16]
    #[arg(long, value_name = "N", default_value_t = 4)]
    scales: usize,
    /// The number of orientations [2 to 32]
    #[arg(long, value_name = "N", default_value_t = 6)]
    pub orientations: usize,
    /// The coarsest and the finest scale, in cycles a pixel
    #[arg(long, value_name = "LO,HI", default_value = "0.05,0.4", value_parser = numbers::pair)]
    frequencies: [f64; 2],
    /// The side of the window around each pixel [1 to 128]
    #[arg(long, value_name = "N", default_value_t = 32)]
    window: usize,
    /// separable, or direct or fft for the exact filters
    #[arg(long, value_name = "METHOD", default_value_t)]
    method: GaborMethod,
    /// fine (within about 0.1% of exact) or fast (0.8%) [default: fine]
    #[arg(long, value_name = "PRESET")]
    preset: Option<GaborPreset>,
    /// The separable terms of each filter [default: the preset's]
    #[arg(long, value_name = "R")]
    rank: Option<usize>,
    /// Cut the filters to this size, such as 16, 32 or 64
    #[arg(long, value_name = "N")]
    kernel_size: Option<usize>,
}

impl GaborOptions {
    pub fn operator(&self) -> Gabor {
        let gabor = Gabor::new()
            .with_scales(self.scales)
            .with_orientations(self.orientations)
            .with_frequencies(self.frequencies[0], self.frequencies[1])
            .with_window(self.window)
            .with_method(self.method);
        let gabor = self.preset.into_iter().fold(gabor, Gabor::with_preset);
        let gabor = self.rank.into_iter().fold(gabor, Gabor::with_rank);
        self.kernel_size.into_iter().fold(gabor, Gabor::with_kernel_size)
    }
}

impl SegmentArgs {
    pub fn segmentation(&self) -> Segmentation {
        let segmentation = Segmentation::new(self.regions)
            .with_features(self.options.operator())
            .with_seed(self.seed);
        self.labels
            .inputs
            .shared
            .memory_limit
            .into_iter()
            .fold(segmentation, Segmentation::with_limit)
    }
}
