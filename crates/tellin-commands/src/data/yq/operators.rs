//! The operators that stand between two expressions.

use super::evaluate::{Evaluator, matches_wildcards, one};
use super::formats::format_float;
use super::keys::Keys;
use super::syntax::{Expression, SELF, Term};
use super::tree::{Id, Ids, Kind, Node, Style, implied_tag, integer};
use crate::frame::*;
use bstr::ByteSlice;
use std::cmp::Ordering;
use tellin_kernel::memory::Buffer;

/// One side of an operator, which may have had no result.
type Side = Option<Id>;

impl<'a> Evaluator<'a> {
    pub fn binary(&mut self, operator: &str, left: Term, right: Term, inputs: &[Id]) -> Result<Ids> {
        match (operator, &self.expressions[left]) {
            ("|", &Expression::Binary(binder @ ("as" | "ref"), source, variable)) => {
                return self.bind(source, variable, binder == "as", right, inputs);
            }
            ("|", _) => return self.evaluate(left, inputs).and_then(|middle| self.evaluate(right, &middle)),
            (",", _) => {
                let mut results = self.evaluate(left, inputs)?;
                results.take_from(&mut self.evaluate(right, inputs)?, 0)?;
                return Ok(results);
            }
            ("ireduce", &Expression::Binary("as", source, variable)) => {
                return self.reduce(source, variable, right, inputs);
            }
            ("as" | "ref", _) => return Err(Error::message("must use variable with a pipe, e.g. `exp as $x | ...`")),
            ("ireduce" | ";" | ":", _) => return Err(Error::message("bad expression, please check expression syntax")),
            ("=", _) => {
                self.evaluate(left, inputs)?;
                self.with_creation(false, |this| {
                    this.cross(
                        left,
                        right,
                        inputs,
                        |_, _| Ok(None),
                        |this, target, value| {
                            target
                                .zip(value)
                                .map_or(Ok(()), |(target, value)| this.tree.assign(target, value))
                                .map(|()| None)
                        },
                    )
                })?;
            }
            ("|=", _) => {
                for &target in self.evaluate(left, inputs)?.iter().rev() {
                    if let Some(&value) = self.evaluate(right, &[target])?.first() {
                        self.tree.assign(target, value)?;
                    }
                }
            }
            _ if matches!(operator.as_bytes(), [b'+' | b'-' | b'*', b'=', ..]) => {
                for &input in inputs {
                    self.update(&operator.replace('=', ""), left, right, input)?;
                }
            }
            _ => return self.combine(operator, left, right, inputs),
        }
        self.evaluate(SELF, inputs)
    }

    fn update(&mut self, operator: &str, left: Term, right: Term, input: Id) -> Result {
        for &target in self.evaluate(left, &[input])?.iter() {
            if let Some(&value) = self.read(right, &[input])?.last() {
                let result = self.calculate(operator, target, value)?;
                self.tree.assign(target, result)?;
            }
        }
        Ok(())
    }

    fn with_variable(&mut self, variable: Term, values: Ids, body: Term, inputs: &[Id]) -> Result<Ids> {
        let Expression::Variable(name) = self.expressions[variable] else {
            return Err(Error::message("RHS of 'as' operator must be a variable name e.g. $foo"));
        };
        self.variables.push((name, values))?;
        let results = self.evaluate(body, inputs);
        self.variables.pop();
        results
    }

    fn bind(&mut self, source: Term, variable: Term, copies: bool, body: Term, inputs: &[Id]) -> Result<Ids> {
        self.by_group(inputs, |this, group| {
            let values = this.read(source, group)?;
            if values.is_empty() {
                return this.with_variable(variable, values, body, group);
            }
            this.flat_map(&values, |this, value| {
                let value = if copies { this.tree.copy(value)? } else { value };
                this.with_variable(variable, one(value)?, body, group)
            })
        })
    }

    fn reduce(&mut self, source: Term, variable: Term, block: Term, inputs: &[Id]) -> Result<Ids> {
        let Expression::Binary(";", start, step) = self.expressions[block] else {
            return Err(Error::message("reduce must be given a block"));
        };
        let (items, start) = (self.evaluate(source, inputs)?, self.evaluate(start, inputs)?);
        items.iter().try_fold(start, |state, &item| self.with_variable(variable, one(item)?, step, &state))
    }

