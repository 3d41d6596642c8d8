//! Random settings and sizes on the CPU, against the interpreter.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use subband_backend::{DType, Device, Layout};
use subband_conformance::{compare, interpret, programs, strips};
use subband_signal::{Boundary, DirectionalFilter, Extension, PyramidFilter, Wavelet};
use subband_transforms::{Atrous, Contourlet, Dwt, ReversibleDwt, Scaling, Swt};

type Size = (usize, usize, usize);

fn shapes() -> impl Strategy<Value = Size> + Clone {
    (1..3usize, 1..70usize, 1..70usize)
}

fn layouts() -> impl Strategy<Value = Layout> {
    layouts_of(shapes(), Boundary::ALL)
}

fn layouts_of(
    shapes: impl Strategy<Value = Size> + Clone + 'static,
    boundaries: &'static [Boundary],
) -> impl Strategy<Value = Layout> {
    let short = Wavelet::names()
        .into_iter()
        .map(|name| name.parse().unwrap())
        .filter(|wavelet: &Wavelet| wavelet.taps() <= 12);
    let settings =
        (select(Vec::from_iter(short)), 1..=3usize, select(Scaling::ALL), shapes.clone());
    let dwts = (settings.clone(), select(Extension::ALL)).prop_map(
        |((wavelet, levels, scaling, shape), mode)| {
            Layout::new(Dwt::new(wavelet, levels).with_mode(mode).with_scaling(scaling), shape)
                .unwrap()
        },
    );
    let swts = (settings, select(&[Extension::Periodic, Extension::Symmetric][..])).prop_map(
        |((wavelet, levels, scaling, shape), mode)| {
            Layout::new(
                Swt::new(wavelet, levels.min(2)).with_mode(mode).with_scaling(scaling),
                shape,
            )
            .unwrap()
        },
    );
    let atrous = (1..=6usize, shapes.clone())
        .prop_map(|(levels, shape)| Layout::new(Atrous::new(levels), shape).unwrap());
    prop_oneof![2 => contourlets(shapes, boundaries), 2 => dwts, 1 => swts, 1 => atrous]
}

fn contourlets(
    shapes: impl Strategy<Value = Size>,
    boundaries: &'static [Boundary],
) -> impl Strategy<Value = Layout> {
    let filters = (select(PyramidFilter::ALL), select(DirectionalFilter::ALL), select(boundaries));
    (prop::collection::vec(0..=5usize, 1..=3), filters, shapes).prop_map(
        |(depths, filters, shape)| {
            let transform = Contourlet::new(depths)
                .with_pyramid(filters.0)
                .with_directional(filters.1)
                .with_boundary(filters.2);
            Layout::new(transform, shape).unwrap()
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 144, failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_cpu_follows_the_definitions(layout in layouts(), threads in 1..4usize) {
        let device = subband_cpu::Cpu::new().with_threads(threads).open().unwrap();
        for program in [layout.forward_program(DType::F64), layout.inverse_program(DType::F32)] {
            prop_assert_eq!(programs::check(&device, &program.unwrap()).map_err(|error| error.to_string()), Ok(()));
        }
    }

    #[test]
    fn the_definitions_invert(layout in layouts()) {
        let picture: Vec<f64> = (0..layout.shape().dims().iter().product()).map(|n: usize| (n as f64).powi(2).sin()).collect();
        let bands = interpret(&layout.forward_program(DType::F64).unwrap(), std::slice::from_ref(&picture));
        let restored = interpret(&layout.inverse_program(DType::F64).unwrap(), &bands);
        // PyWavelets' tables have about 12 digits, and extrapolation magnifies their error.
        let peak = bands.iter().flatten().fold(1.0, |peak: f64, x| peak.max(x.abs()));
        prop_assert_eq!(compare("the picture", &restored[0], &picture, 2e-11 * peak).map_err(|error| error.to_string()), Ok(()));
    }

    /// The least limit that works gives the thinnest strips, which would show too small a halo.
    #[test]
    fn strips_equal_one_piece(layout in layouts_of((1..2usize, 1..6000usize, 1..9usize), &[Boundary::Periodic])) {
        let device = Device::new(strips::Distant(subband_cpu::Cpu::new().with_threads(1).open().unwrap()));
        let attempts = (0..60).map(|step| strips::check::<f64>(&device, &layout, 0.01 * 1.5f64.powi(step), 1e-12));
        let mut results = attempts.map(|result| result.map(drop).map_err(|error| error.to_string()));
        prop_assert_eq!(results.find(|result| !result.as_ref().is_err_and(|error| error.starts_with("the limit is"))), Some(Ok(())));
    }

    #[test]
    fn the_reversible_transform_is_lossless_for_any_integers(levels in 1..9usize, shape in shapes(), seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        let picture = ndarray::Array3::from_shape_simple_fn(shape, || random.i32(..));
        let mut plan = subband_cpu::Cpu::new().open().unwrap().plan(ReversibleDwt::new(levels), shape).unwrap();
        let restored = plan.forward(&picture).unwrap().reconstruct().unwrap().to_ndarray().unwrap();
        prop_assert_eq!(restored, picture.into_dyn());
    }
}
