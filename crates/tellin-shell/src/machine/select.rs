//! The menu and the question of `select`.

use tellin_kernel::memory::Buffer;
use tellin_kernel::{STDERR, STDOUT};
use tellin_text::characters;

use super::{Block, Shell};
use crate::builtins::BuiltinId;
use crate::interrupt::Run;
use crate::value::{Value, decimal};
use crate::variables::Slot;

const TAB: usize = 8;

impl Shell<'_> {
    /// Asks until it gets a line that is not empty. False at the end of the input.
    pub(super) fn next_choice(&mut self, slot: Slot) -> Run<bool> {
        let Some(Block::Loop(open)) = self.stacks.blocks.last_mut() else { return Ok(false) };
        let (items, first) = (open.base..open.top, std::mem::replace(&mut open.next, open.top) == open.base);
        let Some(read) = BuiltinId::find(b"read").filter(|_| !items.is_empty()) else { return Ok(false) };
        let mut reply = if first { Value::EMPTY } else { self.setting(Slot::REPLY).unwrap_or_default() };
        loop {
            if reply.is_empty() {
                self.process.write(STDERR, &self.menu(&self.stacks.values[items.clone()])?).ok();
            }
            self.process
                .write(
                    STDERR,
                    &self
                        .setting(if self.is_zsh() { Slot::ZSH_PS3 } else { Slot::PS3 })
                        .unwrap_or_else(|| "#? ".into()),
                )
                .ok();
            if self.run_builtin(read, &["read".into()])? != 0 {
                self.process.write(STDOUT, b"\n").ok();
                if let Some(Block::Loop(open)) = self.stacks.blocks.last_mut() {
                    open.status = 1;
                }
                return Ok(false);
            }
            reply = self.setting(Slot::REPLY).unwrap_or_default();
            if !reply.is_empty() {
                let index = decimal(&reply).and_then(|number| usize::try_from(number).ok()?.checked_sub(1));
                let choice = index.and_then(|index| self.stacks.values[items].get(index).cloned());
                return self.assign_loop_variable(slot, choice.unwrap_or_default());
            }
        }
    }

    /// Lays the items out in columns, unless they would all fit on one line.
    fn menu(&self, items: &[Value]) -> Run<Buffer> {
        let digits = |number: usize| Value::number(number).len();
        let width = |item: &Value| characters::width(item, self.utf8());
        let screen = self.setting(Slot::COLUMNS).and_then(|columns| decimal(&columns)).filter(|&columns| columns > 0);
        let cell = items.iter().map(width).max().unwrap_or(0) + digits(items.len()) + 4;
        let rows = match items.len().div_ceil((screen.unwrap_or(80) as usize / cell).max(1)) {
            1 => items.len(),
            rows => rows,
        };
        let mut menu = Buffer::new();
        for row in 0..rows {
            let mut at = 0;
            for (column, index) in (row..items.len()).step_by(rows).enumerate() {
                while at < column * cell {
                    let tabbed = (at / TAB + 1) * TAB;
                    menu.push(if tabbed <= column * cell { b'\t' } else { b' ' })?;
                    at = if tabbed <= column * cell { tabbed } else { at + 1 };
                }
                let label = format!("{:1$}) ", index + 1, digits(if column == 0 { rows } else { items.len() }));
                menu.extend(&text!(label, items[index]))?;
                at += label.len() + width(&items[index]);
            }
            menu.push(b'\n')?;
        }
        Ok(menu)
    }
}
