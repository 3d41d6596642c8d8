//! Transforms from file to file, of which no rank holds more than a strip.

use std::path::Path;

use subband::backend::op::Direction;
use subband::backend::partition::Share;
use subband::io::{self, CoefficientFile, RowReader, Spool};
use subband::{Device, Element, Error, Layout, Result, Transform};

use crate::Cluster;

impl Cluster {
    /// Transforms an `.npy` picture into a coefficient file, in `T`. Every rank reads its own rows, and rank 0 writes.
    pub fn forward_file<T: Element>(
        &mut self,
        device: &Device,
        transform: impl Transform,
        input: impl AsRef<Path>,
        output: impl AsRef<Path>,
    ) -> Result<()> {
        let opened = RowReader::picture(input.as_ref(), false)
            .ok_or_else(|| no_rows(input.as_ref(), "a whole .npy picture"));
        let (reader, shape, origin) = self.agree(opened)?;
        let layout = self.agree(Layout::new(transform, shape))?;
        let spool = self.leads().then(|| Spool::of_bands(output.as_ref(), &layout, T::DTYPE));
        let spool = self.agree(spool.transpose())?;
        let share = Share::new(device, &layout, Direction::Split, T::DTYPE);
        let (extent, _) = self.run(Ok(io::between(share, Some(&reader), spool.as_ref())))?;
        self.agree(spool.map_or(Ok(()), |spool| spool.finish_bands(&layout, origin, extent)))
    }

    /// Turns a coefficient file that is not compressed into an `.npy` picture, in `T`.
    pub fn inverse_file<T: Element>(
        &mut self,
        device: &Device,
        input: impl AsRef<Path>,
        output: impl AsRef<Path>,
    ) -> Result<()> {
        let mut file = self.agree(CoefficientFile::open(&input))?;
        let reader = RowReader::bands(input.as_ref())
            .ok_or_else(|| no_rows(input.as_ref(), "saved without compression"));
        let (reader, layout) = (self.agree(reader)?, file.layout().clone());
        let spool = self.leads().then(|| {
            file.verify()
                .and_then(|()| Spool::of_picture(output.as_ref(), layout.shape(), T::DTYPE))
        });
        let spool = self.agree(spool.transpose())?;
        let share = Share::new(device, &layout, Direction::Merge, T::DTYPE);
        self.run(Ok(io::between(share, Some(&reader), spool.as_ref())))?;
        self.agree(spool.map_or(Ok(()), |spool| spool.finish_picture(&file.origin())))
    }
}

fn no_rows(path: &Path, needed: &str) -> Error {
    Error::file(path, format!("to be read by rows, it must be {needed}, with any pages in C order"))
}
