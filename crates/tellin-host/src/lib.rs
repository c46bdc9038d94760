//! The real side of the kernel's broker: host directories, the clock, entropy and the standard streams.
//!
//! This is the only crate below the doors that touches the operating system. It knows nothing of the shell.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod beneath;
mod cancellation;
mod capture;
mod directory;
mod doorbell;
mod facts;
pub mod guests;
#[cfg(feature = "http")]
mod http;
mod input;
mod journal_file;
mod library;
mod locked_file;
mod look_ahead;
#[cfg(target_os = "linux")]
pub mod machine;
pub mod programs;
mod secret;
mod session;
mod standard_streams;
mod state_directory;
mod writer;

pub use cancellation::Cancellation;
pub use capture::Captured;
pub use directory::HostDirectory;
pub use facts::{AppendFile, now, read_start, unique_id, variable};
#[cfg(feature = "http")]
pub use http::HttpClient;
pub use input::Input;
pub use journal_file::JournalFile;
pub use locked_file::LockedFile;
pub use secret::Secret;
pub use session::{Listener, Output, Session, Watch};
pub use state_directory::StateDirectory;

fn errno(error: rustix::io::Errno) -> tellin_kernel::Errno {
    std::io::Error::from(error).into()
}
