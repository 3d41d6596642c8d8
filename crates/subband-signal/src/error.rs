use std::io;
use std::path::PathBuf;

/// The result of anything in subband that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Every failure of every subband crate. The message names the cause and, where there are any,
/// the valid choices.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument is out of range, or does not fit another one.
    #[error("{0}")]
    Invalid(String),
    /// Host data holds NaN or infinity.
    #[error("{0}")]
    NotFinite(String),
    /// A device cannot be opened: its driver, a library or the hardware is missing.
    #[error("{0}")]
    Unavailable(String),
    /// The device cannot do this job: its precision, an op or a size is past the device's limits.
    #[error("{0}")]
    Unsupported(String),
    /// There is too little memory.
    #[error("{0}")]
    OutOfMemory(String),
    /// The device or its driver failed.
    #[error("{0}")]
    Device(String),
    /// The caller stopped the job.
    #[error("the job was cancelled")]
    Cancelled,
    /// A file could not be read or written, and why.
    #[error("{}: {reason}", path.display())]
    #[non_exhaustive]
    File {
        /// Which one.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
        /// The system's reason, unless the fault is in the content.
        kind: Option<io::ErrorKind>,
    },
}

impl Error {
    /// A fault of the file at `path`. If `cause` is an [`io::Error`], its kind is kept.
    pub fn file(path: impl Into<PathBuf>, cause: impl Into<Box<dyn std::error::Error>>) -> Self {
        let cause = cause.into();
        let kind = cause.downcast_ref().map(io::Error::kind);
        Self::File { path: path.into(), reason: cause.to_string(), kind }
    }
}
