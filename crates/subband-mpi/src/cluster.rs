use std::fmt::{self, Debug};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use mpi::topology::Color;
use mpi::traits::Communicator;
use subband::backend::op::Direction;
use subband::backend::partition::{Partition, Share, Sink, Source, zeros};
use subband::ndarray::{ArrayD, ArrayRef, Dimension};
use subband::{Coefficients, Cpu, Device, Element, Error, Layout, Result, Selector};

use crate::dealer;
use crate::rounds::{Bench, Rounds};
use crate::team::Team;

/// The ranks of a communicator. Drop it before MPI is finalised.
///
/// Unless it says otherwise, every rank must make each call. Rank 0 *leads*: it gives the data and gets the
/// result, and the others give `None`. If one rank fails, all return its error, and the cluster can be used again.
pub struct Cluster {
    pub(crate) team: Team,
    selector: Selector,
    limit: usize,
    bench: Option<Bench>,
    times: Times,
}

/// Where the last transform's time went. Each phase lasts until all ranks have finished it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct Times {
    /// Sending or reading the strips.
    pub scatter: Duration,
    /// Transforming them, with any copies to and from a GPU.
    pub compute: Duration,
    /// Collecting the results on rank 0.
    pub gather: Duration,
}

impl Cluster {
    /// The ranks of `communicator`, whose own messages it never meets.
    pub fn new(communicator: &impl Communicator) -> Self {
        let node = communicator.split_shared(0);
        // Ranks that are bound to cores of their own do not share them.
        let (status, mut hasher) =
            (std::fs::read_to_string("/proc/self/status"), DefaultHasher::new());
        status
            .unwrap_or_default()
            .lines()
            .find(|line| line.starts_with("Cpus_allowed"))
            .hash(&mut hasher);
        let sharers = node.split_by_color(Color::with_value((hasher.finish() >> 33) as i32));
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = (cores / sharers.map_or(1, |ranks| ranks.size() as usize)).max(1);
        Self {
            team: Team(communicator.duplicate()),
            selector: Selector::new().with_threads(threads).with_turn(node.rank() as usize),
            limit: usize::MAX,
            bench: None,
            times: Times::default(),
        }
    }

