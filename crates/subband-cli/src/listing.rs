//! The files of a folder, and distinct names for their results.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use subband::Error;

use crate::say;

/// What a command takes from a folder.
#[derive(Clone, Copy)]
pub struct Kind {
    pub name: &'static str,
    pub admits: fn(&Path) -> bool,
}

pub fn list(folder: &Path, Kind { name, admits }: Kind) -> subband::Result<Vec<PathBuf>> {
    let fault = |why: String| Error::file(folder, why);
    let entries =
        folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(|error| fault(error.to_string()))?;
    files.retain(|file| {
        !file.is_dir() && !file.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
    });
    let all = files.len();
    files.retain(|file| admits(file));
    if files.is_empty() {
        return Err(fault(format!("the folder has no {name}")));
    }
    if files.len() < all {
        say(format_args!(
            "note: {} of the files in {} are not {name}s, and are left out",
            all - files.len(),
            folder.display()
        ));
    }
    files.sort();
    Ok(files)
}

/// Each file's stem. Equal ones keep their extension, and get a number if that is not enough.
/// Case is ignored, as some file systems do.
pub fn stems(files: &[PathBuf]) -> Vec<OsString> {
    let key = |name: &OsStr| name.to_string_lossy().to_lowercase();
    let mut counts = HashMap::<String, usize>::new();
    for file in files {
        *counts.entry(key(file.file_stem().unwrap_or_default())).or_default() += 1;
    }
    let mut taken = HashSet::new();
    let distinct = |file: &PathBuf| {
        let stem = file.file_stem().unwrap_or_default();
        let base =
            if counts[&key(stem)] == 1 { stem } else { file.file_name().unwrap_or_default() };
        let mut name = base.to_owned();
        for number in 2.. {
            if taken.insert(key(&name)) {
                break;
            }
            name = [base, OsStr::new(&number.to_string())].join(OsStr::new("-"));
        }
        name
    };
    files.iter().map(distinct).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn equal_stems_do_not_collide() {
        let files = ["a.png", "A.tif", "x/b.png", "y/b.png", "c.d.png"].map(Into::into);
        assert_eq!(super::stems(&files), ["a.png", "A.tif", "b.png", "b.png-2", "c.d"]);
    }
}
