//! The atoms of PCRE's syntax, as `grep -P` sets it up: `\d`, `\w` and `\s` are ASCII.

use super::parse::Parser;
use super::tree::{Inner, Look, Node, UNBOUNDED};
use super::{Error, Syntax};
use crate::characters::RAW;
use crate::set::{Set, unicode_class};
use crate::{Class, escape, leading_digits};

const UNCLOSED_BRACKET: Error = Error::Syntax("missing terminating ] for character class");
const UNKNOWN_PROPERTY: Error = Error::Syntax("unknown property after \\P or \\p");

impl<'a> Parser<'a> {
    /// Skips comments, `\Q`, `\E`, and white space under `(?x)`.
    pub fn skip_perl_filler(&mut self) {
        loop {
            if self.accept("\\E") {
                self.quoting = false;
                continue;
            }
            match self.rest {
                _ if self.quoting => return,
                [b'\\', b'Q', rest @ ..] => (self.rest, self.quoting) = (rest, true),
                [b'(', b'?', b'#', ..] if self.rest.contains(&b')') => _ = self.until(b')'),
                [b' ' | 9..=13, rest @ ..] if self.flags.spaced => self.rest = rest,
                [b'#', ..] if self.flags.spaced => _ = self.until(b'\n').inspect_err(|_| self.rest = &[]),
                _ => return,
            }
        }
    }

