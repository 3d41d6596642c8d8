//! The `subband-mpi` command: `subband`, on every rank of `mpirun`.

use std::cell::RefCell;
use std::process::ExitCode;
use std::rc::Rc;

use mpi::Threading;
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use subband::backend::partition::{Partition, Share};
use subband::{Result, Selector};
use subband_cli::Crew;
use subband_mpi::Cluster;

struct Ranks {
    cluster: RefCell<Cluster>,
    world: SimpleCommunicator,
}

impl Crew for Ranks {
    fn size(&self) -> usize {
        self.world.size() as usize
    }

    fn leads(&self) -> bool {
        self.cluster.borrow().leads()
    }

    fn selector(&self) -> Selector {
        self.cluster.borrow().selector()
    }

    fn agree(&self, own: Result<()>) -> Result<()> {
        self.cluster.borrow().agree(own)
    }

    fn sum(&self, own: usize) -> usize {
        let mut sum = 0u64;
        self.world.all_reduce_into(&(own as u64), &mut sum, SystemOperation::sum());
        sum as usize
    }

    fn announce(&self, text: &str) -> String {
        self.cluster.borrow().announce(text)
    }

    fn share(&self, count: usize, job: &mut dyn FnMut(usize) -> Result<()>) -> Result<()> {
        self.cluster.borrow().share(count, job)
    }

    fn transform(&self, share: Result<Share<'_, '_>>) -> Result<([f64; 2], Partition)> {
        self.cluster.borrow_mut().run(share)
    }
}

fn main() -> ExitCode {
    // Unwinding would finalise MPI, and wait there for ranks that wait for this one.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(1);
    }));
    let (universe, _) =
        mpi::initialize_with_threading(Threading::Serialized).expect("nothing else starts MPI");
    let world = universe.world();
    let ranks = Ranks { cluster: Cluster::new(&world).into(), world };
    subband_cli::main_on(Rc::new(ranks))
}
