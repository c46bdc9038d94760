//! URLs that stand for many: `{a,b}`, `[1-10]`, `[001-100:5]` and `[a-z]`.

use std::net::Ipv6Addr;

use crate::network::{number, text};

const MOST_PARTS: usize = 100;
/// No file can be opened by a longer one.
const LONGEST_PATH: usize = 8192;

enum Part {
    Text(Vec<u8>),
    Set(Vec<Vec<u8>>),
    /// With a `width` of 0, the numbers are letters.
    Range {
        first: u64,
        step: u64,
        count: u64,
        width: usize,
    },
}

/// The parts, each with the index of its present choice.
pub(super) struct Glob(Vec<(Part, u64)>);

impl Part {
    fn range(inner: &[u8]) -> Option<Part> {
        let inner = str::from_utf8(inner).ok()?;
        let (ends, step) =
            inner.split_once(':').map_or(Some((inner, 1)), |(ends, step)| Some((ends, step.parse().ok()?)))?;
        let (first, last, width) = match ends
            .split_once('-')
            .map(|(first, last)| (first.as_bytes(), last.as_bytes()))?
        {
            (&[first], &[last]) if first.is_ascii_alphabetic() && last <= first + 25 => (first.into(), last.into(), 0),
            (first @ [b'0'..=b'9', ..], last) => {
                (number(first)?, number(last)?, if first[0] == b'0' { first.len() } else { 1 })
            }
            _ => return None,
        };
        let span = u64::checked_sub(last, first).filter(|&span| step > 0 && step <= span.max(1))?;
        Some(Part::Range { first, step, count: (span / step).checked_add(1)?, width })
    }

    fn count(&self) -> u64 {
        match self {
            Part::Text(_) => 1,
            Part::Set(choices) => choices.len() as u64,
            Part::Range { count, .. } => *count,
        }
    }

    fn choice(&self, index: u64) -> Vec<u8> {
        match self {
            Part::Text(text) => text.clone(),
            Part::Set(choices) => choices[index as usize].clone(),
            Part::Range { first, step, width: 0, .. } => vec![(first + index * step) as u8],
            Part::Range { first, step, width, .. } => {
                let digits = (first + index * step).to_string();
                ("0".repeat(width.saturating_sub(digits.len())) + &digits).into()
            }
        }
    }
}

/// Reads from a `{` to its `}`.
fn set(rest: &mut &[u8]) -> Result<Part, &'static str> {
    let (mut choices, mut choice) = (Vec::new(), Vec::new());
    let start = *rest;
    *rest = &start[1..];
    loop {
        let Some(byte) = rest.first() else {
            *rest = start;
            return Err("unmatched brace");
        };
        match byte {
            b'{' | b'[' => return Err("nested brace"),
            b']' => return Err("unexpected close bracket"),
            b'}' if choices.is_empty() && choice.is_empty() => return Err("empty string within braces"),
            b',' | b'}' => choices.push(std::mem::take(&mut choice)),
            b'\\' if rest.len() > 1 => {
                choice.push(rest[1]);
                *rest = &rest[2..];
                continue;
            }
            &byte => choice.push(byte),
        }
        if rest.split_off_first() == Some(&b'}') {
            return Ok(Part::Set(choices));
        }
    }
}

/// Reads from a `[` to its `]`, with `inner` between them.
fn range(rest: &mut &[u8], inner: Option<&[u8]>) -> Result<Part, &'static str> {
    let problem =
        if rest.get(1).is_some_and(u8::is_ascii_alphanumeric) { "bad range" } else { "bad range specification" };
    let numeric = inner.filter(|inner| inner.first().is_some_and(u8::is_ascii_digit) && inner.contains(&b'-'));
    let part = inner.and_then(Part::range);
    *rest = &rest[if part.is_some() { inner } else { numeric }.map_or(1, |inner| inner.len() + 2)..];
    part.ok_or(problem)
}

fn parts(rest: &mut &[u8]) -> Result<Vec<Part>, &'static str> {
    let (mut parts, mut literal) = (Vec::new(), Vec::new());
    while let Some(&byte) = rest.first() {
        let close = if byte == b'[' { memchr::memchr(b']', rest) } else { None };
        let inner = close.map(|close| &rest[1..close]);
        let length = match byte {
            b'}' | b']' => return Err("unmatched close brace/bracket"),
            b'\\' if rest.get(1).is_some_and(|next| b"{}[]".contains(next)) => {
                *rest = &rest[1..];
                1
            }
            b'[' if inner.is_some_and(|inner| inner.is_empty() || number::<Ipv6Addr>(inner).is_some()) => {
                close.unwrap_or(0) + 1
            }
            b'{' | b'[' if parts.len() >= MOST_PARTS => return Err("too many globs"),
            b'{' | b'[' => {
                let part = if byte == b'{' { set(rest)? } else { range(rest, inner)? };
                parts.extend([Part::Text(std::mem::take(&mut literal)), part]);
                0
            }
            _ => 1,
        };
        literal.extend_from_slice(rest.split_off(..length).unwrap_or_default());
    }
    parts.push(Part::Text(literal));
    Ok(parts)
}

impl Glob {
    pub(super) fn literal(url: &[u8]) -> Glob {
        Glob(vec![(Part::Text(url.to_vec()), 0)])
    }

    /// The error points at the place.
    pub(super) fn parse(pattern: &[u8]) -> Result<Glob, String> {
        let mut rest = pattern;
        let parts = parts(&mut rest).map_err(|problem| {
            let done = pattern.len() - rest.len();
            format!("{problem} in URL position {}:\n{}\n{}^", done + 1, text(pattern), " ".repeat(done))
        })?;
        Ok(Glob(parts.into_iter().map(|part| (part, 0)).collect()))
    }

    pub(super) fn url(&self) -> Vec<u8> {
        self.0.iter().flat_map(|(part, index)| part.choice(*index)).collect()
    }

    /// Puts the present choice of the Nth glob for each `#N` in a file's name.
    pub(super) fn fill(&self, mut name: &[u8]) -> Vec<u8> {
        let mut filled = Vec::new();
        while filled.len() < LONGEST_PATH
            && let Some(&byte) = name.split_off_first()
        {
            let digits = if byte == b'#' { name.iter().take_while(|byte| byte.is_ascii_digit()).count() } else { 0 };
            // Texts and globs take turns.
            match number::<u8>(&name[..digits]).and_then(|nth| self.0.get((2 * usize::from(nth)).checked_sub(1)?)) {
                Some((part, index)) => {
                    filled.extend(part.choice(*index));
                    name = &name[digits..];
                }
                None => filled.push(byte),
            }
        }
        filled
    }

    /// Moves to the next URL, if there is one.
    pub(super) fn advance(&mut self) -> bool {
        self.0.iter_mut().rev().any(|(part, index)| {
            *index = (*index + 1) % part.count();
            *index != 0
        })
    }
}
