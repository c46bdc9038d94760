//! `read`. It takes no byte beyond its line, so that the next command finds the rest.

use std::ops::Range;
use std::time::Duration;

use tellin_kernel::memory::{Buffer, Counted};
use tellin_kernel::{Errno, Fd, STDERR, Signal, Wait};

use super::{Early, Outcome};
use crate::expand::{Separator, Separators};
use crate::machine::Shell;
use crate::value::Value;
use crate::variables::Slot;

/// What has been read, without the backslashes.
pub(super) struct Line {
    pub text: Buffer,
    /// The offsets of the bytes that a backslash protected, rising.
    pub escaped: Counted<usize>,
}

pub(super) struct Source {
    pub fd: Fd,
    /// `-N` has none.
    pub delimiter: Option<u8>,
    pub raw: bool,
    pub keeps_nul: bool,
    pub wait: Wait,
}

pub fn read(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "ersa:d:i:n:p:t:u:N:")?;
    let fd = shell.input_descriptor(&flags)?;
    let count = shell.count(flags.last_of(b"nN").and_then(|letter| flags.value(letter)), "invalid number")?;
    let timeout = match flags.value(b't') {
        Some(text) => Some(seconds(text).ok_or_else(|| shell.failure(text!(text, ": invalid timeout specification")))?),
        None => shell.setting(Slot::TMOUT).and_then(|text| seconds(&text)).filter(|timeout| !timeout.is_zero()),
    };
    if timeout == Some(Duration::ZERO) {
        return Ok(u8::from(shell.process.poll_readable(fd, timeout) != Ok(true)));
    }
    // These options act only on a terminal.
    let quiet = shell.process.quieten(fd, !flags.has(b's'), flags.last_of(b"nNd").is_none());
    if flags.last_of(b"pse").is_some() && shell.process.is_terminal(fd) {
        if let Some(letter) = flags.last_of(if quiet.is_some() { b"e" } else { b"se" }) {
            return Ok(shell.unsupported(text!([b'-', letter], " on a terminal")));
        }
        shell.process.write(STDERR, flags.value(b'p').unwrap_or_default()).ok();
    }
    let first =
        flags.operands.first().map(|name| shell.named(name)?.ok_or_else(|| shell.bad_identifier(name))).transpose()?;
    let delimiter = flags.value(b'd').map_or(b'\n', |text| text.first().copied().unwrap_or(0));
    let source = Source {
        fd,
        delimiter: (!flags.has(b'N')).then_some(delimiter),
        raw: flags.has(b'r'),
        keeps_nul: false,
        wait: Wait {
            deadline: timeout.map(|timeout| shell.process.monotonic().saturating_add(timeout)),
            interruptible: true,
        },
    };
    let mut line = Line { text: std::mem::take(&mut shell.stacks.scratch), escaped: Counted::new() };
    let status = match count {
        None => source.read_line(shell, &mut line),
        Some(count) => source.read_characters(shell, count, &mut line),
    }?;
    let separators = if flags.has(b'N') { Separators::NONE } else { shell.separators() };
    let mut fields = Fields { line: &line, separators, at: 0 };
    fields.skip_blanks();
    let assigned = if let Some(name) = flags.value(b'a') {
        let slot = shell.indexed_target(name)?;
        let mut values = Counted::new();
        while fields.at < line.text.len() {
            shell.process.tick(1)?;
            values.push(Value::new(&line.text[fields.next()]))?;
        }
        shell.assign_list(slot, values)?
    } else if let Some(mut target) = first {
        for name in &flags.operands[1..] {
            if !shell.assign_target(target, Value::new(&line.text[fields.next()]), false)? {
                return Ok(1);
            }
            target = shell.named(name)?.ok_or_else(|| shell.bad_identifier(name))?;
        }
        shell.assign_target(target, Value::new(&line.text[fields.rest()]), false)?
    } else {
        shell.assign(Slot::REPLY, Value::new(&line.text))?
    };
    shell.stacks.keep_scratch(line.text);
    Ok(if assigned { status } else { 1 })
}

fn seconds(text: &[u8]) -> Option<Duration> {
    let text =
        str::from_utf8(text).ok().filter(|text| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'))?;
    Duration::try_from_secs_f64(format!("0{text}").parse().ok()?).ok()
}

impl Shell<'_> {
    /// The variable that `read -a` or `mapfile` fills.
    pub(super) fn indexed_target(&self, name: &[u8]) -> Outcome<Slot> {
        let slot = self.identifier(name)?;
        if self.is_keyed(slot)? { Err(self.failure(text!(name, ": not an indexed array"))) } else { Ok(slot) }
    }
}

impl Source {
    /// Appends at most `most` bytes. Gives the status if the input or the time has run out.
    #[inline]
    fn fetch(&self, shell: &mut Shell<'_>, most: usize, text: &mut Buffer) -> Outcome<Option<u8>> {
        loop {
            return match shell.process.read_until_with(self.fd, self.delimiter.unwrap_or(0), most, text, self.wait) {
                Ok(0) => Ok(Some(1)),
                Ok(_) => Ok(None),
                Err(Errno::ETIMEDOUT) => Ok(Some(128 + Signal::ALRM.number())),
                Err(Errno::EINTR) => {
                    shell.run_signal_traps()?;
                    continue;
                }
                Err(errno) => Err(shell.refusal(text!("read error: ", Value::number(self.fd)), errno)),
            };
        }
    }

