//! Real forks, and the terminal that jobs are lent.

use std::mem::forget;
use std::rc::Rc;

use super::{Dispositions, Group, Machine, Real, RealChild, inner_pids};
use crate::process::{Process, State, Wait};
use crate::{Errno, ExitStatus, Handle, Pid, Result, Signal, fuel};

impl Machine {
    /// Makes a real process the child of `parent`, to wait for like any other.
    pub(super) fn note_child(&self, parent: &Rc<State>, pid: Pid) {
        self.children.borrow_mut().insert(pid, RealChild { parent: Rc::downgrade(parent), is_paused: false });
        parent.note_start(pid);
    }

    /// Every task has ended. A fork must not return into its parent's code.
    pub(crate) fn end_call(&self) {
        self.give_back();
        if self.is_fork.get() {
            self.system.exit(self.ending.get().unwrap_or(ExitStatus::Signaled(Signal::ABRT)));
        }
    }
}

impl Real<'_> {
    /// Gives the child's pid, or `None` in the child, where this process is the root and no other is left. The child
    /// keeps only the process's descriptors and `held`.
    fn fork(self, group: Option<Group>, held: &[Handle]) -> Result<Option<Pid>> {
        let Real { process, machine } = self;
        let (system, call, state) = (self.system()?, process.call(), self.state());
        let handles = process.descriptors().into_iter().filter_map(|fd| process.handle(fd)).chain(held.iter().cloned());
        let kept = handles.map(|handle| machine.promote(&handle.0)).collect::<Result<Vec<_>>>()?;
        machine.give_back();
        let dispositions = Dispositions { ignored: state.ignored.get(), caught: state.caught.get() };
        if let Some(pid) = system.fork(group, dispositions)? {
            return Ok(Some(pid));
        }
        let others = machine.files.replace(kept.iter().map(Rc::downgrade).collect());
        let is_kept = |file: &Rc<_>| kept.iter().any(|own| Rc::ptr_eq(own, file));
        others
            .iter()
            .filter_map(|file| file.upgrade())
            .filter(|file| !is_kept(file))
            .for_each(|file| file.descriptor.close());
        // The other tasks are the parent's. They are never resumed here, and dropping one would unwind it.
        forget((machine.watchers.take(), machine.drains.take(), machine.children.take()));
        call.scheduler.forget_others();
        call.processes.forget_all(inner_pids(system));
        process.0.start_on(process.current_task()?);
        machine.root.set(state.pid);
        machine.is_fork.set(true);
        [&machine.has_spawned, &machine.is_interrupt_held].iter().for_each(|flag| flag.set(false));
        Ok(None)
    }

    /// Ends the real process, if this is the root of a fork. Tasks that it has started finish first.
    pub(crate) fn end(self, status: ExitStatus) {
        let Real { process, machine } = self;
        if !self.is_root() {
            return;
        }
        machine.give_back();
        if !machine.is_fork.get() {
            return machine.system.keep_standard_streams();
        }
        let (scheduler, errors) = (&process.call().scheduler, process.handle(crate::STDERR));
        if let Some((stop, file)) = process.call().budget.stop().zip(errors.and_then(|own| own.0.real.get().cloned())) {
            let _ = machine.system.write(file.raw(), format!("tellin: {}\n", stop.message).as_bytes());
        }
        if scheduler.live_tasks.get() > 1 && matches!(status, ExitStatus::Exited(_)) {
            self.state().descriptors.take();
            machine.ending.set(Some(status));
            scheduler.live_tasks.update(|count| count - 1);
            while process.current_task().and_then(|task| process.suspend(&task)).is_ok() {}
        }
        machine.system.exit(status)
    }

    /// Lets a real child do the rest of this process's work, and gives its status.
    pub(super) fn delegate(self, pid: Pid) -> Result<ExitStatus> {
        let (Real { process, machine }, state) = (self, self.state());
        machine.note_child(&process.0, pid);
        state.footing.delegate.set(Some(pid));
        state.descriptors.take();
        if !machine.has_spawned.replace(true) {
            self.mirror_dispositions();
        }
        let status = process.wait(pid);
        state.footing.delegate.set(None);
        if state.killed_by.get() == Some(Signal::KILL) && status.is_err() {
            let _ = machine.system.kill(pid, Signal::KILL);
        }
        // As in bash, an interrupt that the program has dealt with does not end the shells that waited for it.
        if state.task_has_parent()
            && machine.is_interrupt_held.take()
            && status == Ok(ExitStatus::Signaled(Signal::INT))
        {
            let parent = |state: &Rc<State>| state.call.processes.get(state.parent_pid);
            std::iter::successors(parent(&process.0), parent).for_each(|shell| shell.receive(Signal::INT, false));
        }
        status
    }
}

