//! Forking, and starting programs.

use std::ffi::{CString, c_char};
use std::os::fd::{AsRawFd, OwnedFd};

use tellin_kernel::real::{ChildEvent, Dispositions, Group, Image, Raw};
use tellin_kernel::{Errno, ExitStatus, Fd, Pid, Result};

use super::signals::{self, Held};
use super::terminal::Terminal;
use super::{Unix, borrow, last_errno};
use crate::errno;

/// A list of C strings, as `execve` takes one.
struct Strings {
    pointers: Vec<*mut c_char>,
    _owned: Vec<CString>,
}

/// As in any shell, an argument ends at its first NUL.
fn c_string(mut text: Vec<u8>) -> CString {
    text.truncate(text.iter().position(|byte| *byte == 0).unwrap_or(text.len()));
    CString::new(text).unwrap_or_default()
}

impl Strings {
    fn new(texts: impl Iterator<Item = Vec<u8>>) -> Strings {
        let _owned = Vec::from_iter(texts.map(c_string));
        let pointers = _owned.iter().map(|text| text.as_ptr().cast_mut()).chain([std::ptr::null_mut()]).collect();
        Strings { pointers, _owned }
    }

    fn of(image: &Image) -> (CString, Strings, Strings) {
        let environment = image.environment.iter().map(|(name, value)| [name, b"=", value].concat());
        (
            c_string(image.path.to_vec()),
            Strings::new(image.argv.iter().map(|word| word.to_vec())),
            Strings::new(environment),
        )
    }
}

/// How to give a program its descriptors, in any order.
struct Layout {
    /// Each number, and what goes there. With nothing, it is closed.
    moves: Vec<(Fd, Option<Raw>)>,
    copies: Vec<OwnedFd>,
}

impl Layout {
    fn new(image: &Image) -> Result<Layout> {
        let mut layout = Layout { moves: Vec::new(), copies: Vec::new() };
        for &(fd, raw) in image.descriptors.iter().filter(|(fd, raw)| fd != raw || *fd > 2) {
            let source = if Layout::is_target(image, raw) { layout.copy(image, raw)? } else { raw };
            layout.moves.push((fd, Some(source)));
        }
        layout.moves.extend((0..=2).filter(|fd| image.descriptors.iter().all(|own| own.0 != *fd)).map(|fd| (fd, None)));
        Ok(layout)
    }

    fn is_target(image: &Image, raw: Raw) -> bool {
        raw <= 2 || image.descriptors.iter().any(|(fd, _)| *fd == raw)
    }

    /// A copy that no move overwrites.
    fn copy(&mut self, image: &Image, raw: Raw) -> Result<Raw> {
        let mut lowest = 3;
        loop {
            let copy = rustix::io::fcntl_dupfd_cloexec(borrow(raw), lowest).map_err(errno)?;
            lowest = copy.as_raw_fd() + 1;
            if !Layout::is_target(image, copy.as_raw_fd()) {
                self.copies.push(copy);
                return Ok(lowest - 1);
            }
        }
    }
}

/// Makes `fd` a copy of `source`, or closes it.
fn place(fd: Fd, source: Option<Raw>) {
    // SAFETY: nothing uses `fd` until the program starts, or it has been put back.
    unsafe { source.map_or_else(|| libc::close(fd), |source| libc::dup2(source, fd)) };
}

impl Unix {
    pub(super) fn split(&self, group: Option<Group>, dispositions: Dispositions) -> Result<Option<Pid>> {
        let mut terminal = self.terminal.borrow_mut();
        let mut lent = terminal.as_mut().filter(|_| group.is_some_and(|group| group.is_foreground));
        lent.iter_mut().for_each(|terminal| terminal.prepare_to_lend());
        let _held = Held::new(u64::MAX);
        // SAFETY: the child runs only the kernel and its programs, which share no lock with any other thread. The C
        // library keeps its allocator usable.
        let child = unsafe { libc::fork() };
        if child < 0 {
            return Err(last_errno());
        }
        // Both sides do this, since either may run first.
        if let Some(Group { leader, .. }) = group {
            let own = rustix::process::Pid::from_raw(child).unwrap_or_else(rustix::process::getpid);
            let group = leader.and_then(rustix::process::Pid::from_raw).unwrap_or(own);
            let _ = rustix::process::setpgid(Some(own), Some(group));
            lent.filter(|_| leader.is_none()).inspect(|terminal| terminal.give(group));
        }
        if child > 0 {
            return Ok(Some(child));
        }
        *terminal = None;
        self.pid.set(std::process::id() as Pid);
        self.keeps_standard_streams.set(false);
        self.signals.shield.update(|shield| if group.is_some() { 0 } else { shield });
        if self.signals.renew().is_err() {
            leave(ExitStatus::Exited(126));
        }
        self.signals.want(dispositions);
        Ok(None)
    }

