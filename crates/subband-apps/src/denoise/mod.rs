//! Denoising, by collaborative filtering, by shrinkage and by diffusion.

pub(crate) mod collaborative;
mod colour;
pub(crate) mod denoiser;
pub(crate) mod lfad;
pub(crate) mod shrinkage;
pub(crate) mod stabilise;
pub(crate) mod threshold;
mod volume_wavelets;
