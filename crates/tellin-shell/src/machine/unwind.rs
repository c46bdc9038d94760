//! How `break`, `return` and errors travel down the block stack.

use std::ops::Range;

use triomphe::Arc;

use super::{Block, Input, Shell};
use crate::code::{Address, Code, Op};
use crate::interrupt::{Interrupt, Jump, Run};
use crate::options::Flag;

/// Where a run began, and the heights of the stacks then.
pub(super) struct Floor {
    pub start: usize,
    pub blocks: usize,
    pub values: usize,
    pub integers: usize,
    pub numbers: usize,
    pub keys: usize,
    pub operands: usize,
    pub literals: usize,
    pub words: usize,
}

impl Shell<'_> {
    /// Closes blocks until one takes the interrupt, and says where to go on. The outer error is an interrupt that
    /// leaves this run; the inner one was raised by a trap on the way.
    pub(super) fn unwind(
        &mut self,
        mut interrupt: Interrupt,
        floor: &Floor,
        code: &mut Arc<Code>,
        address: &mut usize,
    ) -> Run<Run> {
        if interrupt == Interrupt::Arithmetic {
            let failed = *address as Address - 1;
            if code.subscripts.iter().any(|range| range.contains(&failed)) {
                interrupt = Jump::Reset.into();
            } else if let Some((_, handler)) = code.handlers.iter().find(|(range, _)| range.contains(&failed)) {
                self.drop_expansions(floor, self.stacks.mark);
                self.finish(1 + u8::from(self.is_zsh()));
                *address = *handler as usize;
                return Ok(Ok(()));
            }
        }
        if let Some(failed) = self.failed_program(interrupt, code, *address, floor) {
            self.drop_expansions(floor, self.stacks.mark);
            // This is the status with which the error would have ended a shell.
            self.finish(if interrupt == Jump::Fatal.into() && self.context.input == Input::Command { 127 } else { 1 });
            *address = failed as usize;
            return Ok(Ok(()));
        }
        if interrupt == Jump::Exit.into() && self.stacks.blocks.len() > floor.blocks && self.exit_trap_runs_in_place() {
            self.run_exit_trap();
        }
        while self.stacks.blocks.len() > floor.blocks {
            match (self.stacks.blocks.last_mut(), interrupt) {
                (Some(Block::Loop(_)), Interrupt::Jump(jump @ (Jump::Break(_) | Jump::Continue(_)))) => {
                    let Some(further) = self.jump_in_loop(jump, code, address) else { return Ok(Ok(())) };
                    interrupt = further.into();
                    continue;
                }
                (Some(Block::Call(_)), Interrupt::Jump(Jump::Return)) => {
                    self.leave_negations(interrupt, code, *address, 0);
                    let trapped = self.run_return_trap();
                    if let Some(Block::Call(call)) = self.stacks.blocks.pop() {
                        (*code, *address) = self.leave(call);
                    }
                    self.finish(self.context.status);
                    return Ok(trapped.and_then(|()| self.run_function_exit()));
                }
                // In zsh, `break` reaches the caller's loops, and an error the caller's `always`.
                (Some(Block::Call(_)), _) => {
                    self.leave_negations(interrupt, code, *address, 0);
                    if let Some(Block::Call(call)) = self.stacks.blocks.pop() {
                        (*code, *address) = self.leave(call);
                    }
                    if interrupt != Interrupt::Stopped && self.run_function_exit() == Err(Interrupt::Stopped) {
                        interrupt = Interrupt::Stopped;
                    }
                    if self.options.has(Flag::LocalLoops)
                        && matches!(interrupt, Interrupt::Jump(Jump::Break(_) | Jump::Continue(_)))
                    {
                        self.report(if matches!(interrupt, Interrupt::Jump(Jump::Break(_))) {
                            "`break' active at end of function scope"
                        } else {
                            "`continue' active at end of function scope"
                        });
                        return Ok(Ok(()));
                    }
                    continue;
                }
                (Some(&mut Block::Try { cleanup, values }), _) if interrupt.runs_cleanup() => {
                    self.drop_expansions(floor, values);
                    *address = cleanup as usize;
                    return Ok(self.enter_cleanup(Some(interrupt)));
                }
                _ => {}
            }
            self.close_block();
        }
        self.leave_negations(interrupt, code, *address, floor.start);
        self.drop_expansions(floor, floor.values);
        Err(interrupt)
    }

    /// Bash expands a program's redirections after its fork, so an error in them fails only that command.
    fn failed_program(&self, interrupt: Interrupt, code: &Code, address: usize, floor: &Floor) -> Option<Address> {
        if !matches!(interrupt, Interrupt::Arithmetic | Interrupt::Jump(Jump::Abort | Jump::Fatal)) || self.is_zsh() {
            return None;
        }
        let is_current = |range: &Range<Address>| holds(range, address) && !holds(range, floor.start);
        let (_, failed) = code.redirections.iter().find(|(range, _)| is_current(range))?;
        let name = self.stacks.values.get(self.stacks.mark)?;
        (self.enabled_builtin(name).is_none() && self.definitions.function(name).is_none()).then_some(*failed)
    }

    /// Takes `break` or `continue` through the innermost block, a loop. Gives what is left for the loops around it.
    fn jump_in_loop(&mut self, jump: Jump, code: &Code, address: &mut usize) -> Option<Jump> {
        let Some(Block::Loop(open)) = self.stacks.blocks.last_mut() else { return Some(jump) };
        let status = status_after_jump(self.context.status, code, *address, open.end as usize);
        // A condition that jumps is still judged, and may end the loop in the usual way.
        let is_over = *address <= open.test as usize
            && (status == 0) == matches!(code.ops[open.test as usize], Op::JumpIfSuccess(_));
        self.context.status = if is_over { open.status } else { status };
        if jump == Jump::Continue(1) && !is_over {
            (open.status, *address) = (status, open.again as usize);
            self.stacks.values.truncate(open.top);
            return None;
        }
        *address = open.end as usize;
        self.close_block();
        match jump {
            Jump::Break(count @ 2..) => Some(Jump::Break(count - 1)),
            Jump::Continue(count @ 2..) => Some(Jump::Continue(count - 1)),
            _ => None,
        }
    }

    /// Only in zsh is `return` inverted too.
    fn leave_negations(&mut self, interrupt: Interrupt, code: &Code, from: usize, to: usize) {
        if matches!(interrupt, Interrupt::Jump(Jump::Break(_) | Jump::Continue(_)))
            || (interrupt == Jump::Return.into() && self.is_zsh())
        {
            self.context.status = status_after_jump(self.context.status, code, from, to);
        }
    }

    #[cold]
    fn drop_expansions(&mut self, floor: &Floor, values: usize) {
        self.stacks.values.truncate(values);
        self.stacks.integers.truncate(floor.integers);
        self.stacks.numbers.truncate(floor.numbers);
        self.stacks.keys.truncate(floor.keys);
        self.stacks.operands.truncate(floor.operands);
        self.stacks.literals.truncate(floor.literals);
        self.words.unwind(floor.words);
        self.words.patterns.retain(|(position, _)| *position < values);
    }
}

/// Whether the op before `address` is in the range.
fn holds(range: &Range<Address>, address: usize) -> bool {
    (range.start as usize + 1..=range.end as usize).contains(&address)
}

/// Inverts the status for each `!` that a jump leaves. `from` is just past the op that jumps.
fn status_after_jump(status: u8, code: &Code, from: usize, to: usize) -> u8 {
    let left = code.negations.iter().filter(|range| holds(range, from) && !holds(range, to));
    left.fold(status, |status, _| u8::from(status == 0))
}
