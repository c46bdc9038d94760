mod follow;

use crate::frame::*;
use follow::{Follow, Watched};
use std::io::SeekFrom;
use tellin_kernel::Process;
use tellin_kernel::memory::Buffer;

pub const TAIL: Command = Command {
    declaration: Declaration::new("tail", "Print the last 10 lines of each FILE, or of standard input.")
        .usage(&["[OPTION]... [FILE]..."])
        .options(&[
            option("-c, --bytes=[+]NUM", "print the last NUM bytes, or with a plus from byte NUM on"),
            option("-n, --lines=[+]NUM", "print the last NUM lines, or with a plus from line NUM on"),
            option("-NUM", "before at most one file, the same as -n NUM; so is +NUM"),
            option("-f, --follow[=HOW]", "go on printing what is added, by descriptor (the default) or by name"),
            option("-F", "the same as --follow=name --retry"),
            option("--pid=PID", "stop following once process PID has ended"),
            option("--retry", "keep trying to open a file that is missing"),
            option("-s, --sleep-interval=SECONDS", "wait this long between looks at the files"),
            option("-q, --quiet, --silent", "print no file names"),
            option("-v, --verbose", "print the name even of a single file"),
            option("-z, --zero-terminated", "lines end with NUL"),
            missing("--max-unchanged-stats=N"),
        ])
        .notes("NUM may end in b (512), in K, M, G and so on (powers of 1024), or in kB, MB, GB (powers of 1000).")
        .examples(&[example("seq 5 | tail -n 2", "4\n5\n"), example("seq 3 | tail -n +2", "2\n3\n")]),
    main,
};

#[derive(Default)]
struct Settings {
    count: u64,
    bytes: bool,
    from_start: bool,
    terminator: u8,
    names: Option<bool>,
    follow: Follow,
}

