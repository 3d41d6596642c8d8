//! Gives each step its kernels, and shares their jobs out among the threads.
#![allow(unsafe_code)]

use std::sync::Arc;

use fearless_simd::Level;
use rayon::prelude::*;
use subband_backend::op::Op;
use subband_backend::{Buffer, Executable, Input, Output, Program, Result, Watch};
use subband_schedule::{LiftPair, Placement, Policy, Schedule, Step};
use subband_signal::fft_plans::FftSample;

use crate::ops::axial::{AxialKernel, VolumeKernel};
use crate::ops::collaborate;
use crate::ops::connect::ConnectKernel;
use crate::ops::dense::DenseKernel;
use crate::ops::dense_fft::{self, DenseFftKernel};
use crate::ops::diffuse::DiffuseKernel;
use crate::ops::gather::GatherKernel;
use crate::ops::hysteresis::HysteresisKernel;
use crate::ops::kmeans::{CentroidsKernel, NearestKernel};
use crate::ops::lab::LabKernel;
use crate::ops::local_means;
use crate::ops::map::MapKernel;
use crate::ops::pixels::PixelsKernel;
use crate::ops::polynomial::PolynomialKernel;
use crate::ops::quadrature::QuadratureKernel;
use crate::ops::reduce;
use crate::ops::refold::RefoldKernel;
use crate::ops::regional::RegionalKernel;
use crate::ops::resize::ResizeKernel;
use crate::ops::reversible::ReversibleKernel;
use crate::ops::separable::SeparableKernel;
use crate::ops::sparse::SparseKernel;
use crate::ops::tabulate::TabulateKernel;
use crate::ops::window::WindowKernel;
use crate::pipeline::patches::PipelineKernel;
use crate::pipeline::{lower, pair};
use crate::runtime::buffer::HostBuffer;
use crate::runtime::kernel::{Kernel, WorkItem, unsupported};
use crate::runtime::memory::Memory;
use crate::runtime::pool::Pool;
use crate::runtime::queue::JobQueue;
use crate::simd::loops::Sample;
use crate::simd::prefetch::CACHE_LINE;

/// Waking the pool costs more than a step of this many samples takes.
const WORTH_SHARING: usize = 1 << 15;

pub(crate) struct Compiled {
    /// The kernels in order, each with whether the threads share it.
    kernels: Vec<(Box<dyn Kernel>, bool)>,
    placement: Placement,
    batch: usize,
    sample_bytes: usize,
    level: Level,
    pool: Arc<Pool>,
    /// One for each thread.
    workspaces: Vec<HostBuffer>,
}

impl Compiled {
    /// `T` is the type of the program's real samples.
    pub fn new<T: Sample + FftSample>(
        program: &Program,
        level: Level,
        pool: &Arc<Pool>,
    ) -> Result<Self> {
        program.refuse_halves()?;
        program.check_complete()?;
        if let Some(kernel) = SparseKernel::<T>::new(program) {
            let shared = pool.threads > 1 && kernel.products() >= 8 * WORTH_SHARING;
            let (placement, groups) = (Placement::without_scratch(program), kernel.groups());
            return Self::of::<T>(vec![(Box::new(kernel), shared)], placement, groups, level, pool);
        }
        let policy = Policy {
            march_reach: [usize::MAX; 2],
            march_halo: usize::MAX,
            mend_seams: false,
            fuse_levels: false,
            volume_taps: 0,
            overlap: false,
            fft: dense_fft::COSTS,
            gpu: false,
        };
        let (Schedule { steps, placement }, batch) = (
            Schedule::new(program, policy, |steps| {
                LiftPair::with_pyramids(LiftPair::fuse(steps, pair::suits))
            })?,
            program.batch(),
        );
        let mut kernels = Vec::new();
        for step in &steps {
            let samples =
                step.values().concat().iter().map(|value| value.samples).max().unwrap_or(0);
            let costly =
                matches!(step, Step::Passes(Op::Collaborate(_), _) | Step::Op(Op::Tabulate(_)));
            let shared = pool.threads > 1 && (costly || samples * batch >= WORTH_SHARING);
            let pieces = if shared { pool.threads.div_ceil(batch) } else { 1 };
            for kernel in kernels_of::<T>(step, pieces)? {
                let several = kernel.jobs() * batch > 1;
                kernels.push((kernel, shared && several));
            }
        }
        Self::of::<T>(kernels, placement, batch, level, pool)
    }

