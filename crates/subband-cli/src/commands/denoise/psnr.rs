//! The peak signal-to-noise ratio against the image without noise, a few rows at a time.

use std::path::Path;

use subband::io::PictureFile;
use subband::{Description, Error, Result, Rows, Samples, Session, Sink, Source};

use crate::args::Inputs;

pub struct Reference {
    pub picture: PictureFile,
    range: [f64; 2],
}

impl Reference {
    pub fn open(path: &Path, inputs: &Inputs) -> Result<Self> {
        let picture = inputs.open(path)?;
        let origin = Session::new().measure(&picture).map_err(|error| match error {
            Error::NotFinite(why) => Error::file(path, why),
            other => other,
        })?;
        let flat = || Error::file(path, "a flat image has no peak for the PSNR: give --range");
        Ok(Self {
            picture,
            range: origin.range().filter(|[black, white]| black < white).ok_or_else(flat)?,
        })
    }

    /// A sink that clips both images to the range first, as a viewer would.
    pub fn clipping(&self) -> Psnr<'_> {
        Psnr { reference: self, limits: self.range, squares: 0.0, count: 0.0 }
    }

    pub fn psnr_of(&self, picture: &PictureFile) -> Result<f64> {
        let mut psnr = Psnr { limits: [f64::MIN, f64::MAX], ..self.clipping() };
        psnr.begin(&picture.description()?)?;
        for (rows, count) in picture.description()?.pieces() {
            psnr.write(&rows, Samples::F64(&values(picture, &rows, count)?))?;
        }
        Ok(psnr.decibels())
    }
}

/// Some rows, with NaN in their holes.
fn values(picture: &PictureFile, rows: &Rows, count: usize) -> Result<Vec<f64>> {
    let (mut values, is_hole) = (vec![0.0; count], picture.origin().hole_test());
    picture.read(rows, values.as_mut_slice().into())?;
    Ok(values.into_iter().map(|value| if is_hole(value) { f64::NAN } else { value }).collect())
}

pub struct Psnr<'a> {
    reference: &'a Reference,
    limits: [f64; 2],
    /// The sum of the squared errors, in peaks, over so many samples that neither image lacks.
    squares: f64,
    count: f64,
}

impl Psnr<'_> {
    pub fn peak(&self) -> f64 {
        self.reference.range[1] - self.reference.range[0]
    }

    pub fn decibels(&self) -> f64 {
        -10.0 * (self.squares / self.count).log10()
    }
}

impl Sink for Psnr<'_> {
    fn begin(&mut self, description: &Description) -> Result<()> {
        (self.squares, self.count) = (0.0, 0.0);
        let [own, clean] =
            [description.shape, self.reference.picture.shape()].map(|shape| shape.dims());
        if own == clean {
            return Ok(());
        }
        Err(Error::Invalid(format!("its shape is {own:?}, but that of --clean is {clean:?}")))
    }

    fn write(&mut self, rows: &Rows, samples: Samples<'_>) -> Result<()> {
        let (clean, [least, greatest]) =
            (values(&self.reference.picture, rows, samples.len())?, self.limits);
        for (at, clean) in clean.into_iter().enumerate() {
            let error = samples.get(at).clamp(least, greatest) - f64::clamp(clean, least, greatest);
            if !error.is_nan() {
                self.squares += (error / self.peak()).powi(2);
                self.count += 1.0;
            }
        }
        Ok(())
    }
}
