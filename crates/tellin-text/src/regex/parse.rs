//! The structure that all syntaxes share, and the POSIX family's atoms.

use super::tree::{Look, Node, Tree, UNBOUNDED};
use super::{Error, Extent, Lines, Options, Syntax};
use crate::characters::{Case, RAW, decode, decode_last, encode};
use crate::set::Set;
use crate::{Class, MAX_DEPTH, escape, leading_digits};
use smallvec::SmallVec;

/// The most nodes in a tree, which bounds its memory at a few tens of megabytes.
pub const MAX_NODES: usize = 400_000;
const MAX_COUNT: u64 = 32767;
const UNMATCHED_BRACKET: Error = Error::Syntax("Unmatched [, [^, [:, [., or [=");
const NOTHING_TO_REPEAT: Error = Error::Syntax("Invalid preceding regular expression");

pub struct Parser<'a> {
    pub rest: &'a [u8],
    pub tree: Tree,
    pub flags: Flags,
    /// Whether `(`, `|` and `{` are operators without a backslash.
    extended: bool,
    /// Groups of the earlier patterns.
    pub first_group: usize,
    pub highest_reference: usize,
    /// A bit for each of the first nine groups that may be referred to.
    closed: u16,
    depth: usize,
    /// How deep the node last read nests.
    height: usize,
    /// Inside Perl's `\Q…\E`.
    pub quoting: bool,
    /// The sets of single ASCII characters, which a long list of patterns repeats.
    singles: SmallVec<[(u32, bool, usize); 4]>,
    /// Likewise the set of a dot, without the newline and with it.
    dots: [Option<usize>; 2],
}

/// The options that Perl's `(?i)` can change.
#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub ignore_case: bool,
    pub multiline: bool,
    pub dot_all: bool,
    pub spaced: bool,
    pub ungreedy: bool,
}

pub fn parse(patterns: &[impl AsRef<[u8]>], options: Options) -> Result<Tree, Error> {
    let tree = Tree {
        root: Node::empty(),
        sets: Vec::new(),
        groups: 0,
        names: Vec::new(),
        depth: 0,
        nodes: 0,
        bare_class: false,
        idle_repetitions: Vec::new(),
        options,
    };
    let mut parser = Parser {
        rest: &[],
        tree,
        flags: Flags::default(),
        extended: !matches!(options.syntax, Syntax::Basic | Syntax::Emacs),
        first_group: 0,
        highest_reference: 0,
        closed: 0,
        depth: 0,
        height: 0,
        quoting: false,
        singles: SmallVec::new(),
        dots: [None; 2],
    };
    let root = match patterns {
        [] => parser.set(Set::default()),
        [pattern] => parser.pattern(pattern.as_ref())?,
        _ => Node::Choice(patterns.iter().map(|pattern| parser.pattern(pattern.as_ref())).collect::<Result<_, _>>()?),
    };
    parser.tree.root = match options.extent {
        Extent::Any => root,
        Extent::Word => Node::Sequence(vec![Node::Look(Look::NoWordBefore), root, Node::Look(Look::NoWordAfter)]),
        Extent::Whole => Node::Sequence(vec![Node::Look(Look::Start), root, Node::Look(Look::End)]),
        Extent::Start => Node::Sequence(vec![Node::Look(Look::Start), root]),
    };
    Ok(parser.tree)
}

impl<'a> Parser<'a> {
    fn pattern(&mut self, pattern: &'a [u8]) -> Result<Node, Error> {
        let options = self.tree.options;
        let plain = options.syntax == Syntax::Fixed || !pattern.iter().any(|&byte| super::is_special(byte));
        let plain = plain && (options.syntax != Syntax::Rust || !options.ignore_case && !pattern.contains(&b'\n'));
        if plain && !options.ignore_case {
            self.count_nodes(1)?;
            return Ok(Node::Literal(SmallVec::from_slice(pattern)));
        }
        let multiline = matches!(options.lines, Lines::Multiple(_));
        let dot_all = !multiline && !matches!(options.syntax, Syntax::Perl | Syntax::Oniguruma | Syntax::Emacs);
        self.flags = Flags { ignore_case: options.ignore_case, multiline, dot_all, ..Flags::default() };
        (self.rest, self.first_group, self.closed, self.quoting) = (pattern, self.tree.groups, 0, plain);
        let node = if options.syntax == Syntax::Rust { self.rust_pattern(pattern)? } else { self.choice()? };
        if self.highest_reference > self.tree.groups {
            return Err(Error::Syntax("reference to non-existent subpattern"));
        }
        Ok(node)
    }

