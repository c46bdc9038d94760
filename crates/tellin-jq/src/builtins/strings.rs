//! The builtins for strings, and the conversions to and from them.

use super::{Context, Table, text_or};
use crate::value::{Array, Operator, number, split};
use crate::{Error, Result, Value, json};
use tellin_kernel::Process;
use tellin_kernel::memory::Buffer;

const NOT_EXPLODED: &str = "explode input must be a string";
const NOT_TRIMMED: &str = "trim input must be a string";

pub(super) const TABLE: Table = &[
    ("tostring", 0, |context, input, _| input.to_text(context.process).map(Value::String)),
    ("tojson", 0, |context, input, _| input.to_json(context.process)),
    ("fromjson", 0, |context, input, _| {
        json::parse(input.bytes().ok_or_else(|| Error::about(&input, "only strings can be parsed"))?, context.process)
    }),
    ("tonumber", 0, |context, input, _| {
        context.process.tick(input.weight())?;
        let number = input.number().map_or_else(|| input.bytes().and_then(number::parse), |_| Some(input.clone()));
        number.ok_or_else(|| Error::about(&input, "cannot be parsed as a number"))
    }),
    ("toboolean", 0, |_, input, _| match input.bytes() {
        Some(word @ (b"true" | b"false")) => Ok((word == b"true").into()),
        _ if matches!(input, Value::Boolean(_)) => Ok(input),
        _ => Err(Error::about(&input, "cannot be parsed as a boolean")),
    }),
    ("utf8bytelength", 0, |_, input, _| {
        Ok(input.bytes().ok_or_else(|| Error::about(&input, "only strings have UTF-8 byte length"))?.len().into())
    }),
    ("startswith", 1, |context, input, part| Ok(without_edge(context, &input, &part[0], true)?.is_some().into())),
    ("endswith", 1, |context, input, part| Ok(without_edge(context, &input, &part[0], false)?.is_some().into())),
    ("ltrimstr", 1, |context, input, part| strip(context, &input, &part[0], true)),
    ("rtrimstr", 1, |context, input, part| strip(context, &input, &part[0], false)),
    ("trim", 0, |context, input, _| Ok(context.text(&input, NOT_TRIMMED)?.trim().into())),
    ("ltrim", 0, |context, input, _| Ok(context.text(&input, NOT_TRIMMED)?.trim_start().into())),
    ("rtrim", 0, |context, input, _| Ok(context.text(&input, NOT_TRIMMED)?.trim_end().into())),
    ("ascii_downcase", 0, |context, input, _| change_case(context, &input, <[u8]>::make_ascii_lowercase)),
    ("ascii_upcase", 0, |context, input, _| change_case(context, &input, <[u8]>::make_ascii_uppercase)),
    ("explode", 0, |context, input, _| {
        Value::array(context.text(&input, NOT_EXPLODED)?.chars().map(|character| (character as usize).into()))
    }),
    ("implode", 0, implode),
    ("split", 1, |context, input, separator| {
        let text = |value| text_or(value, "split input and separator must be strings");
        split(text(&input)?, text(&separator[0])?, context.process)
    }),
    ("join", 1, join),
];

pub(super) fn count_characters(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte & 0xc0 != 0x80).count()
}

fn without_edge<'a>(context: &Context, input: &'a Value, part: &Value, at_start: bool) -> Result<Option<&'a [u8]>> {
    let problem = if at_start { "startswith() requires string inputs" } else { "endswith() requires string inputs" };
    let (text, part) = (text_or(input, problem)?, text_or(part, problem)?);
    context.process.tick(part.len() / 64)?;
    Ok(if at_start { text.strip_prefix(part) } else { text.strip_suffix(part) })
}

fn strip(context: &Context, input: &Value, part: &Value, at_start: bool) -> Result {
    context.process.tick(input.weight())?;
    without_edge(context, input, part, at_start)?.map_or_else(|| Ok(input.clone()), Value::valid_text)
}

fn change_case(context: &Context, input: &Value, change: fn(&mut [u8])) -> Result {
    let mut text = Buffer::from_slice(context.text(input, NOT_EXPLODED)?.as_bytes())?;
    change(&mut text);
    Ok(text.into())
}

fn implode(context: &mut Context, input: Value, _: &[Value]) -> Result {
    context.process.tick(input.weight())?;
    let mut text = Buffer::new();
    for item in input.items().ok_or_else(|| Error::new("implode input must be an array"))? {
        let code = item.number().filter(|code| !code.is_nan());
        let code =
            code.ok_or_else(|| Error::about(item, "can't be imploded, unicode codepoint needs to be numeric"))?;
        let character = u32::try_from(code as i64).ok().and_then(char::from_u32).unwrap_or('\u{fffd}');
        text.extend(character.encode_utf8(&mut [0; 4]).as_bytes())?;
    }
    Ok(text.into())
}

fn join(context: &mut Context, input: Value, separator: &[Value]) -> Result {
    let (process, mut joined) = (context.process, Value::from(""));
    for (index, item) in input.children()?.enumerate() {
        process.tick(2)?;
        if index > 0 {
            joined = Operator::Add.apply(joined, &separator[0], process)?;
        }
        joined = match item {
            Value::Boolean(_) | Value::Number(_) | Value::Literal(_) => {
                Operator::Add.apply(joined, &item.to_json(process)?, process)?
            }
            _ => Operator::Add.apply(joined, item, process)?,
        };
    }
    Ok(joined)
}

/// Where `part` starts, in characters, overlaps included.
pub(super) fn occurrences(text: &[u8], part: &[u8], process: &Process) -> Result {
    let (finder, mut found) = (memchr::memmem::Finder::new(part), Array::new());
    let (mut from, mut counted, mut characters) = (0, 0, 0);
    process.tick(text.len() / 64 + part.len() / 16)?;
    while let Some(distance) = finder.find(&text[from..]).filter(|_| !part.is_empty()) {
        process.tick(1 + part.len() / 64)?;
        characters += count_characters(&text[counted..from + distance]);
        found.push(characters.into())?;
        (counted, from) = (from + distance, from + distance + 1);
    }
    Ok(found.into())
}
