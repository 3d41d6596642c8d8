//! Pictures (PNG, JPEG, TIFF, DICOM, BMP, WebP, PNM and `.npy`) and coefficient files (`.npz` and `.mat`).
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
mod rows;
mod spool;
mod table;

pub use coefficients::mosaic::write_mosaic;
pub use coefficients::reader::{CoefficientFile, write_coefficients};
pub use fs::atomic::check_replaceable;
pub use picture::decode::Picture;
pub use picture::labels::{check_labels_path, write_labels};
pub use picture::origin::{Channels, Origin, SampleType};
pub use picture::read::{read, read_gray};
pub use picture::write::{Written, check_picture_path, write};
#[doc(hidden)]
pub use table::write_table;
#[doc(hidden)]
pub use {
    coefficients::meta::{describe, described},
    coefficients::mosaic::mosaic,
    fs::atomic::{AtomicFile, abandon_drafts, drafting},
    fs::signature::signature,
    picture::read::is_picture,
    rows::RowReader,
    spool::{Spool, between},
};
