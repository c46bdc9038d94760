//! The real machine's system calls, as the kernel needs them.

use std::io::SeekFrom;
use std::time::Duration;

use crate::{
    Access, DirectoryEntry, Environment, ExitStatus, Fd, Lock, Metadata, OpenFlags, Pid, Result, Signal, Timestamp,
};

/// A descriptor of the real process, as opposed to one in a [`Process`](crate::Process)'s table.
pub type Raw = i32;

/// A change to a path.
pub enum Alteration<'a> {
    MakeDirectory(u32),
    MakeFifo(u32),
    MakeSymlink(&'a [u8]),
    /// Becomes another name of this file.
    Link(&'a [u8]),
    RenameTo(&'a [u8]),
    RemoveDirectory,
    Remove,
    Mode(u32),
    Owner {
        uid: Option<u32>,
        gid: Option<u32>,
        follow: bool,
    },
    Times {
        accessed: Option<Timestamp>,
        modified: Option<Timestamp>,
        follow: bool,
    },
}

/// One descriptor of a poll.
#[derive(Clone, Copy)]
pub struct Interest {
    pub raw: Raw,
    pub writes: bool,
    pub is_ready: bool,
    /// The other end has gone.
    pub is_broken: bool,
}

/// Sets of signals, in which signal `n` is bit `n - 1`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Dispositions {
    pub ignored: u64,
    pub caught: u64,
}

/// The process group that a fork joins.
#[derive(Clone, Copy)]
pub struct Group {
    /// `None` to lead a new one.
    pub leader: Option<Pid>,
    /// Whether it gets the terminal.
    pub is_foreground: bool,
}

/// A program to start, in the real process's directory and with its umask.
pub struct Image<'a> {
    pub path: &'a [u8],
    pub argv: &'a [&'a [u8]],
    pub environment: &'a Environment,
    /// Each number that it has open, and what is there.
    pub descriptors: &'a [(Fd, Raw)],
    pub ignored: u64,
}

pub enum ChildEvent {
    Ended(ExitStatus),
    Paused,
    Continued,
}

/// Processor time, as user and system.
#[derive(Clone, Copy, Default)]
pub struct ProcessorTimes {
    pub own: [Duration; 2],
    pub children: [Duration; 2],
}

/// A relative path starts at the directory last given to [`System::enter`]. Calls that block may give `EINTR`.
pub trait System {
    /// Takes over the descriptors that the process was started with. Each has its own number.
    fn inherit(&self) -> Vec<(Raw, OpenFlags)>;
    /// Lets descriptors 0, 1 and 2 stay as they are when they are closed, for the door's own use.
    fn keep_standard_streams(&self);

    fn pid(&self) -> Pid;
    fn parent_pid(&self) -> Pid;
    fn uid(&self) -> u32;
    fn gid(&self) -> u32;
    fn groups(&self) -> Vec<u32>;
    fn user_name(&self, uid: u32) -> Option<&'static str>;
    fn user_id(&self, name: &[u8]) -> Option<u32>;
    fn group_name(&self, gid: u32) -> Option<&'static str>;
    fn group_id(&self, name: &[u8]) -> Option<u32>;
    fn home_directory(&self, user: &[u8]) -> Option<&'static str>;
    fn host_name(&self) -> &'static str;
    fn processor_times(&self) -> ProcessorTimes;
    /// The soft and hard limit on the resource that has this letter in `ulimit`. `None` is no limit.
    fn resource_limit(&self, letter: u8) -> Result<[Option<u64>; 2]>;
    fn set_resource_limit(&self, letter: u8, limits: [Option<u64>; 2]) -> Result<()>;

    /// `NONBLOCK` bears on the opening only.
    fn open(&self, path: &[u8], flags: OpenFlags, mode: u32) -> Result<Raw>;
    /// Opens a directory only to enter it.
    fn open_place(&self, path: &[u8]) -> Result<Raw>;
    fn connect(&self, host: &str, port: u16, is_stream: bool) -> Result<Raw>;
    fn enter(&self, directory: Raw) -> Result<()>;
    /// Gives the umask before.
    fn set_umask(&self, umask: u32) -> u32;
    fn cwd(&self) -> Result<Vec<u8>>;
    fn realpath(&self, path: &[u8]) -> Result<Vec<u8>>;
    fn readlink(&self, path: &[u8]) -> Result<Vec<u8>>;
    fn stat(&self, path: &[u8], follow: bool) -> Result<Metadata>;
    fn access(&self, path: &[u8], access: Access) -> Result<()>;
    fn read_dir(&self, path: &[u8]) -> Result<Vec<DirectoryEntry>>;
    fn alter(&self, path: &[u8], alteration: Alteration) -> Result<()>;

    fn close(&self, raw: Raw);
    fn fstat(&self, raw: Raw) -> Result<Metadata>;
    /// At `offset`, or else at the descriptor's own.
    fn read(&self, raw: Raw, buffer: &mut [u8], offset: Option<u64>) -> Result<usize>;
    fn write(&self, raw: Raw, bytes: &[u8]) -> Result<usize>;
    fn seek(&self, raw: Raw, position: SeekFrom) -> Result<u64>;
    fn truncate(&self, raw: Raw, size: u64) -> Result<()>;
    fn try_lock(&self, raw: Raw, lock: Option<Lock>) -> Result<()>;
    /// The reading and writing ends of a pipe that holds these bytes already.
    fn pipe(&self, held: &[u8]) -> Result<[Raw; 2]>;
    /// A file without a name that holds these bytes, open at its start.
    fn file_of(&self, bytes: &[u8]) -> Result<Raw>;
    /// Marks what is ready now.
    fn poll(&self, interests: &mut [Interest]);
    /// Waits until one is ready, a signal has come or the bell has rung. It may return early.
    fn wait(&self, interests: &mut [Interest], timeout: Option<Duration>);

    /// Gives the child's pid, or `None` in the child, which starts with these dispositions.
    fn fork(&self, group: Option<Group>, dispositions: Dispositions) -> Result<Option<Pid>>;
    fn spawn(&self, image: &Image) -> Result<Pid>;
    /// Returns only if the program did not start, and then nothing has changed.
    fn exec(&self, image: &Image) -> crate::Errno;
    fn exit(&self, status: ExitStatus) -> !;
    /// The next thing that has happened to a child, without waiting.
    fn reap(&self) -> Option<(Pid, ChildEvent)>;
    fn kill(&self, pid: Pid, signal: Signal) -> Result<()>;
    /// As last set, or else as the process was started.
    fn dispositions(&self) -> Dispositions;
    /// `SIGCHLD` stays caught and `SIGPIPE` ignored.
    fn set_dispositions(&self, dispositions: Dispositions);
    fn has_signals(&self) -> bool;
    fn take_signals(&self) -> u64;

    fn is_terminal(&self, raw: Raw) -> bool;
    /// Makes the process the leader of the foreground group, which the keyboard cannot stop. False with no terminal.
    fn take_terminal(&self) -> bool;
    fn lend_terminal(&self, group: Pid);
    /// With `restores`, its modes go back to what they were when it was lent.
    fn regain_terminal(&self, restores: bool);
    /// Turns a terminal's echo or its editing of lines off, until what this gives is dropped.
    fn quieten(&self, raw: Raw, echoes: bool, edits: bool) -> Option<Box<dyn std::any::Any>>;
}
