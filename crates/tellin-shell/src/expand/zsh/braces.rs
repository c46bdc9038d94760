//! Brace expansion, which zsh does on a finished field, so that `{1..$n}` works.

use bstr::ByteSlice;
use tellin_kernel::memory::Counted;
use tellin_text::characters;
use tellin_text::zsh::pattern::{unescape, unescaped};

use crate::interrupt::Run;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;

impl Shell<'_> {
    /// Pushes what the first braces of a pattern expand to, the last first. False if there are none that do.
    pub(super) fn expand_first_braces(&self, field: &[u8], pending: &mut Counted<Value>) -> Run<bool> {
        if !field.contains(&b'{') {
            return Ok(false);
        }
        // Each pair, as the offsets of its braces and of the commas between them.
        let (mut open, mut pairs) = (Counted::<Vec<usize>>::new(), Counted::new());
        for (at, byte) in unescaped(field) {
            match (byte, open.last_mut()) {
                (b'{', _) => open.push(vec![at])?,
                (b',' | b'}', Some(marks)) => marks.push(at),
                _ => {}
            }
            if byte == b'}' {
                pairs.extend(open.pop())?;
            }
        }
        pairs.sort_unstable_by_key(|marks| marks[0]);
        for marks in pairs.iter() {
            let (first, last) = (marks[0], marks[marks.len() - 1]);
            let mut items = Counted::new();
            if marks.len() > 2 {
                items.extend(marks.windows(2).map(|pair| Value::new(&field[pair[0] + 1..pair[1]])))?;
            } else {
                self.process.tick((last - first) / 16)?;
                self.sequence(&unescape(&field[first + 1..last]), &mut items)?;
            }
            for item in items.iter().rev() {
                self.process.tick(1 + field.len() / 64)?;
                pending.push(text!(field[..first], item, field[last + 1..]).into())?;
            }
            if !items.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `{1..9..2}`, `{a..z}`, and under `BRACE_CCL` `{a-z0}`.
    fn sequence(&self, inside: &[u8], items: &mut Counted<Value>) -> Run {
        let utf8 = self.utf8();
        let character = |code: i64| self.escaped_pattern(characters::encode(code as u32, &mut [0; 4]));
        let codes: Vec<i64> = characters::codes(inside, utf8).take(5).map(|(code, _)| code.into()).collect();
        let fields: Vec<&[u8]> = inside.splitn_str(3, "..").collect();
        let numbers: Option<Vec<i64>> = fields
            .iter()
            .map(|field| field.to_str().ok().filter(|text| !text.starts_with('+'))?.parse().ok())
            .collect();
        let mut fill = |first: i64, last: i64, step: i64, show: &dyn Fn(i64) -> Value| {
            let count = (first.abs_diff(last) / step.unsigned_abs()).saturating_add(1);
            items.reserve(usize::try_from(count).unwrap_or(usize::MAX))?;
            let stride = if last < first { step.wrapping_abs().wrapping_neg() } else { step.wrapping_abs() };
            items.extend((0..count as i64).map(|index| show(first.wrapping_add(stride.wrapping_mul(index)))))?;
            if step < 0 {
                items.reverse();
            }
            Ok(())
        };
        match (numbers.as_deref(), &codes[..]) {
            (Some(&[first, last, ref step @ ..]), _) if step != [0] => {
                let padded = fields.iter().filter(|field| matches!(field, [b'0', _, ..] | [b'-', b'0', ..]));
                let width = padded.map(|field| field.len()).next().unwrap_or(0).min(u16::MAX.into());
                let show = |number: i64| {
                    if width == 0 { Value::number(number) } else { format!("{number:0width$}").into_bytes().into() }
                };
                fill(first, last, step.first().copied().unwrap_or(1), &show)
            }
            (_, &[first, 46, 46, last]) => fill(first, last, 1, &character),
            _ if self.options.has(Flag::BraceClass) => {
                let mut members = [false; 256];
                for (at, &byte) in inside.iter().enumerate() {
                    match (at.checked_sub(1).map(|before| inside[before]), byte, inside.get(at + 1)) {
                        (Some(low), b'-', Some(&high)) if low <= high => members[low.into()..=high.into()].fill(true),
                        _ => members[usize::from(byte)] = true,
                    }
                }
                Ok(items.extend(
                    (0..=u8::MAX).filter(|&byte| members[usize::from(byte)]).map(|byte| self.escaped_pattern(&[byte])),
                )?)
            }
            _ => Ok(()),
        }
    }
}
