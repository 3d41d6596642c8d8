//! NVRTC, NVIDIA's run-time compiler.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::fmt::{self, Display};

use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::sys;
use subband_backend::{Error, Result};

fn failure(error: NvrtcError) -> Error {
    Error::Device(format!("NVRTC failed: {:?}", error.0))
}

/// cudarc panics on a missing library or symbol, so this comes before any other call.
pub(crate) fn version() -> Result<(i32, i32)> {
    const REMEDY: &str = "install CUDA 12 or later, or `pip install nvidia-cuda-nvrtc` and put its lib folder on the library path";
    // SAFETY: this only tries to load NVIDIA's library, whose initialisers are harmless.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::Unavailable(format!("NVRTC (libnvrtc) was not found: {REMEDY}")));
    }
    let (mut major, mut minor) = (0, 0);
    // SAFETY: the pointers are valid, and every NVRTC has this symbol.
    unsafe { sys::nvrtcVersion(&mut major, &mut minor) }.result().map_err(failure)?;
    if major < 12 {
        return Err(Error::Unavailable(format!("NVRTC {major}.{minor} is too old: {REMEDY}")));
    }
    Ok((major, minor))
}

/// NVRTC, set up for one GPU. It displays as everything that its output depends on but the source.
pub(crate) struct Compiler {
    version: (i32, i32),
    options: Vec<String>,
    /// Machine code, unless the GPU is newer than NVRTC and the driver has to finish from PTX.
    native: bool,
}

impl Compiler {
    pub fn new(architecture: u32) -> Result<Self> {
        let version = version()?;
        let mut count = 0;
        // SAFETY: the pointer is valid.
        unsafe { sys::nvrtcGetNumSupportedArchs(&mut count) }.result().map_err(failure)?;
        let mut supported = vec![0; count as usize];
        // SAFETY: there is room for the count just given.
        unsafe { sys::nvrtcGetSupportedArchs(supported.as_mut_ptr()) }.result().map_err(failure)?;
        let nearest = supported
            .into_iter()
            .map(|known| known as u32)
            .filter(|&known| known <= architecture)
            .max()
            .ok_or_else(|| {
                Error::Unavailable(format!(
                    "NVRTC {}.{} no longer supports this GPU (sm_{architecture}): install NVRTC 12",
                    version.0, version.1
                ))
            })?;
        let native = nearest == architecture;
        let target =
            format!("--gpu-architecture={}_{nearest}", if native { "sm" } else { "compute" });
        Ok(Self {
            version,
            options: vec![
                target,
                "--std=c++17".into(),
                "--device-as-default-execution-space".into(),
            ],
            native,
        })
    }

    pub fn compile(&self, source: &str) -> Result<Vec<u8>> {
        let source = CString::new(source).map_err(|error| Error::Device(error.to_string()))?;
        let program = result::create_program(&source, None).map_err(failure)?;
        // SAFETY: the program is alive until the last line, and is destroyed once.
        unsafe {
            let binary = self.build(program);
            result::destroy_program(program).map_err(failure)?;
            binary
        }
    }

    /// # Safety
    /// `program` is alive.
    unsafe fn build(&self, program: sys::nvrtcProgram) -> Result<Vec<u8>> {
        // SAFETY: the caller's, and each buffer has the size that NVRTC asked for.
        unsafe {
            if let Err(error) = result::compile_program(program, &self.options) {
                let log = result::get_program_log(program).map_err(failure)?;
                return Err(Error::Device(format!(
                    "{}: {}",
                    failure(error),
                    CStr::from_ptr(log.as_ptr()).to_string_lossy()
                )));
            }
            if !self.native {
                let ptx = result::get_ptx(program).map_err(failure)?;
                return Ok(CStr::from_ptr(ptx.as_ptr()).to_bytes_with_nul().to_vec());
            }
            let mut bytes = 0;
            sys::nvrtcGetCUBINSize(program, &mut bytes).result().map_err(failure)?;
            let mut cubin = vec![0u8; bytes];
            sys::nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast()).result().map_err(failure)?;
            Ok(cubin)
        }
    }
}

impl Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NVRTC {}.{} ({})", self.version.0, self.version.1, self.options.join(" "))
    }
}
