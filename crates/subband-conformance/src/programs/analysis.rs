//! The ops that are not linear. Their comparisons see only numbers that `f32` holds exactly.

use subband_backend::op::{Direction, Expr, Hysteresis, Map, Pixels, Reduce, Statistic};
use subband_backend::{DType, Plane, Program, Result};
use subband_signal::{Axis, robust};

use super::Cases;

/// A plane that `formula` makes from a random one.
pub(super) fn shaped(
    program: &mut Program,
    (rows, cols): (usize, usize),
    formula: impl Fn(Expr) -> Expr,
) -> Result<Plane> {
    let (noise, plane) =
        (program.input(rows * cols).plane(0, rows, cols), program.temporary_plane(rows, cols));
    program.push(Map::new([(plane, formula(noise.into()))])).map(|()| plane)
}

impl Cases {
    pub(super) fn analysis(&mut self) -> Result<()> {
        for (batch, size) in [(1, (1, 1)), (3, (7, 2)), (2, (131, 301))] {
            self.formula(batch, size)?;
            self.reductions(batch, size)?;
            self.hysteresis(batch, size)?;
            for (channels, bytes) in [(1, 1), (1, 2), (3, 1), (3, 2)] {
                self.pixels(batch, size, channels, bytes)?;
            }
        }
        // More samples than a bulk has groups, but fewer than it has probes.
        self.reductions(2, (23, 41))?;
        self.median_of_many_parts()
    }

    fn formula(&mut self, batch: usize, (rows, cols): (usize, usize)) -> Result<()> {
        let mut program = Program::new(self.dtype, batch);
        let (whole, other) =
            (program.input(rows * cols + 1).plane(1, rows, cols), program.input(40));
        let (a, b) = (Expr::from(whole), Expr::near(whole, [-2, 3]));
        let (small, number) =
            (Expr::near(other.plane(2, 3, 11), [1, -5]), Expr::from(other.plane(39, 1, 1)));
        let place = (Expr::index(Axis::Row) - Expr::index(Axis::Column)) / 256.0;
        let formulas = [
            Expr::from(0.0).less(&a).choose(a.sqrt(), &b * &small) + place,
            a.min(&b).max(small) / (number.abs() + 1.0),
            number * 0.5 + Expr::at(other.plane(2, 3, 11), &a * 4.0, &b * 16.0),
            (&a * 8.0).floor() * Expr::coin() / 8.0
                + (b * 2.0 - 1.0).exp()
                + (a.abs() * 9.0 + 0.25).ln(),
        ];
        let outputs = program.output(4 * rows * cols).planes(&[(rows, cols); 4]);
        program.push(Map::new(outputs.into_iter().zip(formulas)))?;
        self.all.push((format!("map of {batch}x{rows}x{cols}"), program));
        Ok(())
    }

    fn reductions(&mut self, batch: usize, size: (usize, usize)) -> Result<()> {
        let (mut program, count) = (Program::new(self.dtype, batch), size.0 * size.1);
        // A quarter are zeros, and a quarter are tied at one magnitude.
        let tied = shaped(&mut program, size, |x| x.abs().less(0.25).choose(0.0, x.max(-0.5)))?;
        let ranks = [0, count / 2, count * 9 / 10, count - 1].map(Statistic::Ranked);
        let sizes =
            [Statistic::Mean, Statistic::MeanSquare, Statistic::Peak].into_iter().chain(ranks);
        let negative = shaped(&mut program, size, |x| x - 2.0)?;
        let signed =
            [Statistic::Least, Statistic::Greatest, Statistic::Median, Statistic::UpperMedian];
        let signed =
            signed.into_iter().flat_map(|statistic| [(statistic, tied), (statistic, negative)]);
        for (statistic, input) in sizes.map(|statistic| (statistic, tied)).chain(signed) {
            let output = program.output(1).plane(0, 1, 1);
            program.push(Reduce::new(statistic, input, output))?;
        }
        for (share, input) in [(0.0, negative), (0.002, negative), (0.3, negative), (0.01, tied)] {
            let output = program.output(2).plane(0, 1, 2);
            program.push(Reduce::new(
                Statistic::Bulk(robust::rank(count, share)),
                input,
                output,
            ))?;
        }
        self.all.push((format!("reductions of {batch}x{size:?}"), program));
        Ok(())
    }

    /// On a GPU, each digit is then decided in a launch of its own.
    fn median_of_many_parts(&mut self) -> Result<()> {
        let mut program = Program::new(self.dtype, 1);
        let (input, output) =
            (program.input(730 * 731).plane(0, 730, 731), program.output(1).plane(0, 1, 1));
        program.push(Reduce::new(Statistic::UpperMedian, input, output))?;
        self.all.push(("reductions of many parts".into(), program));
        Ok(())
    }

    fn hysteresis(&mut self, batch: usize, size: (usize, usize)) -> Result<()> {
        let mut program = Program::new(self.dtype, batch);
        // At two samples in five, groups are long and winding but do not yet fill the plane.
        let strong = if size.0 > 100 { 0.998_046_875 } else { 0.75 };
        let grades = shaped(&mut program, size, |x| {
            x.less(strong).choose(Expr::from(0.1875).less(&x), 2.0)
        })?;
        let output = program.output(size.0 * size.1).plane(0, size.0, size.1);
        program.push(Hysteresis::new(grades, output))?;
        self.all.push((format!("hysteresis of {batch}x{size:?}"), program));
        Ok(())
    }

    fn pixels(
        &mut self,
        batch: usize,
        size: (usize, usize),
        channels: usize,
        bytes: usize,
    ) -> Result<()> {
        let (mut program, samples) = (Program::new(self.dtype, batch), size.0 * size.1);
        let words = (samples * channels * bytes).div_ceil(4) + 1;
        let packed = program.input_of(DType::I32, words).plane(0, 1, words);
        let planes =
            (0..channels).map(|_| program.output(samples).plane(0, size.0, size.1)).collect();
        program.push(Pixels::new(Direction::Split, bytes, packed, planes))?;

        let past_white = f64::from(2 << (8 * bytes));
        let planes = (0..channels)
            .map(|_| shaped(&mut program, size, |x| x * past_white))
            .collect::<Result<_>>()?;
        let packed = program.output_of(DType::I32, words).plane(0, 1, words);
        program.push(Pixels::new(Direction::Merge, bytes, packed, planes))?;
        self.all
            .push((format!("pixels of {batch}x{size:?} with {channels}x{bytes} bytes"), program));
        Ok(())
    }
}
