//! File names that come from a server. None can name anything outside the directory that it is put in.

use super::split_at_first;
use tellin_kernel::network::percent_decode;

/// What follows the last slash or backslash, unless that is no name for a file.
pub(super) fn last_part(path: &[u8]) -> Option<&[u8]> {
    path.rsplit(|byte| b"/\\".contains(byte))
        .next()
        .filter(|name| !matches!(*name, b"" | b"." | b"..") && !name.contains(&0))
}

/// Takes a value off the front of `text`: up to a `;`, or in double quotes with backslashes.
pub(super) fn take_value(text: &mut &[u8], stops: &[u8]) -> Vec<u8> {
    let (mut value, mut rest) = (Vec::new(), text.trim_ascii_start());
    let mut is_quoted = false;
    if let Some(mut inner) = rest.strip_prefix(b"\"") {
        while !is_quoted && let Some(&byte) = inner.split_off_first() {
            match (byte, inner.first()) {
                (b'"', _) => (is_quoted, rest) = (true, inner),
                (b'\\', Some(b'"' | b'\\')) => value.extend(inner.split_off_first()),
                _ => value.push(byte),
            }
        }
    }
    let end = rest.iter().position(|byte| stops.contains(byte)).unwrap_or(rest.len());
    *text = &rest[end..];
    if is_quoted { value } else { rest[..end].trim_ascii_end().to_vec() }
}

/// The name in a `Content-Disposition`. `filename*`, if it is taken, goes before `filename`.
pub(super) fn suggested(mut header: &[u8], takes_extended: bool) -> Option<Vec<u8>> {
    let mut found = None;
    while let Some((before, rest)) = split_at_first(header, b'=') {
        header = rest;
        let value = take_value(&mut header, b";");
        match &before.rsplit(|&byte| byte == b';').next()?.trim_ascii().to_ascii_lowercase()[..] {
            b"filename" => _ = found.get_or_insert(value),
            b"filename*" if takes_extended => found = value.rsplit(|&byte| byte == b'\'').next().map(percent_decode),
            _ => {}
        }
    }
    last_part(&found?).map(<[u8]>::to_vec)
}
