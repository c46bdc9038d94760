//! JSON values: shared until changed, and charged to the budget.

mod arithmetic;
mod containers;
pub mod number;
mod order;
pub mod path;

pub use arithmetic::Operator;
pub(crate) use arithmetic::split;
pub use containers::{Array, Object};
pub use order::{compare, equal, sort_by};

use crate::{Error, Result, json};
use std::rc::Rc;
use tellin_kernel::Process;
use tellin_kernel::memory::{self, Buffer, Text};

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Null,
    Boolean(bool),
    Number(f64),
    /// A number whose spelling a double would lose.
    Literal(Rc<number::Literal>),
    /// Always valid UTF-8.
    String(Text),
    Array(Rc<Array>),
    Object(Rc<Object>),
}

impl Value {
    /// A string from any bytes. What is not UTF-8 becomes U+FFFD.
    pub fn text(bytes: &[u8]) -> Result {
        if bytes.is_ascii() || str::from_utf8(bytes).is_ok() {
            return Value::valid_text(bytes);
        }
        let mut mended = Buffer::new();
        for chunk in bytes.utf8_chunks() {
            mended.extend(chunk.valid().as_bytes())?;
            if !chunk.invalid().is_empty() {
                mended.extend("\u{fffd}".as_bytes())?;
            }
        }
        Ok(mended.into())
    }

    #[inline]
    pub(crate) fn valid_text(bytes: &[u8]) -> Result {
        if bytes.len() > 256 {
            memory::Charge::new(bytes.len())?;
        }
        Ok(Value::String(Text::new(bytes)))
    }

    pub fn array(items: impl IntoIterator<Item = Value>) -> Result {
        Value::try_array(items.into_iter().map(Ok))
    }

    pub fn try_array(items: impl IntoIterator<Item = Result>) -> Result {
        let (mut array, items) = (Array::new(), items.into_iter());
        array.reserve(items.size_hint().0)?;
        for item in items {
            array.push(item?)?;
        }
        Ok(array.into())
    }

    pub fn object<const N: usize>(entries: [(&str, Value); N]) -> Result {
        let mut object = Object::new();
        for (key, value) in entries {
            object.insert(key.into(), value)?;
        }
        Ok(object.into())
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Value::Null => "null",
            Value::Boolean(_) => "boolean",
            Value::Number(_) | Value::Literal(_) => "number",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        }
    }

    #[inline]
    pub fn is_true(&self) -> bool {
        !matches!(self, Value::Null | Value::Boolean(false))
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    #[inline]
    pub fn is_container(&self) -> bool {
        matches!(self, Value::Array(_) | Value::Object(_))
    }

    #[inline]
    pub fn number(&self) -> Option<f64> {
        match self {
            Value::Number(number) => Some(*number),
            Value::Literal(literal) => Some(literal.value),
            _ => None,
        }
    }

    #[inline]
    pub fn bytes(&self) -> Option<&[u8]> {
        if let Value::String(text) = self { Some(text) } else { None }
    }

    #[inline]
    pub fn items(&self) -> Option<&[Value]> {
        if let Value::Array(array) = self { Some(array) } else { None }
    }

    /// The elements of an array or the values of an object.
    pub(crate) fn children(&self) -> Result<impl Iterator<Item = &Value>> {
        let object = match self {
            Value::Array(_) => None,
            Value::Object(object) => Some(object.iter().map(|entry| &entry.1)),
            _ => return Err(Error::new(format!("Cannot iterate over {}", self.describe()))),
        };
        Ok(self.items().unwrap_or_default().iter().chain(object.into_iter().flatten()))
    }

    /// The fuel for one pass over its top level.
    #[inline]
    pub(crate) fn weight(&self) -> usize {
        match self {
            Value::String(text) => text.len() / 16,
            Value::Literal(literal) => literal.text.len() / 16,
            Value::Array(array) => array.len(),
            Value::Object(object) => object.len(),
            _ => 0,
        }
    }

    /// Whether it is the very value that `other` is, which is how a path expression knows that it is still on its path.
    pub(crate) fn is_identical(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Null, Value::Null) => true,
            (Value::Boolean(left), Value::Boolean(right)) => left == right,
            (Value::Number(left), Value::Number(right)) => left.to_bits() == right.to_bits(),
            (Value::Literal(left), Value::Literal(right)) => Rc::ptr_eq(left, right),
            (Value::String(left), Value::String(right)) => left.as_ptr() == right.as_ptr() || left == right,
            (Value::Array(left), Value::Array(right)) => Rc::ptr_eq(left, right),
            (Value::Object(left), Value::Object(right)) => Rc::ptr_eq(left, right),
            _ => false,
        }
    }

    pub fn to_json(&self, process: &Process) -> Result {
        let mut text = Buffer::new();
        json::write(self, &json::Style::default(), process, &mut |bytes| text.extend(bytes))?;
        Ok(text.into())
    }

    /// A string as it is, and anything else as JSON.
    pub fn to_text(&self, process: &Process) -> Result<Text> {
        match self {
            Value::String(text) => Ok(text.clone()),
            other => other.to_json(process)?.to_text(process),
        }
    }

    /// The kind and the start of the JSON, for messages.
    pub(crate) fn describe(&self) -> String {
        format!("{} ({})", self.kind(), json::excerpt(self))
    }
}

impl From<bool> for Value {
    fn from(boolean: bool) -> Value {
        Value::Boolean(boolean)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Value {
        Value::Number(number)
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Value {
        Value::Number(count as f64)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::String(text.into())
    }
}

/// The bytes must be UTF-8.
impl From<Buffer> for Value {
    fn from(text: Buffer) -> Value {
        Value::String(text.into_vec().into())
    }
}

impl From<Array> for Value {
    fn from(array: Array) -> Value {
        Value::Array(Rc::new(array))
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Value {
        Value::Object(Rc::new(object))
    }
}
