//! Reading, writing and deleting by key, index, slice and path.

use super::{Array, Object, Value, compare, equal, sort_by};
use crate::{Error, Result};
use bstr::ByteSlice;
use std::mem::take;
use std::ops::Range;
use tellin_kernel::Process;
use tellin_kernel::memory::Counted;

const LARGEST_INDEX: usize = (i32::MAX >> 2) as usize;

fn cannot_index(target: &Value, key: &Value) -> Error {
    Error::new(format!("Cannot index {} with {}", target.kind(), key.describe()))
}

/// A negative index counts from the end. The result may be past the end.
fn position(index: f64, length: usize) -> Option<usize> {
    let whole = i64::from(index as i32);
    usize::try_from(if whole < 0 { whole + length as i64 } else { whole }).ok().filter(|_| !index.is_nan())
}

fn span(slice: &Object, length: usize) -> Result<Range<usize>> {
    let length = length as f64;
    let bound = |name: &[u8], default: f64| match slice.get(name).map(|bound| (bound.is_null(), bound.number())) {
        Some((true, _)) => Ok(default),
        Some((_, Some(bound))) if bound.is_nan() => Ok(default),
        Some((_, Some(bound))) => Ok(if bound < 0.0 { bound + length } else { bound }.clamp(0.0, length)),
        _ => Err(Error::new("Array/string slice indices must be integers")),
    };
    let start = bound(b"start", 0.0)? as usize;
    Ok(start..start.max(bound(b"end", length)?.ceil() as usize))
}

#[inline]
pub fn index(target: &Value, key: &Value, process: &Process) -> Result {
    match (target, key) {
        (Value::Object(object), Value::String(key)) => Ok(object.get(key).cloned().unwrap_or_default()),
        (Value::Array(array), key) if let Some(index) = key.number() => {
            Ok(position(index, array.len()).and_then(|position| array.get(position)).cloned().unwrap_or_default())
        }
        _ => index_otherwise(target, key, process),
    }
}

fn index_otherwise(target: &Value, key: &Value, process: &Process) -> Result {
    match (target, key) {
        (Value::Null, Value::String(_) | Value::Number(_) | Value::Literal(_) | Value::Object(_)) => Ok(Value::Null),
        (Value::Array(array), Value::Object(slice)) => {
            let items = &array[span(slice, array.len())?];
            process.tick(items.len())?;
            Value::array(items.iter().cloned())
        }
        (Value::String(text), Value::Object(slice)) => {
            process.tick(target.weight())?;
            if text.is_ascii() {
                return Value::valid_text(&text[span(slice, text.len())?]);
            }
            let Range { start, end } = span(slice, text.chars().count())?;
            let offset = |count| text.char_indices().nth(count).map_or(text.len(), |found| found.0);
            Value::valid_text(&text[offset(start)..offset(end)])
        }
        (Value::Array(array), Value::Array(wanted)) => {
            let mut found = Array::new();
            'starts: for (start, window) in
                array.windows(wanted.len().max(1)).enumerate().filter(|_| !wanted.is_empty())
            {
                for (left, right) in window.iter().zip(wanted.iter()) {
                    process.tick(1)?;
                    if !equal(left, right, process)? {
                        continue 'starts;
                    }
                }
                found.push(start.into())?;
            }
            Ok(found.into())
        }
        _ => Err(cannot_index(target, key)),
    }
}

/// The keys of a path.
pub fn keys(path: &Value) -> Result<&[Value]> {
    path.items().ok_or_else(|| Error::new("Path must be specified as an array"))
}

pub fn get(root: &Value, path: &[Value], process: &Process) -> Result {
    process.tick(path.len())?;
    path.iter().try_fold(root.clone(), |value, key| index(&value, key, process))
}

/// The value at a key or an index, made as null if it is absent.
fn place<'a>(target: &'a mut Value, key: &Value, process: &Process) -> Result<&'a mut Value> {
    if target.is_null() && key.bytes().is_some() {
        *target = Object::new().into();
    } else if target.is_null() && key.number().is_some() {
        *target = Array::new().into();
    }
    match (target, key, key.number()) {
        (Value::Object(object), Value::String(key), _) => {
            let object = Object::own(object, process)?;
            if object.get(key).is_none() {
                object.insert(key.clone(), Value::Null)?;
            }
            object.get_mut(key).ok_or(Error::Stopped)
        }
        (Value::Array(array), _, Some(index)) => match position(index, array.len()) {
            None if index.is_nan() => Err(Error::new("Cannot set array element at NaN index")),
            None => Err(Error::new("Out of bounds negative array index")),
            Some(position) if position > LARGEST_INDEX => Err(Error::new("Array index too large")),
            Some(position) => {
                let array = Array::own(array, process)?;
                let missing = (position + 1).saturating_sub(array.len());
                array.reserve(missing)?;
                process.tick(missing)?;
                array.extend(std::iter::repeat_n(Value::Null, missing))?;
                Ok(&mut array[position])
            }
        },
        (Value::Array(_), Value::Array(_), _) => Err(Error::new("Cannot update field at array index of array")),
        (target, ..) => Err(cannot_index(target, key)),
    }
}

