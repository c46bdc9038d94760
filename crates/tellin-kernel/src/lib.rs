//! A small Unix kernel that lives inside the calling process.
//!
//! A [`Kernel`] is the plain data that lasts between calls. [`Kernel::call`] runs a root [`Process`], and whatever
//! that starts, under one budget and one deterministic scheduler. Programs see only their process handle. The
//! outside world is reached through two traits, [`Host`] and [`Provider`]; this crate does no I/O of its own, and
//! knows no shell syntax and no command.

mod branches;
mod broker;
mod budget;
mod call;
mod counted;
mod description;
mod environment;
mod errno;
mod filesystem;
mod fuel;
pub mod io;
pub mod journal;
mod kernel;
pub mod memory;
mod pipe;
mod process;
mod programs;
mod scheduler;
mod signal;
pub mod stored;
mod task;
mod text;

pub use branches::desk::on_calling_thread;
pub use branches::{Branches, Clash, Ending};
pub use broker::{
    Ambient, Approver, Auditor, Bell, Callback, Capability, DENIED_STATUS, Decision, Denial, Detail, Event, Exchange,
    Grants, Host, Need, Origin, PIECE, PathRules, Remote, RemoteInput, Replies, Request, Stream, StreamKind, Verdict,
};
pub use broker::{network, packages};
pub use budget::{Limit, Limits, Notice, NoticeKind, Stop, StopKind};
pub use description::Handle;
pub use environment::Environment;
pub use errno::{Errno, Result};
pub use filesystem::{
    Access, Change, ChangeKind, ContentMark, DirectoryEntry, DiskUsage, FileKind, Metadata, MountMode, MountPoint,
    Mounted, OpenFile, OpenFlags, Provider, Timestamp,
};
pub use fuel::spend_fuel;
pub use kernel::{CallOptions, CallReport, Kernel};
pub use process::real;
pub use process::{Capture, DepthGuard, ExitStatus, Fence, Lock, Place, Process, ProcessInfo, Wait, host_program};
pub use programs::{AddedProgram, Program, ProgramTable, WasmSupport};
pub use signal::{Disposition, Signal};
pub use task::on_callers_stack;

/// What the embedder needs to review an overlay's changes, and to apply them.
pub mod review {
    pub use crate::filesystem::{
        Conflict, Extents, Pending, Replacement, STAGING_NAME, Selection, Survey, Version, WORKING_MODE, Writer,
        ancestors,
    };
    pub use crate::process::Overlay;
}

/// A file descriptor.
pub type Fd = i32;
/// A process id, or a process group's.
pub type Pid = i32;

pub const STDIN: Fd = 0;
pub const STDOUT: Fd = 1;
pub const STDERR: Fd = 2;
/// Descriptors are below this number, as under `ulimit -n 1024`.
pub const DESCRIPTOR_LIMIT: Fd = 1024;
/// The id of the sandbox's user, and of that user's group.
pub const USER_ID: u32 = 1000;
pub const USER_NAME: &str = "user";
pub const HOME: &str = "/home/user";
pub const HOST_NAME: &str = "tellin";
pub const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
