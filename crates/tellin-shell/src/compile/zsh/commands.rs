//! zsh's own commands, and its assignments.

use std::sync::Arc;

use tellin_syntax::tree::{AssignedValue, Assignment, Function, List, Part, Word};
use tellin_syntax::zsh::tree::{Form, Selector};

use crate::code::{Math, Mode, Op, SiteKind, Zsh};
use crate::compile::Compiler;
use crate::interrupt::Run;
use crate::variables::Slot;

impl Compiler<'_> {
    pub fn functions(&mut self, names: &[Word], function: &Arc<Function>) -> Run {
        self.begin_silently(function.line, Vec::new())?;
        self.fields(names)?;
        let index = self.definition(function)?;
        self.zsh(Zsh::Define(index))
    }

    pub fn anonymous(&mut self, function: &Arc<Function>, arguments: &[Word]) -> Run {
        self.at_site(function.line, SiteKind::Head, function.name.to_vec(), |this| {
            this.emit_text(Op::Push, &function.name)?;
            this.fields(arguments)?;
            let index = this.definition(function)?;
            this.emit(Op::CallAnonymous(index))?;
            this.check_status()
        })
    }

    pub fn counted_loop(&mut self, line: u32, count: &Word, body: &List) -> Run {
        self.begin_silently(line, Vec::new())?;
        self.number(count, false, Math::AsInteger)?;
        let again = self.here() + 2;
        let enter = self.emit_pending(Op::EnterLoop { again, test: 0, end: 0 })?;
        self.zsh(Zsh::StartCount)?;
        let done = self.zsh_pending(Zsh::CountDown { done: 0 })?;
        self.loop_tail(enter, again, done, body)
    }

    pub fn always(&mut self, body: &List, cleanup: &List) -> Run {
        let start = self.zsh_pending(Zsh::Try { cleanup: 0 })?;
        self.list(body, false)?;
        self.zsh(Zsh::EnterCleanup)?;
        self.land([start]);
        self.list(cleanup, false)?;
        self.zsh(Zsh::LeaveCleanup)
    }

    /// False, with nothing compiled, for the forms that bash has too.
    pub fn zsh_assignment(&mut self, assignment: &Assignment, prefix: bool) -> Run<bool> {
        let is_positional = assignment.name[0].is_ascii_digit();
        let (slot, append) =
            (if is_positional { Slot::ZSH_ARGV } else { self.slot(&assignment.name)? }, assignment.append);
        if assignment.selection.is_none() && !is_positional {
            let AssignedValue::Scalar(Word { parts, .. }) = &assignment.value else { return Ok(false) };
            let ([Part::Arithmetic(expression)], false, false) = (&parts[..], append, prefix) else { return Ok(false) };
            return self.number(expression, false, Math::Assign(slot)).map(|_| true);
        }
        if assignment.name == "0"
            && let AssignedValue::Scalar(value) = &assignment.value
        {
            self.parts(&value.parts, Mode::Text)?;
            return self.emit(Op::Assign { slot: Slot::ZSH_ZERO, append, prefix: false }).map(|()| true);
        }
        match &assignment.value {
            AssignedValue::Scalar(value) => self.parts(&value.parts, Mode::Text)?,
            AssignedValue::Array(elements) => {
                self.emit(Op::OpenArray { slot, keyed: false })?;
                self.elements(elements)?;
            }
        }
        let form = match &assignment.selection {
            Some(subscript) => self.selection(subscript)?,
            None => {
                self.emit_text(Op::Push, &assignment.name)?;
                self.code.zsh.forms.push(Arc::new(Form::One(Selector::default())))?;
                self.code.zsh.forms.len() as u32 - 1
            }
        };
        self.zsh(match assignment.value {
            AssignedValue::Scalar(_) => Zsh::AssignElement { slot, form, append },
            AssignedValue::Array(_) => Zsh::AssignElements { slot, form, append },
        })
        .map(|()| true)
    }

    /// A word of `[[ ]]`, which is a glob only if it ends in `(#q…)`.
    pub fn condition_operand(&mut self, word: &Word) -> Run {
        if !word.text.ends_with(b")") || memchr::memmem::find(&word.text, b"(#q").is_none() {
            return self.parts(&word.parts, Mode::Text);
        }
        self.zsh(Zsh::Mark)?;
        self.parts(&word.parts, Mode::Fields)?;
        self.zsh(Zsh::JoinMatches)
    }
}
