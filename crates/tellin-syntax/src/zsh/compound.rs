//! zsh's compound commands and functions, with their short forms.

use std::sync::Arc;

use bytes::Bytes;

use crate::error::Result;
use crate::lexer::{Mode, Token, is_name};
use crate::reader::Reader;
use crate::scan::Group;
use crate::tree::{Command, CommandKind, Function, Item, Iteration, List, Pipeline, Word};
use crate::word::{Quoting, Tildes};

impl Reader<'_> {
    /// Redirections may come before any command.
    pub fn zsh_command(&mut self) -> Result<Command> {
        let mut redirects = Vec::new();
        while self.accept(Mode::Command, "nocorrect")? || self.peek_token(Mode::Command)?.starts_redirect() {
            if self.token.is_some() {
                redirects.push(self.redirect()?);
            }
        }
        let token = self.peek_token(Mode::Command)?;
        let mut command = match token.symbol() {
            _ if token.starts_compound() => self.compound()?,
            "function" => self.zsh_keyword_function()?,
            "()" => {
                self.token = None;
                self.zsh_function(Vec::new(), false)?
            }
            "coproc" => {
                self.token = None;
                let (line, pipeline) = (self.token_line, self.deeper(Self::pipeline)?);
                let body = Box::new(group(list_of(pipeline), line));
                Command { kind: CommandKind::Coprocess { name: None, body }, redirects: Vec::new(), line }
            }
            _ if !redirects.is_empty() && !matches!(token, Token::Word(_)) => {
                let kind = CommandKind::Simple { assignments: Vec::new(), arguments: Vec::new() };
                Command { kind, redirects: Vec::new(), line: self.token_line }
            }
            _ => self.simple_command(None)?,
        };
        command.redirects.splice(..0, redirects);
        Ok(command)
    }

    pub fn skip_separators(&mut self, mode: Mode) -> Result<()> {
        while self.accept_if(mode, |token| matches!(token, Token::Newline) || token.symbol() == ";")? {}
        Ok(())
    }

    /// Takes a `(` that the lexer would read as the start of a pattern.
    fn accept_parenthesis(&mut self) -> bool {
        let found = self.token.is_none() && self.skip_blanks() == Some(b'(');
        self.advance(found.into());
        found
    }

    /// Reads on from after `{`.
    pub fn zsh_group(&mut self) -> Result<CommandKind> {
        let body = self.list_until("}")?;
        if !self.accept_if(Mode::Command, |token| token.is_word("always"))? {
            return Ok(CommandKind::Group(body));
        }
        self.skip_separators(Mode::Command)?;
        self.expect(Mode::Command, "{")?;
        Ok(CommandKind::Always { body, cleanup: self.list_until("}")? })
    }

    pub fn zsh_if(&mut self) -> Result<CommandKind> {
        let mut branches = Vec::new();
        let is_braced = loop {
            let condition = self.list()?;
            let is_braced = self.accept(Mode::Command, "{")?;
            if !is_braced && !self.accept(Mode::Command, "then")? {
                branches.push((condition, self.short_body(!self.zsh().long_loops)?));
                return Ok(CommandKind::If { branches, otherwise: None });
            }
            branches.push((condition, if is_braced { self.list_until("}")? } else { self.list()? }));
            if !self.accept(Mode::Command, "elif")? {
                break is_braced;
            }
        };
        let otherwise = if self.accept(Mode::Command, "else")? {
            self.skip_separators(Mode::Command)?;
            let end = if is_braced && self.accept(Mode::Command, "{")? { "}" } else { "fi" };
            Some(self.list_until(end)?)
        } else if is_braced {
            None
        } else {
            self.expect(Mode::Command, "fi").map(|()| None)?
        };
        Ok(CommandKind::If { branches, otherwise })
    }

    /// Pipelines joined by `&&` and `||`, and no more.
    fn short_body(&mut self, is_allowed: bool) -> Result<List> {
        if !is_allowed {
            return Err(self.unexpected());
        }
        if !self.peek_token(Mode::Command)?.starts_pipeline() {
            return Ok(List::default());
        }
        Ok(List { items: vec![self.chain()?] })
    }

    pub fn zsh_loop_body(&mut self, may_be_short: bool) -> Result<List> {
        self.skip_separators(Mode::Command)?;
        for (start, end) in [("do", "done"), ("{", "}")] {
            if self.accept(Mode::Command, start)? {
                return self.list_until(end);
            }
        }
        self.short_body(may_be_short || !self.zsh().long_loops)
    }

    pub fn repeat_command(&mut self) -> Result<CommandKind> {
        let count = self.expect_word()?;
        Ok(CommandKind::Repeat { count: self.word(count)?, body: self.zsh_loop_body(self.zsh().short_repeat)? })
    }

    /// `for`, `select`, or with `has_end` `foreach`.
    pub fn zsh_iteration(&mut self, has_end: bool) -> Result<Iteration> {
        let (name, mut further, mut words) = (self.expect_word()?.text, Vec::new(), None);
        loop {
            let is_parenthesized = self.accept_parenthesis();
            if is_parenthesized || self.accept_if(Mode::Command, |token| token.is_word("in"))? {
                let words = words.insert(Vec::new());
                while !is_parenthesized || self.skip_newlines(Mode::Element).map(|_| true)? {
                    let Some(word) = self.accept_word(Mode::Element)? else { break };
                    words.push(self.word(word)?);
                }
                if is_parenthesized {
                    self.expect(Mode::Element, ")")?;
                }
                break;
            }
            match self.next_token(Mode::Command)? {
                Token::Word(word) if is_name(&word.text) || word.text.iter().all(u8::is_ascii_digit) => {
                    further.push(word.text)
                }
                Token::Newline => {
                    self.skip_newlines(Mode::Command)?;
                    if !self.peek_token(Mode::Command)?.is_word("in") {
                        break;
                    }
                }
                other => {
                    self.token = Some(other);
                    break;
                }
            }
        }
        self.skip_separators(Mode::Command)?;
        let is_long = matches!(self.peek_token(Mode::Command)?.symbol(), "do" | "{");
        let body = if has_end && !is_long { self.list_until("end")? } else { self.zsh_loop_body(false)? };
        Ok(Iteration { name, further, words, body })
    }

    /// The patterns of an arm of `case`, if they stand in parentheses, where blanks are part of them. Only what
    /// follows can tell those parentheses from a group of the first pattern.
    pub fn enclosed_patterns(&mut self) -> Result<Option<Vec<Word>>> {
        if !self.is_zsh() || self.token.is_some() || self.skip_blanks() != Some(b'(') {
            return Ok(None);
        }
        let (start, edits) = (self.input.position, self.edits.len());
        let is_group = self.skip_zsh_word(Mode::Pattern).is_ok() && matches!(self.skip_blanks(), Some(b')' | b'|'));
        self.edits.truncate(edits);
        self.input.position = start + usize::from(!is_group);
        if is_group {
            return Ok(None);
        }
        self.skip_group(Group::Glob)?;
        let inside = self.take_word(start + 1..self.input.position - 1, edits)?;
        self.inside(inside, Self::alternatives_within).map(Some)
    }

    fn alternatives_within(&mut self, range: std::ops::Range<usize>) -> Result<Vec<Word>> {
        let (mut patterns, mut piece) = (Vec::new(), None::<std::ops::Range<usize>>);
        loop {
            let at = self.input.position;
            match self.peek() {
                None | Some(b'|') => {
                    patterns.push(self.word_at(piece.take().unwrap_or(at..at), Quoting::Unquoted(Tildes::AtStart))?);
                    if at == range.end {
                        return Ok(patterns);
                    }
                    self.advance(1);
                }
                Some(b' ' | b'\t' | b'\n') => self.advance(1),
                Some(byte) => {
                    self.skip_construct(byte)?;
                    if byte == b'(' {
                        self.skip_group(Group::Glob)?;
                    }
                    piece.get_or_insert(at..at).end = self.input.position;
                }
            }
        }
    }

    fn zsh_keyword_function(&mut self) -> Result<Command> {
        self.token = None;
        let mut names = Vec::new();
        while self.skip_blanks() != Some(b'{')
            && let Some(word) = self.accept_word(Mode::Argument)?
        {
            names.push(self.word(word)?);
        }
        names.drain(..names.iter().take_while(|name| name.text == "--").count().min(1));
        self.accept(Mode::Command, "()")?;
        self.zsh_function(names, true)
    }

    /// The rest of a definition, after its names and parentheses. With no name, it is a call too.
    pub fn zsh_function(&mut self, mut names: Vec<Word>, has_keyword: bool) -> Result<Command> {
        let line = self.token_line;
        self.skip_separators(Mode::Command)?;
        let is_braced = self.accept(Mode::Command, "{")?;
        let list = self.deeper(|reader| match (is_braced, has_keyword) {
            (true, _) => reader.list_until("}"),
            (false, true) => reader.short_body(!reader.zsh().long_loops),
            (false, false) => {
                let stages = vec![reader.command()?];
                Ok(list_of(Pipeline { negated: false, timing: None, stages }))
            }
        })?;
        let (mut arguments, mut redirects) = (Vec::new(), Vec::new());
        let mode = if names.is_empty() { Mode::Argument } else { Mode::Command };
        loop {
            if self.peek_token(mode)?.starts_redirect() {
                redirects.push(self.redirect()?);
            } else if names.is_empty()
                && let Some(word) = self.accept_word(mode)?
            {
                arguments.push(self.word(word)?);
            } else {
                break;
            }
        }
        let mut function = Function {
            name: Bytes::from_static(b"(anon)"),
            body: group(list, line),
            line,
            syntax: self.options.zsh.unwrap_or_default(),
        };
        let kind = if names.is_empty() {
            CommandKind::Anonymous { function: Arc::new(function), arguments }
        } else {
            (function.body.redirects, function.name) = (std::mem::take(&mut redirects), names[0].text.clone());
            names.shrink_to_fit();
            CommandKind::Functions { names, function: Arc::new(function) }
        };
        Ok(Command { kind, redirects, line })
    }
}

fn list_of(first: Pipeline) -> List {
    List { items: vec![Item { first, rest: Vec::new(), background: false, disowned: false, ends_line: false }] }
}

fn group(list: List, line: u32) -> Command {
    Command { kind: CommandKind::Group(list), redirects: Vec::new(), line }
}
