//! A CUDA graph, built node by node so that independent launches overlap.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys;
use cudarc::driver::sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PRIORITY;
use subband_backend::Result;

use crate::capture::Capture;
use crate::context::{Context, Kernel, failure};
use crate::fft::FftPlan;

/// One launch.
pub(crate) struct Node {
    /// Launches of the same step write disjoint parts of a buffer.
    pub step: usize,
    /// The slot, the byte offset into it, and whether it is written.
    pub pointers: Vec<(usize, u64, bool)>,
    pub work: Work,
}

pub(crate) enum Work {
    Kernel(Call),
    Fft { plan: Arc<FftPlan>, inverse: bool },
}

pub(crate) struct Call {
    pub kernel: Kernel,
    pub grid: [u32; 2],
    pub threads: u32,
    /// From 0 down, where lower goes first.
    pub priority: i32,
    /// Whether it may start before the one kernel that it follows has ended.
    pub starts_early: bool,
    pub shared_bytes: u32,
    /// The kernel's `Args`, which starts with a pointer and a stride for each of the node's pointers.
    pub args: Vec<u8>,
}

impl Node {
    fn conflicts_with(&self, other: &Self) -> bool {
        self.step != other.step
            && self
                .pointers
                .iter()
                .any(|a| other.pointers.iter().any(|b| a.0 == b.0 && (a.2 || b.2)))
    }

    /// Adds it to `graph`, on the buffers at `addresses`.
    fn add(
        &mut self,
        graph: sys::CUgraph,
        after: &[sys::CUgraphNode],
        addresses: &[u64],
    ) -> Result<sys::CUgraphNode> {
        let mut handle = null_mut();
        match &mut self.work {
            Work::Kernel(call) => {
                // SAFETY: the handles are this graph's, and the arguments match the kernel's preamble.
                call.submit(&self.pointers, addresses, |params| unsafe {
                    sys::cuGraphAddKernelNode_v2(
                        &mut handle,
                        graph,
                        after.as_ptr(),
                        after.len(),
                        params,
                    )
                })?;
                let priority = sys::CUlaunchAttributeValue { priority: call.priority };
                // SAFETY: the handle was just made, and the value is of the attribute's type.
                unsafe {
                    sys::cuGraphKernelNodeSetAttribute(
                        handle,
                        CU_LAUNCH_ATTRIBUTE_PRIORITY,
                        &priority,
                    )
                }
                .result()
                .map_err(failure)?;
            }
            Work::Fft { plan, inverse } => {
                // SAFETY: the handles are this graph's, and the driver copies the child.
                plan.record(addresses[self.pointers[0].0], *inverse, |child| unsafe {
                    sys::cuGraphAddChildGraphNode(
                        &mut handle,
                        graph,
                        after.as_ptr(),
                        after.len(),
                        child,
                    )
                })?;
            }
        }
        Ok(handle)
    }
}

impl Call {
    /// Calls the driver, which copies the parameters, with this launch on the given buffers.
    fn submit(
        &mut self,
        pointers: &[(usize, u64, bool)],
        addresses: &[u64],
        call: impl FnOnce(&sys::CUDA_KERNEL_NODE_PARAMS) -> sys::CUresult,
    ) -> Result<()> {
        for (field, &(slot, offset, _)) in self.args.chunks_mut(16).zip(pointers) {
            field[..8].copy_from_slice(&(addresses[slot] + offset).to_le_bytes());
        }
        let mut args = self.args.as_mut_ptr().cast::<c_void>();
        let params = sys::CUDA_KERNEL_NODE_PARAMS {
            func: self.kernel.function,
            gridDimX: self.grid[0],
            gridDimY: self.grid[1],
            gridDimZ: 1,
            blockDimX: self.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: self.shared_bytes,
            kernelParams: &mut args,
            extra: null_mut(),
            kern: null_mut(),
            ctx: null_mut(),
        };
        call(&params).result().map_err(failure)
    }
}

/// Its methods need the context to be bound.
pub(crate) struct Graph {
    graph: sys::CUgraph,
    executable: sys::CUgraphExec,
    handles: Vec<sys::CUgraphNode>,
    addresses: Vec<u64>,
    context: Arc<Context>,
}

// SAFETY: a graph may move between threads. It must not be shared, and is not `Sync`.
unsafe impl Send for Graph {}

