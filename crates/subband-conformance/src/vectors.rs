//! The transforms against stored values, through the public interface.

use std::io::Read;
use std::path::PathBuf;

use ndarray::ArrayD;
use serde::Deserialize;
use subband_backend::{DType, Device, Element, Layout, Plan};
use subband_transforms::{
    Atrous, Contourlet, ContourletMethod, DirectionalBank, Dwt, Nsct, Pyramid, ReversibleDwt, Swt,
};

use crate::{Failure, Outcome, compare};

/// One entry of `vectors/cases.json`.
#[derive(Debug, Clone, Deserialize)]
pub struct Case {
    file: String,
    /// What the names of its arrays start with, in an archive of several cases.
    #[serde(default)]
    prefix: String,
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
    tree: Option<String>,
    #[serde(default)]
    wavelet: String,
    #[serde(default)]
    mode: String,
    scaling: Option<String>,
    /// How much larger than usual its coefficients are, and so their rounding errors.
    growth: Option<f64>,
    has_inverse_of_modified: bool,
    #[serde(skip)]
    method: ContourletMethod,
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

pub(crate) fn stored(file: &str, name: &str) -> Result<ArrayD<f64>, Failure> {
    let mut bytes = Vec::new();
    zip::ZipArchive::new(std::fs::File::open(folder().join(file))?)?
        .by_name(&format!("{name}.npy"))?
        .read_to_end(&mut bytes)?;
    let file = npyz::NpyFile::new(&bytes[..])?;
    let shape: Vec<usize> = file.shape().iter().map(|&side| side as usize).collect();
    Ok(ArrayD::from_shape_vec(shape, file.into_vec()?)?)
}

/// Every stored case, by each method that it has.
pub fn cases() -> Vec<Case> {
    let stored: Vec<Case> = serde_json::from_str(include_str!("../vectors/cases.json"))
        .expect("cases.json is well-formed");
    let by_each = |case: Case| {
        let dense =
            case.transform == "contourlet" && ["9-7", "5-3"].contains(&case.directional.as_str());
        let methods = &ContourletMethod::ALL[..if dense { 3 } else { 1 }];
        methods.iter().map(move |&method| Case { method, ..case.clone() })
    };
    stored.into_iter().flat_map(by_each).collect()
}

impl Case {
    /// Its archive, and its place in that.
    pub fn name(&self) -> String {
        format!("{}/{} by {}", self.file, self.prefix, self.method)
    }

    fn layout(&self) -> subband_backend::Result<Layout> {
        let boundary = self.boundary.as_deref().unwrap_or("toolbox").parse()?;
        let scaling = self.scaling.as_deref().unwrap_or("standard").parse()?;
        match self.transform.as_str() {
            "dwt" => {
                let dwt =
                    Dwt::new(self.wavelet.parse()?, self.scales).with_mode(self.mode.parse()?);
                Layout::new(dwt.with_scaling(scaling), self.shape)
            }
            "swt" => {
                let swt =
                    Swt::new(self.wavelet.parse()?, self.scales).with_mode(self.mode.parse()?);
                Layout::new(swt.with_scaling(scaling), self.shape)
            }
            "atrous" => Layout::new(Atrous::new(self.scales), self.shape),
            "reversible" => Layout::new(ReversibleDwt::new(self.scales), self.shape),
            "nsct" => {
                let nsct = Nsct::new(&self.depths[..])
                    .with_pyramid(self.pyramid.parse()?)
                    .with_directional(self.directional.parse()?);
                Layout::new(
                    nsct.with_tree(self.tree.as_deref().unwrap_or("toolbox").parse()?),
                    self.shape,
                )
            }
            "lp" => Layout::new(
                Pyramid::new(self.scales).with_filter(self.pyramid.parse()?),
                self.shape,
            ),
            "dfb" => Layout::new(
                DirectionalBank::new(self.depths[0])
                    .with_filter(self.directional.parse()?)
                    .with_boundary(boundary),
                self.shape,
            ),
            _ => {
                let filtered = Contourlet::new(&self.depths[..])
                    .with_pyramid(self.pyramid.parse()?)
                    .with_directional(self.directional.parse()?);
                Layout::new(filtered.with_boundary(boundary).with_method(self.method), self.shape)
            }
        }
    }

    fn array(&self, name: &str) -> Result<ArrayD<f64>, Failure> {
        stored(&self.file, &format!("{}{name}", self.prefix))
    }

    /// Checks every band, the round trip, and the inverse of modified coefficients.
    pub fn check(&self, device: &Device, dtype: DType) -> Outcome {
        match dtype {
            _ if self.transform == "reversible" => self.check_as::<i32>(device, 0.0),
            DType::F64 => self.check_as::<f64>(device, 1e-10),
            _ => self.check_as::<f32>(device, 2e-5 * self.growth.unwrap_or(1.0)),
        }
    }

    fn check_as<T: Element>(&self, device: &Device, tolerance: f64) -> Outcome {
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
