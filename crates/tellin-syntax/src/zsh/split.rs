//! Text split into the words and operators that the shell would read, for `${(z)…}`.

use bytes::Bytes;

use crate::error::{Error, ErrorKind};
use crate::input::Input;
use crate::lexer::{Mode, Token};
use crate::reader::Reader;
use crate::{Context, Options};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comments {
    /// `#` is a byte like any other.
    Text,
    /// Each is one word.
    Kept,
    Dropped,
}

/// A newline reads as `;` unless `joins_lines`. What cannot be read is the last word.
pub fn split_words(
    text: Bytes,
    comments: Comments,
    joins_lines: bool,
    options: Options,
    context: &mut dyn Context,
) -> Result<Vec<Bytes>, Error> {
    let mut reader = Reader::new(Input::new(text.clone(), 1), options, context);
    (reader.input.exhausted, reader.input.gave_last_newline) = (true, true);
    (reader.expands_aliases, reader.has_comments) = (false, comments == Comments::Dropped);
    let (mut words, mut mode, mut in_condition) = (Vec::new(), Mode::Command, false);
    loop {
        let first = reader.skip_blanks();
        let start = reader.input.position;
        if first == Some(b'#') && comments == Comments::Kept {
            reader.input.position = reader.input.line_end(start);
            words.push(text.slice(start..reader.input.position));
            continue;
        }
        let token = match reader.next_token(mode) {
            Ok(token) => token,
            Err(error) if error.kind != ErrorKind::Syntax => return Err(error),
            Err(_) => return Ok(words.into_iter().chain([text.slice(start..)]).collect()),
        };
        reader.charge(size_of::<Bytes>())?;
        match token {
            Token::End => return Ok(words),
            Token::Newline if joins_lines => {}
            Token::Newline => {
                words.push(Bytes::from_static(b";"));
                mode = Mode::Command;
            }
            Token::Descriptor(..) => {
                reader.next_token(mode)?;
                words.push(text.slice(start..reader.input.position));
            }
            Token::Word(word) if word.array => {
                let open = word.text.iter().position(|&byte| byte == b'(').unwrap_or_default() + 1;
                let inside = word.text.slice(open..word.text.len() - 1);
                words.push(word.text.slice(..open));
                reader.inside(crate::reader::RawWord { text: inside.clone(), ..Default::default() }, |reader, _| {
                    while reader.skip_blanks().is_some() {
                        let start = reader.input.position;
                        reader.skip_word(Mode::Element)?;
                        reader.input.position = reader.input.position.max(start + 1);
                        words.push(inside.slice(start..reader.input.position));
                    }
                    Ok(())
                })?;
                words.push(Bytes::from_static(b")"));
            }
            Token::Word(mut word) => {
                let is_prefix = mode == Mode::Command && reader.is_assignment(&mut word)?;
                in_condition &= word.text != "]]";
                mode = if is_prefix || word.text == "]]" { Mode::Command } else { Mode::Argument };
                words.push(word.text);
            }
            Token::Arithmetic(_) | Token::Symbol(_) => {
                in_condition |= token.symbol() == "[[";
                mode = match token.symbol() {
                    _ if in_condition => Mode::Term,
                    "for" => Mode::LoopHeader,
                    "case" | "select" | "foreach" | "function" | "repeat" => Mode::Argument,
                    _ if token.starts_redirect() => Mode::Argument,
                    _ => Mode::Command,
                };
                words.push(text.slice(start..reader.input.position));
            }
        }
    }
}
