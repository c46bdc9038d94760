//! `!!` and `!$`.

use tellin::terminal::{Role, Syntax, outline};

pub(super) fn last_word(line: &str, syntax: Syntax) -> &str {
    let mut tokens = outline(line.as_bytes(), syntax).tokens.into_iter();
    tokens.rfind(|(_, role)| *role != Role::Comment).and_then(|(range, _)| line.get(range)).unwrap_or_default()
}

/// `None` if the line refers to no earlier one. Comments and here-documents are left alone.
pub(super) fn expand(
    line: &str,
    syntax: Syntax,
    previous: impl FnOnce() -> Option<String>,
) -> Result<Option<String>, String> {
    if !line.contains("!!") && !line.contains("!$") {
        return Ok(None);
    }
    let bytes = line.as_bytes();
    let mut in_word = vec![false; bytes.len()];
    for (range, role) in outline(bytes, syntax).tokens.into_iter().rev() {
        in_word.get_mut(range).unwrap_or_default().fill(role != Role::Comment);
    }
    let (mut places, mut quote, mut index) = (Vec::new(), None, 0);
    while index < bytes.len() {
        match (&bytes[index..], quote) {
            _ if !in_word[index] => {}
            ([b'\\', ..] | [b'$' | b'[', b'!', ..], None | Some(b'"')) => index += 1,
            ([b'!', b'!' | b'$', b':', next, ..], None | Some(b'"'))
                if next.is_ascii_alphanumeric() || b"^$*-".contains(next) =>
            {
                return Err(format!("{}: word designators and modifiers are not supported", &line[index..index + 4]));
            }
            ([b'!', b'!' | b'$', ..], None | Some(b'"')) => {
                places.push(index);
                index += 1;
            }
            (&[byte @ (b'\'' | b'"'), ..], None) => quote = Some(byte),
            (&[byte, ..], Some(open)) if byte == open => quote = None,
            _ => {}
        }
        index += 1;
    }
    let Some(&first) = places.first() else { return Ok(None) };
    let previous = previous().ok_or_else(|| format!("{}: event not found", &line[first..first + 2]))?;
    let (mut expanded, mut done, last) = (String::new(), 0, last_word(&previous, syntax));
    for place in places {
        expanded.extend([&line[done..place], if bytes[place + 1] == b'!' { &previous } else { last }]);
        done = place + 2;
    }
    Ok(Some(expanded + &line[done..]))
}