    /// Takes the text before `close`, and `close`.
    fn until(&mut self, close: u8) -> Result<&'a [u8], Error> {
        let length = memchr::memchr(close, self.rest)
            .ok_or(Error::Syntax("syntax error in subpattern name (missing terminator?)"))?;
        let text = &self.rest[..length];
        self.rest = &self.rest[length + 1..];
        Ok(text)
    }

    pub fn perl_repetition(&mut self, node: Node) -> Result<Node, Error> {
        self.skip_perl_filler();
        let Some((min, max)) = self.quantifier()? else { return Ok(node) };
        let possessive = self.accept("+");
        let lazy = !possessive && self.accept("?") != self.flags.ungreedy;
        let node = self.repeat(node, min, max, lazy)?;
        Ok(if possessive { Node::Inner(Inner::Atomic, Box::new(node)) } else { node })
    }

    pub fn perl_atom(&mut self) -> Result<Node, Error> {
        if self.quantifier()?.is_some() {
            return Err(Error::Syntax("quantifier does not follow a repeatable item"));
        }
        let code = self.character();
        Ok(match char::from_u32(code) {
            Some('(') if self.accept("?") => self.perl_group()?,
            Some('(') if self.accept("*F)") || self.accept("*FAIL)") => self.set(Set::default()),
            Some('(') if self.accept("*SKIP)") => Node::Skip,
            Some('(') if self.rest.starts_with(b"*") => {
                return Err(Error::Unsupported("verbs other than (*SKIP) and (*FAIL) in a Perl regex"));
            }
            Some('(') => self.group()?,
            Some(')') => return Err(Error::Syntax("unmatched closing parenthesis")),
            Some('[') => self.perl_bracket()?,
            Some('.') => self.dot(self.flags.dot_all),
            Some('^') => self.anchor(true),
            Some('$') => self.anchor(false),
            Some('\\') => self.perl_escape()?,
            _ => self.literal(code),
        })
    }

    fn perl_group(&mut self) -> Result<Node, Error> {
        let kinds = [
            (">", Inner::Atomic),
            ("=", Inner::Ahead { negated: false }),
            ("!", Inner::Ahead { negated: true }),
            ("<=", Inner::Behind { negated: false }),
            ("<!", Inner::Behind { negated: true }),
        ];
        if let Some((_, kind)) = kinds.into_iter().find(|(mark, _)| self.accept(mark)) {
            let node = self.enclosed()?;
            if matches!(kind, Inner::Behind { .. }) && node.width(self.tree.options.utf8).1 == UNBOUNDED {
                return Err(Error::Syntax("lookbehind assertion is not fixed length"));
            }
            return Ok(Node::Inner(kind, Box::new(node)));
        }
        if let Some((_, close)) =
            [("<", b'>'), ("P<", b'>'), ("'", b'\'')].into_iter().find(|(mark, _)| self.accept(mark))
        {
            let name = self.until(close)?.to_vec();
            // Names are looked up one by one, so each costs more than the last.
            self.count_nodes(self.tree.names.len())?;
            self.tree.names.push((name, self.tree.groups + 1));
            return self.group();
        }
        if self.accept("P=") {
            return self.perl_reference(b')');
        }
        let (outer, mut on) = (self.flags, true);
        loop {
            match self.rest.split_off_first() {
                Some(b'i') => self.flags.ignore_case = on,
                Some(b'm') => self.flags.multiline = on,
                Some(b's') => self.flags.dot_all = on,
                Some(b'x') => self.flags.spaced = on,
                Some(b'U') => self.flags.ungreedy = on,
                Some(b'-') if on => on = false,
                Some(b')') => return Ok(Node::empty()),
                Some(b':') => {
                    let node = self.enclosed()?;
                    self.flags = outer;
                    return Ok(Node::Sequence(vec![node]));
                }
                Some(b'R' | b'0'..=b'9' | b'+' | b'&' | b'P' | b'(' | b'|' | b'J' | b'n' | b'^' | b'C') => {
                    return Err(Error::Unsupported(
                        "recursion, conditions, branch resets and rare flags in a Perl regex",
                    ));
                }
                Some(_) => return Err(Error::Syntax("unrecognized character after (? or (?-")),
                None => return Err(Error::Syntax("missing closing parenthesis")),
            }
        }
    }

    /// A backreference by name, by number or by distance, up to `close`.
    fn perl_reference(&mut self, close: u8) -> Result<Node, Error> {
        let name = self.until(close)?;
        let group = match str::from_utf8(name).ok().and_then(|name| name.parse::<i16>().ok()) {
            Some(number @ 1..) => Some(self.first_group + number as usize),
            Some(back) => (self.tree.groups + 1).checked_add_signed(back.into()).filter(|&group| back < 0 && group > 0),
            None => self.tree.group_named(name),
        };
        Ok(self.reference(group.unwrap_or(usize::MAX)))
    }

    fn reference(&mut self, group: usize) -> Node {
        self.highest_reference = self.highest_reference.max(group);
        Node::Backreference { group, ignore_case: self.flags.ignore_case }
    }

    fn perl_escape(&mut self) -> Result<Node, Error> {
        let looks = [
            ("b", Look::Boundary),
            ("B", Look::NoBoundary),
            ("A", Look::Start),
            ("G", Look::Origin),
            ("z", Look::End),
            ("Z", Look::NearEnd),
        ];
        if let Some((_, look)) = looks.into_iter().find(|(letter, _)| self.accept(letter)) {
            return Ok(Node::Look(look));
        }
        let references = [("k<", b'>'), ("k{", b'}'), ("k'", b'\''), ("g{", b'}')];
        if let Some((_, close)) = references.into_iter().find(|(mark, _)| self.accept(mark)) {
            return self.perl_reference(close);
        }
        let explicit = matches!(self.rest, [b'g', b'1'..=b'9', ..]) && self.accept("g");
        let (number, length) = leading_digits(self.rest, 10, 5);
        if length > 0 && self.rest[0] != b'0' && (explicit || number < 10 || number as usize <= self.tree.groups) {
            self.rest = &self.rest[length..];
            return Ok(self.reference(self.first_group + number as usize));
        }
        let mut set = Set::default();
        if self.accept("K") {
            Ok(Node::Keep)
        } else if self.accept("N") {
            Ok(self.dot(false))
        } else if self.accept("R") {
            set.add_range(10, 13);
            let ends = vec![Node::Literal(b"\r\n"[..].into()), self.set(set)];
            Ok(Node::Inner(Inner::Atomic, Box::new(Node::Choice(ends))))
        } else if let Some(code) = self.perl_member_escape(&mut set)? {
            Ok(self.literal(code))
        } else {
            Ok(self.set(set.finish(false, false)))
        }
    }

    /// Reads an escape that may also stand in brackets: gives its character, or adds its class to `set`.
    fn perl_member_escape(&mut self, set: &mut Set) -> Result<Option<u32>, Error> {
        let &letter = self.rest.first().ok_or(Error::Syntax("\\ at end of pattern"))?;
        if !letter.is_ascii_alphanumeric() {
            return Ok(Some(self.character()));
        }
        if !letter.is_ascii_digit() {
            self.rest = &self.rest[1..];
        }
        let class = match letter.to_ascii_lowercase() {
            b'd' => Class::Digit,
            b'w' => Class::Word,
            b's' => Class::Space,
            b'h' | b'v' | b'p' => return self.perl_property(letter, set).map(|()| None),
            _ => return self.perl_character(letter).map(Some),
        };
        self.perl_class(class, letter.is_ascii_uppercase(), set).map(|()| None)
    }

    fn perl_class(&mut self, class: Class, negated: bool, set: &mut Set) -> Result<(), Error> {
        let is_unicode = self.tree.options.syntax == Syntax::Oniguruma;
        match class {
            Class::Digit if is_unicode => return self.add_unicode_class(r"\d", negated, set),
            Class::Space if is_unicode => return self.add_unicode_class(r"\s", negated, set),
            Class::Word if is_unicode && negated => return self.add_unicode_class(r"\w", negated, set),
            _ if negated => set.add_ascii_complement(class),
            _ if is_unicode => set.add_class(class),
            _ => set.add_ascii_class(class),
        }
        Ok(())
    }

    fn perl_property(&mut self, letter: u8, set: &mut Set) -> Result<(), Error> {
        let mut negated = letter.is_ascii_uppercase();
        let source = match letter.to_ascii_lowercase() {
            b'h' => r"[\t\p{Zs}]".to_owned(),
            b'v' => r"[\n-\r\x85\u2028\u2029]".to_owned(),
            _ => {
                let braced = self.accept("{");
                negated ^= braced && self.accept("^");
                let name = if braced { self.until(b'}').ok() } else { self.rest.split_off(..1) };
                format!("\\p{{{}}}", name.ok_or(UNKNOWN_PROPERTY)?.escape_ascii())
            }
        };
        self.add_unicode_class(&source, negated, set)
    }

    fn add_unicode_class(&mut self, source: &str, negated: bool, set: &mut Set) -> Result<(), Error> {
        let mut class = unicode_class(source).ok_or(UNKNOWN_PROPERTY)?;
        if negated {
            class.negate();
        }
        self.count_nodes(64 + class.ranges().len())?;
        class.iter().for_each(|range| set.add_range(range.start().into(), range.end().into()));
        Ok(())
    }

    fn perl_character(&mut self, letter: u8) -> Result<u32, Error> {
        let (radix, limit) = match letter {
            b'x' => (16, 2),
            b'o' | b'0'..=b'7' => (8, 3),
            b'e' => return Ok(0x1b),
            b'c' => {
                let byte = self.rest.split_off_first().ok_or(Error::Syntax("\\c at end of pattern"))?;
                return Ok((byte.to_ascii_uppercase() ^ 0x40).into());
            }
            b'X' | b'C' | b'g' | b'Q' | b'E' => return Err(Error::Unsupported("this escape in a Perl regex")),
            _ => {
                return escape::control(letter)
                    .map(u32::from)
                    .ok_or(Error::Syntax("unrecognized character follows \\"));
            }
        };
        let braced = !letter.is_ascii_digit() && self.accept("{");
        let (value, length) = leading_digits(self.rest, radix, if braced { 8 } else { limit });
        self.rest = &self.rest[length..];
        match value as u32 {
            _ if braced && !self.accept("}") => {
                Err(Error::Syntax("non-hex character in \\x{} (closing brace missing?)"))
            }
            code @ 128..256 if !self.tree.options.utf8 => Ok(RAW + code),
            code if code < 128 || self.tree.options.utf8 && char::from_u32(code).is_some() => Ok(code),
            _ => Err(Error::Syntax("character code point value in \\x{} or \\o{} is too large")),
        }
    }

    fn perl_member(&mut self, set: &mut Set) -> Result<Option<u32>, Error> {
        if let Ok(Some(name)) = self.bracket_name(b':') {
            match name.strip_prefix(b"^").unwrap_or(name) {
                b"ascii" if name[0] == b'^' => set.add_range(128, RAW + 255),
                b"ascii" => set.add_range(0, 127),
                bare => {
                    let class = Class::named(bare).or((bare == b"word").then_some(Class::Word));
                    let class = class.ok_or(Error::Syntax("unknown POSIX class name"))?;
                    self.perl_class(class, name[0] == b'^', set)?;
                }
            }
            return Ok(None);
        }
        match self.rest {
            [] => Err(UNCLOSED_BRACKET),
            [b'\\', rest @ ..] => {
                self.rest = rest;
                self.perl_member_escape(set)
            }
            _ => Ok(Some(self.character())),
        }
    }

    fn perl_bracket(&mut self) -> Result<Node, Error> {
        let negated = self.accept("^");
        let mut set = Set::default();
        loop {
            let low = self.perl_member(&mut set)?;
            let ranged = matches!(self.rest, [b'-', next, ..] if *next != b']') && self.accept("-");
            match (low, if ranged { self.perl_member(&mut set)? } else { low }) {
                (Some(low), Some(high)) if low <= high => self.add_range(&mut set, low, high),
                (Some(_), Some(_)) => return Err(Error::Syntax("range out of order in character class")),
                _ if ranged => return Err(Error::Syntax("invalid range in character class")),
                _ => {}
            }
            if self.accept("]") {
                return Ok(self.set(set.finish(negated, self.flags.ignore_case)));
            }
        }
    }
}
