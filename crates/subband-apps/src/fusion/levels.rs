//! Images on one scale, as brightness and colour.

use std::ops::Range;

use subband_backend::{
    Channels, DType, Description, Error, Holes, Metadata, Origin, Result, Rows, SampleType,
    SamplesMut, Source, Watch,
};
use subband_signal::named;

use super::members::{Member, Members};
use super::modality::{Spread, modalities};

/// Whether images are brought to the range of the first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum FusionScale {
    /// `auto`: those of another modality, which share neither its range, its background, nor its floor and about its
    /// mean. Which images belong together does not depend on their order.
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

/// The planes that are fused, on one scale: each image's brightness, then red less the brightness for each that has
/// colour, and then blue likewise. Each page of the result has such a group.
pub struct FusionPlanes<'a> {
    /// Each comes with the range that it is mapped from, unless it keeps its values.
    pub(super) members: Vec<(Member<'a>, Option<[f64; 2]>)>,
    metadata: Metadata,
    drops_pages: bool,
    /// What those ranges become.
    range: [f64; 2],
    /// An outlier may be stretched past what the precision holds.
    most: f64,
}

/// Names the image that is not finite.
fn of_picture(number: usize) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::NotFinite(why) => {
            Error::NotFinite(format!("image {} is not finite: {why}", number + 1))
        }
        other => other,
    }
}

impl<'a> FusionPlanes<'a> {
    pub(super) fn new(
        scale: FusionScale,
        Members { all: pictures, metadata, one_scale, drops_pages }: Members<'a>,
        dtype: DType,
        watch: Watch<'_>,
    ) -> Result<Self> {
        if !(2..=64).contains(&pictures.len()) {
            return Err(Error::Invalid(format!(
                "fusion takes 2 to 64 images, or as many pages of one file, not {}",
                pictures.len()
            )));
        }
        let mut bytes = true;
        for (picture, number) in pictures.iter().zip(1..) {
            let ((rows, cols), first) = (picture.size, pictures[0].size);
            if picture.size != first {
                return Err(Error::Invalid(format!(
                    "image {number} is {rows}x{cols}, but the first is {}x{}: align them to one size",
                    first.0, first.1
                )));
            }
            let Description { shape, origin, .. } = picture.description()?;
            shape.check_input()?;
            bytes &= origin.sample_type() == SampleType::Uint8;
        }
        let most = if dtype == DType::F32 { f32::MAX.into() } else { f64::MAX };
        // Images of 8 bits have one scale already.
        if scale == FusionScale::Keep || (scale == FusionScale::Auto && (bytes || one_scale)) {
            return Ok(Self {
                members: pictures.into_iter().map(|picture| (picture, None)).collect(),
                metadata,
                drops_pages,
                range: [0.0; 2],
                most,
            });
        }
        let spread = |(number, picture): (usize, &Member<'_>)| {
            Spread::of(picture, &|done| watch((number as f64 + done) / pictures.len() as f64))
                .map_err(of_picture(number))
        };
        let spreads = pictures.iter().enumerate().map(spread).collect::<Result<Vec<_>>>()?;
        let groups = match scale {
            FusionScale::Auto => modalities(&spreads),
            _ => Vec::from_iter(0..pictures.len()),
        };
        // A modality is mapped as one, so that its images stay comparable.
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
        let members = pictures.into_iter().zip(groups.iter().map(from)).collect();
        Ok(Self { members, metadata, drops_pages, range, most })
    }

    /// The number of pages that they are fused to.
    pub fn pages(&self) -> usize {
        self.members[0].0.pages.len()
    }

    /// What describes the result.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Whether stacks of unlike lengths gave only their first pages.
    pub fn drops_pages(&self) -> bool {
        self.drops_pages
    }

    /// The pixels of each page that any image lacks.
    pub fn holes(&self) -> Result<Option<Holes>> {
        let each = self.members.iter().map(|member| member.0.holes());
        Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().reduce(Holes::union))
    }

    /// The numbers of the images that have colour.
    pub(super) fn coloured(&self) -> Vec<usize> {
        (0..self.members.len()).filter(|&number| self.members[number].0.colour).collect()
    }

    /// Some rows of each plane of one image's page, end to end and on the common scale.
    pub(super) fn scaled(
        &self,
        [number, page]: [usize; 2],
        rows: Range<usize>,
    ) -> Result<Vec<f64>> {
        let (member, from) = &self.members[number];
        let mut samples = member.rows(page, rows).map_err(of_picture(number))?;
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
            (self.members[0].0.size, self.members.len() + 2 * self.coloured().len());
        Ok(Description::picture(
            (self.pages() * planes, rows, cols).into(),
            Origin::new(SampleType::Float64, Channels::Stack),
        ))
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        let (count, coloured) = (samples.as_samples().len(), self.coloured());
        let each = self.members.len() + 2 * coloured.len();
        let (page, own) = (rows.plane / each, rows.plane % each);
        match own.checked_sub(self.members.len()) {
            None => {
                let planes = self.scaled([own, page], rows.rows.clone())?;
                samples.fill_with(|at| brightness(&planes, count, at));
            }
            Some(tint) => {
                let planes =
                    self.scaled([coloured[tint % coloured.len()], page], rows.rows.clone())?;
                let channel = &planes[2 * (tint / coloured.len()) * count..];
                samples.fill_with(|at| channel[at] - brightness(&planes, count, at));
            }
        }
        Ok(())
    }
}
