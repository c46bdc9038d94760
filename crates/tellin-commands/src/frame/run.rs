//! One run of a command: its context, its diagnostics and its end.

use super::{Command, Declaration, Errno, Error, Output, Result};
use tellin_kernel::{NoticeKind, Process, STDERR};
use tellin_text::characters::locale_is_utf8;
use tellin_text::quote::{Style, gnu_string};
use tellin_text::time::Zone;

const UNSUPPORTED_STATUS: u8 = 2;

pub struct Run<'a> {
    pub process: &'a Process,
    pub declaration: &'static Declaration,
    /// What follows the command's name.
    pub arguments: &'a [&'a [u8]],
    pub output: Output<'a>,
    /// The exit status if the command returns `Ok`.
    pub status: u8,
    /// Whether characters are UTF-8, and not bytes.
    pub utf8: bool,
}

impl Command {
    pub(crate) fn execute(&'static self, process: &Process, argv: &[&[u8]]) -> u8 {
        let environment = process.env();
        let mut run = Run {
            process,
            declaration: &self.declaration,
            arguments: argv.get(1..).unwrap_or_default(),
            output: Output::new(process),
            status: 0,
            utf8: locale_is_utf8(|name| environment.get(name)),
        };
        if let Err(error) = (self.main)(&mut run) {
            run.end_with(error);
        }
        _ = run.output.flush();
        if let Some(errno) = run.output.failure {
            run.fail(format!("write error: {errno}"));
        }
        run.status
    }
}

impl<'a> Run<'a> {
    fn end_with(&mut self, error: Error) {
        let name = self.declaration.name;
        match error {
            Error::Unsupported(_) | Error::Usage(_) if self.output.flush().is_ok() && self.process.decline() => {}
            Error::System(Errno::Stopped) => self.status = self.declaration.failure_status,
            Error::System(errno) => self.fail(errno.message()),
            Error::Message(message) => self.fail(message),
            Error::Usage(message) => {
                if !message.is_empty() {
                    self.warn(message);
                }
                self.write_error(format!("Try '{name} --help' for more information.\n"));
                self.status = self.declaration.usage_status;
            }
            Error::Unsupported(what) => {
                let message = [name.as_bytes(), b": not supported: ", &what].concat();
                self.process.notice(NoticeKind::Unsupported, &message);
                self.write_error([&message[..], b"\n"].concat());
                self.status = UNSUPPORTED_STATUS;
            }
            Error::Exceeded(limit) => _ = self.process.exceed(limit),
            Error::Exit(status) => self.status = status,
        }
    }

    /// Writes to standard error, after what is buffered for standard output.
    pub fn write_error(&mut self, text: impl AsRef<[u8]>) {
        // The first failure is kept for the end; of the second there is nowhere to tell.
        _ = self.output.flush();
        _ = self.process.write(STDERR, text.as_ref());
    }

    /// Prints `NAME: message`.
    pub fn warn(&mut self, message: impl AsRef<[u8]>) {
        self.write_error([self.declaration.name.as_bytes(), b": ", message.as_ref(), b"\n"].concat());
    }

    /// Prints `NAME: message`, and sets the status for a failure.
    pub fn fail(&mut self, message: impl AsRef<[u8]>) {
        self.warn(message);
        self.status = self.declaration.failure_status;
    }

    /// Prints `NAME: message`, and gives the error that ends the command with a status other than its usual one.
    pub fn give_up(&mut self, status: u8, message: impl AsRef<[u8]>) -> Error {
        self.warn(message);
        Error::Exit(status)
    }

    /// Reports an ordinary failure and gives `None`, so that the command can go on to its next operand.
    pub fn attempt<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => return Ok(Some(value)),
            Err(Error::Message(message)) => self.fail(message),
            Err(Error::System(errno)) if errno != Errno::Stopped => self.fail(errno.message()),
            Err(error) => return Err(error),
        }
        Ok(None)
    }

    /// Any word but a file's name: `invalid number of lines: ‘x’`.
    pub fn quote(&self, text: &[u8]) -> String {
        gnu_string(text, Style::Locale, self.utf8)
    }

    /// A file's name inside a sentence: `cannot open 'x' for reading`.
    pub fn quote_file(&self, name: &[u8]) -> String {
        gnu_string(name, Style::ShellEscapeAlways, self.utf8)
    }

    /// A file's name at the start of a message, in quotes only if it needs them: `x: Is a directory`.
    pub fn quote_before_colon(&self, name: &[u8]) -> String {
        gnu_string(name, Style::BeforeColon, self.utf8)
    }

    /// The fuel for regexes and globs.
    pub fn fuel(&self) -> impl Fn(usize) -> bool + Copy + use<'a> {
        let process = self.process;
        move |units| process.tick(units).is_ok()
    }

    pub fn has_variable(&self, name: &str) -> bool {
        self.process.env().get(name.as_bytes()).is_some()
    }

    /// The zone that `TZ` names.
    pub fn zone(&self) -> Zone {
        Zone::new(self.process.env().get(b"TZ").unwrap_or_default())
    }
}
