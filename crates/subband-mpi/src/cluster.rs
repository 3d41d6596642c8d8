use std::fmt::{self, Debug};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use mpi::topology::Color;
use mpi::traits::Communicator;
use subband::io::{self, CoefficientFile};
use subband::ndarray::{ArrayD, ArrayRef, Dimension};
use subband::{
    Coefficients, Cpu, DType, Device, Element, Error, InMemory, Inverse, Job, Layout, Result,
    Selector, Session, Sink, Source, Summary, Transform, Workers,
};

use crate::messages::Ranks;
use crate::work_queue;
use crate::workers::{Part, Times, Worker};

/// The ranks of a communicator. Drop it before MPI is finalised.
///
/// Unless it says otherwise, every rank must make each call. Rank 0 *leads*: it gives the data and gets the
/// result, and the others give `None`. If one rank fails, all return its error, and the cluster can be used again.
pub struct Cluster {
    pub(crate) ranks: Ranks,
    selector: Selector,
    limit: Option<usize>,
    /// The session that computes on the last device that it was given.
    kept: Option<(Device, Session)>,
    part: Part,
    times: Times,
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
        let cores = subband::backend::cores();
        let threads = (cores / sharers.map_or(1, |ranks| ranks.size() as usize)).max(1);
        Self {
            ranks: Ranks(communicator.duplicate()),
            selector: Selector::new().with_threads(threads).with_turn(node.rank() as usize),
            limit: None,
            kept: None,
            part: Part::default(),
            times: Times::default(),
        }
    }

    /// Bounds the bytes that this rank allocates on its device.
    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), kept: None, ..self }
    }

    /// Whether this is rank 0. Any rank may ask alone, as it may for the next two.
    pub fn leads(&self) -> bool {
        self.ranks.rank() == 0
    }

    /// What opens this rank's device: a GPU by its rank within its node, or its share of the node's cores.
    pub fn selector(&self) -> Selector {
        self.selector.clone()
    }

    /// The times of the last job.
    pub fn times(&self) -> Times {
        self.times
    }

    /// Returns `own`, unless any rank has an error. Use it after a step that some ranks alone can fail.
    pub fn agree<T>(&self, own: Result<T>) -> Result<T> {
        self.ranks.agree(own)
    }

    /// Runs `job` once for each number below `count`, on whichever rank is free, until one fails.
    ///
    /// A job must not call MPI. Rank 0 takes jobs too if MPI was initialised with `Threading::Serialized` or more.
    pub fn share(&self, count: usize, mut job: impl FnMut(usize) -> Result<()>) -> Result<()> {
        work_queue::deal(&self.ranks, count, &mut job)
    }

    /// Runs `lead` on rank 0, with every rank as one of its [`Workers`], such as for [`Session::run_on`].
    ///
    /// Each rank computes in its own `session`, which must not be the one that `lead` uses. The others get `None`.
    pub fn cooperate<R>(
        &mut self,
        session: &mut Session,
        lead: impl FnOnce(&mut dyn Workers) -> Result<R>,
    ) -> Result<Option<R>> {
        let (ranks, part) = (&self.ranks, &mut self.part);
        let mut worker = Worker { ranks, session, part, times: Times::default(), work: 0 };
        let result = if ranks.rank() == 0 {
            let result = lead(&mut worker);
            worker.dismiss();
            result.map(Some)
        } else {
            worker.follow();
            Ok(None)
        };
        self.times = worker.times;
        ranks.agree(result)
    }

    /// Runs any job across the ranks, each on its own `device`. Rank 0 gives the source and the sink, and does all the
    /// reading and writing.
    pub fn run(
        &mut self,
        device: &Device,
        job: &dyn Job,
        ends: Option<(&dyn Source, &mut dyn Sink)>,
    ) -> Result<Option<Summary>> {
        self.run_in(device, None, job, ends)
    }

    fn run_in(
        &mut self,
        device: &Device,
        precision: Option<DType>,
        job: &dyn Job,
        ends: Option<(&dyn Source, &mut dyn Sink)>,
    ) -> Result<Option<Summary>> {
        let new_session = |precision: Option<DType>| {
            let mut session = Session::new().with_device(device);
            if let Some(limit) = self.limit {
                session = session.with_memory_limit(limit);
            }
            if let Some(precision) = precision {
                session = session.with_precision(precision);
            }
            session
        };
        let kept =
            self.kept.take().filter(|kept| std::ptr::addr_eq(kept.0.backend(), device.backend()));
        let mut own = kept.map_or_else(|| new_session(None), |kept| kept.1);
        let mut leading = new_session(precision);
        let result = self.cooperate(&mut own, |workers| {
            let (source, sink) =
                ends.ok_or_else(|| Error::Invalid("rank 0 must give the data".into()))?;
            leading.run_on(workers, job, source, sink)
        });
        self.kept = Some((device.clone(), own));
        result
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

    /// Overwrites coefficients with those of an image.
    pub fn forward_into<T: Element, D: Dimension>(
        &mut self,
        device: &Device,
        layout: &Layout,
        data: Option<(&ArrayRef<T, D>, &mut Coefficients<T>)>,
    ) -> Result<()> {
        self.ranks.check_same(&format!("the transform {layout:?} in {}", T::DTYPE))?;
        let (image, coefficients) =
            data.map(|(image, to)| (image.view(), to as &mut dyn Sink)).unzip();
        let ends = image.as_ref().map(|image| image as &dyn Source).zip(coefficients);
        self.run_in(device, Some(T::DTYPE), layout, ends).map(drop)
    }

    /// The image of `coefficients`.
    pub fn inverse<T: Element>(
        &mut self,
        device: &Device,
        layout: &Layout,
        coefficients: Option<&Coefficients<T>>,
    ) -> Result<Option<ArrayD<T>>> {
        self.ranks.check_same(&format!("the inverse of {layout:?} in {}", T::DTYPE))?;
        let other = coefficients.map(Coefficients::layout).filter(|own| *own != layout);
        self.agree(other.map_or(Ok(()), |own| {
            Err(Error::Invalid(format!("the coefficients are of {own:?}, not of {layout:?}")))
        }))?;
        let mut image = InMemory::default();
        let ends = coefficients.map(|source| (source as &dyn Source, &mut image as &mut dyn Sink));
        let summary = self.run(device, &Inverse::new(), ends)?;
        summary.map(|_| image.into_array()).transpose()
    }

    /// Transforms an image file into a coefficient file, in `T`.
    pub fn forward_file<T: Element>(
        &mut self,
        device: &Device,
        transform: impl Transform,
        input: impl AsRef<Path>,
        output: impl AsRef<Path>,
    ) -> Result<()> {
        let open = || {
            let picture = io::open(input)?;
            Ok((Layout::new(transform, picture.shape())?, picture, io::create(output)?))
        };
        match &mut self.agree(self.leads().then(open).transpose())? {
            Some((layout, picture, file)) => {
                self.run_in(device, Some(T::DTYPE), layout, Some((picture, file)))
            }
            // Only rank 0 needs to know the job.
            None => self.run(device, &Inverse::new(), None),
        }
        .map(drop)
    }

    /// Turns a coefficient file into an image file, in `T`.
    pub fn inverse_file<T: Element>(
        &mut self,
        device: &Device,
        input: impl AsRef<Path>,
        output: impl AsRef<Path>,
    ) -> Result<()> {
        let open = || Ok((CoefficientFile::open(input)?, io::create(output)?));
        let mut files = self.agree(self.leads().then(open).transpose())?;
        let ends =
            files.as_mut().map(|(source, sink)| (&*source as &dyn Source, sink as &mut dyn Sink));
        self.run_in(device, Some(T::DTYPE), &Inverse::new(), ends).map(drop)
    }

    /// Waits for rank 0 without keeping a core busy, and returns its text.
    pub fn broadcast(&self, text: &str) -> String {
        self.ranks.barrier();
        self.ranks.broadcast(0, text)
    }
}

impl Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cluster(rank {} of {})", self.ranks.rank(), self.ranks.size())
    }
}
