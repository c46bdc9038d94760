//! Joining, splitting, formatting and searching text.

use std::rc::Rc;

use bstr::ByteSlice;
use tellin_kernel::memory::{Buffer, Charge, Counted, Text};
use tellin_text::regex::{Captures, MatchError, Options, Regex, Syntax};

use super::Call;
use super::collections::characters;
use crate::diagnostic::{Failure, Result};
use crate::value::Value;

const CACHED_REGEXES: usize = 8;

/// The patterns that were last compiled.
#[derive(Default)]
pub struct Regexes(Vec<(Text, Rc<Regex>, Charge)>);

pub fn join(call: &mut Call) -> Result<Value> {
    let (list, separator, mut text) = (call.list(0)?, call.text(1)?, Buffer::new());
    for (index, item) in list.items.iter().enumerate() {
        text.extend(if index > 0 { &separator } else { b"" })?;
        text.extend(&call.as_text(item)?)?;
    }
    call.process().tick(text.len() / 64)?;
    Ok(text.into())
}

/// As in ilo 0.8.2, an empty separator is also found at each end.
pub fn split(call: &mut Call) -> Result<Value> {
    let (text, separator) = (call.text(0)?, call.text(1)?);
    let piece = |piece| call.process().tick(1).map_err(Failure::from).and_then(|()| Value::text(piece));
    if separator.is_empty() {
        return Value::try_list([&b""[..]].into_iter().chain(characters(&text)).chain([&b""[..]]).map(piece));
    }
    Value::try_list(text.split_str(&separator).map(piece))
}

/// A `{}` for which there is no value stays.
pub fn format(call: &mut Call) -> Result<Value> {
    let (template, mut text) = (call.text(0)?, Buffer::new());
    for (index, piece) in template.splitn_str(call.values.len(), "{}").enumerate() {
        if index > 0 {
            call.values[index].show(&mut text, call.process())?;
        }
        text.extend(piece)?;
    }
    Ok(text.into())
}

fn compiled(call: &mut Call, pattern: Text) -> Result<Rc<Regex>> {
    if let Some((_, regex, _)) = call.machine.regexes.0.iter().find(|known| known.0 == pattern) {
        return Ok(regex.clone());
    }
    let regex = Regex::new(&pattern, Options { syntax: Syntax::Rust, utf8: true, ..Options::default() });
    let regex = Rc::new(regex.map_err(|error| call.refuse(format_args!("bad pattern: {error}")))?);
    call.process().tick(256 + regex.size() / 8)?;
    let cache = &mut call.machine.regexes.0;
    cache.truncate(CACHED_REGEXES - 1);
    cache.insert(0, (pattern, regex.clone(), Charge::new(regex.size())?));
    Ok(regex)
}

/// Every match; or, if the pattern has groups, those of the first match that took part.
pub fn matches(call: &mut Call) -> Result<Value> {
    let (regex, text) = (compiled(call, call.text(0)?)?, call.text(1)?);
    let fuel = &|units| call.process().tick(units).is_ok();
    let failure = |error| match error {
        MatchError::Stopped => Failure::Stopped,
        MatchError::TooComplex => call.refuse("the pattern backtracks too much"),
    };
    if regex.group_count() > 0 {
        let mut captures = Captures::default();
        let count =
            if regex.captures_at(&text, 0, &mut captures, fuel).map_err(failure)? { regex.group_count() } else { 0 };
        return Value::try_list(
            (1..=count).filter_map(|group| captures.get(group)).map(|span| Value::text(&text[span])),
        );
    }
    let (mut found, mut from, mut last_end) = (Counted::new(), Some(0), None);
    while let Some(span) = from.map(|from| regex.find_at(&text, from, fuel)).transpose().map_err(failure)?.flatten() {
        call.process().tick(4)?;
        let step = if span.is_empty() { characters(&text[span.end..]).next().map(<[u8]>::len) } else { Some(0) };
        from = step.map(|step| span.end + step);
        if last_end.replace(span.end) != Some(span.end) {
            found.push(Value::text(&text[span])?)?;
        }
    }
    Ok(found.into())
}
