//! The ways in which zsh quotes text, and takes quotes off.

use super::escape::Escapes;
use crate::characters::{RAW, code_width, codes};

const SPECIAL: &[u8] = b"#$^*()=|{}[]`<>?~;&\n\t \\'\"";

fn is_printable(code: u32) -> bool {
    (0x20..0x7f).contains(&code) || ((0xa0..RAW).contains(&code) && code_width(code).is_some())
}

/// `=` and `~` mean something only at the start, but for `~` in an extended glob.
fn is_special(byte: u8, is_first: bool, extended: bool) -> bool {
    SPECIAL.contains(&byte) && (is_first || !(byte == b'=' || (byte == b'~' && !extended)))
}

/// The bytes of a character that cannot be shown, as they stand inside `$'…'`.
fn in_octal(bytes: &[u8], output: &mut Vec<u8>) {
    for &byte in bytes {
        match byte {
            0 => output.extend(b"\\0"),
            7..=13 => output.extend([b'\\', b"abtnvfr"[usize::from(byte - 7)]]),
            _ => output.extend(format!("\\{byte:03o}").bytes()),
        }
    }
}

/// `${(q)…}`
pub fn backslashed(text: &[u8], utf8: bool, extended: bool, output: &mut Vec<u8>) {
    output.extend(if text.is_empty() { &b"''"[..] } else { b"" });
    for (index, (code, bytes)) in codes(text, utf8).enumerate() {
        if is_printable(code) {
            output.extend(is_special(bytes[0], index == 0, extended).then_some(b'\\'));
            output.extend(bytes);
            continue;
        }
        for byte in bytes.chunks(1) {
            output.extend(b"$'");
            in_octal(byte, output);
            output.push(b'\'');
        }
    }
}

fn escaping(text: &[u8], special: &[u8], output: &mut Vec<u8>) {
    text.iter().for_each(|&byte| output.extend(special.contains(&byte).then_some(b'\\').into_iter().chain([byte])));
}

/// `${(qq)…}`. With `RC_QUOTES`, a quote is `doubled`.
pub fn single(text: &[u8], doubled: bool, output: &mut Vec<u8>) {
    let pieces: Vec<_> = text.split(|&byte| byte == b'\'').collect();
    output.extend([b"'", &pieces.join(if doubled { &b"''"[..] } else { b"'\\''" })[..], b"'"].concat());
}

/// `${(qqq)…}`
pub fn double(text: &[u8], output: &mut Vec<u8>) {
    output.push(b'"');
    escaping(text, b"$`\"\\", output);
    output.push(b'"');
}

/// `${(qqqq)…}`
pub fn dollar(text: &[u8], utf8: bool, output: &mut Vec<u8>) {
    output.extend(b"$'");
    for (code, bytes) in codes(text, utf8) {
        if is_printable(code) { escaping(bytes, b"\\'!", output) } else { in_octal(bytes, output) }
    }
    output.push(b'\'');
}

/// `${(b)…}`
pub fn pattern(text: &[u8], output: &mut Vec<u8>) {
    escaping(text, b"#^*()|[]<>?~\\", output);
}

/// Quotes each stretch between single quotes that `needs` it.
fn in_stretches(text: &[u8], needs: impl Fn(&[u8], bool) -> bool, output: &mut Vec<u8>) {
    output.extend(if text.is_empty() { &b"''"[..] } else { b"" });
    for (index, piece) in text.split(|&byte| byte == b'\'').enumerate() {
        let mark: &[u8] = if needs(piece, index == 0) { b"'" } else { b"" };
        output.extend([if index > 0 { &b"\\'"[..] } else { b"" }, mark, piece, mark].concat());
    }
}

/// `${(q-)…}`
pub fn minimal(text: &[u8], extended: bool, output: &mut Vec<u8>) {
    let needs = |piece: &[u8], is_first: bool| {
        piece.iter().enumerate().any(|(index, &byte)| is_special(byte, is_first && index == 0, extended))
    };
    in_stretches(text, needs, output);
}

/// `${(q+)…}`, and what `typeset -p`, `alias` and `set -x` print.
pub fn readable(text: &[u8], utf8: bool, output: &mut Vec<u8>) {
    if codes(text, utf8).all(|(code, _)| is_printable(code)) {
        let has_special = text.iter().any(|byte| SPECIAL.contains(byte));
        return in_stretches(text, |piece, _| has_special && !piece.is_empty(), output);
    }
    output.extend(b"$'");
    for (code, bytes) in codes(text, utf8) {
        if is_printable(code) { escaping(bytes, b"\\'", output) } else { spell(code, b"\\C-", output) }
    }
    output.push(b'\'');
}

/// `${(V)…}`
pub fn visible(text: &[u8], utf8: bool, output: &mut Vec<u8>) {
    for (code, bytes) in codes(text, utf8) {
        if is_printable(code) { output.extend(bytes) } else { spell(code, b"^", output) }
    }
}

fn spell(code: u32, control: &[u8], output: &mut Vec<u8>) {
    if (0x100..RAW).contains(&code) {
        return output.extend(if code > 0xffff { format!("\\U{code:08x}") } else { format!("\\u{code:04x}") }.bytes());
    }
    output.extend(if code >= 0x80 { &b"\\M-"[..] } else { b"" });
    match (code % RAW) as u8 & 0x7f {
        b'\n' => output.extend(b"\\n"),
        b'\t' => output.extend(b"\\t"),
        byte @ (..0x20 | 0x7f) => output.extend(control.iter().chain([&(byte ^ 0x40)])),
        byte => output.push(byte),
    }
}

/// `${(Q)…}`. The error is a quote that is not closed.
pub fn remove(mut text: &[u8], utf8: bool, output: &mut Vec<u8>) -> Result<(), u8> {
    let mut is_double = false;
    while let Some(&byte) = text.split_off_first() {
        match (byte, text) {
            (b'"', _) => is_double ^= true,
            (b'\\', [b'\n', rest @ ..]) => text = rest,
            (b'\\', [next, rest @ ..]) if !is_double || b"$`\"\\".contains(next) => {
                output.push(*next);
                text = rest;
            }
            (b'\\', []) => {}
            (b'\'', _) if !is_double => {
                let end = memchr::memchr(b'\'', text).ok_or(b'\'')?;
                output.extend(&text[..end]);
                text = &text[end + 1..];
            }
            (b'$', [b'\'', rest @ ..]) if !is_double => {
                let mut is_escaped = false;
                let end = rest.iter().position(|&byte| {
                    let closes = byte == b'\'' && !is_escaped;
                    is_escaped = byte == b'\\' && !is_escaped;
                    closes
                });
                let end = end.ok_or(b'\'')?;
                Escapes::QUOTED.decode(&rest[..end], utf8, output);
                text = &rest[end + 1..];
            }
            _ => output.push(byte),
        }
    }
    if is_double { Err(b'"') } else { Ok(()) }
}
