//! What the verbs share: reading records, writing objects, and noticing a field that no record has.

use crate::frame::*;
use bstr::ByteSlice;
use tellin_jq::records::{Fault, Member, Raw, Record, Scanner, excerpt, quote};
use tellin_kernel::STDIN;
use tellin_kernel::io::Reader;
use tellin_kernel::memory::{Buffer, Text};

/// Up to this much output waits until each field has been seen, so that a misspelt one gives only an error.
const MOST_HELD: usize = 1 << 20;
const MOST_LISTED: usize = 100;

/// A field, as a command line or an expression names it.
#[derive(Clone)]
pub struct Field {
    pub path: Text,
    /// Written with a `?` after it: it is no error if no record has it.
    pub is_optional: bool,
}

impl Field {
    pub fn new(word: &[u8]) -> Result<Field> {
        str::from_utf8(word).map_err(|_| Error::usage(format!("the field {} is not UTF-8", word.as_bstr())))?;
        let path = word.strip_suffix(b"?");
        Ok(Field { path: Text::new(path.unwrap_or(word)), is_optional: path.is_some() })
    }

    pub fn all(words: &[&[u8]]) -> Result<Vec<Field>> {
        words.iter().map(|word| Field::new(word)).collect()
    }

    /// A field that a record lacks is null.
    #[inline]
    pub fn of<'a>(&self, record: Record<'a>) -> Raw<'a> {
        record.field(&self.path).unwrap_or(Raw::NULL)
    }
}

/// The fields that no record has had yet, and the names that records have had meanwhile.
#[derive(Default)]
pub struct Expected {
    unseen: Vec<Text>,
    names: List<Text>,
    has_records: bool,
    holds_output: bool,
    /// Follows the list of names.
    pub hint: &'static str,
}

impl Expected {
    pub fn new<'f>(fields: impl IntoIterator<Item = &'f Field>) -> Expected {
        let unseen = fields.into_iter().filter(|field| !field.is_optional).map(|field| field.path.clone()).collect();
        Expected { unseen, ..Expected::default() }
    }

    /// For a verb that prints something for a record even if it lacks the fields.
    pub fn holding_output(self) -> Expected {
        Expected { holds_output: true, ..self }
    }

    fn see(&mut self, record: Record) -> Result {
        self.has_records = true;
        self.unseen.retain(|path| record.field(path).is_none());
        let Some(path) = self.unseen.first().cloned() else { return Ok(()) };
        self.learn(b"", record.members())?;
        for prefix in memchr::memchr_iter(b'.', &path).map(|dot| &path[..=dot]) {
            record.field(&prefix[..prefix.len() - 1]).map_or(Ok(()), |inner| self.learn(prefix, inner.members()))?;
        }
        Ok(())
    }

    fn learn<'a>(&mut self, prefix: &[u8], members: impl Iterator<Item = Member<'a>>) -> Result {
        for name in members.map(Member::name) {
            let is_it = |known: &Text| known.strip_prefix(prefix) == Some(&name);
            if self.names.len() <= MOST_LISTED && !self.names.iter().any(is_it) {
                self.names.push([prefix, &name].concat().into())?;
            }
        }
        Ok(())
    }

    fn check(&self) -> Result {
        let Some(path) = self.unseen.first().filter(|_| self.has_records) else { return Ok(()) };
        let mut names = Vec::from_iter(self.names.iter().take(MOST_LISTED).map(|name| excerpt(name)));
        names.extend((self.names.len() > MOST_LISTED).then(|| "...".to_owned()));
        let there =
            if names.is_empty() { "they have none".to_owned() } else { format!("there are: {}", names.join(", ")) };
        Err(Error::message(format!("no record has the field {}; {there}{}", path.as_bstr(), self.hint)))
    }
}

/// Shows `visit` each record of standard input, until it gives `false`, and prints what it writes. Its messages get the
/// number of the line.
#[inline]
pub fn read_while(
    run: &mut Run,
    mut expected: Expected,
    mut visit: impl FnMut(Record, &mut Buffer) -> Result<bool>,
) -> Result {
    let (mut reader, mut scanner, mut output) = (Reader::new(run.process, STDIN), Scanner::default(), Buffer::new());
    'blocks: while let Some(block) = reader.lines(b'\n').context(|| "cannot read standard input")? {
        for line in split_lines(block, b'\n') {
            let length = output.len();
            let visited = match scanner.scan(line, run.process) {
                Ok(Some(record)) => {
                    if !expected.unseen.is_empty() {
                        expected.see(record)?;
                    }
                    visit(record, &mut output).map_err(|error| at_line(record.line, error))
                }
                Ok(None) => Ok(true),
                Err(Fault::Message(message)) => Err(Error::message(message)),
                Err(Fault::Stopped) => Err(Errno::Stopped.into()),
            };
            match visited {
                Ok(true) => {}
                Ok(false) => break 'blocks,
                Err(error) => return run.output.write(&output[..length]).map_err(Error::from).and(Err(error)),
            }
        }
        if expected.unseen.is_empty() || !expected.holds_output || output.len() > MOST_HELD {
            expected.holds_output &= output.len() <= MOST_HELD;
            run.output.write(&output)?;
            run.output.flush()?;
            output.clear();
        }
    }
    expected.check()?;
    Ok(run.output.write(&output)?)
}

#[inline]
pub fn read(run: &mut Run, expected: Expected, mut visit: impl FnMut(Record, &mut Buffer) -> Result) -> Result {
    read_while(run, expected, |record, output| visit(record, output).map(|()| true))
}

#[cold]
pub fn at_line(line: usize, error: Error) -> Error {
    match error {
        Error::Message(message) => Error::message([format!("line {line}: ").as_bytes(), &message].concat()),
        other => other,
    }
}

#[inline]
pub fn write_line(output: &mut Buffer, line: &[u8]) -> Result {
    output.extend(line)?;
    Ok(output.push(b'\n')?)
}

/// `text` must be UTF-8.
#[inline]
pub fn write_string(output: &mut Buffer, text: &[u8]) -> Result {
    Ok(quote(text, &mut |bytes: &[u8]| output.extend(bytes))?)
}

pub fn quoted(text: &[u8]) -> Result<Buffer> {
    let mut quoted = Buffer::new();
    write_string(&mut quoted, text).map(|()| quoted)
}

/// Writes an object, member by member.
pub struct Object<'b> {
    output: &'b mut Buffer,
    is_empty: bool,
}

impl<'b> Object<'b> {
    #[inline]
    pub fn open(output: &'b mut Buffer) -> Result<Object<'b>> {
        output.push(b'{')?;
        Ok(Object { output, is_empty: true })
    }

    /// Writes a key, which is JSON already, and gives the place for its value.
    #[inline]
    pub fn key(&mut self, key: &[u8]) -> Result<&mut Buffer> {
        if !std::mem::take(&mut self.is_empty) {
            self.output.push(b',')?;
        }
        self.output.extend(key)?;
        self.output.push(b':')?;
        Ok(self.output)
    }

    #[inline]
    pub fn put(&mut self, key: &[u8], value: &[u8]) -> Result {
        Ok(self.key(key)?.extend(value)?)
    }

    pub fn close(self) -> Result {
        Ok(self.output.push(b'}')?)
    }

    /// Closes it as a record.
    #[inline]
    pub fn end_line(self) -> Result {
        Ok(self.output.extend(b"}\n")?)
    }
}
