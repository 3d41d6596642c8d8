//! Gives each stored value a buffer. Temporaries take turns, and borrow outputs until those are due.

use std::cmp::Reverse;

use subband_backend::op::Op;
use subband_backend::{Buffer, Error, Input, Output, Program, Result, Role, Value};

use crate::Step;

/// Buffers are numbered as slots: the inputs, then the outputs, then the scratch.
#[derive(Debug, Clone)]
pub struct Placement {
    slots: Vec<usize>,
    bytes: Vec<usize>,
    inputs: usize,
    outputs: usize,
    overlap: bool,
}

/// A buffer, and the values that take turns in it.
struct Slot {
    bytes: usize,
    scratch: bool,
    values: Vec<Value>,
}

impl Placement {
    pub(crate) fn new(program: &Program, steps: &[Step], overlap: bool) -> Self {
        // A padded inverse needs two padded images, which leaves nothing to spend on overlap.
        let overlap = overlap && !program.ops().iter().any(|op| matches!(op, Op::Resize(_)));
        let mut lives: Vec<Option<(usize, usize)>> = vec![None; program.values().len()];
        for (at, step) in steps.iter().enumerate() {
            for value in step.values().concat().into_iter().chain(step.private()) {
                lives[value.index].get_or_insert((at, at)).1 = at;
            }
        }
        let life = |value: &Value| match (lives[value.index].unwrap_or_default(), value.role) {
            ((first, _), Role::Output(_)) => (first, usize::MAX),
            (life, _) => life,
        };
        let buffer = |value: Value, scratch| Slot {
            bytes: program.bytes(value),
            scratch,
            values: vec![value],
        };
        let mut buffers: Vec<Slot> = program.outputs().map(|value| buffer(value, false)).collect();

        // The largest choose first. Going backwards makes a chain alternate so as to end beside its output.
        let mut temporaries = program.values().to_vec();
        temporaries.retain(|value| value.role == Role::Temporary && lives[value.index].is_some());
        temporaries.sort_by_key(|value| Reverse((program.bytes(*value), life(value).1)));
        for value in temporaries {
            let (bytes, (first, last)) = (program.bytes(value), life(&value));
            let free = |buffer: &Slot| {
                buffer.values.iter().map(life).all(|(from, to)| from > last || to < first)
            };
            let fits =
                |buffer: &Slot| if overlap { buffer.bytes == bytes } else { buffer.bytes >= bytes };
            match buffers
                .iter_mut()
                .filter(|buffer| fits(buffer) && free(buffer))
                .min_by_key(|buffer| (buffer.scratch, buffer.bytes))
            {
                Some(buffer) => buffer.values.push(value),
                None => buffers.push(buffer(value, true)),
            }
        }

        let (inputs, outputs) = (program.inputs().count(), program.outputs().count());
        let buffers: Vec<Slot> =
            program.inputs().map(|value| buffer(value, false)).chain(buffers).collect();
        let mut slots = vec![usize::MAX; program.values().len()];
        for (slot, buffer) in buffers.iter().enumerate() {
            buffer.values.iter().for_each(|value| slots[value.index] = slot);
        }
        Self {
            slots,
            bytes: buffers.iter().map(|buffer| buffer.bytes).collect(),
            inputs,
            outputs,
            overlap,
        }
    }

    /// For a program that stores nothing but its outputs.
    pub fn without_scratch(program: &Program) -> Self {
        Self::new(program, &[], false)
    }

    /// Whether the scales of a pyramid share no buffer, and so can run side by side.
    pub(crate) fn overlaps(&self) -> bool {
        self.overlap
    }

    /// The buffer of a value that some step reads or writes.
    #[inline]
    pub fn slot(&self, value: Value) -> usize {
        self.slots[value.index]
    }

    /// The number of slots.
    pub fn buffers(&self) -> usize {
        self.bytes.len()
    }

    pub fn scratch(&self) -> &[usize] {
        &self.bytes[self.inputs + self.outputs..]
    }

    /// A run's memory in the order of the slots, once it is known to be enough.
    pub fn gather<'a>(
        &self,
        inputs: &'a [Input<'_>],
        outputs: &'a mut [Output<'_>],
        scratch: &'a mut [Box<dyn Buffer>],
        mut each: impl FnMut(Operand<'a>) -> Result<()>,
    ) -> Result<()> {
        let short =
            || Error::Invalid(format!("the program needs buffers of {:?} bytes", self.bytes));
        if (inputs.len(), outputs.len()) != (self.inputs, self.outputs)
            || scratch.len() < self.scratch().len()
        {
            return Err(short());
        }
        let inputs = inputs.iter().map(|input| match *input {
            Input::Buffer(buffer) => Some((buffer.bytes(), Operand::Buffer(buffer))),
            Input::Host(data) => Some((data.len(), Operand::Host(data))),
            _ => None,
        });
        let outputs = outputs.iter_mut().map(|output| match output {
            Output::Buffer(buffer) => Some((buffer.bytes(), Operand::BufferMut(&mut **buffer))),
            Output::Host(data) => Some((data.len(), Operand::HostMut(data))),
            _ => None,
        });
        let scratch = scratch
            .iter_mut()
            .map(|buffer| Some((buffer.bytes(), Operand::BufferMut(&mut **buffer))));
        inputs.chain(outputs).chain(scratch).zip(&self.bytes).try_for_each(|(operand, &needed)| {
            each(operand.filter(|(bytes, _)| *bytes >= needed).ok_or_else(short)?.1)
        })
    }
}

/// The memory of one slot.
pub enum Operand<'a> {
    Buffer(&'a dyn Buffer),
    BufferMut(&'a mut dyn Buffer),
    Host(&'a [u8]),
    HostMut(&'a mut [u8]),
}

impl<'a> Operand<'a> {
    /// The buffer as its backend's own type.
    pub fn downcast<B: Buffer>(self) -> Option<&'a B> {
        let buffer: &dyn std::any::Any = match self {
            Self::Buffer(buffer) => buffer,
            Self::BufferMut(buffer) => buffer,
            Self::Host(_) | Self::HostMut(_) => return None,
        };
        buffer.downcast_ref()
    }

    /// [`Self::downcast`], which leaves it for another try.
    pub fn peek<B: Buffer>(&self) -> Option<&B> {
        match self {
            Self::Buffer(buffer) => Operand::Buffer(*buffer).downcast(),
            Self::BufferMut(buffer) => Operand::Buffer(&**buffer).downcast(),
            Self::Host(_) | Self::HostMut(_) => None,
        }
    }
}
