//! Runs strips through a device, with the copies of some overlapping the work on another.

use super::cut::{Cut, Strip};
use super::port::{InputPort, OutputPort, Staging};
use crate::device::{shuttle, threads};
use crate::run::runner::Scratch;
use crate::{Device, Executable, Input, Output, Program, Result, Shuttle, Value, Watch};

/// For each input and for each output of a program, whether it is in host memory.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Residency(pub [Vec<bool>; 2]);

/// A compiled cut, which may have no memory yet.
pub(super) struct StripPipeline {
    pub cut: Cut,
    executable: Box<dyn Executable>,
    device: Device,
    residency: Residency,
    in_flight: usize,
    slots: Vec<Slot>,
    scratch: Scratch,
}

/// The buffers of one strip in flight. A port that the device works on where it is has none.
struct Slot {
    inputs: Vec<Option<Box<dyn Shuttle>>>,
    outputs: Vec<Option<Box<dyn Shuttle>>>,
    staging: Staging,
}

/// The bytes of a program's inputs and outputs.
pub(super) fn port_bytes(program: &Program) -> usize {
    program.inputs().chain(program.outputs()).map(|value| program.bytes(value)).sum()
}

impl StripPipeline {
    pub fn new(device: &Device, cut: Cut, residency: &Residency, in_flight: usize) -> Result<Self> {
        cut.program.check_complete()?;
        Ok(Self {
            executable: device.backend().compile(&cut.program)?,
            cut,
            device: device.clone(),
            residency: residency.clone(),
            in_flight,
            slots: Vec::new(),
            scratch: Scratch::default(),
        })
    }

    /// Each input or each output, with whether it is in host memory.
    fn ports(&self, side: usize) -> impl Iterator<Item = (Value, bool)> {
        let program = &self.cut.program;
        let values: Vec<_> =
            if side == 0 { program.inputs().collect() } else { program.outputs().collect() };
        values.into_iter().zip(self.residency.0[side].iter().copied())
    }

    fn works_in_place(&self) -> bool {
        self.cut.strips.len() == 1 && self.device.backend().uses_host_memory()
    }

    /// The bytes of one slot's ports, with or without those that are in host memory.
    fn slot_bytes(&self, all: bool) -> usize {
        let counted = self.ports(0).chain(self.ports(1)).filter(|port| all || !port.1);
        counted.map(|(value, _)| self.cut.program.bytes(value)).sum()
    }

    /// What it holds on the device once it runs.
    pub fn device_bytes(&self) -> usize {
        self.in_flight * self.slot_bytes(!self.works_in_place())
            + self.executable.scratch().iter().sum::<usize>()
            + self.executable.own_bytes()
    }

    /// What it holds on the host, where strips in flight also have pinned copies.
    pub fn host_bytes(&self) -> usize {
        match self.in_flight {
            _ if self.device.backend().uses_host_memory() => self.device_bytes(),
            1 => self.slot_bytes(false),
            several => several * (self.slot_bytes(true) + self.slot_bytes(false)),
        }
    }

    pub fn allocate(&mut self) -> Result<()> {
        let backend = self.device.backend();
        let shuttle = |(value, in_memory)| -> Result<Option<Box<dyn Shuttle>>> {
            let bytes = self.cut.program.bytes(value);
            Ok(match self.in_flight {
                _ if in_memory && self.works_in_place() => None,
                // With one slot nothing overlaps, so the host needs no copy of each buffer.
                1 => Some(Box::new(shuttle::Plain::new(backend, bytes)?)),
                _ => Some(backend.shuttle(bytes)?),
            })
        };
        let slot = |_| {
            let inputs = self.ports(0).map(shuttle).collect::<Result<_>>()?;
            let outputs = self.ports(1).map(shuttle).collect::<Result<_>>()?;
            Ok(Slot { inputs, outputs, staging: Staging::default() })
        };
        if self.slots.is_empty() {
            self.slots = (0..self.in_flight).map(slot).collect::<Result<_>>()?;
        }
        self.scratch.grow(&self.device, &*self.executable)
    }

    pub fn release(&mut self) {
        self.slots.clear();
        self.scratch = Scratch::default();
    }

