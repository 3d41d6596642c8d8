//! Large arrays, which together stay within the machine's memory.

use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::MmapMut;
use subband_backend::memory_capacity;

/// The bytes in all live mappings.
static HELD: AtomicUsize = AtomicUsize::new(0);

pub(crate) struct Mapping(MmapMut);

impl Mapping {
    /// `None` if there is too little memory.
    pub fn zeros(bytes: usize) -> Option<Self> {
        let mapping = Self(MmapMut::map_anon(bytes).ok()?);
        // Only a hint: the memory works without it.
        #[cfg(target_os = "linux")]
        let _ = mapping.0.advise(memmap2::Advice::HugePage);
        // Linux grants each array that would fit alone, and kills the process when it fills too many.
        (HELD.fetch_add(bytes, Ordering::Relaxed) + bytes <= memory_capacity()).then_some(mapping)
    }

    pub fn data(&self) -> &[u8] {
        &self.0
    }

    pub fn data_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        HELD.fetch_sub(self.0.len(), Ordering::Relaxed);
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    /// No page is touched, so this costs no memory.
    #[test]
    fn arrays_that_fit_only_alone_are_granted_one_at_a_time() {
        let over_half = memory_capacity() / 2 + 1;
        let first = Mapping::zeros(over_half).expect("one fits");
        assert!(Mapping::zeros(over_half).is_none());
        drop(first);
        assert!(Mapping::zeros(over_half).is_some());
    }
}
