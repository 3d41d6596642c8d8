//! Signals and volumes.

use subband_backend::op::{AxisBank, Direction};
use subband_backend::{Layout, Result};
use subband_signal::Extension;
use subband_transforms::{Dwt, Swt, axes};

use super::Cases;

impl Cases {
    pub(super) fn axes(&mut self) -> Result<()> {
        for &mode in Extension::ALL {
            let dwt = Dwt::new("db2".parse()?, 2).with_mode(mode);
            for shape in [(1, 1, 1), (2, 3, 5), (1, 2, 2307)] {
                self.add(dwt.clone().with_dims(1), shape)?;
            }
            // The second has several tiles each way, and runs along the depth.
            for shape in [(2, 1, 2, 3), (1, 9, 37, 70)] {
                self.add(dwt.clone().with_dims(3), shape)?;
            }
        }
        let wrapped = |name: &str| {
            Ok::<_, subband_backend::Error>(
                Dwt::new(name.parse()?, 1).with_mode(Extension::Periodization),
            )
        };
        self.add(wrapped("haar")?.with_dims(3), (2, 6, 20, 132))?;
        self.add(wrapped("bior4.4")?.with_dims(3), (23, 50, 66))?;
        // These are the longest filters that a GPU takes in one pass, and the next.
        self.add(wrapped("db10")?.with_dims(3), (4, 5, 67))?;
        self.add(wrapped("db11")?.with_dims(3), (41, 3, 4))?;
        self.add(wrapped("db11")?.with_dims(1), (2, 100))?;
        self.add(Swt::new("db2".parse()?, 7).with_dims(1), (3, 101))?;
        self.add(Swt::new("haar".parse()?, 4).with_dims(3), (2, 19, 3, 21))?;
        self.add(
            Swt::new("haar".parse()?, 1).with_mode(Extension::Symmetric).with_dims(3),
            (3, 2, 5),
        )?;

        for mode in [Extension::Symmetric, Extension::Periodization] {
            let layout =
                Layout::new(Dwt::new("db2".parse()?, 1).with_mode(mode).with_dims(3), (7, 6, 35))?;
            for direction in [Direction::Split, Direction::Merge] {
                self.all.push((
                    format!("adjoint of {direction:?} {layout:?}"),
                    layout.adjoint_program(direction, self.dtype)?,
                ));
            }
        }
        self.bare_axes()
    }

    /// An odd number of taps, bands that are longer than the filters fill, and narrow and wide inner axes.
    fn bare_axes(&mut self) -> Result<()> {
        let dilated =
            AxisBank::dilated(vec![vec![0.5, -0.25, 0.125]], -7, 3, Extension::Antireflect);
        let mut halving = AxisBank::dilated(
            vec![vec![0.5, -0.25, 0.125], vec![0.25, 0.0, -1.0]],
            1,
            1,
            Extension::Periodic,
        );
        halving.stride = 2;
        for (bank, band_len) in [(dilated, 804), (halving, 403)] {
            for shape in [[2, 801, 3], [1, 31, 1100]] {
                for direction in [Direction::Split, Direction::Merge] {
                    let program = axes::program(
                        self.dtype,
                        direction,
                        bank.clone(),
                        shape,
                        band_len.min(shape[1] + 3),
                    )?;
                    self.all.push((
                        format!("axial {direction:?} of {shape:?} with stride {}", bank.stride),
                        program,
                    ));
                }
            }
        }
        Ok(())
    }
}
