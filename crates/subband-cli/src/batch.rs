//! Which files a command reads, what it calls their results, and going on after a bad one.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use subband::Error;

use crate::{Failure, say};

pub struct Batch {
    items: Vec<Item>,
    /// Whether outputs name folders.
    several: bool,
    /// Canonical, so that no output can replace one.
    inputs: HashSet<PathBuf>,
}

pub struct Item {
    pub input: PathBuf,
    /// Distinct within the batch.
    stem: OsString,
}

impl Batch {
    /// A folder stands for those of its files that have one of `extensions`.
    pub fn new(arguments: &[PathBuf], extensions: &[&str]) -> Result<Self, Failure> {
        let mut files = Vec::new();
        for argument in arguments {
            if !argument.exists() && argument.to_string_lossy().parse::<u8>().is_ok() {
                return Err(Failure::Usage(format!(
                    "there is no file {}: a list of numbers takes commas, as in 4,3,2",
                    argument.display()
                )));
            }
            files.extend(if argument.is_dir() {
                list(argument, extensions)?
            } else {
                vec![argument.clone()]
            });
        }
        let inputs = files.iter().filter_map(|file| file.canonicalize().ok()).collect();
        let several = arguments.len() > 1 || arguments.iter().any(|argument| argument.is_dir());
        let items = stems(&files)
            .into_iter()
            .zip(files)
            .map(|(stem, input)| Item { input, stem })
            .collect();
        Ok(Self { items, several, inputs })
    }

    /// Also keeps outputs from replacing `file`.
    pub fn sparing(mut self, file: Option<&Path>) -> Self {
        self.inputs.extend(file.and_then(|file| file.canonicalize().ok()));
        self
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Makes sure that `output` can take the results, before any is computed. `check` judges the
    /// name of a single file.
    pub fn prepare(
        &self,
        output: &Path,
        check: impl Fn(&Path) -> subband::Result<()>,
    ) -> Result<(), Failure> {
        if !self.is_folder(output) {
            check(output).map_err(Failure::usage)?;
            return match output
                .parent()
                .filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir())
            {
                Some(folder) => Err(Error::File(
                    output.to_owned(),
                    format!("there is no folder {}", folder.display()),
                )
                .into()),
                None => Ok(()),
            };
        }
        if !output.is_dir() && check(output).is_ok() {
            return Err(Failure::Usage(format!(
                "{}: a batch needs a folder for its output, not a file",
                output.display()
            )));
        }
        Ok(std::fs::create_dir_all(output)
            .map_err(|error| Error::File(output.to_owned(), error.to_string()))?)
    }

    fn is_folder(&self, output: &Path) -> bool {
        self.several
            || output.is_dir()
            || output.to_string_lossy().ends_with(std::path::is_separator)
    }

    /// Where `item`'s result goes. `extension` is used if `output` is a folder.
    pub fn target(&self, item: &Item, output: &Path, extension: &str) -> subband::Result<PathBuf> {
        let name = [&item.stem, OsStr::new(extension)].join(OsStr::new("."));
        let path = if self.is_folder(output) { output.join(name) } else { output.to_owned() };
        if path.canonicalize().is_ok_and(|path| self.inputs.contains(&path)) {
            return Err(Error::File(path, "it is an input, and will not be overwritten".into()));
        }
        Ok(path)
    }

    /// [`Self::target`], if `output` was asked for.
    pub fn optional_target(
        &self,
        item: &Item,
        output: &Option<PathBuf>,
        extension: &str,
    ) -> subband::Result<Option<PathBuf>> {
        output.as_ref().map(|output| self.target(item, output, extension)).transpose()
    }

    /// Runs `job` on each item. One that fails is reported, and the rest still run.
    pub fn run(&self, mut job: impl FnMut(&Item) -> subband::Result<()>) -> Result<(), Failure> {
        let mut failed = 0;
        for item in &self.items {
            let message = match job(item) {
                Ok(()) => continue,
                Err(error @ Error::Unavailable(_)) => return Err(error.into()),
                Err(error @ Error::File(..)) => error.to_string(),
                Err(error) => format!("{}: {error}", item.input.display()),
            };
            if !self.several {
                return Err(Failure::Job(message));
            }
            say(format_args!("error: {message}"));
            failed += 1;
        }
        if failed == 0 {
            Ok(())
        } else {
            Err(Failure::Job(format!("{failed} of {} files failed", self.len())))
        }
    }
}

fn list(folder: &Path, extensions: &[&str]) -> subband::Result<Vec<PathBuf>> {
    let fault = |why: String| Error::File(folder.to_owned(), why);
    let entries =
        folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(|error| fault(error.to_string()))?;
    files.retain(|file| {
        !file.is_dir() && !file.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
    });
    let all = files.len();
    files.retain(|file| has_extension(file, extensions));
    let kinds = extensions.join(", .");
    if files.is_empty() {
        return Err(fault(format!("the folder has no .{kinds} file")));
    }
    if files.len() < all {
        say(format_args!(
            "note: {} of the files in {} are not .{kinds}, and are left out",
            all - files.len(),
            folder.display()
        ));
    }
    files.sort();
    Ok(files)
}

/// Each file's stem. Equal ones keep their extension, and get a number if that is not enough.
/// Case is ignored, as some file systems do.
fn stems(files: &[PathBuf]) -> Vec<OsString> {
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

/// Case does not matter.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|found| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

pub fn check_table_path(path: &Path) -> subband::Result<()> {
    if has_extension(path, &["csv"]) {
        return Ok(());
    }
    Err(Error::File(path.to_owned(), "a table's name must end in .csv".into()))
}

/// The outputs that were asked for, for a summary.
pub fn listed(paths: [&Option<PathBuf>; 2]) -> String {
    Vec::from_iter(paths.into_iter().flatten().map(|path| path.display().to_string())).join(", ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn equal_stems_do_not_collide() {
        let files = ["a.png", "A.tif", "x/b.png", "y/b.png", "c.d.png"].map(Into::into);
        assert_eq!(super::stems(&files), ["a.png", "A.tif", "b.png", "b.png-2", "c.d"]);
    }
}
