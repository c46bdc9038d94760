//! The formats, and their readers and writers other than YAML's and TOML's.

use super::tree::{Id, Ids, Kind, Node, Origin, Tree, float, integer};
use super::{toml, yaml};
use crate::frame::*;
use bstr::ByteSlice;
use tellin_jq::Value;
use tellin_jq::json::{self, Parser, Step};
use tellin_jq::value::{Array, Object, number};
use tellin_kernel::memory::Buffer;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Yaml,
    Json,
    Toml,
    Csv,
    Tsv,
    Properties,
}

impl Format {
    /// `None` if it is not the name of a format that yq knows.
    pub fn named(name: &[u8]) -> Result<Option<Format>> {
        Ok(Some(match name {
            b"yaml" | b"yml" | b"y" => Format::Yaml,
            b"json" | b"j" => Format::Json,
            b"toml" => Format::Toml,
            b"csv" | b"c" => Format::Csv,
            b"tsv" | b"t" => Format::Tsv,
            b"props" | b"properties" | b"p" => Format::Properties,
            b"xml" | b"x" | b"base64" | b"uri" | b"hcl" | b"h" | b"tf" | b"shell" | b"sh" | b"s" | b"lua" | b"l"
            | b"ini" | b"i" | b"kyaml" | b"ky" => return Err(Error::unsupported([b"the format ", name].concat())),
            _ => return Ok(None),
        }))
    }

    pub fn read(self, tree: &mut Tree, text: &[u8], file: usize, keeps_preamble: bool) -> Result<Ids> {
        match self {
            Format::Yaml => yaml::read(tree, text, file, keeps_preamble),
            Format::Json => read_json(tree, text, file),
            Format::Toml => toml::read(tree, text, file),
            _ => Err(Error::unsupported("reading CSV, TSV and properties")),
        }
    }

    /// Writes a node, and a newline.
    pub fn write(self, tree: &mut Tree, mut id: Id, layout: yaml::Layout, output: &mut Buffer) -> Result {
        if self != Format::Yaml {
            id = tree.copy(id)?;
            tree.explode(id)?;
        }
        match self {
            Format::Yaml => yaml::write(tree, id, layout, output),
            Format::Json => {
                let mut spaces = Buffer::new();
                spaces.resize(layout.indent, b' ')?;
                let style = json::Style { indent: (layout.indent > 0).then_some(&spaces), ..json::Style::default() };
                json::write(&to_value(tree, id)?, &style, tree.process, &mut |text: &[u8]| output.extend(text))?;
                Ok(output.push(b'\n')?)
            }
            _ if !tree[id].is_container() => Ok(output.extend(&tree[id].text).and_then(|()| output.push(b'\n'))?),
            Format::Toml => toml::write(tree, id, output),
            Format::Csv => write_table(tree, id, b',', output),
            Format::Tsv => write_table(tree, id, b'\t', output),
            Format::Properties => write_properties(tree, id, &mut Buffer::new(), output),
        }
    }
}

/// A double as Go prints it: with an exponent only outside `plain`.
pub(super) fn format_float(number: f64, plain: std::ops::Range<f64>) -> String {
    let exponential = format!("{number:e}");
    match exponential.split_once('e').filter(|_| number != 0.0 && !plain.contains(&number.abs())) {
        Some((digits, power)) => format!("{digits}e{:+03}", power.parse::<i32>().unwrap_or_default()),
        None if number.is_infinite() => format!("{}Inf", if number > 0.0 { '+' } else { '-' }),
        None => number.to_string(),
    }
}

fn read_json(tree: &mut Tree, mut text: &[u8], file: usize) -> Result<Ids> {
    let (mut parser, mut roots) = (Parser::default(), Ids::new());
    loop {
        let (length, step) = parser.next(text, true, tree.process)?;
        text = &text[length..];
        match step {
            Step::Value(value) => {
                let root = from_value(tree, &value, Origin { file, document: roots.len(), line: 0 })?;
                roots.push(root)?;
            }
            Step::Mistake(problem) => return Err(Error::message(format!("json: {problem}"))),
            Step::NeedsMore => {
                return parser.finish().map_or(Ok(roots), |it| Err(Error::message(format!("json: {it}"))));
            }
        }
    }
}

/// Whether this is a decimal integer past 64 bits. YAML takes it for a float, but its digits must not be rounded.
fn is_long_integer(text: &[u8]) -> bool {
    let digits = if let [b'+' | b'-', rest @ ..] = text { rest } else { text };
    digits.first().is_some_and(u8::is_ascii_digit)
        && digits.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'_'))
        && integer(text).is_none()
}

pub(super) fn from_value(tree: &mut Tree, value: &Value, origin: Origin) -> Result<Id> {
    tree.descend()?;
    let node = match (value, value.number()) {
        (Value::Array(_), _) => Node::container(Kind::Sequence),
        (Value::Object(_), _) => Node::container(Kind::Mapping),
        (Value::String(text), _) => Node::scalar("!!str", text),
        (Value::Literal(literal), _) if integer(&literal.text).is_some() => Node::scalar("!!int", &literal.text),
        (Value::Literal(literal), _) if is_long_integer(&literal.text) => Node::scalar("!!float", &literal.text),
        (_, Some(number)) if number == number as i64 as f64 => Node::scalar("!!int", (number as i64).to_string()),
        (_, Some(number)) => Node::scalar("!!float", format_float(number, 1e-4..1e21)),
        _ => Node::scalar(if value.is_null() { "!!null" } else { "!!bool" }, value.to_text(tree.process)?),
    };
    let id = tree.add(Node { origin, ..node })?;
    let mut add = |child: &Value| from_value(tree, child, origin).and_then(|child| tree.adopt(id, child));
    match value {
        Value::Array(array) => array.iter().try_for_each(add)?,
        Value::Object(object) => {
            object.iter().try_for_each(|(key, value)| add(&Value::String(key.clone())).and_then(|()| add(value)))?
        }
        _ => {}
    }
    Ok(id)
}

