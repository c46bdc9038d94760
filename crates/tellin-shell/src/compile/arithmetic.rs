//! Arithmetic.
//!
//! Bash pastes expansions into the text and then parses it. Nearly always they are plain numbers, so the text is
//! compiled once with holes for them, behind a guard that pastes and compiles at run time when they are not.

use std::ops::Range;

use tellin_syntax::arithmetic::{self, Binary, Place, Refusal, Step, Unary};
use tellin_syntax::tree::{Part, Word};

use super::{Compiler, Pending};
use crate::code::{Address, Expression, Hole, Math, Mode, Op, Quoting};
use crate::interrupt::{Interrupt, Run};
use crate::machine::too_deep;
use crate::value::Value;
use crate::variables::Slot;

/// One expression on its way to ops.
pub(super) struct Lowering<'a> {
    pub text: &'a [u8],
    holes: &'a [Hole],
    index: u32,
    pub branches: Vec<Pending>,
    /// Whether the previous step was a constant, which the next operator may absorb.
    after_number: bool,
    /// The address after a variable that was loaded, while no jump can land there.
    load_end: Option<Address>,
    pub holes_used: usize,
    /// The text has a fault that the holes' values might mend, or might change the wording of.
    irregular: bool,
}

impl Compiler<'_> {
    /// Leaves the value on the integer stack. Returns the ops that evaluate, as opposed to those that expand.
    pub(super) fn arithmetic(&mut self, word: &Word, traced: bool) -> Run<Range<Address>> {
        if self.is_zsh {
            return self.number(word, traced, Math::AsTruth);
        }
        let (mut text, mut holes) = (Vec::new(), Vec::new());
        self.outline(&word.parts, &mut text, &mut holes, &mut 0)?;
        self.expression(text.into(), holes, traced)
    }

    /// A clause of `for (( ; ; ))`, which `set -x` shows without its leading blanks.
    pub(super) fn clause_arithmetic(&mut self, word: &Word) -> Run<Range<Address>> {
        if self.is_zsh {
            return self.number(word, true, Math::AsTruth);
        }
        let (mut text, mut holes) = (Vec::new(), Vec::new());
        self.outline(&word.parts, &mut text, &mut holes, &mut 0)?;
        let trimmed = text.trim_ascii_start();
        holes.iter_mut().for_each(|hole| hole.offset -= text.len() - trimmed.len());
        self.expression(Value::new(trimmed), holes, true)
    }

    /// Gathers the literal text, and pushes the value of each expansion.
    pub(super) fn outline(
        &mut self,
        parts: &[Part],
        text: &mut Vec<u8>,
        holes: &mut Vec<Hole>,
        brackets: &mut i64,
    ) -> Run {
        self.process.check_stack()?;
        for part in parts {
            match part {
                Part::Literal(literal) | Part::Quoted(literal) => {
                    *brackets +=
                        literal.iter().map(|&byte| i64::from(byte == b'[') - i64::from(byte == b']')).sum::<i64>();
                    text.extend_from_slice(literal);
                }
                Part::DoubleQuoted(inner) => self.outline(inner, text, holes, brackets)?,
                expansion => {
                    self.text(std::slice::from_ref(expansion), Quoting::Quoted, false)?;
                    holes.push(Hole { offset: text.len(), in_subscript: *brackets > 0 });
                    text.push(b'0');
                }
            }
        }
        Ok(())
    }

    pub(super) fn expression(&mut self, text: Value, holes: Vec<Hole>, traced: bool) -> Run<Range<Address>> {
        let (start, index) = (self.here(), self.code.expressions.len() as u32);
        self.code.expressions.push(Expression { text: text.clone(), holes: holes.clone() })?;
        let subscripts = self.code.subscripts.len();
        let guarded = traced || !holes.is_empty();
        let guard = guarded.then(|| self.emit_pending(Op::Guard { expression: index, next: 0, traced })).transpose()?;
        let mut lowering = Lowering::new(&text, &holes, index);
        let offsets: Vec<usize> = holes.iter().map(|hole| hole.offset).collect();
        let depth = self.shared.syntax_depth.checked_sub(self.subscript_depth).ok_or_else(|| too_deep(self.process))?;
        match arithmetic::parse(&text, &offsets, depth, &mut |step| self.step(step, &mut lowering).is_ok()) {
            Ok(()) => {}
            Err(Refusal::TooDeep) => return Err(too_deep(self.process)),
            Err(Refusal::Stopped) => return Err(Interrupt::Stopped),
        }
        if holes.is_empty() || (lowering.holes_used == holes.len() && !lowering.irregular) {
            self.land(guard);
        } else {
            self.code.ops.truncate(start as usize);
            self.code.subscripts.truncate(subscripts);
            self.emit(Op::Evaluate { expression: index, traced })?;
        }
        if !holes.is_empty() {
            self.emit(Op::DropHoles(holes.len() as u32))?;
        }
        Ok(start..self.here())
    }

    fn step(&mut self, step: Step, lowering: &mut Lowering<'_>) -> Run {
        let constant = match (lowering.after_number, self.code.ops.last()) {
            (true, Some(&Op::Number(number))) => Some(number),
            _ => None,
        };
        lowering.after_number = matches!(step, Step::Number(_) | Step::Unary(Unary::Negate));
        match step {
            Step::Load(_) => lowering.load_end = Some(self.here() + 1),
            Step::Number(_) => {}
            Step::Binary { .. } if constant.is_some() => {}
            _ => lowering.load_end = None,
        }
        let op = match (step, constant) {
            (Step::Number(number), _) => Op::Number(number),
            (Step::Unary(Unary::Negate), Some(number)) => {
                self.code.ops.pop();
                Op::Number(number.wrapping_neg())
            }
            (Step::Binary { operator, .. }, Some(number)) if number > 0 || !can_fail(operator) => {
                self.code.ops.pop();
                match self.code.ops.last() {
                    Some(&Op::Load(slot)) if lowering.load_end == Some(self.here()) => {
                        self.code.ops.pop();
                        Op::LoadWith(slot, operator, number)
                    }
                    _ => Op::BinaryWith(operator, number),
                }
            }
            (Step::Binary { operator, token }, _) => {
                Op::Binary { operator, expression: lowering.index, token: token as u32 }
            }
            (Step::Unary(operator), _) => Op::Unary(operator),
            (Step::Hole(offset), _) => {
                lowering.holes_used += 1;
                Op::Hole(lowering.distance(offset))
            }
            (Step::Load(place), _) => match self.locate(&place, lowering)? {
                (slot, false) => Op::Load(slot),
                (slot, true) => Op::LoadElement(slot),
            },
            (Step::Open(place), _) => match self.locate(&place, lowering)? {
                (slot, false) => Op::Load(slot),
                (slot, true) => self.emit(Op::CopyKey).map(|()| Op::LoadElement(slot))?,
            },
            (Step::Update(place), _) => {
                let slot = self.slot(&lowering.text[place.name])?;
                if place.subscript.is_some() { Op::StoreElement(slot) } else { Op::Store(slot) }
            }
            (Step::Store(place), _) => match self.locate(&place, lowering)? {
                (slot, false) => Op::Store(slot),
                (slot, true) => Op::StoreElement(slot),
            },
            (Step::Increment { place, by, postfix }, _) => match self.locate(&place, lowering)? {
                (slot, false) => Op::Increment { slot, by, postfix },
                (slot, true) => Op::IncrementElement { slot, by, postfix },
            },
            (Step::Discard, _) => Op::Discard,
            (Step::And, _) => return self.branch(Op::ShortCircuit { on: false, next: 0 }, lowering),
            (Step::Or, _) => return self.branch(Op::ShortCircuit { on: true, next: 0 }, lowering),
            (Step::Then, _) => return self.branch(Op::JumpIfZero(0), lowering),
            (Step::Else, _) => {
                let otherwise = lowering.branches.pop();
                self.branch(Op::Jump(0), lowering)?;
                self.land(otherwise);
                return Ok(());
            }
            (Step::EndChoice, _) => {
                self.land(lowering.branches.pop());
                return Ok(());
            }
            (Step::EndLogical, _) => {
                self.land(lowering.branches.pop());
                Op::Truth
            }
            (Step::Fail { message, token }, _) => {
                lowering.irregular = true;
                self.land(lowering.branches.drain(..));
                let message = self.constant(message.as_bytes())?;
                Op::SyntaxError {
                    expression: lowering.index,
                    message,
                    token: token.start as u32,
                    end: token.end as u32,
                }
            }
        };
        self.emit(op)
    }

    pub(super) fn branch(&mut self, op: Op, lowering: &mut Lowering<'_>) -> Run {
        lowering.branches.push(self.emit_pending(op)?);
        Ok(())
    }

    /// Pushes the place's key, if it has a subscript, and says whether it has.
    fn locate(&mut self, place: &Place, lowering: &mut Lowering<'_>) -> Run<(Slot, bool)> {
        let slot = self.slot(&lowering.text[place.name.clone()])?;
        let Some(range) = place.subscript.clone() else { return Ok((slot, false)) };
        let subscript = &lowering.text[range.clone()];
        let holes = lowering.holes_in(&range);
        if subscript.is_empty() || subscript.iter().any(|byte| b"$`'\"\\".contains(byte)) {
            self.emit_text(|text| Op::KeyFromText(slot, text), subscript)?;
        } else if holes.is_empty() {
            self.constant_key(slot, subscript, subscript)?;
        } else {
            self.subscript_text(range, lowering)?;
            self.emit(Op::KeyFromValue(slot))?;
        }
        Ok((slot, true))
    }

    /// Pushes a range of the text with its holes filled.
    pub(super) fn subscript_text(&mut self, range: Range<usize>, lowering: &mut Lowering<'_>) -> Run {
        let holes = lowering.holes_in(&range);
        if holes.is_empty() {
            return self.emit_text(Op::Push, &lowering.text[range]);
        }
        lowering.holes_used += holes.len();
        let append = |text| Op::Append(text, Quoting::Quoted);
        let mut from = range.start;
        self.emit(Op::OpenWord(Mode::Text))?;
        for hole in holes {
            self.emit_text(append, &lowering.text[from..hole.offset])?;
            self.emit(Op::AppendCopy(lowering.distance(hole.offset)))?;
            from = hole.offset + 1;
        }
        self.emit_text(append, &lowering.text[from..range.end])?;
        self.emit(Op::CloseWord)
    }

    /// A subscript that is `key` for an associative array and `expression` for any other.
    pub(super) fn constant_key(&mut self, slot: Slot, key: &[u8], expression: &[u8]) -> Run {
        self.process.check_stack()?;
        self.process.tick(expression.len() / 16)?;
        let key = self.constant(key)?;
        let keyed = self.emit_pending(Op::KeyIfKeyed { slot, key, next: 0 })?;
        self.subscript_depth += 1;
        let evaluation = self.expression(Value::new(expression), Vec::new(), false)?;
        self.code.subscripts.push(evaluation)?;
        self.subscript_depth -= 1;
        self.emit(Op::KeyFromInteger)?;
        self.land([keyed]);
        Ok(())
    }
}

impl<'a> Lowering<'a> {
    pub fn new(text: &'a [u8], holes: &'a [Hole], index: u32) -> Lowering<'a> {
        Lowering {
            text,
            holes,
            index,
            branches: Vec::new(),
            after_number: false,
            load_end: None,
            holes_used: 0,
            irregular: false,
        }
    }

    fn holes_in(&self, range: &Range<usize>) -> &'a [Hole] {
        let before = |end: usize| self.holes.partition_point(|hole| hole.offset < end);
        &self.holes[before(range.start)..before(range.end)]
    }

    /// How far below the top of the value stack the hole at this offset lies.
    pub fn distance(&self, offset: usize) -> u32 {
        (self.holes.len() - 1 - self.holes.partition_point(|hole| hole.offset < offset)) as u32
    }
}

fn can_fail(operator: Binary) -> bool {
    matches!(operator, Binary::Divide | Binary::Remainder | Binary::Power)
}
