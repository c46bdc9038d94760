//! Output, and the files and commands that a program opens by name.

use std::collections::HashMap;

use tellin_kernel::io::{Reader, Writer};
use tellin_kernel::memory::{Charge, Text};
use tellin_kernel::{ExitStatus, Fd, Handle, OpenFlags, Pid, Process, STDERR, STDIN, STDOUT};

use super::code::{Redirection, Special, Supply};
use super::input::Source;
use super::machine::Machine;
use super::value::Value;
use crate::frame::{Context, Errno, Error, Result};

/// A name may be open for reading and for writing at once.
#[derive(Default)]
pub struct Streams<'a> {
    open: HashMap<Text, Stream<'a>, foldhash::fast::FixedState>,
    opened: u64,
}

#[derive(Default)]
struct Stream<'a> {
    /// The place in the order of opening.
    number: u64,
    reader: Option<Source<'a>>,
    /// A file's description is held here, without a descriptor, so that a program can write to any number of files.
    file: Option<Handle>,
    pending: tellin_kernel::memory::Buffer,
    pipe: Option<Writer<'a>>,
    children: Vec<Pid>,
    charge: Charge,
}

/// One of the two pipes of a coprocess.
#[derive(Clone, Copy)]
pub enum End {
    To,
    From,
}

/// How much waits for each file before it is written.
const PENDING_SIZE: usize = 4096;

fn run_shell(process: &Process, command: &[u8]) -> u8 {
    process.execute(b"/bin/sh", &[b"sh", b"-c", command]).unwrap_or(127)
}

fn status_number(status: ExitStatus) -> f64 {
    match status {
        ExitStatus::Exited(code) => code.into(),
        ExitStatus::Signaled(signal) => 256.0 + f64::from(signal.number()),
    }
}

fn private_descriptor(process: &Process, handle: Handle) -> Result<Fd, Errno> {
    process.install_from(handle, STDERR + 1).and_then(|fd| process.set_close_on_exec(fd, true).map(|()| fd))
}

impl Stream<'_> {
    fn flush(&mut self, process: &Process) -> Result<(), Errno> {
        if let Some(file) = self.file.as_ref().filter(|_| !self.pending.is_empty()) {
            let fd = private_descriptor(process, file.clone())?;
            let written = process.write(fd, &self.pending);
            process.install(fd, None);
            self.pending.clear();
            written?;
        }
        self.pipe.as_mut().map_or(Ok(()), Writer::flush)
    }

    fn close_output(&mut self, process: &Process) -> Result<(), Errno> {
        let flushed = self.flush(process);
        if let Some(fd) = self.pipe.take().map(|pipe| pipe.fd()) {
            process.install(fd, None);
        }
        self.file = None;
        flushed
    }

    /// The reader of a pipe does not own its descriptor.
    fn close_input(&mut self, process: &Process) {
        if let Some(fd) = self.reader.take().map(|source| source.reader.fd()).filter(|_| !self.children.is_empty()) {
            process.install(fd, None);
        }
    }

    fn close(mut self, process: &Process) -> Result<f64> {
        let flushed = self.close_output(process);
        self.close_input(process);
        let status = self.children.iter().try_fold(0.0, |_, &pid| process.wait(pid).map(status_number))?;
        flushed
            .or_else(|errno| if errno == Errno::EPIPE { Ok(()) } else { Err(errno) })
            .context(|| "close failed")
            .map(|()| status)
    }
}

