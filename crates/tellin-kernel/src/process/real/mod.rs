//! The real machine as the kernel's back end, for a call whose host has a [`System`].
//!
//! Paths and descriptors are then the machine's, and nothing is checked, counted or journalled. Children still run
//! inside this real process for as long as nobody could tell. A job is a real fork, and so is a child from the moment
//! that it needs a real process of its own. In each real process, one [`Process`] is the *root*, which has its pid
//! and gets its signals.

mod events;
mod files;
mod forks;
mod programs;
mod system;
mod transfer;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

pub use programs::Choice;
pub use system::{Alteration, ChildEvent, Dispositions, Group, Image, Interest, ProcessorTimes, Raw, System};
pub(crate) use transfer::RealFile;

use super::{Process, ROOT_PID, State};
use crate::pipe::Pipe;
use crate::task::Task;
use crate::{Errno, ExitStatus, Pid, Result, fuel};

/// Children inside the real process are numbered from here, which is above every pid that Linux gives.
const FIRST_INNER_PID: Pid = 1 << 22;

/// The pid before the first of this real process's inner children, far from those of other real processes.
pub(crate) fn inner_pids(system: &dyn System) -> Pid {
    FIRST_INNER_PID + system.pid() % FIRST_INNER_PID * 500
}

/// A real descriptor, closed when dropped.
pub(crate) struct Descriptor {
    raw: Cell<Raw>,
    system: Rc<dyn System>,
}

impl Descriptor {
    fn close(&self) {
        if self.raw.get() >= 0 {
            self.system.close(self.raw.replace(-1));
        }
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        self.close();
    }
}

/// What a call on the real machine keeps.
pub(crate) struct Machine {
    pub(crate) system: Rc<dyn System>,
    root: Cell<Pid>,
    /// What the real process's directory and umask were last made.
    directory: RefCell<Weak<Descriptor>>,
    umask: Cell<u32>,
    /// Every open file, so that a fork can close those that are not its own.
    files: RefCell<Vec<Weak<RealFile>>>,
    /// The one file whose real offset is ahead of its reader.
    ahead: RefCell<Weak<RealFile>>,
    watchers: RefCell<Vec<(Interest, Rc<Task>)>>,
    /// The real pipes that fill captures.
    drains: RefCell<Vec<(Rc<RealFile>, Rc<Pipe>)>>,
    children: RefCell<BTreeMap<Pid, RealChild>>,
    /// Once set, `SIGINT` is caught: a shell dies of it only if its program does, and restores the terminal first.
    minds_interrupts: Cell<bool>,
    is_interrupt_held: Cell<bool>,
    is_fork: Cell<bool>,
    /// The status of a fork's root, while other tasks go on.
    ending: Cell<Option<ExitStatus>>,
}

struct RealChild {
    parent: Weak<State>,
    is_paused: bool,
}

/// What each process has on the real machine.
#[derive(Default)]
pub(super) struct Footing {
    directory: RefCell<Option<Rc<Descriptor>>>,
    /// The real process that does this one's work, and gets its signals.
    pub(super) delegate: Cell<Option<Pid>>,
    /// How that ended, which overrides the status of the code that ran here.
    pub(super) outcome: Cell<Option<ExitStatus>>,
    trial: Cell<programs::Trial>,
}

impl Footing {
    pub(super) fn for_child(&self) -> Footing {
        self.commit();
        Footing { directory: self.directory.clone(), ..Footing::default() }
    }
}

impl Machine {
    pub(crate) fn new(system: Rc<dyn System>) -> Machine {
        let umask = system.set_umask(0o077);
        system.set_umask(umask);
        Machine {
            system,
            root: Cell::new(ROOT_PID),
            directory: RefCell::default(),
            umask: Cell::new(umask),
            files: RefCell::default(),
            ahead: RefCell::default(),
            watchers: RefCell::default(),
            drains: RefCell::default(),
            children: RefCell::default(),
            minds_interrupts: Cell::new(false),
            is_interrupt_held: Cell::new(false),
            is_fork: Cell::new(false),
            ending: Cell::new(None),
        }
    }

    fn own(&self, raw: Raw) -> Descriptor {
        Descriptor { raw: Cell::new(raw), system: self.system.clone() }
    }

