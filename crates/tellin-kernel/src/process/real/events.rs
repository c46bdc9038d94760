//! What the real machine tells the kernel: signals, children that have changed, descriptors that are ready.

use std::rc::Rc;
use std::time::Duration;

use super::{ChildEvent, Dispositions, FIRST_INNER_PID, Interest, Machine, Real};
use crate::call::Call;
use crate::process::State;
use crate::{Errno, Pid, ProcessInfo, Result, Signal, fuel};

const DRAIN_PIECE: usize = 16 << 10;

fn pauses(signal: Signal) -> bool {
    matches!(signal, Signal::STOP | Signal::TSTP | Signal::TTIN | Signal::TTOU)
}

impl State {
    /// Whether it is waiting for a real process, by itself or through its inline children.
    fn awaits_delegate(&self) -> bool {
        let child = self.inline_child.get().and_then(|pid| self.call.processes.get(pid));
        self.footing.delegate.get().is_some() || child.is_some_and(|child| child.awaits_delegate())
    }
}

impl Machine {
    fn interests(&self) -> Vec<Interest> {
        let (watchers, drains) = (self.watchers.borrow(), self.drains.borrow());
        watchers.iter().map(|watcher| watcher.0).chain(drains.iter().map(|drain| drain.0.interest(false))).collect()
    }

    /// Acts on what a poll of [`Machine::interests`] has found.
    fn serve(&self, interests: &[Interest]) {
        let mut ready = interests.iter().map(|interest| interest.is_ready);
        self.watchers.borrow().iter().filter(|_| ready.next() == Some(true)).for_each(|watcher| watcher.1.wake());
        self.drains.borrow_mut().retain(|(file, pipe)| {
            if ready.next() != Some(true) {
                return true;
            }
            let mut piece = [0; DRAIN_PIECE];
            let goes_on = match self.system.read(file.raw(), &mut piece, None) {
                Ok(0) => false,
                Ok(count) => pipe.offer(&piece[..count]).is_ok(),
                Err(errno) => errno == Errno::EINTR,
            };
            if !goes_on {
                pipe.count_end(false, true, false);
            }
            goes_on
        });
    }

    /// Every task is blocked.
    pub(crate) fn wait(&self, timeout: Option<Duration>) {
        self.give_back();
        let mut interests = self.interests();
        self.system.wait(&mut interests, timeout);
        self.serve(&interests);
    }

    pub(crate) fn deliver_events(&self, call: &Call) {
        self.deliver_signals(call);
        let mut interests = self.interests();
        if !interests.is_empty() {
            self.system.poll(&mut interests);
            self.serve(&interests);
        }
    }

    fn deliver_signals(&self, call: &Call) {
        let mut arrived = self.system.take_signals();
        while let Some(signal) = Signal::lowest_in(arrived) {
            arrived &= !signal.bit();
            match signal {
                Signal::CHLD => self.reap(),
                // A terminal sends these to a whole group, which the children inside this process belong to.
                Signal::INT | Signal::QUIT | Signal::HUP => self.broadcast(call, signal),
                _ => drop(call.processes.get(self.root.get()).inspect(|root| self.signal_root(root, signal))),
            }
        }
    }

    fn signal_root(&self, root: &State, signal: Signal) {
        if !pauses(signal) || (root.caught.get() | root.ignored.get()) & signal.bit() != 0 {
            return root.receive(signal, true);
        }
        let _ = self.system.kill(self.system.pid(), Signal::STOP);
    }

    fn broadcast(&self, call: &Call, signal: Signal) {
        for state in call.processes.all().iter().filter(|state| state.footing.delegate.get().is_none()) {
            if signal == Signal::INT && state.caught.get() & signal.bit() == 0 && state.awaits_delegate() {
                self.is_interrupt_held.set(true);
            } else {
                state.receive(signal, false);
            }
        }
    }

    fn reap(&self) {
        while let Some((pid, event)) = self.system.reap() {
            let mut children = self.children.borrow_mut();
            let Some(child) = children.get_mut(&pid) else { continue };
            let parent = child.parent.upgrade();
            child.is_paused = matches!(event, ChildEvent::Paused);
            if let ChildEvent::Ended(status) = event {
                children.remove(&pid);
                parent.as_ref().inspect(|parent| parent.note_ending(pid, status));
            }
            parent.inspect(|parent| parent.wake());
        }
    }

    pub(crate) fn is_paused(&self, pid: Pid) -> bool {
        self.children.borrow().get(&pid).is_some_and(|child| child.is_paused)
    }
}

impl Real<'_> {
    /// The real process catches what any process inside it does, and otherwise does as its root.
    pub(crate) fn mirror_dispositions(self) {
        let everyone = self.process.call().processes.all();
        let root = everyone.iter().map(Rc::as_ref).find(|state| state.pid == self.machine.root.get());
        let ignored = root.unwrap_or(self.state()).ignored.get();
        let held = if self.machine.has_spawned.get() { Signal::INT.bit() & !ignored } else { 0 };
        let caught = everyone.iter().fold(held | self.state().caught.get(), |set, state| set | state.caught.get());
        self.machine.system.set_dispositions(Dispositions { ignored: ignored & !caught, caught });
    }

    pub(crate) fn kill(self, pid: Pid, signal: Signal) -> Result<()> {
        let (system, call) = (self.system()?, self.process.call());
        if pid >= FIRST_INNER_PID {
            call.processes.get(pid).ok_or(Errno::ESRCH)?.receive(signal, true);
        } else if let Some(root) = call.processes.get(self.machine.root.get()).filter(|_| pid == system.pid()) {
            if pauses(signal) { self.machine.signal_root(&root, signal) } else { root.receive(signal, false) }
        } else {
            system.kill(pid, signal)?;
            if let Some(child) = self.machine.children.borrow_mut().get_mut(&pid).filter(|_| signal == Signal::CONT) {
                child.is_paused = false;
            }
            self.machine.deliver_signals(call);
        }
        self.process.check_running()
    }

    /// The real children that have not ended.
    pub(crate) fn children(self) -> Vec<ProcessInfo> {
        self.machine.reap();
        fuel::burn(self.machine.children.borrow().len());
        let (parent_pid, children) = (self.machine.system.pid(), self.machine.children.borrow());
        let describe = |(&pid, child): (&Pid, &super::RealChild)| ProcessInfo {
            pid,
            parent_pid,
            group: pid,
            command_line: Vec::new(),
            is_paused: child.is_paused,
        };
        children.iter().map(describe).collect()
    }

    pub(crate) fn reap(self) {
        self.machine.deliver_signals(self.process.call());
    }
}