impl Graph {
    pub fn new(context: &Arc<Context>, nodes: &mut [Node], addresses: &[u64]) -> Result<Self> {
        let mut made = Self {
            graph: null_mut(),
            executable: null_mut(),
            handles: Vec::new(),
            addresses: addresses.to_vec(),
            context: context.clone(),
        };
        // SAFETY: the pointer is valid.
        unsafe { sys::cuGraphCreate(&mut made.graph, 0) }.result().map_err(failure)?;
        for (index, after) in dependencies(nodes).into_iter().enumerate() {
            let early = match (&after[..], &nodes[index].work) {
                (&[only], Work::Kernel(call)) => {
                    call.starts_early && matches!(nodes[only].work, Work::Kernel(_))
                }
                _ => false,
            };
            let after: Vec<_> = after.into_iter().map(|earlier| made.handles[earlier]).collect();
            let handle =
                nodes[index].add(made.graph, if early { &[] } else { &after }, addresses)?;
            if early {
                made.overlap(after[0], handle)?;
            }
            made.handles.push(handle);
        }
        let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
        // SAFETY: the graph was made above.
        unsafe {
            sys::cuGraphInstantiateWithFlags(&mut made.executable, made.graph, flags.0.into())
        }
        .result()
        .map_err(failure)?;
        Ok(made)
    }

    /// Lets the kernel `next` start once every block of the kernel `first` has said so, or has ended.
    fn overlap(&mut self, first: sys::CUgraphNode, next: sys::CUgraphNode) -> Result<()> {
        let edge = sys::CUgraphEdgeData {
            from_port: sys::CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC as u8,
            to_port: 0,
            type_: sys::CUgraphDependencyType::CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC as u8,
            reserved: [0; 5],
        };
        // SAFETY: the handles are this graph's, and the context has checked that the driver has this function.
        unsafe { sys::cuGraphAddDependencies_v2(self.graph, &first, &next, &edge, 1) }
            .result()
            .map_err(failure)
    }

    pub fn addresses(&self) -> &[u64] {
        &self.addresses
    }

    /// Points later launches at other buffers. Those already queued are not affected.
    pub fn retarget(&mut self, nodes: &mut [Node], addresses: &[u64]) -> Result<()> {
        // If this fails half-way, the graph must match no set of buffers.
        self.addresses.clear();
        for (node, &handle) in nodes.iter_mut().zip(&self.handles) {
            let Work::Kernel(call) = &mut node.work else {
                // cuFFT may choose other kernels for another address.
                return Self::new(&self.context, nodes, addresses).map(|fresh| *self = fresh);
            };
            // SAFETY: the handle is this graph's, and only the node's pointers have changed.
            call.submit(&node.pointers, addresses, |params| unsafe {
                sys::cuGraphExecKernelNodeSetParams_v2(self.executable, handle, params)
            })?;
        }
        self.addresses.extend(addresses);
        Ok(())
    }

    /// A graph that [`Self::retarget`] has changed would still be copied with its first buffers, so this
    /// is only for an executable that is new.
    pub fn append_to(&self, capture: Capture) -> Result<()> {
        capture.append(self.graph)
    }

    pub fn launch(&mut self, stream: sys::CUstream) -> Result<()> {
        // SAFETY: the buffers at `addresses` are large enough, and their freeing waits for `stream`.
        unsafe { sys::cuGraphLaunch(self.executable, stream) }.result().map_err(failure)
    }
}

/// For each node, the fewest earlier ones to wait for.
fn dependencies(nodes: &[Node]) -> Vec<Vec<usize>> {
    let mut all: Vec<Vec<usize>> = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        let (mut direct, mut implied) = (Vec::new(), vec![false; index]);
        for earlier in (0..index).rev() {
            if !implied[earlier] && node.conflicts_with(&nodes[earlier]) {
                direct.push(earlier);
                implied[earlier] = true;
            }
            if implied[earlier] {
                all[earlier].iter().for_each(|&before| implied[before] = true);
            }
        }
        all.push(direct);
    }
    all
}

impl Drop for Graph {
    fn drop(&mut self) {
        if self.context.bind().is_ok() {
            // SAFETY: the handles are ours or null, which the driver refuses. It lets launches finish.
            unsafe {
                sys::cuGraphExecDestroy(self.executable);
                sys::cuGraphDestroy(self.graph);
            }
        }
    }
}
