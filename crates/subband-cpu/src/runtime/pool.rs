use std::sync::OnceLock;

/// A device's threads, started when they are first needed.
pub(crate) struct Pool {
    pub threads: usize,
    started: OnceLock<Option<rayon::ThreadPool>>,
    /// A forked child has none of the threads, and would wait for them for ever.
    process: u32,
}

impl Pool {
    pub fn new(threads: usize) -> Self {
        Self { threads, started: OnceLock::new(), process: std::process::id() }
    }

    /// Nothing if there is to be one thread, if the system gives no more, or after a fork.
    pub fn get(&self) -> Option<&rayon::ThreadPool> {
        if self.threads == 1 || self.process != std::process::id() {
            return None;
        }
        let builder = rayon::ThreadPoolBuilder::new().num_threads(self.threads);
        let start = || builder.thread_name(|n| format!("subband-{n}")).build().ok();
        self.started.get_or_init(start).as_ref()
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            std::mem::forget(self.started.take());
        }
    }
}
