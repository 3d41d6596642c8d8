//! Which pages of an image make up its volumes.

use crate::{
    AxisKind, DType, Description, HostThreads, Origin, Packed, Result, Rows, Samples, SamplesMut,
    Shape, Sink, Source,
};

/// An image's planes as volumes, one after another. Each colour or channel has a volume of its own.
///
/// The depth is the axis that the image's file names so. If it names none, that is its pages, its times or its bands.
#[derive(Debug, Clone, PartialEq)]
pub struct Volumes {
    shape: Shape,
    /// For each slice of each volume, its plane among the pages.
    planes: Vec<usize>,
}

impl Volumes {
    /// Those of an image. If its shape has four axes, that says how deep they are.
    pub fn of(Description { shape, origin, .. }: &Description) -> Self {
        use AxisKind::{Channel, Depth, Other, Sample, Time};
        let (pages, metadata) = (origin.pages(shape.batch()), origin.metadata());
        let axes = metadata.axes_of(pages);
        let kind = [Depth, Other, Time, Channel, Sample]
            .into_iter()
            .find(|&kind| axes.iter().any(|axis| axis.0 == kind && axis.1 > 1));
        let mut groups = metadata.groups(pages, |own| Some(own) == kind);
        if shape.stacked() != *shape && groups[0].len() != shape.depth() {
            let pages = if pages.is_multiple_of(shape.depth()) { pages } else { shape.batch() };
            groups = Vec::from_iter(0..pages).chunks(shape.depth()).map(Vec::from).collect();
        }
        let (depth, colours) = (groups[0].len(), shape.batch() / (groups.len() * groups[0].len()));
        let volumes =
            groups.iter().flat_map(|pages| (0..colours).map(move |colour| (pages, colour)));
        let planes = volumes
            .flat_map(|(pages, colour)| pages.iter().map(move |page| page * colours + colour))
            .collect();
        let count = shape.batch() / depth;
        Self {
            shape: if count > 1 {
                (count, depth, shape.rows(), shape.cols()).into()
            } else {
                *shape
            },
            planes,
        }
    }

    /// `(volumes, depth, rows, cols)`, or the image's own shape if it is one volume.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The number of volumes whose slices take turns among the pages, as those of colours do.
    pub fn interleaved(&self) -> usize {
        if self.shape.depth() > 1 { self.planes[1] - self.planes[0] } else { 1 }
    }

    /// Whether the pages have the same order.
    pub fn are_in_order(&self) -> bool {
        self.planes.is_sorted()
    }

    /// Where some rows of the volumes are among the pages.
    pub fn among_pages(&self, rows: &Rows) -> Rows {
        Rows::new(rows.band, self.planes[rows.plane], rows.rows.clone())
    }

    /// The description of the pages, from that of the volumes.
    pub fn as_pages(&self, volumes: &Description) -> Description {
        let mut slices = Vec::from_iter(0..self.planes.len());
        slices.sort_unstable_by_key(|&slice| self.planes[slice]);
        Description {
            shape: volumes.shape.stacked(),
            origin: reordered(&volumes.origin, &slices),
            ..volumes.clone()
        }
    }

    /// The volumes of an image that has these `pages`.
    pub fn gather<'a>(&self, pages: Box<dyn Source + 'a>) -> Result<impl Source + use<'a>> {
        let own = pages.description()?;
        let description =
            Description { shape: self.shape, origin: reordered(&own.origin, &self.planes), ..own };
        Ok(Gathered { volumes: self.clone(), pages, description })
    }

    /// What takes the volumes, and gives their `pages` to a sink.
    pub fn scatter<'a>(&'a self, pages: &'a mut dyn Sink) -> impl Sink + use<'a> {
        Scattered { volumes: self, pages }
    }
}

/// The origin of an image that has these `planes` of another.
fn reordered(origin: &Origin, planes: &[usize]) -> Origin {
    let groups = Vec::from_iter(planes.iter().map(|&plane| vec![plane]));
    origin.clone().with_holes(origin.holes().and_then(|holes| holes.merged(&groups, false)))
}

struct Gathered<'a> {
    volumes: Volumes,
    pages: Box<dyn Source + 'a>,
    description: Description,
}

impl Source for Gathered<'_> {
    fn description(&self) -> Result<Description> {
        Ok(self.description.clone())
    }

    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()> {
        self.pages.read(&self.volumes.among_pages(rows), samples)
    }

    fn memory(&self, dtype: DType) -> Option<Vec<&[u8]>> {
        self.pages.memory(dtype).filter(|_| self.volumes.are_in_order())
    }

    fn packed(&self) -> Option<Packed<'_>> {
        self.pages.packed().filter(|_| self.volumes.are_in_order())
    }

    fn reads_in_parallel(&self) -> bool {
        super::holes::is_shareable(&*self.pages, self.description.dtype)
    }
}

struct Scattered<'a> {
    volumes: &'a Volumes,
    pages: &'a mut dyn Sink,
}

impl Sink for Scattered<'_> {
    fn use_threads(&mut self, threads: &HostThreads) {
        self.pages.use_threads(threads);
    }

    fn begin(&mut self, description: &Description) -> Result<()> {
        self.pages.begin(&self.volumes.as_pages(description))
    }

    fn write(&mut self, rows: &Rows, samples: Samples<'_>) -> Result<()> {
        self.pages.write(&self.volumes.among_pages(rows), samples)
    }

    fn finish(&mut self) -> Result<()> {
        self.pages.finish()
    }

    fn memory(&mut self) -> Option<Vec<&mut [u8]>> {
        if self.volumes.are_in_order() { self.pages.memory() } else { None }
    }

    fn pending_bytes(&self) -> usize {
        self.pages.pending_bytes()
    }

    fn needs_extent(&self) -> bool {
        self.pages.needs_extent()
    }
}
