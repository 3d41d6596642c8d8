//! The plans that a session keeps, each under the settings that it was made for.

use std::any::Any;

/// They are in the order of their last use.
#[derive(Default)]
pub(super) struct PlanCache(Vec<Entry>);

struct Entry {
    key: Box<dyn Any + Send>,
    plan: Box<dyn Any + Send>,
    bytes: usize,
}

/// A plan counts for at least this much, since it also holds kernels and tables.
const LEAST_BYTES: usize = 4 << 20;

impl PlanCache {
    pub fn bytes(&self) -> usize {
        self.0.iter().map(|entry| entry.bytes).sum()
    }

    /// Takes out the plan for `key`, so that one which fails midway is not kept.
    pub fn take<K: PartialEq + 'static, P: 'static>(&mut self, key: &K) -> Option<P> {
        let at = self
            .0
            .iter()
            .position(|entry| entry.key.downcast_ref() == Some(key) && entry.plan.is::<P>())?;
        self.0.remove(at).plan.downcast().ok().map(|plan| *plan)
    }

    pub fn put(&mut self, key: impl Any + Send, bytes: usize, plan: impl Any + Send) {
        self.0.push(Entry { key: Box::new(key), plan: Box::new(plan), bytes });
    }

    /// Frees the oldest until the rest are within `bytes`.
    pub fn shrink_to(&mut self, bytes: usize) {
        while self.0.iter().map(|entry| entry.bytes.max(LEAST_BYTES)).sum::<usize>() > bytes {
            self.0.remove(0);
        }
    }
}
