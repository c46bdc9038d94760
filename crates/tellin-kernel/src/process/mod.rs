//! The process handle: all that a program can see or do.

mod children;
mod denials;
mod descriptors;
mod execute;
mod fences;
mod file_tests;
mod files;
pub mod host_program;
mod locks;
mod overlays;
mod readiness;
pub mod real;
mod signals;
mod stored;
mod terminal;
mod transfer;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

pub use children::{ExitStatus, ProcessInfo};
pub(crate) use children::{ProcessTable, ROOT_PID};
pub use descriptors::Capture;
pub(crate) use fences::Enclosure;
pub use fences::Fence;
pub use files::Place;
pub(crate) use locks::HeldLock;
pub use locks::{Lock, RangeLock};
pub use overlays::Overlay;
pub(crate) use terminal::Terminal;

use crate::broker::Broker;
use crate::call::Call;
use crate::description::{Input, Object};
use crate::filesystem::Node;
use crate::task::{self, StackError, Task, Waiters};
use crate::{
    Environment, Errno, HOST_NAME, Handle, Limit, Limits, NoticeKind, OpenFlags, Origin, Pid, Result, Signal, Stream,
    Timestamp, USER_ID, USER_NAME, fuel,
};

/// A process. Programs get it by reference; only one that has not been started is held by value.
pub struct Process(Rc<State>);

pub(crate) struct State {
    call: Rc<Call>,
    pid: Pid,
    parent_pid: Pid,
    group: Cell<Pid>,
    descriptors: RefCell<descriptors::Table>,
    directory: RefCell<Node>,
    umask: Cell<u32>,
    niceness: Cell<u8>,
    environment: RefCell<Environment>,
    command_line: RefCell<Rc<[u8]>>,
    depth: Cell<usize>,
    /// The task that it runs on, once started. An inline child has its parent's.
    task: RefCell<Option<Rc<Task>>>,
    inline_child: Cell<Option<Pid>>,
    /// Spawned children that have been neither waited for nor disowned.
    children: RefCell<BTreeMap<Pid, children::Child>>,
    ignored: Cell<u64>,
    caught: Cell<u64>,
    pending: Cell<u64>,
    killed_by: Cell<Option<Signal>>,
    is_paused: Cell<bool>,
    origin: RefCell<Origin>,
    denial: denials::Trace,
    enclosure: RefCell<Option<std::sync::Arc<Enclosure>>>,
    has_executed: Cell<bool>,
    footing: real::Footing,
}

/// How a blocking call may end early.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wait {
    /// A time on the [monotonic](Process::monotonic) clock at which to give up with `ETIMEDOUT`.
    pub deadline: Option<Duration>,
    /// Whether a pending caught signal ends the wait with `EINTR`.
    pub interruptible: bool,
}

impl Wait {
    pub const FOREVER: Wait = Wait { deadline: None, interruptible: false };
    pub const INTERRUPTIBLE: Wait = Wait { deadline: None, interruptible: true };

    pub fn until(deadline: Duration) -> Wait {
        Wait { deadline: Some(deadline), interruptible: false }
    }
}

/// One level of the `depth` limit, given back when dropped.
#[must_use]
pub struct DepthGuard(Rc<State>);

impl Drop for DepthGuard {
    #[inline]
    fn drop(&mut self) {
        self.0.depth.set(self.0.depth.get() - 1);
    }
}

impl State {
    fn new(call: Rc<Call>, pid: Pid, parent_pid: Pid, directory: Node, command_line: Rc<[u8]>) -> State {
        State {
            call,
            pid,
            parent_pid,
            group: Cell::new(pid),
            descriptors: RefCell::default(),
            directory: RefCell::new(directory),
            umask: Cell::new(0),
            niceness: Cell::new(0),
            environment: RefCell::default(),
            command_line: RefCell::new(command_line),
            depth: Cell::new(0),
            task: RefCell::new(None),
            inline_child: Cell::new(None),
            children: RefCell::default(),
            ignored: Cell::new(0),
            caught: Cell::new(0),
            pending: Cell::new(0),
            killed_by: Cell::new(None),
            is_paused: Cell::new(false),
            origin: RefCell::default(),
            denial: Default::default(),
            enclosure: RefCell::new(None),
            has_executed: Cell::new(false),
            footing: Default::default(),
        }
    }

    pub(crate) fn directory(&self) -> Node {
        self.directory.borrow().clone()
    }

    pub(crate) fn umask(&self) -> u32 {
        self.umask.get()
    }

    pub(crate) fn command_line(&self) -> Rc<[u8]> {
        self.command_line.borrow().clone()
    }

    pub(crate) fn origin(&self) -> Origin {
        self.origin.borrow().clone()
    }

    fn wake(&self) {
        if let Some(task) = &*self.task.borrow() {
            task.wake();
        }
    }
}

