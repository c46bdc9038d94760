//! Runs a program over each line.

use super::input::Stream;
use super::output::Files;
use super::program::{Action, Address, Instruction, Program, RegexIndex};
use super::space::Space;
use super::substitute::Substitution;
use super::{Settings, escapes};
use crate::frame::*;
use crate::search::charged::ChargedRegex;
use crate::search::child::CommandLine;
use smallvec::{SmallVec, smallvec};
use tellin_kernel::STDOUT;
use tellin_kernel::io::Reader;
use tellin_kernel::memory::{Buffer, Charge};
use tellin_text::characters;

#[derive(Clone, Copy, PartialEq)]
enum Range {
    Inactive,
    /// With the number of its last line, if that is known.
    Active(u64),
    Closed,
}

/// What waits for the end of the cycle.
enum Appended<'a> {
    Text(&'a [u8]),
    File(&'a [u8]),
    Line(Buffer),
}

struct Machine<'a, 'p> {
    run: &'a mut Run<'p>,
    settings: &'a Settings<'a>,
    program: &'a Program,
    files: Files<'p>,
    stream: Stream<'a, 'p>,
    pattern: Space,
    hold: Space,
    scratch: Buffer,
    ranges: SmallVec<[Range; 4]>,
    appended: Vec<Appended<'a>>,
    appended_charge: Charge,
    last_regex: RegexIndex,
    has_replaced: bool,
    flushes: bool,
}

pub fn execute<'p>(
    run: &mut Run<'p>,
    settings: &Settings,
    program: &Program,
    files: Files<'p>,
    operands: &[&'p [u8]],
) -> Result {
    let mut machine = Machine {
        flushes: settings.unbuffered || run.process.is_terminal(STDOUT),
        run,
        settings,
        program,
        files,
        stream: Stream::new(settings, operands),
        pattern: Space::default(),
        hold: Space::default(),
        scratch: Buffer::new(),
        ranges: smallvec![Range::Inactive; program.instructions.len()],
        appended: Vec::new(),
        appended_charge: Charge::default(),
        last_regex: None,
        has_replaced: false,
    };
    machine.reset_ranges();
    let mut status = None;
    while status.is_none() && machine.next_line(false)? {
        status = machine.cycle()?;
    }
    machine.stream.close()?;
    run.status = if machine.stream.has_failed { 2 } else { status.unwrap_or(0) };
    Ok(())
}

impl<'a> Machine<'a, '_> {
    fn reset_ranges(&mut self) {
        for (range, instruction) in self.ranges.iter_mut().zip(&self.program.instructions) {
            *range = if instruction.first == Some(Address::Line(0)) { Range::Active(0) } else { Range::Inactive };
        }
    }

    #[inline]
    fn next_line(&mut self, keep: bool) -> Result<bool> {
        if !self.appended.is_empty() {
            self.write_appended()?;
        }
        if self.flushes {
            self.run.output.flush()?;
        }
        if !keep {
            self.pattern.clear();
        }
        self.has_replaced = false;
        let found = self.stream.read(self.run, &mut self.pattern)?;
        if std::mem::take(&mut self.stream.restarted) {
            self.reset_ranges();
            self.hold.clear();
            for reader in self.files.readers.iter_mut().filter_map(|(_, reader)| reader.as_mut()) {
                if self.run.process.seek(reader.fd(), std::io::SeekFrom::Start(0)).is_ok() {
                    reader.consume(usize::MAX);
                }
            }
        }
        Ok(found)
    }

    fn append(&mut self, item: Appended<'a>) -> Result {
        self.appended_charge.grow(2 * size_of::<Appended>())?;
        self.appended.push(item);
        Ok(())
    }

    fn write_appended(&mut self) -> Result {
        self.appended_charge = Charge::default();
        for item in std::mem::take(&mut self.appended) {
            match item {
                Appended::Text(text) => self.stream.write(self.run, text)?,
                Appended::Line(line) => self.stream.write(self.run, &line)?,
                Appended::File(name) => self.copy_file(name)?,
            }
        }
        Ok(())
    }

    /// A file that does not open counts as empty.
    fn copy_file(&mut self, name: &[u8]) -> Result {
        self.stream.write(self.run, b"")?;
        let Ok(mut reader) = Reader::open(self.run.process, name) else { return Ok(()) };
        while let Some(chunk) = reader.chunk().context(|| [b"read error on ", name].concat())? {
            self.stream.write(self.run, chunk)?;
        }
        Ok(())
    }

    #[inline]
    fn regex(&mut self, index: RegexIndex) -> Result<&'a ChargedRegex> {
        self.last_regex = index.or(self.last_regex);
        match self.last_regex {
            Some(index) => Ok(&self.program.regexes[index]),
            None => Err(self.run.give_up(1, self.program.last_place.describe("no previous regular expression"))),
        }
    }

    #[inline]
    fn is_at(&mut self, address: Address) -> Result<bool> {
        let line = self.stream.line_number;
        Ok(match address {
            Address::Line(number) => line == number,
            Address::Every { first, step } => line >= first && (line - first).is_multiple_of(step),
            Address::Last => self.stream.is_last(self.run)?,
            Address::Regex(index) => self.regex(index)?.is_match(self.run, self.pattern.text())?,
            Address::After(_) | Address::Multiple(_) => true,
        })
    }

    #[inline]
    fn selects(&mut self, instruction: &Instruction, index: usize) -> Result<bool> {
        let Some(first) = instruction.first else { return Ok(true) };
        let Some(last) = instruction.last else { return self.is_at(first) };
        let line = self.stream.line_number;
        let (end, is_new) = match (self.ranges[index], first) {
            (Range::Active(end), _) => (end, false),
            (Range::Closed, Address::Line(_)) => return Ok(false),
            // A first line that was skipped, as by `n`, still starts its range.
            (_, Address::Line(number)) if line < number => return Ok(false),
            _ if !matches!(first, Address::Line(_)) && !self.is_at(first)? => return Ok(false),
            _ => match last {
                Address::After(count) => (line.saturating_add(count), true),
                Address::Multiple(step @ 1..) => (line.saturating_add(step - line % step), true),
                _ => (line, true),
            },
        };
        let (closes, selected) = match last {
            Address::Regex(_) if is_new => (false, true),
            Address::Line(number) => {
                (line >= number, line <= number || is_new && !matches!(first, Address::Line(start) if start != line))
            }
            Address::After(_) | Address::Multiple(_) => (line >= end, true),
            _ => (self.is_at(last)?, true),
        };
        self.ranges[index] = if closes { Range::Closed } else { Range::Active(end) };
        Ok(selected)
    }

    #[inline]
    fn print(&mut self) -> Result {
        self.stream.write_line(self.run, self.pattern.text(), !self.pattern.unterminated)
    }

    #[inline]
    fn print_unless_quiet(&mut self) -> Result {
        if self.settings.quiet { Ok(()) } else { self.print() }
    }

    /// Pays for a pass over the pattern space.
    #[inline]
    fn pay_for_pattern(&self) -> Result {
        Ok(self.run.process.tick(self.pattern.text().len() / 64)?)
    }

    /// The length of the first line of the pattern space, if it has several.
    fn first_line(&self) -> Result<Option<usize>> {
        let text = self.pattern.text();
        let length = memchr::memchr(self.settings.terminator, text);
        self.run.process.tick(length.unwrap_or(text.len()) / 64)?;
        Ok(length)
    }

    fn write_file(&mut self, file: usize, length: Option<usize>) -> Result {
        let text = self.pattern.text();
        let text = &text[..length.unwrap_or(text.len())];
        let terminated = length.is_some() || !self.pattern.unterminated;
        self.files.writers[file].line(self.run, text, self.settings.terminator, terminated)
    }

    /// Runs the script once. Gives the status if it quits.
    fn cycle(&mut self) -> Result<Option<u8>> {
        let (program, mut next) = (self.program, 0);
        while let Some(instruction) = program.instructions.get(next) {
            self.run.process.tick(1)?;
            let index = next;
            next += 1;
            if self.selects(instruction, index)? == instruction.negated {
                if let Action::Block(end) = instruction.action {
                    next = end;
                }
                continue;
            }
            match &instruction.action {
                Action::Block(_) => {}
                Action::Branch(wanted, target) => {
                    if wanted.is_none_or(|wanted| std::mem::take(&mut self.has_replaced) == wanted) {
                        next = *target;
                    }
                }
                Action::Substitute(substitution) => self.substitute(substitution)?,
                Action::Text(b'a', text) => self.append(Appended::Text(text))?,
                Action::Text(letter, text) => {
                    let inside_range = *letter == b'c' && matches!(self.ranges[index], Range::Active(_));
                    if let Some((_, text)) = text.split_last().filter(|_| !inside_range) {
                        self.stream.write_line(self.run, text, true)?;
                    }
                    if *letter == b'c' {
                        return Ok(None);
                    }
                }
                &Action::Quit { print, status } => {
                    if print {
                        self.print_unless_quiet()?;
                        self.stream.write(self.run, b"")?;
                        self.write_appended()?;
                    }
                    return Ok(Some(status));
                }
                Action::Plain(b'd') => return Ok(None),
                Action::Plain(b'D') => {
                    let Some(length) = self.first_line()? else { return Ok(None) };
                    self.pattern.delete_front(length + 1);
                    next = 0;
                }
                Action::Plain(b'n') => {
                    self.print_unless_quiet()?;
                    if self.stream.is_last(self.run)? || !self.next_line(false)? {
                        return Ok(None);
                    }
                }
                Action::Plain(b'N') if self.stream.is_last(self.run)? => {
                    if self.settings.correct {
                        return Ok(None);
                    }
                    break;
                }
                action => self.perform(action)?,
            }
        }
        self.print_unless_quiet().map(|()| None)
    }

    /// An action after which the script always goes on.
    fn perform(&mut self, action: &'a Action) -> Result {
        let terminator = self.settings.terminator;
        let passes_over_pattern = matches!(
            action,
            Action::Plain(b'p' | b'h' | b'H' | b'e')
                | Action::Write { first_line: false, .. }
                | Action::List(_)
                | Action::Translate(_)
                | Action::TranslateBytes(_)
        );
        if passes_over_pattern {
            self.pay_for_pattern()?;
        }
        match action {
            Action::Plain(b'p') => self.print()?,
            Action::Plain(b'P') => match self.first_line()? {
                Some(length) => self.stream.write_line(self.run, &self.pattern.text()[..length], true)?,
                None => self.print()?,
            },
            Action::Plain(b'N') => {
                self.pattern.end().push(terminator)?;
                self.next_line(true)?;
            }
            Action::Plain(letter @ (b'g' | b'G' | b'h' | b'H')) => {
                let (from, to) = match letter {
                    b'g' | b'G' => (&self.hold, &mut self.pattern),
                    _ => (&self.pattern, &mut self.hold),
                };
                if letter.is_ascii_uppercase() {
                    to.end().push(terminator)?;
                } else {
                    to.clear();
                }
                to.unterminated = from.unterminated;
                to.end().extend(from.text())?;
                self.run.process.tick(from.text().len() / 64)?;
            }
            Action::Plain(b'x') => std::mem::swap(&mut self.pattern, &mut self.hold),
            Action::Plain(b'z') => self.pattern.clear(),
            Action::Plain(b'=') => self.stream.write_line(
                self.run,
                itoa::Buffer::new().format(self.stream.line_number).as_bytes(),
                true,
            )?,
            Action::Plain(b'F') => self.stream.write_line(self.run, &self.stream.shown_name(self.run.process), true)?,
            Action::Plain(b'e') => self.execute_pattern()?,
            Action::Execute(command) => {
                let output = output_of(self.run, command.strip_suffix(b"\n").unwrap_or(command))?;
                self.stream.write(self.run, &output)?;
            }
            Action::List(width) => self.list(width.unwrap_or(self.settings.line_length))?,
            Action::Read { name, first: true } => self.copy_file(name)?,
            Action::Read { name, first: false } => self.append(Appended::File(name))?,
            Action::ReadLine(file) => {
                if let (name, Some(reader)) = &mut self.files.readers[*file]
                    && let Some(line) = reader.line(terminator).context(|| [b"read error on ", &name[..]].concat())?
                {
                    let line = Buffer::from_slice(line)?;
                    self.append(Appended::Line(line))?;
                }
            }
            &Action::Write { file, first_line } => {
                self.write_file(file, if first_line { self.first_line()? } else { None })?
            }
            Action::TranslateBytes(table) => {
                self.pattern.text_mut().iter_mut().for_each(|byte| *byte = table[usize::from(*byte)])
            }
            Action::Translate(pairs) => {
                self.scratch.clear();
                for (code, _) in characters::codes(self.pattern.text(), true) {
                    let code = pairs.binary_search_by_key(&code, |pair| pair.0).map_or(code, |index| pairs[index].1);
                    self.scratch.extend(characters::encode(code, &mut [0; 4]))?;
                }
                self.pattern.take_from(&mut self.scratch);
            }
            _ => return Err(Error::unsupported("this command")),
        }
        Ok(())
    }

    #[inline]
    fn substitute(&mut self, substitution: &Substitution) -> Result {
        let regex = self.regex(substitution.regex)?;
        let (text, utf8, fuel) = (self.pattern.text(), self.run.utf8, self.run.fuel());
        if !regex.search(text.len(), |regex| substitution.apply(regex, text, &mut self.scratch, utf8, &fuel))? {
            return Ok(());
        }
        self.pattern.take_from(&mut self.scratch);
        self.has_replaced = true;
        self.pay_for_pattern()?;
        if substitution.print.0 {
            self.print()?;
        }
        if substitution.execute {
            self.execute_pattern()?;
        }
        if substitution.print.1 {
            self.print()?;
        }
        substitution.file.map_or(Ok(()), |file| self.write_file(file, None))
    }

    fn execute_pattern(&mut self) -> Result {
        let mut output = output_of(self.run, self.pattern.text())?;
        self.pattern.take_from(&mut output);
        self.pattern.strip(self.settings.terminator);
        Ok(())
    }

    /// `l`, which does not wrap at a width of 0.
    fn list(&mut self, width: u64) -> Result {
        let (mut column, mut buffer) = (0, [0; 4]);
        for &byte in self.pattern.text() {
            let shown = escapes::show(byte, &mut buffer);
            if width > 0 && column + shown.len() as u64 >= width {
                self.stream.write_line(self.run, b"\\", true)?;
                column = 0;
            }
            self.stream.write(self.run, shown)?;
            column += shown.len() as u64;
        }
        self.stream.write_line(self.run, b"$", true)
    }
}

/// What a shell command prints.
fn output_of(run: &mut Run, command: &[u8]) -> Result<Buffer> {
    run.output.flush()?;
    let (capture, writer) = run.process.capture();
    let child = run.process.fork()?;
    child.install(STDOUT, Some(writer));
    CommandLine::of(&[b"/bin/sh", b"-c", command])?.run(child).context(|| "error in subprocess")?;
    Ok(run.process.finish_capture(capture)?)
}
