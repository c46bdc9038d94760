use crate::frame::*;

pub const HEAD: Command = Command {
    declaration: Declaration::new("head", "Print the first 10 lines of each FILE, or of standard input.")
        .usage(&["[OPTION]... [FILE]..."])
        .options(&[
            option("-c, --bytes=[-]NUM", "print NUM bytes, or with a minus all but the last NUM"),
            option("-n, --lines=[-]NUM", "print NUM lines, or with a minus all but the last NUM"),
            option("-NUM", "as the first argument, the same as -n NUM"),
            option("-q, --quiet, --silent", "print no file names"),
            option("-v, --verbose", "print the name even of a single file"),
            option("-z, --zero-terminated", "lines end with NUL"),
        ])
        .notes("NUM may end in b (512), in K, M, G and so on (powers of 1024), or in kB, MB, GB (powers of 1000).")
        .examples(&[example(r"printf 'a\nb\nc\n' | head -n -1", "a\nb\n")]),
    main,
};

struct Settings {
    count: u64,
    bytes: bool,
    all_but_last: bool,
    terminator: u8,
    names: Option<bool>,
}

impl Settings {
    fn parse<'a>(run: &mut Run<'a>) -> Result<(Settings, Operands<'a>)> {
        let mut settings = Settings { count: 10, bytes: false, all_but_last: false, terminator: b'\n', names: None };
        if let [[b'-', text @ ..], rest @ ..] = run.arguments
            && text.first().is_some_and(u8::is_ascii_digit)
        {
            settings.read_old_form(run, text)?;
            run.arguments = rest;
        }
        let operands = run.options(|run, option| {
            match option.key {
                "--bytes" | "--lines" => {
                    settings.bytes = option.key == "--bytes";
                    settings.all_but_last = option.value.starts_with(b"-");
                    settings.read_count(run, &option.value[usize::from(settings.all_but_last)..])?;
                }
                "-NUM" => return Err(trailing(option.value[0])),
                "--quiet" => settings.names = Some(false),
                "--verbose" => settings.names = Some(true),
                "--zero-terminated" => settings.terminator = 0,
                _ => return Err(option.into()),
            }
            Ok(())
        })?;
        Ok((settings, operands))
    }

    fn read_count(&mut self, run: &Run, text: &[u8]) -> Result {
        let problem = if self.bytes { "invalid number of bytes" } else { "invalid number of lines" };
        self.count = run.size(text, "bkKmMGTPEZY", problem)?;
        Ok(())
    }

    /// `-5`, `-5c`, `-2kq` and the like.
    fn read_old_form(&mut self, run: &Run, text: &[u8]) -> Result {
        let (digits, letters) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let mut suffix = None;
        for &letter in letters {
            match letter {
                b'c' => (self.bytes, suffix) = (true, None),
                b'b' | b'k' | b'm' => (self.bytes, suffix) = (true, Some(letter)),
                b'l' => self.bytes = false,
                b'q' | b'v' => self.names = Some(letter == b'v'),
                b'z' => self.terminator = 0,
                _ => return Err(trailing(letter)),
            }
        }
        match suffix {
            Some(suffix) => self.read_count(run, &[digits, &[suffix]].concat()),
            None => self.read_count(run, digits),
        }
    }

    fn measure(&self, text: &[u8], wanted: u64) -> (usize, u64) {
        measure(text, wanted, (!self.bytes).then_some(self.terminator))
    }

    fn copy_first(&self, input: &mut Input, output: &mut Output) -> Result<(), Errno> {
        let mut wanted = self.count;
        while wanted > 0 && !input.fill()?.is_empty() {
            let (length, found) = self.measure(input.buffered(), wanted);
            output.write(&input.buffered()[..length])?;
            input.consume(length);
            wanted -= found;
        }
        Ok(())
    }

    fn copy_all_but_last(&self, input: &mut Input, output: &mut Output) -> Result<(), Errno> {
        let mut held = 0;
        loop {
            let added = input.read_more()?;
            let text = input.buffered();
            held += self.measure(&text[text.len() - added..], u64::MAX).1;
            held += u64::from(added == 0 && !self.bytes && text.last().is_some_and(|&last| last != self.terminator));
            // Waiting for twice the count keeps the reader from moving all that is held at every read.
            if held / 2 >= self.count || added == 0 {
                let length = self.measure(text, held.saturating_sub(self.count)).0;
                output.write(&text[..length])?;
                input.consume(length);
                held = self.count;
            }
            if added == 0 {
                return Ok(());
            }
        }
    }
}

/// The length of the first `wanted` lines of `text`, or bytes if there is no terminator, and how many it holds whole.
pub(super) fn measure(text: &[u8], wanted: u64, terminator: Option<u8>) -> (usize, u64) {
    let wanted = usize::try_from(wanted).unwrap_or(usize::MAX);
    let Some(terminator) = terminator.filter(|_| wanted > 0) else {
        return (text.len().min(wanted), text.len().min(wanted) as u64);
    };
    let ends = || memchr::memchr_iter(terminator, text);
    match (wanted <= text.len()).then(|| ends().nth(wanted - 1)).flatten() {
        Some(end) => (end + 1, wanted as u64),
        None => (text.len(), ends().count() as u64),
    }
}

fn trailing(letter: u8) -> Error {
    Error::usage([&b"invalid trailing option -- "[..], &[letter]].concat())
}

fn main(run: &mut Run) -> Result {
    let (settings, operands) = Settings::parse(run)?;
    let mut gap = "";
    let cannot_open = |run: &Run, name: &[u8]| format!("cannot open {} for reading", run.quote_file(name));
    run.for_each_input_worded(&operands, cannot_open, |run, input| {
        let name = input.name_or("standard input");
        if settings.names.unwrap_or(operands.len() > 1) {
            run.output.write(&[std::mem::replace(&mut gap, "\n").as_bytes(), b"==> ", name, b" <==\n"].concat())?;
        }
        let copy = if settings.all_but_last { Settings::copy_all_but_last } else { Settings::copy_first };
        copy(&settings, input, &mut run.output).context(|| format!("error reading {}", run.quote_file(name)))?;
        // The next reader of a seekable standard input starts where we stopped. A pipe cannot go back.
        if input.is_standard() {
            _ = input.give_back();
        }
        Ok(())
    })
}
