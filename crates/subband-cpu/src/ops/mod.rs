//! A kernel for each op that is no pipeline.

pub(crate) mod axial;
pub(crate) mod collaborate;
pub(crate) mod connect;
pub(crate) mod dense;
pub(crate) mod dense_fft;
pub(crate) mod diffuse;
pub(crate) mod gather;
pub(crate) mod hysteresis;
pub(crate) mod kmeans;
pub(crate) mod lab;
pub(crate) mod local_means;
pub(crate) mod map;
pub(crate) mod pixels;
pub(crate) mod polynomial;
pub(crate) mod quadrature;
pub(crate) mod reduce;
pub(crate) mod refold;
pub(crate) mod regional;
pub(crate) mod resize;
pub(crate) mod reversible;
pub(crate) mod separable;
pub(crate) mod sparse;
pub(crate) mod tabulate;
pub(crate) mod window;
