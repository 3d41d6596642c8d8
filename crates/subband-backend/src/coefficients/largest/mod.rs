//! Keeping the largest coefficients.

mod host;
mod program;

pub use host::keep_largest_in;
pub use program::{MOST_SELECTED, keep_largest_program};

use crate::device::host::zeros;
use crate::{Coefficients, DType, Element, HostThreads, Result, Span};

impl<T: Element> Coefficients<T> {
    /// Zeroes all but the `count` coefficients of largest magnitude, the lowpass included, in each
    /// image of the batch. Of equal ones the first are kept. It runs on their device.
    pub fn keep_largest(&mut self, count: usize) -> Result<()> {
        let (batch, threads) = (self.layout().batch(), HostThreads::of(&self.device));
        if count >= self.layout().coefficients() / batch {
            return Ok(());
        }
        if let Some(groups) = self.memory_mut() {
            let mut groups =
                Vec::from_iter(groups.into_iter().map(bytemuck::cast_slice_mut::<_, T>));
            return keep_largest_in(&mut groups, batch, count, &threads);
        }
        let program = || keep_largest_program(self.layout(), T::DTYPE, count);
        // Integers go through the host, and so does what the device has no room for.
        if T::DTYPE != DType::I32
            && let Ok(kept) = program().and_then(|program| self.run(&program))
        {
            self.buffers = kept;
            return Ok(());
        }
        let mut groups = Vec::new();
        for buffer in &self.buffers {
            let mut samples = zeros::<T>(buffer.bytes() / size_of::<T>())?;
            buffer.read(Span::whole(buffer.bytes()), bytemuck::cast_slice_mut(&mut samples))?;
            groups.push(samples);
        }
        let mut slices = Vec::from_iter(groups.iter_mut().map(Vec::as_mut_slice));
        keep_largest_in(&mut slices, batch, count, &threads)?;
        self.buffers.iter_mut().zip(&groups).try_for_each(|(buffer, samples)| {
            buffer.write(Span::whole(size_of_val(&samples[..])), bytemuck::cast_slice(samples))
        })
    }
}
