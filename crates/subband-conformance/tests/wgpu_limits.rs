//! What wgpu does at the edge of an adapter's limits.

use ndarray::Array2;
use subband_backend::{DType, Device, Error, Layout};
use subband_conformance::{devices, programs};
use subband_signal::DirectionalFilter;
use subband_transforms::{Contourlet, Dwt};

const BINDING_BYTES: u32 = 8192;

fn small_adapter() -> Option<Device> {
    subband_wgpu::Wgpu::new()
        .with_small_limits(BINDING_BYTES)
        .open()
        .map_err(|reason| devices::skip("wgpu", reason))
        .ok()
}

#[test]
fn a_batch_past_the_binding_limit_is_split() {
    let Some(device) = small_adapter() else { return };
    // Six images to a binding, most of which start off its alignment.
    let contourlet = Contourlet::new([2, 0]).with_directional(DirectionalFilter::Cdf53);
    // In the second, a block takes several images, and each binding ends within a block.
    let haar = Dwt::new("haar".parse().unwrap(), 1);
    for layout in [Layout::new(contourlet, (60, 11, 25)), Layout::new(haar, (70, 9, 11))] {
        let layout = layout.unwrap();
        programs::check(&device, &layout.forward_program(DType::F32).unwrap()).unwrap();
        programs::check(&device, &layout.inverse_program(DType::F32).unwrap()).unwrap();
    }
}

#[test]
fn a_picture_past_the_binding_limit_is_refused_by_name() {
    let Some(device) = small_adapter() else { return };
    let error = device
        .plan(Contourlet::new([1]), (48, 48))
        .unwrap()
        .forward(&Array2::<f32>::ones((48, 48)))
        .unwrap_err();
    let Error::Unsupported(message) = error else { panic!("{error}") };
    assert!(
        message.contains("max_storage_buffer_binding_size") && message.contains("8192"),
        "{message}"
    );
}

#[test]
fn f64_is_refused_and_never_narrowed() {
    let Some(device) = small_adapter() else { return };
    let error = device
        .plan(Contourlet::new([1]), (8, 8))
        .unwrap()
        .forward(&Array2::<f64>::ones((8, 8)))
        .unwrap_err();
    assert!(matches!(&error, Error::Unsupported(message) if message.contains("no f64")), "{error}");
}
