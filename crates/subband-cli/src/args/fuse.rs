//! The options of fusion.

use std::path::PathBuf;
use std::sync::LazyLock;

use clap::{Args, ValueEnum};
use subband::{
    Contourlet, Extension, Fusion, FusionRule, FusionScale, Nsct, Result, Swt, Transform,
};

use super::Inputs;

/// As they are typed. Given a list, clap's help shows spaces between them.
static DEPTHS: LazyLock<String> =
    LazyLock::new(|| Vec::from_iter(Fusion::DEPTHS.iter().map(usize::to_string)).join(","));

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    /// The nonsubsampled contourlet
    Nsct,
    /// The contourlet: the fastest, but it rings at edges
    Contourlet,
    /// The stationary wavelet transform
    Swt,
}

#[derive(Args)]
pub struct FuseArgs {
    /// The picture (.png, .jpg, .tif or .npy)
    #[arg(short, long, value_name = "PATH")]
    pub output: PathBuf,
    /// The transform
    #[arg(long, value_name = "METHOD", default_value = "nsct")]
    method: Method,
    /// The depth of each scale, finest first. swt takes as many levels
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = DEPTHS.as_str(), action = clap::ArgAction::Set)]
    depths: Vec<usize>,
    /// activity (local energy, with a consistency check), max or mean
    #[arg(long, value_name = "RULE", default_value = "activity")]
    details: FusionRule,
    /// The same choices, for the lowpass
    #[arg(long, value_name = "RULE", default_value = "mean")]
    lowpass: FusionRule,
    /// Bring pictures to the first one's range: auto (if of another modality), keep or normalise
    #[arg(long, value_name = "WHEN", default_value_t)]
    scale: FusionScale,
    /// Print entropy, mutual information, Q^AB/F and SSIM
    #[arg(long)]
    pub scores: bool,
    #[command(flatten)]
    pub inputs: Inputs,
}

impl FuseArgs {
    /// `alike` says that the pictures are known to have one scale.
    pub fn fusion(&self, alike: bool) -> Result<Fusion> {
        fn checked(transform: impl Transform) -> Result<Fusion> {
            transform.band_sizes(1 << 22, 1 << 22).map(|_| Fusion::new(transform))
        }
        let depths = self.depths.clone();
        let fusion = match self.method {
            Method::Nsct => checked(Nsct::new(depths)),
            Method::Contourlet => checked(Contourlet::new(depths)),
            Method::Swt => {
                checked(Swt::new("bior2.2".parse()?, depths.len()).with_mode(Extension::Symmetric))
            }
        }?;
        let scale =
            if alike && self.scale == FusionScale::Auto { FusionScale::Keep } else { self.scale };
        Ok(fusion.with_details(self.details).with_lowpass(self.lowpass).with_scale(scale))
    }
}
