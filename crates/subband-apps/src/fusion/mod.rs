//! One picture from several aligned ones, band by band.

mod levels;
mod modality;
mod rules;
mod scores;

use std::sync::Arc;

pub use levels::FusionScale;
use ndarray::{Array2, Array3, ArrayD, ArrayViewD, Axis};
pub use rules::FusionRule;
pub use scores::FusionScores;
use subband_backend::op::{Expr, Map};
use subband_backend::{Band, Error, Operator, Plane, Program, Real, Result, Strips, Transform};
use subband_signal::robust;
use subband_transforms::Nsct;

use self::levels::{brightness, check_room_for_planes, plane};
use crate::bands::{self, MARGIN};
use crate::statistics::outliers::{self, Bulk};
use crate::steps::{fixed, map};

/// Fuses aligned pictures, such as several focuses or modalities, by keeping the strongest details of each.
#[derive(Debug, Clone)]
pub struct Fusion {
    transform: Arc<dyn Transform>,
    lowpass: FusionRule,
    details: FusionRule,
    scale: FusionScale,
}

impl Default for Fusion {
    /// With the nonsubsampled contourlet of depths 2, 2, 1, 1 and 0.
    fn default() -> Self {
        Self::new(Nsct::new(Self::DEPTHS))
    }
}

impl Fusion {
    /// Depths that suit it: many scales, since blur reaches even the coarse ones.
    #[doc(hidden)]
    pub const DEPTHS: &[usize] = &[2, 2, 1, 1, 0];

    /// In the bands of `transform`, with mirrored borders. Details go by activity, and the lowpass is the mean.
    pub fn new(transform: impl Transform) -> Self {
        Self {
            transform: Arc::new(transform),
            lowpass: FusionRule::Mean,
            details: FusionRule::Activity,
            scale: FusionScale::Auto,
        }
    }

    /// Chooses the rule for the lowpass.
    pub fn with_lowpass(self, lowpass: FusionRule) -> Self {
        Self { lowpass, ..self }
    }

    /// Chooses the rule for all other bands.
    pub fn with_details(self, details: FusionRule) -> Self {
        Self { details, ..self }
    }

    /// Chooses which pictures are brought to the range of the first.
    pub fn with_scale(self, scale: FusionScale) -> Self {
        Self { scale, ..self }
    }

    /// What fuses each `count` planes of a batch into one, as they are, and without leaving the device.
    pub fn of_planes(&self, count: usize) -> impl Operator + use<> {
        Planes(self.clone(), count)
    }

