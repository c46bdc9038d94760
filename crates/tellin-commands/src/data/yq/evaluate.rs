//! Runs an expression. It maps a list of nodes to a list of nodes, and assignment changes the nodes where they are.

use super::syntax::{Expression, SELF, Term};
use super::tree::{Id, Ids, Kind, Node, Style, Tree, integer};
use crate::frame::*;
use bstr::ByteSlice;
use tellin_kernel::memory::{Counted, Text};

pub(super) struct Evaluator<'a> {
    pub tree: Tree<'a>,
    pub expressions: &'a [Expression<'a>],
    pub files: &'a [&'a [u8]],
    pub variables: Counted<(&'a str, Ids)>,
    /// Whether a key that is absent is made when it is looked up. If not, the lookup has no result.
    pub creates: bool,
}

/// Whether text matches a pattern in which `*` and `?` are wild.
pub(super) fn matches_wildcards(tree: &Tree, text: &[u8], pattern: &[u8]) -> Result<bool> {
    let (mut at, mut place, mut retry) = (0, 0, None);
    while at < text.len() {
        tree.process.tick(1)?;
        match (pattern.get(place), retry) {
            (Some(b'*'), _) => (place, retry) = (place + 1, Some((at, place))),
            (Some(&byte), _) if byte == b'?' || byte == text[at] => (at, place) = (at + 1, place + 1),
            (_, Some((from, star))) => (at, place) = (from + 1, star),
            _ => return Ok(false),
        }
    }
    Ok(pattern[place..].iter().all(|&byte| byte == b'*'))
}

pub(super) fn one(id: Id) -> Result<Ids> {
    Ok(Ids::collect([id])?)
}

impl<'a> Evaluator<'a> {
    pub fn evaluate(&mut self, term: Term, inputs: &[Id]) -> Result<Ids> {
        self.tree.descend()?;
        self.tree.process.tick(inputs.len())?;
        let expressions = self.expressions;
        match expressions[term] {
            Expression::Identity => Ok(Ids::collect(inputs.iter().copied())?),
            Expression::Nothing => Ok(Ids::new()),
            Expression::Literal(tag, ref text) if inputs.is_empty() => one(self.tree.add(Node::scalar(tag, text))?),
            Expression::Literal(tag, ref text) => self.map(inputs, |this, _| this.tree.add(Node::scalar(tag, text))),
            Expression::Template(ref parts) => self.map(inputs, |this, input| this.template(parts, input)),
            Expression::Variable(name) => Ok(self
                .variables
                .iter()
                .rfind(|variable| variable.0 == name)
                .map(|it| it.1.clone())
                .unwrap_or_default()),
            Expression::Key(ref key, is_optional) => {
                let key = Node::scalar("!!str", key);
                self.flat_map(inputs, |this, input| this.look_up(input, &key, is_optional))
            }
            Expression::Index(target, keys, is_optional) => self.index(target, keys, is_optional, inputs),
            Expression::Slice(target, start, end) => self.flat_map(inputs, |this, input| {
                let targets = this.evaluate(target, &[input])?;
                this.map(&targets, |this, target| this.slice(target, start, end, input))
            }),
            Expression::Collect(inner) => self.by_group(inputs, |this, group| {
                let creates = this.creates && !this.are_pooled(group);
                let items =
                    this.with_creation(creates, |this| this.flat_map(group, |this, it| this.evaluate(inner, &[it])))?;
                let list = this.fresh(group, Node::container(Kind::Sequence))?;
                this.tree.adopt_copies(list, &items).and_then(|()| one(list))
            }),
            Expression::Object(entries) => self.by_group(inputs, |this, group| this.object(entries, group)),
            Expression::Call(name, ref arguments) => self.call(name, arguments, inputs),
            Expression::Binary(operator, left, right) => self.binary(operator, left, right, inputs),
            Expression::SetProperty(name, target, value, is_relative) => {
                let fixed = if is_relative { None } else { self.read(value, inputs)?.first().copied() };
                for &target in self.evaluate(target, inputs)?.iter() {
                    let value = if is_relative { self.read(value, &[target])?.first().copied() } else { fixed };
                    self.set_property(
                        target,
                        name,
                        value.map(|value| self.tree[value].text.clone()).unwrap_or_default(),
                    )?;
                }
                self.evaluate(SELF, inputs)
            }
        }
    }

