//! Samples as a decoder leaves them.

use subband_backend::Element;

use crate::SampleType;
use crate::fs::file::Fault;

/// Decoded bytes in the machine's order, and how to find the wanted samples among them.
pub(crate) struct Raw<'a> {
    pub bytes: &'a [u8],
    pub sample_type: SampleType,
    /// The length and the stride, in samples, of the planes, the rows and the columns.
    pub axes: [(usize, usize); 3],
}

impl Raw<'_> {
    pub fn samples(&self) -> usize {
        self.axes.iter().map(|(len, _)| len).product()
    }

    /// Appends the samples in row-major order.
    pub fn unpack<T: Element>(&self, samples: &mut Vec<T>) -> Result<(), Fault> {
        let last: usize = self.axes.iter().map(|(len, stride)| (len - 1) * stride).sum();
        if last >= self.bytes.len() / self.sample_type.bytes() {
            return Err("the file is truncated".into());
        }
        match self.sample_type {
            SampleType::Bool => self.convert(samples, |[byte]| f64::from(byte != 0)),
            SampleType::Uint8 => self.convert(samples, |bytes| u8::from_ne_bytes(bytes).into()),
            SampleType::Uint16 => self.convert(samples, |bytes| u16::from_ne_bytes(bytes).into()),
            SampleType::Uint32 => self.convert(samples, |bytes| u32::from_ne_bytes(bytes).into()),
            SampleType::Uint64 => self.convert(samples, |bytes| u64::from_ne_bytes(bytes) as f64),
            SampleType::Int8 => self.convert(samples, |bytes| i8::from_ne_bytes(bytes).into()),
            SampleType::Int16 => self.convert(samples, |bytes| i16::from_ne_bytes(bytes).into()),
            SampleType::Int32 => self.convert(samples, |bytes| i32::from_ne_bytes(bytes).into()),
            SampleType::Int64 => self.convert(samples, |bytes| i64::from_ne_bytes(bytes) as f64),
            SampleType::Float16 => {
                self.convert(samples, |bytes| half::f16::from_ne_bytes(bytes).into())
            }
            SampleType::Float32 => self.convert(samples, |bytes| f32::from_ne_bytes(bytes).into()),
            SampleType::Float64 => self.convert(samples, f64::from_ne_bytes),
        }
        Ok(())
    }

    fn convert<T: Element, const N: usize>(
        &self,
        samples: &mut Vec<T>,
        value: impl Fn([u8; N]) -> f64,
    ) {
        let (stored, [planes, rows, cols]) = (self.bytes.as_chunks::<N>().0, self.axes);
        for start in (0..planes.0)
            .flat_map(|plane| (0..rows.0).map(move |row| plane * planes.1 + row * rows.1))
        {
            samples.extend((0..cols.0).map(|col| T::from_f64(value(stored[start + col * cols.1]))));
        }
    }
}
