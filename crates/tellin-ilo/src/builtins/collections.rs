//! Lists and maps, and text as a list of characters.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::rc::Rc;

use bstr::ByteSlice;
use tellin_kernel::memory::{Buffer, Counted, Text};

use super::Call;
use crate::diagnostic::Result;
use crate::value::{List, Table, Value};

/// A byte that is no part of a character counts as one.
pub fn characters(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.char_indices().map(|(start, end, _)| &text[start..end])
}

fn concatenate<'a>(call: &Call, pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<Value> {
    let mut text = Buffer::new();
    pieces.into_iter().try_for_each(|piece| call.process().tick(1).and_then(|()| text.extend(piece)))?;
    Ok(text.into())
}

pub fn length(call: &mut Call) -> Result<Value> {
    Ok(Value::count(match &call.values[0] {
        Value::Text(text) => text.len(),
        sized @ (Value::List(_) | Value::Map(_)) => sized.weight(),
        other => return Err(call.wants("a list, a map or text", other)),
    }))
}

pub fn contains(call: &mut Call) -> Result<Value> {
    if let Value::Text(_) = call.values[0] {
        return Ok(Value::Bool(call.text(0)?.contains_str(call.text(1)?)));
    }
    let list = call.list(0)?;
    let mut outcomes = list.items.iter().map(|item| item.equals(&call.values[1], call.process()));
    outcomes.find(|outcome| !matches!(outcome, Ok(false))).unwrap_or(Ok(false)).map(Value::Bool)
}

pub fn head(call: &mut Call) -> Result<Value> {
    let first = match &call.values[0] {
        Value::Text(text) => characters(text).next().map(|first| Value::Text(Text::new(first))),
        Value::List(list) => list.items.first().cloned(),
        other => return Err(call.wants("a list or text", other)),
    };
    first.ok_or_else(|| call.refuse("it is empty"))
}

pub fn tail(call: &mut Call) -> Result<Value> {
    head(call)?;
    part(call, 1, usize::MAX)
}

/// As in ilo 0.8.2, a position outside the whole is its nearer end.
pub fn slice(call: &mut Call) -> Result<Value> {
    part(call, call.number(1)? as usize, call.number(2)? as usize)
}

fn part(call: &Call, start: usize, end: usize) -> Result<Value> {
    let part = match &call.values[0] {
        Value::Text(text) => {
            // No text has more characters than bytes.
            let find = |index: usize| (index < text.len()).then(|| text.char_indices().nth(index)).flatten();
            let [start, end] = [start.min(end), end].map(|index| find(index).map_or(text.len(), |found| found.0));
            call.process().tick(end / 16)?;
            Value::text(&text[start..end])?
        }
        Value::List(list) => {
            let end = end.min(list.items.len());
            Value::list(list.items[start.min(end)..end].iter().cloned())?
        }
        other => return Err(call.wants("a list or text", other)),
    };
    call.process().tick(part.weight())?;
    Ok(part)
}

pub fn reverse(call: &mut Call) -> Result<Value> {
    match &call.values[0] {
        Value::Text(text) => concatenate(call, characters(text).rev()),
        _ => Value::list(call.list(0)?.items.iter().rev().cloned()),
    }
}

pub fn sort(call: &mut Call) -> Result<Value> {
    if let [Value::Text(text)] = &*call.values {
        let mut pieces = Counted::collect(characters(text))?;
        call.process().tick(8 * pieces.len())?;
        pieces.sort_unstable();
        return concatenate(call, pieces.iter().copied());
    }
    let list = call.list(call.values.len() - 1)?;
    let keys = if call.values.len() == 2 { map(call).and_then(|keys| call.as_list(&keys))? } else { list.clone() };
    let keys = &keys.items;
    if let Some(odd) = keys.iter().find(|key| order(&keys[0], key).is_none()) {
        return Err(call.wants("only numbers or only text", odd));
    }
    let pass: usize = keys.iter().map(|key| 1 + key.weight() / 4).sum();
    call.process().tick(pass * (keys.len() + 1).ilog2() as usize)?;
    let mut positions = Counted::collect(0..keys.len())?;
    positions.sort_unstable_by(|a, b| order(&keys[*a], &keys[*b]).unwrap_or(Ordering::Equal).then(a.cmp(b)));
    Value::list(positions.iter().map(|position| list.items[*position].clone()))
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        // Adding zero makes -0 equal to 0.
        (Value::Number(left), Value::Number(right)) => Some((left + 0.0).total_cmp(&(right + 0.0))),
        (Value::Text(left), Value::Text(right)) => Some(left.cmp(right)),
        _ => None,
    }
}

