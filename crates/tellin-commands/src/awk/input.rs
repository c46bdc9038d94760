//! Records, the files among the operands, and `getline`.

use std::rc::Rc;

use bstr::ByteSlice;
use tellin_kernel::io::Reader;
use tellin_kernel::memory::{Buffer, Text};
use tellin_text::Fuel;

use super::code::{Op, Place, Special, Supply};
use super::lexer;
use super::machine::{Flow, Machine};
use super::places::Target;
use super::value::{Pattern, Value};
use crate::frame::{Context, Errno, Error, Replacement, Result};

/// What `RS` means.
#[derive(Clone)]
pub enum Terminator {
    Byte(u8),
    Paragraph(Rc<Pattern>),
    Regex(Rc<Pattern>),
}

impl Default for Terminator {
    fn default() -> Terminator {
        Terminator::Byte(b'\n')
    }
}

/// A file or a pipe that records are read from.
pub struct Source<'a> {
    pub reader: Reader<'a>,
    has_begun: bool,
}

impl<'a> From<Reader<'a>> for Source<'a> {
    fn from(reader: Reader<'a>) -> Self {
        Source { reader, has_begun: false }
    }
}

#[derive(Default)]
pub struct MainInput<'a> {
    pub terminator: Terminator,
    reader: Option<Source<'a>>,
    /// The last operand that was looked at, and whether any has named a file.
    operand: usize,
    had_file: bool,
    pub in_place: bool,
    /// Takes standard output while a file is edited in place.
    pub edit: Option<Replacement<'a>>,
}

impl Terminator {
    /// Reads a record into `record`, and what ended it into `ending`, which is `RT`. False at the end.
    #[inline]
    fn read(
        &self,
        Source { reader, has_begun }: &mut Source,
        record: &mut Text,
        ending: &mut Value,
        ignore_case: bool,
        fuel: Fuel,
    ) -> Result<bool> {
        let is_first = !std::mem::replace(has_begun, true);
        let pattern = match self {
            Terminator::Byte(byte) => {
                let Some(line) = reader.line(*byte)? else { return Ok(false) };
                let (text, end) = line.split_at(line.len() - usize::from(line.last() == Some(byte)));
                if !matches!(ending, Value::String(old) if old.len() == end.len() && old.first() == end.first()) {
                    *ending = Value::String(Text::new(end));
                }
                return Ok(record.replace(text).map(|()| true)?);
            }
            Terminator::Paragraph(pattern) => {
                while reader.fill()?.starts_with(b"\n") {
                    reader.consume(reader.buffered().iter().take_while(|&&byte| byte == b'\n').count());
                }
                pattern
            }
            Terminator::Regex(pattern) => pattern,
        };
        let (regex, mut at_end) = (pattern.regex(ignore_case)?, reader.fill()?.is_empty());
        while !reader.buffered().is_empty() {
            let text = reader.buffered();
            let mut found = regex.find_at(text, 0, fuel)?;
            if !is_first && found.as_ref().is_some_and(|found| found.start == 0) && pattern.source.contains(&b'^') {
                // `^` is the start of the input, not of a record, so this search must have something behind it.
                tellin_kernel::spend_fuel(text.len() / 256);
                let mut longer = Buffer::from_slice(b"\n")?;
                longer.extend(text)?;
                found = regex.find_at(&longer, 1, fuel)?.map(|found| found.start - 1..found.end - 1);
            }
            while let Some(empty) =
                found.take_if(|found| found.start == found.end).filter(|empty| empty.end < text.len())
            {
                found = regex.find_at(text, empty.end + 1, fuel)?;
            }
            // A match that touches the end of what has been read might go on.
            if let Some(end) =
                found.filter(|found| at_end || found.end < text.len()).or(at_end.then_some(text.len()..text.len()))
            {
                record.replace(&text[..end.start])?;
                *ending = Value::String(Text::new(&text[end.clone()]));
                reader.consume(end.end);
                return Ok(true);
            }
            // A long record grows by a share between searches, which keeps the work linear.
            let wanted = text.len() + 1 + text.len() / (64 << 10) * (32 << 10);
            while !at_end && reader.buffered().len() < wanted {
                at_end = reader.read_more()? == 0;
            }
        }
        Ok(false)
    }
}

impl Machine<'_, '_> {
    pub fn terminator(&mut self, value: &Value) -> Result<Terminator> {
        Ok(match *self.text(value)? {
            [] => Terminator::Paragraph(self.pattern(&"\n\n+|\n$".into())?),
            [byte] if !matches!(value, Value::Regex(_)) => Terminator::Byte(byte),
            _ => Terminator::Regex(self.pattern(value)?),
        })
    }

    /// Runs the main rules on every record.
    pub fn read_all(&mut self) -> Result {
        while self.next_record(None)? {
            if self.execute(self.program.main)? == Flow::NextFile {
                self.close_file()?;
            }
        }
        Ok(())
    }

