//! The command that `each` runs, with the places in it that a record's fields fill.

use bstr::ByteSlice;
use tellin_jq::records::{Record, excerpt};
use tellin_kernel::memory::Counted;

use crate::interrupt::Run;
use crate::value::Value;

/// They run the argument that follows an option ending in this letter.
const INTERPRETERS: [(&str, u8); 7] =
    [("bash", b'c'), ("sh", b'c'), ("zsh", b'c'), ("python", b'c'), ("python3", b'c'), ("node", b'e'), ("qjs", b'e')];

#[derive(Clone)]
enum Piece {
    Text(Value),
    /// An empty path is the whole record.
    Field(Value),
}

pub(super) struct Words {
    pub(super) name: Value,
    /// The name, quoted, so that it is no alias and no keyword.
    pub(super) command: Vec<u8>,
    pub(super) is_function: bool,
    arguments: Vec<Vec<Piece>>,
}

/// The path in the braces that `text` starts with, and what follows them. Backquotes allow any name.
fn place(text: &[u8]) -> Option<(&[u8], &[u8])> {
    if let Some(quoted) = text.strip_prefix(b"{`") {
        return quoted.split_once_str("`}");
    }
    let inside = text.strip_prefix(b"{")?;
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte) || **byte >= 0x80;
    let (path, rest) = inside.split_at(inside.iter().take_while(is_part).count());
    // `{3}` is likelier to be part of a regex.
    rest.strip_prefix(b"}").filter(|_| !matches!(path, [b'0'..=b'9' | b'.' | b'-', ..])).map(|rest| (path, rest))
}

fn pieces(mut word: &[u8]) -> Vec<Piece> {
    let (mut pieces, mut text) = (Vec::new(), Vec::new());
    while let Some((&byte, rest)) = word.split_first() {
        if let Some((_, after)) = place(rest).filter(|(_, after)| byte == b'{' && after.starts_with(b"}")) {
            text.extend_from_slice(&rest[..rest.len() - after.len()]);
            word = &after[1..];
        } else if let Some((path, after)) = place(word).filter(|_| !matches!(text.last(), Some(b'$' | b'%'))) {
            pieces.extend([Piece::Text(std::mem::take(&mut text).into()), Piece::Field(Value::new(path))]);
            word = after;
        } else {
            text.push(byte);
            word = rest;
        }
    }
    pieces.push(Piece::Text(text.into()));
    pieces
}

pub(super) fn sketch(word: &[u8], computed: u8) -> Vec<u8> {
    let sketch = |piece: Piece| if let Piece::Text(text) = piece { text.to_vec() } else { vec![computed] };
    pieces(word).into_iter().flat_map(sketch).collect()
}

impl Words {
    pub(super) fn read(words: &[&[u8]], is_function: impl Fn(&[u8]) -> bool) -> Result<Words, Vec<u8>> {
        let [name, rest @ ..] = words else { return Err(text!("missing command")) };
        let (is_function, mut arguments) = (is_function(name), Vec::from_iter(rest.iter().map(|word| pieces(word))));
        if pieces(name).len() > 1 {
            return Err(text!("a field cannot name the command: ", name));
        }
        let is_script = |index: usize| {
            let runs = |&(interpreter, letter): &(&str, u8)| {
                matches!(words[index], [b'-', .., last] if *last == letter)
                    && words[..index].iter().any(|word| word.rsplit_str("/").next() == Some(interpreter.as_bytes()))
            };
            *name == b"eval" || INTERPRETERS.iter().any(runs)
        };
        if let Some(index) = (0..rest.len()).find(|&index| arguments[index].len() > 1 && is_script(index)) {
            let remedy = "; pass it as an argument, as in: sh -c 'echo \"$1\"' sh {name}";
            return Err(text!("a field would be run as script in '", excerpt(rest[index]), "'", remedy));
        }
        if is_function && arguments.iter().all(|pieces| pieces.len() == 1) {
            arguments.push(vec![Piece::Field(Value::EMPTY)]);
        }
        let mut command = Vec::new();
        tellin_text::quote::single(name, &mut command);
        Ok(Words { name: Value::new(name), command, is_function, arguments })
    }

    /// The arguments for one record, or why it has none.
    pub(super) fn fill(&self, record: Record<'_>) -> Run<Result<Counted<Value>, String>> {
        let mut arguments = Counted::new();
        for pieces in &self.arguments {
            let mut argument = Value::EMPTY;
            for piece in pieces {
                match piece {
                    Piece::Text(text) => argument.append(text)?,
                    Piece::Field(path) if path.is_empty() => argument.append(record.text)?,
                    Piece::Field(path) => match record.field(path).map(|value| value.cell()) {
                        Some(text) if !text.contains(&0) => argument.append(&text)?,
                        Some(_) => {
                            return Ok(Err(format!("field {} holds a NUL, which no argument can", path.as_bstr())));
                        }
                        None => {
                            let names =
                                Vec::from_iter(record.members().take(100).map(|member| excerpt(&member.name())));
                            return Ok(Err(format!(
                                "no field {}; the record has: {}",
                                path.as_bstr(),
                                names.join(", ")
                            )));
                        }
                    },
                }
            }
            arguments.push(argument)?;
        }
        Ok(Ok(arguments))
    }
}
