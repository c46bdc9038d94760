//! Records: JSON objects, one a line. Each is checked whole, but stays text, so a field costs nothing until it is used.

mod scan;

pub use scan::{Member, Raw, skip, skip_space};

use crate::json::{self, Sink};
use bstr::ByteSlice;
use scan::Span;
use tellin_kernel::memory::Counted;
use tellin_kernel::{Errno, Process};

const LONGEST_EXCERPT: usize = 60;

pub enum Fault {
    /// It names the line.
    Message(String),
    Stopped,
}

impl From<Errno> for Fault {
    fn from(_: Errno) -> Fault {
        Fault::Stopped
    }
}

#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// Without the space around it.
    pub text: &'a [u8],
    pub line: usize,
    spans: &'a [Span],
}

impl<'a> Record<'a> {
    #[inline]
    pub fn members(self) -> impl Iterator<Item = Member<'a>> + Clone {
        self.spans.iter().map(move |span| span.member(self.text))
    }

    /// The field with this name, or else the one that it leads to as a path, like `user.emails.0`.
    #[inline]
    pub fn field(self, path: &[u8]) -> Option<Raw<'a>> {
        let mut members = self.spans.iter().rev().map(|span| span.member(self.text));
        members
            .find(|member| member.is_named(path))
            .map(|member| member.value)
            .or_else(|| scan::within(self.members(), path))
    }
}

/// Makes records of lines, and counts them.
#[derive(Default)]
pub struct Scanner {
    lines: usize,
    spans: Counted<Span>,
}

impl Scanner {
    /// `None` for a blank line.
    #[inline]
    pub fn scan<'a>(&'a mut self, line: &'a [u8], process: &Process) -> Result<Option<Record<'a>>, Fault> {
        self.lines += 1;
        process.tick(4 + line.len() / 16)?;
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if text.is_empty() {
            return Ok(None);
        }
        self.spans.clear();
        match scan::object(text, &mut self.spans)? {
            Ok(end) if end == text.len() && (text.is_ascii() || str::from_utf8(text).is_ok()) => {
                Ok(Some(Record { text, line: self.lines, spans: &self.spans }))
            }
            Ok(at) | Err(at) => Err(self.refuse(text, at)),
        }
    }

    #[cold]
    fn refuse(&self, text: &[u8], at: usize) -> Fault {
        let cause = match text[0] {
            _ if str::from_utf8(text).is_err() => "it is not UTF-8".to_owned(),
            b'[' => "it starts a list, which `from json` turns into records".to_owned(),
            b'{' if at >= text.len() => "it ends too soon; `from json` reads JSON that spans lines".to_owned(),
            b'{' => format!("its JSON goes wrong at column {}", text[..at].chars().count() + 1),
            _ => "it is not a JSON object; `from` reads other formats".to_owned(),
        };
        Fault::Message(format!("line {}: not a record: {cause}: {}", self.lines, excerpt(text)))
    }
}

/// The start of a text, on one line, for a message.
pub fn excerpt(text: &[u8]) -> String {
    let mut characters = text.chars().map(|character| if character.is_control() { ' ' } else { character });
    let start = String::from_iter(characters.by_ref().take(LONGEST_EXCERPT));
    if characters.next().is_some() { start + "..." } else { start }
}

/// Writes text that is UTF-8 as a JSON string.
#[inline]
pub fn quote(text: &[u8], sink: &mut impl Sink) -> Result<(), Errno> {
    json::Style::default().string(text, sink)
}
