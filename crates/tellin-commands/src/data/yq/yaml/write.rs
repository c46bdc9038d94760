//! Trees as YAML, laid out as yq lays it out.

use super::super::tree::{FOOT, HEAD, Id, Kind, LINE, Node, Style, Tree, implied_tag};
use super::scalars::{choose_style, write_quoted};
use crate::frame::*;
use bstr::ByteSlice;
use tellin_kernel::memory::Buffer;

#[derive(Clone, Copy)]
pub(in super::super) struct Layout {
    pub indent: usize,
    /// Whether the dash of an item counts as indentation.
    pub compact_sequences: bool,
}

struct Writer<'a> {
    tree: &'a Tree<'a>,
    layout: Layout,
    output: &'a mut Buffer,
    /// Whether the line holds nothing yet but indentation and dashes.
    is_fresh: bool,
    /// The indentation of a foot comment just written, which a blank line sets off from its siblings.
    foot_indent: Option<usize>,
}

pub(in super::super) fn write(tree: &Tree, root: Id, layout: Layout, output: &mut Buffer) -> Result {
    let indent = match layout.indent {
        0 => 4,
        2..=9 => layout.indent,
        _ => 2,
    };
    let layout = Layout { indent, ..layout };
    let mut writer = Writer { tree, layout, output, is_fresh: true, foot_indent: None };
    let comments = &tree[root].comments;
    writer.comment_lines(&comments[HEAD], 0)?;
    writer.start_line(0)?;
    writer.value(root, b"", 0, layout.indent)?;
    writer.comment_lines(&comments[FOOT], 0)?;
    writer.end_line()
}

fn is_block(node: &Node) -> bool {
    node.is_container() && node.style != Style::Flow && !node.children.is_empty()
}