    /// The pid that others know a process by.
    pub(super) fn outer_pid(&self, pid: Pid) -> Pid {
        if pid == self.root.get() { self.system.pid() } else { pid }
    }
}

/// A process's calls on the real machine.
#[derive(Clone, Copy)]
pub(crate) struct Real<'p> {
    process: &'p Process,
    machine: &'p Machine,
}

impl<'p> Real<'p> {
    fn state(self) -> &'p State {
        &self.process.0
    }

    /// The start of a system call.
    fn system(self) -> Result<&'p dyn System> {
        if self.machine.system.has_signals() {
            fuel::interrupt();
        }
        self.process.tick(fuel::HOST_REQUEST).and(Ok(&*self.machine.system))
    }

    fn is_root(self) -> bool {
        self.state().pid == self.machine.root.get()
    }

    /// Whether blocking the real process would hold up nothing else.
    fn is_alone(self) -> bool {
        self.process.call().scheduler.live_tasks.get() == 1 && self.machine.drains.borrow().is_empty()
    }

    /// Gives the first root what the real process was started with.
    pub(super) fn begin(self) {
        let (process, system) = (self.process, &self.machine.system);
        for (raw, flags) in system.inherit().into_iter().filter(|(raw, _)| *raw < crate::DESCRIPTOR_LIMIT) {
            process.install(raw, self.adopt(raw, flags).ok());
        }
        process.set_umask(self.machine.umask.get());
        // A directory that cannot be opened cannot be entered again either, once a child has left it.
        let directory = Rc::new(self.machine.own(system.open_place(b".").unwrap_or(-1)));
        self.machine.directory.replace(Rc::downgrade(&directory));
        self.state().footing.directory.replace(Some(directory));
        self.state().ignored.set(system.dispositions().ignored);
        self.mirror_dispositions();
    }

    pub(super) fn parent_pid(self) -> Pid {
        if self.is_root() { self.machine.system.parent_pid() } else { self.machine.outer_pid(self.state().parent_pid) }
    }
}

impl Process {
    #[inline]
    pub(crate) fn real(&self) -> Option<Real<'_>> {
        self.0.call.machine.as_ref().map(|machine| Real { process: self, machine })
    }

    #[inline]
    pub(super) fn system(&self) -> Option<&dyn System> {
        self.0.call.machine.as_ref().map(|machine| &*machine.system)
    }

    /// Whether this call runs on the real machine, with no sandbox.
    #[inline]
    pub fn is_on_host(&self) -> bool {
        self.0.call.machine.is_some()
    }

    /// What tells this build from any other, for caches on the real machine.
    pub fn build(&self) -> Option<String> {
        self.system()?.build()
    }

    /// The user's groups, with the primary one first.
    pub fn groups(&self) -> Vec<u32> {
        let others = self.system().map(System::groups).unwrap_or_default();
        [self.gid()].into_iter().chain(others.into_iter().filter(|gid| *gid != self.gid())).collect()
    }

    /// In a sandbox all of it is the shell's own, as the user.
    pub fn processor_times(&self) -> ProcessorTimes {
        let reckoned = || ProcessorTimes { own: [fuel::elapsed(), Default::default()], ..Default::default() };
        self.system().map_or_else(reckoned, System::processor_times)
    }

    /// The real soft and hard limit on the resource that has this letter in `ulimit`.
    pub fn resource_limit(&self, letter: u8) -> Result<[Option<u64>; 2]> {
        self.system().ok_or(Errno::ENOSYS)?.resource_limit(letter)
    }

    /// `ENOTSUP` unless this [is a real process](Process::become_real).
    pub fn set_resource_limit(&self, letter: u8, limits: [Option<u64>; 2]) -> Result<()> {
        self.real().filter(|real| real.is_root()).ok_or(Errno::ENOTSUP)?.system()?.set_resource_limit(letter, limits)
    }

    /// The name of the zone that holds when `TZ` is not set.
    pub fn local_zone(&self) -> Option<Vec<u8>> {
        let path = self.system()?.realpath(b"/etc/localtime").ok()?;
        Some(path[memchr::memmem::rfind(&path, b"zoneinfo/")? + b"zoneinfo/".len()..].to_vec())
    }
}
