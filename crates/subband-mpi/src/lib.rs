//! subband on the ranks of an MPI communicator: one image in strips, or many jobs as ranks come free.
//!
//! ```
//! use subband::ndarray::Array2;
//! use subband::{DeviceId, Dwt, Layout};
//! use subband_mpi::Cluster;
//!
//! let universe = subband_mpi::mpi::initialize().expect("MPI starts once");
//! let mut cluster = Cluster::new(&universe.world());
//! let device = cluster.selector().with_device(DeviceId::Cpu).open()?.device;
//!
//! // Every rank makes the same calls, and only rank 0 has the data.
//! let layout = Layout::new(Dwt::new("db4".parse()?, 3), (2000, 300))?;
//! let image = cluster.leads().then(|| Array2::<f32>::ones((2000, 300)));
//! let coefficients = cluster.forward(&device, &layout, image.as_deref())?;
//! if let Some(picture) = cluster.inverse(&device, &layout, coefficients.as_ref())? {
//!     assert!((picture[[1000, 7]] - 1.0).abs() < 1e-5);
//! }
//! # Ok::<(), subband::Error>(())
//! ```

mod cluster;
mod messages;
#[cfg(test)]
mod tests;
mod work_queue;
mod workers;

pub use cluster::Cluster;
pub use mpi;
pub use workers::Times;
