//! Compiled kernels on disk. A cache that is missing, read-only or corrupt only costs time.

use std::io::Write;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use subband_backend::Result;

const DIGEST_BYTES: usize = 32;

pub(crate) struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    pub fn for_user() -> Self {
        let folder = match std::env::var_os("SUBBAND_CACHE_DIR") {
            Some(chosen) => Some(PathBuf::from(chosen)).filter(|path| !path.as_os_str().is_empty()),
            None => dirs::cache_dir().map(|folder| folder.join("subband")),
        };
        Self { folder }
    }

    pub fn get_or_make(
        &self,
        key: &[&str],
        make: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let Some(folder) = &self.folder else { return make() };
        let path = folder.join(format!("{:x}.kernel", Sha256::digest(key.join("\0"))));
        if let Some(binary) = read(&path) {
            return Ok(binary);
        }
        let binary = make()?;
        let _ = write(folder, &path, &binary);
        Ok(binary)
    }
}

/// The driver may crash on a damaged binary, so each file ends with a digest of the rest.
fn read(path: &Path) -> Option<Vec<u8>> {
    let mut binary = std::fs::read(path).ok()?;
    let digest = binary.split_off(binary.len().checked_sub(DIGEST_BYTES)?);
    (Sha256::digest(&binary)[..] == digest).then_some(binary)
}

fn write(folder: &Path, path: &Path, binary: &[u8]) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(binary)?;
    file.write_all(&Sha256::digest(binary))?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_reused_until_it_is_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: Some(folder.path().join("kernels")) };
        let get =
            |key, fresh: &[u8]| cache.get_or_make(&["nvrtc", key], || Ok(fresh.to_vec())).unwrap();
        assert_eq!(get("a", b"first"), b"first");
        assert_eq!(get("a", b"second"), b"first");

        let entry =
            folder.path().join("kernels").read_dir().unwrap().next().unwrap().unwrap().path();
        for damage in [&b""[..], &[7; 100]] {
            std::fs::write(&entry, damage).unwrap();
            assert_eq!(get("a", b"mended"), b"mended");
            assert_eq!(get("a", b"unused"), b"mended");
        }
        assert_eq!(get("b", b"other"), b"other");
    }

    #[test]
    fn a_folder_that_cannot_be_made_is_passed_over() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = Cache { folder: Some(file.path().join("kernels")) };
        assert_eq!(cache.get_or_make(&["a"], || Ok(vec![1])), Ok(vec![1]));
    }
}
