//! Reading and assigning variables, fields and elements.

use std::rc::Rc;

use super::array::{Array, Key, KeyView};
use super::code::{Place, Special, Variable};
use super::input::Terminator as Ending;
use super::machine::Machine;
use super::splitter::Splitter;
use super::value::{Referent, Value};
use crate::frame::{Error, Result};

/// A place whose operands have been taken off the stack.
#[derive(Clone)]
pub enum Target {
    Variable(Variable),
    Watched(u32),
    Field(usize),
    Element(Array, Key),
}

#[cold]
fn misused(name: &str, is_array: bool) -> Error {
    Error::message(if is_array {
        format!("attempt to use array {name} in a scalar context")
    } else {
        format!("attempt to use scalar {name} as an array")
    })
}

impl Machine<'_, '_> {
    #[inline]
    pub fn slot(&self, variable: Variable) -> &Value {
        match variable {
            Variable::Global(index) => &self.globals[index as usize],
            Variable::Local(index) => &self.stack[self.base + index as usize],
        }
    }

    #[inline]
    pub fn slot_mut(&mut self, variable: Variable) -> &mut Value {
        match variable {
            Variable::Global(index) => &mut self.globals[index as usize],
            Variable::Local(index) => &mut self.stack[self.base + index as usize],
        }
    }

    #[cold]
    fn misused(&self, variable: Variable, is_array: bool) -> Error {
        let name = match variable {
            Variable::Global(index) => {
                self.program.globals.iter().find(|global| *global.1 == index).map(|global| global.0)
            }
            Variable::Local(index) => self.program.functions[self.function as usize].parameters.get(index as usize),
        };
        misused(&format!("`{}'", name.map_or(&[][..], |name| name).escape_ascii()), is_array)
    }

    #[inline]
    pub fn pop_key(&mut self) -> Result<Key> {
        Ok(match self.pop() {
            Value::Number(number) if number as i32 as f64 == number => Key::Integer(number as i32),
            Value::String(text) | Value::Input(text) => self.run.process.tick(text.len() / 64).map(|()| text.into())?,
            other => self.text(&other)?.into(),
        })
    }

    pub fn pop_array(&mut self) -> Result<Array> {
        if let Value::Array(array) = self.pop() { Ok(array) } else { Err(misused("value", false)) }
    }

    #[inline]
    pub fn target(&mut self, place: Place) -> Result<Target> {
        Ok(match place {
            Place::Variable(variable) => Target::Variable(variable),
            Place::Watched(index) => Target::Watched(index),
            Place::Field => match self.pop().number() as i64 {
                number @ 0.. => Target::Field(number as usize),
                number => return Err(Error::message(format!("attempt to access field {number}"))),
            },
            Place::Element(variable) => match (self.pop_key()?, self.slot(variable)) {
                (key, Value::Array(array)) => Target::Element(array.clone(), key),
                (key, _) => Target::Element(self.array_at(Target::Variable(variable))?, key),
            },
            Place::Nested => self.pop_key().and_then(|key| Ok(Target::Element(self.pop_array()?, key)))?,
        })
    }

    /// The array there. What is unset becomes one.
    pub fn array_at(&mut self, target: Target) -> Result<Array> {
        let variable = match target {
            Target::Variable(variable) => variable,
            Target::Watched(index) => return Err(self.misused(Variable::Global(index), false)),
            Target::Field(_) => return Err(misused("field", false)),
            Target::Element(array, key) => {
                return array.with(key, |element| make_array(element).ok_or_else(|| misused("element", false)));
            }
        };
        let array = match self.slot(variable).clone() {
            Value::Reference(referent) => match &*referent {
                Referent::Global(index) => make_array(&mut self.globals[*index as usize]),
                Referent::Local(position) => make_array(&mut self.stack[*position]),
                Referent::Element(array, key) => array.with(key.clone(), |element| Ok(make_array(element)))?,
            },
            _ => make_array(self.slot_mut(variable)),
        };
        let array = array.ok_or_else(|| self.misused(variable, false))?;
        *self.slot_mut(variable) = Value::Array(array.clone());
        Ok(array)
    }

    /// What a reference stands for now: an array that has been made meanwhile, or nothing.
    pub fn settled(&self, value: Value) -> Value {
        let Value::Reference(referent) = &value else { return value };
        let current = match &**referent {
            Referent::Global(index) => Some(self.globals[*index as usize].clone()),
            Referent::Local(position) => Some(self.stack[*position].clone()),
            Referent::Element(array, key) => array.get(key),
        };
        current.filter(|current| matches!(current, Value::Array(_))).unwrap_or_default()
    }

    pub fn argument(&mut self, place: Place) -> Result<Value> {
        let target = self.target(place)?;
        let value = match &target {
            Target::Variable(variable) => self.slot(*variable).clone(),
            Target::Element(array, key) => array.with(key.clone(), |element| Ok(element.clone()))?,
            _ => return self.load(target),
        };
        Ok(Value::Reference(Rc::new(match (&value, target) {
            (Value::Unset, Target::Variable(Variable::Global(index))) => Referent::Global(index),
            (Value::Unset, Target::Variable(Variable::Local(index))) => Referent::Local(self.base + index as usize),
            (Value::Unset, Target::Element(array, key)) => Referent::Element(array, key),
            _ => return Ok(value),
        })))
    }

