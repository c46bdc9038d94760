//! zsh's arithmetic. As in bash, the text is compiled once, with holes for its expansions, behind a guard.

use std::ops::Range;

use tellin_kernel::memory::Charge;
use tellin_syntax::arithmetic::Place;
use tellin_syntax::tree::Word;
use tellin_syntax::zsh::math::{self, Fault, Rules, Step};
use triomphe::Arc;

use crate::code::{Address, Code, Expression, Hole, Math, Op};
use crate::compile::arithmetic::Lowering;
use crate::compile::{Compiler, Pending};
use crate::interrupt::Run;
use crate::machine::too_deep;
use crate::value::Value;
use crate::variables::Slot;

impl Compiler<'_> {
    /// Evaluates a word, and hands the number to `finish`. Returns the ops that evaluate, as opposed to expand.
    pub fn number(&mut self, word: &Word, traced: bool, finish: Math) -> Run<Range<Address>> {
        let (mut text, mut holes) = (Vec::new(), Vec::new());
        self.outline(&word.parts, &mut text, &mut holes, &mut 0)?;
        let (start, text, expression) = (self.here(), Value::from(text), self.code.expressions.len() as u32);
        self.code.expressions.push(Expression { text: text.clone(), holes: holes.clone() })?;
        let guard = self.emit_pending(Op::Math(Math::Guard { expression, next: 0, traced }))?;
        if self.lower(&text, &holes, Rules::default())? {
            self.land([guard]);
        } else {
            self.code.ops.truncate(start as usize);
            self.math(Math::Evaluate { expression, traced })?;
        }
        if !holes.is_empty() {
            self.emit(Op::DropHoles(holes.len() as u32))?;
        }
        self.math(finish)?;
        Ok(start..self.here())
    }

    /// Code that leaves the value of already expanded arithmetic on the stack of numbers.
    pub fn lone_number(mut self, text: &[u8], rules: Rules) -> Run<Arc<Code>> {
        self.lower(text, &[], rules)?;
        self.finish()
    }

    /// False if the holes' values could change how the text is read.
    fn lower(&mut self, text: &[u8], holes: &[Hole], rules: Rules) -> Run<bool> {
        let _charge = Charge::new(text.len().saturating_mul(2 * size_of::<Step>()))?;
        self.process.tick(text.len() / 4)?;
        self.process.check_stack()?;
        let offsets: Vec<usize> = holes.iter().map(|hole| hole.offset).collect();
        let steps = match math::parse(text, &offsets, rules, self.shared.syntax_depth) {
            Ok(steps) => steps,
            Err(Fault::TooDeep) => return Err(too_deep(self.process)),
            Err(Fault::Syntax(message)) => {
                return self.emit_text(|message| Op::Math(Math::Fail(message)), &message).map(|()| holes.is_empty());
            }
        };
        let mut lowering = Lowering::new(text, holes, 0);
        let mut steps = steps.into_iter().peekable();
        while let Some(step) = steps.next() {
            match (&step, steps.peek()) {
                (&Step::Integer(right), Some(&Step::Binary(operator))) if let Ok(right) = right.try_into() => {
                    steps.next();
                    self.math(Math::BinaryWith(operator, right))?;
                }
                _ => self.math_step(step, &mut lowering)?,
            }
        }
        Ok(lowering.holes_used == holes.len())
    }

    fn math_step(&mut self, step: Step, lowering: &mut Lowering<'_>) -> Run {
        let op = match step {
            Step::Integer(number) => Math::Integer(number.to_ne_bytes()),
            Step::Float(number) => Math::Float(number.to_ne_bytes()),
            Step::Hole(offset) => {
                lowering.holes_used += 1;
                Math::Hole(lowering.distance(offset))
            }
            Step::Load(ref place) | Step::Open(ref place) => match self.math_place(place, lowering)? {
                (slot, false) => Math::Load(slot),
                (slot, true) => Math::LoadElement { slot, keeps: matches!(step, Step::Open(_)) },
            },
            Step::Update(place) => {
                let slot = self.slot(&lowering.text[place.name])?;
                if place.subscript.is_some() { Math::StoreElement(slot) } else { Math::Store(slot) }
            }
            Step::Store(place) => match self.math_place(&place, lowering)? {
                (slot, false) => Math::Store(slot),
                (slot, true) => Math::StoreElement(slot),
            },
            Step::Increment { place, by, postfix } => match self.math_place(&place, lowering)? {
                (slot, false) => Math::Increment { slot, by, postfix },
                (slot, true) => Math::IncrementElement { slot, by, postfix },
            },
            Step::Code(place) => {
                self.math_place(&place, lowering).map(|(slot, has_subscript)| Math::Code { slot, has_subscript })?
            }
            Step::Call { name, count } => {
                Math::Call { name: self.constant(&lowering.text[name])?, count: count as u32 }
            }
            Step::Radix(radix) => Math::Radix(radix),
            Step::Unary(operator) => Math::Unary(operator),
            Step::Binary(operator) => Math::Binary(operator),
            Step::Differs => Math::Differs,
            Step::ArgumentCount => Math::Load(Slot::ZSH_ARGC),
            Step::Discard => Math::Discard,
            Step::And | Step::Or => {
                return self.branch(Op::Math(Math::ShortCircuit { on: step == Step::Or, next: 0 }), lowering);
            }
            Step::Then => return self.branch(Op::Math(Math::JumpIfZero(0)), lowering),
            Step::Else => {
                let otherwise: Option<Pending> = lowering.branches.pop();
                return self.branch(Op::Jump(0), lowering).map(|()| self.land(otherwise));
            }
            Step::EndChoice | Step::EndLogical => {
                self.land(lowering.branches.pop());
                return if step == Step::EndLogical { self.math(Math::Truth) } else { Ok(()) };
            }
        };
        self.math(op)
    }

    /// Pushes the place's subscript as a key, if it has one, and says whether it has.
    fn math_place(&mut self, place: &Place, lowering: &mut Lowering<'_>) -> Run<(Slot, bool)> {
        let slot = self.slot(&lowering.text[place.name.clone()])?;
        let Some(range) = place.subscript.clone() else { return Ok((slot, false)) };
        // One with flags, a range or an expansion is read as script, once any holes have been pasted in.
        let text = &lowering.text[range.clone()];
        let is_script = text.starts_with(b"(") || text.iter().any(|byte| b",$`\\".contains(byte));
        if is_script {
            self.emit_text(Op::Push, text)?
        } else {
            self.subscript_text(range, lowering)?
        }
        self.math(Math::Key { is_script }).map(|()| (slot, true))
    }
}
