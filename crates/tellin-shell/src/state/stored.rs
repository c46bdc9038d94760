//! The `shell` section of stored state. Everything goes by name, and functions as source, so that it outlives any
//! change to the bytecode. What is loaded is data: nothing in it runs.

use std::collections::HashMap;
use std::io::{Read, Write};

use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;
use tellin_kernel::memory::Counted;
use tellin_kernel::stored::{Checked, Reader, Refusal, Writer};
use tellin_kernel::{Environment, Errno, Process};
use tellin_syntax::{is_name, print, zsh};
use triomphe::Arc;

use super::{Loan, State};
use crate::builtins::BuiltinId;
use crate::interrupt::Interrupt;
use crate::machine::{Function, Shell};
use crate::options::zsh::{Emulation, ZshOption};
use crate::options::{self, Flag, Options, SET, SHOPT};
use crate::value::Value;
use crate::variables::{Attributes, Content, Keyed, Slot, Variable};

/// A longer text is written once, however many variables share it.
const SHORT_TEXT: usize = 64;
const MOST_BUCKETS: u32 = 1 << 28;

#[derive(Serialize, Deserialize)]
enum Record<'a> {
    /// `attributes` are `declare`'s letters. An array's elements follow it.
    Variable {
        name: &'a Bytes,
        attributes: &'a Bytes,
        content: Stored<'a>,
    },
    Element {
        index: i64,
        value: Text<'a>,
    },
    /// The oldest first.
    Entry {
        key: Text<'a>,
        value: Text<'a>,
    },
    /// A variable that every new shell has is gone.
    Unset {
        name: &'a Bytes,
    },
    Function {
        source: &'a Bytes,
        attributes: &'a Bytes,
        file: Option<&'a Bytes>,
    },
    /// Its entries follow it.
    Aliases {
        buckets: u32,
    },
    /// An option of `set` or `shopt` that differs from its default.
    Option {
        name: &'a str,
        is_on: bool,
    },
    Disabled {
        builtin: &'a str,
    },
    Hashed {
        name: &'a Bytes,
        path: &'a Bytes,
        hits: u32,
    },
    /// The working directory, by the path that led there.
    Directory(&'a Bytes),
    /// An entry of `pushd`'s stack, the oldest first.
    Pushed(#[serde(borrow)] Text<'a>),
    /// As `Variable`, for a name that means another variable in zsh.
    ZshVariable {
        name: &'a Bytes,
        attributes: &'a Bytes,
        content: Stored<'a>,
    },
    /// `source` is what follows the name and its parentheses.
    ZshFunction {
        name: &'a Bytes,
        source: &'a Bytes,
        syntax: zsh::Syntax,
        /// What `emulate -c` gave it: the shell that is emulated, and the options that are on.
        sticky: Option<(&'a str, Vec<&'a str>)>,
        attributes: &'a Bytes,
        file: Option<&'a Bytes>,
    },
    ZshOption {
        name: &'a str,
        is_on: bool,
    },
}

#[derive(Serialize, Deserialize)]
enum Stored<'a> {
    Declared,
    Text(#[serde(borrow)] Text<'a>),
    Indexed { is_assigned: bool },
    Keyed { is_assigned: bool, buckets: u32 },
    Computed,
}

#[derive(Serialize, Deserialize)]
enum Text<'a> {
    Short(&'a Bytes),
    /// These are numbered from 0 as they come.
    Long(#[serde(borrow)] &'a Bytes),
    Again(u64),
}

/// The numbers of the long texts that have been written, by where they lie in memory.
#[derive(Default)]
struct Written(HashMap<usize, u64>);

impl Written {
    fn text<'a>(&mut self, value: &'a [u8]) -> Text<'a> {
        if value.len() <= SHORT_TEXT {
            return Text::Short(Bytes::new(value));
        }
        let next = self.0.len() as u64;
        match *self.0.entry(value.as_ptr().addr()).or_insert(next) {
            number if number == next => Text::Long(Bytes::new(value)),
            number => Text::Again(number),
        }
    }

    fn entries<W: Write>(&mut self, array: &Keyed, writer: &mut Writer<W>) -> Checked {
        let mut entries = array.oldest_first();
        entries.try_for_each(|(key, value)| writer.put(&Record::Entry { key: self.text(key), value: self.text(value) }))
    }

    fn variable<W: Write>(
        &mut self,
        name: &[u8],
        is_zsh: bool,
        variable: &Variable,
        writer: &mut Writer<W>,
    ) -> Checked {
        let (scalar, is_assigned) = (variable.content.scalar().unwrap_or_default(), variable.is_set());
        let content = match &variable.content {
            Content::Absent | Content::Declared => Stored::Declared,
            Content::Integer(_) | Content::Text(_) => Stored::Text(self.text(&scalar)),
            Content::Indexed(_) => Stored::Indexed { is_assigned },
            Content::Keyed(array) => Stored::Keyed { is_assigned, buckets: array.buckets() },
            Content::Computed => Stored::Computed,
        };
        let attributes = letters(variable.attributes);
        let (name, attributes) = (Bytes::new(name), Bytes::new(&attributes));
        writer.put(&if is_zsh {
            Record::ZshVariable { name, attributes, content }
        } else {
            Record::Variable { name, attributes, content }
        })?;
        match &variable.content {
            Content::Indexed(array) => array
                .iter_from(0)
                .try_for_each(|(index, value)| writer.put(&Record::Element { index, value: self.text(value) })),
            Content::Keyed(array) => self.entries(array, writer),
            _ => Ok(()),
        }
    }
}

