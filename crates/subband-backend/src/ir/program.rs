use serde::{Deserialize, Serialize};

use crate::op::Op;
use crate::picture::shape::MAX_SAMPLES;
use crate::{DType, Error, Result};

/// What a [`Value`] is to its program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Role {
    /// The caller's input with this number. It is never written.
    Input(usize),
    /// The caller's output with this number.
    Output(usize),
    /// An intermediate result, which a backend may keep anywhere or never store.
    Temporary,
}

/// A type of 16 bits in which the caller keeps a program's `f32` inputs and outputs. It is for subband's own bindings.
#[doc(hidden)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Half {
    Float16,
    Bfloat16,
}

impl Half {
    /// The size of a sample.
    pub const BYTES: usize = 2;
}

/// A flat array of a program: `samples` for each image of the batch, one image after another.
///
/// It holds one or more [`Plane`]s, and one op writes all of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Value {
    /// Its place in [`Program::values`].
    pub index: usize,
    /// Its length, for one image.
    pub samples: usize,
    /// The type of its samples.
    pub dtype: DType,
    /// Who provides it.
    pub role: Role,
    /// Whether it describes the whole image, and so is the same for every strip of it.
    pub is_table: bool,
}

impl Value {
    /// The `rows` by `cols` samples from `offset` on.
    pub fn plane(self, offset: usize, rows: usize, cols: usize) -> Plane {
        Plane { value: self, offset, rows, cols }
    }

    /// Planes of the given sizes, end to end from the start.
    pub fn planes(self, sizes: &[(usize, usize)]) -> Vec<Plane> {
        let mut end = 0;
        let place = |&(rows, cols): &(usize, usize)| {
            let plane = self.plane(end, rows, cols);
            end = end.saturating_add(plane.samples());
            plane
        };
        sizes.iter().map(place).collect()
    }
}

/// A row-major 2-D array within a [`Value`], at the same place for each image of the batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plane {
    /// The array that holds it.
    pub value: Value,
    /// Its first sample within one image's share of the value.
    pub offset: usize,
    /// Its height.
    pub rows: usize,
    /// Its width.
    pub cols: usize,
}

impl Plane {
    /// `(rows, cols)`.
    pub fn size(self) -> (usize, usize) {
        (self.rows, self.cols)
    }

    /// `rows · cols`.
    pub fn samples(self) -> usize {
        self.rows.saturating_mul(self.cols)
    }

    /// It and the planes of its size that follow it end to end, `count` in all.
    pub fn and_following(self, count: usize) -> Vec<Self> {
        (0..count)
            .map(|n| Self {
                offset: self.offset.saturating_add(n.saturating_mul(self.samples())),
                ..self
            })
            .collect()
    }

    /// One tall plane for `planes`, which have one size and lie end to end.
    pub fn stacked(planes: &[Self]) -> Self {
        Self { rows: planes[0].rows * planes.len(), ..planes[0] }
    }

    /// Where it starts in its value, for image `item` of the batch.
    pub fn start(self, item: usize) -> usize {
        item * self.value.samples + self.offset
    }
}

/// A straight line of ops, run on each image of a batch.
///
/// [`Program::push`] checks every op, so a backend can rely on this: planes lie within their
/// values and have the sizes that the op implies, and each value is written once and whole before
/// it is read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Program {
    dtype: DType,
    batch: usize,
    values: Vec<Value>,
    #[serde(skip)]
    written: Vec<bool>,
    ops: Vec<Op>,
    #[serde(skip)]
    validity: Option<Plane>,
    #[serde(skip)]
    slice: Option<(usize, usize)>,
    #[serde(skip)]
    half: Option<Half>,
}

/// A program as it arrives from another process, whose ops are checked again.
#[derive(Deserialize)]
struct Unchecked {
    dtype: DType,
    batch: usize,
    values: Vec<Value>,
    ops: Vec<Op>,
}

impl TryFrom<Unchecked> for Program {
    type Error = Error;

    fn try_from(parts: Unchecked) -> Result<Self> {
        let mut program = Self::new(parts.dtype, parts.batch);
        for value in parts.values {
            program.declare_like(value);
        }
        parts.ops.into_iter().try_for_each(|op| program.push(op))?;
        Ok(program)
    }
}

