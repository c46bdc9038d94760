//! The named operators: which there are, and those that select, reshape and describe nodes.

use super::evaluate::{Evaluator, one};
use super::keys::Keys;
use super::syntax::{SELF, Term};
use super::tree::{FOOT, HEAD, Id, Ids, Kind, LINE, Node, Style, integer};
use crate::frame::*;
use bstr::ByteSlice;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use tellin_jq::value::sort_by;
use tellin_kernel::memory::{Charge, Counted, Text};

/// The operators, without underscores and in lower case, since `sort_keys` may also be written `sortKeys`.
const SUPPORTED: &str = "alias all allc anchor any anyc asciidowncase asciiupcase capture contains del delpaths \
    di documentindex downcase env envsubst error explode fi fileindex filename filter first flatten footcomment \
    fromentries fromjson fromyaml groupby has headcomment iskey join key keys kind length line linecomment load loadstr \
    map mapvalues match max min not now omit parent path pick reverse root select setpath sort sortby sortkeys split \
    splitdoc strenv strload style sub tag test tocsv toentries tojson tonumber toprops tostring totsv toyaml trim type \
    unique uniqueby upcase with withentries @base64 @base64d @csv @json @jsond @props @sh @tsv @uri @urid @yaml @yamld";
const UNSUPPORTED: &str = "arraytomap column eval formatdatetime fromcsv fromprops fromtsv fromunix fromxml loadbase64 \
    loadprops loadxml parents pivot shuffle system tounix toxml tz withdtf xmlload @csvd @propsd @tsvd @xml @xmld";

const STYLES: [(&str, Style); 7] = [
    ("", Style::Plain),
    ("single", Style::Single),
    ("double", Style::Double),
    ("literal", Style::Literal),
    ("folded", Style::Folded),
    ("flow", Style::Flow),
    ("tagged", Style::Tagged),
];

fn normal_name(name: &str) -> String {
    name.replace('_', "").to_ascii_lowercase()
}

pub(super) fn knows(word: &str) -> Result<bool> {
    let name = normal_name(word);
    if UNSUPPORTED.split(' ').any(|known| known == name) {
        return Err(Error::unsupported(format!("the operator {word}")));
    }
    Ok(SUPPORTED.split(' ').any(|known| known == name))
}

fn comment_place(name: &str) -> Option<usize> {
    [("headcomment", HEAD), ("linecomment", LINE), ("footcomment", FOOT)].iter().find(|it| it.0 == name).map(|it| it.1)
}

