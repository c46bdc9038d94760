//! Starting children, waiting for them, and the table of live processes.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use super::{Process, State, Wait};
use crate::memory::Charge;
use crate::task::{TASK_CHARGE, Task};
use crate::{Errno, Limit, Pid, Result, Signal, fuel};

pub(crate) const ROOT_PID: Pid = 100;
const COMMAND_LINE_LENGTH: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitStatus {
    Exited(u8),
    Signaled(Signal),
}

impl ExitStatus {
    /// The status as a shell gives it.
    pub fn code(self) -> u8 {
        match self {
            ExitStatus::Exited(code) => code,
            ExitStatus::Signaled(signal) => 128 + signal.number(),
        }
    }
}

/// A line of `ps`.
#[derive(Clone, Debug)]
pub struct ProcessInfo {
    pub pid: Pid,
    pub parent_pid: Pid,
    pub group: Pid,
    /// The arguments joined by spaces, cut short if long.
    pub command_line: Vec<u8>,
    pub is_paused: bool,
}

pub(super) struct Child {
    /// When it ended, by fuel, and how.
    ended: Option<(Duration, ExitStatus)>,
    _charge: Charge,
}

/// The processes that have started and not ended, by rising pid.
pub(crate) struct ProcessTable {
    live: RefCell<Vec<Rc<State>>>,
    last_pid: Cell<Pid>,
}

impl ProcessTable {
    pub(crate) fn new(last_pid: Pid) -> ProcessTable {
        ProcessTable { live: RefCell::default(), last_pid: Cell::new(last_pid) }
    }

    pub(crate) fn last_pid(&self) -> Pid {
        self.last_pid.get()
    }

    pub(crate) fn next_pid(&self) -> Pid {
        loop {
            let pid = self.last_pid.get().checked_add(1).unwrap_or(ROOT_PID + 1);
            self.last_pid.set(pid);
            if self.place(pid).is_err() {
                return pid;
            }
        }
    }

    fn place(&self, pid: Pid) -> Result<usize, usize> {
        self.live.borrow().binary_search_by_key(&pid, |state| state.pid)
    }

    pub(crate) fn get(&self, pid: Pid) -> Option<Rc<State>> {
        self.place(pid).ok().map(|index| self.live.borrow()[index].clone())
    }

    pub(crate) fn all(&self) -> Vec<Rc<State>> {
        self.live.borrow().clone()
    }

    /// In a real fork: empties the table, without dropping the processes.
    pub(crate) fn forget_all(&self, last_pid: Pid) {
        std::mem::forget(self.live.take());
        self.last_pid.set(last_pid);
    }

    pub(crate) fn wake_all(&self) {
        self.live.borrow().iter().for_each(|state| state.wake());
    }
}

impl State {
    pub(crate) fn start_on(self: &Rc<State>, task: Rc<Task>) {
        self.task.replace(Some(task));
        let table = &self.call.processes;
        if let Err(index) = table.place(self.pid) {
            table.live.borrow_mut().insert(index, self.clone());
        }
    }

    pub(super) fn note_start(&self, child: Pid) {
        self.children.borrow_mut().insert(child, Child { ended: None, _charge: Charge::noted(96) });
    }

    pub(super) fn note_ending(&self, child: Pid, status: ExitStatus) {
        if let Some(child) = self.children.borrow_mut().get_mut(&child) {
            child.ended = Some((fuel::elapsed(), status));
        }
        self.receive(Signal::CHLD, false);
        self.wake();
    }

    pub(crate) fn has_inline_child(&self) -> bool {
        self.inline_child.get().is_some()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let table = &self.0.call.processes;
        if let Ok(index) = table.place(self.0.pid) {
            table.live.borrow_mut().remove(index);
        }
        self.0.descriptors.take();
        self.0.children.take();
        self.0.environment.take();
        self.0.task.take();
    }
}

impl Process {
    pub fn pid(&self) -> Pid {
        self.0.call.machine.as_ref().map_or(self.0.pid, |machine| machine.outer_pid(self.0.pid))
    }

