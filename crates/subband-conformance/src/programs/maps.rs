//! Many small images, which one kernel takes through a whole transform.

use subband_backend::op::Direction;
use subband_backend::{Layout, Result};
use subband_signal::{Boundary, DirectionalFilter, Extension, PyramidFilter};
use subband_transforms::{Atrous, Contourlet, DirectionalBank, Dwt, Nsct, Swt};

use super::Cases;

impl Cases {
    pub(super) fn maps(&mut self) -> Result<()> {
        let haar = DirectionalFilter::Haar;
        let toolbox = Contourlet::new([3])
            .with_pyramid(PyramidFilter::Cdf53)
            .with_directional(DirectionalFilter::Cdf97)
            .with_boundary(Boundary::Toolbox);
        // Only the batch of 64 fills its last group of images.
        let smooth = Dwt::new("db2".parse()?, 2).with_mode(Extension::Smooth);
        for layout in [Layout::new(smooth, (67, 7, 10))?, Layout::new(Atrous::new(1), (65, 6, 5))?]
        {
            for (name, of) in [("forward", Direction::Split), ("inverse", Direction::Merge)] {
                let adjoint = layout.adjoint_program(of, self.dtype)?;
                self.all.push((format!("maps: adjoint of {name} {layout:?}"), adjoint));
            }
            self.add_maps(&layout)?;
        }
        for layout in [
            Layout::new(Dwt::new("haar".parse()?, 1), (64, 1, 1))?,
            Layout::new(Dwt::new("haar".parse()?, 1), (63, 1, 1))?,
            // Its lines are cut into pieces, and the next one is too large.
            Layout::new(Dwt::new("haar".parse()?, 1), (65, 3, 88))?,
            Layout::new(Dwt::new("haar".parse()?, 1), (65, 3, 89))?,
            Layout::new(Dwt::new("db2".parse()?, 1), (65, 36, 37))?,
            Layout::new(Dwt::new("db3".parse()?, 2).with_dims(1), (65, 1, 41))?,
            Layout::new(Swt::new("db2".parse()?, 1).with_mode(Extension::Symmetric), (65, 3, 6))?,
            Layout::new(toolbox, (65, 7, 14))?,
            Layout::new(Contourlet::new([3]), (65, 7, 7))?,
            Layout::new(Nsct::new([1]), (65, 4, 5))?,
            // Its pyramid has more values than one tree may.
            Layout::new(Nsct::new([4, 0, 1, 0, 2, 0]), (67, 7, 12))?,
            // Only a GPU takes so long a side through its spectrum.
            Layout::new(Nsct::new([2]), (65, 1, 64))?,
            Layout::new(Nsct::new([2]), (65, 30, 2))?,
            Layout::new(DirectionalBank::new(4).with_filter(haar), (65, 8, 24))?,
        ] {
            self.add_maps(&layout)?;
        }
        for shape in [(65, 5, 6), (2, 5, 300)] {
            let stacked = Layout::new(Dwt::new("db2".parse()?, 1), shape)?;
            for direction in [Direction::Split, Direction::Merge] {
                let program = stacked.stacked_program(direction, self.dtype)?;
                self.all.push((format!("maps: stacked {direction:?} {stacked:?}"), program));
            }
        }
        Ok(())
    }

    fn add_maps(&mut self, layout: &Layout) -> Result<()> {
        self.all.push((format!("maps: forward {layout:?}"), layout.forward_program(self.dtype)?));
        self.all.push((format!("maps: inverse {layout:?}"), layout.inverse_program(self.dtype)?));
        Ok(())
    }
}
