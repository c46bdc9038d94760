//! The words of `env -S`.

use crate::frame::*;
use tellin_kernel::Environment;
use tellin_kernel::memory::{Buffer, Charge};

pub fn split(mut text: &[u8], environment: &Environment) -> Result<(Vec<Buffer>, Charge)> {
    let (mut words, mut charge) = (Vec::new(), Charge::default());
    let (mut word, mut quote) = (None::<Buffer>, None);
    let mut finish = |word: Option<Buffer>| charge.grow(64).map(|()| words.extend(word));
    while let Some(&byte) = text.split_off_first() {
        let piece: &[u8] = match (byte, quote) {
            (b'\'' | b'"', _) if quote.is_none_or(|open| open == byte) => {
                quote = quote.xor(Some(byte));
                b""
            }
            (b' ' | 9..=13, None) => {
                finish(word.take())?;
                continue;
            }
            (b'#', None) if word.is_none() => break,
            (b'\\', _) if quote != Some(b'\'') || matches!(text.first(), Some(b'\\' | b'\'')) => {
                match (text.split_off_first().copied(), quote) {
                    (Some(letter @ (b'"' | b'#' | b'$' | b'\'' | b'\\')), _) => &[letter],
                    (Some(letter @ (b'f' | b'n' | b'r' | b't' | b'v')), _) => {
                        &[tellin_text::escape::control(letter).unwrap_or(letter)]
                    }
                    (Some(b'_'), Some(_)) => b" ",
                    (Some(b'_'), None) => {
                        finish(word.take())?;
                        continue;
                    }
                    (Some(b'c'), None) => break,
                    (Some(b'c'), _) => return Err(Error::message("'\\c' must not appear in double-quoted -S string")),
                    (None, _) => return Err(Error::message("invalid backslash at end of string in -S")),
                    (Some(other), _) => {
                        return Err(Error::message([b"invalid sequence '\\", &[other][..], b"' in -S"].concat()));
                    }
                }
            }
            (b'$', None | Some(b'"')) => match environment.get(variable_name(&mut text)?) {
                Some(value) => value,
                None => continue,
            },
            _ => &[byte],
        };
        word.get_or_insert_default().extend(piece)?;
    }
    if quote.is_some() {
        return Err(Error::message("no terminating quote in -S string"));
    }
    finish(word)?;
    Ok((words, charge))
}

/// Reads the `{NAME}` after a dollar sign.
fn variable_name<'a>(text: &mut &'a [u8]) -> Result<&'a [u8]> {
    if let [b'{', inside @ ..] = *text
        && let (name @ [b'A'..=b'z', ..], [b'}', rest @ ..]) =
            inside.split_at(inside.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count())
    {
        *text = rest;
        return Ok(name);
    }
    Err(Error::message([b"only ${VARNAME} expansion is supported, error at: $", *text].concat()))
}
