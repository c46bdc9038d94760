//! What other threads use to reach a running call.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

/// A flag that ends the calls which watch it, and the bell that wakes them when they are idle.
#[derive(Debug, Default)]
pub struct Cancellation {
    is_cancelled: AtomicBool,
    lock: Mutex<()>,
    bell: Condvar,
}

impl Cancellation {
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Release);
        self.ring();
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Acquire)
    }

    pub(crate) fn ring(&self) {
        let _lock = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        self.bell.notify_all();
    }

    /// Sleeps for at most `timeout`. `is_ready` is tested under the lock, so that no ring is missed.
    pub(crate) fn wait(&self, timeout: Duration, is_ready: impl FnOnce() -> bool) {
        let lock = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.is_cancelled() && !is_ready() {
            drop(self.bell.wait_timeout(lock, timeout));
        }
    }
}
