//! The options and numbers among a builtin's words, read as bash reads them.

use smallvec::SmallVec;
use tellin_kernel::{Fd, STDERR};

use super::{Early, Outcome};
use crate::interrupt::Jump;
use crate::machine::Shell;
use crate::value::{Value, decimal};

/// The options of one command. A later one does not cancel an earlier one: ask [`Flags::last_of`] for that.
#[derive(Default)]
pub struct Flags<'a> {
    given: SmallVec<[Given<'a>; 4]>,
    /// A bit for each letter that was given with `+`, and with `-`.
    seen: [u128; 2],
    pub operands: &'a [Value],
}

struct Given<'a> {
    letter: u8,
    /// False after `+`.
    on: bool,
    value: &'a [u8],
}

/// An option that is unknown or lacks its argument, with its sign.
pub enum BadOption {
    Unknown([u8; 2]),
    Bare([u8; 2]),
}

impl<'a> Flags<'a> {
    /// `letters` is as for `getopts`, after a `+` if that sign is taken too. A `%` follows one that may take a number.
    /// A `;` follows one that may take any word but an option.
    pub fn parse(mut words: &'a [Value], letters: &str) -> Result<Flags<'a>, BadOption> {
        let (letters, mut given, mut seen) = (letters.as_bytes(), SmallVec::new(), [0; 2]);
        while let Some(&[sign, ref cluster @ ..]) = words.first().map(|word| &**word)
            && !cluster.is_empty()
            && (sign == b'-' || (sign == b'+' && letters.starts_with(b"+")))
        {
            words = &words[1..];
            if sign == b'-' && cluster == b"-" {
                break;
            }
            let mut rest = cluster;
            while let Some(&letter) = rest.split_off_first() {
                let place = letters.iter().position(|&known| known == letter && letter.is_ascii_alphanumeric());
                let place = place.ok_or(BadOption::Unknown([sign, letter]))?;
                let mut value = &b""[..];
                if let Some(&kind @ (b':' | b';')) = letters.get(place + 1) {
                    value = std::mem::take(&mut rest);
                    if value.is_empty() && (kind == b':' || words.first().is_some_and(|word| !word.starts_with(b"-"))) {
                        value = words.split_off_first().ok_or(BadOption::Bare([sign, letter]))?;
                    }
                }
                if letters.get(place + 1) == Some(&b'%') {
                    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
                    let follows = rest.is_empty()
                        && words.first().is_some_and(|word| word.first().is_some_and(u8::is_ascii_digit));
                    value =
                        if follows { words.split_off_first().map(|word| &**word) } else { rest.split_off(..digits) }
                            .unwrap_or_default();
                }
                seen[usize::from(sign == b'-')] |= 1 << letter;
                given.push(Given { letter, on: sign == b'-', value });
            }
        }
        Ok(Flags { given, seen, operands: words })
    }

    /// A builtin may ask again for each operand, so a long list costs fuel.
    fn each(&self) -> std::slice::Iter<'_, Given<'a>> {
        tellin_kernel::spend_fuel(self.given.len() / 8);
        self.given.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.given.is_empty()
    }

    pub fn has(&self, letter: u8) -> bool {
        self.seen[1] >> letter & 1 == 1
    }

    /// Whether it was given with `+`.
    pub fn removes(&self, letter: u8) -> bool {
        self.seen[0] >> letter & 1 == 1
    }

    /// The argument of the option's last use.
    pub fn value(&self, letter: u8) -> Option<&'a [u8]> {
        self.each().rfind(|given| given.letter == letter).map(|given| given.value)
    }

    /// The argument of each use of the option with `-`, or else with `+`.
    pub fn values(&self, letter: u8, on: bool) -> impl Iterator<Item = &'a [u8]> {
        self.each().filter(move |given| (given.letter, given.on) == (letter, on)).map(|given| given.value)
    }

    pub fn last_of(&self, letters: &[u8]) -> Option<u8> {
        self.iter().map(|(letter, _)| letter).filter(|letter| letters.contains(letter)).last()
    }

    /// The letters given with `-`, with their arguments.
    pub fn iter(&self) -> impl Iterator<Item = (u8, &'a [u8])> {
        self.each().filter(|given| given.on).map(|given| (given.letter, given.value))
    }
}

