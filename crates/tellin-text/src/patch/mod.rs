//! Reads patches in the unified, context and normal formats, and finds where their hunks fit, as GNU patch does.
//!
//! Arrays of two hold the old side and then the new.

mod header;
mod hunks;
mod matching;
mod reject;

use crate::Stopped;

pub use header::{Header, Presence, Side};
pub use matching::Patcher;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Unified,
    Context,
    Normal,
    /// Recognised, but not read.
    Ed,
    /// Recognised, but not read.
    GitBinary,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// With GNU's message.
    Malformed(Vec<u8>),
    Stopped,
}

impl From<Stopped> for Error {
    fn from(_: Stopped) -> Error {
        Error::Stopped
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    /// A space for context, or else one of `-`, `+` and `!`.
    pub mark: u8,
    pub text: &'a [u8],
    pub has_newline: bool,
}

impl<'a> Line<'a> {
    fn is_context(&self) -> bool {
        self.mark == b' '
    }

    fn ending(&self) -> &'static [u8] {
        &b"\n"[..usize::from(self.has_newline)]
    }

    fn after(self, length: usize) -> Line<'a> {
        Line { text: self.text.get(length..).unwrap_or_default(), ..self }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Hunk<'a> {
    /// The number, from 1, of each side's first line. For an empty side, that of the line after it.
    pub first: [i64; 2],
    /// Both sides have the context, and as many lines of it.
    pub lines: [Vec<Line<'a>>; 2],
    /// What follows the numbers, with its leading space.
    pub heading: &'a [u8],
}

impl Hunk<'_> {
    pub fn reverse(&mut self) {
        self.first.reverse();
        self.lines.reverse();
        for (lines, mark) in self.lines.iter_mut().zip(*b"-+") {
            lines.iter_mut().filter(|line| matches!(line.mark, b'-' | b'+')).for_each(|line| line.mark = mark);
        }
    }

    /// The lines of context before the first change and after the last.
    pub fn context(&self) -> [usize; 2] {
        let leading = self.lines.each_ref().map(|lines| lines.iter().take_while(|line| line.is_context()).count());
        let trailing =
            self.lines.each_ref().map(|lines| lines.iter().rev().take_while(|line| line.is_context()).count());
        [leading[0].min(leading[1]), trailing[0].min(trailing[1])]
    }

    /// Each run of changed lines on the two sides, with the line of context that follows it.
    fn runs(&self) -> impl Iterator<Item = ([&[Line<'_>]; 2], Option<&Line<'_>>)> {
        let [old, new] = self.lines.each_ref().map(|lines| lines.split(Line::is_context));
        let mut context = self.lines[0].iter().filter(|line| line.is_context());
        old.zip(new).map(move |(old, new)| ([old, new], context.next()))
    }
}

/// A place in a text that holds patches. Take a [`Header`], then its hunks, and so on.
#[derive(Debug, Clone, Default)]
pub struct Reader<'a> {
    rest: &'a [u8],
    /// The lines read so far.
    number: usize,
    format: Format,
    /// The columns by which this patch is indented.
    pub indent: usize,
    /// Whether this patch has had its line endings turned to CRLF, which reading undoes.
    pub strips_returns: bool,
    /// Set whenever a last line without a newline is met, and dropped.
    pub was_cut_short: bool,
}

/// Takes off up to `most` columns of what mail and shell archives indent with, and gives how many it took.
fn unindent(mut text: &[u8], most: usize) -> (&[u8], usize) {
    let mut columns = 0;
    while let ([byte @ (b' ' | b'\t' | b'X'), rest @ ..], true) = (text, columns < most) {
        (text, columns) = (rest, if *byte == b'\t' { (columns + 8) & !7 } else { columns + 1 });
    }
    (text, columns)
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Reader { rest: text, ..Reader::default() }
    }

    /// What has not been read.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// The next line that is no comment, without its newline.
    fn line(&mut self) -> Option<&'a [u8]> {
        loop {
            let Some(end) = memchr::memchr(b'\n', self.rest) else {
                self.was_cut_short |= !std::mem::take(&mut self.rest).is_empty();
                return None;
            };
            let line = unindent(&self.rest[..end], self.indent).0;
            (self.rest, self.number) = (&self.rest[end + 1..], self.number + 1);
            if !line.starts_with(b"#") {
                return Some(line.strip_suffix(b"\r").filter(|_| self.strips_returns).unwrap_or(line));
            }
        }
    }

    /// The next line, if `accept` wants it.
    fn line_if(&mut self, accept: impl FnOnce(&[u8]) -> bool) -> Option<&'a [u8]> {
        let before = (self.rest, self.number);
        self.line().filter(|line| accept(line)).or_else(|| {
            (self.rest, self.number) = before;
            None
        })
    }
}
