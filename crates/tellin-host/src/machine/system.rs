//! The kernel's [`System`], call by call.

use std::io::SeekFrom;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::time::Duration;

use rustix::fs::{AtFlags, CWD, FlockOperation, Mode, OFlags};
use rustix::process::Rlimit;
use tellin_kernel::real::{Alteration, ChildEvent, Dispositions, Group, Image, Interest, ProcessorTimes, Raw, System};
use tellin_kernel::{Access, DirectoryEntry, Errno, ExitStatus, Lock, Metadata, OpenFlags, Pid, Result, Signal};

use super::terminal::{Quiet, Terminal};
use super::{Unix, borrow, files, last_errno, launch, limits, signals};
use crate::errno;

impl System for Unix {
    fn inherit(&self) -> Vec<(Raw, OpenFlags)> {
        files::inherit()
    }

    fn keep_standard_streams(&self) {
        self.keeps_standard_streams.set(true);
    }

    fn build(&self) -> Option<String> {
        let file = self.stat(&files::own_code(), true).ok()?;
        Some(format!("{} {} {} {}", env!("CARGO_PKG_VERSION"), file.inode, file.size, file.modified))
    }

    fn pid(&self) -> Pid {
        self.pid.get()
    }

    fn parent_pid(&self) -> Pid {
        std::os::unix::process::parent_id() as Pid
    }

    fn uid(&self) -> u32 {
        rustix::process::geteuid().as_raw()
    }

    fn gid(&self) -> u32 {
        rustix::process::getegid().as_raw()
    }

    fn groups(&self) -> Vec<u32> {
        rustix::process::getgroups().unwrap_or_default().into_iter().map(|gid| gid.as_raw()).collect()
    }

