//! Advisory locks, as `flock(2)` has them. They bind only the processes of this call, also on a host's files.

use std::rc::{Rc, Weak};

use super::Process;
use crate::description::Description;
use crate::{Errno, Fd, Result, fuel};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    Shared,
    Exclusive,
}

/// A lock belongs to a description, and ends with it.
pub(crate) struct HeldLock {
    file: (u64, u64),
    lock: Lock,
    owner: Weak<Description>,
}

impl Process {
    /// Gives up the description's lock, and takes `lock` if there is one. `EAGAIN` if another's is in the way.
    pub fn try_lock(&self, fd: Fd, lock: Option<Lock>) -> Result<()> {
        let handle = self.described(fd)?;
        let metadata = self.describe(&handle)?;
        let (file, owner) = ((metadata.device, metadata.inode), Rc::downgrade(&handle.0));
        let mut locks = self.0.call.locks.borrow_mut();
        fuel::burn(locks.len());
        locks.retain(|held| held.owner.strong_count() > 0 && !held.owner.ptr_eq(&owner));
        let Some(lock) = lock else { return Ok(()) };
        if locks.iter().any(|held| held.file == file && [held.lock, lock].contains(&Lock::Exclusive)) {
            return Err(Errno::EAGAIN);
        }
        locks.push(HeldLock { file, lock, owner });
        Ok(())
    }
}
