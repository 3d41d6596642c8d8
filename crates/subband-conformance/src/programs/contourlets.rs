//! The contourlet transform and its halves, and their ops as no transform uses them.

use subband_backend::op::{Direction, Resize, Separable};
use subband_backend::{Program, Result};
use subband_signal::{Bank, Boundary, DirectionalFilter, PyramidFilter};
use subband_transforms::{Contourlet, DirectionalBank, Pyramid};

use super::Cases;

/// The toolbox's twisted tori take every path that the ordinary one does, and more.
fn toolbox_bank(depth: usize, filter: DirectionalFilter) -> DirectionalBank {
    DirectionalBank::new(depth).with_filter(filter).with_boundary(Boundary::Toolbox)
}

impl Cases {
    pub(super) fn contourlets(&mut self) -> Result<()> {
        use DirectionalFilter::{Cdf53, Cdf97, Haar, Pkva, Pkva6, Pkva8};
        // Filters longer than the image, widths that are not multiples of 4, and several strips.
        for &filter in PyramidFilter::ALL {
            for shape in [(1, 1, 1), (2, 6, 10), (1, 36, 536)] {
                self.add(Pyramid::new(2).with_filter(filter), shape)?;
                self.add(Contourlet::new([0]).with_pyramid(filter), shape)?;
            }
        }
        for &filter in DirectionalFilter::ALL {
            let bank = |depth| toolbox_bank(depth, filter);
            for (depth, shape) in [
                (1, (1, 1, 1)),
                (1, (2, 10, 14)),
                (2, (1, 3, 17)),
                (4, (1, 8, 8)),
                (3, (3, 20, 12)),
                (5, (1, 48, 80)),
            ] {
                self.add(bank(depth), shape)?;
            }
            self.add(bank(4).with_boundary(Boundary::Periodic), (40, 24))?;
        }
        // Large enough for tiles that no cut of the torus crosses.
        for (filter, depth, shape) in [
            (Pkva, 3, (200, 328)),
            (Pkva6, 4, (448, 304)),
            (Cdf97, 4, (296, 424)),
            (Haar, 3, (256, 256)),
            (Cdf53, 1, (130, 210)),
        ] {
            self.add(toolbox_bank(depth, filter), shape)?;
        }
        self.add(DirectionalBank::new(2).with_filter(Pkva6), (146, 202))?;
        self.add(DirectionalBank::new(4), (296, 424))?;
        // Two levels in one pass need bands of 128 columns, and move vectors only if the rows are aligned.
        for (filter, depth, shape) in [
            (Pkva, 2, (1, 12, 254)),
            (Pkva, 2, (1, 12, 256)),
            (Pkva, 4, (1, 8, 1016)),
            (Pkva, 4, (1, 40, 1312)),
            (Pkva6, 4, (2, 8, 1032)),
            (Pkva8, 3, (1, 20, 260)),
        ] {
            self.add(DirectionalBank::new(depth).with_filter(filter), shape)?;
        }
        self.add(toolbox_bank(6, Pkva8), (64, 96))?;
        self.add(toolbox_bank(6, Cdf53), (160, 96))?;
        // Every way that a pyramid step is fused with lifting.
        for (pyramid, directional) in [
            (PyramidFilter::Cdf53, Cdf97),
            (PyramidFilter::Cdf97, Cdf97),
            (PyramidFilter::Burt, Cdf53),
        ] {
            let contourlet = |depths: &[usize]| {
                Contourlet::new(depths).with_pyramid(pyramid).with_directional(directional)
            };
            for shape in [
                (1, 2, 2),
                (2, 30, 30),
                (1, 232, 232),
                (1, 20, 248),
                (1, 118, 14),
                (1, 308, 520),
                (2, 266, 130),
            ] {
                self.add(contourlet(&[2]).with_boundary(Boundary::Toolbox), shape)?;
            }
            self.add(contourlet(&[3, 2]), (24, 1100))?;
        }
        self.add(Contourlet::default(), (3, 37, 53))?;
        self.add(Contourlet::default().with_boundary(Boundary::Toolbox), (72, 72))?;
        self.add(Contourlet::new([1, 0, 3]).with_directional(Pkva6), (150, 7, 5))?;
        self.bare_ops()
    }

    /// Lopsided filters, and planes at odd offsets.
    fn bare_ops(&mut self) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(1);
        for (channels, taps, first) in [(1, 1, 0), (1, 4, 3), (2, 2, 0), (2, 7, -6)] {
            for direction in [Direction::Split, Direction::Merge] {
                let filters = (0..channels)
                    .map(|_| (0..taps).map(|_| random.f64() - 0.5).collect())
                    .collect();
                let mut program = Program::new(self.dtype, 2);
                let sizes = vec![(9, 131); channels * channels];
                let (image, bands) = if direction == Direction::Split {
                    let low = program.output(9 * 131).planes(&sizes[..1]);
                    let details = if channels == 2 {
                        program.output(3 * 9 * 131).planes(&sizes[1..])
                    } else {
                        Vec::new()
                    };
                    (program.input(5001).plane(3, 18, 262), [low, details].concat())
                } else {
                    let low = program.input(5001).plane(5, 9, 131);
                    let details = if channels == 2 {
                        program.input(5001).planes(&sizes[1..])
                    } else {
                        Vec::new()
                    };
                    (program.output(18 * 262).plane(0, 18, 262), [vec![low], details].concat())
                };
                program.push(Separable::new(
                    direction,
                    Bank::new(filters, first)?,
                    image,
                    bands,
                ))?;
                self.all.push((
                    format!("separable {direction:?} {channels}x{taps} from {first}"),
                    program,
                ));
            }
        }
        // Pyramid steps just within and just beyond what a GPU fuses.
        for reaches in [[0, 0], [3, 2], [2, 5], [6, 1]] {
            let [down, up] = reaches.map(|reach: i32| {
                Bank::new(
                    vec![(-reach..=reach).map(|n| 1.0 / f64::from(2 + n.abs())).collect()],
                    -reach,
                )
            });
            let mut program = Program::new(self.dtype, 1);
            let image = program.input(12 * 260).plane(0, 12, 260);
            let (coarse, detail) = (
                program.output(6 * 130).plane(0, 6, 130),
                program.output(12 * 260).plane(0, 12, 260),
            );
            program.push(Separable::new(Direction::Split, down?, image, vec![coarse]))?;
            program.push(
                Separable::new(Direction::Merge, up?, detail, vec![coarse]).onto(image, -1.0),
            )?;
            self.all.push((format!("pyramid step that reaches {reaches:?}"), program));
        }
        for (rows, cols) in [(1, 1), (2, 700), (41, 3)] {
            let mut program = Program::new(self.dtype, 2);
            let op = Resize::new(
                program.input(30).plane(1, 4, 7),
                program.output(rows * cols).plane(0, rows, cols),
            );
            program.push(op)?;
            self.all.push((format!("resize to {rows}x{cols}"), program));
        }
        Ok(())
    }
}
