//! One image from several aligned ones, band by band.

mod levels;
mod members;
mod modality;
mod rules;
mod scores;

use std::sync::Arc;

pub use levels::{FusionPlanes, FusionScale};
use ndarray::{Array2, ArrayD, ArrayViewD, Axis};
pub use rules::FusionRule;
pub use scores::FusionScores;
use subband_backend::op::{Expr, Map};
use subband_backend::{
    Band, DType, Error, Filled, Holes, HostThreads, InMemory, Operator, Plane, Program, Real,
    Result, Source, Strips, Transform, Watch, check_room,
};
use subband_signal::{Extension, named, robust};
use subband_transforms::{Contourlet, Nsct, Swt};

use self::levels::brightness;
use self::members::{Member, Members};
use crate::bands::{self, MARGIN};
use crate::statistics::outliers::Neighbours;
use crate::statistics::outliers::{self, Bulk};
use crate::steps::map;

/// The transforms that fusion has a name for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum FusionMethod {
    /// `nsct` is the nonsubsampled contourlet.
    #[default]
    Nsct,
    /// `contourlet` is the fastest, but it rings at edges.
    Contourlet,
    /// `swt` is the stationary transform by `bior2.2`, with a level for each depth.
    Swt,
}

named!(FusionMethod, "method", {
    Nsct => "nsct",
    Contourlet => "contourlet",
    Swt => "swt",
});

/// Fuses aligned images, such as several focuses or modalities, by keeping the strongest details of each.
#[derive(Debug, Clone)]
pub struct Fusion {
    transform: Arc<dyn Transform>,
    lowpass: FusionRule,
    details: FusionRule,
    scale: FusionScale,
}

/// A transform's `Debug` form shows all its parameters.
impl PartialEq for Fusion {
    fn eq(&self, other: &Self) -> bool {
        let facts =
            |one: &Self| (format!("{:?}", one.transform), one.lowpass, one.details, one.scale);
        facts(self) == facts(other)
    }
}

impl Default for Fusion {
    /// It fuses in the nonsubsampled contourlet of depths 2, 2, 1, 1 and 0.
    fn default() -> Self {
        Self::new(Nsct::new(Self::DEPTHS))
    }
}

impl Fusion {
    /// Depths that suit it: many scales, since blur reaches even the coarse ones.
    pub const DEPTHS: &[usize] = &[2, 2, 1, 1, 0];
    /// The default rule for the details.
    pub const DETAILS: FusionRule = FusionRule::Activity;
    /// The default rule for the lowpass.
    pub const LOWPASS: FusionRule = FusionRule::Mean;

    /// Fuses in the bands of `transform`, with mirrored borders. Details go by activity, and the lowpass is the mean.
    pub fn new(transform: impl Transform) -> Self {
        Self {
            transform: Arc::new(transform),
            lowpass: Self::LOWPASS,
            details: Self::DETAILS,
            scale: FusionScale::Auto,
        }
    }

    /// Fuses in the bands of a named transform with these depths, such as [`Self::DEPTHS`].
    pub fn named(method: FusionMethod, depths: &[usize]) -> Result<Self> {
        let fusion = match method {
            FusionMethod::Nsct => Self::new(Nsct::new(depths)),
            FusionMethod::Contourlet => Self::new(Contourlet::new(depths)),
            FusionMethod::Swt => Self::new(
                Swt::new("bior2.2".parse()?, depths.len()).with_mode(Extension::Symmetric),
            ),
        };
        // Every valid transform admits this size.
        fusion.transform.band_sizes(1 << 22, 1 << 22)?;
        Ok(fusion)
    }

    /// Chooses the rule for the lowpass.
    pub fn with_lowpass(self, lowpass: FusionRule) -> Self {
        Self { lowpass, ..self }
    }

    /// Chooses the rule for all other bands.
    pub fn with_details(self, details: FusionRule) -> Self {
        Self { details, ..self }
    }

    /// Chooses which images are brought to the range of the first.
    pub fn with_scale(self, scale: FusionScale) -> Self {
        Self { scale, ..self }
    }

    /// What fuses each `count` planes of a batch into one, as they are, and without leaving the device.
    pub fn of_planes(&self, count: usize) -> impl Operator + use<> {
        FusionOperator { fusion: self.clone(), pictures: count, coloured: 0 }
    }

