//! Where branches leave the embedder's callbacks, for the thread that made the call to run.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::task::{self, Errand};
use crate::{Bell, memory, on_callers_stack};

/// How often a thread that is held up looks at its call's timeout and cancellation.
const LONGEST_PAUSE: Duration = Duration::from_millis(5);

thread_local! {
    /// Set on the threads of branches.
    static DESK: RefCell<Option<Arc<Desk>>> = const { RefCell::new(None) };
}

pub(crate) struct Desk {
    errands: Mutex<VecDeque<Errand>>,
    news: Condvar,
    /// That of the outermost call.
    bell: Bell,
}

/// Nothing here is left half changed by a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn current() -> Option<Arc<Desk>> {
    DESK.try_with(|desk| desk.borrow().clone()).ok().flatten()
}

pub(super) fn join(desk: Arc<Desk>) {
    DESK.set(Some(desk));
}

/// Like [`on_callers_stack`], and from a branch too: the embedder's callbacks all run on the thread that made the call,
/// one at a time.
pub fn on_calling_thread<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    let Some(desk) = current() else { return on_callers_stack(body) };
    task::run_elsewhere(body, |errand| {
        lock(&desk.errands).push_back(errand);
        desk.news.notify_all();
        (desk.bell)();
    })
}

impl Desk {
    pub(super) fn new(bell: Bell) -> Desk {
        Desk { errands: Mutex::default(), news: Condvar::new(), bell }
    }

    /// Runs the errands that wait now. It spends no fuel, since when they come is not journalled.
    pub(crate) fn serve(&self) {
        let errands = std::mem::take(&mut *lock(&self.errands));
        if !errands.is_empty() {
            memory::unmetered(|| on_callers_stack(|| errands.into_iter().for_each(|errand| errand())));
        }
    }

    /// Ends every [`Desk::pause`].
    pub(super) fn announce(&self) {
        let _errands = lock(&self.errands);
        self.news.notify_all();
    }

    /// Waits a little, unless `is_over`. The calling thread `serves` meanwhile.
    pub(super) fn pause(&self, serves: bool, is_over: impl Fn() -> bool) {
        let errands = lock(&self.errands);
        if !is_over() && (!serves || errands.is_empty()) {
            drop(self.news.wait_timeout(errands, LONGEST_PAUSE));
        } else {
            drop(errands);
        }
        if serves {
            self.serve();
        }
    }
}
