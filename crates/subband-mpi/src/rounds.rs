//! A partition's parts, one for each rank at a time: scatter, compute, gather.
//!
//! A rank that has failed still takes part in every message of the round, so no other waits for it.

use std::time::Instant;

use subband::backend::Buffer;
use subband::backend::partition::{Partition, Sink, Source};
use subband::{Device, Result, Strips};

use crate::Times;
use crate::team::Team;

/// What a rank keeps from job to job.
pub(crate) struct Bench {
    pub device: Device,
    strips: Strips,
    /// The inputs and the outputs of one part.
    ports: [Vec<Box<dyn Buffer>>; 2],
}

impl Bench {
    pub fn new(device: &Device, limit: usize) -> Self {
        Self {
            device: device.clone(),
            strips: Strips::new(device).with_limit(limit),
            ports: Default::default(),
        }
    }

    pub fn fit(&mut self, partition: &Partition) -> Result<()> {
        for (ports, sizes) in self.ports.iter_mut().zip(&partition.port_bytes) {
            if !ports.iter().map(|port| port.bytes()).eq(sizes.iter().copied()) {
                ports.clear();
                let allocate = |&bytes| self.device.backend().allocate_pinned(bytes);
                *ports = sizes.iter().map(allocate).collect::<Result<_>>()?;
            }
        }
        Ok(())
    }
}

/// One rank's side of a job.
pub(crate) struct Rounds<'a, 'b, 'c> {
    team: &'a Team,
    partition: &'a Partition,
    source: Option<Source<'b>>,
    sink: Option<Sink<'c>>,
    /// Whether every rank has the source, and reads for itself.
    shared: bool,
    /// The least sample that was read, and minus the greatest.
    extent: [f64; 2],
    outcome: Result<()>,
}

impl<'a, 'b, 'c> Rounds<'a, 'b, 'c> {
    /// Rank 0 has both a source and a sink.
    pub fn new(
        team: &'a Team,
        partition: &'a Partition,
        source: Option<Source<'b>>,
        sink: Option<Sink<'c>>,
    ) -> Self {
        let shared = team.least([f64::from(matches!(source, Some(Source::Stored(_))))]) == [1.0];
        Self { team, partition, source, sink, shared, extent: [f64::INFINITY; 2], outcome: Ok(()) }
    }

    /// Returns the least and the greatest sample of a stored source.
    pub fn run(mut self, bench: &mut Bench, times: &mut Times) -> Result<[f64; 2]> {
        let [mut inputs, mut outputs] = bench
            .ports
            .each_mut()
            .map(|ports| Vec::from_iter(ports.iter_mut().filter_map(|port| port.on_host_mut())));
        let (count, rank, mut clock) = (self.partition.count(), self.team.rank(), Instant::now());
        let scatters = rank == 0 && !self.shared;
        let mut lap = || std::mem::replace(&mut clock, Instant::now()).elapsed();
        for first in (0..count).step_by(self.team.size()) {
            let hands = self.team.size().min(count - first);
            // Rank 0 takes its own part last, since its buffers also stage the others'.
            for hand in (0..hands).rev().filter(|&hand| hand == rank || scatters) {
                self.scatter(first + hand, hand, &mut inputs);
            }
            self.team.agree(self.outcome.clone())?;
            times.scatter += lap();

            if rank < hands {
                let inputs = Vec::from_iter(inputs.iter().map(|port| &**port));
                self.outcome = self.partition.run(&mut bench.strips, &inputs, &mut outputs);
            }
            self.team.agree(self.outcome.clone())?;
            times.compute += lap();

            for hand in (0..hands).filter(|&hand| hand == rank || rank == 0) {
                self.gather(first + hand, hand, &mut outputs);
            }
            self.team.agree(self.outcome.clone())?;
            times.gather += lap();
        }
        let [least, most] = self.team.least(self.extent);
        Ok([least, -most])
    }

    fn scatter(&mut self, part: usize, hand: usize, ports: &mut [&mut [u8]]) {
        let (team, sends) = (self.team, hand != self.team.rank());
        for rows in self.partition.reads(part) {
            let room = &mut ports[rows.port][rows.part.clone()];
            match self.source.as_mut().filter(|_| self.shared || team.rank() == 0) {
                None => team.receive(0, room),
                Some(Source::Memory(whole)) if sends => {
                    team.send(hand, &whole[rows.port][rows.whole])
                }
                Some(Source::Memory(whole)) => room.copy_from_slice(&whole[rows.port][rows.whole]),
                Some(Source::Stored(read)) => {
                    self.outcome = self.outcome.clone().and_then(|()| read(&rows, room)).map(
                        |[least, most]| {
                            self.extent = [self.extent[0].min(least), self.extent[1].min(-most)];
                        },
                    );
                    if sends {
                        team.send(hand, room);
                    }
                }
            }
        }
    }

    fn gather(&mut self, part: usize, hand: usize, ports: &mut [&mut [u8]]) {
        let (team, receives) = (self.team, hand != self.team.rank());
        for rows in self.partition.writes(part) {
            let room = &mut ports[rows.port][rows.part.clone()];
            match self.sink.as_mut().filter(|_| team.rank() == 0) {
                None => team.send(0, room),
                Some(Sink::Memory(whole)) if receives => {
                    team.receive(hand, &mut whole[rows.port][rows.whole])
                }
                Some(Sink::Memory(whole)) => whole[rows.port][rows.whole].copy_from_slice(room),
                Some(Sink::Stored(write)) => {
                    if receives {
                        team.receive(hand, room);
                    }
                    self.outcome = self.outcome.clone().and_then(|()| write(&rows, room));
                }
            }
        }
    }
}
