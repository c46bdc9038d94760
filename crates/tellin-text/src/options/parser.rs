//! Reads arguments as GNU's `getopt_long` does.

use super::{Argument, Declaration, Entry};
use smallvec::SmallVec;

/// One option that was given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Found<'a> {
    /// [`Entry::key`]: the first long name, or else the short one, with the dashes.
    pub key: &'static str,
    /// The argument. It is empty if there was none.
    pub value: &'a [u8],
    /// Whether there was an argument, which matters where it is optional.
    pub has_value: bool,
    /// The short name, if that is how it was given.
    pub letter: Option<u8>,
    /// How many operands came before it.
    pub position: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// getopt's message, without the command's name.
    Usage(Vec<u8>),
    /// The key of an option that was declared [`super::missing`].
    Missing(&'static str),
}

/// Yields the options in order, and keeps the operands for [`Parser::operands`].
pub struct Parser<'a, A> {
    declaration: &'a Declaration,
    arguments: &'a [A],
    /// The letters that remain of an argument like `-abc`.
    cluster: &'a [u8],
    stops_at_operand: bool,
    operands: SmallVec<[&'a [u8]; 4]>,
}

fn usage<T>(pieces: &[&[u8]]) -> Result<T, Error> {
    Err(Error::Usage(pieces.concat()))
}

impl<'a, A: AsRef<[u8]>> Parser<'a, A> {
    /// `arguments` leaves out the command's name.
    pub fn new(declaration: &'a Declaration, arguments: &'a [A]) -> Self {
        Parser {
            declaration,
            arguments,
            cluster: &[],
            stops_at_operand: declaration.stops_at_operand,
            operands: SmallVec::new(),
        }
    }

    /// Makes the first operand end the options in any command, as `POSIXLY_CORRECT` does.
    pub fn strict(mut self, strict: bool) -> Self {
        self.stops_at_operand |= strict;
        self
    }

    /// The operands, once the options have run out.
    pub fn operands(self) -> SmallVec<[&'a [u8]; 4]> {
        self.operands
    }

    /// The next option, or `None` at the end.
    pub fn next_option(&mut self) -> Result<Option<Found<'a>>, Error> {
        while self.cluster.is_empty() {
            let Some(argument) = self.take() else { return Ok(None) };
            let negative = self.declaration.negative_operands && matches!(argument, [b'-', b'0'..=b'9' | b'.', ..]);
            match argument {
                b"--" => self.finish(),
                [b'-', b'-', ..] => return self.long(argument).map(Some),
                [b'-', letters @ ..] if !letters.is_empty() && !negative => self.cluster = letters,
                _ => {
                    self.operands.push(argument);
                    if self.stops_at_operand {
                        self.finish();
                    }
                }
            }
        }
        self.short().map(Some)
    }

    /// Takes the next argument as it is, for an option that needs a second one.
    pub fn take(&mut self) -> Option<&'a [u8]> {
        self.arguments.split_off_first().map(A::as_ref)
    }

    fn finish(&mut self) {
        self.operands.extend(std::mem::take(&mut self.arguments).iter().map(A::as_ref));
    }

    fn found(&self, entry: &Entry, value: Option<&'a [u8]>, letter: Option<u8>) -> Result<Found<'a>, Error> {
        entry.help.ok_or(Error::Missing(entry.key()))?;
        let position = self.operands.len();
        Ok(Found { key: entry.key(), value: value.unwrap_or_default(), has_value: value.is_some(), letter, position })
    }

    fn short(&mut self) -> Result<Found<'a>, Error> {
        let (options, letter) = (self.declaration.options, self.cluster[0]);
        let named =
            options.iter().find_map(|entry| Some((entry, entry.shorts.iter().find(|short| short.0 == letter)?.1)));
        let Some((entry, argument)) = named.filter(|_| letter != 0) else {
            let digits = self.cluster.iter().take_while(|byte| byte.is_ascii_digit()).count();
            let numeric = options.iter().find(|entry| digits > 0 && entry.synopsis.starts_with("-NUM"));
            let value = self.cluster.split_off(..digits.max(1));
            let Some(entry) = numeric else { return usage(&[b"invalid option -- '", &[letter], b"'"]) };
            return self.found(entry, value, None);
        };
        self.cluster = &self.cluster[1..];
        let required = [argument, entry.argument].contains(&Argument::Required);
        let value = if (required || argument == Argument::Optional) && !self.cluster.is_empty() {
            Some(std::mem::take(&mut self.cluster))
        } else {
            required.then(|| self.take()).flatten()
        };
        if required && value.is_none() {
            return usage(&[b"option requires an argument -- '", &[letter], b"'"]);
        }
        self.found(entry, value, Some(letter))
    }

    fn long(&mut self, argument: &'a [u8]) -> Result<Found<'a>, Error> {
        let (name, value) = match memchr::memchr(b'=', argument) {
            Some(equals) => (&argument[..equals], Some(&argument[equals + 1..])),
            None => (argument, None),
        };
        let declaration = self.declaration;
        let candidates = || {
            let names = declaration
                .entries()
                .flat_map(|entry| entry.longs.iter().map(move |&long| (entry, entry.name(long).as_bytes())));
            names.filter(|(_, long)| long.starts_with(name))
        };
        let Some((entry, long)) = candidates().find(|(_, long)| *long == name).or_else(|| candidates().next()) else {
            return usage(&[b"unrecognized option '", argument, b"'"]);
        };
        if long != name && candidates().any(|(other, _)| other.key() != entry.key()) {
            let rivals = candidates().filter(|(other, other_long)| other.key() != entry.key() || *other_long == long);
            let rivals: Vec<u8> = rivals.flat_map(|(_, long)| [b" '", long, b"'"].concat()).collect();
            return usage(&[b"option '", argument, b"' is ambiguous; possibilities:", &rivals]);
        }
        match (entry.argument, value) {
            (Argument::None, Some(_)) => usage(&[b"option '", long, b"' doesn't allow an argument"]),
            (Argument::Required, None) => match self.take() {
                None => usage(&[b"option '", long, b"' requires an argument"]),
                value => self.found(entry, value, None),
            },
            _ => self.found(entry, value, None),
        }
    }
}
