mod pieces;

use super::head::measure;
use crate::frame::*;
use pieces::{Names, Piece, Pieces};
use std::io::SeekFrom;

pub const SPLIT: Command = Command {
    declaration: Declaration::new(
        "split",
        "Cut FILE, or standard input, into files of 1000 lines named xaa, xab and so on.",
    )
    .usage(&["[OPTION]... [FILE [PREFIX]]"])
    .options(&[
        option("-l, --lines=COUNT", "put COUNT lines in each file"),
        option("-NUM", "the same as -l NUM"),
        option("-b, --bytes=SIZE", "put SIZE bytes in each"),
        option("-C, --line-bytes=SIZE", "put in as many whole lines as fit in SIZE"),
        option("-n, --number=CHUNKS", "make N files: N by size, l/N by size in whole lines, r/N by dealing lines"),
        option("-a, --suffix-length=LENGTH", "make suffixes this long"),
        option("-d, --numeric-suffixes[=FROM]", "make them of decimal digits"),
        option("-x, --hex-suffixes[=FROM]", "make them of hexadecimal digits"),
        option("--additional-suffix=SUFFIX", "end each name with SUFFIX"),
        option("-e, --elide-empty-files", "make no empty files for -n"),
        option("--filter=COMMAND", "pipe each piece to a shell command, with its name in $FILE"),
        option("-t, --separator=BYTE", "lines end with BYTE"),
        option("-u, --unbuffered", "write each line at once"),
        option("--verbose", "name each file as it is made"),
    ])
    .notes("With K/N, l/K/N or r/K/N, only piece K is made, on standard output.")
    .examples(&[example("seq 3 | split -l 2; cat xab", "3\n")]),
    main,
};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Lines,
    Bytes,
    LineBytes,
    ByteChunks,
    LineChunks,
    Dealt,
}

struct Splitter<'a> {
    pieces: Pieces<'a>,
    terminator: u8,
    elide: bool,
    unbuffered: bool,
    /// The one piece, from 0, that goes to standard output.
    only: Option<u64>,
    current: Option<Piece<'a>>,
    /// How many pieces have been opened or passed over.
    begun: u64,
}

impl<'a> Splitter<'a> {
    /// Closes the current piece, and makes empty ones until `index` is next.
    fn advance(&mut self, run: &mut Run<'a>, index: u64) -> Result {
        self.current.take().map_or(Ok(()), |piece| self.pieces.close(run, piece))?;
        while self.begun < index && !self.elide && self.only.is_none() {
            self.pieces.open(run).and_then(|piece| self.pieces.close(run, piece))?;
            self.begun += 1;
        }
        Ok(())
    }

    /// Adds to piece `index`, which is the current one or a later one.
    fn write(&mut self, run: &mut Run<'a>, index: u64, bytes: &[u8]) -> Result {
        if let Some(only) = self.only {
            return Ok(run.output.write(if only == index { bytes } else { b"" })?);
        } else if index >= self.begun {
            self.advance(run, index)?;
            (self.current, self.begun) = (Some(self.pieces.open(run)?), index + 1);
        }
        self.current.as_mut().map_or(Ok(()), |piece| piece.write(run, bytes, self.unbuffered))
    }

    /// Gives each piece `count` lines or bytes, but all that is left to piece `last`.
    fn by_count(&mut self, run: &mut Run<'a>, input: &mut Input, count: u64, unit: Option<u8>, last: u64) -> Result {
        let mut passed = 0;
        while !input.fill()?.is_empty() {
            let (length, found) = measure(input.buffered(), count - passed % count, unit);
            self.write(run, last.min(passed / count), &input.buffered()[..length])?;
            input.consume(length);
            passed += found;
        }
        Ok(())
    }

    fn by_line_bytes(&mut self, run: &mut Run<'a>, input: &mut Input, size: usize) -> Result {
        for index in 0.. {
            while input.buffered().len() < size && input.read_more()? > 0 {}
            let text = &input.buffered()[..input.buffered().len().min(size)];
            let end = memchr::memrchr(self.terminator, text).filter(|_| text.len() == size);
            let length @ 1.. = end.map_or(text.len(), |end| end + 1) else { break };
            self.write(run, index, &text[..length])?;
            input.consume(length);
        }
        Ok(())
    }

