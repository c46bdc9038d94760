//! The process that starts a program and outlives all its descendants.
//!
//! It is a copy of the embedder, made by a bare `clone` on one thread of many. So it takes no lock, allocates nothing
//! and never returns: it makes system calls, from a [`Plan`] that was prepared before. It sends no `SIGCHLD`, and an
//! ordinary `wait` does not see it, so the embedder's own children are undisturbed.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::ptr::{null, null_mut};

use rustix::event::{PollFd, PollFlags};
use rustix::fs::{Mode, OFlags, RawDir};
use rustix::io::{Errno, Result};
use rustix::mount::{self, MountFlags, MountPropagationFlags, UnmountFlags};
use rustix::process::{self, DumpableBehavior, Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions, WaitOptions};
use rustix::thread::{self, CapabilitySet, CapabilitySets};

use super::confinement::Step;

/// On the control pipe, any other byte is a signal for the program.
pub(super) const END_ALL: u8 = 0;
/// The numbers that the descriptors of a plan get, after the program's three.
const CONTROL: RawFd = 3;
const REPORT: RawFd = 4;
const RULESET: RawFd = 5;
const DESCRIPTORS: usize = 7;
const NAMESPACES: c_int = libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWIPC;
const ANY_CHILD: WaitOptions = WaitOptions::from_bits_retain(libc::__WALL as u32);

pub(super) struct Plan<'a> {
    pub(super) streams: [BorrowedFd<'a>; 3],
    pub(super) control: BorrowedFd<'a>,
    pub(super) report: BorrowedFd<'a>,
    pub(super) ruleset: Option<BorrowedFd<'a>>,
    /// Kept open, so that nobody takes the stage while a descendant lives.
    pub(super) lock: BorrowedFd<'a>,
    /// With any steps, there are new namespaces.
    pub(super) steps: &'a [Step],
    pub(super) shares_network: bool,
    pub(super) directory: &'a CStr,
    pub(super) program: &'a CStr,
    pub(super) arguments: &'a [CString],
    pub(super) variables: &'a [CString],
    pub(super) umask: u32,
    pub(super) niceness: u8,
    pub(super) ignored_signals: &'a [c_int],
    pub(super) largest_file: Option<u64>,
}

/// What the supervisor writes on its pipe, before a number. After `Started`, only the next one counts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Report {
    /// The set-up is done.
    Started,
    /// With an error number, as have the next two.
    SetUpFailed,
    EnterFailed,
    StartFailed,
    Exited,
    Killed,
}

impl Report {
    pub(super) fn decode([kind, number]: [u8; 2]) -> Option<(Report, u8)> {
        use Report::{EnterFailed, Exited, Killed, SetUpFailed, StartFailed, Started};
        let all = [Started, SetUpFailed, EnterFailed, StartFailed, Exited, Killed];
        Some((*all.get(usize::from(kind))?, number))
    }

    /// Sends this as the last act of a process.
    fn send(self, fd: RawFd, number: i32) -> ! {
        let _ = rustix::io::write(descriptor(fd), &[self as u8, number as u8]);
        // SAFETY: `_exit` runs nothing of the embedder's.
        unsafe { libc::_exit(0) }
    }
}

fn descriptor(fd: RawFd) -> BorrowedFd<'static> {
    // SAFETY: this is used only in the new processes, for descriptors that stay open until they end.
    unsafe { BorrowedFd::borrow_raw(fd) }
}

fn checked(result: impl Into<i64>) -> Result<c_int> {
    match result.into() {
        ..0 => Err(Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::IO)),
        value => Ok(value as c_int),
    }
}

/// A set of these signals, or of all for `None`.
fn signal_set(signals: Option<&[c_int]>) -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: either of the first two calls fills in the set.
    unsafe {
        _ = if signals.is_some() { libc::sigemptyset(set.as_mut_ptr()) } else { libc::sigfillset(set.as_mut_ptr()) };
        signals.into_iter().flatten().for_each(|signal| _ = libc::sigaddset(set.as_mut_ptr(), *signal));
        set.assume_init()
    }
}

/// Blocks these signals and no others, on this thread alone.
fn block_signals(signals: Option<&[c_int]>) {
    // SAFETY: the set is valid, and the old one is not asked for.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &signal_set(signals), null_mut()) };
}

