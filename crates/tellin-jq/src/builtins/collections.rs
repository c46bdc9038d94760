//! The builtins for arrays and objects.

use super::{Context, Table};
use crate::value::{Array, Object, Operator, compare, equal, path, sort_by};
use crate::{Error, Result, Value};
use bstr::ByteSlice;
use std::cmp::Ordering;
use tellin_kernel::Process;
use tellin_kernel::memory::Counted;

pub(super) const TABLE: Table = &[
    ("length", 0, |context, input, _| length(&input, context.process)),
    ("has", 1, |_, input, arguments| has(&input, &arguments[0]).map(Value::from)),
    ("keys", 0, |context, input, _| keys(&input, true, context.process)),
    ("keys_unsorted", 0, |context, input, _| keys(&input, false, context.process)),
    ("to_entries", 0, to_entries),
    ("from_entries", 0, from_entries),
    ("add", 0, |context, input, _| {
        context.process.tick(input.weight())?;
        input.children()?.try_fold(Value::Null, |sum, term| Operator::Add.apply(sum, term, context.process))
    }),
    ("sort", 0, |context, input, _| Value::array(sorted(&input, None, context.process)?.iter().map(|it| it.1.clone()))),
    ("_sort_by", 1, |context, input, keys| {
        Value::array(sorted(&input, keys.first(), context.process)?.iter().map(|it| it.1.clone()))
    }),
    ("unique", 0, |context, input, _| groups(&input, None, context.process, |group| Ok(group[0].1.clone()))),
    ("_group_by", 1, |context, input, keys| {
        groups(&input, keys.first(), context.process, |group| Value::array(group.iter().map(|it| it.1.clone())))
    }),
    ("min", 0, |context, input, _| extreme(&input, &input, Ordering::is_lt, context.process)),
    ("max", 0, |context, input, _| extreme(&input, &input, Ordering::is_ge, context.process)),
    ("_min_by", 1, |context, input, keys| extreme(&input, &keys[0], Ordering::is_lt, context.process)),
    ("_max_by", 1, |context, input, keys| extreme(&input, &keys[0], Ordering::is_ge, context.process)),
    ("reverse", 0, reverse),
    ("flatten", 0, |context, input, _| flatten(&input, f64::INFINITY, context.process)),
    ("flatten", 1, |context, input, arguments| match arguments[0].number() {
        Some(depth) if depth >= 0.0 => flatten(&input, depth, context.process),
        _ => Err(Error::new("flatten depth must not be negative")),
    }),
    ("contains", 1, |context, input, arguments| {
        let part = &arguments[0];
        if input.kind() != part.kind() || input.is_true() != part.is_true() {
            return Err(Error::about_both(&input, part, "cannot have their containment checked"));
        }
        contains(&input, part, context.process).map(Value::from)
    }),
    ("indices", 1, indices),
    ("bsearch", 1, search),
    ("setpath", 2, |context, mut input, arguments| {
        path::set(&mut input, path::keys(&arguments[0])?, arguments[1].clone(), context.process).map(|()| input)
    }),
    ("delpaths", 1, |context, input, arguments| path::delete(input, &arguments[0], context.process)),
];

fn length(input: &Value, process: &Process) -> Result {
    Ok(match input {
        Value::Boolean(_) => return Err(Error::about(input, "has no length")),
        Value::Number(number) => number.abs().into(),
        Value::Literal(literal) => process.tick(input.weight()).map(|()| literal.with_sign(false))?,
        Value::String(text) => process.tick(text.len() / 64).map(|()| super::strings::count_characters(text).into())?,
        _ => input.weight().into(),
    })
}

fn has(input: &Value, key: &Value) -> Result<bool> {
    match (input, key, key.number()) {
        (Value::Null, ..) => Ok(false),
        (Value::Object(object), Value::String(key), _) => Ok(object.get(key).is_some()),
        (Value::Array(array), _, Some(index)) => Ok(index > -1.0 && (index as usize) < array.len()),
        _ => Err(Error::new(format!("Cannot check whether {} has a {} key", input.kind(), key.kind()))),
    }
}

fn keys(input: &Value, in_order: bool, process: &Process) -> Result {
    process.tick(4 * input.weight())?;
    match input {
        Value::Object(object) if in_order => {
            Value::array(object.sorted()?.iter().map(|it| Value::String(it.0.clone())))
        }
        Value::Object(object) => Value::array(object.iter().map(|entry| Value::String(entry.0.clone()))),
        Value::Array(array) => Value::array((0..array.len()).map(Value::from)),
        _ => Err(Error::about(input, "has no keys")),
    }
}

fn to_entries(context: &mut Context, input: Value, _: &[Value]) -> Result {
    let keys = keys(&input, false, context.process)?;
    let entries = keys.children()?.zip(input.children()?);
    Value::try_array(entries.map(|(key, value)| Value::object([("key", key.clone()), ("value", value.clone())])))
}

