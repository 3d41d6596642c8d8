//! The command that removes noise.

use std::path::Path;

use subband::backend::partition::{mapped, zeros};
use subband::io::{self, Picture};
use subband::ndarray::ArrayD;
use subband::{Error, LfadOracle, Noise, PixelFormat, Real, Result, Shape};

use crate::args::{DenoiseArgs, DenoiseOptions, Denoiser, Frames, Method, Subject};
use crate::batch::Batch;
use crate::session::{Session, in_precision};
use crate::{Failure, pictures, progress, say};

const NEEDS_CLEAN: &str =
    "--lfad-mode oracle needs the picture without noise, which denoise takes as --clean";

pub fn run(args: &DenoiseArgs) -> Result<(), Failure> {
    let denoiser =
        args.options.denoiser(Method::Lfad, Subject::default()).map_err(Failure::usage)?;
    if matches!(denoiser, Denoiser::Oracle(_)) && args.clean.is_none() {
        return Err(Failure::Usage(NEEDS_CLEAN.into()));
    }
    let mut batch = Batch::new(&args.inputs.paths, pictures::KIND, &args.inputs.shared)?
        .sparing(args.clean.as_deref());
    batch.prepare(&args.output, |path| io::check_picture_path(path))?;
    let clean = args.clean.as_deref().map(|path| Reference::read(path, args)).transpose()?;
    let mut session = Session::new(&args.inputs.shared, batch.len());
    session.effort = match args.options.method(Method::Lfad) {
        Method::Lfad => 20,
        Method::Nsct => 60,
        Method::Atrous | Method::Contourlet => 1,
    };
    batch.run(|item| {
        let picture = pictures::read(&item.input, args.inputs.gray)?;
        let output = batch.target(item, &args.output, pictures::extension(&picture.origin()))?;
        if batch.is_done(item, [&output]) {
            return Ok(());
        }
        clean.iter().try_for_each(|clean| clean.check_shape(picture.shape()))?;
        in_precision!(
            pictures::precision_for_squares(args.inputs.shared.precision, &picture.origin())?,
            denoise(&mut session, args, picture, clean.as_ref(), [&item.input, &output])
        )
    })
}

pub fn stream(options: &DenoiseOptions, frames: &Frames) -> Result<(), Failure> {
    let subject = Subject {
        colour: frames.format == PixelFormat::Rgb24,
        range: Some([0.0, frames.format.white()]),
    };
    match options.denoiser(Method::Atrous, subject).map_err(Failure::usage)? {
        Denoiser::Blind([operator, _]) => crate::stream::run(&*operator, frames),
        Denoiser::Oracle(_) => Err(Failure::Usage(NEEDS_CLEAN.into())),
    }
}

fn denoise<T: Real>(
    session: &mut Session,
    args: &DenoiseArgs,
    picture: Picture,
    clean: Option<&Reference>,
    [input, output]: [&Path; 2],
) -> Result<()> {
    let (shape, origin) =
        (Shape::from_dims(picture.shape())?, args.inputs.shared.ranged(picture.origin())?);
    let noisy = picture.into_array::<T>()?;
    args.options.noise.check(&noisy)?;
    if args.options.noise != Noise::Gaussian && noisy.iter().any(|&sample| sample < T::default()) {
        say(format_args!(
            "note: {} has negative samples, which count as 0 under {} noise",
            input.display(),
            args.options.noise
        ));
    }
    let subject = Subject { colour: origin.channels().is_colour(), range: origin.fixed_range() };
    let (denoised, sigma) = match args.options.denoiser(Method::Lfad, subject)? {
        Denoiser::Blind([operator, estimator]) => {
            let denoised = session.apply(&*operator, &noisy)?;
            let sigmas = (args.options.sigma.is_none() && args.options.noise == Noise::Gaussian)
                .then(|| session.apply(&*estimator, &noisy))
                .transpose()?;
            (denoised, sigmas.map(|sigmas| format!(", estimated sigma {}", span(&sigmas))))
        }
        Denoiser::Oracle(oracle) => {
            let oracle =
                args.inputs.shared.memory_limit.into_iter().fold(oracle, LfadOracle::with_limit);
            let clean = clean.ok_or_else(|| Error::Invalid(NEEDS_CLEAN.into()))?;
            (consult(session, &oracle, &noisy, &mapped(&clean.samples, T::from_f64)?)?, None)
        }
    };
    pictures::write(output, &denoised, &origin)?;
    let sigma = sigma.unwrap_or_default();
    say(format_args!(
        "{} ({shape}) -> {} {}{sigma}",
        input.display(),
        output.display(),
        session.place
    ));
    if let Some(clean) = clean {
        let [black, white] = clean.range;
        let [after, before] =
            [clean.psnr(&denoised, black, white), clean.psnr(&noisy, f64::MIN, f64::MAX)];
        progress::answer(format_args!(
            "PSNR {after:.2} dB (input {before:.2} dB, peak {})",
            white - black
        ));
    }
    Ok(())
}

