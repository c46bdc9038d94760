//! Compiles expressions. Unlike in C, `!` binds more loosely than a comparison, and an assignment more tightly.

use super::code::{Operation, Place};
use super::compiler::{Compiler, Halt, Parsed};
use super::lexer::Token;
use crate::frame::*;

/// What an expression is, which decides whether it prints as a statement.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Value,
    Assignment,
    Void,
}

const COMPARISON: u8 = 3;
const SUM: u8 = 4;
const POWER: u8 = 6;

impl Compiler<'_, '_> {
    pub fn value(&mut self, problem: &str) -> Parsed {
        self.operand(0, problem)
    }

    fn operand(&mut self, least: u8, problem: &str) -> Parsed {
        if self.expression(least)? == Shape::Void {
            self.complain(problem);
        }
        Ok(())
    }

    /// Compiles as far as the first operator that binds less tightly than `least`.
    pub fn expression(&mut self, least: u8) -> Parsed<Shape> {
        let shape = self.nested(Self::primary)?;
        self.operators(shape, least)
    }

    fn operators(&mut self, mut shape: Shape, least: u8) -> Parsed<Shape> {
        loop {
            let operator = self.word()?;
            let level = match operator {
                "||" => 1,
                "&&" => 2,
                "==" | "!=" | "<" | "<=" | ">" | ">=" => COMPARISON,
                "+" | "-" => SUM,
                "*" | "/" | "%" => 5,
                "^" => POWER,
                _ => 0,
            };
            if level < least.max(1) {
                return Ok(shape);
            }
            self.token = None;
            let decided = (level < COMPARISON).then(|| self.shortcut(operator)).transpose()?;
            let right = self.nested(|this| this.expression(level + u8::from(level != POWER)))?;
            if shape == Shape::Void || right == Shape::Void {
                self.complain(&format!(
                    "void expression with {}",
                    if level == COMPARISON { "comparison" } else { operator }
                ));
            }
            shape = Shape::Value;
            if let Some(first) = decided {
                let second = self.shortcut(operator)?;
                self.emit(Operation::Truth(operator == "&&"), 1)?;
                let past = (operator == "||").then(|| self.emit(Operation::Jump(0), 3)).transpose()?;
                [first, second].into_iter().for_each(|jump| self.land(jump));
                if let Some(past) = past {
                    self.emit(Operation::Truth(true), 1)?;
                    self.land(past);
                }
            } else if level == COMPARISON {
                let holds = ['<', '=', '>'].map(|sign| operator.contains(sign) != (operator == "!="));
                self.emit(Operation::Compare(holds), 1)?;
            } else {
                self.emit(Operation::Arithmetic(operator.as_bytes()[0]), 1)?;
            }
        }
    }

    /// The jump that is taken when one operand decides a logical operator. `&&` then yields that operand.
    fn shortcut(&mut self, operator: &str) -> Parsed<usize> {
        if operator == "||" {
            return self.emit(Operation::JumpIf(true, 0), 3);
        }
        self.emit(Operation::Duplicate, 1)?;
        let jump = self.emit(Operation::JumpIf(false, 0), 3)?;
        self.emit(Operation::Drop, 1).map(|_| jump)
    }

    fn primary(&mut self) -> Parsed<Shape> {
        if let Token::Number(digits) = self.peek()?.clone() {
            self.token = None;
            let size = if matches!(&digits[..], b"" | b"1") { 1 } else { digits.len() + 2 };
            return self.emit(Operation::Constant(digits, Default::default()), size).map(|_| Shape::Value);
        } else if self.word()?.is_empty() {
            let name = self.name()?;
            return self.named(name);
        }
        let word = self.word()?;
        let (operation, size) = match word {
            "(" | "-" | "!" | "++" | "--" | "length" | "sqrt" | "scale" | "read" | "ibase" | "obase" | "last" => {
                self.token = None;
                match word {
                    "(" => {
                        return self
                            .value("void expression in parenthesis")
                            .and_then(|()| self.expect(")"))
                            .map(|()| Shape::Value);
                    }
                    "-" => self.operand(POWER + 1, "void expression with unary -").map(|()| (Operation::Negate, 1))?,
                    "!" => self.operand(COMPARISON, "void expression with !").map(|()| (Operation::Not, 1))?,
                    "++" | "--" => {
                        let place = self.place()?;
                        let size = 4 + usize::from(matches!(place, Place::Element(_)));
                        (Operation::Step { place, by: if word == "++" { 1 } else { -1 }, leaves_old: false }, size)
                    }
                    "read" => self.expect("(").and_then(|()| self.expect(")")).map(|()| (Operation::Read, 2))?,
                    _ if let Some(place) = special(word).filter(|_| word != "scale") => return self.access(place),
                    "scale" if self.word()? != "(" => return self.access(Place::Scale),
                    _ => {
                        self.expect("(")?;
                        self.value(&format!("void expression in {word}()"))?;
                        self.expect(")")?;
                        (
                            if word == "sqrt" {
                                Operation::SquareRoot
                            } else if word == "scale" {
                                Operation::ScaleOf
                            } else {
                                Operation::Length
                            },
                            2,
                        )
                    }
                }
            }
            "random" | "history" => return Err(Error::unsupported(word).into()),
            _ => return Err(Halt::Syntax),
        };
        self.emit(operation, size).map(|_| Shape::Value)
    }

