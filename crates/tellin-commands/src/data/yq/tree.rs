//! Documents as trees of nodes that remember how they were written. Expressions change nodes in place.

use super::keys::Keys;
use crate::frame::*;
use std::ops::{Index, IndexMut};
use tellin_kernel::Process;
use tellin_kernel::memory::{Counted, Text};

pub(super) type Id = usize;
pub(super) type Ids = Counted<Id>;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    #[default]
    Scalar,
    Sequence,
    Mapping,
    Alias(Id),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Style {
    #[default]
    Plain,
    Single,
    Double,
    Literal,
    Folded,
    Flow,
    /// Plain, with the tag written out.
    Tagged,
}

/// The places of a comment, as indexes into [`Node::comments`].
pub(super) const HEAD: usize = 0;
pub(super) const LINE: usize = 1;
pub(super) const FOOT: usize = 2;

#[derive(Clone, Default)]
pub(super) struct Node {
    pub kind: Kind,
    pub style: Style,
    pub tag: Text,
    /// A scalar's value, or the name that an alias refers to.
    pub text: Text,
    pub anchor: Text,
    /// The items, or the keys and values in turn.
    pub children: Ids,
    /// Each with its `#`s.
    pub comments: [Text; 3],
    /// For the root of a file's first document: the comments and markers before it, as they were written.
    pub preamble: Text,
    /// The container, and the place among its children.
    pub parent: Option<(Id, usize)>,
    pub origin: Origin,
    /// Whether it is a document of `eval-all`, which an operator sees together with the others.
    pub is_pooled: bool,
    /// Whether it was a TOML table in braces.
    pub is_inline_table: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    pub file: usize,
    pub document: usize,
    pub line: usize,
}

pub(super) struct Tree<'a> {
    pub process: &'a Process,
    pub nodes: Counted<Node>,
    /// Whether a document had comments that are in no node.
    pub has_lost_comments: bool,
}

impl Index<Id> for Tree<'_> {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id]
    }
}

impl IndexMut<Id> for Tree<'_> {
    fn index_mut(&mut self, id: Id) -> &mut Node {
        &mut self.nodes[id]
    }
}

pub(super) fn integer(text: &[u8]) -> Option<i64> {
    let text =
        str::from_utf8(Some(text).filter(|text| text.len() < 80 && !text.starts_with(b"_"))?).ok()?.replace('_', "");
    let prefixed = [("0x", 16), ("0X", 16), ("0o", 8), ("0b", 2)].into_iter();
    let (digits, radix) =
        prefixed.filter_map(|(prefix, radix)| Some((text.strip_prefix(prefix)?, radix))).next().unwrap_or((&text, 10));
    i64::from_str_radix(digits, radix).ok()
}

pub(super) fn float(text: &[u8]) -> Option<f64> {
    match text {
        b".inf" | b".Inf" | b".INF" | b"+.inf" | b"+.Inf" | b"+.INF" => Some(f64::INFINITY),
        b"-.inf" | b"-.Inf" | b"-.INF" => Some(f64::NEG_INFINITY),
        b".nan" | b".NaN" | b".NAN" => Some(f64::NAN),
        [b'0'..=b'9' | b'+' | b'-' | b'.', ..] => {
            let decimal = || str::from_utf8(text).ok()?.replace('_', "").parse().ok().filter(|it: &f64| it.is_finite());
            integer(text).map(|whole| whole as f64).or_else(decimal)
        }
        _ => None,
    }
}

fn is_timestamp(text: &[u8]) -> bool {
    let shape: Vec<u8> = text.iter().take(20).map(|&byte| if byte.is_ascii_digit() { b'0' } else { byte }).collect();
    matches!(&shape[..], b"0000-00-00" | b"0000-00-00 00:00:00" | b"0000-00-00 00:00:00.")
        || shape.strip_prefix(b"0000-00-00T00:00:00").is_some_and(|rest| matches!(rest, [b'Z' | b'+' | b'-' | b'.']))
}

/// The tag of a scalar that is written without quotes.
pub(super) fn implied_tag(text: &[u8]) -> &'static str {
    match text {
        b"" | b"~" | b"null" | b"Null" | b"NULL" => "!!null",
        b"true" | b"True" | b"TRUE" | b"false" | b"False" | b"FALSE" => "!!bool",
        [b'0'..=b'9' | b'+' | b'-' | b'.', ..] if integer(text).is_some() => "!!int",
        _ if float(text).is_some() => "!!float",
        [b'0'..=b'9', ..] if is_timestamp(text) => "!!timestamp",
        _ => "!!str",
    }
}