    fn of<T>(
        kernels: Vec<(Box<dyn Kernel>, bool)>,
        placement: Placement,
        batch: usize,
        level: Level,
        pool: &Arc<Pool>,
    ) -> Result<Self> {
        let bytes = kernels.iter().map(|(kernel, _)| kernel.workspace_bytes()).max().unwrap_or(0);
        let workers = if kernels.iter().any(|(_, shared)| *shared) { pool.threads } else { 1 };
        let workspaces =
            (0..workers).map(|_| HostBuffer::zeros(bytes.next_multiple_of(8) + CACHE_LINE));
        let (workspaces, sample_bytes) = (workspaces.collect::<Result<_>>()?, size_of::<T>());
        Ok(Self { kernels, placement, batch, sample_bytes, level, pool: pool.clone(), workspaces })
    }
}

/// `pieces` is how many threads each image should keep busy.
fn kernels_of<T: Sample + FftSample>(step: &Step, pieces: usize) -> Result<Vec<Box<dyn Kernel>>> {
    let kernel: Box<dyn Kernel> = match step {
        Step::March(march) => Box::new(PipelineKernel::<T>::new(&[lower::march(march)], pieces)),
        Step::Op(Op::Lift(op)) => {
            let nodes: Vec<_> = op.nodes.iter().map(|node| lower::lift(op, node)).collect();
            Box::new(PipelineKernel::<T>::new(&nodes, pieces))
        }
        Step::LiftPairs(pairs) => {
            let trees =
                pairs.iter().flat_map(|pair| pair.trees.iter().map(|tree| pair::lower(pair, tree)));
            Box::new(PipelineKernel::<T>::new(&Vec::from_iter(trees), pieces))
        }
        Step::Power(power) => Box::new(PolynomialKernel::<T>::new(power, pieces)),
        Step::Op(Op::Refold(op)) => {
            return Ok(op
                .planes
                .iter()
                .map(|planes| Box::new(RefoldKernel::<T>::new(planes, pieces)) as _)
                .collect());
        }
        Step::Op(Op::Separable(op)) => Box::new(SeparableKernel::<T>::separable(op, pieces)),
        Step::Op(Op::Stationary(op)) => Box::new(SeparableKernel::<T>::stationary(op, pieces)),
        Step::Op(Op::Axial(op)) => Box::new(AxialKernel::<T>::new(op, pieces)),
        Step::Volume(level) => Box::new(VolumeKernel::<T>::new(level, pieces)),
        Step::Op(Op::Dense(op)) => Box::new(DenseKernel::<T>::new(op, pieces)),
        Step::Fourier(op, tiling, _) => Box::new(DenseFftKernel::<T>::new(op, tiling)),
        Step::Op(Op::Gather(op)) => {
            return Ok(op
                .sheets
                .iter()
                .map(|sheet| Box::new(GatherKernel::<T>::new(sheet, pieces)) as _)
                .collect());
        }
        Step::Op(Op::Quadrature(op)) => Box::new(QuadratureKernel::<T>::new(op, pieces)),
        Step::Op(Op::Window(op)) => Box::new(WindowKernel::<T>::new(op, pieces)),
        Step::Op(Op::Nearest(op)) => Box::new(NearestKernel::<T>::new(op)),
        Step::Op(Op::Centroids(op)) => Box::new(CentroidsKernel::<T>::new(op)),
        Step::Op(Op::Resize(op)) => Box::new(ResizeKernel::<T>::new(op)),
        Step::Op(Op::Reversible(op)) => Box::new(ReversibleKernel::new(op, pieces)),
        Step::Op(Op::Map(op)) => Box::new(MapKernel::<T>::new(op, pieces)?),
        Step::Op(Op::Pixels(op)) => Box::new(PixelsKernel::<T>::new(op)),
        Step::Passes(Op::Hysteresis(op), stack) => Box::new(HysteresisKernel::<T>::new(op, *stack)),
        Step::Op(Op::Lab(op)) => Box::new(LabKernel::<T>::new(op, pieces)),
        Step::Op(Op::Diffuse(op)) => Box::new(DiffuseKernel::<T>::new(op, pieces)),
        Step::Passes(Op::LocalMeans(op), work) => return Ok(local_means::kernels(op, *work)),
        Step::Passes(Op::Connect(op), work) => Box::new(ConnectKernel::<T>::new(op, *work)),
        Step::Passes(Op::Regional(op), keys) => Box::new(RegionalKernel::<T>::new(op, *keys)),
        Step::Op(Op::Tabulate(op)) => Box::new(TabulateKernel::<T>::new(op)),
        Step::Passes(Op::Collaborate(op), work) => {
            return Ok(collaborate::kernels::<T>(op, *work, pieces));
        }
        Step::Op(Op::Reduce(op)) => Box::new(reduce::Bulk::<T>::new(op)?),
        Step::Passes(Op::Reduce(op), shared) => return reduce::kernels::<T>(op, *shared),
        Step::Op(op) | Step::Passes(op, _) => {
            return Err(unsupported(format_args!("op '{}'", op.name())));
        }
        Step::Cascade(_) | Step::Ladders(_) | Step::Spectral(_) => {
            unreachable!("the policy asks for none")
        }
    };
    Ok(vec![kernel])
}

