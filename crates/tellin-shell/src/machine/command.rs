//! Running the words of a simple command: as a function, a builtin or a program.

use tellin_kernel::memory::Counted;
use triomphe::Arc;

use super::{Function, Launch, Shell};
use crate::builtins::BuiltinId;
use crate::code::Definition;
use crate::interrupt::{Jump, Run};
use crate::options::Flag;
use crate::value::Value;
use crate::variables::Attributes;

impl Shell<'_> {
    /// Gives a function back with its arguments, for the caller's loop to enter.
    #[inline(never)]
    pub(super) fn run_command(
        &mut self,
        known: Option<BuiltinId>,
        [redirected, bound]: [bool; 2],
        last: bool,
    ) -> Run<Option<(Function, Counted<Value>)>> {
        if self.stacks.values.len() == self.stacks.mark {
            self.finish_without_words();
            return Ok(None);
        }
        (self.stacks.redirected, self.stacks.bound) = (redirected, bound);
        if !redirected && self.options.has(Flag::Trace) {
            self.trace_words()?;
        }
        let mut arguments = self.stacks.take_values(self.stacks.mark)?;
        let find = || {
            known
                .or_else(|| BuiltinId::find_in(&arguments[0], self.is_zsh()))
                .filter(|&builtin| self.is_enabled(builtin))
        };
        let special = self.options.has(Flag::Posix) && find().is_some_and(BuiltinId::is_special);
        if !special && let Some(function) = self.definitions.function(&arguments[0]) {
            self.process.count_command();
            if !function.is(Attributes::AUTOLOADS) {
                return Ok(Some((function.clone(), arguments)));
            }
            let (loaded, status) = (self.load_function(&arguments[0])?, self.context.status);
            (self.stacks.bound, self.context.status) = (bound, if loaded.is_some() { status } else { 1 });
            return Ok(loaded.map(|function| (function, arguments)));
        }
        let status = match find() {
            Some(builtin) if special => self.run_special_builtin(builtin, &arguments)?,
            Some(builtin) => self.run_builtin(builtin, &arguments)?,
            None if arguments[0] == *"stat"
                && self.is_zsh()
                && self.has_own_stat()
                && let Some(builtin) = BuiltinId::find_in(b"zstat", true) =>
            {
                self.run_builtin(builtin, &arguments)?
            }
            None => {
                self.run_program(&arguments, &Launch { in_place: last && self.is_disposable(), ..Launch::default() })?
            }
        };
        self.finish(status);
        self.context.last_argument = arguments.pop().unwrap_or_default();
        self.stacks.keep_list(arguments);
        if self.process.has_pending_signal() {
            self.run_signal_traps()?;
        }
        Ok(None)
    }

    #[inline]
    pub(super) fn finish_without_words(&mut self) {
        self.finish(self.stacks.substitution_status.unwrap_or(0));
        self.context.last_argument = Value::EMPTY;
    }

    /// After a failed redirection.
    pub(super) fn abandon_command(&mut self) -> Run {
        let name = self.stacks.values.get(self.stacks.mark);
        let special = name.and_then(|name| BuiltinId::find(name)).is_some_and(BuiltinId::is_special);
        self.stacks.values.truncate(self.stacks.mark);
        if special && self.options.has(Flag::Posix) { Err(Jump::Exit.into()) } else { Ok(()) }
    }

    /// In posix mode the assignments in front of a special builtin stay, and its errors end the shell.
    fn run_special_builtin(&mut self, builtin: BuiltinId, arguments: &[Value]) -> Run<u8> {
        let bound = self.stacks.bound;
        let status = self.run_builtin(builtin, arguments);
        if bound {
            self.variables.innermost_slots().into_iter().for_each(|slot| self.variables.keep(slot));
        }
        let status = status?;
        if builtin.failure_is_fatal(status) && !self.context.tested {
            self.context.status = status;
            return Err(Jump::Exit.into());
        }
        Ok(status)
    }

    pub(super) fn define(&mut self, definition: &Arc<Definition>) -> Run {
        let name = &definition.name;
        if self.options.has(Flag::Posix) && !tellin_syntax::is_name(name) {
            return self.invalid_name(&text!("`", name, "': not a valid identifier"));
        }
        if self.options.has(Flag::Posix) && BuiltinId::find(name).is_some_and(BuiltinId::is_special) {
            return self.invalid_name(&text!("`", name, "': is a special builtin"));
        }
        let mut attributes = self.definitions.function(name).map(|old| old.attributes).unwrap_or_default();
        if attributes.contains(Attributes::READONLY) {
            self.report(text!(name, ": readonly function"));
            self.context.status = 1;
            return Ok(());
        }
        if self.options.has(Flag::AllExport) {
            attributes |= Attributes::EXPORTED;
        }
        if attributes.contains(Attributes::EXPORTED) {
            self.variables.environment = None;
        }
        self.context.status = 0;
        self.definitions.define(
            name,
            Function { definition: definition.clone(), attributes, source: self.context.source.clone(), sticky: None },
        )
    }

    /// A function or a loop with a name that it cannot have, which is fatal in posix mode.
    pub(super) fn invalid_name(&mut self, message: &[u8]) -> Run {
        self.report(message);
        let posix = self.options.has(Flag::Posix);
        self.context.status = 1 + u8::from(posix);
        if posix { Err(Jump::Exit.into()) } else { Ok(()) }
    }
}