impl Process {
    pub(crate) fn root(call: &Rc<Call>, directory: Node, umask: u32) -> Process {
        let process = Process(Rc::new(State::new(call.clone(), ROOT_PID, 1, directory, Rc::from(&b"tellin"[..]))));
        process.set_umask(umask);
        if let Some(real) = process.real() {
            real.begin();
            return process;
        }
        let input = Input { broker: call.broker.clone(), ahead: RefCell::default(), start: Cell::new(0) };
        process.install(0, Some(Handle::new(Object::Input(input), OpenFlags::READ)));
        process.install(1, Some(Handle::new(Object::Output(Stream::Output), OpenFlags::WRITE)));
        process.install(2, Some(Handle::new(Object::Output(Stream::Error), OpenFlags::WRITE)));
        process
    }

    pub(crate) fn state(&self) -> Rc<State> {
        self.0.clone()
    }

    #[inline]
    pub(crate) fn call(&self) -> &Call {
        &self.0.call
    }

    /// The broker, for a request in this process's name.
    #[inline]
    pub(crate) fn broker(&self) -> &Broker {
        self.0.call.broker.acting.set(self.0.pid);
        &self.0.call.broker
    }

    pub fn set_origin(&self, origin: Origin) {
        self.0.origin.replace(origin);
    }

    /// Accounts for work: one unit is about one VM jump or 64 bytes of data. Every loop that is not bounded, and
    /// makes no other kernel call, must tick. Other tasks may run before this returns.
    #[inline(always)]
    pub fn tick(&self, fuel: usize) -> Result<()> {
        if fuel::burn(fuel) { self.end_quantum() } else { Ok(()) }
    }

    /// The tick of a kernel call.
    #[inline]
    fn enter(&self) -> Result<()> {
        self.tick(fuel::KERNEL_CALL)
    }

    #[cold]
    #[inline(never)]
    fn end_quantum(&self) -> Result<()> {
        self.check_running()?;
        fuel::refill();
        self.0.call.deliver_events();
        self.give_way()
    }

    /// Lets the tasks that are ready run first.
    pub fn give_way(&self) -> Result<()> {
        let scheduler = &self.0.call.scheduler;
        if let Some(task) = scheduler.current().filter(|_| scheduler.has_runnable()) {
            task.wake();
            self.suspend(&task)?;
        }
        self.check_running()
    }

    /// Lets the other tasks run, and checks the deadline now.
    pub fn yield_now(&self) -> Result<()> {
        self.end_quantum()
    }

