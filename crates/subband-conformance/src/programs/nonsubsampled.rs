//! Polynomials of skewed stencils, and the adjoints of transforms.

use subband_backend::op::{Branch, Direction, Polynomial};
use subband_backend::{Layout, Program, Result};
use subband_signal::{DirectionalFilter, Extension, PyramidFilter};
use subband_transforms::{Atrous, Contourlet, Dwt, Nsct, NsctDirectional, NsctPyramid, Swt};

use super::Cases;

impl Cases {
    pub(super) fn nonsubsampled(&mut self) -> Result<()> {
        self.add(Nsct::new([4, 0]).with_tree(subband_transforms::NsctTree::Toolbox), (2, 5, 9))?;
        self.add(Nsct::new([0; 9]).with_pyramid(NsctPyramid::Pyrexc), (1, 1))?;
        // A split in one pass needs 32 columns, a dilation of at most 8, and an axis along the rows.
        self.add(Nsct::new([2]), (9, 31))?;
        self.add(Nsct::new([2]), (9, 32))?;
        self.add(Nsct::new([4, 0, 0, 0, 0]), (13, 41))?;
        // It takes four scales at a time, and cuts wide images into strips.
        self.add(Nsct::new([1; 5]), (2, 17, 35))?;
        self.add(Nsct::new([2]), (15, 709))?;
        self.add(Nsct::new([3]).with_directional(NsctDirectional::Pkva), (25, 263))?;
        // Some blocks of these meet no border.
        self.skewed(
            Direction::Split,
            Extension::Periodic,
            &[[[1, -1], [1, 1]], [[2, 1], [0, -3]]],
        )?;
        self.skewed(Direction::Merge, Extension::Symmetric, &[[[2, 0], [0, 2]]])?;

        let short = Contourlet::new([2, 0])
            .with_pyramid(PyramidFilter::Cdf53)
            .with_directional(DirectionalFilter::Cdf97)
            .with_boundary(subband_signal::Boundary::Toolbox);
        for layout in [
            Layout::new(short, (2, 21, 38))?,
            Layout::new(Contourlet::new([3]), (24, 40))?,
            Layout::new(Contourlet::new([4]), (8, 1024))?,
            Layout::new(Nsct::new([3]), (17, 45))?,
            Layout::new(Nsct::new([2]).with_directional(NsctDirectional::Pkva), (23, 33))?,
            Layout::new(Dwt::new("db3".parse()?, 2).with_mode(Extension::Smooth), (2, 19, 300))?,
            Layout::new(Dwt::new("db2".parse()?, 2).with_mode(Extension::Periodization), (10, 7))?,
            Layout::new(Swt::new("db2".parse()?, 1).with_mode(Extension::Symmetric), (3, 11))?,
            Layout::new(Atrous::new(3), (2, 9, 33))?,
        ] {
            self.all.push((
                format!("adjoint of forward {layout:?}"),
                layout.forward_program(self.dtype)?.adjoint()?,
            ));
            self.all.push((
                format!("adjoint of inverse {layout:?}"),
                layout.inverse_program(self.dtype)?.adjoint()?,
            ));
        }
        Ok(())
    }

    fn skewed(
        &mut self,
        direction: Direction,
        extension: Extension,
        axes: &[[[i64; 2]; 2]],
    ) -> Result<()> {
        let (mut program, size, count) = (Program::new(self.dtype, 2), (131, 403), axes.len());
        let [parents, children] =
            [(count, Direction::Split), (2 * count, Direction::Merge)].map(|(planes, read)| {
                let samples = planes * size.0 * size.1;
                if direction == read { program.input(samples) } else { program.output(samples) }
                    .planes(&vec![size; planes])
            });
        let branch = |(n, &[p, q]): (usize, &[[i64; 2]; 2])| {
            Branch::new(parents[n], [children[2 * n], children[2 * n + 1]], p, q)
        };
        let quadrant = match direction {
            Direction::Split => {
                vec![vec![0.0, -0.2, 0.0], vec![0.3, 0.0, 0.1], vec![0.0, 0.05, 0.0]]
            }
            Direction::Merge => vec![vec![0.4, -0.2], vec![0.3, 0.1]],
        };
        let branches = axes.iter().enumerate().map(branch).collect();
        program.push(
            Polynomial::new(direction, quadrant, [vec![0.5, -1.0, 0.3], vec![0.2, 0.7]], branches)
                .extended(extension),
        )?;
        self.all.push((format!("polynomial {direction:?} of a large image"), program));
        Ok(())
    }
}
