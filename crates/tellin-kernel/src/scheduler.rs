//! The round-robin scheduler of one call. Tasks switch only when they block or their quantum of fuel runs out.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use crate::task::{RunQueue, Task, Waiters};

#[derive(Default)]
pub(crate) struct Scheduler {
    pub(crate) queue: RunQueue,
    current: RefCell<Option<Rc<Task>>>,
    /// A copy of the running task's stack floor, for a quick check.
    pub(crate) stack_floor: Cell<usize>,
    /// Tasks that have not finished, the root's included.
    pub(crate) live_tasks: Cell<usize>,
    /// Deadlines on the sandbox's monotonic clock, earliest first.
    timers: RefCell<Vec<(Duration, Rc<Task>)>>,
    pub(crate) input_waiters: Waiters,
    /// The tasks that wait on an exchange.
    pub(crate) outside_waiters: Waiters,
}

impl Scheduler {
    pub(crate) fn current(&self) -> Option<Rc<Task>> {
        self.current.borrow().clone()
    }

    pub(crate) fn has_runnable(&self) -> bool {
        !self.queue.borrow().is_empty()
    }

    /// Runs the next task for as long as it will, or gives `false` if none can run.
    pub(crate) fn run_next(&self) -> bool {
        let Some(task) = self.queue.borrow_mut().pop_front() else { return false };
        self.stack_floor.set(task.stack_floor());
        self.current.replace(Some(task.clone()));
        if task.resume() {
            self.live_tasks.set(self.live_tasks.get() - 1);
        }
        self.current.take();
        true
    }

    /// In a real fork: leaves only the running task, without dropping the others.
    pub(crate) fn forget_others(&self) {
        let queued = self.queue.take();
        let current = self.current().filter(|current| queued.iter().any(|task| Rc::ptr_eq(task, current)));
        self.queue.borrow_mut().extend(current);
        std::mem::forget((queued, self.timers.take()));
        self.outside_waiters.forget();
        self.live_tasks.set(1);
    }

    pub(crate) fn add_timer(&self, deadline: Duration, task: &Rc<Task>) {
        let mut timers = self.timers.borrow_mut();
        let place = timers.partition_point(|(other, _)| *other <= deadline);
        timers.insert(place, (deadline, task.clone()));
    }

    pub(crate) fn remove_timer(&self, task: &Rc<Task>) {
        self.timers.borrow_mut().retain(|(_, other)| !Rc::ptr_eq(other, task));
    }

    pub(crate) fn next_timer(&self) -> Option<Duration> {
        self.timers.borrow().first().map(|(deadline, _)| *deadline)
    }

    /// Wakes only the earliest timer that is due, so that after a late wake-up of the host thread each sleeper
    /// still runs before the next.
    pub(crate) fn fire_timer(&self, now: Duration) {
        if self.next_timer().is_some_and(|deadline| deadline <= now) {
            self.timers.borrow_mut().remove(0).1.wake();
        }
    }
}
