//! A journal on the host's disk.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use tellin_kernel::journal::Sink;

use crate::locked_file::sync_directory_of;

pub struct JournalFile(File);

impl JournalFile {
    /// Replaces any file at `path`, unless a sandbox is recording to it. A new one is private, since it will hold all
    /// that the script reads.
    pub fn create(path: &Path) -> io::Result<JournalFile> {
        let file = OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                io::Error::new(io::ErrorKind::ResourceBusy, "another sandbox is recording to it")
            }
            TryLockError::Error(error) => error,
        })?;
        file.set_len(0)?;
        sync_directory_of(&std::path::absolute(path)?)?;
        Ok(JournalFile(file))
    }

    pub fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(BufReader::new(File::open(path)?)))
    }
}

impl Write for JournalFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for JournalFile {
    fn sync(&mut self) -> io::Result<()> {
        self.0.sync_data()
    }
}
