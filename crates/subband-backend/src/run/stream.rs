use std::fmt::{self, Debug};

use subband_signal::named;

use crate::device::shuttle::IN_FLIGHT;
use crate::op::{Direction, Map, Pixels, Resize};
use crate::picture::shape::MAX_SIDE;
use crate::run::runner::Scratch;
use crate::{
    DType, Device, Error, Executable, Input, Operator, Output, Plane, Program, Result, Shape,
    Shuttle,
};

/// How a raw frame stores its pixels, row by row with no gaps. The names are ffmpeg's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum PixelFormat {
    /// One byte.
    #[default]
    Gray,
    /// Two bytes, the low one first.
    Gray16Le,
    /// A byte each for red, green and blue.
    Rgb24,
}

named!(PixelFormat, "pixel format", {
    Gray => "gray" | "gray8",
    Gray16Le => "gray16le",
    Rgb24 => "rgb24",
});

impl PixelFormat {
    /// The largest value of a sample.
    pub fn white(self) -> f64 {
        f64::from((1 << (8 * self.sample_bytes())) - 1)
    }

    fn check(self, (rows, cols): (usize, usize)) -> Result<()> {
        let bytes = rows.saturating_mul(cols).saturating_mul(self.channels() * self.sample_bytes());
        if bytes >= 1 << 30 || rows.max(cols) > MAX_SIDE {
            return Err(Error::Invalid(format!(
                "a frame {cols} wide and {rows} high is too large: the limits are 1 GiB and {MAX_SIDE} a side"
            )));
        }
        Shape::from((self.channels(), rows, cols)).check_input()
    }

    fn sample_bytes(self) -> usize {
        if self == Self::Gray16Le { 2 } else { 1 }
    }

    fn channels(self) -> usize {
        if self == Self::Rgb24 { 3 } else { 1 }
    }
}

/// Runs an [`Operator`] in `f32` on each frame of a video: on each plane, or on all three if it takes three.
///
/// Frames cross to a GPU as they are, and the copies of one overlap the work on another. So results
/// come two frames late, unless [`Self::pop`] asks for them. They are in order, rounded and clipped.
pub struct Stream {
    /// For each frame in flight, its input and its output.
    shuttles: Vec<[Box<dyn Shuttle>; 2]>,
    executable: Box<dyn Executable>,
    scratch: Scratch,
    /// The bytes of a frame, and of its result.
    bytes: [usize; 2],
    /// A copy of a frame that does not end on a word.
    padded: Vec<u8>,
    oldest: usize,
    pending: usize,
}

impl Stream {
    /// Prepares `operator` for frames of `(rows, cols)`.
    pub fn new(
        device: &Device,
        operator: impl Operator,
        format: PixelFormat,
        size: (usize, usize),
    ) -> Result<Self> {
        format.check(size)?;
        let (taken, made) = operator.planes();
        if taken != made || ![1, format.channels()].contains(&taken) {
            return Err(Error::Invalid(format!(
                "a stream of {format} makes one plane of each, not {made} of {taken}"
            )));
        }
        let sizes = [size, operator.output_size(size.0, size.1)?];
        format.check(sizes[1])?;
        let row_bytes = |cols: usize| cols * format.channels() * format.sample_bytes();
        let bytes = sizes.map(|(rows, cols)| rows * row_bytes(cols));
        let [source, sink] = sizes.map(|(rows, cols)| (rows, row_bytes(cols).div_ceil(4)));

        let mut program = Program::new(DType::F32, 1);
        let source = program.input_of(DType::I32, source.0 * source.1).plane(0, source.0, source.1);
        let sink = program.output_of(DType::I32, sink.0 * sink.1).plane(0, sink.0, sink.1);
        let [inputs, outputs]: [Vec<Plane>; 2] = sizes.map(|(rows, cols)| {
            (0..format.channels()).map(|_| program.temporary_plane(rows, cols)).collect()
        });
        program.push(Pixels::new(
            Direction::Split,
            format.sample_bytes(),
            source,
            inputs.clone(),
        ))?;
        if taken == 1 {
            for (input, output) in inputs.iter().zip(&outputs) {
                operator.apply(&mut program, *input, *output)?;
            }
        } else {
            apply_together(&operator, &mut program, &inputs, &outputs)?;
        }
        program.push(Pixels::new(Direction::Merge, format.sample_bytes(), sink, outputs))?;

        let mut scratch = Scratch::default();
        let executable = scratch.compile(device, &program)?;
        let shuttle = |plane: Plane| device.backend().shuttle(program.bytes(plane.value));
        let shuttles = (0..IN_FLIGHT)
            .map(|_| Ok([shuttle(source)?, shuttle(sink)?]))
            .collect::<Result<_>>()?;
        Ok(Self { shuttles, executable, scratch, bytes, padded: Vec::new(), oldest: 0, pending: 0 })
    }

    /// The size of each frame that it takes.
    pub fn frame_bytes(&self) -> usize {
        self.bytes[0]
    }

    /// Starts work on `frame`. If that fills the stream, it waits for the oldest result and returns it.
    pub fn push(&mut self, frame: &[u8]) -> Result<Option<&[u8]>> {
        if frame.len() != self.frame_bytes() {
            return Err(Error::Invalid(format!(
                "a frame of this stream has {} bytes, not {}",
                self.frame_bytes(),
                frame.len()
            )));
        }
        let words = if frame.len().is_multiple_of(4) {
            frame
        } else {
            self.padded.resize(frame.len().next_multiple_of(4), 0);
            self.padded[..frame.len()].copy_from_slice(frame);
            &self.padded
        };
        let [input, output] = &mut self.shuttles[(self.oldest + self.pending) % IN_FLIGHT];
        input.send(&[(0, words)])?;
        self.executable.run(
            &[Input::Buffer(input.buffer())],
            &mut [Output::Buffer(output.buffer())],
            &mut self.scratch.0,
        )?;
        output.fetch()?;
        self.pending += 1;
        if self.pending == IN_FLIGHT { self.pop() } else { Ok(None) }
    }

    /// Waits for the oldest result that has not been returned, if there is one.
    pub fn pop(&mut self) -> Result<Option<&[u8]>> {
        if self.pending == 0 {
            return Ok(None);
        }
        let [_, output] = &mut self.shuttles[self.oldest];
        (self.oldest, self.pending) = ((self.oldest + 1) % IN_FLIGHT, self.pending - 1);
        Ok(Some(&output.receive()?[..self.bytes[1]]))
    }
}

/// An operator needs its planes end to end, where packed pixels need them apart.
fn apply_together(
    operator: &dyn Operator,
    program: &mut Program,
    inputs: &[Plane],
    outputs: &[Plane],
) -> Result<()> {
    let [given, results] = [inputs, outputs]
        .map(|planes| program.temporary_planes(&vec![planes[0].size(); planes.len()]));
    program.push(Map::new(given.iter().zip(inputs).map(|(&to, &from)| (to, from.into()))))?;
    operator.apply(program, given[0], results[0])?;
    outputs.iter().zip(results).try_for_each(|(&to, from)| program.push(Resize::new(from, to)))
}

impl Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({} bytes a frame, {} pending)", self.frame_bytes(), self.pending)
    }
}
