//! Snapshots and forks. Both share everything with the sandbox until one side changes it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use tellin_kernel::{Errno, Kernel, MountMode, MountPoint, Mounted, memory};

use crate::shell::{self, State};
use crate::{Error, Outcome, Sandbox};

/// A sandbox's files, overlay changes and shell state at one moment, for [`Sandbox::restore`].
///
/// It does not hold what lies outside the sandbox: `rw` mounts, and the host files that an overlay has not changed.
pub struct Snapshot {
    pub(crate) kernel: Kernel,
    pub(crate) state: Option<State>,
    pub(crate) first_directory: Vec<u8>,
}

impl Snapshot {
    pub(crate) fn parts(&mut self) -> (&mut Kernel, &mut State) {
        let Snapshot { kernel, state, first_directory } = self;
        let state = state.get_or_insert_with(|| kernel.metered(|| shell::new_state(first_directory)));
        (kernel, state)
    }
}

impl Clone for Snapshot {
    fn clone(&self) -> Snapshot {
        let state = memory::unmetered(|| self.state.clone());
        Snapshot { kernel: self.kernel.clone(), state, first_directory: self.first_directory.clone() }
    }
}

impl Drop for Snapshot {
    /// The variables are not released on the meter of a call within which this is dropped.
    fn drop(&mut self) {
        memory::unmetered(|| self.state = None);
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Snapshot").finish_non_exhaustive()
    }
}

/// Undoing and forking. Each takes microseconds, however many files there are.
impl Sandbox {
    /// Remembers the sandbox as it is now.
    ///
    /// ```
    /// let mut sandbox = tellin::Sandbox::new();
    /// sandbox.run("echo one > notes; step=1");
    /// let before = sandbox.snapshot();
    /// sandbox.run("rm notes; step=2");
    /// sandbox.restore(&before)?;
    /// assert_eq!(sandbox.run("cat notes; echo $step").stdout_text(), "one\n1\n");
    /// # Ok::<(), tellin::Error>(())
    /// ```
    pub fn snapshot(&self) -> Snapshot {
        self.has_shared.store(true, Ordering::Relaxed);
        self.contents.clone()
    }

    /// Goes back to a snapshot, which can be used again. The history and the clock go on.
    ///
    /// # Errors
    /// If the snapshot has other mounts than this sandbox, which it would then reach. Those of forks are the same.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        let (own, others) = (self.contents.kernel.mounted(), snapshot.kernel.mounted());
        let is_same = |(own, other): (&Mounted, &Mounted)| Arc::ptr_eq(&own.provider, &other.provider);
        if own.len() != others.len() || !own.iter().zip(&others).all(is_same) {
            return Err(Error::new(
                Errno::EXDEV,
                "cannot restore a snapshot of a sandbox with other mounts".to_owned(),
            ));
        }
        self.go_back(snapshot.clone());
        self.changed();
        self.record_state()
    }

    /// Undoes an atomic call.
    pub(crate) fn roll_back(&mut self, before: Snapshot, outcome: &mut Outcome) {
        let mounts = self.privileged("list", b"the mounts", |process| Ok(process.mount_points())).unwrap_or_default();
        outcome.changes.retain(|change| {
            let holds = |mount: &&MountPoint| {
                change.path.strip_prefix(&*mount.path).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
            };
            let innermost = mounts.iter().filter(holds).max_by_key(|mount| mount.path.len());
            innermost.is_some_and(|mount| mount.mode == Some(MountMode::ReadWrite))
        });
        self.go_back(before);
        (outcome.rolled_back, outcome.usage.disk) = (true, self.contents.kernel.disk_usage().bytes);
    }

    fn go_back(&mut self, snapshot: Snapshot) {
        let history = std::mem::take(&mut self.contents.parts().1.history);
        self.replace_contents(snapshot);
        self.contents.parts().1.history = history;
        self.has_shared.store(true, Ordering::Relaxed);
    }

    pub(crate) fn replace_contents(&mut self, mut other: Snapshot) {
        self.contents.kernel.restore(other.kernel.clone());
        std::mem::swap(&mut self.contents.state, &mut other.state);
        std::mem::swap(&mut self.contents.first_directory, &mut other.first_directory);
    }

    /// A copy that goes its own way, on any thread. It has the same mounts, commands and policy. It is not stored or
    /// recorded, even if this sandbox is.
    ///
    /// ```
    /// let mut sandbox = tellin::Sandbox::new();
    /// sandbox.run("echo 1 > count");
    /// let mut trial = sandbox.fork();
    /// std::thread::spawn(move || trial.run("echo 2 > count")).join().unwrap();
    /// assert_eq!(sandbox.read_file("count")?, b"1\n");
    /// # Ok::<(), tellin::Error>(())
    /// ```
    #[must_use]
    pub fn fork(&self) -> Sandbox {
        let mut fork = Sandbox::assemble(self.snapshot(), self.settings.clone());
        fork.has_shared.store(true, Ordering::Relaxed);
        if let Some(audit) = &self.audit {
            // If this fails, it is tried again before the fork does anything.
            let _ = fork.set_audit(audit.for_fork(&self.contents.kernel.mounted())).announce();
        }
        fork
    }

    /// Measures the variables anew when they may be what is left of a snapshot's, and are enough to matter.
    pub(crate) fn settle_memory(&mut self) {
        let Snapshot { kernel, state, .. } = &mut self.contents;
        let matters = self.settings.limits.memory.is_some_and(|limit| kernel.memory() > limit / 16);
        if let Some(state) = state.as_ref().filter(|_| matters && *self.has_shared.get_mut()) {
            kernel.lower_memory(state.footprint());
        }
    }
}
