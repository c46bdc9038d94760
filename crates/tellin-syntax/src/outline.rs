//! What a line editor asks of the parser: which token is where, and whether the text needs more lines.

use std::ops::Range;

use bytes::Bytes;

use crate::lexer::{Mode, Token, name_length};
use crate::parser::{Context, Options};
use crate::reader::Reader;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Command,
    Argument,
    /// An argument with quotes or expansions, or a word that has not been closed.
    Quoted,
    Assignment,
    Keyword,
    Operator,
    Comment,
}

#[derive(Debug, Default)]
pub struct Outline {
    /// The tokens within a substitution come before the word that holds it.
    pub tokens: Vec<(Range<usize>, Role)>,
    /// False if another line is needed. Text with a syntax error is complete.
    pub is_complete: bool,
}

/// Notes that the parser wanted more.
struct Hunger(bool);

impl Context for Hunger {
    fn read_line(&mut self) -> Option<Bytes> {
        self.0 = true;
        None
    }
}

/// Aliases are not expanded. The stack must have room for `options.max_depth` levels.
pub fn outline(text: &[u8], options: Options) -> Outline {
    // A blank keeps the positions, where the parser would drop a NUL.
    let source: Bytes = text.iter().map(|&byte| if byte == 0 { b' ' } else { byte }).chain([b'\n']).collect();
    let (mut input, mut offset, mut outline) = (crate::input::Input::new(source, 1), 0, Outline::default());
    loop {
        let mut hunger = Hunger(false);
        let mut reader = Reader::new(input, options, &mut hunger);
        reader.roles = Some(Vec::new());
        let result = reader.complete_command();
        let place = |position: usize| (offset + position).min(text.len());
        let roles = reader.roles.into_iter().flatten();
        outline.tokens.extend(roles.map(|(range, role)| (place(range.start)..place(range.end), role)));
        input = reader.input;
        offset += input.finish_command().len();
        if hunger.0 || !matches!(result, Ok(Some(_))) {
            outline.is_complete = !hunger.0 || matches!(result, Ok(None));
            return outline;
        }
    }
}

impl Reader<'_> {
    /// Notes the role of the text from `start` up to here.
    #[inline]
    pub fn note_role(&mut self, start: usize, role: impl FnOnce() -> Role) {
        if let Some(roles) = &mut self.roles {
            roles.push((start..self.input.position, role()));
        }
    }
}

impl Token {
    pub(crate) fn role(&self, mode: Mode) -> Role {
        let names_command = matches!(mode, Mode::Command | Mode::Prefix);
        match self {
            Token::Word(word) => match word.text.split_at(name_length(&word.text)) {
                ([_, ..], [b'=' | b'[', ..] | [b'+', b'=', ..]) if names_command => Role::Assignment,
                _ if names_command => Role::Command,
                _ if word.text.iter().any(|byte| b"'\"$`".contains(byte)) => Role::Quoted,
                _ => Role::Argument,
            },
            Token::Symbol(symbol) if crate::is_reserved_word(symbol.as_bytes()) => Role::Keyword,
            Token::Arithmetic(_) => Role::Quoted,
            _ => Role::Operator,
        }
    }
}
