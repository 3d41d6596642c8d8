//! Random settings and sizes on the CPU, against the interpreter.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use subband_backend::op::{Direction, Op};
use subband_backend::{Coefficients, DType, Device, Input, Layout, Output, Plan, Program, Value};
use subband_conformance::{compare, devices, interpret, programs, strips};
use subband_signal::{Boundary, DirectionalFilter, Extension, PyramidFilter, Wavelet};
use subband_transforms::{
    Atrous, Contourlet, Dwt, Nsct, NsctDirectional, NsctPyramid, NsctTree, ReversibleDwt, Scaling,
    Swt,
};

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

fn nscts(shapes: impl Strategy<Value = Size>) -> impl Strategy<Value = Layout> {
    let filters = (select(NsctPyramid::ALL), select(NsctDirectional::ALL), select(NsctTree::ALL));
    (prop::collection::vec(0..=4usize, 1..=3), filters, shapes).prop_map(
        |(depths, filters, shape)| {
            Layout::new(
                Nsct::new(depths)
                    .with_pyramid(filters.0)
                    .with_directional(filters.1)
                    .with_tree(filters.2),
                shape,
            )
            .unwrap()
        },
    )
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

fn small_layouts() -> impl Strategy<Value = Layout> {
    let shapes = |side: usize| (64..90usize, 1..side, 1..side);
    prop_oneof![8 => layouts_of(shapes(40), Boundary::ALL), 1 => nscts(shapes(9))]
}

fn with_one_picture(program: &Program) -> Program {
    let mut fields = serde_json::to_value(program).unwrap();
    fields["batch"] = 1.into();
    serde_json::from_value(fields).unwrap()
}

fn run(device: &Device, program: &Program, inputs: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let mut executable = device.backend().compile(program).unwrap();
    let allocate = |&bytes: &usize| device.backend().allocate(bytes).unwrap();
    let mut scratch = Vec::from_iter(executable.scratch().iter().map(allocate));
    let mut outputs =
        Vec::from_iter(program.outputs().map(|one| vec![0.0; program.bytes(one) / 8]));
    let inputs = Vec::from_iter(inputs.iter().map(|one| Input::Host(bytemuck::cast_slice(one))));
    let written = outputs.iter_mut().map(|one| Output::Host(bytemuck::cast_slice_mut(one)));
    executable.run(&inputs, &mut Vec::from_iter(written), &mut scratch).unwrap();
    outputs
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 144, failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_cpu_follows_the_definitions(layout in layouts(), threads in 1..4usize) {
        let device = subband_cpu::Cpu::new().with_threads(threads).open().unwrap();
        for program in [layout.forward_program(DType::F64), layout.inverse_program(DType::F32)] {
            let program = program.unwrap();
            // Extrapolation magnifies the last level's rounding. With `db5` in `smooth`, PyWavelets too exceeds the usual bound.
            let extrapolates = program.ops().iter().any(|op| matches!(op, Op::Separable(op) if !op.extension.copies()));
            let gain = if extrapolates { 8.0 } else { 1.0 };
            prop_assert_eq!(programs::check_magnified(&device, &program, gain).map_err(|error| error.to_string()), Ok(()));
        }
    }

    /// A batch of small images has a kernel of its own, and fewer take those that the test above checks.
    #[test]
    fn many_small_pictures_give_what_few_do(layout in small_layouts(), seed: u64) {
        let (device, mut random) = (subband_cpu::Cpu::new().open().unwrap(), fastrand::Rng::with_seed(seed));
        let adjoints = [Direction::Split, Direction::Merge].map(|of| layout.adjoint_program(of, DType::F64));
        for many in [layout.forward_program(DType::F64), layout.inverse_program(DType::F64)].into_iter().chain(adjoints) {
            let many = many.unwrap();
            let inputs = Vec::from_iter(many.inputs().map(|value| (0..value.samples * many.batch()).map(|_| random.f64()).collect()));
            let last = |value: Value, all: &Vec<f64>| all[all.len() - value.samples..].to_vec();
            let one = with_one_picture(&many);
            let expected = run(&device, &one, &Vec::from_iter(many.inputs().zip(&inputs).map(|(value, all)| last(value, all))));
            let peak = expected.iter().flatten().fold(1.0, |peak: f64, x| peak.max(x.abs()));
            for ((value, found), expected) in many.outputs().zip(run(&device, &many, &inputs)).zip(expected) {
                prop_assert_eq!(compare("the last image", &last(value, &found), &expected, 1e-12 * peak).map_err(|error| error.to_string()), Ok(()));
            }
        }
    }

    #[test]
    fn the_definitions_invert(layout in layouts()) {
        let picture: Vec<f64> = (0..layout.shape().dims().iter().product()).map(|n: usize| (n as f64).powi(2).sin()).collect();
        let bands = interpret(&layout.forward_program(DType::F64).unwrap(), std::slice::from_ref(&picture));
        let restored = interpret(&layout.inverse_program(DType::F64).unwrap(), &bands);
        // PyWavelets' tables have about 12 digits, and extrapolation magnifies their error.
        let peak = bands.iter().flatten().fold(1.0, |peak: f64, x| peak.max(x.abs()));
        prop_assert_eq!(compare("the image", &restored[0], &picture, 2e-11 * peak).map_err(|error| error.to_string()), Ok(()));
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
    fn adjoints_keep_inner_products(layout in prop_oneof![5 => layouts(), 1 => nscts(shapes())], seed: u64) {
        let (device, mut random) = (subband_cpu::Cpu::new().open().unwrap(), fastrand::Rng::with_seed(seed));
        let mut noise = |dims: Vec<usize>| ndarray::ArrayD::from_shape_simple_fn(dims, || random.f64() - 0.5);
        let (mut plan, mut y) = (Plan::new(&device, layout.clone()), Coefficients::zeros(&device, &layout).unwrap());
        layout.bands().for_each(|band| y.set_band(band, &noise(layout.band_shape(band).unwrap().dims())).unwrap());
        let x = noise(layout.shape().dims());
        for (bands, picture) in [(plan.forward(&x), plan.forward_adjoint(&y)), (plan.inverse_adjoint(&x), plan.inverse(&y))] {
            let terms = Vec::from_iter(layout.bands().flat_map(|band| bands.as_ref().unwrap().band(band).unwrap() * y.band(band).unwrap()));
            let difference = terms.iter().sum::<f64>() - (picture.unwrap().to_ndarray().unwrap() * &x).sum();
            prop_assert!(difference.abs() < 1e-13 * terms.iter().map(|term| term.abs()).sum::<f64>(), "{difference}");
        }
    }

    #[test]
    fn the_nsct_inverts_at_any_size(layout in nscts(shapes()), threads in 1..4usize) {
        let picture = ndarray::ArrayD::from_shape_fn(layout.shape().dims(), |at| ((at[1] * 71 + at[2]) as f64).powi(2).sin());
        let mut plan = Plan::new(&subband_cpu::Cpu::new().with_threads(threads).open().unwrap(), layout);
        let restored = plan.forward(&picture).unwrap().reconstruct().unwrap().to_ndarray().unwrap();
        prop_assert!((restored - picture).iter().all(|error| error.abs() < 1e-12));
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

proptest! {
    // Each case compiles its own kernels.
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4, max_shrink_iters: 0, failure_persistence: None, ..Default::default() })]

    #[test]
    fn gpus_take_small_nscts_through_their_spectra(layout in nscts((64..70usize, 1..14usize, 1..14usize))) {
        for backend in ["cuda", "wgpu"] {
            match devices::subjects(backend).swap_remove(0).device {
                Ok(device) => for program in [layout.forward_program(DType::F32), layout.inverse_program(DType::F32)] {
                    prop_assert_eq!(programs::check(&device, &program.unwrap()).map_err(|error| error.to_string()), Ok(()));
                },
                Err(reason) => devices::skip(backend, reason),
            }
        }
    }
}

/// A band's gain is the length of one row of the transform's matrix, which the adjoint gives.
#[test]
fn noise_gains_are_those_of_the_transforms() {
    let periodic = |depths: &[usize]| Contourlet::new(depths).with_boundary(Boundary::Periodic);
    let contourlets = [
        periodic(&[5, 4, 0, 0, 1]),
        periodic(&[3, 2])
            .with_pyramid(PyramidFilter::Burt)
            .with_directional(DirectionalFilter::Cdf97),
        periodic(&[0, 4])
            .with_pyramid(PyramidFilter::Pkva)
            .with_directional(DirectionalFilter::Haar),
    ];
    let nscts = [
        Nsct::new([4, 3, 2, 1]),
        Nsct::new([2, 0, 0, 1])
            .with_pyramid(NsctPyramid::Pyr)
            .with_directional(NsctDirectional::Pkva),
    ];
    let cases = contourlets.map(|one| (one.noise_gains(), Layout::new(one, (256, 256))));
    let atrous = (Atrous::new(3).noise_gains(), Layout::new(Atrous::new(3), (256, 256)));
    let device = subband_cpu::Cpu::new().open().unwrap();
    for (gains, layout) in cases
        .into_iter()
        .chain([atrous])
        .chain(nscts.map(|one| (one.noise_gains(), Layout::new(one, (256, 256)))))
    {
        let (gains, layout) = (gains.unwrap(), layout.unwrap());
        let mut plan = Plan::<f32>::new(&device, layout.clone());
        for (band, gain) in gains.iter() {
            let &(rows, cols) = layout.sizes().get(band).unwrap();
            let mut energy = |place: (usize, usize)| {
                let mut one = Coefficients::zeros(&device, &layout).unwrap();
                let impulse =
                    ndarray::Array2::from_shape_fn((rows, cols), |at| f32::from(at == place));
                one.set_band(band, &impulse).unwrap();
                f64::from(plan.forward_adjoint(&one).unwrap().to_ndarray().unwrap().pow2().sum())
            };
            // At depth 1, neighbours differ.
            let pair = energy((rows / 2, cols / 2)) + energy((rows / 2, cols / 2 + 1));
            let exact = (pair / 2.0).sqrt();
            assert!((gain / exact - 1.0).abs() < 0.01, "{band} of {layout:?}: {gain}, not {exact}");
        }
    }
}
