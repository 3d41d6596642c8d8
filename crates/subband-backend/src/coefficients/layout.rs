use std::any::Any;
use std::fmt::{self, Debug};
use std::sync::Arc;

use crate::ir::geometry::Geometry;
use crate::op::Direction;
use crate::{
    Band, Bands, DType, Description, Error, Plane, Program, Result, Shape, Transform, Value,
    Volumes,
};

/// A transform with the size of its input, and so the size of every band. It needs no device.
#[derive(Clone)]
pub struct Layout(Arc<Parts>);

struct Parts {
    transform: Arc<dyn Transform>,
    identity: String,
    shape: Shape,
    sizes: Bands<(usize, usize)>,
    /// The same as a program has them, where a volume's slices are rows.
    planes: Bands<(usize, usize)>,
}

impl Layout {
    /// Checks that `transform` applies to images of `shape`.
    pub fn new(transform: impl Transform, shape: impl Into<Shape>) -> Result<Self> {
        let shape = shape.into();
        if !(1..=3).contains(&transform.dims()) {
            return Err(Error::Invalid(format!(
                "dims must be 1, 2 or 3, not {}",
                transform.dims()
            )));
        }
        shape.check_input_in(transform.dims())?;
        Self::shared(Arc::new(transform), shape)
    }

    /// The same for an image. A transform of three dimensions takes its [`Volumes`].
    pub fn of(transform: impl Transform, picture: &Description) -> Result<Self> {
        picture.shape.check_input_in(1)?;
        let shape =
            if transform.dims() == 3 { Volumes::of(picture).shape() } else { picture.shape };
        Self::new(transform, shape)
    }

    fn shared(transform: Arc<dyn Transform>, shape: Shape) -> Result<Self> {
        let dims = transform.dims();
        let sizes = transform.band_sizes(shape.rows(), shape.cols())?;
        let mut planes = sizes.clone();
        if dims == 3 {
            planes = transform.band_sizes(shape.depth(), shape.cols())?;
            let own = planes.scales.iter_mut().flatten().chain(&mut planes.lowpass);
            own.zip(sizes.iter())
                .for_each(|(plane, (_, slice))| plane.1 = slice.0.saturating_mul(slice.1));
        }
        let identity = format!("{transform:?}");
        let layout = Self(Arc::new(Parts { transform, identity, shape, sizes, planes }));
        layout.bands().try_for_each(|band| layout.band_shape(band)?.check_in(dims))?;
        Ok(layout)
    }

    /// The transform. Cast it to `&dyn Any` to get its own type back.
    pub fn transform(&self) -> &dyn Transform {
        &*self.0.transform
    }

    /// The shape of the input, and of what the inverse returns.
    pub fn shape(&self) -> Shape {
        self.0.shape
    }

    /// The `(rows, cols)` of every band, or of its slices.
    pub fn sizes(&self) -> &Bands<(usize, usize)> {
        &self.0.sizes
    }

    /// Every band: the scales from the finest, then the lowpass.
    pub fn bands(&self) -> impl Iterator<Item = Band> {
        self.sizes().iter().map(|(band, _)| band)
    }

    /// The shape of `band`, with a batch axis if the input has one.
    pub fn band_shape(&self, band: Band) -> Result<Shape> {
        let &(rows, cols) = self.sizes().get(band).ok_or_else(|| {
            let names: Vec<String> = self.bands().map(|band| band.to_string()).collect();
            Error::Invalid(format!("there is no band {band}: choose from {}", names.join(", ")))
        })?;
        let shape = self.shape().resized(rows, cols);
        let plane = self.0.planes.get(band).filter(|_| self.transform().dims() == 3);
        Ok(plane.map_or(shape, |plane| shape.with_depth(plane.0)))
    }

    /// The number of signals, images or volumes, each of which is transformed alone.
    pub fn batch(&self) -> usize {
        self.program_batch() * if self.transform().dims() == 1 { self.shape().rows() } else { 1 }
    }

    /// Its programs take the signals of a plane together, which keeps a device busy however short they are.
    pub(crate) fn program_batch(&self) -> usize {
        self.shape().as_planes(self.transform().dims()).0
    }

    /// The same coefficients, for programs that take each signal alone.
    pub(crate) fn itemised(&self) -> Self {
        if self.batch() == self.program_batch() {
            return self.clone();
        }
        let shape = (self.batch(), 1, self.shape().cols()).into();
        Self::shared(self.0.transform.clone(), shape).expect("the signals are the same")
    }

    /// A program for its batch, with no ops yet.
    pub(crate) fn empty_program(&self, dtype: DType) -> Program {
        let (mut program, shape) = (Program::new(dtype, self.program_batch()), self.shape());
        program.set_slice((self.transform().dims() == 3).then_some((shape.rows(), shape.cols())));
        program
    }

    /// The number of coefficients, over all bands and the whole batch.
    pub fn coefficients(&self) -> usize {
        self.groups().map(samples).sum::<usize>() * self.program_batch()
    }

