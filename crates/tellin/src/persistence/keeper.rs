//! One sandbox's tie to its store: loads, saves, and the thread that saves a little after a change.

use std::io::{self, Read};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tellin_kernel::Errno;
use tellin_kernel::stored::{Checked, Refusal};

use super::{ErrorHandler, Store};
use crate::sandbox::Settings;
use crate::{Error, Snapshot};

pub(crate) struct Keeper {
    pub(super) store: Arc<dyn Store>,
    pub(super) namespace: String,
    /// What is kept, for messages.
    pub(super) subject: String,
    pub(crate) autosave: Option<Duration>,
    pub(super) on_error: Option<ErrorHandler>,
    pub(super) settings: Settings,
    /// What the store had when this sandbox last looked. It is held through each save, which keeps saves in order.
    pub(super) revision: Mutex<Option<String>>,
    pub(super) backlog: Mutex<Backlog>,
    pub(super) bell: Condvar,
}

#[derive(Default)]
pub(super) struct Backlog {
    /// The latest change that is not stored yet. It stays after a failed save, for the next try.
    unsaved: Option<Snapshot>,
    /// There has been a change since the last try.
    is_due: bool,
    has_thread: bool,
    /// A failed autosave that no outcome has told of yet.
    failure: Option<Error>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Keeper {
    pub(super) fn error(&self, action: &str, refusal: impl Into<Refusal>) -> Error {
        Error::refused(&format!("{action} {}", self.subject), refusal.into())
    }

    /// Gives `take` the stored state, and tells whether there was one.
    pub(crate) fn load(&self, take: impl FnOnce(&mut dyn Read) -> Checked) -> Result<bool, Error> {
        let mut revision = lock(&self.revision);
        let stored = self.store.load(&self.namespace).map_err(|error| self.error("load", error))?;
        let Some((mut input, found)) = stored else { return Ok(false) };
        take(&mut input).map_err(|refusal| self.error("load", refusal))?;
        *revision = Some(found);
        self.take_unsaved();
        Ok(true)
    }

    pub(super) fn save(&self, snapshot: &Snapshot) -> Result<(), Error> {
        let mut revision = lock(&self.revision);
        self.write(&mut revision, snapshot)?;
        self.take_unsaved();
        Ok(())
    }

    pub(super) fn clear(&self) -> Result<(), Error> {
        let mut revision = lock(&self.revision);
        self.store.clear(&self.namespace).map_err(|error| self.error("clear", error))?;
        *revision = None;
        self.take_unsaved();
        Ok(())
    }

    fn write(&self, revision: &mut Option<String>, snapshot: &Snapshot) -> Result<(), Error> {
        let export = &mut |output: &mut dyn io::Write| Ok(snapshot.export(&self.settings, output)?);
        let saved = self.store.save(&self.namespace, revision.as_deref(), export);
        let cause = "another sandbox has saved there since this one looked; load that state, or clear it".to_owned();
        let conflict = || self.error("save", Refusal { errno: Errno::EBUSY, cause });
        *revision = Some(saved.map_err(|error| self.error("save", error))?.ok_or_else(conflict)?);
        Ok(())
    }

    fn take_unsaved(&self) -> Option<Snapshot> {
        let mut backlog = lock(&self.backlog);
        backlog.is_due = false;
        self.bell.notify_all();
        backlog.unsaved.take()
    }

    /// Saves the latest change now, if it has not been saved.
    pub(super) fn flush(&self) -> Result<(), Error> {
        let mut revision = lock(&self.revision);
        let Some(snapshot) = self.take_unsaved() else { return Ok(()) };
        self.write(&mut revision, &snapshot).inspect_err(|_| {
            lock(&self.backlog).unsaved.get_or_insert(snapshot);
        })
    }

    pub(super) fn report(&self, error: Error) {
        lock(&self.backlog).failure = Some(error.clone());
        self.on_error.iter().for_each(|handler| handler(&error));
    }

    pub(crate) fn take_failure(&self) -> Option<Error> {
        lock(&self.backlog).failure.take()
    }

    /// Has `snapshot` saved within `delay`. The thread lasts only while there is something to save.
    pub(super) fn schedule(self: &Arc<Keeper>, snapshot: Snapshot, delay: Duration) {
        let mut backlog = lock(&self.backlog);
        (backlog.unsaved, backlog.is_due) = (Some(snapshot), true);
        if backlog.has_thread {
            return;
        }
        let keeper = self.clone();
        let thread = std::thread::Builder::new().name("tellin-autosave".to_owned());
        let started = thread.spawn(move || keeper.save_while_due(delay));
        backlog.has_thread = started.is_ok();
        drop(backlog);
        started.err().into_iter().for_each(|error| self.report(self.error("save", error)));
    }

    fn save_while_due(&self, delay: Duration) {
        loop {
            let waited = self.bell.wait_timeout_while(lock(&self.backlog), delay, |backlog| backlog.is_due);
            let mut backlog = waited.unwrap_or_else(PoisonError::into_inner).0;
            backlog.has_thread = backlog.is_due;
            if !backlog.is_due {
                return;
            }
            drop(backlog);
            // A store or a handler that panics must not end the autosaves in silence.
            let attempt = || self.flush().unwrap_or_else(|error| self.report(error));
            if std::panic::catch_unwind(std::panic::AssertUnwindSafe(attempt)).is_err() {
                let cause = "the store or the error handler panicked".to_owned();
                lock(&self.backlog).failure = Some(self.error("save", Refusal { errno: Errno::EIO, cause }));
            }
        }
    }
}
