//! `echo` and `printf`.

use std::io;

use tellin_kernel::memory::Buffer;
use tellin_kernel::{Errno, STDOUT};
use tellin_text::{escape, printf};

use super::Outcome;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;

/// Output beyond this is written as it comes.
pub(super) const LARGEST_HELD: usize = 64 << 10;

pub fn echo(shell: &mut Shell<'_>, mut words: &[Value]) -> Outcome {
    let (mut newline, mut escapes) = (true, shell.options.has(Flag::XpgEcho));
    let takes_options = !(escapes && shell.options.has(Flag::Posix));
    while let Some([b'-', letters @ ..]) = words.first().map(|word| &**word)
        && takes_options
        && !letters.is_empty()
        && letters.iter().all(|letter| b"neE".contains(letter))
    {
        newline &= !letters.contains(&b'n');
        escapes = letters.iter().rfind(|&&letter| letter != b'n').map_or(escapes, |&letter| letter == b'e');
        words = &words[1..];
    }
    let mut line = std::mem::take(&mut shell.stacks.scratch);
    for (index, word) in words.iter().enumerate() {
        if line.len() > LARGEST_HELD {
            shell.print(&line)?;
            line.clear();
        }
        if index > 0 {
            line.push(b' ')?;
        }
        if !escapes || !word.contains(&b'\\') {
            line.extend(word)?;
            continue;
        }
        let mut decoded = Vec::new();
        let cut = escape::decode(word, escape::Flavour::Echo, shell.utf8(), &mut decoded);
        line.extend(&decoded)?;
        if cut {
            newline = false;
            break;
        }
    }
    if newline {
        line.push(b'\n')?;
    }
    shell.print(&line)?;
    shell.stacks.keep_scratch(line);
    Ok(0)
}

pub fn printf(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "v:")?;
    let target = match flags.value(b'v') {
        Some(name) => Some(shell.named(name)?.ok_or_else(|| {
            shell.refuse_name(name);
            super::Early::Status(2)
        })?),
        None => None,
    };
    let Some((format, arguments)) = flags.operands.split_first() else { return Err(shell.usage()) };
    let (utf8, text) = (shell.utf8(), std::mem::take(&mut shell.stacks.scratch));
    let mut printer = Printer { shell, text, streams: target.is_none() };
    let status = printf::run(format, arguments, printf::Flavour::Bash, utf8, &mut printer);
    let text = printer.text;
    let mut status = status.map_err(|error| shell.refusal("write error", Errno::from(error)))?;
    match target {
        // A variable ends at its first NUL.
        Some(target) => {
            let value = Value::new(&text[..memchr::memchr(0, &text).unwrap_or(text.len())]);
            status |= u8::from(!shell.assign_target(target, value, false)?);
        }
        None => shell.print(&text)?,
    }
    shell.stacks.keep_scratch(text);
    Ok(status)
}

struct Printer<'s, 'p> {
    shell: &'s mut Shell<'p>,
    text: Buffer,
    streams: bool,
}

impl io::Write for Printer<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.shell.process.tick(1 + bytes.len() / 64)?;
        if self.text.len() > LARGEST_HELD {
            self.flush()?;
        }
        Ok(self.text.extend(bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.streams && !self.text.is_empty() {
            self.shell.process.write(STDOUT, &self.text)?;
            self.text.clear();
        }
        Ok(())
    }
}

impl printf::Context for Printer<'_, '_> {
    fn report(&mut self, message: &[u8]) {
        // Bash's output is line-buffered, so whole lines come before the message.
        let whole = memchr::memrchr(b'\n', &self.text).filter(|_| self.streams).map_or(0, |last| last + 1);
        if whole > 0 && self.shell.process.write(STDOUT, &self.text[..whole]).is_ok() {
            self.text.drain_front(whole);
        }
        self.shell.complain(message);
    }

    fn format_time(&mut self, format: &[u8], seconds: i64, output: &mut dyn io::Write) -> io::Result<()> {
        let seconds = match seconds {
            -1 => None,
            -2 => Some(self.shell.context.started),
            _ => Some(seconds),
        };
        output.write_all(&self.shell.format_time(format, seconds).map_err(|_| Errno::Stopped)?)
    }

    fn assign(&mut self, name: &[u8], count: usize) -> bool {
        tellin_syntax::is_name(name) && self.shell.assign_named(name, Value::number(count)).is_ok()
    }
}
