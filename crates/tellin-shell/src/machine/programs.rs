//! Finding and starting programs.

use smallvec::SmallVec;
use tellin_kernel::{Errno, ExitStatus, NoticeKind, Pid, Process, STDERR, Signal};

use super::definitions::Hashed;
use super::{Shell, Trap};
use crate::interrupt::{Interrupt, Run};
use crate::options::Flag;
use crate::value::Value;
use crate::variables::Slot;

/// The table of remembered programs is searched in order, so it is emptied when it grows past this.
const MOST_HASHED: usize = 512;

#[derive(Default)]
pub struct Launch<'a> {
    /// The program takes this process over.
    pub in_place: bool,
    /// Searched instead of `PATH`.
    pub path: Option<&'a [u8]>,
    /// Given to the program as its name.
    pub name: Option<&'a [u8]>,
    pub empty_environment: bool,
}

enum Target {
    File(Value),
    Host(tellin_kernel::host_program::Offer),
}

impl Shell<'_> {
    /// Whether nothing is left to do in this process after its last command.
    pub(super) fn is_disposable(&self) -> bool {
        self.stacks.disposable && self.traps.is_idle() && self.traps.action(Trap::Error).is_none()
    }

    /// Where `PATH` leads for this name. Like bash, it settles for a file that cannot be run.
    pub fn search_path(&self, name: &[u8], path: Option<&[u8]>) -> Run<Option<Value>> {
        let setting = self.setting(Slot::PATH).unwrap_or_default();
        let path = path.unwrap_or(&setting);
        match self.process.find_program(name, path) {
            Ok(found) => Ok(Some(found.into())),
            Err(Errno::Stopped) => Err(Interrupt::Stopped),
            Err(Errno::ENOENT) => Ok(None),
            Err(_) => Ok(self.files_on_path(name, path).next()),
        }
    }

    /// The program that this name would run.
    pub fn program_path(&self, name: &[u8]) -> Run<Option<Value>> {
        let found = if name.contains(&b'/') {
            Some(Value::new(name))
        } else {
            self.definitions.hashed(name).map(|hashed| hashed.path.clone())
        };
        let found = if found.is_some() { found } else { self.search_path(name, None)? };
        Ok(found.filter(|path| self.is_runnable(path)))
    }

    pub fn is_runnable(&self, path: &[u8]) -> bool {
        self.process.access(path, tellin_kernel::Access::EXECUTE).is_ok()
            && self.process.stat(path).is_ok_and(|file| !file.is_directory())
    }

    /// Each file of this name in the directories of `path`.
    pub fn files_on_path<'a>(&'a self, name: &'a [u8], path: &'a [u8]) -> impl Iterator<Item = Value> + 'a {
        let candidates = path.split(|&byte| byte == b':').map(move |directory| match directory {
            b"" => text!("./", name),
            [.., b'/'] => text!(directory, name),
            _ => text!(directory, "/", name),
        });
        candidates.filter(|path| self.process.stat(path).is_ok_and(|file| !file.is_directory())).map(Value::from)
    }

    pub fn remember_program(&mut self, name: Value, path: Value, hits: u32) -> Run {
        let table = self.definitions.hashed_mut();
        let full = table.len() >= MOST_HASHED;
        table.retain(|hashed| !full && hashed.name != name);
        Ok(table.push(Hashed { name, path, hits })?)
    }

    fn locate(&mut self, name: &Value, launch: &Launch<'_>) -> Run<Option<Value>> {
        if name.contains(&b'/') {
            return Ok(Some(name.clone()));
        }
        if launch.path.is_some() || !self.options.has(Flag::HashAll) {
            return self.search_path(name, launch.path);
        }
        let checks = self.options.has(Flag::CheckHash) || self.options.has(Flag::Posix);
        if let Some(hashed) =
            self.definitions.hashed(name).filter(|hashed| !checks || self.process.stat(&hashed.path).is_ok())
        {
            let path = hashed.path.clone();
            if !launch.in_place {
                self.definitions
                    .hashed_mut()
                    .iter_mut()
                    .filter(|hashed| hashed.name == *name)
                    .for_each(|hashed| hashed.hits += 1);
            }
            return Ok(Some(path));
        }
        let found = self.search_path(name, None)?;
        if let Some(path) = found.as_ref().filter(|_| !launch.in_place) {
            self.remember_program(name.clone(), path.clone(), 1)?;
        }
        Ok(found)
    }

    pub fn run_program(&mut self, arguments: &[Value], launch: &Launch<'_>) -> Run<u8> {
        self.mark_origin();
        if let Some(status) = self.run_terminal_command(arguments)? {
            return Ok(status);
        }
        let target = match self.locate(&arguments[0], launch)? {
            Some(path) if self.is_each(&arguments[0], &path) => return self.each(arguments),
            Some(path) => Target::File(path),
            None => match self.process.offer(&arguments[0]) {
                Some(offer) => Target::Host(offer),
                None => return self.not_found(arguments),
            },
        };
        if !launch.in_place && self.controls_jobs() && !self.process.is_on_host() {
            return self.program_as_job(arguments, launch);
        }
        let environment = if launch.empty_environment { Default::default() } else { self.environment()? };
        let _charge = tellin_kernel::memory::Charge::new(arguments.len() * size_of::<&[u8]>())?;
        let mut argv: SmallVec<[&[u8]; 8]> = arguments.iter().map(|argument| &**argument).collect();
        argv[0] = launch.name.unwrap_or(argv[0]);
        let is_job = self.controls_real_jobs() && !matches!(&target, Target::File(path) if acts_for_shell(path));
        let start = |process: &Process| {
            process.set_env(environment);
            match target {
                Target::File(path) => self.execute(process, &path, &argv),
                Target::Host(offer) => offer.run(process, &argv),
            }
        };
        if launch.in_place {
            let status = start(self.process);
            return self.process.tick(0).map(|()| status).map_err(Interrupt::from);
        }
        if is_job {
            let pid = self.run_as_job(start)?;
            return self.await_new_job(&[pid], self.command_text());
        }
        let child = self.process.fork()?;
        let (pid, status) = (child.pid(), child.run(start));
        self.process.tick(0)?;
        self.report_signal(pid, status);
        Ok(status.code())
    }

    fn execute(&self, process: &Process, path: &[u8], argv: &[&[u8]]) -> u8 {
        let mut result = process.execute(path, argv);
        if result == Err(Errno::ENOEXEC) && !self.is_binary(path) {
            let argv: Vec<&[u8]> = [&b"bash"[..], b"--", path].into_iter().chain(argv[1..].iter().copied()).collect();
            result = process.execute(b"/bin/bash", &argv);
        }
        let errno = match result {
            Ok(status) => return status,
            Err(errno) => errno,
        };
        let reason = match (errno, self.process.stat(path)) {
            (Errno::EACCES, Ok(file)) if file.is_directory() => Errno::EISDIR.message(),
            (Errno::ENOEXEC, _) => "cannot execute binary file: Exec format error",
            (Errno::ENOENT, Ok(_)) => "cannot execute: required file not found",
            _ => errno.message(),
        };
        self.report(if self.is_zsh() { self.fault(path, errno) } else { text!(path, ": ", reason) });
        if errno == Errno::ENOENT { 127 } else { 126 }
    }

    fn is_binary(&self, path: &[u8]) -> bool {
        let mut reader = tellin_kernel::io::Reader::open(self.process, path);
        reader.as_mut().is_ok_and(|reader| reader.fill().is_ok_and(super::source::looks_binary))
    }

    fn not_found(&mut self, arguments: &[Value]) -> Run<u8> {
        if arguments[0] == *"emulate" && arguments.iter().any(|word| word == "zsh") && !self.is_zsh() {
            return self.emulate_from_bash(arguments);
        }
        let handler: &[u8] = if self.is_zsh() { b"command_not_found_handler" } else { b"command_not_found_handle" };
        if self.definitions.function(handler).is_some() {
            let status = self.run_child(|child| child.call_by_name(handler, arguments))?;
            return Ok(status.code());
        }
        let mut message = Vec::new();
        if tellin_text::quote::needs_ansi_c(&arguments[0], self.utf8()) {
            tellin_text::quote::ansi_c(&arguments[0], self.utf8(), &mut message);
        } else {
            message.extend_from_slice(&arguments[0]);
        }
        message.extend_from_slice(b": command not found");
        self.process.notice(NoticeKind::NotFound, &message);
        self.report(if self.is_zsh() { text!("command not found: ", arguments[0]) } else { message });
        Ok(127)
    }

    /// Tells of a foreground child that a signal ended, unless it is one that a user expects.
    pub(super) fn report_signal(&self, pid: Pid, status: ExitStatus) {
        match status {
            _ if self.is_zsh() => {}
            ExitStatus::Signaled(Signal::TERM) => _ = self.process.write(STDERR, b"Terminated\n"),
            ExitStatus::Signaled(_) => self.report_death(pid, status, &self.command_text()),
            ExitStatus::Exited(_) => {}
        }
    }

    /// The same for any job.
    pub(super) fn report_death(&self, pid: Pid, status: ExitStatus, command: &[u8]) {
        if let ExitStatus::Signaled(signal) = status
            && !self.is_zsh()
            && !matches!(signal, Signal::INT | Signal::PIPE | Signal::TERM)
        {
            self.report(text!(format!("{pid:5} {:24}", signal.description()), command));
        }
    }
}

/// The daemon's quick commands. They use or change the shell's own connection, which a fork does not have.
fn acts_for_shell(path: &[u8]) -> bool {
    let names = ["zid", "zls", "znotify", "zping", "zsend", "zsubscribe", "ztag", "zunsubscribe", "zuntag"];
    path.strip_prefix(b"/dev/tellin/").is_some_and(|name| names.iter().any(|own| own.as_bytes() == name))
}
