//! TOML. The parser drops comments, so a document that had some is marked, and is never written back as TOML.

use super::tree::{Id, Ids, Kind, Node, Origin, Style, Tree};
use crate::frame::*;
use ::toml::Spanned;
use ::toml::de::DeValue;
use tellin_jq::Value;
use tellin_kernel::memory::{Buffer, Charge};

/// The parser holds all the tokens and the whole document, and cannot be interrupted.
const PARSER_BYTES_PER_BYTE: usize = 64;

struct Builder<'a, 'p> {
    tree: &'a mut Tree<'p>,
    text: &'a str,
    origin: Origin,
    /// How many `#`s are inside keys and strings.
    quoted_marks: usize,
}

pub(super) fn read(tree: &mut Tree, text: &[u8], file: usize) -> Result<Ids> {
    let _parser = Charge::new(text.len() * PARSER_BYTES_PER_BYTE)?;
    tree.process.tick(text.len())?;
    let text = str::from_utf8(text).map_err(|_| Error::message("toml: invalid UTF-8"))?;
    let table = ::toml::de::DeTable::parse(text).map_err(|error| {
        let line =
            1 + text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count();
        Error::message(format!("toml: line {line}: {}", error.message()))
    })?;
    let mut builder = Builder { tree, text, origin: Origin { file, ..Origin::default() }, quoted_marks: 0 };
    let root = builder.build(&Spanned::new(0..0, DeValue::Table(table.into_inner())))?;
    builder.tree.has_lost_comments |= text.matches('#').count() > builder.quoted_marks;
    Ok(Ids::collect([root])?)
}

impl Builder<'_, '_> {
    fn build(&mut self, value: &Spanned<DeValue>) -> Result<Id> {
        self.tree.descend()?;
        let written = self.text.get(value.span()).unwrap_or_default();
        let node = match value.get_ref() {
            DeValue::String(text) => {
                self.quoted_marks += written.matches('#').count();
                Node::scalar("!!str", text.as_bytes())
            }
            DeValue::Integer(_) => Node::scalar("!!int", written),
            DeValue::Float(_) => Node::scalar("!!float", written),
            DeValue::Boolean(_) => Node::scalar("!!bool", written),
            DeValue::Datetime(_) => Node::scalar("!!timestamp", written),
            DeValue::Array(_) => Node::container(Kind::Sequence),
            DeValue::Table(_) => Node { is_inline_table: written.starts_with('{'), ..Node::container(Kind::Mapping) },
        };
        let id = self.tree.add(Node { origin: self.origin, ..node })?;
        for item in value.get_ref().as_array().into_iter().flatten() {
            let item = self.build(item)?;
            self.tree.adopt(id, item)?;
        }
        for (key, value) in value.get_ref().as_table().into_iter().flatten() {
            for child in [&Spanned::new(key.span(), DeValue::String(key.get_ref().clone())), value] {
                let child = self.build(child)?;
                self.tree.adopt(id, child)?;
            }
        }
        Ok(id)
    }
}

pub(super) fn write(tree: &Tree, id: Id, output: &mut Buffer) -> Result {
    let has_comments = |&id: &Id| tree[id].comments.iter().any(|comment| !comment.is_empty());
    if tree.has_lost_comments || tree.descendants(id, true)?.iter().any(has_comments) {
        return Err(Error::unsupported("writing TOML with comments"));
    } else if tree[id].kind != Kind::Mapping {
        return Err(Error::message("TOML encoder expects a mapping at the root level"));
    }
    write_table(tree, id, &mut Buffer::new(), output)
}

fn is_table(node: &Node) -> bool {
    node.kind == Kind::Mapping && !node.is_inline_table && node.style != Style::Flow
}

/// Whether it is written under headers of its own.
fn is_section(tree: &Tree, node: &Node) -> bool {
    is_table(node)
        || node.kind == Kind::Sequence
            && !node.children.is_empty()
            && node.children.iter().all(|&it| is_table(&tree[it]))
}

fn write_string(tree: &Tree, text: &[u8], is_key: bool, output: &mut Buffer) -> Result {
    if is_key && !text.is_empty() && text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte)) {
        return Ok(output.extend(text)?);
    }
    Ok(output.extend(Value::text(text)?.to_json(tree.process)?.bytes().unwrap_or_default())?)
}

fn write_table(tree: &Tree, id: Id, path: &mut Buffer, output: &mut Buffer) -> Result {
    tree.descend()?;
    let present = || tree[id].entries().filter(|entry| !tree[entry.1].is_null());
    for entry in present().filter(|entry| !is_section(tree, &tree[entry.1])) {
        write_entry(tree, entry, output)?;
        output.push(b'\n')?;
    }
    let length = path.len();
    for (key, value) in present().filter(|entry| is_section(tree, &tree[entry.1])) {
        path.extend(&b"."[..length.min(1)])?;
        write_string(tree, &tree[key].text, true, path)?;
        let is_list = tree[value].kind == Kind::Sequence;
        for &table in if is_list { &tree[value].children[..] } else { std::slice::from_ref(&value) } {
            let is_implied = |entry: (Id, Id)| is_section(tree, &tree[entry.1]);
            if is_list || tree[table].children.is_empty() || !tree[table].entries().all(is_implied) {
                let (gap, width) = (usize::from(!output.is_empty()), 1 + usize::from(is_list));
                [&b"\n"[..gap], &b"[["[..width], path, &b"]]"[..width], b"\n"]
                    .iter()
                    .try_for_each(|it| output.extend(it))?;
            }
            write_table(tree, table, path, output)?;
        }
        path.truncate(length);
    }
    Ok(())
}

fn write_entry(tree: &Tree, (key, value): (Id, Id), output: &mut Buffer) -> Result {
    write_string(tree, &tree[key].text, true, output)?;
    output.extend(b" = ")?;
    write_inline(tree, value, output)
}

fn write_inline(tree: &Tree, id: Id, output: &mut Buffer) -> Result {
    tree.descend()?;
    let node = &tree[id];
    let (open, close, width) = match node.class() {
        "!!map" if node.children.is_empty() => ("{", "}", 2),
        "!!map" => ("{ ", " }", 2),
        "!!seq" => ("[", "]", 1),
        "!!null" => return Err(Error::message("TOML has no null")),
        "!!int" | "!!float" | "!!bool" | "!!timestamp" => return Ok(output.extend(&node.text)?),
        _ => return write_string(tree, &node.text, false, output),
    };
    output.extend(open.as_bytes())?;
    for (index, member) in node.children.chunks(width).enumerate() {
        output.extend(if index > 0 { b", " } else { b"" })?;
        if let [key, value] = *member {
            write_entry(tree, (key, value), output)
        } else {
            write_inline(tree, member[0], output)
        }?;
    }
    Ok(output.extend(close.as_bytes())?)
}
