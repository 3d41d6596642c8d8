//! Pictures on one scale, as brightness and colour.

use std::ops::Range;

use ndarray::ArrayViewD;
use subband_backend::{
    Channels, DType, Description, Error, Origin, Real, Result, Rows, SampleType, SamplesMut,
    Source, Watch, read_checked, zeros,
};
use subband_signal::named;

use super::modality::{Spread, modalities};

/// Whether pictures are brought to the range of the first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum FusionScale {
    /// `auto`: those of another modality, which share neither its range, its background, nor its floor and about its
    /// mean. Which pictures belong together does not depend on their order.
    #[default]
    Auto,
    /// `keep`: none.
    Keep,
    /// `normalise`: all.
    Normalise,
}

named!(FusionScale, "scale", {
    Auto => "auto",
    Keep => "keep",
    Normalise => "normalise" | "normalize",
});

/// The first page of a source: one plane, or three in colour.
#[derive(Clone, Copy)]
pub(super) struct Page<'a> {
    source: &'a dyn Source,
    pub colour: bool,
    pub size: (usize, usize),
}

impl<'a> Page<'a> {
    pub fn of(source: &'a dyn Source) -> Result<Self> {
        let Description { shape, origin, .. } = source.description()?;
        Ok(Self {
            source,
            colour: origin.channels().is_colour(),
            size: (shape.rows(), shape.cols()),
        })
    }

    pub fn of_array<T: Real>(array: &'a ArrayViewD<'_, T>) -> Result<Self> {
        match *array.shape() {
            [rows, cols] | [3, rows, cols] if rows * cols > 0 => {
                Ok(Self { source: array, colour: array.ndim() == 3, size: (rows, cols) })
            }
            _ => Err(Error::Invalid(format!(
                "a picture to fuse is [rows, cols] or [3, rows, cols], not {:?}",
                array.shape()
            ))),
        }
    }
}

impl Source for Page<'_> {
    fn description(&self) -> Result<Description> {
        let (rows, cols) = self.size;
        let shape = if self.colour { (3, rows, cols).into() } else { self.size.into() };
        let sample_type = self.source.description()?.origin.sample_type();
        Ok(Description::picture(shape, Origin::new(sample_type, Channels::of(self.colour, 1))))
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        self.source.read(rows, samples)
    }
}

/// The planes that are fused, on one scale: each picture's brightness, then red less the brightness for each that has
/// colour, and then blue likewise.
pub struct FusionPlanes<'a> {
    /// Each comes with the range that it is mapped from, unless it keeps its values.
    pub(super) pages: Vec<(Page<'a>, Option<[f64; 2]>)>,
    /// What those ranges become.
    range: [f64; 2],
    /// An outlier may be stretched past what the precision holds.
    most: f64,
}

/// Names the picture that is not finite.
fn of_picture(number: usize) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::NotFinite(why) => {
            Error::NotFinite(format!("picture {} holds NaN or infinity: {why}", number + 1))
        }
        other => other,
    }
}

