//! What the ops do to values.

use std::cmp::Ordering;
use std::rc::Rc;

use bstr::ByteSlice;
use tellin_kernel::Process;
use tellin_kernel::memory::Text;

use super::to_visit;
use crate::builtins;
use crate::diagnostic::{Failure, Result, fault, likeliest};
use crate::syntax::tree::{Binary, Pattern, Unary};
use crate::value::{List, Table, Value, are_equal};

pub fn unary(operator: Unary, value: Value) -> Result<Value> {
    Ok(match (operator, value) {
        (Unary::Negate, Value::Number(number)) => Value::Number(-number),
        (Unary::Negate, other) => return Err(fault("R004", format!("'-' cannot negate {}", other.kind())).into()),
        (Unary::Not, value) => Value::Bool(!value.is_true()),
        (Unary::Settle, Value::Nil(name)) => builtins::unset(name.as_deref().map_or(b"", |name| name)),
        (Unary::Ok | Unary::Settle, value) => Value::ok(value),
        (Unary::Err, value) => Value::err(value),
    })
}

#[cold]
fn mismatch(operator: Binary, left: &Value, right: &Value) -> Failure {
    fault("R004", format!("'{}' cannot take {} and {}", operator.symbol(), left.kind(), right.kind())).into()
}

pub fn binary(operator: Binary, mut left: Value, right: Value, process: &Process) -> Result<Value> {
    match (operator, &mut left, &right) {
        (Binary::Add, Value::Number(left), Value::Number(right)) => *left += right,
        (Binary::Subtract, Value::Number(left), Value::Number(right)) => *left -= right,
        (Binary::Multiply, Value::Number(left), Value::Number(right)) => *left *= right,
        (Binary::Divide, Value::Number(_), Value::Number(0.0)) => return Err(fault("R003", "division by zero").into()),
        (Binary::Divide, Value::Number(left), Value::Number(right)) => *left /= right,
        (Binary::Add, Value::Text(left), Value::Text(right)) => {
            let before = left.as_ptr();
            left.append(right)?;
            process.tick(if left.as_ptr() == before { right.len() } else { left.len() } / 64)?;
        }
        (Binary::Add, Value::List(left), Value::List(right)) => {
            process.tick(right.items.len())?;
            List::own(left, process)?.extend(right.items.iter().cloned())?;
        }
        (Binary::Append, Value::List(left), _) => List::own(left, process)?.push(right)?,
        _ if operator.is_comparison() => return compare(operator, &left, &right, process).map(Value::Bool),
        _ => return Err(mismatch(operator, &left, &right)),
    }
    Ok(left)
}

#[inline(always)]
pub fn compare_numbers(operator: Binary, left: f64, right: f64) -> bool {
    match operator {
        Binary::Less => left < right,
        Binary::AtMost => left <= right,
        Binary::Greater => left > right,
        Binary::AtLeast => left >= right,
        _ => are_equal(left, right) == (operator == Binary::Equal),
    }
}

pub fn compare(operator: Binary, left: &Value, right: &Value, process: &Process) -> Result<bool> {
    match (operator, left, right) {
        (Binary::Equal | Binary::Unequal, ..) => Ok(left.equals(right, process)? == (operator == Binary::Equal)),
        (_, Value::Number(left), Value::Number(right)) => Ok(compare_numbers(operator, *left, *right)),
        (_, Value::Text(left), Value::Text(right)) => {
            process.tick(left.len().min(right.len()) / 256)?;
            let order: Ordering = left.cmp(right);
            Ok(compare_numbers(operator, f64::from(order as i8), 0.0))
        }
        _ => Err(mismatch(operator, left, right)),
    }
}

/// See [`crate::code::Op::Record`].
pub fn record(values: &mut [Value], names: &[Text], process: &Process) -> Result<Value> {
    let mut record = match values[0].take() {
        Value::Record(record) => record,
        other => return Err(fault("R008", format!("'with' needs a record, but has {}", other.kind())).into()),
    };
    let table = Table::own(&mut record, process)?;
    names.iter().zip(&mut values[1..]).try_for_each(|(name, value)| table.insert(name.share(), value.take()))?;
    Ok(Value::Record(record))
}

