//! A `--host` shell forks for its jobs, and the fork goes on running tellin without the other threads.

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, MutexGuard};

use crate::{About, Result, lock};

static GATE: Mutex<()> = Mutex::new(());

thread_local! {
    static HOLDS_GATE: Cell<bool> = const { Cell::new(false) };
    static FORKING: RefCell<Option<MutexGuard<'static, ()>>> = const { RefCell::new(None) };
}

/// No other thread forks meanwhile, so no fork inherits a lock or a descriptor that only `work` holds.
pub(crate) fn without_forks<T>(work: impl FnOnce() -> T) -> T {
    let _gate = lock(&GATE);
    HOLDS_GATE.set(true);
    let result = work();
    HOLDS_GATE.set(false);
    result
}

extern "C" fn before() {
    if !HOLDS_GATE.get() {
        FORKING.set(Some(lock(&GATE)));
    }
}

extern "C" fn in_parent() {
    FORKING.take();
}

extern "C" fn in_child() {
    if FORKING.take().is_some() {
        crate::Shell::get().inspect(|shell| shell.part_from_parent());
    }
}

/// Starts to watch for forks, and gives a number that this process shares with all of them. Call it once.
#[allow(unsafe_code)]
pub(crate) fn prepare() -> Result<&'static AtomicU64> {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
    // SAFETY: the handlers take only locks that are free at a fork. The new mapping is aligned, zeroed and never removed.
    unsafe {
        libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child));
        match libc::mmap(std::ptr::null_mut(), size_of::<AtomicU64>(), access, kind, -1, 0) {
            libc::MAP_FAILED => Err(std::io::Error::last_os_error()).about("cannot map memory"),
            page => Ok(&*page.cast()),
        }
    }
}
