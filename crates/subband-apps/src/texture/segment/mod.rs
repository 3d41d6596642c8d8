//! Texture segmentation: k-means on Gabor features and position.

mod kmeans;
mod stats;

use std::convert::identity;
use std::fmt::{self, Debug};

use ndarray::{Array1, Array2, Array3, ArrayRef2, ArrayRef3, Axis, CowArray, Ix2, Ix3, s};
use subband_backend::{
    AroundHoles, Device, DeviceArray, Error, Holes, Operator, Prepared, Real, Result, Rows, Shape,
    Strips,
};
use subband_backend::{mapped, zeros};
use subband_signal::robust;

use self::kmeans::{Assigner, KMeans};
use self::stats::{FeatureStats, FeatureStatsPlan, grid};
use crate::Gabor;
use crate::checks::check_range;
use crate::steps::{Size, fixed};

/// What an image that is too large for its device may use there, if nothing else is said.
const FALLBACK_LIMIT: usize = 256 << 20;
/// How often that doubles for an image so wide that no strip fits it.
const DOUBLINGS: usize = 6;
/// The most features that are on the device at once under a limit, which every adapter can bind.
const LARGEST_BAND: usize = 96 << 20;
const ORDERED: &str = "it is in row-major order";

/// Splits a gray image into regions of like texture. The result repeats from its seed.
#[derive(Debug, Clone, PartialEq)]
pub struct Segmentation {
    regions: usize,
    features: Gabor,
    seed: u64,
    limit: Option<usize>,
}

impl Segmentation {
    /// Into 1 to 1024 regions, by the default [`Gabor`] features, with the seed 0.
    pub fn new(regions: usize) -> Self {
        Self { regions, features: Gabor::new(), seed: 0, limit: None }
    }

    /// Chooses the features.
    pub fn with_features(self, features: Gabor) -> Self {
        Self { features, ..self }
    }

    /// Chooses where k-means starts.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Bounds the bytes that it allocates on the device. The features then wait in host memory.
    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Checks the settings, for images of `(rows, cols)`.
    pub fn check(&self, (rows, cols): (usize, usize)) -> Result<()> {
        check_range("the number of regions", self.regions, 1..=1024)?;
        if self.regions > rows.saturating_mul(cols) {
            return Err(Error::Invalid(format!(
                "a {rows}x{cols} image has too few pixels for {} regions",
                self.regions
            )));
        }
        self.features.output_size(rows, cols).map(drop)
    }

    /// Prepares it for images of `(rows, cols)`.
    pub fn plan<T: Real>(
        &self,
        device: &Device,
        size: (usize, usize),
    ) -> Result<SegmentationPlan<T>> {
        self.check(size).and_then(|()| Shape::from(size).check_input())?;
        let resident =
            match self.limit.is_none().then(|| Resident::new(self, device, size)).transpose() {
                Err(Error::OutOfMemory(_) | Error::Unsupported(_)) => None,
                other => other?,
            };
        Ok(SegmentationPlan { settings: self.clone(), device: device.clone(), size, resident })
    }

    fn planes(&self) -> usize {
        self.features.planes().1
    }

    /// The centres, with their places in the image's own rows and columns.
    fn fit<T: Real>(
        &self,
        kmeans: &mut KMeans<T>,
        stats: &FeatureStats<T>,
        size: Size,
    ) -> Result<Array2<f64>> {
        let (step, mut scales) = (grid(size).0 as f64, stats.scales.clone());
        if !stats.sample.iter().all(|sample| sample.is_finite())
            || !scales.iter().all(|scale| scale.is_normal())
        {
            return Err(Error::NotFinite(format!(
                "the features overflowed {}: rescale the image",
                T::DTYPE
            )));
        }
        if stats.sample.dim().0 == scales.len() {
            // The places are among the planes, and those on the grid count for nothing.
            let scales = Array1::from_iter(scales.into_iter().chain([0.0; 2]));
            return Ok(kmeans.fit(&stats.sample, &scales, self.seed)?.slice_move(s![.., ..-2]));
        }
        scales.slice_mut(s![-2..]).mapv_inplace(|scale| scale * step);
        let mut centres = kmeans.fit(&stats.sample, &scales, self.seed)?;
        centres.slice_mut(s![.., -2..]).mapv_inplace(|place| place * step);
        Ok(centres)
    }

