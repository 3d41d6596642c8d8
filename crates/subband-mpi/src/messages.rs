//! Messages of any length, and agreement on failures.

use std::time::{Duration, Instant};

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Root, Source};
use subband::{Error, Result};

/// MPI counts in 32 bits, so longer data goes in pieces. The tests use the same code with small ones.
const PIECE: usize = if cfg!(test) { 1000 } else { 1 << 30 };
/// Between two looks at something that may take long. A blocking call would keep a core busy.
pub(crate) const NAP: Duration = Duration::from_micros(200);

/// A communicator of our own, so that no message meets one of the caller's.
pub(crate) struct Ranks(pub SimpleCommunicator);

impl Ranks {
    pub fn rank(&self) -> usize {
        self.0.rank() as usize
    }

    pub fn size(&self) -> usize {
        self.0.size() as usize
    }

    pub fn send(&self, to: usize, bytes: &[u8]) {
        bytes.chunks(PIECE).for_each(|piece| self.0.process_at_rank(to as i32).send(piece));
    }

    pub fn receive(&self, from: usize, bytes: &mut [u8]) {
        for piece in bytes.chunks_mut(PIECE) {
            self.0.process_at_rank(from as i32).receive_into(piece);
        }
    }

    /// The text of rank `from`.
    pub fn broadcast(&self, from: usize, text: &str) -> String {
        let (root, mut bytes) = (self.0.process_at_rank(from as i32), Vec::from(text));
        let mut length = bytes.len() as u64;
        root.broadcast_into(&mut length);
        bytes.resize(length as usize, 0);
        bytes.chunks_mut(PIECE).for_each(|piece| root.broadcast_into(piece));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Waits for a message from rank `from`. Only a wait that is long gives its core up, since that adds latency.
    pub fn wait_for(&self, from: usize) {
        let start = Instant::now();
        while self.0.process_at_rank(from as i32).immediate_probe().is_none() {
            if start.elapsed() > 25 * NAP {
                std::thread::sleep(NAP);
            }
        }
    }

    /// Waits for all ranks, without keeping a core busy.
    pub fn barrier(&self) {
        let mut barrier = self.0.immediate_barrier();
        while let Err(pending) = barrier.test() {
            barrier = pending;
            std::thread::sleep(NAP);
        }
    }

    /// If any rank has failed, all return the error of the first.
    pub fn agree<T>(&self, own: Result<T>) -> Result<T> {
        let mut first = u64::MAX;
        let failed = if own.is_err() { self.rank() as u64 } else { u32::MAX.into() };
        self.0.all_reduce_into(&failed, &mut first, SystemOperation::min());
        if first >= self.size() as u64 {
            return own;
        }
        let text = own.err().map(|error| encode(self.rank(), error)).unwrap_or_default();
        Err(decode(&self.broadcast(first as usize, &text)))
    }

    /// Checks that `what` reads the same on all ranks.
    pub fn check_same(&self, what: &str) -> Result<()> {
        let first = self.broadcast(0, what);
        let differs = || Error::Invalid(format!("it was given {what}, but rank 0 {first}"));
        self.agree((first == what).then_some(()).ok_or_else(differs))
    }
}

const KINDS: [fn(String) -> Error; 6] = [
    Error::Device,
    Error::Invalid,
    Error::NotFinite,
    Error::Unavailable,
    Error::Unsupported,
    Error::OutOfMemory,
];

/// The kind, or else a path, and then the message.
fn encode(rank: usize, error: Error) -> String {
    let place = if rank == 0 { String::new() } else { format!("on rank {rank}: ") };
    if error == Error::Cancelled {
        return String::new();
    }
    if let Error::File { path, reason: why, .. } = error {
        return format!("/{}\0{place}{why}", path.display());
    }
    let kind = KINDS.iter().position(|kind| kind(error.to_string()) == error).unwrap_or(0);
    format!("{kind}\0{place}{error}")
}

fn decode(text: &str) -> Error {
    let Some((head, why)) = text.split_once('\0') else { return Error::Cancelled };
    match head.strip_prefix('/') {
        Some(path) => Error::file(path, why),
        None => KINDS[head.parse().unwrap_or(0)](why.into()),
    }
}
