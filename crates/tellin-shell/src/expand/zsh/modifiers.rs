//! `:h`, `:t`, `:s/a/b/` and the other modifiers.

use tellin_kernel::memory::Buffer;
use tellin_syntax::zsh::tree::{Extent, Flags, Modifier, Quote};

use crate::code::Mode;
use crate::expand::operand::Data;
use crate::interrupt::Run;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;
use crate::variables::Slot;

fn without_final_slashes(path: &[u8]) -> &[u8] {
    &path[..path.iter().rposition(|&byte| byte != b'/').map_or(0, |last| last + 1)]
}

/// The offsets at which each run of slashes starts.
fn slashes(path: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
    memchr::memchr_iter(b'/', path).filter(|&at| at == 0 || path[at - 1] != b'/')
}

fn head(path: &[u8], count: usize) -> &[u8] {
    let trimmed = without_final_slashes(path);
    match if count == 0 { slashes(trimmed).next_back() } else { slashes(trimmed).nth(count - 1) } {
        Some(0) if count == 0 && path.starts_with(b"//") && !path.starts_with(b"///") => b"//",
        Some(end) => &path[..end.max(1)],
        None if count > 0 => path,
        None if path.starts_with(b"/") => b"/",
        None => b".",
    }
}

fn tail(path: &[u8], count: usize) -> &[u8] {
    let trimmed = without_final_slashes(path);
    let Some(start) = slashes(trimmed).rev().nth(count.max(1) - 1) else { return trimmed };
    &trimmed[start + trimmed[start..].iter().take_while(|&&byte| byte == b'/').count()..]
}

fn without_backslashes(text: &[u8]) -> Value {
    Value::new(&tellin_text::pattern::unescape(text))
}

/// Where the extension's dot is.
fn dot(path: &[u8]) -> Option<usize> {
    memchr::memrchr2(b'.', b'/', path).filter(|&at| path[at] == b'.')
}