    pub fn parent_pid(&self) -> Pid {
        self.real().map_or(self.0.parent_pid, |real| real.parent_pid())
    }

    pub fn process_group(&self) -> Pid {
        self.0.group.get()
    }

    /// Joins a group. A process makes a new group by joining that of its own pid.
    pub fn set_process_group(&self, group: Pid) {
        self.0.group.set(group);
    }

    /// What `nice` has set. Children inherit it, and the scheduler treats all alike.
    pub fn niceness(&self) -> u8 {
        self.0.niceness.get()
    }

    pub fn set_niceness(&self, niceness: u8) {
        self.0.niceness.set(niceness);
    }

    /// Names the process, for `ps` and for the notice that it outlived the script.
    pub fn set_command_line(&self, arguments: &[&[u8]]) {
        let mut line = [b' '; COMMAND_LINE_LENGTH];
        let mut length = 0;
        for argument in arguments {
            let Some(rest) = line.get_mut(length..) else { break };
            length += crate::io::copy_from(argument, 0, rest) + 1;
        }
        self.0.command_line.replace(Rc::from(&line[..length.saturating_sub(1)]));
    }

    /// The live processes, by pid. On the real machine, only the real children.
    pub fn processes(&self) -> Vec<ProcessInfo> {
        if let Some(real) = self.real() {
            return real.children();
        }
        let describe = |state: &Rc<State>| ProcessInfo {
            pid: state.pid,
            parent_pid: state.parent_pid,
            group: state.group.get(),
            command_line: state.command_line().to_vec(),
            is_paused: state.is_paused.get(),
        };
        self.0.call.processes.live.borrow().iter().map(describe).collect()
    }

    /// Makes a child that has not started, with this process's descriptors, directory, umask, environment, group,
    /// depth and ignored signals. Adjust it, then [`run`](Process::run) or [`spawn`](Process::spawn) it.
    pub fn fork(&self) -> Result<Process> {
        self.enter()?;
        self.check_stack()?;
        let parent = &*self.0;
        let pid = parent.call.processes.next_pid();
        let mut child = State::new(parent.call.clone(), pid, parent.pid, parent.directory(), parent.command_line());
        child.descriptors = parent.descriptors.clone();
        child.environment = parent.environment.clone();
        child.group = parent.group.clone();
        child.umask = parent.umask.clone();
        child.niceness = parent.niceness.clone();
        child.depth = parent.depth.clone();
        child.ignored = parent.ignored.clone();
        child.enclosure = parent.enclosure.clone();
        child.footing = parent.footing.for_child();
        if self.wants_origin() {
            child.origin = parent.origin.clone();
        }
        Ok(Process(Rc::new(child)))
    }

    /// Runs this child to its end, on its parent's stack. A signal that kills the parent meanwhile kills it too.
    pub fn run(self, body: impl FnOnce(&Process) -> u8) -> ExitStatus {
        let parent = self.begin_inline();
        let code = body(&self);
        self.end_inline(parent, code)
    }

    fn begin_inline(&self) -> Option<Rc<State>> {
        let parent = self.0.call.processes.get(self.0.parent_pid);
        if let Some(parent) = &parent {
            parent.inline_child.set(Some(self.0.pid));
            self.0.killed_by.set(parent.killed_by.get());
        }
        if let Some(task) = self.0.call.scheduler.current() {
            self.0.start_on(task);
        }
        parent
    }

    fn end_inline(self, parent: Option<Rc<State>>, code: u8) -> ExitStatus {
        self.real().inspect(|real| real.end(self.status(Some(code))));
        if let Some(parent) = parent {
            parent.inline_child.set(None);
            parent.receive(Signal::CHLD, false);
            if parent.is_killed() || parent.is_paused.get() {
                fuel::interrupt();
            }
        }
        self.status(Some(code))
    }

    pub(super) fn status(&self, code: Option<u8>) -> ExitStatus {
        match code {
            _ if let Some(outcome) = self.0.footing.outcome.get() => outcome,
            Some(code) if !self.is_stopped() => ExitStatus::Exited(code),
            _ => ExitStatus::Signaled(self.0.killed_by.get().unwrap_or(Signal::KILL)),
        }
    }