    /// Reads from the operands into `text`, or else into the record.
    #[inline]
    fn next_record(&mut self, mut text: Option<&mut Text>) -> Result<bool> {
        loop {
            if let Some(reader) = &mut self.input.reader {
                let into = text.as_deref_mut().unwrap_or(&mut self.record.text);
                let ending = &mut self.globals[Special::Terminator as usize];
                if self
                    .input
                    .terminator
                    .read(reader, into, ending, self.ignore_case, &self.run.fuel())
                    .context(|| "error reading input file")?
                {
                    self.run.process.tick(4 + self.program.stride())?;
                    for counter in [Special::Record, Special::FileRecord] {
                        match &mut self.globals[counter as usize] {
                            Value::Number(count) => *count += 1.0,
                            other => *other = Value::Number(other.number() + 1.0),
                        }
                    }
                    if text.is_none() {
                        self.record.reset();
                    }
                    return Ok(true);
                }
                self.close_file()?;
            }
            if !self.open_next_file()? {
                return Ok(false);
            }
        }
    }

    fn close_file(&mut self) -> Result {
        if self.input.reader.take().is_some() {
            self.run.process.check_stack()?;
            self.execute(self.program.end_file)?;
        }
        self.finish_edit()
    }

    pub fn finish_edit(&mut self) -> Result {
        let Some(edit) = self.input.edit.take() else { return Ok(()) };
        let suffix =
            [self.text(self.special(Special::BackupSuffix))?, self.text(self.special(Special::OldBackupSuffix))?];
        let backup = suffix.iter().find(|suffix| !suffix.is_empty()).map(|suffix| [edit.path(), suffix].concat());
        edit.commit(backup.as_deref())
    }

    /// Makes the assignments up to the next file, and opens that unless it is to be skipped. False if none is left.
    #[cold]
    fn open_next_file(&mut self) -> Result<bool> {
        self.address = None;
        let name = loop {
            self.run.process.tick(4)?;
            self.input.operand += 1;
            if self.input.operand as f64 >= self.special(Special::ArgumentCount).number() {
                if self.input.had_file {
                    return Ok(false);
                }
                break "-".into();
            }
            let operand =
                self.text(&self.special_element(Special::Arguments, self.input.operand).unwrap_or_default())?;
            match operand.split_once_str("=").filter(|(name, _)| lexer::is_name(name)) {
                Some((name, value)) => self.assign_argument(name, value)?,
                None if operand.is_empty() => {}
                None => {
                    self.set_special(Special::ArgumentIndex, Value::count(self.input.operand));
                    break operand;
                }
            }
        };
        self.input.had_file = true;
        let opened = self.open_for_reading(&name);
        self.set_special(Special::Errno, opened.as_ref().err().map_or("", |errno| errno.message()).into());
        self.set_special(Special::FileName, Value::String(name.clone()));
        self.set_special(Special::FileRecord, Value::Number(0.0));
        if !matches!(self.program.ops[self.program.begin_file as usize], Op::End) {
            self.run.process.check_stack()?;
            self.set_field(0, Value::Unset)?;
            // A `getline` in `BEGIN` may have led here, and these rules may still skip the file.
            let outer = self.recordless.take();
            let flow = self.execute(self.program.begin_file);
            self.recordless = outer;
            if flow? == Flow::NextFile {
                return Ok(true);
            }
            self.address = None;
        }
        match opened {
            Err(Errno::EISDIR) => {
                self.warn([b"command line argument `", &*name, b"' is a directory: skipped"].concat())
            }
            opened => {
                self.input.reader = Some(opened.context(|| [b"cannot open file `", &*name, b"' for reading"].concat())?)
            }
        }
        if self.input.in_place
            && name != *"-"
            && let Ok(old) = self.run.process.stat(&name)
            && old.is_file()
        {
            self.input.edit = Some(Replacement::new(self.run, name.to_vec(), &old));
        }
        Ok(true)
    }

    /// Gives 1 for a record, 0 at the end and -1 for an error.
    pub fn getline(&mut self, supply: Supply, place: Option<Place>) -> Result<i8> {
        let (target, mut text) = (place.map(|place| self.target(place)).transpose()?, Text::EMPTY);
        if supply == Supply::Main {
            if !self.next_record(Some(&mut text))? {
                return Ok(0);
            }
        } else {
            let name = self.pop();
            let (name, terminator, ignore_case, fuel) =
                (self.text(&name)?, self.input.terminator.clone(), self.ignore_case, self.run.fuel());
            let mut ending = Value::Unset;
            match self
                .reader(&name, supply)
                .and_then(|reader| terminator.read(reader, &mut text, &mut ending, ignore_case, &fuel))
            {
                Ok(true) => self.set_special(Special::Terminator, ending),
                Ok(false) => return Ok(0),
                Err(Error::System(errno)) if errno != Errno::Stopped => {
                    self.set_special(Special::Errno, errno.message().into());
                    return Ok(-1);
                }
                Err(error) => return Err(error),
            }
        }
        self.set(target.unwrap_or(Target::Field(0)), Value::Input(text)).map(|()| 1)
    }
}