    /// Fuses 2 to 64 images of one size, each `[rows, cols]` or `[3, rows, cols]`, on the device of `strips`.
    ///
    /// All give to the brightness, and those in colour also to the colour.
    pub fn run<T: Real>(
        &self,
        strips: &mut Strips,
        pictures: &[ArrayViewD<'_, T>],
    ) -> Result<ArrayD<T>> {
        let planes =
            FusionPlanes::new(self.scale, Members::of_arrays(pictures)?, T::DTYPE, &|_| Ok(()))?;
        let mut fused = InMemory::default();
        strips.apply_rows(&self.operator(&planes), &planes, T::DTYPE, &mut fused)?;
        let fused = fused.into_array()?;
        Ok(if planes.coloured().is_empty() { fused.remove_axis(Axis(0)) } else { fused })
    }

    /// `pictures` on one scale, for fusing in `dtype`. Finding the scales may read them all.
    ///
    /// Their bands or pages are fused with those of the same number. The pages of a single image are fused with each other.
    pub fn planes<'a>(
        &self,
        pictures: &[&'a dyn Source],
        dtype: DType,
        watch: Watch<'_>,
    ) -> Result<FusionPlanes<'a>> {
        FusionPlanes::new(self.scale, Members::of(pictures)?, dtype, watch)
    }

    /// What makes the fused image of `planes`: one plane, or three if any image has colour.
    pub fn operator(&self, planes: &FusionPlanes<'_>) -> FusionOperator {
        FusionOperator {
            fusion: self.clone(),
            pictures: planes.members.len(),
            coloured: planes.coloured().len(),
        }
    }

