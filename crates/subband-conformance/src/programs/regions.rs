//! The ops of superpixels and of diffusion.

use subband_backend::op::{Connect, Diffuse, Expr, Lab, LocalMeans, Map, Regional, Summary};
use subband_backend::{DType, Plane, Program, Result};
use subband_signal::Axis;

use super::Cases;
use super::analysis::shaped;

type Size = (usize, usize);

/// The colours of whole numbers that `formula` makes from random planes. One level in two is a tie.
fn colours(
    program: &mut Program,
    size: Size,
    channels: usize,
    smooth: bool,
    formula: impl Fn(Expr) -> Expr,
) -> Result<Vec<Plane>> {
    let (sizes, samples) = (vec![size; channels], channels * size.0 * size.1);
    let (noise, levels) =
        (program.input(samples).planes(&sizes), program.temporary(samples).planes(&sizes));
    let formulas = noise.into_iter().map(|plane| formula(plane.into()).floor());
    program.push(Map::new(levels.iter().copied().zip(formulas)))?;
    let ends = program.temporary_plane(1, 2);
    program.push(Map::new([(ends, Expr::index(Axis::Column).choose(310.0, -200.0))]))?;
    let output = program.output_of(DType::I32, samples).planes(&sizes);
    program.push(Lab::new(levels, ends, smooth, output.clone())).map(|()| output)
}

fn labels(program: &mut Program, dtype: DType, (rows, cols): Size) -> Plane {
    program.output_of(dtype, rows * cols).plane(0, rows, cols)
}

impl Cases {
    pub(super) fn regions(&mut self) -> Result<()> {
        for (size, channels, step, weight) in [
            ((1, 1), 1, 2, 1),
            ((3, 41), 3, 2, 1600),
            ((37, 2), 1, 3, 160),
            ((45, 301), 3, 7, 900),
            ((70, 139), 1, 32, 161),
            ((150, 19), 3, 256, 16),
        ] {
            self.superpixels(size, channels, step, weight)?;
        }
        self.winding_pieces((40, 67))?;
        self.checkerboard((90, 131))?;
        for size in [(1, 1), (2, 7), (9, 1), (70, 301)] {
            self.summaries(size)?;
            self.diffusion(size)?;
        }
        Ok(())
    }

    fn superpixels(
        &mut self,
        size: Size,
        channels: usize,
        step: usize,
        weight: usize,
    ) -> Result<()> {
        let mut program = Program::new(self.dtype, 2);
        let colours = colours(&mut program, size, channels, step % 2 == 1, |x| x * 512.0)?;
        let [clusters, regions] = [(); 2].map(|()| labels(&mut program, DType::I32, size));
        let means = LocalMeans::new(colours.clone(), step, weight, 3, clusters);
        let count = means.cells();
        program.push(means)?;
        program.push(Connect::new(clusters, count, colours, regions))?;
        self.all.push((format!("superpixels of {channels}x{size:?} every {step}"), program));
        Ok(())
    }

    /// Four labels at random, where the count promises small regions: far more rounds than a GPU expects.
    fn winding_pieces(&mut self, size: Size) -> Result<()> {
        let mut program = Program::new(self.dtype, 2);
        let few = colours(&mut program, size, 1, false, |x| (x * 2.0).floor() * 64.0)?[0];
        let (colours, regions) = (
            colours(&mut program, size, 3, false, |x| (x * 2.0).floor() * 128.0)?,
            labels(&mut program, self.dtype, size),
        );
        program.push(Connect::new(few, 700, colours, regions))?;
        self.all.push(("superpixels from winding pieces".into(), program));
        Ok(())
    }

    /// Every pixel is a piece and all regions start in one corner, so there are as many rounds as steps across.
    fn checkerboard(&mut self, size: Size) -> Result<()> {
        let mut program = Program::new(self.dtype, 2);
        let half = (Expr::index(Axis::Row) + Expr::index(Axis::Column)) / 2.0;
        let squares =
            colours(&mut program, size, 1, false, |_| (&half - half.floor()) * 8.0 - 200.0)?[0];
        let shades = colours(&mut program, size, 1, false, |x| x * 256.0)?;
        let regions = labels(&mut program, DType::I32, size);
        program.push(Connect::new(squares, 100, shades, regions))?;
        self.all.push(("superpixels from a checkerboard".into(), program));
        Ok(())
    }

    fn summaries(&mut self, size: Size) -> Result<()> {
        let mut program = Program::new(self.dtype, 2);
        let samples =
            shaped(&mut program, size, |x| (&x * 4.0).less(-3.875).choose(&x, x.abs() * 1024.0))?;
        // Runs down the columns, strays, labels past both ends, and in a small plane unused ones.
        let bands = (Expr::index(Axis::Row) + Expr::index(Axis::Column)) / 8.0;
        let labels = shaped(&mut program, size, |x| x.abs().less(0.75).choose(&bands, x * 64.0))?;
        for summary in [Summary::Total, Summary::Least] {
            let (table, output) =
                (program.temporary_plane(1, 60), program.output(60).plane(0, 1, 60));
            program.push(Regional::new(summary, samples, labels, table))?;
            // The ceiling would hide the errors of the rest.
            let formula = Expr::from(table).less(Regional::CEILING).choose(table, -1.0);
            program.push(Map::new([(
                output,
                formula / if summary == Summary::Total { 1024.0 } else { 1.0 },
            )]))?;
        }
        self.all.push((format!("regional summaries of {size:?}"), program));
        Ok(())
    }

    fn diffusion(&mut self, size: Size) -> Result<()> {
        let (mut program, samples) = (Program::new(self.dtype, 2), size.0 * size.1);
        let input = program.input(2 * samples + 1).plane(1, size.0, size.1).and_following(2);
        let level = shaped(&mut program, (1, 1), |x| x.abs() + 1.0)?;
        let output = program.output(2 * samples).planes(&[size; 2]);
        program.push(Diffuse::new(input, level, 0.6, 0.25, output))?;
        self.all.push((format!("diffusion of {size:?}"), program));
        Ok(())
    }
}
