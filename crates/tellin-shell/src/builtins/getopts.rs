//! `getopts`

use tellin_kernel::STDERR;

use super::Outcome;
use crate::machine::Shell;
use crate::value::{Value, decimal};
use crate::variables::Slot;

enum Found {
    Option(u8, Option<Value>),
    Unknown(u8),
    MissingArgument(u8),
    End,
}

pub fn getopts(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let [letters, name, given @ ..] = shell.flags(words, "")?.operands else { return Err(shell.usage()) };
    if shell.is_zsh() && shell.variables.get(Slot::OPTIND).scope < shell.variables.function_scope() {
        shell.restart_options()?;
    }
    let positional = shell.context.positional.clone();
    let arguments = if given.is_empty() { &positional } else { given };
    let (silent, letters) = letters.strip_prefix(b":").map_or((false, &**letters), |letters| (true, letters));
    let index = shell.setting(Slot::OPTIND).and_then(|index| decimal(&index)).unwrap_or(1);
    let (mut index, mut offset) = (usize::try_from(index.max(1) - 1).unwrap_or(0), shell.context.option_offset);
    // zsh takes `+a` too, and keeps the sign in what it reports.
    let is_plus = shell.is_zsh() && arguments.get(index).is_some_and(|word| word.starts_with(b"+"));
    let sign = if is_plus { b'+' } else { b'-' };
    let spelled = |letter: u8| Value::new(&[sign, letter][usize::from(!is_plus)..]);
    let found = next(arguments, letters, sign, &mut index, &mut offset);
    shell.assign(Slot::OPTIND, Value::number(index + 1))?;
    shell.context.option_offset = offset;

    let warns =
        !silent && shell.setting(Slot::OPTERR).is_none_or(|setting| setting.is_empty() || decimal(&setting) != Some(0));
    let warn = |fault: &str, letter: u8| {
        if warns && shell.is_zsh() {
            let option = [sign, letter];
            shell.report(if fault == "illegal option" {
                text!("bad option: ", option)
            } else {
                text!("argument expected after ", option, " option")
            });
        } else if warns {
            shell.process.write(STDERR, &text!(shell.context.name, ": ", fault, " -- ", [letter], "\n")).ok();
        }
        ("?".into(), None)
    };
    let status = u8::from(matches!(found, Found::End));
    let (option, argument) = match found {
        Found::Option(letter, argument) => (spelled(letter), argument),
        Found::Unknown(letter) if silent => ("?".into(), Some(spelled(letter))),
        Found::MissingArgument(letter) if silent => (":".into(), Some(spelled(letter))),
        Found::Unknown(letter) => warn("illegal option", letter),
        Found::MissingArgument(letter) => warn("option requires an argument", letter),
        Found::End => ("?".into(), None),
    };
    match argument {
        Some(argument) => shell.assign(Slot::OPTARG, argument)?,
        None if shell.is_zsh() => shell.assign(Slot::OPTARG, Value::EMPTY)?,
        None => shell.unset(Slot::OPTARG)?,
    };
    let slot = shell.identifier(name)?;
    Ok(if shell.assign(slot, option)? { status } else { 2 })
}

/// `index` is the argument to read, from 0. `offset` is how far into it, or 0 between arguments.
fn next(arguments: &[Value], letters: &[u8], sign: u8, index: &mut usize, offset: &mut usize) -> Found {
    let Some(word) = arguments.get(*index) else {
        (*index, *offset) = (arguments.len(), 0);
        return Found::End;
    };
    if !(1..word.len()).contains(offset) {
        *offset = 0;
        if word == "--" || !matches!(**word, [first, _, ..] if first == sign) {
            *index += usize::from(word == "--");
            return Found::End;
        }
        *offset = 1;
    }
    let (letter, rest) = (word[*offset], &word[*offset + 1..]);
    let place = letters.iter().position(|&known| known == letter && letter != b':');
    let takes_argument = place.is_some_and(|place| letters.get(place + 1) == Some(&b':'));
    (*index, *offset) = if rest.is_empty() || takes_argument { (*index + 1, 0) } else { (*index, *offset + 1) };
    match arguments.get(*index) {
        _ if place.is_none() => Found::Unknown(letter),
        _ if !takes_argument => Found::Option(letter, None),
        _ if !rest.is_empty() => Found::Option(letter, Some(Value::new(rest))),
        None => Found::MissingArgument(letter),
        Some(argument) => {
            *index += 1;
            Found::Option(letter, Some(argument.clone()))
        }
    }
}

impl Shell<'_> {
    /// Gives a function of zsh's an `OPTIND` of its own.
    pub fn restart_options(&mut self) -> crate::interrupt::Run {
        if !self.options.has(crate::options::Flag::PosixBuiltins) && self.declare_local(Slot::OPTIND, false)? {
            self.variables.get_mut(Slot::OPTIND)?.content = crate::variables::Content::Integer(1);
        }
        Ok(())
    }
}