impl Settings {
    fn parse<'a>(run: &mut Run<'a>) -> Result<(Settings, Operands<'a>)> {
        let mut settings = Settings { count: 10, terminator: b'\n', ..Settings::default() };
        if let [first, rest @ ..] = run.arguments
            && matches!(rest, [] | [[] | b"-" | b"--" | [..=b',' | b'.'.., ..]] | [b"--", _])
            && settings.read_old_form(run, first)?
        {
            run.arguments = rest;
        }
        let operands = run.options(|run, option| {
            match option.key {
                "--bytes" | "--lines" => {
                    settings.bytes = option.key == "--bytes";
                    settings.from_start |= option.value.starts_with(b"+");
                    let problem = if settings.bytes { "invalid number of bytes" } else { "invalid number of lines" };
                    let text = option.value.strip_prefix(b"-").unwrap_or(option.value);
                    settings.count = run.size(text, "bkKmMGTPEZY", problem)?;
                }
                "-NUM" => {
                    return Err(Error::message([b"option used in invalid context -- ", &option.value[..1]].concat()));
                }
                "--quiet" => settings.names = Some(false),
                "--verbose" => settings.names = Some(true),
                "--zero-terminated" => settings.terminator = 0,
                _ => settings.follow.read_option(run, option)?,
            }
            Ok(())
        })?;
        Ok((settings, operands))
    }

    /// `-5`, `+3c`, `-20f` and the like. False if `text` is something else.
    fn read_old_form(&mut self, run: &Run, text: &[u8]) -> Result<bool> {
        let [sign @ (b'+' | b'-'), rest @ ..] = text else { return Ok(false) };
        let (digits, letters) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let unit = letters.strip_suffix(b"f").unwrap_or(letters);
        if !matches!(unit, b"" | b"b" | b"c" | b"l") || matches!(text, b"-" | b"-c") {
            return Ok(false);
        }
        let count = if digits.is_empty() { Some(10) } else { tellin_text::options::size(digits, "").ok() };
        let count = count.and_then(|count| count.checked_mul(if unit == b"b" { 512 } else { 1 }));
        self.count =
            count.ok_or_else(|| Error::message(format!("invalid number: {}: {}", run.quote(text), Errno::ERANGE)))?;
        (self.from_start, self.bytes) = (*sign == b'+', matches!(unit, b"b" | b"c"));
        self.follow.enabled = unit.len() < letters.len();
        Ok(true)
    }

    fn skip_first(&self, process: &Process, input: &mut Input, is_file: bool) -> Result<(), Errno> {
        let mut left = self.count.saturating_sub(1);
        if self.bytes && is_file && left > 0 {
            let start = process.seek(input.fd(), SeekFrom::Current(0))?;
            let size = process.fstat(input.fd())?.size;
            left -= process.seek(input.fd(), SeekFrom::Start(start.saturating_add(left).min(size.max(start))))? - start;
        }
        while left > 0 && !input.fill()?.is_empty() {
            let (length, found) = super::head::measure(input.buffered(), left, self.unit());
            input.consume(length);
            left -= found;
        }
        Ok(())
    }

    fn unit(&self) -> Option<u8> {
        (!self.bytes).then_some(self.terminator)
    }

    /// Where the last `count` units of `text` begin, if it holds the start of them.
    fn start_of_last(&self, text: &[u8]) -> Option<usize> {
        let count = usize::try_from(self.count).ok()?;
        if self.bytes || count == 0 {
            return text.len().checked_sub(count);
        }
        memchr::memrchr_iter(self.terminator, chomp(text, self.terminator)).nth(count - 1).map(|end| end + 1)
    }

    /// Moves to the part that is wanted, reading backward from the end.
    fn seek_last(&self, process: &Process, input: &Input, size: u64) -> Result<(), Errno> {
        let first = process.seek(input.fd(), SeekFrom::Current(0))?;
        let (mut start, mut left, mut block) = (size.max(first), self.count, Buffer::new());
        if self.bytes {
            start = first.max(start.saturating_sub(left));
        }
        while !self.bytes && left > 0 && start > first {
            let length = (start - first).min((block.len() as u64 * 4).clamp(4 << 10, 128 << 10));
            start -= length;
            block.resize(length as usize, 0)?;
            let mut filled = 0;
            while let count @ 1.. = process.read_at(input.fd(), &mut block[filled..], start + filled as u64)? {
                filled += count;
            }
            let text = if start + length == size { chomp(&block[..filled], self.terminator) } else { &block[..filled] };
            let end = memchr::memrchr_iter(self.terminator, text).find(|_| {
                left -= 1;
                left == 0
            });
            start += end.map_or(0, |end| end as u64 + 1);
        }
        process.seek(input.fd(), SeekFrom::Start(start)).map(drop)
    }

    fn copy(&self, run: &mut Run, input: &mut Input) -> Result<(), Errno> {
        let file = run.process.fstat(input.fd())?;
        if self.from_start {
            self.skip_first(run.process, input, file.is_file())?;
        } else if file.is_file() && file.size > 0 {
            self.seek_last(run.process, input, file.size)?;
        } else {
            // Trimming only when the text has doubled keeps the work in proportion to the input.
            let mut kept = 0;
            loop {
                let ended = input.read_more()? == 0;
                if ended || input.buffered().len() / 2 >= kept {
                    let unwanted = self.start_of_last(input.buffered()).unwrap_or(0);
                    input.consume(unwanted);
                    kept = input.buffered().len();
                }
                if ended {
                    return run.output.write(input.buffered()).map(|()| input.consume(kept));
                }
            }
        }
        input.copy_to(&mut run.output)
    }
}

/// The lines that name each file.
struct Headings {
    shown: bool,
    /// The operand whose heading was printed last.
    current: Option<usize>,
}

impl Headings {
    fn switch(&mut self, index: usize, input: &Input, output: &mut Output) -> Result<(), Errno> {
        let previous = self.current.replace(index);
        if !self.shown || previous == Some(index) {
            return Ok(());
        }
        let gap: &[u8] = if previous.is_some() { b"\n" } else { b"" };
        output.write(&[gap, b"==> ", input.name_or("standard input"), b" <==\n"].concat())
    }
}

fn main(run: &mut Run) -> Result {
    let (settings, mut operands) = Settings::parse(run)?;
    if operands.is_empty() {
        operands.push(b"-");
    }
    settings.follow.check(run, &operands)?;
    if settings.count == 0 && !settings.from_start && !settings.follow.enabled {
        return Ok(());
    }
    let mut headings = Headings { shown: settings.names.unwrap_or(operands.len() > 1), current: None };
    let mut watched = Vec::new();
    for (index, &name) in operands.iter().enumerate() {
        let opened = run.open(name).context(|| format!("cannot open {} for reading", run.quote_file(name)));
        let mut input = run.attempt(opened)?;
        if let Some(input) = &mut input {
            headings.switch(index, input, &mut run.output)?;
            let shown = input.name_or("standard input");
            let copied = settings.copy(run, input).context(|| format!("error reading {}", run.quote_file(shown)));
            run.attempt(copied)?;
        }
        if settings.follow.enabled {
            watched.push(Watched { index, name, input });
        }
    }
    if settings.follow.enabled { settings.follow.watch(run, watched, &mut headings) } else { Ok(()) }
}