    fn by_chunks(&mut self, run: &mut Run<'a>, input: &mut Input, count: u64, whole_lines: bool) -> Result {
        let size = if self.pieces.source.is_file() && self.pieces.source.size > 0 {
            self.pieces.source.size.saturating_sub(run.process.seek(input.fd(), SeekFrom::Current(0))?)
        } else {
            while input.read_more()? > 0 {}
            input.buffered().len() as u64
        };
        let (share, mut offset) = ((size / count).max(1), 0);
        while whole_lines && let Some(line) = input.line(self.terminator)? {
            self.write(run, (count - 1).min(offset / share), line)?;
            offset += line.len() as u64;
        }
        self.by_count(run, input, share, None, count - 1)?;
        self.advance(run, count)
    }

    fn deal(&mut self, run: &mut Run<'a>, input: &mut Input, count: u64) -> Result {
        let (mut open, mut index) = (Vec::new(), 0);
        while let Some(line) = input.line(self.terminator)? {
            if self.only.is_some() {
                self.write(run, index, line)?;
            } else {
                if index == self.begun {
                    open.push(self.pieces.open(run)?);
                    self.begun += 1;
                }
                open[index as usize].write(run, line, self.unbuffered)?;
            }
            index = (index + 1) % count;
        }
        open.into_iter().try_for_each(|piece| self.pieces.close(run, piece))?;
        self.advance(run, count)
    }
}

/// Reads the value of an option that says how to split, into the mode, its count and the only piece wanted.
fn read_mode(run: &Run, option: Found) -> Result<(Mode, u64, Option<u64>)> {
    let size = |problem: &str| match run.size(option.value, "bEGKkMmPTYZ", problem)? {
        0 => Err(Error::message(format!("{problem}: {}: {}", run.quote(option.value), Errno::ERANGE))),
        size => Ok(size),
    };
    let (mode, text) = match (option.key, option.value) {
        ("--bytes", _) => return Ok((Mode::Bytes, size("invalid number of bytes")?, None)),
        ("--line-bytes", _) => return Ok((Mode::LineBytes, size("invalid number of bytes")?, None)),
        ("--number", [b'l', b'/', rest @ ..]) => (Mode::LineChunks, rest),
        ("--number", [b'r', b'/', rest @ ..]) => (Mode::Dealt, rest),
        ("--number", text) => (Mode::ByteChunks, text),
        (_, text) => return Ok((Mode::Lines, run.count(text, 1..=u64::MAX, "invalid number of lines")?, None)),
    };
    let slash = memchr::memchr(b'/', text);
    let count = run.count(&text[slash.map_or(0, |slash| slash + 1)..], 1..=u64::MAX, "invalid number of chunks")?;
    let only = slash.map(|slash| run.count(&text[..slash], 1..=count, "invalid chunk number")).transpose()?;
    Ok((mode, count, only.map(|only| only - 1)))
}

/// Sets the first suffix. `last` is the number of the last piece, if that is known.
fn start_counter(names: &mut Names, length: usize, from: Option<&[u8]>, last: Option<u64>) -> Result {
    let base = names.alphabet.len() as u64;
    let from = from.map(|from| &from[from.iter().take_while(|&&digit| digit == b'0').count()..]);
    let start = from.and_then(saturating_count).map_or(0, |start| start as u64);
    let needed = last
        .map_or(0, |last| last.saturating_add(if start <= last { start } else { 0 }).max(1).ilog(base) as usize + 1);
    if length > 0 && length < needed {
        return Err(Error::message(format!("the suffix length needs to be at least {needed}")));
    }
    names.widens = length == 0 && from.is_none() && last.is_none();
    let (length, from) = (if length > 0 { length } else { needed.max(2) }, from.unwrap_or_default());
    let zeros = length.checked_sub(from.len());
    names.counter =
        vec![0; zeros.ok_or_else(|| Error::usage("numerical suffix start value is too large for the suffix length"))?];
    names.counter.extend(from.iter().filter_map(|digit| names.alphabet.iter().position(|known| known == digit)));
    Ok(())
}

