//! `zparseopts`

use tellin_kernel::memory::Counted;

use crate::builtins::Outcome;
use crate::machine::{Positional, Shell};
use crate::value::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Takes {
    Nothing,
    /// `:`
    Separate,
    /// `:-`
    Joined,
    /// `::`
    Optional,
}

struct Spec<'a> {
    /// Without its first dash.
    name: Vec<u8>,
    is_repeated: bool,
    takes: Takes,
    /// The array for it or, under `-M`, the option that it stands for.
    target: Option<&'a [u8]>,
}

/// One use of an option.
struct Use {
    /// The spec that it is stored under, and the one that it was written as.
    stored: usize,
    written: usize,
    argument: Option<Value>,
}

fn read_spec(mut text: &[u8]) -> Option<Spec<'_>> {
    let mut name = Vec::new();
    while let Some(&byte) = text.first().filter(|byte| name.is_empty() || !b"+:=".contains(byte)) {
        text = &text[1..];
        name.push(if byte == b'\\' { *text.split_off_first()? } else { byte });
    }
    let mut eat = |prefix: &[u8]| text.strip_prefix(prefix).inspect(|rest| text = rest).is_some();
    let is_repeated = eat(b"+");
    let takes =
        [(&b"::-"[..], Takes::Optional), (b"::", Takes::Optional), (b":-", Takes::Joined), (b":", Takes::Separate)]
            .into_iter()
            .find(|each| eat(each.0));
    let target = text.strip_prefix(b"=");
    (!name.is_empty() && (text.is_empty() || target.is_some())).then(|| Spec {
        name,
        is_repeated,
        takes: takes.map_or(Takes::Nothing, |each| each.1),
        target,
    })
}

/// The specs of the options in one word, each with the rest of the word. The error is the letter that is unknown.
fn options_in<'w>(word: &'w [u8], specs: &[Spec<'_>]) -> Result<Vec<(usize, &'w [u8])>, u8> {
    let fits =
        |spec: &Spec<'_>| if spec.takes == Takes::Nothing { word == spec.name } else { word.starts_with(&spec.name) };
    if let Some(index) = specs.iter().rposition(fits) {
        return Ok(vec![(index, &word[specs[index].name.len()..])]);
    }
    let mut found = Vec::new();
    for (at, &letter) in word.iter().enumerate() {
        let index = specs.iter().rposition(|spec| spec.name == [letter]).ok_or(letter)?;
        found.push((index, &word[at + 1..]));
        if specs[index].takes != Takes::Nothing {
            break;
        }
    }
    Ok(found)
}

pub fn zparseopts(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    // Its own options cannot be run together, since that would be a long option's spec.
    let mut count = 0;
    while let Some(word) = words.get(count) {
        count += match **word {
            [b'-', b'a' | b'A'] => 2,
            [b'-', b'D' | b'E' | b'F' | b'K' | b'M'] | [b'-', b'a' | b'A', ..] => 1,
            _ => break,
        };
    }
    let (own, rest) = words.split_at(count.min(words.len()));
    let (flags, rest) = (
        shell.flags(own, "DEFKMa:A:")?,
        &rest[usize::from(rest.first().is_some_and(|first| first == "-" || first == "--"))..],
    );
    if rest.is_empty() {
        return Err(shell.failure(if words.is_empty() {
            "not enough arguments"
        } else {
            "missing option descriptions"
        }));
    }
    let mut specs: Vec<Spec<'_>> = Vec::new();
    for word in rest {
        let spec = read_spec(word).ok_or_else(|| shell.failure(text!("invalid option description: ", word)))?;
        if spec.target.is_none() && flags.last_of(b"aA").is_none() {
            return Err(shell.failure(text!("no default array defined: ", word)));
        }
        if specs.iter().any(|earlier| earlier.name == spec.name) {
            return Err(shell.failure(text!("option defined more than once: ", spec.name)));
        }
        shell.process.tick(1 + specs.len() / 8)?;
        specs.push(spec);
    }
    let mapped =
        |index: usize| specs.iter().position(|other| flags.has(b'M') && specs[index].target == Some(&other.name));
    let (arguments, mut uses, mut kept) = (shell.context.positional.clone(), Counted::<Use>::new(), Counted::new());
    let mut rest = &arguments[..];
    while let Some((word, after)) = rest.split_first() {
        shell.process.tick(1 + (specs.len() + uses.len()) / 8)?;
        let found = match word.strip_prefix(b"-") {
            Some(b"" | b"-") => {
                rest = if flags.has(b'E') { rest } else { after };
                break;
            }
            Some(letters) => match options_in(letters, &specs) {
                Err(b'-') if flags.has(b'F') => return Err(shell.failure(text!("bad option: ", word))),
                Err(letter) if flags.has(b'F') => return Err(shell.failure(text!("bad option: -", [letter]))),
                found => found.ok(),
            },
            None => None,
        };
        if found.is_none() && !flags.has(b'E') {
            break;
        }
        rest = after;
        kept.extend(found.is_none().then(|| word.clone()))?;
        for (written, attached) in found.into_iter().flatten() {
            let argument = match specs[written].takes {
                Takes::Nothing => None,
                _ if !attached.is_empty() => Some(Value::new(attached)),
                Takes::Optional if rest.first().is_none_or(|next| next.starts_with(b"-")) => None,
                _ => Some(
                    rest.split_off_first()
                        .ok_or_else(|| shell.failure(text!("missing argument for option: -", specs[written].name)))?
                        .clone(),
                ),
            };
            let stored = std::iter::successors(Some(written), |&index| mapped(index))
                .take(specs.len())
                .last()
                .unwrap_or(written);
            match uses.iter_mut().find(|earlier| earlier.stored == stored && !specs[stored].is_repeated) {
                Some(earlier) => *earlier = Use { stored, written, argument },
                None => uses.push(Use { stored, written, argument })?,
            }
        }
    }
    let array_of = |index: usize| specs[index].target.filter(|_| mapped(index).is_none()).or(flags.value(b'a'));
    let mut arrays: Vec<&[u8]> = (0..specs.len()).filter_map(array_of).chain(flags.value(b'a')).collect();
    arrays.sort_unstable();
    arrays.dedup();
    for name in arrays {
        let mut values = Counted::new();
        for each in uses.iter().filter(|each| array_of(each.stored) == Some(name)) {
            let (option, is_apart) =
                (text!("-", specs[each.written].name), specs[each.stored].takes == Takes::Separate);
            values.push(text!(option, each.argument.as_ref().filter(|_| !is_apart).unwrap_or(&Value::EMPTY)).into())?;
            values.extend(each.argument.clone().filter(|_| is_apart))?;
        }
        if !values.is_empty() || !flags.has(b'K') {
            shell.set_array(shell.identifier(name)?, values, false)?;
        }
    }
    if let Some(name) = flags.value(b'A') {
        let slot = shell.identifier(name).and_then(|slot| Ok(shell.writable(slot, "array")?))?;
        shell.table_mut(slot)?;
        shell.set_array(slot, Counted::new(), flags.has(b'K'))?;
        for (index, spec) in
            specs.iter().enumerate().rev().filter(|(index, _)| uses.iter().any(|each| each.stored == *index))
        {
            let arguments = uses.iter().filter(|each| each.stored == index).filter_map(|each| each.argument.as_ref());
            shell.set_entry(slot, &text!("-", spec.name).into(), shell.joined(arguments, b"")?, false)?;
        }
    }
    if flags.has(b'D') {
        kept.extend(rest.iter().cloned())?;
        shell.context.positional = Positional::new(kept, 0);
    }
    Ok(0)
}
