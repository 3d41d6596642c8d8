//! Collects a result that is too large to hold, in any order. It is for subband's own crates.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use subband_backend::partition::{Rows, Share, Sink, Source};
use subband_backend::{Band, DType, Layout, Result, Shape};

use crate::coefficients::npz;
use crate::formats::npy;
use crate::fs::atomic;
use crate::fs::file::{self, Fault};
use crate::{Origin, RowReader};

/// The samples of each plane that are copied at once.
const CHUNK: usize = 1 << 18;

/// The rows so far, in a file with no name beside the output. Nothing is left of it if the process dies.
pub struct Spool {
    path: PathBuf,
    file: File,
    dtype: DType,
    /// Each array's first sample in the file, and its shape.
    arrays: HashMap<Option<Band>, (usize, Shape)>,
}

/// `share`, from `reader` to `spool`.
pub fn between<'a, 'b>(
    share: Share<'a, 'b>,
    reader: Option<&'a RowReader>,
    spool: Option<&'b Spool>,
) -> Share<'a, 'b> {
    let dtype = share.dtype;
    let source = reader
        .map(|reader| Source::Stored(Box::new(move |rows, bytes| reader.read(rows, dtype, bytes))));
    let sink =
        spool.map(|spool| Sink::Stored(Box::new(move |rows, bytes| spool.write(rows, bytes))));
    Share { source, sink, ..share }
}

impl Spool {
    /// For the coefficient file `path`.
    pub fn of_bands(path: &Path, layout: &Layout, dtype: DType) -> Result<Self> {
        let shapes = layout.bands().map(|band| Ok((Some(band), layout.band_shape(band)?)));
        Self::new(path, dtype, shapes.collect::<Result<_>>()?)
    }

    /// For the `.npy` file `path`.
    pub fn of_picture(path: &Path, shape: Shape, dtype: DType) -> Result<Self> {
        Self::new(path, dtype, vec![(None, shape)])
    }

    fn new(path: &Path, dtype: DType, shapes: Vec<(Option<Band>, Shape)>) -> Result<Self> {
        let (mut arrays, mut end) = (HashMap::new(), 0);
        for (band, shape) in shapes {
            arrays.insert(band, (end, shape));
            end += shape.dims().iter().product::<usize>();
        }
        let file = file::about(path, || Ok(tempfile::tempfile_in(atomic::folder_of(path)?)?))?;
        Ok(Self { path: path.to_owned(), file, dtype, arrays })
    }

    fn at(&self, band: Option<Band>, sample: usize) -> Result<&File, Fault> {
        let start = (self.arrays[&band].0 + sample) as u64 * self.dtype.bytes() as u64;
        (&self.file).seek(SeekFrom::Start(start))?;
        Ok(&self.file)
    }

    /// Stores `rows`, which must be finite.
    fn write(&self, rows: &Rows, bytes: &[u8]) -> Result<()> {
        file::about(&self.path, || {
            let finite = match self.dtype {
                DType::F32 => bytemuck::cast_slice(bytes)
                    .iter()
                    .fold(true, |all, x: &f32| all & x.is_finite()),
                DType::F64 => bytemuck::cast_slice(bytes)
                    .iter()
                    .fold(true, |all, x: &f64| all & x.is_finite()),
                _ => true,
            };
            if !finite {
                return Err(format!("the result overflowed {}", self.dtype).into());
            }
            let shape = self.arrays[&rows.band].1;
            Ok(self
                .at(rows.band, (rows.item * shape.rows() + rows.rows.start) * shape.cols())?
                .write_all(bytes)?)
        })
    }

    fn copy(&self, band: Option<Band>, mut writer: &mut dyn Write) -> Result<(), Fault> {
        let dims = self.arrays[&band].1.dims();
        npy::write_header(&mut writer, npy::kind(self.dtype), &dims)?;
        let bytes = dims.iter().product::<usize>() as u64 * self.dtype.bytes() as u64;
        let mut reader = std::io::BufReader::with_capacity(CHUNK, self.at(band, 0)?.take(bytes));
        if std::io::copy(&mut reader, writer)? < bytes {
            return Err("some of its rows were never computed".into());
        }
        Ok(())
    }

    /// Writes the coefficient file. `extent` is the picture's least and greatest sample.
    pub fn finish_bands(self, layout: &Layout, origin: Origin, extent: [f64; 2]) -> Result<()> {
        let origin = origin.with_extent(extent);
        npz::write(&self.path, layout, &origin, self.dtype, |band, writer| {
            self.copy(Some(band), writer)
        })
    }

    /// Writes the picture.
    pub fn finish_picture(self, origin: &Origin) -> Result<()> {
        let (shape, size) = (self.arrays[&None].1, self.dtype.bytes());
        atomic::replace(&self.path, |writer| {
            if !origin.channels().colours(shape.batch()) {
                return self.copy(None, writer);
            }
            npy::write_header(
                writer,
                npy::kind(self.dtype),
                &origin.channels().colour_dims(shape),
            )?;
            let pixels = shape.rows() * shape.cols();
            let chunks = |page| (0..pixels).step_by(CHUNK).map(move |first| (page, first));
            for (page, first) in (0..shape.batch() / 3).flat_map(chunks) {
                let bytes = size * CHUNK.min(pixels - first);
                let mut planes = [(); 3].map(|()| vec![0; bytes]);
                for (number, plane) in planes.iter_mut().enumerate() {
                    self.at(None, (3 * page + number) * pixels + first)?.read_exact(plane)?;
                }
                for at in (0..bytes).step_by(size) {
                    planes.iter().try_for_each(|plane| writer.write_all(&plane[at..at + size]))?;
                }
            }
            Ok(())
        })
    }
}
