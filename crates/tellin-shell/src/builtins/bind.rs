//! `bind`, and the notation for keys that it shares with `bindkey`.

use bstr::ByteSlice;

use super::{Early, Outcome, help};
use crate::machine::Shell;
use crate::options::Flag;
use crate::terminal::{ActionKind, Keymap};
use crate::value::Value;

const ESCAPE: u8 = 0x1b;

/// The bytes that `\C-x`, `\M-x`, `\e` and the like stand for, and with `has_carets`, `^X`.
pub(super) fn keys(mut text: &[u8], has_carets: bool) -> Vec<u8> {
    let (mut keys, mut is_control) = (Vec::new(), false);
    while !text.is_empty() {
        let number = |start: usize, radix: u32, most: usize| {
            let digits = text[start..].iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
            digits.fold((Some(0_u8), start), |(sum, length), digit| {
                (sum.map(|sum| (u32::from(sum) * radix + digit) as u8), length + 1)
            })
        };
        let (key, length) = match *text {
            [b'\\', b'C', b'-', _, ..] => (None, 3),
            [b'^', _, ..] if has_carets && !is_control => (None, 1),
            [b'\\', b'M', b'-', _, ..] => {
                keys.push(ESCAPE);
                text = &text[3..];
                continue;
            }
            [b'\\', b'0'..=b'7', ..] => number(1, 8, 3),
            [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => number(2, 16, 2),
            [b'\\', letter, ..] => {
                let known = b"abdeEfnrtv".find_byte(letter).map(|index| b"\x07\x08\x7f\x1b\x1b\x0c\n\r\t\x0b"[index]);
                (Some(known.unwrap_or(letter)), 2)
            }
            _ => (Some(text[0]), 1),
        };
        text = &text[length..];
        keys.extend(key.map(|key| match key {
            b'?' if is_control => 0x7f,
            _ if is_control => key & 0x1f,
            _ => key,
        }));
        is_control = key.is_none();
    }
    keys
}

/// The reverse of [`keys`].
pub(super) fn notation(keys: &[u8], has_carets: bool) -> Vec<u8> {
    let each = keys.iter().map(|&key| match key {
        0..0x20 | 0x7f if has_carets => vec![b'^', key ^ 0x40],
        ESCAPE => text!("\\e"),
        0..0x20 | 0x7f => text!("\\C-", [(key ^ 0x40).to_ascii_lowercase()]),
        b'"' | b'\\' => vec![b'\\', key],
        _ => vec![key],
    });
    text!("\"", each.flatten().collect::<Vec<u8>>(), "\"")
}

/// The inside of the quotes that `text` starts with, and what follows them.
fn quoted(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (&quote, rest) = text.split_first().filter(|(quote, _)| b"\"'".contains(quote))?;
    let mut is_escaped = false;
    let end = rest.iter().position(|&byte| {
        let was_escaped = std::mem::replace(&mut is_escaped, false);
        is_escaped = byte == b'\\' && !was_escaped;
        byte == quote && !was_escaped
    })?;
    Some((&rest[..end], &rest[end + 1..]))
}

/// A key by its name, such as `Control-o` or `TAB`.
fn named_key(name: &[u8]) -> Option<Vec<u8>> {
    let lower = name.to_ascii_lowercase();
    Some(match (lower.split_once_str("-"), &*lower) {
        (Some((b"c" | b"control" | b"ctrl", [key])), _) => vec![key & 0x1f],
        (Some((b"m" | b"meta", rest)), _) => {
            text!([ESCAPE], named_key(&name[name.len() - rest.len()..][..rest.len().min(12)])?)
        }
        (_, b"tab") => vec![b'\t'],
        (_, b"space" | b"spc") => vec![b' '],
        (_, b"return" | b"ret") => vec![b'\r'],
        (_, b"escape" | b"esc") => vec![ESCAPE],
        (_, b"rubout" | b"del") => vec![0x7f],
        (_, [_]) => name.to_vec(),
        _ => return None,
    })
}

impl Shell<'_> {
    pub(super) fn keymap(&self, name: Option<&[u8]>) -> Option<Keymap> {
        match name {
            None | Some(b"main") => Some(if self.is_vi() { Keymap::ViInsert } else { Keymap::Emacs }),
            Some(b"emacs" | b"emacs-standard") => Some(Keymap::Emacs),
            Some(b"vi-insert" | b"viins") => Some(Keymap::ViInsert),
            Some(b"vi" | b"vi-command" | b"vi-move" | b"vicmd") => Some(Keymap::ViCommand),
            Some(_) => None,
        }
    }

    pub(super) fn editor_functions(&self) -> Vec<&'static str> {
        self.terminal().map(|terminal| terminal.functions()).unwrap_or_default()
    }

    pub(super) fn bind_keys(&mut self, keymap: Keymap, keys: Vec<u8>, kind: ActionKind, text: &[u8]) -> Outcome {
        if keys.is_empty() {
            return Err(self.failure("cannot bind an empty key sequence"));
        }
        Ok(self.edit(|editing| editing.bindings.insert((keymap, keys.into()), (kind, Value::new(text)))).map(|_| 0)?)
    }

    /// One line of readline's configuration.
    fn bind_line(&mut self, keymap: Keymap, line: &[u8], is_command: bool) -> Outcome {
        let line = line.trim_ascii();
        if let [b"set", name, value] = line.fields().collect::<Vec<_>>()[..] {
            if name != b"editing-mode" || !matches!(value, b"vi" | b"emacs") {
                return Err(Early::Status(self.unsupported(line)));
            }
            self.options.set(Flag::Vi, value == b"vi");
            self.options.set(Flag::Emacs, value != b"vi");
            return Ok(0);
        }
        let parts = match quoted(line) {
            Some((text, rest)) => rest.trim_ascii().strip_prefix(b":").map(|rest| (keys(text, false), rest)),
            None => line.split_once_str(":").and_then(|(name, rest)| Some((named_key(name.trim_ascii())?, rest))),
        };
        let (sequence, target) = parts.ok_or_else(|| self.failure(text!(line, ": expected \"keyseq\": action")))?;
        let target = target.trim_ascii();
        match quoted(target).filter(|(_, rest)| rest.is_empty()).map(|(inside, _)| inside) {
            inside if is_command => self.bind_keys(keymap, sequence, ActionKind::Command, inside.unwrap_or(target)),
            Some(inside) => self.bind_keys(keymap, sequence, ActionKind::Macro, &keys(inside, false)),
            None if self.editor_functions().iter().any(|known| known.as_bytes() == target) => {
                self.bind_keys(keymap, sequence, ActionKind::Named, target)
            }
            None => Err(Early::Status(self.unsupported(target))),
        }
    }
}

