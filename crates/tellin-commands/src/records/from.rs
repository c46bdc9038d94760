use super::delimited::{self, Settings};
use super::stream::{at_line, write_string};
use super::to::{listed_in_toml, write_compact};
use crate::data::yq::records::{Language, read_documents};
use crate::frame::*;
use tellin_jq::records::{Raw, excerpt, skip, skip_space};
use tellin_kernel::memory::Buffer;

pub const FROM: Command = Command {
    declaration: Declaration::new(
        "from",
        "Read each FILE, or standard input, as FORMAT: json, csv, tsv, yaml, toml or lines.",
    )
    .usage(&["FORMAT [OPTION]... [FILE]..."])
    .options(delimited::OPTIONS)
    .notes(
        "A list gives a record for each item, and what is no object becomes the field value. lines gives the field \
             line. The options are for csv and tsv, where the separator, a title and the type of each column are \
             otherwise worked out from the first MiB.",
    )
    .statuses(2, 1)
    .examples(&[example(r"printf 'id;price\n007;1,5\n' | from csv", "{\"id\":\"007\",\"price\":1.5}\n")]),
    main,
};

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

fn main(run: &mut Run) -> Result {
    let (mut settings, mut given) = (Settings::default(), None);
    let operands = run.options(|_, option| {
        given = Some(option.key);
        settings.read_option(option)
    })?;
    run.expect_operands(&operands, 1, usize::MAX)?;
    let read: fn(&mut Run, &mut Input, &Settings) -> Result = match operands[0] {
        b"csv" | b"tsv" => delimited::read,
        b"json" | b"jsonl" | b"ndjson" => |run, input, _| read_json(run, input),
        b"yaml" | b"yml" => |run, input, _| read_whole(run, input, Language::Yaml),
        b"toml" => |run, input, _| read_whole(run, input, Language::Toml),
        b"lines" => |run, input, _| read_lines(run, input),
        other => {
            return Err(Error::usage(format!(
                "unknown format {}; there are json, csv, tsv, yaml, toml and lines",
                run.quote(other)
            )));
        }
    };
    match (operands[0], given) {
        (b"tsv", _) => settings.separator = settings.separator.or(Some(b'\t')),
        (b"csv", _) | (_, None) => {}
        (_, Some(option)) => return Err(Error::usage(format!("{option} is only for csv and tsv"))),
    }
    run.for_each_input(&operands[1..], |run, input| {
        while BYTE_ORDER_MARK.starts_with(input.buffered()) && input.read_more()? > 0 {}
        if input.buffered().starts_with(BYTE_ORDER_MARK) {
            input.consume(BYTE_ORDER_MARK.len());
        }
        read(run, input, &settings).map_err(|error| match error {
            Error::Message(message) if !input.is_standard() => Error::message([input.name, b": ", &message].concat()),
            other => other,
        })
    })
}

pub fn require_utf8(text: &[u8]) -> Result {
    let remedy = "the text is not UTF-8; convert it first, as with `iconv -f CP1252` or `iconv -f UTF-16`";
    str::from_utf8(text).map(drop).map_err(|_| Error::message(remedy))
}

fn print(run: &mut Run, value: Raw, line: &mut Buffer) -> Result {
    let [start, end] = if value.is_object() { ["", "\n"] } else { ["{\"value\":", "}\n"] };
    line.clear();
    line.extend(start.as_bytes())?;
    write_compact(value, line)?;
    run.process.tick(1 + value.0.len() / 16)?;
    run.output.write(line)?;
    Ok(run.output.write(end.as_bytes())?)
}

fn read_lines(run: &mut Run, input: &mut Input) -> Result {
    let (mut number, mut record) = (0, Buffer::new());
    input.for_each_line(b'\n', &mut run.output, |line, output| {
        number += 1;
        require_utf8(line).map_err(|error| at_line(number, error))?;
        record.clear();
        record.extend(b"{\"line\":")?;
        write_string(&mut record, chomp(line, b'\r'))?;
        record.push(b'}')?;
        Ok(output.line(&record, b'\n')?)
    })
}

fn read_whole(run: &mut Run, input: &mut Input, language: Language) -> Result {
    let (mut text, mut line) = (Buffer::new(), Buffer::new());
    input.read_rest(&mut text)?;
    require_utf8(&text)?;
    read_documents(language, &text, run.process, |document| {
        let list = if language == Language::Toml { listed_in_toml(document) } else { Some(document) };
        match list.filter(|list| list.is_list()) {
            Some(list) => list.items().try_for_each(|item| print(run, item, &mut line)),
            None if document.is_null() => Ok(()),
            None => print(run, document, &mut line),
        }
    })
}

/// Where the reader is, among the outermost values and the items of those that are lists.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside,
    AfterBracket,
    AfterItem,
    AfterComma,
}

/// A list is read item by item, so memory grows only with the largest item.
fn read_json(run: &mut Run, input: &mut Input) -> Result {
    let (mut place, mut number, mut is_ended, mut line) = (Place::Outside, 1, false, Buffer::new());
    let newlines = |text: &[u8]| memchr::memchr_iter(b'\n', text).count();
    loop {
        let text = input.buffered();
        let start = skip_space(text, 0);
        let scanned = match (place, text.get(start)) {
            (Place::Outside, None) if is_ended => return Ok(()),
            (Place::Outside, Some(b'[')) => Ok((start + 1, Place::AfterBracket)),
            (Place::AfterBracket | Place::AfterItem, Some(b']')) => Ok((start + 1, Place::Outside)),
            (Place::AfterItem, Some(b',')) => Ok((start + 1, Place::AfterComma)),
            (Place::AfterItem, _) => Err(start),
            _ => match skip(text, start) {
                // A number may go on in what has not been read, and must not run into the next, as in `007`.
                Ok(end) if text[end - 1].is_ascii_digit() && text.get(end).map_or(!is_ended, u8::is_ascii_digit) => {
                    Err(end)
                }
                Ok(end) => {
                    require_utf8(&text[start..end])
                        .map_err(|error| at_line(number + newlines(&text[..start]), error))?;
                    print(run, Raw(&text[start..end]), &mut line)?;
                    Ok((end, if place == Place::Outside { place } else { Place::AfterItem }))
                }
                Err(at) => Err(at),
            },
        };
        match scanned {
            Ok((end, next)) => {
                (number, place) = (number + newlines(&text[..end]), next);
                input.consume(end);
            }
            Err(at) if at < text.len() || is_ended => {
                let rest = text[at..].split(|byte| *byte == b'\n').next().unwrap_or_default();
                let problem = if at < text.len() {
                    format!("invalid JSON at: {}", excerpt(rest))
                } else {
                    "the JSON ends too soon".to_owned()
                };
                let error = require_utf8(&text[..at + usize::from(rest.starts_with(b"\xff"))]).err();
                return Err(at_line(number + newlines(&text[..at]), error.unwrap_or(Error::message(problem))));
            }
            Err(_) => {
                // A large value is scanned again only when there is twice as much of it.
                let wanted = if text.len() < 64 << 10 { 0 } else { text.len() * 2 };
                run.output.flush()?;
                is_ended = input.read_more()? == 0;
                while !is_ended && input.buffered().len() < wanted {
                    is_ended = input.read_more()? == 0;
                }
            }
        }
    }
}
