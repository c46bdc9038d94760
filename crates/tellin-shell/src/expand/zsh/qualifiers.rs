//! The qualifiers at the end of a glob, as in `*(.om[1,5])`: reading them, and the tests among them.

use tellin_kernel::{FileKind, Metadata};
use tellin_syntax::zsh::tree::Modifier;
use tellin_text::leading_digits;
use tellin_text::zsh::pattern::{unescape, unescaped};

use crate::interrupt::Run;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;

const NANOSECONDS: i128 = 1_000_000_000;

pub enum Test {
    Kinds(&'static [FileKind]),
    Executable,
    Full,
    Mode {
        set: u32,
        clear: u32,
    },
    /// `letter` says of what, as in the qualifier. `sign` is how the file's figure must compare.
    Figure {
        letter: u8,
        unit: u64,
        sign: std::cmp::Ordering,
        value: u64,
    },
    Code(Value),
}

pub struct Condition {
    pub test: Test,
    pub negated: bool,
    pub follows: bool,
}

pub struct SortKey {
    /// As after `o`. Code has `e`.
    pub letter: u8,
    pub code: Value,
    pub reverse: bool,
    pub follows: bool,
}

#[derive(Default)]
pub struct Qualifiers {
    /// A file must meet, in each group, all the conditions of one alternative.
    pub groups: Vec<Vec<Vec<Condition>>>,
    pub order: Vec<SortKey>,
    pub range: Option<(i64, i64)>,
    pub most: Option<usize>,
    pub may_be_empty: bool,
    pub dots: bool,
    pub numeric: bool,
    /// `M` or `T`, and whether links are followed for it.
    pub marks: Option<(u8, bool)>,
    /// The words of `P` that go before each name, and those that go after.
    pub companions: [Vec<Value>; 2],
    pub modifiers: Vec<Modifier>,
}

/// Takes a string between two like characters.
fn delimited<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    let open = *text.split_off_first()?;
    let close = b"([{<".iter().position(|&each| each == open).map_or(open, |index| b")]}>"[index]);
    let inside = text.split_off(..memchr::memchr(close, text)?)?;
    text.split_off_first().map(|_| inside)
}

fn number(text: &mut &[u8]) -> Option<u64> {
    let (value, length) = leading_digits(text, 10, usize::MAX);
    *text = &text[length..];
    (length > 0).then_some(value)
}

fn take_one(text: &mut &[u8], among: &[u8]) -> Option<u8> {
    text.first().is_some_and(|first| among.contains(first)).then(|| text.split_off_first().copied())?
}

/// `755`, `-100` or `gu+w`: the bits that must be set, and those that must be clear.
fn mode(mut spec: &[u8]) -> Option<(u32, u32)> {
    let mut mask = 0;
    while let Some(who) = take_one(&mut spec, b"ugoa") {
        mask |= [0o4700, 0o2070, 0o1007, 0o7777][b"ugoa".iter().position(|&each| each == who)?];
    }
    let (sign, mut bits) = (take_one(&mut spec, b"=+-").unwrap_or(b'='), 0);
    if mask == 0 {
        for &digit in Some(spec).filter(|spec| (1..=4).contains(&spec.len()))? {
            (mask, bits) = (
                mask << 3 | if digit == b'?' { 0 } else { 7 },
                bits << 3 | if digit == b'?' { 0 } else { char::from(digit).to_digit(8)? },
            );
        }
        mask |= 0o7777 << (3 * spec.len()) & 0o7777;
    } else {
        for &letter in spec {
            let known = b"rwxst"
                .iter()
                .position(|&each| each == letter)
                .map(|index| [0o444, 0o222, 0o111, 0o6000, 0o1000][index]);
            bits |= mask & known.or(char::from(letter).to_digit(8).map(|digit| digit * 0o111))?;
        }
    }
    Some(match sign {
        b'+' => (bits, 0),
        b'-' => (0, bits),
        _ => (bits, mask & !bits),
    })
}

/// Where the qualifiers that a pattern ends in start, and their text.
fn last_group(source: &[u8], is_bare: bool, extended: bool) -> Option<(usize, &[u8])> {
    let marks: Vec<(usize, u8)> = unescaped(source).filter(|(_, byte)| b"()|~".contains(byte)).collect();
    marks.last().filter(|&&last| last == (source.len() - 1, b')'))?;
    let (mut depth, mut is_pattern) = (0, false);
    let &(open, _) = marks.iter().rev().find(|&&(at, byte)| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        is_pattern |= depth > 0 && at + 1 < source.len() && (byte != b'~' || extended);
        depth == 0
    })?;
    match &source[open + 1..source.len() - 1] {
        [b'#', b'q', inside @ ..] if extended => Some((open, inside)),
        [b'#', ..] if extended => None,
        inside => (is_bare && !is_pattern).then_some((open, inside)),
    }
}

