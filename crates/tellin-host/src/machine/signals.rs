//! The process's signals. A handler only notes its signal, and writes to a pipe that every wait polls.

use std::cell::{Cell, RefCell};
use std::io::{PipeReader, PipeWriter, Read};
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use libc::c_int;
use rustix::event::{PollFd, PollFlags, Timespec};
use tellin_kernel::real::{Dispositions, Interest};
use tellin_kernel::{Result, Signal};

use super::borrow;
use crate::errno;

static ARRIVED: AtomicU64 = AtomicU64::new(0);
static HAS_RUNG: AtomicBool = AtomicBool::new(false);
static WAKER: AtomicI32 = AtomicI32::new(-1);

const fn bit(number: c_int) -> u64 {
    1 << (number - 1)
}

pub(super) const PIPE: u64 = bit(libc::SIGPIPE);
const CHILD: u64 = bit(libc::SIGCHLD);
/// What stops a process from the terminal.
pub(super) const STOPS: u64 = bit(libc::SIGTSTP) | bit(libc::SIGTTIN) | bit(libc::SIGTTOU);
/// A handler that returned from one of these would meet it again.
const FAULTS: u64 = bit(libc::SIGSEGV) | bit(libc::SIGBUS) | bit(libc::SIGILL) | bit(libc::SIGFPE);

pub(super) fn numbers(set: u64) -> impl Iterator<Item = c_int> {
    (1..=64).filter(move |number| set & bit(*number) != 0)
}

/// The kernel numbers signals as Linux does.
pub(super) fn signal(number: c_int) -> Signal {
    Signal::from_number(number.into()).unwrap_or(Signal::KILL)
}

fn wake() {
    // This goes straight to the kernel, so it leaves `errno` alone. A full pipe has woken its reader already.
    let _ = rustix::io::write(borrow(WAKER.load(SeqCst)), &[0]);
}

extern "C" fn note(number: c_int) {
    ARRIVED.fetch_or(bit(number), SeqCst);
    wake();
}

pub(super) fn ring() {
    HAS_RUNG.store(true, SeqCst);
    wake();
}

pub(super) fn has_rung() -> bool {
    HAS_RUNG.swap(false, SeqCst)
}

pub(super) fn any_arrived() -> bool {
    ARRIVED.load(SeqCst) != 0
}

pub(super) fn take_arrived() -> u64 {
    ARRIVED.swap(0, SeqCst)
}

/// Gives the handler before. With no `SA_RESTART`, a signal ends a blocking call.
pub(super) fn handle(number: c_int, handler: Option<libc::sighandler_t>) -> libc::sighandler_t {
    // SAFETY: all zeros are a valid `sigaction`, and `note` does only what a handler may.
    unsafe {
        let (mut action, mut before): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        action.sa_sigaction = handler.unwrap_or_default();
        libc::sigaction(number, if handler.is_some() { &action } else { std::ptr::null() }, &mut before);
        before.sa_sigaction
    }
}

pub(super) fn set_of(set: u64) -> libc::sigset_t {
    // SAFETY: the set is made valid before anything is added.
    unsafe {
        let mut real = std::mem::zeroed();
        libc::sigemptyset(&mut real);
        numbers(set).for_each(|number| _ = libc::sigaddset(&mut real, number));
        real
    }
}

/// Holds signals back until dropped.
pub(super) struct Held(libc::sigset_t);

impl Held {
    pub(super) fn new(set: u64) -> Held {
        let mut before = set_of(0);
        // SAFETY: both sets are valid.
        unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &set_of(set), &mut before) };
        Held(before)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // SAFETY: the set is valid.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}

pub(super) struct Signals {
    /// What the kernel has asked for.
    wanted: Cell<Dispositions>,
    installed: Cell<Dispositions>,
    /// Ignored for the sake of job control, unless caught. Programs in the shell's own group ignore them too.
    pub(super) shield: Cell<u64>,
    pipe: RefCell<(PipeReader, PipeWriter)>,
}

fn waking_pipe() -> Result<(PipeReader, PipeWriter)> {
    let (reader, writer) = std::io::pipe()?;
    rustix::io::ioctl_fionbio(&reader, true).and_then(|()| rustix::io::ioctl_fionbio(&writer, true)).map_err(errno)?;
    WAKER.store(writer.as_raw_fd(), SeqCst);
    Ok((reader, writer))
}

impl Signals {
    pub(super) fn new() -> Result<Signals> {
        let is_ignored = |number: &c_int| handle(*number, None) == libc::SIG_IGN;
        let ignored = (1..32).filter(is_ignored).map(bit).sum();
        Ok(Signals {
            // Rust's runtime has ignored SIGPIPE, whatever the parent did.
            wanted: Cell::new(Dispositions { ignored: ignored & !PIPE & !CHILD, caught: 0 }),
            installed: Cell::new(Dispositions { ignored, caught: 0 }),
            shield: Cell::new(0),
            pipe: RefCell::new(waking_pipe()?),
        })
    }

    pub(super) fn wanted(&self) -> Dispositions {
        self.wanted.get()
    }

    pub(super) fn installed(&self) -> Dispositions {
        self.installed.get()
    }

    pub(super) fn want(&self, wanted: Dispositions) {
        self.wanted.set(wanted);
        let caught = (wanted.caught | CHILD) & !PIPE & !FAULTS;
        self.install(Dispositions { ignored: (wanted.ignored | self.shield.get() | PIPE) & !caught, caught });
    }

    pub(super) fn install(&self, next: Dispositions) {
        let before = self.installed.replace(next);
        for number in numbers((before.ignored ^ next.ignored) | (before.caught ^ next.caught)) {
            let handler = match (next.caught & bit(number), next.ignored & bit(number)) {
                (0, 0) => libc::SIG_DFL,
                (0, _) => libc::SIG_IGN,
                _ => note as extern "C" fn(c_int) as libc::sighandler_t,
            };
            handle(number, Some(handler));
        }
    }

    /// In a fork, which must not share the pipe or act on its parent's signals.
    pub(super) fn renew(&self) -> Result<()> {
        take_arrived();
        waking_pipe().map(|pipe| drop(self.pipe.replace(pipe)))
    }

    /// With `wakes`, a signal or the bell ends the wait too. An error is an early return, which callers allow.
    pub(super) fn poll(&self, interests: &mut [Interest], timeout: Option<Duration>, wakes: bool) {
        let (reader, _) = &*self.pipe.borrow();
        let events = |interest: &Interest| if interest.writes { PollFlags::OUT } else { PollFlags::IN };
        let own = interests.iter().map(|interest| PollFd::from_borrowed_fd(borrow(interest.raw), events(interest)));
        let mut polled = Vec::from_iter(own.chain(wakes.then(|| PollFd::new(reader, PollFlags::IN))));
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        let _ = rustix::event::poll(&mut polled, timeout.as_ref());
        for (interest, found) in interests.iter_mut().zip(polled.iter().map(PollFd::revents)) {
            (interest.is_ready, interest.is_broken) =
                (!found.is_empty(), found.intersects(PollFlags::ERR | PollFlags::HUP));
        }
        if wakes && polled.last().is_some_and(|pipe| !pipe.revents().is_empty()) {
            let _ = { reader }.read(&mut [0; 512]);
        }
    }
}