/// Like `fork`, with none of the handlers that libraries register. Gives `None` in the child.
///
/// # Safety
/// The child must make only calls that are safe in a signal handler, and must not return.
unsafe fn duplicate(flags: c_int) -> Result<Option<Pid>> {
    // SAFETY: with no stack and no shared memory, the child goes on in a copy of this thread.
    checked(unsafe { libc::syscall(libc::SYS_clone, flags as libc::c_ulong, 0usize, 0usize, 0usize, 0usize) })
        .map(Pid::from_raw)
}

/// A supervisor. Dropping this waits for it to end, so tell it to first.
pub(super) struct Supervisor(Pid);

impl Drop for Supervisor {
    fn drop(&mut self) {
        // A program that is not confined could have stopped it.
        let _ = process::kill_process(self.0, Signal::CONT);
        let _ = rustix::io::retry_on_intr(|| process::waitpid(Some(self.0), ANY_CHILD));
    }
}

/// Call this on a thread of our own, which outlives the supervisor. It leaves that thread's signals blocked, so that
/// no handler of the embedder's runs in a copy, and a broken pipe is only an error.
pub(super) fn start(plan: &Plan<'_>) -> Result<Supervisor> {
    let pointers = |texts: &[CString]| texts.iter().map(|text| text.as_ptr()).chain([null()]).collect::<Vec<_>>();
    let (arguments, variables) = (pointers(plan.arguments), pointers(plan.variables));
    let flags =
        if plan.steps.is_empty() { 0 } else { NAMESPACES | if plan.shares_network { 0 } else { libc::CLONE_NEWNET } };
    block_signals(None);
    // SAFETY: `supervise` makes only system calls, and never returns.
    match unsafe { duplicate(flags) }? {
        Some(pid) => Ok(Supervisor(pid)),
        None => supervise(plan, &arguments, &variables),
    }
}

/// Whether these steps can be taken in new namespaces. Like [`start`], it leaves the thread's signals blocked.
pub(super) fn can_take(steps: &[Step]) -> bool {
    block_signals(None);
    // SAFETY: the child makes only system calls, and `_exit` runs nothing of the embedder's.
    let child = unsafe {
        duplicate(NAMESPACES)
            .map(|child| child.unwrap_or_else(|| libc::_exit(steps.iter().try_for_each(take_step).is_err().into())))
    };
    let ended = child.and_then(|child| rustix::io::retry_on_intr(|| process::waitpid(Some(child), ANY_CHILD)));
    matches!(ended, Ok(Some((_, status))) if status.exit_status() == Some(0))
}

fn supervise(plan: &Plan<'_>, arguments: &[*const c_char], variables: &[*const c_char]) -> ! {
    if let Err(errno) = arrange_descriptors(plan) {
        Report::StartFailed.send(plan.report.as_raw_fd(), errno.raw_os_error());
    }
    let signals = set_up(plan).unwrap_or_else(|errno| Report::SetUpFailed.send(REPORT, errno.raw_os_error()));
    let _ = rustix::io::write(descriptor(REPORT), &[Report::Started as u8, 0]);
    // SAFETY: `become_program` makes only system calls, and never returns.
    let program = match unsafe { duplicate(libc::SIGCHLD) } {
        Ok(Some(pid)) => pid,
        Ok(None) => become_program(plan, arguments, variables),
        Err(errno) => Report::StartFailed.send(REPORT, errno.raw_os_error()),
    };
    let _ = process::setpgid(Some(program), Some(program));
    let (report, number) = watch(program, signals).unwrap_or((Report::Killed, libc::SIGKILL));
    // When the first process of a namespace ends, the kernel ends the rest before it can be waited for.
    if plan.steps.is_empty() {
        end_descendants();
    }
    report.send(REPORT, number)
}

