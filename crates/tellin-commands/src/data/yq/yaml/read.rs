//! Builds trees from the parser's events. The parser drops comments and the names of anchors, so those are read from
//! the text between the events.

use super::super::tree::{Id, Ids, Kind, Node, Origin, Style, Tree, implied_tag};
use super::comments::{Comment, Entry, attach};
use crate::frame::*;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Span, Tag};
use std::ops::Range;
use tellin_kernel::memory::{Buffer, Charge, Counted, Text};

/// The parser may hold the tokens of a whole flow collection.
const PARSER_BYTES_PER_BYTE: usize = 8;

struct Builder<'t, 'p> {
    tree: &'t mut Tree<'p>,
    text: &'t str,
    /// A count of characters, and its offset in bytes.
    known: (usize, usize),
    /// How far the text has been searched for comments, and the start of the line there.
    scanned: usize,
    line_start: usize,
    last_dash: Option<usize>,
    anchor: Text,
    /// The last node that ended, and where.
    latest: Option<(Id, usize)>,
    anchored: Ids,
    /// The containers that are open, each with the entry that it is in.
    open: Counted<(Id, Option<usize>)>,
    current_entry: Option<usize>,
    entries: Counted<Entry>,
    comments: Counted<Comment>,
    origin: Origin,
    roots: Ids,
}

/// The length of the blank lines, comments, directives and markers that a file starts with.
fn preamble_length(text: &str) -> usize {
    let belongs = |line: &&str| {
        matches!(line.trim(), "" | "---") || line.trim_start().starts_with('#') || line.starts_with("%YAML")
    };
    text.split_inclusive('\n').take_while(belongs).map(str::len).sum()
}

/// The roots of the documents. With `keeps_preamble`, what precedes the first one is kept as it is.
pub(in super::super) fn read(tree: &mut Tree, text: &[u8], file: usize, keeps_preamble: bool) -> Result<Ids> {
    let _parser = Charge::new(text.len() * PARSER_BYTES_PER_BYTE)?;
    let text = str::from_utf8(text).map_err(|_| Error::message("yaml: invalid leading UTF-8 octet"))?;
    if text.bytes().any(|byte| byte.is_ascii_control() && !b"\t\n\r".contains(&byte)) {
        return Err(Error::message("yaml: control characters are not allowed"));
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let (preamble, text) = text.split_at(if keeps_preamble { preamble_length(text) } else { 0 });
    let mut builder = Builder {
        tree,
        text,
        known: (0, 0),
        scanned: 0,
        line_start: 0,
        last_dash: None,
        anchor: Text::EMPTY,
        latest: None,
        anchored: Ids::new(),
        open: Counted::new(),
        current_entry: None,
        entries: Counted::new(),
        comments: Counted::new(),
        origin: Origin { file, ..Origin::default() },
        roots: Ids::new(),
    };
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            Error::message(format!("yaml: line {}: {}", error.marker().line() + preamble.lines().count(), error.info()))
        })?;
        builder.take(event, span)?;
    }
    builder.scan_to(text.len())?;
    if builder.roots.is_empty() && !preamble.trim().is_empty() {
        let root = builder.tree.add(Node { origin: builder.origin, ..Node::scalar("!!null", "") })?;
        builder.roots.push(root)?;
    }
    if let Some(&first) = builder.roots.first() {
        builder.tree[first].preamble = Buffer::from_slice(preamble.as_bytes())?.into_vec().into();
    }
    builder.end_document()?;
    Ok(builder.roots)
}

fn tag_text(tag: &Tag) -> Text {
    match (tag.handle.as_str(), &tag.suffix) {
        (_, suffix) if tag.is_yaml_core_schema() => format!("!!{suffix}"),
        (handle, suffix) => format!("{handle}{suffix}"),
    }
    .into_bytes()
    .into()
}

impl Builder<'_, '_> {
    fn offset(&mut self, marker: Marker) -> usize {
        let (count, offset) = self.known;
        let found = match marker.index().checked_sub(count) {
            Some(ahead) => {
                self.text[offset..].char_indices().nth(ahead).map_or(self.text.len(), |found| offset + found.0)
            }
            None => self.text[..offset].char_indices().nth_back(count - marker.index() - 1).map_or(0, |found| found.0),
        };
        self.known = (marker.index(), found);
        found
    }

