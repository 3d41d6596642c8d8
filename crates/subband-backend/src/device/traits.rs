use std::any::Any;
use std::fmt::{self, Display};
use std::ops::Range;

use crate::device::{shuttle, threads};
use crate::{Device, Error, Program, Result, Shuttle};

/// What a device implements. It is one ordered queue: work starts in the order of the calls.
///
/// Methods that later versions add to these traits will have defaults.
pub trait Backend: Send + Sync {
    /// Which device this is.
    fn info(&self) -> DeviceInfo;

    /// A buffer of zeros, aligned for any sample type.
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Buffer>>;

    /// Zeros [on the host](Buffer::on_host), of the kind that its shuttles copy fastest.
    fn allocate_pinned(&self, bytes: usize) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(crate::device::pinned::Pageable::zeros(bytes)?))
    }

    /// Prepares `program`, which is [complete](Program::check_complete), to run many times.
    fn compile(&self, program: &Program) -> Result<Box<dyn Executable>>;

    /// [`Self::compile`] with kernels that suit every size, so that the next size has none to compile.
    ///
    /// It is for data that comes from the host, whose copies take longer than tuning to a size would save.
    fn compile_general(&self, program: &Program) -> Result<Box<dyn Executable>> {
        self.compile(program)
    }

    /// Waits for all work so far, and reports its failure.
    fn synchronize(&self) -> Result<()>;

    /// Whether its executables take [`Input::Host`] and [`Output::Host`], which saves the copies.
    fn uses_host_memory(&self) -> bool {
        false
    }

    /// A [`Shuttle`] whose buffer has this size, a multiple of 4. The default one overlaps nothing.
    fn shuttle(&self, bytes: usize) -> Result<Box<dyn Shuttle>> {
        Ok(Box::new(shuttle::Plain::new(self, bytes)?))
    }

    /// Whether shuttles gain by overlapping the copies of this memory, when it would also fit the device whole.
    fn overlaps_copies_of(&self, _host: &[u8]) -> bool {
        true
    }

    /// Copies `data` to the start of `buffer`, and shows all of it to `inspect`. After an error, the buffer may hold anything.
    fn upload(&self, buffer: &mut dyn Buffer, data: &[u8], inspect: Inspect<'_>) -> Result<()> {
        threads::inspect(data, inspect, |parts, work| self.share_out(parts, work))?;
        buffer.write(Span::whole(data.len()), data)
    }

    /// Fills host memory from the start of each buffer, and shows all of it to `inspect`.
    fn download(
        &self,
        copies: &mut [(&dyn Buffer, &mut [u8])],
        inspect: Inspect<'_>,
    ) -> Result<()> {
        copies.iter_mut().try_for_each(|(buffer, data)| {
            buffer.read(Span::whole(data.len()), data)?;
            threads::inspect(data, inspect, |parts, work| self.share_out(parts, work))
        })
    }

    /// The number of the host's threads that it may use.
    fn threads(&self) -> usize {
        threads::cores()
    }

    /// A device like it with so many threads of its own, if it computes on the host's threads.
    fn with_threads(&self, _threads: usize) -> Option<Device> {
        None
    }

    /// Calls `work` with each number below `parts`, on the host's threads that this device may use.
    fn share_out(&self, parts: usize, work: &(dyn Fn(usize) + Sync)) {
        (0..parts).for_each(work);
    }

    /// A hint that a result is about to fill this new host memory.
    fn expect_to_fill(&self, _fresh: &mut [u8]) {}
}

/// Memory on a device.
pub trait Buffer: Any + Send + Sync {
    /// Its size.
    fn bytes(&self) -> usize;

    /// Copies `data` into `span`, after all work so far.
    fn write(&mut self, span: Span, data: &[u8]) -> Result<()>;

    /// Copies `span` into `data`, after all work so far, and waits for it.
    fn read(&self, span: Span, data: &mut [u8]) -> Result<()>;

    /// Its bytes, if they are host memory on which all work is over when its call returns.
    fn on_host(&self) -> Option<&[u8]> {
        None
    }

    /// [`Self::on_host`], to be changed.
    fn on_host_mut(&mut self) -> Option<&mut [u8]> {
        None
    }

    /// Copies all of `source` to its start, after all work so far. By default, through the host.
    fn copy_from(&mut self, source: &dyn Buffer) -> Result<()> {
        let span = Span::whole(source.bytes());
        let mut words = crate::device::host::zeros::<f64>(source.bytes().div_ceil(8))?;
        let data = &mut bytemuck::cast_slice_mut(&mut words)[..source.bytes()];
        source.read(span, data)?;
        self.write(span, data)
    }
}

