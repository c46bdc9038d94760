//! Simple commands: their words, assignments and redirections, in the order that bash expands them.

use tellin_syntax::tree::{
    Argument, AssignedValue, Assignment, Command, CommandKind, Condition, Descriptor, Element, List, Part, Redirect,
    RedirectKind, RedirectOperator, Word,
};

use super::{Compiler, Pending, not_an_identifier};
use crate::builtins::BuiltinId;
use crate::code::{Mode, Op, Quoting, RedirectTarget, Zsh};
use crate::interrupt::Run;

impl Compiler<'_> {
    pub(super) fn simple(
        &mut self,
        command: &Command,
        assignments: &[Assignment],
        arguments: &[Argument],
        last: bool,
    ) -> Run {
        // These descriptors have a block of their own, so that `exec` keeps the redirections without them.
        let substitutes_process = may_substitute_process(command);
        if substitutes_process {
            self.emit(Op::OpenRedirects)?;
        }
        let is_unglobbed = self.is_zsh && matches!(arguments, [Argument::Word(name), _, ..] if name.text == "noglob");
        let arguments = &arguments[is_unglobbed.into()..];
        self.arguments(arguments, is_unglobbed)?;
        let is_null = self.is_zsh && arguments.is_empty() && assignments.is_empty();
        if is_null {
            let reads = matches!(
                &command.redirects[..],
                [Redirect { kind: RedirectKind::Word(RedirectOperator::Read, _), .. }]
            );
            self.zsh(Zsh::NullCommand { reads })?;
        }
        let has_words = !arguments.is_empty();
        let has_bindings = has_words && !assignments.is_empty();
        if has_bindings {
            self.emit(Op::OpenBindings)?;
        }
        for assignment in assignments {
            self.assignment(assignment, has_words)?;
        }
        let redirected = !command.redirects.is_empty();
        let finish = match arguments.first() {
            None if is_null => Op::Run { builtin: None, redirected, bound: false, last },
            None => Op::Finish,
            Some(Argument::Word(name)) => {
                let builtin = self
                    .constant_word(&name.parts, Mode::Fields)
                    .and_then(|name| BuiltinId::find_in(&name, self.is_zsh));
                Op::Run { builtin, redirected, bound: has_bindings, last }
            }
            Some(Argument::Assignment(_)) => Op::Run { builtin: None, redirected, bound: has_bindings, last },
        };
        if redirected {
            self.emit(Op::Trace)?;
            let toggle = |this: &mut Self| if has_bindings { this.emit(Op::ToggleBindings) } else { Ok(()) };
            toggle(self)?;
            let start = self.here();
            let (failures, end) = (self.redirects(&command.redirects)?, self.here());
            toggle(self)?;
            self.emit(finish)?;
            let done = self.emit_pending(Op::Jump(0))?;
            self.land(failures);
            self.code.redirections.push((start..end, self.here()))?;
            self.emit(Op::DropWords)?;
            self.land([done]);
        } else {
            self.emit(finish)?;
        }
        let blocks = [substitutes_process, has_bindings, redirected];
        blocks.into_iter().filter(|&opened| opened).try_for_each(|_| self.emit(Op::Close))
    }

    fn arguments(&mut self, arguments: &[Argument], is_unglobbed: bool) -> Run {
        let (mut may_glob, mut keyed) = (false, false);
        let unsets = !self.is_zsh && matches!(arguments.first(), Some(Argument::Word(name)) if name.text == "unset");
        for argument in arguments {
            match argument {
                Argument::Word(word) if unsets && self.array_reference(&word.parts)? => {}
                Argument::Word(word) => {
                    keyed |= word.text.starts_with(b"-") && word.text.contains(&b'A');
                    may_glob |= self.field_word(word, Mode::Fields)?;
                }
                Argument::Assignment(assignment) => match &assignment.value {
                    AssignedValue::Scalar(value) => {
                        let braces = self.braces(&value.parts, &assignment.text, false)?;
                        may_glob |= braces.is_some();
                        self.assignment_argument(assignment, value)?;
                        self.land(braces);
                    }
                    AssignedValue::Array(_) if assignment.subscript.is_some() => self.list_to_member(assignment)?,
                    AssignedValue::Array(elements) if self.is_zsh => {
                        self.emit(Op::Glob)?;
                        self.emit(Op::OpenArray { slot: self.slot(&assignment.name)?, keyed: false })?;
                        self.elements(elements)?;
                        let target = assignment.text.split(|&byte| byte == b'(').next().unwrap_or_default();
                        self.emit_text(|name| Op::Zsh(Zsh::DeclareArray { name }), target)?;
                    }
                    AssignedValue::Array(elements) => {
                        let slot = self.slot(&assignment.name)?;
                        self.emit(Op::Glob)?;
                        self.emit(Op::OpenArray { slot, keyed })?;
                        self.elements(elements)?;
                        self.emit(Op::DeclareArray { slot, append: assignment.append })?;
                    }
                },
            }
        }
        if may_glob { self.emit(if is_unglobbed { Op::Zsh(Zsh::DropPatterns) } else { Op::Glob }) } else { Ok(()) }
    }

    /// `name=value` as one unsplit word.
    fn assignment_argument(&mut self, assignment: &Assignment, value: &Word) -> Run {
        let append = |constant| Op::Append(constant, Quoting::Quoted);
        let operator: &[u8] = if assignment.append { b"+=" } else { b"=" };
        self.emit(Op::OpenWord(Mode::Text))?;
        match &assignment.subscript {
            // `typeset` expands the subscript itself.
            None if assignment.selection.is_some() => {
                self.emit_text(append, &assignment.text[..assignment.text.len() - value.text.len()])?
            }
            None => self.emit_text(append, &[&assignment.name, operator].concat())?,
            Some(subscript) => {
                self.emit_text(append, &[&assignment.name[..], b"["].concat())?;
                self.append_parts(&subscript.parts, Quoting::Literal)?;
                self.emit_text(append, &[b"]", operator].concat())?;
            }
        }
        self.append_parts(&value.parts, Quoting::Literal)?;
        self.emit(Op::CloseWord)
    }

    fn list_to_member(&mut self, assignment: &Assignment) -> Run {
        self.emit_text(Op::Fail, &[&target_text(assignment)[..], b": cannot assign list to array member"].concat())
    }

    fn assignment(&mut self, assignment: &Assignment, prefix: bool) -> Run {
        if self.is_zsh && self.zsh_assignment(assignment, prefix)? {
            return Ok(());
        }
        let (slot, append) = (self.slot(&assignment.name)?, assignment.append);
        match (&assignment.subscript, &assignment.value) {
            (Some(_), _) if prefix => self.emit_text(Op::Complain, &not_an_identifier(&target_text(assignment))),
            (Some(_), AssignedValue::Array(_)) => self.list_to_member(assignment),
            (Some(subscript), AssignedValue::Scalar(value)) => {
                self.parts(&value.parts, Mode::Text)?;
                self.key(slot, subscript)?;
                self.emit_text(|text| Op::AssignElement { slot, append, text }, &target_text(assignment))
            }
            (None, AssignedValue::Scalar(value)) => {
                if let ([Part::Arithmetic(expression)], false, false) = (&value.parts[..], append, prefix) {
                    self.arithmetic(expression, false)?;
                    return self.emit(Op::AssignInteger(slot));
                }
                self.parts(&value.parts, Mode::Text)?;
                self.emit(Op::Assign { slot, append, prefix })
            }
            // The environment holds no arrays: bash passes the literal as text.
            (None, AssignedValue::Array(elements)) if prefix && self.is_zsh => {
                self.emit(Op::OpenArray { slot, keyed: false })?;
                self.elements(elements)?;
                self.zsh(Zsh::BindArray(slot))
            }
            (None, AssignedValue::Array(elements)) if prefix => {
                let text = &assignment.text[assignment.name.len() + 1 + usize::from(append)..];
                self.literal_as_text(elements, text)?;
                self.emit(Op::Assign { slot, append, prefix })
            }
            (None, AssignedValue::Array(elements)) => {
                self.emit(Op::OpenArray { slot, keyed: false })?;
                self.elements(elements)?;
                self.emit_text(|text| Op::AssignArray { slot, append, text }, &assignment.text)
            }
        }
    }

    fn literal_as_text(&mut self, elements: &[Element], text: &[u8]) -> Run {
        let append = |constant| Op::Append(constant, Quoting::Quoted);
        if elements.is_empty() {
            return self.emit_text(Op::Push, text);
        }
        self.emit(Op::OpenWord(Mode::Text))?;
        for (index, element) in elements.iter().enumerate() {
            self.emit_text(append, if index == 0 { b"(" } else { b" " })?;
            match element {
                Element::Word(word) => self.append_parts(&word.parts, Quoting::Literal)?,
                Element::Keyed { text, .. } => self.emit_text(append, text)?,
            }
        }
        self.emit_text(append, b")")?;
        self.emit(Op::CloseWord)
    }

    pub(super) fn elements(&mut self, elements: &[Element]) -> Run {
        for element in elements {
            let may_glob = match element {
                Element::Word(word) => self.field_word(word, if self.is_zsh { Mode::Fields } else { Mode::Element })?,
                Element::Keyed { subscript, append, value, text } => {
                    let braces = self.braces(&value.parts, text, false)?;
                    let may_glob = braces.is_some();
                    self.parts(&subscript.parts, Mode::Text)?;
                    self.parts(&value.parts, Mode::Text)?;
                    self.emit(Op::KeyedElement { append: *append })?;
                    self.land(braces);
                    may_glob
                }
            };
            if may_glob {
                self.emit(Op::Glob)?;
            }
        }
        Ok(())
    }

    /// Opens a block of redirections. Returns the ops that jump when one fails.
    pub(super) fn redirects(&mut self, redirects: &[Redirect]) -> Run<Vec<Pending>> {
        self.emit(Op::OpenRedirects)?;
        if self.is_zsh {
            let [input, output] = std::mem::take(&mut self.piped);
            self.zsh(Zsh::Piped { input, output })?;
        }
        redirects.iter().map(|redirect| self.redirect(redirect)).collect()
    }

    fn redirect(&mut self, redirect: &Redirect) -> Run<Pending> {
        let target = match &redirect.descriptor {
            Descriptor::Default => RedirectTarget::Default,
            Descriptor::Number(number) => RedirectTarget::Number(*number),
            Descriptor::Variable(name) => RedirectTarget::Variable(self.constant(name)?),
        };
        match &redirect.kind {
            RedirectKind::HereDocument(document) => {
                self.quoted_text(document.body.get().unwrap_or(&Word::default()))?;
                self.emit_pending(Op::HereDocument { target, failed: 0 })
            }
            RedirectKind::Word(operator, word) => {
                self.emit(Op::MarkTarget)?;
                if *operator == RedirectOperator::HereString {
                    self.parts(&word.parts, Mode::Text)?;
                } else {
                    self.field_word(word, Mode::Fields)?;
                }
                let text = self.constant(&word.text)?;
                self.emit_pending(Op::Redirect { target, operator: *operator, text, failed: 0 })
            }
        }
    }

    /// The body of `$( … )`, where a lone `< file` stands for the file's contents.
    pub(super) fn substitution(&mut self, body: &List) -> Run {
        if let [item] = &body.items[..]
            && let ([command], [], false) = (&item.first.stages[..], &item.rest[..], item.background)
            && let CommandKind::Simple { assignments, arguments } = &command.kind
            && let ([], [], [redirect]) = (&assignments[..], &arguments[..], &command.redirects[..])
            && let Descriptor::Default | Descriptor::Number(0) = redirect.descriptor
            && let RedirectKind::Word(RedirectOperator::Read, _) = redirect.kind
        {
            let failures = self.redirects(&command.redirects)?;
            self.emit(Op::CopyInput)?;
            self.land(failures);
            return self.emit(Op::Close);
        }
        if body.items.is_empty() {
            return self.emit(Op::SetStatus(0));
        }
        self.with_tested(false, |this| this.list(body, true))
    }
}