impl Shell<'_> {
    /// Takes the qualifiers off the end of a pattern.
    pub(super) fn qualifiers(&mut self, source: &mut &[u8]) -> Run<Qualifiers> {
        let has = |flag| self.options.has(flag);
        let (extended, mut is_bare) = (has(Flag::ExtendedGlob), !has(Flag::NoBareQualifiers) && !has(Flag::ShGlob));
        let mut qualifiers = Qualifiers {
            may_be_empty: has(Flag::NullGlob),
            dots: has(Flag::DotGlob),
            numeric: has(Flag::NumericSort),
            marks: has(Flag::MarkDirs).then_some((b'M', false)),
            ..Qualifiers::default()
        };
        while let Some((open, inside)) = last_group(source, is_bare, extended) {
            self.process.tick(source.len())?;
            let _charge = tellin_kernel::memory::Charge::new(inside.len().saturating_mul(size_of::<Condition>()))?;
            self.read_qualifiers(&unescape(inside), &mut qualifiers)?;
            (*source, is_bare) = (&source[..open], false);
        }
        Ok(qualifiers)
    }

    fn read_qualifiers(&mut self, mut text: &[u8], all: &mut Qualifiers) -> Run {
        let (mut alternatives, mut conditions) = (Vec::new(), Vec::new());
        let (mut negated, mut follows) = (false, false);
        while let Some(&letter) = text.split_off_first() {
            match letter {
                b',' => {
                    alternatives.push(std::mem::take(&mut conditions));
                    (negated, follows) = (false, false);
                }
                b'^' => negated ^= true,
                b'-' => follows ^= true,
                b'N' => all.may_be_empty = !negated,
                b'D' => all.dots = !negated,
                b'n' => all.numeric = !negated,
                b'M' | b'T' => all.marks = (!negated).then_some((letter, follows)),
                b'Y' if negated => all.most = None,
                b'Y' => {
                    all.most = Some(number(&mut text).ok_or_else(|| self.abort("number expected"))? as usize)
                        .filter(|&most| most > 0)
                }
                b'P' => all.companions[usize::from(negated)]
                    .push(Value::new(delimited(&mut text).ok_or_else(|| self.abort("missing end of string"))?)),
                b'o' | b'O' => {
                    let key = take_one(&mut text, b"nLlamcdNe+").ok_or_else(|| self.abort("unknown sort specifier"))?;
                    let code =
                        if matches!(key, b'e' | b'+') { self.qualifier_code(key, &mut text)? } else { Value::EMPTY };
                    all.order.push(SortKey {
                        letter: if key == b'+' { b'e' } else { key },
                        code,
                        reverse: (letter == b'O') != negated,
                        follows,
                    });
                }
                b'[' => {
                    let inside = memchr::memchr(b']', text).and_then(|end| text.split_off(..=end));
                    let inside = inside
                        .map(|inside| &inside[..inside.len() - 1])
                        .ok_or_else(|| self.abort("invalid subscript"))?;
                    let (first, last) = bstr::ByteSlice::split_once_str(inside, ",").unwrap_or((inside, inside));
                    all.range = Some((self.evaluate(&Value::new(first))?, self.evaluate(&Value::new(last))?));
                }
                b':' => {
                    all.modifiers.splice(..0, tellin_syntax::zsh::parse_modifiers(text!(":", text).into(), true).0);
                    break;
                }
                _ => conditions.push(Condition { test: self.qualifier_test(letter, &mut text)?, negated, follows }),
            }
        }
        alternatives.push(conditions);
        all.groups.extend(alternatives.iter().any(|each| !each.is_empty()).then_some(alternatives));
        Ok(())
    }

    fn qualifier_code(&mut self, letter: u8, text: &mut &[u8]) -> Run<Value> {
        let length = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        match letter {
            b'e' => delimited(text).map(Value::new).ok_or_else(|| self.abort("missing end of string")),
            _ if length == 0 => Err(self.abort("missing identifier after `+'")),
            _ => Ok(Value::new(text.split_off(..length).unwrap_or_default())),
        }
    }

    fn qualifier_test(&mut self, letter: u8, text: &mut &[u8]) -> Run<Test> {
        use FileKind::*;
        let exactly =
            |letter, value: u32| Test::Figure { letter, unit: 1, sign: std::cmp::Ordering::Equal, value: value.into() };
        Ok(match letter {
            b'/' => Test::Kinds(&[Directory]),
            b'.' => Test::Kinds(&[File]),
            b'@' => Test::Kinds(&[Symlink]),
            b'=' => Test::Kinds(&[Socket]),
            b'p' => Test::Kinds(&[Fifo]),
            b'%' => Test::Kinds(match take_one(text, b"bc") {
                Some(b'b') => &[BlockDevice],
                Some(_) => &[CharacterDevice],
                None => &[BlockDevice, CharacterDevice],
            }),
            b'*' => Test::Executable,
            b'F' => Test::Full,
            _ if let Some(index) = b"XWREIAxwrtSs".iter().position(|&each| each == letter) => {
                Test::Mode { set: 1 << index, clear: 0 }
            }
            b'f' => {
                let length = text
                    .iter()
                    .enumerate()
                    .take_while(|&(at, byte)| b"01234567?".contains(byte) || (at == 0 && b"=+-".contains(byte)))
                    .count();
                let specs = if length > 0 { text.split_off(..length) } else { delimited(text) };
                let join = |sum: (u32, u32), spec| mode(spec).map(|(set, clear)| (sum.0 | set, sum.1 | clear));
                let bits = specs.and_then(|specs| specs.split(|&byte| byte == b',').try_fold((0, 0), join));
                bits.map(|(set, clear)| Test::Mode { set, clear })
                    .ok_or_else(|| self.abort("invalid mode specification"))?
            }
            b'e' | b'+' => Test::Code(self.qualifier_code(letter, text)?),
            b'U' => exactly(b'u', self.process.uid()),
            b'G' => exactly(b'g', self.process.gid()),
            b'u' | b'g' if !text.first().is_some_and(u8::is_ascii_digit) => {
                let name = delimited(text)
                    .ok_or_else(|| self.abort(text!("missing delimiter for '", [letter], "' glob qualifier")))?;
                let (id, fault) = match letter {
                    b'u' => (self.process.user_id(name), text!("unknown username '", name, "'")),
                    _ => (self.process.group_id(name), text!("unknown group")),
                };
                exactly(letter, id.ok_or_else(|| self.abort(fault))?)
            }
            b'u' | b'g' | b'd' | b'l' | b'L' | b'a' | b'm' | b'c' => {
                let (units, sizes): (&[u8], &[u64]) = match letter {
                    b'L' => (
                        b"pPkKmMgGtT",
                        &[512, 512, 1 << 10, 1 << 10, 1 << 20, 1 << 20, 1 << 30, 1 << 30, 1 << 40, 1 << 40, 1],
                    ),
                    b'a' | b'm' | b'c' => (b"Mwdhms", &[2_592_000, 604_800, 86_400, 3600, 60, 1, 86_400]),
                    _ => (b"", &[1]),
                };
                let unit = sizes[take_one(text, units)
                    .and_then(|unit| units.iter().position(|&each| each == unit))
                    .unwrap_or(units.len())];
                let sign = take_one(text, b"+-").map_or(std::cmp::Ordering::Equal, |sign| b','.cmp(&sign));
                Test::Figure { letter, unit, sign, value: number(text).ok_or_else(|| self.abort("number expected"))? }
            }
            _ => return Err(self.abort(text!("unknown file attribute: ", [letter]))),
        })
    }

    /// Any test but one of code.
    pub(super) fn passes(&self, test: &Test, path: &[u8], file: &Metadata) -> Run<bool> {
        Ok(match *test {
            Test::Kinds(kinds) => kinds.contains(&file.kind),
            Test::Executable => file.is_file() && file.mode & 0o111 != 0,
            Test::Full => file.is_directory() && !self.entries(path)?.is_empty(),
            Test::Mode { set, clear } => file.mode & (set | clear) == set && set & clear == 0,
            Test::Figure { letter, unit, sign, value } => {
                let age = |time: i128| (self.process.now() / NANOSECONDS - time / NANOSECONDS) / i128::from(unit);
                let figure = match letter {
                    b'u' => file.uid.into(),
                    b'g' => file.gid.into(),
                    b'd' => file.device.into(),
                    b'l' => file.links.into(),
                    b'L' => file.size.div_ceil(unit).into(),
                    b'a' => age(file.accessed),
                    b'm' => age(file.modified),
                    _ => age(file.changed),
                };
                figure.cmp(&value.into()) == sign
            }
            Test::Code(_) => true,
        })
    }
}
