//! What a file says about its image, in terms that no one format owns. Coefficient files hold it as JSON.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::place::{Geo, Spacing, VoxelTransform};

/// The kind of file that an image came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum FileKind {
    Tiff,
    Imagej,
    Ome,
    Npy,
    Nifti,
    NiftiGz,
    Dicom,
}

/// What an axis before the rows and the columns runs over.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum AxisKind {
    /// The frames of a time series.
    Time,
    /// The slices of a volume.
    Depth,
    /// Bands that have a page each.
    Channel,
    /// Bands that share a page, as a GeoTIFF's do. It is the last axis.
    Sample,
    /// Pages about which nothing is said.
    Other,
}

impl AxisKind {
    /// Whether its planes show one scene.
    pub fn is_band(self) -> bool {
        matches!(self, Self::Channel | Self::Sample)
    }
}

/// What is said about one band or channel.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct BandInfo {
    /// Its name, or nothing.
    pub name: String,
    /// The scale and the offset that turn its samples into physical values. They are carried, and not applied.
    pub scale: Option<[f64; 2]>,
    /// The unit of those values, or nothing.
    pub unit: String,
    /// The colour that it is shown in, as OME's RGBA number.
    pub colour: Option<i32>,
    /// ImageJ's table for showing it: 256 reds, greens and blues, or nothing.
    pub lut: Vec<u8>,
    /// GDAL's or OME's other items, such as a wavelength.
    pub items: BTreeMap<String, String>,
}

/// How a TIFF had the samples of a pixel.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SampleLayout {
    /// Whether they lay side by side.
    pub interleaved: bool,
    /// Whether the first three were tagged as red, green and blue.
    pub rgb: bool,
    /// The tag of each one after the gray or the colours: 1 or 2 for alpha, and otherwise 0.
    pub extra: Vec<u16>,
}

/// The headers of DICOM files. They name a patient, so they are never printed or serialised.
#[derive(Clone)]
pub struct Confidential {
    /// They are of a type that only their reader and their writer know.
    pub headers: Arc<dyn Any + Send + Sync>,
    /// The patient's ID.
    pub patient: Vec<u8>,
}

impl std::fmt::Debug for Confidential {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Confidential")
    }
}

impl PartialEq for Confidential {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.headers, &other.headers)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What describes an image beside its samples. Its numbers are finite.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Metadata {
    /// The kind of its file, unless that was a photograph's.
    #[serde(skip_serializing_if = "is_default")]
    pub kind: Option<FileKind>,
    /// The axes of its planes with their lengths, from the slowest. Red, green and blue count as one plane.
    #[serde(skip_serializing_if = "is_default")]
    pub axes: Vec<(AxisKind, usize)>,
    /// Its bands, channels or colours, if anything is said about them.
    #[serde(skip_serializing_if = "is_default")]
    pub bands: Vec<BandInfo>,
    /// How those were stored.
    #[serde(skip_serializing_if = "is_default")]
    pub samples: SampleLayout,
    /// A label for each page, or none.
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Vec<String>,
    /// What is said about each image of an OME file that has several. Its own spacing and bands are then those that they share.
    #[serde(skip_serializing_if = "is_default")]
    pub series: Vec<Metadata>,
    /// Where it is on the map.
    #[serde(skip_serializing_if = "is_default")]
    pub geo: Option<Geo>,
    /// Where it is in a scanner, as in NIfTI's qform.
    #[serde(skip_serializing_if = "is_default")]
    pub qform: Option<VoxelTransform>,
    /// The same or another placement, which may be sheared, as in NIfTI's sform.
    #[serde(skip_serializing_if = "is_default")]
    pub sform: Option<VoxelTransform>,
    /// The distances between its samples.
    #[serde(skip_serializing_if = "is_default")]
    pub spacing: Spacing,
    /// Its pixels to the inch, across and down.
    #[serde(skip_serializing_if = "is_default")]
    pub resolution: Option<[f64; 2]>,
    /// Its ICC profile, or nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub icc: Vec<u8>,
    /// The slope and the intercept that reading applied to its stored integers.
    #[serde(skip_serializing_if = "is_default")]
    pub rescale: Option<[f64; 2]>,
    /// What only its own kind of file understands: GDAL's items, ImageJ's settings or NIfTI's fields.
    #[serde(skip_serializing_if = "is_default")]
    pub items: BTreeMap<String, String>,
    /// Whether the samples measure the image, as edges and labels do, and are not on its scale.
    #[serde(skip_serializing_if = "is_default")]
    pub measured: bool,
    /// What the reader has to tell the user, such as pages that it left out.
    #[serde(skip)]
    pub remarks: Vec<String>,
    /// What only DICOM output may have.
    #[serde(skip)]
    pub dicom: Option<Confidential>,
}

