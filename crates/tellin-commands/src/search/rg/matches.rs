//! The matches within a line, and their replacement.

use crate::frame::*;
use std::ops::Range;
use tellin_kernel::memory::{Buffer, Charge};
use tellin_text::Fuel;
use tellin_text::characters::first_length;
use tellin_text::regex::{Captures, Regex};

#[derive(Default)]
pub struct Matches {
    /// Within the line, or within `replaced` if there is a replacement.
    pub spans: Vec<Range<usize>>,
    pub replaced: Buffer,
    charge: Charge,
}

impl Matches {
    /// Finds the matches in `text` that start at `last_start` or before.
    pub fn find(
        &mut self,
        regex: &Regex,
        text: &[u8],
        last_start: usize,
        replacement: Option<&[u8]>,
        fuel: Fuel,
    ) -> Result {
        let (mut from, mut last_end, mut captures) = (0, None, Captures::default());
        self.spans.clear();
        self.replaced.clear();
        while from <= last_start {
            let found = match replacement {
                None => regex.find_at(text, from, fuel)?,
                Some(_) => regex.captures_at(text, from, &mut captures, fuel)?.then(|| captures.get(0)).flatten(),
            };
            let Some(mut span) = found.filter(|span| span.start <= last_start) else { break };
            from = span.end + if span.is_empty() { first_length(&text[span.end..], true).max(1) } else { 0 };
            if !fuel(1 + replacement.map_or(0, <[u8]>::len) / 8) {
                return Err(Errno::Stopped.into());
            }
            // An empty match just after another match does not count.
            let copied = last_end.replace(span.end);
            if span.is_empty() && copied == last_end {
                continue;
            }
            if let Some(replacement) = replacement {
                self.replaced.extend(&text[copied.unwrap_or(0)..span.start])?;
                span.start = self.replaced.len();
                expand(replacement, regex, |group| &text[captures.get(group).unwrap_or_default()], &mut self.replaced)?;
                span.end = self.replaced.len();
            }
            if self.spans.len() == self.spans.capacity() {
                self.charge.set(2 * self.spans.len() * size_of::<Range<usize>>())?;
            }
            self.spans.push(span);
        }
        if replacement.is_some() {
            self.replaced.extend(&text[last_end.unwrap_or(0)..])?;
        }
        Ok(())
    }
}

/// Writes `template` with `$1`, `$name` and `${name}` filled in. A group that does not exist is empty.
fn expand<'t>(mut template: &[u8], regex: &Regex, group: impl Fn(usize) -> &'t [u8], result: &mut Buffer) -> Result {
    while let Some(dollar) = memchr::memchr(b'$', template) {
        result.extend(&template[..dollar])?;
        template = &template[dollar + 1..];
        let brace = usize::from(template.starts_with(b"{"));
        let length = template[brace..].iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
        let (name, rest) = template[brace..].split_at(length);
        if name.is_empty() || brace == 1 && !rest.starts_with(b"}") {
            result.push(b'$')?;
            template = template.strip_prefix(b"$").unwrap_or(template);
            continue;
        }
        let number = str::from_utf8(name).ok().and_then(|name| name.parse::<u16>().ok()).map(usize::from);
        result.extend(number.or_else(|| regex.group_named(name)).map_or(&[], &group))?;
        template = &rest[brace..];
    }
    Ok(result.extend(template)?)
}
