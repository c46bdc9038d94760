//! Compound commands, functions and coprocesses.

use std::sync::Arc;

use bytes::Bytes;

use crate::error::{Error, Result, quoting};
use crate::lexer::{Mode, Token};
use crate::reader::{RawWord, Reader};
use crate::tree::{CaseArm, CaseEnd, Command, CommandKind, Function, Iteration, List, Word};
use crate::word::Quoting;

/// A compound command without its redirections, and its line if that is not the one it starts on.
type Parsed = Result<(CommandKind, Option<u32>)>;

impl Reader<'_> {
    pub fn compound(&mut self) -> Result<Command> {
        if !self.peek_token(Mode::Command)?.starts_compound() {
            return Err(self.unexpected());
        }
        let opener = self.next_token(Mode::Command)?;
        self.opened_compound(opener)
    }

    fn opened_compound(&mut self, opener: Token) -> Result<Command> {
        let first_line = self.token_line;
        let (kind, line) = self.deeper(|reader| match opener {
            Token::Arithmetic(word) => reader.arithmetic_command(word),
            _ => match opener.symbol() {
                "{" if reader.is_zsh() => reader.zsh_group().map(|kind| (kind, None)),
                "if" if reader.is_zsh() => reader.zsh_if().map(|kind| (kind, None)),
                "repeat" => reader.repeat_command().map(|kind| (kind, None)),
                "foreach" => reader.zsh_iteration(true).map(|iteration| (CommandKind::For(iteration), None)),
                "{" => reader.list_until("}").map(|list| (CommandKind::Group(list), None)),
                "(" => reader.list_until(")").map(|list| (CommandKind::Subshell(list), Some(reader.token_line))),
                "if" => reader.if_command(),
                "while" => reader.while_command(false),
                "until" => reader.while_command(true),
                "for" => reader.for_command(),
                "select" => reader.iteration(CommandKind::Select),
                "case" => reader.case_command(),
                _ => reader.conditional().map(|test| (CommandKind::Conditional(test), Some(reader.token_line))),
            },
        })?;
        let mut redirects = Vec::new();
        // A reserved word may follow the command itself, but not a redirection.
        while self.peek_token(if redirects.is_empty() { Mode::Command } else { Mode::Argument })?.starts_redirect() {
            redirects.push(self.redirect()?);
        }
        // Bash has no line of its own for these, and blames a failed redirection on the last one read.
        let line = line.unwrap_or(if redirects.is_empty() { first_line } else { self.token_line });
        Ok(Command { kind, redirects, line })
    }

    pub fn list_until(&mut self, end: &str) -> Result<List> {
        let list = self.list()?;
        self.expect(Mode::Command, end)?;
        Ok(list)
    }

    fn arithmetic_command(&mut self, word: RawWord) -> Parsed {
        let word = self.inside(word, |reader, range| reader.word_at(range, Quoting::Arithmetic))?;
        Ok((CommandKind::Arithmetic(word), None))
    }

    fn if_command(&mut self) -> Parsed {
        let mut branches = Vec::new();
        loop {
            branches.push((self.list_until("then")?, self.list()?));
            if !self.accept(Mode::Command, "elif")? {
                break;
            }
        }
        let otherwise = if self.accept(Mode::Command, "else")? { Some(self.list()?) } else { None };
        self.expect(Mode::Command, "fi")?;
        Ok((CommandKind::If { branches, otherwise }, None))
    }

    fn while_command(&mut self, until: bool) -> Parsed {
        if self.is_zsh() {
            return Ok((CommandKind::While { until, condition: self.list()?, body: self.zsh_loop_body(false)? }, None));
        }
        Ok((CommandKind::While { until, condition: self.list_until("do")?, body: self.list_until("done")? }, None))
    }

    fn for_command(&mut self) -> Parsed {
        let line = self.token_line;
        let header = match self.next_token(Mode::LoopHeader)? {
            Token::Arithmetic(header) => header,
            other => {
                self.token = Some(other);
                return self.iteration(CommandKind::For);
            }
        };
        let text = header.text.clone();
        let clauses = self.inside(header, |reader, mut rest| {
            let mut clauses = Vec::new();
            while rest.start <= rest.end && clauses.len() <= 3 {
                let blanks = text[rest.clone()].iter().take_while(|byte| b" \t".contains(byte)).count();
                let end = reader.find_delimiter(rest.clone(), b';')?.unwrap_or(rest.end);
                clauses.push(reader.word_at(rest.start + blanks..end, Quoting::Arithmetic)?);
                rest.start = end + 1;
            }
            Ok(clauses)
        })?;
        self.accept(Mode::Command, ";")?;
        let body = self.loop_body()?;
        let [start, condition, step] = <[Word; 3]>::try_from(clauses).map_err(|clauses| {
            let fault = if clauses.len() < 3 { "arithmetic expression required" } else { "`;' unexpected" };
            let mut error = Error::syntax(line, format!("syntax error: {fault}"));
            error.messages.push(quoting("syntax error: ", &[b"((", &text[..], b"))"].concat(), ""));
            error
        })?;
        Ok((CommandKind::ArithmeticFor { start, condition, step, body }, None))
    }

    fn iteration(&mut self, kind: fn(Iteration) -> CommandKind) -> Parsed {
        if self.is_zsh() {
            return Ok((kind(self.zsh_iteration(false)?), None));
        }
        let RawWord { text: name, line, .. } = self.expect_word()?;
        let mut words = None;
        if self.accept_if(Mode::Argument, |token| token.is_word("do"))? {
            return Ok((
                kind(Iteration { name, further: Vec::new(), words, body: self.list_until("done")? }),
                Some(line),
            ));
        }
        if !self.accept(Mode::Argument, ";")? {
            self.skip_newlines(Mode::Command)?;
            if self.accept_if(Mode::Command, |token| token.is_word("in") || token.symbol() == "in")? {
                let words = words.insert(Vec::new());
                while let Some(word) = self.accept_word(Mode::Argument)? {
                    words.push(self.argument(word)?);
                }
                self.accept(Mode::Argument, ";")?;
            }
        }
        Ok((kind(Iteration { name, further: Vec::new(), words, body: self.loop_body()? }), Some(line)))
    }

    fn loop_body(&mut self) -> Result<List> {
        if self.is_zsh() {
            return self.zsh_loop_body(false);
        }
        self.skip_newlines(Mode::Command)?;
        if self.accept(Mode::Command, "{")? {
            return self.list_until("}");
        }
        self.expect(Mode::Command, "do")?;
        self.list_until("done")
    }

    fn case_command(&mut self) -> Parsed {
        let subject = self.expect_word()?;
        let line = subject.line;
        let subject = self.argument(subject)?;
        if self.is_zsh() {
            self.skip_separators(Mode::Argument)?
        } else {
            _ = self.skip_newlines(Mode::Argument)?
        }
        let is_braced = self.is_zsh() && self.accept_if(Mode::Argument, |token| token.is_word("{"))?;
        if !is_braced && !self.accept_if(Mode::Argument, |token| token.is_word("in"))? {
            return Err(self.unexpected());
        }
        let last = if is_braced { "}" } else { "esac" };
        let mut arms = Vec::new();
        loop {
            while self.is_zsh() && matches!(self.skip_blanks(), Some(b'\n' | b';')) {
                self.next_token(Mode::Argument)?;
            }
            let patterns = match self.enclosed_patterns()? {
                Some(patterns) => patterns,
                None => {
                    self.skip_newlines(Mode::Argument)?;
                    if self.accept_if(Mode::Argument, |token| token.text() == last.as_bytes())? {
                        break;
                    }
                    self.case_patterns()?
                }
            };
            let body = self.optional_list()?;
            let end = match self.peek_token(Mode::Command)?.symbol() {
                ";;" => Some(CaseEnd::Break),
                ";&" => Some(CaseEnd::FallThrough),
                ";;&" | ";|" => Some(CaseEnd::Continue),
                symbol if symbol == last => None,
                _ => return Err(self.unexpected()),
            };
            self.token = None;
            arms.push(CaseArm { patterns, body, end: end.unwrap_or(CaseEnd::Break) });
            if end.is_none() {
                break;
            }
        }
        Ok((CommandKind::Case { subject, arms }, Some(line)))
    }

    fn case_patterns(&mut self) -> Result<Vec<Word>> {
        self.accept(Mode::Argument, "(")?;
        let mut patterns = Vec::new();
        loop {
            // zsh lets an alternative be empty.
            if self.is_zsh() && self.token.is_none() && self.skip_blanks() == Some(b'|') {
                self.advance(1);
                patterns.push(Word::default());
                continue;
            }
            let is_empty = self.is_zsh() && matches!(self.peek_token(Mode::Pattern)?.symbol(), "|" | ")");
            let pattern = if is_empty { RawWord::default() } else { self.expect_word()? };
            patterns.push(self.argument(pattern)?);
            if self.is_zsh() && self.skip_blanks() == Some(b'|') {
                self.advance(1);
                continue;
            }
            if !self.accept(Mode::Argument, "|")? {
                self.expect(Mode::Argument, ")")?;
                return Ok(patterns);
            }
        }
    }

    /// A definition that starts with `function`.
    pub fn keyword_function(&mut self) -> Result<Command> {
        self.token = None;
        let name = self.expect_word()?.text;
        let line = self.token_line;
        if self.accept(Mode::Command, "(")? && !self.accept(Mode::Command, ")")? {
            let body = self.opened_compound(Token::Symbol("("))?;
            return Ok(self.definition(Function { name, body, line, syntax: self.options.zsh.unwrap_or_default() }));
        }
        self.function(name)
    }

    /// The rest of a definition, after its name and parentheses.
    pub fn function(&mut self, name: Bytes) -> Result<Command> {
        let line = self.token_line;
        self.skip_newlines(Mode::Command)?;
        let body = self.compound()?;
        Ok(self.definition(Function { name, body, line, syntax: self.options.zsh.unwrap_or_default() }))
    }

    fn definition(&self, function: Function) -> Command {
        Command { kind: CommandKind::Function(Arc::new(function)), redirects: Vec::new(), line: self.token_line }
    }

    pub fn coprocess(&mut self) -> Result<Command> {
        self.token = None;
        let line = self.token_line;
        let mut name = None;
        let body = match self.accept_word(Mode::Command)? {
            Some(mut word) => {
                if !self.is_assignment(&mut word)? && self.peek_token(Mode::Command)?.starts_compound() {
                    name = Some(self.word(word)?);
                    self.compound()?
                } else {
                    self.simple_command(Some(word))?
                }
            }
            None if self.peek_token(Mode::Command)?.starts_compound() => self.compound()?,
            None => self.simple_command(None)?,
        };
        Ok(Command { kind: CommandKind::Coprocess { name, body: Box::new(body) }, redirects: Vec::new(), line })
    }
}
