//! What `--json` prints, in the commands that describe files, processes and text.

use super::datum::write_date;
use super::stream::write_string;
use crate::frame::*;
use bstr::ByteSlice;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{FileKind, Metadata, Timestamp};

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Text(&'a [u8]),
    Number(u64),
    Boolean(bool),
    Time(Timestamp),
    Mode(u32),
}

pub type Cells<'a> = smallvec::SmallVec<[(&'static str, Cell<'a>); 8]>;

/// Prints one record. Text that JSON cannot hold is an error, and nothing is printed.
pub fn print(output: &mut Output, cells: &[(&str, Cell)]) -> Result {
    let mut line = Buffer::with_capacity(256)?;
    for (index, (name, cell)) in cells.iter().enumerate() {
        [if index == 0 { "{\"" } else { ",\"" }, name, "\":"]
            .iter()
            .try_for_each(|piece| line.extend(piece.as_bytes()))?;
        match *cell {
            Cell::Text(text) if str::from_utf8(text).is_err() => {
                return Err(Error::message(format!(
                    "the {name} {:?} is not UTF-8, so no record can hold it",
                    text.as_bstr()
                )));
            }
            Cell::Text(text) => write_string(&mut line, text)?,
            Cell::Number(number) => line.extend(itoa::Buffer::new().format(number).as_bytes())?,
            Cell::Boolean(boolean) => write!(line, "{boolean}")?,
            Cell::Time(time) => write_date(&mut line, time)?,
            Cell::Mode(mode) => write!(line, "\"{mode:03o}\"")?,
        }
    }
    line.push(b'}')?;
    Ok(output.line(&line, b'\n')?)
}

/// The fields that every record of a file starts with.
pub fn file<'a>(name: &'a [u8], metadata: &Metadata) -> Cells<'a> {
    let kind = match metadata.kind {
        FileKind::File => "file",
        FileKind::Directory => "dir",
        FileKind::Symlink => "symlink",
        FileKind::Fifo => "fifo",
        FileKind::CharacterDevice | FileKind::BlockDevice => "device",
        FileKind::Socket => "socket",
    };
    Cells::from_slice(&[
        ("name", Cell::Text(name)),
        ("type", Cell::Text(kind.as_bytes())),
        ("size", Cell::Number(metadata.size)),
        ("mode", Cell::Mode(metadata.mode)),
        ("modified", Cell::Time(metadata.modified)),
    ])
}

impl Run<'_> {
    /// Prints one record, or says why it cannot and goes on.
    pub fn print_record(&mut self, cells: &[(&str, Cell)]) -> Result {
        let printed = print(&mut self.output, cells);
        self.attempt(printed).map(drop)
    }

    /// Refuses the options, with spaces between their keys, that only shape the text that `--json` replaces.
    pub fn refuse_with_json(&self, keys: &str) -> Result {
        let mut parser = self.parser();
        while let Ok(Some(option)) = parser.next_option() {
            if keys.split_ascii_whitespace().any(|key| key == option.key) {
                return Err(Error::usage(format!("{} cannot be used with --json", option.key)));
            }
        }
        Ok(())
    }
}
