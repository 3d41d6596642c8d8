//! Where a job's rows come from and go to: arrays, files, or anything else.

use std::ops::Range;

use crate::{
    Band, Channels, DType, Error, HostThreads, Layout, Origin, Packed, Result, Samples, SamplesMut,
    Shape,
};

/// What a [`Source`] holds, or what a [`Sink`] is about to get.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Description {
    /// The shape of the image, even if the samples are its coefficients.
    pub shape: Shape,
    /// The type that holds the samples exactly.
    pub dtype: DType,
    /// How the image was stored.
    pub origin: Origin,
    /// The transform and its bands, if the samples are coefficients.
    pub layout: Option<Layout>,
}

impl Description {
    /// An image whose samples are as `origin` says.
    pub fn picture(shape: Shape, origin: Origin) -> Self {
        Self { shape, dtype: origin.sample_type().precision(), origin, layout: None }
    }

    /// Coefficients of an image that was stored as `origin` says.
    pub fn coefficients(layout: Layout, dtype: DType, origin: Origin) -> Self {
        Self { shape: layout.shape(), dtype, origin, layout: Some(layout) }
    }

    /// Gray planes of `dtype`, about which nothing else is known.
    pub(crate) fn plain(shape: Shape, dtype: DType) -> Self {
        let channels = if shape.dims().len() <= 2 { Channels::Gray } else { Channels::Stack };
        Self { shape, dtype, origin: Origin::new(dtype.into(), channels), layout: None }
    }

    /// The same with samples of another type.
    pub fn with_dtype(self, dtype: DType) -> Self {
        Self { dtype, ..self }
    }

    /// Each of its arrays, with its shape: the image, or every band.
    pub fn arrays(&self) -> Vec<(Option<Band>, Shape)> {
        let Some(layout) = &self.layout else { return vec![(None, self.shape)] };
        layout
            .bands()
            .map(|band| (Some(band), layout.band_shape(band).expect("it has that band")))
            .collect()
    }

    /// The bytes of all its samples.
    pub fn bytes(&self) -> usize {
        let samples = self.layout.as_ref().map_or(self.shape.samples(), Layout::coefficients);
        samples.saturating_mul(self.dtype.bytes())
    }

    /// Every row once, in pieces that fit a cache, each with its number of samples.
    pub fn pieces(&self) -> impl Iterator<Item = (Rows, usize)> + use<> {
        self.arrays().into_iter().flat_map(|(band, shape)| {
            let step = PIECE.div_ceil(shape.cols());
            (0..shape.batch()).flat_map(move |plane| {
                (0..shape.rows()).step_by(step).map(move |first| {
                    let rows = first..shape.rows().min(first + step);
                    (Rows::new(band, plane, rows.clone()), rows.len() * shape.cols())
                })
            })
        })
    }
}

/// About this many samples are read or written in one go.
pub(super) const PIECE: usize = 1 << 18;

/// Some whole rows of one plane.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rows {
    /// The band that they are in, or none for an image.
    pub band: Option<Band>,
    /// The plane's place in the batch.
    pub plane: usize,
    /// Their numbers.
    pub rows: Range<usize>,
}

impl Rows {
    /// The given rows.
    pub fn new(band: Option<Band>, plane: usize, rows: Range<usize>) -> Self {
        Self { band, plane, rows }
    }
}

/// An image or its coefficients, which are read a few rows at a time, in any order and any number of times.
pub trait Source: Sync {
    /// What it holds.
    fn description(&self) -> Result<Description>;

    /// Fills `samples`, which are as many as `rows` have, with the nearest values of their type.
    ///
    /// An image's missing samples are NaN, or its origin's [nodata](Origin::nodata).
    fn read(&self, rows: &Rows, samples: SamplesMut<'_>) -> Result<()>;

    /// All its bytes, if they are in host memory as `dtype` and as a program takes them: an image's planes end to
    /// end, or as in [`Coefficients::memory`](crate::Coefficients::memory). They are then not copied.
    fn memory(&self, _dtype: DType) -> Option<Vec<&[u8]>> {
        None
    }

    /// An image's planes end to end, if they are in host memory with 8 or 16 bits. They then cross a GPU's bus as they are.
    fn packed(&self) -> Option<Packed<'_>> {
        None
    }

    /// Whether several threads read different rows of it faster than one does.
    fn reads_in_parallel(&self) -> bool {
        false
    }

    /// The same in memory, if that is faster to get and to read than its rows are.
    fn load(&self, _threads: &HostThreads) -> Result<Option<Box<dyn Source>>> {
        Ok(None)
    }
}

/// Takes a result a few rows at a time, in any order.
pub trait Sink: Send {
    /// Is offered the job's threads before it begins.
    fn use_threads(&mut self, _threads: &HostThreads) {}

