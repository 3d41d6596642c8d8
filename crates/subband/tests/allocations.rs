//! A planned transform allocates nothing per call.
#![allow(unsafe_code, reason = "an allocator that counts has to be unsafe")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use subband::ndarray::Array2;
use subband::{Contourlet, DeviceId, Selector};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn warm_calls_allocate_nothing() {
    let image = Array2::from_shape_fn((150, 203), |(r, c)| (r ^ c) as f32);
    for id in [DeviceId::Cpu, DeviceId::Cuda(0)] {
        // Without CUDA the conformance suite reports the skip.
        let Ok(selection) = Selector::new().with_device(id).with_threads(1).open() else {
            continue;
        };
        let mut plan = selection.device.plan(Contourlet::new([4, 0, 1]), image.dim()).unwrap();
        let mut coefficients = plan.forward(&image).unwrap();
        let mut restored = plan.inverse(&coefficients).unwrap();
        let mut calls = || {
            let before = ALLOCATIONS.get();
            plan.forward_into(&image, &mut coefficients).unwrap();
            plan.inverse_into(&coefficients, &mut restored).unwrap();
            plan.forward_into(&restored, &mut coefficients).unwrap();
            ALLOCATIONS.get() - before
        };
        calls();
        assert_eq!(calls(), 0, "{id}");
    }
}