impl Shell<'_> {
    /// `quoted` says that quotes and `$` in the strings of `:s` are only text.
    pub fn modify(&mut self, mut value: Value, modifiers: &[Modifier], quoted: bool) -> Run<Value> {
        for modifier in modifiers {
            let times = match &modifier.repeats {
                None => 1,
                Some(None) => i64::MAX,
                Some(Some(times)) => self.flag_number(times)?,
            };
            for _ in 0..times {
                self.process.tick(1 + value.len() / 32)?;
                let changed = self.modify_words(&value, modifier, quoted)?;
                if std::mem::replace(&mut value, changed) == value {
                    break;
                }
            }
        }
        Ok(value)
    }

    fn modify_words(&mut self, value: &Value, modifier: &Modifier, quoted: bool) -> Run<Value> {
        let Some(separator) = &modifier.words else { return self.modify_once(value, modifier, quoted) };
        let (mut text, mut copied) = (Buffer::new(), 0);
        for place in self.word_places(value, separator.as_deref())?.iter() {
            text.extend(&value[copied..place.start])?;
            text.extend(&self.modify_once(&value.slice(place.clone()), modifier, quoted)?)?;
            copied = place.end;
        }
        text.extend(&value[copied..])?;
        Ok(Value::new(&text))
    }

    fn modify_once(&mut self, value: &Value, modifier: &Modifier, quoted: bool) -> Run<Value> {
        Ok(match modifier.letter {
            b'h' => Value::new(head(value, modifier.count)),
            b't' => Value::new(tail(value, modifier.count)),
            b'r' => value.slice(0..dot(value).unwrap_or(value.len())),
            b'e' => dot(value).map(|at| value.slice(at + 1..value.len())).unwrap_or_default(),
            b'l' | b'u' => self.in_case(value, modifier.letter.to_ascii_uppercase()),
            b's' | b'&' => self.substitute_strings(value, modifier, quoted)?,
            _ if value.is_empty() => Value::EMPTY,
            b'q' => self.quoted(value, Quote::Level(1), false)?,
            b'Q' => self.quoted(value, Quote::Remove, false)?,
            b'c' if !value.contains(&b'/') => self.program_path(value)?.unwrap_or_else(|| value.clone()),
            b'a' => self.absolute(value).into(),
            b'A' => self.resolved(&self.absolute(value))?.into(),
            b'P' => self
                .resolved(&text!(
                    if value.starts_with(b"/") { &b""[..] } else { &self.definitions.directory },
                    "/",
                    value
                ))?
                .into(),
            _ => value.clone(),
        })
    }

    /// The path from the root, with `.` and `..` taken out by their text.
    fn absolute(&self, path: &[u8]) -> Vec<u8> {
        let start = if path.starts_with(b"/") { Vec::new() } else { self.process.cwd().unwrap_or_default() };
        let mut names = Vec::new();
        for name in start.split(|&byte| byte == b'/').chain(path.split(|&byte| byte == b'/')) {
            match name {
                b"" | b"." => {}
                b".." => _ = names.pop(),
                _ => names.push(name),
            }
        }
        text!("/", names.join(&b'/'))
    }

    /// An absolute path with its links followed, as far as it exists.
    fn resolved(&self, path: &[u8]) -> Run<Vec<u8>> {
        for end in [path.len()].into_iter().chain(slashes(path).rev()) {
            self.process.tick(1 + end / 16)?;
            if let Ok(real) = self.process.realpath(&path[..end.max(1)]) {
                return Ok(self.absolute(&text!(real, path[end..])));
            }
        }
        Ok(path.to_vec())
    }

    fn expand_string(&mut self, text: &[u8], mode: Mode) -> Run<Value> {
        if !text.iter().any(|byte| b"$`'\"\\".contains(byte)) {
            return Ok(Value::new(text));
        }
        self.expand_text(text, tellin_syntax::parse_subscript, Some(mode)).map(|()| self.stacks.pop_value())
    }

    /// `:s` and `:&`. An empty string stands for the last one.
    fn substitute_strings(&mut self, value: &Value, modifier: &Modifier, quoted: bool) -> Run<Value> {
        let table = self.table_mut(Slot::ZSH_SUBSTITUTION)?;
        for (index, (key, given)) in ["old", "new"].into_iter().zip(&modifier.strings).enumerate() {
            if modifier.letter == b's' && (index == 1 || !given.is_empty()) {
                *table.entry(key.into())? = Value::new(given);
            }
        }
        let (Some(old), Some(new)) = (table.get(b"old").cloned(), table.get(b"new").cloned()) else {
            return Ok(value.clone());
        };
        if self.options.has(Flag::SubstitutePattern) {
            let (extent, start) = match *old {
                [b'#', b'%', ..] => (Extent::Whole, 2),
                [b'#', ..] => (Extent::Prefix { longest: true }, 1),
                [b'%', ..] => (Extent::Suffix { longest: true }, 1),
                _ => (Extent::Anywhere, 0),
            };
            let pattern = self.expand_string(&old[start..], Mode::Pattern)?;
            let replacement = &mut |shell: &mut Self| shell.expand_string(&new, Mode::Text);
            let replaced = self.replace_matches(
                Data::One(value.clone()),
                &pattern,
                (extent, modifier.all),
                &Flags::default(),
                replacement,
            )?;
            return self.scalar_of(replaced);
        }
        let old = if quoted { without_backslashes(&old) } else { self.quoted(&old, Quote::Remove, false)? };
        let (mut replacement, mut from) = (Buffer::new(), 0);
        let marks = tellin_text::zsh::pattern::unescaped(&new).filter(|&(_, byte)| byte == b'&');
        for end in marks.map(|(at, _)| at).chain([new.len()]) {
            let piece = &new[from..end];
            replacement.extend(&if quoted {
                without_backslashes(piece)
            } else {
                self.expand_string(piece, Mode::Text)?
            })?;
            replacement.extend(if end < new.len() { &old } else { b"" })?;
            from = end + 1;
        }
        let (mut text, mut copied) = (Buffer::new(), 0);
        for at in memchr::memmem::find_iter(value, &old)
            .take(if modifier.all { usize::MAX } else { 1 })
            .filter(|_| !old.is_empty())
        {
            text.extend(&value[copied..at]).and_then(|()| text.extend(&replacement))?;
            copied = at + old.len();
        }
        text.extend(&value[copied..])?;
        Ok(Value::new(&text))
    }
}
