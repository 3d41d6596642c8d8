//! From a result's values to a file's samples: rescaled, rounded and clipped, with a marker in the holes.

use subband_backend::{Origin, Samples, with_samples};

use crate::SampleType;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Encoder {
    pub sample_type: SampleType,
    /// The slope and the intercept that turn a stored number into its value.
    pub line: [f64; 2],
    /// The smallest and the largest stored number.
    pub limits: [f64; 2],
    /// The stored number for NaN. A value that would be stored as this is moved by the smallest step.
    pub marker: Option<f64>,
}

impl Encoder {
    pub fn new(sample_type: SampleType) -> Self {
        Self { sample_type, line: [1.0, 0.0], limits: sample_type.limits(), marker: None }
    }

    pub fn stored(&self, value: f64) -> f64 {
        (value - self.line[1]) / self.line[0]
    }

    /// Whether both of these values are stored without clipping.
    pub fn holds(&self, ends: [f64; 2]) -> bool {
        ends.iter()
            .all(|&end| (self.limits[0]..=self.limits[1]).contains(&self.stored(end).round()))
    }

    /// Takes the image's nodata as its marker if that can be stored, and otherwise another if there are holes.
    pub fn marking(self, origin: &Origin) -> Self {
        let (float, [least, greatest]) = (self.sample_type.is_float(), self.limits);
        let own = origin.nodata().map(|nodata| self.stored(nodata)).and_then(|stored| {
            let within = (least..=greatest).contains(&stored);
            match self.sample_type {
                _ if float && !stored.is_finite() => Some(stored),
                SampleType::Float32 => within.then(|| f64::from(stored as f32)),
                SampleType::Float64 => Some(stored),
                _ => (within && (stored - stored.round()).abs() < 1e-3).then(|| stored.round()),
            }
        });
        let other = match origin.sample_type() {
            _ if float => f64::NAN,
            _ if least < 0.0 => least,
            // Edges take both ends of 8 bits.
            SampleType::Uint8 if origin.metadata().measured && greatest == 255.0 => 128.0,
            _ => greatest,
        };
        Self { marker: own.or(origin.holes().map(|_| other)), ..self }
    }

    /// The bytes of `samples` in the machine's order, which may be in `room`, and how many were clipped.
    pub fn encode<'a>(&self, samples: Samples<'a>, room: &'a mut Vec<u8>) -> (&'a [u8], usize) {
        let plain = self.line == [1.0, 0.0] && self.marker.is_none_or(f64::is_nan);
        if plain && self.sample_type == samples.dtype().into() {
            return (samples.bytes(), 0);
        }
        room.resize(samples.len() * self.sample_type.bytes(), 0);
        macro_rules! each {
            ($($name:ident $type:ty),+) => {
                match self.sample_type {
                    $(SampleType::$name => with_samples!(samples, |all| {
                        self.fill(all, room, |number| (number as $type).to_ne_bytes())
                    }),)+
                    _ => unreachable!("no other type is written"),
                }
            };
        }
        let clipped = each!(Bool u8, Uint8 u8, Int8 i8, Uint16 u16, Int16 i16, Uint32 u32, Int32 i32, Float32 f32, Float64 f64);
        (room, clipped)
    }

    fn fill<T: Copy + Into<f64>, const N: usize>(
        &self,
        samples: &[T],
        room: &mut [u8],
        bytes: impl Fn(f64) -> [u8; N],
    ) -> usize {
        let (marker, [least, greatest]) = (self.marker.unwrap_or(f64::NAN), self.limits);
        let (sample_type, mut clipped) = (self.sample_type, 0);
        for (to, &sample) in room.as_chunks_mut().0.iter_mut().zip(samples) {
            let exact = self.stored(sample.into());
            let rounded = match sample_type {
                SampleType::Float64 => exact,
                SampleType::Float32 if exact.abs() > greatest => exact,
                SampleType::Float32 => f64::from(exact as f32),
                // Beyond 2⁵², this sum has no fraction. It rounds to even, and needs no call.
                _ => exact + ROUNDER - ROUNDER,
            };
            // Infinity stays what it is, so that a reader of the file can refuse it.
            let stored = if sample_type.is_float() && rounded.is_infinite() {
                rounded
            } else {
                rounded.clamp(least, greatest)
            };
            clipped += usize::from(rounded != stored && !rounded.is_nan());
            *to = bytes(match stored {
                _ if stored.is_nan() => marker,
                _ if stored == marker => self.beside(marker, exact),
                _ => stored,
            });
        }
        clipped
    }

    /// The stored number next to `marker`, on the side of `exact` if there is one there.
    #[cold]
    fn beside(&self, marker: f64, exact: f64) -> f64 {
        let up = marker == self.limits[0] || (exact >= marker && marker < self.limits[1]);
        match (self.sample_type, up) {
            (SampleType::Float32, true) => (marker as f32).next_up().into(),
            (SampleType::Float32, false) => (marker as f32).next_down().into(),
            (SampleType::Float64, true) => marker.next_up(),
            (SampleType::Float64, false) => marker.next_down(),
            _ => marker + if up { 1.0 } else { -1.0 },
        }
    }
}

const ROUNDER: f64 = (3u64 << 51) as f64;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Channels;

    #[test]
    fn no_value_is_stored_as_the_marker() {
        let origin = Origin::new(SampleType::Uint8, Channels::Gray).with_nodata(Some(0.0));
        let values = Samples::F64(&[f64::NAN, -7.0, 0.2, 1.6, 255.4, 1e300]);
        let encoder = Encoder::new(SampleType::Uint8).marking(&origin);
        assert_eq!(encoder.encode(values, &mut Vec::new()), (&[0, 1, 1, 2, 255, 255][..], 2));
        let encoder = Encoder::new(SampleType::Int8).marking(&origin);
        let stored = [0, -7, 1, 2, 127, 127].map(i8::cast_unsigned);
        assert_eq!(encoder.encode(values, &mut Vec::new()), (&stored[..], 2));
    }
}