    pub fn count_nodes(&mut self, count: usize) -> Result<(), Error> {
        self.tree.nodes += count;
        if self.tree.nodes > MAX_NODES { Err(Error::TooBig) } else { Ok(()) }
    }

    fn syntax(&self) -> Syntax {
        self.tree.options.syntax
    }

    /// sed and expr refuse a misplaced repetition that grep takes for text.
    fn is_strict_basic(&self) -> bool {
        self.syntax() == Syntax::Basic && !matches!(self.tree.options.lines, Lines::Separate(_))
    }

    pub fn accept(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    /// What follows an operator, if it comes next. Basic syntax writes it with a backslash.
    fn after_operator(&self, operator: u8) -> Option<&'a [u8]> {
        let bare =
            self.extended || operator == b'*' || self.syntax() == Syntax::Emacs && matches!(operator, b'+' | b'?');
        match self.rest {
            _ if self.quoting => None,
            [byte, rest @ ..] if bare && *byte == operator => Some(rest),
            [b'\\', byte, rest @ ..] if !bare && *byte == operator => Some(rest),
            _ => None,
        }
    }

    fn operator(&mut self, operator: u8) -> bool {
        self.after_operator(operator).map(|rest| self.rest = rest).is_some()
    }

    /// Takes one character. There must be one.
    pub fn character(&mut self) -> u32 {
        let (code, length) = decode(self.rest, self.tree.options.utf8);
        self.rest = &self.rest[length..];
        code
    }

    fn choice(&mut self) -> Result<Node, Error> {
        let closed_before = self.closed;
        let first = self.sequence()?;
        if self.after_operator(b'|').is_none() {
            return Ok(first);
        }
        let (mut nodes, mut height) = (vec![first], self.height);
        while self.operator(b'|') {
            let closed = std::mem::replace(&mut self.closed, closed_before);
            self.count_nodes(1)?;
            nodes.push(self.sequence()?);
            height = height.max(self.height);
            self.closed |= closed;
        }
        self.height = height;
        Ok(Node::Choice(nodes))
    }

    fn at_sequence_end(&self) -> bool {
        self.rest.is_empty()
            || self.after_operator(b'|').is_some()
            || self.depth > 0 && self.after_operator(b')').is_some()
    }

    fn sequence(&mut self) -> Result<Node, Error> {
        let (mut nodes, mut height) = (Vec::new(), 0);
        let perl = self.syntax().is_perl();
        loop {
            if perl {
                self.skip_perl_filler();
            }
            if self.at_sequence_end() {
                break;
            }
            self.height = 0;
            let mut node = match perl {
                _ if self.quoting => self.next_literal(),
                true => self.perl_atom()?,
                false => self.atom(nodes.is_empty())?,
            };
            if perl {
                node = self.perl_repetition(node)?;
            } else if !matches!(node, Node::Look(_)) || self.syntax() == Syntax::GrepExtended {
                if matches!(node, Node::Look(Look::Start))
                    && nodes.is_empty()
                    && matches!(self.rest, [b'*' | b'+' | b'?', ..])
                {
                    self.tree.idle_repetitions.push(self.rest[0]);
                }
                while let Some((min, max)) = self.quantifier()? {
                    node = self.repeat(node, min, max, false)?;
                    if self.is_strict_basic() && (self.rest.starts_with(b"*") || self.rest.starts_with(b"\\{")) {
                        return Err(NOTHING_TO_REPEAT);
                    }
                }
            }
            height = height.max(self.height);
            match (nodes.last_mut(), node) {
                (Some(Node::Literal(bytes)), Node::Literal(more)) => bytes.extend_from_slice(&more),
                (_, node) => {
                    self.count_nodes(1)?;
                    nodes.push(node);
                }
            }
        }
        self.height = height;
        Ok(if nodes.len() == 1 { nodes.swap_remove(0) } else { Node::Sequence(nodes) })
    }