    /// Bounds the bytes that this rank allocates on its device.
    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit, bench: None, ..self }
    }

    /// Whether this is rank 0. Any rank may ask alone, as it may for the next two.
    pub fn leads(&self) -> bool {
        self.team.rank() == 0
    }

    /// What opens this rank's device: a GPU by its rank within its node, or its share of the node's cores.
    pub fn selector(&self) -> Selector {
        self.selector.clone()
    }

    /// Of the last transform.
    pub fn times(&self) -> Times {
        self.times
    }

    /// Returns `own`, unless any rank has an error. Use it after a step that some ranks alone can fail.
    pub fn agree<T>(&self, own: Result<T>) -> Result<T> {
        self.team.agree(own)
    }

    /// Runs `job` once for each number below `count`, on whichever rank is free, until one fails.
    ///
    /// A job must not call MPI. Rank 0 takes jobs too if MPI was initialised with `Threading::Serialized` or more.
    pub fn share(&self, count: usize, mut job: impl FnMut(usize) -> Result<()>) -> Result<()> {
        dealer::deal(&self.team, count, &mut job)
    }

    /// The coefficients of `image`, on a CPU device. Each rank works on its own `device`.
    pub fn forward<T: Element, D: Dimension>(
        &mut self,
        device: &Device,
        layout: &Layout,
        image: Option<&ArrayRef<T, D>>,
    ) -> Result<Option<Coefficients<T>>> {
        let room = self.leads().then(|| Coefficients::zeros(&Cpu::new().open()?, layout));
        let mut coefficients = self.agree(room.transpose())?;
        self.forward_into(device, layout, image.zip(coefficients.as_mut()))?;
        Ok(coefficients)
    }

    /// Overwrites coefficients, which are in host memory, with those of a picture.
    pub fn forward_into<T: Element, D: Dimension>(
        &mut self,
        device: &Device,
        layout: &Layout,
        data: Option<(&ArrayRef<T, D>, &mut Coefficients<T>)>,
    ) -> Result<()> {
        let (image, coefficients) =
            data.map(|(image, to)| (image.as_standard_layout(), to)).unzip();
        let ends = image.as_ref().zip(coefficients).map(|(image, coefficients)| {
            check_layout(coefficients, layout)?;
            Ok((Source::picture(image, layout.shape())?, Sink::coefficients(coefficients)?))
        });
        self.run(share::<T>(device, layout, Direction::Split, ends)).map(drop)
    }

    /// The picture of `coefficients`, which are in host memory.
    pub fn inverse<T: Element>(
        &mut self,
        device: &Device,
        layout: &Layout,
        coefficients: Option<&Coefficients<T>>,
    ) -> Result<Option<ArrayD<T>>> {
        let mut image = self.agree(self.leads().then(|| zeros(layout.shape())).transpose())?;
        let ends = coefficients.zip(image.as_mut()).map(|(coefficients, image)| {
            check_layout(coefficients, layout)?;
            Ok((Source::coefficients(coefficients)?, Sink::picture(image, layout.shape())?))
        });
        self.run(share::<T>(device, layout, Direction::Merge, ends))?;
        Ok(image)
    }

    /// One transform. Returns the least and the greatest sample of a stored source, and what was shared out.
    #[doc(hidden)]
    pub fn run(&mut self, share: Result<Share<'_, '_>>) -> Result<([f64; 2], Partition)> {
        let prepared =
            share.and_then(|share| self.prepare(&share).map(|partition| (share, partition)));
        let (share, partition) = self.agree(prepared)?;
        self.team.check_same(&format!(
            "{:?} of {:?} in {}",
            share.direction, share.layout, share.dtype
        ))?;
        self.times = Times::default();
        let bench = self.bench.as_mut().expect("it was just prepared");
        let extent = Rounds::new(&self.team, &partition, share.source, share.sink)
            .run(bench, &mut self.times)?;
        Ok((extent, partition))
    }

    fn prepare(&mut self, share: &Share<'_, '_>) -> Result<Partition> {
        if self.leads() && (share.source.is_none() || share.sink.is_none()) {
            return Err(Error::Invalid("rank 0 must give the data".into()));
        }
        let partition =
            Partition::new(&share.layout, share.direction, share.dtype, self.team.size())?;
        self.bench
            .take_if(|bench| !std::ptr::addr_eq(bench.device.backend(), share.device.backend()));
        let bench = self
            .bench
            .get_or_insert_with(|| Bench::new(&share.device, share.limit.unwrap_or(self.limit)));
        if self.team.rank() < partition.count() {
            bench.fit(&partition)?;
        }
        Ok(partition)
    }

    /// Waits for rank 0 without keeping a core busy, and returns its text.
    #[doc(hidden)]
    pub fn announce(&self, text: &str) -> String {
        self.team.rest();
        self.team.broadcast(0, text)
    }
}

fn share<'a, 'b, T: Element>(
    device: &Device,
    layout: &Layout,
    direction: Direction,
    ends: Option<Result<(Source<'a>, Sink<'b>)>>,
) -> Result<Share<'a, 'b>> {
    let (source, sink) = ends.transpose()?.unzip();
    Ok(Share { source, sink, ..Share::new(device, layout, direction, T::DTYPE) })
}

fn check_layout<T: Element>(coefficients: &Coefficients<T>, layout: &Layout) -> Result<()> {
    if coefficients.layout() == layout {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "the coefficients are of {:?}, not of {layout:?}",
        coefficients.layout()
    )))
}

impl Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cluster(rank {} of {})", self.team.rank(), self.team.size())
    }
}
