//! Runs strips through a device, with the copies of some overlapping the work on another.

use super::cut::Strip;
use crate::device::shuttle;
use crate::run::runner::Scratch;
use crate::{Device, Executable, Input, Output, Program, Result, Shuttle, Value};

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
        let Self { executable, scratch, slots, strips, .. } = self;
        let (count, total) = (slots.len(), batch * strips.len());
        let job = |turn: usize| (turn / strips.len(), &strips[turn % strips.len()]);
        // The strip that is sent on one turn is received `count - 1` turns later.
        for turn in 0..total + count - 1 {
            let (before, rest) = slots.split_at_mut(turn % count);
            let (slot, after) = rest.split_first_mut().expect("the index is a remainder");
            let mut send = || if turn < total { slot.send(job(turn), inputs) } else { Ok(()) };
            match after.first_mut().or(before.first_mut()).zip(turn.checked_sub(count - 1)) {
                Some((oldest, done)) => {
                    crate::device::threads::both(send, || oldest.receive(job(done), outputs))?
                }
                None => send()?,
            }
            if turn < total {
                slot.start(&mut **executable, scratch, outputs)?;
            }
            if count == 1 {
                slot.receive(job(turn), outputs)?;
            }
        }
        Ok(())
    }
}

impl Slot {
    fn send(&mut self, (item, strip): (usize, &Strip), inputs: &[&[u8]]) -> Result<()> {
        self.inputs.iter_mut().enumerate().try_for_each(|(port, shuttle)| {
            let reads = strip.reads.iter().filter(|read| read.port == port);
            shuttle.send(&Vec::from_iter(
                reads.map(|read| (read.strip.start, &inputs[port][read.in_picture(item)])),
            ))
        })
    }

    fn start(
        &mut self,
        executable: &mut dyn Executable,
        scratch: &mut Scratch,
        outputs: &[&mut [u8]],
    ) -> Result<()> {
        executable.run(
            &Vec::from_iter(self.inputs.iter_mut().map(|shuttle| Input::Buffer(shuttle.buffer()))),
            &mut Vec::from_iter(
                self.outputs.iter_mut().map(|shuttle| Output::Buffer(shuttle.buffer())),
            ),
            &mut scratch.0,
        )?;
        self.outputs
            .iter_mut()
            .zip(outputs)
            .try_for_each(|(shuttle, output)| shuttle.fetch_for(output))
    }

    fn receive(&mut self, (item, strip): (usize, &Strip), outputs: &mut [&mut [u8]]) -> Result<()> {
        for (port, (shuttle, output)) in self.outputs.iter_mut().zip(outputs).enumerate() {
            let mut writes = Vec::from_iter(
                strip.writes.iter().filter(|write| write.port == port && !write.strip.is_empty()),
            );
            writes.sort_by_key(|write| std::cmp::Reverse(write.in_picture(item).start));
            let (mut rest, mut runs) = (&mut **output, Vec::new());
            for write in writes {
                let (before, from) = rest.split_at_mut(write.in_picture(item).start);
                runs.push((write.strip.start, &mut from[..write.strip.len()]));
                rest = before;
            }
            shuttle.receive_into(&mut runs)?;
        }
        Ok(())
    }
}
