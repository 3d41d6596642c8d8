//! The transforms against stored values, through the public interface.

use std::io::Read;
use std::path::PathBuf;

use ndarray::ArrayD;
use serde::Deserialize;
use subband_backend::{DType, Device, Layout, Plan, Real};
use subband_transforms::{Contourlet, DirectionalBank, Pyramid};

use crate::{Outcome, compare};

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// One entry of `vectors/cases.json`.
#[derive(Debug, Deserialize)]
pub struct Case {
    /// The archive.
    pub file: String,
    transform: String,
    shape: (usize, usize),
    #[serde(default)]
    pyramid: String,
    #[serde(default)]
    directional: String,
    #[serde(default)]
    depths: Vec<usize>,
    #[serde(default)]
    scales: usize,
    boundary: Option<String>,
    has_inverse_of_modified: bool,
}

/// Relative to the repository's root, for a binary built elsewhere, or else where it was built.
fn folder() -> PathBuf {
    let relative = PathBuf::from("crates/subband-conformance/vectors");
    if relative.is_dir() {
        relative
    } else {
        PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("vectors")
    }
}

/// Every stored case.
pub fn cases() -> Vec<Case> {
    serde_json::from_str(include_str!("../vectors/cases.json")).expect("cases.json is well-formed")
}

impl Case {
    fn layout(&self) -> subband_backend::Result<Layout> {
        let boundary = self.boundary.as_deref().unwrap_or("toolbox").parse()?;
        match self.transform.as_str() {
            "lp" => Layout::new(
                Pyramid::new(self.scales).with_filter(self.pyramid.parse()?),
                self.shape,
            ),
            "dfb" => Layout::new(
                DirectionalBank::new(self.depths[0]).with_filter(self.directional.parse()?),
                self.shape,
            ),
            _ => {
                let filtered = Contourlet::new(&self.depths[..])
                    .with_pyramid(self.pyramid.parse()?)
                    .with_directional(self.directional.parse()?);
                Layout::new(filtered.with_boundary(boundary), self.shape)
            }
        }
    }

    fn array(&self, name: &str) -> Result<ArrayD<f64>, Failure> {
        let mut bytes = Vec::new();
        zip::ZipArchive::new(std::fs::File::open(folder().join(&self.file))?)?
            .by_name(&format!("{name}.npy"))?
            .read_to_end(&mut bytes)?;
        let file = npyz::NpyFile::new(&bytes[..])?;
        let shape: Vec<usize> = file.shape().iter().map(|&side| side as usize).collect();
        Ok(ArrayD::from_shape_vec(shape, file.into_vec()?)?)
    }

    /// Checks every band, the round trip, and the inverse of modified coefficients.
    pub fn check(&self, device: &Device, dtype: DType) -> Outcome {
        if dtype == DType::F64 {
            self.check_as::<f64>(device, 1e-10)
        } else {
            self.check_as::<f32>(device, 2e-5)
        }
    }

    fn check_as<T: Real>(&self, device: &Device, tolerance: f64) -> Outcome {
        let expect = |name: &str, found: ArrayD<T>| {
            let expected = self.array(name)?;
            if found.shape() != expected.shape() {
                return Err(
                    format!("{name} is {:?}, not {:?}", found.shape(), expected.shape()).into()
                );
            }
            let found: Vec<f64> = found.iter().map(|&sample| sample.into()).collect();
            compare(name, &found, &expected.into_iter().collect::<Vec<_>>(), tolerance)
        };
        let layout = self.layout()?;
        let mut plan = Plan::<T>::new(device, layout.clone());
        let mut coefficients = plan.forward(&self.array("input")?.mapv(T::from_f64))?;
        for band in layout.bands() {
            expect(&band.to_string(), coefficients.band(band)?)?;
        }
        expect("input", plan.inverse(&coefficients)?.to_ndarray()?)?;
        if self.has_inverse_of_modified {
            for band in layout.bands() {
                let modified = self
                    .array(&band.to_string())?
                    .mapv(|y| T::from_f64(y + 0.25 * y * y.abs() + 0.125));
                coefficients.set_band(band, &modified)?;
            }
            expect("inverse_of_modified", plan.inverse(&coefficients)?.to_ndarray()?)?;
        }
        Ok(())
    }
}
