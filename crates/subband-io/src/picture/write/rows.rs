//! Writes `.npy`, NIfTI and TIFF. Each is a header and then the plain samples, so rows can come in any order.

use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use subband_backend::{AxisKind, Description, Holes, Rows, Samples, Shape};

use super::tiff::Directories;
use crate::formats::encoder::Encoder;
use crate::formats::{nifti, npy};
use crate::fs::file::Fault;
use crate::{AtomicFile, SampleType};

/// About this many bytes of interleaved pixels are put in order at a time.
const BLOCK_BYTES: usize = 1 << 20;

pub(crate) struct RowWriter {
    file: AtomicFile,
    /// Where the samples start.
    start: u64,
    shape: Shape,
    /// The place of each plane among the file's.
    places: Vec<usize>,
    /// The planes whose samples lie side by side in each pixel.
    channels: usize,
    encoder: Encoder,
    room: Vec<u8>,
    clipped: usize,
    /// Integers cannot say where their holes are.
    holes: Option<Arc<Holes>>,
}

/// The place of each plane along `axes`, in a file that has them in this `order` from the slowest.
pub(super) fn places(axes: &[(AxisKind, usize)], order: &[usize]) -> Vec<usize> {
    let stride = |axis: usize| {
        let faster = order.iter().skip_while(|&&own| own != axis).skip(1);
        faster.map(|&own| axes[own].1).product::<usize>()
    };
    axes.iter().enumerate().fold(vec![0], |places, (axis, &(_, length))| {
        let stride = stride(axis);
        places.iter().flat_map(|place| (0..length).map(move |at| place + at * stride)).collect()
    })
}

impl RowWriter {
    fn new(
        file: AtomicFile,
        header: &[u8],
        (&Description { shape, ref origin, .. }, encoder): (&Description, Encoder),
        (places, channels): (Vec<usize>, usize),
    ) -> Result<Self, Fault> {
        let (start, bytes) =
            (header.len() as u64, shape.rows() * shape.cols() * encoder.sample_type.bytes());
        file.as_file().write_all(header)?;
        file.as_file().set_len(start + places.len() as u64 * bytes as u64)?;
        Ok(Self {
            file,
            start,
            shape,
            places,
            channels,
            encoder,
            room: Vec::new(),
            clipped: 0,
            holes: origin.holes().cloned(),
        })
    }

    pub fn npy(
        file: AtomicFile,
        description: &Description,
        encoder: Encoder,
    ) -> Result<Self, Fault> {
        let Description { shape, origin, .. } = description;
        let (pages, mut header) = (origin.pages(shape.batch()), Vec::new());
        let colour_dims = origin.channels().is_stack().then_some(pages).into_iter();
        let colour_dims = colour_dims.chain([shape.rows(), shape.cols(), 3]);
        let dims = match npy::volumes(origin.metadata()) {
            _ if pages < shape.batch() => colour_dims.collect(),
            // A last axis of 3 would be read as colours.
            Some([volumes, depth]) if volumes * depth == pages && shape.cols() != 3 => {
                vec![volumes, depth, shape.rows(), shape.cols()]
            }
            _ => shape.dims(),
        };
        npy::write_header(&mut header, encoder.sample_type, &dims)?;
        Self::new(
            file,
            &header,
            (description, encoder),
            ((0..shape.batch()).collect(), shape.batch() / pages),
        )
    }

    /// Colours of 8 bits stay colours, and others become its last axis.
    pub fn nifti(
        file: AtomicFile,
        description: &Description,
        encoder: Encoder,
    ) -> Result<Self, Fault> {
        let Description { shape, origin, .. } = description;
        let pages = origin.pages(shape.batch());
        let mut axes = origin.metadata().axes_of(pages);
        axes.extend((pages < shape.batch()).then_some((AxisKind::Sample, 3)));
        let rgb = pages < shape.batch() && encoder.sample_type == SampleType::Uint8;
        let order = nifti::plane_order(&axes[..axes.len() - usize::from(rgb)]);
        let lengths = order.iter().map(|axis| axis.map_or(1, |axis| axes[axis].1));
        let sides = Vec::from_iter([shape.cols(), shape.rows()].into_iter().chain(lengths));
        let header = nifti::header(&sides, origin.metadata(), &encoder, rgb)?;
        let order =
            Vec::from_iter(order.into_iter().rev().flatten().chain(rgb.then(|| axes.len() - 1)));
        Self::new(
            file,
            &header,
            (description, encoder),
            (places(&axes, &order), if rgb { 3 } else { 1 }),
        )
    }