impl Node {
    pub fn scalar(tag: &str, text: impl AsRef<[u8]>) -> Node {
        Node { tag: tag.into(), text: Text::new(text.as_ref()), ..Node::default() }
    }

    pub fn container(kind: Kind) -> Node {
        Node { kind, tag: if kind == Kind::Mapping { "!!map" } else { "!!seq" }.into(), ..Node::default() }
    }

    /// The standard tag that it behaves as, whatever tag of its own it has.
    pub fn class(&self) -> &str {
        match self.kind {
            Kind::Mapping => "!!map",
            Kind::Sequence => "!!seq",
            _ if self.tag.starts_with(b"!!") => str::from_utf8(&self.tag).unwrap_or_default(),
            _ => implied_tag(&self.text),
        }
    }

    pub fn is_null(&self) -> bool {
        self.tag == *"!!null"
    }

    pub fn is_container(&self) -> bool {
        matches!(self.kind, Kind::Mapping | Kind::Sequence)
    }

    pub fn is_true(&self) -> bool {
        let is_yes = || ["y", "yes", "on", "true"].iter().any(|word| self.text.eq_ignore_ascii_case(word.as_bytes()));
        !self.is_null() && (self.tag != *"!!bool" || is_yes())
    }

    pub fn number(&self) -> Option<f64> {
        matches!(self.class(), "!!int" | "!!float").then(|| float(&self.text)).flatten()
    }

    pub fn entries(&self) -> impl Iterator<Item = (Id, Id)> {
        self.children.chunks_exact(2).map(|entry| (entry[0], entry[1]))
    }

    /// The items of a sequence or the values of a mapping.
    pub fn members(&self) -> Result<Ids> {
        let is_mapping = usize::from(self.kind == Kind::Mapping);
        Ok(Ids::collect(self.children.iter().copied().skip(is_mapping).step_by(1 + is_mapping))?)
    }
}

