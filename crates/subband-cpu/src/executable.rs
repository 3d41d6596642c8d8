//! Cuts each step into jobs, and shares them out among the threads.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use subband_backend::op::{Op, Resize};
use subband_backend::{Buffer, Error, Executable, Input, Output, Program, Result};
use subband_schedule::{Patch, Placement, Policy, Schedule, Step};
use subband_signal::mirror;

use crate::lower::{self, LINE_COST, Lowered};
use crate::memory::Memory;
use crate::simd::{ALIGN, Sample};
use crate::sweep::Sweep;

/// Waking the pool costs more than a step of this many samples takes.
const WORTH_SHARING: usize = 1 << 15;
/// Of one line. Longer runs stream better from memory, and the rings still fit in L2.
const STRIP_BYTES: usize = 8192;
const RESIZE_ROWS: usize = 32;

/// A device's threads, started when they are first needed.
pub(crate) struct Pool {
    pub threads: usize,
    started: OnceLock<Option<rayon::ThreadPool>>,
}

impl Pool {
    pub fn new(threads: usize) -> Self {
        Self { threads, started: OnceLock::new() }
    }

    /// Nothing if there is to be one thread, or if the system gives no more.
    fn get(&self) -> Option<&rayon::ThreadPool> {
        let builder = || {
            rayon::ThreadPoolBuilder::new()
                .num_threads(self.threads)
                .thread_name(|n| format!("subband-{n}"))
        };
        self.started
            .get_or_init(|| if self.threads > 1 { builder().build().ok() } else { None })
            .as_ref()
    }
}

pub(crate) struct Compiled<T> {
    steps: Vec<Jobs<T>>,
    placement: Placement,
    batch: usize,
    level: Level,
    pool: Arc<Pool>,
    /// The rings of each thread.
    workspaces: Vec<Vec<T>>,
}

/// The work of one step on one picture.
struct Jobs<T> {
    kind: Kind<T>,
    count: usize,
    shared: bool,
}

enum Kind<T> {
    Resize(Resize),
    /// Each job is a patch for one of the sweeps.
    Sweeps(Vec<Sweep<T>>, Vec<(usize, Patch)>),
}

impl<T: Sample> Compiled<T> {
    pub fn new(program: &Program, level: Level, pool: &Arc<Pool>) -> Result<Self> {
        let Schedule { steps, placement } = Schedule::new(
            program,
            Policy {
                march_reach: [usize::MAX; 2],
                march_halo: usize::MAX,
                mend_seams: false,
                overlap: false,
            },
        )?;
        let steps: Vec<Jobs<T>> = steps
            .iter()
            .map(|step| Jobs::new(step, program.batch(), pool.threads))
            .collect::<Result<_>>()?;
        let samples = steps.iter().map(Jobs::workspace).max().unwrap_or(0);
        let workers = if steps.iter().any(|jobs| jobs.shared) { pool.threads } else { 1 };
        let workspaces = (0..workers).map(|_| vec![T::default(); samples + ALIGN]).collect();
        Ok(Self { steps, placement, batch: program.batch(), level, pool: pool.clone(), workspaces })
    }
}

impl<T: Sample> Executable for Compiled<T> {
    fn scratch(&self) -> &[usize] {
        self.placement.scratch()
    }

