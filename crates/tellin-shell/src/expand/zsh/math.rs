//! zsh's arithmetic at run time, on integers and floats.

use tellin_syntax::arithmetic::{Binary, Unary};
use tellin_syntax::zsh::math::{Radix, Rules};
use tellin_text::characters;
use triomphe::Arc;

use super::Assigned;
use crate::code::{Code, Expression, Math};
use crate::expand::operand::Data;
use crate::interrupt::{Interrupt, Run};
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::{Value, plain_integer};
use crate::variables::{Attributes, Content, Key, Slot, float_text, integer_text};

/// How many variables may lead to one another before zsh gives up.
const MOST_LEVELS: u32 = 256;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Number {
    Integer(i64),
    Float(f64),
}

impl Number {
    #[inline]
    pub fn integer(self) -> i64 {
        match self {
            Number::Integer(integer) => integer,
            // The processor's answer for a float that does not fit.
            Number::Float(float) if float.is_nan() || float >= i64::MAX as f64 => i64::MIN,
            Number::Float(float) => float as i64,
        }
    }

    #[inline]
    pub fn float(self) -> f64 {
        match self {
            Number::Integer(integer) => integer as f64,
            Number::Float(float) => float,
        }
    }

    #[inline]
    fn is_true(self) -> bool {
        self != Number::Integer(0) && self != Number::Float(0.0)
    }
}