    /// Notes the comments, anchors and dashes before `end`.
    fn scan_to(&mut self, end: usize) -> Result {
        while self.scanned < end {
            let (at, rest) = (self.scanned, &self.text.as_bytes()[self.scanned..]);
            let until = |ends: &[u8]| rest.iter().position(|byte| ends.contains(byte)).unwrap_or(rest.len());
            self.scanned += match rest[0] {
                b'#' => {
                    let is_alone = self.text[self.line_start..at].trim_start().is_empty();
                    let follows = self.latest.filter(|latest| latest.1 > self.line_start).map(|latest| latest.0);
                    let length = until(b"\r\n");
                    self.comments.push(Comment {
                        span: at..at + length,
                        column: at - self.line_start,
                        is_alone,
                        follows,
                    })?;
                    length
                }
                b'&' => {
                    self.anchor = Text::new(&rest[1..until(b" \t\r\n,[]{}")]);
                    1 + self.anchor.len()
                }
                b'!' => until(b" \t\r\n,[]{}"),
                b'\n' => {
                    self.line_start = at + 1;
                    1
                }
                byte => {
                    if byte == b'-' {
                        self.last_dash = Some(at);
                    }
                    1
                }
            };
        }
        Ok(())
    }

    /// Passes over the text of a scalar.
    fn skip_to(&mut self, end: usize) {
        if end > self.scanned {
            let newline = memchr::memrchr(b'\n', &self.text.as_bytes()[self.scanned..end]);
            self.line_start = newline.map_or(self.line_start, |newline| self.scanned + newline + 1);
            self.scanned = end;
        }
    }

    /// Where a quoted scalar ends. Its span may take in what follows it on the line.
    fn closing_quote(&self, start: usize) -> usize {
        let (text, mut at) = (self.text.as_bytes(), start + 1);
        loop {
            at += match (text[start], &text[at.min(text.len())..]) {
                (b'"', [b'\\', _, ..]) | (b'\'', [b'\'', b'\'', ..]) => 2,
                (quote, [byte, ..]) if quote != *byte => 1,
                _ => return text.len().min(at + 1),
            };
        }
    }