    /// Calls `pair` with each result of the left and each of the right, unless `settle` decides from the left alone.
    fn cross(
        &mut self,
        left: Term,
        right: Term,
        inputs: &[Id],
        settle: impl Fn(&mut Self, Side) -> Result<Side>,
        pair: impl Fn(&mut Self, Side, Side) -> Result<Side>,
    ) -> Result<Ids> {
        let sides = |ids: Ids| (0..ids.len().max(1)).map(move |index| ids.get(index).copied());
        self.by_group(inputs, |this, group| {
            let mut results = Ids::new();
            for left in sides(this.evaluate(left, group)?) {
                if let Some(result) = settle(this, left)? {
                    results.push(result)?;
                    continue;
                }
                for right in sides(this.evaluate(right, group)?) {
                    results.extend(pair(this, left, right)?)?;
                }
            }
            Ok(results)
        })
    }

    pub fn boolean(&mut self, source: Side, truth: bool) -> Result<Id> {
        let node = Node::scalar("!!bool", if truth { "true" } else { "false" });
        if let Some(source) = source { self.tree.derive(source, node) } else { self.tree.add(node) }
    }

    fn combine(&mut self, operator: &str, left: Term, right: Term, inputs: &[Id]) -> Result<Ids> {
        let is_true = |this: &Self, side: Side| side.is_some_and(|id| this.tree[id].is_true());
        let settle = |this: &mut Self, left: Side| match (operator, is_true(this, left)) {
            ("//", true) => Ok(left),
            ("or", truth @ true) | ("and", truth @ false) => this.boolean(left, truth).map(Some),
            _ => Ok(None),
        };
        let pair = |this: &mut Self, left: Side, right: Side| {
            let truth = match (operator, left.zip(right)) {
                ("//", _) => return Ok(right.or(left)),
                ("or" | "and", _) => is_true(this, right),
                ("==" | "!=", _) => this.is_match(left, right)? == (operator == "=="),
                ("<" | "<=" | ">" | ">=", None) => left == right && operator.ends_with('='),
                ("<" | "<=" | ">" | ">=", Some((left, right))) => this.relate(operator, left, right)?,
                (_, Some((left, right))) => return this.calculate(operator, left, right).map(Some),
                ("+", None) => return left.or(right).map(|only| this.tree.copy(only)).transpose(),
                _ => return Ok(None),
            };
            this.boolean(left.or(right), truth).map(Some)
        };
        let creates = self.creates && matches!(operator, "//" | "==" | "<" | "<=" | ">" | ">=");
        self.with_creation(creates, |this| this.cross(left, right, inputs, settle, pair))
    }

    /// `==`: scalars are compared as text, with wildcards on the right, and containers are never equal.
    fn is_match(&self, left: Side, right: Side) -> Result<bool> {
        let [left, right] = [left, right].map(|side| side.map(|id| &self.tree[id]));
        match (left, right) {
            (Some(left), Some(right)) if !left.is_null() => {
                let are_scalars = left.kind == Kind::Scalar && right.kind == Kind::Scalar;
                Ok(are_scalars && matches_wildcards(&self.tree, &left.text, &right.text)?)
            }
            _ => Ok(left.is_none_or(Node::is_null) && right.is_none_or(Node::is_null)),
        }
    }

    pub fn relate(&self, operator: &str, left: Id, right: Id) -> Result<bool> {
        let (first, second) = (&self.tree[left], &self.tree[right]);
        let is_text = |node: &Node| matches!(node.class(), "!!str" | "!!timestamp");
        if first.is_container() {
            let kind = if first.kind == Kind::Mapping { "maps" } else { "arrays" };
            return Err(Error::message(format!("{kind} not yet supported for comparison")));
        } else if first.is_null() || second.is_null() {
            return Ok(first.is_null() && second.is_null() && operator.ends_with('='));
        } else if first.number().and(second.number()).is_none() && !(is_text(first) && is_text(second)) {
            return Err(Error::message(format!("{} not yet supported for comparison", first.class())));
        }
        Ok(match self.order(left, right)? {
            Ordering::Equal => operator.ends_with('='),
            order => order.is_lt() == operator.starts_with('<'),
        })
    }

