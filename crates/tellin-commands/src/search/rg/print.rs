//! Prints rg's lines for people.

use super::settings::Layout;
use crate::frame::*;
use crate::search::searcher::Line;
use std::ops::Range;
use tellin_text::characters;

const NAME: &str = "\x1b[35m";
const NUMBER: &str = "\x1b[32m";
const MATCH: &str = "\x1b[1m\x1b[31m";
const RESET: &[u8] = b"\x1b[0m";

pub struct Pen<'a, 'o> {
    pub layout: &'a Layout<'a>,
    pub output: &'a mut Output<'o>,
    pub terminator: u8,
    pub written: u64,
}

/// What goes before the text of a line.
struct Head<'a> {
    name: Option<&'a [u8]>,
    selected: bool,
    number: u64,
    column: Option<usize>,
    offset: u64,
}

impl Pen<'_, '_> {
    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Errno> {
        self.written += bytes.len() as u64;
        self.output.write(bytes)
    }

    #[inline]
    fn paint(&mut self, color: &str, text: &[u8]) -> Result<(), Errno> {
        if !self.layout.colored {
            return self.write(text);
        }
        [RESET, color.as_bytes(), text, RESET].iter().try_for_each(|piece| self.write(piece))
    }

    /// Prints a file's name and what follows it.
    pub fn name(&mut self, name: &[u8], after: &[u8]) -> Result<(), Errno> {
        self.paint(NAME, name)?;
        self.write(if self.layout.null { b"\0" } else { after })
    }

    fn head(&mut self, head: &Head) -> Result<(), Errno> {
        let layout = self.layout;
        let separator = &layout.field_separators[usize::from(head.selected)];
        head.name.into_iter().try_for_each(|name| self.name(name, separator))?;
        let column = head.column.filter(|_| layout.columns).map(|column| column as u64 + 1);
        let fields = [
            (NUMBER, layout.numbers.then_some(head.number)),
            ("", column),
            ("", layout.offsets.then_some(head.offset)),
        ];
        for (color, number) in fields {
            if let Some(number) = number {
                self.paint(color, itoa::Buffer::new().format(number).as_bytes())?;
                self.write(separator)?;
            }
        }
        Ok(())
    }

    /// Prints a part of `text`, with what lies in `spans` marked.
    fn marked(&mut self, text: &[u8], mut part: Range<usize>, spans: &[Range<usize>]) -> Result<(), Errno> {
        let spans =
            if self.layout.colored { &spans[..spans.partition_point(|span| span.start < part.end)] } else { &[] };
        let spans = &spans[spans.partition_point(|span| span.end <= part.start)..];
        for group in spans.chunk_by(|left, right| left.end == right.start) {
            let span = group[0].start.max(part.start)..group[group.len() - 1].end.min(part.end);
            if !span.is_empty() {
                self.write(&text[std::mem::replace(&mut part.start, span.end)..span.start])?;
                self.paint(MATCH, &text[span])?;
            }
        }
        self.write(&text[part])
    }

    /// `ending` is the length of the terminator, which counts toward the limit on columns.
    fn body(
        &mut self,
        head: &Head,
        text: &[u8],
        mut part: Range<usize>,
        spans: &[Range<usize>],
        ending: usize,
    ) -> Result {
        self.head(head)?;
        if self.layout.trims {
            part.start = part.end - tellin_text::skip_space(&text[part.clone()]).len();
        }
        match self.layout.max_columns.filter(|&most| part.len() + ending > most) {
            None => self.marked(text, part, spans)?,
            Some(most) if self.layout.previews => {
                let cut = part.start + characters::offset(&text[part.clone()], most, true);
                self.marked(text, part.start..cut, spans)?;
                let before = |end| spans.partition_point(|span| span.start < end);
                let note = match before(part.end) - before(cut) {
                    _ if spans.is_empty() => " [... omitted end of long line]".to_owned(),
                    1 => " [... 1 more match]".to_owned(),
                    more => format!(" [... {more} more matches]"),
                };
                self.write(note.as_bytes())?;
            }
            Some(_) if !spans.is_empty() && !self.layout.only_matching => {
                self.write(format!("[Omitted long line with {} matches]", spans.len()).as_bytes())?
            }
            Some(_) if head.selected => self.write(b"[Omitted long matching line]")?,
            Some(_) => self.write(b"[Omitted long context line]")?,
        }
        Ok(self.write(&[self.terminator])?)
    }

    /// Prints `text`, which stands for `line` and may be several lines. `spans` are its matches, if they are needed.
    pub fn lines(&mut self, name: Option<&[u8]>, line: &Line, text: &[u8], spans: &[Range<usize>]) -> Result {
        let (layout, ending) = (self.layout, line.whole.len() - line.text.len());
        let column = spans.first().map(|span| span.start);
        let mut head = Head { name, selected: line.selected, number: line.number, column, offset: line.offset };
        let (mut start, mut rest) = (0, spans);
        for end in memchr::memchr_iter(self.terminator, text).chain([text.len()]) {
            if spans.is_empty() || !layout.only_matching && !layout.per_match {
                head.offset = line.offset + start as u64;
                self.body(&head, text, start..end, spans, ending)?;
            } else {
                for span in rest.iter().take_while(|span| span.start <= end) {
                    let own = span.start.max(start)..span.end.clamp(start, end);
                    (head.column, head.offset) = (Some(own.start - start), line.offset + own.start as u64);
                    if layout.only_matching && (!own.is_empty() || span.is_empty()) {
                        self.body(&head, text, own, std::slice::from_ref(span), 0)?;
                    } else if !layout.only_matching && span.start >= start {
                        self.body(&head, text, start..end, std::slice::from_ref(span), ending)?;
                    }
                }
                rest = &rest[rest.partition_point(|span| span.start <= end && span.end <= end + 1)..];
            }
            (start, head.number) = (end + 1, head.number + 1);
        }
        Ok(())
    }
}
