use crate::bytes::{c_size, joined};
use crate::frame::*;
use std::io::SeekFrom;

pub const CMP: Command = Command {
    declaration: Declaration::new(
        "cmp",
        "Tell where two files first differ. The status is 0 if they do not, and 1 if they do.",
    )
    .usage(&["[OPTION]... FILE1 [FILE2 [SKIP1 [SKIP2]]]"])
    .options(&[
        option("-b, -c, --print-bytes", "show the bytes that differ"),
        option("-i, --ignore-initial=SKIP1[:SKIP2]", "start after this many bytes"),
        option("-l, --verbose", "list every difference"),
        option("-n, --bytes=COUNT", "compare at most COUNT bytes"),
        option("-s, --quiet, --silent", "print nothing"),
        option("-v, --version", "show the version"),
    ])
    .examples(&[example("echo a >f; echo b | cmp f", "f - differ: byte 1, line 1\n")])
    .statuses(2, 2),
    main: |run| super::with_named_pointer(run, main),
};

#[derive(Default)]
struct Settings {
    shows_bytes: bool,
    lists: bool,
    quiet: bool,
    skips: [u64; 2],
    limit: u64,
}

fn count(text: &[u8], key: &str) -> Result<u64> {
    c_size(text, "kKMGTPEZY").map_err(|_| Error::usage([b"invalid ", key.as_bytes(), b" value '", text, b"'"].concat()))
}

fn spelled(byte: u8) -> String {
    let high = if byte >= 128 { "M-" } else { "" };
    match byte & 127 {
        low @ b' '..=b'~' => format!("{high}{}", char::from(low)),
        low => format!("{high}^{}", char::from(low ^ 64)),
    }
}

impl Settings {
    /// `width` is that of the largest offset that a list may hold.
    fn compare(&self, run: &mut Run, [left, right]: [&mut Input; 2], width: usize) -> Result {
        let (mut offset, mut newlines, mut at_line_start) = (0u64, 0, true);
        while offset < self.limit {
            for input in [&mut *left, &mut *right] {
                input.fill().map(drop).context(|| input.name)?;
            }
            let length = left.buffered().len().min(right.buffered().len());
            if length == 0 {
                let shorter = if left.buffered().is_empty() { left.name } else { right.name };
                let place = match offset {
                    _ if left.buffered() == right.buffered() => return Ok(()),
                    0 => " which is empty".to_owned(),
                    _ if self.lists => format!(" after byte {offset}"),
                    _ if at_line_start => format!(" after byte {offset}, line {newlines}"),
                    _ => format!(" after byte {offset}, in line {}", newlines + 1),
                };
                if !self.quiet {
                    run.warn([b"EOF on ", shorter, place.as_bytes()].concat());
                }
                return Err(Error::Exit(1));
            }
            let length = (length as u64).min(self.limit - offset) as usize;
            let (ours, theirs) = (&left.buffered()[..length], &right.buffered()[..length]);
            let newlines_before = |index: usize| newlines + memchr::memchr_iter(b'\n', &ours[..index]).count();
            for index in (0..if ours == theirs { 0 } else { length }).filter(|&index| ours[index] != theirs[index]) {
                let (number, one, other) = (offset + index as u64 + 1, ours[index], theirs[index]);
                run.status = 1;
                if self.quiet {
                    return Ok(());
                } else if !self.lists {
                    run.output.write(&[left.name, b" ", right.name].concat())?;
                    write!(run.output, " differ: byte {number}, line {}", newlines_before(index) + 1)?;
                    if self.shows_bytes {
                        write!(run.output, " is {one:3o} {} {other:3o} {}", spelled(one), spelled(other))?;
                    }
                    return Ok(run.output.push(b'\n')?);
                } else if self.shows_bytes {
                    writeln!(run.output, "{number:width$} {one:3o} {:4} {other:3o} {}", spelled(one), spelled(other))?;
                } else {
                    writeln!(run.output, "{number:width$} {one:3o} {other:3o}")?;
                }
            }
            (offset, newlines, at_line_start) =
                (offset + length as u64, newlines_before(length), ours[length - 1] == b'\n');
            left.consume(length);
            right.consume(length);
        }
        Ok(())
    }
}

fn main(run: &mut Run) -> Result {
    let (mut settings, last) =
        (Settings { limit: i64::MAX as u64, ..Settings::default() }, run.arguments.last().copied());
    let operands = run.options(|_, option| {
        match option.key {
            "--print-bytes" => settings.shows_bytes = true,
            "--verbose" => settings.lists = true,
            "--quiet" => settings.quiet = true,
            "--bytes" => settings.limit = settings.limit.min(count(option.value, option.key)?),
            "--ignore-initial" => {
                let colon = memchr::memchr(b':', option.value);
                let texts =
                    colon.map_or([option.value; 2], |colon| [&option.value[..colon], &option.value[colon + 1..]]);
                settings.skips = [count(texts[0], option.key)?, count(texts[1], option.key)?];
            }
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    if settings.lists && settings.quiet {
        return Err(Error::usage("options -l and -s are incompatible"));
    } else if operands.is_empty() {
        return Err(Error::usage([b"missing operand after '", last.unwrap_or(b"cmp"), b"'"].concat()));
    } else if let Some(extra) = operands.get(4) {
        return Err(Error::usage([b"extra operand '", *extra, b"'"].concat()));
    }
    for (skip, text) in settings.skips.iter_mut().zip(operands.iter().skip(2)) {
        *skip = count(text, "--ignore-initial")?.max(*skip);
    }
    let (names, mut largest) = ([operands[0], operands.get(1).copied().unwrap_or(b"-")], settings.limit);
    let mut open = |side: usize| {
        let opened = run.open(names[side]).context(|| names[side]);
        let input = opened.map_err(|error| if settings.quiet { Error::Exit(2) } else { error })?;
        joined::skip(run, &input, settings.skips[side]).context(|| names[side])?;
        let file = run.process.fstat(input.fd())?;
        if file.is_file() {
            largest = largest.min(file.size.saturating_sub(run.process.seek(input.fd(), SeekFrom::Current(0))?));
        }
        Ok::<_, Error>(input)
    };
    let (mut left, mut right) = (open(0)?, open(1)?);
    if names[0] == names[1] && settings.skips[0] == settings.skips[1] {
        return Ok(());
    }
    settings.compare(run, [&mut left, &mut right], largest.max(1).ilog10() as usize + 1)
}