    /// The order of `sort`: null, booleans, and then numbers by value and the rest as text.
    pub fn order(&self, left: Id, right: Id) -> Result<Ordering> {
        let (left, right) = (&self.tree[left], &self.tree[right]);
        self.tree.process.tick(4 + (left.text.len() + right.text.len()) / 64)?;
        let rank = |node: &Node| (!node.is_null(), node.class() != "!!bool", node.is_true());
        let instant = |node: &Node| {
            let text = node.text.to_str().ok().filter(|text| implied_tag(text.as_bytes()) == "!!timestamp")?;
            text.parse::<tellin_text::time::jiff::Timestamp>().ok()
        };
        Ok(rank(left).cmp(&rank(right)).then_with(|| match left.number().zip(right.number()) {
            Some((first, second)) => first
                .total_cmp(&second)
                .then(integer(&left.text).zip(integer(&right.text)).map_or(Ordering::Equal, |it| it.0.cmp(&it.1))),
            None => instant(left).zip(instant(right)).map_or_else(|| left.text.cmp(&right.text), |it| it.0.cmp(&it.1)),
        }))
    }

    /// Whether two nodes hold the same data.
    pub fn are_alike(&self, left: Id, right: Id) -> Result<bool> {
        self.tree.descend()?;
        let (first, second) = (&self.tree[left], &self.tree[right]);
        if first.class() != second.class() || first.children.len() != second.children.len() {
            return Ok(false);
        }
        let mut keys = Keys::of(right);
        for (index, &member) in first.members()?.iter().enumerate() {
            let place = match first.kind {
                Kind::Mapping => {
                    keys.find(&self.tree, &self.tree[first.children[2 * index]].text)?.map(|place| place + 1)
                }
                _ => Some(index),
            };
            if !place.map_or(Ok(false), |place| self.are_alike(member, second.children[place]))? {
                return Ok(false);
            }
        }
        self.tree.process.tick(first.text.len() / 256)?;
        Ok(first.is_null() || first.text == second.text)
    }

    fn calculate(&mut self, operator: &str, left: Id, right: Id) -> Result<Id> {
        let (first, second) = (self.tree[left].clone(), self.tree[right].clone());
        let sign = operator.as_bytes()[0];
        if first.is_null() && matches!(sign, b'+' | b'-') {
            return self.tree.copy(right).inspect(|&copy| self.tree[copy].origin = first.origin);
        }
        let merges = first.is_container() && first.kind == second.kind || first.is_null() && second.is_container();
        let result = self.tree.copy(left)?;
        match (sign, first.kind, second.kind) {
            (b'+' | b'*', ..) if second.is_null() => {}
            (b'*', ..) if merges => {
                if !second.preamble.is_empty() && first.preamble.is_empty() {
                    self.tree[result].preamble = second.preamble;
                }
                self.merge(result, right, operator)?;
            }
            (b'+', Kind::Mapping, Kind::Mapping) => {
                let mut keys = Keys::of(result);
                for (key, value) in second.entries() {
                    let place = keys.find(&self.tree, &self.tree[key].text)?;
                    self.put_at(result, place, key, value)?;
                }
            }
            (b'+', Kind::Sequence, Kind::Sequence) => self.tree.adopt_copies(result, &second.children)?,
            (b'+', Kind::Sequence, _) => {
                let item = self.tree.copy(right)?;
                if let Some(&last) = first.children.last().filter(|&&last| self.tree[last].class() == second.class()) {
                    self.tree[item].style = self.tree[last].style;
                }
                self.tree.adopt(result, item)?;
            }
            (b'-', Kind::Sequence, Kind::Sequence) => {
                let kept = self.flat_map(&self.tree[result].members()?, |this, item| {
                    let is_unwanted = second
                        .children
                        .iter()
                        .try_fold(false, |found, &it| Ok::<_, Error>(found || this.are_alike(item, it)?))?;
                    Ok(Ids::collect((!is_unwanted).then_some(item))?)
                })?;
                self.tree.set_children(result, &kept)?;
            }
            (b'/', ..) if first.class() == "!!str" && second.class() == "!!str" => {
                return self.split(left, &second.text);
            }
            (_, Kind::Scalar, Kind::Scalar) if let Some((tag, text)) = calculate_scalars(sign, &first, &second)? => {
                let node = &mut self.tree[result];
                node.text = text.into_vec().into();
                if node.tag.starts_with(b"!!") {
                    node.tag = tag.into();
                }
            }
            _ => return Err(self.mismatch(sign, left, right)?),
        }
        if first.is_container() && first.children.is_empty() {
            self.tree[result].style = if sign == b'*' { second.style } else { Style::Plain };
        }
        Ok(result)
    }