    /// Scores what [`Self::run`] made of `pictures`. Brightness goes on 256 levels over their range without outliers, unless they have 8 bits.
    pub fn scores<T: Real>(
        &self,
        pictures: &[ArrayViewD<'_, T>],
        fused: &ArrayViewD<'_, T>,
    ) -> Result<FusionScores> {
        self.score(Members::of_arrays(pictures)?, fused, T::DTYPE)
    }

    /// [`Self::scores`] for any sources, a page of which it holds in memory. Holes are left out, and pages are averaged.
    pub fn scores_of(&self, pictures: &[&dyn Source], fused: &dyn Source) -> Result<FusionScores> {
        let fill = |picture| Filled::of(picture, &HostThreads::default(), &|_| Ok(()));
        let filled = pictures.iter().map(|&picture| fill(picture)).collect::<Result<Vec<_>>>()?;
        let members = Members::of(&Vec::from_iter(filled.iter().map(|picture| &**picture)))?;
        self.score(members, &*fill(fused)?, fused.description()?.dtype)
    }

    fn score(
        &self,
        members: Members<'_>,
        fused: &dyn Source,
        dtype: DType,
    ) -> Result<FusionScores> {
        let planes = FusionPlanes::new(self.scale, members, dtype, &|_| Ok(()))?;
        let (fused, holes) = (Member::whole(fused, planes.pages())?, planes.holes()?);
        if (fused.size, fused.pages.len()) != (planes.members[0].0.size, planes.pages()) {
            return Err(Error::Invalid("the fused image must be of its sources' size".into()));
        }
        let pages =
            (0..planes.pages()).map(|page| Self::score_page(&planes, &fused, holes.as_ref(), page));
        Ok(FusionScores::mean(&pages.collect::<Result<Vec<_>>>()?))
    }

    fn score_page(
        planes: &FusionPlanes<'_>,
        fused: &Member<'_>,
        holes: Option<&Holes>,
        page: usize,
    ) -> Result<FusionScores> {
        let ((rows, cols), count) = (fused.size, planes.members.len());
        let sources = (0..count).map(|number| planes.scaled([number, page], 0..rows));
        let (sources, fused) = (sources.collect::<Result<Vec<_>>>()?, fused.rows(page, 0..rows)?);
        let is_hole = |row, col| holes.is_some_and(|holes| holes.contains(page, [row, col]));
        // ndarray aborts if memory runs out, so the room for all the copies is tried first.
        check_room((count + 14).saturating_mul(rows * cols * size_of::<f64>()))?;
        let extents = sources.iter().map(|source| robust::extent(source));
        let [low, high] = extents.reduce(|[a, b], [c, d]| [a.min(c), b.max(d)]).unwrap_or_default();
        let whole =
            |(at, x): (usize, &f64)| x.fract() == 0.0 || is_hole(at / cols % rows, at % cols);
        let bytes = low >= 0.0
            && high <= 255.0
            && sources.iter().all(|source| source.iter().enumerate().all(whole));
        let [black, white] = if bytes { [0.0, 255.0] } else { [low, high] };
        // Flat sources have no range, and the result's rounding must not become one.
        let width = if white > black { white - black } else { black.abs().max(1.0) };
        let levels = |picture: &Vec<f64>| {
            Array2::from_shape_fn((rows, cols), |(row, col)| {
                let level = brightness(picture, rows * cols, row * cols + col);
                let level = ((level - black) / width * 255.0).round().clamp(0.0, 255.0);
                if is_hole(row, col) { f64::NAN } else { level }
            })
        };
        Ok(FusionScores::of(&Vec::from_iter(sources.iter().map(levels)), &levels(&fused)))
    }
}

/// A real peak may be this many times as high as its blurred image in another image.
const BLURRING: f64 = 128.0;
const RING: [[i32; 2]; 4] = [[-4, 0], [4, 0], [0, -4], [0, 4]];

/// The images without the spikes that no image's surroundings account for. Those would ring across the result.
fn without_outliers(program: &mut Program, pictures: &[Plane]) -> Result<Vec<Plane>> {
    let (size, mut bulks, mut support) = (pictures[0].size(), Vec::new(), Expr::from(0.0));
    for &picture in pictures {
        let bulk = Bulk::of(program, picture, 1)?;
        let [around, _] = outliers::surroundings(picture, Neighbours::IN_A_PICTURE);
        // A blurred bead rises out of the bulk, or at least above a ring around it.
        let ring =
            RING.map(|offset| Expr::near(picture, offset)).into_iter().reduce(|a, b| a.max(b));
        let rise = bulk.distance(&around).max(around - ring.expect("it has samples"));
        support = map(program, size, support.max(rise))?.into();
        bulks.push(bulk);
    }
    let inliers = |(&picture, bulk): (&Plane, Bulk)| {
        let despiked = outliers::despiked(
            picture,
            Neighbours::IN_A_PICTURE,
            &(bulk.width() * outliers::WIDTHS + &support * BLURRING),
        );
        map(program, size, outliers::bounded(program, despiked, &bulk.width()))
    };
    pictures.iter().zip(bulks).map(inliers).collect()
}

impl Fusion {
    /// The formula for the plane that `originals` are fused to.
    fn fuse(&self, program: &mut Program, originals: &[Plane]) -> Result<Expr> {
        let (input, mut all) = (originals[0], Vec::new());
        let inliers = without_outliers(program, originals)?;
        for &picture in &inliers {
            let framed = bands::framed(program, picture, MARGIN)?;
            all.push(bands::forward(program, &*self.transform, framed)?);
        }
        let size = (input.rows + 2 * MARGIN, input.cols + 2 * MARGIN);
        let fused = bands::inverse(program, &*self.transform, size, |program, band| {
            let rule = if band == Band::Lowpass { self.lowpass } else { self.details };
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
        Ok(result)
    }
}

/// A [`Fusion`] of so many images, as [`FusionPlanes`] has them.
#[derive(Debug, Clone, PartialEq)]
pub struct FusionOperator {
    fusion: Fusion,
    pictures: usize,
    coloured: usize,
}

impl Operator for FusionOperator {
    fn apply(&self, program: &mut Program, input: Plane, output: Plane) -> Result<()> {
        self.output_size(input.rows, input.cols)?;
        let planes = input.and_following(self.planes().0);
        let (brightnesses, tints) = planes.split_at(self.pictures);
        let gray = self.fusion.fuse(program, brightnesses)?;
        if tints.is_empty() {
            return program.push(Map::new([(output, gray)]));
        }
        let gray = map(program, input.size(), gray)?;
        let mut tint = |planes: &[Plane]| -> Result<Expr> {
            if let [only] = *planes {
                return Ok(only.into());
            }
            let fused = self.fusion.fuse(program, planes)?;
            Ok(map(program, input.size(), fused)?.into())
        };
        let (red, blue) = (tint(&tints[..self.coloured])?, tint(&tints[self.coloured..])?);
        let green = (&red * 0.299 + &blue * 0.114) / -0.587;
        let colours = [red, green, blue].map(|tint| tint + gray);
        program.push(Map::new(output.and_following(3).into_iter().zip(colours)))
    }

    fn output_size(&self, rows: usize, cols: usize) -> Result<(usize, usize)> {
        crate::checks::check_range("the number of planes to fuse", self.pictures, 1..=64)?;
        Ok((rows, cols))
    }

    fn planes(&self) -> (usize, usize) {
        (self.pictures.max(1) + 2 * self.coloured, if self.coloured > 0 { 3 } else { 1 })
    }
}
