//! Reading and writing the sandbox's files. What goes wrong with a file is an error for the program to handle.

use bstr::ByteSlice;
use tellin_kernel::Errno;
use tellin_kernel::memory::{Buffer, Text};

use super::{Call, json, tables};
use crate::diagnostic::{Failure, Result};
use crate::value::Value;

fn failed(path: &[u8], errno: Errno) -> Result<Value> {
    if errno == Errno::Stopped {
        Err(Failure::Stopped)
    } else {
        Ok(Value::failed(format!("{}: {errno}", path.as_bstr())))
    }
}

fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

fn with_text(call: &Call, then: impl FnOnce(Text) -> Result<Value>) -> Result<Value> {
    let path = call.text(0)?;
    match call.process().read_file(&path) {
        Ok(bytes) if bytes.is_utf8() => then(bytes.into_vec().into()),
        Ok(_) => Ok(Value::failed(format!("{}: not UTF-8 text; convert it with iconv", path.as_bstr()))),
        Err(errno) => failed(&path, errno),
    }
}

pub fn read(call: &mut Call) -> Result<Value> {
    let format = if call.values.len() > 1 {
        call.text(1)?.to_vec()
    } else {
        let extension = call.text(0)?.rsplit_once_str(".").map(|(_, extension)| extension.to_ascii_lowercase());
        extension.filter(|known| matches!(&known[..], b"csv" | b"tsv" | b"json")).unwrap_or(b"raw".to_vec())
    };
    with_text(call, |text| decode(text, &format, call))
}

pub fn decode(text: Text, format: &[u8], call: &Call) -> Result<Value> {
    match format {
        b"csv" => tables::read_csv(without_mark(&text), call.process()),
        b"tsv" => tables::read(without_mark(&text), b'\t', call.process()),
        b"json" => json::read(&text, call.process()),
        b"raw" | b"text" | b"txt" => Ok(Value::ok(Value::Text(text))),
        _ => Err(call.refuse(format_args!("the format '{}' is none of csv, tsv, json and raw", format.as_bstr()))),
    }
}

pub fn read_lines(call: &mut Call) -> Result<Value> {
    let line = |line: &[u8]| call.process().tick(1).map_err(Failure::from).and_then(|()| Value::text(line));
    with_text(call, |text| Value::try_list(without_mark(&text).lines().map(line)).map(Value::ok))
}

/// Gives the path.
fn save(call: &Call, bytes: &[u8]) -> Result<Value> {
    let path = call.text(0)?;
    match call.process().write_file(&path, bytes) {
        Ok(()) => Ok(Value::ok(Value::Text(path))),
        Err(errno) => failed(&path, errno),
    }
}

pub fn write(call: &mut Call) -> Result<Value> {
    if call.values.len() == 2 {
        return save(call, &call.text(1)?);
    }
    let bytes = match &call.text(2)?[..] {
        b"csv" => tables::write(&call.values[1], b',', call)?,
        b"tsv" => tables::write(&call.values[1], b'\t', call)?,
        b"json" => json::write(&call.values[1], Some(b"  "), call.process())?,
        other => return Err(call.refuse(format_args!("the format '{}' is none of csv, tsv and json", other.as_bstr()))),
    };
    save(call, &bytes)
}

pub fn write_lines(call: &mut Call) -> Result<Value> {
    let mut bytes = Buffer::new();
    for line in call.list(1)?.items.iter() {
        bytes.extend(&call.as_text(line)?)?;
        bytes.push(b'\n')?;
    }
    save(call, &bytes)
}