impl Tree<'_> {
    /// Spends the fuel for one step of a recursion.
    pub fn descend(&self) -> Result {
        self.process.check_stack()?;
        Ok(self.process.tick(4)?)
    }

    pub fn add(&mut self, node: Node) -> Result<Id> {
        self.process.tick(4 + node.text.len() / 64)?;
        self.nodes.push(node)?;
        Ok(self.nodes.len() - 1)
    }

    /// A new node that stands where `source` does, for `path`, `parent` and the separators between documents.
    pub fn derive(&mut self, source: Id, node: Node) -> Result<Id> {
        self.add(Node { parent: self[source].parent, origin: self[source].origin, ..node })
    }

    pub fn adopt(&mut self, parent: Id, child: Id) -> Result {
        (self[child].parent, self[child].is_pooled) = (Some((parent, self[parent].children.len())), false);
        Ok(self[parent].children.push(child)?)
    }

    pub fn set_children(&mut self, parent: Id, children: &[Id]) -> Result {
        self.process.tick(children.len())?;
        self[parent].children.clear();
        children.iter().try_for_each(|&child| self.adopt(parent, child))
    }

    pub fn adopt_copies(&mut self, parent: Id, children: &[Id]) -> Result {
        children.iter().try_for_each(|&child| self.copy(child).and_then(|copy| self.adopt(parent, copy)))
    }

    /// A container with copies of `children`, that stands where `source` does.
    pub fn gather(&mut self, source: Id, kind: Kind, children: &[Id]) -> Result<Id> {
        let container = self.derive(source, Node::container(kind))?;
        self.adopt_copies(container, children).map(|()| container)
    }

    /// A copy with other children.
    pub fn copy_with(&mut self, id: Id, children: &[Id]) -> Result<Id> {
        self.descend()?;
        let own = std::mem::take(&mut self[id].children);
        let shell = self[id].clone();
        self[id].children = own;
        let copy = self.add(shell)?;
        self.adopt_copies(copy, children).map(|()| copy)
    }

    pub fn copy(&mut self, id: Id) -> Result<Id> {
        self.copy_with(id, &self[id].children.clone())
    }

    /// The node itself, or what it is an alias of.
    pub fn resolve(&self, mut id: Id) -> Result<Id> {
        while let Kind::Alias(target) = self[id].kind {
            self.process.tick(1)?;
            id = target;
        }
        Ok(id)
    }

    /// The place of a key among a mapping's children.
    pub fn find(&self, mapping: Id, key: &[u8]) -> Result<Option<usize>> {
        self.process.tick(self[mapping].children.len() / 4)?;
        Ok(self[mapping].entries().position(|entry| *self[entry.0].text == *key).map(|index| 2 * index))
    }

    /// Gives `target` the value of `source`. It keeps its anchor, a tag of its own, and what style and comments it can.
    pub fn assign(&mut self, target: Id, source: Id) -> Result {
        if target == source {
            return Ok(());
        }
        let copy = self.copy(source)?;
        let new = std::mem::take(&mut self[copy]);
        let old = &mut self[target];
        if old.style == Style::Plain || old.class() != new.class() || old.is_container() && old.children.is_empty() {
            old.style = new.style;
        }
        if old.tag.starts_with(b"!!") || old.tag.is_empty() {
            old.tag = new.tag;
        }
        (old.kind, old.text) = (new.kind, new.text);
        for (old, new) in old.comments.iter_mut().zip(new.comments).filter(|pair| !pair.1.is_empty()) {
            *old = new;
        }
        self.set_children(target, &new.children)
    }

    /// The mappings that the value of a `<<` key names.
    pub fn merged(&self, key: Id, value: Id) -> Result<Option<Ids>> {
        if self[key].tag != *"!!merge" {
            return Ok(None);
        }
        let value = self.resolve(value)?;
        let mut sources =
            if self[value].kind == Kind::Sequence { self[value].members()? } else { Ids::collect([value])? };
        for source in sources.iter_mut() {
            *source = self.resolve(*source)?;
            if self[*source].kind != Kind::Mapping {
                let tag = self[*source].class();
                return Err(Error::message(format!(
                    "can only use merge anchors with maps (!!map) or sequences (!!seq) of maps, but got {tag}"
                )));
            }
        }
        Ok(Some(sources))
    }

    /// Replaces aliases and merges with copies, and drops the anchors. Every copy is charged, so a bomb meets the budget.
    pub fn explode(&mut self, id: Id) -> Result {
        self.descend()?;
        self[id].anchor = Text::EMPTY;
        if let Kind::Alias(_) = self[id].kind {
            let comments = self[id].comments.clone();
            self.assign(id, self.resolve(id)?)?;
            self[id].comments = comments;
        }
        let children = self[id].children.clone();
        children.iter().try_for_each(|&child| self.explode(child))?;
        if self[id].kind != Kind::Mapping || self[id].entries().all(|entry| self[entry.0].tag != *"!!merge") {
            return Ok(());
        }
        self[id].children.clear();
        let mut keys = Keys::of(id);
        for entry in children.chunks_exact(2) {
            let mut entries = Ids::new();
            match self.merged(entry[0], entry[1])? {
                Some(sources) => {
                    sources.iter().rev().try_for_each(|&it| entries.extend(self[it].children.iter().copied()))?
                }
                None => entries.extend(entry.iter().copied())?,
            }
            for new in entries.chunks_exact(2) {
                match keys.find(self, &self[new[0]].text)? {
                    Some(place) => {
                        (self[id].children[place + 1], self[new[1]].parent) = (new[1], Some((id, place + 1)))
                    }
                    None => new.iter().try_for_each(|&child| self.adopt(id, child))?,
                }
            }
        }
        Ok(())
    }

    /// A node and all below it, parents first.
    pub fn descendants(&self, id: Id, with_keys: bool) -> Result<Ids> {
        let (mut found, mut pending) = (Ids::new(), Ids::collect([id])?);
        while let Some(id) = pending.pop() {
            self.process.tick(2)?;
            found.push(id)?;
            let children = if with_keys { self[id].children.clone() } else { self[id].members()? };
            pending.extend(children.iter().rev().copied())?;
        }
        Ok(found)
    }

    /// Drops the styles, but for the quotes that keep YAML 1.1 from reading a string as a boolean.
    pub fn prettify(&mut self, id: Id) -> Result {
        for &id in self.descendants(id, true)?.iter() {
            let words = ["y", "yes", "n", "no", "on", "off"];
            if !words.iter().any(|word| self[id].text.eq_ignore_ascii_case(word.as_bytes())) {
                self[id].style = Style::Plain;
            }
        }
        Ok(())
    }
}
