use crate::frame::*;
use std::io::SeekFrom;
use tellin_kernel::STDOUT;

pub const CAT: Command = Command {
    declaration: Declaration::new("cat", "Copy each FILE, or standard input, to standard output.")
        .usage(&["[OPTION]... [FILE]..."])
        .options(&[
            option("-b, --number-nonblank", "number the lines that are not empty; wins over -n"),
            option("-n, --number", "number every line"),
            option("-s, --squeeze-blank", "print one empty line for a run of them"),
            option("-v, --show-nonprinting", "spell control bytes with ^ and high bytes with M-"),
            option("-E, --show-ends", "mark the end of each line with $"),
            option("-T, --show-tabs", "spell a tab as ^I"),
            option("-A, --show-all", "the same as -vET"),
            option("-e", "the same as -vE"),
            option("-t", "the same as -vT"),
            option("-u", "write without delay, as cat always does"),
        ])
        .examples(&[example(r"printf 'a\tb\r\n' | cat -A", "a^Ib^M$\n")]),
    main,
};

#[derive(Default, PartialEq)]
struct Style {
    number: bool,
    skip_blank: bool,
    squeeze: bool,
    nonprinting: bool,
    ends: bool,
    tabs: bool,
}

/// Where the output stands. A line may span reads, and even files.
#[derive(Default)]
struct Position {
    line: u64,
    inside_line: bool,
    after_blank: bool,
    /// A carriage return is held back, because `-E` spells it if a newline follows.
    held_return: bool,
}

fn main(run: &mut Run) -> Result {
    let mut style = Style::default();
    let operands = run.options(|_, option| {
        match option.key {
            "--number-nonblank" => (style.number, style.skip_blank) = (true, true),
            "--number" => style.number = true,
            "--squeeze-blank" => style.squeeze = true,
            "--show-nonprinting" => style.nonprinting = true,
            "--show-ends" => style.ends = true,
            "--show-tabs" => style.tabs = true,
            "--show-all" => (style.nonprinting, style.ends, style.tabs) = (true, true, true),
            "-e" => (style.nonprinting, style.ends) = (true, true),
            "-t" => (style.nonprinting, style.tabs) = (true, true),
            "-u" => {}
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let process = run.process;
    let target = process.fstat(STDOUT).context(|| "standard output")?;
    let mut position = Position::default();
    run.for_each_input(&operands, |run, input| {
        if target.is_file() {
            let source = process.fstat(input.fd())?;
            if source.is_same_file(&target) && process.seek(input.fd(), SeekFrom::Current(0))? < source.size {
                return Err(Error::message(format!(
                    "{}: input file is output file",
                    run.quote_before_colon(input.name)
                )));
            }
        }
        while let Some(chunk) = input.chunk()? {
            if style == Style::default() {
                run.output.write(chunk)?;
            } else {
                style.write(chunk, &mut position, &mut run.output)?;
            }
            run.output.flush()?;
        }
        Ok(())
    })?;
    if position.held_return {
        run.output.push(b'\r')?;
    }
    Ok(())
}

impl Style {
    fn write(&self, mut chunk: &[u8], position: &mut Position, output: &mut Output) -> Result {
        while !chunk.is_empty() {
            let newline = memchr::memchr(b'\n', chunk);
            let mut text = &chunk[..newline.unwrap_or(chunk.len())];
            chunk = &chunk[newline.map_or(chunk.len(), |newline| newline + 1)..];
            if !position.inside_line {
                let blank = text.is_empty();
                if std::mem::replace(&mut position.after_blank, blank) && blank && self.squeeze {
                    continue;
                }
                if self.number && !(blank && self.skip_blank) {
                    position.line += 1;
                    output.number(position.line, 6)?;
                    output.push(b'\t')?;
                }
            }
            if !text.is_empty() && std::mem::take(&mut position.held_return) {
                output.push(b'\r')?;
            }
            if let Some(before) = text.strip_suffix(b"\r").filter(|_| self.ends && !self.nonprinting) {
                (text, position.held_return) = (before, true);
            }
            self.spell(text, output)?;
            position.inside_line = newline.is_none();
            if newline.is_some() {
                let end: &[u8] = if self.ends { b"$\n" } else { b"\n" };
                output.write(if std::mem::take(&mut position.held_return) { b"^M$\n" } else { end })?;
            }
        }
        Ok(())
    }

    fn spell(&self, mut text: &[u8], output: &mut Output) -> Result<(), Errno> {
        let is_spelled =
            |&byte: &u8| if byte == b'\t' { self.tabs } else { self.nonprinting && !(b' '..=b'~').contains(&byte) };
        while (self.tabs || self.nonprinting)
            && let Some(index) = text.iter().position(is_spelled)
        {
            output.write(&text[..index])?;
            output.write(if text[index] >= 128 { b"M-" } else { b"" })?;
            match text[index] & 127 {
                byte @ b' '..=b'~' => output.push(byte)?,
                byte => output.write(&[b'^', byte ^ 64])?,
            }
            text = &text[index + 1..];
        }
        output.write(text)
    }
}
