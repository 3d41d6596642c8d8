//! What a job took from an image.

use crate::{
    Description, Error, HostThreads, Result, Rows, SampleType, Samples, SamplesMut, Sink, Source,
};

/// Takes a job's result, and gives another sink the image less that result. After a denoiser, that is the noise it removed.
pub struct Residual<'a> {
    picture: &'a dyn Source,
    sink: &'a mut dyn Sink,
    differences: Vec<f64>,
    words: Vec<f64>,
}

impl<'a> Residual<'a> {
    /// `picture` is the job's source.
    pub fn new(picture: &'a dyn Source, sink: &'a mut dyn Sink) -> Self {
        Self { picture, sink, differences: Vec::new(), words: Vec::new() }
    }

    /// How the residual of such an image is stored: as floats, since it has both signs.
    pub fn stored_as(picture: &crate::Origin) -> crate::Origin {
        picture.measured(SampleType::Float32, picture.channels()).with_axes(picture.axes().cloned())
    }
}

impl Sink for Residual<'_> {
    fn use_threads(&mut self, threads: &HostThreads) {
        self.sink.use_threads(threads);
    }

    fn begin(&mut self, result: &Description) -> Result<()> {
        let shape = self.picture.description()?.shape;
        if result.shape != shape || result.layout.is_some() {
            return Err(Error::Invalid(format!(
                "a residual needs a result of {shape}, like its image"
            )));
        }
        let holes = result.origin.holes().map(|holes| (**holes).clone());
        let origin = Self::stored_as(&result.origin).with_holes(holes);
        self.sink.begin(&Description::picture(shape, origin).with_dtype(result.dtype))
    }

    fn write(&mut self, rows: &Rows, samples: Samples<'_>) -> Result<()> {
        let (count, dtype) = (samples.len(), samples.dtype());
        self.differences.resize(count, 0.0);
        self.words.resize(count, 0.0);
        self.picture.read(rows, SamplesMut::F64(&mut self.differences))?;
        let bytes = &mut bytemuck::cast_slice_mut(&mut self.words)[..count * dtype.bytes()];
        SamplesMut::from_bytes(dtype, bytes).fill_with(|at| self.differences[at] - samples.get(at));
        self.sink.write(rows, Samples::from_bytes(dtype, bytes))
    }

    fn finish(&mut self) -> Result<()> {
        self.sink.finish()
    }

    fn pending_bytes(&self) -> usize {
        self.sink.pending_bytes()
    }
}
