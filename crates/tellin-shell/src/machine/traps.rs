//! Traps, and the way out of a shell.

use std::collections::BTreeMap;

use tellin_kernel::{Disposition, Signal};
use triomphe::Arc;

use super::{Input, Origin, Shell};
use crate::interrupt::{Interrupt, Jump, Run};
use crate::options::{Flag, Options};
use crate::value::{Value, decimal};

/// In the order that `trap -p` lists them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trap {
    Exit,
    Signal(u8),
    Debug,
    Error,
    Return,
}

/// The signals on which bash runs the `EXIT` trap before it dies of them.
const TERMINATING: [Signal; 7] =
    [Signal::HUP, Signal::INT, Signal::PIPE, Signal::ALRM, Signal::TERM, Signal::USR1, Signal::USR2];

/// `DEBUG`, `ERR` and `RETURN`, which a function does not inherit unless asked.
pub type LocalTraps = [Option<Value>; 3];

#[derive(Clone, Default)]
pub struct Traps {
    /// `EXIT` and the signals. An empty action ignores.
    general: Option<Arc<BTreeMap<Trap, Value>>>,
    /// A subshell still lists its parent's traps, until it sets one.
    inherited: bool,
    local: LocalTraps,
    /// The signals that were ignored when the shell started, one bit each. They cannot be trapped.
    pub frozen: u64,
    /// Which of the local ones are running.
    running: [bool; 3],
    /// The command that the running trap interrupted.
    pub interrupted: Option<Value>,
    /// While the `EXIT` trap runs, the status that a bare `exit` keeps.
    pub exit_status: Option<u8>,
    /// What `$?` was before `return`, which is what the `RETURN` trap sees.
    pub before_return: Option<u8>,
    /// `set -e` is ending the shell.
    pub(super) has_failed: bool,
    /// The running command set the `ERR` trap, which does not apply to that command itself.
    pub(super) error_trap_is_new: bool,
}

impl Trap {
    fn local_index(self) -> Option<usize> {
        [Trap::Debug, Trap::Error, Trap::Return].iter().position(|&trap| trap == self)
    }

    /// A signal's name or number. Zero, however it is written, is `EXIT`.
    pub fn from_signal(word: &[u8]) -> Option<Trap> {
        match decimal(word).map_or_else(|| Signal::from_name(word), Signal::from_number)?.number() {
            0 => Some(Trap::Exit),
            number => Some(Trap::Signal(number)),
        }
    }

    pub fn signal(self) -> Option<Signal> {
        if let Trap::Signal(number) = self { Signal::from_number(number.into()) } else { None }
    }
}

impl Traps {
    pub fn for_subshell(&self, options: Options) -> Traps {
        let mut traps = Traps { inherited: true, interrupted: None, exit_status: None, ..self.clone() };
        if !options.has(Flag::Zsh) {
            traps.put_aside(!options.has(Flag::FuncTrace), !options.has(Flag::ErrTrace));
        }
        traps
    }

    /// The action as `trap -p` lists it.
    pub fn listed(&self, trap: Trap) -> Option<&Value> {
        match trap.local_index() {
            Some(index) => self.local[index].as_ref(),
            None => self.general.as_ref()?.get(&trap),
        }
    }

    #[inline]
    pub fn action(&self, trap: Trap) -> Option<&Value> {
        self.listed(trap).filter(|action| !action.is_empty() && (!self.inherited || trap >= Trap::Debug))
    }

    /// Whether no `EXIT` trap or signal's trap can run.
    pub fn is_idle(&self) -> bool {
        self.inherited || self.general.iter().flat_map(|general| general.values()).all(|action| action.is_empty())
    }

    #[inline]
    pub fn put_aside(&mut self, tracing: bool, error: bool) -> Option<Box<LocalTraps>> {
        if self.local.iter().all(Option::is_none) {
            return None;
        }
        let mut take = |index: usize, wanted: bool| if wanted { self.local[index].take() } else { None };
        Some(Box::new([take(0, tracing), take(1, error), take(2, tracing)]))
    }