impl State {
    /// Whether it runs on its parent's stack.
    fn task_has_parent(&self) -> bool {
        self.call.processes.get(self.parent_pid).is_some_and(|parent| parent.inline_child.get() == Some(self.pid))
    }
}

impl Process {
    /// Like [`Process::spawn`], on the real machine, where the child is a real process that can outlive this one. It
    /// joins the group that it has been given, if that is not its parent's, and with `is_foreground` gets the terminal.
    pub fn spawn_real(self, is_foreground: bool, body: impl FnOnce(&Process) -> u8) -> Result<Pid> {
        let (real, state) = (self.real().ok_or(Errno::ENOSYS)?, &self.0);
        let parent = state.call.processes.get(state.parent_pid).ok_or(Errno::ESRCH)?;
        let leader = Some(state.group.get()).filter(|group| *group != state.pid);
        let group = (state.group != parent.group).then_some(Group { leader, is_foreground });
        if let Some(pid) = real.fork(group, &[])? {
            real.machine.note_child(&parent, pid);
            return Ok(pid);
        }
        let status = state.call.contain(|| self.status(Some(body(&self))));
        real.end(status.unwrap_or(ExitStatus::Signaled(Signal::ABRT)));
        Err(Errno::Stopped)
    }

    /// Goes on as a real process with a pid and limits of its own, where it can: on the real machine, with no child
    /// to wait for. `held` are the descriptions that it has put aside. What is left behind ends as the fork does.
    pub fn become_real(&self, held: &[Handle]) -> Result<()> {
        let Some(real) = self.real().filter(|real| !real.is_root() && self.0.children.borrow().is_empty()) else {
            return Ok(());
        };
        let Some(pid) = real.fork(None, held)? else { return Ok(()) };
        self.0.footing.outcome.set(Some(real.delegate(pid)?));
        self.0.terminate(Signal::KILL);
        fuel::interrupt();
        Err(Errno::Stopped)
    }

    /// Starts job control on the real terminal, and tells whether there is one. From then on the real standard streams
    /// stay on it, whatever the process does with its own.
    pub fn take_terminal(&self) -> bool {
        self.real().is_some_and(|real| real.is_root() && real.machine.system.take_terminal())
    }

    /// Gives the terminal to a job's group.
    pub fn lend_terminal(&self, group: Pid) {
        self.set_foreground(Some(group));
        self.system().inspect(|system| system.lend_terminal(group));
    }

    /// With `restores`, the terminal's modes go back to what they were when it was lent.
    pub fn regain_terminal(&self, restores: bool) {
        self.set_foreground(None);
        self.system().inspect(|system| system.regain_terminal(restores));
    }

    /// Waits for the first of these children to end, or gives `None` once all of them are stopped.
    pub fn wait_any_running(&self, pids: &[Pid]) -> Result<Option<(Pid, ExitStatus)>> {
        loop {
            match self.reap(pids)? {
                None if self.is_hung_up() => return Err(Errno::EINTR),
                None if !pids.iter().all(|pid| self.is_child_paused(*pid)) => self.block(None, Wait::FOREVER)?,
                ended => return Ok(ended),
            }
        }
    }
}
