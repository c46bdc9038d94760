//! Where the daemon keeps things, by the XDG variables.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::SocketAddr;
use std::path::{Path, PathBuf};

use crate::{About, Result};

const SOCKET: &str = "daemon.sock";

#[derive(Clone)]
pub(crate) struct Paths {
    /// The socket, its key and the locks.
    pub(crate) runtime: PathBuf,
    pub(crate) jobs: PathBuf,
    pub(crate) log: PathBuf,
}

impl Paths {
    /// Touches no file. As the XDG specification asks, a variable that is not an absolute path is passed over.
    pub(crate) fn from_environment() -> Result<Paths> {
        let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let state = variable("XDG_STATE_HOME").or_else(|| Some(variable("HOME")?.join(".local/state")));
        let state = state.ok_or("neither XDG_STATE_HOME nor HOME was an absolute path when tellin started")?;
        let state = state.join("tellin");
        let runtime = variable("XDG_RUNTIME_DIR").map_or_else(|| state.join("run"), |path| path.join("tellin"));
        Ok(Paths { runtime, jobs: state.join("jobs"), log: state.join("log") })
    }

    pub(crate) fn socket(&self) -> PathBuf {
        self.runtime.join(SOCKET)
    }

    pub(crate) fn key(&self) -> PathBuf {
        self.runtime.join("key")
    }

    /// Gives `open` a name for the socket that fits in an address, which holds about 100 bytes.
    pub(crate) fn at_socket<T>(&self, open: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
        if cfg!(not(target_os = "linux")) || SocketAddr::from_pathname(self.socket()).is_ok() {
            return open(self.socket());
        }
        let directory = File::open(&self.runtime)?;
        open(format!("/proc/self/fd/{}/{SOCKET}", directory.as_raw_fd()).into())
    }
}

/// Makes the directory if need be, and refuses one that another user could enter.
pub(crate) fn make_private(directory: &Path) -> Result {
    DirBuilder::new().recursive(true).mode(0o700).create(directory).about(directory.display())?;
    let metadata = fs::metadata(directory).about(directory.display())?;
    if metadata.uid() != rustix::process::geteuid().as_raw() {
        Err(format!("{} belongs to another user", directory.display()))
    } else if metadata.mode() & 0o077 != 0 {
        Err(format!("{} is open to other users; its mode must be 700", directory.display()))
    } else {
        Ok(())
    }
}