    fn features_on_host<T: Real>(
        &self,
        device: &Device,
        planes: &ArrayRef3<T>,
        with_validity: bool,
    ) -> Result<Array3<T>> {
        let within = |limit| {
            let mut strips = Strips::new(device).with_limit(limit);
            match with_validity {
                true => strips.apply(&AroundHoles(self.features.clone()), planes).map(fixed),
                false => strips.apply(&self.features, planes).map(fixed),
            }
        };
        if let Some(limit) = self.limit {
            return within(limit);
        }
        (0..DOUBLINGS)
            .map(|times| within(FALLBACK_LIMIT.saturating_mul(1 << times)))
            .find(|result| !matches!(result, Err(Error::OutOfMemory(_))))
            .unwrap_or_else(|| within(FALLBACK_LIMIT.saturating_mul(1 << DOUBLINGS)))
    }

    /// The most bands whose textures are told apart. More are best given as so many [`Spectra`](crate::Spectra).
    pub const BANDS: usize = 8;

    /// The memory that [`Self::run_bands`] needs for the features of so many `bands` of `(rows, cols)`.
    pub fn host_bytes<T: Real>(&self, bands: usize, (rows, cols): (usize, usize)) -> usize {
        (bands.min(Self::BANDS) * self.planes() * size_of::<T>()).saturating_mul(rows * cols)
    }

    /// Each pixel's region by the textures of all `bands`, and −1 at the `holes` of one plane, which are filled in them.
    ///
    /// The features wait in host memory.
    pub fn run_bands<T: Real>(
        &self,
        device: &Device,
        bands: &ArrayRef3<T>,
        holes: Option<&Holes>,
    ) -> Result<Array2<i32>> {
        let ((count, rows, cols), each) = (bands.dim(), 1 + usize::from(holes.is_some()));
        self.check((rows, cols))?;
        let (all, mut planes) = (
            Rows::new(None, 0, 0..rows),
            fixed::<T, Ix3>(zeros((count * each, rows, cols).into())?),
        );
        for (band, mut room) in bands.outer_iter().zip(planes.axis_chunks_iter_mut(Axis(0), each)) {
            room.fill(T::from_f64(1.0));
            room.index_axis_mut(Axis(0), 0).assign(&without_outliers(&band)?);
            let validity = &mut room.as_slice_mut().expect(ORDERED)[rows * cols..];
            holes.inspect(|holes| holes.mark(&all, validity.into(), 0.0));
        }
        let mut labels = match holes {
            Some(holes) if holes.count() == rows * cols => fixed(zeros((rows, cols).into())?),
            _ => self.in_strips(device, &planes, holes)?,
        };
        holes.inspect(|holes| holes.mark(&all, labels.as_slice_mut().expect(ORDERED).into(), -1.0));
        Ok(labels)
    }

    /// Each stage frees its memory before the next starts. With `holes`, each of the `bands` is followed by its validity.
    fn in_strips<T: Real>(
        &self,
        device: &Device,
        bands: &ArrayRef3<T>,
        holes: Option<&Holes>,
    ) -> Result<Array2<i32>> {
        let (limit, (count, rows, cols)) = (self.limit.unwrap_or(FALLBACK_LIMIT), bands.dim());
        let planes = self.planes() * count / (1 + usize::from(holes.is_some()));
        let (sampled, row_bytes) = (grid((rows, cols)).1, (planes + 2) * cols * size_of::<T>());
        let centre_bytes = KMeans::<T>::bytes(planes, (0, 0), self.regions);
        let needed =
            KMeans::<T>::bytes(planes, sampled, self.regions).max(row_bytes + centre_bytes);
        if needed > limit {
            return Err(Error::OutOfMemory(format!(
                "the limit is {} KiB, but k-means needs {} KiB",
                limit / 1024,
                needed.div_ceil(1024)
            )));
        }
        let features = self.features_on_host(device, bands, holes.is_some())?;
        let stats = match holes {
            Some(holes) => FeatureStats::beside(&features, holes),
            None => FeatureStats::on_host(&features),
        };
        let (coordinates, down, across) = stats.sample.dim();
        let mut centres = self.fit(
            &mut KMeans::new(device, coordinates, (down, across), self.regions, true)?,
            &stats,
            (rows, cols),
        )?;

        let height = ((limit - centre_bytes).min(LARGEST_BAND) / row_bytes).clamp(1, rows);
        let (mut assigner, mut band) = (
            Assigner::new(device, 1, planes, (height, cols), self.regions)?,
            device.zeros((planes, height, cols))?,
        );
        let (mut labels, own_rows) =
            (fixed::<_, Ix2>(zeros((rows, cols).into())?), centres.column(planes).to_owned());
        assigner.scale_by(&stats.scales)?;
        for top in (0..rows).step_by(height).map(|top| top.min(rows - height)) {
            band.assign(&features.slice_axis(Axis(1), (top..top + height).into()))?;
            centres.column_mut(planes).assign(&(&own_rows - top as f64));
            assigner.run(&band, &centres)?;
            labels.slice_mut(s![top..top + height, ..]).assign(&assigner.labels.to_ndarray()?);
        }
        Ok(labels)
    }
}

