//! A device whose work can be stopped, for applications that loop on the host.

use std::sync::Arc;

use crate::{
    Backend, Buffer, Device, DeviceInfo, Executable, Input, Inspect, Output, Program, Result,
    Shuttle,
};

type Check = Arc<dyn Fn() -> Result<()> + Send + Sync>;

impl Device {
    /// The same device, on which every run calls `check` now and then, and stops with its error.
    pub fn watched(&self, check: impl Fn() -> Result<()> + Send + Sync + 'static) -> Self {
        Self::new(Watched(self.clone(), Arc::new(check)))
    }
}

struct Watched<T>(T, Check);

impl Backend for Watched<Device> {
    fn info(&self) -> DeviceInfo {
        self.0.info()
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Buffer>> {
        self.0.backend().allocate(bytes)
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Box<dyn Buffer>> {
        self.0.backend().allocate_pinned(bytes)
    }

    fn compile(&self, program: &Program) -> Result<Box<dyn Executable>> {
        Ok(Box::new(Watched(self.0.backend().compile(program)?, self.1.clone())))
    }

    fn compile_general(&self, program: &Program) -> Result<Box<dyn Executable>> {
        Ok(Box::new(Watched(self.0.backend().compile_general(program)?, self.1.clone())))
    }

    fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    fn uses_host_memory(&self) -> bool {
        self.0.backend().uses_host_memory()
    }

    fn shuttle(&self, bytes: usize) -> Result<Box<dyn Shuttle>> {
        self.0.backend().shuttle(bytes)
    }

    fn overlaps_copies_of(&self, host: &[u8]) -> bool {
        self.0.backend().overlaps_copies_of(host)
    }

    fn upload(&self, buffer: &mut dyn Buffer, data: &[u8], inspect: Inspect<'_>) -> Result<()> {
        self.0.backend().upload(buffer, data, inspect)
    }

    fn download(
        &self,
        copies: &mut [(&dyn Buffer, &mut [u8])],
        inspect: Inspect<'_>,
    ) -> Result<()> {
        self.0.backend().download(copies, inspect)
    }

    fn threads(&self) -> usize {
        self.0.backend().threads()
    }

    fn share_out(&self, parts: usize, work: &(dyn Fn(usize) + Sync)) {
        self.0.backend().share_out(parts, work);
    }

    fn expect_to_fill(&self, fresh: &mut [u8]) {
        self.0.backend().expect_to_fill(fresh);
    }
}

impl Executable for Watched<Box<dyn Executable>> {
    fn scratch(&self) -> &[usize] {
        self.0.scratch()
    }

    fn own_bytes(&self) -> usize {
        self.0.own_bytes()
    }

    fn run(
        &mut self,
        inputs: &[Input<'_>],
        outputs: &mut [Output<'_>],
        scratch: &mut [Box<dyn Buffer>],
    ) -> Result<()> {
        self.0.run_watched(inputs, outputs, scratch, &|_| (self.1)())
    }
}
