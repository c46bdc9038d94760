//! The commands that a `--host` shell has for the daemon.

mod jobs;
mod shells;

use tellin_kernel::{Errno, Process, ProgramTable, STDERR, STDOUT};
use tellin_text::options::{self, Declaration, Found, Parser};

use crate::Shell;

/// They work once [`Shell::prepare`] has been called.
pub static PROGRAMS: ProgramTable = &[
    ("zid", |process, argv| run(&shells::ID, shells::id, process, argv)),
    ("zjob", |process, argv| run(&jobs::JOB, jobs::job, process, argv)),
    ("zls", |process, argv| run(&shells::LIST, shells::list, process, argv)),
    ("znotify", |process, argv| run(&shells::NOTIFY, |run| shells::send(run, true), process, argv)),
    ("zping", |process, argv| run(&shells::PING, shells::ping, process, argv)),
    ("zsend", |process, argv| run(&shells::SEND, |run| shells::send(run, false), process, argv)),
    ("zsubscribe", |process, argv| run(&shells::SUBSCRIBE, shells::subscribe, process, argv)),
    ("ztag", |process, argv| run(&shells::TAG, shells::tag, process, argv)),
    ("zunsubscribe", |process, argv| run(&shells::UNSUBSCRIBE, shells::unsubscribe, process, argv)),
    ("zuntag", |process, argv| run(&shells::UNTAG, shells::untag, process, argv)),
];

enum Failure {
    Usage(String),
    Other(String),
    /// All has been said.
    Status(u8),
}

impl From<String> for Failure {
    fn from(reason: String) -> Failure {
        Failure::Other(reason)
    }
}

impl From<&str> for Failure {
    fn from(reason: &str) -> Failure {
        Failure::Other(reason.to_owned())
    }
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Failure {
        if errno == Errno::Stopped { Failure::Status(1) } else { Failure::Other(errno.to_string()) }
    }
}

type Outcome<T = ()> = Result<T, Failure>;
type Words<'a> = &'a [&'a [u8]];

struct Run<'a> {
    process: &'a Process,
    shell: &'static Shell,
    declaration: &'static Declaration,
    arguments: Words<'a>,
}

fn run(declaration: &'static Declaration, main: fn(&Run<'_>) -> Outcome, process: &Process, argv: Words<'_>) -> u8 {
    let (name, arguments) = (declaration.name, argv.get(1..).unwrap_or_default());
    let shell = Shell::get().ok_or(Failure::from("only a --host shell outside posix mode has the daemon"));
    let (status, complaint) = match shell.and_then(|shell| main(&Run { process, shell, declaration, arguments })) {
        Ok(()) => return 0,
        Err(Failure::Status(status)) => return status,
        Err(Failure::Usage(mistake)) => (2, format!("{mistake}; see `{name} --help`")),
        Err(Failure::Other(reason)) => (1, reason),
    };
    // There is nowhere left to report a failure to write this.
    _ = process.write(STDERR, format!("tellin: {name}: {complaint}\n").as_bytes());
    status
}

fn usage<T>(mistake: impl Into<String>) -> Outcome<T> {
    Err(Failure::Usage(mistake.into()))
}

fn text(word: &[u8]) -> String {
    String::from_utf8_lossy(word).into_owned()
}

fn number(word: &[u8]) -> Option<u64> {
    str::from_utf8(word).ok().filter(|_| word.iter().all(u8::is_ascii_digit))?.parse().ok()
}

impl<'a> Run<'a> {
    /// Gives the options and the operands. `--help` ends the command.
    fn parse(&self, words: Words<'a>) -> Outcome<(Vec<Found<'a>>, Vec<&'a [u8]>)> {
        let (mut parser, mut found) = (Parser::new(self.declaration, words), Vec::new());
        loop {
            let answer = match parser.next_option() {
                Ok(None) => return Ok((found, parser.operands().to_vec())),
                Ok(Some(Found { key: "--help", .. })) => self.declaration.help(),
                Ok(Some(Found { key: "--version", .. })) => format!("tellin {}\n", env!("CARGO_PKG_VERSION")),
                Ok(Some(option)) => {
                    found.push(option);
                    continue;
                }
                Err(options::Error::Usage(mistake)) => return usage(text(mistake.as_ref())),
                Err(options::Error::Missing(key)) => return usage(format!("option {key} is not supported")),
            };
            return self.print(answer).and(Err(Failure::Status(0)));
        }
    }

    /// For a command that takes no operand.
    fn options(&self) -> Outcome<Vec<Found<'a>>> {
        let (options, operands) = self.parse(self.arguments)?;
        operands.first().map_or(Ok(options), |extra| usage(format!("extra operand '{}'", extra.escape_ascii())))
    }

    fn write(&self, fd: tellin_kernel::Fd, bytes: &[u8]) -> Outcome {
        self.process.write(fd, bytes).map_err(|errno| match errno {
            Errno::Stopped => errno.into(),
            _ => format!("write error: {errno}").into(),
        })
    }

    fn print(&self, text: impl AsRef<[u8]>) -> Outcome {
        self.write(STDOUT, text.as_ref())
    }

    /// Lines up the columns, under their headings. With no rows it prints nothing.
    fn table<const N: usize>(&self, headings: [&str; N], rows: Vec<[String; N]>) -> Outcome {
        let rows = Vec::from_iter(rows.first().map(|_| headings.map(str::to_owned)).into_iter().chain(rows));
        let widths: [_; N] = std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max());
        let line = |row: &[String; N]| {
            let padded =
                row[..N - 1].iter().zip(widths).map(|(cell, width)| format!("{cell:<0$}  ", width.unwrap_or(0)));
            String::from_iter(padded) + &row[N - 1] + "\n"
        };
        self.print(String::from_iter(rows.iter().map(line)))
    }
}
