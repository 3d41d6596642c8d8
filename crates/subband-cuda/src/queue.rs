//! The stream that an executable launches on, when another library owns its arrays.
#![allow(unsafe_code)]

use std::sync::Arc;

use cudarc::driver::sys::CUstream;
use subband_backend::Result;

use crate::capture::Capture;
use crate::context::{Context, failure};

/// A stream of another library, which orders all work on that library's arrays.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Foreign(usize);

impl Foreign {
    const DEFAULT: Self = Self(0);

    /// # Safety
    /// `stream` is 0 for the GPU's default one, or is live whenever this is used.
    pub unsafe fn new(stream: usize) -> Self {
        Self(stream)
    }

    pub fn capture(self) -> Result<Option<Capture>> {
        // SAFETY: `Self::new` was promised that it is live.
        unsafe { Capture::of(self.0) }
    }
}

/// Keeps an executable's launches in order, since they share its scratch.
///
/// Joining two streams takes longer than a launch. So work for the default stream, which is never
/// destroyed, goes straight there, and the context's stream catches up only when it has to.
pub(crate) struct Queue {
    context: Arc<Context>,
    on_default: bool,
}

impl Queue {
    pub fn new(context: &Arc<Context>) -> Self {
        Self { context: context.clone(), on_default: false }
    }

    /// What `launch` queues follows all that is on `owner`, and comes before all that is put there later.
    pub fn submit(
        &mut self,
        owner: Option<Foreign>,
        launch: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()> {
        self.switch(owner == Some(Foreign::DEFAULT))?;
        let own = &self.context.stream;
        match owner {
            None => launch(own.cu_stream()),
            Some(Foreign::DEFAULT) => launch(std::ptr::null_mut()),
            Some(Foreign(stream)) => {
                let handle = std::ptr::with_exposed_provenance_mut(stream);
                // SAFETY: `Foreign::new` was promised that it is live, and the wrapper ends here.
                let theirs = unsafe { own.context().wrap_borrowed_stream(handle) };
                own.join(&theirs).map_err(failure)?;
                launch(own.cu_stream())?;
                theirs.join(own).map_err(failure)
            }
        }
    }

    fn switch(&mut self, to_default: bool) -> Result<()> {
        if to_default != self.on_default {
            let own = &self.context.stream;
            let default = own.context().default_stream();
            if to_default { default.join(own) } else { own.join(&default) }.map_err(failure)?;
            self.on_default = to_default;
        }
        Ok(())
    }
}

/// Scratch and tables are freed in the order of the context's stream.
impl Drop for Queue {
    fn drop(&mut self) {
        let _ = self.switch(false);
    }
}
