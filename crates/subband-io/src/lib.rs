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

mod cells;
mod checks;
mod coefficients;
mod draft;
mod file;
mod labels;
mod mat;
mod meta;
mod mosaic;
mod npy;
mod npz;
mod origin;
mod parameters;
mod picture;
mod raw;
mod read;
mod rows;
mod signature;
mod spool;
mod table;
mod unnamed;
mod write;

pub use coefficients::{CoefficientFile, write_coefficients};
pub use draft::check_replaceable;
pub use labels::{check_labels_path, write_labels};
pub use mosaic::write_mosaic;
pub use origin::{Channels, Origin, SampleType};
pub use picture::Picture;
pub use read::{read, read_gray};
#[doc(hidden)]
pub use table::write_table;
pub use write::{Written, check_picture_path, write};
#[doc(hidden)]
pub use {
    draft::{Draft, abandon_drafts, drafting},
    meta::{describe, described},
    mosaic::mosaic,
    read::is_picture,
    rows::RowReader,
    signature::signature,
    spool::{Spool, between},
};
