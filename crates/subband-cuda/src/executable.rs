//! A program's launches, replayed as a CUDA graph.

use std::collections::BTreeSet;
use std::sync::Arc;

use subband_backend::{Buffer, Executable, Input, Output, Program, Result, Span};
use subband_schedule::Placement;
use subband_schedule::gpu::{self, Hardware, Launch, LibraryFft, Widths};

use crate::buffer::CudaBuffer;
use crate::context::{Context, Kernel};
use crate::fft::{self, FftPlan};
use crate::graph::{Call, Graph, Node, Work};
use crate::pinned::PinnedBuffer;
use crate::queue::{Foreign, Queue};
use crate::source;

/// A graph records addresses, so one is kept for each of the latest sets of buffers. Beyond that
/// the least recently used one is rewritten.
const GRAPHS: usize = 16;
/// The most that the grid's second axis holds.
const GRID_ROWS: usize = 65535;

pub(crate) struct Compiled {
    /// First, so that it is dropped before anything is freed.
    queue: Queue,
    /// The most recently used first.
    graphs: Vec<Graph>,
    nodes: Vec<Node>,
    addresses: Vec<u64>,
    placement: Placement,
    tables: Vec<CudaBuffer>,
    fft_plans: Vec<Arc<FftPlan>>,
    context: Arc<Context>,
}

impl Compiled {
    pub fn new(
        context: &Arc<Context>,
        program: &Program,
        widths: Widths,
        tuned: bool,
    ) -> Result<Self> {
        let (launches, placement) = schedule(Hardware { tuned, ..context.hardware }, program)?;
        let kernels = load_kernels(context, &launches, widths)?;
        let size = |launch: &Launch| launch.bindings[0].value.samples;
        let largest = launches.iter().map(size).max().unwrap_or(1);
        let (mut nodes, mut tables) = (Vec::<Node>::new(), Vec::new());
        let mut fft_plans = Vec::<Arc<FftPlan>>::new();
        for (launch, kernel) in launches.iter().zip(kernels) {
            if let Some(LibraryFft { sides, count, inverse }) = launch.library {
                // An inverse follows its forward transform, and shares its plan.
                if !inverse {
                    let plan =
                        FftPlan::new(context, sides, count * program.batch(), widths.real == 8)?;
                    fft_plans.push(Arc::new(plan));
                }
                let work = Work::Fft { plan: fft_plans[fft_plans.len() - 1].clone(), inverse };
                let pointers = vec![(placement.slot(launch.bindings[0].value), 0, true)];
                nodes.push(Node { step: launch.step, pointers, work });
            }
            let Some(kernel) = kernel else { continue };
            let (mut args, group) = (Vec::new(), launch.pictures.unwrap_or(1));
            for binding in &launch.bindings {
                let stride = (group * binding.value.samples) as u64;
                args.extend([0, stride].map(u64::to_le_bytes).concat());
            }
            for table in launch.tables.iter().filter(|table| !table.baked) {
                let bytes = table.pack(widths);
                if table.capacity.is_some() {
                    args.resize(args.len().next_multiple_of(16), 0);
                    args.extend(bytes);
                    continue;
                }
                let mut buffer = CudaBuffer::zeros(context, bytes.len())?;
                buffer.write(Span::whole(bytes.len()), &bytes)?;
                args.extend(buffer.address.to_le_bytes());
                tables.push(buffer);
            }

            for first in (0..program.batch()).step_by(group * GRID_ROWS) {
                let pictures = (group * GRID_ROWS).min(program.batch() - first);
                let mut args = args.clone();
                source::arguments(launch, pictures).pack(widths, &mut args);
                let pointer = |binding: &gpu::Binding| {
                    let start = (first * binding.bytes()) as u64;
                    (placement.slot(binding.value), start, binding.writes)
                };
                let call = Call {
                    // Coarse scales then fill the gaps that the finest leaves.
                    priority: ((largest / size(launch)).ilog2() as i32 / 2 - 2).min(0),
                    starts_early: launch.starts_early && context.starts_early,
                    kernel,
                    grid: [launch.blocks as u32, pictures.div_ceil(group) as u32],
                    threads: launch.threads as u32,
                    shared_bytes: (launch.shared_samples * widths.real) as u32,
                    args,
                };
                let pointers = launch.bindings.iter().map(pointer).collect();
                nodes.push(Node { step: launch.step, pointers, work: Work::Kernel(call) });
            }
        }
        let (graphs, addresses) =
            (Vec::with_capacity(GRAPHS), Vec::with_capacity(placement.buffers()));
        Ok(Self {
            queue: Queue::new(context),
            graphs,
            nodes,
            addresses,
            placement,
            tables,
            fft_plans,
            context: context.clone(),
        })
    }
}

