//! What people use the transforms for. Each application is written once for every device, and those that
//! turn an image into another in one pass are an [`Operator`](subband_backend::Operator).
//!
//! ```
//! use subband_apps::Edges;
//!
//! let step = ndarray::Array2::from_shape_fn((8, 20), |(_, c)| if c < 10 { 50.0f32 } else { 150.0 });
//! let mut edges = subband_cpu::Cpu::new().open()?.prepare(Edges::new(), step.dim())?;
//! let marks = edges.run(&step)?.to_ndarray()?;
//! assert_eq!([marks[[3, 8]], marks[[3, 9]], marks[[3, 10]]], [0.0, 1.0, 0.0]);
//! # Ok::<(), subband_backend::Error>(())
//! ```

mod bands;
mod checks;
mod convolution;
mod denoise;
mod edges;
mod fusion;
mod noise;
mod spectra;
mod statistics;
mod steps;
mod superpixels;
mod texture;
mod volumes;

pub use convolution::{Convolution, ConvolutionMode};
pub use denoise::collaborative::{Collaborative, CollaborativePreset};
pub use denoise::denoiser::{DenoiseMethod, DenoiseOperator, Denoiser};
pub use denoise::lfad::{Lfad, LfadOracle, OraclePlan};
pub use denoise::shrinkage::Denoise;
pub use denoise::threshold::Threshold;
pub use edges::{EdgeLocator, EdgePoint, EdgePoints, Edges};
pub use fusion::{
    Fusion, FusionMethod, FusionOperator, FusionPlanes, FusionRule, FusionScale, FusionScores,
};
pub use noise::Noise;
pub use noise::model::{NoiseLevel, NoiseModel};
pub use spectra::Spectra;
pub use subband_backend::Shrink;
pub use subband_backend::op::ConvolutionMethod;
pub use superpixels::regions::Region;
pub use superpixels::slic::{Slic, SlicPlan};
pub use texture::gabor::{Gabor, GaborFilter, GaborMethod, GaborPreset, Moments};
pub use texture::segment::{Segmentation, SegmentationPlan};