fn main(run: &mut Run) -> Result {
    let mut names = Names { alphabet: b"abcdefghijklmnopqrstuvwxyz", ..Names::default() };
    let (mut mode, mut length, mut from, mut filter, mut terminator) = (None, 0, None, None, None);
    let (mut elide, mut unbuffered, mut verbose) = (false, false, false);
    let operands = run.options(|run, option| {
        match option.key {
            "--lines" | "-NUM" | "--bytes" | "--line-bytes" | "--number" => {
                if mode.replace(read_mode(run, option)?).is_some() {
                    return Err(Error::usage("cannot split in more than one way"));
                }
            }
            "--suffix-length" => length = run.count(option.value, 0..=4096, "invalid suffix length")? as usize,
            "--numeric-suffixes" | "--hex-suffixes" => {
                let (base, kind) = if option.key == "--hex-suffixes" { (16, "hexadecimal") } else { (10, "numerical") };
                names.alphabet = &b"0123456789abcdef"[..base];
                if !option.value.iter().all(|digit| names.alphabet.contains(digit)) {
                    return Err(Error::usage(format!(
                        "{}: invalid start value for {kind} suffix",
                        run.quote(option.value)
                    )));
                }
                from = option.has_value.then_some(option.value).or(from);
            }
            "--additional-suffix" if option.value.contains(&b'/') => {
                return Err(Error::usage(format!(
                    "invalid suffix {}, contains directory separator",
                    run.quote(option.value)
                )));
            }
            "--additional-suffix" => names.ending = option.value,
            "--elide-empty-files" => elide = true,
            "--filter" => filter = Some(option.value),
            "--separator" => {
                let byte = match option.value {
                    [] => return Err(Error::message("empty record separator")),
                    &[byte] => byte,
                    b"\\0" => 0,
                    text => return Err(Error::message(format!("multi-character separator {}", run.quote(text)))),
                };
                if terminator.replace(byte).is_some_and(|old| old != byte) {
                    return Err(Error::message("multiple separator characters specified"));
                }
            }
            "--unbuffered" => unbuffered = true,
            "--verbose" => verbose = true,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let ((mode, count, only), terminator) = (mode.unwrap_or((Mode::Lines, 1000, None)), terminator.unwrap_or(b'\n'));
    if only.is_some() && filter.is_some() {
        return Err(Error::usage("--filter does not process a chunk extracted to stdout"));
    }
    run.expect_operands(&operands, 0, 2)?;
    let last = matches!(mode, Mode::ByteChunks | Mode::LineChunks | Mode::Dealt).then_some(count - 1);
    start_counter(&mut names, length, from, last)?;
    names.prefix = operands.get(1).copied().unwrap_or(b"x").to_vec();
    let name = operands.first().copied().unwrap_or(b"-");
    let input = &mut run.open(name).context(|| format!("cannot open {} for reading", run.quote_file(name)))?;
    let pieces = Pieces { names, filter, verbose, source: run.process.fstat(input.fd())? };
    let mut splitter = Splitter { pieces, terminator, elide, unbuffered, only, current: None, begun: 0 };
    let result = match mode {
        Mode::Lines => splitter.by_count(run, input, count, Some(terminator), u64::MAX),
        Mode::Bytes => splitter.by_count(run, input, count, None, u64::MAX),
        Mode::LineBytes => splitter.by_line_bytes(run, input, count as usize),
        Mode::ByteChunks | Mode::LineChunks => splitter.by_chunks(run, input, count, mode == Mode::LineChunks),
        Mode::Dealt => splitter.deal(run, input, count),
    };
    result.context(|| run.quote_before_colon(name))?;
    splitter.advance(run, 0)
}