fn from_entries(context: &mut Context, input: Value, _: &[Value]) -> Result {
    let mut object = Object::new();
    for entry in input.children()? {
        context.process.tick(4)?;
        let field = |name: &str| path::index(entry, &name.into(), context.process);
        let mut key = Value::Null;
        for name in ["key", "Key", "name", "Name"] {
            if !key.is_true() {
                key = field(name)?;
            }
        }
        let Value::String(key) = key else {
            return Err(Error::new(format!("Cannot use {} as object key", key.describe())));
        };
        object.insert(key, field(if has(entry, &"value".into())? { "value" } else { "Value" })?)?;
    }
    Ok(object.into())
}

/// A key and its item.
type Keyed<'a> = (&'a Value, &'a Value);

fn sorted<'a>(input: &'a Value, keys: Option<&'a Value>, process: &Process) -> Result<Counted<Keyed<'a>>> {
    let (items, keys) = match (input.items(), keys) {
        (Some(items), _) => (items, keys.and_then(Value::items).unwrap_or(items)),
        (None, None) => return Err(Error::about(input, "cannot be sorted, as it is not an array")),
        (None, Some(keys)) => {
            return Err(Error::about_both(input, keys, "cannot be sorted, as they are not both arrays"));
        }
    };
    let sole = |key: &'a Value| if let Some([only]) = key.items() { Some(only) } else { None };
    // Keys that are all arrays of one compare as their contents do, which is quicker.
    let are_single = keys.iter().all(|key| sole(key).is_some());
    let mut pairs =
        Counted::collect(keys.iter().map(|key| sole(key).filter(|_| are_single).unwrap_or(key)).zip(items))?;
    sort_by(&mut pairs, |left, right| compare(left.0, right.0, process))?;
    Ok(pairs)
}

fn groups(input: &Value, keys: Option<&Value>, process: &Process, make: fn(&[Keyed]) -> Result) -> Result {
    let (pairs, mut groups, mut start) = (sorted(input, keys, process)?, Array::new(), 0);
    for end in 1..=pairs.len() {
        if end == pairs.len() || !equal(pairs[start].0, pairs[end].0, process)? {
            groups.push(make(&pairs[start..end])?)?;
            start = end;
        }
    }
    Ok(groups.into())
}

fn extreme(input: &Value, keys: &Value, is_better: fn(Ordering) -> bool, process: &Process) -> Result {
    let both = input.items().zip(keys.items());
    let (items, keys) = both.ok_or_else(|| Error::about_both(input, keys, "cannot be iterated over"))?;
    let mut best = 0;
    for index in 1..keys.len() {
        if is_better(compare(&keys[index], &keys[best], process)?) {
            best = index;
        }
    }
    Ok(items.get(best).cloned().unwrap_or_default())
}

fn reverse(context: &mut Context, input: Value, _: &[Value]) -> Result {
    context.process.tick(input.weight())?;
    if input.items().is_none() && length(&input, context.process)?.number() != Some(0.0) {
        let last = length(&input, context.process)?.number().unwrap_or_default() - 1.0;
        path::index(&input, &last.into(), context.process)?;
    }
    Value::array(input.items().unwrap_or_default().iter().rev().cloned())
}

fn flatten(input: &Value, depth: f64, process: &Process) -> Result {
    let (mut flat, mut pending) = (Array::new(), Counted::new());
    pending.extend(input.children()?.map(|child| (child, depth)))?;
    pending.reverse();
    while let Some((item, depth)) = pending.pop() {
        process.tick(1)?;
        match item.items() {
            Some(items) if depth != 0.0 => pending.extend(items.iter().rev().map(|item| (item, depth - 1.0)))?,
            _ => flat.push(item.clone())?,
        }
    }
    Ok(flat.into())
}

fn contains(whole: &Value, part: &Value, process: &Process) -> Result<bool> {
    process.check_stack()?;
    process.tick(1)?;
    match (whole, part) {
        (Value::String(text), Value::String(part)) => {
            Ok(process.tick(text.len() / 64 + part.len() / 16).map(|()| text.contains_str(part))?)
        }
        (Value::Object(whole), Value::Object(part)) => {
            for (key, part) in part.iter() {
                if !whole.get(key).map_or(Ok(false), |whole| contains(whole, part, process))? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        (Value::Array(whole), Value::Array(parts)) => {
            'parts: for part in parts.iter() {
                for item in whole.iter() {
                    if contains(item, part, process)? {
                        continue 'parts;
                    }
                }
                return Ok(false);
            }
            Ok(true)
        }
        _ => equal(whole, part, process),
    }
}

fn indices(context: &mut Context, input: Value, arguments: &[Value]) -> Result {
    match (&input, &arguments[0]) {
        (Value::String(text), Value::String(part)) => super::strings::occurrences(text, part, context.process),
        (Value::Array(_), item) if item.items().is_none() => {
            path::index(&input, &Value::array([item.clone()])?, context.process)
        }
        (_, key) => path::index(&input, key, context.process),
    }
}

fn search(context: &mut Context, input: Value, arguments: &[Value]) -> Result {
    let items = input.items().ok_or_else(|| Error::about(&input, "cannot be searched from"))?;
    let (mut low, mut high) = (0, items.len());
    while low < high {
        let middle = low.midpoint(high);
        match compare(&arguments[0], &items[middle], context.process)? {
            Ordering::Equal => return Ok(middle.into()),
            Ordering::Less => high = middle,
            Ordering::Greater => low = middle + 1,
        }
    }
    Ok((-1.0 - low as f64).into())
}
