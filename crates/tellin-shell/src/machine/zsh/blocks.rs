//! `always`, and the options and traps that a function keeps to itself.

use crate::interrupt::{Interrupt, Jump, Run};
use crate::machine::{Block, Function, Origin, Shell, Trap};
use crate::options::{Flag, Options};
use crate::value::Value;
use crate::variables::{Content, Slot};

/// An `always` block that is running.
pub struct Cleanup {
    /// What ended the block before it, and goes on afterwards.
    pending: Option<Interrupt>,
    status: u8,
    outer_error: Content,
}

/// What a call of zsh's may have to undo. It is made only once the function changes an option or a trap.
pub struct Localized {
    options: Options,
    traps: Vec<(Trap, Option<Value>, Option<Function>)>,
    on_exit: Option<Value>,
    is_sticky: bool,
}

fn is_error(interrupt: Interrupt) -> bool {
    matches!(interrupt, Interrupt::Arithmetic | Interrupt::Jump(Jump::Abort | Jump::Reset))
}

impl Interrupt {
    pub fn runs_cleanup(self) -> bool {
        is_error(self) || matches!(self, Interrupt::Jump(Jump::Break(_) | Jump::Continue(_) | Jump::Return))
    }
}

impl Shell<'_> {
    /// Turns the innermost block, which is a `Try`, into its cleanup.
    pub fn enter_cleanup(&mut self, pending: Option<Interrupt>) -> Run {
        self.stacks.blocks.pop();
        let failed = Content::Integer(pending.is_some_and(is_error).into());
        let outer_error = std::mem::replace(&mut self.variables.get_mut(Slot::ZSH_TRY_BLOCK_ERROR)?.content, failed);
        Ok(self.stacks.blocks.push(Block::Cleanup(Box::new(Cleanup {
            pending,
            status: self.context.status,
            outer_error,
        })))?)
    }

    pub fn leave_cleanup(&mut self) -> Run {
        let Some(Block::Cleanup(cleanup)) = self.stacks.blocks.pop() else { return Ok(()) };
        let Cleanup { pending, status, outer_error } = *cleanup;
        let is_failed = self.load_number(Slot::ZSH_TRY_BLOCK_ERROR)?.integer() != 0;
        self.variables.get_mut(Slot::ZSH_TRY_BLOCK_ERROR)?.content = outer_error;
        self.context.status = status;
        match pending {
            _ if is_failed => Err(Jump::Abort.into()),
            Some(jump) if !is_error(jump) => Err(jump),
            _ => Ok(()),
        }
    }

    /// Notes the options as they are for each call that has not yet, and gives the innermost call's notes.
    pub fn localize(&mut self) -> Option<&mut Localized> {
        let (options, mut innermost) = (self.options, None);
        for block in self.stacks.blocks.iter_mut().rev() {
            let Block::Call(call) = block else { continue };
            let is_noted = call.localized.is_some();
            let notes = call.localized.get_or_insert_with(|| {
                Box::new(Localized { options, traps: Vec::new(), on_exit: None, is_sticky: false })
            });
            innermost.get_or_insert(notes);
            if is_noted {
                break;
            }
        }
        innermost.map(|notes| &mut **notes)
    }

    /// Gives the function that is starting the options that it was defined with, until it ends.
    #[cold]
    pub fn adopt_options(&mut self, options: &Options) {
        self.localize().into_iter().for_each(|notes| notes.is_sticky = true);
        self.options = *options;
    }

    /// Sets a trap by zsh's rules of scope. With `LOCAL_TRAPS` the function's caller gets the old one back.
    pub fn set_zsh_trap(&mut self, trap: Trap, action: Option<Value>) {
        let (is_local, is_posix) = (self.options.has(Flag::LocalTraps), self.options.has(Flag::PosixTraps));
        let old = self.traps.listed(trap).cloned();
        let function = old.as_ref().and_then(|old| self.definitions.function(old.strip_prefix(b"\0")?)).cloned();
        if let Some(notes) = self.localize() {
            if trap == Trap::Exit && !is_posix {
                notes.on_exit = action;
                return;
            }
            if is_local && notes.traps.iter().all(|saved| saved.0 != trap) {
                notes.traps.push((trap, old.clone(), function));
            }
        }
        if let Some([0, name @ ..]) = old.as_deref().filter(|_| old != action) {
            self.definitions.undefine(name);
        }
        self.set_trap(trap, action);
        self.traps.error_trap_is_new = false;
    }

    pub fn undo_localized(&mut self, Localized { options, traps, on_exit, is_sticky }: Localized) {
        if is_sticky || self.options.has(Flag::LocalOptions) {
            self.options = options;
        }
        for flag in [Flag::Trace, Flag::LocalOptions, Flag::LocalLoops] {
            self.options.set(flag, options.has(flag));
        }
        for (trap, action, function) in traps {
            if let Some([0, name @ ..]) = self.traps.listed(trap).cloned().as_deref() {
                self.definitions.undefine(name);
            }
            if let (Some([0, name @ ..]), Some(function)) = (action.as_deref(), function) {
                self.definitions.define(name, function).ok();
            }
            self.set_trap(trap, action);
        }
        self.stacks.on_return = on_exit;
    }

    /// Runs the `EXIT` trap of the function that has just ended, in its caller.
    #[inline]
    pub fn run_function_exit(&mut self) -> Run {
        let Some(action) = self.stacks.on_return.take() else { return Ok(()) };
        self.run_action(&action, Origin::Trap)?;
        if let [0, name @ ..] = &*action {
            self.definitions.undefine(name);
        }
        Ok(())
    }
}
