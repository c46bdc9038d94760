//! Everything that exists only while a call runs, and the loop that drives its tasks.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use crate::branches::desk::Desk;
use crate::branches::link::Link;
use crate::broker::{Broker, Interruption};
use crate::budget::Budget;
use crate::filesystem::Volume;
use crate::pipe::Pipe;
use crate::process::ProcessTable;
use crate::programs::Programs;
use crate::scheduler::Scheduler;
use crate::{NoticeKind, Signal, StopKind, fuel, memory};

pub(crate) struct Call {
    pub(crate) budget: Rc<Budget>,
    pub(crate) broker: Rc<Broker>,
    pub(crate) scheduler: Scheduler,
    pub(crate) processes: Rc<ProcessTable>,
    pub(crate) volume: Rc<RefCell<Volume>>,
    pub(crate) programs: Arc<Programs>,
    /// The pipe behind each fifo that is open, by inode.
    pub(crate) fifos: RefCell<HashMap<u64, Weak<Pipe>, foldhash::fast::FixedState>>,
    pub(crate) locks: RefCell<Vec<crate::process::HeldLock>>,
    pub(crate) range_locks: RefCell<Vec<crate::process::RangeLock>>,
    pub(crate) pipes_made: Cell<u64>,
    pub(crate) root_ended: Cell<bool>,
    /// When the remaining jobs are ended, once the root process has gone.
    pub(crate) linger_deadline: Cell<Option<Duration>>,
    /// Whether the embedder was already unwinding when it made this call.
    pub(crate) began_panicking: bool,
    /// Present in a branch.
    pub(crate) parent: Option<Arc<Link>>,
    /// Present in the outermost call, once it has had branches.
    pub(crate) desk: OnceCell<Arc<Desk>>,
    /// The threads that it keeps for its branches.
    pub(crate) threads: Cell<usize>,
    pub(crate) terminal: crate::process::Terminal,
    /// Present when the real machine is the back end.
    pub(crate) machine: Option<crate::real::Machine>,
}

impl Call {
    /// Runs until every task has finished. Tasks are never dropped while suspended: they are made to fail, and
    /// resumed to their end.
    pub(crate) fn drive(&self) {
        while self.scheduler.live_tasks.get() > 0 {
            if !self.scheduler.run_next() {
                self.contain(|| self.idle());
            }
        }
        self.machine.as_ref().inspect(|machine| machine.end_call());
        self.scheduler.queue.borrow_mut().clear();
        self.contain(|| self.broker.flush());
    }

