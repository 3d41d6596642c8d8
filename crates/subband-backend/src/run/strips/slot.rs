//! Moves one strip's samples between a program's ports and a device.

use super::cut::Strip;
use super::port::{Checks, InputPort, OutputPort, Staging};
use super::widening;
use crate::run::runner::Scratch;
use crate::{Device, Executable, Input, Inspect, Output, Result, Shuttle};

/// The buffers of one strip in flight. A port that the device works on where it is has none.
pub(super) struct Slot {
    pub inputs: Vec<Option<Box<dyn Shuttle>>>,
    pub outputs: Vec<Option<Box<dyn Shuttle>>>,
    /// What the input that is widened on the device comes in, after its port.
    pub packed: Option<(usize, Box<dyn Shuttle>)>,
    pub staging: Staging,
}

/// The number of a group of images, and one of its strips.
pub(super) type Part<'a> = (usize, &'a Strip);

impl Slot {
    /// With a `check`, the strip is a whole image.
    pub fn send(
        &mut self,
        (group, strip): Part<'_>,
        inputs: &[InputPort<'_>],
        device: &Device,
        check: Option<Inspect<'_>>,
    ) -> Result<()> {
        for (port, (shuttle, input)) in self.inputs.iter_mut().zip(inputs).enumerate() {
            let Some(shuttle) = shuttle else { continue };
            let reads = strip.reads.iter().filter(|read| read.port == port);
            let runs = reads.map(|read| (read.strip.start, read.in_picture(group)));
            match (input, check, self.packed.as_mut().filter(|packed| packed.0 == port)) {
                (InputPort::Memory(all), Some(inspect), _) => {
                    let whole = &all[strip.reads[port].in_picture(group)];
                    device.backend().upload(shuttle.buffer(), whole, inspect)?;
                }
                (InputPort::Memory(all), ..) => {
                    shuttle.send(&Vec::from_iter(runs.map(|(at, run)| (at, &all[run]))))?;
                }
                (&InputPort::Packed(packed, dtype, _), _, Some((_, narrow))) => {
                    widening::send((packed, dtype), runs, &mut **narrow, &mut self.staging)?;
                }
                _ => {
                    let fill = |room: &mut [u8]| {
                        let mut runs = runs.clone();
                        runs.try_for_each(|(at, run)| {
                            input.read(run.start, &mut room[at..][..run.len()])
                        })
                    };
                    if let Some(room) = shuttle.buffer().on_host_mut() {
                        fill(room)?;
                    } else {
                        let room = self.staging.room(shuttle.buffer().bytes())?;
                        device.backend().expect_to_fill(room);
                        fill(room)?;
                        shuttle.send(&[(0, room)])?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Makes its input from the packed samples that were sent.
    pub fn widen(&mut self, executable: &mut dyn Executable, scratch: &mut Scratch) -> Result<()> {
        let Some((port, packed)) = &mut self.packed else { return Ok(()) };
        let wide = self.inputs[*port].as_mut().expect("a packed input is never used in place");
        let (from, to) = (Input::Buffer(packed.buffer()), Output::Buffer(wide.buffer()));
        executable.run(&[from], &mut [to], &mut scratch.0)
    }

    /// [`Self::receive`] for a whole image. What goes to memory comes in one pass, which keeps the most threads busy.
    pub fn download(
        &mut self,
        (group, strip): Part<'_>,
        outputs: &mut [OutputPort<'_>],
        checks: Checks<'_>,
    ) -> Result<()> {
        let mut copies = Vec::new();
        for ((shuttle, output), write) in self.outputs.iter_mut().zip(outputs).zip(&strip.writes) {
            let Some(shuttle) = shuttle else { continue };
            match output {
                OutputPort::Memory(all) => {
                    copies.push((&*shuttle.buffer(), &mut all[write.in_picture(group)]));
                }
                OutputPort::Stream(write_at) => {
                    write_at(
                        write.in_picture(group).start,
                        &shuttle.receive()?[write.strip.clone()],
                    )?;
                }
            }
        }
        checks.device.backend().download(&mut copies, checks.output)
    }

    pub fn operands<'a>(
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

    pub fn fetch(&mut self, outputs: &[OutputPort<'_>]) -> Result<()> {
        self.outputs.iter_mut().zip(outputs).try_for_each(|pair| match pair {
            (Some(shuttle), OutputPort::Memory(all)) => shuttle.fetch_for(all),
            (Some(shuttle), OutputPort::Stream(_)) => shuttle.fetch(),
            (None, _) => Ok(()),
        })
    }

    pub fn receive(
        &mut self,
        (group, strip): Part<'_>,
        outputs: &mut [OutputPort<'_>],
    ) -> Result<()> {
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
