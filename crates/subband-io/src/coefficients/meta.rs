//! The JSON in a coefficient file. These types are the format, so they change only with its version.

use serde::{Deserialize, Serialize};
use subband_backend::{ArrayAxes, Error, Layout, Metadata, Shape};

use crate::coefficients::layers::Layer;
use crate::coefficients::parameters::Parameters;
use crate::fs::file::Fault;
use crate::{Channels, Origin, SampleType};

/// A file has the first that holds it, so that no earlier release misreads it. The second has masks, and the third signals and volumes.
const VERSIONS: [u64; 3] = [1, 2, 3];
pub(crate) const MAX_BYTES: u64 = 64 << 20;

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    metadata: Option<Metadata>,
    /// It is text, since JSON has no NaN.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    nodata: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    layers: Vec<Layer>,
}

/// The `meta` of a coefficient file.
pub fn describe(layout: &Layout, origin: &Origin) -> subband_backend::Result<String> {
    let json = to_json(layout, origin).and_then(|json| Ok(String::from_utf8(json)?));
    json.map_err(|fault| Error::Unsupported(fault.to_string()))
}

/// What [`describe`] named.
pub fn described(json: &str) -> subband_backend::Result<(Layout, Origin)> {
    from_json(json.as_bytes())
        .map(|read| (read.0, read.1))
        .map_err(|fault| Error::Invalid(fault.to_string()))
}

pub(crate) fn to_json(layout: &Layout, origin: &Origin) -> Result<Vec<u8>, Fault> {
    let mut metadata = origin.metadata().clone();
    (metadata.dicom, metadata.remarks) = Default::default();
    let json = serde_json::to_string(&Meta {
        version: VERSIONS[if layout.transform().dims() == 2 {
            usize::from(origin.holes().is_some())
        } else {
            2
        }],
        transform: Parameters::of(layout.transform())?,
        margin: Some(layout.transform().margin()).filter(|&margin| margin > 0),
        shape: layout.shape().dims(),
        dtype: origin.sample_type(),
        channels: origin.channels(),
        extent: origin.extent(),
        inliers: origin.inliers().filter(|&ends| Some(ends) != origin.extent()),
        range: origin.chosen_range(),
        axes: origin.axes().cloned(),
        metadata: Some(metadata).filter(|metadata| *metadata != Metadata::default()),
        nodata: origin.nodata().map(|nodata| format!("{nodata:?}")),
        layers: Layer::of(origin).into_iter().map(|layer| layer.0).collect(),
    })?;
    // A `.mat` file's text is ASCII.
    let ascii = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..0x80) => vec![byte],
        _ => format!("\\u{unit:04x}").into(),
    };
    Ok(json.encode_utf16().flat_map(ascii).collect())
}

pub(crate) fn from_json(json: &[u8]) -> Result<(Layout, Origin, Vec<Layer>), Fault> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    let malformed = |error| format!("its 'meta' is malformed: {error}");
    let Versioned { version } = serde_json::from_slice(json).map_err(malformed)?;
    if !VERSIONS.contains(&version) {
        return Err(format!("it has format version {version}, and this release reads up to version {}: upgrade subband", VERSIONS[2]).into());
    }
    let meta: Meta = serde_json::from_slice(json).map_err(malformed)?;
    let layout = meta.transform.layout(Shape::from_dims(&meta.shape)?)?;
    let mut origin =
        meta.extent.into_iter().fold(Origin::new(meta.dtype, meta.channels), Origin::with_extent);
    origin = meta.inliers.into_iter().fold(origin, Origin::with_inliers);
    let nodata = meta.nodata.map(|text| text.parse()).transpose();
    let nodata = nodata.map_err(|_| "its 'meta' is malformed: its nodata is no number")?;
    origin = origin.with_axes(meta.axes).with_nodata(nodata);
    if let Some([black, white]) = meta.range {
        origin = origin.with_range(black, white)?;
    }
    Ok((layout, origin.with_metadata(meta.metadata.unwrap_or_default()), meta.layers))
}
