//! Runs strips through a device, with the copies of some overlapping the work on another.

use super::cut::Cut;
use super::port::{Checks, InputPort, OutputPort, Place, Staging};
use super::slot::Slot;
use super::widening::Widening;
use crate::device::{shuttle, threads};
use crate::run::runner::Scratch;
use crate::{Device, Executable, Program, Result, Shuttle, Value, Watch};

/// From this many samples on, kernels that are tuned to the size save more than compiling them costs a batch.
const TUNED_SAMPLES: usize = 1 << 24;

/// The kind of each input and of each output of a program.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Residency(pub [Vec<Place>; 2]);

/// A compiled cut, which may have no memory yet.
pub(super) struct StripPipeline {
    pub cut: Cut,
    executable: Box<dyn Executable>,
    widening: Option<Widening>,
    device: Device,
    residency: Residency,
    in_flight: usize,
    slots: Vec<Slot>,
    scratch: Scratch,
}

/// The bytes of a program's inputs and outputs.
pub(super) fn port_bytes(program: &Program) -> usize {
    program.inputs().chain(program.outputs()).map(|value| program.bytes(value)).sum()
}

impl StripPipeline {
    pub fn new(device: &Device, cut: Cut, residency: &Residency, in_flight: usize) -> Result<Self> {
        cut.program.check_complete()?;
        let (backend, program) = (device.backend(), &cut.program);
        let large = program.inputs().any(|value| value.samples * program.batch() >= TUNED_SAMPLES);
        // Where the device cannot widen it, the host does.
        let widening = residency.0[0].iter().enumerate().find_map(|(port, place)| match *place {
            Place::Packed(from) if !backend.uses_host_memory() => {
                Widening::new(device, program, port, from).ok()
            }
            _ => None,
        });
        Ok(Self {
            executable: if large {
                backend.compile(program)
            } else {
                backend.compile_general(program)
            }?,
            widening,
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
        values.into_iter().zip(self.residency.0[side].iter().map(|place| *place == Place::Memory))
    }

    fn works_in_place(&self) -> bool {
        self.cut.strips.len() == 1 && self.device.backend().uses_host_memory()
    }

    /// Whether each port in memory goes to or from the device in one plain copy.
    pub fn copies_whole(&self) -> bool {
        self.cut.strips.len() == 1 && self.in_flight == 1 && !self.works_in_place()
    }

    /// The bytes of one slot's ports, with or without those that are in host memory.
    fn slot_bytes(&self, all: bool) -> usize {
        let counted = self.ports(0).chain(self.ports(1)).filter(|port| all || !port.1);
        counted.map(|(value, _)| self.cut.program.bytes(value)).sum()
    }

    /// What it holds on the device once it runs.
    pub fn device_bytes(&self) -> usize {
        let widening = self.widening.as_ref().map_or(0, |widening| {
            let scratch = widening.executable.scratch().iter().sum::<usize>();
            self.in_flight * widening.slot_bytes + scratch
        });
        self.in_flight * self.slot_bytes(!self.works_in_place())
            + widening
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
        let shuttle = |bytes: usize, overlaps: bool| -> Result<Box<dyn Shuttle>> {
            // With one slot nothing overlaps, so the host needs no copy of each buffer.
            if overlaps && self.in_flight > 1 {
                return backend.shuttle(bytes);
            }
            Ok(Box::new(shuttle::Plain::new(backend, bytes)?))
        };
        let own = |(value, in_memory)| {
            let in_place = in_memory && self.works_in_place();
            (!in_place).then(|| shuttle(self.cut.program.bytes(value), true)).transpose()
        };
        let input = |(port, kind)| match &self.widening {
            Some(widening) if widening.port == port => {
                shuttle(widening.wide_bytes, false).map(Some)
            }
            _ => own(kind),
        };
        let packed =
            |widening: &Widening| Ok((widening.port, shuttle(widening.packed_bytes, true)?));
        let slot = |_| {
            Ok(Slot {
                inputs: self.ports(0).enumerate().map(input).collect::<Result<_>>()?,
                outputs: self.ports(1).map(own).collect::<Result<_>>()?,
                packed: self.widening.as_ref().map(packed).transpose()?,
                staging: Staging::default(),
            })
        };
        if self.slots.is_empty() {
            self.slots = (0..self.in_flight).map(slot).collect::<Result<_>>()?;
        }
        if let Some(widening) = &self.widening {
            self.scratch.grow(&self.device, &*widening.executable)?;
        }
        self.scratch.grow(&self.device, &*self.executable)
    }

    pub fn release(&mut self) {
        self.slots.clear();
        self.scratch = Scratch::default();
    }

    /// The ports hold so many `groups` of the program's images. It takes `checks` only if it [copies them whole](Self::copies_whole).
    pub fn run(
        &mut self,
        groups: usize,
        inputs: &[InputPort<'_>],
        outputs: &mut [OutputPort<'_>],
        checks: Option<Checks<'_>>,
        watch: Watch<'_>,
    ) -> Result<()> {
        self.allocate()?;
        let Self { executable, widening, device, scratch, slots, cut: Cut { strips, .. }, .. } =
            self;
        let (count, total) = (slots.len(), groups * strips.len());
        let part = |turn: usize| (turn / strips.len(), &strips[turn % strips.len()]);
        // The strip that is sent on one turn is received `count - 1` turns later.
        for turn in 0..total + count - 1 {
            let (before, rest) = slots.split_at_mut(turn % count);
            let (slot, after) = rest.split_first_mut().expect("the index is a remainder");
            let check = checks.and_then(|checks| checks.input);
            let mut send =
                || if turn < total { slot.send(part(turn), inputs, device, check) } else { Ok(()) };
            match after.first_mut().or(before.first_mut()).zip(turn.checked_sub(count - 1)) {
                Some((oldest, done)) => {
                    threads::both(send, || oldest.receive(part(done), outputs))?
                }
                None => send()?,
            }
            if turn < total {
                if let Some(widening) = widening {
                    slot.widen(&mut *widening.executable, scratch)?;
                }
                let (from, mut to) = slot.operands(part(turn), inputs, outputs);
                let watch = |done: f64| watch((turn as f64 + done) / total as f64);
                executable.run_watched(&from, &mut to, &mut scratch.0, &watch)?;
                slot.fetch(outputs)?;
            }
            match checks {
                Some(checks) => slot.download(part(turn), outputs, checks)?,
                None if count == 1 => slot.receive(part(turn), outputs)?,
                None => {}
            }
        }
        Ok(())
    }
}