impl Shell<'_> {
    #[inline]
    pub(super) fn flags<'a>(&self, words: &'a [Value], letters: &str) -> Outcome<Flags<'a>> {
        match words.first() {
            Some(_) if self.is_zsh() => self.zsh_flags(words, letters),
            Some(word) if word == "--help" => Err(self.own_help()),
            Some(word) if matches!(**word, [b'-' | b'+', _, ..]) => Flags::parse(words, letters).map_err(|fault| {
                self.misuse(match fault {
                    BadOption::Unknown(option) => text!(option, ": invalid option"),
                    BadOption::Bare(option) => text!(option, ": option requires an argument"),
                })
            }),
            _ => Ok(Flags { operands: words, ..Flags::default() }),
        }
    }

    fn zsh_flags<'a>(&self, words: &'a [Value], letters: &str) -> Outcome<Flags<'a>> {
        let mut flags = Flags::parse(words, letters).map_err(|fault| {
            self.failure(match fault {
                BadOption::Unknown(option) => text!("bad option: ", option),
                BadOption::Bare(option) => text!("argument expected: ", option),
            })
        })?;
        // A lone `-` ends the options too.
        let is_ended = words[..words.len() - flags.operands.len()].last().is_some_and(|last| last == "--");
        if !is_ended && flags.operands.first().is_some_and(|first| first == "-") {
            flags.operands = &flags.operands[1..];
        }
        Ok(flags)
    }

    /// Reports a fault in the words, and the usage line.
    #[cold]
    pub(super) fn misuse(&self, message: impl AsRef<[u8]>) -> Early {
        self.complain(message);
        self.usage()
    }

    #[cold]
    pub(super) fn usage(&self) -> Early {
        if let Some(builtin) = self.stacks.builtin {
            self.process.write(STDERR, &text!(builtin.name(), ": usage: ", builtin.synopsis(), "\n")).ok();
        }
        Early::Status(2)
    }

    /// The one optional number of `exit`, `shift` and their kin. The inner `None` is a word that is no number.
    pub(super) fn lone_number(&mut self, words: &[Value]) -> Outcome<Option<Option<i64>>> {
        let words = match words {
            [first, ..] if first == "--help" => return Err(self.own_help()),
            [first, rest @ ..] if first == "--" => rest,
            _ => words,
        };
        let Some(word) = words.first() else { return Ok(None) };
        let number = decimal(word);
        if number.is_none() {
            self.complain(text!(word, ": numeric argument required"));
        } else if words.len() > 1 {
            self.complain("too many arguments");
            self.finish(1);
            return Err(Jump::Reset.into());
        }
        Ok(Some(number))
    }

    /// A count given to an option. `fault` ends the message for one that is not a count.
    pub(super) fn count(&self, text: Option<&[u8]>, fault: &str) -> Outcome<Option<usize>> {
        let parse = |text| decimal(text).and_then(|number| usize::try_from(number).ok());
        text.map(|text| parse(text).ok_or_else(|| self.failure(text!(text, ": ", fault)))).transpose()
    }

    /// The descriptor of `-u`.
    pub(super) fn input_descriptor(&self, flags: &Flags<'_>) -> Outcome<Fd> {
        let Some(text) = flags.value(b'u') else { return Ok(tellin_kernel::STDIN) };
        match decimal(text).and_then(|fd| Fd::try_from(fd).ok()).filter(|&fd| fd >= 0) {
            Some(fd) if self.process.handle(fd).is_some() => Ok(fd),
            Some(_) => Err(self.failure(text!(text, ": invalid file descriptor: Bad file descriptor"))),
            None => Err(self.failure(text!(text, ": invalid file descriptor specification"))),
        }
    }

    /// The slot of a word that must be a variable's name.
    pub(super) fn identifier(&self, name: &[u8]) -> Outcome<crate::variables::Slot> {
        if tellin_syntax::is_name(name) { Ok(self.slot(name)?) } else { Err(self.bad_identifier(name)) }
    }

    pub(super) fn bad_identifier(&self, name: &[u8]) -> Early {
        self.refuse_name(name);
        Early::Status(1)
    }
}
