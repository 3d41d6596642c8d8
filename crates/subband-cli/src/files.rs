//! The kinds of files that commands read and write.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use subband::io::{self, AtomicFile};
use subband::{Error, Result};

/// What a command takes from a folder.
#[derive(Clone, Copy)]
pub struct Kind {
    pub name: &'static str,
    pub admits: fn(&Path) -> bool,
}

pub const PICTURE_EXTENSIONS: &[&str] = &[
    "png", "jpg", "jpeg", "tif", "tiff", "npy", "nii", "dcm", "bmp", "webp", "pbm", "pgm", "ppm",
    "pnm",
];

/// DICOM files often have no extension. One that promises an image counts too, so that its fault is told.
pub const PICTURES: Kind = Kind {
    name: "image",
    admits: |path| {
        has_extension(path, PICTURE_EXTENSIONS)
            || (io::is_picture(path) && !path.ends_with("DICOMDIR"))
    },
};

pub const COEFFICIENTS: Kind =
    Kind { name: "coefficient file", admits: |path| has_extension(path, &["npz", "mat"]) };

pub const POINT_COLUMNS: [&str; 4] = ["plane", "row", "column", "strength"];
pub const DESCRIPTOR_COLUMNS: [&str; 6] =
    ["plane", "region", "scale", "orientation", "mean", "deviation"];

/// Case does not matter.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|found| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

pub fn check_picture_path(path: &Path) -> Result<()> {
    io::check_picture_path(path)
}

pub fn check_table_path(path: &Path) -> Result<()> {
    if has_extension(path, &["csv"]) {
        return Ok(());
    }
    Err(Error::file(path, "a table's name must end in .csv"))
}

/// Numbers as CSV, under a line with the names of the columns.
pub fn table<const N: usize>(
    path: &Path,
    columns: [&str; N],
    rows: impl Iterator<Item = [f64; N]>,
) -> Result<AtomicFile> {
    let file = AtomicFile::create(path)?;
    let write = || {
        let mut writer = BufWriter::new(file.as_file());
        writeln!(writer, "{}", columns.join(","))?;
        for row in rows {
            writeln!(writer, "{}", row.map(|number| number.to_string()).join(","))?;
        }
        writer.flush()
    };
    write().map_err(|error| Error::file(path, error))?;
    Ok(file)
}

/// The outputs that were asked for, for a summary.
pub fn listed(paths: [&Option<PathBuf>; 2]) -> String {
    Vec::from_iter(paths.into_iter().flatten().map(|path| path.display().to_string())).join(", ")
}
