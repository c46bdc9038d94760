//! `IFS`, in the form that splitting needs.

use tellin_text::characters;

use crate::machine::Shell;
use crate::value::Value;
use crate::variables::Slot;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Separator {
    Blank,
    Other,
}

pub struct Separators {
    text: Value,
    /// The ASCII members, in two halves.
    ascii: [u64; 2],
    has_wide: bool,
    utf8: bool,
}

impl Separators {
    pub const NONE: Separators = Separators { text: Value::EMPTY, ascii: [0; 2], has_wide: false, utf8: false };

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// What `"$*"` joins with.
    pub fn first(&self) -> &[u8] {
        &self.text[..characters::first_length(&self.text, self.utf8)]
    }

    /// What the character at the start of `text` is, and its length. `text` must not be empty.
    #[inline]
    pub fn classify(&self, text: &[u8]) -> (Option<Separator>, usize) {
        let byte = text[0];
        if !byte.is_ascii() {
            return if self.has_wide { self.classify_wide(text) } else { (None, 1) };
        }
        if self.ascii[usize::from(byte >> 6)] >> (byte & 63) & 1 == 0 {
            return (None, 1);
        }
        (Some(if matches!(byte, b' ' | b'\t'..=b'\r') { Separator::Blank } else { Separator::Other }), 1)
    }

    fn classify_wide(&self, text: &[u8]) -> (Option<Separator>, usize) {
        let character = &text[..characters::first_length(text, self.utf8)];
        tellin_kernel::spend_fuel(self.text.len() / 4);
        let member = characters::iterate(&self.text, self.utf8).any(|separator| separator == character);
        (member.then_some(Separator::Other), character.len())
    }

    /// The length of the start of `text` that holds no separator.
    #[inline]
    pub fn field_length(&self, text: &[u8]) -> usize {
        let mut at = 0;
        while at < text.len()
            && let (None, length) = self.classify(&text[at..])
        {
            at += length;
        }
        at
    }
}

impl Shell<'_> {
    pub fn separators(&self) -> Separators {
        let text = self.setting(Slot::IFS).unwrap_or_else(|| " \t\n".into());
        // zsh adds NUL to the default.
        let (mut ascii, mut has_wide) = ([u64::from(self.is_zsh() && text == *" \t\n"), 0], false);
        for &byte in text.iter() {
            match ascii.get_mut(usize::from(byte >> 6)) {
                Some(half) => *half |= 1 << (byte & 63),
                None => has_wide = true,
            }
        }
        Separators { ascii, has_wide, utf8: has_wide && self.utf8(), text }
    }
}
