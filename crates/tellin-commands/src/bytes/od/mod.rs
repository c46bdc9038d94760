pub(super) mod format;

use super::joined::Joined;
use super::{c_size, text_byte};
use crate::frame::*;
use format::Format;
use tellin_kernel::memory::Buffer;
use tellin_text::leading_digits;

pub const OD: Command = Command {
    declaration: Declaration::new("od", "Show the bytes of the FILEs, or of standard input, as numbers or characters.")
        .usage(&["[OPTION]... [FILE]...", "[-abcdfilosx]... [FILE] [[+]OFFSET[.][b]]"])
        .options(&[
            option("-A, --address-radix=RADIX", "show offsets in d (decimal), o (octal), x (hexadecimal) or n (none)"),
            option("--endian=ORDER", "read values as big or little endian"),
            option("-j, --skip-bytes=BYTES", "start after this many bytes"),
            option("-N, --read-bytes=BYTES", "stop after this many bytes"),
            option("-S BYTES", "show only strings of at least BYTES that end with NUL"),
            option("--strings[=BYTES]", "the same, with 3 as the default"),
            option("-t, --format=TYPE", "show the bytes as TYPE; may be repeated"),
            option("-v, --output-duplicates", "show repeated lines, instead of *"),
            option("-w[BYTES], --width[=BYTES]", "show BYTES (32) on a line instead of 16"),
            option("-a", "the same as -t a"),
            option("-b", "the same as -t o1"),
            option("-c", "the same as -t c"),
            option("-d", "the same as -t u2"),
            option("-D", "the same as -t u4"),
            option("-e, -F", "the same as -t f8"),
            option("-f", "the same as -t f4"),
            option("-i", "the same as -t d4"),
            option("-l, -I, -L", "the same as -t d8"),
            option("-o, -B", "the same as -t o2, the default"),
            option("-O", "the same as -t o4"),
            option("-s", "the same as -t d2"),
            option("-x, -h", "the same as -t x2"),
            option("-X, -H", "the same as -t x4"),
            missing("--traditional"),
        ])
        .notes(concat!(
            "TYPE is a (names), c (characters), or d, u, o, x or f with a size in bytes. A z after it adds the text.\n",
            "Floats have 4 or 8 bytes: long doubles are not supported.",
        ))
        .examples(&[example("printf hi | od -An -tx1", " 68 69\n")]),
    main,
};

#[derive(Default)]
struct Settings {
    formats: Vec<Format>,
    radix: u8,
    big_endian: bool,
    skip: u64,
    limit: Option<u64>,
    strings: Option<u64>,
    duplicates: bool,
    width: usize,
}

fn shorthand(key: &str) -> Option<&'static [u8]> {
    const TYPES: [&str; 14] = ["a", "o1", "c", "u2", "u4", "f8", "f4", "d4", "d8", "o2", "o4", "d2", "x2", "x4"];
    "abcdDefiloOsxX".find(&key[1..]).map(|index| TYPES[index].as_bytes())
}

/// An offset as an operand: octal, unless it starts with `0x` or ends with a point, and in blocks after `b`.
fn old_offset(text: &[u8]) -> Option<u64> {
    let text = text.strip_prefix(b"+").unwrap_or(text);
    let (radix, digits) = match text {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        _ => (if text.contains(&b'.') { 10 } else { 8 }, text),
    };
    let (offset, length @ 1..) = leading_digits(digits, radix, usize::MAX) else { return None };
    match &digits[length..] {
        b"" => Some(offset),
        b"b" => offset.checked_mul(512),
        b"B" => offset.checked_mul(1024),
        _ => None,
    }
}

