//! The streams, the environment, and child processes.

use std::cell::{Cell, RefCell};

use tellin_kernel::io::Reader;
use tellin_kernel::{Environment, Handle, Process, STDERR, STDIN, STDOUT};
use tellin_text::regex::{self, Regex};

use crate::prelude::*;

const BLOCK: usize = 32 << 10;

pub struct Console<'p> {
    pub process: &'p Process,
    environment: Environment,
    output: RefCell<Buffer>,
    is_capturing: Cell<bool>,
}

/// How a child is started.
#[derive(Default)]
pub struct Child<'a> {
    pub variables: &'a [(&'a str, &'a [u8])],
    /// `None` shares ours.
    pub input: Option<&'a [u8]>,
    pub directory: Option<&'a [u8]>,
    pub output: Sink,
}

#[derive(Default, PartialEq)]
pub enum Sink {
    #[default]
    Shared,
    Errors,
    Captured,
}

impl<'p> Console<'p> {
    pub fn new(process: &'p Process) -> Console<'p> {
        Console { process, environment: process.env(), output: RefCell::default(), is_capturing: Cell::new(false) }
    }

    pub fn variable(&self, name: &str) -> Option<&[u8]> {
        self.environment.get(name.as_bytes())
    }

    pub fn out(&self, bytes: &[u8]) -> Result {
        if bytes.len() >= BLOCK && !self.is_capturing.get() {
            self.flush()?;
            return Ok(self.process.write(STDOUT, bytes)?);
        }
        self.output.borrow_mut().extend(bytes)?;
        if self.output.borrow().len() >= BLOCK { self.flush() } else { Ok(()) }
    }

    pub fn flush(&self) -> Result {
        if self.is_capturing.get() || self.output.borrow().is_empty() {
            return Ok(());
        }
        let mut pending = self.output.take();
        self.process.write(STDOUT, &pending)?;
        pending.clear();
        self.output.replace(pending);
        Ok(())
    }

    /// Gives what `body` prints, instead of printing it.
    pub fn capture(&self, body: impl FnOnce() -> Result) -> Result<Buffer> {
        let (outer, was_capturing) = (self.output.take(), self.is_capturing.replace(true));
        let result = body();
        self.is_capturing.set(was_capturing);
        let captured = self.output.replace(outer);
        result.map(|()| captured)
    }

    pub fn err(&self, bytes: &[u8]) {
        // There is nowhere left to report a failure to write this.
        let _ = self.process.write(STDERR, bytes);
    }

    pub fn hint(&self, text: &[u8]) {
        text.lines().for_each(|line| tell!(self, "hint:", when(!line.is_empty(), " "), line));
    }

    pub fn name_conflicts(&self, index: &Index) -> Result {
        index.conflicts().try_for_each(|(path, _)| self.out(&cat![path, ": needs merge\n"]))
    }

    pub fn input(&self) -> Result<Buffer> {
        let mut input = Buffer::new();
        Reader::new(self.process, STDIN).read_rest(&mut input)?;
        Ok(input)
    }

    pub fn tick(&self, fuel: usize) -> Result {
        Ok(self.process.tick(fuel)?)
    }

    pub fn fuel(&self) -> impl Fn(usize) -> bool {
        |fuel| self.process.tick(fuel).is_ok()
    }

    pub fn regex(&self, pattern: &[u8], syntax: regex::Syntax, ignore_case: bool) -> Result<Regex> {
        let options = regex::Options {
            syntax,
            ignore_case,
            utf8: true,
            lines: regex::Lines::Multiple(b'\n'),
            ..Default::default()
        };
        Regex::new(pattern, options).map_err(|error| fatal!["'", pattern, "': ", error.to_string()])
    }

    /// Gives its status, and its output if that is captured.
    pub fn run(&self, argv: &[&[u8]], settings: Child) -> Result<(u8, Buffer)> {
        self.flush()?;
        let (child, mut environment) = (self.process.fork()?, self.process.env());
        settings.variables.iter().for_each(|(name, value)| environment.set(name.as_bytes(), value));
        child.set_env(environment);
        settings.directory.map_or(Ok(()), |path| child.chdir(path).about("cannot change to", path))?;
        if let Some(input) = settings.input {
            child.install(STDIN, Some(Handle::from_bytes(Buffer::from_slice(input)?)));
        }
        let (capture, writer) = self.process.capture();
        match settings.output {
            Sink::Shared => drop(writer),
            Sink::Errors => drop((writer, child.install(STDOUT, self.process.handle(STDERR)))),
            Sink::Captured => drop(child.install(STDOUT, Some(writer))),
        }
        let status = child.run(|child| {
            child.execute_command(argv).unwrap_or_else(|errno| {
                tell!(self, "error: cannot run ", argv[0], ": ", errno);
                127
            })
        });
        Ok((status.code(), self.process.finish_capture(capture)?))
    }

    /// Runs a line of shell, with `arguments` after it.
    pub fn run_line(&self, line: &[u8], arguments: &[&[u8]], settings: Child) -> Result<(u8, Buffer)> {
        let script = cat![line, when(!arguments.is_empty(), " \"$@\"")];
        self.run(&[&[&b"/bin/sh"[..], b"-c", &script, line], arguments].concat(), settings)
    }
}
