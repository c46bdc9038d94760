//! The virtual machine: one [`Shell`] for each shell process.

mod assignments;
mod blocks;
mod caches;
mod children;
mod command;
mod conditions;
mod context;
mod definitions;
mod dispatch;
pub mod each;
mod foreground;
mod jobs;
mod messages;
mod programs;
mod redirect;
mod select;
mod source;
mod stacks;
mod start;
mod timing;
mod traps;
mod unwind;
mod zsh;

use std::rc::Rc;
use std::time::Duration;

use tellin_kernel::{Limit, Process};

pub use self::blocks::Block;
pub use self::caches::{CompiledPattern, Shared, remember};
pub use self::context::{Context, Frame, FrameKind, Input, Positional};
pub use self::definitions::{Definitions, FUNCTION_ENTRY, Function};
pub use self::jobs::{Job, Jobs};
pub use self::programs::Launch;
pub use self::source::{Origin, Reading, looks_binary};
use self::stacks::Stacks;
pub use self::start::{Script, Startup};
pub use self::timing::minutes_and_seconds;
pub use self::traps::{Trap, Traps};
use crate::expand::Words;
use crate::interrupt::{Interrupt, Run};
use crate::options::{Flag, Options};
use crate::value::Value;
use crate::variables::Variables;

pub struct Shell<'p> {
    pub process: &'p Process,
    pub shared: Rc<Shared>,
    pub variables: Variables,
    pub options: Options,
    pub definitions: Definitions,
    pub context: Context,
    pub traps: Traps,
    pub jobs: Jobs,
    pub stacks: Stacks,
    pub words: Words,
}

/// What a subshell starts from. It shares all that is large with its parent, until either of them writes.
pub struct Inheritance {
    pub shared: Rc<Shared>,
    pub variables: Variables,
    pub options: Options,
    pub definitions: Definitions,
    pub context: Context,
    pub traps: Traps,
    pub jobs: Jobs,
}

/// Ends the call because syntax nests too deeply.
pub fn too_deep(process: &Process) -> Interrupt {
    process.exceed(Limit::Nesting).into()
}

impl<'p> Shell<'p> {
    pub fn new(process: &'p Process, inheritance: Inheritance) -> Shell<'p> {
        let Inheritance { shared, variables, options, definitions, context, traps, jobs } = inheritance;
        let (stacks, words) = Default::default();
        Shell { process, shared, variables, options, definitions, context, traps, jobs, stacks, words }
    }

    /// Ends a command that is a pipeline of its own.
    #[inline]
    pub fn finish(&mut self, status: u8) {
        self.context.status = status;
        self.context.stage_statuses.clear();
        self.context.stage_statuses.push(status);
    }

    pub fn fuel(&self) -> impl Fn(usize) -> bool + use<'p> {
        let process = self.process;
        move |units| process.tick(units).is_ok()
    }

    /// The time since 1970.
    pub fn clock(&self) -> Run<Duration> {
        Ok(Duration::from_nanos(self.process.now().try_into().unwrap_or(0)))
    }

    pub fn user_name(&self) -> Value {
        self.process.user_name(self.process.uid()).unwrap_or_default().into()
    }

    pub fn host_name(&self) -> Value {
        self.process.host_name().into()
    }

    /// Whether an error in the running special builtin ends the shell.
    pub fn errors_are_fatal(&self) -> bool {
        self.options.has(Flag::Posix) && !self.stacks.shielded
    }

    /// Posix mode brings some `shopt` options with it.
    pub fn set_posix(&mut self, on: bool) {
        if self.options.has(Flag::Posix) != on {
            [Flag::Posix, Flag::ExpandAliases, Flag::ShiftVerbose]
                .into_iter()
                .for_each(|flag| self.options.set(flag, on));
            self.options.set(Flag::InheritErrExit, on || self.options.has(Flag::InheritErrExit));
        }
    }
}