    /// Is told what will come, before anything is computed. It is told again, and starts over, if a job meets NaN on its way.
    fn begin(&mut self, description: &Description) -> Result<()>;

    /// Takes rows of the type that it was told. Each comes once. They are finite but for the origin's holes, which are NaN,
    /// or −1 among labels.
    fn write(&mut self, rows: &Rows, samples: Samples<'_>) -> Result<()>;

    /// Is called after the last rows. It is not called if the job fails or is cancelled.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    /// Room for all the bytes, as in [`Source::memory`]. They then come without [`Self::write`].
    fn memory(&mut self) -> Option<Vec<&mut [u8]>> {
        None
    }

    /// The host memory that it will have filled by the end, once it has begun.
    fn pending_bytes(&self) -> usize {
        0
    }

    /// Whether it wants the origin's extent and inliers, which may take a pass over the source.
    fn needs_extent(&self) -> bool {
        false
    }
}

/// Gives one result to two sinks.
pub struct Tee<'a>(pub &'a mut dyn Sink, pub &'a mut dyn Sink);

impl Sink for Tee<'_> {
    fn use_threads(&mut self, threads: &HostThreads) {
        self.0.use_threads(threads);
        self.1.use_threads(threads);
    }

    fn begin(&mut self, description: &Description) -> Result<()> {
        self.0.begin(description)?;
        self.1.begin(description)
    }

    fn write(&mut self, rows: &Rows, samples: Samples<'_>) -> Result<()> {
        self.0.write(rows, samples)?;
        self.1.write(rows, samples)
    }

    fn finish(&mut self) -> Result<()> {
        self.0.finish()?;
        self.1.finish()
    }

    fn pending_bytes(&self) -> usize {
        self.0.pending_bytes() + self.1.pending_bytes()
    }

    fn needs_extent(&self) -> bool {
        self.0.needs_extent() || self.1.needs_extent()
    }
}

/// [`Source::read`], which names the first sample that is not finite, or that is no `i32` if it is to be one.
pub fn read_checked(source: &dyn Source, rows: &Rows, mut samples: SamplesMut<'_>) -> Result<()> {
    let (count, dtype) = (samples.as_samples().len(), samples.as_samples().dtype());
    if dtype != DType::I32 {
        source.read(rows, samples.slice(0..count))?;
        if samples.as_samples().all_finite() {
            return Ok(());
        }
    }
    let mut exact = crate::device::host::zeros::<f64>(count)?;
    source.read(rows, SamplesMut::F64(&mut exact))?;
    samples.slice(0..count).copy_from(Samples::F64(&exact));
    let bad = match samples.as_samples() {
        Samples::I32(whole) => whole.iter().zip(&exact).position(|(&a, &b)| f64::from(a) != b),
        reals => (0..count).find(|&at| !reals.get(at).is_finite()),
    };
    let Some(at) = bad else { return Ok(()) };
    let cols = count / rows.rows.len();
    let array = rows.band.map(|band| format!("array '{band}': ")).unwrap_or_default();
    let many = source.description()?.shape.dims().len() > 2;
    let plane = if many { format!("plane {}, ", rows.plane) } else { String::new() };
    let fault = format!(
        "{array}the sample at {plane}row {}, column {} is {:?}, which is not",
        rows.rows.start + at / cols,
        at % cols,
        exact[at]
    );
    Err(match dtype {
        _ if !exact[at].is_finite() => Error::NotFinite(format!("{fault} finite")),
        DType::I32 => Error::Invalid(format!("{fault} a 32-bit integer")),
        _ => Error::NotFinite(format!("{fault} finite in {dtype}")),
    })
}

/// Gives `visit` every piece of `source` in order, as `dtype` and [checked](read_checked).
pub fn scan(
    source: &dyn Source,
    dtype: DType,
    visit: &mut dyn FnMut(&Rows, Samples<'_>) -> Result<()>,
) -> Result<()> {
    let mut words = Vec::<f64>::new();
    for (rows, count) in source.description()?.pieces() {
        words.resize(words.len().max(count), 0.0);
        let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..count * dtype.bytes()];
        read_checked(source, &rows, SamplesMut::from_bytes(dtype, bytes))?;
        visit(&rows, Samples::from_bytes(dtype, bytes))?;
    }
    Ok(())
}

/// Writes all of `source` to `sink`, as `description` says.
pub fn copy(source: &dyn Source, description: &Description, sink: &mut dyn Sink) -> Result<()> {
    sink.begin(description)?;
    scan(source, description.dtype, &mut |rows, samples| sink.write(rows, samples))?;
    sink.finish()
}