/// Where cuFFT is missing, only a filter that asks for it by name fails.
fn schedule(mut hardware: Hardware, program: &Program) -> Result<(Vec<Launch>, Placement)> {
    let (launches, placement) = gpu::launches(program, &hardware)?;
    if launches.iter().all(|launch| launch.library.is_none()) || fft::check_installed().is_ok() {
        return Ok((launches, placement));
    }
    hardware.fft.fixed = f64::INFINITY;
    gpu::launches(program, &hardware)
}

/// A kernel that is not cached takes up to seconds to compile, so they go side by side.
fn load_kernels(
    context: &Context,
    launches: &[Launch],
    widths: Widths,
) -> Result<Vec<Option<Kernel>>> {
    let job = |launch: &Launch| launch.library.is_none().then(|| source::render(launch, widths));
    let jobs = Vec::from_iter(launches.iter().map(job));
    let load = |source: &String| context.kernel(source);
    std::thread::scope(|scope| {
        for job in BTreeSet::from_iter(jobs.iter().skip(1).flatten()) {
            // A thread that cannot start, or that fails, leaves its kernel to the pass below.
            let _ = std::thread::Builder::new().spawn_scoped(scope, move || load(job));
        }
        jobs.iter().map(|job| job.as_ref().map(load).transpose()).collect()
    })
}

impl Executable for Compiled {
    fn scratch(&self) -> &[usize] {
        self.placement.scratch()
    }

    fn own_bytes(&self) -> usize {
        let work = self.fft_plans.iter().map(|plan| plan.work_bytes);
        self.tables.iter().map(Buffer::bytes).chain(work).sum()
    }

    fn run(
        &mut self,
        inputs: &[Input<'_>],
        outputs: &mut [Output<'_>],
        scratch: &mut [Box<dyn Buffer>],
    ) -> Result<()> {
        self.addresses.clear();
        let (mut mapped, mut owner) = (false, None);
        self.placement.gather(inputs, outputs, scratch, |operand| {
            let pinned =
                operand.peek::<PinnedBuffer>().filter(|pinned| pinned.belongs_to(&self.context));
            mapped |= pinned.is_some();
            self.addresses.push(match pinned {
                Some(pinned) => pinned.address(),
                None => {
                    let buffer = CudaBuffer::own(&self.context, operand)?;
                    owner = owner.or(buffer.owner);
                    buffer.address
                }
            });
            Ok(())
        })?;
        self.context.bind()?;
        let found = match self.graphs.iter().position(|graph| graph.addresses() == self.addresses) {
            Some(found) => found,
            None if self.graphs.len() < GRAPHS => {
                self.graphs.push(Graph::new(&self.context, &mut self.nodes, &self.addresses)?);
                self.graphs.len() - 1
            }
            None => {
                self.graphs[GRAPHS - 1].retarget(&mut self.nodes, &self.addresses)?;
                GRAPHS - 1
            }
        };
        self.graphs[..=found].rotate_right(1);
        if let Some(capture) = owner.map(Foreign::capture).transpose()?.flatten() {
            // A replay cannot wait for our stream, which has filled the tables and the scratch.
            self.context.synchronize()?;
            return self.graphs[0].append_to(capture);
        }
        self.queue.submit(owner, |stream| self.graphs[0].launch(stream))?;
        // The host may touch pinned memory as soon as this returns.
        if mapped { self.context.synchronize() } else { Ok(()) }
    }
}