    pub fn with_creation<T>(&mut self, creates: bool, inner: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.creates, creates);
        let result = inner(self);
        self.creates = outer;
        result
    }

    /// Evaluates without making the keys that are absent.
    pub fn read(&mut self, term: Term, inputs: &[Id]) -> Result<Ids> {
        self.with_creation(false, |this| this.evaluate(term, inputs))
    }

    pub fn flat_map(&mut self, inputs: &[Id], mut each: impl FnMut(&mut Self, Id) -> Result<Ids>) -> Result<Ids> {
        let mut results = Ids::new();
        for &input in inputs {
            self.tree.process.tick(2)?;
            results.take_from(&mut each(self, input)?, 0)?;
        }
        Ok(results)
    }

    pub fn map(&mut self, inputs: &[Id], mut each: impl FnMut(&mut Self, Id) -> Result<Id>) -> Result<Ids> {
        self.flat_map(inputs, |this, input| one(each(this, input)?))
    }

    fn are_pooled(&self, inputs: &[Id]) -> bool {
        inputs.iter().all(|&input| self.tree[input].is_pooled)
    }

    /// Takes the inputs one at a time, unless they are the documents of `eval-all`, or there are none.
    pub fn by_group(&mut self, inputs: &[Id], mut each: impl FnMut(&mut Self, &[Id]) -> Result<Ids>) -> Result<Ids> {
        if self.are_pooled(inputs) {
            each(self, inputs)
        } else {
            self.flat_map(inputs, |this, input| each(this, &[input]))
        }
    }

    /// A node without a parent, in the document of the first input.
    fn fresh(&mut self, inputs: &[Id], node: Node) -> Result<Id> {
        self.tree.add(Node { origin: inputs.first().map(|&input| self.tree[input].origin).unwrap_or_default(), ..node })
    }

    fn template(&mut self, parts: &[Term], input: Id) -> Result<Id> {
        let mut text = Text::EMPTY;
        for &part in parts {
            if let Some(&value) = self.evaluate(part, &[input])?.first() {
                text.append(&self.text_of(value)?)?;
            }
        }
        self.tree.derive(input, Node::scalar("!!str", text))
    }

    /// One object for each choice among the results of the keys and values.
    fn object(&mut self, mut entries: Term, inputs: &[Id]) -> Result<Ids> {
        let mut objects = one(self.fresh(inputs, Node::container(Kind::Mapping))?)?;
        let mut is_last = matches!(self.expressions[entries], Expression::Nothing);
        while !is_last {
            let mut entry = entries;
            match self.expressions[entries] {
                Expression::Binary(",", first, rest) => (entry, entries) = (first, rest),
                _ => is_last = true,
            }
            let Expression::Binary(":", key, value) = self.expressions[entry] else {
                return Err(Error::message(
                    "CollectObject: mismatching node sizes; are you creating a map with mismatching key value pairs?",
                ));
            };
            let (keys, values) = (self.evaluate(key, inputs)?, self.evaluate(value, inputs)?);
            let is_single = keys.len() == 1 && values.len() == 1;
            objects = self.flat_map(&objects, |this, object| {
                this.flat_map(&keys, |this, key| {
                    this.map(&values, |this, value| {
                        let object = if is_single { object } else { this.tree.copy(object)? };
                        this.put(object, key, value).map(|()| object)
                    })
                })
            })?;
        }
        Ok(objects)
    }

    /// Sets a key of a mapping to a copy of `value`.
    pub fn put(&mut self, mapping: Id, key: Id, value: Id) -> Result {
        self.put_at(mapping, self.tree.find(mapping, &self.tree[key].text)?, key, value)
    }

    /// The same, where `place` is that of the key if the mapping has it.
    pub fn put_at(&mut self, mapping: Id, place: Option<usize>, key: Id, value: Id) -> Result {
        let Some(place) = place else {
            return self.tree.adopt_copies(mapping, &[key, value]);
        };
        let copy = self.tree.copy(value)?;
        (self.tree[mapping].children[place + 1], self.tree[copy].parent) = (copy, Some((mapping, place + 1)));
        Ok(())
    }

    fn index(&mut self, target: Term, keys: Term, is_optional: bool, inputs: &[Id]) -> Result<Ids> {
        if matches!(self.expressions[keys], Expression::Nothing) {
            let targets = self.evaluate(target, inputs)?;
            return self.flat_map(&targets, |this, target| {
                let target = this.tree.resolve(target)?;
                if this.tree[target].is_null() && this.creates {
                    this.become_container(target, Kind::Sequence);
                }
                this.tree[target].members()
            });
        }
        self.by_group(inputs, |this, group| {
            let (targets, keys) = (this.evaluate(target, group)?, this.read(keys, &group[..group.len().min(1)])?);
            this.flat_map(&targets, |this, target| {
                this.flat_map(&keys, |this, key| this.look_up(target, &this.tree[key].clone(), is_optional))
            })
        })
    }

    fn become_container(&mut self, id: Id, kind: Kind) {
        let node = &mut self.tree[id];
        (node.kind, node.tag, node.text) = (kind, Node::container(kind).tag, Text::EMPTY);
    }

    /// Adds the entries whose keys match. A later one takes the place of an earlier, merged or not, as in yq.
    fn search(&self, mapping: Id, pattern: &[u8], found: &mut Counted<(Id, Id)>) -> Result {
        self.tree.descend()?;
        for (key, value) in self.tree[mapping].entries() {
            if let Some(sources) = self.tree.merged(key, value)?.filter(|_| pattern != b"<<") {
                sources.iter().try_for_each(|&source| self.search(source, pattern, found))?;
            } else if matches_wildcards(&self.tree, &self.tree[key].text, pattern)? {
                self.tree.process.tick(found.len() / 4)?;
                match found.iter_mut().find(|earlier| self.tree[earlier.0].text == self.tree[key].text) {
                    Some(earlier) => earlier.1 = value,
                    None => found.push((key, value))?,
                }
            }
        }
        Ok(())
    }

    pub fn look_up(&mut self, target: Id, key: &Node, is_optional: bool) -> Result<Ids> {
        let target = self.tree.resolve(target)?;
        if self.tree[target].is_null() && self.creates {
            self.become_container(target, if key.class() == "!!int" { Kind::Sequence } else { Kind::Mapping });
        }
        let null = Node { origin: self.tree[target].origin, ..Node::scalar("!!null", "null") };
        let length = self.tree[target].children.len();
        let (added, place) = match (self.tree[target].kind, integer(&key.text)) {
            (Kind::Mapping, _) => {
                let mut found = Counted::new();
                self.search(target, &key.text, &mut found)?;
                if !found.is_empty() || !self.creates {
                    return Ok(Ids::collect(found.iter().map(|entry| entry.1))?);
                }
                let key = self.tree.add(Node { origin: null.origin, ..Node::scalar(key.class(), &key.text) })?;
                self.tree.adopt(target, key)?;
                (1, length + 1)
            }
            (Kind::Sequence, Some(index)) => {
                let place = usize::try_from(if index < 0 { index + length as i64 } else { index });
                let place = place
                    .map_err(|_| Error::message(format!("index [{index}] out of range, array size is {length}")))?;
                if place >= length && !self.creates {
                    return one(self.tree.add(null)?);
                }
                ((place + 1).saturating_sub(length), place)
            }
            (Kind::Sequence, None) if !is_optional => {
                let key = key.text.as_bstr();
                return Err(Error::message(format!(
                    "cannot index array with '{key}' (strconv.ParseInt: parsing \"{key}\": invalid syntax)"
                )));
            }
            _ => return Ok(Ids::new()),
        };
        if length == 0 {
            self.tree[target].style = Style::Plain;
        }
        for _ in 0..added {
            let null = self.tree.add(null.clone())?;
            self.tree.adopt(target, null)?;
        }
        one(self.tree[target].children[place])
    }

    fn slice(&mut self, target: Id, start: Term, end: Term, input: Id) -> Result<Id> {
        let target = self.tree.resolve(target)?;
        let node = self.tree[target].clone();
        let length = if node.is_container() { node.children.len() } else { node.text.chars().count() };
        let mut bound = |term, default| -> Result<usize> {
            let Some(&bound) = self.read(term, &[input])?.first() else { return Ok(default) };
            let bound = integer(&self.tree[bound].text)
                .ok_or_else(|| Error::message("the bounds of a slice must be integers"))?;
            Ok(if bound < 0 { bound + length as i64 } else { bound }.clamp(0, length as i64) as usize)
        };
        let start = bound(start, 0)?;
        let end = bound(end, length)?.max(start);
        if node.class() != "!!str" {
            return self.tree.gather(target, Kind::Sequence, node.children.get(start..end).unwrap_or_default());
        }
        self.tree.derive(target, Node::scalar("!!str", node.text.chars().take(end).skip(start).collect::<String>()))
    }
}
