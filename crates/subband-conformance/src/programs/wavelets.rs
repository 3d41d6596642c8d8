//! The wavelet transforms, and their ops as no transform uses them.

use subband_backend::op::{Direction, Separable, Stationary, Stencil};
use subband_backend::{DType, Program, Result};
use subband_signal::{Bank, Extension};
use subband_transforms::{Atrous, Dwt, ReversibleDwt, Swt};

use super::Cases;

impl Cases {
    pub(super) fn wavelets(&mut self) -> Result<()> {
        for &mode in Extension::ALL {
            for shape in [(1, 1, 1), (1, 2, 3), (2, 13, 1), (1, 45, 761)] {
                self.add(Dwt::new("db3".parse()?, 2).with_mode(mode), shape)?;
            }
        }
        // Three levels of two taps are one kernel, unless the size forbids it.
        for (levels, shape) in [
            (3, (1, 8, 8)),
            (4, (2, 48, 400)),
            (7, (1, 64, 512)),
            (3, (1, 24, 20)),
            (3, (1, 23, 24)),
        ] {
            self.add(Dwt::new("haar".parse()?, levels), shape)?;
        }
        self.add(Dwt::new("db12".parse()?, 1).with_mode(Extension::Periodization), (20, 500))?;

        for (wavelet, levels, shape) in [
            ("haar", 7, (1, 1, 1)),
            ("haar", 7, (2, 70, 600)),
            ("bior2.2", 3, (1, 5, 3)),
            ("bior2.2", 3, (1, 150, 290)),
            ("db9", 4, (1, 3, 260)),
        ] {
            self.add(Swt::new(wavelet.parse()?, levels), shape)?;
        }
        self.add(Swt::new("haar".parse()?, 2).with_mode(Extension::Symmetric), (2, 3, 253))?;
        for (levels, shape) in
            [(16, (1, 1, 1)), (3, (1, 2, 2)), (3, (1, 9, 1)), (16, (2, 7, 12)), (4, (1, 141, 530))]
        {
            self.add(Atrous::new(levels), shape)?;
        }
        // It has one type, so it is listed once.
        if self.dtype == DType::F32 {
            self.dtype = DType::I32;
            for shape in [(1, 1, 1), (1, 1, 6), (2, 7, 1), (1, 2, 3), (2, 37, 531), (1, 200, 170)] {
                self.add(ReversibleDwt::new(3), shape)?;
            }
            self.dtype = DType::F32;
        }
        self.kept_lowpass()?;
        self.bare_filters()
    }

    /// Two levels that must not be fused, since the lowpass between them is part of an output.
    fn kept_lowpass(&mut self) -> Result<()> {
        let mut program = Program::new(self.dtype, 1);
        let band =
            |plane| (plane, [(); 2].map(|()| Stencil::new([0.5, 0.25], 0, 1, Extension::Periodic)));
        let (image, fine) =
            (program.input(64).plane(0, 8, 8), program.output(128).planes(&[(8, 8); 2]));
        let coarse = program.output(64).plane(0, 8, 8);
        program.push(Stationary::new(
            Direction::Split,
            image,
            vec![band(fine[0]), band(fine[1])],
        ))?;
        program.push(Stationary::new(Direction::Split, fine[0], vec![band(coarse)]))?;
        self.all.push(("stationary levels with a kept lowpass".into(), program));
        Ok(())
    }

    /// Every extension, results that reach far past their source, and dilations that are not powers of two.
    fn bare_filters(&mut self) -> Result<()> {
        for &extension in Extension::ALL.iter().filter(|extension| extension.copies()) {
            let stencil =
                |taps: &[f64], first, step| Stencil::new(taps, first, step, extension).ignoring(1);
            let stencils = [
                [stencil(&[0.5, -0.25, 0.125], -7, 3), stencil(&[0.25, 0.0, -0.5], 2, 6)],
                [stencil(&[0.75], -4, 1), stencil(&[-0.5, 0.25], -40, 12)],
            ];
            for direction in [Direction::Split, Direction::Merge] {
                let mut program = Program::new(self.dtype, 2);
                let input = program.input(400);
                let (image, bands) = match direction {
                    Direction::Split => {
                        (input.plane(3, 5, 21), program.output(2 * 14 * 50).planes(&[(14, 50); 2]))
                    }
                    Direction::Merge => (
                        program.output(14 * 50).plane(0, 14, 50),
                        input.planes(&[(5, 21), (8, 33)]),
                    ),
                };
                let op = Stationary::new(
                    direction,
                    image,
                    bands.into_iter().zip(stencils.clone()).collect(),
                );
                program.push(if direction == Direction::Split { op } else { op.of_squares() })?;
                self.all.push((format!("stationary {direction:?} in mode {extension}"), program));
            }

            let mut program = Program::new(self.dtype, 1);
            let (band, base) =
                (program.input(12).plane(0, 3, 4), program.input(15 * 21).plane(0, 15, 21));
            let (bank, image) = (
                Bank::new(vec![vec![0.5, -1.0, 0.25]], 3)?,
                program.output(15 * 21).plane(0, 15, 21),
            );
            program.push(
                Separable::new(Direction::Merge, bank, image, vec![band])
                    .extended(extension)
                    .onto(base, 0.5),
            )?;
            self.all.push((format!("separable Merge in mode {extension}"), program));
        }
        Ok(())
    }
}