impl Shell<'_> {
    #[inline]
    fn pop_number(&mut self) -> Number {
        debug_assert!(!self.stacks.numbers.is_empty());
        self.stacks.numbers.pop().unwrap_or(Number::Integer(0))
    }

    #[cold]
    pub(super) fn math_error(&mut self, message: impl AsRef<[u8]>) -> Interrupt {
        self.report(message);
        self.context.status = 1;
        Interrupt::Arithmetic
    }

    #[inline]
    fn rules(&self) -> Rules {
        Rules { c_precedences: self.options.has(Flag::CPrecedences), octal_zeroes: self.options.has(Flag::OctalZeroes) }
    }

    /// The value of an expression that has been expanded already.
    #[inline]
    pub fn number(&mut self, text: &Value) -> Run<Number> {
        plain_integer(text).map_or_else(|| self.number_of_expression(text), |integer| Ok(Number::Integer(integer)))
    }

    /// The same, with the base that the expression is written in or asks for.
    pub fn number_and_radix(&mut self, text: &Value) -> Run<(Number, Option<u8>)> {
        let outer = self.stacks.radix.take();
        let number = self.number(text);
        let written = match **text {
            [b'0', b'x' | b'X', ..] => Some(16),
            [b'0', b'b' | b'B', ..] => Some(2),
            _ => memchr::memchr(b'#', text).and_then(|mark| u8::try_from(plain_integer(&text[..mark])?).ok()),
        };
        Ok((number?, std::mem::replace(&mut self.stacks.radix, outer).map(|radix| radix.base).or(written)))
    }

    fn number_of_expression(&mut self, text: &Value) -> Run<Number> {
        if self.stacks.arithmetic_depth >= MOST_LEVELS {
            return Err(self.math_error(text!("math recursion limit exceeded: ", text)));
        }
        self.process.tick(1 + text.len() / 64)?;
        self.process.check_stack()?;
        self.stacks.arithmetic_depth += 1;
        let result = if tellin_syntax::is_name(text) && text.len() != 3 {
            self.slot(text).and_then(|slot| self.load_number(slot))
        } else {
            self.compiled_number(text, self.rules()).and_then(|code| self.run(&code, 0)).map(|()| self.pop_number())
        };
        self.stacks.arithmetic_depth -= 1;
        result
    }

    #[inline]
    pub fn load_number(&mut self, slot: Slot) -> Run<Number> {
        let variable = self.variables.get(slot);
        match &variable.content {
            Content::Integer(integer) => Ok(Number::Integer(*integer)),
            Content::Text(text) if let Some(integer) = plain_integer(text) => Ok(Number::Integer(integer)),
            _ => self.load_other(slot),
        }
    }

    fn load_other(&mut self, slot: Slot) -> Run<Number> {
        if self.variables.get(slot).is(Attributes::FLOAT) {
            let text = self.value(slot)?.unwrap_or_default();
            return Ok(Number::Float(str::from_utf8(&text).ok().and_then(|text| text.parse().ok()).unwrap_or(0.0)));
        }
        let operand = self.fetch(slot)?;
        let data = self.settle(operand, &Default::default(), [false, false, true])?.data;
        self.data_number(data)
    }

    fn data_number(&mut self, data: Data) -> Run<Number> {
        let text = self.scalar_of(data)?;
        if text.is_empty() { Ok(Number::Integer(0)) } else { self.number(&text) }
    }

    #[inline]
    fn store_number(&mut self, slot: Slot, number: Number) -> Run<Number> {
        if let Number::Integer(integer) = number
            && !self.options.has(Flag::AllExport)
            && self.stacks.radix.is_none()
            && let Some(content) = self.variables.number_mut(slot)
        {
            *content = Content::Integer(integer);
            return Ok(number);
        }
        self.set_number(slot, number, self.stacks.radix.map(|radix| radix.base))?;
        if self.variables.get(slot).is(Attributes::INTEGER | Attributes::FLOAT) {
            self.load_number(slot)
        } else {
            Ok(number)
        }
    }

    fn math_element(&mut self, slot: Slot, key: &Key) -> Run<Data> {
        match key {
            Key::Written(text) => Ok(self
                .reference(&text!(self.shared.name(slot), "[", text, "]"))?
                .map_or(Data::Unset, |found| found.data)),
            key => self.element_of(slot, &key.clone().into_text()).map(|found| found.data),
        }
    }

    fn store_math_element(&mut self, slot: Slot, key: Key, number: Number) -> Run {
        let value = self.number_text(number, None);
        match key {
            Key::Written(text) => self.assign_written(slot, &text, Assigned::One(value), false),
            key => self.set_element(slot, &key.into_text(), value, false),
        }
    }

    /// Evaluates an index now, so that reading and then writing the element does not evaluate it twice.
    fn settled_key(&mut self, slot: Slot) -> Run<Key> {
        match self.stacks.pop_key() {
            Key::Name(text) if !self.is_keyed(slot)? => self.evaluate(&text).map(Key::Index),
            key => Ok(key),
        }
    }

    pub fn number_text(&self, number: Number, radix: Option<Radix>) -> Value {
        match (number, radix) {
            (Number::Integer(integer), None) => Value::number(integer),
            (Number::Float(float), None | Some(Radix { base: 10, .. })) => {
                let text = float_text(float, b'g', 17);
                text!(text, if text.iter().all(|byte| byte.is_ascii_digit() || *byte == b'-') { "." } else { "" })
                    .into()
            }
            (_, Some(radix)) => integer_text(number.integer(), radix, &self.options).into(),
        }
    }

    #[inline]
    pub fn calculate(&mut self, operator: Binary, left: Number, right: Number) -> Run<Number> {
        if let (Number::Integer(left), Number::Integer(right), false) =
            (left, right, self.options.has(Flag::ForceFloat))
            && let Some(result) = crate::expand::apply(operator, left, right)
        {
            return Ok(Number::Integer(result));
        }
        self.calculate_otherwise(operator, left, right)
    }

    /// The left operand is on top of the stack, and the result takes its place.
    #[inline(always)]
    fn calculate_in_place(&mut self, operator: Binary, right: Number) -> Run {
        if let (Some(Number::Integer(left)), Number::Integer(right), false) =
            (self.stacks.numbers.last_mut(), right, self.options.has(Flag::ForceFloat))
            && let Some(result) = crate::expand::apply(operator, *left, right)
        {
            *left = result;
            return Ok(());
        }
        let left = self.pop_number();
        self.calculate_otherwise(operator, left, right).map(|result| self.stacks.numbers.push(result))
    }

    fn calculate_otherwise(&mut self, operator: Binary, left: Number, right: Number) -> Run<Number> {
        use Binary::*;
        let are_integers =
            matches!((left, right), (Number::Integer(_), Number::Integer(_))) && !self.options.has(Flag::ForceFloat);
        let (ours, theirs) = (left.float(), right.float());
        let truth = |holds: bool| Number::Integer(holds.into());
        Ok(match operator {
            Divide | Remainder if are_integers => return Err(self.math_error("division by zero")),
            Power if ours < 0.0 && theirs.fract() != 0.0 => {
                return Err(self.math_error("bad math expression: imaginary power"));
            }
            Power if ours == 0.0 && theirs < 0.0 => return Err(self.math_error("division by zero")),
            Power => Number::Float(ours.powf(theirs)),
            Add => Number::Float(ours + theirs),
            Subtract => Number::Float(ours - theirs),
            Multiply => Number::Float(ours * theirs),
            Divide => Number::Float(ours / theirs),
            Remainder => Number::Float(ours % theirs),
            Less => truth(ours < theirs),
            LessOrEqual => truth(ours <= theirs),
            Greater => truth(ours > theirs),
            GreaterOrEqual => truth(ours >= theirs),
            Equal => truth(ours == theirs),
            NotEqual => truth(ours != theirs),
            ShiftLeft | ShiftRight | BitAnd | BitXor | BitOr => {
                Number::Integer(crate::expand::apply(operator, left.integer(), right.integer()).unwrap_or_default())
            }
        })
    }

    fn pasted_number(&mut self, expression: &Expression, traced: bool) -> Run<Number> {
        let text = self.pasted(expression, 0)?;
        if traced && self.options.has(Flag::Trace) {
            self.trace(&text!("(( ", text, " ))"))?;
        }
        self.data_number(Data::One(text))
    }

    #[inline]
    pub fn step_math(&mut self, op: &Math, code: &Arc<Code>, address: &mut usize) -> Run {
        let number = match *op {
            Math::Guard { expression, next, traced } => {
                let expression = &code.expressions[expression as usize];
                self.stacks.radix = None;
                if self.rules() == Rules::default()
                    && !(traced && self.options.has(Flag::Trace))
                    && (expression.holes.is_empty() || self.holes_are_numbers(expression))
                {
                    return Ok(());
                }
                let number = self.pasted_number(expression, traced)?;
                *address = next as usize;
                number
            }
            Math::Integer(bytes) => Number::Integer(i64::from_ne_bytes(bytes)),
            Math::Hole(distance) => Number::Integer(
                plain_integer(&self.stacks.values[self.stacks.values.len() - 1 - distance as usize])
                    .unwrap_or_default(),
            ),
            Math::Load(slot) if let Content::Integer(integer) = self.variables.get(slot).content => {
                self.stacks.numbers.push(Number::Integer(integer));
                return Ok(());
            }
            Math::Load(slot) => self.load_number(slot)?,
            Math::Store(slot) => {
                let number = self.pop_number();
                self.store_number(slot, number)?
            }
            Math::Increment { slot, by, postfix } => {
                let old = self.load_number(slot)?;
                let new = self
                    .calculate(Binary::Add, old, Number::Integer(by.into()))
                    .and_then(|new| self.store_number(slot, new))?;
                if postfix { old } else { new }
            }
            Math::Binary(operator) => {
                let right = self.pop_number();
                return self.calculate_in_place(operator, right);
            }
            Math::BinaryWith(operator, right) => {
                return self.calculate_in_place(operator, Number::Integer(right.into()));
            }
            Math::Assign(slot)
                if let [.., Number::Integer(integer)] = self.stacks.numbers[..]
                    && self.stacks.radix.is_none()
                    && !self.options.has(Flag::ForceFloat) =>
            {
                self.stacks.numbers.pop();
                self.stacks.last_number = Some(Number::Integer(integer));
                return self.integer_assignment(slot, integer);
            }
            Math::AsTruth => {
                let number = self.pop_number();
                self.stacks.last_number = Some(number);
                self.stacks.integers.push(number.is_true().into());
                return Ok(());
            }
            _ => match self.step_rarer_math(op, code, address)? {
                Some(number) => number,
                None => return Ok(()),
            },
        };
        self.stacks.numbers.push(number);
        Ok(())
    }

    #[inline(never)]
    fn step_rarer_math(&mut self, op: &Math, code: &Arc<Code>, address: &mut usize) -> Run<Option<Number>> {
        let truth = |holds: bool| Number::Integer(holds.into());
        Ok(Some(match *op {
            Math::Evaluate { expression, traced } => {
                self.stacks.radix = None;
                self.pasted_number(&code.expressions[expression as usize], traced)?
            }
            Math::Fail(message) => return Err(self.math_error(&code.constants[message as usize])),
            Math::Float(bytes) => Number::Float(f64::from_ne_bytes(bytes)),
            Math::LoadElement { slot, keeps } => {
                let key = self.settled_key(slot)?;
                let number = self.math_element(slot, &key).and_then(|data| self.data_number(data))?;
                self.stacks.keys.extend(keeps.then_some(key));
                number
            }
            Math::StoreElement(slot) => {
                let (key, number) = (self.stacks.pop_key(), self.pop_number());
                self.store_math_element(slot, key, number).map(|()| number)?
            }
            Math::IncrementElement { slot, by, postfix } => {
                let key = self.settled_key(slot)?;
                let old = self.math_element(slot, &key).and_then(|data| self.data_number(data))?;
                let new = self.calculate(Binary::Add, old, Number::Integer(by.into()))?;
                self.store_math_element(slot, key, new).map(|()| if postfix { old } else { new })?
            }
            Math::Code { slot, has_subscript } => {
                let data = match has_subscript.then(|| self.stacks.pop_key()) {
                    Some(key) => self.math_element(slot, &key)?,
                    None => self.fetch(slot)?.data,
                };
                let text = self.scalar_of(data)?;
                Number::Integer(
                    characters::codes(&text, self.utf8()).next().map_or(0, |(code, _)| (code % characters::RAW).into()),
                )
            }
            Math::Call { name, count } => {
                let arguments = self.stacks.numbers.split_off(self.stacks.numbers.len() - count as usize);
                self.call_math_function(&code.constants[name as usize], &arguments)?
            }
            Math::Unary(operator) => match (operator, self.pop_number()) {
                (Unary::Negate, Number::Integer(integer)) => Number::Integer(integer.wrapping_neg()),
                (Unary::Negate, Number::Float(float)) => Number::Float(-float),
                (Unary::Not, number) => truth(!number.is_true()),
                (Unary::Complement, number) => Number::Integer(!number.integer()),
            },
            Math::Differs => truth(self.pop_number().is_true() != self.pop_number().is_true()),
            Math::Truth => truth(self.pop_number().is_true()),
            Math::ShortCircuit { on, next } => {
                if self.pop_number().is_true() != on {
                    return Ok(None);
                }
                *address = next as usize;
                truth(on)
            }
            _ => return self.step_silent_math(op, address).map(|()| None),
        }))
    }

    /// The ops that push no number.
    fn step_silent_math(&mut self, op: &Math, address: &mut usize) -> Run {
        match *op {
            Math::Radix(radix) => self.stacks.radix = Some(radix),
            Math::Key { is_script } => {
                let text = self.stacks.pop_value();
                self.stacks.keys.push(if is_script { Key::Written(text) } else { Key::Name(text) });
            }
            Math::JumpIfZero(next) if !self.pop_number().is_true() => *address = next as usize,
            Math::Discard => _ = self.pop_number(),
            Math::AsInteger => {
                let integer = self.pop_number().integer();
                self.stacks.integers.push(integer);
            }
            Math::AsValue | Math::Assign(_) => {
                let (mut number, radix) = (self.pop_number(), self.stacks.radix.take());
                self.stacks.last_number = Some(number);
                if self.options.has(Flag::ForceFloat) {
                    number = Number::Float(number.float());
                }

                self.stacks.values.push(self.number_text(number, radix))?;
                if let Math::Assign(slot) = *op {
                    self.assignment(slot, false, false)?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
