//! Records, each its length and then its `postcard` encoding, and the named sections that a state file has of them.

use std::io::{Read, Write};

use serde::{Deserialize, Serialize};

use super::frames::{FrameReader, FrameWriter};
use super::{Checked, Refusal};

pub struct Writer<W> {
    frames: FrameWriter<W>,
    record: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub fn new(mut output: W, magic: &[u8; 4], version: u32) -> Checked<Writer<W>> {
        output.write_all([*magic, version.to_le_bytes()].as_flattened())?;
        Ok(Writer { frames: FrameWriter::new(output), record: Vec::new() })
    }

    pub fn put(&mut self, record: &impl Serialize) -> Checked {
        self.record.clear();
        self.record = postcard::to_extend(record, std::mem::take(&mut self.record)).map_err(Refusal::malformed)?;
        let mut length = [0; 10];
        self.frames.write(postcard::to_slice(&self.record.len(), &mut length).map_err(Refusal::malformed)?)?;
        self.frames.write(&self.record)
    }

    /// Writes a section, whose records `body` puts. An empty record ends it, and one more ends the sections.
    pub fn section(&mut self, name: &str, version: u32, body: impl FnOnce(&mut Self) -> Checked) -> Checked {
        self.put(&(name, version))?;
        body(self)?;
        self.put(&())
    }

    /// Hands all that has been put to the output, and gives that.
    pub fn flush(&mut self) -> Checked<&mut W> {
        self.frames.end_frame()?;
        self.frames.output.flush()?;
        Ok(&mut self.frames.output)
    }
}

/// Reads what follows a file's [header](super::read_header).
pub struct Reader<R> {
    frames: FrameReader<R>,
    record: Vec<u8>,
    /// A record is held whole, so none may be larger than the `memory` limit.
    largest: usize,
}

impl<R: Read> Reader<R> {
    pub fn new(input: R, memory_limit: Option<usize>) -> Reader<R> {
        let largest = memory_limit.map_or(usize::MAX, |limit| limit.saturating_add(1 << 20));
        Reader { frames: FrameReader::new(input), record: Vec::new(), largest }
    }

    /// Reads the next record, or gives `false` if the input ends before it.
    pub fn advance(&mut self) -> Checked<bool> {
        self.record.clear();
        while self.record.last().is_none_or(|byte| byte & 0x80 != 0) && self.record.len() < 10 {
            match self.frames.take(1)? {
                [] if self.record.is_empty() => return Ok(false),
                [] => return Err(Refusal::cut_short()),
                byte => self.record.extend_from_slice(byte),
            }
        }
        let length: usize = postcard::from_bytes(&self.record).map_err(Refusal::malformed)?;
        if length > self.largest {
            let cause = format!("it holds a value of {length} bytes; raise `memory` to allow that");
            return Err(Refusal { errno: crate::Errno::EDQUOT, cause });
        }
        self.record.clear();
        while self.record.len() < length {
            match self.frames.take(length - self.record.len())? {
                [] => return Err(Refusal::cut_short()),
                bytes => self.record.extend_from_slice(bytes),
            }
        }
        Ok(true)
    }

    /// The record that was last read.
    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> Checked<T> {
        match postcard::take_from_bytes(&self.record) {
            Ok((record, [])) => Ok(record),
            _ => Err(Refusal::new("it has a record that this tellin does not know, and may need a newer one")),
        }
    }

    /// The next record of a section, or `None` at its end.
    pub fn record<'a, T: Deserialize<'a>>(&'a mut self) -> Checked<Option<T>> {
        if !self.advance()? {
            return Err(Refusal::cut_short());
        }
        (!self.record.is_empty()).then(|| self.decode()).transpose()
    }
}
