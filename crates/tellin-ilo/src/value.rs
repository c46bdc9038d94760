//! Values: shared until changed, charged to the budget, and dropped without deep recursion.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::Write;
use std::rc::Rc;

use tellin_kernel::Process;
use tellin_kernel::memory::{Buffer, Charge, Counted, Text};

use crate::builtins::Builtin;
use crate::diagnostic::Result;

/// The reference counts, the header and the allocator's bookkeeping.
const OVERHEAD: usize = 80;
/// A node of a B-tree has room for eleven entries, and may be half empty.
const FIRST_NODE: usize = 560;
const ENTRY: usize = 100;

pub enum Value {
    /// From `env`, it names the variable that is not set.
    Nil(Option<Rc<Text>>),
    Bool(bool),
    Number(f64),
    Text(Text),
    List(Rc<List>),
    Map(Rc<Table>),
    Record(Rc<Table>),
    Ok(Rc<Boxed>),
    Err(Rc<Boxed>),
    /// By its number, with its name.
    Function(u32, Rc<Rc<str>>),
    Builtin(&'static Builtin),
}

#[derive(Clone)]
pub struct List {
    pub items: Counted<Value>,
    _charge: Charge,
}

#[derive(Clone)]
pub struct Table {
    /// The type of a record.
    pub name: Text,
    entries: BTreeMap<Text, Value>,
    charge: Charge,
}

pub struct Boxed {
    pub value: Value,
    _charge: Charge,
}

impl Value {
    pub const NIL: Value = Value::Nil(None);

    pub fn count(count: usize) -> Value {
        Value::Number(count as f64)
    }

    pub fn text(bytes: &[u8]) -> Result<Value> {
        Charge::new(bytes.len())?;
        Ok(Value::Text(Text::new(bytes)))
    }

    pub fn ok(value: Value) -> Value {
        Value::Ok(Rc::new(Boxed { value, _charge: Charge::noted(OVERHEAD) }))
    }

    pub fn err(value: Value) -> Value {
        Value::Err(Rc::new(Boxed { value, _charge: Charge::noted(OVERHEAD) }))
    }

    /// An error that is a message.
    pub fn failed(message: impl AsRef<str>) -> Value {
        Value::err(message.as_ref().into())
    }

    pub fn list(items: impl IntoIterator<Item = Value>) -> Result<Value> {
        Ok(Counted::collect(items)?.into())
    }

    pub fn try_list(items: impl IntoIterator<Item = Result<Value>>) -> Result<Value> {
        let mut list = Counted::new();
        for item in items {
            list.push(item?)?;
        }
        Ok(list.into())
    }

    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Result<Value> {
        let mut table = Table::new(Text::EMPTY);
        entries.into_iter().try_for_each(|(key, value)| table.insert(key.into(), value))?;
        Ok(Value::Map(Rc::new(table)))
    }

    #[inline]
    pub fn take(&mut self) -> Value {
        std::mem::replace(self, Value::NIL)
    }

    #[inline]
    pub fn is_nil(&self) -> bool {
        matches!(self, Value::Nil(_))
    }

    #[inline]
    pub fn is_true(&self) -> bool {
        match self {
            Value::Bool(truth) => *truth,
            Value::Nil(_) => false,
            Value::Number(number) => *number != 0.0,
            Value::Text(text) => !text.is_empty(),
            Value::List(list) => !list.items.is_empty(),
            _ => true,
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Value::Nil(_) => "nil",
            Value::Bool(_) => "a bool",
            Value::Number(_) => "a number",
            Value::Text(_) => "text",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
            Value::Record(_) => "a record",
            Value::Ok(_) | Value::Err(_) => "a result",
            Value::Function(..) | Value::Builtin(_) => "a function",
        }
    }

    /// The fuel for one pass over its top level.
    #[inline]
    pub fn weight(&self) -> usize {
        match self {
            Value::Text(text) => text.len() / 16,
            Value::List(list) => list.items.len(),
            Value::Map(table) | Value::Record(table) => table.entries.len(),
            _ => 0,
        }
    }

