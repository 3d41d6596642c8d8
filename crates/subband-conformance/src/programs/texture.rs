//! Quadrature filters, window statistics and the steps of k-means.

use subband_backend::op::{Centroids, Mirrored, Nearest, Product, Quadrature, Surface, Window};
use subband_backend::{DType, Program, Result};

use super::Cases;

impl Cases {
    pub(super) fn texture(&mut self) -> Result<()> {
        // Short filters are one pass on a GPU, and long ones two, in pieces.
        for (radius, stride, input, output) in [
            (0, 1, (1, 1), (1, 8)),
            (5, 1, (37, 700), (41, 704)),
            (3, 2, (40, 300), (25, 160)),
            (40, 1, (3, 50), (9, 24)),
            (17, 2, (30, 150), (19, 80)),
            (9, 4, (70, 90), (21, 32)),
            (2, 8, (9, 700), (3, 88)),
        ] {
            self.quadrature(radius, stride, input, output)?;
        }
        for (side, stride, size) in [
            (1, 0, (1, 1)),
            (1, 4, (19, 40)),
            (5, 8, (43, 131)),
            (32, 0, (150, 140)),
            (32, 2, (70, 132)),
            (17, 4, (3, 7)),
            (128, 0, (9, 41)),
        ] {
            self.window(side, stride, size)?;
        }
        [(1, (1, 1)), (3, (33, 70)), (19, (7, 9))]
            .into_iter()
            .try_for_each(|(count, size)| self.clusters(count, size))
    }

    fn quadrature(
        &mut self,
        radius: usize,
        stride: usize,
        input: (usize, usize),
        (rows, cols): (usize, usize),
    ) -> Result<()> {
        let (mut program, mut random) = (Program::new(self.dtype, 2), fastrand::Rng::with_seed(1));
        let mut taps = |count: usize| Vec::from_iter((0..count).map(|_| random.f64() - 0.5));
        let mut filter = |[even, odd]: [usize; 2], twin: bool| {
            let mut filter = Mirrored::default();
            for n in 0..even + odd {
                let mut product =
                    Product::new(taps(radius + 1), [(); 2].map(|()| taps(2 * radius + 1)));
                product.across.get_mut(n % 4).into_iter().for_each(|part| part.fill(0.0));
                if n < even { &mut filter.even } else { &mut filter.odd }.push(product);
            }
            (filter.twin, filter.turns) = (twin, [0.3125, -0.8125]);
            filter
        };
        let filters = vec![
            filter([1, 0], false),
            filter([if stride == 4 { 11 } else { 3 }, 2], true),
            filter([0, 1], true),
        ];
        let (source, size) = (
            program.input(input.0 * input.1 + 3).plane(3, input.0, input.1),
            (rows, cols * stride.min(2)),
        );
        let outputs = program.output(5 * size.0 * size.1).planes(&[size; 5]);
        program.push(
            Quadrature::new(source, outputs, filters, radius).sampled(stride, -2 * stride as i64),
        )?;
        self.all.push((format!("quadrature of radius {radius} every {stride}"), program));
        Ok(())
    }

    fn window(&mut self, side: usize, stride: usize, size: (usize, usize)) -> Result<()> {
        let mut program = Program::new(self.dtype, 2);
        let given = if stride == 0 {
            (size.0, size.1 + 2)
        } else {
            (size.0.div_ceil(stride) + 5, 2 * size.1.div_ceil(stride) + 10)
        };
        let inputs = program.input(2 * given.0 * given.1).planes(&[given; 2]);
        let each = if side == 1 { 1 } else { 2 };
        let outputs = program.output(2 * each * size.0 * size.1).planes(&vec![size; 2 * each]);
        let weights =
            Vec::from_iter((0..stride).map(|phase| {
                std::array::from_fn(|n| 0.5 * ((phase * 6 + n) as f64).powi(2).sin())
            }));
        let surfaces = inputs.into_iter().zip(outputs.chunks(each));
        let surfaces = surfaces.map(|(input, results)| {
            Surface::new(input, results[0], results.get(1).copied()).interpolated(weights.clone())
        });
        program.push(Window::new(side, surfaces.collect()))?;
        self.all.push((format!("window of {side} on {size:?} from every {stride}"), program));
        Ok(())
    }

    fn clusters(&mut self, count: usize, size: (usize, usize)) -> Result<()> {
        let (mut program, samples) = (Program::new(self.dtype, 2), size.0 * size.1);
        let points = program.input(3 * samples + 1).plane(1, size.0, size.1).and_following(3);
        let [centres, scales] = [count, 1].map(|rows| program.input(5 * rows).plane(0, rows, 5));
        let [labels, distances] = [DType::I32, self.dtype]
            .map(|dtype| program.output_of(dtype, samples).plane(0, size.0, size.1));
        let means = program.output(5 * count).plane(0, count, 5);
        program.push(Nearest::new(points.clone(), centres, scales, labels, distances))?;
        program.push(Centroids::new(points, labels, centres, means))?;
        self.all.push((format!("clusters of {size:?} around {count}"), program));
        Ok(())
    }
}
