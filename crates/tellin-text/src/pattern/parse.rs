//! From a glob's text to its atoms. Nothing is a syntax error: what does not close is literal.

use super::groups::Machine;
use super::{Atom, Options, Pattern};
use crate::characters::{Case, RAW, decode};
use crate::set::Set;
use crate::{Class, MAX_DEPTH, TooDeep};
use smallvec::SmallVec;

/// The most atoms in a pattern, which bounds its memory. One with groups may have an eighth as many.
const MAX_ATOMS: usize = 1 << 21;

/// Whether an unescaped `(` may open a group.
fn has_parenthesis(source: &[u8]) -> bool {
    source.windows(2).any(|pair| matches!(pair, [b'*' | b'?' | b'+' | b'@' | b'!', b'(']))
}

pub(super) fn parse(source: &[u8], options: Options) -> Result<Pattern, TooDeep> {
    let mut pattern =
        Pattern { atoms: SmallVec::new(), bytes: SmallVec::new(), sets: Vec::new(), machines: None, options };
    let mut grouped = options.extglob && has_parenthesis(source);
    // For each open parenthesis, whether it began a group.
    let mut open = SmallVec::<[bool; 16]>::new();
    // The source offset and atom count at the outermost open group, and the offset from which all is literal.
    let (mut outermost, mut literal_from) = ((0, 0), usize::MAX);
    // Once a bracket fails to close, later ones are not tried: that would take quadratic time.
    let mut brackets = true;
    let mut at = 0;
    loop {
        if at == source.len() {
            if open.is_empty() {
                break;
            }
            open.clear();
            pattern.atoms.truncate(outermost.1);
            (at, literal_from) = (outermost.0, outermost.0);
        }
        if pattern.atoms.len() + 16 * pattern.sets.len() > MAX_ATOMS >> if grouped { 3 } else { 0 } {
            return Err(TooDeep);
        }
        let (byte, next) = (source[at], source.get(at + 1));
        let atom = match byte {
            _ if at >= literal_from => None,
            b'*' | b'?' | b'+' | b'@' | b'!' if grouped && next == Some(&b'(') => {
                if open.is_empty() {
                    outermost = (at, pattern.atoms.len());
                }
                if open.len() >= MAX_DEPTH {
                    return Err(TooDeep);
                }
                open.push(true);
                at += 1;
                Some(Atom::Open(byte))
            }
            b'(' if !open.is_empty() => {
                open.push(false);
                None
            }
            b')' => (open.pop() == Some(true)).then_some(Atom::Close),
            b'|' if open.last() == Some(&true) => Some(Atom::Bar),
            b'*' => Some(Atom::Star),
            b'?' => Some(Atom::Any),
            b'[' if brackets => {
                let index = pattern.sets.len() as u32;
                let length = bracket(&source[at + 1..], options, &mut pattern.sets);
                brackets = length.is_some() || source.len() - at < 64;
                at += length.unwrap_or(0);
                length.map(|_| Atom::Set(index))
            }
            b'\\' if next.is_some() => {
                at += 1;
                None
            }
            _ => None,
        };
        if let Some(atom) = atom {
            if atom != Atom::Star || pattern.atoms.last() != Some(&Atom::Star) {
                pattern.atoms.push(atom);
            }
            at += 1;
            continue;
        }
        let (code, length) = decode(&source[at..], options.utf8);
        if options.ignore_case {
            pattern.atoms.push(Atom::Character(Case::Lower.apply(code)));
        } else if grouped || code >= RAW && options.utf8 {
            pattern.atoms.push(Atom::Character(code));
        } else {
            let start = pattern.bytes.len() as u32;
            source[at..at + length].iter().for_each(|&byte| pattern.bytes.push(byte));
            match pattern.atoms.last_mut() {
                Some(Atom::Literal(_, end)) => *end += length as u32,
                _ => pattern.atoms.push(Atom::Literal(start, start + length as u32)),
            }
        }
        at += length;
    }
    grouped = grouped && pattern.atoms.contains(&Atom::Close);
    if grouped {
        pattern.machines = Some(Box::new([false, true].map(|backward| Machine::new(&pattern.atoms, backward))));
    }
    Ok(pattern)
}

/// Reads what follows a `[`, and gives its length if it closes.
pub(crate) fn bracket(source: &[u8], options: Options, sets: &mut Vec<Set>) -> Option<usize> {
    let negated = matches!(source.first()?, b'!' | b'^');
    let mut rest = &source[usize::from(negated)..];
    let (mut set, mut classes) = (Set::default(), Set::default());
    loop {
        if let Some(name) = enclosed(&mut rest, b':') {
            let target = if options.ignore_case { &mut classes } else { &mut set };
            match &*super::unescape(name) {
                b"word" => target.add_class(Class::Word),
                b"ascii" => target.add_range(0, 127),
                name => Class::named(name).into_iter().for_each(|class| target.add_class(class)),
            }
        } else {
            let low = member(&mut rest, options.utf8)?;
            let mut high = low;
            if rest.starts_with(b"-") && !rest.starts_with(b"-]") {
                rest = &rest[1..];
                high = member(&mut rest, options.utf8)?;
            }
            if low.max(high) != u32::MAX {
                let fold = |code| if options.ignore_case { Case::Lower.apply(code) } else { code };
                set.add_range(fold(low), fold(high));
            }
        }
        if *rest.first()? == b']' {
            sets.push(set.finish(negated, options.ignore_case));
            if options.ignore_case {
                sets.push(classes.finish(negated, false));
            }
            return Some(source.len() - rest.len() + 1);
        }
    }
}

/// Takes `[:name:]`, or the like with another mark.
fn enclosed<'a>(rest: &mut &'a [u8], mark: u8) -> Option<&'a [u8]> {
    let inside = rest.strip_prefix(&[b'[', mark])?;
    let length = inside.windows(2).take(32).position(|pair| pair == [mark, b']'])?;
    *rest = &inside[length + 2..];
    Some(&inside[..length])
}

/// Takes one character of a bracket. An unknown collating symbol is `u32::MAX`.
fn member(rest: &mut &[u8], utf8: bool) -> Option<u32> {
    if let Some(name) = enclosed(rest, b'.').or_else(|| enclosed(rest, b'=')) {
        return Some(match name {
            b"space" => b' '.into(),
            b"tab" => b'\t'.into(),
            b"newline" => b'\n'.into(),
            b"hyphen" => b'-'.into(),
            [_, ..] if decode(name, utf8).1 == name.len() => decode(name, utf8).0,
            _ => u32::MAX,
        });
    }
    *rest = rest.strip_prefix(b"\\").unwrap_or(rest);
    rest.first()?;
    let (code, length) = decode(rest, utf8);
    *rest = &rest[length..];
    Some(code)
}
