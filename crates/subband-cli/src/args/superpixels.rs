//! The options of superpixels.

use clap::Args;
use subband::Slic;

use super::Labels;

#[derive(Args)]
pub struct SuperpixelsArgs {
    /// About this many superpixels
    #[arg(long, value_name = "K", default_value_t = 400, conflicts_with = "step")]
    pub count: usize,
    /// One for each square with this side, in place of --count [2 to 256]
    #[arg(long, value_name = "S")]
    pub step: Option<usize>,
    /// How much place counts against colour [1 to 100]
    #[arg(long, value_name = "M", default_value_t = 10.0, allow_negative_numbers = true)]
    compactness: f64,
    /// The number of iterations [1 to 1000]
    #[arg(long, value_name = "N", default_value_t = 10)]
    iterations: usize,
    /// Smooth the colours over 3x3 pixels first, which helps under noise
    #[arg(long)]
    smooth: bool,
    #[command(flatten)]
    pub labels: Labels,
}

impl SuperpixelsArgs {
    pub fn slic(&self) -> Slic {
        let slic = self.step.map_or(Slic::count(self.count), Slic::step);
        let slic = slic
            .with_compactness(self.compactness)
            .with_iterations(self.iterations)
            .with_smoothing(self.smooth);
        self.labels.inputs.shared.memory_limit.into_iter().fold(slic, Slic::with_limit)
    }
}
