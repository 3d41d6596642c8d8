//! The library as a user meets it, on the CPU.

use subband::ndarray::{Array2, Array3, ArrayD, s};
use subband::{
    Band, Contourlet, Cpu, Device, DirectionalBank, DirectionalFilter, Error, Layout, Plan, Pyramid,
};

fn cpu() -> Device {
    Cpu::new().open().unwrap()
}

#[test]
fn bad_settings_name_the_cause_and_the_choices() {
    for (layout, cause) in [
        (Layout::new(Contourlet::default(), (0, 8)), "empty (0x8)"),
        (Layout::new(Contourlet::default(), (0, 8, 8)), "empty (0x8x8)"),
        (Layout::new(Contourlet::default(), (usize::MAX, usize::MAX)), "too large"),
        (Layout::new(Contourlet::new([4, 7]), (8, 8)), "depth 7 is out of range: choose 0 to 6"),
        (Layout::new(Contourlet::new([usize::MAX]), (8, 8)), "choose 0 to 6"),
        (Layout::new(Contourlet::new([]), (8, 8)), "0 scales are out of range: choose 1 to 16"),
        (Layout::new(DirectionalBank::new(0), (8, 8)), "choose 1 to 6"),
        (Layout::new(Pyramid::new(99), (8, 8)), "choose 1 to 16"),
        (Layout::new(Pyramid::new(16), (512, 512)), "would pad a 512x512 image to 65536x65536"),
    ] {
        let message = layout.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn bad_data_names_the_cause() {
    let mut plan = cpu().plan(Contourlet::new([2]), (2, 6, 8)).unwrap();
    let mut picture = Array3::<f32>::zeros((2, 6, 8));
    let mut coefficients = plan.forward(&picture).unwrap();
    let mut other = cpu().plan::<f32>(Contourlet::new([3]), (2, 6, 8)).unwrap();
    let elsewhere = cpu().upload(&picture).unwrap();
    picture[[1, 4, 5]] = f32::INFINITY;
    assert!(matches!(cpu().upload(&picture), Err(Error::NotFinite(_))));
    for (error, cause) in [
        (plan.forward(&picture).unwrap_err(), "plane 1, row 4, column 5 is inf"),
        (plan.forward(&Array2::zeros((6, 8))).unwrap_err(), "is 6x8, but must be 2x6x8"),
        (plan.forward(&ArrayD::zeros(&[96][..])).unwrap_err(), "is 96, but must be 2x6x8"),
        (plan.forward(&elsewhere).unwrap_err(), "another device"),
        (other.inverse(&coefficients).unwrap_err(), "depths: [2]"),
        (
            coefficients.band(Band::Detail(0, 4)).unwrap_err(),
            "no band s0_d4: choose from s0_d0, s0_d1, s0_d2, s0_d3, lowpass",
        ),
        (
            coefficients.set_band(Band::Lowpass, &Array2::zeros((3, 4))).unwrap_err(),
            "band lowpass is 3x4, but must be 2x3x4",
        ),
    ] {
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn only_sizes_that_need_it_are_padded() {
    let lowpass = |filter| {
        Layout::new(
            Contourlet::default()
                .with_directional(filter)
                .with_boundary(subband::Boundary::Toolbox),
            (1080, 1920),
        )
        .unwrap()
        .sizes()
        .lowpass
    };
    assert_eq!(lowpass(DirectionalFilter::Pkva), Some((135, 240)));
    // The McClellan filters need scale 2, at 270x480, to have sides that are equal modulo 4.
    assert_eq!(lowpass(DirectionalFilter::Cdf97), Some((135, 241)));
}

#[test]
fn keep_largest_counts_each_picture_alone() {
    let pictures = Array3::from_shape_fn((2, 16, 16), |(item, r, c)| {
        ((r * 16 + c) as f64).powi(2).sin() * [1.0, 1e3][item]
    });
    let mut coefficients =
        cpu().plan(Contourlet::new([2, 0]), pictures.dim()).unwrap().forward(&pictures).unwrap();
    let magnitudes = |coefficients: &subband::Coefficients<f64>, item: usize| {
        let bands = coefficients.layout().bands().map(|band| coefficients.band(band).unwrap());
        let mut all: Vec<f64> =
            bands.flat_map(|band| band.outer_iter().nth(item).unwrap().abs()).collect();
        all.sort_by(|a, b| b.total_cmp(a));
        all
    };
    let before = [0, 1].map(|item| magnitudes(&coefficients, item));
    coefficients.keep_largest(10).unwrap();
    for (item, mut expected) in before.into_iter().enumerate() {
        expected[10..].fill(0.0);
        assert_eq!(magnitudes(&coefficients, item), expected);
    }
}

#[test]
fn a_plan_moves_between_threads() {
    let mut plan: Plan<f64> = cpu().plan(Pyramid::new(2), (8, 8)).unwrap();
    let coefficients =
        std::thread::spawn(move || plan.forward(&Array2::ones((8, 8)))).join().unwrap().unwrap();
    // The lowpass doubles a constant at each scale.
    assert!(
        coefficients.band(Band::Lowpass).unwrap().iter().all(|sample| (sample - 4.0).abs() < 1e-12)
    );
}

#[test]
fn an_array_with_any_strides_is_uploaded_in_row_order() {
    let cpu = cpu();
    let stored = Array3::from_shape_fn((3, 131, 70), |(n, r, c)| (10_000 * n + 70 * r + c) as f32);
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        for (down, across) in [(1, 1), (-1, 1), (1, -1), (2, 3), (-3, 200)] {
            let view = stored.slice(s![.., ..;down, ..;across]).permuted_axes(order);
            assert_eq!(cpu.upload(&view).unwrap().to_ndarray().unwrap(), view.into_dyn());
        }
    }
    let repeated = stored.slice(s![0, 5, ..]);
    let repeated = repeated.broadcast((9, 70)).unwrap();
    assert_eq!(cpu.upload(&repeated).unwrap().to_ndarray().unwrap(), repeated.into_dyn());
}
