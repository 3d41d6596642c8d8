//! Deals strips out to several processes, one to each at a time: scatter, compute, gather.

use super::cut::Cut;
use super::port::{InputPort, OutputPort, Staging};
use crate::{Program, Result, Watch};

/// Processes that each run one program on inputs of their own, such as the ranks of a cluster.
pub trait Workers {
    /// How many there are, with this process as number 0.
    fn count(&self) -> usize;

    /// Is told the whole job's work in samples, by which each may choose its device.
    fn expect(&mut self, work: usize);

    /// Has the first `count` of them make room for `program`.
    fn load(&mut self, count: usize, program: &Program) -> Result<()>;

    /// Copies `data` to an offset in one of a worker's inputs.
    fn scatter(&mut self, worker: usize, input: usize, offset: usize, data: &[u8]);

    /// Has the first `count` of them run the program, and waits for them all.
    fn compute(&mut self, count: usize) -> Result<()>;

    /// Fills `data` from an offset in one of a worker's outputs.
    fn gather(&mut self, worker: usize, output: usize, offset: usize, data: &mut [u8]);
}

/// The ports hold so many `groups` of the cut's images.
pub(super) fn run(
    workers: &mut dyn Workers,
    (Cut { program, strips }, groups): (&Cut, usize),
    inputs: &[InputPort<'_>],
    outputs: &mut [OutputPort<'_>],
    watch: Watch<'_>,
) -> Result<()> {
    let total = groups * strips.len();
    let mut staging = Staging::default();
    workers.load(workers.count().min(total), program)?;
    for first in (0..total).step_by(workers.count()) {
        watch(first as f64 / total as f64)?;
        let parts = first..total.min(first + workers.count());
        let parts = parts.map(|part| (part / strips.len(), &strips[part % strips.len()]));
        for (worker, (group, strip)) in parts.clone().enumerate() {
            for read in &strip.reads {
                let data = inputs[read.port].get(read.in_picture(group), &mut staging)?;
                workers.scatter(worker, read.port, read.strip.start, data);
            }
        }
        workers.compute(parts.len())?;
        for (worker, (group, strip)) in parts.enumerate() {
            for write in &strip.writes {
                let place = write.in_picture(group);
                let mut gather =
                    |to: &mut [u8]| workers.gather(worker, write.port, write.strip.start, to);
                match &mut outputs[write.port] {
                    OutputPort::Memory(all) => gather(&mut all[place]),
                    OutputPort::Stream(write_at) => {
                        let room = staging.room(place.len())?;
                        gather(room);
                        write_at(place.start, room)?;
                    }
                }
            }
        }
    }
    Ok(())
}
