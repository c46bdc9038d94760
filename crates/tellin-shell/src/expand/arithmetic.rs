//! Arithmetic at run time: the operators, variables as numbers, and expressions that arrive as text.

use tellin_kernel::memory::Buffer;
use tellin_syntax::arithmetic::Binary;
use tellin_syntax::is_name;

use super::operand::Origin;
use crate::code::{Expression, Mode};
use crate::interrupt::{Interrupt, Jump, Run};
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::{Value, plain_integer};
use crate::variables::{Attributes, Content, Key, Slot};

/// How many variables may lead to one another before bash gives up.
const MOST_LEVELS: u32 = 1024;

/// `None` for a division by zero or a negative exponent. Overflow wraps.
#[inline(always)]
pub fn apply(operator: Binary, left: i64, right: i64) -> Option<i64> {
    Some(match operator {
        Binary::Add => left.wrapping_add(right),
        Binary::Subtract => left.wrapping_sub(right),
        Binary::Multiply => left.wrapping_mul(right),
        Binary::Divide | Binary::Remainder if right == 0 => return None,
        Binary::Divide => left.wrapping_div(right),
        Binary::Remainder => left.wrapping_rem(right),
        Binary::Power => return power(left, right),
        Binary::ShiftLeft => left.wrapping_shl(right as u32),
        Binary::ShiftRight => left.wrapping_shr(right as u32),
        Binary::Less => (left < right).into(),
        Binary::LessOrEqual => (left <= right).into(),
        Binary::Greater => (left > right).into(),
        Binary::GreaterOrEqual => (left >= right).into(),
        Binary::Equal => (left == right).into(),
        Binary::NotEqual => (left != right).into(),
        Binary::BitAnd => left & right,
        Binary::BitXor => left ^ right,
        Binary::BitOr => left | right,
    })
}

fn power(base: i64, exponent: i64) -> Option<i64> {
    let exponent = u64::try_from(exponent).ok()?;
    let high = base.wrapping_pow(1 << 16).wrapping_pow(1 << 16).wrapping_pow((exponent >> 32) as u32);
    Some(high.wrapping_mul(base.wrapping_pow(exponent as u32)))
}