    /// As in ilo 0.8.2, numbers that differ only by a rounding error near 1 are equal.
    pub fn equals(&self, other: &Value, process: &Process) -> Result<bool> {
        let all = |left: &mut dyn Iterator<Item = &Value>, right: &mut dyn Iterator<Item = &Value>| -> Result<bool> {
            process.tick(1 + self.weight())?;
            process.check_stack()?;
            let mut outcomes = left.zip(right).map(|(left, right)| left.equals(right, process));
            outcomes.find(|outcome| !matches!(outcome, Ok(true))).unwrap_or(Ok(true))
        };
        Ok(match (self, other) {
            (Value::Nil(_), Value::Nil(_)) => true,
            (Value::Bool(left), Value::Bool(right)) => left == right,
            (Value::Number(left), Value::Number(right)) => are_equal(*left, *right),
            (Value::Text(left), Value::Text(right)) => process.tick(left.len() / 256).map(|()| left == right)?,
            (Value::List(left), Value::List(right)) => {
                left.items.len() == right.items.len() && all(&mut left.items.iter(), &mut right.items.iter())?
            }
            (Value::Map(left), Value::Map(right)) | (Value::Record(left), Value::Record(right)) => {
                process.tick(left.entries.keys().map(|key| 1 + key.len() / 256).sum())?;
                let is_alike = left.name == right.name && left.entries.keys().eq(right.entries.keys());
                is_alike && all(&mut left.entries.values(), &mut right.entries.values())?
            }
            (Value::Ok(left), Value::Ok(right)) | (Value::Err(left), Value::Err(right)) => {
                all(&mut [&left.value].into_iter(), &mut [&right.value].into_iter())?
            }
            (Value::Function(left, _), Value::Function(right, _)) => left == right,
            (Value::Builtin(left), Value::Builtin(right)) => left.name == right.name,
            _ => false,
        })
    }

    pub fn shown(&self, process: &Process) -> Result<Buffer> {
        let mut text = Buffer::new();
        self.show(&mut text, process).and(Ok(text))
    }

    /// Writes it as `prnt` does.
    pub fn show(&self, text: &mut Buffer, process: &Process) -> Result<()> {
        process.tick(2 + self.weight())?;
        process.check_stack()?;
        match self {
            Value::Nil(_) => text.extend(b"nil")?,
            Value::Bool(truth) => text.extend(if *truth { b"true" } else { b"false" })?,
            Value::Number(number) => text.extend(&spell(*number))?,
            Value::Text(bytes) => text.extend(bytes)?,
            Value::List(list) => {
                text.push(b'[')?;
                for (index, item) in list.items.iter().enumerate() {
                    text.extend(if index > 0 { b", " } else { b"" })?;
                    item.show(text, process)?;
                }
                text.push(b']')?;
            }
            Value::Map(table) | Value::Record(table) => {
                let (opener, between) = if table.name.is_empty() { ("{", "; ") } else { (" {", ", ") };
                text.extend(&table.name)?;
                text.extend(opener.as_bytes())?;
                for (index, (key, value)) in table.entries.iter().enumerate() {
                    let pieces: [&[u8]; 3] = [if index > 0 { between.as_bytes() } else { b"" }, key, b": "];
                    pieces.into_iter().try_for_each(|piece| text.extend(piece))?;
                    value.show(text, process)?;
                }
                text.push(b'}')?;
            }
            Value::Ok(inner) | Value::Err(inner) => {
                text.push(if matches!(self, Value::Ok(_)) { b'~' } else { b'^' })?;
                inner.value.show(text, process)?;
            }
            Value::Function(_, name) => text.extend(format!("<fn:{name}>").as_bytes())?,
            Value::Builtin(builtin) => text.extend(format!("<fn:{}>", builtin.name).as_bytes())?,
        }
        Ok(())
    }

