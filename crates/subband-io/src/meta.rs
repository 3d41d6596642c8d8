//! The JSON in a coefficient file. These types are the format, so they change only with its version.

use std::any::Any;

use serde::{Deserialize, Serialize};
use subband_backend::{Layout, Shape};
use subband_transforms::{Contourlet, DirectionalBank, Pyramid};

use crate::Origin;
use crate::file::Fault;

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Meta {
    version: u64,
    transform: Parameters,
    shape: Vec<usize>,
    #[serde(flatten)]
    origin: Origin,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "lowercase")]
enum Parameters {
    Contourlet { depths: Vec<usize>, pyramid: String, directional: String, boundary: String },
    Pyramid { scales: usize, pyramid: String },
    Dfb { depth: usize, directional: String, boundary: String },
}

pub(crate) fn to_json(layout: &Layout, origin: &Origin) -> Result<Vec<u8>, Fault> {
    let any: &dyn Any = layout.transform();
    let transform = if let Some(contourlet) = any.downcast_ref::<Contourlet>() {
        Parameters::Contourlet {
            depths: contourlet.depths().to_vec(),
            pyramid: contourlet.pyramid().to_string(),
            directional: contourlet.directional().to_string(),
            boundary: contourlet.boundary().to_string(),
        }
    } else if let Some(pyramid) = any.downcast_ref::<Pyramid>() {
        Parameters::Pyramid { scales: pyramid.scales(), pyramid: pyramid.filter().to_string() }
    } else if let Some(bank) = any.downcast_ref::<DirectionalBank>() {
        Parameters::Dfb {
            depth: bank.depth(),
            directional: bank.filter().to_string(),
            boundary: bank.boundary().to_string(),
        }
    } else {
        return Err(format!("the file format has no name for {:?}", layout.transform()).into());
    };
    Ok(serde_json::to_vec(&Meta {
        version: VERSION,
        transform,
        shape: layout.shape().dims(),
        origin: *origin,
    })?)
}

pub(crate) fn from_json(json: &[u8]) -> Result<(Layout, Origin), Fault> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    let malformed = |error| format!("its 'meta' is malformed: {error}");
    let Versioned { version } = serde_json::from_slice(json).map_err(malformed)?;
    if version != VERSION {
        return Err(format!("it has format version {version}, and this release reads version {VERSION}: upgrade subband").into());
    }
    let meta: Meta = serde_json::from_slice(json).map_err(malformed)?;
    let shape = Shape::from_dims(&meta.shape)?;
    let layout = match meta.transform {
        Parameters::Contourlet { depths, pyramid, directional, boundary } => {
            let filtered = Contourlet::new(depths)
                .with_pyramid(pyramid.parse()?)
                .with_directional(directional.parse()?);
            Layout::new(filtered.with_boundary(boundary.parse()?), shape)
        }
        Parameters::Pyramid { scales, pyramid } => {
            Layout::new(Pyramid::new(scales).with_filter(pyramid.parse()?), shape)
        }
        Parameters::Dfb { depth, directional, boundary } => Layout::new(
            DirectionalBank::new(depth)
                .with_filter(directional.parse()?)
                .with_boundary(boundary.parse()?),
            shape,
        ),
    };
    Ok((layout?, meta.origin))
}