fn letters(attributes: Attributes) -> Vec<u8> {
    let letters =
        Attributes::LETTERS.iter().chain(&Attributes::ZSH_LETTERS).filter(|(_, each)| attributes.contains(*each));
    let number = Some(attributes.number()).filter(|&number| number > 0).map(Value::number).unwrap_or_default();
    letters.map(|(letter, _)| *letter).chain(number.iter().copied()).collect()
}

fn from_letters(letters: &[u8]) -> Checked<Attributes> {
    let (letters, digits) = letters.split_at(letters.iter().position(u8::is_ascii_digit).unwrap_or(letters.len()));
    let find = |letter: &u8| {
        Attributes::LETTERS.iter().chain(&Attributes::ZSH_LETTERS).find(|known| known.0 == *letter).map(|known| known.1)
    };
    let mut attributes: Attributes =
        letters.iter().map(find).collect::<Option<_>>().ok_or_else(|| Refusal::too_new("an unknown attribute"))?;
    attributes.set_number(tellin_text::leading_digits(digits, 10, usize::MAX).0 as usize);
    Ok(attributes)
}

impl State {
    /// `is_left_out` is asked about each variable with one value, by its name and that value.
    pub fn save<W: Write>(
        &self,
        process: &Process,
        writer: &mut Writer<W>,
        is_left_out: impl Fn(&[u8], &[u8]) -> bool,
    ) -> Checked {
        let mut written = Written::default();
        let mut variables: Vec<_> =
            self.variables.iter().map(|(slot, each)| (self.names.name(slot), slot, each)).collect();
        variables.sort_unstable_by(|left, right| (&left.0, left.1.is_zsh()).cmp(&(&right.0, right.1.is_zsh())));
        for (name, slot, variable) in variables {
            let is_passing = matches!(&variable.content, Content::Text(value) if is_left_out(&name, value));
            let is_remade = slot == Slot::BASH_EXECUTION_STRING
                || (slot.is_zsh() && matches!(variable.content, Content::Computed) && !variable.is(Attributes::UNIQUE));
            if !is_passing && !is_remade {
                written.variable(&name, slot.is_zsh(), variable, writer)?;
            }
        }
        let born = State::new(&Environment::default());
        for (slot, _) in born.variables.iter().filter(|(slot, _)| !self.variables.get(*slot).exists()) {
            writer.put(&Record::Unset { name: Bytes::new(&born.names.name(slot)) })?;
        }
        let (definitions, mut trial) = (&self.definitions, None);
        for (name, function) in definitions.sorted_functions() {
            let (tree, letters, file) =
                (&function.definition.tree, letters(function.attributes), function.source.as_deref().map(Bytes::new));
            let attributes = Bytes::new(&letters);
            let is_zsh = function.definition.is_zsh;
            let source = if is_zsh { zsh::print::function_source(tree) } else { print::function_source(tree) };
            if !reads_back(
                trial.get_or_insert_with(|| born.clone().lend(process)),
                name,
                &source,
                is_zsh.then_some(tree.syntax),
            )? {
                return Err(Refusal::new(format!(
                    "the function `{}' would not read back; unset it",
                    name.escape_ascii()
                )));
            }
            if is_zsh {
                writer.put(&Record::ZshFunction {
                    name: Bytes::new(name),
                    source: Bytes::new(&source),
                    syntax: tree.syntax,
                    sticky: function.sticky.as_deref().map(|options| {
                        (
                            options.emulation().name(),
                            ZshOption::all().filter(|&option| options.get(option)).map(ZshOption::name).collect(),
                        )
                    }),
                    attributes,
                    file,
                })?;
            } else {
                writer.put(&Record::Function { source: Bytes::new(&source), attributes, file })?;
            }
        }
        for option in ZshOption::all()
            .filter(|&option| !option.is_shared() && self.options.get(option) != Options::default().get(option))
        {
            writer.put(&Record::ZshOption { name: option.name(), is_on: self.options.get(option) })?;
        }
        if let Some(aliases) = &definitions.aliases {
            writer.put(&Record::Aliases { buckets: aliases.buckets() })?;
            written.entries(aliases, writer)?;
        }
        for (flag, name) in SET.iter().map(|&(flag, name, _)| (flag, name)).chain(SHOPT.iter().copied()) {
            if self.options.has(flag) != Options::default().has(flag) {
                writer.put(&Record::Option { name, is_on: self.options.has(flag) })?;
            }
        }
        for builtin in BuiltinId::all().filter(|builtin| definitions.disabled & builtin.bit() != 0) {
            writer.put(&Record::Disabled { builtin: builtin.name() })?;
        }
        for entry in definitions.hashed.iter().flat_map(|table| table.iter()) {
            writer.put(&Record::Hashed {
                name: Bytes::new(&entry.name),
                path: Bytes::new(&entry.path),
                hits: entry.hits,
            })?;
        }
        writer.put(&Record::Directory(Bytes::new(&definitions.directory)))?;
        definitions.directories.iter().try_for_each(|path| writer.put(&Record::Pushed(written.text(path))))
    }

