//! A planned transform allocates nothing per call.
#![allow(unsafe_code, reason = "an allocator that counts has to be unsafe")]

use std::alloc::{self, GlobalAlloc, System};
use std::cell::Cell;

use subband::ndarray::Array2;
use subband::{
    Atrous, Contourlet, Denoise, Device, DeviceId, Dwt, Edges, Layout, Operator, PixelFormat, Plan,
    Selector, Stream, Swt,
};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: alloc::Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: alloc::Layout) {
        // SAFETY: the caller's.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Without CUDA the conformance suite reports the skip.
fn devices() -> impl Iterator<Item = Device> {
    let open = |id| Selector::new().with_device(id).with_threads(1).open().ok();
    [DeviceId::Cpu, DeviceId::Cuda(0)]
        .into_iter()
        .filter_map(open)
        .map(|selection| selection.device)
}

/// The allocations of a second run.
fn when_warm(mut calls: impl FnMut()) -> usize {
    calls();
    let before = ALLOCATIONS.get();
    calls();
    ALLOCATIONS.get() - before
}

#[test]
fn warm_calls_allocate_nothing() {
    let image = Array2::from_shape_fn((150, 203), |(r, c)| (r ^ c) as f32);
    for device in devices() {
        for layout in [
            Layout::new(Contourlet::new([4, 0, 1]), image.dim()),
            Layout::new(Dwt::new("db4".parse().unwrap(), 3), image.dim()),
            Layout::new(Swt::new("sym2".parse().unwrap(), 2), image.dim()),
            Layout::new(Atrous::new(3), image.dim()),
        ] {
            let mut plan = Plan::new(&device, layout.unwrap());
            let mut coefficients = plan.forward(&image).unwrap();
            let mut restored = plan.inverse(&coefficients).unwrap();
            let allocations = when_warm(|| {
                plan.forward_into(&image, &mut coefficients).unwrap();
                plan.inverse_into(&coefficients, &mut restored).unwrap();
                plan.forward_into(&restored, &mut coefficients).unwrap();
            });
            assert_eq!(allocations, 0, "{plan:?}");
        }
    }
}

/// From 4 MiB on, a pass over host memory may be worth threads, and starting those allocates.
#[test]
fn a_large_host_picture_allocates_nothing() {
    let image = Array2::from_elem((1100, 1000), 1f32);
    for device in devices() {
        let mut plan = device.plan(Dwt::new("haar".parse().unwrap(), 1), image.dim()).unwrap();
        let mut coefficients = plan.forward(&image).unwrap();
        let allocations = when_warm(|| plan.forward_into(&image, &mut coefficients).unwrap());
        assert_eq!(allocations, 0, "{plan:?}");
    }
}

/// So its memory stays flat, however long the video is.
#[test]
fn a_warm_stream_allocates_nothing() {
    let frame: Vec<u8> = (0..3 * 37 * 51).map(|n: u32| (n * n % 251) as u8).collect();
    for device in devices() {
        for operator in [&Denoise::atrous() as &dyn Operator, &Edges::new()] {
            let mut stream = Stream::new(&device, operator, PixelFormat::Rgb24, (37, 51)).unwrap();
            let allocations = when_warm(|| (0..50).for_each(|_| _ = stream.push(&frame).unwrap()));
            assert_eq!(allocations, 0, "{operator:?} on {device:?}");
        }
    }
}
