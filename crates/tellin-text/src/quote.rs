//! Quoting, as bash and the GNU tools print it. Each function appends to `output`, at most a few bytes for each one read.

use crate::Class;
use crate::characters::codes;

fn printable(text: &[u8], utf8: bool) -> bool {
    codes(text, utf8).all(|(code, _)| Class::Print.contains(code))
}

/// Writes bytes as `\n` or `\033`.
fn push_escaped(bytes: &[u8], output: &mut Vec<u8>) {
    for &byte in bytes {
        match byte {
            7..=13 => output.extend([b'\\', b"abtnvfr"[usize::from(byte - 7)]]),
            _ => output.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
        }
    }
}

/// Whether bash would read the byte at `index` as more than itself.
fn is_shell_special(text: &[u8], index: usize) -> bool {
    match text[index] {
        b'#' => index == 0,
        b'~' => index == 0 || matches!(text[index - 1], b'=' | b':'),
        byte => !byte.is_ascii_alphanumeric() && b" \t\n'\"\\|&;()<>!{}*[?]^$`".contains(&byte),
    }
}

/// Whether bash would read any of `text` as more than itself.
pub fn has_shell_special(text: &[u8]) -> bool {
    (0..text.len()).any(|index| is_shell_special(text, index))
}

/// Whether bash would print `text` as `$'…'`.
pub fn needs_ansi_c(text: &[u8], utf8: bool) -> bool {
    !printable(text, utf8)
}

/// `$'a\nb'`
pub fn ansi_c(text: &[u8], utf8: bool, output: &mut Vec<u8>) {
    output.extend(b"$'");
    for (code, bytes) in codes(text, utf8) {
        match bytes {
            [0x1b] => output.extend(b"\\E"),
            [byte @ (b'\\' | b'\'')] => output.extend([b'\\', *byte]),
            _ if Class::Print.contains(code) => output.extend(bytes),
            _ => push_escaped(bytes, output),
        }
    }
    output.push(b'\'');
}

/// Always in single quotes, as `alias` and `trap` print.
pub fn single(text: &[u8], output: &mut Vec<u8>) {
    if text == b"'" {
        return output.extend(b"\\'");
    }
    output.push(b'\'');
    for &byte in text {
        if byte == b'\'' { output.extend(b"'\\''") } else { output.push(byte) }
    }
    output.push(b'\'');
}

/// bash's `printf %q`.
pub fn backslashed(text: &[u8], utf8: bool, output: &mut Vec<u8>) {
    if text.is_empty() || needs_ansi_c(text, utf8) {
        return reusable(text, utf8, output);
    }
    for (index, &byte) in text.iter().enumerate() {
        if byte == b',' || is_shell_special(text, index) {
            output.push(b'\\');
        }
        output.push(byte);
    }
}

/// `${x@Q}`
pub fn reusable(text: &[u8], utf8: bool, output: &mut Vec<u8>) {
    if needs_ansi_c(text, utf8) { ansi_c(text, utf8, output) } else { single(text, output) }
}

/// A word as `set -x` shows it.
pub fn traced(text: &[u8], utf8: bool, output: &mut Vec<u8>) {
    if text.is_empty() || has_shell_special(text) { single(text, output) } else { listed(text, utf8, output) }
}

/// A value as `set` lists it: quoted only if need be, and nothing if empty.
pub fn listed(text: &[u8], utf8: bool, output: &mut Vec<u8>) {
    if needs_ansi_c(text, utf8) || has_shell_special(text) { reusable(text, utf8, output) } else { output.extend(text) }
}

/// A value as `declare -p` shows it: in double quotes, or as `$'…'`.
pub fn declared(text: &[u8], utf8: bool, output: &mut Vec<u8>) {
    if needs_ansi_c(text, utf8) {
        return ansi_c(text, utf8, output);
    }
    output.push(b'"');
    for &byte in text {
        if matches!(byte, b'"' | b'\\' | b'$' | b'`') {
            output.push(b'\\');
        }
        output.push(byte);
    }
    output.push(b'"');
}

/// The quoting styles of the GNU tools, as `ls --quoting-style` names them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Literal,
    Shell,
    ShellAlways,
    /// coreutils' `printf %q`.
    ShellEscape,
    /// A file name inside a sentence: `cannot open 'x'`.
    ShellEscapeAlways,
    /// A file name before a colon, `cat: x: …`: as `ShellEscape`, but a colon needs quotes too.
    BeforeColon,
    C,
    Escape,
    /// Any other word in a message: `‘x’`, or `'x'` in the C locale.
    Locale,
}

/// Quotes in one of GNU's styles.
pub fn gnu(text: &[u8], style: Style, utf8: bool, output: &mut Vec<u8>) {
    let (open, close) = match style {
        Style::Literal => return output.extend(text),
        Style::C => ("\"", "\""),
        Style::Escape => ("", ""),
        Style::Locale if utf8 => ("‘", "’"),
        Style::Locale => ("'", "'"),
        _ => return gnu_shell(text, style, utf8, output),
    };
    output.extend(open.bytes());
    for (code, bytes) in codes(text, utf8) {
        if bytes == b"\\" || bytes == close.as_bytes() || style == Style::Escape && bytes == b" " {
            output.push(b'\\');
        }
        if Class::Print.contains(code) { output.extend(bytes) } else { push_escaped(bytes, output) }
    }
    output.extend(close.bytes());
}

/// [`gnu`] as a string, for messages. Every style that escapes gives valid UTF-8, so nothing is lost.
pub fn gnu_string(text: &[u8], style: Style, utf8: bool) -> String {
    let mut output = Vec::new();
    gnu(text, style, utf8, &mut output);
    String::from_utf8_lossy(&output).into_owned()
}

fn gnu_shell(text: &[u8], style: Style, utf8: bool, output: &mut Vec<u8>) {
    let escapes = !matches!(style, Style::Shell | Style::ShellAlways);
    let printable = printable(text, utf8);
    let special = |(index, byte): (usize, &u8)| match byte {
        b'#' | b'~' => index == 0,
        b'{' | b'}' => text.len() == 1,
        b':' => style == Style::BeforeColon,
        _ => b" \t\n\r!\"$&'()*;<=>?[\\^`|".contains(byte),
    };
    let always = matches!(style, Style::ShellAlways | Style::ShellEscapeAlways) || text.is_empty();
    if !always && (printable || !escapes) && !text.iter().enumerate().any(special) {
        return output.extend(text);
    }
    let plain_in_double = |(index, byte): (usize, &u8)| {
        !b"!\"$&()*;<=>?[\\^`|{}#~".contains(byte) || index == 0 && matches!(byte, b'#' | b'~')
    };
    if printable && text.contains(&b'\'') && text.iter().enumerate().all(plain_in_double) {
        return output.extend([b"\"", text, b"\""].into_iter().flatten());
    }
    output.push(b'\'');
    let mut in_escape = false;
    for (code, bytes) in codes(text, utf8) {
        let escaped = escapes && !Class::Print.contains(code);
        match (escaped, in_escape) {
            _ if bytes == b"'" => output.extend(b"'\\'"),
            (true, false) => output.extend(b"'$'"),
            (false, true) => output.extend(b"''"),
            _ => {}
        }
        if escaped {
            push_escaped(bytes, output)
        } else {
            output.extend(bytes)
        }
        in_escape = escaped;
    }
    output.push(b'\'');
}