impl<'a> FusionPlanes<'a> {
    pub(super) fn new(
        scale: FusionScale,
        pages: Vec<Page<'a>>,
        dtype: DType,
        watch: Watch<'_>,
    ) -> Result<Self> {
        if !(2..=64).contains(&pages.len()) {
            return Err(Error::Invalid(format!(
                "fusion takes 2 to 64 pictures, not {}",
                pages.len()
            )));
        }
        let mut bytes = true;
        for (page, number) in pages.iter().zip(1..) {
            let ((rows, cols), first) = (page.size, pages[0].size);
            if page.size != first {
                return Err(Error::Invalid(format!(
                    "picture {number} is {rows}x{cols}, but the first is {}x{}: align them to one size",
                    first.0, first.1
                )));
            }
            let Description { shape, origin, .. } = page.description()?;
            shape.check_input()?;
            bytes &= origin.sample_type() == SampleType::Uint8;
        }
        let most = if dtype == DType::F32 { f32::MAX.into() } else { f64::MAX };
        // Pictures of 8 bits have one scale already.
        if scale == FusionScale::Keep || (scale == FusionScale::Auto && bytes) {
            return Ok(Self {
                pages: pages.into_iter().map(|page| (page, None)).collect(),
                range: [0.0; 2],
                most,
            });
        }
        let spread = |(number, page): (usize, &Page<'_>)| {
            Spread::of(page, &|done| watch((number as f64 + done) / pages.len() as f64))
                .map_err(of_picture(number))
        };
        let spreads = pages.iter().enumerate().map(spread).collect::<Result<Vec<_>>>()?;
        let groups = match scale {
            FusionScale::Auto => modalities(&spreads),
            _ => Vec::from_iter(0..pages.len()),
        };
        // A modality is mapped as one, so that its pictures stay comparable.
        let ends = |group: usize| {
            let members = spreads.iter().zip(&groups).filter(|member| *member.1 == group);
            members.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], (spread, _)| {
                [low.min(spread.ends[0]), high.max(spread.ends[1])]
            })
        };
        let range @ [black, white] = ends(0);
        let from = |&group: &usize| {
            Some(ends(group)).filter(|[low, high]| group != 0 && low < high && black < white)
        };
        Ok(Self { pages: pages.into_iter().zip(groups.iter().map(from)).collect(), range, most })
    }

    /// The numbers of the pictures that have colour.
    pub(super) fn coloured(&self) -> Vec<usize> {
        (0..self.pages.len()).filter(|&number| self.pages[number].0.colour).collect()
    }

    /// Some rows of each plane of one picture, end to end and on the common scale.
    pub(super) fn scaled(&self, number: usize, rows: Range<usize>) -> Result<Vec<f64>> {
        let (page, from) = &self.pages[number];
        let planes = if page.colour { 3 } else { 1 };
        let mut samples =
            zeros::<f64>((planes, rows.len(), page.size.1).into())?.into_raw_vec_and_offset().0;
        for (plane, room) in samples.chunks_mut(rows.len() * page.size.1).enumerate() {
            read_checked(page, &Rows::new(None, plane, rows.clone()), room.into())
                .map_err(of_picture(number))?;
        }
        if let (Some([low, high]), [black, white]) = (from, self.range) {
            for sample in &mut samples {
                *sample = (black + (*sample - low) / (high - low) * (white - black))
                    .clamp(-self.most, self.most);
            }
        }
        Ok(samples)
    }
}

/// The brightness of a pixel, among `count` of gray or colour. It has the BT.601 weights, in a form that keeps gray exact.
pub(super) fn brightness(planes: &[f64], count: usize, at: usize) -> f64 {
    if planes.len() == count {
        return planes[at];
    }
    let [red, green, blue] = [0, 1, 2].map(|plane| planes[plane * count + at]);
    green + 0.299 * (red - green) + 0.114 * (blue - green)
}

impl Source for FusionPlanes<'_> {
    fn description(&self) -> Result<Description> {
        let ((rows, cols), planes) =
            (self.pages[0].0.size, self.pages.len() + 2 * self.coloured().len());
        Ok(Description::picture(
            (planes, rows, cols).into(),
            Origin::new(SampleType::Float64, Channels::Stack),
        ))
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        let (count, coloured) = (samples.as_samples().len(), self.coloured());
        match rows.plane.checked_sub(self.pages.len()) {
            None => {
                let planes = self.scaled(rows.plane, rows.rows.clone())?;
                samples.fill_with(|at| brightness(&planes, count, at));
            }
            Some(tint) => {
                let planes = self.scaled(coloured[tint % coloured.len()], rows.rows.clone())?;
                let channel = &planes[2 * (tint / coloured.len()) * count..];
                samples.fill_with(|at| channel[at] - brightness(&planes, count, at));
            }
        }
        Ok(())
    }
}