    pub fn read_line(&self, shell: &mut Shell<'_>, line: &mut Line) -> Outcome {
        loop {
            let start = line.text.len();
            let stopped = self.fetch(shell, usize::MAX, &mut line.text)?;
            let delimited = line.text.len() > start && line.text.last().copied() == self.delimiter;
            if delimited {
                line.text.pop();
            }
            let protects_delimiter = self.clean(line, start)?;
            if stopped.is_some() || !delimited {
                return Ok(stopped.unwrap_or(1));
            }
            match self.delimiter {
                _ if !protects_delimiter => return Ok(0),
                Some(b'\n' | 0) | None => {}
                Some(delimiter) => line.push_escaped(delimiter)?,
            }
        }
    }

    /// Takes NULs and backslashes out of the text from `start` on. True if it ended in a lone backslash.
    #[inline]
    fn clean(&self, line: &mut Line, start: usize) -> Outcome<bool> {
        let Some(first) = memchr::memchr2(0, if self.raw { 0 } else { b'\\' }, &line.text[start..]) else {
            return Ok(false);
        };
        let (mut kept, mut protects) = (start + first, false);
        for at in start + first..line.text.len() {
            let byte = line.text[at];
            match (std::mem::take(&mut protects), byte) {
                (_, 0) if !self.keeps_nul => continue,
                (true, b'\n') => continue,
                (false, b'\\') if !self.raw => {
                    protects = true;
                    continue;
                }
                (true, _) => line.escaped.push(kept)?,
                (false, _) => {}
            }
            line.text[kept] = byte;
            kept += 1;
        }
        line.text.truncate(kept);
        Ok(protects)
    }

    pub fn read_characters(&self, shell: &mut Shell<'_>, mut count: usize, line: &mut Line) -> Outcome {
        let (utf8, mut protects) = (shell.utf8(), false);
        while count > 0 {
            if let Some(status) = self.fetch(shell, 1, &mut line.text)? {
                return Ok(status);
            }
            let byte = line.text.pop().ok_or(Early::Status(1))?;
            match (std::mem::take(&mut protects), byte) {
                (true, b'\n') => continue,
                (false, b'\\') if !self.raw => {
                    protects = true;
                    continue;
                }
                (false, _) if Some(byte) == self.delimiter => break,
                (_, 0) if !self.keeps_nul => continue,
                (true, _) => line.push_escaped(byte)?,
                (false, _) => line.text.push(byte)?,
            }
            let following = if utf8 && (0xc2..0xf5).contains(&byte) { byte.leading_ones() - 1 } else { 0 };
            for _ in 0..following {
                if self.fetch(shell, 1, &mut line.text)?.is_some()
                    || line.text.last().is_some_and(|last| last & 0xc0 != 0x80)
                {
                    break;
                }
            }
            count -= 1;
        }
        Ok(0)
    }
}

impl Line {
    fn push_escaped(&mut self, byte: u8) -> Outcome<()> {
        self.escaped.push(self.text.len())?;
        Ok(self.text.push(byte)?)
    }
}

pub(super) struct Fields<'a> {
    pub line: &'a Line,
    pub separators: Separators,
    pub at: usize,
}

impl Fields<'_> {
    /// What the character at `at` is, and its length.
    #[inline]
    fn classify(&self, at: usize) -> Option<(Option<Separator>, usize)> {
        let rest = self.line.text.get(at..).filter(|rest| !rest.is_empty())?;
        let (separator, length) = self.separators.classify(rest);
        Some((separator.filter(|_| self.line.escaped.binary_search(&at).is_err()), length))
    }

    #[inline]
    pub fn skip_blanks(&mut self) {
        while let Some((Some(Separator::Blank), length)) = self.classify(self.at) {
            self.at += length;
        }
    }

    /// The next field. Moves past it and the one separator that follows, with the blanks around that.
    pub fn next(&mut self) -> Range<usize> {
        let start = self.at;
        loop {
            self.at += self.separators.field_length(&self.line.text[self.at..]);
            match self.classify(self.at) {
                Some((None, length)) => self.at += length,
                _ => break,
            }
        }
        let end = self.at;
        self.skip_blanks();
        if let Some((Some(Separator::Other), length)) = self.classify(self.at) {
            self.at += length;
            self.skip_blanks();
        }
        start..end
    }

    /// What the last variable gets: one field without its separator, or several with theirs.
    pub fn rest(&mut self) -> Range<usize> {
        let field = self.next();
        if self.at == self.line.text.len() {
            return field;
        }
        self.at = field.start;
        self.remainder()
    }

    /// All that is left, without the blanks at its end.
    pub fn remainder(&self) -> Range<usize> {
        let mut end = self.line.text.len();
        while end > self.at && self.separators.classify(&self.line.text[end - 1..]).0 == Some(Separator::Blank) {
            end -= 1;
        }
        self.at..end
    }
}
