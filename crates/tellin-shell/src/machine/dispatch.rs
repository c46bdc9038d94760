//! The loop that runs ops. Whatever takes more than a few lines is done elsewhere.

use tellin_kernel::memory::Counted;
use tellin_syntax::arithmetic::Unary;
use tellin_syntax::tree::TestKind;
use triomphe::Arc;

use super::{Block, Function, Shell};
use crate::code::{Code, Destination, Op, Quoting};
use crate::expand::{Data, Operand, Origin, apply};
use crate::interrupt::Run;
use crate::options::Flag;
use crate::value::{Value, plain_integer};
use crate::variables::{Attributes, Content, Key, ScopeKind, Slot};

/// Why the ops of one piece of code stopped.
pub enum Transfer {
    End,
    Call(Function, Counted<Value>),
}

impl Shell<'_> {
    /// `address` is left just past the op that ran last.
    #[inline(never)]
    pub(super) fn dispatch(&mut self, code: &Arc<Code>, address: &mut usize) -> Run<Transfer> {
        let ops: &[Op] = &code.ops;
        let constant = |index: u32| &code.constants[index as usize];
        macro_rules! jump_if {
            ($condition:expr, $target:expr) => {
                if $condition {
                    *address = $target as usize;
                }
            };
        }
        loop {
            let op = &ops[*address];
            *address += 1;
            match *op {
                Op::End => return Ok(Transfer::End),
                Op::Begin(site) => jump_if!(!self.begin(code, site)?, code.sites[site as usize].end),
                Op::Jump(next) => *address = next as usize,
                Op::JumpIfSuccess(next) => jump_if!(self.context.status == 0, next),
                Op::JumpIfFailure(next) => jump_if!(self.context.status != 0, next),
                Op::SetStatus(status) => self.context.status = status,
                Op::InvertStatus { staged: true } => self.finish(u8::from(self.context.status == 0)),
                Op::InvertStatus { staged: false } => self.context.status = u8::from(self.context.status == 0),
                Op::CheckStatus => {
                    if self.context.status != 0 && (!self.context.within_test || self.options.has(Flag::ErrReturn)) {
                        self.command_failed()?;
                    }
                }

                Op::EnterLoop { again, test, end } => self.open_loop(again, test, end)?,
                Op::Repeat(next) => {
                    // A loop may hold no command at all, as in `until !; do !; done`.
                    self.attend(1)?;
                    if let Some(Block::Loop(open)) = self.stacks.blocks.last_mut() {
                        open.status = self.context.status;
                    }
                    *address = next as usize;
                }
                Op::LeaveLoop => {
                    if let Some(Block::Loop(open)) = self.stacks.blocks.last() {
                        self.context.status = open.status;
                    }
                    self.close_block();
                }
                Op::NextItem { slot, done, header } => jump_if!(!self.next_item(code, slot, header)?, done),

                Op::Run { builtin, redirected, bound, last } => {
                    if let Some((function, arguments)) = self.run_command(builtin, [redirected, bound], last)? {
                        return Ok(Transfer::Call(function, arguments));
                    }
                }
                Op::Finish => self.finish_without_words(),
                Op::CallAnonymous(index) => {
                    let (definition, source) = (code.functions[index as usize].clone(), self.context.source.clone());
                    self.stacks.bound = false;
                    let function = Function { definition, attributes: Attributes::empty(), source, sticky: None };
                    return Ok(Transfer::Call(function, self.stacks.take_values(self.stacks.mark)?));
                }
                Op::Math(ref op) => self.step_math(op, code, address)?,
                Op::Zsh(ref op) => self.step_zsh(op, code, address)?,
                Op::Close => self.close_block(),
                Op::Assign { slot, append, prefix } => self.assignment(slot, append, prefix)?,
                Op::AssignInteger(slot) => {
                    let number = self.stacks.pop_integer();
                    self.integer_assignment(slot, number)?;
                }

                Op::Push(index) => self.stacks.values.push_with(|| constant(index).clone())?,
                Op::PushVariable { slot, fields } => match self.variables.plain(slot) {
                    Some(Content::Text(value)) => self.stacks.values.push_with(|| value.clone())?,
                    Some(&Content::Integer(number)) => self.stacks.values.push_with(|| Value::number(number))?,
                    _ => self.push_variable(slot, fields)?,
                },
                Op::PushInteger => {
                    let number = self.stacks.pop_integer();
                    self.stacks.values.push_with(|| Value::number(number))?;
                }
                Op::PushOperand => {
                    let data = self.stacks.pop_operand().data;
                    self.stacks.values.push(self.operand_value(data)?.unwrap_or_default())?;
                }
                Op::Pop => drop(self.stacks.pop_value()),
                Op::OpenWord(mode) => self.open_word(mode),
                Op::CloseWord => self.close_word()?,
                Op::Append(index, quoting) => self.append(constant(index), quoting)?,
                Op::AppendVariable(slot, quoting) => match self.variables.plain(slot) {
                    Some(Content::Text(value)) => self.append(&value.clone(), quoting)?,
                    Some(&Content::Integer(number)) => {
                        self.append(itoa::Buffer::new().format(number).as_bytes(), quoting)?
                    }
                    _ => self.append_variable(slot, quoting)?,
                },
                Op::AppendInteger(quoting) => {
                    let number = self.stacks.pop_integer();
                    self.append(itoa::Buffer::new().format(number).as_bytes(), quoting)?;
                }
                Op::AppendOperand(quoting) => {
                    let data = self.stacks.pop_operand().data;
                    self.append_data(data, quoting)?;
                }
                Op::EndQuotes => self.words.end_quotes(),
                Op::Glob => {
                    if !self.words.patterns.is_empty() {
                        self.expand_patterns()?;
                    }
                }

                Op::Number(number) => self.stacks.integers.push(number),
                Op::Hole(distance) => {
                    let value = &self.stacks.values[self.stacks.values.len() - 1 - distance as usize];
                    self.stacks.integers.push(plain_integer(value).unwrap_or_default());
                }
                Op::Load(slot) => {
                    let number = self.load(slot)?;
                    self.stacks.integers.push(number);
                }
                Op::Store(slot) => self.store(slot, self.stacks.integers.last().copied().unwrap_or_default())?,
                Op::Increment { slot, by, postfix } => {
                    let old = self.load(slot)?;
                    let new = old.wrapping_add(by.into());
                    self.store(slot, new)?;
                    self.stacks.integers.push(if postfix { old } else { new });
                }
                Op::Binary { operator, expression, token } => {
                    let (right, left) = (self.stacks.pop_integer(), self.stacks.pop_integer());
                    let Some(result) = apply(operator, left, right) else {
                        return Err(self.operator_error(
                            &code.expressions[expression as usize],
                            operator,
                            token as usize,
                        ));
                    };
                    self.stacks.integers.push(result);
                }
                Op::BinaryWith(operator, right) => {
                    if let Some(left) = self.stacks.integers.last_mut() {
                        *left = apply(operator, *left, right).unwrap_or_default();
                    }
                }
                Op::LoadWith(slot, operator, right) => {
                    let left = self.load(slot)?;
                    self.stacks.integers.push(apply(operator, left, right).unwrap_or_default());
                }
                Op::Discard => drop(self.stacks.pop_integer()),
                Op::JumpIfZero(next) => jump_if!(self.stacks.pop_integer() == 0, next),
                Op::Guard { expression, next, traced } => {
                    let expression = &code.expressions[expression as usize];
                    if (traced && self.options.has(Flag::Trace))
                        || !(expression.holes.is_empty() || self.holes_are_numbers(expression))
                    {
                        let number = self.evaluate_pasted(expression, traced)?;
                        self.stacks.integers.push(number);
                        *address = next as usize;
                    }
                }
                Op::DropHoles(count) => self.stacks.values.truncate(self.stacks.values.len() - count as usize),
                Op::FinishArithmetic => {
                    let number = self.stacks.pop_integer();
                    self.finish(u8::from(number == 0));
                }

                Op::TestUnary { letter, negated } => self.unary_condition(letter, negated)?,
                Op::TestBinary { comparison, literal, negated } => {
                    self.binary_condition(comparison, literal, negated)?
                }
                Op::InvertVerdict => self.stacks.verdict = u8::from(self.stacks.verdict == 0),
                Op::JumpIfVerdict { holds, next } => jump_if!((self.stacks.verdict == 0) == holds, next),
                Op::FinishConditional => self.finish(self.stacks.verdict),
                Op::JumpIfMatch { literal, next } => jump_if!(self.case_matches(literal)?, next),

                _ => self.step_parameter(op, code, address)?,
            }
        }
    }

    /// The ops of `${…}` and of subscripts. They have a frame of their own, to keep that of the loop small.
    #[inline(never)]
    fn step_parameter(&mut self, op: &Op, code: &Arc<Code>, address: &mut usize) -> Run {
        let constant = |index: u32| &code.constants[index as usize];
        let operand = match *op {
            Op::Variable(slot) => self.variable_operand(slot)?,
            Op::Element(slot) => {
                let key = self.stacks.pop_key();
                self.element_operand(slot, key)?
            }
            Op::Elements { slot, joined } => self.elements_operand(slot, joined)?,
            Op::Positional(index) => self.positional_operand(index),
            Op::Special(letter) => self.special_operand(letter),
            Op::Keys { slot, joined } => self.keys_operand(slot, joined)?,
            Op::Names { prefix, joined } => self.names_operand(constant(prefix), joined)?,
            Op::Indirect => {
                let pointer = self.stacks.pop_operand();
                self.indirect(pointer)?
            }
            Op::Require | Op::SkipUnset(_) => {
                if !matches!(self.stacks.operands.last(), Some(Operand { data: Data::Unset, .. })) {
                    return Ok(());
                }
                let operand = self.stacks.pop_operand();
                self.require(&operand)?;
                if let Op::SkipUnset(next) = *op {
                    *address = next as usize;
                }
                operand
            }
            Op::Length => {
                let operand = self.stacks.pop_operand();
                Operand::result(Value::number(self.length(&operand)?))
            }
            Op::Test { kind, colon, indirect, quoting, keep } => {
                let operand = self.stacks.pop_operand();
                // To bash, a quoted array that was named indirectly is never null.
                let colon = colon
                    && !(indirect && quoting == Quoting::Quoted && matches!(operand.origin, Origin::Elements(..)));
                if self.keeps(&operand.data, kind, colon, quoting) {
                    *address = keep as usize;
                } else if matches!(kind, TestKind::Default | TestKind::Alternative) {
                    return Ok(());
                }
                operand
            }
            Op::AssignDefault => {
                let (value, operand) = (self.stacks.pop_value(), self.stacks.pop_operand());
                self.assign_default(operand.origin, value)?
            }
            Op::FailUnset { colon, has_message } => {
                let (message, operand) = (self.stacks.pop_value(), self.stacks.pop_operand());
                return Err(self.fail_unset(&operand, colon, has_message.then_some(&message)));
            }
            Op::Strip { suffix, longest } => {
                let (pattern, data) = (self.stacks.pop_value(), self.stacks.pop_operand().data);
                self.strip(data, &pattern, suffix, longest)?.into()
            }
            Op::Replace(anchor) => {
                let (replacement, pattern) = (self.stacks.pop_value(), self.stacks.pop_value());
                let data = self.stacks.pop_operand().data;
                self.replace(data, anchor, &pattern, &replacement)?.into()
            }
            Op::Slice { has_length } => {
                let length = has_length.then(|| self.stacks.pop_integer());
                let (offset, data) = (self.stacks.pop_integer(), self.stacks.pop_operand().data);
                self.slice(data, offset, length)?.into()
            }
            Op::ChangeCase { change, all } => {
                let (pattern, data) = (self.stacks.pop_value(), self.stacks.pop_operand().data);
                self.change_case(data, change, all, &pattern)?.into()
            }
            Op::Transform(letter) => {
                let operand = self.stacks.pop_operand();
                self.transform(operand, letter)?.into()
            }
            _ => return self.step_arithmetic(op, code, address),
        };
        self.stacks.operands.push(operand);
        Ok(())
    }

    /// Subscripts, and the rarer ops of arithmetic.
    #[inline(never)]
    fn step_arithmetic(&mut self, op: &Op, code: &Arc<Code>, address: &mut usize) -> Run {
        let constant = |index: u32| &code.constants[index as usize];
        let key = match *op {
            Op::KeyIfKeyed { slot, .. } if !self.is_keyed(slot)? => return Ok(()),
            Op::KeyIfKeyed { key, next, .. } => {
                *address = next as usize;
                Some(Key::Name(constant(key).clone()))
            }
            Op::KeyFromInteger => Some(Key::Index(self.stacks.pop_integer())),
            Op::KeyFromValue(slot) => {
                let subscript = self.stacks.pop_value();
                Some(self.key(slot, subscript)?)
            }
            Op::KeyFromText(slot, text) => Some(self.key_from_text(slot, constant(text))?),
            Op::CopyKey => self.stacks.keys.last().cloned(),
            _ => None,
        };
        if let Some(key) = key {
            self.stacks.keys.push(key);
            return Ok(());
        }
        let number = match *op {
            Op::LoadElement(slot) => {
                let key = self.stacks.pop_key();
                self.load_element(slot, &key)?
            }
            Op::StoreElement(slot) => {
                let (key, number) = (self.stacks.pop_key(), self.stacks.pop_integer());
                self.store_element(slot, key, number).map(|()| number)?
            }
            Op::IncrementElement { slot, by, postfix } => {
                let key = self.stacks.pop_key();
                let old = self.load_element(slot, &key)?;
                let new = old.wrapping_add(by.into());
                self.store_element(slot, key, new).map(|()| if postfix { old } else { new })?
            }
            Op::Unary(Unary::Negate) => self.stacks.pop_integer().wrapping_neg(),
            Op::Unary(Unary::Not) => (self.stacks.pop_integer() == 0).into(),
            Op::Unary(Unary::Complement) => !self.stacks.pop_integer(),
            Op::Truth => (self.stacks.pop_integer() != 0).into(),
            Op::ShortCircuit { on, next } => {
                if (self.stacks.pop_integer() != 0) != on {
                    return Ok(());
                }
                *address = next as usize;
                on.into()
            }
            Op::Evaluate { expression, traced } => {
                self.evaluate_pasted(&code.expressions[expression as usize], traced)?
            }
            Op::SyntaxError { expression, message, token, end } => {
                let text = &code.expressions[expression as usize].text[..end as usize];
                return Err(self.arithmetic_error(text, constant(message), &text[token as usize..]));
            }
            _ => return self.step_command(op, code, address),
        };
        self.stacks.integers.push(number);
        Ok(())
    }

    /// The rarer ops of commands and words.
    #[inline(never)]
    fn step_command(&mut self, op: &Op, code: &Arc<Code>, address: &mut usize) -> Run {
        let constant = |index: u32| &code.constants[index as usize];
        let body = *address as u32;
        let mut go_to = |next: u32| *address = next as usize;
        match *op {
            Op::Fail(message) => return Err(self.expansion_error(constant(message))),
            Op::Complain(message) => self.invalid_name(constant(message))?,
            Op::Define(index) => self.define(&code.functions[index as usize])?,
            Op::StartTimer => self
                .stacks
                .blocks
                .push(Block::Timer(self.process.monotonic(), self.process.processor_times().total()))?,
            Op::ReportTimer(timing) => self.report_timer(timing),
            Op::NextChoice { slot, done } if !self.next_choice(slot)? => go_to(done),
            Op::Trace if self.options.has(Flag::Trace) => self.trace_words()?,
            Op::TraceText(text) if self.options.has(Flag::Trace) => self.trace(constant(text))?,

            Op::OpenBindings => {
                let has_words = self.stacks.values.len() > self.stacks.mark;
                self.stacks.blocks.reserve(1)?;
                if has_words {
                    self.variables.open_scope(ScopeKind::Command)?;
                }
                self.stacks.blocks.push(Block::Bindings(has_words))?;
            }
            Op::ToggleBindings if self.stacks.values.len() > self.stacks.mark => self.variables.toggle_suspension(),
            Op::OpenRedirects => self.stacks.blocks.push(Block::Redirects(self.stacks.displaced.len()))?,
            Op::MarkTarget => self.stacks.target_mark = self.stacks.values.len(),
            Op::Redirect { target, operator, text, failed }
                if !self.redirect(code, target, operator, constant(text))? =>
            {
                go_to(failed);
            }
            Op::Redirect { failed, .. } if self.stacks.job.is_some() => self.release_displaced(code, failed),
            Op::HereDocument { target, failed } if !self.here_document(code, target)? => go_to(failed),
            Op::DropWords => self.abandon_command()?,

            Op::AssignElement { slot, append, text } => self.element_assignment(slot, append, constant(text))?,
            Op::OpenArray { slot, keyed } => self.open_literal(keyed || self.is_keyed(slot)?),
            Op::KeyedElement { append } => self.keyed_element(append)?,
            Op::AssignArray { slot, append, text } => self.array_assignment(slot, append, constant(text))?,
            Op::DeclareArray { slot, append } => self.array_declaration(slot, append)?,

            Op::Subshell { next } => self.subshell(code, body).map(|()| go_to(next))?,
            Op::Pipeline { next, background } => self.pipeline(code, body, background).map(|()| go_to(next))?,
            Op::Coprocess { next } => self.coprocess(code, body).map(|()| go_to(next))?,
            Op::Substitute { next } => self.substitute(|child| child.run(code, body)).map(|()| go_to(next))?,
            Op::SubstituteText(text) => self.substitute_text(constant(text))?,
            Op::SubstituteProcess { next, writes } => {
                self.substitute_process(code, body, writes).map(|()| go_to(next))?
            }
            Op::CopyInput => self.copy_input()?,

            Op::AppendCopy(distance) => {
                let value = self.stacks.values[self.stacks.values.len() - 1 - distance as usize].clone();
                self.append(&value, Quoting::Quoted)?;
            }
            Op::AppendTilde(prefix) => self.append_tilde(constant(prefix))?,
            Op::Braces { word, next } if self.expand_braces(&code.braces[word as usize])? => go_to(next),

            Op::KeepSpaces => self.keep_spaces(),
            Op::NoteMatch => {
                let flag = self.stacks.values.len() - 2;
                self.stacks.values[flag] = "matched".into();
            }
            Op::SucceedUnlessMatched if self.stacks.values[self.stacks.values.len() - 2].is_empty() => {
                self.context.status = 0;
            }
            // The ops of the other steps, and those whose condition above did not hold.
            _ => {}
        }
        Ok(())
    }

    /// Spends fuel, and runs the traps of any signals that have come.
    #[inline(always)]
    fn attend(&mut self, fuel: usize) -> Run {
        self.process.tick(fuel)?;
        if self.process.has_pending_signal() { self.run_signal_traps() } else { Ok(()) }
    }

    /// Starts a command. False if the `DEBUG` trap says to skip it.
    #[inline(always)]
    pub(super) fn begin(&mut self, code: &Arc<Code>, index: u32) -> Run<bool> {
        // One command may be nearly all of the code, so the fuel grows with that.
        self.attend(4 + code.ops.len() / 1024)?;
        let (site, context) = (&code.sites[index as usize], &mut self.context);
        match &mut context.site {
            Some((current, at)) if Arc::ptr_eq(current, code) => *at = index,
            other => *other = Some((code.clone(), index)),
        }
        let tested = site.tested | context.within_test | (site.negated && self.options.has(Flag::ErrExit));
        (context.line, context.tested) = (site.line, tested);
        self.traps.error_trap_is_new = false;
        let proceeds = !site.is_announced || self.run_debug_trap()?;
        (self.stacks.mark, self.stacks.substitution_status) = (self.stacks.values.len(), None);
        Ok(proceeds)
    }

    #[inline(never)]
    fn push_variable(&mut self, slot: Slot, fields: bool) -> Run {
        if self.is_zsh() {
            return self.deliver_variable(slot, true, Destination::Value);
        }
        let operand = self.variable_operand(slot)?;
        self.require(&operand)?;
        match operand.data {
            Data::Many { items, joined: false } if fields => self.stacks.values.extend(items.iter().cloned())?,
            data => self.stacks.values.push(self.operand_value(data)?.unwrap_or_default())?,
        }
        Ok(())
    }

    #[inline(never)]
    fn append_variable(&mut self, slot: Slot, quoting: Quoting) -> Run {
        if self.is_zsh() {
            return self.deliver_variable(slot, quoting == Quoting::Quoted, Destination::Word);
        }
        let operand = self.variable_operand(slot)?;
        self.require(&operand)?;
        self.append_data(operand.data, quoting)
    }
}
