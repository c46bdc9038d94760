//! `@csv`, `@sh`, `@base64` and the other formats.

use super::{Context, Table};
use crate::{Error, Result, Value};
use data_encoding::{BASE64, BASE64_NOPAD};
use tellin_kernel::Process;
use tellin_kernel::memory::Buffer;

pub(super) const TABLE: Table = &[("format", 1, format)];

type Escapes = &'static [(u8, &'static str)];

const HTML: Escapes = &[(b'<', "&lt;"), (b'>', "&gt;"), (b'&', "&amp;"), (b'\'', "&apos;"), (b'"', "&quot;")];

/// How a format writes a row.
struct Row {
    separator: u8,
    quote: &'static str,
    escapes: Escapes,
    null: &'static str,
    refusal: &'static str,
}

const CSV: Row =
    Row { separator: b',', quote: "\"", escapes: &[(b'"', "\"\"")], null: "", refusal: "is not valid in a csv row" };
const TSV: Row = Row {
    separator: b'\t',
    quote: "",
    escapes: &[(b'\t', "\\t"), (b'\r', "\\r"), (b'\n', "\\n"), (b'\\', "\\\\")],
    ..CSV
};
const SHELL: Row = Row {
    separator: b' ',
    quote: "'",
    escapes: &[(b'\'', "'\\''")],
    null: "null",
    refusal: "can not be escaped for shell",
};

fn format(context: &mut Context, input: Value, arguments: &[Value]) -> Result {
    let process = context.process;
    let name = arguments[0].bytes().ok_or_else(|| Error::about(&arguments[0], "is not a valid format"))?;
    let row = |name: &str| {
        input.items().ok_or_else(|| Error::about(&input, &format!("cannot be {name}-formatted, only array")))
    };
    let convert: fn(&[u8], &mut Buffer) -> Result<()> = match name {
        b"text" => return input.to_text(process).map(Value::String),
        b"json" => return input.to_json(process),
        b"csv" => return CSV.write(row("csv")?, process),
        b"tsv" => return TSV.write(row("tsv")?, process),
        b"sh" => return SHELL.write(input.items().unwrap_or(std::slice::from_ref(&input)), process),
        b"html" => |text, output| escape(text, HTML, output),
        b"uri" => encode_uri,
        b"urid" => decode_uri,
        b"base64" => |text, output| {
            output.resize(BASE64.encode_len(text.len()), 0)?;
            BASE64.encode_mut(text, output);
            Ok(())
        },
        b"base64d" => decode_base64,
        _ => return Err(Error::new(format!("{} is not a valid format", String::from_utf8_lossy(name)))),
    };
    let (text, mut output) = (input.to_text(process)?, Buffer::new());
    process.tick(text.len() / 8)?;
    convert(&text, &mut output)?;
    Value::text(&output)
}

fn escape(text: &[u8], escapes: Escapes, output: &mut Buffer) -> Result<()> {
    for &byte in text {
        match escapes.iter().find(|escape| escape.0 == byte) {
            Some(escape) => output.extend(escape.1.as_bytes())?,
            None if byte == 0 => output.extend(b"\\0")?,
            None => output.push(byte)?,
        }
    }
    Ok(())
}

impl Row {
    fn write(&self, cells: &[Value], process: &Process) -> Result {
        let mut output = Buffer::new();
        for cell in cells {
            process.tick(1 + cell.weight())?;
            match cell {
                Value::Array(_) | Value::Object(_) => return Err(Error::about(cell, self.refusal)),
                Value::String(text) => {
                    output.extend(self.quote.as_bytes())?;
                    escape(text, self.escapes, &mut output)?;
                    output.extend(self.quote.as_bytes())?;
                }
                _ if cell.is_null() || cell.number().is_some_and(f64::is_nan) => output.extend(self.null.as_bytes())?,
                _ => output.extend(&cell.to_text(process)?)?,
            }
            output.push(self.separator)?;
        }
        output.pop();
        Ok(output.into())
    }
}

fn encode_uri(text: &[u8], output: &mut Buffer) -> Result<()> {
    let digit = |half: u8| b"0123456789ABCDEF"[usize::from(half)];
    Ok(text.iter().try_for_each(|&byte| match byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) {
        true => output.push(byte),
        false => output.extend(&[b'%', digit(byte >> 4), digit(byte & 15)]),
    })?)
}

fn refuse(text: &[u8], problem: &str) -> Error {
    Value::valid_text(text).map_or_else(|error| error, |text| Error::about(&text, problem))
}

fn decode_uri(text: &[u8], output: &mut Buffer) -> Result<()> {
    let wrong = || refuse(text, "is not a valid uri encoding");
    let mut bytes = text.iter();
    while let Some(&byte) = bytes.next() {
        let mut digit = || bytes.next().and_then(|&digit| char::from(digit).to_digit(16)).ok_or_else(wrong);
        output.push(if byte == b'%' { (digit()? * 16 + digit()?) as u8 } else { byte })?;
    }
    str::from_utf8(output).map(drop).map_err(|_| wrong())
}

/// Padding is optional, and ends the data.
fn decode_base64(text: &[u8], output: &mut Buffer) -> Result<()> {
    let data = &text[..memchr::memchr(b'=', text).unwrap_or(text.len())];
    if !data.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)) {
        return Err(refuse(text, "is not valid base64 data"));
    }
    let length = BASE64_NOPAD.decode_len(data.len()).map_err(|_| refuse(text, "trailing base64 byte found"))?;
    // Filling the last group makes any spare bits in it legal.
    let mut whole = Buffer::from_slice(data)?;
    whole.resize(data.len().next_multiple_of(4), b'A')?;
    output.resize(whole.len() / 4 * 3, 0)?;
    BASE64_NOPAD.decode_mut(&whole, output).map_err(|_| refuse(text, "is not valid base64 data"))?;
    output.truncate(length);
    Ok(())
}