    fn place(&mut self) -> Parsed<Place> {
        if let Some(place) = special(self.word()?) {
            self.token = None;
            return Ok(place);
        }
        let name = self.name()?;
        if self.accept("[")? { self.element(name) } else { Ok(Place::Variable(name)) }
    }

    fn element(&mut self, name: usize) -> Parsed<Place> {
        self.value("void expression as subscript")?;
        self.expect("]").map(|()| Place::Element(name))
    }

    fn named(&mut self, name: usize) -> Parsed<Shape> {
        if self.accept("(")? {
            return self.call(name);
        }
        let place = if self.accept("[")? { self.element(name)? } else { Place::Variable(name) };
        self.access(place)
    }

    /// Reads a place, or changes it if an operator for that follows.
    fn access(&mut self, place: Place) -> Parsed<Shape> {
        let (operator, is_element) = (self.word()?, matches!(place, Place::Element(_)));
        if let "++" | "--" = operator {
            self.token = None;
            let step = Operation::Step { place, by: if operator == "++" { 1 } else { -1 }, leaves_old: true };
            return self.emit(step, if is_element { 6 } else { 4 }).map(|_| Shape::Value);
        } else if !matches!(operator, "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "^=") {
            return self.emit(Operation::Load(place), 2).map(|_| Shape::Value);
        }
        self.token = None;
        if operator != "=" {
            is_element.then(|| self.emit(Operation::Duplicate, 1)).transpose()?;
            self.emit(Operation::Load(place), 2)?;
        }
        self.operand(SUM, "Assignment of a void expression")?;
        if operator != "=" {
            self.emit(Operation::Arithmetic(operator.as_bytes()[0]), 1)?;
        }
        self.emit(Operation::Store(place), 2).map(|_| Shape::Assignment)
    }

    /// Gives the array, if the argument is a whole one.
    fn argument(&mut self) -> Parsed<Option<usize>> {
        if !matches!(self.peek()?, Token::Name(_)) {
            return self.value("void argument").map(|()| None);
        }
        let name = self.name()?;
        let shape = if !self.accept("[")? {
            self.nested(|this| this.named(name))?
        } else if self.accept("]")? {
            self.address += name.checked_ilog10().unwrap_or(0) as usize + 4;
            return Ok(Some(name));
        } else {
            self.element(name).and_then(|place| self.access(place))?
        };
        if self.operators(shape, 0)? == Shape::Void {
            self.complain("void argument");
        }
        Ok(None)
    }

    fn call(&mut self, name: usize) -> Parsed<Shape> {
        let mut arguments = List::new();
        while !self.accept(")")? {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.argument()?)?;
        }
        let count = arguments.len();
        self.emit(Operation::Call(name, arguments), 2)?;
        self.address += count + 1;
        let is_void = self.symbols.all[name].function.as_ref().is_some_and(|function| function.is_void);
        Ok(if is_void { Shape::Void } else { Shape::Value })
    }
}

fn special(word: &str) -> Option<Place> {
    match word {
        "scale" => Some(Place::Scale),
        "ibase" => Some(Place::InputBase),
        "obase" => Some(Place::OutputBase),
        "last" => Some(Place::Last),
        _ => None,
    }
}
