//! Turns packed samples into a program's input on its device, so that a half or a quarter of the bytes cross the bus.

use std::ops::Range;

use super::port::Staging;
use crate::op::{Direction, Expr, Map, Pixels};
use crate::{DType, Device, Executable, Packed, Program, Result, SampleType, Shuttle};

/// The samples are taken as rows of this length, whatever the image's own is.
const LINE: usize = 1024;

pub(super) struct Widening {
    /// The input that it makes.
    pub port: usize,
    pub executable: Box<dyn Executable>,
    /// The sizes of the buffers that it reads and writes, which have whole lines.
    pub packed_bytes: usize,
    pub wide_bytes: usize,
    /// What a strip in flight holds beyond the input's own size.
    pub slot_bytes: usize,
}

impl Widening {
    /// It fails for a program of integers, or for more samples than [`Pixels`] takes.
    pub fn new(device: &Device, target: &Program, port: usize, from: SampleType) -> Result<Self> {
        let value = target.inputs().nth(port).expect("the port is the program's");
        let (rows, size) = ((value.samples * target.batch()).div_ceil(LINE), from.bytes());
        let mut program = Program::new(value.dtype, 1);
        let words = program.input_of(DType::I32, rows * LINE * size / 4);
        let words = words.plane(0, rows, LINE * size / 4);
        let wide = program.output(rows * LINE).plane(0, rows, LINE);
        let signed = matches!(from, SampleType::Int8 | SampleType::Int16);
        let unsigned = if signed { program.temporary_plane(rows, LINE) } else { wide };
        program.push(Pixels::new(Direction::Split, size, words, vec![unsigned]))?;
        if signed {
            let (level, range) = (Expr::from(unsigned), f64::from(1 << (8 * size)));
            let negative = level.clone() - range;
            program.push(Map::new([(
                wide,
                level.clone().less(range / 2.0).choose(level, negative),
            )]))?;
        }
        program.check_complete()?;
        let [packed_bytes, wide_bytes] = [size, value.dtype.bytes()].map(|size| rows * LINE * size);
        Ok(Self {
            port,
            executable: device.backend().compile(&program)?,
            packed_bytes,
            wide_bytes,
            slot_bytes: packed_bytes + wide_bytes - target.bytes(value),
        })
    }
}

/// Each run is an offset in an input of `dtype`, and a range of the image in that type, both in bytes.
pub(super) fn send(
    (packed, dtype): (Packed<'_>, DType),
    runs: impl Iterator<Item = (usize, Range<usize>)>,
    shuttle: &mut dyn Shuttle,
    staging: &mut Staging,
) -> Result<()> {
    let narrowed = |wide: usize| wide / dtype.bytes() * packed.sample_type().bytes();
    let data = |run: Range<usize>| &packed.bytes()[narrowed(run.start)..narrowed(run.end)];
    let runs = Vec::from_iter(runs.map(|(at, run)| (narrowed(at), data(run))));
    if runs.iter().all(|(at, data)| (at | data.len()).is_multiple_of(4)) {
        return shuttle.send(&runs);
    }
    // A shuttle takes only whole words.
    let room = staging.room(shuttle.buffer().bytes())?;
    runs.iter().for_each(|&(at, data)| room[at..][..data.len()].copy_from_slice(data));
    shuttle.send(&[(0, room)])
}
