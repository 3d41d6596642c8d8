//! One copy of NVRTC, as a library. cudarc's loader takes the first name that it finds, whatever the version.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use subband_backend::{Error, Result};

/// Major and minor.
pub(crate) type Version = (i32, i32);

type Program = *mut c_void;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type Get = unsafe extern "C" fn(Program, *mut u8) -> c_int;

const NAMES: &[&str] = if cfg!(windows) {
    &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"]
} else {
    &["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"]
};

/// Each copy that the system finds.
pub(super) fn installed() -> impl Iterator<Item = &'static Nvrtc> {
    static COPIES: [LazyLock<Option<Nvrtc>>; 3] = [
        LazyLock::new(|| Nvrtc::load(NAMES.first()?)),
        LazyLock::new(|| Nvrtc::load(NAMES.get(1)?)),
        LazyLock::new(|| Nvrtc::load(NAMES.get(2)?)),
    ];
    COPIES.iter().filter_map(|copy| copy.as_ref())
}

/// What a program gives back.
#[derive(Clone, Copy)]
pub(super) enum Product {
    Cubin,
    Ptx,
    Log,
}

pub(super) struct Nvrtc {
    pub version: Version,
    /// Such as 90. It is empty for a copy that is too old to say.
    pub architectures: Vec<u32>,
    library: libloading::Library,
}

fn checked(status: c_int) -> Result<()> {
    if status == 0 {
        Ok(())
    } else {
        Err(Error::Device(format!("NVRTC failed with status {status}")))
    }
}

impl Nvrtc {
    fn load(name: &str) -> Option<Self> {
        // SAFETY: this is NVIDIA's library, whose initialisers are harmless.
        let library = unsafe { libloading::Library::new(name) }.ok()?;
        let mut copy = Self { version: (0, 0), architectures: Vec::new(), library };
        // SAFETY: the type is that of nvrtc.h, and the pointers are valid.
        unsafe {
            let version = copy
                .symbol::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>("nvrtcVersion")
                .ok()?;
            checked(version(&mut copy.version.0, &mut copy.version.1)).ok()?;
        }
        copy.architectures = copy.supported().unwrap_or_default();
        Some(copy)
    }

    /// # Safety
    /// `F` is the type of the function `name`, which is not called once this copy is dropped.
    unsafe fn symbol<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller's.
        let symbol = unsafe { self.library.get::<F>(name) };
        symbol.map(|function| *function).map_err(|_| Error::Device(format!("NVRTC has no {name}")))
    }

    fn supported(&self) -> Result<Vec<u32>> {
        type Query = unsafe extern "C" fn(*mut u32) -> c_int;
        let mut count = 0;
        // SAFETY: the types are those of nvrtc.h, and the list has room for the count just given.
        unsafe {
            checked(self.symbol::<Query>("nvrtcGetNumSupportedArchs")?(&mut count))?;
            let mut architectures = vec![0; count as usize];
            checked(self.symbol::<Query>("nvrtcGetSupportedArchs")?(architectures.as_mut_ptr()))?;
            Ok(architectures)
        }
    }

    pub fn compile(&self, source: &str, options: &[String], product: Product) -> Result<Vec<u8>> {
        type Texts = *const *const c_char;
        type Create = unsafe extern "C" fn(
            *mut Program,
            *const c_char,
            *const c_char,
            c_int,
            Texts,
            Texts,
        ) -> c_int;
        type Compile = unsafe extern "C" fn(Program, c_int, Texts) -> c_int;
        type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;

        let text =
            |text: &str| CString::new(text).map_err(|error| Error::Device(error.to_string()));
        let source = text(source)?;
        let options = options.iter().map(|option| text(option)).collect::<Result<Vec<_>>>()?;
        let pointers = Vec::from_iter(options.iter().map(|option| option.as_ptr()));
        // SAFETY: the types are those of nvrtc.h, the texts outlive the calls, and the program is destroyed once, last.
        unsafe {
            let create = self.symbol::<Create>("nvrtcCreateProgram")?;
            let compile = self.symbol::<Compile>("nvrtcCompileProgram")?;
            let destroy = self.symbol::<Destroy>("nvrtcDestroyProgram")?;
            let mut program = null_mut();
            checked(create(&mut program, source.as_ptr(), null(), 0, null(), null()))?;
            let result = match checked(compile(program, pointers.len() as c_int, pointers.as_ptr()))
            {
                Ok(()) => self.take(program, product),
                Err(error) => self.take(program, Product::Log).and_then(|log| {
                    let log = CStr::from_bytes_until_nul(&log).unwrap_or_default();
                    Err(Error::Device(format!("{error}: {}", log.to_string_lossy())))
                }),
            };
            checked(destroy(&mut program)).and(result)
        }
    }

    /// Text comes with its closing 0.
    ///
    /// # Safety
    /// `program` is alive.
    unsafe fn take(&self, program: Program, product: Product) -> Result<Vec<u8>> {
        let name = match product {
            Product::Cubin => "nvrtcGetCUBIN",
            Product::Ptx => "nvrtcGetPTX",
            Product::Log => "nvrtcGetProgramLog",
        };
        // SAFETY: the caller's, the types are those of nvrtc.h, and the buffer has the size that NVRTC asked for.
        unsafe {
            let mut size = 0;
            checked(self.symbol::<GetSize>(&format!("{name}Size"))?(program, &mut size))?;
            let mut bytes = vec![0; size];
            checked(self.symbol::<Get>(name)?(program, bytes.as_mut_ptr()))?;
            Ok(bytes)
        }
    }
}
