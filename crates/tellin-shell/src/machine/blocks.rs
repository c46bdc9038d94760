//! The block stack, which holds function calls and all that must be undone on the way out, and the loop around it.

use std::time::Duration;

use tellin_kernel::DepthGuard;
use tellin_kernel::memory::Counted;
use triomphe::Arc;

use super::dispatch::Transfer;
use super::traps::LocalTraps;
use super::unwind::Floor;
use super::{Frame, FrameKind, Function, Positional, Shell};
use crate::code::{Address, Code};
use crate::interrupt::{Jump, Run};
use crate::options::{Flag, Options};
use crate::value::{Value, decimal};
use crate::variables::{Attributes, Content, Slot};

pub enum Block {
    Loop(Loop),
    /// Where its entries start among the displaced descriptors.
    Redirects(usize),
    /// Whether it opened a scope.
    Bindings(bool),
    /// The real and the processor time at its start.
    Timer(Duration, [Duration; 2]),
    Call(Call),
    /// zsh: the list before `always`, with the height of the value stack at its start.
    Try {
        cleanup: Address,
        values: usize,
    },
    Cleanup(Box<super::zsh::Cleanup>),
}

pub struct Loop {
    pub again: Address,
    pub test: Address,
    pub end: Address,
    /// The loop's words lie between these two heights of the value stack.
    pub base: usize,
    pub top: usize,
    pub next: usize,
    /// That of the last pass through the body.
    pub status: u8,
}

/// What a function's caller gets back.
pub struct Call {
    code: Arc<Code>,
    address: usize,
    values: usize,
    positional: Positional,
    last_argument: Value,
    source: Option<Value>,
    line: u32,
    loop_depth: u32,
    option_offset: usize,
    within_test: bool,
    traps: Option<Box<LocalTraps>>,
    /// Set by `local -`.
    pub options: Option<Box<Options>>,
    pub localized: Option<Box<super::zsh::Localized>>,
    was_zsh: bool,
    _depth: DepthGuard,
}