    /// Whether the process has been killed or the call is over.
    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.0.is_killed() || self.0.call.budget.is_stopped()
    }

    /// Called whenever this process gets control back. A stopped one leaves the fuel spent, which is what makes
    /// every later tick fail.
    #[inline]
    fn check_running(&self) -> Result<()> {
        loop {
            if self.is_stopped() {
                fuel::interrupt();
                return Err(Errno::Stopped);
            }
            if !self.0.is_paused.get() {
                return Ok(());
            }
            self.suspend(&*self.current_task()?)?;
        }
    }

    fn current_task(&self) -> Result<Rc<Task>> {
        self.0.call.scheduler.current().ok_or(Errno::Stopped)
    }

    fn suspend(&self, task: &Task) -> Result<()> {
        let is_unwinding = std::thread::panicking() && !self.0.call.began_panicking;
        if !is_unwinding && task.suspend() { Ok(()) } else { Err(Errno::Stopped) }
    }

    /// Sleeps until woken, perhaps for no reason: the caller tests its condition in a loop.
    fn block(&self, waiters: Option<&Waiters>, wait: Wait) -> Result<()> {
        self.check_running()?;
        if wait.interruptible && self.has_pending_signal() {
            return Err(Errno::EINTR);
        }
        let (task, scheduler) = (self.current_task()?, &self.0.call.scheduler);
        if let Some(deadline) = wait.deadline {
            if deadline <= self.monotonic() {
                return Err(Errno::ETIMEDOUT);
            }
            scheduler.add_timer(deadline, &task);
        }
        waiters.inspect(|waiters| waiters.add(&task));
        let resumed = self.suspend(&task);
        waiters.inspect(|waiters| waiters.remove(&task));
        if wait.deadline.is_some() {
            scheduler.remove_timer(&task);
        }
        resumed?;
        self.check_running()?;
        self.enter()
    }

    /// Sleeps until an exchange may have moved on.
    pub(crate) fn await_outside(&self, wait: Wait) -> Result<()> {
        self.block(Some(&self.0.call.scheduler.outside_waiters), wait)
    }

    pub(crate) fn depth(&self) -> usize {
        self.0.depth.get()
    }

    pub(crate) fn set_depth(&self, depth: usize) {
        self.0.depth.set(depth);
    }

    /// Counts one level toward the `depth` limit, and checks the real stack.
    #[inline]
    pub fn descend(&self) -> Result<DepthGuard> {
        let depth = self.0.depth.get();
        if self.limits().depth.is_some_and(|limit| depth >= limit) {
            return Err(self.exceed(Limit::Depth));
        }
        self.check_stack()?;
        self.0.depth.set(depth + 1);
        Ok(DepthGuard(self.0.clone()))
    }

    /// Ends the call unless 1 MiB of the real stack is left. A deep stack counts as memory.
    #[inline]
    pub fn check_stack(&self) -> Result<()> {
        if task::stack_pointer() < self.0.call.scheduler.stack_floor.get() { self.deepen_stack() } else { Ok(()) }
    }

    #[cold]
    fn deepen_stack(&self) -> Result<()> {
        let task = self.current_task()?;
        task.deepen_stack().map_err(|error| match error {
            StackError::Full => self.exceed(Limit::Stack),
            StackError::OutOfMemory => Errno::Stopped,
        })?;
        self.0.call.scheduler.stack_floor.set(task.stack_floor());
        Ok(())
    }

    /// Ends the call because of `limit`, and gives the error to return.
    pub fn exceed(&self, limit: Limit) -> Errno {
        self.0.call.budget.exceed(limit)
    }

    #[inline]
    pub fn limits(&self) -> &Limits {
        &self.0.call.budget.limits
    }

    /// Adds a notice to the outcome. Repeats are dropped, and so is all but the first few of each kind.
    pub fn notice(&self, kind: NoticeKind, message: impl AsRef<[u8]>) {
        if !self.is_stopped() {
            self.0.call.budget.notice(kind, message.as_ref());
        }
    }

    /// Counts a command in the outcome's usage. [`Process::execute`] counts its own.
    #[inline]
    pub fn count_command(&self) {
        self.0.call.budget.commands.update(|count| count + 1);
    }

    pub fn env(&self) -> Environment {
        self.0.environment.borrow().clone()
    }

    pub fn set_env(&self, environment: Environment) {
        self.0.environment.replace(environment);
    }

    pub fn uid(&self) -> u32 {
        if let Some(system) = self.system() {
            return system.uid();
        }
        USER_ID
    }

    pub fn gid(&self) -> u32 {
        if let Some(system) = self.system() {
            return system.gid();
        }
        USER_ID
    }

    pub fn user_name(&self, uid: u32) -> Option<&'static str> {
        if let Some(system) = self.system() {
            return system.user_name(uid);
        }
        ACCOUNTS.iter().find(|(id, _)| *id == uid).map(|(_, name)| *name)
    }

    pub fn user_id(&self, name: &[u8]) -> Option<u32> {
        if let Some(system) = self.system() {
            return system.user_id(name);
        }
        ACCOUNTS.iter().find(|(_, known)| known.as_bytes() == name).map(|(id, _)| *id)
    }

    /// Each user has a group of the same name and number.
    pub fn group_name(&self, gid: u32) -> Option<&'static str> {
        if let Some(system) = self.system() {
            return system.group_name(gid);
        }
        self.user_name(gid)
    }

    pub fn group_id(&self, name: &[u8]) -> Option<u32> {
        if let Some(system) = self.system() {
            return system.group_id(name);
        }
        self.user_id(name)
    }

    pub fn home_directory(&self, user: &[u8]) -> Option<&'static str> {
        if let Some(system) = self.system() {
            return system.home_directory(user);
        }
        self.user_id(user).map(|id| if id == USER_ID { crate::HOME } else { "/root" })
    }

    pub fn host_name(&self) -> &'static str {
        if let Some(system) = self.system() {
            return system.host_name();
        }
        HOST_NAME
    }

    /// The time of day, in nanoseconds since 1970.
    pub fn now(&self) -> Timestamp {
        self.broker().now_for(&self.0.command_line.borrow())
    }

    /// Time since the sandbox began. It never goes back.
    pub fn monotonic(&self) -> Duration {
        self.0.call.broker.monotonic()
    }

    /// The processor time of the whole call so far, which in a sandbox is reckoned from fuel.
    pub fn cpu_time(&self) -> Duration {
        self.processor_times().total().into_iter().sum()
    }

    pub fn sleep(&self, duration: Duration) -> Result<()> {
        self.pause(Wait::until(self.monotonic().saturating_add(duration)))
    }

    /// Sleeps until the deadline, or fails with `EINTR`.
    pub fn pause(&self, wait: Wait) -> Result<()> {
        self.yield_now()?;
        loop {
            match self.block(None, wait) {
                Err(Errno::ETIMEDOUT) => return Ok(()),
                result => result?,
            }
        }
    }

    pub fn random_bytes(&self, bytes: &mut [u8]) -> Result<()> {
        self.tick(fuel::KERNEL_CALL + bytes.len() / 4)?;
        self.broker().fill_random(&self.0.command_line.borrow(), bytes)
    }
}

const ACCOUNTS: [(u32, &str); 2] = [(0, "root"), (USER_ID, USER_NAME)];