impl Shell<'_> {
    /// The value of an expression that has been expanded already.
    #[inline]
    pub fn evaluate(&mut self, text: &Value) -> Run<i64> {
        plain_integer(text).map_or_else(|| self.evaluate_expression(text), Ok)
    }

    /// For the places where bash lets no command catch an arithmetic error.
    pub fn evaluate_or_reset(&mut self, text: &Value) -> Run<i64> {
        self.evaluate(text).map_err(|error| if error == Interrupt::Arithmetic { Jump::Reset.into() } else { error })
    }

    fn evaluate_expression(&mut self, text: &Value) -> Run<i64> {
        if text.is_empty() {
            return Ok(0);
        }
        if self.is_zsh() {
            return self.number(text).map(super::zsh::Number::integer);
        }
        if self.stacks.arithmetic_depth >= MOST_LEVELS {
            return Err(self.arithmetic_error(text, "expression recursion level exceeded".as_bytes(), text));
        }
        self.process.tick(1 + text.len() / 64)?;
        self.process.check_stack()?;
        self.stacks.arithmetic_depth += 1;
        let result = if is_name(text) {
            self.shared.slot(text).and_then(|slot| self.load(slot))
        } else {
            self.compiled_expression(text).and_then(|code| self.run(&code, 0)).map(|()| self.stacks.pop_integer())
        };
        self.stacks.arithmetic_depth -= 1;
        result
    }

    /// A variable as an operand.
    #[inline(always)]
    pub fn load(&mut self, slot: Slot) -> Run<i64> {
        match self.variables.get(slot).content {
            Content::Integer(number) => Ok(number),
            _ => self.load_text(slot),
        }
    }

    #[inline(never)]
    fn load_text(&mut self, slot: Slot) -> Run<i64> {
        let variable = self.variables.get(slot);
        if let Content::Text(text) = &variable.content
            && !variable.is(Attributes::NAMEREF)
            && let Some(number) = plain_integer(text)
        {
            return Ok(number);
        }
        match self.value(slot)? {
            Some(text) => self.evaluate(&text),
            None => self.unset_operand(slot),
        }
    }

    pub fn load_element(&mut self, slot: Slot, key: &Key) -> Run<i64> {
        match self.element(slot, key)? {
            Some(text) => self.evaluate(&text),
            None => self.unset_operand(slot),
        }
    }

    /// `set -u` minds a missing variable here, but not a missing element.
    fn unset_operand(&mut self, slot: Slot) -> Run<i64> {
        if self.options.has(Flag::NoUnset)
            && !self.array_slot(slot)?.is_some_and(|slot| self.variables.get(slot).is_set())
        {
            return Err(self.unbound(&Origin::Variable(slot)));
        }
        Ok(0)
    }

    #[inline]
    pub fn store(&mut self, slot: Slot, number: i64) -> Run {
        if self.assign_integer(slot, number)? { Ok(()) } else { Err(self.arithmetic_failed()) }
    }

    /// A bad subscript is reported, but does not end the expression.
    pub fn store_element(&mut self, slot: Slot, key: Key, number: i64) -> Run {
        let readonly = self.array_slot(slot)?.is_some_and(|slot| self.variables.get(slot).is(Attributes::READONLY));
        self.assign_element(slot, key, Value::number(number), false)?;
        if readonly { Err(self.arithmetic_failed()) } else { Ok(()) }
    }

    fn arithmetic_failed(&mut self) -> Interrupt {
        self.context.status = 1;
        Interrupt::Arithmetic
    }

    #[cold]
    pub fn arithmetic_error(&mut self, expression: &[u8], message: &[u8], token: &[u8]) -> Interrupt {
        self.complain(text!(expression.trim_ascii_start(), ": ", message, " (error token is \"", token, "\")"));
        self.arithmetic_failed()
    }

    /// The failure of the operator whose right operand starts at `token`.
    #[cold]
    pub fn operator_error(&mut self, expression: &Expression, operator: Binary, token: usize) -> Interrupt {
        let message = if operator == Binary::Power { "exponent less than 0" } else { "division by 0" };
        match (self.pasted(expression, 0), self.pasted(expression, token)) {
            (Ok(whole), Ok(rest)) => self.arithmetic_error(&whole, message.as_bytes(), &rest),
            _ => Interrupt::Stopped,
        }
    }

    /// Whether pasting the holes' values into the text would only put numbers where the holes stand.
    #[inline]
    pub fn holes_are_numbers(&self, expression: &Expression) -> bool {
        let values = &self.stacks.values[self.stacks.values.len() - expression.holes.len()..];
        expression.holes.iter().zip(values).all(|(hole, value)| match plain_integer(value) {
            _ if hole.in_subscript => true,
            // A minus sign before a negative number would make `--`.
            Some(..0) => !expression.text[..hole.offset].ends_with(b"-"),
            number => number.is_some(),
        })
    }

    /// The text from `start` on, with the holes filled. A subscript is expanded again later, so it is protected.
    pub(super) fn pasted(&self, expression: &Expression, start: usize) -> Run<Value> {
        let values = &self.stacks.values[self.stacks.values.len() - expression.holes.len()..];
        let (mut text, mut from) = (Buffer::new(), start);
        for (hole, value) in expression.holes.iter().zip(values).filter(|(hole, _)| hole.offset >= start) {
            text.extend(&expression.text[from..hole.offset])?;
            for &byte in value.iter() {
                if hole.in_subscript && Mode::Reference.escapes(byte) && !(self.is_zsh() && b"~'\"".contains(&byte)) {
                    text.push(b'\\')?;
                }
                text.push(byte)?;
            }
            from = hole.offset + 1;
        }
        text.extend(&expression.text[from..])?;
        Ok(Value::new(&text))
    }

    pub fn evaluate_pasted(&mut self, expression: &Expression, traced: bool) -> Run<i64> {
        let text = self.pasted(expression, 0)?;
        if traced && self.options.has(Flag::Trace) {
            self.trace(&text!("(( ", text, " ))"))?;
        }
        self.evaluate(&text)
    }
}
