//! The options of `sort`.

use super::key::{Key, Order, Position};
use crate::frame::*;
use tellin_kernel::memory;
use tellin_text::options;
use tellin_text::{leading_digits, skip_space};

#[derive(Default)]
pub struct Settings<'a> {
    pub order: Order,
    pub unique: bool,
    pub merge: bool,
    /// `c` or `C`.
    pub check: Option<u8>,
    pub terminator: u8,
    pub output: Option<&'a [u8]>,
    pub name_list: Option<&'a [u8]>,
    pub directory: Option<&'a [u8]>,
    pub buffer_size: Option<usize>,
    /// How many temporary files are merged at once.
    pub fan_in: usize,
}

const ORDERS: &[(&str, u8)] = &[
    ("general-numeric", b'g'),
    ("human-numeric", b'h'),
    ("month", b'M'),
    ("numeric", b'n'),
    ("random", b'R'),
    ("version", b'V'),
];

fn modifier(key: &str) -> Option<u8> {
    Some(match key {
        "--dictionary-order" => b'd',
        "--ignore-case" => b'f',
        "--general-numeric-sort" => b'g',
        "--human-numeric-sort" => b'h',
        "--ignore-nonprinting" => b'i',
        "--month-sort" => b'M',
        "--numeric-sort" => b'n',
        "--random-sort" => b'R',
        "--version-sort" => b'V',
        "--reverse" => b'r',
        _ => return None,
    })
}

/// Reads `F[.C][OPTS]`, with the numbers as they are written.
fn position(run: &Run, rest: &mut &[u8], key: &mut Key, place: &str) -> Result<(usize, Option<usize>, bool)> {
    let count = |rest: &mut &[u8], place: &str| {
        let digits = skip_space(rest);
        let digits = digits.strip_prefix(b"+").unwrap_or(digits);
        let (count, length @ 1..) = leading_digits(digits, 10, usize::MAX) else {
            return Err(Error::message(format!(
                "invalid number {place}: invalid count at start of {}",
                run.quote(rest)
            )));
        };
        *rest = &digits[length..];
        Ok(usize::try_from(count).unwrap_or(usize::MAX))
    };
    let (field, mut offset, mut skip_blanks) = (count(rest, place)?, None, false);
    if let [b'.', after @ ..] = *rest {
        *rest = after;
        offset = Some(count(rest, "after '.'")?);
    }
    while let [letter, after @ ..] = *rest
        && (*letter == b'b' || key.modifiers.add(*letter))
    {
        skip_blanks |= *letter == b'b';
        *rest = after;
    }
    Ok((field, offset, skip_blanks))
}

fn parse_key(run: &Run, text: &[u8]) -> Result<Key> {
    let invalid = |problem: &str| Error::message(format!("{problem}: invalid field specification {}", run.quote(text)));
    let before = |field: usize| field.checked_sub(1).ok_or_else(|| invalid("field number is zero"));
    let (mut key, mut rest) = (Key::default(), text);
    let (field, offset, skip_blanks) = position(run, &mut rest, &mut key, "at field start")?;
    let field = before(field)?;
    let offset = offset.unwrap_or(1).checked_sub(1).ok_or_else(|| invalid("character offset is zero"))?;
    key.start = Position { field, offset, skip_blanks };
    if let [b',', after @ ..] = rest {
        rest = after;
        let (field, offset, skip_blanks) = position(run, &mut rest, &mut key, "after ','")?;
        key.end = Some(Position { field: before(field)?, offset: offset.unwrap_or(0), skip_blanks });
    }
    if rest.is_empty() { Ok(key) } else { Err(invalid("stray character in field spec")) }
}

/// Takes `+POS1 [-POS2]`, the old way to give a key, out of the arguments, and spells it with `-k`.
fn modernize(arguments: &[&[u8]]) -> Option<Vec<Vec<u8>>> {
    fn split(text: &[u8], sign: u8) -> Option<(u64, u64, &str)> {
        let text = text.strip_prefix(&[sign])?;
        let (field, length @ 1..) = leading_digits(text, 10, 18) else { return None };
        let (offset, letters) = text[length..].strip_prefix(b".").map_or((0, &text[length..]), |rest| {
            let (offset, length) = leading_digits(rest, 10, 18);
            (offset, &rest[length..])
        });
        letters.iter().all(|letter| b"bdfghiMnRrV".contains(letter)).then_some((
            field,
            offset,
            str::from_utf8(letters).ok()?,
        ))
    }
    let options_end = arguments.iter().position(|&argument| argument == b"--").unwrap_or(arguments.len());
    let is_key = |index: usize| {
        let is_value = index > 0 && matches!(arguments[index - 1], [b'-', .., b'k' | b'o' | b't' | b'S' | b'T']);
        split(arguments[index], b'+').filter(|_| !is_value && index < options_end)
    };
    (0..arguments.len()).find_map(is_key)?;
    let (mut modern, mut indexes) = (Vec::new(), 0..arguments.len());
    while let Some(index) = indexes.next() {
        let Some((field, offset, letters)) = is_key(index) else {
            modern.push(arguments[index].to_vec());
            continue;
        };
        let mut key = format!("-k{}.{}{letters}", field + 1, offset + 1);
        if let Some((field, offset, letters)) = arguments.get(index + 1).and_then(|next| split(next, b'-')) {
            key += &format!(",{}.{offset}{letters}", (field + u64::from(offset > 0)).max(1));
            indexes.next();
        }
        modern.push(key.into_bytes());
    }
    Some(modern)
}