    fn grow(&mut self) -> Result<(), Error> {
        self.height += 1;
        self.tree.depth = self.tree.depth.max(self.height);
        if self.height > MAX_DEPTH { Err(Error::TooDeep) } else { self.count_nodes(1) }
    }

    pub fn repeat(&mut self, node: Node, min: u32, max: u32, lazy: bool) -> Result<Node, Error> {
        self.grow()?;
        Ok(Node::Repeat { node: Box::new(self.repeatable(node)), min, max, lazy })
    }

    /// Makes a set of a literal, which is one character, because sets repeat fastest.
    pub fn repeatable(&mut self, node: Node) -> Node {
        if let Node::Literal(bytes) = &node {
            let (code, _) = decode_last(bytes, self.tree.options.utf8);
            if code < RAW || !self.tree.options.utf8 {
                return self.single(code, false);
            }
        }
        node
    }

    /// Reads up to the closing parenthesis.
    pub fn enclosed(&mut self) -> Result<Node, Error> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        let flags = self.flags;
        let node = self.choice()?;
        if !self.operator(b')') {
            let perl = self.syntax().is_perl();
            return Err(Error::Syntax(if perl { "missing closing parenthesis" } else { "Unmatched ( or \\(" }));
        }
        self.flags = flags;
        self.depth -= 1;
        self.grow()?;
        Ok(node)
    }

    pub fn group(&mut self) -> Result<Node, Error> {
        self.tree.groups += 1;
        let number = self.tree.groups;
        let node = self.enclosed()?;
        self.closed |= 1 << (number - self.first_group).min(10);
        Ok(Node::Group(number, Box::new(node)))
    }

    pub fn quantifier(&mut self) -> Result<Option<(u32, u32)>, Error> {
        if !matches!(self.rest.first(), Some(b'*' | b'+' | b'?' | b'{' | b'\\')) {
            return Ok(None);
        }
        for (operator, counts) in [(b'*', (0, UNBOUNDED)), (b'+', (1, UNBOUNDED)), (b'?', (0, 1))] {
            if self.operator(operator) {
                return Ok(Some(counts));
            }
        }
        let Some(mut rest) = self.after_operator(b'{').filter(|_| self.syntax() != Syntax::Emacs) else {
            return Ok(None);
        };
        let number = |rest: &mut &[u8]| {
            let (value, length) = leading_digits(rest, 10, usize::MAX);
            *rest = &rest[length..];
            (length > 0).then_some(value)
        };
        let min = number(&mut rest);
        let comma = rest.strip_prefix(b",").map(|after| rest = after).is_some();
        let max = if comma { number(&mut rest) } else { min };
        let close: &[u8] = if self.extended { b"}" } else { b"\\}" };
        let invalid = Error::Syntax("Invalid content of \\{\\}");
        let rest = match rest.strip_prefix(close) {
            _ if self.syntax().is_perl() && min.is_none() => return Ok(None),
            Some(rest) if comma || min.is_some() => rest,
            Some(_) => return Err(invalid),
            None if matches!(self.syntax(), Syntax::GrepExtended | Syntax::Awk | Syntax::Perl | Syntax::Oniguruma) => {
                return Ok(None);
            }
            None if rest.contains(&b',') => return Err(invalid),
            None if memchr::memmem::find_iter(rest, close).any(|at| !rest[..at].ends_with(b"\\")) => {
                return Err(invalid);
            }
            None => return Err(Error::Syntax("Unmatched \\{")),
        };
        let min = min.unwrap_or(0);
        if max.is_some_and(|max| max < min) {
            return Err(invalid);
        }
        if max.unwrap_or(min) > MAX_COUNT {
            return Err(Error::TooBig);
        }
        self.rest = rest;
        Ok(Some((min as u32, max.map_or(UNBOUNDED, |max| max as u32))))
    }

    pub fn set(&mut self, set: Set) -> Node {
        self.tree.sets.push(set);
        Node::Set(self.tree.sets.len() - 1)
    }

    fn single(&mut self, code: u32, ignore_case: bool) -> Node {
        if let Some(known) = self.singles.iter().find(|known| (known.0, known.1) == (code, ignore_case)) {
            return Node::Set(known.2);
        }
        if code < 128 {
            self.singles.push((code, ignore_case, self.tree.sets.len()));
        }
        let mut set = Set::default();
        self.add_range(&mut set, code, code);
        self.set(set.finish(false, ignore_case))
    }

    pub fn add_range(&self, set: &mut Set, low: u32, high: u32) {
        set.add_range(low, high);
        if self.flags.ignore_case && low == high {
            [Case::Lower, Case::Upper]
                .map(|case| case.apply(low))
                .into_iter()
                .for_each(|code| set.add_range(code, code));
        }
    }

    pub fn literal(&mut self, code: u32) -> Node {
        if self.flags.ignore_case && Case::Toggle.apply(code) != code {
            return self.single(code, true);
        }
        Node::Literal(SmallVec::from_slice(encode(code, &mut [0; 4])))
    }

    pub fn next_literal(&mut self) -> Node {
        let code = self.character();
        self.literal(code)
    }

    pub fn dot(&mut self, with_newline: bool) -> Node {
        if let Some(known) = self.dots[usize::from(with_newline)] {
            return Node::Set(known);
        }
        let mut set = Set::default();
        if !with_newline {
            set.add_range(10, 10);
        }
        self.dots[usize::from(with_newline)] = Some(self.tree.sets.len());
        self.set(set.finish(true, false))
    }

    pub fn anchor(&self, start: bool) -> Node {
        let terminator = if let Lines::Multiple(byte) = self.tree.options.lines { byte } else { b'\n' };
        Node::Look(match (self.flags.multiline, start) {
            (true, true) => Look::LineStart(terminator),
            (true, false) => Look::LineEnd(terminator),
            (false, true) => Look::Start,
            (false, false) if self.syntax() == Syntax::Oniguruma => Look::NearEnd,
            (false, false) => Look::End,
        })
    }

    fn atom(&mut self, first: bool) -> Result<Node, Error> {
        let syntax = self.syntax();
        if self.operator(b'(') {
            return self.group();
        }
        if self.after_operator(b')').is_some() && (!self.extended || syntax == Syntax::SedExtended) {
            return Err(Error::Syntax("Unmatched ) or \\)"));
        }
        if self.extended && matches!(self.rest[0], b'*' | b'+' | b'?' | b'{') && syntax != Syntax::Awk {
            if syntax != Syntax::GrepExtended {
                return Err(NOTHING_TO_REPEAT);
            }
            let operator = self.rest[0];
            if let Ok(Some(_)) = self.quantifier() {
                self.tree.idle_repetitions.push(operator);
                return Ok(Node::empty());
            }
        }
        if self.is_strict_basic() && self.rest.starts_with(b"\\{") {
            return Err(NOTHING_TO_REPEAT);
        }
        Ok(match self.character() {
            0x2e => self.dot(self.flags.dot_all),
            0x5b => self.bracket()?,
            0x5c => self.escaped()?,
            0x5e if self.extended || first => self.anchor(true),
            0x24 if self.extended || self.at_sequence_end() => self.anchor(false),
            code => self.literal(code),
        })
    }

    /// Takes what follows a backslash, if awk reads it as one byte.
    fn byte_escape(&mut self) -> Option<u32> {
        let &letter = self.rest.first().filter(|_| self.syntax() == Syntax::Awk)?;
        let number = |skip: usize, radix, limit| {
            let (value, length) = leading_digits(&self.rest[skip..], radix, limit);
            (length > 0).then_some((value as u8, skip + length))
        };
        let (byte, length) = match letter {
            b'x' => number(1, 16, 2)?,
            b'0'..=b'7' => number(0, 8, 3)?,
            _ => (escape::control(letter)?, 1),
        };
        self.rest = &self.rest[length..];
        Some(decode(&[byte], false).0)
    }

    fn escaped(&mut self) -> Result<Node, Error> {
        if let Some(code) = self.byte_escape() {
            return Ok(self.literal(code));
        }
        let &letter = self.rest.first().ok_or(Error::Syntax("Trailing backslash"))?;
        let awk = self.syntax() == Syntax::Awk;
        let node = match letter {
            b'1'..=b'9' if !awk => {
                let number = usize::from(letter - b'0');
                if self.closed >> number & 1 == 0 {
                    return Err(Error::Syntax("Invalid back reference"));
                }
                Node::Backreference { group: self.first_group + number, ignore_case: self.flags.ignore_case }
            }
            b'w' | b'W' | b's' | b'S' => {
                let mut set = Set::default();
                set.add_class(if matches!(letter, b'w' | b'W') { Class::Word } else { Class::Space });
                self.set(set.finish(letter.is_ascii_uppercase(), false))
            }
            b'b' => Node::Look(Look::Boundary),
            b'y' if awk => Node::Look(Look::Boundary),
            b'B' => Node::Look(Look::NoBoundary),
            b'<' => Node::Look(Look::WordStart),
            b'>' => Node::Look(Look::WordEnd),
            b'`' => Node::Look(Look::Start),
            b'\'' => Node::Look(Look::End),
            _ => return Ok(self.next_literal()),
        };
        self.rest = &self.rest[1..];
        Ok(node)
    }

    fn bracket(&mut self) -> Result<Node, Error> {
        let negated = self.accept("^");
        let (inside, mut set) = (self.rest, Set::default());
        if inside.is_empty() {
            return Err(Error::Syntax("Invalid regular expression"));
        }
        let bad_range = Error::Syntax("Invalid range end");
        let at_dash = |rest: &[u8]| matches!(rest, [b'-', next, ..] if *next != b']');
        let mut plain = true;
        loop {
            if let Some(name) = self.bracket_name(b':')? {
                let class = Class::named(name).ok_or(Error::Syntax("Invalid character class name"))?;
                let cased = self.flags.ignore_case && matches!(class, Class::Upper | Class::Lower);
                set.add_class(if cased { Class::Alpha } else { class });
                plain = false;
            } else {
                let low = self.bracket_member()?;
                let ranged = at_dash(self.rest) && self.accept("-");
                if ranged && self.rest.starts_with(b"[:") {
                    return Err(bad_range);
                }
                let high = if ranged { self.bracket_member()? } else { low };
                if high < low {
                    return Err(bad_range);
                }
                self.add_range(&mut set, low, high);
                plain &= !ranged;
            }
            if at_dash(self.rest) {
                return Err(bad_range);
            }
            if self.accept("]") {
                break;
            }
        }
        let inside = &inside[..inside.len() - self.rest.len()];
        self.tree.bare_class |=
            plain && matches!(inside, [b':', name @ .., b':', b']'] if name.iter().any(|&byte| byte != b':'));
        if negated && self.flags.multiline {
            set.add_range(10, 10);
        }
        Ok(self.set(set.finish(negated, self.flags.ignore_case)))
    }

    /// Takes `[:name:]`, or the like with another mark.
    pub fn bracket_name(&mut self, mark: u8) -> Result<Option<&'a [u8]>, Error> {
        let Some(inside) = self.rest.strip_prefix(&[b'[', mark]) else { return Ok(None) };
        let length = inside.windows(2).take(32).position(|pair| pair == [mark, b']']).ok_or(UNMATCHED_BRACKET)?;
        self.rest = &inside[length + 2..];
        Ok(Some(&inside[..length]))
    }

    fn bracket_member(&mut self) -> Result<u32, Error> {
        for mark in [b'.', b'='] {
            match self.bracket_name(mark)? {
                Some(name @ [_]) => return Ok(decode(name, false).0),
                Some(_) => return Err(Error::Syntax("Invalid collation character")),
                None => {}
            }
        }
        if self.rest.is_empty() {
            return Err(UNMATCHED_BRACKET);
        }
        let code = self.character();
        if code != u32::from(b'\\') || self.rest.is_empty() {
            return Ok(code);
        }
        Ok(self.byte_escape().unwrap_or_else(|| if self.syntax() == Syntax::Awk { self.character() } else { code }))
    }
}
