mod revert;

use super::{joined, text_byte};
use crate::frame::*;
use std::io::SeekFrom;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{OpenFlags, STDOUT};
use tellin_text::printf::parse_integer;

pub const XXD: Command = Command {
    declaration: Declaration::new(
        "xxd",
        "Show INPUT, or standard input, in hexadecimal, or turn such a dump back into bytes.",
    )
    .usage(&["[OPTION]... [INPUT [OUTPUT]]"])
    .options(&[
        option("-a", "show * for a run of lines that are all zeros"),
        option("-b", "show bits"),
        option("-e", "show each group as a little-endian number"),
        option("-p", "show only the digits"),
        option("-i", "show an array for C"),
        option("-n NAME", "give that array this name"),
        option("-C", "write its name in capitals"),
        option("-r", "read a dump, or with -p only digits, and write the bytes"),
        option("-c COUNT", "put COUNT bytes on a line"),
        option("-g COUNT", "put COUNT bytes in a group"),
        option("-l COUNT", "stop after COUNT bytes"),
        option("-s OFFSET", "start at OFFSET, from the end if it is negative"),
        option("-o OFFSET", "add OFFSET to the offsets that are shown"),
        option("-d", "show offsets in decimal"),
        option("-u", "use capital digits"),
        missing("-E"),
    ])
    .examples(&[example("printf hi | xxd -p", "6869\n"), example("echo 68690a | xxd -r -p", "hi\n")]),
    main,
};

#[derive(Default)]
struct Settings<'a> {
    /// The letter of `-b`, `-e`, `-i` or `-p`, or else 0.
    style: u8,
    skip_zeros: bool,
    name: Option<&'a [u8]>,
    capital_name: bool,
    revert: bool,
    columns: usize,
    group: usize,
    limit: Option<u64>,
    start: i64,
    shift: i64,
    decimal: bool,
    upper: bool,
}

