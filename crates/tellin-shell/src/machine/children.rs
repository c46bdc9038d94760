//! Subshells: `( … )`, pipelines, background jobs, substitutions and coprocesses.

use smallvec::SmallVec;
use tellin_kernel::io::Reader;
use tellin_kernel::memory::{Charge, Counted};
use tellin_kernel::{Disposition, ExitStatus, Handle, OpenFlags, Pid, Process, STDIN, STDOUT, Signal};
use triomphe::Arc;

use super::{Inheritance, Origin, Shell};
use crate::code::{Address, Code, Op};
use crate::expand::Operand;
use crate::interrupt::Run;
use crate::options::Flag;
use crate::value::Value;

/// Bash counts down from here for the descriptors that it picks itself.
const HIGHEST_PICKED: i32 = 63;

impl Shell<'_> {
    pub(super) fn inheritance(&self) -> Inheritance {
        let mut context = self.context.clone();
        context.subshell_depth += 1;
        context.within_test = context.tested;
        context.random = Default::default();
        context.loop_depth = 0;
        Inheritance {
            shared: self.shared.clone(),
            variables: self.variables.clone(),
            options: self.options,
            definitions: self.definitions.clone(),
            context,
            traps: self.traps.for_subshell(self.options),
            jobs: self.jobs.for_subshell(),
        }
    }

    /// Runs `body` in a subshell of the unstarted process `child`, and waits for it.
    pub(super) fn run_in(&self, child: Process, body: impl FnOnce(&mut Shell<'_>) -> Run) -> Run<ExitStatus> {
        let inheritance = self.inheritance();
        let status = child.run(|process| live(process, inheritance, body));
        self.process.tick(0)?;
        Ok(status)
    }

    pub(super) fn run_child(&self, body: impl FnOnce(&mut Shell<'_>) -> Run) -> Run<ExitStatus> {
        self.run_in(self.process.fork()?, body)
    }

    pub(super) fn spawn_in(&self, child: Process, code: &Arc<Code>, body: Address) -> Run<Pid> {
        let (inheritance, code) = (self.inheritance(), code.clone());
        Ok(child.spawn(move |process| live(process, inheritance, |shell| shell.run(&code, body)))?)
    }

    /// A child with these as its standard input and output.
    pub(super) fn connected(&self, input: Option<Handle>, output: Option<Handle>) -> Run<Process> {
        let child = self.process.fork()?;
        for (fd, handle) in [(STDIN, input), (STDOUT, output)] {
            if handle.is_some() {
                child.install(fd, handle);
            }
        }
        Ok(child)
    }

    pub(super) fn subshell(&mut self, code: &Arc<Code>, body: Address) -> Run {
        if self.controls_jobs() {
            return self.subshell_as_job(code, body);
        }
        let child = self.process.fork()?;
        let (pid, status) = (child.pid(), self.run_in(child, |child| child.run(code, body))?);
        self.report_signal(pid, status);
        self.finish(status.code());
        self.run_signal_traps()
    }

    /// The last stage of a foreground pipeline needs no task, since this shell only waits meanwhile.
    pub(super) fn pipeline(&mut self, code: &Arc<Code>, mut at: Address, background: bool) -> Run {
        if !background && self.controls_jobs() {
            return self.pipeline_as_job(code, at);
        }
        self.share_environment()?;
        let mut pids: SmallVec<[Pid; 8]> = SmallVec::new();
        let mut input = if background { self.background_input() } else { None };
        let text = if background { self.command_text() } else { Value::EMPTY };
        let (mut last_pid, mut last_status) = (self.process.pid(), None);
        while let Op::Stage { next, site, last, is_subshell } = code.ops[at as usize] {
            self.begin(code, site)?;
            let (reader, writer) = (!last).then(|| self.process.pipe_handles()).unzip();
            let stage_input = std::mem::replace(&mut input, reader);
            if background || !last {
                let child = self.connected(stage_input, writer)?;
                if background {
                    self.detach(&child, pids.first().copied(), &text);
                }
                pids.push(if background {
                    self.spawn_job(child, code, at + 1)
                } else {
                    self.spawn_in(child, code, at + 1)
                }?);
            } else if !is_subshell
                && (self.is_zsh() || (self.options.has(Flag::LastPipe) && !self.options.has(Flag::Monitor)))
            {
                if self.is_zsh() {
                    self.process.give_way()?;
                }
                last_status = Some(self.run_last_stage_here(code, at + 1, stage_input));
            } else {
                // As on a real machine, the earlier stages get a head start.
                self.process.give_way()?;
                let child = self.connected(stage_input, None)?;
                last_pid = child.pid();
                last_status = Some(self.run_in(child, |child| child.run(code, at + 1)));
            }
            if last {
                break;
            }
            at = next;
        }
        let Some(last_status) = last_status else { return self.add_job(&pids, text).map(|()| self.announce_start()) };
        let mut statuses = SmallVec::new();
        for pid in pids {
            statuses.push(self.process.wait(pid)?.code());
        }
        let last_status = last_status?;
        self.report_signal(last_pid, last_status);
        statuses.push(last_status.code());
        self.context.status = self.pipeline_status(&statuses);
        self.context.stage_statuses = statuses;
        self.run_signal_traps()
    }

    pub fn pipeline_status(&self, statuses: &[u8]) -> u8 {
        let pipefail = self.options.has(Flag::PipeFail);
        statuses.iter().rev().copied().find(|&status| status != 0 || !pipefail).unwrap_or(0)
    }

    fn run_last_stage_here(&mut self, code: &Arc<Code>, body: Address, input: Option<Handle>) -> Run<ExitStatus> {
        let (old, disposable) = (self.process.install(STDIN, input), std::mem::take(&mut self.stacks.disposable));
        let ran = self.process.check_stack().map_err(Into::into).and_then(|()| self.run(code, body));
        self.process.install(STDIN, old);
        self.stacks.disposable = disposable;
        ran.map(|()| ExitStatus::Exited(self.context.status))
    }

    /// A job reads nothing, unless the script has given it an input.
    fn background_input(&self) -> Option<Handle> {
        let redirected = self.stacks.displaced.iter().any(|(fd, _)| *fd == STDIN)
            || self.context.subshell_depth > 0
            || self.controls_jobs();
        if redirected { None } else { self.process.open_handle(b"/dev/null", OpenFlags::READ, 0).ok() }
    }

    fn detach(&self, child: &Process, leader: Option<Pid>, text: &[u8]) {
        child.set_command_line(&[text]);
        if self.options.has(Flag::Monitor) {
            child.set_process_group(leader.unwrap_or(child.pid()));
        } else {
            child.set_disposition(Signal::INT, Disposition::Ignore);
            child.set_disposition(Signal::QUIT, Disposition::Ignore);
        }
    }

    /// `$( … )`: pushes the output as an operand.
    pub(super) fn substitute(&mut self, body: impl FnOnce(&mut Shell<'_>) -> Run) -> Run {
        let (capture, writer) = self.process.capture();
        let status = self.run_in(self.connected(None, Some(writer))?, |child| {
            child.context.trace_depth += 1;
            child.context.substitution_depth += 1;
            child.context.loop_depth = self.context.loop_depth;
            child.options.set(
                Flag::ErrExit,
                self.options.has(Flag::ErrExit) && (self.is_zsh() || self.options.has(Flag::InheritErrExit)),
            );
            child.options.set(Flag::Verbose, false);
            body(child)
        })?;
        let mut output = self.process.finish_capture(capture)?.into_vec();
        if !self.is_zsh() && output.contains(&0) {
            self.report("warning: command substitution: ignored null byte in input");
            output.retain(|&byte| byte != 0);
        }
        output.truncate(output.iter().rposition(|&byte| byte != b'\n').map_or(0, |last| last + 1));
        output.shrink_to_fit();
        self.stacks.operands.push(Operand::result(output.into()));
        (self.context.status, self.stacks.substitution_status) = (status.code(), Some(status.code()));
        Ok(())
    }

    /// What `body` prints in a subshell.
    pub(crate) fn output_of(&mut self, body: impl FnOnce(&mut Shell<'_>) -> Run) -> Run<Vec<u8>> {
        let (capture, writer) = self.process.capture();
        self.run_in(self.connected(None, Some(writer))?, body)?;
        Ok(self.process.finish_capture(capture)?.into_vec())
    }

    pub(super) fn substitute_text(&mut self, text: &Value) -> Run {
        self.substitute(|child| child.evaluate_source(text, Origin::Substitution))
    }

    pub(super) fn copy_input(&mut self) -> Run {
        let mut reader = Reader::new(self.process, STDIN);
        self.context.status = 0;
        while let Ok(Some(chunk)) = reader.chunk() {
            self.process.write(STDOUT, chunk)?;
        }
        Ok(self.process.tick(0)?)
    }

    /// A free descriptor, high enough to stay out of the script's way.
    fn picked_descriptor(&self) -> Run<Option<i32>> {
        let free = |fd: &i32| self.process.handle(*fd).is_none();
        Ok((10..=HIGHEST_PICKED).rev().chain(HIGHEST_PICKED..tellin_kernel::DESCRIPTOR_LIMIT).find(free))
    }

    /// `<( … )` and `>( … )`: pushes the name of the pipe, which closes with the innermost redirections.
    pub(super) fn substitute_process(&mut self, code: &Arc<Code>, body: Address, writes: bool) -> Run {
        let Some(fd) = self.picked_descriptor()? else {
            return Err(self.abort("cannot make pipe for process substitution: Too many open files"));
        };
        let (reader, writer) = self.process.pipe_handles();
        let (ours, child) = if writes {
            (writer, self.connected(Some(reader), None)?)
        } else {
            (reader, self.connected(None, Some(writer))?)
        };
        self.context.trace_depth += 1;
        let pid = self.spawn_job(child, code, body);
        self.context.trace_depth -= 1;
        self.add_substitution(pid?)?;
        self.displace(fd, Some(ours))?;
        self.stacks.operands.push(Operand::result(text!("/dev/fd/", Value::number(fd)).into()));
        Ok(())
    }

    pub(super) fn coprocess(&mut self, code: &Arc<Code>, body: Address) -> Run {
        let name = self.stacks.pop_value();
        if !tellin_syntax::is_name(&name) {
            return self.invalid_name(&text!("`", name, "': not a valid identifier"));
        }
        let ((their_input, writer), (reader, their_output)) =
            (self.process.pipe_handles(), self.process.pipe_handles());
        let (child, text) = (self.connected(Some(their_input), Some(their_output))?, self.command_text());
        self.detach(&child, None, &text);
        let pid = self.spawn_job(child, code, body)?;
        self.add_job(&[pid], text)?;
        let mut descriptors = Counted::new();
        for handle in [reader, writer] {
            let Some(fd) = self.picked_descriptor()? else { return Err(self.abort("pipe error: Too many open files")) };
            self.process.install(fd, Some(handle));
            self.process.set_close_on_exec(fd, true)?;
            descriptors.push(fd)?;
        }
        let (array, pid_slot) = (self.shared.slot(&name)?, self.shared.slot(&text!(name, "_PID"))?);
        self.assign_list(array, Counted::collect(descriptors.iter().map(|&fd| Value::number(fd)))?)?;
        self.assign_integer(pid_slot, pid.into())?;
        self.jobs.note_coprocess(self.process, pid, [array, pid_slot], [descriptors[0], descriptors[1]]);
        Ok(())
    }
}

/// The whole life of a subshell.
pub(super) fn live(process: &Process, inheritance: Inheritance, body: impl FnOnce(&mut Shell<'_>) -> Run) -> u8 {
    let Ok(_charge) = Charge::new(size_of::<Shell<'_>>()) else { return 1 };
    let mut shell = Shell::new(process, inheritance);
    shell.stacks.disposable = true;
    let outcome = body(&mut shell);
    shell.exit(outcome)
}
