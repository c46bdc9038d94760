//! JSON, by way of jq's reader and writer.

use std::rc::Rc;

use bstr::ByteSlice;
use tellin_jq::value::{Array, Object};
use tellin_jq::{Value as Json, json};
use tellin_kernel::memory::{Buffer, Text};
use tellin_kernel::{Limit, Process};

use super::Call;
use crate::diagnostic::{Failure, Result};
use crate::types::Type;
use crate::value::{Table, Value};
use crate::verify::Fields;

/// The writer would cut short what nests deeper.
const DEEPEST: usize = 9_000;

/// The inner error says what is wrong with the text.
pub fn parse(text: &[u8], process: &Process) -> Result<Result<Json, String>> {
    match json::parse(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text), process) {
        Ok(json) => Ok(Ok(json)),
        Err(tellin_jq::Error::Thrown(message)) => {
            let message = message.bytes().unwrap_or_default();
            let problem = message.split_once_str(" (while parsing").map_or(message, |(problem, _)| problem);
            Ok(Err(format!("invalid JSON: {}", problem.as_bstr())))
        }
        Err(_) => Err(Failure::Stopped),
    }
}

/// Gives a result.
pub fn read(text: &[u8], process: &Process) -> Result<Value> {
    parse(text, process)?
        .map_or_else(|problem| Ok(Value::failed(problem)), |json| import(&json, process).map(Value::ok))
}

fn import(json: &Json, process: &Process) -> Result<Value> {
    process.tick(2)?;
    process.check_stack()?;
    Ok(match json {
        Json::Null => Value::NIL,
        Json::Boolean(truth) => Value::Bool(*truth),
        Json::Number(number) => Value::Number(*number),
        Json::Literal(literal) => Value::Number(literal.value),
        Json::String(text) => Value::Text(text.share()),
        Json::Array(items) => Value::try_list(items.iter().map(|item| import(item, process)))?,
        Json::Object(object) => {
            let mut record = Table::new("json".into());
            object.iter().try_for_each(|(key, value)| record.insert(key.share(), import(value, process)?))?;
            Value::Record(Rc::new(record))
        }
    })
}

/// Reads JSON that comes from outside as a value of a declared type. The inner error says what does not fit.
pub fn conform(json: &Json, kind: &Type, fields: &[Fields], process: &Process) -> Result<Result<Value, String>> {
    let mut problem = None;
    let value = fit(json, kind, fields, process, &mut problem)?;
    Ok(problem.map_or(Ok(value), Err))
}

fn fit(json: &Json, kind: &Type, fields: &[Fields], process: &Process, problem: &mut Option<String>) -> Result<Value> {
    process.tick(2)?;
    process.check_stack()?;
    Ok(match (kind, json) {
        (Type::Any, _)
        | (Type::Nil | Type::Optional(_), Json::Null)
        | (Type::Bool, Json::Boolean(_))
        | (Type::Number, Json::Number(_) | Json::Literal(_))
        | (Type::Text, Json::String(_)) => import(json, process)?,
        (Type::Sum(variants), Json::String(text)) if variants.iter().any(|variant| *text == **variant) => {
            import(json, process)?
        }
        (Type::Optional(inner), _) => fit(json, inner, fields, process, problem)?,
        (Type::List(item), Json::Array(items)) => {
            Value::try_list(items.iter().map(|json| fit(json, item, fields, process, problem)))?
        }
        (Type::Map(inner), Json::Object(object)) => {
            let mut map = Table::new(Text::EMPTY);
            object
                .iter()
                .try_for_each(|(key, json)| map.insert(key.share(), fit(json, inner, fields, process, problem)?))?;
            Value::Map(Rc::new(map))
        }
        (Type::Record(number, name), Json::Object(object)) => {
            let mut record = Table::new((**name).into());
            for (field, kind) in fields[*number].iter() {
                let was_sound = problem.is_none();
                let value = fit(object.get(field.as_bytes()).unwrap_or(&Json::Null), kind, fields, process, problem)?;
                problem.iter_mut().filter(|_| was_sound).for_each(|text| text.push_str(&format!(", in '{field}'")));
                record.insert((**field).into(), value)?;
            }
            Value::Record(Rc::new(record))
        }
        (Type::Result(parts), Json::Object(object)) if let Some(json) = object.get(b"ok") => {
            Value::ok(fit(json, &parts[0], fields, process, problem)?)
        }
        (Type::Result(parts), Json::Object(object)) if let Some(json) = object.get(b"err") => {
            Value::err(fit(json, &parts[1], fields, process, problem)?)
        }
        _ => {
            problem.get_or_insert_with(|| format!("expected {kind}, but found {}", json.kind()));
            Value::NIL
        }
    })
}