    fn user_name(&self, uid: u32) -> Option<&'static str> {
        self.accounts.user_name(uid)
    }

    fn user_id(&self, name: &[u8]) -> Option<u32> {
        self.accounts.user_id(name)
    }

    fn group_name(&self, gid: u32) -> Option<&'static str> {
        self.accounts.group_name(gid)
    }

    fn group_id(&self, name: &[u8]) -> Option<u32> {
        self.accounts.group_id(name)
    }

    fn home_directory(&self, user: &[u8]) -> Option<&'static str> {
        self.accounts.home_directory(user)
    }

    fn host_name(&self) -> &'static str {
        self.accounts.host_name()
    }

    fn processor_times(&self) -> ProcessorTimes {
        ProcessorTimes { own: limits::time_used(libc::RUSAGE_SELF), children: limits::time_used(libc::RUSAGE_CHILDREN) }
    }

    fn resource_limit(&self, letter: u8) -> Result<[Option<u64>; 2]> {
        let limit = rustix::process::getrlimit(limits::resource(letter)?);
        Ok([limit.current, limit.maximum])
    }

    fn set_resource_limit(&self, letter: u8, [current, maximum]: [Option<u64>; 2]) -> Result<()> {
        rustix::process::setrlimit(limits::resource(letter)?, Rlimit { current, maximum }).map_err(errno)
    }

    fn open(&self, path: &[u8], flags: OpenFlags, mode: u32) -> Result<Raw> {
        files::open(path, flags, mode)
    }

    fn open_place(&self, path: &[u8]) -> Result<Raw> {
        Ok(rustix::fs::open(path, crate::beneath::TO_ENTER, Mode::empty()).map_err(errno)?.into_raw_fd())
    }

    fn connect(&self, host: &str, port: u16, is_stream: bool) -> Result<Raw> {
        files::connect(host, port, is_stream)
    }

    fn enter(&self, directory: Raw) -> Result<()> {
        rustix::process::fchdir(borrow(directory)).map_err(errno)
    }

    #[allow(clippy::useless_conversion)]
    fn set_umask(&self, umask: u32) -> u32 {
        rustix::process::umask(files::mode(umask)).bits().into()
    }

    fn cwd(&self) -> Result<Vec<u8>> {
        Ok(std::env::current_dir()?.into_os_string().into_vec())
    }

    fn realpath(&self, path: &[u8]) -> Result<Vec<u8>> {
        Ok(std::fs::canonicalize(std::ffi::OsStr::from_bytes(path))?.into_os_string().into_vec())
    }

    fn readlink(&self, path: &[u8]) -> Result<Vec<u8>> {
        Ok(rustix::fs::readlink(path, Vec::new()).map_err(errno)?.into_bytes())
    }

    fn stat(&self, path: &[u8], follow: bool) -> Result<Metadata> {
        files::metadata(if follow { rustix::fs::stat(path) } else { rustix::fs::lstat(path) })
    }

    fn access(&self, path: &[u8], access: Access) -> Result<()> {
        let access = rustix::fs::Access::from_bits_truncate(access.bits() as _);
        rustix::fs::accessat(CWD, path, access, AtFlags::EACCESS).map_err(errno)
    }

    fn read_dir(&self, path: &[u8]) -> Result<Vec<DirectoryEntry>> {
        files::read_dir(path)
    }

    fn alter(&self, path: &[u8], alteration: Alteration) -> Result<()> {
        files::alter(path, alteration)
    }

    /// The standard numbers stay taken, so that no later file gets one.
    fn close(&self, raw: Raw) {
        if raw > 2 {
            // SAFETY: the kernel owned it, and has let go.
            unsafe { rustix::io::close(raw) };
        } else if !self.keeps_standard_streams.get()
            && let Ok(null) = rustix::fs::open("/dev/null", OFlags::RDWR | OFlags::CLOEXEC, Mode::empty())
        {
            // SAFETY: the number stays open.
            unsafe { libc::dup2(null.as_raw_fd(), raw) };
        }
    }

    fn fstat(&self, raw: Raw) -> Result<Metadata> {
        files::metadata(rustix::fs::fstat(borrow(raw)))
    }

    fn read(&self, raw: Raw, buffer: &mut [u8], offset: Option<u64>) -> Result<usize> {
        match offset {
            Some(offset) => rustix::io::pread(borrow(raw), buffer, offset),
            None => rustix::io::read(borrow(raw), buffer),
        }
        .map_err(errno)
    }

    fn write(&self, raw: Raw, bytes: &[u8]) -> Result<usize> {
        rustix::io::write(borrow(raw), bytes).map_err(errno)
    }

    fn seek(&self, raw: Raw, position: SeekFrom) -> Result<u64> {
        crate::standard_streams::seek_in(borrow(raw), position)
    }

    fn truncate(&self, raw: Raw, size: u64) -> Result<()> {
        rustix::fs::ftruncate(borrow(raw), size).map_err(errno)
    }

    fn try_lock(&self, raw: Raw, lock: Option<Lock>) -> Result<()> {
        let operation = match lock {
            Some(Lock::Shared) => FlockOperation::NonBlockingLockShared,
            Some(Lock::Exclusive) => FlockOperation::NonBlockingLockExclusive,
            None => FlockOperation::Unlock,
        };
        rustix::fs::flock(borrow(raw), operation).map_err(errno)
    }

    fn pipe(&self, held: &[u8]) -> Result<[Raw; 2]> {
        files::pipe(held)
    }

    fn file_of(&self, bytes: &[u8]) -> Result<Raw> {
        files::file_of(bytes)
    }

    fn poll(&self, interests: &mut [Interest]) {
        self.signals.poll(interests, Some(Duration::ZERO), false);
    }

    fn wait(&self, interests: &mut [Interest], timeout: Option<Duration>) {
        self.signals.poll(interests, timeout, true);
    }

    fn fork(&self, group: Option<Group>, dispositions: Dispositions) -> Result<Option<Pid>> {
        self.split(group, dispositions)
    }

    fn spawn(&self, image: &Image) -> Result<Pid> {
        self.start(image)
    }

    fn exec(&self, image: &Image) -> Errno {
        let Err(failure) = self.replace(image);
        failure
    }

    fn exit(&self, status: ExitStatus) -> ! {
        launch::leave(status)
    }

    fn reap(&self) -> Option<(Pid, ChildEvent)> {
        launch::reap()
    }

    fn kill(&self, pid: Pid, signal: Signal) -> Result<()> {
        // SAFETY: it takes only numbers.
        if unsafe { libc::kill(pid, signal.number().into()) } == 0 { Ok(()) } else { Err(last_errno()) }
    }

    fn dispositions(&self) -> Dispositions {
        self.signals.wanted()
    }

    fn set_dispositions(&self, dispositions: Dispositions) {
        self.signals.want(dispositions);
    }

    fn has_signals(&self) -> bool {
        signals::any_arrived()
    }

    fn take_signals(&self) -> u64 {
        signals::take_arrived()
    }

    fn is_terminal(&self, raw: Raw) -> bool {
        rustix::termios::isatty(borrow(raw))
    }

    fn take_terminal(&self) -> bool {
        let mut terminal = self.terminal.borrow_mut();
        *terminal = terminal.take().or_else(Terminal::take);
        if terminal.is_some() {
            self.keep_standard_streams();
            self.signals.shield.set(signals::STOPS);
            self.signals.want(self.signals.wanted());
        }
        terminal.is_some()
    }

    fn lend_terminal(&self, group: Pid) {
        if let Some((terminal, group)) = self.terminal.borrow_mut().as_mut().zip(rustix::process::Pid::from_raw(group))
        {
            terminal.prepare_to_lend();
            terminal.give(group);
        }
    }

    fn regain_terminal(&self, restores: bool) {
        self.terminal.borrow_mut().iter_mut().for_each(|terminal| terminal.regain(restores));
    }

    fn quieten(&self, raw: Raw, echoes: bool, edits: bool) -> Option<Box<dyn std::any::Any>> {
        Some(Box::new(Quiet::new(raw, echoes, edits)?))
    }
}
