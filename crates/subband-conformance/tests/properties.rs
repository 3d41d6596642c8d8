//! Random settings and sizes on the CPU, against the interpreter.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use subband_backend::{DType, Layout};
use subband_conformance::{compare, interpret, programs};
use subband_signal::{Boundary, DirectionalFilter, PyramidFilter};
use subband_transforms::Contourlet;

fn layouts() -> impl Strategy<Value = Layout> {
    let filters =
        (select(PyramidFilter::ALL), select(DirectionalFilter::ALL), select(Boundary::ALL));
    (prop::collection::vec(0..=5usize, 1..=3), filters, (1..3usize, 1..70usize, 1..70usize))
        .prop_map(|(depths, filters, shape)| {
            let transform = Contourlet::new(depths)
                .with_pyramid(filters.0)
                .with_directional(filters.1)
                .with_boundary(filters.2);
            Layout::new(transform, shape).unwrap()
        })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 48, failure_persistence: None, ..Default::default() })]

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
        prop_assert_eq!(compare("the picture", &restored[0], &picture, 1e-11).map_err(|error| error.to_string()), Ok(()));
    }
}
