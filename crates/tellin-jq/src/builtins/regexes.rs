//! Regexes, with Oniguruma's flags, on the Perl syntax of `tellin-text`.

use super::strings::count_characters;
use super::{Context, Table};
use crate::value::{Array, Object, Operator, path};
use crate::{Error, Result, Value};
use bstr::ByteSlice;
use std::ops::Range;
use tellin_kernel::memory::{Charge, Text};
use tellin_kernel::{Limit, Process};
use tellin_text::regex::{self, Captures, MatchError, Options, Regex, Syntax};

const MOST_KEPT: usize = 32;

pub(super) const TABLE: Table = &[
    ("test", 2, |context, input, arguments| {
        let process = context.process;
        let (text, compiled) = context.regexes.prepare(&input, arguments, process)?;
        let mut found = false;
        if compiled.skips_empty {
            compiled.each_match(text, process, |_, _| {
                found = true;
                Ok(())
            })?;
            return Ok(found.into());
        }
        Ok(compiled.regex.is_match(text, &|fuel| process.tick(fuel).is_ok())?.into())
    }),
    ("_matches", 2, matches),
    ("_cut", 2, cut),
    ("_splice", 2, splice),
    ("_regex_and_flags", 1, |_, _, arguments| match &arguments[0] {
        Value::String(_) => Value::array([arguments[0].clone()]),
        Value::Array(array) if !array.is_empty() => Ok(arguments[0].clone()),
        other => Err(Error::new(format!("{} not a string or array", other.kind()))),
    }),
    ("_named_groups", 0, |context, input, _| {
        let field = |value: &Value, name: &str| path::index(value, &name.into(), context.process);
        let mut named = Object::new();
        for group in field(&input, "captures")?.children()? {
            if let Value::String(name) = field(group, "name")? {
                named.insert(name, field(group, "string")?)?;
            }
        }
        Ok(named.into())
    }),
];

impl From<MatchError> for Error {
    fn from(error: MatchError) -> Error {
        match error {
            MatchError::Stopped => Error::Stopped,
            MatchError::TooComplex => Error::new("Regex failure: match-stack limit over"),
        }
    }
}

struct Compiled {
    source: (Text, Text),
    regex: Regex,
    /// The name of each group, or null.
    names: Vec<Value>,
    is_global: bool,
    skips_empty: bool,
    charge: Charge,
}

/// The regexes compiled most lately.
#[derive(Default)]
pub(crate) struct Regexes(Vec<Compiled>);

impl Regexes {
    /// The subject, and the regex for a pattern and its flags.
    fn prepare<'v>(
        &mut self,
        input: &'v Value,
        arguments: &[Value],
        process: &Process,
    ) -> Result<(&'v [u8], &Compiled)> {
        let text = input.bytes().ok_or_else(|| Error::about(input, "cannot be matched, as it is not a string"))?;
        let source = match arguments {
            [Value::String(pattern), Value::String(flags)] => (pattern.clone(), flags.clone()),
            [Value::String(pattern), Value::Null] => (pattern.clone(), Text::EMPTY),
            _ => return Err(Error::about(&arguments[usize::from(arguments[0].bytes().is_some())], "is not a string")),
        };
        process.tick(4 + source.0.len() / 64)?;
        let known = self.0.iter().position(|compiled| compiled.source == source);
        if known.is_none() {
            self.0.truncate(MOST_KEPT - 1);
            self.0.insert(0, Compiled::new(source, process)?);
        }
        let compiled = &mut self.0[known.unwrap_or(0)];
        compiled.charge.set(compiled.regex.size())?;
        Ok((text, compiled))
    }
}

