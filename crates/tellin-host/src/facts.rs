//! What a sandbox's set-up and its audit log take from the host, apart from any call.

use std::fs::{File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::SystemTime;

pub fn now() -> SystemTime {
    SystemTime::now()
}

/// A variable of this process.
pub fn variable(name: &str) -> Option<Vec<u8>> {
    std::env::var_os(name).map(OsStringExt::into_vec)
}

/// The first bytes of a file, up to `most`.
pub fn read_start(path: &Path, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(most as u64).read_to_end(&mut bytes).map(|_| bytes)
}

/// 32 hexadecimal digits that no other sandbox has. They are no secret.
pub fn unique_id() -> String {
    let half = || RandomState::new().hash_one((now(), std::process::id()));
    format!("{:016x}{:016x}", half(), half())
}

/// A log that several sandboxes and processes may share.
pub struct AppendFile(File);

impl AppendFile {
    pub fn open(path: &Path) -> io::Result<AppendFile> {
        OpenOptions::new().append(true).create(true).mode(0o600).open(path).map(AppendFile)
    }

    /// One write, so that lines do not mix.
    pub fn append_line(&self, line: String) -> io::Result<()> {
        (&self.0).write_all((line + "\n").as_bytes())
    }
}
