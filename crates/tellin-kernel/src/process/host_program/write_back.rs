//! Making a host program's changes in the sandbox, through the calls that any command uses.

use std::collections::BTreeSet;

use super::{Edit, Failure, Reply, Run, Seen};
use crate::memory::Charge;
use crate::{Errno, Fd, Limit, Metadata, OpenFlags, Process, Result, Timestamp, Wait};

/// How many changes that could not be made are named.
const NAMED_FAULTS: usize = 10;

/// Why one change was not made.
enum Fault {
    Conflict,
    Error(Errno),
}

impl From<Errno> for Fault {
    fn from(errno: Errno) -> Fault {
        Fault::Error(errno)
    }
}

struct Writer<'a> {
    process: &'a Process,
    started: Timestamp,
    /// Files with several names that these changes have touched, which is not the script's doing.
    touched: BTreeSet<(u64, u64)>,
    failed: BTreeSet<Vec<u8>>,
    charge: Charge,
}

/// Makes the changes of a program that started at this time, and tells whether all of them were made.
pub(super) fn apply(run: &Run<'_>, started: Timestamp) -> Result<bool, Failure> {
    let (process, charge) = (run.process, Charge::default());
    let mut writer = Writer { process, started, touched: BTreeSet::new(), failed: BTreeSet::new(), charge };
    loop {
        match run.exchange.receive(process, Wait::FOREVER)? {
            Some(Reply::Growth { bytes, files }) => check_growth(process, bytes, files)?,
            Some(Reply::Change { path, seen, edit }) => {
                let mut made = writer.begin(&path, seen, &edit);
                if let Edit::File { mode, modified, size, .. } = edit {
                    let file = made.as_ref().ok().copied().flatten();
                    let written = receive_content(run, file, size);
                    file.map(|fd| process.install(fd, None));
                    let written = written?;
                    made = made.and_then(|_| Ok(written.and_then(|()| writer.finish(&path, mode, modified))?));
                }
                if let Err(fault) = made {
                    writer.report(run, path, fault)?;
                }
            }
            Some(Reply::Finished) => break,
            other => return Err(Failure::of(other)),
        }
    }
    if writer.failed.len() > NAMED_FAULTS {
        run.warn(&format!("cannot keep its changes to {} more paths", writer.failed.len() - NAMED_FAULTS));
    }
    Ok(writer.failed.is_empty())
}

fn check_growth(process: &Process, bytes: u64, files: u64) -> Result<()> {
    let (usage, limits) = (process.disk_usage(), process.limits());
    let exceeds = |more: u64, used: u64, limit: Option<u64>| {
        more > 0 && limit.is_some_and(|limit| used.saturating_add(more) > limit)
    };
    if exceeds(files, usage.files, limits.files) {
        Err(process.exceed(Limit::Files))
    } else if exceeds(bytes, usage.bytes, limits.disk) {
        Err(process.exceed(Limit::Disk))
    } else {
        Ok(())
    }
}

/// Takes all of a file's content, even if it cannot be written.
fn receive_content(run: &Run<'_>, file: Option<Fd>, mut size: u64) -> Result<Result<()>, Failure> {
    let mut written = Ok(());
    while size > 0 {
        let bytes = match run.exchange.receive(run.process, Wait::FOREVER)? {
            Some(Reply::Data(bytes)) => bytes,
            other => return Err(Failure::of(other)),
        };
        size = size.saturating_sub(bytes.len() as u64);
        written = written.and_then(|()| file.map_or(Ok(()), |fd| run.process.write(fd, &bytes)));
    }
    Ok(written)
}

impl Writer<'_> {
    /// Makes a change, or for a file opens it for its content.
    fn begin(&mut self, path: &[u8], seen: Seen, edit: &Edit) -> Result<Option<Fd>, Fault> {
        let process = self.process;
        let parent = &path[..memchr::memrchr(b'/', path).unwrap_or(0).max(1)];
        let present = match process.realpath(parent) {
            Ok(real) if real != parent => return Err(Fault::Conflict),
            Ok(_) => process.lstat(path),
            Err(errno) => Err(errno),
        };
        let present = if present == Err(Errno::ENOENT) { None } else { Some(present?) };
        match (edit, &present) {
            (Edit::Remove, None) => return Ok(None),
            (Edit::Directory, Some(present)) if present.is_directory() => return Ok(None),
            _ if !self.is_as_seen(seen, present.as_ref()) => return Err(Fault::Conflict),
            (Edit::Link(existing), _) if self.failed.contains(existing) => return Err(Fault::Conflict),
            (_, None) => {}
            (Edit::Attributes { .. } | Edit::File { in_place: true, .. }, Some(present)) => self.touch(present),
            (_, Some(present)) if present.is_directory() => process.rmdir(path)?,
            (_, Some(present)) => {
                self.touch(present);
                process.unlink(path)?;
            }
        }
        match edit {
            Edit::Remove => {}
            Edit::Directory => {
                process.mkdir(path, 0o700)?;
                self.set_mode(path, 0o700)?;
            }
            Edit::File { .. } => {
                let flags = OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::TRUNCATE | OpenFlags::NO_FOLLOW;
                return Ok(Some(process.open(path, flags, 0o644)?));
            }
            Edit::Symlink(target) => process.symlink(target, path)?,
            Edit::Link(existing) => {
                process.link(existing, path)?;
                self.touch(&process.lstat(path)?);
            }
            Edit::Fifo { mode } => {
                process.mkfifo(path, *mode)?;
                self.set_mode(path, *mode)?;
            }
            Edit::Attributes { mode, modified } => {
                mode.map_or(Ok(()), |mode| self.set_mode(path, mode))?;
                modified.map_or(Ok(()), |modified| process.set_times(path, None, Some(modified), false))?;
            }
        }
        Ok(None)
    }

    fn finish(&self, path: &[u8], mode: u32, modified: Timestamp) -> Result<Option<Fd>> {
        self.process.set_times(path, None, Some(modified), false)?;
        self.set_mode(path, mode).map(|()| None)
    }

    fn set_mode(&self, path: &[u8], mode: u32) -> Result<()> {
        let present = self.process.lstat(path)?;
        if present.is_symlink() || present.mode == mode { Ok(()) } else { self.process.chmod(path, mode) }
    }

    fn touch(&mut self, file: &Metadata) {
        if file.links > 1 && !file.is_directory() && self.touched.insert((file.device, file.inode)) {
            self.charge.note(32);
        }
    }

    fn is_as_seen(&self, seen: Seen, present: Option<&Metadata>) -> bool {
        let Some(present) = present else { return seen == Seen::Nothing };
        match seen {
            Seen::Nothing => false,
            Seen::Directory => present.is_directory(),
            _ if present.is_directory() => false,
            _ if self.touched.contains(&(present.device, present.inode)) => true,
            Seen::Own => present.changed <= self.started || present.changed > self.process.now(),
            Seen::Provided { size, modified } => (present.size, present.modified) == (size, modified),
        }
    }

    fn report(&mut self, run: &Run<'_>, path: Vec<u8>, fault: Fault) -> Result<()> {
        let reason = match fault {
            Fault::Error(Errno::Stopped) => return Err(Errno::Stopped),
            Fault::Error(errno) => errno.message(),
            Fault::Conflict => "it was changed while the program ran",
        };
        if self.failed.len() < NAMED_FAULTS && !self.failed.contains(&path) {
            run.warn(&format!("cannot keep its change to {}: {reason}", String::from_utf8_lossy(&path)));
        }
        self.charge.grow(path.len() + 48)?;
        self.failed.insert(path);
        Ok(())
    }
}
