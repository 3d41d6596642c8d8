//! Which files a command may write: none that would cost the user an input, another output, or a file of their own.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use subband::{Error, Result, io};

use crate::files::{DESCRIPTOR_COLUMNS, POINT_COLUMNS, has_extension};

pub struct Outputs {
    /// Each by its [`place`].
    inputs: HashSet<PathBuf>,
    /// The outputs so far, each by its place and with the name that it was given.
    claimed: Mutex<HashMap<PathBuf, PathBuf>>,
    overwrite: bool,
    /// Whether there are several inputs, so that outputs name folders.
    pub several: bool,
}

/// One spelling for all the names of a file, even if it does not exist yet.
fn place(path: &Path) -> PathBuf {
    // The bound ends a circle of links.
    let links = std::iter::successors(Some(path.to_owned()), |link| {
        Some(link.parent()?.join(link.read_link().ok()?))
    });
    let end = links.take(40).last().unwrap_or_default();
    let folder = end
        .parent()
        .map(|folder| Path::new(".").join(folder))
        .and_then(|folder| folder.canonicalize().ok());
    let place = folder.zip(end.file_name()).map_or(end.clone(), |(folder, name)| folder.join(name));
    // These systems usually ignore case.
    if cfg!(any(windows, target_os = "macos")) {
        place.to_string_lossy().to_lowercase().into()
    } else {
        place
    }
}

/// A table has no room for a signature, so it is known by its first line.
fn is_own(path: &Path) -> bool {
    if !has_extension(path, &["csv"]) {
        return io::signature(path).is_some();
    }
    let mut line = String::new();
    let read = std::fs::File::open(path)
        .and_then(|file| BufReader::new(file.take(256)).read_line(&mut line));
    read.is_ok()
        && [&POINT_COLUMNS[..], &DESCRIPTOR_COLUMNS]
            .iter()
            .any(|names| line == names.join(",") + "\n")
}

impl Outputs {
    pub fn new(overwrite: bool, several: bool) -> Self {
        Self { inputs: HashSet::new(), claimed: Mutex::default(), overwrite, several }
    }

    pub fn spare(&mut self, input: &Path) {
        self.inputs.insert(place(input));
    }

    pub fn release(&mut self, input: &Path) {
        self.inputs.remove(&place(input));
    }

    pub fn is_folder(&self, output: &Path) -> bool {
        self.several
            || output.is_dir()
            || output.to_string_lossy().ends_with(std::path::is_separator)
    }

    /// Takes `path` for a result, beside the `siblings` of the same job. A name that the user has not `typed` may replace only subband's own file.
    pub fn claim(&self, path: &Path, siblings: &[PathBuf], typed: bool) -> Result<()> {
        let place = place(path);
        if self.inputs.contains(&place) {
            return Err(Error::file(path, "it is an input, and will not be overwritten"));
        }
        io::check_replaceable(path)?;
        let linked =
            siblings.iter().find(|other| same_file::is_same_file(other, path).unwrap_or(false));
        let mut claimed = self.claimed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(other) = claimed.get(&place).or(linked) {
            let why = format!(
                "it is the same file as the output {}: each needs a name of its own",
                other.display()
            );
            return Err(Error::file(path, why));
        }
        if !typed && !self.overwrite && path.exists() && !is_own(path) {
            return Err(Error::file(
                path,
                "subband did not write this file: choose another folder, or give --overwrite",
            ));
        }
        claimed.insert(place, path.to_owned());
        Ok(())
    }

    /// Gives up the outputs of a job that may run again.
    pub fn unclaim(&self, paths: &[PathBuf]) {
        let mut claimed = self.claimed.lock().unwrap_or_else(PoisonError::into_inner);
        paths.iter().for_each(|path| drop(claimed.remove(&place(path))));
    }
}
