//! A parsed regex, in whichever syntax it was written.

use super::Options;
use crate::set::Set;
use smallvec::SmallVec;

pub const UNBOUNDED: u32 = u32::MAX;

#[derive(Debug)]
pub struct Tree {
    pub root: Node,
    pub sets: Vec<Set>,
    pub groups: usize,
    pub names: Vec<(Vec<u8>, usize)>,
    /// The deepest nesting of groups and repetitions.
    pub depth: usize,
    /// Its nodes, and the ranges of its Unicode properties.
    pub nodes: usize,
    pub bare_class: bool,
    pub idle_repetitions: Vec<u8>,
    pub options: Options,
}

impl Tree {
    pub fn group_named(&self, name: &[u8]) -> Option<usize> {
        self.names.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    /// Whether `node` can match an ASCII `terminator`, or asks where lines end.
    pub fn involves(&self, node: &Node, terminator: u8) -> bool {
        match node {
            Node::Literal(bytes) => bytes.contains(&terminator),
            Node::Set(index) => self.sets[*index].contains(terminator.into()),
            Node::Look(look) => matches!(
                look,
                Look::Start | Look::End | Look::LineStart(_) | Look::LineEnd(_) | Look::NearEnd | Look::Origin
            ),
            Node::Sequence(nodes) | Node::Choice(nodes) => nodes.iter().any(|node| self.involves(node, terminator)),
            Node::Repeat { node, .. } | Node::Group(_, node) | Node::Inner(_, node) => self.involves(node, terminator),
            Node::Backreference { .. } | Node::Keep | Node::Skip => false,
        }
    }
}

#[derive(Debug)]
pub enum Node {
    Literal(SmallVec<[u8; 16]>),
    /// One character of `Tree::sets[index]`.
    Set(usize),
    Look(Look),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat {
        node: Box<Node>,
        min: u32,
        max: u32,
        lazy: bool,
    },
    Group(usize, Box<Node>),
    Backreference {
        group: usize,
        ignore_case: bool,
    },
    Inner(Inner, Box<Node>),
    /// `\K`
    Keep,
    /// `(*SKIP)`: if what follows fails, the next try starts here.
    Skip,
}

/// A part that is matched on its own, and never backtracked into.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Inner {
    Atomic,
    Ahead { negated: bool },
    Behind { negated: bool },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Look {
    Start,
    End,
    LineStart(u8),
    LineEnd(u8),
    /// Perl's `$`: the end, or before a last newline.
    NearEnd,
    Boundary,
    NoBoundary,
    WordStart,
    WordEnd,
    NoWordBefore,
    NoWordAfter,
    /// `\G`: where the search began.
    Origin,
}

impl Node {
    pub fn empty() -> Node {
        Node::Sequence(Vec::new())
    }

    /// The fewest and most characters that it matches.
    pub fn width(&self, utf8: bool) -> (u32, u32) {
        match self {
            Node::Literal(bytes) => {
                (crate::characters::count(bytes, utf8) as u32, crate::characters::count(bytes, utf8) as u32)
            }
            Node::Set(_) => (1, 1),
            Node::Group(_, node) | Node::Inner(Inner::Atomic, node) => node.width(utf8),
            Node::Look(_) | Node::Keep | Node::Skip | Node::Inner(..) | Node::Repeat { max: 0, .. } => (0, 0),
            Node::Sequence(nodes) => nodes
                .iter()
                .map(|node| node.width(utf8))
                .fold((0, 0), |sum, width| (sum.0.saturating_add(width.0), sum.1.saturating_add(width.1))),
            Node::Choice(nodes) => nodes
                .iter()
                .map(|node| node.width(utf8))
                .reduce(|all, width| (all.0.min(width.0), all.1.max(width.1)))
                .unwrap_or_default(),
            Node::Repeat { node, min, max, .. } => {
                let width = node.width(utf8);
                (width.0.saturating_mul(*min), width.1.saturating_mul(*max))
            }
            Node::Backreference { .. } => (0, UNBOUNDED),
        }
    }
}
