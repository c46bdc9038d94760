//! The one budget, as the threads of a call divide it.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crate::DiskUsage;

struct Pool {
    size: usize,
    lent: AtomicUsize,
    peak: AtomicUsize,
}

/// A part of the call's memory, given back when this is dropped.
pub(crate) struct Lease {
    pool: Arc<Pool>,
    size: usize,
}

impl Lease {
    /// An empty lease on a new pool.
    pub(crate) fn on_pool(size: usize, peak: usize) -> Lease {
        Lease { pool: Arc::new(Pool { size, lent: AtomicUsize::new(0), peak: AtomicUsize::new(peak) }), size: 0 }
    }

    /// An empty lease on the same pool.
    pub(crate) fn another(&self) -> Lease {
        Lease { pool: self.pool.clone(), size: 0 }
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// Gives `false`, and changes nothing, if the pool has too little left.
    pub(crate) fn resize(&mut self, size: usize) -> bool {
        let pool = &*self.pool;
        let after = |lent: usize| (lent - self.size).checked_add(size).filter(|lent| *lent <= pool.size);
        let Ok(before) = pool.lent.fetch_update(Relaxed, Relaxed, after) else { return false };
        pool.peak.fetch_max(before - self.size + size, Relaxed);
        self.size = size;
        true
    }

    pub(crate) fn unlent(&self) -> usize {
        self.pool.size - self.pool.lent.load(Relaxed)
    }

    pub(crate) fn peak(&self) -> usize {
        self.pool.peak.load(Relaxed)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.resize(0);
    }
}

#[derive(Clone, Copy)]
enum Resource {
    Bytes,
    Files,
    Tasks,
}

/// What one thread's call holds of `disk`, `files` and `tasks`, given back when this is dropped.
#[derive(Default)]
pub(crate) struct Share {
    totals: Arc<[AtomicU64; 3]>,
    held: [Cell<u64>; 3],
    /// A branch holds what it has beyond this. The outermost call holds no disk, since each fork has a copy of its own.
    base: Option<DiskUsage>,
}

impl Share {
    pub(crate) fn for_branch(&self, base: Option<DiskUsage>) -> Share {
        Share { totals: self.totals.clone(), held: Default::default(), base }
    }

    /// Holds `amount` from now on, and tells what the others hold.
    fn claim(&self, resource: Resource, amount: u64) -> u64 {
        let before = self.held[resource as usize].replace(amount);
        self.totals[resource as usize].fetch_add(amount.wrapping_sub(before), Relaxed).wrapping_sub(before)
    }

    pub(crate) fn claim_disk(&self, usage: DiskUsage) -> DiskUsage {
        let base = self.base.unwrap_or(usage);
        DiskUsage {
            bytes: self.claim(Resource::Bytes, usage.bytes.saturating_sub(base.bytes)),
            files: self.claim(Resource::Files, usage.files.saturating_sub(base.files)),
        }
    }

    pub(crate) fn claim_tasks(&self, count: usize) -> usize {
        self.claim(Resource::Tasks, count as u64) as usize
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        [Resource::Bytes, Resource::Files, Resource::Tasks]
            .into_iter()
            .for_each(|resource| _ = self.claim(resource, 0));
    }
}
