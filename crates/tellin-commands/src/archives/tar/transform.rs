//! `--transform`: sed's substitutions, on names.

use super::usage;
use crate::frame::*;
use crate::sed::substitute::Substitution;
use tellin_kernel::memory::{Buffer, Charge};
use tellin_text::regex::{Options, Regex, Syntax};

/// What a name is, as the letter of the flag that selects it.
#[derive(Clone, Copy)]
pub enum Role {
    Member = b'r' as isize,
    SymlinkTarget = b's' as isize,
    LinkTarget = b'h' as isize,
}

pub struct Transform {
    regex: Regex,
    substitution: Box<Substitution>,
    /// The letters of the roles that it spares.
    spared: Vec<u8>,
    _charge: Charge,
}

/// Takes the text up to the next bare `delimiter`. An escaped one loses its backslash.
fn field(text: &mut &[u8], delimiter: u8) -> Option<Vec<u8>> {
    let mut field = Vec::new();
    loop {
        match *text.split_off_first()? {
            byte if byte == delimiter => return Some(field),
            b'\\' => {
                let &escaped = text.split_off_first()?;
                field.extend((escaped != delimiter || b"&.*[$^".contains(&escaped)).then_some(b'\\'));
                field.push(escaped);
            }
            byte => field.push(byte),
        }
    }
}

pub fn parse(run: &mut Run, mut text: &[u8], transforms: &mut List<Transform>) -> Result {
    let mut spared = Vec::new();
    while !text.is_empty() {
        let mut fields = None;
        if let Some(rest) = text.strip_prefix(b"flags=") {
            text = rest;
        } else {
            if let [b's', delimiter, rest @ ..] = text {
                text = rest;
                fields = field(&mut text, *delimiter).zip(field(&mut text, *delimiter));
            }
            if fields.is_none() {
                return Err(usage(run, "Invalid transform expression"));
            }
        }
        let flags = text.split(|&byte| byte == b';').next().unwrap_or_default();
        text = text.get(flags.len() + 1..).unwrap_or_default();
        let (mut options, mut own) = (Options { utf8: run.utf8, ..Options::default() }, spared.clone());
        let (mut global, mut occurrence) = (false, 0u64);
        for &flag in flags {
            match flag {
                b'g' => global = true,
                b'i' => options.ignore_case = true,
                b'x' => options.syntax = Syntax::Extended,
                b'r' | b's' | b'h' => own.retain(|&role| role != flag),
                b'R' | b'S' | b'H' if own.contains(&flag.to_ascii_lowercase()) => {}
                b'R' | b'S' | b'H' => own.push(flag.to_ascii_lowercase()),
                b'0'..=b'9' => occurrence = occurrence.saturating_mul(10).saturating_add(u64::from(flag - b'0')),
                _ => return Err(usage(run, format!("Unknown flag in transform expression: {}", char::from(flag)))),
            }
        }
        let Some((pattern, replacement)) = fields else {
            spared = own;
            continue;
        };
        let regex = Regex::new(&pattern, options)
            .map_err(|error| usage(run, format!("Invalid transform expression: {error}")))?;
        let mut substitution = Substitution::new(&replacement, true);
        if substitution.highest_group > regex.group_count() {
            return Err(usage(run, "Invalid transform replacement: back reference out of range"));
        }
        (substitution.global, substitution.occurrence) = (global, occurrence.max(1));
        transforms.push(Transform { _charge: Charge::new(regex.size())?, regex, substitution, spared: own })?;
    }
    Ok(())
}

pub fn apply(run: &Run, transforms: &[Transform], name: &[u8], role: Role) -> Result<Buffer> {
    let (mut name, mut changed) = (Buffer::from_slice(name)?, Buffer::new());
    for transform in transforms.iter().filter(|transform| !transform.spared.contains(&(role as u8))) {
        if transform.substitution.apply(&transform.regex, &name, &mut changed, run.utf8, &run.fuel())? {
            std::mem::swap(&mut name, &mut changed);
        }
    }
    Ok(name)
}
