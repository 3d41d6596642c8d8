//! The JSON in a coefficient file. These types are the format, so they change only with its version.

use serde::{Deserialize, Serialize};
use subband_backend::{ArrayAxes, Error, Layout, Shape};

use crate::coefficients::parameters::Parameters;
use crate::fs::file::Fault;
use crate::{Channels, Origin, SampleType};

const VERSION: u64 = 1;
pub(crate) const MAX_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Meta {
    version: u64,
    transform: Parameters,
    /// For other readers: it follows from the transform.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    margin: Option<usize>,
    shape: Vec<usize>,
    dtype: SampleType,
    channels: Channels,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    extent: Option<[f64; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    inliers: Option<[f64; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    range: Option<[f64; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    axes: Option<ArrayAxes>,
}

/// The `meta` of a coefficient file.
pub fn describe(layout: &Layout, origin: &Origin) -> subband_backend::Result<String> {
    let json = to_json(layout, origin).and_then(|json| Ok(String::from_utf8(json)?));
    json.map_err(|fault| Error::Unsupported(fault.to_string()))
}

/// What [`describe`] named.
pub fn described(json: &str) -> subband_backend::Result<(Layout, Origin)> {
    from_json(json.as_bytes()).map_err(|fault| Error::Invalid(fault.to_string()))
}

pub(crate) fn to_json(layout: &Layout, origin: &Origin) -> Result<Vec<u8>, Fault> {
    Ok(serde_json::to_vec(&Meta {
        version: VERSION,
        transform: Parameters::of(layout.transform())?,
        margin: Some(layout.transform().margin()).filter(|&margin| margin > 0),
        shape: layout.shape().dims(),
        dtype: origin.sample_type(),
        channels: origin.channels(),
        extent: origin.extent(),
        inliers: origin.inliers().filter(|&ends| Some(ends) != origin.extent()),
        range: origin.chosen_range(),
        axes: origin.axes().cloned(),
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
    let layout = meta.transform.layout(Shape::from_dims(&meta.shape)?)?;
    let mut origin =
        meta.extent.into_iter().fold(Origin::new(meta.dtype, meta.channels), Origin::with_extent);
    origin = meta.inliers.into_iter().fold(origin, Origin::with_inliers);
    origin = origin.with_axes(meta.axes);
    Ok((
        layout,
        meta.range
            .into_iter()
            .try_fold(origin, |origin, [black, white]| origin.with_range(black, white))?,
    ))
}
