use std::path::{Path, PathBuf};
use std::process::Command;

use subband::io::{self, CoefficientFile};
use subband::ndarray::{Array2, ArrayD};
use tempfile::TempDir;

const DATASETS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../datasets");

/// A folder to work in, which holds `camera.png` and `coffee.png`.
pub struct TestDir(TempDir);

impl TestDir {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        for name in ["camera.png", "coffee.png"] {
            std::fs::copy(Path::new(DATASETS).join(name), folder.path().join(name)).unwrap();
        }
        Self(folder)
    }

    pub fn dataset(name: &str) -> Array2<f32> {
        io::read_gray(format!("{DATASETS}/{name}.png")).unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_subband"));
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command
    }

    /// Checks the exit status, and returns all that was printed.
    pub fn run(&self, status: i32, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "subband {arguments}: {printed}");
        printed
    }

    pub fn picture(&self, name: &str) -> ArrayD<f64> {
        io::read(self.path(name)).unwrap().into_array().unwrap()
    }

    pub fn coefficients(&self, name: &str) -> CoefficientFile {
        CoefficientFile::open(self.path(name)).unwrap()
    }

    pub fn files(&self, folder: &str) -> Vec<String> {
        let entries = self.path(folder).read_dir().unwrap();
        let mut names: Vec<String> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}
