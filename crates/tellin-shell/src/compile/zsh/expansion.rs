//! zsh's `${…}`: one op for each stage of the manual's rules that the text calls for.

use std::sync::Arc;

use tellin_syntax::tree::{Name, Part, TestKind, Word};
use tellin_syntax::zsh::tree::{Expansion, Flags, Form, Modifier, Operation, Source, Subscript};

use crate::code::{Destination, Math, Mode, Op, Quoting, Wants, Zsh};
use crate::compile::Compiler;
use crate::interrupt::Run;

/// Whether it can make other than one word inside double quotes.
pub fn may_be_list(expansion: &Expansion) -> bool {
    let Flags { each, split, splits, lexical, length, indirect, product, as_array, globs, .. } = &*expansion.flags;
    let by_flag = *each
        || *indirect
        || *as_array > 0
        || split.is_some()
        || lexical.is_some()
        || [splits, product, globs].contains(&&Some(true));
    let by_source = matches!(expansion.source, Source::Name(Name::Special(b'@')))
        || expansion.subscripts.iter().any(|subscript| *subscript.form == Form::Each);
    !length
        && (by_flag
            || by_source
            || matches!(expansion.operation, Operation::Test { .. } | Operation::Combine(..) | Operation::Slice { .. }))
}

impl Compiler<'_> {
    fn flags(&mut self, flags: Arc<Flags>) -> Run<u32> {
        let table = &mut self.code.zsh.flags;
        if !table.last().is_some_and(|last| Arc::ptr_eq(last, &flags)) {
            table.push(flags)?;
        }
        Ok(table.len() as u32 - 1)
    }

    /// Pushes the subscript's words, and gives the index of its form.
    pub fn selection(&mut self, subscript: &Subscript) -> Run<u32> {
        subscript.words.iter().try_for_each(|word| self.text(&word.parts, Quoting::Quoted, false))?;
        self.code.zsh.forms.push(subscript.form.clone())?;
        Ok(self.code.zsh.forms.len() as u32 - 1)
    }

    fn modifiers(&mut self, modifiers: &Arc<[Modifier]>, quoted: bool) -> Run {
        if modifiers.is_empty() {
            return Ok(());
        }
        self.code.zsh.modifiers.push(modifiers.clone())?;
        self.zsh(Zsh::Modify { modifiers: self.code.zsh.modifiers.len() as u32 - 1, quoted })
    }

    /// Delivers the output of a command, which is split into words unless it is quoted.
    pub fn output(&mut self, quoted: bool, to: Destination) -> Run {
        if quoted && to == Destination::Word {
            return self.emit(Op::AppendOperand(Quoting::Quoted));
        }
        let flags = self.flags(Arc::new(Flags { splits: Some(!quoted), product: Some(false), ..Flags::default() }))?;
        self.zsh(Zsh::Deliver { flags, is_plain: false, quoted, to })
    }

    fn nested(&mut self, part: &Part, quoted: bool) -> Run {
        match part {
            // The parameter that it names stands here, so that an associative array keeps its keys.
            Part::Expansion(inner)
                if matches!(inner.operation, Operation::Value)
                    && *inner.flags == Flags { indirect: true, ..Flags::default() } =>
            {
                self.source(inner, quoted)
            }
            Part::Expansion(inner) => self.expansion(inner, quoted, Destination::Operand),
            Part::DoubleQuoted(parts) if parts.len() == 1 => self.nested(&parts[0], true),
            Part::Substitution(substitution) => {
                self.child(Op::Substitute { next: 0 }, |this| this.substitution(&substitution.body))?;
                self.output(quoted, Destination::Operand)
            }
            _ => self.gathered(std::slice::from_ref(part), quoted),
        }
    }

    /// Pushes parts as an operand, which is an array if they make several words.
    fn gathered(&mut self, parts: &[Part], quoted: bool) -> Run {
        self.zsh(Zsh::Mark)?;
        self.built(parts, Mode::List, if quoted { Quoting::Quoted } else { Quoting::Literal })?;
        self.zsh(Zsh::Gather)
    }

    /// Pushes the operand, with its subscripts and `(P)` applied.
    fn source(&mut self, expansion: &Expansion, quoted: bool) -> Run {
        self.process.check_stack()?;
        let wants = if expansion.flags.indirect { Wants::default() } else { Wants::from(&*expansion.flags) };
        let mut subscripts = expansion.subscripts.iter();
        // The subscripts then apply to the description.
        let describes_first = expansion.flags.describes && !expansion.flags.indirect;
        match &expansion.source {
            Source::Name(Name::Variable(name)) => {
                let slot = self.slot(name)?;
                match if describes_first { None } else { subscripts.next() } {
                    Some(subscript) => {
                        self.selection(subscript).and_then(|form| self.zsh(Zsh::Element { slot, form, wants }))?
                    }
                    None => self.zsh(Zsh::Variable(slot))?,
                }
            }
            Source::Name(Name::Positional(index)) => {
                self.emit(Op::Positional(u32::try_from(*index).unwrap_or(u32::MAX)))?
            }
            Source::Name(Name::Special(letter)) => self.emit(Op::Special(*letter))?,
            Source::Nested(part) => self.nested(part, quoted)?,
            Source::Nothing => self.gathered(&[], quoted)?,
        }
        if describes_first {
            self.zsh(Zsh::Describe)?;
        }
        for subscript in subscripts {
            let form = self.selection(subscript)?;
            self.zsh(Zsh::Subscript { form, wants })?;
        }
        if expansion.flags.indirect {
            self.zsh(Zsh::Indirect)?;
        }
        if expansion.flags.describes && !describes_first { self.zsh(Zsh::Describe) } else { Ok(()) }
    }

    /// Code that leaves the parameter itself on the operand stack.
    pub fn lone_reference(mut self, word: &Word) -> Run<triomphe::Arc<crate::code::Code>> {
        match &word.parts[..] {
            [Part::Expansion(expansion)] => self.source(expansion, false)?,
            parts => self.gathered(parts, true)?,
        }
        self.finish()
    }

    /// Code that leaves a subscript's words on the value stack.
    pub fn lone_selection(mut self, subscript: &Subscript) -> Run<triomphe::Arc<crate::code::Code>> {
        self.selection(subscript)?;
        self.finish()
    }

    pub fn expansion(&mut self, expansion: &Expansion, quoted: bool, to: Destination) -> Run {
        self.source(expansion, quoted)?;
        let flags = self.flags(expansion.flags.clone())?;
        let tests = matches!(expansion.operation, Operation::Test { .. } | Operation::Reassign(_));
        let whole = expansion.subscripts.is_empty() && matches!(expansion.source, Source::Name(Name::Variable(_)));
        // A slice is taken of the array, before quotes can join it.
        let joins = quoted && !matches!(expansion.operation, Operation::Slice { .. });
        self.zsh(Zsh::Settle { flags, quoted: joins, tests, whole })?;
        let mut done = None;
        match &expansion.operation {
            Operation::Value => {}
            &Operation::Test { kind, colon, ref word } => {
                let keep = self.zsh_pending(Zsh::Test { kind, colon, keep: 0 })?;
                match kind {
                    TestKind::Assign => self.default_assignment(word, quoted, flags)?,
                    TestKind::Error => {
                        self.text(&word.parts, Quoting::Quoted, false)?;
                        self.zsh(Zsh::FailUnset { has_message: !word.parts.is_empty() })?;
                    }
                    // With no flag to apply, the word keeps its own quoting, and may be a glob.
                    _ if to == Destination::Word && *expansion.flags == Flags::default() => {
                        self.append_parts(&word.parts, if quoted { Quoting::Quoted } else { Quoting::Split })?;
                        done = Some(self.emit_pending(Op::Jump(0))?);
                    }
                    _ => self.gathered(&word.parts, quoted)?,
                }
                self.land([keep]);
            }
            Operation::Reassign(word) => self.default_assignment(word, quoted, flags)?,
            &Operation::Remove { extent, ref pattern } => {
                self.parts(&pattern.parts, Mode::Pattern)?;
                self.zsh(Zsh::Remove { extent, flags })?;
            }
            &Operation::Replace { extent, all, ref pattern, ref replacement } => {
                self.parts(&pattern.parts, Mode::Pattern)?;
                let quoting = if quoted { Quoting::Quoted } else { Quoting::Literal };
                let start = Op::Zsh(Zsh::Replace { extent, all, flags, next: 0 });
                self.child(start, |this| this.text(&replacement.parts, quoting, false))?;
            }
            Operation::Combine(combination, name) => self.zsh(Zsh::Combine(*combination, self.slot(name)?))?,
            Operation::Slice { offset, length, modifiers } => {
                for word in [offset].into_iter().chain(length) {
                    self.number(word, false, Math::AsInteger)?;
                }
                self.zsh(Zsh::Slice { has_length: length.is_some(), joins: quoted && !expansion.flags.length, flags })?;
                self.modifiers(modifiers, quoted)?;
            }
            Operation::Modify(modifiers) => self.modifiers(modifiers, quoted)?,
        }
        self.zsh(Zsh::Deliver { flags, is_plain: *expansion.flags == Flags::default(), quoted, to })?;
        self.land(done);
        Ok(())
    }

    fn default_assignment(&mut self, word: &Word, quoted: bool, flags: u32) -> Run {
        self.gathered(&word.parts, quoted)?;
        self.zsh(Zsh::Assign { flags })
    }
}