    pub fn load<R: Read>(process: &Process, reader: &mut Reader<R>) -> Checked<State> {
        let mut state = State::new(&Environment::default());
        let mut loan = Loan { shell: state.lend(process), state: &mut state };
        let mut loader = Loader { shell: &mut loan.shell, long_texts: Counted::new(), filling: Filling::Nothing };
        while let Some(record) = reader.record()? {
            process.tick(1)?;
            loader.take(record)?;
        }
        drop(loader);
        drop(loan);
        Ok(state)
    }
}

/// One function that could not be read would make the whole state unreadable, so that is found out before it is written.
fn reads_back(shell: &mut Shell<'_>, name: &[u8], source: &[u8], zsh: Option<zsh::Syntax>) -> Checked<bool> {
    // The last one tried is let go, or all would be held twice.
    shell.definitions = Default::default();
    let function = match zsh {
        Some(syntax) => shell.restore_zsh_function(name, source, syntax, None),
        None => shell.define_from(source, None),
    };
    Ok(function.map_err(stopped)?.is_some())
}

/// Where elements and entries go.
#[derive(Clone, Copy)]
enum Filling {
    Nothing,
    Variable(Slot),
    Aliases,
}

struct Loader<'a, 'p> {
    shell: &'a mut Shell<'p>,
    long_texts: Counted<Value>,
    filling: Filling,
}

/// While loading, only the budget interrupts.
fn stopped(_: Interrupt) -> Refusal {
    Errno::Stopped.into()
}

fn value(bytes: &[u8]) -> Checked<Value> {
    let mut value = Value::EMPTY;
    value.append(bytes)?;
    Ok(value)
}

fn sticky_options(shell: &str, names: &[&str]) -> Checked<Options> {
    let unknown = || Refusal::too_new("a function's emulation");
    let mut options = Options::default();
    options.set(Flag::Zsh, true);
    options.emulate(Emulation::ALL.into_iter().find(|each| each.name() == shell).ok_or_else(unknown)?, false);
    ZshOption::all().for_each(|option| options.put(option, false));
    for name in names {
        options.put(ZshOption::find(name.as_bytes()).ok_or_else(unknown)?.0, true);
    }
    Ok(options)
}

/// Gives a function that has been read the rest of its record.
fn describe(function: Option<&mut Function>, attributes: &Bytes, file: Option<&Bytes>) -> Checked {
    let function = function.ok_or_else(|| Refusal::malformed("a function cannot be read"))?;
    (function.attributes, function.source) = (from_letters(attributes)?, file.map(|file| value(file)).transpose()?);
    Ok(())
}

fn table(buckets: u32) -> Checked<Arc<Keyed>> {
    let is_possible =
        (buckets.is_power_of_two() || buckets.is_multiple_of(17)) && (1..=MOST_BUCKETS).contains(&buckets);
    is_possible
        .then(|| Arc::new(Keyed::with_buckets(buckets)))
        .ok_or_else(|| Refusal::malformed("an array is impossible"))
}

impl Loader<'_, '_> {
    fn text(&mut self, text: Text<'_>) -> Checked<Value> {
        match text {
            Text::Short(bytes) => value(bytes),
            Text::Long(bytes) => {
                let text = value(bytes)?;
                self.long_texts.push(text.share())?;
                Ok(text)
            }
            Text::Again(number) => {
                let text = usize::try_from(number).ok().and_then(|number| self.long_texts.get(number));
                text.map(Value::share).ok_or_else(|| Refusal::malformed("a value leads nowhere"))
            }
        }
    }

