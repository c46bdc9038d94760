//! A command's arguments, read as git reads them.
//!
//! A command declares its options as words. Each has its names with `|` between them, and the last is its key. A final
//! `=` means that it needs a value, and `?` that it may have one attached. `-NUM` is digits in place of a letter. Every
//! long option may be negated with `--no-`.

use crate::prelude::*;

/// For each command, the options that the real git has. Of those that are not listed here, it may have any.
const REAL: &str = include_str!("real_options.txt");

#[derive(Clone)]
pub struct Found<'a> {
    pub key: &'static str,
    pub value: Option<&'a [u8]>,
    pub is_negated: bool,
    /// How many operands came before it.
    pub position: usize,
}

#[derive(Default)]
pub struct Arguments<'a> {
    declared: &'static [&'static str],
    pub found: Vec<Found<'a>>,
    pub operands: Vec<&'a [u8]>,
    /// How many of the operands came before `--`, if that was given.
    pub dashes: Option<usize>,
}

#[derive(Clone, Copy)]
struct Declared(&'static str);

impl Declared {
    fn names(self) -> impl Iterator<Item = &'static str> {
        self.0.trim_end_matches(['=', '?']).split('|')
    }

    fn key(self) -> &'static str {
        self.names().last().unwrap_or_default()
    }
}

fn real_options(command: &str) -> Option<impl Iterator<Item = &'static str>> {
    Some(REAL.lines().find_map(|line| line.strip_prefix(command)?.strip_prefix(':'))?.split_whitespace())
}

fn unknown(command: &str, name: &[u8]) -> Error {
    let positive = name.strip_prefix(b"--no-").map(|rest| cat!["--", rest]);
    let is_it = |real: &str| {
        real.as_bytes().starts_with(name) && (name.len() > 2 || real.len() == 2)
            || positive.as_deref() == Some(real.as_bytes())
    };
    match (real_options(command).is_none_or(|mut real| real.any(is_it)), name.strip_prefix(b"--")) {
        (true, _) => unsupported![command, " ", name],
        (false, Some(long)) => Error::Usage(cat!["unknown option `", long, "'"]),
        (false, None) => Error::Usage(cat!["unknown switch `", &name[1..], "'"]),
    }
}

fn clash(one: &str, other: &str) -> Error {
    fatal!["options '", one, "' and '", other, "' cannot be used together"]
}

impl<'a> Arguments<'a> {
    pub fn parse(command: &str, declared: &'static [&'static str], words: &[&'a [u8]]) -> Result<Arguments<'a>> {
        let mut arguments = Arguments { declared, ..Arguments::default() };
        let (mut words, mut takes_options) = (words.iter().copied(), true);
        while let Some(word) = words.next() {
            match word {
                b"--" => {
                    arguments.dashes = Some(arguments.operands.len());
                    arguments.operands.extend(&mut words);
                }
                b"--end-of-options" => takes_options = false,
                [b'-', b'-', ..] if takes_options => arguments.read_long(command, word, &mut words)?,
                [b'-', letters @ ..] if takes_options && !letters.is_empty() => {
                    arguments.read_short(command, letters, &mut words)?
                }
                _ => arguments.operands.push(word),
            }
        }
        Ok(arguments)
    }

    pub fn plain(words: &[&'a [u8]]) -> Arguments<'a> {
        Arguments { operands: words.to_vec(), ..Arguments::default() }
    }

    fn all(&self) -> impl Iterator<Item = Declared> + use<> {
        self.declared.iter().flat_map(|words| words.split_ascii_whitespace()).map(Declared)
    }

    fn named(&self, name: &[u8]) -> Option<Declared> {
        self.all().find(|option| option.names().any(|own| own.as_bytes() == name))
    }

    fn add(&mut self, option: Declared, value: Option<&'a [u8]>, is_negated: bool) {
        self.found.push(Found { key: option.key(), value, is_negated, position: self.operands.len() });
    }

    fn read_long(&mut self, command: &str, word: &'a [u8], rest: &mut dyn Iterator<Item = &'a [u8]>) -> Result {
        let (name, mut value) = word.split_once_str("=").map_or((word, None), |(name, value)| (name, Some(value)));
        let abbreviated = || {
            let mut candidates = real_options(command)?.filter(|real| real.as_bytes().starts_with(name));
            self.named(candidates.next().filter(|_| candidates.next().is_none())?.as_bytes())
        };
        let opposite = || {
            self.named(&name.strip_prefix(b"--no-").map_or_else(|| cat!["--no-", &name[2..]], |rest| cat!["--", rest]))
        };
        let found = self.named(name).map(|option| (option, false)).or_else(|| Some((opposite()?, true)));
        let (option, is_negated) =
            found.or_else(|| Some((abbreviated()?, false))).ok_or_else(|| unknown(command, name))?;
        if value.is_some() && (is_negated || !option.0.ends_with(['=', '?'])) {
            return Err(Error::Usage(cat!["option `", &name[2..], "' takes no value"]));
        } else if option.0.ends_with('=') && !is_negated && value.is_none() {
            value = Some(rest.next().ok_or_else(|| Error::Usage(cat!["option `", &name[2..], "' requires a value"]))?);
        }
        self.add(option, value, is_negated);
        Ok(())
    }

    fn read_short(&mut self, command: &str, mut letters: &'a [u8], rest: &mut dyn Iterator<Item = &'a [u8]>) -> Result {
        while let Some(&letter) = letters.first() {
            let digits = letters.iter().take_while(|byte| byte.is_ascii_digit()).count();
            if let Some(option) = self.named(b"-NUM").filter(|_| digits > 0) {
                self.add(option, letters.split_off(..digits), false);
                continue;
            }
            let option = self.named(&[b'-', letter]).ok_or_else(|| unknown(command, &[b'-', letter]))?;
            letters = &letters[1..];
            let value = match option.0.as_bytes().last() {
                Some(b'=' | b'?') if !letters.is_empty() => Some(std::mem::take(&mut letters)),
                Some(b'=') => Some(
                    rest.next()
                        .ok_or_else(|| Error::Usage(cat!["switch `", char::from(letter), "' requires a value"]))?,
                ),
                _ => None,
            };
            self.add(option, value, false);
        }
        Ok(())
    }

    fn last(&self, key: &str) -> Option<&Found<'a>> {
        self.found.iter().rfind(|found| found.key == key)
    }

    /// Whichever of these keys, which have spaces between them, was given last, negated or not.
    pub fn last_found(&self, keys: &str) -> Option<&Found<'a>> {
        self.found.iter().rfind(|found| keys.split(' ').any(|key| key == found.key))
    }

    /// Only the options that come before the operand at `place`.
    pub fn before(&self, place: usize) -> Arguments<'a> {
        let found = self.found.iter().filter(|found| found.position <= place).cloned().collect();
        Arguments { found, ..Arguments::default() }
    }

