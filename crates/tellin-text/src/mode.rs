//! File modes: `755` and `u+x,go-w` as chmod reads them, and `rwxr-xr-x`.

use smallvec::SmallVec;

const ALL: u32 = 0o7777;
const SET_ID: u32 = 0o6000;

#[derive(Debug, Clone, Copy)]
struct Change {
    operator: u8,
    /// The bits that `ugoa` chose, or 0 if the umask chooses.
    who: u32,
    bits: u32,
    /// The bits of the class to copy from, for `g=u`.
    copy: u32,
    /// `X`
    search: bool,
    /// A directory keeps its set-id bits unless they are here.
    mentioned: u32,
}

/// A parsed mode: a list of changes.
#[derive(Debug, Clone)]
pub struct Mode(SmallVec<[Change; 2]>);

impl Mode {
    /// Reads an octal or symbolic mode.
    pub fn parse(text: &[u8]) -> Option<Mode> {
        let whole = |operator, bits, mentioned| Change { operator, who: ALL, bits, copy: 0, search: false, mentioned };
        let mut changes = SmallVec::new();
        if text.first()?.is_ascii_digit() {
            let bits = octal(text)?;
            changes.push(whole(b'=', bits, if text.len() < 5 { bits } else { ALL }));
            return Some(Mode(changes));
        }
        let is_operator = |byte: &u8| matches!(byte, b'+' | b'-' | b'=');
        for clause in text.split(|&byte| byte == b',') {
            let (classes, mut rest) = clause.split_at(clause.iter().position(is_operator)?);
            let who = classes.iter().try_fold(0, |who, &letter| Some(who | class_bits(letter)?))?;
            while let Some((&operator, after)) = rest.split_first() {
                let letters;
                (letters, rest) = after.split_at(after.iter().position(is_operator).unwrap_or(after.len()));
                let mut change = Change { who, ..whole(operator, 0, 0) };
                match letters {
                    [b'0'..=b'7', ..] if who == 0 && rest.is_empty() => change = whole(operator, octal(letters)?, ALL),
                    [class @ (b'u' | b'g' | b'o')] => change.copy = class_bits(*class)? & 0o777,
                    _ => {
                        for letter in letters {
                            let index = b"rwxstX".iter().position(|known| known == letter)?;
                            change.bits |= [0o444, 0o222, 0o111, SET_ID, 0o1000, 0][index];
                        }
                        change.search = letters.contains(&b'X');
                        change.mentioned = change.bits & if who == 0 { ALL } else { who };
                    }
                }
                changes.push(change);
            }
        }
        Some(Mode(changes))
    }

    /// The permission bits that a file with `old` gets. For `umask u=rwx`, pass and take the mask's complement.
    pub fn apply(&self, old: u32, is_directory: bool, umask: u32) -> u32 {
        self.0.iter().fold(old & ALL, |mode, change| {
            let kept = if is_directory { SET_ID & !change.mentioned } else { 0 };
            let copied: u32 = [0o444, 0o222, 0o111].into_iter().filter(|bits| mode & change.copy & bits != 0).sum();
            let search = if change.search && (is_directory || mode & 0o111 != 0) { 0o111 } else { 0 };
            let bits = (change.bits | copied | search) & !kept & if change.who == 0 { !umask } else { change.who };
            match change.operator {
                b'+' => mode | bits,
                b'-' => mode & !bits,
                _ => mode & (kept | if change.who == 0 { 0 } else { !change.who }) | bits,
            }
        })
    }
}

fn class_bits(letter: u8) -> Option<u32> {
    b"ugoa".iter().position(|&known| known == letter).map(|index| [0o4700, 0o2070, 0o1007, ALL][index])
}

/// An octal mode, up to 7777.
pub fn octal(text: &[u8]) -> Option<u32> {
    let (value, length) = crate::leading_digits(text, 8, usize::MAX);
    (length > 0 && length == text.len() && value <= ALL.into()).then_some(value as u32)
}

/// `rwxr-xr-x`, with `s` and `t` as ls shows them.
pub fn render(mode: u32) -> [u8; 9] {
    let mut text: [u8; 9] =
        std::array::from_fn(|index| if mode & 0o400 >> index != 0 { b"rwx"[index % 3] } else { b'-' });
    for (index, bit, letter) in [(2, 0o4000, b's'), (5, 0o2000, b's'), (8, 0o1000, b't')] {
        if mode & bit != 0 {
            text[index] = if text[index] == b'x' { letter } else { letter.to_ascii_uppercase() };
        }
    }
    text
}
