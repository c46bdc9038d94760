//! The `printf` command after its options: one driver for bash's builtin and coreutils' program.

use super::{Float, MAX_WIDTH, Spec, parse_integer};
use crate::characters::{RAW, decode};
use crate::escape::{self, Effect};
use crate::quote::{self, Style};
use std::io::{self, Write};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    Bash,
    Coreutils,
}

/// The caller: it takes the output, and pays for it as it is written.
pub trait Context: Write {
    /// Shows a diagnostic. It comes without the command's name or a newline.
    fn report(&mut self, message: &[u8]);

    /// bash's `%(format)T`: writes a time, as [`crate::time::format`] does. -1 is now, and -2 the shell's start.
    fn format_time(&mut self, _format: &[u8], _seconds: i64, _output: &mut dyn Write) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// bash's `%n`: stores the count of bytes written. False if `name` is not a valid one.
    fn assign(&mut self, _name: &[u8], _count: usize) -> bool {
        false
    }
}

/// Writes `format` until the arguments are used up, and gives the exit status. The only errors are the writer's.
pub fn run(
    format: &[u8],
    arguments: &[impl AsRef<[u8]>],
    flavour: Flavour,
    utf8: bool,
    context: &mut impl Context,
) -> io::Result<u8> {
    let mut printer =
        Printer { arguments, bash: flavour == Flavour::Bash, utf8, status: 0, output: Counted { context, count: 0 } };
    loop {
        let before = printer.arguments.len();
        printer.output.count = 0;
        match printer.pass(format) {
            Err(End::Write(error)) => return Err(error),
            Err(End::Status(status)) => return Ok(status),
            Ok(()) => {}
        }
        match printer.arguments.first() {
            Some(_) if printer.arguments.len() < before => continue,
            Some(extra) if !printer.bash => {
                let extra = printer.quoted(extra.as_ref());
                printer.report(&[b"warning: ignoring excess arguments, starting with ", &extra]);
            }
            _ => {}
        }
        return Ok(printer.status);
    }
}

enum End {
    Write(io::Error),
    Status(u8),
}

impl From<io::Error> for End {
    fn from(error: io::Error) -> End {
        End::Write(error)
    }
}

struct Counted<'a, C> {
    context: &'a mut C,
    count: usize,
}

impl<C: Write> Write for Counted<'_, C> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.count += bytes.len();
        self.context.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.context.flush()
    }
}

struct Printer<'a, A, C> {
    arguments: &'a [A],
    bash: bool,
    utf8: bool,
    status: u8,
    output: Counted<'a, C>,
}

impl<'a, A: AsRef<[u8]>, C: Context> Printer<'a, A, C> {
    #[cold]
    fn report(&mut self, pieces: &[&[u8]]) {
        self.output.context.report(&pieces.concat());
    }

    fn fatal(&mut self, pieces: &[&[u8]]) -> End {
        self.report(pieces);
        End::Status(1)
    }

    fn quoted(&self, text: &[u8]) -> Vec<u8> {
        if self.bash { text.to_vec() } else { quote::gnu_string(text, Style::Locale, self.utf8).into_bytes() }
    }

