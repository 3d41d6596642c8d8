//! The options that say what is read and written, and where the work runs.

use std::path::{Path, PathBuf};

use clap::Args;
use subband::io::{self, PictureFile};
use subband::{DType, DeviceId, Origin, SampleType, Selector, Session};

use super::{given, numbers};
use crate::files::has_extension;

/// What a command that makes coefficients reads and writes.
#[derive(Args)]
pub struct Pictures {
    /// The coefficient file (.npz, or .mat for MATLAB), or a folder for a batch
    #[arg(short, long, value_name = "PATH", required_unless_present = "preview")]
    pub output: Option<PathBuf>,
    /// Also draw the bands as one image; a folder for a batch
    #[arg(long, value_name = "PNG")]
    pub preview: Option<PathBuf>,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Args)]
pub struct Inputs {
    /// Images (PNG, JPEG, TIFF, NIfTI, DICOM, BMP, WebP, PGM, PPM or .npy), folders of them, or a DICOM series
    #[arg(value_name = "IN", required = true)]
    pub paths: Vec<PathBuf>,
    /// Turn colour into gray (BT.601), instead of treating each plane
    #[arg(long)]
    pub gray: bool,
    /// The value that marks missing samples, as NaN always does [default: the file's]
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    pub nodata: Option<f64>,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Args)]
pub struct Shared {
    /// f32 or f64 [default: f32 if it holds the input exactly]
    #[arg(long, value_name = "TYPE", value_parser = precision)]
    pub precision: Option<DType>,
    /// Black and white, for superpixels, LFAD, PSNR, and PNG and JPEG output
    #[arg(long, value_name = "LO,HI", value_parser = range, allow_hyphen_values = true)]
    pub range: Option<[f64; 2]>,
    /// The samples of an image that is written, such as uint16 or float32, or input for the input's
    #[arg(long = "type", value_name = "TYPE", value_parser = output_type)]
    pub output_type: Option<OutputType>,
    /// The most memory to work in, such as 512MiB. A larger image goes through in strips [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    pub memory_limit: Option<usize>,
    /// Let a batch replace files that subband did not write
    #[arg(long)]
    pub overwrite: bool,
    #[command(flatten)]
    pub hardware: Hardware,
}

#[derive(Args)]
pub struct Hardware {
    /// auto, cpu, cuda[:N] or wgpu[:N]
    #[arg(long, value_name = "DEVICE", default_value_t)]
    device: DeviceId,
    /// The CPU's threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

fn precision(text: &str) -> Result<DType, String> {
    [DType::F32, DType::F64]
        .into_iter()
        .find(|dtype| dtype.to_string() == text)
        .ok_or_else(|| "choose f32 or f64".into())
}

#[derive(Clone, Copy)]
pub enum OutputType {
    Input,
    Of(SampleType),
}

fn output_type(text: &str) -> Result<OutputType, String> {
    if text == "input" {
        return Ok(OutputType::Input);
    }
    let names = Vec::from_iter(io::WRITTEN_TYPES.iter().map(|own| own.name())).join(", ");
    let known = text.parse().ok().filter(|own| io::WRITTEN_TYPES.contains(own));
    known.map(OutputType::Of).ok_or_else(|| format!("choose from {names} and input"))
}

fn bytes(text: &str) -> Result<usize, String> {
    let bytes = parse_size::parse_size(text);
    let bytes = bytes.map_err(|error| format!("{error}: give a size such as 512MiB or 2GiB"))?;
    Ok(bytes.try_into().unwrap_or(usize::MAX))
}

fn range(text: &str) -> Result<[f64; 2], String> {
    let [black, white] = numbers::pair(text)?;
    Origin::default()
        .with_range(black, white)
        .map(|_| [black, white])
        .map_err(|error| error.to_string())
}

impl Pictures {
    /// Whether the coefficients go to MATLAB, whose toolboxes invert only their own variants.
    pub fn are_for_matlab(&self) -> bool {
        self.output.as_ref().is_some_and(|path| has_extension(path, &["mat"]) && !path.is_dir())
    }
}

impl Inputs {
    /// An image, with `--nodata`, `--gray` and `--range`.
    pub fn open(&self, path: &Path) -> subband::Result<PictureFile> {
        let picture = given(io::open(path)?, self.nodata, PictureFile::with_nodata);
        let picture = if self.gray { picture.into_gray() } else { picture };
        match self.shared.range {
            Some([black, white]) => picture.with_range(black, white),
            None => Ok(picture),
        }
    }
}

impl Shared {
    /// The type that `--type` chooses for the results of such an image.
    pub fn sample_type(&self, input: &Origin) -> Option<SampleType> {
        self.output_type.map(|chosen| match chosen {
            OutputType::Input => input.sample_type(),
            OutputType::Of(own) => own,
        })
    }

    /// `selector` is the one for this process, before the options.
    pub fn session(&self, selector: Selector) -> Session {
        let session = Session::new().with_selector(self.hardware.apply(selector));
        let session = given(session, self.precision, Session::with_precision);
        given(session, self.memory_limit, Session::with_memory_limit)
    }
}

impl Hardware {
    pub fn apply(&self, selector: Selector) -> Selector {
        given(
            selector.with_device(self.device),
            self.threads.map(usize::from),
            Selector::with_threads,
        )
    }
}