/// Moves the plan's descriptors to the lowest numbers, and closes all that were the embedder's.
fn arrange_descriptors(plan: &Plan<'_>) -> Result<()> {
    let [input, output, error] = plan.streams;
    let wanted: [_; DESCRIPTORS] =
        [input, output, error, plan.control, plan.report, plan.ruleset.unwrap_or(plan.lock), plan.lock];
    let mut copies = [0; DESCRIPTORS];
    // SAFETY: these act on this process's own table, and nothing in it will use the embedder's descriptors.
    unsafe {
        for (copy, fd) in copies.iter_mut().zip(wanted) {
            *copy = checked(libc::fcntl(fd.as_raw_fd(), libc::F_DUPFD, DESCRIPTORS as c_int))?;
        }
        for (number, copy) in (0..).zip(copies) {
            checked(libc::dup3(copy, number, if number < CONTROL { 0 } else { libc::O_CLOEXEC }))?;
        }
        if libc::syscall(libc::SYS_close_range, DESCRIPTORS as libc::c_uint, libc::c_uint::MAX, 0) < 0 {
            let limit = process::getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX).min(1 << 20);
            (DESCRIPTORS as c_int..limit as c_int).for_each(|fd| _ = libc::close(fd));
        }
    }
    Ok(())
}

/// Gives a descriptor that is readable when a child or the embedder has ended.
fn set_up(plan: &Plan<'_>) -> Result<RawFd> {
    // In a session of its own, it survives what is sent to the embedder's group, and the program has no terminal.
    process::setsid()?;
    thread::set_name(c"supervisor")?;
    process::set_child_subreaper(Some(process::getpid()))?;
    plan.steps.iter().try_for_each(take_step)?;
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    // The control pipe tells of the embedder's death too, unless a fork of the embedder holds it open.
    process::set_parent_process_death_signal(Some(Signal::HUP))?;
    // SAFETY: the default action is no handler, and the set is valid.
    checked(unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::signalfd(-1, &signal_set(Some(&[libc::SIGCHLD, libc::SIGHUP, libc::SIGTERM])), libc::SFD_CLOEXEC)
    })
}

fn take_step(step: &Step) -> Result<()> {
    match step {
        Step::Write { path, text } => {
            rustix::io::write(rustix::fs::open(*path, OFlags::WRONLY, Mode::empty())?, text.as_bytes()).map(drop)
        }
        Step::Detach => mount::mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC),
        Step::Mount { kind, target, options, is_read_only } => {
            let sealed = if *is_read_only { MountFlags::RDONLY | MountFlags::NOEXEC } else { MountFlags::empty() };
            mount::mount(*kind, &**target, *kind, MountFlags::NOSUID | MountFlags::NODEV | sealed, &**options)
        }
        Step::Bind { source, target } => mount::mount_bind_recursive(&**source, &**target),
        Step::Seal { target, is_recursive, allows_devices } => {
            let attr_set = libc::MOUNT_ATTR_RDONLY | if *allows_devices { 0 } else { libc::MOUNT_ATTR_NODEV };
            let change = libc::mount_attr { attr_set, attr_clr: 0, propagation: 0, userns_fd: 0 };
            let (flags, size) = (if *is_recursive { libc::AT_RECURSIVE } else { 0 }, size_of_val(&change));
            // SAFETY: the path and the structure outlive the call, which is told the structure's size.
            checked(unsafe {
                libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, target.as_ptr(), flags, &raw const change, size)
            })
            .map(drop)
        }
        Step::Pivot(root) => {
            process::chdir(&**root)?;
            process::pivot_root(c".", c".")?;
            mount::unmount(c".", UnmountFlags::DETACH)
        }
        // SAFETY: zeros are a valid request, which outlives the call that reads it.
        Step::RaiseLoopback => unsafe {
            let mut request: libc::ifreq = std::mem::zeroed();
            (request.ifr_name[0], request.ifr_name[1]) = (b'l' as c_char, b'o' as c_char);
            request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
            let socket = checked(libc::socket(libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC, 0))?;
            checked(libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &raw const request)).map(drop)
        },
    }
}

