//! `complete` and `compopt`: how the arguments of each command are to be completed.

use super::arguments::Flags;
use super::completion::ACTIONS;
use super::{Early, Outcome};
use crate::machine::Shell;
use crate::value::Value;

const OPTIONS: [&str; 8] =
    ["bashdefault", "default", "dirnames", "filenames", "noquote", "nosort", "nospace", "plusdirs"];
/// The options that take text, in the order that `complete -p` prints them.
const TEXTS: [u8; 7] = *b"GWPSXCF";
const PLACES: [(u8, &str); 3] =
    [(b'D', Specification::DEFAULT), (b'E', Specification::EMPTY), (b'I', Specification::INITIAL)];

#[derive(Clone, Default, PartialEq)]
pub struct Specification {
    /// One bit for each of [`ACTIONS`], and of [`OPTIONS`].
    actions: u32,
    pub options: u8,
    texts: [Option<Value>; 7],
}

/// The bit of an option of `-o`, or 0 if there is none of that name.
pub fn option(name: impl AsRef<[u8]>) -> u8 {
    OPTIONS.iter().position(|known| known.as_bytes() == name.as_ref()).map_or(0, |index| 1 << index)
}

impl Specification {
    /// The names under which bash keeps those of `-D`, `-E` and `-I`.
    pub const DEFAULT: &str = "_DefaultCmD_";
    pub const EMPTY: &str = "_EmptycmD_";
    pub const INITIAL: &str = "_InitialWorD_";

    pub(super) fn actions(&self) -> impl Iterator<Item = &'static str> {
        ACTIONS.into_iter().enumerate().filter(|(index, _)| self.actions >> index & 1 == 1).map(|(_, action)| action.0)
    }

    pub(super) fn text(&self, letter: u8) -> Option<&Value> {
        self.texts[TEXTS.iter().position(|&known| known == letter)?].as_ref()
    }

    fn command(&self, name: &[u8]) -> Vec<u8> {
        let mut line = text!("complete ");
        for name in OPTIONS.into_iter().filter(|name| self.options & option(name) != 0) {
            line.extend(text!("-o ", name, " "));
        }
        let mut actions =
            Vec::from_iter(ACTIONS.into_iter().filter(|action| self.actions().any(|own| own == action.0)));
        actions.sort_by_key(|&(name, letter)| (letter == 0, letter, name));
        for (name, letter) in actions {
            line.extend(if letter == 0 { text!("-A ", name, " ") } else { text!("-", [letter], " ") });
        }
        for (letter, text) in TEXTS.into_iter().filter_map(|letter| Some((letter, self.text(letter)?))) {
            line.extend([b'-', letter, b' ']);
            if letter == b'F' {
                line.extend(word(text))
            } else {
                tellin_text::quote::single(text, &mut line)
            }
            line.push(b' ');
        }
        text!(line, shown(name), "\n")
    }
}

fn word(text: &[u8]) -> Vec<u8> {
    let mut word = Vec::new();
    tellin_text::quote::traced(text, true, &mut word);
    word
}

fn shown(name: &[u8]) -> Vec<u8> {
    PLACES.iter().find(|place| place.1.as_bytes() == name).map_or_else(|| word(name), |place| vec![b'-', place.0])
}

fn names(flags: &Flags<'_>) -> Vec<Value> {
    PLACES.iter().find(|place| flags.has(place.0)).map_or_else(|| flags.operands.to_vec(), |place| vec![place.1.into()])
}

impl Shell<'_> {
    fn invalid(&self, name: &[u8], what: &str) -> Early {
        self.complain(text!(name, ": invalid ", what, " name"));
        Early::Status(2)
    }

    fn option_bits<'a>(&self, mut names: impl Iterator<Item = &'a [u8]>) -> Outcome<u8> {
        names.try_fold(0, |bits, name| match option(name) {
            0 => Err(self.invalid(name, "option")),
            bit => Ok(bits | bit),
        })
    }

    pub(super) fn specification(&self, flags: &Flags<'_>) -> Outcome<Specification> {
        let options = self.option_bits(flags.values(b'o', true))?;
        let mut actions = 0;
        for (letter, value) in flags.iter() {
            let place = ACTIONS
                .iter()
                .position(|action| action.1 == letter || (letter == b'A' && action.0.as_bytes() == value));
            if letter == b'A' && place.is_none() {
                return Err(self.invalid(value, "action"));
            }
            actions |= place.map_or(0, |index| 1 << index);
        }
        Ok(Specification { actions, options, texts: TEXTS.map(|letter| flags.value(letter).map(Value::new)) })
    }

    fn specified(&self, name: &Value) -> Outcome<Specification> {
        self.editing()
            .specifications
            .get(name)
            .cloned()
            .ok_or_else(|| self.failure(text!(name, ": no completion specification")))
    }
}

pub fn complete(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "abcdefgjksuvprDEIo:A:G:W:P:S:X:F:C:")?;
    let (specification, mut names) = (shell.specification(&flags)?, names(&flags));
    let prints = flags.has(b'p') || (flags.is_empty() && names.is_empty());
    if names.is_empty() {
        if !prints && !flags.has(b'r') {
            return Err(shell.usage());
        }
        names.extend(shell.editing().specifications.keys().cloned());
    }
    shell.for_each(&names, |shell, name| {
        if prints {
            shell.print(&shell.specified(name)?.command(name))?;
        } else if flags.has(b'r') {
            shell.specified(name)?;
            shell.edit(|editing| editing.specifications.remove(name))?;
        } else {
            shell.edit(|editing| editing.specifications.insert(name.clone(), specification.clone()))?;
        }
        Ok(0)
    })
}

pub fn compopt(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "+DEIo:")?;
    let (on, off) = (shell.option_bits(flags.values(b'o', true))?, shell.option_bits(flags.values(b'o', false))?);
    let listing = |options: u8, name: &[u8]| {
        let each = OPTIONS.map(|name| text!(if options & option(name) == 0 { "+o " } else { "-o " }, name, " "));
        text!("compopt ", each.concat(), name, "\n")
    };
    let names = names(&flags);
    if names.is_empty() {
        let options =
            shell.editing().completing.ok_or_else(|| shell.failure("not currently executing completion function"))?;
        shell.edit(|editing| editing.completing = Some((options | on) & !off))?;
        return if on | off == 0 { shell.print(&listing(options, b"")).map(|()| 0) } else { Ok(0) };
    }
    shell.for_each(&names, |shell, name| {
        let mut specification = shell.specified(name)?;
        if on | off == 0 {
            shell.print(&listing(specification.options, &shown(name)))?;
        }
        specification.options = (specification.options | on) & !off;
        Ok(shell.edit(|editing| editing.specifications.insert(name.clone(), specification)).map(|_| 0)?)
    })
}