    #[inline]
    pub fn get(&mut self, place: Place) -> Result<Value> {
        self.target(place).and_then(|target| self.load(target))
    }

    #[inline]
    pub fn load(&mut self, target: Target) -> Result<Value> {
        match target {
            Target::Variable(variable) => match self.slot(variable) {
                Value::Array(_) => Err(self.misused(variable, true)),
                Value::Reference(_) => Ok(Value::Unset),
                value => Ok(value.clone()),
            },
            Target::Watched(index) if index == Special::FieldCount as u32 => self.field_count().map(Value::count),
            Target::Watched(index) => Ok(self.globals[index as usize].clone()),
            Target::Field(number) => self.field(number),
            Target::Element(array, key) => array.with(key, |element| scalar(element).map(|element| element.clone())),
        }
    }

    #[inline]
    pub fn set(&mut self, target: Target, value: Value) -> Result {
        match target {
            Target::Variable(variable) => match self.slot_mut(variable) {
                Value::Array(_) => return Err(self.misused(variable, true)),
                slot => *slot = value,
            },
            Target::Watched(index) => self.set_watched(index, value)?,
            Target::Field(number) => self.set_field(number, value)?,
            Target::Element(array, key) => {
                array.with(key, |element| scalar(element).map(|element| *element = value))?
            }
        }
        Ok(())
    }

    pub fn store_global(&mut self, index: u32, value: Value) -> Result {
        self.target(Place::global(index)).and_then(|target| self.set(target, value))
    }

    /// Changes a number with one look-up. Gives the old and the new.
    #[inline]
    pub fn update(&mut self, target: Target, change: impl FnOnce(f64) -> Result<f64>) -> Result<(f64, f64)> {
        let apply = |value: &mut Value| {
            let old = value.number();
            change(old).map(|new| (old, new)).inspect(|&(_, new)| *value = Value::Number(new))
        };
        match target {
            Target::Variable(variable) if matches!(self.slot(variable), Value::Number(_)) => {
                apply(self.slot_mut(variable))
            }
            Target::Element(array, key) => array.with(key, |element| apply(scalar(element)?)),
            _ => {
                let mut value = self.load(target.clone())?;
                let numbers = apply(&mut value)?;
                self.set(target, value).map(|()| numbers)
            }
        }
    }

    #[inline]
    pub fn add_by_field(&mut self, variable: Variable, field: usize) -> Result {
        let amount = self.pop_number();
        self.cut_fields(field)?;
        if let (Value::Array(array), Some(key)) = (self.slot(variable), self.record.plain_field(field))
            && array.add(KeyView::new(key), amount)
        {
            return Ok(self.run.process.tick(key.len() / 64)?);
        }
        let key = self.field(field)?;
        self.stack.push(key)?;
        self.target(Place::Element(variable)).and_then(|target| self.update(target, |old| Ok(old + amount))).map(drop)
    }

    /// A change applies from the next record on, so the current one is settled first.
    #[inline(never)]
    fn set_watched(&mut self, index: u32, value: Value) -> Result {
        use Special::*;
        let special =
            [FieldCount, FieldSeparator, FieldPattern, FieldWidths, RecordSeparator, OutputFieldSeparator, IgnoreCase]
                [index as usize];
        match special {
            FieldCount if value.number() < 0.0 => return Err(Error::message("NF set to negative value")),
            FieldCount => return self.set_field_count(value.number() as usize),
            OutputFieldSeparator => self.whole_record().map(drop)?,
            _ => self.cut_fields(usize::MAX)?,
        }
        match special {
            IgnoreCase => self.ignore_case = value.is_true(),
            FieldSeparator => {
                self.record.splitter = self.splitter(&value, matches!(self.input.terminator, Ending::Paragraph(_)))?
            }
            FieldPattern => self.record.splitter = Splitter::Content(self.pattern(&value)?),
            FieldWidths => self.record.splitter = Splitter::widths(&self.text(&value)?)?,
            RecordSeparator => {
                self.input.terminator = self.terminator(&value)?;
                if let Splitter::Byte(byte, other) = &mut self.record.splitter {
                    *other = if matches!(self.input.terminator, Ending::Paragraph(_)) { b'\n' } else { *byte };
                }
            }
            _ => {}
        }
        if let (FieldSeparator | FieldPattern | FieldWidths, Value::Array(information)) =
            (special, self.special(ProcessInfo))
        {
            information.set("FS", super::code::SPECIAL_NAMES[index as usize].into())?;
        }
        self.set_special(special, value);
        Ok(())
    }
}

#[inline]
fn scalar(element: &mut Value) -> Result<&mut Value> {
    if matches!(element, Value::Array(_)) { Err(misused("element", true)) } else { Ok(element) }
}

fn make_array(value: &mut Value) -> Option<Array> {
    if matches!(value, Value::Unset) {
        *value = Value::Array(Array::default());
    }
    if let Value::Array(array) = value { Some(array.clone()) } else { None }
}