    fn next(&mut self) -> &'a [u8] {
        self.arguments.split_off_first().map_or(&[], A::as_ref)
    }

    fn pass(&mut self, mut format: &[u8]) -> Result<(), End> {
        loop {
            let length = format.iter().position(|byte| matches!(byte, b'%' | b'\\')).unwrap_or(format.len());
            // Even an empty piece is written, so that the writer can count passes that print nothing.
            self.output.write_all(&format[..length])?;
            format = &format[length..];
            match *format {
                [] => return Ok(()),
                [b'%', b'%', ..] => {
                    self.output.write_all(b"%")?;
                    format = &format[2..];
                }
                [b'%', ..] => self.conversion(&mut format)?,
                [_, letter, ..] if let Some(byte) = escape::control(letter) => {
                    self.output.write_all(&[byte])?;
                    format = &format[2..];
                }
                _ => {
                    let flavour = if self.bash { escape::Flavour::Format } else { escape::Flavour::GnuFormat };
                    let mut bytes = Vec::new();
                    self.escape(&mut format, flavour, &mut bytes)?;
                    self.output.write_all(&bytes)?;
                }
            }
        }
    }

    /// Decodes the escape whose backslash starts `text`.
    fn escape(&mut self, text: &mut &[u8], flavour: escape::Flavour, output: &mut Vec<u8>) -> Result<(), End> {
        *text = &text[1..];
        let (before, length) = (text.len(), output.len());
        match escape::decode_one(text, flavour, self.utf8, output) {
            Effect::None if !self.bash && text.len() == before => output.extend(text.split_off_first()),
            Effect::None => {}
            Effect::Stop => return Err(End::Status(0)),
            Effect::MissingDigits(_) if !self.bash => {
                output.truncate(length);
                return Err(self.fatal(&[b"missing hexadecimal number in escape"]));
            }
            Effect::MissingDigits(b'x') => self.report(&[b"missing hex digit for \\x"]),
            Effect::MissingDigits(letter) => self.report(&[b"missing unicode digit for \\", &[letter]]),
            Effect::Forbidden(letter, code) => {
                let code = format!("{code:0width$x}", width = if letter == b'u' { 4 } else { 8 });
                return Err(self.fatal(&[b"invalid universal character name \\", &[letter], code.as_bytes()]));
            }
        }
        Ok(())
    }

    fn conversion(&mut self, format: &mut &[u8]) -> Result<(), End> {
        let whole = *format;
        *format = &format[1..];
        let mut spec = Spec::parse(format);
        if spec.width_follows {
            spec.set_width(self.count("field width")?);
        }
        if spec.precision_follows {
            spec.set_precision(self.count("precision")?);
        }
        let letter = format.split_off_first().copied();
        let written = &whole[..whole.len() - format.len()];
        let letter = match letter {
            Some(letter) if self.bash || coreutils_allows(&spec, letter, written.len()) => letter,
            None if self.bash => return Err(self.fatal(&[b"`", written, b"': missing format character"])),
            _ => return Err(self.fatal(&[written, b": invalid conversion specification"])),
        };
        if spec.width.max(spec.precision.unwrap_or(0)) > MAX_WIDTH {
            return Err(self.fatal(&[written, b": Value too large for defined data type"]));
        }
        match letter {
            b's' => spec.string(self.next(), &mut self.output)?,
            b'c' => spec.padded(self.next().get(..1).unwrap_or(b"\0"), 1, &mut self.output)?,
            b'd' | b'i' => spec.signed(self.signed(), &mut self.output)?,
            b'o' | b'u' | b'x' | b'X' => spec.unsigned(self.unsigned(), letter, &mut self.output)?,
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
                spec.float(self.float(), letter, &mut self.output)?
            }
            b'b' => self.unescaped(&spec)?,
            b'q' | b'Q' => self.requoted(spec, letter)?,
            b'(' => self.time(&spec, whole, format)?,
            b'n' => {
                let name = self.next();
                if !name.is_empty() && !self.output.context.assign(name, self.output.count) {
                    return Err(self.fatal(&[b"`", name, b"': not a valid identifier"]));
                }
            }
            _ => return Err(self.fatal(&[b"`", &[letter], b"': invalid format character"])),
        }
        Ok(())
    }

    fn unescaped(&mut self, spec: &Spec) -> Result<(), End> {
        let flavour = if self.bash { escape::Flavour::Argument } else { escape::Flavour::GnuArgument };
        let (mut text, mut bytes, mut result) = (self.next(), Vec::new(), Ok(()));
        while !text.is_empty() && result.is_ok() {
            match text[0] {
                b'\\' => result = self.escape(&mut text, flavour, &mut bytes),
                _ => bytes.extend(text.split_off_first()),
            }
        }
        spec.string(&bytes, &mut self.output)?;
        result
    }

    fn requoted(&mut self, mut spec: Spec, letter: u8) -> io::Result<()> {
        let (missing, mut text, mut bytes) = (self.arguments.is_empty(), self.next(), Vec::new());
        if letter == b'Q' {
            text = &text[..spec.precision.take().map_or(text.len(), |precision| precision.min(text.len()))];
        }
        if self.bash {
            quote::backslashed(text, self.utf8, &mut bytes);
        } else if !missing {
            quote::gnu(text, Style::ShellEscape, self.utf8, &mut bytes);
        }
        spec.string(&bytes, &mut self.output)
    }

    fn time(&mut self, spec: &Spec, whole: &[u8], format: &mut &[u8]) -> io::Result<()> {
        let mut depth = 1;
        let length = format.iter().take(4096).position(|&byte| {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            depth == 0
        });
        let letter = length.and_then(|length| format.get(length + 1..length + 2));
        let Some(length) = length.filter(|_| letter == Some(b"T")) else {
            self.report(&[b"warning: `", letter.unwrap_or_default(), b"': invalid time format specification"]);
            return self.output.write_all(&whole[..whole.len() - format.len()]);
        };
        let time_format = if length == 0 { b"%X" } else { &format[..length] };
        *format = &format[length + 2..];
        let seconds = if self.arguments.is_empty() { -1 } else { self.signed() };
        // bash prints nothing for a time that overflows its buffer of this size.
        let mut buffer = io::Cursor::new([0; 127]);
        let length = match self.output.context.format_time(time_format, seconds, &mut buffer) {
            Ok(()) => buffer.position() as usize,
            Err(error) if error.kind() == io::ErrorKind::WriteZero => 0,
            Err(error) => return Err(error),
        };
        spec.string(&buffer.get_ref()[..length], &mut self.output)
    }

    /// The argument of a `*`.
    fn count(&mut self, what: &str) -> Result<i64, End> {
        let text = self.arguments.first().map_or(&[][..], A::as_ref);
        let value = self.signed();
        if i32::try_from(value).is_err() {
            if !self.bash {
                return Err(self.fatal(&[b"invalid ", what.as_bytes(), b": ", &self.quoted(text)]));
            }
            self.check(text, text.len(), true);
        }
        Ok(value.clamp(-(MAX_WIDTH as i64), MAX_WIDTH as i64))
    }

    /// The code of the character in an argument like `'a`.
    fn character_code(&mut self, text: &[u8]) -> Option<u32> {
        let [b'\'' | b'"', rest @ ..] = text else { return None };
        if rest.is_empty() {
            return self.bash.then_some(0);
        }
        let (code, length) = decode(rest, self.utf8);
        if !self.bash && length < rest.len() {
            self.report(&[
                b"warning: ",
                &rest[length..],
                b": character(s) following character constant have been ignored",
            ]);
        }
        Some(code % RAW)
    }

    /// Complains about a number of which `length` bytes could be read.
    fn check(&mut self, text: &[u8], length: usize, out_of_range: bool) {
        let complaint = match text {
            _ if self.bash && length == text.len() && out_of_range => {
                return self.report(&[b"warning: ", text, b": Numerical result out of range"]);
            }
            _ if !self.bash && out_of_range => "Numerical result out of range",
            _ if length == text.len() => return,
            _ if !self.bash && length == 0 => "expected a numeric value",
            _ if !self.bash => "value not completely converted",
            [b'0', b'0'..=b'9', ..] => "invalid octal number",
            [b'0', b'x', ..] => "invalid hex number",
            _ => "invalid number",
        };
        self.report(&[&self.quoted(text), b": ", complaint.as_bytes()]);
        self.status = 1;
    }

    /// Reads an integer, and passes it through `convert`, which gives the nearest value if it is out of range.
    fn integer<T: From<u32>>(&mut self, convert: impl Fn(i128) -> Result<T, T>) -> T {
        let text = self.next();
        if let Some(code) = self.character_code(text) {
            return code.into();
        }
        let (value, length) = parse_integer(text);
        let value = convert(value);
        self.check(text, length, value.is_err());
        value.unwrap_or_else(|nearest| nearest)
    }

    fn signed(&mut self) -> i64 {
        self.integer(|value| i64::try_from(value).map_err(|_| if value < 0 { i64::MIN } else { i64::MAX }))
    }

    fn unsigned(&mut self) -> u64 {
        self.integer(|value| if value.unsigned_abs() >> 64 == 0 { Ok(value as u64) } else { Err(u64::MAX) })
    }

    fn float(&mut self) -> Float {
        let text = self.next();
        if let Some(code) = self.character_code(text) {
            return Float::parse(itoa::Buffer::new().format(code).as_bytes()).0;
        }
        let (value, length, out_of_range) = Float::parse(text);
        self.check(text, length, out_of_range);
        value
    }
}

/// coreutils refuses the flags that C leaves undefined. `length` is that of the whole conversion.
fn coreutils_allows(spec: &Spec, letter: u8, length: usize) -> bool {
    match letter {
        b'b' | b'q' => length == 2,
        b'c' => !(spec.grouped || spec.alternate || spec.zero || spec.precision.is_some()),
        b's' => !(spec.grouped || spec.alternate || spec.zero),
        b'd' | b'i' | b'u' => !spec.alternate,
        b'a' | b'A' | b'e' | b'E' | b'o' | b'x' | b'X' => !spec.grouped,
        _ => b"fFgG".contains(&letter),
    }
}