    fn run(
        &mut self,
        inputs: &[Input<'_>],
        outputs: &mut [Output<'_>],
        scratch: &mut [Box<dyn Buffer>],
    ) -> Result<()> {
        let memory = Memory::new(&self.placement, inputs, outputs, scratch)?;
        let pool = if self.workspaces.len() > 1 { self.pool.get() } else { None };
        let mut run_steps = || {
            for jobs in &self.steps {
                let taken = AtomicUsize::new(0);
                let work = |workspace: &mut Vec<T>| {
                    let aligned = workspace.as_ptr().align_offset(64).min(ALIGN);
                    let numbers = std::iter::repeat_with(|| taken.fetch_add(1, Ordering::Relaxed));
                    for job in numbers.take_while(|&job| job < jobs.count * self.batch) {
                        // SAFETY: the counter hands out each job once, and steps run one at a time.
                        unsafe { jobs.run(self.level, &memory, &mut workspace[aligned..], job) };
                    }
                };
                if jobs.shared && pool.is_some() {
                    self.workspaces.par_iter_mut().with_max_len(1).for_each(work);
                } else {
                    work(&mut self.workspaces[0]);
                }
            }
        };
        match pool {
            Some(pool) => pool.install(run_steps),
            None => run_steps(),
        }
        Ok(())
    }
}

impl<T: Sample> Jobs<T> {
    fn new(step: &Step, batch: usize, threads: usize) -> Result<Self> {
        let samples = step.values()[1][0].samples * batch;
        let shared = threads > 1 && samples >= WORTH_SHARING;
        let lowered = match step {
            Step::Op(Op::Resize(op)) => {
                return Ok(Self {
                    count: op.output.rows.div_ceil(RESIZE_ROWS),
                    kind: Kind::Resize(op.clone()),
                    shared,
                });
            }
            Step::March(march) => vec![lower::march(march)],
            Step::Op(Op::Separable(op)) => vec![lower::separable(op)],
            Step::Op(Op::Lift(op)) => op.nodes.iter().map(|node| lower::lift(op, node)).collect(),
            Step::Op(op) => {
                return Err(Error::Unsupported(format!(
                    "the CPU device has no op '{}'",
                    op.name()
                )));
            }
        };
        let pieces = if shared { threads.div_ceil(batch * lowered.len()) } else { 1 };
        let (mut sweeps, mut jobs) = (Vec::new(), Vec::new());
        for lowered in &lowered {
            let patches = cut::<T>(lowered, pieces as i64);
            let width = patches.iter().map(|patch| patch.size[1] as usize).max().unwrap_or(0);
            jobs.extend(patches.into_iter().map(|patch| (sweeps.len(), patch)));
            sweeps.push(Sweep::new(&lowered.0, width));
        }
        Ok(Self { count: jobs.len(), kind: Kind::Sweeps(sweeps, jobs), shared })
    }

    fn workspace(&self) -> usize {
        match &self.kind {
            Kind::Resize(_) => 0,
            Kind::Sweeps(sweeps, _) => sweeps.iter().map(Sweep::workspace).max().unwrap_or(0),
        }
    }

    /// # Safety
    /// This is the only step running on `memory`, and no other thread runs this `job`.
    unsafe fn run(&self, level: Level, memory: &Memory<'_, T>, workspace: &mut [T], job: usize) {
        let (item, job) = (job / self.count, job % self.count);
        match &self.kind {
            Kind::Sweeps(sweeps, jobs) => {
                let (sweep, patch) = jobs[job];
                // SAFETY: the patches of a step do not overlap.
                dispatch!(level, simd => unsafe { sweeps[sweep].run(simd, memory, workspace, item, patch) });
            }
            Kind::Resize(Resize { input, output, .. }) => {
                for row in (job * RESIZE_ROWS..output.rows).take(RESIZE_ROWS) {
                    // SAFETY: the step reads the one and writes the other, each row in one job.
                    let (from, to) = unsafe {
                        (
                            memory.read(
                                input.value,
                                input.start(item) + mirror(row, input.rows) * input.cols,
                                input.cols,
                            ),
                            memory.write(
                                output.value,
                                output.start(item) + row * output.cols,
                                output.cols,
                            ),
                        )
                    };
                    let kept = from.len().min(to.len());
                    to[..kept].copy_from_slice(&from[..kept]);
                    (kept..to.len()).for_each(|col| to[col] = from[mirror(col, from.len())]);
                }
            }
        }
    }
}

/// Strips narrow enough for the cache, and at least `pieces` jobs if the patches are large enough.
fn cut<T>((pipeline, patches): &Lowered, pieces: i64) -> Vec<Patch> {
    let div_ceil = |a: i64, b: i64| (a + b - 1) / b;
    let (widest, halo) = ((STRIP_BYTES / size_of::<T>()) as i64, pipeline.halo());
    let tiles = |patch: &Patch| {
        let fewest = div_ceil(patch.size[1], widest);
        let sizes = (fewest..=4 * fewest).flat_map(|strips| {
            let width = div_ceil(patch.size[1], strips * ALIGN as i64) * ALIGN as i64;
            (1..=2 * pieces).map(move |runs| [div_ceil(patch.size[0], runs), width])
        });
        // The busiest thread's work, and half a job more for threads that run unevenly.
        let cost = |&[lines, width]: &[i64; 2]| {
            let jobs = div_ceil(patch.size[0], lines) * div_ceil(patch.size[1], width);
            (2 * div_ceil(jobs, pieces) + i64::from(pieces > 1))
                * (lines + 2 * halo[0] + 4)
                * (width + 2 * halo[1] + LINE_COST)
        };
        patch.tiles(sizes.min_by_key(cost).unwrap_or(patch.size))
    };
    patches.iter().flat_map(tiles).collect()
}