impl Shell<'_> {
    /// Runs code up to its `End`. Function calls within it take no room on the real stack.
    pub fn run(&mut self, code: &Arc<Code>, start: Address) -> Run {
        let stacks = &self.stacks;
        let floor = Floor {
            start: start as usize,
            blocks: stacks.blocks.len(),
            values: stacks.values.len(),
            integers: stacks.integers.len(),
            numbers: stacks.numbers.len(),
            keys: stacks.keys.len(),
            operands: stacks.operands.len(),
            literals: stacks.literals.len(),
            words: self.words.depth(),
        };
        let (mut code, mut address) = (code.clone(), start as usize);
        loop {
            let mut outcome = match self.dispatch(&code, &mut address) {
                Ok(Transfer::Call(function, arguments)) => self.call(function, arguments, &mut code, &mut address),
                Ok(Transfer::End) if self.stacks.blocks.len() == floor.blocks => return Ok(()),
                Ok(Transfer::End) => Err(Jump::Return.into()),
                Err(interrupt) => Err(interrupt),
            };
            while let Err(interrupt) = outcome {
                outcome = self.unwind(interrupt, &floor, &mut code, &mut address)?;
            }
        }
    }

    pub(super) fn close_block(&mut self) {
        match self.stacks.blocks.pop() {
            Some(Block::Loop(open)) => {
                self.stacks.values.truncate(open.base);
                self.context.loop_depth -= 1;
            }
            Some(Block::Redirects(start)) => {
                self.restore_descriptors(start);
                if !self.stacks.chores.is_empty() {
                    self.do_chores();
                }
            }
            Some(Block::Bindings(true)) => self.close_scope(),
            Some(Block::Call(call)) => drop(self.leave(call)),
            Some(Block::Bindings(false) | Block::Timer(..) | Block::Try { .. } | Block::Cleanup(_)) | None => {}
        }
    }

    /// Enters a function, whose name is the first of the arguments.
    fn call(
        &mut self,
        function: Function,
        arguments: Counted<Value>,
        code: &mut Arc<Code>,
        address: &mut usize,
    ) -> Run {
        if let Some(most) = self.setting(Slot::FUNCNEST).and_then(|most| decimal(&most)).filter(|&most| most > 0)
            && self.context.frames.iter().filter(|frame| frame.kind == FrameKind::Function).count() as i64 >= most
        {
            let message = text!(arguments[0], ": maximum function nesting level exceeded (", Value::number(most), ")");
            return Err(self.abort(message));
        }
        let depth = self.process.descend()?;
        self.stacks.blocks.reserve(1)?;
        self.context.frames.reserve(1)?;
        self.variables.open_function_scope(self.stacks.bound)?;
        let (was_zsh, is_zsh) = (self.is_zsh(), function.definition.is_zsh);
        let traced = is_zsh || function.is(Attributes::TRACED) || self.options.has(Flag::FuncTrace);
        let loops = if is_zsh { self.context.loop_depth } else { 0 };
        let (name, last_argument) = (arguments[0].clone(), arguments[arguments.len() - 1].clone());
        let (context, positional) = (&mut self.context, Positional::new(arguments, 1));
        context.frames.push(Frame {
            kind: FrameKind::Function,
            name,
            source: function.source.clone().unwrap_or_else(|| "environment".into()),
            call_line: context.line,
            first_line: function.definition.line,
            zero: None,
            arguments: self.options.has(Flag::ExtDebug).then(|| positional.clone()),
        })?;
        self.stacks.blocks.push(Block::Call(Call {
            code: std::mem::replace(code, function.definition.code.clone()),
            address: std::mem::take(address),
            values: self.stacks.values.len(),
            positional: std::mem::replace(&mut context.positional, positional),
            last_argument,
            source: std::mem::replace(&mut context.source, function.source),
            line: std::mem::replace(&mut context.line, function.definition.line),
            loop_depth: std::mem::replace(&mut context.loop_depth, loops),
            option_offset: context.option_offset,
            within_test: std::mem::replace(&mut context.within_test, context.tested),
            traps: self.traps.put_aside(!traced, !is_zsh && !self.options.has(Flag::ErrTrace)),
            options: None,
            localized: None,
            was_zsh,
            _depth: depth,
        }))?;
        if !is_zsh {
            self.options.set(Flag::Zsh, false);
            return self.run_debug_trap().map(drop);
        }
        if !was_zsh {
            self.enter_zsh()?;
        }
        if let Some(options) = function.sticky {
            self.adopt_options(&options);
        }
        // Each function starts `getopts` afresh.
        if !matches!(self.variables.get(Slot::OPTIND).content, Content::Integer(1)) {
            self.restart_options()?;
        }
        Ok(())
    }

    /// Leaves a function, and gives the caller's place.
    pub(super) fn leave(&mut self, call: Call) -> (Arc<Code>, usize) {
        for slot in self.variables.close_scope() {
            self.react(slot);
            if slot == Slot::OPTIND {
                self.context.option_offset = call.option_offset;
            }
        }
        if let Some(options) = call.options {
            self.options.restore_set(*options);
        }
        let (is_zsh, has_run) = (self.is_zsh(), self.traps.error_trap_is_new);
        self.traps.bring_back(call.traps);
        if is_zsh {
            self.traps.error_trap_is_new = has_run;
        }
        if let Some(localized) = call.localized {
            self.undo_localized(*localized);
        }
        self.options.set(Flag::Zsh, call.was_zsh);
        self.stacks.values.truncate(call.values);
        let context = &mut self.context;
        context.frames.pop();
        (context.source, context.line, context.loop_depth) = (call.source, call.line, call.loop_depth);
        (context.within_test, context.last_argument) = (call.within_test, call.last_argument);
        if let Some(list) = std::mem::replace(&mut context.positional, call.positional).into_unshared() {
            self.stacks.keep_list(list);
        }
        (call.code, call.address)
    }

    pub(super) fn open_loop(&mut self, again: Address, test: Address, end: Address) -> Run {
        let (base, top) = (self.stacks.mark, self.stacks.values.len());
        self.stacks.blocks.push(Block::Loop(Loop { again, test, end, base, top, next: base, status: 0 }))?;
        self.context.loop_depth += 1;
        Ok(())
    }
}
