//! `zstyle`. An entry's key is its style and its pattern, and its value the words, each after its length.

use bstr::ByteSlice;
use tellin_kernel::memory::Counted;

use crate::builtins::Outcome;
use crate::machine::{Origin, Shell};
use crate::value::{Value, decimal};
use crate::variables::Slot;

const TRUE: [&str; 4] = ["true", "yes", "on", "1"];

struct Entry {
    style: Value,
    pattern: Value,
    /// `-e`: the words are a script that sets `reply`.
    is_script: bool,
    words: Value,
}

impl Entry {
    fn key(&self) -> Vec<u8> {
        text!(self.style, "\0", self.pattern)
    }

    fn words(&self) -> impl Iterator<Item = Value> {
        let mut rest = &self.words[..];
        std::iter::from_fn(move || {
            let (length, after) = rest.split_once_str(":")?;
            rest = after;
            rest.split_off(..usize::try_from(decimal(length)?).ok()?).map(Value::new)
        })
    }

    /// More components win, and then plain strings over patterns, and those over a lone `*`.
    fn weight(&self) -> (usize, usize) {
        let each = |part: &[u8]| {
            if part == b"*" { 0 } else { 2 - usize::from(part.iter().any(|byte| b"(|*[<?#^".contains(byte))) }
        };
        self.pattern.split_str(":").fold((0, 0), |(count, sum), part| (count + 1, sum + each(part)))
    }
}

/// By style, and the most specific first.
fn entries(shell: &Shell<'_>, style: Option<&Value>) -> Outcome<Vec<Entry>> {
    let all = shell.table(Slot::ZSH_STYLES).into_iter().flat_map(|table| table.oldest_first());
    shell.process.tick(shell.table(Slot::ZSH_STYLES).map_or(0, |table| table.len()))?;
    let mut entries: Vec<Entry> = all
        .filter_map(|(key, value)| {
            let (name, pattern) =
                key.split_once_str("\0").filter(|(name, _)| style.is_none_or(|style| **style == **name))?;
            Some(Entry {
                style: Value::new(name),
                pattern: Value::new(pattern),
                is_script: *value.first()? == b'e',
                words: value.slice(1..value.len()),
            })
        })
        .collect();
    entries.sort_by_cached_key(|entry| (entry.style.clone(), std::cmp::Reverse(entry.weight())));
    Ok(entries)
}

fn look_up(shell: &mut Shell<'_>, context: &Value, style: &Value) -> Outcome<Option<Counted<Value>>> {
    for entry in entries(shell, Some(style))? {
        if !shell.is_match(&entry.pattern, context)? {
            continue;
        }
        let words = Counted::collect(entry.words())?;
        if !entry.is_script {
            return Ok(Some(words));
        }
        let reply = shell.slot(b"reply")?;
        shell.remove_variable(reply)?;
        shell.evaluate_source(&shell.joined(words.iter(), b" ")?, Origin::Eval)?;
        let found = shell.variables.get(reply).is_set().then(|| shell.list_of(reply)).transpose()?;
        return Ok(shell.remove_variable(reply).map(|()| found)?);
    }
    Ok(None)
}

fn define(shell: &mut Shell<'_>, words: &[Value], is_script: bool) -> Outcome {
    let [pattern, style, words @ ..] = words else { return Err(shell.failure("not enough arguments")) };
    shell
        .compile_glob(pattern, shell.pattern_options())?
        .ok_or_else(|| shell.failure(text!("invalid pattern: ", pattern)))?;
    let mut value = Value::from(if is_script { "e" } else { "-" });
    words.iter().try_for_each(|word| value.append(&text!(Value::number(word.len()), ":", word)))?;
    *shell.table_mut(Slot::ZSH_STYLES)?.entry(text!(style, "\0", pattern).into())? = value;
    Ok(0)
}