/// An outlier would set the scale of every feature, and take a region for itself. Labels lose nothing by its clipping.
fn without_outliers<T: Real>(picture: &ArrayRef2<T>) -> Result<CowArray<'_, T, Ix2>> {
    let picture: CowArray<'_, T, Ix2> = match picture.as_slice() {
        Some(_) => picture.view().into(),
        None => fixed::<_, Ix2>(mapped(&picture.view().into_dyn(), identity)?).into(),
    };
    let samples = picture.as_slice().unwrap_or_default();
    let [low, high] = robust::extent(samples);
    // Infinity stays, so that it is refused.
    let outlies = |sample: T| sample.is_finite() & ((sample.into() < low) | (sample.into() > high));
    if !samples.iter().fold(false, |any, &sample| any | outlies(sample)) {
        return Ok(picture);
    }
    let clipped = |x: T| if outlies(x) { T::from_f64(x.into().max(low).min(high)) } else { x };
    Ok(fixed::<_, Ix2>(mapped(&picture.view().into_dyn(), clipped)?).into())
}

/// A [`Segmentation`] prepared for one device, size and precision.
pub struct SegmentationPlan<T: Real> {
    settings: Segmentation,
    device: Device,
    size: Size,
    resident: Option<Resident<T>>,
}

/// What keeps the features on the device.
struct Resident<T: Real> {
    gabor: Prepared<T>,
    features: DeviceArray<T>,
    stats_plan: FeatureStatsPlan<T>,
    kmeans: KMeans<T>,
    assigner: Assigner<T>,
}

impl<T: Real> Resident<T> {
    fn new(settings: &Segmentation, device: &Device, size: Size) -> Result<Self> {
        let (gabor, planes) = (device.prepare(&settings.features, size)?, settings.planes());
        Ok(Self {
            features: device.zeros(gabor.output_shape())?,
            gabor,
            stats_plan: FeatureStatsPlan::new(device, planes, size)?,
            kmeans: KMeans::new(device, planes, grid(size).1, settings.regions, false)?,
            assigner: Assigner::new(device, 1, planes, size, settings.regions)?,
        })
    }
}

impl<T: Real> SegmentationPlan<T> {
    /// About the device memory that it holds, nearly all of which is for the features.
    pub fn scratch_bytes(&self) -> usize {
        let features = self.settings.planes() * self.size.0 * self.size.1 * size_of::<T>();
        self.resident.as_ref().map_or(0, |resident| resident.gabor.scratch_bytes() + features)
    }

    /// Each pixel's region, from 0. A region may be empty, or in several pieces.
    pub fn run(&mut self, picture: &ArrayRef2<T>) -> Result<Array2<i32>> {
        if picture.dim() != self.size {
            return Err(Error::Invalid(format!(
                "the image is {:?}, but must be {:?}",
                picture.dim(),
                self.size
            )));
        }
        let picture = &*without_outliers(picture)?;
        let Some(Resident { gabor, features, stats_plan, kmeans, assigner }) = &mut self.resident
        else {
            return self.settings.in_strips(
                &self.device,
                &picture.view().insert_axis(Axis(0)),
                None,
            );
        };
        gabor.run_into(picture, features)?;
        let stats = stats_plan.run(features)?;
        assigner.scale_by(&stats.scales)?;
        assigner.run(features, &self.settings.fit(kmeans, &stats, self.size)?)?;
        Ok(fixed(assigner.labels.to_ndarray()?))
    }
}

impl<T: Real> Debug for SegmentationPlan<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "SegmentationPlan({:?} of {:?}, {} on {})",
            self.settings,
            self.size,
            T::DTYPE,
            self.device.info()
        )
    }
}
