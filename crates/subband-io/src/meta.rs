//! The JSON in a coefficient file. These types are the format, so they change only with its version.

use std::any::Any;

use serde::{Deserialize, Serialize};
use subband_backend::{Layout, Shape};
use subband_transforms::{Contourlet, DirectionalBank, Pyramid};

use crate::file::Fault;
use crate::{Channels, Origin, SampleType};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Meta {
    version: u64,
    transform: Parameters,
    shape: Vec<usize>,
    #[serde(with = "NumpyName")]
    dtype: SampleType,
    #[serde(with = "ChannelsName")]
    channels: Channels,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    extent: Option<[f64; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    range: Option<[f64; 2]>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "SampleType", rename_all = "lowercase")]
enum NumpyName {
    Bool,
    Uint8,
    Uint16,
    Uint32,
    Uint64,
    Int8,
    Int16,
    Int32,
    Int64,
    Float16,
    Float32,
    Float64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Channels", rename_all = "lowercase")]
enum ChannelsName {
    Gray,
    Rgb,
    Stack,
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
        dtype: origin.sample_type(),
        channels: origin.channels(),
        extent: origin.extent(),
        range: origin.chosen_range(),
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
    let origin =
        meta.extent.into_iter().fold(Origin::new(meta.dtype, meta.channels), Origin::with_extent);
    Ok((
        layout?,
        meta.range
            .into_iter()
            .try_fold(origin, |origin, [black, white]| origin.with_range(black, white))?,
    ))
}
