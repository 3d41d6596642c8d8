//! The command that removes noise.

use std::io::Write;
use std::path::Path;

use subband::io::{self, Picture};
use subband::ndarray::ArrayD;
use subband::{Error, NoiseLevel, Operator, Real, Result, Shape};

use crate::args::DenoiseArgs;
use crate::batch::Batch;
use crate::session::{Session, in_precision};
use crate::{Failure, pictures, say};

pub fn run(args: &DenoiseArgs) -> Result<(), Failure> {
    args.options.operator().output_size(1, 1).map_err(Failure::usage)?;
    let batch =
        Batch::new(&args.inputs.paths, pictures::EXTENSIONS)?.sparing(args.clean.as_deref());
    batch.prepare(&args.output, |path| io::check_picture_path(path))?;
    let clean = args.clean.as_deref().map(|path| Reference::read(path, args)).transpose()?;
    let mut session = Session::new(&args.inputs.shared, batch.len());
    batch.run(|item| {
        let picture = pictures::read(&item.input, args.inputs.gray)?;
        let output = batch.target(item, &args.output, pictures::extension(&picture.origin()))?;
        clean.iter().try_for_each(|clean| clean.check_shape(picture.shape()))?;
        in_precision!(
            pictures::precision_for_squares(args.inputs.shared.precision, &picture.origin())?,
            denoise(&mut session, args, picture, clean.as_ref(), [&item.input, &output])
        )
    })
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
    let noisy = picture.into_array::<T>();
    let denoised = session.apply(&args.options.operator(), &noisy)?;
    let sigma = match args.options.sigma {
        None => format!(", estimated sigma {}", span(&session.apply(&NoiseLevel::new(), &noisy)?)),
        Some(_) => String::new(),
    };
    pictures::write(output, &denoised, &origin)?;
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
        let _ = writeln!(
            std::io::stdout(),
            "PSNR {after:.2} dB (input {before:.2} dB, peak {})",
            white - black
        );
    }
    Ok(())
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
        let range = args
            .inputs
            .shared
            .ranged(picture.origin())?
            .range()
            .filter(|[black, white]| black < white);
        let flat = || {
            Error::File(
                path.to_owned(),
                "a flat picture has no peak for the PSNR: give --range".into(),
            )
        };
        Ok(Self { range: range.ok_or_else(flat)?, samples: picture.into_array() })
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

    /// Of `picture`, clipped to `least..=greatest`.
    fn psnr<T: Real>(&self, picture: &ArrayD<T>, least: f64, greatest: f64) -> f64 {
        let peak = self.range[1] - self.range[0];
        let errors = picture
            .iter()
            .zip(&self.samples)
            .map(|(&found, clean)| (found.into().clamp(least, greatest) - clean) / peak);
        -10.0 * (errors.map(|error| error * error).sum::<f64>() / picture.len() as f64).log10()
    }
}
