//! Options, their values, and the count of operands.

use super::{Errno, Error, Found, Result, Run};
use smallvec::SmallVec;
use std::num::IntErrorKind::{NegOverflow, PosOverflow};
use std::ops::RangeInclusive;
use tellin_text::options::{self, Parser, SizeError};

pub type Operands<'a> = SmallVec<[&'a [u8]; 4]>;

impl<'a> Run<'a> {
    /// Shows each option to `visit`, in order, and gives the operands. `--help` and `--version` end the command.
    pub fn options(&mut self, mut visit: impl FnMut(&mut Self, Found<'a>) -> Result) -> Result<Operands<'a>> {
        let mut parser = self.parser();
        while let Some(option) = self.next_option(&mut parser)? {
            visit(self, option)?;
        }
        Ok(parser.operands())
    }

    /// The operands of a command that has no options of its own.
    pub fn operands(&mut self) -> Result<Operands<'a>> {
        self.options(|_, option| Err(option.into()))
    }

    /// For a command that drives the parser itself, with [`Run::next_option`].
    pub fn parser(&self) -> Parser<'a, &'a [u8]> {
        Parser::new(self.declaration, self.arguments).strict(self.has_variable("POSIXLY_CORRECT"))
    }

    pub fn next_option<'p>(&mut self, parser: &mut Parser<'p, &'p [u8]>) -> Result<Option<Found<'p>>> {
        let option = parser.next_option().map_err(|error| match error {
            options::Error::Usage(message) => Error::usage(message),
            options::Error::Missing(key) => Error::unsupported(format!("option {key}")),
        })?;
        option.map_or(Ok(()), |option| self.answer(option.key.as_bytes()))?;
        Ok(option)
    }

    /// For commands like `echo`, which know `--help` and `--version` only as their sole argument.
    pub fn answer_lone_option(&mut self) -> Result {
        if let [argument] = self.arguments { self.answer(argument) } else { Ok(()) }
    }

    /// Ends the command with its help or its version, if `option` asks for one.
    pub fn answer(&mut self, option: &[u8]) -> Result {
        let text = match option {
            b"--help" => self.declaration.help(),
            b"--version" => {
                format!("{} (tellin, GNU compatible) {}\n", self.declaration.name, env!("CARGO_PKG_VERSION"))
            }
            _ => return Ok(()),
        };
        self.output.write(text.as_bytes())?;
        Err(Error::Exit(self.status))
    }

    /// The meaning of the word that an option's value is, or abbreviates. Keep synonyms next to each other.
    pub fn choose<T: Copy + PartialEq>(&self, option: Found, words: &[(&str, T)]) -> Result<T> {
        options::choose(option.key, option.value, words, self.utf8).map_err(Error::usage)
    }

    /// As [`Run::choose`], for `ls` and `sort`, where a wrong word has status 1 and other mistakes have 2.
    pub fn choose_mildly<T: Copy + PartialEq>(&mut self, option: Found, words: &[(&str, T)]) -> Result<T> {
        let name = self.declaration.name;
        options::choose(option.key, option.value, words, self.utf8)
            .map_err(|message| self.give_up(1, format!("{message}\nTry '{name} --help' for more information.")))
    }

    /// A count with one of `suffixes`, as in [`options::size`]. The error is `PROBLEM: ‘text’`.
    pub fn size(&self, text: &[u8], suffixes: &str, problem: &str) -> Result<u64> {
        options::size(text, suffixes).map_err(|error| match error {
            SizeError::Overflow => Error::message(format!("{problem}: {}: {}", self.quote(text), Errno::EOVERFLOW)),
            _ => Error::message(format!("{problem}: {}", self.quote(text))),
        })
    }

    /// A decimal count within `range`. The error is `PROBLEM: ‘text’`, and for one outside it the reason.
    pub fn count(&self, text: &[u8], range: RangeInclusive<u64>, problem: &str) -> Result<u64> {
        self.within(self.size(text, "", problem)?, range, text, problem)
    }

    /// As [`Run::count`], with a sign.
    pub fn integer(&self, text: &[u8], range: RangeInclusive<i64>, problem: &str) -> Result<i64> {
        let reason = match str::from_utf8(tellin_text::skip_space(text)).unwrap_or_default().parse::<i64>() {
            Ok(value) => return self.within(value, range, text, problem),
            Err(error) if matches!(error.kind(), PosOverflow | NegOverflow) => format!(": {}", Errno::EOVERFLOW),
            Err(_) => String::new(),
        };
        Err(Error::message(format!("{problem}: {}{reason}", self.quote(text))))
    }

    fn within<T: PartialOrd>(&self, value: T, range: RangeInclusive<T>, text: &[u8], problem: &str) -> Result<T> {
        let outside = || Error::message(format!("{problem}: {}: {}", self.quote(text), Errno::ERANGE));
        Some(value).filter(|value| range.contains(value)).ok_or_else(outside)
    }

    /// Words the failure to read an option's value as a count: `invalid -j argument 'x'`.
    pub fn option_size<T>(&self, option: Found, size: Result<T, SizeError>) -> Result<T> {
        size.map_err(|error| {
            let name = option.letter.map_or(option.key.to_owned(), |letter| format!("-{}", char::from(letter)));
            let value = self.quote_file(option.value);
            Error::message(match error {
                SizeError::Invalid => format!("invalid {name} argument {value}"),
                SizeError::InvalidSuffix => format!("invalid suffix in {name} argument {value}"),
                SizeError::Overflow => format!("{name} argument {value} too large"),
            })
        })
    }

    /// Checks that there are from `least` to `most` operands.
    pub fn expect_operands(&self, operands: &[&[u8]], least: usize, most: usize) -> Result {
        Err(Error::usage(match (operands.get(most), operands.last()) {
            (Some(extra), _) => format!("extra operand {}", self.quote(extra)),
            _ if operands.len() >= least => return Ok(()),
            (_, Some(last)) => format!("missing operand after {}", self.quote(last)),
            _ => "missing operand".to_owned(),
        }))
    }
}
