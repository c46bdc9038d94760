//! Advisory locks, as `flock(2)` and `fcntl(2)` have them. They bind only the processes of this call, also on a host's files.

use std::ops::Range;
use std::rc::{Rc, Weak};

use super::Process;
use crate::description::Description;
use crate::memory::Charge;
use crate::{Errno, Fd, Pid, Result, fuel};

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

/// A lock on some bytes. It belongs to a process, and ends with that or with the description that it was taken through.
#[derive(Clone)]
pub struct RangeLock {
    pub lock: Lock,
    pub bytes: Range<u64>,
    pub pid: Pid,
    file: (u64, u64),
    through: Weak<Description>,
    _charge: Rc<Charge>,
}

impl Process {
    /// Gives up the description's lock, and takes `lock` if there is one. `EAGAIN` if another's is in the way.
    pub fn try_lock(&self, fd: Fd, lock: Option<Lock>) -> Result<()> {
        let handle = self.described(fd)?;
        if let Some(file) = handle.0.real.get() {
            return file.try_lock(lock);
        }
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

    /// The lock of another process that is in the way of taking `lock` on these bytes.
    pub fn range_lock_against(&self, fd: Fd, lock: Lock, bytes: &Range<u64>) -> Result<Option<RangeLock>> {
        let metadata = self.describe(&self.described(fd)?)?;
        let mut locks = self.0.call.range_locks.borrow_mut();
        fuel::burn(locks.len());
        locks.retain(|held| held.through.strong_count() > 0 && self.0.call.processes.get(held.pid).is_some());
        let is_against = |held: &&RangeLock| {
            (held.file == (metadata.device, metadata.inode) && held.pid != self.pid())
                && (held.bytes.start < bytes.end && bytes.start < held.bytes.end)
                && [held.lock, lock].contains(&Lock::Exclusive)
        };
        Ok(locks.iter().find(is_against).cloned())
    }

    /// Makes `lock`, or none, this process's on these bytes. `EAGAIN` if another's is in the way, and nothing changes.
    pub fn try_lock_range(&self, fd: Fd, lock: Option<Lock>, bytes: Range<u64>) -> Result<()> {
        if lock.map(|lock| self.range_lock_against(fd, lock, &bytes)).transpose()?.flatten().is_some() {
            return Err(Errno::EAGAIN);
        }
        let handle = self.described(fd)?;
        let metadata = self.describe(&handle)?;
        let (file, pid, through) = ((metadata.device, metadata.inode), self.pid(), Rc::downgrade(&handle.0));
        let charge = || Rc::new(Charge::noted(size_of::<RangeLock>()));
        let mut locks = self.0.call.range_locks.borrow_mut();
        fuel::burn(locks.len());
        let own = Vec::from_iter(locks.extract_if(.., |held| (held.file, held.pid) == (file, pid)));
        for held in own {
            let Range { start, end } = held.bytes;
            let left =
                [start..end.min(bytes.start), start.max(bytes.end)..end].into_iter().filter(|part| !part.is_empty());
            locks.extend(left.map(|bytes| RangeLock { bytes, _charge: charge(), ..held.clone() }));
        }
        locks.extend(lock.map(|lock| RangeLock { lock, bytes, pid, file, through, _charge: charge() }));
        Ok(())
    }
}