    pub fn tiff(
        file: AtomicFile,
        description: &Description,
        encoder: Encoder,
        ome: bool,
    ) -> Result<Self, Fault> {
        let directories = Directories::of(description, &encoder, ome);
        let marker = encoder.marker.filter(|_| directories.mask.is_none());
        let encoder = Encoder { marker, ..encoder };
        let order = (directories.places.clone(), directories.interleaved_samples());
        let mut writer = Self::new(file, &directories.encoded()?, (description, encoder), order)?;
        if let Some(alpha) = description.origin.alpha() {
            // It is opaque at the top of the file's type.
            let top = |own: SampleType| if own.is_float() { 1.0 } else { own.limits()[1] };
            let slope = top(alpha.0.description()?.origin.sample_type()) / top(encoder.sample_type);
            writer.encoder = Encoder { line: [slope, 0.0], ..Encoder::new(encoder.sample_type) };
            subband_backend::scan(&*alpha.0, subband_backend::DType::F32, &mut |rows, samples| {
                let own = Rows::new(None, description.shape.batch(), rows.rows.clone());
                writer
                    .write(&own, samples)
                    .map_err(|fault| subband_backend::Error::Invalid(fault.to_string()))
            })?;
            writer.encoder = encoder;
        }
        Ok(writer)
    }

    /// The bytes of one plane's row, and the rows of a block.
    fn block(&self) -> (usize, usize) {
        let line = self.shape.cols() * self.encoder.sample_type.bytes();
        (
            line,
            if self.channels == 1 {
                self.shape.rows()
            } else {
                BLOCK_BYTES.div_ceil(line * self.channels)
            },
        )
    }

    /// Where a page's row starts.
    fn offset(&self, page: usize, row: usize) -> u64 {
        self.start
            + (page * self.shape.rows() + row) as u64 * (self.block().0 * self.channels) as u64
    }

    /// Until the end, each block of rows has its channels one after another.
    pub fn write(&mut self, rows: &Rows, samples: Samples<'_>) -> Result<(), Fault> {
        let ((line, step), place, mut room) =
            (self.block(), self.places[rows.plane], std::mem::take(&mut self.room));
        let mut marked = Vec::new();
        if let (Samples::I32(whole), Some(holes)) = (samples, &self.holes) {
            marked.extend(whole.iter().map(|&sample| f64::from(sample)));
            holes.mark(rows, marked.as_mut_slice().into(), f64::NAN);
        }
        let samples = if marked.is_empty() { samples } else { Samples::F64(&marked) };
        let (mut bytes, clipped) = self.encoder.encode(samples, &mut room);
        let mut row = rows.rows.start;
        while let Some(part) =
            bytes.split_off(..bytes.len().min((step - row % step) * line)).filter(|x| !x.is_empty())
        {
            let top = row / step * step;
            let within = place % self.channels * step.min(self.shape.rows() - top) + row - top;
            let offset = self.offset(place / self.channels, top) + within as u64 * line as u64;
            if self.channels == 1 {
                self.file.write_final(offset, part)?;
            } else {
                self.file.as_file().seek(SeekFrom::Start(offset))?;
                self.file.as_file().write_all(part)?;
            }
            row += part.len() / line;
        }
        (self.room, self.clipped) = (room, self.clipped + clipped);
        Ok(())
    }

    /// The file, and how many samples were clipped.
    pub fn finish(self) -> Result<(AtomicFile, usize), Fault> {
        let ((line, step), rows) = (self.block(), self.shape.rows());
        let (mut planes, mut pixels) = (Vec::new(), Vec::new());
        for page in (0..self.places.len() / self.channels).filter(|_| self.channels > 1) {
            for top in (0..rows).step_by(step) {
                planes.resize(step.min(rows - top) * line * self.channels, 0);
                pixels.resize(planes.len(), 0);
                self.file.as_file().seek(SeekFrom::Start(self.offset(page, top)))?;
                self.file.as_file().read_exact(&mut planes)?;
                let interleave = match self.encoder.sample_type.bytes() {
                    1 => interleave::<1>,
                    2 => interleave::<2>,
                    4 => interleave::<4>,
                    _ => interleave::<8>,
                };
                interleave(&planes, self.channels, &mut pixels);
                self.file.write_final(self.offset(page, top), &pixels)?;
            }
        }
        Ok((self.file, self.clipped))
    }
}

fn interleave<const N: usize>(planes: &[u8], channels: usize, pixels: &mut [u8]) {
    let (planes, pixels) = (planes.as_chunks::<N>().0, pixels.as_chunks_mut::<N>().0);
    for (channel, plane) in planes.chunks(planes.len() / channels).enumerate() {
        pixels
            .chunks_exact_mut(channels)
            .zip(plane)
            .for_each(|(pixel, sample)| pixel[channel] = *sample);
    }
}
