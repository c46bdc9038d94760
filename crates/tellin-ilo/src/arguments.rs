//! From a word of the command line to a value, by the type of the parameter that gets it.

use bstr::ByteSlice;
use tellin_kernel::Process;

use crate::builtins::json;
use crate::diagnostic::{Result, fault};
use crate::syntax::tree::{Function, Typed};
use crate::types::Type;
use crate::value::Value;
use crate::verify::Fields;

pub fn values(function: &Function, words: &[&[u8]], fields: &[Fields], process: &Process) -> Result<Vec<Value>> {
    let Function { name, parameters, .. } = function;
    if parameters.len() != words.len() {
        let (wanted, given) = (parameters.len(), words.len());
        let usage = String::from_iter(parameters.iter().map(|Typed { name, kind }| format!(" {}:{kind}", name.text)));
        let error = match &*name.text {
            "" => fault("R004", "the main program takes no arguments").suggest("name a function to give them to"),
            name => fault("R004", format!("'{name}' was given {given} arguments, and takes {wanted}"))
                .suggest(format!("it is `{name}{usage}`")),
        };
        return Err(error.at(name.span).into());
    }
    let one = |(Typed { name, kind }, word): (&Typed, &&[u8])| {
        let error = || {
            fault("R004", format!("'{}' must be {kind}, but the argument is '{:.80}'", name.text, word.to_str_lossy()))
        };
        value(word, kind, fields, process)?.ok_or_else(|| error().at(name.span).into())
    };
    parameters.iter().zip(words).map(one).collect()
}

fn value(word: &[u8], kind: &Type, fields: &[Fields], process: &Process) -> Result<Option<Value>> {
    process.tick(1 + word.len() / 16)?;
    let _depth = process.descend()?;
    let kind = if *kind == Type::Nil { &Type::Any } else { kind };
    let number = || word.to_str().ok()?.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Number);
    let inside = word.strip_prefix(b"[").and_then(|rest| rest.strip_suffix(b"]"));
    Ok(match (kind, word) {
        (Type::Text, _) => Some(Value::text(word)?),
        (Type::Sum(variants), _) => {
            variants.iter().find(|variant| variant.as_bytes() == word).map(|word| (**word).into())
        }
        (Type::Bool | Type::Any, b"true" | b"false") => Some(Value::Bool(word == b"true")),
        (Type::Optional(_) | Type::Any, b"nil") => Some(Value::NIL),
        (Type::Optional(inner), _) => value(word, inner, fields, process)?,
        (Type::Number, _) => number(),
        (Type::List(item), _) => list(inside.unwrap_or(word), item, fields, process)?,
        (Type::Any, _) if inside.is_some() || items(word).nth(1).is_some() => {
            list(inside.unwrap_or(word), kind, fields, process)?
        }
        (Type::Any, _) => Some(number().map_or_else(|| Value::text(word), Ok)?),
        _ => match json::parse(word, process)? {
            Ok(json) => json::conform(&json, kind, fields, process)?.ok(),
            Err(_) => None,
        },
    })
}

fn list(text: &[u8], item: &Type, fields: &[Fields], process: &Process) -> Result<Option<Value>> {
    let mut is_sound = true;
    let list = Value::try_list(items(text).filter(|_| !text.trim_ascii().is_empty()).map(|word| {
        Ok(value(word.trim_ascii(), item, fields, process)?.unwrap_or_else(|| {
            is_sound = false;
            Value::NIL
        }))
    }))?;
    Ok(is_sound.then_some(list))
}

/// Splits at the commas that are outside brackets and quotes.
fn items(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0usize, false, false);
    text.split(move |byte| {
        match byte {
            _ if std::mem::take(&mut is_escaped) => {}
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => is_escaped = *byte == b'\\',
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => return *byte == b',' && depth == 0,
        }
        false
    })
}