pub fn unique(call: &mut Call) -> Result<Value> {
    if let Value::Text(text) = &call.values[0] {
        let mut seen = BTreeSet::new();
        call.process().tick(text.len())?;
        return concatenate(call, characters(text).filter(|character| seen.insert(*character)));
    }
    // Equal values print alike, so only those that do are compared.
    let (list, mut kept, mut alike) = (call.list(0)?, Counted::new(), Table::new(Text::EMPTY));
    'items: for item in list.items.iter() {
        let key = Text::from(item.shown(call.process())?.into_vec());
        for other in
            alike.get(&key).map(|others| call.as_list(others)).transpose()?.iter().flat_map(|it| it.items.iter())
        {
            if other.equals(item, call.process())? {
                continue 'items;
            }
        }
        file_under(&mut alike, key, item, call)?;
        kept.push(item.clone())?;
    }
    Ok(kept.into())
}

fn file_under(groups: &mut Table, key: Text, item: &Value, call: &Call) -> Result<()> {
    let mut group = groups.remove(&key).map_or_else(|| Value::list([]), Ok)?;
    if let Value::List(list) = &mut group {
        List::own(list, call.process())?.push(item.clone())?;
    }
    groups.insert(key, group)
}

pub fn flatten(call: &mut Call) -> Result<Value> {
    let mut flat = Counted::new();
    for item in call.list(0)?.items.iter() {
        match item {
            Value::List(_) => flat.extend(call.as_list(item)?.items.iter().cloned())?,
            _ => flat.push(item.clone())?,
        }
    }
    Ok(flat.into())
}

/// Calls the first argument.
fn apply(call: &mut Call, item: &Value) -> Result<Value> {
    call.machine.call(&call.values[0], &mut [item.clone()])
}

pub fn map(call: &mut Call) -> Result<Value> {
    Value::try_list(call.list(1)?.items.iter().map(|item| apply(call, item)))
}

pub fn filter(call: &mut Call) -> Result<Value> {
    Value::try_list(call.list(1)?.items.iter().filter_map(|item| match apply(call, item) {
        Ok(Value::Bool(is_kept)) => is_kept.then(|| Ok(item.clone())),
        verdict => Some(verdict.and_then(|other| Err(call.wants("a bool from the function", &other)))),
    }))
}

pub fn fold(call: &mut Call) -> Result<Value> {
    let (list, start) = (call.list(1)?, call.values[2].take());
    list.items.iter().try_fold(start, |so_far, item| call.machine.call(&call.values[0], &mut [so_far, item.clone()]))
}

pub fn group(call: &mut Call) -> Result<Value> {
    let mut groups = Table::new(Text::EMPTY);
    for item in call.list(1)?.items.iter() {
        let key = match apply(call, item)? {
            Value::Text(text) => text,
            key @ (Value::Number(_) | Value::Bool(_)) => Text::new(&key.shown(call.process())?),
            other => return Err(call.wants("text, a number or a bool as a key", &other)),
        };
        file_under(&mut groups, key, item, call)?;
    }
    Ok(Value::Map(Rc::new(groups)))
}

fn change_map(call: &mut Call, change: impl FnOnce(&mut Table, Text) -> Result<()>) -> Result<Value> {
    let (mut map, key) = (call.map(0)?.clone(), call.text(1)?);
    call.values[0] = Value::NIL;
    change(Table::own(&mut map, call.process())?, key)?;
    Ok(Value::Map(map))
}

pub fn with_key(call: &mut Call) -> Result<Value> {
    let value = call.values[2].take();
    change_map(call, |map, key| map.insert(key, value))
}

pub fn without_key(call: &mut Call) -> Result<Value> {
    change_map(call, |map, key| {
        map.remove(&key);
        Ok(())
    })
}

pub fn keys(call: &mut Call) -> Result<Value> {
    call.process().tick(call.values[0].weight())?;
    Value::list(call.map(0)?.entries().keys().map(|key| Value::Text(key.share())))
}

pub fn values(call: &mut Call) -> Result<Value> {
    call.process().tick(call.values[0].weight())?;
    Value::list(call.map(0)?.entries().values().cloned())
}