impl Program {
    /// A program with no ops.
    pub fn new(dtype: DType, batch: usize) -> Self {
        Self {
            dtype,
            batch,
            values: Vec::new(),
            written: Vec::new(),
            ops: Vec::new(),
            validity: None,
            slice: None,
            half: None,
        }
    }

    /// The same ops, on inputs and outputs that are stored as `half`. Only CUDA runs it.
    #[doc(hidden)]
    pub fn stored_as(self, half: Half) -> Self {
        Self { half: Some(half), ..self }
    }

    /// What [`Self::stored_as`] makes of `value`.
    #[doc(hidden)]
    pub fn half_of(&self, value: Value) -> Option<Half> {
        self.half.filter(|_| value.role != Role::Temporary && value.dtype == DType::F32)
    }

    /// Fails if it is [stored as](Self::stored_as) a type of 16 bits.
    #[doc(hidden)]
    pub fn refuse_halves(&self) -> Result<()> {
        match self.half {
            Some(half) => Err(Error::Unsupported(format!("only CUDA stores samples as {half:?}"))),
            None => Ok(()),
        }
    }

    /// A plane of the image's size that is 0 at its filled holes and 1 elsewhere, if it has any. Statistics leave those out.
    pub fn validity(&self) -> Option<Plane> {
        self.validity
    }

    /// Sets [`Self::validity`] for the ops to come.
    pub fn set_validity(&mut self, validity: Option<Plane>) {
        self.validity = validity;
    }

    /// The rows and columns of a slice, if its image is a volume. The plane of a volume has a row for each slice.
    pub fn slice(&self) -> Option<(usize, usize)> {
        self.slice
    }

    /// Sets [`Self::slice`] for the ops to come.
    pub fn set_slice(&mut self, slice: Option<(usize, usize)>) {
        self.slice = slice;
    }

    /// Declares the next input.
    pub fn input(&mut self, samples: usize) -> Value {
        self.input_of(self.dtype, samples)
    }

    /// Declares the next output.
    pub fn output(&mut self, samples: usize) -> Value {
        self.output_of(self.dtype, samples)
    }

    /// Declares an intermediate result.
    pub fn temporary(&mut self, samples: usize) -> Value {
        self.temporary_of(self.dtype, samples)
    }

    /// Declares the next input, with a type of its own.
    pub fn input_of(&mut self, dtype: DType, samples: usize) -> Value {
        self.declare(dtype, samples, Role::Input(self.inputs().count()))
    }

    /// Declares the next output, with a type of its own.
    pub fn output_of(&mut self, dtype: DType, samples: usize) -> Value {
        self.declare(dtype, samples, Role::Output(self.outputs().count()))
    }

    /// Declares an intermediate result with a type of its own.
    pub fn temporary_of(&mut self, dtype: DType, samples: usize) -> Value {
        self.declare(dtype, samples, Role::Temporary)
    }

    /// Declares an intermediate result that is one plane.
    pub fn temporary_plane(&mut self, rows: usize, cols: usize) -> Plane {
        self.temporary(rows.saturating_mul(cols)).plane(0, rows, cols)
    }

    /// Declares intermediate planes that share one value.
    pub fn temporary_planes(&mut self, sizes: &[(usize, usize)]) -> Vec<Plane> {
        let samples = sizes.iter().map(|(rows, cols)| rows.saturating_mul(*cols));
        self.temporary(samples.fold(0, usize::saturating_add)).planes(sizes)
    }

    /// Declares an intermediate result that is a [table](Value::is_table).
    pub fn temporary_table(&mut self, rows: usize, cols: usize) -> Plane {
        self.declare_table(Role::Temporary, rows, cols)
    }

    /// Declares the next output, which is a [table](Value::is_table).
    pub fn output_table(&mut self, rows: usize, cols: usize) -> Plane {
        self.declare_table(Role::Output(0), rows, cols)
    }

    fn declare_table(&mut self, role: Role, rows: usize, cols: usize) -> Plane {
        let (samples, dtype) = (rows.saturating_mul(cols), self.dtype);
        let like = Value { index: 0, samples, dtype, role, is_table: true };
        self.declare_like(like).plane(0, rows, cols)
    }

