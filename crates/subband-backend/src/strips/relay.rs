//! Runs strips through a device, with the copies of some overlapping the work on another.

use std::collections::VecDeque;

use super::cut::Strip;
use crate::runner::Scratch;
use crate::{Device, Executable, Input, Output, Program, Result, Shuttle, Value, host, shuttle};

/// The buffers of one strip in flight.
struct Slot {
    inputs: Vec<Box<dyn Shuttle>>,
    outputs: Vec<Box<dyn Shuttle>>,
}

pub(super) struct Relay {
    executable: Box<dyn Executable>,
    scratch: Scratch,
    /// None, if the device works on whole pictures where they are.
    slots: Vec<Slot>,
    strips: Vec<Strip>,
    /// All that it holds on the device.
    pub bytes: usize,
}

/// A strip's program, compiled but with no memory yet.
pub(super) struct Draft {
    pub program: Program,
    executable: Box<dyn Executable>,
    slots: usize,
}

impl Draft {
    pub fn new(device: &Device, program: Program, slots: usize) -> Result<Self> {
        program.check_complete()?;
        Ok(Self { executable: device.backend().compile(&program)?, program, slots })
    }

    /// The bytes of one strip's inputs and outputs.
    pub fn slot_bytes(program: &Program) -> usize {
        program.inputs().chain(program.outputs()).map(|value| program.bytes(value)).sum()
    }

    /// What it would hold on the device.
    pub fn bytes(&self) -> usize {
        self.slots * Self::slot_bytes(&self.program)
            + self.executable.scratch().iter().sum::<usize>()
            + self.executable.own_bytes()
    }

    pub fn allocate(self, device: &Device, strips: Vec<Strip>) -> Result<Relay> {
        let (backend, program) = (device.backend(), &self.program);
        // With one slot nothing overlaps, so the host needs no copy of each buffer.
        let shuttle = |value: Value| match self.slots {
            1 => Ok(Box::new(shuttle::Plain::new(backend, program.bytes(value))?) as _),
            _ => backend.shuttle(program.bytes(value)),
        };
        let slot = |_| {
            let inputs = program.inputs().map(shuttle).collect::<Result<_>>()?;
            Ok(Slot { inputs, outputs: program.outputs().map(shuttle).collect::<Result<_>>()? })
        };
        let (slots, mut scratch) =
            ((0..self.slots).map(slot).collect::<Result<_>>()?, Scratch::default());
        scratch.grow(device, &*self.executable)?;
        Ok(Relay { bytes: self.bytes(), executable: self.executable, scratch, slots, strips })
    }
}

impl Relay {
    /// Of each picture.
    pub fn strips(&self) -> usize {
        self.strips.len()
    }

    fn run_in_place(
        &mut self,
        item: usize,
        inputs: &[&[u8]],
        outputs: &mut [&mut [u8]],
    ) -> Result<()> {
        let Strip { reads, writes } = &self.strips[0];
        let inputs = inputs
            .iter()
            .zip(reads)
            .map(|(input, read)| Input::Host(&input[read.in_picture(item)]));
        let outputs = outputs
            .iter_mut()
            .zip(writes)
            .map(|(output, write)| Output::Host(&mut output[write.in_picture(item)]));
        self.executable.run(
            &Vec::from_iter(inputs),
            &mut Vec::from_iter(outputs),
            &mut self.scratch.0,
        )
    }

    /// `inputs` and `outputs` hold `batch` whole pictures.
    pub fn run(&mut self, batch: usize, inputs: &[&[u8]], outputs: &mut [&mut [u8]]) -> Result<()> {
        if self.slots.is_empty() {
            return (0..batch).try_for_each(|item| self.run_in_place(item, inputs, outputs));
        }
        let mut jobs = (0..batch)
            .flat_map(|item| self.strips.iter().map(move |strip| (item, strip)))
            .enumerate();
        let (mut in_flight, slots) = (VecDeque::new(), self.slots.len());
        loop {
            for (turn, (item, strip)) in jobs.by_ref().take(slots - in_flight.len()) {
                let slot = &mut self.slots[turn % slots];
                for (port, shuttle) in slot.inputs.iter_mut().enumerate() {
                    let reads = strip.reads.iter().filter(|read| read.port == port);
                    shuttle.send(&Vec::from_iter(
                        reads.map(|read| (read.strip.start, &inputs[port][read.in_picture(item)])),
                    ))?;
                }
                self.executable.run(
                    &Vec::from_iter(
                        slot.inputs.iter_mut().map(|shuttle| Input::Buffer(shuttle.buffer())),
                    ),
                    &mut Vec::from_iter(
                        slot.outputs.iter_mut().map(|shuttle| Output::Buffer(shuttle.buffer())),
                    ),
                    &mut self.scratch.0,
                )?;
                slot.outputs.iter_mut().try_for_each(|shuttle| shuttle.fetch())?;
                in_flight.push_back((turn % slots, item, strip));
            }
            let Some((slot, item, strip)) = in_flight.pop_front() else { return Ok(()) };
            for (port, shuttle) in self.slots[slot].outputs.iter_mut().enumerate() {
                let received = shuttle.receive()?;
                for write in strip.writes.iter().filter(|write| write.port == port) {
                    host::copy_in_threads(
                        &mut outputs[port][write.in_picture(item)],
                        &received[write.strip.clone()],
                    );
                }
            }
        }
    }
}
