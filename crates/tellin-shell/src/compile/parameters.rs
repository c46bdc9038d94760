//! `${…}`: push the parameter as an operand, then apply the operator to it.

use tellin_syntax::tree::{Name, Operation, Parameter, Part, Subscript, TestKind, Word};

use super::Compiler;
use super::words::{bare_variable, constant_text};
use crate::code::{Mode, Op, Quoting};
use crate::interrupt::Run;
use crate::variables::Slot;

impl Compiler<'_> {
    pub(super) fn append_parameter(&mut self, parameter: &Parameter, quoting: Quoting) -> Run {
        if let Some(name) = bare_variable(parameter) {
            return self.emit(Op::AppendVariable(self.slot(name)?, quoting));
        }
        let Operation::Test { kind: kind @ (TestKind::Default | TestKind::Alternative), colon, word } =
            &parameter.operation
        else {
            self.operand(parameter, quoting)?;
            return self.emit(Op::AppendOperand(quoting));
        };
        self.load(parameter)?;
        let keep =
            self.emit_pending(Op::Test { kind: *kind, colon: *colon, indirect: parameter.indirect, quoting, keep: 0 })?;
        self.append_parts(&word.parts, quoting)?;
        if quoting == Quoting::Quoted && *kind == TestKind::Default {
            // An empty `$@` in the word does not make the quotes around the parameter vanish.
            self.emit(Op::EndQuotes)?;
        }
        let done = self.emit_pending(Op::Jump(0))?;
        self.land([keep]);
        self.emit(Op::AppendOperand(quoting))?;
        self.land([done]);
        Ok(())
    }

    /// Any parameter whose result is an operand: all but `${name-word}` and `${name+word}`.
    pub(super) fn operand(&mut self, parameter: &Parameter, quoting: Quoting) -> Run {
        self.process.check_stack()?;
        let joined = matches!(parameter.subscript, Some(Subscript::Joined));
        match (&parameter.operation, &parameter.name) {
            (Operation::Keys, Name::Variable(name)) => {
                self.emit(Op::Keys { slot: self.slot(name)?, joined })?;
                return self.keep_spaces(parameter, quoting);
            }
            (&Operation::Names { joined }, Name::Variable(name)) => {
                return self.emit_text(|prefix| Op::Names { prefix, joined }, name);
            }
            _ => self.load(parameter)?,
        }
        match &parameter.operation {
            Operation::Value | Operation::Keys | Operation::Names { .. } => self.emit(Op::Require),
            Operation::Length => self.emit(Op::Length),
            &Operation::Transform(letter) => self.emit(Op::Transform(letter)),
            Operation::Test { kind, colon, word } => {
                let keep = self.emit_pending(Op::Test {
                    kind: *kind,
                    colon: *colon,
                    indirect: parameter.indirect,
                    quoting,
                    keep: 0,
                })?;
                self.text(&word.parts, quoting, false)?;
                self.emit(match kind {
                    TestKind::Error => Op::FailUnset { colon: *colon, has_message: !word.parts.is_empty() },
                    _ => Op::AssignDefault,
                })?;
                self.land([keep]);
                Ok(())
            }
            Operation::Strip { suffix, longest, pattern } => self.if_set(|this| {
                this.parts(&pattern.parts, Mode::Pattern)?;
                this.emit(Op::Strip { suffix: *suffix, longest: *longest })
            }),
            Operation::Replace { anchor, pattern, replacement } => self.if_set(|this| {
                this.parts(&pattern.parts, Mode::Pattern)?;
                this.parts(replacement.as_ref().map_or(&[], |word| &word.parts), Mode::Replacement)?;
                this.emit(Op::Replace(*anchor))?;
                this.keep_spaces(parameter, quoting)
            }),
            Operation::Slice { offset, length } => self.if_set(|this| {
                this.arithmetic(offset, false)?;
                if let Some(length) = length {
                    this.arithmetic(length, false)?;
                }
                this.emit(Op::Slice { has_length: length.is_some() })?;
                this.keep_spaces(parameter, quoting)
            }),
            Operation::Case { change, all, pattern } => self.if_set(|this| {
                this.parts(&pattern.parts, Mode::Pattern)?;
                this.emit(Op::ChangeCase { change: *change, all: *all })?;
                this.keep_spaces(parameter, quoting)
            }),
        }
    }

    fn keep_spaces(&mut self, parameter: &Parameter, quoting: Quoting) -> Run {
        let is_list =
            matches!(parameter.subscript, Some(Subscript::Each)) || matches!(parameter.name, Name::Special(b'@'));
        if is_list && quoting != Quoting::Quoted { self.emit(Op::KeepSpaces) } else { Ok(()) }
    }

    fn if_set(&mut self, operation: impl FnOnce(&mut Self) -> Run) -> Run {
        let skip = self.emit_pending(Op::SkipUnset(0))?;
        operation(self)?;
        self.land([skip]);
        Ok(())
    }

    fn load(&mut self, parameter: &Parameter) -> Run {
        let op = match &parameter.name {
            Name::Positional(index) => Op::Positional(u32::try_from(*index).unwrap_or(u32::MAX)),
            Name::Special(letter) => Op::Special(*letter),
            Name::Variable(name) => {
                let slot = self.slot(name)?;
                match &parameter.subscript {
                    None => Op::Variable(slot),
                    Some(Subscript::Each) => Op::Elements { slot, joined: false },
                    Some(Subscript::Joined) => Op::Elements { slot, joined: true },
                    Some(Subscript::Index(subscript)) => self.key(slot, subscript).map(|()| Op::Element(slot))?,
                }
            }
        };
        self.emit(op)?;
        if parameter.indirect { self.emit(Op::Indirect) } else { Ok(()) }
    }

    /// Pushes a subscript as a key. An expansion in it is compiled once, whichever kind the array turns out to be.
    pub(super) fn key(&mut self, slot: Slot, subscript: &Word) -> Run {
        let Some(key) = constant_text(&subscript.parts, Mode::Text) else {
            self.parts(&subscript.parts, Mode::Text)?;
            return self.emit(Op::KeyFromValue(slot));
        };
        // Arithmetic takes double quotes away, but not single ones.
        let single_quoted = subscript.parts.iter().any(|part| matches!(part, Part::Quoted(_)));
        self.constant_key(slot, &key, if single_quoted { &subscript.text } else { &key })
    }
}