/// A compiled [`Program`].
pub trait Executable: Send {
    /// The least size in bytes of each scratch buffer that [`Self::run`] needs, the largest first.
    fn scratch(&self) -> &[usize] {
        &[]
    }

    /// The device memory that it holds itself, such as tables.
    fn own_bytes(&self) -> usize {
        0
    }

    /// Queues one run. Outputs and scratch may hold anything beforehand, and there may be more
    /// scratch than was asked for.
    fn run(
        &mut self,
        inputs: &[Input<'_>],
        outputs: &mut [Output<'_>],
        scratch: &mut [Box<dyn Buffer>],
    ) -> Result<()>;

    /// [`Self::run`], which calls `watch` now and then if it is long, and stops with its error.
    fn run_watched(
        &mut self,
        inputs: &[Input<'_>],
        outputs: &mut [Output<'_>],
        scratch: &mut [Box<dyn Buffer>],
        watch: Watch<'_>,
    ) -> Result<()> {
        watch(0.0)?;
        self.run(inputs, outputs, scratch)
    }
}

/// Is told which share of some work is done, from 0 to 1 and on any thread. Its error stops the work.
pub type Watch<'a> = &'a (dyn Fn(f64) -> Result<()> + Sync);

/// Looks at some whole samples on their way to or from a device, on any thread. Its error stops the copy.
pub type Inspect<'a> = &'a (dyn Fn(&[u8]) -> Result<()> + Sync);

/// Memory that a run reads.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Input<'a> {
    /// A buffer of the same backend.
    Buffer(&'a dyn Buffer),
    /// Aligned host memory, if the backend [uses it](Backend::uses_host_memory).
    Host(&'a [u8]),
}

/// Memory that a run writes.
#[non_exhaustive]
pub enum Output<'a> {
    /// A buffer of the same backend.
    Buffer(&'a mut dyn Buffer),
    /// Aligned host memory, if the backend [uses it](Backend::uses_host_memory).
    Host(&'a mut [u8]),
}

/// Evenly spaced runs of bytes in a buffer, such as one band of every image of a batch.
/// On the host the runs lie end to end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    offset: usize,
    bytes: usize,
    stride: usize,
    count: usize,
}

impl Span {
    /// The first `bytes` of a buffer.
    pub fn whole(bytes: usize) -> Self {
        Self::at(0, bytes)
    }

    /// One run of `bytes`, from `offset` on.
    pub fn at(offset: usize, bytes: usize) -> Self {
        Self { offset, bytes, stride: bytes, count: 1 }
    }

    pub(crate) fn strided(offset: usize, bytes: usize, stride: usize, count: usize) -> Self {
        if bytes == stride {
            Self::whole(bytes * count)
        } else {
            Self { offset, bytes, stride, count }
        }
    }

    /// The range of each run in the buffer and on the host, once both are known to be in bounds.
    pub fn runs(
        self,
        buffer_bytes: usize,
        host_bytes: usize,
    ) -> Result<impl Iterator<Item = (Range<usize>, Range<usize>)> + Send> {
        let Self { offset, bytes, stride, count } = self;
        if offset.saturating_add((count - 1) * stride + bytes) > buffer_bytes
            || count * bytes != host_bytes
        {
            return Err(Error::Invalid(format!(
                "{self:?} does not fit a buffer of {buffer_bytes} bytes and data of {host_bytes}"
            )));
        }
        let run = move |start: usize| start..start + bytes;
        Ok((0..count).map(move |k| (run(offset + k * stride), run(k * bytes))))
    }

    /// [`Buffer::write`] for a `buffer` in host memory.
    pub fn scatter(self, data: &[u8], buffer: &mut [u8]) -> Result<()> {
        self.runs(buffer.len(), data.len())?
            .for_each(|(own, host)| buffer[own].copy_from_slice(&data[host]));
        Ok(())
    }

    /// [`Buffer::read`] for a `buffer` in host memory.
    pub fn gather(self, buffer: &[u8], data: &mut [u8]) -> Result<()> {
        self.runs(buffer.len(), data.len())?
            .for_each(|(own, host)| data[host].copy_from_slice(&buffer[own]));
        Ok(())
    }
}

/// The identity of a device.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The backend: `cpu`, `cuda`, `wgpu` or someone else's.
    pub backend: String,
    /// The hardware, for people to read.
    pub name: String,
}

impl DeviceInfo {
    /// A device of `backend` called `name`.
    pub fn new(backend: impl Into<String>, name: impl Into<String>) -> Self {
        Self { backend: backend.into(), name: name.into() }
    }
}

impl Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.backend, self.name)
    }
}