    /// Declares the next value that is `like` another, whatever that one's numbers.
    pub(crate) fn declare_like(&mut self, like: Value) -> Value {
        let Value { index, .. } = match like.role {
            Role::Input(_) => self.input_of(like.dtype, like.samples),
            Role::Output(_) => self.output_of(like.dtype, like.samples),
            Role::Temporary => self.temporary_of(like.dtype, like.samples),
        };
        self.values[index].is_table = like.is_table;
        self.values[index]
    }

    /// The same ops for a smaller batch.
    pub(crate) fn with_batch(&self, batch: usize) -> Self {
        Self { batch: batch.min(self.batch), ..self.clone() }
    }

    fn declare(&mut self, dtype: DType, samples: usize, role: Role) -> Value {
        let value = Value { index: self.values.len(), samples, dtype, role, is_table: false };
        self.values.push(value);
        self.written.push(matches!(role, Role::Input(_)));
        value
    }

    /// Checks `op` and appends it.
    pub fn push(&mut self, op: impl Into<Op>) -> Result<()> {
        let op = op.into();
        let fault =
            |why: &str| Error::Invalid(format!("op {} ({}): {why}", self.ops.len(), op.name()));
        let (reads, mut writes) = (op.reads(), op.writes());
        if !reads.iter().chain(&writes).all(|plane| self.holds(*plane)) {
            return Err(fault(
                "a plane is empty, too large, or not within a value of this program",
            ));
        }
        let longest = op.definition().longest_side();
        if reads.iter().chain(&writes).any(|plane| plane.rows.max(plane.cols) > longest) {
            return Err(fault(&format!("a plane is too large: the limit is {longest} a side")));
        }
        op.check(self.dtype).map_err(|why| fault(&why))?;
        if reads.iter().any(|plane| !self.written[plane.value.index]) {
            return Err(fault("it reads a value that nothing has written"));
        }
        writes.sort_by_key(|plane| (plane.value.index, plane.offset));
        for planes in writes.chunk_by(|a, b| a.value == b.value) {
            let value = planes[0].value;
            let end = planes.iter().try_fold(0, |at, p| (p.offset == at).then(|| at + p.samples()));
            if self.written[value.index] || end != Some(value.samples) {
                return Err(fault("it must write each of its values whole, and be the first to"));
            }
        }
        writes.iter().for_each(|plane| self.written[plane.value.index] = true);
        self.ops.push(op);
        Ok(())
    }

    fn holds(&self, plane: Plane) -> bool {
        let samples = plane.value.samples.saturating_mul(self.batch);
        self.values.get(plane.value.index) == Some(&plane.value)
            && (1..=MAX_SAMPLES).contains(&(samples as u64))
            && plane.samples() > 0
            && plane.offset.saturating_add(plane.samples()) <= plane.value.samples
    }

    /// Checks what a program needs before it is compiled: every value has been written, and no op has more samples to
    /// count than 32 bits hold. Strips take a program that fails only the second.
    pub fn check_complete(&self) -> Result<()> {
        for plane in self.ops.iter().filter_map(|op| op.definition().counted()) {
            crate::op::check_countable(plane).map_err(Error::Unsupported)?;
        }
        match self.written.iter().position(|written| !written) {
            Some(index) => Err(Error::Invalid(format!("no op writes {:?}", self.values[index]))),
            None => Ok(()),
        }
    }

    /// The type of the samples, for values that have none of their own.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The number of images.
    pub fn batch(&self) -> usize {
        self.batch
    }

    /// The ops, in order.
    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    /// All values, in the order of their declaration.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// The inputs, in order.
    pub fn inputs(&self) -> impl Iterator<Item = Value> + '_ {
        self.values.iter().copied().filter(|value| matches!(value.role, Role::Input(_)))
    }

    /// The outputs, in order.
    pub fn outputs(&self) -> impl Iterator<Item = Value> + '_ {
        self.values.iter().copied().filter(|value| matches!(value.role, Role::Output(_)))
    }

    /// The size of `value` for the whole batch.
    pub fn bytes(&self, value: Value) -> usize {
        let bytes = self.half_of(value).map_or(value.dtype.bytes(), |_| Half::BYTES);
        value.samples.saturating_mul(self.batch).saturating_mul(bytes)
    }
}
