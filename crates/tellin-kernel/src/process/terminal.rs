//! A call that a person attends: the keys that send signals, the foreground group, and a budget for each command.

use std::cell::{Cell, OnceCell};

use super::{Process, ROOT_PID, State, Wait};
use crate::call::Call;
use crate::{Bell, Errno, Pid, Result, Signal, Stop, StopKind, fuel, memory};

#[derive(Default)]
pub(crate) struct Terminal {
    /// Gives the next signal that the terminal has sent.
    signals: OnceCell<Box<dyn Fn() -> Option<Signal>>>,
    /// The group of the job that has the terminal, unless the root has it.
    foreground: Cell<Option<Pid>>,
    /// The root is being stopped only so that it gives up its command.
    is_forced: Cell<bool>,
}

impl Terminal {
    pub(crate) fn is_attended(&self) -> bool {
        self.signals.get().is_some()
    }
}

impl Call {
    pub(crate) fn deliver_terminal_signals(&self) {
        while let Some(signal) = self.terminal.signals.get().and_then(|next| next()) {
            let Some(root) = self.processes.get(ROOT_PID) else { continue };
            let job = self.terminal.foreground.get();
            let is_root_busy = job.is_none() && signal == Signal::INT && root.pending.get() & signal.bit() != 0;
            // The root never stops, and so neither may a child that runs on its stack.
            let is_target = |state: &State| match signal {
                Signal::HUP => Some(state.group.get()) == job || state.group == root.group,
                Signal::TSTP => Some(state.group.get()) == job,
                _ => state.group.get() == job.unwrap_or(root.group.get()),
            };
            for state in self.processes.all().iter().filter(|state| is_target(state)) {
                state.receive(signal, true);
            }
            // It has not answered the last Ctrl-C, as when it waits to open a fifo.
            if is_root_busy && !root.is_killed() {
                self.terminal.is_forced.set(true);
                root.receive(Signal::KILL, true);
            }
            fuel::interrupt();
        }
    }
}

impl Process {
    /// Makes this call one that a person attends. Whoever adds to `signals` rings the bell afterwards.
    pub fn attend(&self, signals: Box<dyn Fn() -> Option<Signal>>) -> Bell {
        self.0.call.terminal.signals.get_or_init(|| signals);
        self.broker().host.bell()
    }

    /// Sleeps until the bell may have rung, or a caught signal arrives. Other tasks go on meanwhile.
    pub fn await_bell(&self) -> Result<()> {
        self.await_outside(Wait::INTERRUPTIBLE)
    }

    /// In a sandbox, gives the terminal's input and signals to a group, or back to the root.
    pub(super) fn set_foreground(&self, group: Option<Pid>) {
        self.0.call.terminal.foreground.set(group);
    }

    /// Stops a group that reads the terminal from the background, as `SIGTTIN` does.
    pub(super) fn claim_input(&self) -> Result<()> {
        let terminal = &self.0.call.terminal;
        while terminal.is_attended()
            && ![Some(ROOT_PID), terminal.foreground.get()].contains(&Some(self.process_group()))
        {
            if (self.0.ignored.get() | self.0.caught.get()) & Signal::TTIN.bit() != 0 {
                return Err(Errno::EIO);
            }
            self.kill(0, Signal::TTIN)?;
        }
        Ok(())
    }

    pub(super) fn is_child_paused(&self, pid: Pid) -> bool {
        match &self.0.call.machine {
            Some(machine) => machine.is_paused(pid),
            None => self.0.call.processes.get(pid).is_some_and(|state| state.is_paused.get()),
        }
    }

    /// A real terminal tells only the shell that it has gone, so the shell cannot go on waiting for its job.
    pub(super) fn is_hung_up(&self) -> bool {
        self.0.call.terminal.is_attended() && self.0.pending.get() & Signal::HUP.bit() != 0
    }

    /// Starts the timeout afresh, or lifts it while the person types. Output that is held back is written.
    pub fn set_timed(&self, is_timed: bool) {
        let broker = self.broker();
        broker.flush();
        self.0.call.budget.timed_from.set(is_timed.then(|| broker.host.ambient().elapsed()));
    }

    /// For the root of an attended call, once it has been stopped. If a limit did that, every other process is ended,
    /// and the cause is given. The error means that the call is really over.
    pub fn revive(&self) -> Result<Option<Stop>> {
        let call = &self.0.call;
        call.terminal.foreground.set(None);
        if call.terminal.is_forced.take() {
            self.0.killed_by.set(None);
        }
        let stop = call.budget.stop();
        if self.0.is_killed() || stop.as_ref().is_some_and(|stop| stop.kind == StopKind::Cancelled) {
            return Err(Errno::Stopped);
        }
        let task = self.current_task()?;
        while stop.is_some() && call.scheduler.live_tasks.get() > 1 {
            let others = call.processes.all().into_iter().filter(|state| state.pid != self.pid());
            others.for_each(|state| state.terminate(Signal::KILL));
            task.wake();
            self.suspend(&task)?;
        }
        self.set_timed(false);
        call.budget.renew();
        memory::renew(self.limits().memory);
        fuel::refill();
        Ok(stop)
    }
}
