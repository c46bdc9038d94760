//! `par` and `@!`. Each branch is a child process with a task of its own, so branches overlap where they wait.
//!
//! Nothing that a branch gets depends on which others have ended: it has a copy of the variables, and a generator of
//! random numbers that was split off in order.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use tellin_kernel::memory::Counted;
use tellin_kernel::{Pid, Process};

use super::{Exit, Machine, to_visit};
use crate::builtins::Generator;
use crate::code::{Code, Op};
use crate::diagnostic::{Failure, Result, fault};
use crate::value::Value;

/// The most items of `@!` at once. Under a small `tasks` limit it is less, since each may start a pipeline.
const WIDEST: usize = 32;

type Outcome = Rc<RefCell<Option<Result<Exit>>>>;

/// One of the program's running branches, until dropped.
struct Seat(Rc<Cell<usize>>);

impl Drop for Seat {
    fn drop(&mut self) {
        self.0.update(|count| count - 1);
    }
}

impl Machine<'_> {
    /// Gives the list of results. After a failure no more branches start, and the first in order is the one passed on.
    pub(super) fn parallel(&mut self, code: &Code, op: Op, start: usize, base: usize) -> Result<Exit> {
        let (list, item, count, width) = match op {
            Op::ParallelMap { list, item, .. } => {
                let list = self.fetch(code, base, list);
                let width = self.process.limits().tasks.map_or(WIDEST, |tasks| (tasks / 8).min(WIDEST));
                (Some(list.clone()), item, to_visit(&list)?.items.len(), width)
            }
            Op::Parallel { count, .. } => (None, 0, count as usize, usize::MAX),
            _ => unreachable!("no other op has branches"),
        };
        let mut results = Counted::collect(std::iter::repeat_n(Value::NIL, count))?;
        let mut running = BTreeMap::<Pid, (usize, Outcome)>::new();
        let (mut started, mut failed) = (0, None::<(usize, Result<Exit>)>);
        // However many items start before a failure, later draws stay the same.
        let mut generator = self.generator.as_mut().map(Generator::split);
        let fence = self.process.fence(None);
        loop {
            while started < count && failed.is_none() && (running.is_empty() || self.branches.get() < width) {
                self.process.tick(self.top - base)?;
                let mut registers = Counted::collect(self.registers[base..self.top].iter().cloned())?;
                if let Some(list) = &list {
                    registers[item as usize] = to_visit(list)?.items[started].clone();
                }
                let (at, child) = (if list.is_some() { start } else { start + started }, fence.fork(self.process)?);
                let (pid, outcome) = self.spawn(child, registers, at, generator.as_mut().map(Generator::split))?;
                running.insert(pid, (started, outcome));
                started += 1;
            }
            if running.is_empty() {
                fence.release();
                return failed.map_or(Ok(Exit::Returned(results.into())), |(_, failure)| failure);
            }
            let (pid, status) = self.process.wait_any(&Vec::from_iter(running.keys().copied()))?;
            let Some((index, outcome)) = running.remove(&pid) else { continue };
            let failure = match outcome.take() {
                Some(Ok(Exit::Returned(value))) => {
                    results[index] = value;
                    continue;
                }
                Some(Err(Failure::Fault(mut error))) => {
                    error.notes.push(format!(
                        "in {} {} of {count}",
                        if list.is_some() { "item" } else { "branch" },
                        index + 1
                    ));
                    Err(Failure::Fault(error))
                }
                Some(Ok(raised)) => Ok(raised),
                _ => Err(fault("R009", format!("a branch was killed, with status {}", status.code())).into()),
            };
            if failed.as_ref().is_none_or(|(first, _)| index < *first) {
                failed = Some((index, failure));
            }
        }
    }

    fn spawn(
        &self,
        child: Process,
        registers: Counted<Value>,
        at: usize,
        generator: Option<Generator>,
    ) -> Result<(Pid, Outcome)> {
        self.branches.update(|count| count + 1);
        let (code, seat, outcome) = (self.code.clone(), Seat(self.branches.clone()), Outcome::default());
        let shared = outcome.clone();
        let pid = child.spawn(move |process| {
            let (top, branches) = (registers.len(), seat.0.clone());
            shared.replace(Some(
                Machine { registers, top, branches, ..Machine::new(code, generator, process) }.run(at, 0),
            ));
            drop(seat);
            0
        })?;
        Ok((pid, outcome))
    }
}