    fn mismatch(&mut self, sign: u8, left: Id, right: Id) -> Result<Error> {
        let [first, second] = [left, right].map(|id| self.tree[id].class().to_owned());
        let [first_path, second_path] = [left, right].map(|id| self.dotted_path(id));
        let (first_path, second_path) = (first_path?, second_path?);
        Ok(Error::message(match sign {
            b'+' => format!("{second} ({second_path}) cannot be added to a {first} ({first_path})"),
            b'-' => format!("{second} ({second_path}) cannot be subtracted from {first}"),
            b'*' => format!("cannot multiply {first} with {second}"),
            b'/' => format!("{first} cannot be divided by {second}"),
            _ => format!("{first} cannot be modded by {second}"),
        }))
    }

    /// `*`. Its flags: `+` appends arrays, `d` merges them by index, `?` sets only existing keys, `n` only new ones, and
    /// `c` replaces custom tags.
    fn merge(&mut self, target: Id, source: Id, flags: &str) -> Result {
        self.tree.descend()?;
        let (new, old_kind) = (self.tree[source].clone(), self.tree[target].kind);
        if flags.contains('c') {
            self.tree[target].tag = new.tag.clone();
        }
        match new.kind {
            Kind::Mapping | Kind::Sequence
                if old_kind == new.kind && (new.kind == Kind::Mapping || flags.contains('d')) => {}
            Kind::Sequence if old_kind == new.kind && flags.contains('+') => {
                return self.tree.adopt_copies(target, &new.children);
            }
            _ if flags.contains('n') && !self.tree[target].is_null() => return Ok(()),
            _ => return self.tree.assign(target, source),
        }
        let width = 1 + usize::from(new.kind == Kind::Mapping);
        let mut keys = Keys::of(target);
        for (index, entry) in new.children.chunks(width).enumerate() {
            let place = if width == 2 { keys.find(&self.tree, &self.tree[entry[0]].text)? } else { Some(index) };
            let Some(place) = place.filter(|&place| place < self.tree[target].children.len()) else {
                self.tree.adopt_copies(target, if flags.contains('?') { &[] } else { entry })?;
                continue;
            };
            for (offset, &part) in entry.iter().enumerate() {
                self.merge(self.tree[target].children[place + offset], part, flags)?;
            }
        }
        Ok(())
    }
}

/// The tag and the text of the result, if the operator applies to these scalars.
fn calculate_scalars(sign: u8, left: &Node, right: &Node) -> Result<Option<(&'static str, Buffer)>> {
    let whole = |node: &Node| integer(&node.text).filter(|_| node.class() == "!!int");
    let mut text = Buffer::new();
    let tag = match (sign, whole(left).zip(whole(right)), left.number().zip(right.number())) {
        (b'%', Some((_, 0)), _) => return Err(Error::message("cannot modulo by 0")),
        (b'+' | b'-' | b'*' | b'%', Some((first, second)), _) => {
            let result = match sign {
                b'+' => first.wrapping_add(second),
                b'-' => first.wrapping_sub(second),
                b'*' => first.wrapping_mul(second),
                _ => first.wrapping_rem(second),
            };
            match left.text.get(..2) {
                Some(b"0x" | b"0X") if result >= 0 => write!(text, "0x{result:X}")?,
                Some(b"0o") if result >= 0 => write!(text, "0o{result:o}")?,
                _ => write!(text, "{result}")?,
            }
            "!!int"
        }
        (_, _, Some((first, second))) => {
            let result = match sign {
                b'+' => first + second,
                b'-' => first - second,
                b'*' => first * second,
                b'/' => first / second,
                _ => first % second,
            };
            text.extend(format_float(result, 1e-4..1e21).as_bytes())?;
            "!!float"
        }
        (b'+' | b'-', ..) if left.class() == "!!timestamp" => return Err(Error::unsupported("arithmetic on dates")),
        (b'+', ..) if left.class() == "!!str" || right.class() == "!!str" => {
            text.extend(&left.text)?;
            text.extend(&right.text)?;
            "!!str"
        }
        (b'*', ..)
            if let Some((piece, count)) = [(left, right), (right, left)].into_iter().find_map(|(piece, count)| {
                Some((&piece.text, usize::try_from(whole(count).filter(|_| piece.class() == "!!str")?).ok()?))
            }) =>
        {
            text.reserve(piece.len().saturating_mul(count))?;
            text = Buffer::from_vec(piece.repeat(count));
            "!!str"
        }
        _ => return Ok(None),
    };
    Ok(Some((tag, text)))
}
