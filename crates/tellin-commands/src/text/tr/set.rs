//! The sets of `tr`: ranges, classes, repeats and escapes.

use crate::frame::*;
use smallvec::SmallVec;
use tellin_text::{Class, escape, leading_digits};

#[derive(Clone, Copy, PartialEq)]
pub enum Item {
    Range(u8, u8),
    Class(Class),
    Equivalent(u8),
    /// A count of 0 stands for as many as make the second set as long as the first.
    Repeat(u8, u64),
}

impl Item {
    /// Each byte in order, with how often it stands there.
    pub fn runs(self) -> impl Iterator<Item = (u8, u64)> {
        let (bytes, class, count) = match self {
            Item::Range(low, high) => (low..=high, None, 1),
            Item::Class(class) => (0..=127, Some(class), 1),
            Item::Equivalent(byte) => (byte..=byte, None, 1),
            Item::Repeat(byte, count) => (byte..=byte, None, count),
        };
        let is_member = move |&byte: &u8| count > 0 && class.is_none_or(|class| class.contains(byte.into()));
        bytes.filter(is_member).map(move |byte| (byte, count))
    }

    pub fn length(self) -> u64 {
        match self {
            Item::Range(low, high) => u64::from(high - low) + 1,
            _ => self.runs().map(|run| run.1).sum(),
        }
    }

    pub fn is_case_class(self) -> bool {
        matches!(self, Item::Class(Class::Lower | Class::Upper))
    }
}

pub struct Set(pub SmallVec<[Item; 4]>);

/// A byte, and whether a backslash took away its special meaning.
type Token = (u8, bool);

fn unescape(run: &mut Run, mut text: &[u8]) -> SmallVec<[Token; 32]> {
    let mut tokens = SmallVec::new();
    while let Some(&byte) = text.split_off_first() {
        if byte != b'\\' {
            tokens.push((byte, false));
            continue;
        }
        let (byte, length) = match (leading_digits(text, 8, 3), text.first()) {
            ((code @ ..256, length @ 1..), _) => (code as u8, length),
            ((code @ 256.., _), _) => {
                let (two, third) = (code / 8, code % 8);
                run.warn(format!(
                    "warning: the ambiguous octal escape \\{code:o} is being\n\tinterpreted as the 2-byte sequence \\0{two:o}, {third}"
                ));
                (two as u8, 2)
            }
            (_, Some(&letter)) => (escape::control(letter).filter(|&code| code != 0x1b).unwrap_or(letter), 1),
            (_, None) => {
                run.warn("warning: an unescaped backslash at end of string is not portable");
                (b'\\', 0)
            }
        };
        tokens.push((byte, true));
        text = &text[length..];
    }
    tokens
}

fn printable(bytes: &[u8]) -> String {
    let spell =
        |&byte: &u8| if matches!(byte, b' '..=b'~') { char::from(byte).into() } else { format!("\\{byte:03o}") };
    bytes.iter().map(spell).collect()
}

fn bytes_of(tokens: &[Token]) -> Vec<u8> {
    tokens.iter().map(|token| token.0).collect()
}

/// Reads `c*n]`, which follows a `[`.
fn repeat(run: &Run, tokens: &[Token]) -> Result<Option<(Item, usize)>> {
    let [(byte, _), (b'*', false), rest @ ..] = tokens else { return Ok(None) };
    let Some(end) = rest.iter().take_while(|token| !token.1).position(|token| token.0 == b']') else { return Ok(None) };
    let digits = bytes_of(&rest[..end]);
    let (count, length) = leading_digits(&digits, if digits.starts_with(b"0") { 8 } else { 10 }, usize::MAX);
    if length < digits.len() || count == u64::MAX {
        let count = run.quote(printable(&digits).as_bytes());
        return Err(Error::message(format!("invalid repeat count {count} in [c*n] construct")));
    }
    Ok(Some((Item::Repeat(*byte, count), end + 3)))
}

/// Reads what follows a `[`, if that is special, and gives its length.
fn bracket(run: &Run, tokens: &[Token]) -> Result<Option<(Item, usize)>> {
    let [(mark @ (b':' | b'='), false), rest @ ..] = tokens else { return repeat(run, tokens) };
    let Some(end) = rest.windows(2).position(|pair| pair == [(*mark, false), (b']', false)]) else {
        return repeat(run, tokens);
    };
    let name = bytes_of(&rest[..end]);
    let problem = match (mark, &name[..]) {
        (b':', []) => "missing character class name '[::]'".to_owned(),
        (_, []) => "missing equivalence class character '[==]'".to_owned(),
        (b':', _) => match Class::named(&name) {
            Some(class) => return Ok(Some((Item::Class(class), end + 3))),
            None => format!("invalid character class {}", run.quote(printable(&name).as_bytes())),
        },
        (_, &[byte]) => return Ok(Some((Item::Equivalent(byte), end + 3))),
        _ => format!("{}: equivalence class operand must be a single character", printable(&name)),
    };
    repeat(run, tokens).ok().flatten().map(Some).ok_or_else(|| Error::message(problem))
}

impl Set {
    pub fn parse(run: &mut Run, text: &[u8]) -> Result<Set> {
        let (tokens, mut items) = (unescape(run, text), SmallVec::new());
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            let mut special = None;
            if *first == (b'[', false) {
                run.process.tick(after.len() / 16)?;
                special = bracket(run, after)?;
            }
            let (item, length) = match (special, after) {
                (Some(special), _) => special,
                (None, &[(b'-', false), (high, _), ..]) if high < first.0 => {
                    let range = printable(&[first.0, b'-', high]);
                    let problem = format!("range-endpoints of '{range}' are in reverse collating sequence order");
                    return Err(Error::message(problem));
                }
                (None, &[(b'-', false), (high, _), ..]) => (Item::Range(first.0, high), 2),
                _ => (Item::Range(first.0, first.0), 0),
            };
            items.push(item);
            rest = &after[length..];
        }
        Ok(Set(items))
    }

    pub fn runs(&self) -> impl Iterator<Item = (u8, u64)> {
        self.0.iter().flat_map(|item| item.runs())
    }

    pub fn length(&self) -> Result<u64> {
        let length = self.0.iter().try_fold(0u64, |length, item| length.checked_add(item.length()));
        length.ok_or_else(|| Error::message("too many characters in set"))
    }

    pub fn members(&self) -> [bool; 256] {
        let mut members = [false; 256];
        self.runs().for_each(|(byte, _)| members[usize::from(byte)] = true);
        members
    }

    pub fn complement(&self) -> Set {
        let members = self.members();
        Set((0..=255).filter(|&byte| !members[usize::from(byte)]).map(|byte| Item::Range(byte, byte)).collect())
    }

    pub fn open_repeats(&self) -> usize {
        self.0.iter().filter(|item| matches!(item, Item::Repeat(_, 0))).count()
    }

    /// Where each `[:lower:]` and `[:upper:]` starts.
    pub fn case_classes(&self) -> impl Iterator<Item = u64> {
        let place = |next: &mut u64, item: &Item| {
            let start = std::mem::replace(next, next.saturating_add(item.length()));
            Some(item.is_case_class().then_some(start))
        };
        self.0.iter().scan(0, place).flatten()
    }
}
