//! Fetches the next lines from memory while the sums of the current ones keep the core busy.
//!
//! Left to itself, a sweep would wait for memory and compute in turns, and take the sum of both.
#![allow(unsafe_code)]

use smallvec::SmallVec;

pub(crate) const CACHE_LINE: usize = 64;

/// Ranges of addresses to fetch, a little with each [`Self::step`].
#[derive(Default)]
pub(crate) struct Prefetcher {
    waiting: SmallVec<[(usize, usize); 128]>,
    taken: usize,
    current: Run,
    /// Bytes to fetch for each byte of sums, in sixteenths.
    pace: usize,
}

/// What a loop of sums carries in registers.
#[derive(Default, Clone, Copy)]
pub(crate) struct Run {
    next: usize,
    end: usize,
    credit: usize,
}

impl Prefetcher {
    /// Forgets what is left.
    pub fn clear(&mut self) {
        self.waiting.clear();
        (self.taken, self.current) = (0, Run::default());
    }

    /// Queues a range, unless the queue would have to grow: it is only a hint.
    pub fn add<T>(&mut self, range: *const [T]) {
        if self.waiting.len() < self.waiting.inline_size() {
            self.waiting.push((
                range.addr() & !(CACHE_LINE - 1),
                range.addr() + range.len() * size_of::<T>(),
            ));
        }
    }

    /// Spreads the queue over so many bytes of sums. A burst would stall the core just as a load does.
    pub fn spread_over(&mut self, bytes: usize) {
        let queued: usize = self.waiting.iter().map(|(start, end)| end - start).sum();
        self.pace = (16 * queued).div_ceil(bytes.max(1)).min(64);
    }

    #[inline(always)]
    pub fn begin(&self) -> Run {
        self.current
    }

    #[inline(always)]
    pub fn end(&mut self, run: Run) {
        self.current = run;
    }

    /// Fetches what is due after `bytes` more of sums.
    #[inline(always)]
    pub fn step(&mut self, run: &mut Run, bytes: usize) {
        run.credit += bytes * self.pace;
        while run.credit >= 16 * CACHE_LINE {
            if run.next >= run.end {
                let Some(&range) = self.waiting.get(self.taken) else { return run.credit = 0 };
                ((run.next, run.end), self.taken) = (range, self.taken + 1);
            }
            fetch(run.next);
            (run.next, run.credit) = (run.next + CACHE_LINE, run.credit - 16 * CACHE_LINE);
        }
    }
}

/// Into L2, which leaves L1 to the rings.
#[inline(always)]
pub(crate) fn fetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch of any address is harmless, and every x86-64 has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(address));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch of any address is harmless.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}