/// Like [`get`], but leaves null in the place, so that the value can be changed without a copy.
pub(crate) fn take_out(root: &mut Value, path: &[Value], process: &Process) -> Result {
    let value = get(root, path, process)?;
    if value.weight() > 4 && !path.iter().any(Value::is_container) {
        set(root, path, Value::Null, process)?;
    }
    Ok(value)
}

pub fn set(mut target: &mut Value, path: &[Value], new: Value, process: &Process) -> Result<()> {
    process.tick(path.len())?;
    for (depth, key) in path.iter().enumerate() {
        if let Value::Object(slice) = key {
            process.check_stack()?;
            let mut part = index(target, key, process)?;
            set(&mut part, &path[depth + 1..], new, process)?;
            if target.bytes().is_some() {
                return Err(Error::new("Cannot update string slices"));
            }
            let old = target.items().unwrap_or_default();
            let Range { start, end } = span(slice, old.len())?;
            let part =
                part.items().ok_or_else(|| Error::new("A slice of an array can only be assigned another array"))?;
            process.tick(old.len() + part.len())?;
            *target = Value::array(old[..start].iter().chain(part).chain(&old[end..]).cloned())?;
            return Ok(());
        }
        target = place(target, key, process)?;
    }
    *target = new;
    Ok(())
}

/// Deletes all the paths as if at once, so that no deletion shifts the index of another.
pub fn delete(mut root: Value, paths: &Value, process: &Process) -> Result {
    let paths = paths.items().ok_or_else(|| Error::new("Paths must be specified as an array"))?;
    let mut paths = Counted::collect(paths)?;
    sort_by(&mut paths, |left, right| compare(left, right, process))?;
    let mut sorted = Counted::new();
    for path in paths.iter() {
        let wrong = || Error::new(format!("Path must be specified as array, not {}", path.kind()));
        sorted.push(path.items().ok_or_else(wrong)?)?;
    }
    match sorted.first() {
        None => {}
        Some([]) => root = Value::Null,
        Some(_) => delete_below(&mut root, &sorted, 0, process)?,
    }
    Ok(root)
}

/// The paths are sorted, longer than `depth`, and alike before it.
fn delete_below(target: &mut Value, mut paths: &[&[Value]], depth: usize, process: &Process) -> Result<()> {
    process.check_stack()?;
    let mut doomed = Counted::new();
    while let Some(first) = paths.first() {
        let key = &first[depth];
        let mut count = 1;
        while count < paths.len() && equal(key, &paths[count][depth], process)? {
            count += 1;
        }
        if first.len() == depth + 1 {
            doomed.push(key)?;
        } else if let mut child = take_out(target, &first[depth..=depth], process)?
            && !child.is_null()
        {
            delete_below(&mut child, &paths[..count], depth + 1, process)?;
            set(target, &first[depth..=depth], take(&mut child), process)?;
        }
        paths = &paths[count..];
    }
    if doomed.is_empty() { Ok(()) } else { delete_keys(target, &doomed, process) }
}

fn delete_keys(target: &mut Value, keys: &[&Value], process: &Process) -> Result<()> {
    match target {
        Value::Null => {}
        Value::Object(object) => {
            for key in keys {
                let wrong = || Error::new(format!("Cannot delete {} field of object", key.kind()));
                Object::own(object, process)?.remove(key.bytes().ok_or_else(wrong)?)?;
            }
        }
        Value::Array(array) => {
            let mut kept = Counted::collect(array.iter().map(|_| true))?;
            for key in keys {
                let doomed = match (key, key.number()) {
                    (_, Some(index)) => position(index, kept.len()).map_or(0..0, |position| position..position + 1),
                    (Value::Object(slice), _) => span(slice, kept.len())?,
                    _ => return Err(Error::new(format!("Cannot delete {} element of array", key.kind()))),
                };
                process.tick(doomed.len() / 64)?;
                kept.get_mut(doomed).unwrap_or_default().fill(false);
            }
            process.tick(kept.len())?;
            let mut kept = kept.iter();
            Array::own(array, process)?.retain(|_| kept.next() == Some(&true));
        }
        _ => return Err(Error::new(format!("Cannot delete fields from {}", target.kind()))),
    }
    Ok(())
}
