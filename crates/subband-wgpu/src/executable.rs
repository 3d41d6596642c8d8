//! A program's launches as the dispatches of one submission.

use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;

use subband_backend::{Buffer, DType, Error, Executable, Input, Output, Program, Result};
use subband_schedule::Placement;
use subband_schedule::gpu::{self, Field, Launch, Record};

use crate::buffer::WgpuBuffer;
use crate::context::Context;
use crate::source::WIDTHS;

/// Bind groups are kept for this many of the latest sets of buffers.
const BOUND_SETS: usize = 16;
/// A long program goes in pieces of this many dispatches, so that the GPU runs one while the next is encoded.
const SUBMISSION: usize = 64;

pub(crate) struct Compiled {
    dispatches: Vec<Dispatch>,
    /// The ids of the buffers, and a bind group for each dispatch. The most recently used come first.
    bound: Vec<(Vec<u64>, Vec<wgpu::BindGroup>)>,
    placement: Placement,
    context: Arc<Context>,
}

/// A launch on as many images of the batch as the adapter can bind at once.
struct Dispatch {
    pipeline: wgpu::ComputePipeline,
    pictures: usize,
    workgroups: [u32; 3],
    args: WgpuBuffer,
    /// The slot and the bytes of each of the launch's buffers.
    windows: Vec<(usize, Range<u64>)>,
    tables: Arc<[WgpuBuffer]>,
}

impl Compiled {
    pub fn new(context: &Arc<Context>, program: &Program, tuned: bool) -> Result<Self> {
        if program.dtype() == DType::F64 {
            return Err(Error::Unsupported(format!(
                "{} has no {}: use f32, or the cpu or cuda device",
                context.info,
                program.dtype()
            )));
        }
        program.refuse_halves()?;
        let hardware = gpu::Hardware { tuned, ..context.hardware };
        let (launches, placement) = gpu::launches(program, &hardware)?;
        let mut dispatches = Vec::new();
        for launch in &launches {
            let tables =
                launch.tables.iter().map(|table| WgpuBuffer::holding(context, &table.pack(WIDTHS)));
            let tables = tables.collect::<Result<Arc<[_]>>>()?;
            let mut pictures = 0..program.batch();
            while !pictures.is_empty() {
                let dispatch =
                    Dispatch::new(context, launch, &placement, pictures.clone(), tables.clone())?;
                pictures.start += dispatch.pictures;
                dispatches.push(dispatch);
            }
        }
        Ok(Self { dispatches, bound: Vec::new(), placement, context: context.clone() })
    }
}

impl Dispatch {
    /// Takes as many of `pictures` as the limits allow, from the first.
    fn new(
        context: &Arc<Context>,
        launch: &Launch,
        placement: &Placement,
        pictures: Range<usize>,
        tables: Arc<[WgpuBuffer]>,
    ) -> Result<Self> {
        let limits = &context.limits;
        let (axis, binding_limit) = (
            u64::from(limits.max_compute_workgroups_per_dimension),
            limits.max_storage_buffer_binding_size,
        );
        let refuse = |needed: String, name: &str, limit: u64| {
            Error::Unsupported(format!(
                "one image needs {needed}, which is past the {name} of {}, {limit}: use a smaller image or another device",
                context.info
            ))
        };
        let blocks = launch.blocks as u64;
        let layers = blocks.div_ceil(axis);
        if layers > axis {
            return Err(refuse(
                format!("{blocks} workgroups"),
                "max_compute_workgroups_per_dimension",
                axis,
            ));
        }
        let across = blocks.div_ceil(layers);

        let (group, mut places) = (launch.pictures.unwrap_or(1) as u64, Vec::new());
        let mut count = (axis * group).min(pictures.len() as u64);
        let mut starts = Vec::new();
        for binding in &launch.bindings {
            let bytes = 4 * binding.value.samples as u64;
            let start = pictures.start as u64 * bytes;
            let lead = start % u64::from(limits.min_storage_buffer_offset_alignment);
            count = count.min(binding_limit.saturating_sub(lead) / bytes);
            if count == 0 {
                return Err(refuse(
                    format!("{} bytes in one binding", lead + bytes),
                    "max_storage_buffer_binding_size",
                    binding_limit,
                ));
            }
            places.extend([lead / 4, group * bytes / 4]);
            starts.push((placement.slot(binding.value), start, lead, bytes));
        }
        let fields = [blocks, across, count].into_iter().chain(places);
        let fields = fields.map(|field| ("", Field::Int(field as i64)));
        let mut args = Vec::new();
        Record(fields.chain(launch.args.0.iter().copied()).collect()).pack(WIDTHS, &mut args);
        Ok(Self {
            pipeline: context.pipeline(launch)?,
            pictures: count as usize,
            workgroups: [across, count.div_ceil(group), layers].map(|count| count as u32),
            args: WgpuBuffer::holding(context, &args)?,
            windows: starts
                .into_iter()
                .map(|(slot, start, lead, bytes)| (slot, start - lead..start + count * bytes))
                .collect(),
            tables,
        })
    }