    pub(super) fn start(&self, image: &Image) -> Result<Pid> {
        let ((path, argv, environment), layout) = (Strings::of(image), Layout::new(image)?);
        let (ignored, installed) = (image.ignored | self.signals.shield.get(), self.signals.installed());
        // A program can only inherit that a signal is ignored. One that is held back meanwhile is not lost.
        let lacking = ignored & !installed.ignored & !(1 << (libc::SIGCHLD - 1));
        let _held = (lacking != 0).then(|| Held::new(lacking));
        self.signals
            .install(Dispositions { ignored: installed.ignored | lacking, caught: installed.caught & !lacking });
        let mut pid = 0;
        // SAFETY: the actions and attributes are initialised before use and destroyed after it, and the strings last.
        let failure = unsafe {
            let (mut actions, mut attributes) = std::mem::zeroed();
            let mut failure = libc::posix_spawn_file_actions_init(&mut actions);
            libc::posix_spawnattr_init(&mut attributes);
            for &(fd, source) in &layout.moves {
                failure = failure.max(match source {
                    Some(source) => libc::posix_spawn_file_actions_adddup2(&mut actions, source, fd),
                    None => libc::posix_spawn_file_actions_addclose(&mut actions, fd),
                });
            }
            libc::posix_spawnattr_setsigdefault(&mut attributes, &signals::set_of(installed.ignored & !ignored));
            libc::posix_spawnattr_setsigmask(&mut attributes, &signals::set_of(0));
            libc::posix_spawnattr_setflags(
                &mut attributes,
                (libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETSIGMASK) as _,
            );
            if failure == 0 {
                let (argv, environment) = (argv.pointers.as_ptr(), environment.pointers.as_ptr());
                failure = libc::posix_spawn(&mut pid, path.as_ptr(), &actions, &attributes, argv, environment);
            }
            libc::posix_spawn_file_actions_destroy(&mut actions);
            libc::posix_spawnattr_destroy(&mut attributes);
            failure
        };
        self.signals.install(installed);
        if failure == 0 { Ok(pid) } else { Err(std::io::Error::from_raw_os_error(failure).into()) }
    }

    /// Comes back, with everything as it was, only if the program cannot start.
    pub(super) fn replace(&self, image: &Image) -> Result<std::convert::Infallible> {
        let ((path, argv, environment), mut layout) = (Strings::of(image), Layout::new(image)?);
        let targets = Vec::from_iter(layout.moves.iter().map(|(fd, _)| *fd));
        let saved = Vec::from_iter(targets.into_iter().map(|fd| (fd, layout.copy(image, fd).ok())));
        let (terminal, installed) = (self.terminal.take(), self.signals.installed());
        terminal.as_ref().inspect(|terminal| terminal.release());
        let shield = if terminal.is_some() { 0 } else { self.signals.shield.get() };
        self.signals.install(Dispositions { ignored: image.ignored | shield, caught: 0 });
        layout.moves.iter().for_each(|&(fd, source)| place(fd, source));
        // SAFETY: the lists end in null pointers, and their strings last.
        unsafe { libc::execve(path.as_ptr(), argv.pointers.as_ptr().cast(), environment.pointers.as_ptr().cast()) };
        let failure: Errno = last_errno();
        for (fd, source) in saved {
            place(fd, source);
            let _ = (fd > 2).then(|| rustix::io::fcntl_setfd(borrow(fd), rustix::io::FdFlags::CLOEXEC));
        }
        self.terminal.replace(terminal.and_then(|_| Terminal::take()));
        self.signals.install(installed);
        Err(failure)
    }
}

/// Ends the process at once, as the status says.
pub(super) fn leave(status: ExitStatus) -> ! {
    // SAFETY: these take only numbers and a valid set.
    unsafe {
        if let ExitStatus::Signaled(signal) = status {
            // The shell only passes the signal on, so its own core would tell nothing.
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            signals::handle(signal.number().into(), Some(libc::SIG_DFL));
            libc::pthread_sigmask(libc::SIG_SETMASK, &signals::set_of(0), std::ptr::null_mut());
            libc::raise(signal.number().into());
        }
        libc::_exit(status.code().into())
    }
}

pub(super) fn reap() -> Option<(Pid, ChildEvent)> {
    use rustix::process::WaitOptions;
    let (pid, status) =
        rustix::process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED).ok()??;
    let event = match (status.exit_status(), status.terminating_signal()) {
        (Some(code), _) => ChildEvent::Ended(ExitStatus::Exited(code as u8)),
        (_, Some(number)) => ChildEvent::Ended(ExitStatus::Signaled(signals::signal(number))),
        _ if status.stopped() => ChildEvent::Paused,
        _ => ChildEvent::Continued,
    };
    Some((pid.as_raw_pid(), event))
}
