use super::c_size;
use crate::frame::*;
use tellin_kernel::memory::Buffer;

pub const STRINGS: Command = Command {
    declaration: Declaration::new(
        "strings",
        "Print the runs of printable characters in each FILE, or in standard input.",
    )
    .usage(&["[OPTION]... [FILE]..."])
    .options(&[
        option("-a, --all", "look at the whole file, the default"),
        option("-f, --print-file-name", "put the file's name before each"),
        option("-n, --bytes=COUNT", "print runs of at least COUNT instead of 4"),
        option("-NUM", "the same as -n NUM"),
        option("-t, --radix=RADIX", "put the offset before each, in o (octal), d (decimal) or x (hexadecimal)"),
        option("-o", "the same as -t o"),
        option("-w, --include-all-whitespace", "newlines and returns count as printable"),
        option(
            "-e, --encoding=SIZE",
            "characters have s (7 bits), S (8), b or l (16), B or L (32, big or little endian)",
        ),
        option("-s, --output-separator=STRING", "end each run with STRING instead of newline"),
        option("-h, --help", "show this help"),
        option("-v, -V, --version", "show the version"),
        missing("-d, --data"),
        missing("-T, --target=FORMAT"),
        missing("-U, --unicode=HOW"),
    ])
    .examples(&[example(r"printf 'ab\0hello\1' | strings", "hello\n")]),
    main,
};

#[derive(Default)]
struct Settings<'a> {
    names: bool,
    least: usize,
    radix: u8,
    whitespace: bool,
    encoding: u8,
    separator: &'a [u8],
}

impl Settings<'_> {
    fn printable(&self, unit: &[u8]) -> Option<u8> {
        let (&byte, rest) = if matches!(self.encoding, b'b' | b'B') { unit.split_last()? } else { unit.split_first()? };
        let is_printable = matches!(byte, b'\t' | b' '..=b'~')
            || byte > 127 && self.encoding == b'S'
            || self.whitespace && matches!(byte, 10..=13);
        (is_printable && rest.iter().all(|&high| high == 0)).then_some(byte)
    }

    fn print(&self, name: &[u8], offset: u64, text: &[u8], output: &mut Output) -> Result {
        if text.len() < self.least {
            return Ok(());
        } else if self.names {
            output.write(&[name, b": "].concat())?;
        }
        match self.radix {
            b'o' => write!(output, "{offset:7o} ")?,
            b'd' => write!(output, "{offset:7} ")?,
            b'x' => write!(output, "{offset:7x} ")?,
            _ => {}
        }
        output.write(text)?;
        Ok(output.write(self.separator)?)
    }

    fn scan(&self, input: &mut Input, output: &mut Output) -> Result {
        let size = b"sSblBL".iter().position(|&letter| letter == self.encoding).map_or(1, |index| 1 << (index / 2));
        let (name, mut text, mut start) = (input.name_or("{standard input}"), Buffer::new(), 0);
        while input.read_more()? > 0 {
            let (block, mut index) = (input.buffered(), 0);
            while let Some(unit) = block.get(index..index + size) {
                if let Some(byte) = self.printable(unit) {
                    text.push(byte)?;
                    index += size;
                } else {
                    self.print(name, start, &text, output)?;
                    (start, index) = (start + (text.len() * size) as u64 + 1, index + 1);
                    text.clear();
                }
            }
            input.consume(index);
        }
        self.print(name, start, &text, output)
    }
}

fn main(run: &mut Run) -> Result {
    let mut settings = Settings { least: 4, encoding: b's', separator: b"\n", ..Settings::default() };
    let operands = run.options(|_, option| {
        match (option.key, option.value) {
            ("--all", _) => {}
            ("--print-file-name", _) => settings.names = true,
            ("--bytes" | "-NUM", text) => {
                let least =
                    c_size(text, "").map_err(|_| Error::message([b"invalid integer argument ", text].concat()))?;
                settings.least = least as usize;
            }
            ("--radix", &[radix @ (b'o' | b'd' | b'x')]) => settings.radix = radix,
            ("-o", _) => settings.radix = b'o',
            ("--include-all-whitespace", _) => settings.whitespace = true,
            ("--encoding", &[letter]) if b"sSblBL".contains(&letter) => settings.encoding = letter,
            ("--radix" | "--encoding", _) => return Err(Error::usage("")),
            ("--output-separator", text) => settings.separator = text,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    if settings.least == 0 {
        return Err(Error::message("invalid minimum string length 0"));
    }
    for &name in if operands.is_empty() { &[b"-" as &[u8]] } else { &operands[..] } {
        let scanned =
            run.open(name).map_err(Error::from).and_then(|mut input| settings.scan(&mut input, &mut run.output));
        match scanned {
            Err(Error::System(Errno::ENOENT)) => run.fail([b"'", name, b"': No such file"].concat()),
            Err(Error::System(Errno::EISDIR)) => run.fail([b"Warning: '", name, b"' is a directory"].concat()),
            other => _ = run.attempt(other.context(|| name))?,
        }
    }
    Ok(())
}