impl<'a> Settings<'a> {
    /// Only the first letter of an option counts, so `-ps` is `-p`, and `-cols 8` is `-c 8`.
    fn parse(run: &mut Run<'a>) -> Result<(Self, &'a [&'a [u8]])> {
        let (mut settings, mut rest, mut columns, mut group) = (Settings::default(), run.arguments, None, None);
        while let [argument @ [b'-', _, ..], after @ ..] = rest {
            rest = after;
            let ([b'-', b'-', letter, word @ ..] | [b'-', letter, word @ ..]) = argument else { break };
            let mut value = |spellings: &[&str]| {
                let is_apart =
                    word.is_empty() || spellings.iter().any(|spelling| word.starts_with(spelling.as_bytes()));
                if is_apart { rest.split_off_first().copied().ok_or(Error::usage("")) } else { Ok(word) }
            };
            let number = |text: &[u8]| parse_integer(text).0.clamp((-i64::MAX).into(), i64::MAX.into()) as i64;
            match letter {
                b'-' => break,
                b'a' => settings.skip_zeros = !settings.skip_zeros,
                b'b' | b'e' | b'i' | b'p' => settings.style = *letter,
                b'c' if word.starts_with(b"apitalize") => settings.capital_name = true,
                b'C' => settings.capital_name = true,
                b'c' => columns = Some(number(value(&["ols"])?)),
                b'g' => group = usize::try_from(number(value(&["roup"])?)).ok(),
                b'l' => settings.limit = u64::try_from(number(value(&["en"])?)).ok(),
                b's' => settings.start = number(value(&["eek", "kip"])?),
                b'o' => settings.shift = number(value(&["ffset"])?),
                b'n' => settings.name = Some(value(&["ame"])?),
                b'r' => settings.revert = true,
                b'd' => settings.decimal = true,
                b'u' => settings.upper = true,
                b'E' => return Err(Error::unsupported("option -E")),
                b'h' | b'v' => {
                    run.arguments = if *letter == b'h' { &[b"--help"] } else { &[b"--version"] };
                    run.answer_lone_option()?;
                }
                _ => return Err(Error::usage("")),
            }
        }
        settings.columns = match (columns, settings.style) {
            (Some(0), b'p') => usize::MAX,
            (None | Some(0), style) => {
                b"pib".iter().position(|&known| known == style).map_or(16, |index| [30, 12, 6][index])
            }
            (Some(count @ 1..), b'p' | b'i') | (Some(count @ 1..=256), _) => count as usize,
            _ => return Err(Error::message("invalid number of columns (max. 256).")),
        };
        let group = group.unwrap_or(if settings.style == b'b' { 1 } else { 2 << u8::from(settings.style == b'e') });
        settings.group = if group == 0 { settings.columns } else { group.min(settings.columns) };
        if settings.style == b'e' && (1..=settings.columns).contains(&group) && !group.is_power_of_two() {
            return Err(Error::message("number of octets per group must be a power of 2 with -e."));
        } else if settings.style == b'e'
            && !(settings.group.is_power_of_two() && settings.columns % settings.group == 0)
        {
            return Err(Error::unsupported("-e with lines that do not hold whole groups"));
        }
        if rest.len() > 2 { Err(Error::usage("")) } else { Ok((settings, rest)) }
    }

    fn hexadecimal(&self, byte: u8) -> [u8; 2] {
        let digits = if self.upper { b"0123456789ABCDEF" } else { b"0123456789abcdef" };
        [byte >> 4, byte & 15].map(|digit| digits[usize::from(digit)])
    }

    /// Shows `visit` the input in blocks of `size`, up to the limit.
    fn blocks(&self, input: &mut Input, size: usize, mut visit: impl FnMut(&[u8]) -> Result) -> Result {
        let mut left = self.limit.unwrap_or(u64::MAX);
        loop {
            let wanted = left.min(size as u64) as usize;
            while input.buffered().len() < wanted && input.read_more()? > 0 {}
            let length @ 1.. = wanted.min(input.buffered().len()) else { return Ok(()) };
            visit(&input.buffered()[..length])?;
            input.consume(length);
            left -= length as u64;
        }
    }

    /// Writes each byte as `-p` or `-i` does, with `gaps` before the first, within a line and between lines.
    fn list(&self, input: &mut Input, gaps: [&[u8]; 3], output: &mut Output) -> Result<u64> {
        let (mut count, mut column) = (0, 0);
        self.blocks(input, 1024, |block| {
            for &byte in block {
                output.write(gaps[if count == 0 { 0 } else { 1 + usize::from(column == 0) }])?;
                if self.style == b'i' {
                    output.write(if self.upper { b"0X" } else { b"0x" })?;
                }
                output.write(&self.hexadecimal(byte))?;
                (count, column) = (count + 1, if column + 1 == self.columns { 0 } else { column + 1 });
            }
            Ok(())
        })?;
        output.repeat(b'\n', usize::from(count > 0 || self.columns == usize::MAX))?;
        Ok(count)
    }

    fn array(&self, input: &mut Input, output: &mut Output) -> Result {
        let name = self.name.or((!input.is_standard()).then_some(input.name)).map(|name| {
            let spell = |&byte: &u8| if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' };
            let start = if name.first().is_some_and(u8::is_ascii_digit) { "__" } else { "" };
            start.chars().chain(name.iter().map(spell)).collect::<String>()
        });
        let cased = |name: &str| if self.capital_name { name.to_ascii_uppercase() } else { name.to_owned() };
        name.iter().try_for_each(|name| writeln!(output, "unsigned char {}[] = {{", cased(name)))?;
        let count = self.list(input, [b"  ", b", ", b",\n  "], output)?;
        Ok(name.map_or(Ok(()), |name| writeln!(output, "}};\nunsigned int {} = {count};", cased(&(name + "_len"))))?)
    }

    fn line(&self, offset: u64, bytes: &[u8], line: &mut Buffer) -> Result {
        line.clear();
        if self.decimal {
            write!(line, "{:08}: ", offset as i64)?
        } else {
            write!(line, "{offset:08x}: ")?
        }
        let (start, digits) = (line.len(), if self.style == b'b' { 8 } else { 2 });
        let place = |index: usize| start + (digits * self.group + 1) * index / self.group;
        let text_start = start + ((digits * self.group + 1) * self.columns - 1) / self.group + 2;
        line.resize(text_start, b' ')?;
        for (index, &byte) in bytes.iter().enumerate() {
            let place = place(if self.style == b'e' { index ^ (self.group - 1) } else { index });
            match self.style {
                b'b' => (0..8).for_each(|bit| line[place + bit] = b'0' + (byte >> (7 - bit) & 1)),
                _ => line[place..place + 2].copy_from_slice(&self.hexadecimal(byte)),
            }
        }
        bytes.iter().try_for_each(|&byte| line.push(text_byte(byte)))?;
        Ok(line.push(b'\n')?)
    }

    /// With `-a`, the first line of a run of zeros is shown, and so is the last line of all. One line is not worth a `*`.
    fn dump(&self, input: &mut Input, mut offset: u64, output: &mut Output) -> Result {
        let (mut line, mut second, mut zero_lines) = (Buffer::new(), Buffer::new(), 0u64);
        let hidden = |count: u64, second: &[u8], output: &mut Output| match count {
            ..2 => Ok(()),
            2 => output.write(second),
            _ => output.write(b"*\n"),
        };
        self.blocks(input, self.columns, |bytes| {
            self.line(offset, bytes, &mut line)?;
            offset = offset.wrapping_add(bytes.len() as u64);
            if self.skip_zeros && bytes.len() == self.columns && bytes.iter().all(|&byte| byte == 0) {
                zero_lines += 1;
            } else {
                hidden(std::mem::take(&mut zero_lines), &second, output)?;
            }
            match zero_lines {
                ..2 => output.write(&line)?,
                2 => second.clone_from(&line),
                _ => {}
            }
            Ok(())
        })?;
        hidden(zero_lines.saturating_sub(1), &second, output)?;
        Ok(output.write(if zero_lines > 1 { &line } else { b"" })?)
    }
}

fn main(run: &mut Run) -> Result {
    let (settings, operands) = Settings::parse(run)?;
    let name = operands.first().copied().unwrap_or(b"-");
    let input =
        &mut run.open(name).map_err(|errno| run.give_up(2, [name, b": ", errno.message().as_bytes()].concat()))?;
    if let Some(&name) = operands.get(1).filter(|&&name| name != b"-") {
        let flags = OpenFlags::WRITE
            | OpenFlags::CREATE
            | if settings.revert { OpenFlags::empty() } else { OpenFlags::TRUNCATE };
        let opened = run.process.open_handle(name, flags, 0o666);
        let handle = opened.map_err(|errno| run.give_up(3, [name, b": ", errno.message().as_bytes()].concat()))?;
        run.process.install(STDOUT, Some(handle));
    }
    if settings.revert && !matches!(settings.style, 0 | b'p') {
        return Err(run.give_up(255, "Sorry, cannot revert this type of hexdump"));
    } else if settings.revert {
        return revert::revert(run, input, settings.columns, settings.style == b'p', settings.start);
    }
    let start = match u64::try_from(settings.start) {
        Ok(start) => {
            (joined::skip(run, input, start)? == 0 || run.process.fstat(input.fd())?.is_file()).then_some(start)
        }
        Err(_) => run.process.seek(input.fd(), SeekFrom::End(settings.start)).ok(),
    };
    let start = start.ok_or_else(|| run.give_up(4, "Sorry, cannot seek."))?;
    let result = match settings.style {
        b'i' => settings.array(input, &mut run.output),
        b'p' => settings.list(input, [b"", b"", b"\n"], &mut run.output).map(drop),
        _ => settings.dump(input, start.wrapping_add_signed(settings.shift), &mut run.output),
    };
    match result {
        Err(Error::System(errno)) if errno != Errno::Stopped => Err(run.give_up(2, errno.message())),
        other => other,
    }
}
