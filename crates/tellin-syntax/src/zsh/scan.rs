//! Where zsh's words end, and its operators. Parentheses belong to a word, as the groups of a pattern.

use memchr::memmem;

use super::Syntax;
use crate::error::Result;
use crate::lexer::{Mode, is_metacharacter, name_length, target_length};
use crate::reader::Reader;
use crate::scan::{Group, Shape, is_assignment_target, is_ordinary};

/// The longest first, so that the first to fit is the one.
const OPERATORS: [&str; 35] = [
    "&>>|", "&>>!", ">>&|", ">>&!", "&>>", ">>&", "&>|", "&>!", ">&|", ">&!", ">>|", ">>!", "<<<", "<<-", ";;", ";&",
    ";|", "&&", "&|", "&!", "&>", "||", "|&", "<<", "<&", "<>", ">>", ">&", ">|", ">!", "()", ";", "&", "|", "<",
];

fn starts_assignment(word: &[u8]) -> bool {
    match word.split_at(target_length(word, true)) {
        ([_, ..], [b'=', ..] | [b'+', b'=', ..]) => true,
        ([_, ..], [b'[', rest @ ..]) => ["]=", "]+="].iter().any(|end| memmem::find(rest, end.as_bytes()).is_some()),
        _ => false,
    }
}

impl Reader<'_> {
    pub fn is_zsh(&self) -> bool {
        self.options.zsh.is_some()
    }

    pub fn zsh(&self) -> Syntax {
        self.options.zsh.unwrap_or_default()
    }

    pub fn zsh_operator(&mut self) -> Option<&'static str> {
        let fits = |text: &&str| text.bytes().enumerate().all(|(index, byte)| self.peek_at(index) == Some(byte));
        OPERATORS.into_iter().find(fits).inspect(|text| self.advance(text.len()))
    }

    /// The length of `<1-9>`, if that is what follows.
    pub fn number_range(&mut self) -> Option<usize> {
        let mut length = 1;
        for end in [b'-', b'>'] {
            while self.peek_at(length)?.is_ascii_digit() {
                length += 1;
            }
            length += (self.peek_at(length) == Some(end)).then_some(1)?;
        }
        Some(length)
    }

    /// Whether a word starts with this byte, where in bash an operator would.
    pub fn starts_pattern(&mut self, byte: u8, mode: Mode) -> bool {
        match byte {
            _ if self.zsh().plain_parentheses && mode != Mode::Pattern => false,
            b'<' => self.number_range().is_some(),
            b'(' => match mode {
                Mode::Command | Mode::Prefix | Mode::LoopHeader | Mode::Term => false,
                Mode::Argument | Mode::Declaration => self.peek_at(1) != Some(b')'),
                Mode::Element | Mode::Pattern | Mode::Regex => true,
            },
            _ => false,
        }
    }

    pub fn skip_zsh_word(&mut self, mode: Mode) -> Result<Shape> {
        let (start, syntax) = (self.input.position, self.zsh());
        let assigns = matches!(mode, Mode::Command | Mode::Prefix | Mode::Declaration);
        if mode == Mode::Command && !syntax.plain_close_brace && self.eat(b'{') {
            // `{name}>file` is a redirection.
            let length = name_length(self.input.ahead());
            if !matches!(self.input.ahead()[length..], [b'}', b'<' | b'>', ..]) {
                return Ok(Shape::Plain);
            }
            self.input.position = start;
        }
        let (mut shape, mut braces) = (Shape::Plain, 0usize);
        loop {
            self.advance_while(is_ordinary);
            let Some(byte) = self.peek_joined() else { return Ok(shape) };
            // Looking past a newline would ask for a line that the command does not need.
            let next = if self.peek() == Some(b'\n') { None } else { self.peek_at(1) };
            let before = start..self.input.position;
            match byte {
                b'\\' | b'\'' | b'"' | b'`' | b'$' => self.skip_construct(byte)?,
                b'<' | b'>' if next == Some(b'(') => {
                    self.advance(2);
                    self.skip_substitution()?;
                }
                b'<' if !syntax.plain_parentheses
                    && let Some(length) = self.number_range() =>
                {
                    self.advance(length)
                }
                b'(' => {
                    let word = &self.input.tape()[before];
                    if assigns && is_assignment_target(word, true) {
                        self.advance(1);
                        self.deeper(|reader| reader.skip_elements(Some(b')')))?;
                        return Ok(Shape::Array);
                    }
                    let is_file =
                        word == b"=" || word.strip_suffix(b"=").is_some_and(|to| is_assignment_target(to, true));
                    let is_group = match mode {
                        Mode::Pattern => true,
                        _ if syntax.plain_parentheses => word.last().is_some_and(|last| b"?*+@!".contains(last)),
                        _ => mode == Mode::Element || next != Some(b')'),
                    };
                    if !is_file && !is_group {
                        return Ok(shape);
                    }
                    self.advance(1);
                    if is_file { self.skip_substitution()? } else { self.skip_group(Group::Glob)? }
                }
                // A brace that closes nothing ends the word, so that `{echo a}` is a group. A value keeps it.
                b'}' if braces == 0
                    && !before.is_empty()
                    && !syntax.plain_close_brace
                    && matches!(mode, Mode::Command | Mode::Prefix | Mode::Declaration | Mode::Argument)
                    && next.is_none_or(|next| is_metacharacter(next) && next != b'(')
                    && !(assigns && starts_assignment(&self.input.tape()[before])) =>
                {
                    return Ok(shape);
                }
                _ if is_metacharacter(byte) => return Ok(shape),
                _ => {
                    braces = (braces + usize::from(byte == b'{')).saturating_sub((byte == b'}').into());
                    self.advance(1);
                    continue;
                }
            }
            shape = Shape::Other;
        }
    }
}
