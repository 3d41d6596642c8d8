//! Multiscale, directional image analysis on the CPU, CUDA and wgpu.
//!
//! Choose a [`Device`], make a [`Plan`] for a transform and a size, and run it as often as you like.
//!
//! ```
//! use subband::ndarray::Array2;
//! use subband::{Band, Contourlet};
//!
//! let image = Array2::from_shape_fn((96, 128), |(r, c)| (r as f32 - c as f32).sin());
//! let mut plan = subband::auto().plan(Contourlet::new([4, 3, 2]), image.dim())?;
//! let mut coefficients = plan.forward(&image)?;
//! assert_eq!(coefficients.band(Band::Detail(0, 3))?.shape(), [12, 64]);
//!
//! coefficients.keep_largest(1024)?;
//! let approximation = plan.inverse(&coefficients)?.to_ndarray()?;
//! assert_eq!(approximation.shape(), image.shape());
//! # Ok::<(), subband::Error>(())
//! ```
//!
//! A [`Session`] runs a whole job, from an array or a file of any size to another. It chooses the device and the precision.
//!
//! Convolution, denoising and edge detection are [`Operator`]s: [`Device::prepare`] runs one on images, and a
//! [`Stream`] on video.
//!
//! The features `cuda`, `wgpu` and `io` are on by default. None needs a toolkit to build.

mod offers;
mod select;
mod session;

pub use ndarray;
pub use offers::{Offer, devices};
pub use select::{DeviceId, Selection, Selector, auto};
pub use session::jobs::{Apply, Forward, Fuse, Inverse, Oracle};
pub use session::{Batch, Cancellation, Job, Phase, Progress, Run, Session, Summary};
pub use subband_apps::{
    Collaborative, CollaborativePreset, Convolution, ConvolutionMethod, ConvolutionMode, Denoise,
    DenoiseMethod, DenoiseOperator, Denoiser, EdgeLocator, EdgePoint, EdgePoints, Edges, Fusion,
    FusionMethod, FusionOperator, FusionPlanes, FusionRule, FusionScale, FusionScores, Gabor,
    GaborFilter, GaborMethod, GaborPreset, Lfad, LfadOracle, Moments, Noise, NoiseLevel,
    NoiseModel, OraclePlan, Region, Segmentation, SegmentationPlan, Shrink, Slic, SlicPlan,
    Threshold,
};
pub use subband_backend as backend;
pub use subband_backend::{
    AxisKind, Band, BandStatistics, Bands, Channels, Coefficients, DType, Description, Device,
    DeviceArray, DeviceInfo, Element, Error, Holes, HostThreads, Image, InMemory, Layout, Limit,
    Metadata, Operator, Origin, Packed, PixelFormat, Plan, Prepared, Real, Residual, Result, Rows,
    SampleType, Samples, SamplesMut, Shape, Sink, Source, Stream, Strips, Tee, Transform, Volumes,
    Workers, copy, read_checked, scan, zeros,
};
pub use subband_cpu::Cpu;
#[cfg(feature = "cuda")]
pub use subband_cuda::Cuda;
#[cfg(feature = "io")]
pub use subband_io as io;
pub use subband_signal as signal;
pub use subband_transforms::{
    Atrous, Boundary, Contourlet, ContourletMethod, DirectionalBank, DirectionalFilter, Dwt,
    Extension, Nsct, NsctDirectional, NsctPyramid, NsctTree, Pyramid, PyramidFilter, ReversibleDwt,
    Scaling, Swt, Wavelet,
};
#[cfg(feature = "wgpu")]
pub use subband_wgpu::Wgpu;
