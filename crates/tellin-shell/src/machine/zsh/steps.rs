//! Runs the ops that only zsh's code has.

use tellin_syntax::tree::TestKind;
use triomphe::Arc;

use crate::code::{Code, Destination, Quoting, Zsh};
use crate::expand::zsh::Assigned;
use crate::expand::{Data, Operand, Origin};
use crate::interrupt::Run;
use crate::machine::{Block, Shell};
use crate::options::Flag;
use crate::value::Value;
use crate::variables::{Attributes, Content, Slot, Variable};

impl Shell<'_> {
    #[inline(never)]
    pub fn step_zsh(&mut self, op: &Zsh, code: &Arc<Code>, address: &mut usize) -> Run {
        let flags = |index: u32| &*code.zsh.flags[index as usize];
        let form = |index: u32| &*code.zsh.forms[index as usize];
        let operand = match *op {
            Zsh::Variable(slot) => match self.variables.plain(slot) {
                Some(Content::Text(value)) => {
                    Operand { data: Data::One(value.clone()), origin: Origin::Variable(slot) }
                }
                _ => self.fetch(slot)?,
            },
            Zsh::Element { slot, form: index, wants } => self.variable_subscript(slot, form(index), wants)?,
            Zsh::Subscript { form: index, wants } => {
                let operand = self.stacks.pop_operand();
                self.subscript(operand, form(index), wants)?
            }
            Zsh::Indirect => {
                let pointer = self.stacks.pop_operand().data;
                self.follow_name(pointer)?
            }
            Zsh::Describe => {
                let operand = self.stacks.pop_operand();
                self.type_of(operand)?.into()
            }
            Zsh::Settle { flags: index, .. }
                if !flags(index).is_set
                    && matches!(self.stacks.operands.last(), Some(Operand { data: Data::One(_), .. })) =>
            {
                return Ok(());
            }
            Zsh::Settle { flags: index, quoted, tests, whole } => {
                let operand = self.stacks.pop_operand();
                self.settle(operand, flags(index), [quoted, tests, whole])?
            }
            Zsh::Test { kind, colon, keep } => {
                let mut operand = self.stacks.pop_operand();
                if Self::zsh_keeps(&operand.data, kind, colon) {
                    *address = keep as usize;
                    operand.data = if kind == TestKind::Alternative { Data::Unset } else { operand.data };
                } else if matches!(kind, TestKind::Default | TestKind::Alternative) {
                    return Ok(());
                }
                operand
            }
            Zsh::Gather => {
                let mark = self.stacks.pop_integer();
                self.gather(mark as usize)?
            }
            Zsh::Assign { flags: index } => {
                let (word, target) = (self.stacks.pop_operand().data, self.stacks.pop_operand().origin);
                self.assign_operand(target, word, flags(index))?
            }
            Zsh::FailUnset { has_message } => {
                let (message, operand) = (self.stacks.pop_value(), self.stacks.pop_operand());
                return Err(self.fail_missing(&operand, has_message.then_some(&message)));
            }
            Zsh::Remove { extent, flags: index } => {
                let (pattern, data) = (self.stacks.pop_value(), self.stacks.pop_operand().data);
                self.remove_match(data, &pattern, extent, flags(index))?.into()
            }
            Zsh::Replace { extent, all, flags: index, next } => {
                let (pattern, data, body) = (self.stacks.pop_value(), self.stacks.pop_operand().data, *address as u32);
                let replacement = &mut |shell: &mut Self| {
                    shell.process.check_stack()?;
                    shell.run(code, body).map(|()| shell.stacks.pop_value())
                };
                let replaced = self.replace_matches(data, &pattern, (extent, all), flags(index), replacement)?;
                *address = next as usize;
                replaced.into()
            }
            Zsh::Combine(combination, other) => {
                let data = self.stacks.pop_operand().data;
                self.combine(data, combination, other)?.into()
            }
            Zsh::Slice { has_length, joins, flags: index } => {
                let length = has_length.then(|| self.stacks.pop_integer());
                let (offset, operand) = (self.stacks.pop_integer(), self.stacks.pop_operand());
                match self.zsh_slice(operand, offset, length)? {
                    data @ Data::Many { joined: true, .. } if joins => {
                        self.join_with(data, flags(index).join.as_ref())?.into()
                    }
                    data => data.into(),
                }
            }
            Zsh::Modify { modifiers, quoted } => {
                let data = self.stacks.pop_operand().data.or_empty();
                self.map(data, |shell, value| {
                    shell.modify(value.clone(), &code.zsh.modifiers[modifiers as usize], quoted)
                })?
                .into()
            }
            Zsh::Deliver { flags: index, is_plain, quoted, to } => {
                let is_plain = is_plain && !self.options.has(Flag::WordSplit) && !self.options.has(Flag::GlobSubst);
                return match (self.stacks.pop_operand().data, to) {
                    (Data::One(value), Destination::Value) if is_plain => Ok(self.stacks.values.push(value)?),
                    (Data::One(value), Destination::Word) if is_plain => self.append(&value, Quoting::Quoted),
                    (data, _) => self.deliver(data, flags(index), quoted, to),
                };
            }
            Zsh::AssignElement { slot, form: index, append } => {
                return self
                    .assign_subscript(slot, form(index), append, |shell| Ok(Assigned::One(shell.stacks.pop_value())));
            }
            Zsh::AssignElements { slot, form: index, append } => {
                return self.assign_subscript(slot, form(index), append, |shell| {
                    Ok(Assigned::Many(shell.close_literal()?.values))
                });
            }
            _ => return self.step_zsh_command(op, code, address),
        };
        self.stacks.operands.push(operand);
        Ok(())
    }

    #[inline(never)]
    fn step_zsh_command(&mut self, op: &Zsh, code: &Arc<Code>, address: &mut usize) -> Run {
        let open_loop = if let Some(Block::Loop(open)) = self.stacks.blocks.last_mut() { Some(open) } else { None };
        match (*op, open_loop) {
            (Zsh::NextItem(slot), Some(open)) => {
                let index = (open.next < open.top).then_some(open.next);
                open.next += usize::from(index.is_some());
                let item = index.map(|index| std::mem::take(&mut self.stacks.values[index]));
                self.set_scalar(slot, item.unwrap_or_default(), false)?;
            }
            (Zsh::StartCount, Some(open)) => open.next = self.stacks.integers.pop().unwrap_or(0).max(0) as usize,
            (Zsh::CountDown { done }, Some(open)) => {
                match open.next.checked_sub(1) {
                    Some(left) => open.next = left,
                    None => *address = done as usize,
                }
                self.process.tick(1)?;
            }
            (Zsh::Mark, _) => {
                self.words.saw_array = false;
                self.stacks.integers.push(self.stacks.values.len() as i64);
            }
            (Zsh::JoinMatches, _) => {
                let mark = self.stacks.pop_integer() as usize;
                self.expand_globs()?;
                let names = self.stacks.take_values(mark)?;
                self.stacks.values.push(self.joined(names.iter(), b" ")?)?;
            }
            (Zsh::BindArray(slot), _) => {
                let (mut literal, scope) = (self.close_literal()?, self.variables.depth());
                let target = self.tie(slot).map_or(slot, |tie| tie.0);
                if matches!(self.stacks.blocks.last(), Some(Block::Bindings(true))) {
                    let attributes = self.variables.get(target).attributes & (Attributes::EXPORTED | Attributes::TIED);
                    self.variables.bind(target, Variable { content: Content::Declared, attributes, scope })?;
                }
                self.set_literal(slot, &mut literal, false)?;
            }
            (Zsh::DeclareArray { name }, _) => {
                let (literal, place) = (self.close_literal()?, self.stacks.values.len() - self.stacks.mark);
                let site = self.context.site.as_ref().map_or(0, |site| site.1);
                self.stacks.declared.retain(|earlier| earlier.0 == site && earlier.1 < place);
                self.stacks.declared.push((site, place, literal));
                self.stacks.values.push(code.constants[name as usize].clone())?;
            }
            (Zsh::DropPatterns, _) => self.words.patterns.clear(),
            (Zsh::NullCommand { reads }, _) => {
                let chosen = self.setting(Slot::ZSH_READNULLCMD).filter(|name| reads && !name.is_empty());
                let name = match chosen.or_else(|| self.setting(Slot::ZSH_NULLCMD).filter(|name| !name.is_empty())) {
                    _ if self.options.has(Flag::ShNullCommand) && !self.options.has(Flag::CshNullCommand) => {
                        Some(":".into())
                    }
                    name => name.filter(|_| !self.options.has(Flag::CshNullCommand)),
                };
                let name: Value = name.ok_or_else(|| self.abort("redirection with no command"))?;
                self.stacks.values.push(name)?;
            }
            (Zsh::Piped { input, output }, _) => self.start_multios(input, output),
            (Zsh::SubstituteFile { next }, _) => {
                let path = self.substitute_file(code, *address as u32)?;
                self.stacks.operands.push(Operand::result(path));
                *address = next as usize;
            }
            (Zsh::Define(index), _) => {
                for name in self.stacks.take_values(self.stacks.mark)?.iter() {
                    self.define_zsh(name, &code.functions[index as usize], Attributes::empty())?;
                }
                self.context.status = 0;
            }
            (Zsh::Try { cleanup }, _) => {
                self.stacks.blocks.push(Block::Try { cleanup, values: self.stacks.values.len() })?
            }
            (Zsh::EnterCleanup, _) => self.enter_cleanup(None)?,
            (Zsh::LeaveCleanup, _) => self.leave_cleanup()?,
            (Zsh::Disown, _) => {
                if let Some(number) = self.jobs.last().map(|job| job.number) {
                    self.jobs.remove(number);
                }
            }
            // The ops of the other step.
            _ => {}
        }
        Ok(())
    }
}