    /// A trap that the function set takes the place of the caller's.
    #[inline]
    pub fn bring_back(&mut self, saved: Option<Box<LocalTraps>>) {
        let Some(saved) = saved else {
            self.error_trap_is_new = self.local[1].is_some();
            return;
        };
        for (current, saved) in self.local.iter_mut().zip(*saved) {
            *current = current.take().or(saved);
        }
    }
}

impl Shell<'_> {
    pub fn set_trap(&mut self, trap: Trap, action: Option<Value>) {
        if let Some(index) = trap.local_index() {
            self.traps.error_trap_is_new |= trap == Trap::Error && self.traps.local[index].is_none();
            self.traps.local[index] = action;
            return;
        }
        if matches!(trap, Trap::Signal(number) if self.traps.frozen >> (number - 1) & 1 == 1) {
            return;
        }
        let general = Arc::make_mut(self.traps.general.get_or_insert_default());
        if std::mem::take(&mut self.traps.inherited) {
            general.retain(|&trap, action| action.is_empty() && trap != Trap::Exit);
        }
        match action {
            Some(action) => general.insert(trap, action),
            None => general.remove(&trap),
        };
        let at_exit = self.traps.action(Trap::Exit).is_some();
        let untouched = |signal: &Signal| self.process.disposition(*signal) != Disposition::Ignore;
        for signal in TERMINATING.into_iter().filter(untouched).chain(trap.signal()) {
            let disposition = match self.traps.listed(Trap::Signal(signal.number())) {
                Some(action) if action.is_empty() => Disposition::Ignore,
                None if self.is_prompting() && Self::is_guarded(signal) => Disposition::Catch,
                None if !(at_exit && TERMINATING.contains(&signal)) => Disposition::Default,
                _ => Disposition::Catch,
            };
            self.process.set_disposition(signal, disposition);
        }
    }

    /// Before `exec`: a program inherits only which signals are ignored.
    pub fn drop_traps(&mut self) {
        let signals = Signal::all().map(|signal| Trap::Signal(signal.number()));
        for trap in signals.chain([Trap::Exit]) {
            if self.traps.action(trap).is_some() {
                self.set_trap(trap, None);
            }
        }
    }

    /// Runs an action between two commands, or within one, and leaves no mark on either. Gives its status.
    #[cold]
    pub(super) fn run_action(&mut self, action: &Value, origin: Origin) -> Run<u8> {
        let before = (self.context.status, self.context.stage_statuses.clone(), self.context.last_argument.clone());
        let interrupted = self.command_text();
        let outer = self.traps.interrupted.replace(interrupted);
        let registers = (self.stacks.mark, self.stacks.substitution_status, self.context.tested);
        self.context.tested = self.context.within_test;
        let outcome = match &**action {
            // zsh's `TRAPxxx` function. It gets the signal's number, and by failing ends the shell.
            [0, name @ ..] => {
                let trap = Trap::from_zsh_name(&name[4..]);
                let number = match trap {
                    Some(Trap::Signal(number)) => number,
                    Some(Trap::Error) => 32,
                    Some(Trap::Debug) => 33,
                    _ => 0,
                };
                let called = self.call_function(&Value::new(name), &[Value::number(number)]);
                called.and(if self.context.status != 0 && matches!(trap, Some(Trap::Signal(_))) {
                    Err(Jump::Exit.into())
                } else {
                    Ok(())
                })
            }
            _ => self.evaluate_source(action, origin),
        };
        (self.stacks.mark, self.stacks.substitution_status, self.context.tested) = registers;
        self.traps.interrupted = outer;
        outcome?;
        let status = self.context.status;
        (self.context.status, self.context.stage_statuses, self.context.last_argument) = before;
        Ok(status)
    }

    #[inline]
    fn run_local_trap(&mut self, index: usize) -> Run<Option<u8>> {
        let Some(action) =
            self.traps.local[index].as_ref().filter(|action| !action.is_empty() && !self.traps.running[index])
        else {
            return Ok(None);
        };
        let action = action.clone();
        self.traps.running[index] = true;
        let status = self.run_action(&action, Origin::CommandTrap);
        self.traps.running[index] = false;
        status.map(Some)
    }

    /// False if the next command is to be skipped, as `extdebug` lets the trap ask.
    #[inline]
    pub fn run_debug_trap(&mut self) -> Run<bool> {
        if self.traps.local[0].is_none() {
            return Ok(true);
        }
        if self.traps.local[0].as_deref() == Some(crate::terminal::TIE_BUFFER) {
            return self.tie_buffer().map(|()| true);
        }
        match self.run_local_trap(0)?.filter(|_| self.options.has(Flag::ExtDebug)) {
            Some(2) if self.context.can_return() => {
                self.context.status = 2;
                Err(Jump::Return.into())
            }
            status => Ok(status.unwrap_or(0) == 0),
        }
    }

    #[inline]
    pub fn run_return_trap(&mut self) -> Run {
        let status = self.context.status;
        self.context.status = self.traps.before_return.take().unwrap_or(status);
        if !self.traps.running[0] {
            self.run_local_trap(2)?;
        }
        self.context.status = status;
        Ok(())
    }

    /// After a command whose status is not zero and not tested.
    pub(super) fn command_failed(&mut self) -> Run {
        // Under `ERR_RETURN` a function ends even where its caller tests it.
        if self.context.within_test {
            return if self.is_zsh() && self.is_in_function() { Err(Jump::Return.into()) } else { Ok(()) };
        }
        if !std::mem::take(&mut self.traps.error_trap_is_new) {
            self.run_local_trap(1)?;
        }
        if self.is_zsh() {
            // The function that this command ends does not fail a second time.
            self.traps.error_trap_is_new = true;
            if self.options.has(Flag::ErrReturn) && !self.options.has(Flag::ErrExit) {
                return Err(if self.context.can_return() { Jump::Return } else { Jump::Exit }.into());
            }
        }
        self.traps.has_failed = self.options.has(Flag::ErrExit);
        if self.traps.has_failed { Err(Jump::Exit.into()) } else { Ok(()) }
    }

    /// Whether the `EXIT` trap sees the locals and the redirections of the command that exits.
    pub(super) fn exit_trap_runs_in_place(&self) -> bool {
        let is_unwound = self.traps.has_failed || (self.context.input == Input::Command && !self.is_in_function());
        !self.is_zsh() && (self.context.subshell_depth > 0 || !is_unwound)
    }

    pub fn run_signal_traps(&mut self) -> Run {
        while let Some(signal) = self.process.take_pending_signal() {
            if let Some(action) = self.traps.action(Trap::Signal(signal.number())).cloned() {
                self.run_action(&action, Origin::Trap)?;
            } else if self.is_prompting() && Self::is_guarded(signal) {
                self.take_guarded(signal)?;
            } else if TERMINATING.contains(&signal) {
                if !self.is_zsh() {
                    self.run_exit_trap();
                }
                self.process.set_disposition(signal, Disposition::Default);
                self.process.kill(self.process.pid(), signal)?;
            }
        }
        Ok(())
    }

    /// Runs the `EXIT` trap, once. An `exit` in it changes the status.
    pub fn run_exit_trap(&mut self) {
        let Some(action) = self.traps.action(Trap::Exit).cloned() else { return };
        self.set_trap(Trap::Exit, None);
        let status = self.context.status;
        (self.context.within_test, self.traps.exit_status) = (false, Some(status));
        if self.run_action(&action, Origin::Trap) != Err(Jump::Exit.into()) {
            self.context.status = status;
        }
    }

    /// Ends the shell, after whatever ended its script. Gives its status.
    pub fn exit(&mut self, outcome: Run) -> u8 {
        if outcome != Err(Interrupt::Stopped) && self.run_signal_traps() != Err(Interrupt::Stopped) {
            self.run_exit_trap();
            if self.is_zsh() && (self.context.subshell_depth == 0 || outcome == Err(Jump::Exit.into())) {
                self.run_hooks("zshexit", &[]).ok();
            }
        }
        self.context.status
    }
}
