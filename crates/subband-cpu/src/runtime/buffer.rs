use bytemuck::{cast_slice, cast_slice_mut};
use subband_backend::{Buffer, Error, Result, Span};

use crate::runtime::mapping::Mapping;

/// From this size on, huge pages save more in TLB misses than they cost.
const HUGE: usize = 4 << 20;

/// Zeroed host memory, aligned for any sample type.
pub(crate) enum HostBuffer {
    Heap(Vec<u64>, usize),
    Mapped(Mapping),
}

impl HostBuffer {
    pub fn zeros(bytes: usize) -> Result<Self> {
        let refusal = || {
            Error::OutOfMemory(format!(
                "the host has too little memory for an array of {} MiB",
                bytes.div_ceil(1 << 20)
            ))
        };
        if bytes < HUGE {
            return Ok(Self::Heap(
                bytemuck::try_zeroed_vec(bytes.div_ceil(8)).map_err(|()| refusal())?,
                bytes,
            ));
        }
        Mapping::zeros(bytes).map(Self::Mapped).ok_or_else(refusal)
    }

    pub fn data(&self) -> &[u8] {
        match self {
            Self::Heap(words, bytes) => &cast_slice(words)[..*bytes],
            Self::Mapped(map) => map.data(),
        }
    }

    pub fn data_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Heap(words, bytes) => &mut cast_slice_mut(words)[..*bytes],
            Self::Mapped(map) => map.data_mut(),
        }
    }
}

impl Buffer for HostBuffer {
    fn bytes(&self) -> usize {
        self.data().len()
    }

    fn write(&mut self, span: Span, data: &[u8]) -> Result<()> {
        span.scatter(data, self.data_mut())
    }

    fn read(&self, span: Span, data: &mut [u8]) -> Result<()> {
        span.gather(self.data(), data)
    }

    fn on_host(&self) -> Option<&[u8]> {
        Some(self.data())
    }

    fn on_host_mut(&mut self) -> Option<&mut [u8]> {
        Some(self.data_mut())
    }

    fn copy_from(&mut self, source: &dyn Buffer) -> Result<()> {
        let target = self.data_mut().get_mut(..source.bytes());
        source.read(Span::whole(source.bytes()), target.unwrap_or_default())
    }
}