    fn take(&mut self, event: Event, span: Span) -> Result {
        self.tree.process.tick(8 + span.len() / 16)?;
        let (start, end) = (self.offset(span.start), self.offset(span.end));
        self.origin.line = span.start.line();
        match event {
            Event::DocumentStart(_) if !self.roots.is_empty() => {
                self.scan_to(start)?;
                self.end_document()?;
                self.origin.document += 1;
            }
            Event::Scalar(text, style, anchor, tag) => self.scalar(&text, style, anchor, tag.as_deref(), start..end)?,
            Event::Alias(anchor) => {
                let target = self.anchored.get(anchor).copied().unwrap_or_default();
                if self.open.iter().any(|open| open.0 == target) {
                    return Err(Error::unsupported("an alias inside the node that it names"));
                }
                let id = self.place(
                    Node { kind: Kind::Alias(target), text: self.tree[target].anchor.clone(), ..Node::default() },
                    0,
                    None,
                    start..start,
                )?;
                self.skip_to(end);
                self.latest = Some((id, end));
            }
            Event::SequenceStart(anchor, ref tag) | Event::MappingStart(anchor, ref tag) => {
                let kind = if matches!(event, Event::MappingStart(..)) { Kind::Mapping } else { Kind::Sequence };
                let body = self.after_properties(start..end);
                let style = if self.text[body..end].starts_with(['[', '{']) { Style::Flow } else { Style::Plain };
                let id = self.place(Node { style, ..Node::container(kind) }, anchor, tag.as_deref(), start..body)?;
                self.open.push((id, self.current_entry))?;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some((id, entry)) = self.open.pop() else { return Ok(()) };
                self.current_entry = entry;
                if self.tree[id].style == Style::Flow {
                    self.scan_to(start)?;
                    self.latest = Some((id, start + 1));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn scalar(
        &mut self,
        text: &str,
        style: ScalarStyle,
        anchor: usize,
        tag: Option<&Tag>,
        mut span: Range<usize>,
    ) -> Result {
        let style = match style {
            ScalarStyle::Plain => Style::Plain,
            ScalarStyle::SingleQuoted => Style::Single,
            ScalarStyle::DoubleQuoted => Style::Double,
            ScalarStyle::Literal => Style::Literal,
            ScalarStyle::Folded => Style::Folded,
        };
        let is_absent = style == Style::Plain && (text.is_empty() || text == "~" && &self.text[span.clone()] != "~");
        let text = if is_absent { "" } else { text };
        let implied = match (style, text) {
            (Style::Plain, "<<") => "!!merge",
            (Style::Plain, _) => implied_tag(text.as_bytes()),
            _ => "!!str",
        };
        let body = if anchor > 0 || tag.is_some() { self.after_properties(span.clone()) } else { span.start };
        let id = self.place(Node { style, ..Node::scalar(implied, text) }, anchor, tag, span.start..body)?;
        span.start = body;
        match style {
            _ if is_absent => return Ok(()),
            Style::Single | Style::Double => span.end = self.closing_quote(span.start),
            Style::Literal | Style::Folded => {
                // The comment after the header is the scalar's own.
                self.latest = Some((id, body + 1));
                self.scan_to(self.text[body..].find('\n').map_or(self.text.len(), |length| body + length))?;
                span.end = span.start + if text.is_empty() { 0 } else { self.text[span.clone()].trim_end().len() };
            }
            _ => {}
        }
        self.skip_to(span.end);
        self.latest = Some((id, span.end)).filter(|_| !span.is_empty());
        Ok(())
    }

    /// Where a node's own text starts, after its anchor, its tag and any comments among them.
    fn after_properties(&self, span: Range<usize>) -> usize {
        let mut rest = &self.text[span.clone()];
        loop {
            rest = match rest.trim_start_matches([' ', '\t', '\r', '\n']) {
                rest if rest.starts_with("!<") => rest.split_once('>').map_or("", |parts| parts.1),
                rest if rest.starts_with(['&', '!']) => rest.trim_start_matches(|it| !" \t\r\n,[]{}".contains(it)),
                rest if rest.starts_with('#') => rest.trim_start_matches(|it| it != '\n'),
                rest => return span.end - rest.len(),
            };
        }
    }

    /// Adds a node to the innermost container, or as a root. `properties` is the text of its anchor and its tag.
    fn place(&mut self, mut node: Node, anchor: usize, tag: Option<&Tag>, properties: Range<usize>) -> Result<Id> {
        let start = properties.start;
        self.scan_to(start)?;
        let dash = self.last_dash;
        self.scan_to(properties.end)?;
        node.origin = self.origin;
        if let Some(tag) = tag {
            node.tag = tag_text(tag);
            if node.style == Style::Plain && node.tag.starts_with(b"!!") {
                node.style = Style::Tagged;
            }
        }
        if anchor > 0 {
            node.anchor = std::mem::take(&mut self.anchor);
            self.anchored.extend((self.anchored.len()..=anchor).map(|_| self.tree.nodes.len()))?;
        }
        let id = self.tree.add(node)?;
        let Some(&(parent, outer)) = self.open.last() else { return Ok(self.roots.push(id).map(|()| id)?) };
        let container = &self.tree[parent];
        if container.kind == Kind::Sequence || container.children.len().is_multiple_of(2) {
            let dash = dash.filter(|_| container.kind == Kind::Sequence && container.style != Style::Flow);
            let start = dash.unwrap_or(start).max(self.entries.last().map_or(0, |entry| entry.start));
            let line_start = if start >= self.line_start {
                self.line_start
            } else {
                self.text[..start].rfind('\n').map_or(0, |it| it + 1)
            };
            self.current_entry = Some(self.entries.len());
            self.entries.push(Entry { node: id, start, column: start - line_start, outer })?;
        }
        self.tree.adopt(parent, id).map(|()| id)
    }

    fn end_document(&mut self) -> Result {
        if let Some(&root) = self.roots.last() {
            attach(self.tree, self.text, root, &self.entries, &self.comments)?;
        }
        self.entries.clear();
        self.comments.clear();
        (self.latest, self.last_dash) = (None, None);
        Ok(())
    }
}
