//! The sandbox's side of a host program: a process that stands in for the real one.

mod relay;
mod reply;
mod write_back;

use std::io::SeekFrom;
use std::ops::RangeInclusive;
use std::rc::{Rc, Weak};
use std::sync::Arc;

pub use reply::{Edit, Reply, Seen, Standing};

use super::Process;
use crate::description::{Device, Object};
use crate::journal::Question;
use crate::memory::Buffer;
use crate::{
    Capability, DENIED_STATUS, Denial, Disposition, Errno, Event, Exchange, Kernel, Limits, Need, NoticeKind, Remote,
    Request, Result, STDERR, STDIN, STDOUT, Signal, Stream, Timestamp, Verdict,
};

/// A file up to this size reaches the program as a file. A larger one would cost too much to copy for each run.
const LARGEST_INPUT_FILE: u64 = 4 << 20;
/// Saved files may be a little ahead of a virtual clock that has started again.
const VIRTUAL_SLACK: Timestamp = 86_400 * 1_000_000_000;
/// The status of a program that could not be run.
const FAILED_STATUS: u8 = 126;

/// The host's programs, as the policy gives them. A replay has all of this but the launcher.
#[derive(Clone, Default)]
pub struct HostPrograms {
    /// Those that are entries of `/usr/bin`.
    pub names: Vec<Vec<u8>>,
    /// Whether the host is asked about a command that is not found.
    pub looks_further: bool,
    /// Whether machine code among the sandbox's files runs as a host program.
    pub runs_built: bool,
    pub launcher: Option<Arc<dyn Launcher>>,
}

pub trait Launcher: Send + Sync {
    fn standing(&self, name: &[u8]) -> Standing;

    /// Starts a program that has been allowed, without blocking. `None` means that it has replied with a failure.
    fn launch(self: Arc<Self>, launch: Launch, remote: Remote<Reply>) -> Option<Rc<dyn Running>>;
}

/// A program under way. Dropping it ends the program and all its descendants, and waits for that.
pub trait Running {
    fn signal(&self, signal: Signal);

    /// Nobody reads this stream any more.
    fn close(&self, stream: Stream);

    /// A piece of output has been written. Few are sent ahead, so the program's end is never stuck behind them.
    fn make_room(&self);

    /// A piece of input, or its end, has been sent.
    fn take_input(&self);
}

pub struct Launch {
    /// A granted name, or the absolute path of machine code in the sandbox.
    pub name: Vec<u8>,
    /// Without the name, which a script must not choose: some programs act by it.
    pub arguments: Vec<Vec<u8>>,
    pub environment: Vec<(Vec<u8>, Vec<u8>)>,
    pub directory: Vec<u8>,
    pub umask: u32,
    pub niceness: u8,
    pub ignored_signals: Vec<Signal>,
    pub input: LaunchInput,
    /// Both output streams are one description, so they must be one pipe to keep their order.
    pub merges_output: bool,
    /// The times that come from a virtual clock, and so mean nothing beside the host's.
    pub virtual_times: Option<RangeInclusive<Timestamp>>,
    pub limits: Limits,
    pub sandbox: Kernel,
}

pub enum LaunchInput {
    Null,
    File {
        bytes: Vec<u8>,
        offset: u64,
    },
    /// It comes through the exchange, a piece for each [`Reply::WantsInput`] and one before the first.
    Pipe,
}

/// A program that the sandbox lacks and the host has.
pub struct Offer(Vec<u8>, Standing);

impl Offer {
    /// Runs it in `process` if the embedder agrees, and gives its status.
    pub fn run(self, process: &Process, argv: &[&[u8]]) -> u8 {
        let Offer(name, standing) = self;
        let run = |process: &Process, argv: &[&[u8]]| process.run_host_program(&name, Some(standing), argv);
        process.become_program(&name, argv, run).unwrap_or(FAILED_STATUS)
    }
}

impl Kernel {
    /// Gives this kernel the host's programs, each in place of any with its name.
    pub fn grant_programs(&mut self, programs: HostPrograms) {
        for name in &programs.names {
            let own = name.clone();
            self.add_program(name, Arc::new(move |process, argv| process.run_host_program(&own, None, argv)));
        }
        self.grants_mut().programs = programs;
    }
}