impl Settings {
    fn parse<'a>(run: &mut Run<'a>) -> Result<(Settings, Operands<'a>)> {
        let (mut settings, mut width, mut modern) = (Settings { radix: b'o', ..Settings::default() }, None, false);
        let mut operands = run.options(|run, option| {
            let number = |default| {
                if option.has_value {
                    run.option_size(option, c_size(option.value, "bEGKkMmPTYZ"))
                } else {
                    Ok(default)
                }
            };
            modern |= option.key.starts_with("--") && option.key != "--endian" || option.key == "-S";
            match option.key {
                "--address-radix" => match option.value {
                    [radix @ (b'd' | b'o' | b'x' | b'n'), ..] => settings.radix = *radix,
                    text => {
                        let start = [b"invalid output address radix '", text.get(..1).unwrap_or(b"\0")].concat();
                        return Err(Error::message([&start[..], b"'; it must be one character from [doxn]"].concat()));
                    }
                },
                "--endian" => settings.big_endian = run.choose(option, &[("big", true), ("little", false)])?,
                "--skip-bytes" => settings.skip = number(0)?,
                "--read-bytes" => settings.limit = Some(number(0)?),
                "-S" | "--strings" => settings.strings = Some(number(3)?),
                "--format" => Format::parse(run, option.value, &mut settings.formats)?,
                "--output-duplicates" => settings.duplicates = true,
                "--width" => width = Some(number(32)?.min(1 << 48) as usize),
                key => Format::parse(run, shorthand(key).ok_or(option)?, &mut settings.formats)?,
            }
            Ok(())
        })?;
        if let [offset @ [b'+', ..]] | [_, offset] = operands[..]
            && let Some(offset) = old_offset(offset).filter(|_| !modern)
        {
            settings.skip = offset;
            operands.pop();
        }
        if settings.formats.is_empty() {
            Format::parse(run, b"o2", &mut settings.formats)?;
        } else if settings.strings.is_some() {
            return Err(Error::message("no type may be specified when dumping strings"));
        }
        let largest = settings.formats.iter().map(|format| format.size).max().unwrap_or(1);
        settings.width = width.unwrap_or(16);
        if settings.width == 0 || settings.width % largest != 0 {
            run.warn(format!("warning: invalid width {}; using {largest} instead", settings.width));
            settings.width = largest;
        }
        Ok((settings, operands))
    }

    fn address(&self, offset: u64, output: &mut Output) -> Result {
        match self.radix {
            b'o' => write!(output, "{offset:07o}")?,
            b'd' => write!(output, "{offset:07}")?,
            b'x' => write!(output, "{offset:06x}")?,
            _ => {}
        }
        Ok(())
    }

    /// One line for each format, with the values spread so that the lines are equally long.
    fn block(&self, offset: u64, block: &[u8], output: &mut Output) -> Result {
        let natural = |format: &Format| (format.width + 1) * (self.width / format.size);
        let columns = self.formats.iter().map(natural).max().unwrap_or(0);
        for (index, format) in self.formats.iter().enumerate() {
            match (index, self.radix) {
                (0, _) | (_, b'n') => self.address(offset, output)?,
                (_, radix) => output.repeat(b' ', if radix == b'x' { 6 } else { 7 })?,
            }
            let (fields, spare) = (self.width / format.size, columns - natural(format));
            let share = |fields_left: usize| (spare as u128 * fields_left as u128 / fields as u128) as usize;
            let mut left = fields;
            for bytes in block.chunks(format.size) {
                let mut word = [0; 8];
                word[..bytes.len()].copy_from_slice(bytes);
                if self.big_endian {
                    word[..format.size].reverse();
                }
                let extra = if spare == 0 { 0 } else { share(left) - share(left - 1) };
                format.write(u64::from_le_bytes(word), format.width + 1 + extra, output)?;
                left -= 1;
            }
            if format.with_text {
                let absent = (self.width - block.len()) / format.size;
                output.repeat(b' ', absent * (format.width + 1) + share(absent))?;
                output.write(b"  >")?;
                block.iter().try_for_each(|&byte| output.push(text_byte(byte)))?;
                output.push(b'<')?;
            }
            output.push(b'\n')?;
        }
        Ok(())
    }

    fn string(&self, end: u64, text: &[u8], output: &mut Output) -> Result {
        self.address(end - text.len() as u64, output)?;
        output.repeat(b' ', usize::from(self.radix != b'n'))?;
        Ok(output.line(text, b'\n')?)
    }
}

fn main(run: &mut Run) -> Result {
    let (settings, operands) = Settings::parse(run)?;
    let mut input = Joined::new(&operands);
    if input.current(run)?.is_none() {
        return Ok(());
    } else if input.skip(run, settings.skip)? > 0 {
        return Err(Error::message("cannot skip past end of combined input"));
    }
    let (mut offset, mut left) = (settings.skip, settings.limit.unwrap_or(u64::MAX));
    let (mut block, mut previous, mut starred) = (Buffer::new(), Buffer::new(), false);
    loop {
        block.clear();
        input.fill(run, &mut block, left.min(settings.width as u64) as usize, settings.limit.is_some())?;
        if block.is_empty() {
            break;
        }
        let length = block.len() as u64;
        if let Some(least) = settings.strings {
            for (&byte, offset) in block.iter().zip(offset..) {
                if byte == 0 && previous.len() as u64 >= least {
                    settings.string(offset, &previous, &mut run.output)?;
                }
                if matches!(byte, b' '..=b'~') { previous.push(byte)? } else { previous.clear() }
            }
        } else if settings.duplicates || block != previous {
            settings.block(offset, &block, &mut run.output)?;
            std::mem::swap(&mut block, &mut previous);
            starred = false;
        } else if !std::mem::replace(&mut starred, true) {
            run.output.write(b"*\n")?;
        }
        (offset, left) = (offset + length, left - length);
    }
    match settings.strings {
        Some(least) if left == 0 && previous.len() as u64 > least => {
            settings.string(offset, &previous, &mut run.output)
        }
        None if settings.radix != b'n' => {
            settings.address(offset, &mut run.output).and_then(|()| Ok(run.output.push(b'\n')?))
        }
        _ => Ok(()),
    }
}