impl Evaluator<'_> {
    pub fn call(&mut self, written: &str, arguments: &[Term], inputs: &[Id]) -> Result<Ids> {
        let name = normal_name(written);
        match (name.as_str(), arguments) {
            ("del", &[doomed]) => {
                let doomed = self.read(doomed, inputs)?;
                self.delete(&doomed)?;
                Ok(Ids::collect(
                    inputs.iter().copied().filter(|&it| self.tree[it].parent.is_some() || !doomed.contains(&it)),
                )?)
            }
            ("with", &[target, update]) => {
                for &target in self.evaluate(target, inputs)?.iter() {
                    self.evaluate(update, &[target])?;
                }
                self.evaluate(SELF, inputs)
            }
            ("splitdoc", []) => {
                inputs.iter().enumerate().for_each(|(index, &input)| self.tree[input].origin.document = index);
                self.evaluate(SELF, inputs)
            }
            ("env" | "strenv", &[variable]) => self.environment(variable, name == "env").and_then(one),
            _ => self.flat_map(inputs, |this, input| this.select(&name, arguments, input)),
        }
    }

    fn holds(&mut self, condition: Term, input: Id) -> Result<bool> {
        Ok(self.read(condition, &[input])?.iter().any(|&result| self.tree[result].is_true()))
    }

    fn filter(&mut self, items: &[Id], condition: Term) -> Result<Ids> {
        self.flat_map(items, |this, item| Ok(Ids::collect(this.holds(condition, item)?.then_some(item))?))
    }

    /// The first result of an argument.
    pub fn argument(&mut self, term: Term, input: Id) -> Result<Node> {
        Ok(self.read(term, &[input])?.first().map_or_else(|| Node::scalar("!!null", ""), |&id| self.tree[id].clone()))
    }

    /// The operators that give nodes which already exist, or may give none.
    fn select(&mut self, name: &str, arguments: &[Term], input: Id) -> Result<Ids> {
        let ancestors = std::iter::successors(Some(input), |&id| Some(self.tree[id].parent?.0));
        let found = match (name, arguments) {
            (".." | "...", []) => return self.tree.descendants(input, name == "..."),
            ("select", &[condition]) => return self.filter(&[input], condition),
            ("match" | "capture", [_] | [_, _]) => return self.find_matches(input, arguments, name == "capture"),
            ("root", []) => ancestors.last(),
            ("parent", []) => self.tree[input].parent.map(|parent| parent.0),
            ("parent", &[levels]) => {
                let ancestors = Ids::collect(ancestors)?;
                let levels = integer(&self.argument(levels, input)?.text).unwrap_or_default();
                ancestors.get(if levels < 0 { levels + ancestors.len() as i64 } else { levels } as usize).copied()
            }
            ("key", []) => self.key_of(input)?,
            ("first", []) => self.tree[input].children.first().copied(),
            ("first", &[condition]) => self.filter(&self.tree[input].members()?, condition)?.first().copied(),
            ("min" | "max", []) => {
                let operator = if name == "min" { "<" } else { ">" };
                self.tree[input].members()?.iter().try_fold(None, |best: Option<Id>, &item| {
                    Ok::<_, Error>(if best.map_or(Ok(true), |best| self.relate(operator, item, best))? {
                        Some(item)
                    } else {
                        best
                    })
                })?
            }
            ("split" | "fromentries" | "toentries" | "withentries", _) if self.tree[input].is_null() => None,
            _ => Some(self.change(name, arguments, input)?),
        };
        Ok(Ids::collect(found)?)
    }

    /// The operators that change their input, or what it holds, and give it back.
    fn change(&mut self, name: &str, arguments: &[Term], input: Id) -> Result<Id> {
        match (name, arguments) {
            ("explode", &[targets]) => {
                self.evaluate(targets, &[input])?.iter().try_for_each(|&it| self.tree.explode(it))?
            }
            ("sortkeys", &[targets]) => {
                for &target in self.read(targets, &[input])?.iter() {
                    if self.tree[target].kind == Kind::Mapping {
                        let mut entries = Counted::collect(self.tree[target].entries())?;
                        entries.sort_by(|left, right| self.tree[left.0].text.cmp(&self.tree[right.0].text));
                        self.tree.set_children(target, &Ids::collect(entries.iter().flat_map(|it| [it.0, it.1]))?)?;
                    }
                }
            }
            ("mapvalues", &[update]) => {
                self.tree[input]
                    .members()?
                    .iter()
                    .try_for_each(|&member| self.binary("|=", SELF, update, &[member]).map(drop))?;
            }
            ("setpath", &[path, value]) => {
                let (path, value) = (self.argument(path, input)?, self.read(value, &[input])?);
                let &[value] = &value[..] else { return Err(Error::message("SETPATH: expected single value on RHS")) };
                self.with_creation(true, |this| this.follow(input, &path))?
                    .iter()
                    .try_for_each(|&it| self.tree.assign(it, value))?;
            }
            ("delpaths", &[paths]) => {
                for &path in self.argument(paths, input)?.children.iter() {
                    let doomed = self.with_creation(false, |this| this.follow(input, &this.tree[path].clone()))?;
                    self.delete(&doomed)?;
                }
            }
            _ => return self.reshape(name, arguments, input),
        }
        Ok(input)
    }

    fn follow(&mut self, root: Id, path: &Node) -> Result<Ids> {
        if path.kind != Kind::Sequence {
            return Err(Error::message(format!("expected path array, but got {} instead", path.class())));
        }
        path.children.iter().try_fold(one(root)?, |targets, &key| {
            self.flat_map(&targets, |this, target| this.look_up(target, &this.tree[key].clone(), false))
        })
    }

    fn delete(&mut self, doomed: &[Id]) -> Result {
        let is_attached =
            |&(id, (parent, place)): &(Id, (Id, usize))| self.tree[parent].children.get(place) == Some(&id);
        let places = doomed.iter().filter_map(|&id| Some((id, self.tree[id].parent?))).filter(is_attached);
        let mut places = Counted::collect(places.map(|found| found.1))?;
        places.sort_unstable();
        for siblings in places.chunk_by(|left, right| left.0 == right.0) {
            let parent = siblings[0].0;
            let width = 1 + usize::from(self.tree[parent].kind == Kind::Mapping);
            let is_kept = |place: usize| siblings.binary_search_by_key(&(place / width), |it| it.1 / width).is_err();
            let kept = self.tree[parent].children.iter().enumerate().filter(|child| is_kept(child.0));
            let kept = Ids::collect(kept.map(|child| *child.1))?;
            self.tree.set_children(parent, &kept)?;
        }
        Ok(())
    }

    fn key_of(&mut self, id: Id) -> Result<Option<Id>> {
        let Some((parent, place)) = self.tree[id].parent else { return Ok(None) };
        match self.tree[parent].kind {
            Kind::Mapping => Ok(self.tree[parent].children.get(place & !1).copied()),
            _ => self.tree.derive(id, Node::scalar("!!int", Text::number(place))).map(Some),
        }
    }

    fn path(&mut self, mut id: Id) -> Result<Ids> {
        let mut keys = Ids::new();
        while let Some((key, (parent, _))) = self.key_of(id)?.zip(self.tree[id].parent) {
            keys.push(self.tree.add(Node::scalar(self.tree[key].class(), &self.tree[key].text))?)?;
            id = parent;
        }
        keys.reverse();
        Ok(keys)
    }

    pub fn dotted_path(&mut self, id: Id) -> Result<String> {
        let keys = self.path(id)?;
        let steps = keys.iter().map(|&key| match &self.tree[key] {
            key if key.class() == "!!int" => format!("[{}]", key.text.as_bstr()),
            key => format!(".{}", key.text.as_bstr()),
        });
        Ok(steps.collect::<String>().trim_start_matches('.').to_owned())
    }

    fn keys(&mut self, input: Id) -> Result<Ids> {
        if !self.tree[input].is_container() {
            let tag = self.tree[input].class();
            return Err(Error::message(format!("cannot get keys of {tag}, keys only works for maps and arrays")));
        }
        self.flat_map(&self.tree[input].members()?, |this, member| Ok(Ids::collect(this.key_of(member)?)?))
    }

    fn entries(&mut self, input: Id) -> Result<Ids> {
        let (keys, values) = (self.keys(input)?, self.tree[input].members()?);
        let names = [self.tree.add(Node::scalar("!!str", "key"))?, self.tree.add(Node::scalar("!!str", "value"))?];
        let mut values = values.iter();
        self.map(&keys, |this, key| {
            this.tree.gather(input, Kind::Mapping, &[names[0], key, names[1], *values.next().unwrap_or(&key)])
        })
    }

    fn mapping_of_entries(&mut self, input: Id, entries: &[Id]) -> Result<Id> {
        let children = self.flat_map(entries, |this, entry| {
            let field = |name: &str| match this.tree.find(entry, name.as_bytes())? {
                Some(place) if this.tree[entry].kind == Kind::Mapping => Ok(this.tree[entry].children[place + 1]),
                _ => Err(Error::message(format!("expected to find one '{name}' entry but found 0"))),
            };
            Ok(Ids::collect([field("key")?, field("value")?])?)
        })?;
        let mapping = self.tree.gather(input, Kind::Mapping, &children)?;
        self.tree[mapping].preamble = self.tree[input].preamble.clone();
        Ok(mapping)
    }

    /// The operators that make a container from a container.
    fn reshape(&mut self, name: &str, arguments: &[Term], input: Id) -> Result<Id> {
        let is_sequence = self.tree[input].kind == Kind::Sequence;
        let needs_sequence = matches!(name, "reverse" | "unique" | "uniqueby" | "groupby" | "flatten" | "fromentries");
        if needs_sequence && !is_sequence
            || matches!(name, "sort" | "sortby" | "pick") && !self.tree[input].is_container()
        {
            let (path, tag) = (self.dotted_path(input)?, self.tree[input].class());
            return Err(Error::message(format!("node at path [{path}] is not an array (it's a {tag})")));
        }
        let key = arguments.first().copied().unwrap_or(SELF);
        let members = |this: &Self| this.tree[this.tree.resolve(input)?].members();
        let (items, keeps_looks) = match (name, arguments.len()) {
            ("keys", 0) => (self.keys(input)?, false),
            ("path", 0) => (self.path(input)?, false),
            ("toentries", 0) => (self.entries(input)?, false),
            ("fromentries", 0) => return self.mapping_of_entries(input, &members(self)?),
            ("withentries", 1) => {
                let entries = self.entries(input)?;
                let changed = self.flat_map(&entries, |this, entry| this.evaluate(key, &[entry]))?;
                return self.mapping_of_entries(input, &changed);
            }
            ("map", 1) => (self.flat_map(&members(self)?, |this, item| this.evaluate(key, &[item]))?, is_sequence),
            ("filter", 1) => (self.filter(&members(self)?, key)?, is_sequence),
            ("reverse", 0) => (Ids::collect(members(self)?.iter().rev().copied())?, true),
            ("sort", 0) | ("sortby", 1) => (self.sorted(input, key)?, true),
            ("unique", 0) | ("uniqueby", 1) => {
                (Ids::collect(self.groups(input, key)?.iter().map(|group| group[0]))?, true)
            }
            ("groupby", 1) => {
                let mut lists = Ids::new();
                for group in self.groups(input, key)?.iter() {
                    lists.push(self.tree.gather(input, Kind::Sequence, group)?)?;
                }
                (lists, false)
            }
            ("flatten", 0) => (self.flatten(input, -1)?, true),
            ("flatten", 1) => {
                let depth = integer(&self.argument(key, input)?.text)
                    .ok_or_else(|| Error::message("the depth must be an integer"))?;
                (self.flatten(input, depth)?, true)
            }
            ("pick" | "omit", 1) => (self.pick(input, key, name == "pick")?, true),
            _ => return self.describe(name, arguments, input),
        };
        if keeps_looks { self.tree.copy_with(input, &items) } else { self.tree.gather(input, Kind::Sequence, &items) }
    }

    fn flatten(&mut self, input: Id, depth: i64) -> Result<Ids> {
        self.tree.descend()?;
        self.flat_map(&self.tree[input].members()?, |this, item| match this.tree[item].kind {
            Kind::Sequence if depth != 0 => this.flatten(item, depth.saturating_sub(1)),
            _ => one(item),
        })
    }

    fn pick(&mut self, input: Id, keys: Term, keeps: bool) -> Result<Ids> {
        let (keys, children) = (self.argument(keys, input)?, self.tree[input].children.clone());
        let width = 1 + usize::from(self.tree[input].kind == Kind::Mapping);
        let places = self.flat_map(&keys.children, |this, key| {
            let key = &this.tree[key].text;
            let place = if width == 2 { this.tree.find(input, key)? } else { integer(key).map(|index| index as usize) };
            Ok(Ids::collect(place.filter(|&place| place < children.len()))?)
        })?;
        self.tree.process.tick(places.len() * children.len() / 16)?;
        let others = (0..children.len()).step_by(width).filter(|place| !places.contains(place));
        let places = if keeps { places.clone() } else { Ids::collect(others)? };
        Ok(Ids::collect(places.iter().flat_map(|&place| children[place..place + width].iter().copied()))?)
    }

    fn sorted(&mut self, input: Id, key: Term) -> Result<Ids> {
        let (members, mut keys) = (self.tree[input].members()?, Counted::new());
        for &member in members.iter() {
            keys.push(self.read(key, &[member])?)?;
        }
        let mut order = Ids::collect(0..members.len())?;
        sort_by(&mut order, |left, right| {
            let mut pairs = keys[left].iter().zip(keys[right].iter());
            let order =
                pairs.try_fold(
                    Ordering::Equal,
                    |order, it| if order.is_eq() { self.order(*it.0, *it.1) } else { Ok(order) },
                );
            order.map(|order| order.then(keys[left].len().cmp(&keys[right].len())))
        })?;
        let (children, width) = (&self.tree[input].children, 1 + usize::from(self.tree[input].kind == Kind::Mapping));
        Ok(Ids::collect(order.iter().flat_map(|&index| children[index * width..][..width].iter().copied()))?)
    }

    /// The items by their keys, in the order in which the keys first appear.
    fn groups(&mut self, input: Id, key: Term) -> Result<Counted<Ids>> {
        let (mut groups, mut places) = (Counted::<Ids>::new(), BTreeMap::new());
        let items = self.tree[input].members()?;
        let _places = Charge::new(items.len() * 64)?;
        for &item in items.iter() {
            let key = self.read(key, &[item])?.first().map_or(Ok("null".into()), |&key| self.text_of(key))?;
            let place = *places.entry(key).or_insert(groups.len());
            if place == groups.len() {
                groups.push(Ids::new())?;
            }
            groups[place].push(item)?;
        }
        Ok(groups)
    }

    fn contains(&self, whole: Id, part: Id) -> Result<bool> {
        self.tree.descend()?;
        let (outer, inner) = (&self.tree[whole], &self.tree[part]);
        self.tree.process.tick(outer.text.len() / 64 + inner.text.len() / 16)?;
        let mut keys = Keys::of(whole);
        let any = |items: &[Id], part| {
            items.iter().try_fold(false, |found, &it| Ok::<_, Error>(found || self.contains(it, part)?))
        };
        match (outer.kind, inner.kind) {
            (Kind::Mapping, Kind::Mapping) => inner.entries().try_fold(true, |all, (key, value)| {
                let place = keys.find(&self.tree, &self.tree[key].text)?;
                Ok(all && place.map_or(Ok(false), |place| self.contains(outer.children[place + 1], value))?)
            }),
            (Kind::Sequence, Kind::Sequence) => {
                inner.children.iter().try_fold(true, |all, &it| Ok(all && any(&outer.children, it)?))
            }
            (Kind::Sequence, _) => any(&outer.children, part),
            _ if outer.class() == "!!str" && inner.class() == "!!str" => Ok(outer.text.contains_str(&inner.text)),
            _ => self.are_alike(whole, part),
        }
    }

    /// The operators that answer yes or no.
    fn test(&mut self, name: &str, arguments: &[Term], input: Id) -> Result<Option<bool>> {
        Ok(Some(match (name, arguments) {
            ("not", []) => !self.tree[input].is_true(),
            ("iskey", []) => {
                self.tree[input].parent.is_some_and(|it| self.tree[it.0].kind == Kind::Mapping && it.1 % 2 == 0)
            }
            ("has", &[key]) => {
                let key = self.argument(key, input)?.text;
                match self.tree[input].kind {
                    Kind::Mapping => self.tree.find(input, &key)?.is_some(),
                    _ => integer(&key).is_some_and(|index| index < self.tree[input].children.len() as i64),
                }
            }
            ("contains", &[part]) => match self.read(part, &[input])?.first() {
                Some(&part) if self.tree[part].kind != self.tree[input].kind => {
                    let (part, whole) = (self.tree[part].class(), self.tree[input].class());
                    return Err(Error::message(format!("{part} cannot check contained in {whole}")));
                }
                part => part.map_or(Ok(false), |&part| self.contains(input, part))?,
            },
            ("any" | "all", []) | ("anyc" | "allc", [_]) => {
                if self.tree[input].kind != Kind::Sequence {
                    return Err(Error::message(format!(
                        "{} only supports arrays, was {}",
                        &name[..3],
                        self.tree[input].class()
                    )));
                }
                let items = self.tree[input].members()?;
                let count = self.filter(&items, arguments.first().copied().unwrap_or(SELF))?.len();
                if name.starts_with("any") { count > 0 } else { count == items.len() }
            }
            _ => return Ok(None),
        }))
    }

    /// The operators that tell a fact about a node.
    fn describe(&mut self, name: &str, arguments: &[Term], input: Id) -> Result<Id> {
        if let Some(truth) = self.test(name, arguments, input)? {
            return self.boolean(Some(input), truth);
        }
        let (node, count) = (&self.tree[input], |count: usize| Node::scalar("!!int", Text::number(count)));
        let text = |text: &[u8]| Node::scalar("!!str", text);
        let fact = match name {
            _ if !arguments.is_empty() => return self.convert(name, arguments, input),
            "length" if node.is_null() => count(0),
            "length" if node.is_container() => count(node.children.len() >> usize::from(node.kind == Kind::Mapping)),
            "length" => count(node.text.len()),
            "di" | "documentindex" => count(node.origin.document),
            "fi" | "fileindex" => count(node.origin.file),
            "line" => count(node.origin.line),
            "filename" => text(self.files.get(node.origin.file).copied().unwrap_or_default()),
            "tag" | "type" => text(&node.tag),
            "anchor" => text(&node.anchor),
            "alias" => text(&node.text),
            "style" => text(STYLES.iter().find(|style| style.1 == node.style).map_or("", |style| style.0).as_bytes()),
            "kind" => text(match node.kind {
                Kind::Scalar => b"scalar",
                Kind::Sequence => b"seq",
                Kind::Mapping => b"map",
                Kind::Alias(_) => b"alias",
            }),
            _ if let Some(place) = comment_place(name) => {
                let comment =
                    if place == HEAD && !node.preamble.is_empty() { &node.preamble } else { &node.comments[place] };
                let lines = comment.lines().filter(|&line| line != b"---");
                text(&bstr::join("\n", lines.map(|line| line.strip_prefix(b"# ").unwrap_or(line))))
            }
            _ => return self.convert(name, arguments, input),
        };
        self.tree.derive(input, fact)
    }

    pub fn set_property(&mut self, target: Id, name: &str, value: Text) -> Result {
        let name = normal_name(name);
        match name.as_str() {
            "tag" | "type" => self.tree[target].tag = value,
            "anchor" => self.tree[target].anchor = value,
            "alias" if value.is_empty() => {}
            "alias" => {
                self.tree.process.tick(self.tree.nodes.len() / 4)?;
                let anchored = self.tree.nodes.iter().position(|node| node.anchor == value).filter(|&it| it != target);
                let anchored = anchored.ok_or_else(|| Error::unsupported("an alias of an anchor that is not set"))?;
                let node = &mut self.tree[target];
                (node.kind, node.text, node.children) = (Kind::Alias(anchored), value, Ids::new());
            }
            "style" => {
                let style = STYLES.iter().find(|style| value == *style.0);
                self.tree[target].style =
                    style.ok_or_else(|| Error::message([b"unknown style ", &value[..]].concat()))?.1;
            }
            _ => {
                let node = &mut self.tree[target];
                for place in comment_place(&name).map_or(HEAD..=FOOT, |place| place..=place) {
                    node.comments[place] = value.clone();
                    if place == HEAD {
                        node.preamble = Text::EMPTY;
                    }
                }
            }
        }
        Ok(())
    }
}