/// The oracle's result for each plane.
fn consult<T: Real>(
    session: &mut Session,
    oracle: &LfadOracle,
    noisy: &ArrayD<T>,
    clean: &ArrayD<T>,
) -> Result<ArrayD<T>> {
    let shape = Shape::from_dims(noisy.shape())?;
    let (device, size) = (session.device(T::DTYPE, shape)?, (shape.rows(), shape.cols()));
    let plan = session.keep((oracle.clone(), size), || oracle.plan::<T>(&device, size))?;
    let mut denoised = zeros((shape.batch(), size.0, size.1).into())?;
    let pairs = pictures::planes(noisy).zip(pictures::planes(clean));
    for (mut plane, (noisy, clean)) in denoised.outer_iter_mut().zip(pairs) {
        plane.assign(&plan.run(&device.upload(&noisy)?, &device.upload(&clean)?)?.to_ndarray()?);
    }
    Ok(denoised.into_shape_with_order(noisy.shape()).expect("each plane has its result"))
}

/// The least and the greatest of some numbers, to four digits.
fn span<T: Real>(numbers: &ArrayD<T>) -> String {
    let mut ends = [f64::min, f64::max]
        .map(|pick| {
            let end = numbers.iter().map(|&number| number.into()).reduce(pick).unwrap_or_default();
            format!("{:?}", format!("{end:.3e}").parse().unwrap_or(end))
        })
        .to_vec();
    ends.dedup();
    ends.join(" to ")
}

/// The picture without noise.
struct Reference {
    samples: ArrayD<f64>,
    range: [f64; 2],
}

impl Reference {
    fn read(path: &Path, args: &DenoiseArgs) -> Result<Self> {
        let picture = pictures::read(path, args.inputs.gray)?;
        let origin = args.inputs.shared.ranged(picture.origin())?;
        let samples = picture.into_array()?;
        let flat = || Error::file(path, "a flat picture has no peak for the PSNR: give --range");
        Ok(Self {
            range: origin.range().filter(|[black, white]| black < white).ok_or_else(flat)?,
            samples,
        })
    }

    fn check_shape(&self, shape: &[usize]) -> Result<()> {
        if shape == self.samples.shape() {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "its shape is {shape:?}, but that of --clean is {:?}",
            self.samples.shape()
        )))
    }

    /// With both pictures clipped to `least..=greatest`.
    fn psnr<T: Real>(&self, picture: &ArrayD<T>, least: f64, greatest: f64) -> f64 {
        let peak = self.range[1] - self.range[0];
        let errors = picture.iter().zip(&self.samples).map(|(&found, clean)| {
            (found.into().clamp(least, greatest) - clean.clamp(least, greatest)) / peak
        });
        -10.0 * (errors.map(|error| error * error).sum::<f64>() / picture.len() as f64).log10()
    }
}