/// The JSON value of a node that has no aliases.
pub(super) fn to_value(tree: &Tree, id: Id) -> Result<Value> {
    tree.descend()?;
    let node = &tree[id];
    let wrong = || Error::message(format!("json: cannot write {} {} as a number", node.class(), node.text.as_bstr()));
    Ok(match node.class() {
        "!!map" if node.is_container() => {
            let mut object = Object::new();
            for (key, value) in node.entries() {
                object.insert(Value::text(&tree[key].text)?.to_text(tree.process)?, to_value(tree, value)?)?;
            }
            object.into()
        }
        "!!seq" if node.is_container() => {
            let mut array = Array::new();
            for &item in node.children.iter() {
                array.push(to_value(tree, item)?)?;
            }
            array.into()
        }
        "!!null" => Value::Null,
        "!!bool" => node.text.eq_ignore_ascii_case(b"true").into(),
        "!!int" | "!!float" if is_long_integer(&node.text) => {
            tree.process.tick(node.text.len() / 16)?;
            number::parse(&node.text[..].replace("_", "")).ok_or_else(wrong)?
        }
        "!!int" => {
            integer(&node.text).and_then(|whole| number::parse(whole.to_string().as_bytes())).ok_or_else(wrong)?
        }
        "!!float" => {
            let value = float(&node.text).filter(|number| number.is_finite()).ok_or_else(wrong)?;
            number::spelled(value, &format_float(value, 1e-6..1e21))
        }
        _ => Value::text(&node.text)?,
    })
}

fn write_table(tree: &Tree, id: Id, separator: u8, output: &mut Buffer) -> Result {
    let mut write_row = |cells: &mut dyn Iterator<Item = Option<Id>>| -> Result {
        for (index, cell) in cells.enumerate() {
            if let Some(nested) = cell.filter(|&cell| tree[cell].is_container()) {
                let problem = "csv encoding only works for arrays of scalars (string/numbers/booleans)";
                return Err(Error::message(format!("{problem}, child[{index}] is a {}", tree[nested].class())));
            }
            let text = cell.map_or(&[][..], |cell| &tree[cell].text);
            tree.process.tick(1 + text.len() / 16)?;
            output.extend(&[separator][..index.min(1)])?;
            match text.find_byteset([separator, b'"', b'\r', b'\n']).is_some() || matches!(text, [b' ' | b'\t', ..]) {
                true => output.extend(&[b"\"", &text.replace("\"", "\"\"")[..], b"\""].concat())?,
                false => output.extend(text)?,
            }
        }
        Ok(output.push(b'\n')?)
    };
    if tree[id].kind != Kind::Sequence {
        return Err(Error::message(format!("csv encoding only works for arrays, got: {}", tree[id].class())));
    }
    let rows = &tree[id].children;
    let Some(first) = rows.first().map(|&row| &tree[row]) else { return Ok(()) };
    match first.kind {
        Kind::Mapping => write_row(&mut first.entries().map(|entry| Some(entry.0)))?,
        Kind::Sequence => {}
        _ => return write_row(&mut rows.iter().copied().map(Some)),
    }
    for (index, &row) in rows.iter().enumerate() {
        if tree[row].kind != first.kind {
            return Err(Error::message(format!(
                "csv encoding needs rows of one kind, child[{index}] is a {}",
                tree[row].class()
            )));
        } else if first.kind == Kind::Sequence {
            write_row(&mut tree[row].children.iter().copied().map(Some))?;
        } else {
            let places =
                first.entries().map(|entry| tree.find(row, &tree[entry.0].text)).collect::<Result<Vec<_>>>()?;
            write_row(&mut places.into_iter().map(|place| Some(tree[row].children[place? + 1])))?;
        }
    }
    Ok(())
}

fn write_properties(tree: &Tree, id: Id, path: &mut Buffer, output: &mut Buffer) -> Result {
    tree.descend()?;
    let (node, length) = (&tree[id], path.len());
    let escape =
        |text: &[u8]| text.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r").replace("\t", "\\t");
    if !node.is_container() {
        let key = node.parent.filter(|parent| tree[parent.0].kind == Kind::Mapping && parent.1 > 0);
        let key = key.map(|(parent, place)| &tree[tree[parent].children[place - 1]]);
        for line in key.into_iter().chain([node]).flat_map(|it| &it.comments[..2]).flat_map(|comment| comment.lines()) {
            output.extend(&[line, b"\n"].concat())?;
        }
        tree.process.tick((length + node.text.len()) / 8)?;
        return Ok(output.extend(&[&path[..], b" = ", &escape(&node.text), b"\n"].concat())?);
    }
    for (index, &member) in node.members()?.iter().enumerate() {
        path.extend(&b"."[..length.min(1)])?;
        match node.kind {
            Kind::Mapping => {
                path.extend(&escape(&tree[node.children[2 * index]].text).replace(" ", "\\ ").replace(":", "\\:"))?
            }
            _ => write!(path, "{index}")?,
        }
        write_properties(tree, member, path, output)?;
        path.truncate(length);
    }
    Ok(())
}