impl Writer<'_> {
    fn end_line(&mut self) -> Result {
        if self.output.last().is_some_and(|&last| last != b'\n') {
            self.output.push(b'\n')?;
        }
        self.is_fresh = true;
        Ok(())
    }

    fn start_line(&mut self, indent: usize) -> Result {
        if !self.is_fresh {
            self.end_line()?;
        }
        if self.foot_indent.take() == Some(indent) {
            self.output.push(b'\n')?;
        }
        self.tree.process.tick(1 + indent / 16)?;
        let line_start = self.output.rfind_byte(b'\n').map_or(0, |newline| newline + 1);
        Ok(self.output.resize(self.output.len().max(line_start + indent), b' ')?)
    }

    /// Writes a word, after a space if it needs one.
    fn word(&mut self, text: &[u8]) -> Result {
        if self.output.last().is_some_and(|last| !b" \n[{".contains(last)) {
            self.output.push(b' ')?;
        }
        self.is_fresh = false;
        Ok(self.output.extend(text)?)
    }

    fn comment_lines(&mut self, comment: &[u8], indent: usize) -> Result {
        for line in comment.split_str("\n").filter(|_| !comment.is_empty()) {
            if line.is_empty() {
                self.output.push(b'\n')?;
                continue;
            }
            self.start_line(indent)?;
            self.word(if line.starts_with(b"#") { b"" } else { b"# " })?;
            self.output.extend(line)?;
            self.end_line()?;
        }
        Ok(())
    }

    fn line_comment(&mut self, comment: &[u8], indent: usize) -> Result {
        let Some(first) = comment.lines().next() else { return Ok(()) };
        self.word(if first.starts_with(b"#") { b"" } else { b"# " })?;
        self.output.extend(first)?;
        self.end_line()?;
        self.comment_lines(comment[first.len()..].trim_ascii_start(), indent)
    }

    fn foot(&mut self, id: Id, indent: usize) -> Result {
        let comment = &self.tree[id].comments[FOOT];
        self.comment_lines(comment, indent)?;
        if !comment.is_empty() {
            self.foot_indent = Some(indent);
        }
        Ok(())
    }

    fn properties(&mut self, node: &Node, style: Style) -> Result {
        if !node.anchor.is_empty() {
            self.word(&[b"&", &node.anchor[..]].concat())?;
        }
        let implied = match node.kind {
            Kind::Alias(_) => return Ok(()),
            Kind::Scalar if style == Style::Plain => implied_tag(&node.text),
            Kind::Scalar if node.tag == *"!!str" || node.is_null() && node.text.is_empty() => node.class(),
            Kind::Scalar => implied_tag(&node.text),
            _ => node.class(),
        };
        let is_misread = style != Style::Plain && node.style == Style::Plain && !matches!(implied, "!!str" | "!!null");
        match &node.tag[..] {
            tag if tag.is_empty() || tag == implied.as_bytes() && node.style != Style::Tagged && !is_misread => Ok(()),
            tag @ [b'!', ..] => self.word(tag),
            tag => self.word(&[b"!<", tag, b">"].concat()),
        }
    }

    /// Writes a node where the line has got to. A block collection goes at `indent`, and a block scalar at `inner`.
    fn value(&mut self, id: Id, key_comment: &[u8], indent: usize, inner: usize) -> Result {
        self.tree.descend()?;
        let node = &self.tree[id];
        let style = if node.kind == Kind::Scalar { choose_style(node, false, false) } else { Style::Plain };
        let comment = [key_comment, &node.comments[LINE]].into_iter().filter(|it| !it.is_empty());
        let comment = bstr::join(" ", comment);
        if is_block(node) {
            self.properties(node, style)?;
            self.line_comment(&comment, indent)?;
            if node.kind == Kind::Mapping { self.mapping(node, indent) } else { self.sequence(node, indent) }
        } else if matches!(style, Style::Literal | Style::Folded) {
            self.properties(node, style)?;
            self.block_scalar(&node.text, style, &comment, inner)
        } else {
            self.inline(id, style, inner)?;
            self.line_comment(&comment, indent)
        }
    }

    fn mapping(&mut self, node: &Node, indent: usize) -> Result {
        let step = self.layout.indent;
        for (key, value) in node.entries() {
            let (comments, nested) = (&self.tree[key].comments, &self.tree[value]);
            self.comment_lines(&comments[HEAD], indent)?;
            self.start_line(indent)?;
            self.key(key, false, indent)?;
            let inner = (indent + step) / step * step;
            let is_compact = self.layout.compact_sequences && nested.kind == Kind::Sequence;
            let deeper = if is_compact { inner.saturating_sub(2).max(indent) } else { inner };
            if is_block(nested) && !nested.comments[HEAD].is_empty() {
                self.properties(nested, Style::Plain)?;
                self.line_comment(&comments[LINE], indent)?;
                self.comment_lines(&nested.comments[HEAD], deeper)?;
                if nested.kind == Kind::Mapping {
                    self.mapping(nested, deeper)
                } else {
                    self.sequence(nested, deeper)
                }?;
            } else {
                self.value(value, &comments[LINE], deeper, inner)?;
                self.comment_lines(&nested.comments[HEAD], indent)?;
            }
            self.foot(value, indent)?;
            self.foot(key, indent)?;
        }
        Ok(())
    }

    fn key(&mut self, key: Id, in_flow: bool, indent: usize) -> Result {
        let node = &self.tree[key];
        self.inline(
            key,
            if node.kind == Kind::Scalar { choose_style(node, in_flow, true) } else { Style::Plain },
            indent + 2,
        )?;
        Ok(self.output.extend(if matches!(node.kind, Kind::Alias(_)) { b" :" } else { b":" })?)
    }

    fn sequence(&mut self, node: &Node, indent: usize) -> Result {
        for &item in node.children.iter() {
            self.comment_lines(&self.tree[item].comments[HEAD], indent)?;
            self.start_line(indent)?;
            self.output.push(b'-')?;
            self.value(item, b"", indent + 2, indent + 2)?;
            self.end_line()?;
            self.foot(item, indent)?;
        }
        Ok(())
    }

    /// A scalar on one line, an alias, or a collection in brackets.
    fn inline(&mut self, id: Id, style: Style, indent: usize) -> Result {
        self.tree.descend()?;
        let node = &self.tree[id];
        self.tree.process.tick(node.text.len() / 8)?;
        self.properties(node, style)?;
        let brackets = match node.kind {
            Kind::Alias(_) => return self.word(&[b"*", &node.text[..]].concat()),
            Kind::Scalar if node.text.is_empty() && style == Style::Plain => return Ok(()),
            Kind::Scalar if style == Style::Plain => return self.word(&node.text),
            Kind::Scalar => return self.word(b"").and_then(|()| write_quoted(&node.text, style, self.output)),
            Kind::Mapping => b"{}",
            Kind::Sequence => b"[]",
        };
        self.word(&brackets[..1])?;
        let width = 1 + usize::from(node.kind == Kind::Mapping);
        for (index, entry) in node.children.chunks(width).enumerate() {
            let tree = self.tree;
            let comments =
                |place: usize| entry.iter().map(move |&id| &tree[id].comments[place]).filter(|it| !it.is_empty());
            let (heads, rest): (Vec<_>, Vec<_>) =
                (comments(HEAD).collect(), comments(LINE).chain(comments(FOOT)).collect());
            heads.into_iter().try_for_each(|comment| self.comment_lines(comment, indent))?;
            if self.is_fresh {
                self.start_line(indent)?;
            }
            if width == 2 {
                self.key(entry[0], true, indent)?;
            }
            let (id, member) = (entry[width - 1], &self.tree[entry[width - 1]]);
            if member.is_null() && member.text.is_empty() && member.anchor.is_empty() {
                self.word(b"null")?;
            } else {
                self.inline(
                    id,
                    if member.kind == Kind::Scalar { choose_style(member, true, false) } else { Style::Plain },
                    indent,
                )?;
            }
            if (index + 1) * width < node.children.len() || !rest.is_empty() {
                self.output.push(b',')?;
            }
            self.line_comment(&bstr::join("\n", rest), indent)?;
        }
        if self.is_fresh {
            self.start_line(indent)?;
        }
        self.is_fresh = false;
        Ok(self.output.push(brackets[1])?)
    }

    fn block_scalar(&mut self, text: &[u8], style: Style, comment: &[u8], indent: usize) -> Result {
        self.tree.process.tick(text.len() / 8)?;
        let is_indented = |line: &[u8]| matches!(line, [b' ' | b'\t', ..]);
        let line_start = self.output.rfind_byte(b'\n').map_or(0, |newline| newline + 1);
        let line = &self.output[line_start..];
        let marks = line.iter().take_while(|byte| b" -".contains(byte)).count();
        // The indicator counts from the key or the dash that the scalar belongs to.
        let owner = if marks + 2 > indent { indent.saturating_sub(2) } else { marks };
        self.word(if style == Style::Literal { b"|" } else { b">" })?;
        if is_indented(text.trim_start_with(|it| it == '\n')) {
            write!(self.output, "{}", indent - owner)?;
        }
        self.output.extend(match text {
            [b'\n'] | [.., b'\n', b'\n'] => b"+",
            [.., b'\n'] => b"",
            _ => b"-",
        })?;
        self.line_comment(&comment.replace("\n", " "), indent)?;
        self.end_line()?;
        let mut lines = chomp(text, b'\n').split_str("\n");
        while let Some(line) = lines.next() {
            if !line.is_empty() {
                self.start_line(indent)?;
                self.output.extend(line)?;
            }
            self.output.push(b'\n')?;
            // A single break between two lines of text would be read as a space, so it is doubled.
            if style == Style::Folded && !line.is_empty() && !is_indented(line) {
                let next = lines.clone().find(|next| !next.is_empty());
                if next.map_or(text.ends_with(b"\n") && !text.ends_with(b"\n\n"), |next| !is_indented(next)) {
                    self.output.push(b'\n')?;
                }
            }
        }
        Ok(())
    }
}
