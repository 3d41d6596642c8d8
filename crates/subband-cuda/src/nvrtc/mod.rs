//! NVRTC, NVIDIA's run-time compiler, and which installed copy suits a driver and a GPU.

mod library;

use std::fmt::{self, Display};

use subband_backend::{Error, Result};

pub(crate) use self::library::Version;
use self::library::{Nvrtc, Product, installed};

/// Pascal, the GTX 10 series.
const OLDEST_ARCHITECTURE: u32 = 60;
/// Turing is the oldest that NVRTC 13 compiles for.
const OLDEST_FOR_13: u32 = 75;

/// NVRTC, set up for one GPU. It displays as everything that its output depends on but the source.
pub(crate) struct Compiler {
    nvrtc: &'static Nvrtc,
    options: Vec<String>,
    /// Machine code, unless the GPU is newer than NVRTC and the driver has to finish from PTX.
    product: Product,
}

/// What a copy of `version` would compile for, or why it does not suit.
fn target(
    version: Version,
    supported: &[u32],
    driver: Version,
    gpu: u32,
) -> Result<u32, &'static str> {
    if version.0 < 12 {
        return Err("is too old");
    }
    let nearest = supported.iter().copied().filter(|&known| known <= gpu).max();
    match nearest.ok_or("no longer supports this GPU")? {
        // A driver loads machine code from any copy of its major version, but PTX from none that is newer than itself.
        nearest if version.0 > driver.0 || (nearest != gpu && version > driver) => {
            Err("is too new for the driver")
        }
        nearest => Ok(nearest),
    }
}

impl Compiler {
    /// With the newest copy that suits `driver` and a GPU of `architecture`, such as 90.
    pub fn new(architecture: u32, driver: Version) -> Result<Self> {
        if architecture < OLDEST_ARCHITECTURE {
            return Err(Error::Unavailable(format!(
                "this GPU (sm_{architecture}) is older than sm_{OLDEST_ARCHITECTURE}, which the kernels need"
            )));
        }
        let mut reasons = Vec::new();
        for nvrtc in installed() {
            let (major, minor) = nvrtc.version;
            match target(nvrtc.version, &nvrtc.architectures, driver, architecture) {
                Ok(nearest) => return Ok(Self::with(nvrtc, nearest, nearest == architecture)),
                Err(why) => reasons.push(format!("NVRTC {major}.{minor} {why}")),
            }
        }
        if reasons.is_empty() {
            reasons.push("NVRTC (libnvrtc) was not found".into());
        }
        let package = if driver.0 < 13 || architecture < OLDEST_FOR_13 {
            "nvidia-cuda-nvrtc-cu12"
        } else {
            "nvidia-cuda-nvrtc"
        };
        Err(Error::Unavailable(format!(
            "{}: for sm_{architecture}, `pip install {package}` and put its lib folder on the library path",
            reasons.join(", and ")
        )))
    }

    fn with(nvrtc: &'static Nvrtc, architecture: u32, native: bool) -> Self {
        let (kind, product) =
            if native { ("sm", Product::Cubin) } else { ("compute", Product::Ptx) };
        let options = vec![
            format!("--gpu-architecture={kind}_{architecture}"),
            "--std=c++17".into(),
            "--device-as-default-execution-space".into(),
        ];
        Self { nvrtc, options, product }
    }

    pub fn compile(&self, source: &str) -> Result<Vec<u8>> {
        self.nvrtc.compile(source, &self.options, self.product)
    }
}

impl Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (major, minor) = self.nvrtc.version;
        write!(f, "NVRTC {major}.{minor} ({})", self.options.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::target;

    #[test]
    fn a_copy_must_suit_both_the_driver_and_the_gpu() {
        let (twelve, thirteen) = (&[50, 60, 61, 75, 90][..], &[75, 90, 120][..]);
        assert_eq!(target((11, 8), twelve, (13, 0), 75), Err("is too old"));
        assert_eq!(target((13, 0), thirteen, (13, 0), 61), Err("no longer supports this GPU"));
        assert_eq!(target((13, 0), thirteen, (12, 8), 90), Err("is too new for the driver"));
        assert_eq!(target((12, 9), twelve, (13, 0), 61), Ok(61));
        assert_eq!(target((12, 9), twelve, (12, 2), 90), Ok(90));
        assert_eq!(target((12, 4), twelve, (12, 8), 120), Ok(90));
        assert_eq!(target((12, 9), twelve, (12, 8), 120), Err("is too new for the driver"));
    }
}