    /// Starts this child beside its parent, as a task of its own. It first runs when the parent blocks or yields.
    pub fn spawn(self, body: impl FnOnce(&Process) -> u8 + 'static) -> Result<Pid> {
        self.spawn_boxed(Box::new(body))
    }

    fn spawn_boxed(self, body: Box<dyn FnOnce(&Process) -> u8>) -> Result<Pid> {
        self.enter()?;
        let (state, call) = (self.state(), self.0.call.clone());
        let is_full = || call.is_out_of_tasks();
        // Tasks that have not had a turn yet may be about to end, as with a loop that starts many short jobs.
        if is_full() && self.yield_now().is_ok() && is_full() {
            return Err(self.exceed(Limit::Tasks));
        }
        let charge = Charge::new(TASK_CHARGE)?;
        let entry = move || {
            let (_charge, state) = (charge, self.state());
            let status = self.run_as_task(body);
            if let Some(parent) = state.call.processes.get(state.parent_pid) {
                parent.note_ending(state.pid, status);
            }
        };
        let task =
            Task::spawn(&call.scheduler.queue, Box::new(entry)).ok_or_else(|| call.budget.exceed(Limit::Tasks))?;
        call.scheduler.live_tasks.update(|count| count + 1);
        state.start_on(task);
        if let Some(parent) = call.processes.get(state.parent_pid) {
            parent.note_start(state.pid);
        }
        Ok(state.pid)
    }

    /// The whole life of a process that has a task of its own. No panic gets past it.
    pub(crate) fn run_as_task(self, body: impl FnOnce(&Process) -> u8) -> ExitStatus {
        let call = self.0.call.clone();
        let status = call.contain(move || {
            let status = self.status(self.check_running().ok().map(|()| body(&self)));
            self.real().inspect(|real| real.end(status));
            status
        });
        status.unwrap_or(ExitStatus::Signaled(Signal::ABRT))
    }

    /// Waits for a spawned child to end, and forgets it.
    pub fn wait(&self, pid: Pid) -> Result<ExitStatus> {
        self.wait_any(&[pid]).map(|(_, status)| status)
    }

    /// Waits for the first of these children to end. `ECHILD` if none of them is a child.
    pub fn wait_any(&self, pids: &[Pid]) -> Result<(Pid, ExitStatus)> {
        self.wait_any_with(pids, Wait::FOREVER)
    }

    /// Like [`Process::wait_any`], with a deadline or open to signals.
    pub fn wait_any_with(&self, pids: &[Pid], wait: Wait) -> Result<(Pid, ExitStatus)> {
        loop {
            self.tick(fuel::KERNEL_CALL + pids.len())?;
            if let Some(ended) = self.reap(pids)? {
                return Ok(ended);
            }
            self.block(None, wait)?;
        }
    }

    /// The spawned children that can still be waited for.
    pub fn children(&self) -> Vec<Pid> {
        self.0.children.borrow().keys().copied().collect()
    }

    /// Gives a child's status, and forgets the child, if it has ended.
    pub fn try_wait(&self, pid: Pid) -> Result<Option<ExitStatus>> {
        self.enter()?;
        Ok(self.reap(&[pid])?.map(|(_, status)| status))
    }

    pub(super) fn reap(&self, pids: &[Pid]) -> Result<Option<(Pid, ExitStatus)>> {
        self.real().inspect(|real| real.reap());
        let mut children = self.0.children.borrow_mut();
        let mut known = pids.iter().filter_map(|pid| Some((*pid, children.get(pid)?.ended))).peekable();
        known.peek().ok_or(Errno::ECHILD)?;
        let first = known.filter_map(|(pid, ended)| Some((pid, ended?))).min_by_key(|(_, (when, _))| *when);
        Ok(first.map(|(pid, (_, status))| {
            children.remove(&pid);
            (pid, status)
        }))
    }

    /// Gives up the right to wait for a child, so that nothing of it is kept once it ends.
    pub fn disown(&self, pid: Pid) {
        self.0.children.borrow_mut().remove(&pid);
    }
}