impl Executable for Compiled {
    fn scratch(&self) -> &[usize] {
        self.placement.scratch()
    }

    fn own_bytes(&self) -> usize {
        let large =
            self.kernels.iter().map(|(kernel, _)| kernel).filter(|kernel| kernel.holds_slices());
        large.map(|kernel| kernel.workspace_bytes()).max().unwrap_or(0) * self.workspaces.len()
    }

    fn run(
        &mut self,
        inputs: &[Input<'_>],
        outputs: &mut [Output<'_>],
        scratch: &mut [Box<dyn Buffer>],
    ) -> Result<()> {
        self.run_watched(inputs, outputs, scratch, &|_| Ok(()))
    }

    fn run_watched(
        &mut self,
        inputs: &[Input<'_>],
        outputs: &mut [Output<'_>],
        scratch: &mut [Box<dyn Buffer>],
        watch: Watch<'_>,
    ) -> Result<()> {
        let memory = &Memory::new(self.sample_bytes, &self.placement, inputs, outputs, scratch)?;
        let pool = if self.workspaces.len() > 1 { self.pool.get() } else { None };
        let (kernels, batch, level) = (&self.kernels, self.batch, self.level);
        // A job is its kernel's number, and its own among those of the batch.
        let run = |workspace: &mut HostBuffer, index: usize, job: usize| {
            let (kernel, bytes) = (&kernels[index].0, workspace.data_mut());
            let jobs = kernel.jobs();
            watch((index as f64 + job as f64 / (jobs * batch) as f64) / kernels.len() as f64)?;
            let aligned = bytes.as_ptr().addr().wrapping_neg() % CACHE_LINE;
            let (workspace, item, number) = (&mut bytes[aligned..], job / jobs, job % jobs);
            // SAFETY: both callers run each job once, and none before all those of earlier kernels are over.
            unsafe { kernel.run(WorkItem { level, memory, workspace, item, number }) };
            Ok(())
        };
        let jobs = |index: usize| kernels[index].0.jobs() * batch;
        let Some(pool) = pool else {
            let mut all =
                (0..kernels.len()).flat_map(|index| (0..jobs(index)).map(move |job| (index, job)));
            return all.try_for_each(|(index, job)| run(&mut self.workspaces[0], index, job));
        };
        // A kernel that is not worth sharing is one turn for one thread.
        let turns = |index: usize| if kernels[index].1 { jobs(index) } else { 1 };
        let queue = JobQueue::default();
        let work = |workspace: &mut HostBuffer| {
            let (mut first, mut turn) = (0, queue.take());
            for (index, &(_, shared)) in kernels.iter().enumerate() {
                let end = first + turns(index);
                while turn < end {
                    let Some(ticket) = queue.start_after(first) else { return Ok(()) };
                    let mut own =
                        if shared { turn - first..turn - first + 1 } else { 0..jobs(index) };
                    own.try_for_each(|job| run(workspace, index, job))?;
                    ticket.finish(end);
                    turn = queue.take();
                }
                first = end;
            }
            Ok(())
        };
        pool.install(|| self.workspaces.par_iter_mut().with_max_len(1).try_for_each(work))
    }
}
