//! The ranks as a session's workers. Rank 0 gives orders, and the others follow them until there are none.
//!
//! A rank that fails says so only where all ranks agree, so none ever waits for another that has left.

use std::time::{Duration, Instant};

use mpi::traits::{Communicator, Destination, Source};
use subband::backend::{Buffer, InputPort, OutputPort, Program};
use subband::{Error, Result, Session, Workers};

use crate::messages::Ranks;

/// Where the last job's time went on rank 0. Each phase lasts until all ranks have finished it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct Times {
    /// The time to send the strips.
    pub scatter: Duration,
    /// The time to transform them, with any copies to and from a GPU.
    pub compute: Duration,
    /// The time to collect the results on rank 0.
    pub gather: Duration,
}

/// An order is one of these, and three numbers.
const LOAD: u64 = 0;
const SCATTER: u64 = 1;
const COMPUTE: u64 = 2;
const GATHER: u64 = 3;
const DISMISS: u64 = 4;

/// What a rank keeps from job to job: its program, and the inputs and the outputs of one part.
#[derive(Default)]
pub(crate) struct Part {
    program: Option<(Program, usize)>,
    ports: [Vec<Box<dyn Buffer>>; 2],
}

impl Part {
    fn load(&mut self, session: &mut Session, program: Program, work: usize) -> Result<()> {
        let device = session.device(program.dtype(), work)?;
        let bytes = |value| program.bytes(value);
        let sizes: [Vec<usize>; 2] =
            [program.inputs().map(bytes).collect(), program.outputs().map(bytes).collect()];
        for (ports, sizes) in self.ports.iter_mut().zip(sizes) {
            if !ports.iter().map(|port| port.bytes()).eq(sizes.iter().copied()) {
                ports.clear();
                let allocate = |bytes| device.backend().allocate_pinned(bytes);
                *ports = sizes.into_iter().map(allocate).collect::<Result<_>>()?;
            }
        }
        self.program = Some((program, work));
        Ok(())
    }

    fn bytes(&mut self, side: usize, port: usize, offset: usize, count: usize) -> &mut [u8] {
        let all = self.ports[side][port].on_host_mut().expect("pinned memory is on the host");
        &mut all[offset..offset + count]
    }

    /// A part is an image like any other, so the session may cut it again.
    fn compute(&mut self, session: &mut Session) -> Result<()> {
        let (program, work) = self.program.as_ref().expect("all ranks agreed that it was loaded");
        let [inputs, outputs] = &mut self.ports;
        let inputs = inputs.iter().filter_map(|port| port.on_host().map(InputPort::Memory));
        let outputs =
            outputs.iter_mut().filter_map(|port| port.on_host_mut().map(OutputPort::Memory));
        session.run_program(
            (program, *work),
            &Vec::from_iter(inputs),
            &mut Vec::from_iter(outputs),
        )?;
        Ok(())
    }
}

/// One rank's side of a job.
pub(crate) struct Worker<'a> {
    pub ranks: &'a Ranks,
    pub session: &'a mut Session,
    pub part: &'a mut Part,
    pub times: Times,
    pub work: usize,
}

impl Worker<'_> {
    fn order(&self, rank: usize, kind: u64, [a, b, c]: [usize; 3]) {
        self.ranks.0.process_at_rank(rank as i32).send(&[kind, a as u64, b as u64, c as u64][..]);
    }

    fn order_all(&self, kind: u64, numbers: [usize; 3]) {
        (1..self.ranks.size()).for_each(|rank| self.order(rank, kind, numbers));
    }

    pub fn dismiss(&self) {
        self.order_all(DISMISS, [0; 3]);
    }

    /// The side of every rank but 0. An error is that rank's to act on.
    pub fn follow(&mut self) {
        loop {
            self.ranks.wait_for(0);
            let mut order = [0u64; 4];
            self.ranks.0.process_at_rank(0).receive_into(&mut order[..]);
            let [a, b, c] = [order[1], order[2], order[3]].map(|number| number as usize);
            match order[0] {
                LOAD => drop(self.load_own(a, b, "")),
                SCATTER => self.ranks.receive(0, self.part.bytes(0, a, b, c)),
                COMPUTE => drop(self.compute_own(a)),
                GATHER => self.ranks.send(0, self.part.bytes(1, a, b, c)),
                _ => return,
            }
        }
    }

    /// `json` is the program on rank 0.
    fn load_own(&mut self, count: usize, work: usize, json: &str) -> Result<()> {
        let json = self.ranks.broadcast(0, json);
        let load = || {
            let other =
                |error| Error::Invalid(format!("the ranks run different releases: {error}"));
            self.part.load(self.session, serde_json::from_str(&json).map_err(other)?, work)
        };
        let own = (self.ranks.rank() < count).then(load).unwrap_or(Ok(()));
        self.ranks.agree(own)
    }

    fn compute_own(&mut self, count: usize) -> Result<()> {
        let own = if self.ranks.rank() < count { self.part.compute(self.session) } else { Ok(()) };
        self.ranks.agree(own)
    }
}

/// The side of rank 0.
impl Workers for Worker<'_> {
    fn count(&self) -> usize {
        self.ranks.size()
    }

    fn expect(&mut self, work: usize) {
        self.work = work;
    }

    fn load(&mut self, count: usize, program: &Program) -> Result<()> {
        let json = serde_json::to_string(program).expect("a program has only finite numbers");
        self.order_all(LOAD, [count, self.work, 0]);
        self.load_own(count, self.work, &json)
    }

    fn scatter(&mut self, worker: usize, input: usize, offset: usize, data: &[u8]) {
        let start = Instant::now();
        if worker == 0 {
            self.part.bytes(0, input, offset, data.len()).copy_from_slice(data);
        } else {
            self.order(worker, SCATTER, [input, offset, data.len()]);
            self.ranks.send(worker, data);
        }
        self.times.scatter += start.elapsed();
    }

    fn compute(&mut self, count: usize) -> Result<()> {
        let start = Instant::now();
        self.order_all(COMPUTE, [count, 0, 0]);
        self.compute_own(count)?;
        self.times.compute += start.elapsed();
        Ok(())
    }

    fn gather(&mut self, worker: usize, output: usize, offset: usize, data: &mut [u8]) {
        let start = Instant::now();
        if worker == 0 {
            data.copy_from_slice(self.part.bytes(1, output, offset, data.len()));
        } else {
            self.order(worker, GATHER, [output, offset, data.len()]);
            self.ranks.receive(worker, data);
        }
        self.times.gather += start.elapsed();
    }
}