pub fn bind(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    if shell.terminal().is_none() {
        return help::terminal_only(shell, words);
    }
    let flags = shell.flags(words, "lpsvPSVXf:m:q:r:u:x:")?;
    if let Some(letter) = flags.last_of(b"pPSVfqu") {
        return Ok(shell.unsupported([b'-', letter]));
    }
    let name = flags.value(b'm');
    let keymap = shell
        .keymap(name)
        .ok_or_else(|| shell.failure(text!("`", name.unwrap_or_default(), "': invalid keymap name")))?;
    if flags.has(b'l') {
        shell.editor_functions().into_iter().try_for_each(|name| shell.print(&text!(name, "\n")))?;
    }
    if flags.has(b'v') {
        shell.print(&text!("set editing-mode ", if shell.is_vi() { "vi\n" } else { "emacs\n" }))?;
    }
    for ((_, keys), (kind, text)) in shell.editing().bindings.iter().filter(|((own, _), _)| *own == keymap) {
        let action = match kind {
            ActionKind::Macro if flags.has(b's') => notation(text, false),
            ActionKind::Command if flags.has(b'X') => text!("\"", text, "\""),
            _ => continue,
        };
        shell.print(&text!(notation(keys, false), ": ", action, "\n"))?;
    }
    for sequence in flags.values(b'r', true) {
        shell.bind_keys(keymap, keys(sequence, false), ActionKind::Macro, b"")?;
    }
    flags.values(b'x', true).try_for_each(|line| shell.bind_line(keymap, line, true).map(drop))?;
    shell.for_each(flags.operands, |shell, line| shell.bind_line(keymap, line, false))
}