/// Oniguruma's words for a mistake that is given in PCRE's.
fn reword(problem: &'static str, pattern: &[u8]) -> &'static str {
    let wordings = [
        ("missing closing parenthesis", "end pattern with unmatched parenthesis"),
        ("unmatched closing parenthesis", "unmatched close parenthesis"),
        (
            "missing terminating ]",
            if pattern.ends_with(b"[]") { "empty char-class" } else { "premature end of char-class" },
        ),
        ("quantifier does not follow", "target of repeat operator is not specified"),
        ("range out of order", "empty range in char class"),
        ("\\ at end", "end pattern at escape"),
        ("reference to non-existent", "invalid backref number/name"),
        ("lookbehind", "invalid pattern in look-behind"),
    ];
    wordings.into_iter().find(|wording| problem.contains(wording.0)).map_or(problem, |wording| wording.1)
}

impl Compiled {
    fn new(source: (Text, Text), process: &Process) -> Result<Compiled> {
        let (pattern, flags) = &source;
        let has = |flag| flags.contains(&flag);
        if flags.iter().any(|flag| !b"gixnspl".contains(flag)) {
            return Err(Error::new(format!("{} is not a valid modifier string", flags.as_bstr())));
        } else if has(b'l') {
            return Err(Error::Unsupported("the regex flag l"));
        }
        process.tick(64 + pattern.len() * 8)?;
        let prefix = |flag, text: &'static str| if has(flag) { text.as_bytes() } else { b"" };
        let whole = [prefix(b'x', "(?x)"), prefix(b'p', "(?s)"), pattern].concat();
        let options = Options { syntax: Syntax::Oniguruma, ignore_case: has(b'i'), utf8: true, ..Options::default() };
        let regex = Regex::new(&whole, options).map_err(|error| match error {
            regex::Error::Syntax(problem) => Error::new(format!("Regex failure: {}", reword(problem, pattern))),
            regex::Error::Unsupported(what) => Error::Unsupported(what),
            regex::Error::TooBig => Error::Unsupported("a regex of this size"),
            regex::Error::TooDeep => process.exceed(Limit::Nesting).into(),
        })?;
        let mut names = vec![Value::Null; regex.group_count()];
        for piece in pattern.split(|byte| b"<'".contains(byte)).skip(1) {
            let name = piece.split_str(">").next().unwrap_or_default();
            if let Some(group) = regex.group_named(name) {
                names[group - 1] = Value::text(name)?;
            }
        }
        Ok(Compiled { regex, names, is_global: has(b'g'), skips_empty: has(b'n'), source, charge: Charge::default() })
    }

    fn each_match(
        &self,
        text: &[u8],
        process: &Process,
        mut visit: impl FnMut(Range<usize>, &Captures) -> Result<()>,
    ) -> Result<()> {
        let (mut from, mut captures) = (0, Captures::default());
        while from <= text.len()
            && self.regex.captures_at(text, from, &mut captures, &|fuel| process.tick(fuel).is_ok())?
        {
            let span = captures.get(0).unwrap_or_default();
            process.tick(8 + self.names.len() * (8 + span.len() / 64))?;
            from = span.end + if span.is_empty() { bstr::decode_utf8(&text[span.end..]).1.max(1) } else { 0 };
            if !(span.is_empty() && self.skips_empty) {
                visit(span, &captures)?;
                if !self.is_global {
                    break;
                }
            }
        }
        Ok(())
    }
}

fn matches(context: &mut Context, input: Value, arguments: &[Value]) -> Result {
    let (text, compiled) = context.regexes.prepare(&input, arguments, context.process)?;
    let (mut found, mut counted, mut characters) = (Array::new(), 0, 0);
    let mut describe = |span: Range<usize>, last: (&str, Value)| {
        characters += count_characters(&text[counted..span.start.max(counted)]);
        characters -= count_characters(&text[span.start.min(counted)..counted]);
        counted = span.start;
        let length = ("length", count_characters(&text[span.clone()]).into());
        let (offset, string) = (("offset", characters.into()), ("string", Value::text(&text[span.clone()])?));
        Value::object(if span.is_empty() && last.0 == "name" {
            [offset, string, length, last]
        } else {
            [offset, length, string, last]
        })
    };
    compiled.each_match(text, context.process, |span, captures| {
        let groups =
            compiled.names.iter().zip(1..).map(|(name, group)| match (captures.get(group), ("name", name.clone())) {
                (Some(span), name) => describe(span, name),
                (None, name) => {
                    Value::object([("offset", (-1.0).into()), ("string", Value::Null), ("length", 0.0.into()), name])
                }
            });
        let groups = Value::try_array(groups)?;
        Ok(found.push(describe(span, ("captures", groups))?)?)
    })?;
    Ok(found.into())
}

/// The text around the matches, and the named groups of each match.
fn cut(context: &mut Context, input: Value, arguments: &[Value]) -> Result {
    let (text, compiled) = context.regexes.prepare(&input, arguments, context.process)?;
    let (mut gaps, mut groups, mut done) = (Array::new(), Array::new(), 0);
    compiled.each_match(text, context.process, |span, captures| {
        gaps.push(Value::text(&text[done..span.start.max(done)])?)?;
        done = span.end;
        let mut named = Object::new();
        for (name, group) in compiled.names.iter().zip(1..) {
            if let Value::String(name) = name {
                named.insert(
                    name.clone(),
                    captures.get(group).map_or(Ok(Value::Null), |span| Value::text(&text[span]))?,
                )?;
            }
        }
        Ok(groups.push(named.into())?)
    })?;
    gaps.push(Value::text(&text[done..])?)?;
    Value::array([gaps.into(), groups.into()])
}

/// The results of `sub`: the nth takes the nth replacement of each match.
fn splice(context: &mut Context, input: Value, arguments: &[Value]) -> Result {
    let add = |left, right: &Value| Operator::Add.apply(left, right, context.process);
    let (gaps, mut results) = (arguments[0].items().unwrap_or_default(), Array::new());
    for (gap, replacements) in gaps.iter().zip(arguments[1].children()?) {
        for (index, replacement) in replacements.children()?.enumerate() {
            context.process.tick(4)?;
            if index == results.len() {
                results.push(Value::Null)?;
            }
            results[index] = add(std::mem::take(&mut results[index]), &add(gap.clone(), replacement)?)?;
        }
    }
    match gaps.last() {
        Some(last) if !results.is_empty() => Value::try_array(results.drain_from(0).map(|result| add(result, last))),
        _ => Value::array([input]),
    }
}
