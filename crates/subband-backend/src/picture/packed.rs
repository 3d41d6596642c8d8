//! Samples of 8 or 16 bits, which stay that small until a device is about to use them.

use bytemuck::cast_slice;

use crate::{Element, SampleType, SamplesMut, with_samples};

/// Whole numbers of 8 or 16 bits, in the machine's byte order.
#[derive(Debug, Clone, Copy)]
pub struct Packed<'a> {
    bytes: &'a [u8],
    sample_type: SampleType,
}

/// Evaluates an expression with the slice of a [`Packed`], whatever its type.
macro_rules! with_integers {
    ($packed:expr, |$slice:ident| $body:expr) => {
        with_integers!($packed, $slice, $body, Uint8: u8, Int8: i8, Uint16: u16, Int16: i16)
    };
    ($packed:expr, $slice:ident, $body:expr, $($name:ident: $integer:ty),+) => {
        match $packed.sample_type {
            $(SampleType::$name => {
                let $slice: &[$integer] = cast_slice($packed.bytes);
                $body
            })+
            _ => unreachable!("its type was checked"),
        }
    };
}

impl<'a> Packed<'a> {
    /// Whether such samples can be packed.
    pub fn holds(sample_type: SampleType) -> bool {
        use SampleType::{Int8, Int16, Uint8, Uint16};
        matches!(sample_type, Uint8 | Int8 | Uint16 | Int16)
    }

    /// It returns none for other types, and for bytes that are not aligned.
    pub fn new(bytes: &'a [u8], sample_type: SampleType) -> Option<Self> {
        let aligned = (bytes.as_ptr().addr() | bytes.len()).is_multiple_of(sample_type.bytes());
        (Self::holds(sample_type) && aligned).then_some(Self { bytes, sample_type })
    }

    /// Their type.
    pub fn sample_type(self) -> SampleType {
        self.sample_type
    }

    /// The `count` samples from `first` on.
    pub fn part(self, first: usize, count: usize) -> Self {
        let size = self.sample_type.bytes();
        Self { bytes: &self.bytes[first * size..][..count * size], ..self }
    }

    /// Fills `room` with the samples from `first` on.
    pub fn unpack(self, first: usize, room: SamplesMut<'_>) {
        with_samples!(mut room, |room| with_integers!(self, |all| {
            let pairs = room.iter_mut().zip(&all[first..]);
            pairs.for_each(|(to, &from)| *to = Element::from_f64(from.into()));
        }));
    }

    /// Their extent and their inliers, as [`survey::ranges`](super::survey::ranges) has them.
    pub fn ranges(self, threads: &crate::HostThreads) -> [[f64; 2]; 2] {
        if self.sample_type.bytes() == 2 {
            return with_integers!(self, |all| super::survey::ranges(all, threads));
        }
        // No value of 8 bits is far enough from the others to be an outlier.
        let extent = with_integers!(self, |all| {
            let first = all.first().copied().unwrap_or_default();
            let ends = (first, first);
            let (least, greatest) = all.iter().fold(ends, |(a, b), &x| (a.min(x), b.max(x)));
            [least.into(), greatest.into()]
        });
        [extent; 2]
    }

    pub(crate) fn bytes(self) -> &'a [u8] {
        self.bytes
    }
}
