//! Reaches entries below a directory without following a link.
//!
//! The kernel resolves links itself, and applies the policy's rules to the path that results. A directory on that path
//! may since have become a link, and following it would reach an entry that the rules never saw.

use std::os::fd::{AsFd, OwnedFd};

use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno as HostError;
use tellin_kernel::{Errno, Result};

use crate::errno;

/// Opens a directory only to reach what it holds, which on Linux needs no right to list it.
#[cfg(target_os = "linux")]
pub(crate) const TO_ENTER: OFlags = OFlags::PATH.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);
#[cfg(not(target_os = "linux"))]
pub(crate) const TO_ENTER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

/// The directory and the name in a relative path. Either is `.` if it is empty.
pub(crate) fn split(path: &[u8]) -> Result<(&[u8], &[u8])> {
    let mut parts = path.rsplitn(2, |byte| *byte == b'/');
    let mut next = || parts.next().filter(|part| !part.is_empty()).unwrap_or(b".");
    let (name, directory) = (next(), next());
    // The kernel never sends this, but the confinement should not depend on that.
    if name == b".." { Err(Errno::EACCES) } else { Ok((directory, name)) }
}

/// `flags` must include `DIRECTORY`. A link on the way is `ENOTDIR`.
pub(crate) fn open_directory(root: impl AsFd, path: &[u8], flags: OFlags) -> Result<OwnedFd> {
    let refuse = |error| if error == HostError::LOOP { Errno::ENOTDIR } else { errno(error) };
    #[cfg(target_os = "linux")]
    match fs::openat2(&root, path, flags, Mode::empty(), fs::ResolveFlags::BENEATH | fs::ResolveFlags::NO_SYMLINKS) {
        // An old kernel or a container's filter lacks the call, or the path is too long for one.
        Err(HostError::NOSYS | HostError::PERM | HostError::NAMETOOLONG) => {}
        result => return result.map_err(refuse),
    }
    let start = fs::openat(root, ".", flags, Mode::empty()).map_err(errno)?;
    path.split(|byte| *byte == b'/').try_fold(start, |parent, name| match name {
        b".." => Err(Errno::EACCES),
        _ => fs::openat(parent, name, flags | OFlags::NOFOLLOW, Mode::empty()).map_err(refuse),
    })
}

#[cfg(target_os = "linux")]
pub(crate) fn read_file(root: impl AsFd, path: &[u8]) -> Result<std::fs::File> {
    let (directory, name) = split(path)?;
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    fs::openat(open_directory(root, directory, TO_ENTER)?, name, flags, Mode::empty()).map(Into::into).map_err(errno)
}

/// Works by way of a handle that needs no permission, so that the entry need not be readable.
#[cfg(target_os = "linux")]
pub(crate) fn set_mode(parent: impl AsFd, name: &[u8], mode: Mode) -> Result<()> {
    use std::os::fd::AsRawFd;
    let open = |flags| fs::openat(&parent, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty());
    let entry = open(OFlags::PATH).map_err(errno)?;
    match fs::chmod(format!("/proc/self/fd/{}", entry.as_raw_fd()), mode) {
        // There is no `/proc`.
        Err(HostError::NOENT) => open(OFlags::NONBLOCK | OFlags::NOCTTY).and_then(|entry| fs::fchmod(entry, mode)),
        result => result,
    }
    .map_err(errno)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn set_mode(parent: impl AsFd, name: &[u8], mode: Mode) -> Result<()> {
    fs::chmodat(parent, name, mode, fs::AtFlags::SYMLINK_NOFOLLOW).map_err(errno)
}