    /// The forward transform, with one input. How the bands are grouped into outputs may change.
    pub fn forward_program(&self, dtype: DType) -> Result<Program> {
        let mut program = self.empty_program(dtype);
        let image = self.image(|samples| program.input(samples));
        let bands = self.planes(|samples| program.output(samples));
        self.transform().forward(&mut program, image, &bands)?;
        program.check_complete().map(|()| program)
    }

    /// The inverse transform, whose inputs are the forward one's outputs.
    pub fn inverse_program(&self, dtype: DType) -> Result<Program> {
        let mut program = self.empty_program(dtype);
        let bands = self.planes(|samples| program.input(samples));
        let image = self.image(|samples| program.output(samples));
        self.transform().inverse(&mut program, &bands, image)?;
        program.check_complete().map(|()| program)
    }

    /// The program of one wavelet level of images, with all four bands in one value and the lowpass first. Those are
    /// a network's channels. It is for subband's own bindings.
    #[doc(hidden)]
    pub fn stacked_program(&self, direction: Direction, dtype: DType) -> Result<Program> {
        let (mut program, splits) = (self.empty_program(dtype), direction == Direction::Split);
        let mut declare = |is_input: bool, samples: usize| {
            if is_input { program.input(samples) } else { program.output(samples) }
        };
        let image = self.image(|samples| declare(splits, samples));
        let Bands { lowpass, scales } = &self.0.planes;
        let (Some(lowpass), [details], 2) = (lowpass, &scales[..], self.transform().dims()) else {
            return Err(Error::Invalid("only one level of images has its bands stacked".into()));
        };
        let sizes = [&[*lowpass], &details[..]].concat();
        let planes = declare(!splits, samples(&sizes)).planes(&sizes);
        let bands = Bands::new(Some(planes[0]), vec![planes[1..].to_vec()]);
        match direction {
            Direction::Split => self.transform().forward(&mut program, image, &bands)?,
            Direction::Merge => self.transform().inverse(&mut program, &bands, image)?,
        }
        program.check_complete().map(|()| program)
    }

    /// The adjoint of the forward transform's program, or of the inverse's.
    pub fn adjoint_program(&self, of: Direction, dtype: DType) -> Result<Program> {
        let plain = self
            .transform()
            .transposable()
            .map_or(Ok(self.clone()), |plain| Self::shared(plain, self.shape()))?;
        plain.program(of, dtype)?.adjoint()
    }

    /// How far a sample's effect reaches through the transform and back, and the step of the shifts that keep its
    /// lattices. So a block that starts on a multiple of the second, with the first as its overlap, gives what the
    /// whole image does. Neither depends on the image's size.
    pub fn halo(&self) -> Result<(usize, usize)> {
        if self.transform().dims() != 2 {
            return Err(Error::Invalid(
                "ask this transform for its halo in two dimensions, which holds for each axis"
                    .into(),
            ));
        }
        let large = Self::shared(self.0.transform.clone(), (1 << 16, 1 << 16).into())?;
        let lossless = large.forward_program(DType::I32).is_ok();
        let dtype = if lossless { DType::I32 } else { DType::F64 };
        let reach = |direction| {
            Geometry::of(&large.program(direction, dtype)?)
                .map_err(|why| Error::Invalid(format!("this transform has no halo, since {why}")))
        };
        let (forward, inverse) = (reach(Direction::Split)?, reach(Direction::Merge)?);
        Ok((forward.halo + inverse.halo, forward.period))
    }

    fn program(&self, direction: Direction, dtype: DType) -> Result<Program> {
        match direction {
            Direction::Split => self.forward_program(dtype),
            Direction::Merge => self.inverse_program(dtype),
        }
    }

    fn image(&self, declare: impl FnOnce(usize) -> Value) -> Plane {
        let (_, (rows, cols)) = self.shape().as_planes(self.transform().dims());
        declare(rows * cols).plane(0, rows, cols)
    }

    /// The bands, in values that `declare` makes: one for each scale, then one for the lowpass.
    pub(crate) fn planes(&self, mut declare: impl FnMut(usize) -> Value) -> Bands<Plane> {
        let mut scales: Vec<_> = self.groups().map(|g| declare(samples(g)).planes(g)).collect();
        let lowpass = self.sizes().lowpass.and_then(|_| scales.pop()?.pop());
        Bands::new(lowpass, scales)
    }

    fn groups(&self) -> impl Iterator<Item = &[(usize, usize)]> {
        let lowpass = self.0.planes.lowpass.iter().map(std::slice::from_ref);
        self.0.planes.scales.iter().map(Vec::as_slice).chain(lowpass)
    }
}

fn samples(sizes: &[(usize, usize)]) -> usize {
    sizes.iter().map(|(rows, cols)| rows * cols).sum()
}

impl PartialEq for Layout {
    fn eq(&self, other: &Self) -> bool {
        let key = |layout: &Self| ((layout.transform() as &dyn Any).type_id(), layout.shape());
        Arc::ptr_eq(&self.0, &other.0)
            || (key(self), &self.0.identity, self.sizes())
                == (key(other), &other.0.identity, other.sizes())
    }
}

impl Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.0.identity, self.0.shape)
    }
}
