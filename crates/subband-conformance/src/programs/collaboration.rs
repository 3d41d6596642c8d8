//! The default denoiser with its estimate, on noise that is correlated and grows with the brightness.

use subband_apps::{CollaborativePreset, Denoiser};
use subband_backend::op::{Expr, Map};
use subband_backend::{Channels, Operator, Origin, Program, Result, SampleType};
use subband_signal::Axis;

use super::Cases;

impl Cases {
    /// The sizes have several tiles across and down, a last reference that is moved inside, and sides that need padding.
    pub(super) fn collaboration(&mut self) -> Result<()> {
        use CollaborativePreset::{Default, Fast};
        for (preset, sigma, planes, batch, [depth, height, width]) in [
            (Default, None, 1, 1, [1, 59, 141]),
            (Fast, None, 3, 2, [1, 64, 73]),
            (Default, Some(1.0), 3, 2, [1, 17, 5]),
            (Fast, Some(1.0), 1, 3, [1, 16, 300]),
            (Default, None, 1, 1, [26, 14, 39]),
            (Fast, Some(1.0), 3, 2, [5, 29, 9]),
        ] {
            let mut program = Program::new(self.dtype, batch);
            let (rows, cols) = if depth > 1 { (depth, height * width) } else { (height, width) };
            program.set_slice((depth > 1).then_some((height, width)));
            let random =
                program.input(planes * rows * cols).plane(0, rows, cols).and_following(planes);
            let level = (Expr::index(Axis::Row)
                + Expr::index(Axis::Column) * (width as f64 / cols as f64))
                * 0.4
                + 8.0;
            let noisy = random.into_iter().map(|plane| {
                let blurred =
                    [[0, 0], [0, 1], [1, 0], [1, 1]].map(|offset| Expr::near(plane, offset));
                blurred.into_iter().fold(Expr::from(plane), |a, b| a + b) * level.sqrt() * 0.12
                    + &level
            });
            let picture = program.temporary_planes(&vec![(rows, cols); planes]);
            program.push(Map::new(picture.iter().copied().zip(noisy)))?;
            let mut denoiser = Denoiser::default();
            (denoiser.preset, denoiser.sigma) = (Some(preset), sigma);
            denoiser.dims = (depth > 1).then_some(3);
            let operator = denoiser
                .operator(&Origin::new(SampleType::Float32, Channels::of(planes == 3, 1)))?;
            let output = program.output(planes * rows * cols).plane(0, rows, cols);
            operator.reporting().apply(&mut program, picture[0], output)?;
            self.all.push((
                format!("collaborative {preset} with sigma {sigma:?} on {planes}x{depth}x{height}x{width}"),
                program,
            ));
        }
        Ok(())
    }
}