impl<'a> Machine<'_, 'a> {
    fn stream(&mut self, name: &Text) -> &mut Stream<'a> {
        let Streams { open, opened } = &mut self.streams;
        open.entry(name.clone()).or_insert_with(|| {
            *opened += 1;
            Stream { number: *opened, charge: Charge::noted(2 * size_of::<Stream>()), ..Stream::default() }
        })
    }

    pub fn open_for_reading(&self, name: &[u8]) -> Result<Source<'a>, Errno> {
        let process = self.run.process;
        let reader = if matches!(name, b"-" | b"/dev/stdin") {
            Reader::new(process, STDIN)
        } else {
            Reader::open(process, name)?
        };
        if process.fstat(reader.fd())?.is_directory() { Err(Errno::EISDIR) } else { Ok(reader.into()) }
    }

    /// A child whose environment is what `ENVIRON` holds by now.
    fn fork(&self) -> Result<Process> {
        let (child, inherited) = (self.run.process.fork()?, self.run.process.env());
        let Value::Array(array) = self.special(Special::Environment) else { return Ok(child) };
        self.run.process.tick(4 * array.len())?;
        let is_kept = |(name, old): (&[u8], &[u8])| matches!(array.get(&Text::new(name).into()), Some(Value::Input(new)) if *new == *old);
        if array.len() == inherited.iter().len() && inherited.iter().all(is_kept) {
            return Ok(child);
        }
        let mut variables = Vec::new();
        for key in array.keys()?.iter() {
            let name = key.text();
            // To look at an element is not to set it.
            let value = array.get(key).filter(|value| !matches!(value, Value::Unset | Value::Array(_)));
            if let Some(value) = value.filter(|_| !name.is_empty() && memchr::memchr2(b'=', 0, &name).is_none()) {
                let value = self.text(&value)?;
                variables.push((name, value.slice(0..memchr::memchr(0, &value).unwrap_or(value.len()))));
            }
        }
        child.set_env(variables.into_iter().collect());
        Ok(child)
    }

    /// Starts `command` beside this process, with pipes from it, to it, or both.
    fn start(&mut self, command: &Text, reads: bool, writes: bool) -> Result {
        if writes {
            self.flush_all()?;
        }
        let (process, child) = (self.run.process, self.fork()?);
        let stream = self.stream(command);
        if reads {
            let (ours, theirs) = process.pipe_handles();
            child.install(STDOUT, Some(theirs));
            stream.reader = Some(Reader::new(process, private_descriptor(process, ours)?).into());
        }
        if writes {
            let (theirs, ours) = process.pipe_handles();
            child.install(STDIN, Some(theirs));
            stream.pipe = Some(Writer::new(process, private_descriptor(process, ours)?));
        }
        stream.charge.grow(command.len())?;
        let command = command.clone();
        stream.children.push(child.spawn(move |child| run_shell(child, &command))?);
        Ok(())
    }

    pub fn reader(&mut self, name: &Text, supply: Supply) -> Result<&mut Source<'a>> {
        if name.is_empty() {
            return Err(Error::message("expression for `<' redirection has null string value"));
        }
        if self.streams.open.get(name).is_none_or(|stream| stream.reader.is_none()) {
            match supply {
                Supply::Pipe | Supply::Coprocess => self.start(name, true, supply == Supply::Coprocess)?,
                _ => self.stream(name).reader = Some(self.open_for_reading(name)?),
            }
        }
        let stream = self.stream(name);
        stream.pipe.as_mut().filter(|_| supply == Supply::Coprocess).map_or(Ok(()), Writer::flush)?;
        stream.reader.as_mut().ok_or(Errno::EBADF.into())
    }

    /// `print` and `printf`.
    pub fn print(&mut self, formatted: bool, count: usize, redirection: Option<Redirection>) -> Result {
        let (start, mut text) = (self.stack.len() - count, std::mem::take(&mut self.scratch));
        match (formatted, count) {
            (true, 0) => return Err(Error::message("printf: no arguments")),
            (true, _) => self.format(&self.text(&self.stack[start])?, &self.stack[start + 1..], &mut text)?,
            (false, 0) => text.extend(self.whole_record()?)?,
            (false, _) => self.join(
                &self.stack[start..],
                &self.text(self.special(Special::OutputFieldSeparator))?,
                Special::OutputFormat,
                &mut text,
            )?,
        }
        if !formatted {
            text.extend(&self.text(self.special(Special::OutputRecordSeparator))?)?;
        }
        self.stack.truncate(start);
        self.run.process.tick(2 + text.len() / 64)?;
        match redirection {
            None => self.write_standard(&text)?,
            Some(redirection) => {
                let name = self.pop();
                self.write_to(&self.text(&name)?, redirection, &text)?;
            }
        }
        self.keep_scratch(text);
        Ok(())
    }

    #[inline]
    fn write_standard(&mut self, text: &[u8]) -> Result {
        match &mut self.input.edit {
            Some(edit) => edit.write(text),
            None => Ok(self.run.output.write(text)?),
        }
    }

    fn write_to(&mut self, name: &Text, redirection: Redirection, text: &[u8]) -> Result {
        let (process, is_file) = (self.run.process, matches!(redirection, Redirection::Write | Redirection::Append));
        let failure = || [b"print to \"", &**name, b"\" failed"].concat();
        match &**name {
            b"" => {
                return Err(Error::message(format!(
                    "expression for `{}' redirection has null string value",
                    if is_file { '>' } else { '|' }
                )));
            }
            b"/dev/stdout" | b"/dev/fd/1" | b"-" if is_file => return self.write_standard(text),
            b"/dev/stderr" | b"/dev/fd/2" if is_file => return process.write(STDERR, text).context(failure),
            _ => {}
        }
        if !is_file {
            if self.stream(name).pipe.is_none() {
                self.start(name, redirection == Redirection::Coprocess, true)?;
            }
            return self.stream(name).pipe.as_mut().map_or(Ok(()), |pipe| pipe.write(text)).context(failure);
        }
        let stream = self.stream(name);
        if stream.file.is_none() {
            let flags = OpenFlags::WRITE
                | OpenFlags::CREATE
                | if redirection == Redirection::Write { OpenFlags::TRUNCATE } else { OpenFlags::APPEND };
            stream.file = Some(
                process
                    .open_handle(name, flags, 0o666)
                    .context(|| [b"cannot redirect to `", &**name, b"'"].concat())?,
            );
        }
        stream.pending.extend(text)?;
        if stream.pending.len() >= PENDING_SIZE { stream.flush(process).context(failure) } else { Ok(()) }
    }

    /// The open names, the newest first.
    fn stream_names(&self) -> Result<Vec<Text>> {
        self.run.process.tick(self.streams.open.len())?;
        let mut names: Vec<_> = self.streams.open.iter().map(|(name, stream)| (!stream.number, name.clone())).collect();
        names.sort_unstable();
        Ok(names.into_iter().map(|(_, name)| name).collect())
    }

    pub fn flush_all(&mut self) -> Result {
        self.run.output.flush()?;
        self.stream_names()?.iter().try_for_each(|name| self.flush(name).map(drop))
    }

    /// False if nothing of that name is open.
    pub fn flush(&mut self, name: &Text) -> Result<bool> {
        match self.streams.open.get_mut(name) {
            Some(stream) => {
                stream.flush(self.run.process).context(|| [b"cannot flush `", &**name, b"'"].concat()).map(|()| true)
            }
            None => Ok(self.run.output.flush().map(|()| matches!(&**name, b"/dev/stdout" | b"/dev/stderr"))?),
        }
    }

    pub fn system(&mut self, command: &[u8]) -> Result<f64> {
        self.flush_all()?;
        Ok(status_number(self.fork()?.run(|child| run_shell(child, command))))
    }

    /// With `end`, a coprocess keeps its other end if that is still open.
    pub fn close(&mut self, name: &Text, end: Option<End>) -> Result<f64> {
        let process = self.run.process;
        let coprocess =
            self.streams.open.get_mut(name).filter(|stream| stream.reader.is_some() && !stream.children.is_empty());
        match (end, coprocess) {
            (Some(End::To), Some(stream)) => {
                return stream.close_output(process).context(|| "close failed").map(|()| 0.0);
            }
            (Some(End::From), Some(stream)) if stream.pipe.is_some() => {
                stream.close_input(process);
                return Ok(0.0);
            }
            _ => {}
        }
        self.run.output.flush()?;
        match self.streams.open.remove(name) {
            Some(stream) => stream.close(process),
            None if matches!(&**name, b"/dev/stdout" | b"/dev/stderr") => Ok(0.0),
            None => {
                self.set_special(Special::Errno, Value::from("close of redirection that was never opened"));
                Ok(-1.0)
            }
        }
    }

    /// As in gawk, the pipes finish before the last of standard output is written.
    pub fn close_streams(&mut self) -> Result {
        for name in self.stream_names()? {
            self.streams.open.remove(&name).map(|stream| stream.close(self.run.process)).transpose()?;
        }
        Ok(())
    }
}