impl Metadata {
    /// The axes of so many `pages`: its own if they fit, and otherwise one that says nothing.
    pub fn axes_of(&self, pages: usize) -> Vec<(AxisKind, usize)> {
        if self.fits(pages) { self.axes.clone() } else { vec![(AxisKind::Other, pages)] }
    }

    /// Whether its axes have so many `pages`.
    pub fn fits(&self, pages: usize) -> bool {
        self.axes.iter().try_fold(1usize, |count, axis| count.checked_mul(axis.1)) == Some(pages)
    }

    /// The numbers of so many `pages`, in groups that differ only along the axes that are `chosen`.
    pub fn groups(&self, pages: usize, chosen: impl Fn(AxisKind) -> bool) -> Vec<Vec<usize>> {
        let (mut starts, mut members, mut stride) = (vec![0], vec![0], pages);
        for (kind, length) in self.axes_of(pages) {
            stride /= length;
            let list = if chosen(kind) { &mut members } else { &mut starts };
            *list = list.iter().flat_map(|at| (0..length).map(move |n| at + n * stride)).collect();
        }
        starts.iter().map(|start| members.iter().map(|member| start + member).collect()).collect()
    }

    /// Whether it says where its samples are, or how far apart.
    pub fn is_placed(&self) -> bool {
        let spaced = [self].into_iter().chain(&self.series).any(|own| !is_default(&own.spacing));
        self.geo.is_some() || self.qform.or(self.sform).is_some() || spaced
    }

    /// Whether both say where they are on the map or in a scanner, and disagree.
    pub fn lies_apart_from(&self, other: &Self) -> bool {
        let differ = |own: &[f64], other: &[f64]| {
            own.iter().zip(other).any(|(a, b)| (a - b).abs() > 1e-3 + 1e-9 * a.abs())
        };
        let mapped = self.geo.as_ref().zip(other.geo.as_ref());
        let scanned = self.sform.or(self.qform).zip(other.sform.or(other.qform));
        mapped.is_some_and(|(own, other)| own != other)
            || scanned
                .is_some_and(|(a, b)| differ(a.matrix.as_flattened(), b.matrix.as_flattened()))
    }

    /// What still holds for measurements that have a plane for each of its own.
    pub(super) fn of_measurements(&self) -> Self {
        let named = |band: &BandInfo| BandInfo { name: band.name.clone(), ..BandInfo::default() };
        let keeps = |name: &String| {
            matches!(self.kind, Some(FileKind::Imagej | FileKind::Ome)) && name != "inverted"
        };
        Self {
            bands: self.bands.iter().map(named).collect(),
            series: self.series.iter().map(Self::of_measurements).collect(),
            samples: SampleLayout { rgb: false, extra: Vec::new(), ..self.samples },
            icc: Vec::new(),
            rescale: None,
            items: self.items.clone().into_iter().filter(|item| keeps(&item.0)).collect(),
            measured: true,
            ..self.clone()
        }
    }

    /// The same without the axes that are `chosen`, for a result that has one plane where it has several.
    pub fn without_axes(mut self, chosen: impl Fn(AxisKind) -> bool) -> Self {
        if self.axes.iter().any(|axis| chosen(axis.0) && axis.0.is_band()) {
            (self.bands, self.samples) = Default::default();
            self.series.iter_mut().for_each(|own| own.bands.clear());
        }
        self.axes.retain(|axis| !chosen(axis.0));
        Self { labels: Vec::new(), ..self }
    }

    /// Adds a last axis of `count` bands, which share a page if the image is on the map.
    pub fn push_bands(&mut self, count: usize) {
        let kind = if self.geo.is_some() { AxisKind::Sample } else { AxisKind::Channel };
        self.axes.extend((count > 1).then_some((kind, count)));
    }

    /// The same for an image whose first sample lies at this row and column of its own.
    pub fn shifted(mut self, first: [f64; 2]) -> Self {
        self.geo.iter_mut().for_each(|geo| geo.shift(first));
        self.qform.iter_mut().chain(&mut self.sform).for_each(|affine| affine.shift(first));
        for (name, by) in ["yorigin", "xorigin"].into_iter().zip(first) {
            let Some(text) = self.items.get_mut(name) else { continue };
            *text = (text.parse::<f64>().unwrap_or_default() - by).to_string();
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::AxisKind::{Channel, Depth, Time};
    use super::*;

    #[test]
    fn groups_run_along_the_chosen_axes_wherever_those_lie() {
        let axes = vec![(Time, 2), (Channel, 2), (Depth, 3)];
        let metadata = Metadata { axes, ..Metadata::default() };
        assert_eq!(
            metadata.groups(12, AxisKind::is_band),
            [[0, 3], [1, 4], [2, 5], [6, 9], [7, 10], [8, 11]]
        );
        assert_eq!(metadata.groups(12, |kind| kind == Depth)[3], [9, 10, 11]);
        assert_eq!(metadata.groups(2, AxisKind::is_band), [[0], [1]]);
    }
}
