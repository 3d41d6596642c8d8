//! The buffers of one run, shared by its threads.
#![allow(unsafe_code)]

use std::any::Any;
use std::marker::PhantomData;

use smallvec::SmallVec;
use subband_backend::{Buffer, Error, Input, Output, Result, Value};
use subband_schedule::{Operand, Placement};

use crate::buffer::HostBuffer;
use crate::simd::Sample;

/// Borrows every slot of a [`Placement`].
///
/// Threads may share it because of how steps are made: the placement never gives a step's input and
/// output one slot, and the jobs of a step write disjoint samples.
pub(crate) struct Memory<'a, T> {
    slots: SmallVec<[*mut [T]; 64]>,
    placement: &'a Placement,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: access is through `read` and `write`, whose callers rule out races.
unsafe impl<T: Sync> Sync for Memory<'_, T> {}

impl<'a, T: Sample> Memory<'a, T> {
    pub fn new(
        placement: &'a Placement,
        inputs: &'a [Input<'_>],
        outputs: &'a mut [Output<'_>],
        scratch: &'a mut [Box<dyn Buffer>],
    ) -> Result<Self> {
        let shared = |data: &[u8]| {
            bytemuck::try_cast_slice(data).ok().map(|s| std::ptr::from_ref::<[T]>(s).cast_mut())
        };
        let unique = |data: &mut [u8]| {
            bytemuck::try_cast_slice_mut(data).ok().map(std::ptr::from_mut::<[T]>)
        };
        let mut slots = SmallVec::new();
        placement.gather(inputs, outputs, scratch, |operand| {
            let slot = match operand {
                Operand::Host(data) => shared(data),
                Operand::HostMut(data) => unique(data),
                Operand::Buffer(_) => {
                    operand.downcast::<HostBuffer>().and_then(|buffer| shared(buffer.data()))
                }
                Operand::BufferMut(buffer) => (buffer as &mut dyn Any)
                    .downcast_mut::<HostBuffer>()
                    .and_then(|buffer| unique(buffer.data_mut())),
            };
            slots.push(slot.ok_or_else(|| {
                Error::Invalid(
                    "the CPU was given misaligned memory or another device's buffer".into(),
                )
            })?);
            Ok(())
        })?;
        Ok(Self { slots, placement, borrow: PhantomData })
    }

    pub fn range(&self, value: Value, start: usize, len: usize) -> *mut [T] {
        let slot = self.slots[self.placement.slot(value)];
        assert!(start + len <= slot.len());
        std::ptr::slice_from_raw_parts_mut(slot.cast::<T>().wrapping_add(start), len)
    }

    /// # Safety
    /// `value` is one that the running step reads.
    pub unsafe fn read(&self, value: Value, start: usize, len: usize) -> &[T] {
        // SAFETY: the range is in bounds, and no job of this step writes its slot.
        unsafe { &*self.range(value, start, len) }
    }

    /// # Safety
    /// `value` is one that the running step writes, and the range belongs to the calling job alone.
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn write(&self, value: Value, start: usize, len: usize) -> &mut [T] {
        // SAFETY: the range is in bounds and exclusive, and written values have mutable slots.
        unsafe { &mut *self.range(value, start, len) }
    }
}
