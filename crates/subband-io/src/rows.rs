//! Reads some rows of an array that is too large to hold. It is for subband's own crates.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use subband_backend::partition::Rows;
use subband_backend::{Band, DType, Element, Result, Shape};

use crate::formats::npy::Header;
use crate::fs::file::{self, Fault};
use crate::picture::decode::luma;
use crate::{Channels, CoefficientFile, Origin};

/// The samples that are converted at once.
const CHUNK: usize = 1 << 20;

/// An array that lies in a file as it is.
pub(crate) struct Stored {
    pub header: Header,
    /// Where its data starts.
    pub offset: u64,
}

/// An `.npy` picture, or the bands of a coefficient file that is not compressed.
pub struct RowReader {
    path: PathBuf,
    file: File,
    arrays: HashMap<Option<Band>, Stored>,
    /// Whether a picture's last axis is its colours, and whether they become gray.
    colour: bool,
    gray: bool,
}

impl RowReader {
    /// With the picture's shape and origin. None if it can only be read whole, or not at all.
    pub fn picture(path: &Path, gray: bool) -> Option<(Self, Shape, Origin)> {
        let (mut reader, length): (BufReader<File>, _) = file::open(path).ok()?;
        let header = Header::read(&mut reader).ok()?;
        let (channels, offset) = (header.channels().ok()?, reader.stream_position().ok()?);
        let colour = channels == Channels::Rgb;
        if offset + header.bytes().ok()? > length || (channels == Channels::Stack && header.fortran)
        {
            return None;
        }
        let (shape, channels) = match header.dims[..] {
            [rows, cols, 3] if gray => ((rows, cols).into(), Channels::Gray),
            [rows, cols, 3] => ((3, rows, cols).into(), channels),
            // Four axes are read whole.
            ref dims => (Shape::from_dims(dims).ok()?, channels),
        };
        let origin = Origin::new(header.sample_type, channels);
        let arrays = HashMap::from([(None, Stored { header, offset })]);
        Some((
            Self {
                path: path.to_owned(),
                file: reader.into_inner(),
                arrays,
                colour,
                gray: gray && colour,
            },
            shape,
            origin,
        ))
    }

    /// None if a band can only be read whole. It tests no checksum: see [`CoefficientFile::verify`].
    pub fn bands(path: &Path) -> Option<Self> {
        let arrays = CoefficientFile::open(path).ok()?.stored_bands()?;
        Some(Self {
            path: path.to_owned(),
            file: File::open(path).ok()?,
            arrays,
            colour: false,
            gray: false,
        })
    }

    /// Fills `bytes` with `rows` as `dtype`, and returns the least and the greatest of the file's samples.
    pub(crate) fn read(&self, rows: &Rows, dtype: DType, bytes: &mut [u8]) -> Result<[f64; 2]> {
        file::about(&self.path, || {
            let result = match dtype {
                DType::F32 => self.convert::<f32>(rows, bytemuck::cast_slice_mut(bytes)),
                DType::I32 => self.convert::<i32>(rows, bytemuck::cast_slice_mut(bytes)),
                _ => self.convert::<f64>(rows, bytemuck::cast_slice_mut(bytes)),
            };
            result.map_err(|fault| match rows.band {
                Some(band) => format!("array '{band}': {fault}").into(),
                None => fault,
            })
        })
    }

    fn convert<T: Element>(&self, wanted: &Rows, samples: &mut [T]) -> Result<[f64; 2], Fault> {
        let array = self.arrays.get(&wanted.band).ok_or("it changed while it was read")?;
        let (cols, mut extent) =
            (samples.len() / wanted.rows.len(), [f64::INFINITY, f64::NEG_INFINITY]);
        let (step, narrow) =
            (CHUNK.div_ceil(cols), array.header.sample_type.precision() == DType::F32);
        for (first, samples) in
            wanted.rows.clone().step_by(step).zip(samples.chunks_mut(step * cols))
        {
            let count = samples.len();
            let planes = self.planes(array, wanted.item, first, count / cols)?;
            let own = if self.colour && !self.gray { wanted.item * count } else { 0 };
            let kept = &planes[own..][..if self.gray { 3 * count } else { count }];
            extent = kept.iter().fold(extent, |[least, most], &x| [least.min(x), most.max(x)]);
            for (at, to) in samples.iter_mut().enumerate() {
                let mut sample = kept[at];
                if self.gray {
                    sample = luma([0, 1, 2].map(|plane| kept[plane * count + at]));
                    sample = if narrow { f64::from(sample as f32) } else { sample };
                }
                *to = T::from_f64(sample);
                let whole = T::DTYPE != DType::I32 || (*to).into() == sample;
                if !(whole && to.is_finite()) {
                    let what = if whole {
                        format!("finite in {}", T::DTYPE)
                    } else {
                        "a 32-bit integer".into()
                    };
                    let (item, row, col) = (wanted.item, first + at / cols, at % cols);
                    return Err(format!("the sample at plane {item}, row {row}, column {col} is {sample:?}, which is not {what}").into());
                }
            }
        }
        Ok(extent)
    }

    /// `count` rows from `first` on: of every colour, or else of page `item`.
    fn planes(
        &self,
        array: &Stored,
        item: usize,
        first: usize,
        count: usize,
    ) -> Result<Vec<f64>, Fault> {
        let (mut header, size) = (array.header.clone(), array.header.sample_type.bytes());
        let paged = header.dims.len() == 3 && !self.colour;
        let skipped = if paged { item * header.dims[1] * header.dims[2] } else { 0 };
        header.dims.drain(..usize::from(paged));
        // In Fortran order, each column holds a piece of the rows.
        let (rows, others) = (header.dims[0], header.dims[1..].iter().product());
        let (pieces, line) = if header.fortran { (others, 1) } else { (1, others) };
        let mut data = file::zeros::<u8>(others * count * size)?;
        for (piece, bytes) in (0..pieces).zip(data.chunks_exact_mut(count * line * size)) {
            let start = skipped + (piece * rows + first) * line;
            (&self.file).seek(SeekFrom::Start(array.offset + start as u64 * size as u64))?;
            (&self.file).read_exact(bytes)?;
        }
        header.dims[0] = count;
        header.to_native(&mut data);
        let mut planes = file::room_for(others * count)?;
        header.raw(&data, true).unpack(&mut planes).map(|()| planes)
    }
}
