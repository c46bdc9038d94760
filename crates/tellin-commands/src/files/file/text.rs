//! Text: its encoding, its line ends, and a few formats.

use super::{Finding, json};
use bstr::ByteSlice;

/// How much is judged for its encoding and line ends.
const WINDOW: usize = 64 << 10;
const LONG_LINE: usize = 300;

/// The interpreter, the words that come before the encoding, and the type.
#[rustfmt::skip]
const SCRIPTS: [(&str, &str, &str); 7] = [
    ("sh", "POSIX shell script", "text/x-shellscript"), ("bash", "Bourne-Again shell script", "text/x-shellscript"),
    ("zsh", "Paul Falstad's zsh script", "text/x-shellscript"), ("python", "Python script", "text/x-script.python"),
    ("ruby", "Ruby script", "text/x-ruby"), ("awk", "awk script", "text/x-awk"), ("perl", "Perl script", "text/x-perl"),
];

/// The characters, and two names for their encoding.
fn decode(bytes: &[u8]) -> (Vec<u32>, &'static str, &'static str) {
    let wide = |read: fn([u8; 2]) -> u16| bytes[2..].as_chunks().0.iter().map(|pair| read(*pair).into()).collect();
    let narrow = || bytes.iter().map(|&byte| byte.into()).collect();
    let valid = match str::from_utf8(bytes) {
        Err(error) if error.error_len().is_none() => str::from_utf8(&bytes[..error.valid_up_to()]).ok(),
        result => result.ok(),
    };
    match (bytes, valid.filter(|text| !text.is_ascii())) {
        _ if bytes.is_ascii() => (narrow(), "ASCII", "us-ascii"),
        (_, Some(text)) => match text.strip_prefix('\u{feff}') {
            Some(text) => (text.chars().map(u32::from).collect(), "Unicode text, UTF-8 (with BOM)", "utf-8"),
            None => (text.chars().map(u32::from).collect(), "Unicode text, UTF-8", "utf-8"),
        },
        ([0xff, 0xfe, ..], _) => (wide(u16::from_le_bytes), "Unicode text, UTF-16, little-endian", "utf-16le"),
        ([0xfe, 0xff, ..], _) => (wide(u16::from_be_bytes), "Unicode text, UTF-16, big-endian", "utf-16be"),
        _ if bytes.iter().any(|byte| (0x80..0xa0).contains(byte)) => {
            (narrow(), "Non-ISO extended-ASCII", "unknown-8bit")
        }
        _ => (narrow(), "ISO-8859", "iso-8859-1"),
    }
}

pub fn identify(bytes: &[u8], is_whole: bool) -> Option<Finding> {
    let window = &bytes[..bytes.len().min(WINDOW)];
    let (codes, name, encoding) = decode(window);
    if codes.iter().any(|code| matches!(code, 0..=6 | 14..=26 | 28..=31 | 127)) {
        return None;
    }
    let mentions =
        |tag: &[u8]| window[..window.len().min(4096)].windows(tag.len()).any(|text| text.eq_ignore_ascii_case(tag));
    let ordinary = |before: &str, after: &str| format!("{before}{name} text{after}{}", oddities(&codes));
    let (words, mime) = match (if is_whole { json::documents(bytes) } else { 0 }, interpreter(window)) {
        (1, _) => ("JSON text data".to_owned(), "application/json"),
        (2.., _) => ("New Line Delimited JSON text data".to_owned(), "application/x-ndjson"),
        _ if is_csv(window) => ("CSV text".to_owned(), "text/csv"),
        (_, Some("node")) => (ordinary("Node.js script executable, ", ""), "application/javascript"),
        (_, Some("perl")) => ("Perl script text executable".to_owned(), "text/x-perl"),
        (_, Some(program)) => match SCRIPTS.iter().find(|script| script.0 == program) {
            Some((_, words, mime)) => (ordinary(&format!("{words}, "), " executable"), *mime),
            None => (ordinary(&format!("a {program} script, "), " executable"), "text/plain"),
        },
        _ if window.starts_with(b"<svg") || window.starts_with(b"<?xml") && mentions(b"<svg") => {
            ("SVG Scalable Vector Graphics image".to_owned(), "image/svg+xml")
        }
        _ if window.starts_with(b"<?xml version=") => (ordinary("XML 1.0 document, ", ""), "text/xml"),
        _ if mentions(b"<!doctype html") || mentions(b"<html") => (ordinary("HTML document, ", ""), "text/html"),
        _ => match language(window) {
            Some(("Python script", mime)) => (ordinary("Python script, ", " executable"), mime),
            Some((words, mime)) => (ordinary(&format!("{words}, "), ""), mime),
            None => (ordinary("", ""), "text/plain"),
        },
    };
    Some(Finding { words: words.into_bytes(), mime, encoding })
}