fn list(shell: &mut Shell<'_>, as_commands: bool, filter: &[Value]) -> Outcome {
    let mut last = None;
    for entry in entries(shell, filter.get(1))? {
        if !filter.first().map_or(Ok(true), |pattern| shell.is_match(pattern, &entry.pattern))? {
            continue;
        }
        let start = match (as_commands, last.replace(entry.style.clone())) {
            (true, _) => text!(
                "zstyle ",
                if entry.is_script { "-e " } else { "" },
                shell.readable(&entry.pattern),
                " ",
                shell.readable(&entry.style)
            ),
            (_, last) => {
                let title = if last.as_ref() == Some(&entry.style) { Vec::new() } else { text!(entry.style, "\n") };
                text!(title, if entry.is_script { "(eval)  " } else { "        " }, entry.pattern)
            }
        };
        shell.print(&text!(
            start,
            entry.words().flat_map(|word| text!(" ", shell.readable(&word))).collect::<Vec<u8>>(),
            "\n"
        ))?;
    }
    Ok(0)
}

pub fn zstyle(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let (letter, rest) = match words.split_first().map(|(first, rest)| (&**first, rest)) {
        None => return list(shell, false, &[]),
        Some(([b'-', letter], rest)) => (*letter, rest),
        Some((b"-", rest)) => (b'-', rest),
        Some(_) => (b'-', words),
    };
    match (letter, rest) {
        (b'-' | b'e', _) => define(shell, rest, letter == b'e'),
        (b'L', _) => list(shell, true, rest),
        (b'd', _) => {
            let is_chosen = |entry: &Entry| {
                rest.split_first().is_none_or(|(pattern, styles)| {
                    *pattern == entry.pattern && (styles.is_empty() || styles.contains(&entry.style))
                })
            };
            for entry in entries(shell, None)?.into_iter().filter(is_chosen) {
                shell.table_mut(Slot::ZSH_STYLES)?.remove(&entry.key());
            }
            Ok(0)
        }
        (b'g', [name, filter @ ..]) => {
            let chosen: Vec<_> = entries(shell, filter.get(1))?
                .into_iter()
                .filter(|entry| filter.first().is_none_or(|pattern| *pattern == entry.pattern))
                .collect();
            let mut values = Counted::new();
            for entry in &chosen {
                match filter {
                    [] => values.extend((!values.contains(&entry.pattern)).then(|| entry.pattern.clone()))?,
                    [_] => values.push(entry.style.clone())?,
                    _ => values.extend(entry.words())?,
                }
            }
            Ok(shell.set_array(shell.identifier(name)?, values, false).map(|()| chosen.is_empty().into())?)
        }
        (b's' | b'b' | b'a' | b'm', [context, style, _, ..]) | (b't' | b'T', [context, style, ..]) => {
            let found = look_up(shell, context, style)?;
            answer(shell, letter, found, &rest[2..])
        }
        (b'g' | b's' | b'b' | b'a' | b'm' | b't' | b'T', _) => Err(shell.failure("not enough arguments")),
        _ => Err(shell.failure(text!("invalid option: ", words[0]))),
    }
}

fn answer(shell: &mut Shell<'_>, letter: u8, found: Option<Counted<Value>>, operands: &[Value]) -> Outcome {
    let is_defined = found.is_some();
    let words = found.unwrap_or_default();
    let is_true = words.first().is_some_and(|first| TRUE.iter().any(|word| first == *word));
    let holds = match letter {
        b't' | b'T' if words.is_empty() => return Ok(if is_defined { 1 } else { 2 * u8::from(letter == b't') }),
        b't' | b'T' if operands.is_empty() => is_true,
        b't' | b'T' => operands.iter().any(|operand| words.contains(operand)),
        b'm' => words.iter().try_fold(false, |found, word| {
            Ok::<_, crate::interrupt::Interrupt>(found || shell.is_match(&operands[0], word)?)
        })?,
        b'a' => shell.set_array(shell.identifier(&operands[0])?, words, false).map(|()| is_defined)?,
        b'b' => {
            let is_true = is_true && words.len() == 1;
            shell.assign_named(&operands[0], if is_true { "yes" } else { "no" }.into())? && is_true
        }
        _ => {
            shell.assign_named(
                &operands[0],
                shell.joined(words.iter(), operands.get(1).map_or(b" ", |separator| separator))?,
            )? && !words.is_empty()
        }
    };
    Ok((!holds).into())
}