    /// Runs code that may panic, turning a panic into the end of the call.
    pub(crate) fn contain<T>(&self, body: impl FnOnce() -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(body)).map_err(|payload| self.budget.record_panic(&*payload)).ok()
    }

    /// The tasks of the whole call, as far as this thread knows. A branch's root is counted as its parent's thread.
    pub(crate) fn claim_tasks(&self) -> usize {
        let own = (self.scheduler.live_tasks.get() + self.threads.get()).saturating_sub(self.parent.iter().len());
        own + self.budget.share.borrow().as_ref().map_or(0, |share| share.claim_tasks(own))
    }

    pub(crate) fn is_out_of_tasks(&self) -> bool {
        self.budget.limits.tasks.is_some_and(|limit| self.claim_tasks() >= limit)
    }

    /// What a call owes to the other threads of its budget.
    fn attend_to_branches(&self) {
        if self.parent.is_none() && self.desk.get().is_none() {
            return;
        }
        memory::settle();
        self.claim_tasks();
        self.desk.get().inspect(|desk| desk.serve());
        if let Some(parent) = self.parent.as_ref().filter(|_| self.broker.is_virtual()) {
            parent.set_clock(self.broker.monotonic());
        }
    }

    pub(crate) fn end_root(&self) {
        self.root_ended.set(true);
        if self.scheduler.live_tasks.get() > 1 {
            let linger = self.budget.limits.linger;
            self.linger_deadline.set(linger.map(|linger| self.broker.monotonic().saturating_add(linger)));
        }
    }

    /// Lets the outside in: cancellation, deadlines, timers and input. Wall time enters the sandbox only here.
    pub(crate) fn deliver_events(&self) {
        self.machine.as_ref().inspect(|machine| machine.deliver_events(self));
        self.broker.flush();
        match self.broker.interruption() {
            Some(Interruption::Timeout) if self.root_ended.get() => self.end_jobs(),
            Some(interruption) => _ = self.budget.interrupt(interruption),
            None => {}
        }
        if self.linger_deadline.get().is_some() || self.scheduler.next_timer().is_some() {
            let now = self.broker.monotonic();
            self.scheduler.fire_timer(now);
            if self.linger_deadline.get().is_some_and(|deadline| deadline <= now) {
                self.end_jobs();
            }
        }
        if !self.scheduler.input_waiters.is_empty() && self.broker.is_input_ready() {
            self.scheduler.input_waiters.wake_all();
        }
        if (!self.scheduler.outside_waiters.is_empty() || self.terminal.is_attended()) && self.broker.has_rung() {
            self.scheduler.outside_waiters.wake_all();
            self.deliver_terminal_signals();
        }
        self.attend_to_branches();
    }

    /// Every task is blocked: waits for the next event, if one can come.
    fn idle(&self) {
        if self.budget.stop().is_none() {
            self.deliver_events();
        }
        if self.budget.stop().is_some() {
            return self.processes.wake_all();
        }
        if self.scheduler.has_runnable() {
            return;
        }
        if let Some(machine) = &self.machine {
            if self.scheduler.outside_waiters.is_empty() {
                self.broker.has_rung();
            }
            return machine
                .wait(self.scheduler.next_timer().map(|timer| timer.saturating_sub(self.broker.monotonic())));
        }
        let for_input = !self.scheduler.input_waiters.is_empty();
        let for_exchange = !self.scheduler.outside_waiters.is_empty();
        let for_outside = for_input || for_exchange;
        let linger = self.linger_deadline.get();
        let timer = self.scheduler.next_timer().filter(|timer| linger.is_none_or(|linger| *timer <= linger));
        // A person can still press Ctrl-C.
        let is_attended = self.terminal.is_attended() && !self.root_ended.get();
        if timer.is_none() && !for_outside && !is_attended {
            if self.root_ended.get() {
                return self.end_jobs();
            }
            let message = "deadlock: every process is waiting for another, so the script could never finish";
            self.budget.end(StopKind::Timeout, message.to_owned());
            return;
        }
        let until_timer = timer.or(linger).map(|deadline| deadline.saturating_sub(self.broker.monotonic()));
        if self.broker.is_virtual() && !for_outside && timer.is_some_and(|timer| timer != Duration::MAX) {
            return self.broker.skip(until_timer.unwrap_or_default());
        }
        if !for_exchange && !is_attended {
            // A ring that nobody waits for must not end every wait.
            self.broker.has_rung();
            self.attend_to_branches();
        }
        // The outside takes real time to answer, so a timer that races it has to take real time too.
        let race =
            until_timer.filter(|_| self.broker.is_virtual() && for_outside).map(|time| (time, self.broker.elapsed()));
        self.broker.wait(until_timer, for_input);
        if let Some((until_timer, before)) = race.filter(|_| for_exchange || !self.broker.is_input_ready()) {
            self.broker.skip(until_timer.min(self.broker.elapsed().saturating_sub(before)));
        }
    }

    pub(crate) fn end_jobs(&self) {
        for process in self.processes.all().iter().filter(|process| !process.is_killed()) {
            if !process.has_inline_child() {
                let message = [b"ended a job that outlived the script: ", &*process.command_line()].concat();
                self.budget.notice(NoticeKind::JobEnded, &message);
            }
            process.terminate(Signal::KILL);
        }
        fuel::interrupt();
    }
}