/// Source code, by the lines that give it away.
fn language(text: &[u8]) -> Option<(&'static str, &'static str)> {
    let lines = || text[..text.len().min(8192)].lines().map(<[u8]>::trim_ascii_end);
    let has = |start: &str, part: &str| {
        lines().any(|line| line.strip_prefix(start.as_bytes()).is_some_and(|rest| rest.contains_str(part)))
    };
    let opens_block =
        |start: &str| lines().any(|line| line.trim_ascii_start().starts_with(start.as_bytes()) && line.ends_with(b":"));
    let is_c = has("#include", "") || has("int main(", "") || (has("#ifndef ", "") && has("#endif", ""));
    Some(match () {
        _ if text.starts_with(b"<?php") => ("PHP script", "text/x-php"),
        _ if has("--- ", "") && has("+++ ", "") && has("@@ ", "") => ("unified diff output", "text/x-diff"),
        _ if is_c && (has("using namespace ", "") || has("class ", "") || has("template", "<")) => {
            ("C++ source", "text/x-c++")
        }
        _ if is_c => ("C source", "text/x-c"),
        _ if text.starts_with(b"\"\"\"")
            || has("from ", " import ")
            || ["def ", "class ", "if __name__"].into_iter().any(opens_block) =>
        {
            ("Python script", "text/x-script.python")
        }
        _ if has("all:", "") || has("CFLAGS", "=") => ("makefile script", "text/x-makefile"),
        _ => return None,
    })
}

/// The program on a `#!` line, without its directory or its version.
fn interpreter(text: &[u8]) -> Option<&str> {
    let line = str::from_utf8(text.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?).ok()?;
    let program = line.split_whitespace().filter_map(|word| word.rsplit('/').next()).find(|name| *name != "env")?;
    Some(program.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.'))
}

/// Whether the first lines, three or more, have the same count of fields.
fn is_csv(text: &[u8]) -> bool {
    let (mut counts, mut commas, mut is_quoted) = (Vec::new(), 0, false);
    for &byte in text {
        match (byte, is_quoted) {
            (b'"', _) => is_quoted = !is_quoted,
            (b',', false) => commas += 1,
            (b'\n', false) if counts.len() < 10 => counts.push(std::mem::take(&mut commas)),
            _ => {}
        }
    }
    counts.len() > 2 && counts.iter().all(|&count| count > 0 && count == counts[0])
}

fn oddities(codes: &[u32]) -> String {
    let count = |wanted: u8| codes.iter().filter(|&&code| code == u32::from(wanted)).count();
    let pairs = codes.windows(2).filter(|pair| *pair == [13, 10]).count();
    let ends = [("CRLF", pairs), ("CR", count(b'\r') - pairs), ("LF", count(b'\n') - pairs)];
    let ends: Vec<&str> = ends.iter().filter(|end| end.1 > 0).map(|end| end.0).collect();
    let longest = codes.split(|code| matches!(code, 10 | 13)).map(<[u32]>::len).max().unwrap_or(0);
    let remarks = [
        (longest > LONG_LINE, format!("very long lines ({longest})")),
        (
            ends != ["LF"],
            format!("{} line terminators", if ends.is_empty() { "no".to_owned() } else { ends.join(", ") }),
        ),
        (count(27) > 0, "escape sequences".to_owned()),
        (count(8) > 0, "overstriking".to_owned()),
    ];
    remarks.iter().filter(|remark| remark.0).map(|remark| format!(", with {}", remark.1)).collect()
}
