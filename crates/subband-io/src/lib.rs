//! Images (PNG, JPEG, TIFF, NIfTI, DICOM, BMP, WebP, PNM and `.npy`) and coefficient files (`.npz` and `.mat`).
//!
//! Samples keep the units of their file, and a file is written whole or not at all.
//!
//! ```
//! use subband_io::Origin;
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("ramp.png");
//! let ramp = ndarray::Array2::from_shape_fn((4, 6), |(r, c)| (10 * r + c) as f32);
//! subband_io::write(&path, &ramp, &Origin::default())?;
//! assert_eq!(subband_io::read_gray::<f32>(&path)?, ramp);
//! # Ok::<(), subband_backend::Error>(())
//! ```

mod coefficients;
mod formats;
mod fs;
mod picture;
mod sink;
mod store;

pub use coefficients::file::CoefficientFile;
#[doc(hidden)]
pub use coefficients::meta::{describe, described};
pub use coefficients::mosaic::mosaic;
pub use fs::atomic::{AtomicFile, abandon_unfinished_files, check_replaceable};
pub use fs::signature::signature;
pub use picture::file::{PictureFile, open, working_bytes};
pub use picture::read::{has_dicom, is_picture, read, read_gray};
pub use picture::whole::Picture;
pub use picture::write::format::{WRITTEN_TYPES, extension};
pub use picture::write::written::Written;
pub use sink::{
    FileSink, check_labels_path, check_picture_path, create, create_labels, create_mosaic,
};
pub use store::{
    write, write_coefficients, write_labels, write_mosaic, write_series, write_slices,
};
pub use subband_backend::{Channels, Origin, SampleType};
