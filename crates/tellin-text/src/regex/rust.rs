//! The syntax of Rust's `regex` crate, as rg and fd take it. The crate's own parser reads it.

use super::parse::{MAX_NODES, Parser};
use super::tree::{Look, Node, UNBOUNDED};
use super::{Error, Lines};
use crate::set::Set;
use crate::{MAX_DEPTH, characters};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{self, Hir, HirKind};

fn builder() -> ParserBuilder {
    let mut builder = ParserBuilder::new();
    builder.utf8(false).nest_limit(MAX_DEPTH as u32);
    builder
}

/// What it costs the library, which takes no fuel, to parse a pattern, in nodes. A class of two bytes may take it tens of
/// kilobytes, and to fold the case of a wide range a millisecond.
fn cost(pattern: &[u8]) -> usize {
    let of_pair = |pair: &[u8]| match pair {
        [b'-', b'\\' | 0xe0..] => 700,
        [b'\\', letter] if letter.is_ascii_alphabetic() => 100,
        _ => 0,
    };
    pattern.len() / 2 + pattern.windows(2).map(of_pair).sum::<usize>()
}

/// The library's account of a mistake in a pattern, which marks its place.
pub fn explain_rust_error(pattern: &[u8]) -> Option<String> {
    let pattern = str::from_utf8(pattern).ok().filter(|_| cost(pattern) <= MAX_NODES)?;
    builder().build().parse(pattern).err().map(|error| error.to_string())
}

impl Parser<'_> {
    pub fn rust_pattern(&mut self, pattern: &[u8]) -> Result<Node, Error> {
        self.count_nodes(cost(pattern))?;
        let pattern = str::from_utf8(pattern).map_err(|_| Error::Syntax("found invalid UTF-8 in pattern"))?;
        let mut builder = builder();
        builder.case_insensitive(self.flags.ignore_case).multi_line(self.flags.multiline);
        self.lift(&builder.build().parse(pattern).map_err(|_| Error::Syntax("regex parse error"))?, 0)
    }

    /// Uses an earlier set again if it is the same, as the letters of a pattern that ignores case often are.
    fn shared_set(&mut self, set: Set) -> Node {
        self.tree.sets.iter().take(256).position(|known| *known == set).map_or_else(|| self.set(set), Node::Set)
    }

    fn lift(&mut self, hir: &Hir, depth: usize) -> Result<Node, Error> {
        self.count_nodes(1)?;
        self.tree.depth = self.tree.depth.max(depth);
        let mut all = |hirs: &[Hir]| hirs.iter().map(|hir| self.lift(hir, depth)).collect::<Result<Vec<_>, _>>();
        Ok(match hir.kind() {
            HirKind::Empty => Node::empty(),
            HirKind::Concat(hirs) => Node::Sequence(all(hirs)?),
            HirKind::Alternation(hirs) => Node::Choice(all(hirs)?),
            HirKind::Literal(literal) => match self.tree.options.lines {
                Lines::Separate(b'\n') if literal.0.contains(&b'\n') => {
                    return Err(Error::Syntax(super::NEWLINE_IN_LINE));
                }
                _ => Node::Literal(literal.0[..].into()),
            },
            HirKind::Class(class) => {
                let class = match class {
                    hir::Class::Unicode(class) => Some(class.clone()),
                    hir::Class::Bytes(class) => class.to_unicode_class(),
                };
                let class = class.ok_or(Error::Unsupported("a class of bytes outside ASCII"))?;
                self.count_nodes(class.ranges().len() / 4)?;
                let mut set = Set::default();
                class.iter().for_each(|range| set.add_range(range.start().into(), range.end().into()));
                self.shared_set(set.finish(false, false))
            }
            HirKind::Look(look) => Node::Look(match look {
                hir::Look::Start => Look::Start,
                hir::Look::End => Look::End,
                hir::Look::StartLF => Look::LineStart(b'\n'),
                hir::Look::EndLF => Look::LineEnd(b'\n'),
                hir::Look::WordUnicode => Look::Boundary,
                hir::Look::WordUnicodeNegate => Look::NoBoundary,
                hir::Look::WordStartUnicode => Look::WordStart,
                hir::Look::WordEndUnicode => Look::WordEnd,
                hir::Look::WordStartHalfUnicode => Look::NoWordBefore,
                hir::Look::WordEndHalfUnicode => Look::NoWordAfter,
                _ => return Err(Error::Unsupported("an assertion under (?-u) or (?R)")),
            }),
            HirKind::Repetition(repetition) => {
                let (min, max, lazy) = (repetition.min, repetition.max.unwrap_or(UNBOUNDED), !repetition.greedy);
                if min.max(repetition.max.unwrap_or(0)) > 1 << 20 {
                    return Err(Error::TooBig);
                }
                let node = match self.lift(&repetition.sub, depth + 1)? {
                    Node::Literal(bytes) if characters::count(&bytes, true) > 1 => {
                        Node::Sequence(vec![Node::Literal(bytes)])
                    }
                    node => node,
                };
                Node::Repeat { node: Box::new(self.repeatable(node)), min, max, lazy }
            }
            HirKind::Capture(capture) => {
                let number = self.first_group + capture.index as usize;
                self.tree.groups = self.tree.groups.max(number);
                self.tree.names.extend(capture.name.iter().map(|name| (name.as_bytes().to_vec(), number)));
                Node::Group(number, Box::new(self.lift(&capture.sub, depth + 1)?))
            }
        })
    }
}
