//! Sending and receiving signals.

use super::{Process, ROOT_PID, State};
use crate::{Disposition, Errno, Pid, Result, Signal};

impl State {
    #[inline]
    pub(crate) fn is_killed(&self) -> bool {
        self.killed_by.get().is_some()
    }

    pub(crate) fn terminate(&self, signal: Signal) {
        self.killed_by.set(self.killed_by.get().or(Some(signal)));
        self.wake();
    }

    /// A process cannot end while an inline child is on its stack, so `with_inline_children` ends those too.
    pub(super) fn receive(&self, signal: Signal, with_inline_children: bool) {
        if let Some((pid, machine)) = self.footing.delegate.get().zip(self.call.machine.as_ref()) {
            // It fails only if the real process has ended.
            let _ = machine.system.kill(pid, signal);
            return;
        }
        if signal == Signal::CONT && self.is_paused.replace(false) {
            self.wake();
        }
        if self.caught.get() & signal.bit() != 0 {
            self.pending.update(|pending| pending | signal.bit());
            return self.wake();
        }
        match signal {
            Signal::PROBE | Signal::CHLD | Signal::CONT | Signal::URG | Signal::WINCH => {}
            _ if self.ignored.get() & signal.bit() != 0 => {}
            Signal::STOP | Signal::TSTP | Signal::TTIN | Signal::TTOU => {
                self.is_paused.set(true);
                self.call
                    .processes
                    .get(self.parent_pid)
                    .filter(|_| self.call.terminal.is_attended())
                    .inspect(|parent| parent.wake());
            }
            _ => {
                self.terminate(signal);
                let mut next = self.inline_child.get().filter(|_| with_inline_children);
                while let Some(child) = next.and_then(|pid| self.call.processes.get(pid)) {
                    child.terminate(signal);
                    next = child.inline_child.get();
                }
            }
        }
    }
}

impl Process {
    /// Sends a signal as `kill(2)` does: to a process, to the caller's group for 0, to every other process for -1,
    /// or to the group `-pid`. Gives `Stopped` if it kills the caller.
    pub fn kill(&self, pid: Pid, signal: Signal) -> Result<()> {
        if let Some(real) = self.real() {
            return real.kill(pid, signal);
        }
        self.enter()?;
        let table = &self.0.call.processes;
        let mut targets = if pid > 0 { Vec::from_iter(table.get(pid)) } else { table.all() };
        targets.retain(|target| match pid {
            1.. => true,
            0 => target.group.get() == self.process_group(),
            -1 => target.pid != self.pid() && target.pid != ROOT_PID,
            _ => Some(target.group.get()) == pid.checked_neg(),
        });
        if targets.is_empty() {
            return Err(if pid == 1 { Errno::EPERM } else { Errno::ESRCH });
        }
        let own_task = self.current_task()?;
        for target in targets {
            // A child that kills the parent on whose stack it runs goes on, as it would on Linux.
            let is_ancestor = target.task.borrow().as_ref().is_some_and(|task| std::rc::Rc::ptr_eq(task, &own_task));
            target.receive(signal, !is_ancestor);
        }
        self.check_running()
    }

    /// Sets what a signal does, and gives what it did before. `KILL` and `STOP` cannot be changed, and stay as they are.
    pub fn set_disposition(&self, signal: Signal, disposition: Disposition) -> Disposition {
        let before = self.disposition(signal);
        if signal != Signal::KILL && signal != Signal::STOP {
            let place = |set: u64, present: bool| if present { set | signal.bit() } else { set & !signal.bit() };
            self.0.ignored.update(|set| place(set, disposition == Disposition::Ignore));
            self.0.caught.update(|set| place(set, disposition == Disposition::Catch));
            self.0.pending.update(|set| set & self.0.caught.get());
            self.real().filter(|_| before != disposition).inspect(|real| real.mirror_dispositions());
        }
        before
    }

    pub fn disposition(&self, signal: Signal) -> Disposition {
        if self.0.caught.get() & signal.bit() != 0 {
            Disposition::Catch
        } else if self.0.ignored.get() & signal.bit() != 0 {
            Disposition::Ignore
        } else {
            Disposition::Default
        }
    }

    #[inline(always)]
    pub fn has_pending_signal(&self) -> bool {
        self.0.pending.get() != 0
    }

    /// The lowest caught signal that has arrived, which stays pending.
    #[inline]
    pub fn peek_pending_signal(&self) -> Option<Signal> {
        Signal::lowest_in(self.0.pending.get())
    }

    /// Takes the lowest caught signal that has arrived.
    #[inline]
    pub fn take_pending_signal(&self) -> Option<Signal> {
        self.peek_pending_signal().inspect(|signal| self.0.pending.update(|set| set & !signal.bit()))
    }

    /// Raises `SIGPIPE`, and gives the error for the write that caused it.
    pub(super) fn break_pipe(&self) -> Errno {
        self.0.receive(Signal::PIPE, false);
        self.check_running().err().unwrap_or(Errno::EPIPE)
    }
}