fn become_program(plan: &Plan<'_>, arguments: &[*const c_char], variables: &[*const c_char]) -> ! {
    let started = restrict(plan).and_then(|()| {
        if let Err(errno) = process::chdir(plan.directory) {
            Report::EnterFailed.send(REPORT, errno.raw_os_error());
        }
        for signal in 1..=libc::SIGRTMAX() {
            let action = if plan.ignored_signals.contains(&signal) { libc::SIG_IGN } else { libc::SIG_DFL };
            // SAFETY: neither action is a handler.
            unsafe { libc::signal(signal, action) };
        }
        block_signals(Some(&[]));
        // SAFETY: both lists end in a null pointer, and point into the plan.
        checked(unsafe { libc::execve(plan.program.as_ptr(), arguments.as_ptr(), variables.as_ptr()) })
    });
    Report::StartFailed.send(REPORT, started.err().map_or(0, Errno::raw_os_error))
}

fn restrict(plan: &Plan<'_>) -> Result<()> {
    process::setpgid(None, None)?;
    process::umask(Mode::from_raw_mode(plan.umask));
    if plan.niceness > 0 {
        process::nice(plan.niceness.into())?;
    }
    for (resource, most) in [(Resource::Core, Some(0)), (Resource::Fsize, plan.largest_file)] {
        let most = most.into_iter().chain(process::getrlimit(resource).current).min();
        process::setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    // With no new privileges, not even root gets its capabilities back.
    let none = CapabilitySet::empty();
    thread::set_no_new_privs(true)?;
    thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    if plan.ruleset.is_some() {
        // SAFETY: the call takes only numbers.
        checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, RULESET, 0) })?;
    }
    process::set_parent_process_death_signal(Some(Signal::KILL))
}

/// Passes on signals and reaps orphans until the program ends, or `None` if it has to be ended.
fn watch(program: Pid, signals: RawFd) -> Option<(Report, i32)> {
    loop {
        let mut ready = [CONTROL, signals].map(|fd| PollFd::from_borrowed_fd(descriptor(fd), PollFlags::IN));
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut ready, None)).ok()?;
        if !ready[1].revents().is_empty() {
            let mut arrived = [0; size_of::<libc::signalfd_siginfo>()];
            rustix::io::read(descriptor(signals), &mut arrived).ok()?;
            if !arrived.starts_with(&libc::SIGCHLD.to_ne_bytes()) {
                return None;
            }
            while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG | ANY_CHILD) {
                if pid == program {
                    let exited = status.exit_status().map(|code| (Report::Exited, code));
                    return exited.or(status.terminating_signal().map(|signal| (Report::Killed, signal)));
                }
            }
        } else {
            let mut order = [END_ALL];
            rustix::io::read(descriptor(CONTROL), &mut order).ok()?;
            let (signal, pid) = (c_int::from(Some(order[0]).filter(|order| *order != END_ALL)?), program.as_raw_pid());
            let is_for_all = matches!(signal, libc::SIGHUP | libc::SIGINT | libc::SIGQUIT | libc::SIGTERM);
            // SAFETY: the call takes only numbers. The program has not been reaped, so they are still its own.
            unsafe {
                if !is_for_all || libc::kill(-pid, signal) < 0 {
                    libc::kill(pid, signal);
                }
            }
        }
    }
}

/// Every orphan comes to this process, so it kills its children until it has none.
fn end_descendants() {
    let asks_only = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let asks_only = asks_only | WaitIdOptions::from_bits_retain(libc::__WALL as u32);
    loop {
        match process::wait(WaitOptions::NOHANG | ANY_CHILD) {
            Ok(Some(_)) => continue,
            Ok(None) => {}
            Err(_) => return,
        }
        let Ok(processes) = rustix::fs::open(c"/proc", OFlags::DIRECTORY, Mode::empty()) else { return };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let (mut entries, mut has_killed) = (RawDir::new(processes, &mut buffer), false);
        while let Some(Ok(entry)) = entries.next() {
            let pid = entry.file_name().to_str().ok().and_then(|name| Pid::from_raw(name.parse().ok()?));
            // Only a child can be waited for, and until then its number names no other process or group.
            if let Some(child) = pid.filter(|pid| process::waitid(WaitId::Pid(*pid), asks_only).is_ok()) {
                let _ = process::kill_process_group(child, Signal::KILL);
                has_killed |= process::kill_process(child, Signal::KILL).is_ok();
            }
        }
        if !has_killed {
            return;
        }
        let _ = process::wait(ANY_CHILD);
    }
}
