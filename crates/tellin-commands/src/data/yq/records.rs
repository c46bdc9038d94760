//! YAML and TOML for `from` and `to`. Unlike yq's own JSON, a number keeps the digits that it was written with.

use super::formats::{Format, to_value};
use super::tree::{Id, Kind, Node, Style, Tree};
use super::yaml::Layout;
use crate::frame::*;
use bstr::ByteSlice;
use tellin_jq::json;
use tellin_jq::records::{Raw, quote, skip};
use tellin_kernel::Process;
use tellin_kernel::memory::Buffer;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Yaml,
    Toml,
}

/// YAML 1.1, which many programs still read, takes these for booleans, a merge and a default.
const OLD_WORDS: [&str; 8] = ["y", "n", "yes", "no", "on", "off", "<<", "="];

impl Language {
    fn format(self) -> Format {
        if self == Language::Yaml { Format::Yaml } else { Format::Toml }
    }
}

fn new_tree(process: &Process) -> Tree<'_> {
    Tree { process, nodes: List::new(), has_lost_comments: false }
}

/// Shows `visit` the JSON of each document.
pub fn read_documents(
    language: Language,
    text: &[u8],
    process: &Process,
    mut visit: impl FnMut(Raw) -> Result,
) -> Result {
    let (mut tree, mut output) = (new_tree(process), Buffer::new());
    for &root in language.format().read(&mut tree, text, 0, false)?.iter() {
        tree.explode(root)?;
        output.clear();
        write_json(&tree, root, &mut output)?;
        visit(Raw(&output))?;
    }
    Ok(())
}

/// A number as it was written, if JSON can spell it so but for a plus sign and underscores.
fn json_digits(node: &Node) -> Option<Vec<u8>> {
    let text = matches!(node.class(), "!!int" | "!!float").then_some(&node.text[..])?;
    let digits = text.strip_prefix(b"+").unwrap_or(text).replace("_", "");
    (skip(&digits, 0) == Ok(digits.len())).then_some(digits)
}

fn write_json(tree: &Tree, id: Id, output: &mut Buffer) -> Result {
    tree.descend()?;
    let node = &tree[id];
    let (brackets, width) = match node.kind {
        Kind::Mapping => (b"{}", 2),
        Kind::Sequence => (b"[]", 1),
        _ if let Some(digits) = json_digits(node) => return Ok(output.extend(&digits)?),
        _ => {
            return Ok(json::write(
                &to_value(tree, id)?,
                &json::Style::default(),
                tree.process,
                &mut |text: &[u8]| output.extend(text),
            )?);
        }
    };
    output.push(brackets[0])?;
    for (index, member) in node.children.chunks(width).enumerate() {
        output.extend(&b","[..index.min(1)])?;
        if let [key, _] = *member {
            if tree[key].is_container() {
                return Err(Error::message(format!(
                    "line {}: a key is a list or a mapping, which no record can hold",
                    tree[key].origin.line
                )));
            }
            quote(&tree[key].text, &mut |text: &[u8]| output.extend(text))?;
            output.push(b':')?;
        }
        write_json(tree, member[width - 1], output)?;
    }
    Ok(output.push(brackets[1])?)
}

fn build(tree: &mut Tree, value: Raw, language: Language) -> Result<Id> {
    tree.descend()?;
    tree.process.tick(value.0.len() / 16)?;
    let text = value.text();
    let id = tree.add(match value.kind() {
        "object" => Node::container(Kind::Mapping),
        "array" => Node::container(Kind::Sequence),
        "string"
            if OLD_WORDS.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes())) || is_sexagesimal(&text) =>
        {
            Node { style: Style::Double, ..Node::scalar("!!str", text) }
        }
        "string" => Node::scalar("!!str", text),
        "null" => Node::scalar("!!null", text),
        "boolean" => Node::scalar("!!bool", text),
        _ if super::tree::integer(&text).is_some() => Node::scalar("!!int", text),
        _ if language == Language::Toml && text.find_byteset(".eE").is_none() => {
            return Err(Error::message(format!("{} is too large for an integer of TOML", text.as_bstr())));
        }
        _ => Node::scalar("!!float", text),
    })?;
    for child in value.members().flat_map(|member| [member.key, member.value]).chain(value.items()) {
        let child = build(tree, child, language)?;
        tree.adopt(id, child)?;
    }
    Ok(id)
}

/// YAML 1.1 takes digits with colons for a number in base 60.
fn is_sexagesimal(text: &[u8]) -> bool {
    text.contains(&b':') && text.iter().all(|byte| b"0123456789:._+-".contains(byte))
}

pub fn write_document(language: Language, value: Raw, process: &Process, output: &mut Buffer) -> Result {
    let mut tree = new_tree(process);
    let root = build(&mut tree, value, language)?;
    language.format().write(&mut tree, root, Layout { indent: 2, compact_sequences: false }, output)
}
