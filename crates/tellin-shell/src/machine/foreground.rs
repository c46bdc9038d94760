//! Jobs as real processes, under `--host`. With job control the foreground ones are too, each with the terminal.

use smallvec::SmallVec;
use tellin_kernel::memory::Counted;
use tellin_kernel::{Disposition, Errno, ExitStatus, Pid, Process, STDERR, Signal};
use triomphe::Arc;

use super::children::live;
use super::{Launch, Shell};
use crate::builtins::BuiltinId;
use crate::code::{Address, Code, Op};
use crate::interrupt::{Interrupt, Run};
use crate::options::Flag;
use crate::value::Value;

/// The status of a job that has been stopped from the keyboard.
const STOPPED_STATUS: u8 = 128 + 20;

impl Shell<'_> {
    /// Whether a command in the foreground is to be a job with a real group of its own.
    #[inline]
    pub fn controls_real_jobs(&self) -> bool {
        self.options.has(Flag::Monitor) && self.context.subshell_depth == 0 && self.process.is_on_host()
    }

    /// The same, or else with a group of the sandbox's, which only a terminal has a use for.
    #[inline]
    pub fn controls_jobs(&self) -> bool {
        self.options.has(Flag::Monitor) && (self.controls_real_jobs() || self.is_prompting())
    }

    /// From here on this subshell has a real pid and limits of its own, if it is on the real machine.
    pub fn become_real(&self) -> Run {
        if !self.process.is_on_host() {
            return Ok(());
        }
        let held = Vec::from_iter(self.stacks.displaced.iter().filter_map(|(_, handle)| handle.clone()));
        self.process.become_real(&held).map_err(|errno| self.cannot_fork(errno))
    }

    fn cannot_fork(&self, errno: Errno) -> Interrupt {
        self.process.regain_terminal(false);
        if errno != Errno::Stopped {
            self.report(text!("fork: ", errno.message()));
        }
        if errno == Errno::Stopped { Interrupt::Stopped } else { crate::interrupt::Jump::Abort.into() }
    }

    /// Starts a subshell that may outlive this shell.
    pub(super) fn spawn_job(&self, child: Process, code: &Arc<Code>, body: Address) -> Run<Pid> {
        if !self.process.is_on_host() {
            return self.spawn_in(child, code, body);
        }
        let run = |process: &Process| live(process, self.inheritance(), |shell| shell.run(code, body));
        child.spawn_real(false, run).map_err(|errno| self.cannot_fork(errno))
    }

    /// Starts a member of the foreground job that `leader` leads, or its leader.
    fn spawn_member(&self, child: Process, leader: Option<Pid>, body: impl FnOnce(&Process) -> u8) -> Run<Pid> {
        self.process.take_terminal();
        child.set_process_group(leader.unwrap_or(child.pid()));
        child.spawn_real(true, body).map_err(|errno| self.cannot_fork(errno))
    }

    /// The same for a subshell, in a sandbox too.
    fn spawn_subshell(
        &self,
        child: Process,
        leader: Option<Pid>,
        body: impl FnOnce(&mut Shell<'_>) -> Run + 'static,
    ) -> Run<Pid> {
        let inheritance = self.inheritance();
        let run = move |process: &Process| live(process, inheritance, body);
        if self.process.is_on_host() {
            return self.spawn_member(child, leader, run);
        }
        child.set_process_group(leader.unwrap_or(child.pid()));
        self.process.lend_terminal(child.process_group());
        Ok(child.spawn(run)?)
    }

    /// In a sandbox a program can be suspended only if it has a task of its own.
    pub(super) fn program_as_job(&mut self, arguments: &[Value], launch: &Launch<'_>) -> Run<u8> {
        let (arguments, empty_environment) = (Counted::collect(arguments.iter().cloned())?, launch.empty_environment);
        let [path, name] = [launch.path, launch.name].map(|text| text.map(Value::new));
        let pid = self.spawn_subshell(self.process.fork()?, None, move |shell| {
            let launch = Launch { in_place: true, path: path.as_deref(), name: name.as_deref(), empty_environment };
            shell.run_program(&arguments, &launch).map(|status| shell.finish(status))
        })?;
        self.await_new_job(&[pid], self.command_text())
    }

    /// Runs a job of one process in the foreground.
    pub(super) fn run_as_job(&self, body: impl FnOnce(&Process) -> u8) -> Run<Pid> {
        self.spawn_member(self.process.fork()?, None, body)
    }

    pub(super) fn subshell_as_job(&mut self, code: &Arc<Code>, body: Address) -> Run {
        let code = code.clone();
        let pid = self.spawn_subshell(self.process.fork()?, None, move |shell| shell.run(&code, body))?;
        let status = self.await_new_job(&[pid], self.command_text())?;
        self.finish(status);
        self.run_signal_traps()
    }

    /// Whether the last stage of the pipeline at `at` has to run in this shell, as all but programs do in zsh.
    fn keeps_last_stage(&self, code: &Code, mut at: Address) -> bool {
        while let Op::Stage { next, last: false, .. } = code.ops[at as usize] {
            at = next;
        }
        let is_program =
            |name: &Value| self.definitions.function(name).is_none() && BuiltinId::find_in(name, true).is_none();
        self.is_zsh()
            && match code.ops[at as usize..] {
                [Op::Stage { is_subshell: true, .. }, ..] => false,
                [_, Op::Begin(_), Op::Push(name), ..] => !is_program(&code.constants[name as usize]),
                _ => true,
            }
    }

    pub(super) fn pipeline_as_job(&mut self, code: &Arc<Code>, mut at: Address) -> Run {
        if self.keeps_last_stage(code, at) {
            // A shell cannot be suspended, so nothing of such a pipeline is.
            self.options.set(Flag::Monitor, false);
            let outcome = self.pipeline(code, at, false);
            self.options.set(Flag::Monitor, true);
            return outcome;
        }
        let (mut pids, mut input, mut text) = (SmallVec::<[Pid; 8]>::new(), None, Vec::new());
        while let Op::Stage { next, site, last, .. } = code.ops[at as usize] {
            self.begin(code, site)?;
            text.extend(text!(if pids.is_empty() { "" } else { " | " }, code.sites[site as usize].text));
            let (reader, writer) = (!last).then(|| self.process.pipe_handles()).unzip();
            let child = self.connected(std::mem::replace(&mut input, reader), writer)?;
            let code = code.clone();
            pids.push(self.spawn_subshell(child, pids.first().copied(), move |shell| shell.run(&code, at + 1))?);
            if last {
                break;
            }
            at = next;
        }
        self.context.status = self.await_new_job(&pids, text.into())?;
        self.run_signal_traps()
    }

    pub(super) fn await_new_job(&mut self, pids: &[Pid], text: Value) -> Run<u8> {
        let kept = (self.context.last_job, self.context.status);
        self.add_job(pids, text)?;
        (self.context.last_job, self.context.status) = kept;
        self.await_in_foreground(self.jobs.last().map_or(0, |job| job.number))
    }

    /// Waits for the job that has the terminal, until it ends or is stopped. It leaves each member's status too.
    pub fn await_in_foreground(&mut self, number: usize) -> Run<u8> {
        let job = loop {
            let Some(job) = self.jobs.iter().find(|job| job.number == number).cloned() else { return Ok(127) };
            match self.process.wait_any_running(&Vec::from_iter(job.running())) {
                Ok(Some((pid, status))) => self.jobs.note_ending(pid, status),
                Err(Errno::Stopped) => return Err(Interrupt::Stopped),
                _ => break job,
            }
        };
        let endings = || job.members.iter().map(|member| member.1);
        self.process.regain_terminal(endings().any(|ending| !matches!(ending, Some(ExitStatus::Exited(_)))));
        self.context.stage_statuses = endings().map(|ending| ending.map_or(STOPPED_STATUS, ExitStatus::code)).collect();
        if job.ended.is_none() {
            self.jobs.make_current(number);
            self.process.write(STDERR, &text!(format!("\n[{number}]+  {:24}", "Stopped"), job.text, "\n")).ok();
            return Ok(STOPPED_STATUS);
        }
        self.jobs.remove(number);
        if let Some(&(pid, Some(ending))) = job.members.last() {
            self.report_signal(pid, ending);
        }
        // The keyboard's interrupt went to the job alone, but is meant for the whole command line.
        if endings().any(|ending| ending == Some(ExitStatus::Signaled(Signal::INT)))
            && self.process.disposition(Signal::INT) != Disposition::Ignore
        {
            self.process.kill(self.process.pid(), Signal::INT)?;
        }
        Ok(self.job_status(&job))
    }
}