fn number(run: &Run, option: Found, text: &[u8], suffixes: &str) -> Result<usize> {
    Ok(usize::try_from(run.option_size(option, options::size(text, suffixes))?).unwrap_or(usize::MAX))
}

/// Sets an option that may be repeated only with the same value.
fn set_once<T: PartialEq>(slot: &mut Option<T>, value: T, problem: &str) -> Result {
    if slot.as_ref().is_some_and(|old| *old != value) {
        return Err(Error::message(problem));
    }
    *slot = Some(value);
    Ok(())
}

impl<'a> Settings<'a> {
    pub fn parse(run: &mut Run<'a>) -> Result<(Self, Operands<'a>)> {
        if let Some(modern) = modernize(run.arguments) {
            let argv: Vec<&[u8]> = [&b"sort"[..]].into_iter().chain(modern.iter().map(Vec::as_slice)).collect();
            return Err(Error::Exit(super::SORT.execute(run.process, &argv)));
        }
        let mut settings = Settings { terminator: b'\n', fan_in: 16, ..Settings::default() };
        let (mut global, mut random_source) = (Key::default(), None);
        let operands = run.options(|run, option| {
            match option.key {
                key if let Some(letter) = modifier(key) => _ = global.modifiers.add(letter),
                "--sort" => _ = global.modifiers.add(run.choose_mildly(option, ORDERS)?),
                "--ignore-leading-blanks" => global.start.skip_blanks = true,
                "--random-source" => set_once(&mut random_source, option.value, "multiple random sources specified")?,
                _ => settings.read_option(run, option)?,
            }
            Ok(())
        })?;
        let order = &mut settings.order;
        for key in &mut order.keys {
            if key.modifiers == Default::default()
                && !key.start.skip_blanks
                && key.end.is_none_or(|end| !end.skip_blanks)
            {
                (key.modifiers, key.start.skip_blanks) = (global.modifiers, global.start.skip_blanks);
                key.end.iter_mut().for_each(|end| end.skip_blanks = global.start.skip_blanks);
            }
        }
        if order.keys.is_empty() && (global.start.skip_blanks || !global.modifiers.is_plain_but_for_direction()) {
            order.keys.push(global);
        }
        order.keys.iter().try_for_each(|key| key.modifiers.check())?;
        order.stable = (order.stable || settings.unique) && !order.keys.is_empty();
        order.descending = global.modifiers.has(b'r') && !order.stable;
        match random_source {
            _ if !order.keys.iter().any(|key| key.modifiers.has(b'R')) => {}
            None => run.process.random_bytes(&mut order.salt)?,
            Some(name) => {
                let mut source = super::open(run, name)?;
                let read = std::io::Read::read_exact(&mut source.reader, &mut order.salt);
                read.map_err(|_| Error::message(format!("{}: end of file", run.quote(name))))?;
            }
        }
        Ok((settings, operands))
    }

    fn read_option(&mut self, run: &mut Run, option: Found<'a>) -> Result {
        match option.key {
            "--key" => self.order.keys.push(parse_key(run, option.value)?),
            "--field-separator" => {
                let separator = match option.value {
                    [] => return Err(Error::message("empty tab")),
                    &[byte] => byte,
                    b"\\0" => 0,
                    text => return Err(Error::message(format!("multi-character tab {}", run.quote(text)))),
                };
                set_once(&mut self.order.separator, separator, "incompatible tabs")?;
            }
            "--check" | "-C" => {
                let words = [("quiet", b'C'), ("silent", b'C'), ("diagnose-first", b'c')];
                let letter =
                    if option.has_value { run.choose_mildly(option, &words)? } else { option.letter.unwrap_or(b'c') };
                set_once(&mut self.check, letter, "options '-cC' are incompatible")?;
            }
            "--output" => set_once(&mut self.output, option.value, "multiple output files specified")?,
            "--stable" => self.order.stable = true,
            "--unique" => self.unique = true,
            "--merge" => self.merge = true,
            "--zero-terminated" => self.terminator = 0,
            "--files0-from" => self.name_list = Some(option.value),
            "--temporary-directory" => self.directory = Some(option.value),
            "--buffer-size" => {
                self.buffer_size = Some(match option.value {
                    [percent @ .., b'%'] => {
                        (memory::available() / 100).saturating_mul(number(run, option, percent, "")?)
                    }
                    [bytes @ .., b'b'] => number(run, option, bytes, "")?,
                    [.., b'0'..=b'9'] => number(run, option, option.value, "")?.saturating_mul(1024),
                    text => number(run, option, text, "EgGkKmMPtTYZ")?,
                });
            }
            "--batch-size" => {
                self.fan_in = number(run, option, option.value, "")?.min(128);
                if self.fan_in < 2 {
                    run.warn(format!("invalid --batch-size argument {}", run.quote(option.value)));
                    return Err(Error::message(format!("minimum --batch-size argument is {}", run.quote(b"2"))));
                }
            }
            "--parallel" if number(run, option, option.value, "")? == 0 => {
                return Err(Error::message("number in parallel must be nonzero"));
            }
            "--parallel" => {}
            _ => return Err(option.into()),
        }
        Ok(())
    }
}
