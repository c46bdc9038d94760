//! The values or lines of jq's files, as one stream.

use crate::frame::{Errno, Run, chomp};
use tellin_jq::json::{Parser, Step};
use tellin_jq::value::Array;
use tellin_jq::{Error, Result, Value};
use tellin_kernel::io::Reader;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{Process, STDIN};

#[derive(Clone, Copy, Default)]
pub(super) struct Format {
    pub raw: bool,
    pub slurp: bool,
    pub stream: bool,
    pub stream_errors: bool,
    pub sequence: bool,
}

pub(super) struct Inputs<'a> {
    process: &'a Process,
    files: &'a [&'a [u8]],
    format: Format,
    parser: Parser,
    reader: Option<Reader<'a>>,
    /// Whether the reader has no more than what it has buffered.
    is_drained: bool,
    is_over: bool,
    /// The lines of raw input so far, or the parser's count when the file began.
    lines: usize,
    pub name: Option<&'a [u8]>,
    /// Whether a file could not be read.
    pub has_failed: bool,
}

impl<'a> Inputs<'a> {
    pub fn new(process: &'a Process, files: &'a [&'a [u8]], format: Format) -> Self {
        let mut parser = Parser::default();
        (parser.streaming, parser.sequence) = (format.stream, format.sequence);
        let files = if files.is_empty() { const { &[b"-".as_slice()] } } else { files };
        Inputs {
            process,
            files,
            format,
            parser,
            reader: None,
            is_drained: false,
            is_over: false,
            lines: 0,
            name: None,
            has_failed: false,
        }
    }

    /// The lines that jq, which reads a line at a time, would have read from the current file.
    pub fn line(&self) -> usize {
        if self.format.raw {
            return self.lines;
        }
        let ahead = self.reader.as_ref().map_or(&[][..], Reader::buffered);
        self.parser.newlines() - self.lines
            + usize::from(memchr::memchr(b'\n', &ahead[..ahead.len().min(4095)]).is_some())
    }

    /// A parse error is thrown.
    pub fn next(&mut self, run: &mut Run) -> Result<Option<Value>> {
        if self.is_over {
            return Ok(None);
        }
        self.is_over = self.format.slurp;
        if self.format.raw {
            return self.next_text(run);
        } else if !self.format.slurp {
            return self.next_value(run);
        }
        let mut values = Array::new();
        while let Some(value) = self.next_value(run)? {
            values.push(value)?;
        }
        Ok(Some(values.into()))
    }

    /// Reads more, or moves on to the next file. Gives false at the end of them all.
    fn advance(&mut self, run: &mut Run) -> Result<bool> {
        let problem = match &mut self.reader {
            Some(reader) if !self.is_drained => {
                run.output.flush()?;
                let outcome = reader.read_more();
                self.is_drained = !matches!(outcome, Ok(1..));
                outcome.err().map(|errno| (Vec::new(), errno))
            }
            _ => {
                self.reader = None;
                let Some(&name) = self.files.split_off_first() else { return Ok(false) };
                let opened =
                    if name == b"-" { Ok(Reader::new(self.process, STDIN)) } else { Reader::open(self.process, name) };
                self.name = Some(if name == b"-" { b"<stdin>" } else { name });
                (self.lines, self.is_drained) = (self.parser.newlines(), false);
                let errno = opened.map(|reader| self.reader = Some(reader)).err();
                errno.map(|errno| ([b"Could not open file ", name, b": "].concat(), errno))
            }
        };
        if let Some((subject, errno)) = problem {
            if errno == Errno::Stopped {
                return Err(Error::Stopped);
            }
            run.warn([b"error: ", &subject[..], errno.message().as_bytes()].concat());
            self.has_failed = true;
        }
        Ok(true)
    }

    /// The next line, which may go on into the next file, or when slurping all the text.
    fn next_text(&mut self, run: &mut Run) -> Result<Option<Value>> {
        let mut gathered = Buffer::new();
        loop {
            if let Some(reader) = &mut self.reader {
                let text = reader.buffered();
                let end = memchr::memchr(b'\n', text).filter(|_| !self.format.slurp);
                let piece = &text[..end.map_or(text.len(), |end| end + 1)];
                self.lines += if end.is_some() { 1 } else { memchr::memchr_iter(b'\n', piece).count() };
                if end.is_none() || !gathered.is_empty() {
                    gathered.extend(piece)?;
                }
                let line = end.map(|_| Value::text(chomp(if gathered.is_empty() { piece } else { &gathered }, b'\n')));
                reader.consume(piece.len());
                if line.is_some() {
                    return line.transpose();
                }
            }
            if !self.advance(run)? {
                return (self.format.slurp || !gathered.is_empty()).then(|| Value::text(&gathered)).transpose();
            }
        }
    }

    fn next_value(&mut self, run: &mut Run) -> Result<Option<Value>> {
        let (problem, at_separator) = loop {
            if let Some(reader) = &mut self.reader {
                let (length, step) = self.parser.next(reader.buffered(), self.is_drained, self.process)?;
                let at_separator = reader.buffered()[..length].ends_with(b"\x1e");
                reader.consume(length);
                match step {
                    Step::Value(value) => return Ok(Some(value)),
                    Step::Mistake(problem) => break (problem, at_separator),
                    Step::NeedsMore => {}
                }
            }
            if !self.advance(run)? {
                let Some(problem) = self.parser.finish() else { return Ok(None) };
                break (problem, false);
            }
        };
        let path = self.parser.path()?;
        self.parser.abandon(at_separator);
        self.is_over = !self.format.sequence;
        if self.format.stream_errors {
            return Value::array([problem.as_str().into(), path]).map(Some);
        }
        Err(Error::new(problem))
    }
}
