use super::stream::{Expected, read};
use super::table;
use crate::data::yq::records::{Language, write_document};
use crate::frame::*;
use tellin_jq::records::Raw;
use tellin_kernel::memory::Buffer;

pub const TO: Command = Command {
    declaration: Declaration::new("to", "Write the records as FORMAT: json, jsonl, csv, tsv, yaml, toml, table or md.")
        .usage(&["FORMAT"])
        .notes(
            "json is one array. In csv and tsv, text that a spreadsheet would run as a formula gets an apostrophe \
             before it, which `from` takes off. toml has no null, so it leaves such fields out; it writes one record \
             as the document, and any other number under [[records]].",
        )
        .statuses(2, 1)
        .examples(&[example(r#"echo '{"a":"x, y","b":"=1+1"}' | to csv"#, "a,b\n\"x, y\",'=1+1\n")]),
    main,
};

/// The key that a TOML document has its records under, unless it is one record.
const TOML_KEY: &[u8] = b"records";

fn main(run: &mut Run) -> Result {
    let operands = run.operands()?;
    run.expect_operands(&operands, 1, 1)?;
    let (mut count, process) = (0, run.process);
    match operands[0] {
        b"jsonl" | b"ndjson" => read(run, Expected::default(), |record, output| {
            write_compact(Raw(record.text), output).and_then(|()| Ok(output.push(b'\n')?))
        }),
        b"json" => {
            read(run, Expected::default(), |record, output| {
                output.extend(if count == 0 { b"[\n  " } else { b",\n  " })?;
                count += 1;
                write_compact(Raw(record.text), output)
            })?;
            Ok(run.output.write(if count == 0 { b"[]\n" } else { b"\n]\n" })?)
        }
        b"yaml" | b"yml" => {
            read(run, Expected::default(), |record, output| {
                count += 1;
                write_document(Language::Yaml, Raw(&[b"[", record.text, b"]"].concat()), process, output)
            })?;
            Ok(run.output.write(if count == 0 { b"[]\n" } else { b"" })?)
        }
        b"toml" => write_toml(run),
        b"csv" => table::write_delimited(run, b','),
        b"tsv" => table::write_delimited(run, b'\t'),
        b"table" => table::write_aligned(run, false),
        b"md" | b"markdown" => table::write_aligned(run, true),
        other => {
            let known = "there are json, jsonl, csv, tsv, yaml, toml, table and md";
            Err(Error::usage(format!("unknown format {}; {known}", run.quote(other))))
        }
    }
}

pub fn write_compact(value: Raw, output: &mut Buffer) -> Result {
    Ok(value.compact().try_for_each(|piece| output.extend(piece))?)
}

/// The records that a TOML document lists, if that is all that it does.
pub fn listed_in_toml(document: Raw) -> Option<Raw> {
    let mut members = document.members();
    let only = members.next().filter(|member| members.next().is_none() && member.is_named(TOML_KEY))?.value;
    (only.is_list() && only.items().all(Raw::is_object)).then_some(only)
}

fn write_toml(run: &mut Run) -> Result {
    let (mut first, mut held, mut count, process) = (Buffer::new(), Buffer::new(), 0, run.process);
    let listed = |record: &[u8]| {
        let (listed, mut document) = ([b"{\"", TOML_KEY, b"\":[", record, b"]}"].concat(), Buffer::new());
        write_document(Language::Toml, Raw(&listed), process, &mut document).map(|()| document)
    };
    read(run, Expected::default(), |record, output| {
        count += 1;
        if count == 1 {
            held = listed(record.text)?;
            return Ok(first.extend(record.text)?);
        }
        output.extend(&std::mem::take(&mut held))?;
        output.push(b'\n')?;
        Ok(output.extend(&listed(record.text)?)?)
    })?;
    if count == 0 {
        held = listed(b"")?;
    } else if count == 1 && listed_in_toml(Raw(&first)).is_none() {
        held.clear();
        write_document(Language::Toml, Raw(&first), process, &mut held)?;
    }
    Ok(run.output.write(&held)?)
}