pub fn field(whole: &Value, name: &Text, is_safe: bool) -> Result<Value> {
    match whole {
        Value::Record(record) => match record.get(name) {
            Some(value) => Ok(value.clone()),
            None if is_safe => Ok(Value::NIL),
            None => Err(no_field(record, &name.to_str_lossy())),
        },
        Value::Nil(_) if is_safe => Ok(Value::NIL),
        other => Err(fault("R005", format!("'.{}' needs a record, but has {}", name.as_bstr(), other.kind())).into()),
    }
}

#[cold]
fn no_field(record: &Rc<Table>, name: &str) -> Failure {
    let names = Vec::from_iter(
        record.entries().keys().filter_map(|key| key.to_str().ok().filter(|key| key.len() <= 64)).take(50),
    );
    let mut error = fault("R005", format!("the record has no field '{name}'"));
    error.notes.push(format!("its fields are: {}", names.join(", ")));
    error.maybe_suggest(likeliest(name, names)).suggest(format!("`.?{name}` gives nil for a missing field")).into()
}

pub fn index(whole: &Value, index: usize, is_safe: bool) -> Result<Value> {
    let problem = match whole {
        Value::List(list) if index < list.items.len() => return Ok(list.items[index].clone()),
        Value::List(_) | Value::Nil(_) if is_safe => return Ok(Value::NIL),
        Value::List(list) => format!("there is no item {index} in a list of {}", list.items.len()),
        other => format!("'.{index}' needs a list, but has {}", other.kind()),
    };
    Err(fault("R006", problem).into())
}

pub fn require_length(whole: &Value, length: usize) -> Result<()> {
    let given = match whole {
        Value::List(list) if list.items.len() == length => return Ok(()),
        Value::List(list) => format!("a list of {}", list.items.len()),
        other => other.kind().to_owned(),
    };
    Err(fault("R006", format!("there are {length} names for {given}")).into())
}

/// What the pattern binds, if it matches. Then the subject is spent.
pub fn test(pattern: &Pattern, subject: &mut Value, process: &Process) -> Result<Option<Value>> {
    let is_match = match (pattern, &*subject) {
        (Pattern::Ok, Value::Ok(inner)) | (Pattern::Err, Value::Err(inner)) => {
            *subject = inner.value.clone();
            true
        }
        (Pattern::Literal(literal), _) => literal.equals(subject, process)?,
        (Pattern::Variant(word), Value::Text(text)) => *text == **word,
        (Pattern::Number, Value::Number(_))
        | (Pattern::Text, Value::Text(_))
        | (Pattern::Bool, Value::Bool(_))
        | (Pattern::List, Value::List(_))
        | (Pattern::Anything, _) => true,
        _ => false,
    };
    Ok(is_match.then(|| subject.take()))
}

/// From here on a double no longer holds every whole number.
const FIRST_INEXACT: i64 = 1 << 53;

/// One step of `@`. As in ilo 0.8.2, a range drops the fractions of its ends.
#[inline]
pub fn next(state: &mut [Value], is_range: bool) -> Result<Option<Value>> {
    match state {
        [Value::Number(next), Value::Number(end)] if is_range => {
            let number = *next as i64;
            let is_inside = number < *end as i64;
            if !(-FIRST_INEXACT..FIRST_INEXACT).contains(&number) && (is_inside || *next < *end && number == i64::MAX) {
                return Err(fault("R007", "a range cannot count past 2^53, where adding 1 changes no number").into());
            }
            *next = number as f64 + 1.0;
            Ok(is_inside.then_some(Value::Number(number as f64)))
        }
        [list, Value::Number(position)] if !is_range => {
            *position += 1.0;
            Ok(to_visit(list)?.items.get(*position as usize - 1).cloned())
        }
        _ => Err(fault("R007", format!("a range cannot go from {} to {}", state[0].kind(), state[1].kind())).into()),
    }
}
