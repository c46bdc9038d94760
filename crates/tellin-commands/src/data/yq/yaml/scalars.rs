//! The style that a scalar can be written in, and its text in quotes.

use super::super::tree::{Node, Style, implied_tag};
use crate::frame::*;
use bstr::ByteSlice;
use tellin_kernel::memory::Buffer;

fn is_printable(character: char) -> bool {
    matches!(character, '\n' | '\t' | ' '..='~' | '\u{a0}'..='\u{fffd}')
        && !matches!(character, '\u{feff}' | '\u{2028}' | '\u{2029}')
}

fn can_be_plain(text: &[u8], in_flow: bool) -> bool {
    let starts_badly = match text {
        [b'-' | b'?' | b':'] | [b'-' | b'?' | b':', b' ', ..] => true,
        [first, ..] => b" #,[]{}&*!|>'\"%@`".contains(first) || text.starts_with(b"---") || text.starts_with(b"..."),
        [] => in_flow,
    };
    let has_indicator =
        text.contains_str(": ") || text.contains_str(" #") || in_flow && text.find_byteset(",?[]{}:").is_some();
    !starts_badly && !has_indicator && !matches!(text.last(), Some(b' ' | b':'))
}

/// The node's own style if its text allows that, and else the nearest that it does.
pub(super) fn choose_style(node: &Node, in_flow: bool, is_key: bool) -> Style {
    let text = &node.text[..];
    let is_block = matches!(node.style, Style::Literal | Style::Folded);
    if node.style == Style::Double || !text.chars().all(is_printable) {
        Style::Double
    } else if is_block || text.contains(&b'\n') {
        let is_unfit = in_flow || is_key || text.is_empty() || text.ends_with(b" ") || text.contains_str(" \n");
        if is_unfit {
            Style::Double
        } else if is_block {
            node.style
        } else {
            Style::Literal
        }
    } else if text.contains(&b'\t')
        || node.style == Style::Plain && node.tag == *"!!str" && implied_tag(text) != "!!str"
    {
        Style::Double
    } else if node.style == Style::Single || !can_be_plain(text, in_flow || is_key && text.is_empty()) {
        Style::Single
    } else {
        Style::Plain
    }
}

pub(super) fn write_quoted(text: &[u8], style: Style, output: &mut Buffer) -> Result {
    let quote = if style == Style::Single { b'\'' } else { b'"' };
    output.push(quote)?;
    for character in text.chars() {
        let escape =
            "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}".chars().position(|known| known == character);
        match (character, escape) {
            ('\'', _) if style == Style::Single => output.extend(b"''")?,
            (_, Some(index)) if style == Style::Double => output.extend(&[b'\\', b"0abtnvfre\"\\NLP"[index]])?,
            _ if is_printable(character) => output.extend(character.encode_utf8(&mut [0; 4]).as_bytes())?,
            (..='\u{ff}', _) => write!(output, "\\x{:02X}", character as u32)?,
            (..='\u{ffff}', _) => write!(output, "\\u{:04X}", character as u32)?,
            _ => write!(output, "\\U{:08X}", character as u32)?,
        }
    }
    Ok(output.push(quote)?)
}