    /// `None` if it was not given, and false if it was last negated.
    pub fn switch(&self, key: &str) -> Option<bool> {
        self.last(key).map(|found| !found.is_negated)
    }

    pub fn has(&self, key: &str) -> bool {
        self.switch(key) == Some(true)
    }

    /// Whichever of these keys, which have spaces between them, was given last.
    pub fn last_of(&self, keys: &str) -> Option<&'static str> {
        let is_one = |found: &&Found| keys.split(' ').any(|key| key == found.key) && self.has(found.key);
        self.found.iter().rfind(is_one).map(|found| found.key)
    }

    pub fn has_any(&self, keys: &str) -> bool {
        self.last_of(keys).is_some()
    }

    pub fn value(&self, key: &str) -> Option<&'a [u8]> {
        self.last(key)?.value
    }

    /// The value of an option that may have one, and `default` if it was given bare.
    pub fn value_or(&self, key: &str, default: &'static str) -> Option<&'a [u8]> {
        self.has(key).then(|| self.value(key).unwrap_or(default.as_bytes()))
    }

    pub fn values(&self, key: &str) -> Vec<&'a [u8]> {
        self.found.iter().filter(|found| found.key == key).filter_map(|found| found.value).collect()
    }

    pub fn count(&self, key: &str) -> usize {
        self.found.iter().filter(|found| found.key == key && !found.is_negated).count()
    }

    pub fn number<T: std::str::FromStr>(&self, key: &str) -> Result<Option<T>> {
        let wrong = || Error::Usage(cat!["option `", key.trim_start_matches('-'), "' expects a numerical value"]);
        self.value(key).map(|text| number(text).ok_or_else(wrong)).transpose()
    }

    /// Refuses the options, among these keys, that this use of the command would have to ignore.
    pub fn refuse(&self, keys: &str, with: &str) -> Result {
        self.last_of(keys).map_or(Ok(()), |key| Err(unsupported![key, " with ", with]))
    }

    /// Fails, as git does, if one of `keys` was given with one of `others`.
    pub fn forbid(&self, keys: &str, others: &str) -> Result {
        self.last_of(keys).zip(self.last_of(others)).map_or(Ok(()), |(one, other)| Err(clash(one, other)))
    }

    /// Fails, as git does, if two of these keys were given.
    pub fn at_most_one(&self, keys: &str) -> Result {
        let mut given = keys.split(' ').filter(|key| self.has(key));
        given.next().zip(given.next()).map_or(Ok(()), |(one, other)| Err(clash(one, other)))
    }

    /// Output is never coloured.
    pub fn refuse_colour(&self) -> Result {
        match self.value_or("--color", "always") {
            None | Some(b"never" | b"auto") => Ok(()),
            Some(_) => Err(unsupported!["coloured output"]),
        }
    }
}

pub fn usage(message: &str) -> Error {
    Error::Usage(message.into())
}
