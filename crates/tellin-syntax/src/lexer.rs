//! Tokens. The grammar names the mode for each, and at most one is read ahead.

use bytes::Bytes;

use crate::error::{Error, Result, quoting};
use crate::reader::{RawWord, Reader};
use crate::scan::Group;
use crate::tree::Descriptor;
use crate::{Role, zsh};

/// In the order of `compgen -k`.
pub const RESERVED_WORDS: [&str; 22] = [
    "if", "then", "else", "elif", "fi", "case", "esac", "for", "select", "while", "until", "do", "done", "in",
    "function", "time", "{", "}", "!", "[[", "]]", "coproc",
];

fn reserved_word(text: &[u8]) -> Option<&'static str> {
    RESERVED_WORDS.into_iter().find(|word| word.len() == text.len() && word.bytes().eq(text.iter().copied()))
}

pub fn is_reserved_word(text: &[u8]) -> bool {
    reserved_word(text).is_some()
}

/// Whether `text` can name a variable.
pub fn is_name(text: &[u8]) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

/// The length of the name that `text` starts with, or zero.
pub(crate) fn name_length(text: &[u8]) -> usize {
    if text.first().is_some_and(u8::is_ascii_digit) {
        return 0;
    }
    text.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count()
}

/// The same for the target of an assignment, which in zsh may be a number.
pub(crate) fn target_length(text: &[u8], is_zsh: bool) -> usize {
    name_length(text).max(if is_zsh { text.iter().take_while(|byte| byte.is_ascii_digit()).count() } else { 0 })
}

pub(crate) const fn is_metacharacter(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

/// Where the next token stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// A command may start: reserved words, `((`, aliases and assignments.
    Command,
    /// After leading assignments or redirections: aliases and assignments.
    Prefix,
    /// An argument of `declare` and its kin, which may be `name=( … )`.
    Declaration,
    Argument,
    /// After `for`, where `((` may stand.
    LoopHeader,
    /// A word of `name=( … )`, which may start with a subscript.
    Element,
    /// The right side of `==` in `[[`: extended globs are always on.
    Pattern,
    /// The right side of `=~`: `|` and groups belong to the word.
    Regex,
    /// The start of a test in `[[`, where `(` is no pattern.
    Term,
}

#[derive(Debug)]
pub(crate) enum Token {
    Word(RawWord),
    /// An operator or a reserved word.
    Symbol(&'static str),
    /// A word just before a redirection operator that says which descriptor is meant.
    Descriptor(Descriptor, RawWord),
    /// The inside of `(( … ))`.
    Arithmetic(RawWord),
    Newline,
    End,
}

impl Token {
    pub fn text(&self) -> &[u8] {
        match self {
            Self::Word(word) | Self::Descriptor(_, word) | Self::Arithmetic(word) => &word.text,
            Self::Symbol(symbol) => symbol.as_bytes(),
            Self::Newline => b"newline",
            Self::End => b"EOF",
        }
    }

    /// The empty string for other tokens.
    pub fn symbol(&self) -> &'static str {
        if let Self::Symbol(symbol) = self { symbol } else { "" }
    }

    pub fn is_word(&self, text: &str) -> bool {
        matches!(self, Self::Word(word) if word.text == text)
    }
}