fn target_text(assignment: &Assignment) -> Vec<u8> {
    let subscript = assignment.subscript.as_ref().map_or(&[][..], |subscript| &subscript.text);
    [&assignment.name, &b"["[..], subscript, b"]"].concat()
}

/// Whether the command's own words may hold `<( … )` or `>( … )`. A false alarm costs only an empty block.
pub(super) fn may_substitute_process(command: &Command) -> bool {
    fn text(text: &[u8]) -> bool {
        memchr::memchr_iter(b'(', text).any(|at| matches!(text[..at], [.., b'<' | b'>'] | [b'='] | [.., b'=', b'=']))
    }
    fn condition(tested: &Condition) -> bool {
        match tested {
            Condition::Unary(_, word) => text(&word.text),
            Condition::Binary(left, _, right) => text(&left.text) || text(&right.text),
            Condition::Unknown(_) => false,
            Condition::Not(inner) | Condition::Parenthesized(inner) => condition(inner),
            Condition::All(terms) | Condition::Any(terms) => terms.iter().any(condition),
        }
    }
    let in_words = match &command.kind {
        CommandKind::Simple { assignments, arguments } => {
            assignments.iter().any(|assignment| text(&assignment.text))
                || arguments.iter().any(|argument| match argument {
                    Argument::Word(word) => text(&word.text),
                    Argument::Assignment(assignment) => text(&assignment.text),
                })
        }
        CommandKind::For(iteration) | CommandKind::Select(iteration) => {
            iteration.words.iter().flatten().any(|word| text(&word.text))
        }
        CommandKind::Anonymous { arguments, .. } => arguments.iter().any(|word| text(&word.text)),
        CommandKind::Case { subject, .. } => text(&subject.text),
        CommandKind::Conditional(tested) => condition(tested),
        _ => false,
    };
    in_words
        || command
            .redirects
            .iter()
            .any(|redirect| matches!(&redirect.kind, RedirectKind::Word(_, word) if text(&word.text)))
}
