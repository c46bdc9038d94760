//! The daemon that a user's `--host` shells share: jobs that outlive them, and messages between them.
//!
//! A shell holds one connection for as long as it lives, on which the daemon pushes messages. Each command opens another
//! for its one request. What must outlast the daemon is elsewhere: a shell remembers its own id, tags and subscriptions,
//! and each job has a supervisor process and a directory. So the daemon may die at any time, and nothing is lost.
//!
//! Only the command line depends on this crate, so no sandbox can reach it.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod client;
mod commands;
mod control;
mod files;
mod forks;
mod jobs;
mod launcher;
mod log;
mod paths;
mod protocol;
mod server;
mod shell;
mod topics;

use std::fmt::Display;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use commands::PROGRAMS;
pub use control::control;
pub use shell::{Settings, Shell};

/// An error is a reason that can follow `tellin: COMMAND: `.
type Result<T = ()> = std::result::Result<T, String>;

/// An error's text, without the number that the standard library adds.
fn reason(error: impl Into<io::Error>) -> String {
    error.into().to_string().split(" (os error").next().unwrap_or_default().to_owned()
}

trait About<T> {
    /// Makes an error read `SUBJECT: reason`.
    fn about(self, subject: impl Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> About<T> for std::result::Result<T, E> {
    fn about(self, subject: impl Display) -> Result<T> {
        self.map_err(|error| format!("{subject}: {}", reason(error)))
    }
}

/// One client's panic must not stop the others.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The thread takes no signal, since those are for the shell.
#[allow(unsafe_code)]
fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<std::thread::JoinHandle<T>> {
    // SAFETY: all zeros are a valid set of signals, and the mask is put back as it was.
    unsafe {
        let (mut all, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let thread = std::thread::Builder::new().spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        thread.about("cannot start a thread")
    }
}

/// Seconds since 1970.
fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
