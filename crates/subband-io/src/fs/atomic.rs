//! All-or-nothing writes: a file takes its name only once it is whole and on the disk.

use std::fs::File;
use std::io::{BufWriter, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use subband_backend::Result;

use crate::fs::file::{Fault, about};
use crate::fs::signature;
use crate::fs::unnamed;

/// A file that takes its name only when it is [committed](Self::commit). Dropping it leaves nothing behind.
#[derive(Debug)]
pub struct AtomicFile {
    /// As the caller gave it, for errors.
    shown: PathBuf,
    path: PathBuf,
    file: File,
    /// Only on a file system that has no unnamed files.
    name: Option<Temporary>,
}

/// The temporary names that exist now, so that a process that is told to end can remove them.
static TEMPORARIES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn temporaries() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMPORARIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every unfinished file, and calls `end` before another can be made. It is for a handler of Ctrl-C.
pub fn abandon_unfinished_files(end: impl FnOnce()) {
    let mut names = temporaries();
    names.drain(..).for_each(|name| drop(std::fs::remove_file(name)));
    end();
}

/// A hidden name in an output's folder. Dropping it removes what still has that name.
#[derive(Debug)]
struct Temporary(PathBuf);

impl Temporary {
    fn make<R>(
        folder: &Path,
        make: impl FnMut(&Path) -> std::io::Result<R>,
    ) -> Result<(R, Self), Fault> {
        let mut names = temporaries();
        let (made, name) = tempfile::Builder::new()
            .prefix(".subband-")
            .make_in(folder, make)?
            .keep()
            .map_err(|error| error.error)?;
        names.push(name.clone());
        Ok((made, Self(name)))
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
        temporaries().retain(|name| *name != self.0);
    }
}

/// Checks that a result may take the place of `path`: it is not there, or it is a file that may be written.
///
/// A rename would replace a read-only file without a word.
pub fn check_replaceable(path: impl AsRef<Path>) -> Result<()> {
    about(path.as_ref(), || replaceable(path.as_ref()))
}

fn replaceable(path: &Path) -> Result<(), Fault> {
    let Ok(metadata) = path.metadata() else { return Ok(()) };
    if !metadata.is_file() {
        return Err("it exists and is not a regular file".into());
    }
    // The first test also holds the superuser back, and the second covers other people's files.
    let denied = |error: std::io::Error| error.kind() == ErrorKind::PermissionDenied;
    if metadata.permissions().readonly()
        || File::options().append(true).open(path).is_err_and(denied)
    {
        return Err("it is read-only, and will not be replaced".into());
    }
    Ok(())
}

impl AtomicFile {
    /// Starts a file that is to replace `path`.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        about(path.as_ref(), || Self::beside(path.as_ref()))
    }

    /// The open file.
    pub fn as_file(&self) -> &File {
        &self.file
    }

    /// Has `write` write to it through a buffer.
    pub(crate) fn buffered<T>(
        &self,
        write: impl FnOnce(&mut BufWriter<&File>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut writer = BufWriter::with_capacity(1 << 16, &self.file);
        let result = write(&mut writer)?;
        writer.into_inner().map_err(|error| error.into_error())?;
        Ok(result)
    }

    /// Writes bytes that will not change again. The disk starts to take them while the next are made.
    pub(crate) fn write_final(&self, offset: u64, data: &[u8]) -> std::io::Result<()> {
        (&self.file).seek(SeekFrom::Start(offset))?;
        (&self.file).write_all(data)?;
        // This hint starts the write-back and drops no page that is still to be written. Small pieces are left to gather.
        #[cfg(target_os = "linux")]
        if data.len() >= 512 << 10 {
            let length = std::num::NonZero::new(data.len() as u64);
            let _ = rustix::fs::fadvise(&self.file, offset, length, rustix::fs::Advice::DontNeed);
        }
        Ok(())
    }

    fn beside(shown: &Path) -> Result<Self, Fault> {
        // A link keeps pointing at its file.
        let path = shown.canonicalize().unwrap_or_else(|_| shown.to_owned());
        replaceable(&path)?;
        let folder = folder_of(&path)?;
        // Made as any file is, so that the umask decides who may read it.
        let (file, name) = match unnamed::create(folder) {
            Some(file) => (file, None),
            None => {
                let (file, name) = Temporary::make(folder, |path| File::create_new(path))?;
                (file, Some(name))
            }
        };
        if let Ok(old) = path.metadata() {
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { shown: shown.to_owned(), path, file, name })
    }

    /// Marks it as the command's own, with a `fingerprint` of what it was made from, which may be empty.
    pub fn sign(&self, fingerprint: &str) -> Result<()> {
        about(&self.shown, || signature::append(&self.file, &self.shown, fingerprint))
    }

    /// Waits for the disk, and moves the file to its place.
    pub fn commit(self) -> Result<()> {
        let Self { shown, path, file, name } = self;
        about(&shown, || {
            file.sync_all()?;
            let name = match name {
                Some(name) => name,
                None => Temporary::make(folder_of(&path)?, |path| unnamed::link(&file, path))?.1,
            };
            Ok(std::fs::rename(&name.0, &path)?)
        })
    }
}

fn folder_of(path: &Path) -> Result<&Path, Fault> {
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
    fn a_file_changes_nothing_until_it_is_committed() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["kept", "dropped", "blocked"].map(|name| folder.path().join(name));
        std::fs::write(&paths[0], b"old").unwrap();
        let [kept, dropped, blocked] =
            paths.each_ref().map(|path| AtomicFile::create(path).unwrap());
        kept.as_file().write_all(b"new").unwrap();
        assert_eq!(std::fs::read(&paths[0]).unwrap(), b"old");

        kept.commit().unwrap();
        drop(dropped);
        std::fs::create_dir(&paths[2]).unwrap();
        assert!(blocked.commit().unwrap_err().to_string().contains("blocked"));
        assert_eq!(std::fs::read(&paths[0]).unwrap(), b"new");
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);

        // As on a file system that has no unnamed files. This shares a test, since it abandons all of a process's files.
        let (_, name) = Temporary::make(folder.path(), |path| File::create_new(path)).unwrap();
        assert!(name.0.exists());
        abandon_unfinished_files(|| assert_eq!(folder.path().read_dir().unwrap().count(), 2));
    }
}
