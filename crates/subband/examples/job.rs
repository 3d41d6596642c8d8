//! Runs one job with its defaults, from file to file: `job NAME LIMIT OUTPUT INPUT...`, where a limit of 0 is none.
//!
//! `python/tests/test_front_ends.py` compares its results with the command's and with Python's.

use subband::io::{self, CoefficientFile};
use subband::{
    Atrous, Contourlet, Convolution, Denoiser, DirectionalBank, Dwt, Edges, Forward, Fuse, Fusion,
    Gabor, Inverse, Job, Nsct, Oracle, Pyramid, ReversibleDwt, Segmentation, Session, Slic, Source,
    Swt, Wavelet,
};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [name, limit, output, inputs @ ..] = &arguments[..] else {
        return Err("give a job's name, a limit in bytes, the output and the inputs".into());
    };
    let open = |path: &String| -> Result<Box<dyn Source>> {
        Ok(if name == "reconstruct" {
            Box::new(CoefficientFile::open(path)?)
        } else {
            Box::new(io::open(path)?)
        })
    };
    let files = inputs.iter().map(open).collect::<Result<Vec<_>>>()?;
    let sources = Vec::from_iter(files.iter().map(|file| &**file));
    let (&first, others) = sources.split_first().ok_or("give an input")?;

    let (kind, method) = name.split_once(':').unwrap_or((name, ""));
    let job: &dyn Job = match (kind, method) {
        ("contourlet", _) => &Forward(Contourlet::default()),
        ("nsct", _) => &Forward(Nsct::default()),
        ("pyramid", _) => &Forward(Pyramid::new(3)),
        ("dfb", _) => &Forward(DirectionalBank::new(3)),
        ("dwt", "reversible") => &Forward(ReversibleDwt::new(3)),
        ("dwt", _) => &Forward(Dwt::new(Wavelet::default(), 3)),
        ("swt", _) => &Forward(Swt::new(Wavelet::default(), 3)),
        ("atrous", _) => &Forward(Atrous::new(3)),
        ("reconstruct", _) => &Inverse::new(),
        ("convolve", _) => &Convolution::new(&io::read_gray(&inputs[inputs.len() - 1])?),
        ("denoise", "") => &Denoiser::default(),
        ("denoise", "lfad-oracle") => {
            &Oracle { denoiser: &Denoiser::new(method.parse()?), clean: sources[sources.len() - 1] }
        }
        ("denoise", _) => &Denoiser::new(method.parse()?),
        ("fuse", "") => &Fuse { fusion: &Fusion::default(), others },
        ("fuse", _) => &Fuse { fusion: &Fusion::named(method.parse()?, Fusion::DEPTHS)?, others },
        ("edges", _) => &Edges::new(),
        ("gabor", _) => &Gabor::new(),
        ("segment", _) => &Segmentation::new(5),
        ("superpixels", _) => &Slic::count(400),
        _ => return Err(format!("there is no job '{name}'").into()),
    };
    let mut session = match limit.parse()? {
        0 => Session::new(),
        bytes => Session::new().with_memory_limit(bytes),
    };
    let summary = session.run(job, first, &mut io::create(output)?)?;
    println!("{} strips", summary.strips);
    Ok(())
}