    fn is_container(&self) -> bool {
        matches!(self, Value::List(_) | Value::Map(_) | Value::Record(_) | Value::Ok(_) | Value::Err(_))
    }
}

#[inline]
pub fn are_equal(left: f64, right: f64) -> bool {
    left == right || (left - right).abs() < f64::EPSILON
}

/// The shortest digits that read back as the number, with no exponent.
pub fn spell(number: f64) -> Text {
    if number.abs() < 1e15 && number as i64 as f64 == number {
        return Text::number(number as i64);
    }
    let mut digits = Vec::new();
    _ = write!(digits, "{number}");
    digits.into()
}

impl Clone for Value {
    #[inline]
    fn clone(&self) -> Value {
        match self {
            Value::Nil(name) => Value::Nil(name.clone()),
            Value::Bool(truth) => Value::Bool(*truth),
            Value::Number(number) => Value::Number(*number),
            // Whatever passes over the bytes pays for that itself.
            Value::Text(text) => Value::Text(text.share()),
            Value::List(list) => Value::List(list.clone()),
            Value::Map(table) => Value::Map(table.clone()),
            Value::Record(table) => Value::Record(table.clone()),
            Value::Ok(inner) => Value::Ok(inner.clone()),
            Value::Err(inner) => Value::Err(inner.clone()),
            Value::Function(number, name) => Value::Function(*number, name.clone()),
            Value::Builtin(builtin) => Value::Builtin(builtin),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::Text(text.into())
    }
}

impl From<Buffer> for Value {
    fn from(bytes: Buffer) -> Value {
        Value::Text(bytes.into_vec().into())
    }
}

impl From<Counted<Value>> for Value {
    fn from(items: Counted<Value>) -> Value {
        Value::List(Rc::new(List { items, _charge: Charge::noted(OVERHEAD) }))
    }
}

impl List {
    /// The items to change, which are a copy if the list was shared.
    #[inline]
    pub fn own<'a>(list: &'a mut Rc<List>, process: &Process) -> Result<&'a mut Counted<Value>> {
        if Rc::strong_count(list) > 1 {
            process.tick(list.items.len())?;
            Charge::new(size_of_val(&list.items[..]))?;
        }
        Ok(&mut Rc::make_mut(list).items)
    }
}

impl Table {
    pub fn new(name: Text) -> Table {
        Table { name, entries: BTreeMap::new(), charge: Charge::noted(OVERHEAD + FIRST_NODE) }
    }

    /// The table to change, which is a copy if it was shared.
    pub fn own<'a>(table: &'a mut Rc<Table>, process: &Process) -> Result<&'a mut Table> {
        if Rc::strong_count(table) > 1 {
            process.tick(table.entries.len())?;
            Charge::new(table.charge.size())?;
        }
        Ok(Rc::make_mut(table))
    }

    pub fn entries(&self) -> &BTreeMap<Text, Value> {
        &self.entries
    }

    pub fn get(&self, key: &[u8]) -> Option<&Value> {
        self.entries.get(key)
    }

    pub fn insert(&mut self, key: Text, value: Value) -> Result<()> {
        self.entries.insert(key, value);
        Ok(self.charge.set(OVERHEAD + FIRST_NODE.max(self.entries.len() * ENTRY))?)
    }

    pub fn remove(&mut self, key: &[u8]) -> Option<Value> {
        self.entries.remove(key)
    }
}

impl Drop for List {
    fn drop(&mut self) {
        dismantle(self.items.iter_mut());
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        dismantle(self.entries.values_mut());
    }
}

impl Drop for Boxed {
    #[inline]
    fn drop(&mut self) {
        dismantle([&mut self.value].into_iter());
    }
}

/// Drops the containers among `children`. Only the outermost call does the work, from a list that the others add to.
#[inline]
fn dismantle<'a>(children: impl Iterator<Item = &'a mut Value>) {
    thread_local!(static PENDING: Cell<Option<Vec<Value>>> = const { Cell::new(None) });
    let mut nested = children.filter(|child| child.is_container()).map(Value::take).peekable();
    if nested.peek().is_none() {
        return;
    }
    if let Some(mut pending) = PENDING.take() {
        pending.extend(nested);
        return PENDING.set(Some(pending));
    }
    let mut pending = Vec::new();
    while let Some(value) = pending.pop().or_else(|| nested.next()) {
        PENDING.set(Some(pending));
        drop(value);
        pending = PENDING.take().unwrap_or_default();
    }
}
