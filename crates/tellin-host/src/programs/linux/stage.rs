//! Stages: private directories of the host's, each used by one program at a time.
//!
//! They are numbered from 0 in one directory for each user, so that the same work tends to get the same path. A lock
//! on a stage says that its owner lives: any other is stale, and whoever finds it removes it.

use std::collections::BTreeMap;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use rustix::fs::{self, AtFlags, CWD, FlockOperation, Mode};
use tellin_kernel::{Errno, Result, Timestamp};

use super::entries::{self, Listing};
use super::{System, Trouble, as_bytes};

/// How many stages are kept for later runs.
const MOST_IDLE: usize = 8;

pub(super) struct Stage {
    number: u32,
    pub(super) path: PathBuf,
    /// Holds the lock.
    pub(super) directory: OwnedFd,
    /// What was last staged, and when.
    pub(super) listing: Listing,
    pub(super) updated: Timestamp,
}

impl Stage {
    /// Takes the stage with this number and empties it, unless another has it.
    fn claim(base: (&Path, &OwnedFd), number: u32) -> Result<Option<Stage>> {
        let name = number.to_string();
        let directory = match entries::open_directory(base.1, name.as_bytes()) {
            Err(Errno::ENOENT) => return Ok(None),
            opened => opened?,
        };
        match fs::flock(&directory, FlockOperation::NonBlockingLockExclusive).system() {
            Err(Errno::EAGAIN) => return Ok(None),
            locked => locked?,
        }
        // Its last owner may have removed it just before letting go.
        let inode = fs::fstat(&directory).system()?.st_ino;
        if !entries::status(base.1, name.as_bytes()).is_ok_and(|named| named.st_ino == inode) {
            return Ok(None);
        }
        entries::empty(directory.as_fd())?;
        Ok(Some(Stage { number, path: base.0.join(name), directory, listing: Listing::default(), updated: 0 }))
    }

    /// The directory that stands for the sandbox's root.
    pub(super) fn root(&self) -> PathBuf {
        self.path.join("root")
    }

    /// Makes a directory beside the root, empty unless `keeps` what is there.
    pub(super) fn part(&self, name: &str, keeps: bool) -> Result<OwnedFd> {
        make_directory(&self.directory, name.as_bytes())?;
        let status = entries::status(&self.directory, name.as_bytes())?;
        if entries::kind(&status) != fs::FileType::Directory {
            return Err(Errno::ENOTDIR);
        }
        let part = entries::enter(&self.directory, name.as_bytes(), &status)?;
        if !keeps {
            entries::empty(part.as_fd())?;
        }
        Ok(part)
    }
}

impl Drop for Stage {
    /// What cannot be removed now is stale, and will be tried again.
    fn drop(&mut self) {
        let _ = entries::empty(self.directory.as_fd());
        for directory in self.path.ancestors().take(2) {
            let _ = fs::unlinkat(CWD, directory, AtFlags::REMOVEDIR);
        }
    }
}

fn make_directory(parent: impl AsFd, name: &[u8]) -> Result<()> {
    match fs::mkdirat(parent, name, Mode::RWXU).system() {
        Err(Errno::EEXIST) => Ok(()),
        made => made,
    }
}

pub(super) struct Pool {
    base: PathBuf,
    idle: Mutex<BTreeMap<u32, Stage>>,
    swept: Once,
}

impl Pool {
    pub(super) fn new() -> Pool {
        let temporary = std::env::temp_dir();
        let name = format!("tellin-stages-{}", rustix::process::geteuid().as_raw());
        let base = temporary.canonicalize().unwrap_or(temporary).join(name);
        Pool { base, idle: Mutex::default(), swept: Once::new() }
    }

    pub(super) fn base(&self) -> &Path {
        &self.base
    }

    fn idle(&self) -> MutexGuard<'_, BTreeMap<u32, Stage>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The same order of requests gets the same stages, which are then nearly up to date.
    pub(super) fn take_idle(&self) -> Option<Stage> {
        // A cleaner of temporary files may have taken one away.
        let is_there = |stage: &Stage| fs::fstat(&stage.directory).is_ok_and(|status| status.st_nlink > 0);
        self.idle().pop_first().map(|(_, stage)| stage).filter(is_there)
    }

    pub(super) fn give_back(&self, stage: Stage) {
        let mut idle = self.idle();
        idle.insert(stage.number, stage);
        let spare = if idle.len() > MOST_IDLE { idle.pop_last() } else { None };
        drop(idle);
        drop(spare);
    }

    pub(super) fn make(&self) -> Result<Stage, Trouble> {
        self.make_first_free().map_err(|errno| {
            let Trouble(message) = Trouble::new("make a private directory in", as_bytes(&self.base), errno);
            Trouble(format!("{message}; the host's TMPDIR chooses the place"))
        })
    }

    fn make_first_free(&self) -> Result<Stage> {
        let mut number = 0;
        loop {
            make_directory(CWD, as_bytes(&self.base))?;
            let attempt = self.open_base().and_then(|base| {
                make_directory(&base, number.to_string().as_bytes())?;
                let stage = Stage::claim((&self.base, &base), number)?;
                stage.as_ref().inspect(|_| self.swept.call_once(|| self.sweep(&base)));
                Ok(stage)
            });
            match attempt {
                Ok(Some(stage)) => return Ok(stage),
                Ok(None) => number += 1,
                // The owner of the last stage has just removed the directory.
                Err(Errno::ENOENT) => {}
                Err(errno) => return Err(errno),
            }
        }
    }

    /// Anyone could have made the directory, so it is trusted only if nobody else can reach into it.
    fn open_base(&self) -> Result<OwnedFd> {
        let base = entries::open_directory(CWD, as_bytes(&self.base))?;
        let status = fs::fstat(&base).system()?;
        let is_private = status.st_uid == rustix::process::geteuid().as_raw() && status.st_mode & 0o077 == 0;
        if is_private { Ok(base) } else { Err(Errno::EPERM) }
    }

    fn sweep(&self, base: &OwnedFd) {
        let names = entries::list(base).unwrap_or_default().into_keys();
        let numbers = names.filter_map(|name| String::from_utf8(name).ok()?.parse().ok());
        numbers.for_each(|number| drop(Stage::claim((&self.base, base), number)));
    }
}
