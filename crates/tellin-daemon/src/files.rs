//! Small files that several processes share.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::{About, Result};

/// A reader sees the old contents or the new. With `is_durable`, so does one after a loss of power.
pub(crate) fn replace(path: &Path, contents: &[u8], is_durable: bool) -> Result {
    let draft = path.with_extension(format!("{}.draft", std::process::id()));
    let write = || {
        let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(contents)?;
        if is_durable {
            file.sync_data()?;
        }
        fs::rename(&draft, path)
    };
    write().inspect_err(|_| drop(fs::remove_file(&draft))).about(path.display())
}

/// Counts on from what the file holds, and from `floor`. The caller keeps other threads out.
pub(crate) fn next_number(path: &Path, floor: u64) -> Result<u64> {
    let last = fs::read_to_string(path).ok().and_then(|text| text.trim().parse().ok()).unwrap_or(0);
    let next = floor.max(last).checked_add(1).ok_or_else(|| format!("{}: no number is left", path.display()))?;
    replace(path, format!("{next}\n").as_bytes(), false).map(|()| next)
}

pub(crate) struct Lock(File);

/// Closing the file would not be enough, if a fork has it open too.
impl Drop for Lock {
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

/// `None` if another process has kept it throughout.
pub(crate) fn lock_within(path: &Path, patience: Duration) -> Result<Option<Lock>> {
    let file = File::options().append(true).create(true).mode(0o600).open(path).about(path.display())?;
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(Lock(file))),
            Err(TryLockError::Error(error)) => return Err(error).about(path.display()),
            Err(TryLockError::WouldBlock) if started.elapsed() > patience => return Ok(None),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2) + started.elapsed() / 20),
        }
    }
}