    /// Fuses 2 to 64 pictures of one size, each `[rows, cols]` or `[3, rows, cols]`, on the device of `strips`.
    ///
    /// All give to the brightness, and those in colour also to the colour.
    pub fn run<T: Real>(
        &self,
        strips: &mut Strips,
        pictures: &[ArrayViewD<'_, T>],
    ) -> Result<ArrayD<T>> {
        let pictures = self.scale.apply(pictures)?;
        let coloured = Vec::from_iter(pictures.iter().filter(|picture| picture.ndim() == 3));
        let copies = if coloured.is_empty() { 2 } else { (2 * coloured.len() + 3).max(10) };
        let mut fuse = |planes: Vec<Array2<f64>>| -> Result<Array2<f64>> {
            let (rows, cols) = planes[0].dim();
            let stack = Array3::from_shape_fn((planes.len(), rows, cols), |(n, r, c)| {
                T::from_f64(planes[n][[r, c]])
            });
            let fused = strips.apply(self.of_planes(planes.len()), &stack)?;
            // The plan may have taken what was free before.
            check_room_for_planes(copies, (rows, cols))?;
            Ok(fixed(
                fused
                    .mapv(Into::into)
                    .into_shape_with_order(vec![rows, cols])
                    .expect("it makes one plane"),
            ))
        };
        let gray = fuse(pictures.iter().map(brightness).collect())?;
        if coloured.is_empty() {
            return Ok(gray.mapv(T::from_f64).into_dyn());
        }
        let mut tint = |channel: usize| {
            let mut planes = Vec::from_iter(
                coloured.iter().map(|picture| &plane(picture, channel) - brightness(picture)),
            );
            if planes.len() == 1 { Ok(planes.remove(0)) } else { fuse(planes) }
        };
        let (red, blue) = (tint(0)?, tint(2)?);
        let green = (0.299 * &red + 0.114 * &blue) / -0.587;
        let tints = ndarray::stack(Axis(0), &[red.view(), green.view(), blue.view()])
            .expect("they have one size");
        Ok((tints + gray).mapv(T::from_f64).into_dyn())
    }

    /// Scores what [`Self::run`] made of `pictures`. Brightness goes on 256 levels over their range without outliers, unless they have 8 bits.
    pub fn scores<T: Real>(
        &self,
        pictures: &[ArrayViewD<'_, T>],
        fused: &ArrayViewD<'_, T>,
    ) -> Result<FusionScores> {
        let sources = self.scale.apply(pictures)?;
        let fused = FusionScale::Keep.apply(&[pictures[0].view(), fused.view()]);
        let fused = fused.map_err(|error| match error {
            Error::OutOfMemory(_) => error,
            _ => {
                Error::Invalid("the fused picture must be finite, and of its sources' size".into())
            }
        })?;
        check_room_for_planes(sources.len() + 14, plane(&fused[1], 0).dim())?;
        let extents = sources
            .iter()
            .map(|source| robust::extent(source.as_slice_memory_order().unwrap_or_default()));
        let [low, high] = extents.reduce(|[a, b], [c, d]| [a.min(c), b.max(d)]).unwrap_or_default();
        let bytes =
            low >= 0.0 && high <= 255.0 && sources.iter().flatten().all(|x| x.fract() == 0.0);
        let [black, white] = if bytes { [0.0, 255.0] } else { [low, high] };
        // Flat sources have no range, and the result's rounding must not become one.
        let width = if white > black { white - black } else { black.abs().max(1.0) };
        let levels = |picture| {
            brightness(picture).mapv(|x| ((x - black) / width * 255.0).round().clamp(0.0, 255.0))
        };
        Ok(FusionScores::of(&Vec::from_iter(sources.iter().map(levels)), &levels(&fused[1])))
    }
}

/// A real peak may be this many times as high as its blurred image in another picture.
const BLURRING: f64 = 128.0;
const RING: [[i32; 2]; 4] = [[-4, 0], [4, 0], [0, -4], [0, 4]];

/// The pictures without the spikes that no picture's surroundings account for. Those would ring across the result.
fn without_outliers(program: &mut Program, pictures: &[Plane]) -> Result<Vec<Plane>> {
    let (size, mut bulks, mut support) = (pictures[0].size(), Vec::new(), Expr::from(0.0));
    for &picture in pictures {
        let bulk = Bulk::of(program, picture, 1)?;
        let [around, _] = outliers::surroundings(picture);
        // A blurred bead rises out of the bulk, or at least above a ring around it.
        let ring =
            RING.map(|offset| Expr::near(picture, offset)).into_iter().reduce(|a, b| a.max(b));
        let rise = bulk.distance(&around).max(around - ring.expect("it has samples"));
        support = map(program, size, support.max(rise))?.into();
        bulks.push(bulk);
    }
    let inliers = |(&picture, bulk): (&Plane, Bulk)| {
        let despiked =
            outliers::despiked(picture, &(bulk.width() * outliers::WIDTHS + &support * BLURRING));
        map(program, size, outliers::bounded(program, despiked, &bulk.width()))
    };
    pictures.iter().zip(bulks).map(inliers).collect()
}

#[derive(Debug)]
struct Planes(Fusion, usize);

impl Operator for Planes {
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> Result<()> {
        self.output_size(input.rows, input.cols)?;
        let (Self(fusion, count), mut all) = (self, Vec::new());
        let originals = input.and_following(*count);
        let inliers = without_outliers(program, &originals)?;
        for &picture in &inliers {
            let framed = bands::framed(program, picture, MARGIN)?;
            all.push(bands::forward(program, &*fusion.transform, framed)?);
        }
        let size = (input.rows + 2 * MARGIN, input.cols + 2 * MARGIN);
        let fused = bands::inverse(program, &*fusion.transform, size, |program, band| {
            let rule = if band == Band::Lowpass { fusion.lowpass } else { fusion.details };
            rule.fuse(
                program,
                &Vec::from_iter(all.iter().filter_map(|bands| bands.get(band).copied())),
            )
        })?;
        let mut result = bands::unframed(fused, MARGIN);
        for (number, (&original, &inliers)) in originals.iter().zip(&inliers).enumerate() {
            // One formula can read only so many arrays.
            if number > 0 && number % 3 == 0 {
                result = map(program, input.size(), result)?.into();
            }
            result = (Expr::from(original) - inliers).choose(original, result);
        }
        program.push(Map::new([(output, result)]))
    }

    fn output_size(&self, rows: usize, cols: usize) -> Result<(usize, usize)> {
        crate::checks::check_range("the number of planes to fuse", self.1, 1..=64)
            .map(|()| (rows, cols))
    }

    fn planes(&self) -> (usize, usize) {
        (self.1.max(1), 1)
    }
}