    /// The ports hold so many `groups` of the program's pictures.
    pub fn run(
        &mut self,
        groups: usize,
        inputs: &[InputPort<'_>],
        outputs: &mut [OutputPort<'_>],
        watch: Watch<'_>,
    ) -> Result<()> {
        self.allocate()?;
        let Self { executable, scratch, slots, cut: Cut { strips, .. }, .. } = self;
        let (count, total) = (slots.len(), groups * strips.len());
        let part = |turn: usize| (turn / strips.len(), &strips[turn % strips.len()]);
        // The strip that is sent on one turn is received `count - 1` turns later.
        for turn in 0..total + count - 1 {
            let (before, rest) = slots.split_at_mut(turn % count);
            let (slot, after) = rest.split_first_mut().expect("the index is a remainder");
            let mut send = || if turn < total { slot.send(part(turn), inputs) } else { Ok(()) };
            match after.first_mut().or(before.first_mut()).zip(turn.checked_sub(count - 1)) {
                Some((oldest, done)) => {
                    threads::both(send, || oldest.receive(part(done), outputs))?
                }
                None => send()?,
            }
            if turn < total {
                let (from, mut to) = slot.operands(part(turn), inputs, outputs);
                let watch = |done: f64| watch((turn as f64 + done) / total as f64);
                executable.run_watched(&from, &mut to, &mut scratch.0, &watch)?;
                slot.fetch(outputs)?;
            }
            if count == 1 {
                slot.receive(part(turn), outputs)?;
            }
        }
        Ok(())
    }
}

/// The number of a group of pictures, and one of its strips.
type Part<'a> = (usize, &'a Strip);

impl Slot {
    fn send(&mut self, (group, strip): Part<'_>, inputs: &[InputPort<'_>]) -> Result<()> {
        for (port, (shuttle, input)) in self.inputs.iter_mut().zip(inputs).enumerate() {
            let Some(shuttle) = shuttle else { continue };
            let reads = strip.reads.iter().filter(|read| read.port == port);
            match input {
                InputPort::Memory(all) => shuttle.send(&Vec::from_iter(
                    reads.map(|read| (read.strip.start, &all[read.in_picture(group)])),
                ))?,
                InputPort::Stream(read_at) => {
                    let fill = |room: &mut [u8]| {
                        reads.clone().try_for_each(|read| {
                            read_at(read.in_picture(group).start, &mut room[read.strip.clone()])
                        })
                    };
                    if let Some(room) = shuttle.buffer().on_host_mut() {
                        fill(room)?;
                    } else {
                        let room = self.staging.room(shuttle.buffer().bytes())?;
                        fill(room)?;
                        shuttle.send(&[(0, room)])?;
                    }
                }
            }
        }
        Ok(())
    }

    fn operands<'a>(
        &'a mut self,
        (group, strip): Part<'_>,
        inputs: &'a [InputPort<'_>],
        outputs: &'a mut [OutputPort<'_>],
    ) -> (Vec<Input<'a>>, Vec<Output<'a>>) {
        const PLANNED: &str = "the plan was checked to be for such ports";
        let inputs = self.inputs.iter_mut().zip(inputs).enumerate();
        let inputs = inputs.map(|(port, pair)| match pair {
            (Some(shuttle), _) => Input::Buffer(shuttle.buffer()),
            (None, InputPort::Memory(all)) => {
                Input::Host(&all[strip.reads[port].in_picture(group)])
            }
            (None, _) => unreachable!("{PLANNED}"),
        });
        let outputs = self.outputs.iter_mut().zip(outputs).enumerate();
        let outputs = outputs.map(|(port, pair)| match pair {
            (Some(shuttle), _) => Output::Buffer(shuttle.buffer()),
            (None, OutputPort::Memory(all)) => {
                Output::Host(&mut all[strip.writes[port].in_picture(group)])
            }
            (None, _) => unreachable!("{PLANNED}"),
        });
        (inputs.collect(), outputs.collect())
    }

    fn fetch(&mut self, outputs: &[OutputPort<'_>]) -> Result<()> {
        self.outputs.iter_mut().zip(outputs).try_for_each(|pair| match pair {
            (Some(shuttle), OutputPort::Memory(all)) => shuttle.fetch_for(all),
            (Some(shuttle), OutputPort::Stream(_)) => shuttle.fetch(),
            (None, _) => Ok(()),
        })
    }

    fn receive(&mut self, (group, strip): Part<'_>, outputs: &mut [OutputPort<'_>]) -> Result<()> {
        for (port, (shuttle, output)) in self.outputs.iter_mut().zip(outputs).enumerate() {
            let Some(shuttle) = shuttle else { continue };
            let mut writes = Vec::from_iter(strip.writes.iter().filter(|write| write.port == port));
            match output {
                OutputPort::Memory(all) => {
                    writes.sort_by_key(|write| std::cmp::Reverse(write.in_picture(group).start));
                    let (mut rest, mut runs) = (&mut **all, Vec::new());
                    for write in writes {
                        let (before, from) = rest.split_at_mut(write.in_picture(group).start);
                        runs.push((write.strip.start, &mut from[..write.strip.len()]));
                        rest = before;
                    }
                    shuttle.receive_into(&mut runs)?;
                }
                OutputPort::Stream(write_at) => {
                    let data = shuttle.receive()?;
                    for write in writes {
                        write_at(write.in_picture(group).start, &data[write.strip.clone()])?;
                    }
                }
            }
        }
        Ok(())
    }
}
