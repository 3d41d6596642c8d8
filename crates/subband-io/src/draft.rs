//! All-or-nothing writes: a file takes its name only once it is whole and on the disk.

use std::cell::RefCell;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use subband_backend::Result;
use tempfile::TempPath;

use crate::file::{Fault, about};
use crate::unnamed;

thread_local! {
    /// There while [`drafting`] runs.
    static HELD: RefCell<Option<Vec<Draft>>> = const { RefCell::new(None) };
}

/// A file beside its place. Dropping it leaves nothing behind.
pub struct Draft {
    /// As the caller gave it, for errors.
    shown: PathBuf,
    path: PathBuf,
    file: File,
    /// Only on a file system that has no unnamed files.
    name: Option<TempPath>,
}

/// Runs `job`, and returns the files that it wrote as drafts, so that another thread can wait for the disk.
pub fn drafting<R>(job: impl FnOnce() -> R) -> (R, Vec<Draft>) {
    let outer = HELD.replace(Some(Vec::new()));
    let result = job();
    (result, HELD.replace(outer).unwrap_or_default())
}

/// Writes beside `path`, and moves the result there only once it is complete.
pub(crate) fn replace<T>(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<T, Fault>,
) -> Result<T> {
    let (draft, result) = about(path, || {
        let draft = Draft::create(path)?;
        let mut writer = BufWriter::with_capacity(1 << 16, &draft.file);
        let result = write(&mut writer)?;
        writer.into_inner().map_err(|error| error.into_error())?;
        Ok((draft, result))
    })?;
    HELD.with_borrow_mut(|held| match held {
        Some(held) => {
            held.push(draft);
            Ok(result)
        }
        None => draft.finish().map(|()| result),
    })
}

fn names() -> tempfile::Builder<'static, 'static> {
    let mut names = tempfile::Builder::new();
    names.prefix(".subband-");
    names
}

impl Draft {
    fn create(shown: &Path) -> Result<Self, Fault> {
        // A link keeps pointing at its file.
        let path = shown.canonicalize().unwrap_or_else(|_| shown.to_owned());
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err("it exists and is not a regular file".into());
        }
        let folder = folder_of(&path)?;
        // Made as any file is, so that the umask decides who may read it.
        let (file, name) = match unnamed::create(folder) {
            Some(file) => (file, None),
            None => {
                let (file, name) =
                    names().make_in(folder, |path| File::create_new(path))?.into_parts();
                (file, Some(name))
            }
        };
        if let Ok(old) = path.metadata() {
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { shown: shown.to_owned(), path, file, name })
    }

    /// Waits for the disk, and moves the file to its place.
    pub fn finish(self) -> Result<()> {
        let Self { shown, path, file, name } = self;
        about(&shown, || {
            file.sync_all()?;
            let name = match name {
                Some(name) => name,
                None => names()
                    .make_in(folder_of(&path)?, |path| unnamed::link(&file, path))?
                    .into_temp_path(),
            };
            Ok(name.persist(&path).map_err(|error| error.error)?)
        })
    }
}

pub(crate) fn folder_of(path: &Path) -> Result<&Path, Fault> {
    match path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")) {
        folder if folder.is_dir() => Ok(folder),
        folder => Err(format!("there is no folder {}", folder.display()).into()),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_draft_changes_nothing_until_it_is_finished() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["kept", "dropped", "blocked"].map(|name| folder.path().join(name));
        let write = |path: &PathBuf, text: &[u8]| replace(path, |to| Ok(to.write_all(text)?));
        write(&paths[0], b"old").unwrap();
        let (result, drafts) = drafting(|| paths.iter().try_for_each(|path| write(path, b"new")));
        assert_eq!((result, std::fs::read(&paths[0]).unwrap()), (Ok(()), b"old".into()));

        let Ok([kept, dropped, blocked]) = <[Draft; 3]>::try_from(drafts) else { panic!() };
        kept.finish().unwrap();
        drop(dropped);
        std::fs::create_dir(&paths[2]).unwrap();
        assert!(blocked.finish().unwrap_err().to_string().contains("blocked"));
        assert_eq!(std::fs::read(&paths[0]).unwrap(), b"new");
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }
}
