//! Which planes of which sources are fused with each other.

use std::ops::Range;

use ndarray::ArrayViewD;
use subband_backend::{
    AxisKind, Channels, Description, Error, Holes, Metadata, Origin, Real, Result, Rows,
    SamplesMut, Source, read_checked, zeros,
};

/// One of the images that are fused, with a page for each of the result's. A page is one plane, or three in colour.
#[derive(Clone)]
pub(super) struct Member<'a> {
    source: &'a dyn Source,
    pub colour: bool,
    pub size: (usize, usize),
    /// The numbers of its pages in the source.
    pub pages: Vec<usize>,
}

/// The members of a fusion, and what follows from how they were found.
pub(super) struct Members<'a> {
    pub all: Vec<Member<'a>>,
    /// What describes the result.
    pub metadata: Metadata,
    /// Whether they are the slices or the frames of one file, and so on one scale.
    pub one_scale: bool,
    /// Whether stacks that do not pair up gave only their first pages.
    pub drops_pages: bool,
}

impl<'a> Members<'a> {
    pub fn of(sources: &[&'a dyn Source]) -> Result<Self> {
        let (mut all, mut origins) = (Vec::new(), Vec::new());
        for &source in sources {
            let Description { shape, origin, .. } = source.description()?;
            let (colour, size) = (origin.channels().is_colour(), (shape.rows(), shape.cols()));
            all.push(Member {
                source,
                colour,
                size,
                pages: (0..origin.pages(shape.batch())).collect(),
            });
            origins.push(origin);
        }
        match &all[..] {
            [stack] => Ok(Self::of_stack(stack, origins[0].metadata())),
            _ => Self::paired(all, &origins),
        }
    }

    /// A focus stack runs along its depth, if it says which axis that is.
    fn of_stack(stack: &Member<'a>, metadata: &Metadata) -> Self {
        use AxisKind::{Channel, Depth, Other, Sample, Time};
        let mut metadata = metadata.clone();
        metadata.axes = metadata.axes_of(stack.pages.len());
        let has = |kind: &AxisKind| metadata.axes.iter().any(|axis| axis.0 == *kind && axis.1 > 1);
        let along = [Depth, Other, Time, Channel].into_iter().find(has).unwrap_or(Sample);
        let groups = metadata.groups(stack.pages.len(), |kind| kind == along);
        let member = |number: usize| Member {
            pages: groups.iter().map(|group| group[number]).collect(),
            ..stack.clone()
        };
        Self {
            all: (0..groups[0].len()).map(member).collect(),
            metadata: metadata.without_axes(|kind| kind == along),
            one_scale: !along.is_band(),
            drops_pages: false,
        }
    }

    /// Bands and pages go with those of the same number, and a gray image with every band.
    fn paired(mut all: Vec<Member<'a>>, origins: &[Origin]) -> Result<Self> {
        let counts = Vec::from_iter(all.iter().map(|member| member.pages.len()));
        let rank = |&number: &usize| (counts[number], origins[number].metadata().is_placed());
        let widest = (0..all.len()).rev().max_by_key(rank);
        let most = widest.map_or(1, |number| counts[number]);
        let mut metadata = widest.map(|n| origins[n].metadata().clone()).unwrap_or_default();
        let has_bands = most > 1 && metadata.groups(most, AxisKind::is_band).len() == 1;
        let misfit = all.iter().position(|member| {
            member.pages.len() != most && !(has_bands && member.pages.len() == 1 && !member.colour)
        });
        if let Some(number) = misfit.filter(|_| has_bands) {
            let own =
                if all[number].colour { "colours".into() } else { counts[number].to_string() };
            return Err(Error::Invalid(format!(
                "one image has {most} bands, and image {} has {own}: each needs as many, or must be gray",
                number + 1
            )));
        }
        if misfit.is_some() {
            metadata = metadata.without_axes(|_| true);
        }
        for member in &mut all {
            member.pages.resize(if misfit.is_some() { 1 } else { most }, 0);
        }
        Ok(Self { all, metadata, one_scale: false, drops_pages: misfit.is_some() })
    }

    pub fn of_arrays<T: Real>(arrays: &'a [ArrayViewD<'_, T>]) -> Result<Self> {
        let all = arrays.iter().map(Member::of_array).collect::<Result<_>>()?;
        Ok(Self { all, metadata: Metadata::default(), one_scale: false, drops_pages: false })
    }
}

impl<'a> Member<'a> {
    fn of_array<T: Real>(array: &'a ArrayViewD<'_, T>) -> Result<Self> {
        match *array.shape() {
            [rows, cols] | [3, rows, cols] if rows * cols > 0 => Ok(Self {
                source: array,
                colour: array.ndim() == 3,
                size: (rows, cols),
                pages: vec![0],
            }),
            _ => Err(Error::Invalid(format!(
                "an image to fuse is [rows, cols] or [3, rows, cols], not {:?}",
                array.shape()
            ))),
        }
    }

    /// All the pages of `source`, as one member.
    pub fn whole(source: &'a dyn Source, pages: usize) -> Result<Self> {
        let shape = source.description()?.shape;
        let (colour, size) = (shape.batch() == 3 * pages, (shape.rows(), shape.cols()));
        let pages = (0..shape.batch() / if colour { 3 } else { 1 }).collect();
        Ok(Self { source, colour, size, pages })
    }

    fn channels(&self) -> usize {
        if self.colour { 3 } else { 1 }
    }

    /// The planes of the source that one of its pages has.
    fn planes(&self, page: usize) -> Vec<usize> {
        (0..self.channels()).map(|channel| self.pages[page] * self.channels() + channel).collect()
    }

    /// Some rows of each plane of a page, end to end.
    pub fn rows(&self, page: usize, rows: Range<usize>) -> Result<Vec<f64>> {
        let shape = (self.channels(), rows.len(), self.size.1).into();
        let mut samples = zeros::<f64>(shape)?.into_raw_vec_and_offset().0;
        let rooms = samples.chunks_mut(rows.len() * self.size.1);
        for (plane, room) in self.planes(page).into_iter().zip(rooms) {
            read_checked(self.source, &Rows::new(None, plane, rows.clone()), room.into())?;
        }
        Ok(samples)
    }

    /// The pixels of each page that lack any sample.
    pub fn holes(&self) -> Result<Option<Holes>> {
        let groups = Vec::from_iter((0..self.pages.len()).map(|page| self.planes(page)));
        Ok(self.source.description()?.origin.holes().and_then(|holes| holes.merged(&groups, false)))
    }
}

impl Source for Member<'_> {
    fn description(&self) -> Result<Description> {
        let (own, (rows, cols)) = (self.source.description()?.origin, self.size);
        let planes = (0..self.pages.len()).flat_map(|page| self.planes(page));
        let planes = Vec::from_iter(planes.map(|plane| vec![plane]));
        let origin = Origin::new(own.sample_type(), Channels::of(self.colour, self.pages.len()));
        let holes = own.holes().and_then(|holes| holes.merged(&planes, false));
        Ok(Description::picture((planes.len(), rows, cols).into(), origin.with_holes(holes)))
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        let plane = self.planes(rows.plane / self.channels())[rows.plane % self.channels()];
        self.source.read(&Rows::new(None, plane, rows.rows.clone()), samples)
    }
}
