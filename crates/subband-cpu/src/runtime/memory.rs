//! The buffers of one run, shared by its threads.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use smallvec::SmallVec;
use subband_backend::{Buffer, Element, Error, Input, Output, Result, Value};
use subband_schedule::{Operand, Placement};

/// Borrows every slot of a [`Placement`].
///
/// Threads may share it because of how kernels are made: the placement never gives a kernel's input and
/// output one slot, and the jobs of a kernel write disjoint samples.
pub(crate) struct Memory<'a> {
    slots: SmallVec<[*mut [u8]; 64]>,
    placement: &'a Placement,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: access is through `read` and `write`, whose callers rule out races.
unsafe impl Sync for Memory<'_> {}

impl<'a> Memory<'a> {
    /// Each slot must start on a multiple of `align` bytes.
    pub fn new(
        align: usize,
        placement: &'a Placement,
        inputs: &'a [Input<'_>],
        outputs: &'a mut [Output<'_>],
        scratch: &'a mut [Box<dyn Buffer>],
    ) -> Result<Self> {
        let shared = |data: &[u8]| std::ptr::from_ref(data).cast_mut();
        let unique = std::ptr::from_mut::<[u8]>;
        let mut slots = SmallVec::new();
        placement.gather(inputs, outputs, scratch, |operand| {
            let slot = match operand {
                Operand::Host(data) => Some(shared(data)),
                Operand::HostMut(data) => Some(unique(data)),
                Operand::Buffer(buffer) => buffer.on_host().map(shared),
                Operand::BufferMut(buffer) => buffer.on_host_mut().map(unique),
            };
            slots.push(slot.filter(|slot| slot.addr() % align == 0).ok_or_else(|| {
                Error::Invalid(
                    "the CPU was given misaligned memory or another device's buffer".into(),
                )
            })?);
            Ok(())
        })?;
        Ok(Self { slots, placement, borrow: PhantomData })
    }

    pub fn range<T: Element>(&self, value: Value, start: usize, len: usize) -> *mut [T] {
        let slot = self.slots[self.placement.slot(value)];
        assert!(value.dtype == T::DTYPE && (start + len) * size_of::<T>() <= slot.len());
        std::ptr::slice_from_raw_parts_mut(slot.cast::<T>().wrapping_add(start), len)
    }

    /// # Safety
    /// `value` is one that the running kernel reads.
    pub unsafe fn read<T: Element>(&self, value: Value, start: usize, len: usize) -> &[T] {
        // SAFETY: the range is in bounds, and no job of this kernel writes its slot.
        unsafe { &*self.range(value, start, len) }
    }

    /// # Safety
    /// `value` is one that the running kernel writes, and the range belongs to the calling job alone.
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn write<T: Element>(&self, value: Value, start: usize, len: usize) -> &mut [T] {
        // SAFETY: the range is in bounds and exclusive, and written values have mutable slots.
        unsafe { &mut *self.range(value, start, len) }
    }
}