impl Process {
    /// For a command that `PATH` does not lead to: the host's program, if that is to be denied or asked about.
    pub fn offer(&self, name: &[u8]) -> Option<Offer> {
        if !self.grants().programs.looks_further || self.0.call.programs.get(name).is_some() {
            return None;
        }
        let standing = self.standing(name).ok().filter(|standing| *standing != Standing::Absent)?;
        Some(Offer(name.to_vec(), standing))
    }

    fn standing(&self, name: &[u8]) -> Result<Standing> {
        self.enter()?;
        let launcher = self.grants().programs.launcher.as_ref();
        let asked = &|| format!("for the host's program {}", String::from_utf8_lossy(name));
        let real = || launcher.map_or(Standing::Absent, |launcher| launcher.standing(name));
        self.broker().next(&Question::Program.about(name), asked, real)
    }

    /// Runs or refuses a file of machine code, such as a compiler of the host's has just made.
    pub(super) fn run_machine_code(&self, path: &[u8], argv: &[&[u8]]) -> Result<u8> {
        if self.grants().programs.runs_built {
            // A script can call the file what it likes, so the allowlist has one name for them all.
            let real = self.realpath(path)?;
            return self.become_program(b"built", argv, |process, argv| {
                process.run_host_program(&real, Some(Standing::Allowed), argv)
            });
        }
        let reason = "cannot execute machine code in the sandbox; --run-built would allow it";
        let message = format!("{}: {reason}", String::from_utf8_lossy(path));
        self.notice(NoticeKind::Unsupported, &message);
        self.warn(&message);
        Ok(FAILED_STATUS)
    }

    fn warn(&self, message: &str) {
        // There is nowhere left to report a failure to write this.
        let _ = self.write(STDERR, format!("tellin: {message}\n").as_bytes());
    }

    fn run_host_program(&self, name: &[u8], standing: Option<Standing>, argv: &[&[u8]]) -> u8 {
        let subject = String::from_utf8_lossy(name).into_owned();
        let verdict = match standing.map_or_else(|| self.standing(name), Ok) {
            Ok(Standing::Allowed) => Verdict::Allowed,
            Ok(Standing::Denied(rule)) => Verdict::Denied(rule),
            Ok(Standing::Open | Standing::Absent) => Verdict::Open,
            Err(_) => return FAILED_STATUS,
        };
        let need = Need { capability: Capability::Run, grant: format!("--allow-run {subject}"), subject };
        if let Err(Denial(message)) = self.require(&need, verdict) {
            self.warn(&message);
            return DENIED_STATUS;
        }
        let ignored: Vec<Signal> =
            Signal::all().filter(|signal| self.disposition(*signal) == Disposition::Ignore).collect();
        let passed_on = || Signal::all().filter(|signal| is_fatal(*signal) && !ignored.contains(signal));
        for signal in passed_on() {
            // The real program gets a broken pipe of its own.
            self.set_disposition(signal, if signal == Signal::PIPE { Disposition::Ignore } else { Disposition::Catch });
        }
        let ending = self.stand_in(name, &argv[1..], ignored.clone());
        passed_on().for_each(|signal| _ = self.set_disposition(signal, Disposition::Default));
        match ending {
            Ok(Ending::Exited(status)) => status,
            Ok(Ending::Killed(signal)) => {
                self.0.terminate(signal);
                let _ = self.check_running();
                128 + signal.number()
            }
            Err(Failure(reason)) => {
                self.warn(&format!("{}: {reason}", need.subject));
                FAILED_STATUS
            }
        }
    }

