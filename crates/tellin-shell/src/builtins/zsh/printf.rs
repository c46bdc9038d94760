//! zsh's `printf`. Its numbers are arithmetic, its widths count characters, and a conversion may name its argument.

use std::io;

use tellin_kernel::Errno;
use tellin_kernel::memory::Counted;
use tellin_syntax::zsh::tree::Quote;
use tellin_text::printf::Spec;
use tellin_text::zsh::escape::Escapes;
use tellin_text::{characters, leading_digits};

use super::print::Output;
use crate::builtins::{Early, Outcome};
use crate::expand::zsh::Number;
use crate::interrupt::Interrupt;
use crate::machine::Shell;
use crate::value::Value;

struct Printer<'a, 's, 'p> {
    shell: &'s mut Shell<'p>,
    output: Output<'a>,
    /// The arguments of this pass on, the next of them, and how many have been used.
    arguments: &'a [Value],
    next: usize,
    used: usize,
    status: u8,
    /// Why the last write failed.
    failure: Option<Early>,
}

pub fn printf(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let has_options = words.first().is_some_and(|first| first == "--" || first.starts_with(b"-v"));
    let mut flags = shell.flags(if has_options { words } else { &[] }, "v:")?;
    flags.operands = if has_options { flags.operands } else { words };
    let (format, arguments) = flags.operands.split_first().ok_or_else(|| shell.failure("not enough arguments"))?;
    let output = Output::new(shell, &flags)?;
    run(shell, format, arguments, output)
}

/// An array gets one element for each use of the format.
pub fn run<'a>(shell: &mut Shell<'_>, format: &[u8], arguments: &'a [Value], output: Output<'a>) -> Outcome {
    let array = output.variable.filter(|name| tellin_syntax::is_name(name)).map(|name| shell.slot(name)).transpose()?;
    let (array, mut elements) = (array.filter(|&slot| shell.variables.get(slot).content.is_array()), Counted::new());
    let mut printer = Printer { shell, output, arguments, next: 0, used: 0, status: 0, failure: None };
    loop {
        let goes_on = printer.pass(format)?;
        if array.is_some() {
            elements.push(Value::new(&std::mem::take(&mut printer.output.text)))?;
        }
        printer.arguments = printer.arguments.get(printer.used..).unwrap_or_default();
        if !goes_on || printer.used == 0 || printer.arguments.is_empty() {
            break;
        }
        (printer.next, printer.used) = (0, 0);
    }
    let Printer { output, status, .. } = printer;
    match array {
        Some(slot) => Ok(shell.set_array(slot, elements, false).map(|()| status)?),
        None => Ok(output.finish(shell)?.max(status)),
    }
}

impl io::Write for Printer<'_, '_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.shell.process.tick(1 + bytes.len() / 64)?;
        self.failure = self.output.write(self.shell, bytes).err();
        if self.failure.is_some() { Err(Errno::EIO.into()) } else { Ok(bytes.len()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<'a> Printer<'a, '_, '_> {
    fn argument(&mut self) -> Option<&'a Value> {
        self.next += 1;
        self.used = self.used.max(self.next);
        self.arguments.get(self.next - 1)
    }

    /// A faulty expression counts as 0.
    fn number(&mut self) -> Outcome<Number> {
        let Some(text) = self.argument() else { return Ok(Number::Integer(0)) };
        if let [b'\'' | b'"', rest @ ..] = &**text {
            return Ok(Number::Integer(
                characters::codes(rest, self.shell.utf8())
                    .next()
                    .map_or(0, |(code, _)| (code % characters::RAW).into()),
            ));
        }
        match self.shell.number(text) {
            Err(Interrupt::Arithmetic) => {
                self.status = 1;
                Ok(Number::Integer(0))
            }
            number => Ok(number?),
        }
    }

    /// False if the output is to end here.
    fn pass(&mut self, mut format: &[u8]) -> Outcome<bool> {
        let start = self.output.text.len();
        loop {
            self.shell.process.tick(1)?;
            let literal = format.split_off(..memchr::memchr(b'%', format).unwrap_or(format.len())).unwrap_or_default();
            if literal.contains(&b'\\') {
                let mut decoded = Vec::new();
                let is_cut = Escapes::FORMAT.decode(literal, self.shell.utf8(), &mut decoded);
                self.output.write(self.shell, &decoded)?;
                if is_cut {
                    return Ok(false);
                }
            } else {
                self.output.write(self.shell, literal)?;
            }
            if format.is_empty() {
                return Ok(true);
            }
            if !self.conversion(&mut format, start)? {
                return Ok(false);
            }
        }
    }

    fn conversion(&mut self, format: &mut &[u8], start: usize) -> Outcome<bool> {
        let whole = std::mem::replace(format, &format[1..]);
        let (place, length) = leading_digits(format, 10, usize::MAX);
        if length > 0 && format.get(length) == Some(&b'$') {
            if !(1..=self.arguments.len() as u64).contains(&place) {
                self.status = self.shell.failed(text!(format[..length], ": argument specifier out of range"));
                return Ok(false);
            }
            (self.next, *format) = (place as usize - 1, &format[length + 1..]);
        }
        let mut spec = Spec::parse(format);
        if spec.width_follows {
            spec.set_width(self.number()?.integer() as i32 as i64);
        }
        if spec.precision_follows {
            spec.set_precision(self.number()?.integer() as i32 as i64);
        }
        let (letter, utf8, mut goes_on) = (format.split_off_first().copied().unwrap_or(0), self.shell.utf8(), true);
        let written = match letter {
            b'%' => io::Write::write_all(self, b"%"),
            b'd' | b'i' => spec.signed(self.number()?.integer(), self),
            b'o' | b'u' | b'x' | b'X' => spec.unsigned(self.number()?.integer() as u64, letter, self),
            b'e' | b'E' | b'f' | b'g' | b'G' => spec.float(self.number()?.float(), letter, self),
            b'c' => spec.padded(self.argument().and_then(|text| text.get(..1)).unwrap_or(b"\0"), 1, self),
            b's' | b'b' | b'q' => {
                let (given, mut decoded) = (self.argument(), Vec::new());
                let text = match (letter, given) {
                    (b'q', Some(text)) => self.shell.quoted(text, Quote::Level(1), false)?,
                    (b'b', Some(text)) => {
                        goes_on = !Escapes::ECHO.decode(text, utf8, &mut decoded);
                        decoded.into()
                    }
                    _ => given.cloned().unwrap_or_default(),
                };
                let shown = &text[..spec.precision.map_or(text.len(), |most| characters::offset(&text, most, utf8))];
                spec.padded(shown, if spec.width > 0 { characters::count(shown, utf8) } else { 0 }, self)
            }
            b'n' => {
                let count = Value::number(self.output.text.len().saturating_sub(start));
                self.argument().map_or(Ok(true), |name| self.shell.assign_named(name, count))?;
                Ok(())
            }
            _ => {
                self.status = self.shell.failed(text!(whole[..whole.len() - format.len()], ": invalid directive"));
                return Ok(false);
            }
        };
        written.map(|()| goes_on).map_err(|_| self.failure.take().unwrap_or(Interrupt::Stopped.into()))
    }
}
