//! The files that `split` writes, and their names.

use crate::frame::*;
use tellin_kernel::io::Writer;
use tellin_kernel::{Disposition, ExitStatus, Metadata, Pid, STDIN, Signal};

#[derive(Default)]
pub struct Names<'a> {
    pub prefix: Vec<u8>,
    pub alphabet: &'static [u8],
    /// The suffix that comes next, as places in the alphabet. Empty once they have run out.
    pub counter: Vec<usize>,
    /// Whether the suffix grows instead of running out, in a way that keeps the names in order: `yz`, `zaaa`.
    pub widens: bool,
    pub ending: &'a [u8],
}

impl Names<'_> {
    fn next(&mut self) -> Result<Vec<u8>> {
        let last = self.alphabet.len() - 1;
        if self.counter.is_empty() {
            return Err(Error::message("output file suffixes exhausted"));
        } else if self.widens && self.counter[0] == last {
            self.prefix.push(self.alphabet[last]);
            self.counter = vec![0; self.counter.len() + 1];
        }
        let suffix: Vec<u8> = self.counter.iter().map(|&place| self.alphabet[place]).collect();
        match self.counter.iter().rposition(|&place| place < last) {
            Some(index) => {
                self.counter[index] += 1;
                self.counter[index + 1..].fill(0);
            }
            None => self.counter.clear(),
        }
        Ok([&self.prefix[..], &suffix, self.ending].concat())
    }
}

/// One output: a file, or the pipe to a filter.
pub struct Piece<'a> {
    name: Vec<u8>,
    writer: Writer<'a>,
    filter: Option<Pid>,
}

impl Piece<'_> {
    /// A filter need not read all that it is given.
    fn settle(&self, run: &Run, result: Result<(), Errno>) -> Result {
        let is_fine = self.filter.is_some() && result == Err(Errno::EPIPE);
        if is_fine { Ok(()) } else { result.context(|| run.quote_before_colon(&self.name)) }
    }

    pub fn write(&mut self, run: &Run, bytes: &[u8], unbuffered: bool) -> Result {
        let result = self.writer.write(bytes).and_then(|()| if unbuffered { self.writer.flush() } else { Ok(()) });
        self.settle(run, result)
    }
}

pub struct Pieces<'a> {
    pub names: Names<'a>,
    pub filter: Option<&'a [u8]>,
    pub verbose: bool,
    pub source: Metadata,
}

impl<'a> Pieces<'a> {
    pub fn open(&mut self, run: &mut Run<'a>) -> Result<Piece<'a>> {
        let (name, process) = (self.names.next()?, run.process);
        let Some(command) = self.filter else {
            if process.stat(&name).is_ok_and(|file| file.is_same_file(&self.source)) {
                return Err(Error::message(format!("{} would overwrite input; aborting", run.quote_file(&name))));
            } else if self.verbose {
                writeln!(run.output, "creating file {}", run.quote_file(&name))?;
            }
            let fd = run.create(&name).context(|| run.quote_before_colon(&name))?;
            return Ok(Piece { name, writer: Writer::new(process, fd), filter: None });
        };
        if self.verbose {
            writeln!(run.output, "executing with FILE={}", run.quote_before_colon(&name))?;
            run.output.flush()?;
        }
        let (child, (reading, writing), mut environment) = (process.fork()?, process.pipe_handles(), process.env());
        let (shell, command) = (environment.get(b"SHELL").unwrap_or(b"/bin/sh").to_vec(), command.to_vec());
        environment.set(b"FILE", &name);
        child.set_env(environment);
        child.install(STDIN, Some(reading));
        child.set_disposition(Signal::PIPE, Disposition::Default);
        process.set_disposition(Signal::PIPE, Disposition::Ignore);
        let filter = child.spawn(move |child| child.execute(&shell, &[&shell, b"-c", &command]).unwrap_or(1))?;
        let fd = process.install_from(writing, 3)?;
        process.set_close_on_exec(fd, true)?;
        Ok(Piece { name, writer: Writer::new(process, fd), filter: Some(filter) })
    }

    pub fn close(&self, run: &mut Run, mut piece: Piece) -> Result {
        let flushed = piece.writer.flush();
        piece.settle(run, flushed)?;
        run.process.close(piece.writer.fd())?;
        let Some(status) = piece.filter.map(|pid| run.process.wait(pid)).transpose()? else { return Ok(()) };
        let cause = match status {
            ExitStatus::Exited(0) | ExitStatus::Signaled(Signal::PIPE) => return Ok(()),
            ExitStatus::Exited(code) => format!("exit {code}"),
            ExitStatus::Signaled(signal) => format!("signal {}", signal.name().unwrap_or_default()),
        };
        let start = format!("with FILE={}, {cause} from command: ", run.quote_before_colon(&piece.name));
        run.warn([start.as_bytes(), self.filter.unwrap_or_default()].concat());
        Err(Error::Exit(status.code()))
    }
}
