//! The caller's memory as a device's buffer: in place if it is on that device, and otherwise as a copy.
#![allow(unsafe_code)]

use std::ops::Range;

use subband::backend::{Buffer, Operand, Span};
use subband::{DeviceId, Result};
use subband_cuda::Borrowed;

use crate::device::Device;
use crate::error::invalid;
use crate::exported::Region;

pub enum BoundBuffer {
    Host(HostBytes),
    Cuda(Borrowed),
    Staged(HostBytes, Box<dyn Buffer>),
}

pub struct HostBytes(Range<usize>);

impl BoundBuffer {
    /// # Safety
    /// `region` stays allocated as long as the bound and the work on it. If that is to be `written`, it is
    /// writable and overlaps no other bound. On a GPU, `stream` is the live stream that orders its uses.
    pub unsafe fn new(
        device: &Device,
        region: &Region,
        stream: usize,
        written: bool,
    ) -> Result<Self> {
        let (bytes, host) = (region.bytes.len(), HostBytes(region.bytes.clone()));
        match (region.gpu, device.interop()) {
            (Some(index), Some(interop)) if device.id() == DeviceId::Cuda(index) => {
                // SAFETY: the caller's, and DLPack says that it is on this GPU.
                unsafe { interop.borrow(region.bytes.start as u64, bytes, stream) }.map(Self::Cuda)
            }
            (Some(index), _) => Err(invalid(format_args!(
                "the array is on cuda:{index}, but the work is to run on {}",
                device.id()
            ))),
            _ if device.id() == DeviceId::Cpu => Ok(Self::Host(host)),
            _ => device.with(|device| {
                let mut copy = device.backend().allocate(bytes)?;
                if !written {
                    copy.write(Span::whole(bytes), host.data())?;
                }
                Ok(Self::Staged(host, copy))
            }),
        }
    }

    /// Brings a result back, if it was made in a copy.
    pub fn settle(&mut self) -> Result<()> {
        match self {
            Self::Staged(host, copy) => copy.read(Span::whole(host.bytes()), host.data_mut()),
            _ => Ok(()),
        }
    }
}

impl Operand for BoundBuffer {
    fn buffer(&self) -> &dyn Buffer {
        match self {
            Self::Host(host) => host,
            Self::Cuda(borrowed) => borrowed.buffer(),
            Self::Staged(_, copy) => &**copy,
        }
    }

    fn buffer_mut(&mut self) -> &mut dyn Buffer {
        match self {
            Self::Host(host) => host,
            Self::Cuda(borrowed) => borrowed.buffer_mut(),
            Self::Staged(_, copy) => &mut **copy,
        }
    }
}

impl HostBytes {
    /// # Safety
    /// The bytes at these addresses stay allocated as long as it lives. If they are to be written, they are writable and
    /// nothing else that a job uses overlaps them.
    pub unsafe fn new(addresses: Range<usize>) -> Self {
        Self(addresses)
    }

    fn start(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.0.start)
    }

    pub fn data(&self) -> &[u8] {
        // SAFETY: its maker promised that they are allocated.
        unsafe { std::slice::from_raw_parts(self.start(), self.0.len()) }
    }

    pub fn data_mut(&mut self) -> &mut [u8] {
        // SAFETY: only results are written, and its maker promised that those are exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.0.len()) }
    }
}

impl Buffer for HostBytes {
    fn bytes(&self) -> usize {
        self.0.len()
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
}