    fn bind(&self, device: &wgpu::Device, slots: &[&WgpuBuffer]) -> wgpu::BindGroup {
        let windows = self.windows.iter().map(|(slot, bytes)| {
            let size = NonZero::new(bytes.end - bytes.start);
            wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer: &slots[*slot].buffer,
                offset: bytes.start,
                size,
            })
        });
        let tables = self.tables.iter().map(|table| table.buffer.as_entire_binding());
        let resources =
            [self.args.buffer.as_entire_binding()].into_iter().chain(windows).chain(tables);
        let entries: Vec<_> = resources
            .zip(0..)
            .map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &entries,
        })
    }
}

impl Executable for Compiled {
    fn scratch(&self) -> &[usize] {
        self.placement.scratch()
    }

    fn own_bytes(&self) -> usize {
        let buffers = self
            .dispatches
            .iter()
            .flat_map(|dispatch| dispatch.tables.iter().chain([&dispatch.args]));
        buffers.map(Buffer::bytes).sum()
    }

    fn run(
        &mut self,
        inputs: &[Input<'_>],
        outputs: &mut [Output<'_>],
        scratch: &mut [Box<dyn Buffer>],
    ) -> Result<()> {
        let context = &self.context;
        let mut slots = Vec::with_capacity(self.placement.buffers());
        self.placement.gather(inputs, outputs, scratch, |operand| {
            slots.push(WgpuBuffer::own(context, operand)?);
            Ok(())
        })?;
        let ids = || slots.iter().map(|slot| slot.id);
        match self.bound.iter().position(|(known, _)| known.iter().copied().eq(ids())) {
            Some(found) => self.bound[..=found].rotate_right(1),
            None => {
                let groups = context.guard(|| {
                    Ok(self
                        .dispatches
                        .iter()
                        .map(|dispatch| dispatch.bind(&context.device, &slots))
                        .collect())
                })?;
                self.bound.truncate(BOUND_SETS - 1);
                self.bound.insert(0, (ids().collect(), groups));
            }
        }
        context.guard(|| {
            let groups = self.bound[0].1.chunks(SUBMISSION);
            for (dispatches, groups) in self.dispatches.chunks(SUBMISSION).zip(groups) {
                let mut encoder = context.device.create_command_encoder(&Default::default());
                let mut pass = encoder.begin_compute_pass(&Default::default());
                for (dispatch, group) in dispatches.iter().zip(groups) {
                    let [x, y, z] = dispatch.workgroups;
                    pass.set_pipeline(&dispatch.pipeline);
                    pass.set_bind_group(0, group, &[]);
                    pass.dispatch_workgroups(x, y, z);
                }
                drop(pass);
                context.queue.submit([encoder.finish()]);
            }
            Ok(())
        })
    }
}