/// With `tags`, a result is `{"ok":…}` or `{"err":…}`; without, it is only what it holds.
fn export(value: &Value, tags: bool, depth: usize, process: &Process) -> Result<Json> {
    process.tick(2 + value.weight())?;
    process.check_stack()?;
    if depth > DEEPEST {
        return Err(process.exceed(Limit::Nesting).into());
    }
    let inner = |value| export(value, tags, depth + 1, process);
    let text = |bytes: &[u8]| Json::text(bytes).map_err(|_| Failure::Stopped);
    Ok(match value {
        Value::Bool(truth) => Json::Boolean(*truth),
        Value::Number(number) if number.is_finite() => Json::Number(number + 0.0),
        Value::Nil(_) | Value::Number(_) => Json::Null,
        Value::Text(bytes) => text(bytes)?,
        Value::List(list) => {
            let mut array = Array::new();
            list.items.iter().try_for_each(|item| -> Result<()> { Ok(array.push(inner(item)?)?) })?;
            array.into()
        }
        Value::Map(table) | Value::Record(table) => {
            let mut object = Object::new();
            for (key, value) in table.entries() {
                process.tick(key.len() / 16)?;
                object.insert(Text::new(key.to_str_lossy().as_bytes()), inner(value)?)?;
            }
            object.into()
        }
        Value::Ok(held) | Value::Err(held) if tags => {
            let tag = if matches!(value, Value::Ok(_)) { "ok" } else { "err" };
            Json::object([(tag, inner(&held.value)?)]).map_err(|_| Failure::Stopped)?
        }
        Value::Ok(held) | Value::Err(held) => inner(&held.value)?,
        Value::Function(..) | Value::Builtin(_) => text(&value.shown(process)?)?,
    })
}

fn spell(json: &Json, indent: Option<&[u8]>, process: &Process) -> Result<Buffer> {
    let (mut text, style) = (Buffer::new(), json::Style { indent, sort_keys: true, ..json::Style::default() });
    json::write(json, &style, process, &mut |bytes| text.extend(bytes))?;
    Ok(text)
}

pub fn write(value: &Value, indent: Option<&[u8]>, process: &Process) -> Result<Buffer> {
    spell(&export(value, false, 0, process)?, indent, process)
}

/// For other programs to read, so results keep their tags.
pub fn line(value: &Value, process: &Process) -> Result<Vec<u8>> {
    let mut text = spell(&export(value, true, 0, process)?, None, process)?;
    text.push(b'\n')?;
    Ok(text.into_vec())
}

pub fn path(call: &mut Call) -> Result<Value> {
    let (whole, path) = match parse(&call.text(0)?, call.process())? {
        Ok(whole) => (whole, call.text(1)?),
        Err(problem) => return Ok(Value::failed(problem)),
    };
    let found = path.split_str(".").try_fold(&whole, |json, key| {
        let item = |items: &'_ [Json]| key.to_str().ok()?.parse().ok().filter(|index: &usize| *index < items.len());
        match json {
            Json::Object(object) => object.get(key).ok_or(key),
            Json::Array(items) => item(items).map(|index| &items[index]).ok_or(key),
            _ => Err(key),
        }
    });
    Ok(match found {
        Ok(Json::String(text)) => Value::ok(Value::Text(text.share())),
        Ok(other) => Value::ok(spell(other, None, call.process())?.into()),
        Err(key) => Value::failed(format!("key not found: {}", key.as_bstr())),
    })
}