    fn stand_in(&self, name: &[u8], arguments: &[&[u8]], ignored_signals: Vec<Signal>) -> Result<Ending, Failure> {
        let directory = self.cwd().map_err(|errno| Failure(format!("cannot find the working directory: {errno}")))?;
        let (environment, file) = (self.env(), self.input_file()?);
        let is_null = |object: &Object| matches!(object, Object::Device(Device::Null, _));
        let is_piped =
            file.is_none() && self.handle(STDIN).is_some_and(|input| input.is_readable() && !is_null(&input.0.object));
        let mut identity = [&[name, &directory], arguments].concat();
        identity.extend(environment.iter().flat_map(|(name, value)| [name, value]));
        identity.extend(file.as_ref().map(|(bytes, _)| &**bytes));
        let event = Event::new("process.spawn").text("program", name).list("args", arguments).text("cwd", &directory);
        let summary = format!("run {}", String::from_utf8_lossy(&self.0.command_line()));

        // The time and the snapshot are of one moment: no other task runs between them.
        let (started, mut running) = (self.now(), None);
        let virtual_times = (self.broker().is_virtual())
            .then(|| started - self.monotonic().as_nanos() as Timestamp..=started + VIRTUAL_SLACK);
        let launch = Launch {
            name: name.to_vec(),
            arguments: arguments.iter().map(|argument| argument.to_vec()).collect(),
            environment: environment.iter().map(|(name, value)| (name.to_vec(), value.to_vec())).collect(),
            directory: directory.clone(),
            umask: self.umask(),
            niceness: self.niceness(),
            ignored_signals,
            input: match &file {
                Some((bytes, offset)) => LaunchInput::File { bytes: bytes.to_vec(), offset: *offset },
                None if is_piped => LaunchInput::Pipe,
                None => LaunchInput::Null,
            },
            merges_output: self.handle(STDOUT).zip(self.handle(STDERR)).is_some_and(|(one, two)| one.is_same(&two)),
            virtual_times,
            limits: *self.limits(),
            sandbox: self.snapshot(),
        };
        let request = Request { summary: &summary, identity: &identity, event: Some(event) };
        let exchange = self.exchange(request, |remote| {
            let guard = self.grants().programs.launcher.clone().and_then(|launcher| launcher.launch(launch, remote));
            running = guard.as_ref().map(Rc::downgrade);
            Box::new(guard)
        })?;
        let run = Run { process: self, name: String::from_utf8_lossy(name).into_owned(), exchange, running };
        let (ending, is_whole) = relay::relay(&run, is_piped, file.map(|(_, offset)| offset))?;
        let is_whole = write_back::apply(&run, started)? && is_whole;
        Ok(if ending == Ending::Exited(0) && !is_whole { Ending::Exited(1) } else { ending })
    }

    /// The whole of standard input and the offset in it, if it is a small regular file.
    fn input_file(&self) -> Result<Option<(Buffer, u64)>> {
        let is_readable = self.handle(STDIN).is_some_and(|input| input.is_readable());
        let size = self.fstat(STDIN).ok().filter(|input| is_readable && input.is_file()).map(|input| input.size);
        let Some(size @ 1..=LARGEST_INPUT_FILE) = size else { return Ok(None) };
        let (mut bytes, mut length) = (Buffer::new(), 0);
        bytes.resize(size as usize, 0)?;
        while let count @ 1.. = self.read_at(STDIN, &mut bytes[length..], length as u64)? {
            length += count;
        }
        bytes.truncate(length);
        Ok(Some((bytes, self.seek(STDIN, SeekFrom::Current(0))?)))
    }
}

/// Whether a signal ends a process that has not prepared for it, and can be caught.
fn is_fatal(signal: Signal) -> bool {
    use Signal as S;
    !matches!(signal, S::KILL | S::STOP | S::CHLD | S::CONT | S::URG | S::WINCH | S::TSTP | S::TTIN | S::TTOU)
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Exited(u8),
    Killed(Signal),
}

/// Why a run came to nothing, in words.
struct Failure(String);

impl Failure {
    /// For a reply that is not the one due.
    fn of(reply: Option<Reply>) -> Failure {
        match reply {
            Some(Reply::Failed(reason)) => Failure(reason),
            _ => Failure("lost touch with the host program".to_owned()),
        }
    }
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Failure {
        Failure(errno.to_string())
    }
}

/// One run of a program.
struct Run<'a> {
    process: &'a Process,
    name: String,
    exchange: Exchange<Reply>,
    /// A replay has none.
    running: Option<Weak<dyn Running>>,
}

impl Run<'_> {
    fn tell(&self, message: impl FnOnce(&dyn Running)) {
        if let Some(running) = self.running.as_ref().and_then(Weak::upgrade) {
            message(&*running);
        }
    }

    fn warn(&self, message: &str) {
        self.process.warn(&format!("{}: {message}", self.name));
    }
}
