//! Checks that an adapter's subgroups are full. The shaders that shuffle number their threads as
//! `subgroup * size + lane`, which covers a workgroup only then, and WGSL does not promise it.

use std::sync::mpsc;

use subband_backend::Result;
use wgpu::BufferUsages;

use crate::context::Context;

/// Each thread writes its subgroup, that one's size, its lane, and the lane that it hears from below.
const PROBE: &str = "
@group(0) @binding(0) var<storage, read_write> found: array<vec4u>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(local_invocation_index) thread: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_size) size: u32,
    @builtin(subgroup_invocation_id) lane: u32,
) {
    found[thread] = vec4(subgroup, size, lane, subgroupShuffleUp(lane, 1u));
}";

/// Whether a workgroup of the size that shuffles is made of whole subgroups, of at least `lanes`.
pub(crate) fn are_full(context: &Context, lanes: usize) -> Result<bool> {
    let (device, threads) = (&context.device, context.hardware.march_threads);
    let (sender, mapped) = mpsc::channel();
    let staging = context.guard(|| {
        let pipeline = context.build("subgroups", &format!("const THREADS = {threads};{PROBE}"));
        let size = 16 * threads as u64;
        let buffer = |usage| {
            device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size,
                usage,
                mapped_at_creation: false,
            })
        };
        let found = buffer(BufferUsages::STORAGE | BufferUsages::COPY_SRC);
        let staging = buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: found.as_entire_binding() }],
        });
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        pass.dispatch_workgroups(1, 1, 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&found, 0, &staging, 0, size);
        context.queue.submit([encoder.finish()]);
        staging.map_async(wgpu::MapMode::Read, .., move |result| drop(sender.send(result)));
        Ok(staging)
    })?;
    context.synchronize()?;
    let mut words = Vec::new();
    context.read_mapped(&staging, &mapped, |bytes| {
        words.extend(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word) as usize));
    })?;
    Ok(cover(words.as_chunks().0, lanes))
}

fn cover(threads: &[[usize; 4]], lanes: usize) -> bool {
    let mut numbers =
        Vec::from_iter(threads.iter().map(|[subgroup, size, lane, _]| subgroup * size + lane));
    numbers.sort_unstable();
    let shuffles =
        |&[_, size, lane, below]: &[usize; 4]| size >= lanes && (lane == 0 || below + 1 == lane);
    numbers.into_iter().eq(0..threads.len()) && threads.iter().all(shuffles)
}

#[cfg(test)]
mod tests {
    #[test]
    fn partly_filled_or_narrow_subgroups_are_found_out() {
        let threads = |size, filled: usize| {
            Vec::from_iter(
                (0..128).map(|n| [n / filled, size, n % filled, (n % filled).saturating_sub(1)]),
            )
        };
        assert!(super::cover(&threads(32, 32), 16));
        assert!(!super::cover(&threads(32, 16), 16));
        assert!(!super::cover(&threads(8, 8), 16));
    }
}