impl Reader<'_> {
    /// The mode counts only if the token has not been read yet.
    #[inline]
    pub fn peek_token(&mut self, mode: Mode) -> Result<&Token> {
        if self.token.is_none() {
            self.read_token(mode)?;
        }
        Ok(self.token.as_ref().unwrap_or(&Token::End))
    }

    #[inline(never)]
    fn read_token(&mut self, mode: Mode) -> Result<()> {
        self.token = Some(self.lex(mode)?);
        Ok(())
    }

    pub fn next_token(&mut self, mode: Mode) -> Result<Token> {
        match self.token.take() {
            Some(token) => Ok(token),
            None => self.lex(mode),
        }
    }

    /// Takes the next token if it passes `test`.
    #[inline]
    pub fn accept_if(&mut self, mode: Mode, test: impl FnOnce(&Token) -> bool) -> Result<bool> {
        self.peek_token(mode)?;
        Ok(self.token.take_if(|token| test(token)).is_some())
    }

    #[inline]
    pub fn accept(&mut self, mode: Mode, symbol: &str) -> Result<bool> {
        self.accept_if(mode, |token| token.symbol() == symbol)
    }

    pub fn accept_word(&mut self, mode: Mode) -> Result<Option<RawWord>> {
        match self.next_token(mode)? {
            Token::Word(word) => return Ok(Some(word)),
            other => self.token = Some(other),
        }
        Ok(None)
    }

    pub fn expect(&mut self, mode: Mode, symbol: &str) -> Result<()> {
        if self.accept(mode, symbol)? { Ok(()) } else { Err(self.unexpected()) }
    }

    pub fn expect_word(&mut self) -> Result<RawWord> {
        self.accept_word(Mode::Argument)?.ok_or_else(|| self.unexpected())
    }

    /// Tells whether there were any.
    pub fn skip_newlines(&mut self, mode: Mode) -> Result<bool> {
        let mut found = false;
        while self.accept_if(mode, |token| matches!(token, Token::Newline))? {
            found = true;
        }
        Ok(found)
    }

    /// The error for the token that has been peeked at.
    pub fn unexpected(&mut self) -> Error {
        if self.is_zsh() {
            let near = match self.token.take() {
                None | Some(Token::End) => self.last_token.to_vec(),
                Some(Token::Newline) if self.input.gave_last_newline => self.last_token.to_vec(),
                Some(Token::Newline) => b"\\n".to_vec(),
                Some(token) => token.text().to_vec(),
            };
            return Error::syntax(self.input.line(), quoting("parse error near ", &near, ""));
        }
        match self.token.take() {
            None | Some(Token::End) if self.in_substitution => Error::unmatched(self.token_line, b')'),
            None | Some(Token::End) => Error::syntax(self.token_line, "syntax error: unexpected end of file"),
            Some(token) => {
                let message = quoting("syntax error near unexpected token ", token.text(), "");
                let mut error = Error::syntax(self.token_line, message);
                error.messages.push(quoting("", &self.input.line_text(), ""));
                error.status = if self.in_substitution { 127 } else { 2 };
                error
            }
        }
    }

    /// Passes blanks and a comment, and gives the byte after them.
    pub fn skip_blanks(&mut self) -> Option<u8> {
        let edits = self.edits.len();
        while matches!(self.peek_joined(), Some(b' ' | b'\t')) {
            self.advance_while(|byte| byte == b' ' || byte == b'\t');
        }
        self.edits.truncate(edits);
        if self.peek() == Some(b'#') && self.has_comments {
            let start = self.input.position;
            self.input.position = self.input.line_end(start);
            self.note_role(start, || Role::Comment);
        }
        self.peek()
    }

    fn lex(&mut self, mode: Mode) -> Result<Token> {
        let edits = self.edits.len();
        let mut follows_alias = false;
        loop {
            let Some(byte) = self.skip_blanks().filter(|&byte| byte != b'\n') else { return self.line_break() };
            let start = self.input.position;
            follows_alias |= self.input.leave_aliases(start);
            let token = if self.starts_word(byte, mode) {
                let word = self.raw_word(mode).inspect_err(|_| self.note_role(start, || Role::Quoted))?;
                let may_be_alias = matches!(mode, Mode::Command | Mode::Prefix) || follows_alias;
                if (may_be_alias || self.is_zsh()) && self.expand_alias(&word, start, mode, may_be_alias)? {
                    continue;
                }
                self.classify(word, mode)
            } else {
                self.operator(byte, mode)?
            };
            self.note_role(start, || token.role(mode));
            self.edits.truncate(edits);
            self.token_line = self.input.line();
            if self.is_zsh() {
                self.last_token = if let Token::Word(word) = &token {
                    word.text.clone()
                } else {
                    Bytes::from_static(token.symbol().as_bytes())
                };
            }
            return Ok(token);
        }
    }

    pub fn starts_word(&mut self, byte: u8, mode: Mode) -> bool {
        match byte {
            // Before an operator, it is an empty word.
            _ if mode == Mode::Regex => true,
            b'(' | b'<' if self.is_zsh() && self.starts_pattern(byte, mode) => true,
            b'<' | b'>' => self.peek_at(1) == Some(b'('),
            _ => !is_metacharacter(byte),
        }
    }

    fn line_break(&mut self) -> Result<Token> {
        self.token_line = self.input.line();
        if self.peek().is_some() {
            self.advance(1);
            self.charge(1)?;
        } else if self.input.ends_unfinished() && !self.input.gave_last_newline {
            self.input.gave_last_newline = true;
        } else {
            self.read_documents()?;
            self.token_line = self.input.last_line();
            return Ok(Token::End);
        }
        self.read_documents()?;
        Ok(Token::Newline)
    }

    fn expand_alias(&mut self, word: &RawWord, start: usize, mode: Mode, names_command: bool) -> Result<bool> {
        if !self.expands_aliases || (!word.plain && word.text.iter().any(|byte| b"'\"\\".contains(byte))) {
            return Ok(false);
        }
        let value = if names_command { self.context.alias(&word.text) } else { self.context.global_alias(&word.text) };
        let Some(value) = value else { return Ok(false) };
        self.charge(value.len() + size_of::<Bytes>() + self.input.alias_depth())?;
        let is_reserved = self.options.posix && mode == Mode::Command && is_reserved_word(&word.text);
        if is_reserved || self.input.is_expanding(&word.text) {
            return Ok(false);
        }
        self.nested.split_off(&start);
        self.input.splice(start, word.text.clone(), value);
        Ok(true)
    }

    fn classify(&mut self, word: RawWord, mode: Mode) -> Token {
        if matches!(self.peek(), Some(b'<' | b'>'))
            && !self.input.at_alias_end()
            && !(self.is_zsh() && matches!(*word.text, [b'0'..=b'9', _, ..]))
            && let Some(descriptor) = descriptor(&word.text)
        {
            return Token::Descriptor(descriptor, word);
        }
        let reserved = match (self.options.zsh, mode) {
            (None, Mode::Command) => reserved_word(&word.text),
            (Some(_), Mode::Command) => zsh::RESERVED_WORDS.into_iter().find(|known| word.text == known),
            (Some(syntax), Mode::Prefix | Mode::Declaration | Mode::Argument) if !syntax.plain_close_brace => {
                (word.text == "}").then_some("}")
            }
            _ => None,
        };
        match reserved {
            Some(symbol) => Token::Symbol(symbol),
            None => Token::Word(word),
        }
    }

    fn operator(&mut self, byte: u8, mode: Mode) -> Result<Token> {
        if self.is_zsh()
            && let Some(symbol) = self.zsh_operator()
        {
            return Ok(Token::Symbol(symbol));
        }
        self.advance(1);
        Ok(Token::Symbol(match byte {
            b';' if self.eat(b';') => self.either(b'&', ";;&", ";;"),
            b';' => self.either(b'&', ";&", ";"),
            b'&' if self.eat(b'>') => self.either(b'>', "&>>", "&>"),
            b'&' => self.either(b'&', "&&", "&"),
            b'|' if self.eat(b'|') => "||",
            b'|' => self.either(b'&', "|&", "|"),
            b'<' if self.eat(b'<') => match self.eat(b'<') {
                true => "<<<",
                false => self.either(b'-', "<<-", "<<"),
            },
            b'<' if self.eat(b'&') => "<&",
            b'<' => self.either(b'>', "<>", "<"),
            b'>' if self.eat(b'>') => ">>",
            b'>' if self.eat(b'&') => ">&",
            b'>' => self.either(b'|', ">|", ">"),
            b'(' if matches!(mode, Mode::Command | Mode::LoopHeader) && self.peek_joined() == Some(b'(') => {
                return self.double_parenthesis();
            }
            b'(' => "(",
            _ => ")",
        }))
    }

    fn either(&mut self, byte: u8, longer: &'static str, shorter: &'static str) -> &'static str {
        if self.eat(byte) { longer } else { shorter }
    }

    /// `((` is arithmetic if its two parentheses close together, and otherwise opens a subshell.
    fn double_parenthesis(&mut self) -> Result<Token> {
        let second = self.input.position;
        let edits = self.edits.len();
        self.advance(1);
        self.skip_group(Group::Arithmetic)?;
        if self.peek() != Some(b')') {
            self.input.position = second;
            return Ok(Token::Symbol("("));
        }
        let word = self.take_word(second + 1..self.input.position - 1, edits)?;
        self.advance(1);
        Ok(Token::Arithmetic(word))
    }
}

fn descriptor(text: &Bytes) -> Option<Descriptor> {
    if text.iter().all(u8::is_ascii_digit) {
        return str::from_utf8(text).ok()?.parse().ok().map(Descriptor::Number);
    }
    let inside = text.strip_prefix(b"{")?.strip_suffix(b"}")?;
    let valid = match inside.split_at(name_length(inside)) {
        ([], _) => false,
        (_, []) => true,
        (_, rest @ [b'[', _, .., b']']) => crate::subscript_end(rest, 0) == Some(rest.len() - 1),
        _ => false,
    };
    valid.then(|| Descriptor::Variable(text.slice_ref(inside)))
}