    fn slot(&self, name: &[u8]) -> Checked<Slot> {
        if !is_name(name) {
            return Err(Refusal::malformed(format_args!("`{}' is no variable's name", name.escape_ascii())));
        }
        self.shell.shared.slot(name).map_err(stopped)
    }

    fn take(&mut self, record: Record<'_>) -> Checked {
        let misplaced = || Refusal::malformed("an element has no array");
        match record {
            Record::Variable { name, attributes, content } => {
                self.variable(self.slot(name)?, from_letters(attributes)?, content)?
            }
            Record::ZshVariable { name, attributes, content } => {
                let slot = Slot::of_zsh(name)
                    .ok_or_else(|| Refusal::too_new(format_args!("the variable {}", name.escape_ascii())))?;
                self.variable(slot, from_letters(attributes)?, content)?;
            }
            Record::ZshFunction { name, source, syntax, sticky, attributes, file } => {
                let sticky = sticky.map(|(shell, names)| sticky_options(shell, &names)).transpose()?;
                let function = self.shell.restore_zsh_function(name, source, syntax, sticky).map_err(stopped)?;
                describe(function, attributes, file)?;
            }
            Record::ZshOption { name, is_on } => {
                let found = ZshOption::find(name.as_bytes())
                    .ok_or_else(|| Refusal::too_new(format_args!("the option {name:?}")))?;
                self.shell.options.put(found.0, is_on == found.1);
            }
            Record::Element { index, value } => {
                let (Filling::Variable(slot), value) = (self.filling, self.text(value)?) else {
                    return Err(misplaced());
                };
                match &mut self.shell.variables.get_mut(slot)?.content {
                    Content::Indexed(array) if index >= 0 => *Arc::make_mut(array).entry(index)? = value,
                    _ => return Err(misplaced()),
                }
            }
            Record::Entry { key, value } => {
                let (key, value) = (self.text(key)?, self.text(value)?);
                let array = match self.filling {
                    Filling::Aliases => self.shell.definitions.aliases_mut(),
                    Filling::Variable(slot) => match &mut self.shell.variables.get_mut(slot)?.content {
                        Content::Keyed(array) => Arc::make_mut(array),
                        _ => return Err(misplaced()),
                    },
                    Filling::Nothing => return Err(misplaced()),
                };
                *array.entry(key)? = value;
            }
            Record::Unset { name } => drop(self.shell.variables.unbind(self.slot(name)?)),
            Record::Function { source, attributes, file } => {
                describe(self.shell.define_from(source, None).map_err(stopped)?, attributes, file)?;
            }
            Record::Aliases { buckets } => {
                (self.shell.definitions.aliases, self.filling) = (Some(table(buckets)?), Filling::Aliases);
            }
            Record::Option { name, is_on } => {
                let flag = options::set_by_name(name.as_bytes()).or_else(|| options::shopt_by_name(name.as_bytes()));
                let flag = flag.filter(|flag| !flag.is_unsupported(is_on));
                let flag = flag.ok_or_else(|| Refusal::too_new(format_args!("the option {name:?}")))?;
                self.shell.options.set(flag, is_on);
            }
            Record::Disabled { builtin } => {
                let found = BuiltinId::find(builtin.as_bytes());
                let found = found.ok_or_else(|| Refusal::too_new(format_args!("the builtin {builtin:?}")))?;
                self.shell.definitions.disabled |= found.bit();
            }
            Record::Hashed { name, path, hits } => {
                self.shell.remember_program(value(name)?, value(path)?, hits).map_err(stopped)?;
            }
            Record::Directory(path) => self.shell.definitions.directory = value(path)?,
            Record::Pushed(path) => {
                let path = self.text(path)?;
                self.shell.definitions.directories.push(path)?;
            }
        }
        Ok(())
    }

    fn variable(&mut self, slot: Slot, mut attributes: Attributes, content: Stored<'_>) -> Checked {
        let name = self.shell.shared.name(slot);
        if let Stored::Indexed { is_assigned: false } | Stored::Keyed { is_assigned: false, .. } = content {
            attributes |= Attributes::UNASSIGNED;
        }
        let content = match content {
            Stored::Declared => Content::Declared,
            Stored::Text(text) => Content::Text(self.text(text)?),
            Stored::Indexed { .. } => Content::Indexed(Arc::default()),
            Stored::Keyed { buckets, .. } => Content::Keyed(table(buckets)?),
            Stored::Computed
                if attributes.contains(Attributes::TIED)
                    || matches!(self.shell.variables.get(slot).content, Content::Computed) =>
            {
                Content::Computed
            }
            Stored::Computed => {
                return Err(Refusal::too_new(format_args!("the special variable {}", name.escape_ascii())));
            }
        };
        *self.shell.variables.get_mut(slot)? = Variable { content, attributes, scope: 0 };
        self.filling = Filling::Variable(slot);
        Ok(())
    }
}
