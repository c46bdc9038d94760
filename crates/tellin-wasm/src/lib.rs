//! WebAssembly programs on the kernel: WASI preview1, and the guests and plugins. It knows nothing of the shell, and reaches the
//! host's disk only through a [`Depot`].
//!
//! wasmtime wants its activations last in, first out, so a task is never suspended within a host function. Each import
//! posts its request and returns `Pending`. The task's own loop, in `instance`, then makes the kernel call, which may
//! block, and polls again.

mod call;
mod extension;
mod guests;
mod image;
mod instance;
mod modules;
pub mod plugin;
mod preview1;
mod vendor;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub use guests::{PAGES, PROGRAMS, prepare_guests};
use tellin_kernel::{Errno, Process, STDERR};
pub use vendor::Vendor;

/// The host's disk.
pub trait Depot: Sync {
    fn find_guest(&self, file: &str) -> Option<GuestFile>;

    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// Where the module with this key is kept once compiled. Only we may be able to write there.
    fn compiled(&self, key: &str) -> Option<PathBuf>;

    /// Writes such a file, whole or not at all.
    fn keep(&self, path: &Path, compiled: &[u8]) -> io::Result<()>;
}

pub struct GuestFile {
    pub path: PathBuf,
    /// The digest of all that went into the guests. It is the same on every machine.
    pub build: String,
    pub size: u64,
}

static DEPOT: OnceLock<&dyn Depot> = OnceLock::new();

pub fn use_depot(depot: &'static dyn Depot) {
    DEPOT.get_or_init(|| depot);
}

fn depot() -> Option<&'static dyn Depot> {
    DEPOT.get().copied()
}

/// Why a module did not run to its end.
enum Failure {
    /// The process has been killed, or the call is over.
    Stopped,
    /// With the status, and the message to print.
    Told(u8, String),
}

const REFUSED_STATUS: u8 = 126;

impl Failure {
    fn refused(cause: impl std::fmt::Display) -> Failure {
        Failure::Told(REFUSED_STATUS, format!("{cause:#}"))
    }

    fn report(self, process: &Process, name: &[u8]) -> u8 {
        let Failure::Told(status, message) = self else { return 1 };
        // There is nowhere left to report a failure to write this.
        let _ = process.write(STDERR, &[b"tellin: ", name, b": ", message.as_bytes(), b"\n"].concat());
        status
    }
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Failure {
        if errno == Errno::Stopped { Failure::Stopped } else { Failure::refused(errno) }
    }
}

/// Runs the module at `path` in the sandbox.
pub fn run_file(process: &Process, path: &[u8], argv: &[&[u8]]) -> u8 {
    let run = || {
        if process.stat(path)?.size > modules::LARGEST_MODULE {
            return Err(modules::too_large());
        }
        let module = modules::of_bytes(process, &process.read_file(path)?)?;
        instance::run(process, &module, argv)
    };
    run().unwrap_or_else(|failure| failure.report(process, path))
}

/// Why these bytes cannot run as a program, if they cannot.
pub fn check(process: &Process, bytes: &[u8]) -> Result<Result<(), String>, Errno> {
    match modules::of_bytes(process, bytes).and_then(|module| instance::check_entry(&module, instance::START)) {
        Ok(()) => Ok(Ok(())),
        Err(Failure::Told(_, cause)) => Ok(Err(cause)),
        Err(Failure::Stopped) => Err(Errno::Stopped),
    }
}
