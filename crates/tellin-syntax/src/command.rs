//! Lists, pipelines and simple commands.

use bytes::Bytes;

use crate::error::Result;
use crate::lexer::{Mode, Token};
use crate::reader::{RawWord, Reader};
use crate::tree::{
    Argument, Command, CommandKind, Connector, Descriptor, Item, List, Pipeline, Redirect, RedirectKind,
    RedirectOperator, Timing,
};
use crate::word::literal;

impl Token {
    pub fn starts_compound(&self) -> bool {
        matches!(self, Self::Arithmetic(_))
            || matches!(
                self.symbol(),
                "{" | "(" | "if" | "while" | "until" | "for" | "select" | "case" | "[[" | "foreach" | "repeat"
            )
    }

    pub fn starts_pipeline(&self) -> bool {
        matches!(self, Self::Word(_))
            || self.starts_compound()
            || self.starts_redirect()
            || matches!(self.symbol(), "!" | "time" | "function" | "coproc" | "()" | "nocorrect")
    }

    fn ends_line(&self) -> bool {
        matches!(self, Self::Newline | Self::End)
    }
}

/// Whether this is `emulate zsh`, with any options, and nothing else.
fn is_switch_to_zsh(item: &Item) -> bool {
    let [Command { kind: CommandKind::Simple { arguments, .. }, .. }] = &item.first.stages[..] else { return false };
    let is = |argument: &Argument, text: &str| matches!(argument, Argument::Word(word) if word.text == text);
    item.rest.is_empty()
        && arguments.first().is_some_and(|name| is(name, "emulate"))
        && arguments.iter().any(|each| is(each, "zsh"))
}

fn is_declaration(name: &[u8]) -> bool {
    matches!(name, b"declare" | b"typeset" | b"local" | b"export" | b"readonly" | b"alias")
}

impl Reader<'_> {
    /// zsh lets a `;` stand alone.
    fn skip_empty_commands(&mut self) -> Result<()> {
        if self.is_zsh() { self.skip_separators(Mode::Command) } else { self.skip_newlines(Mode::Command).map(drop) }
    }

    pub fn complete_command(&mut self) -> Result<Option<List>> {
        self.skip_empty_commands()?;
        if matches!(self.token, Some(Token::End)) {
            return Ok(None);
        }
        let mut items = Vec::with_capacity(1);
        loop {
            let separated = self.item(&mut items)?;
            // What follows is to be read as zsh.
            if separated && !self.is_zsh() && self.token.is_none() && items.last().is_some_and(is_switch_to_zsh) {
                return Ok(Some(List { items }));
            }
            while self.is_zsh() && self.accept(Mode::Command, ";")? {}
            if self.peek_token(Mode::Command)?.ends_line() {
                return Ok(Some(List { items }));
            }
            if !separated {
                return Err(self.unexpected());
            }
        }
    }

    /// Commands up to the first token that cannot start one.
    pub fn optional_list(&mut self) -> Result<List> {
        let mut items = Vec::with_capacity(1);
        loop {
            self.skip_empty_commands()?;
            if !self.peek_token(Mode::Command)?.starts_pipeline() || !self.item(&mut items)? {
                return Ok(List { items });
            }
        }
    }

    pub fn list(&mut self) -> Result<List> {
        let list = self.optional_list()?;
        if list.items.is_empty() && !self.is_zsh() { Err(self.unexpected()) } else { Ok(list) }
    }

    /// Adds an item, and tells whether a separator follows it. A newline is left to be read.
    fn item(&mut self, items: &mut Vec<Item>) -> Result<bool> {
        let mut item = self.chain()?;
        item.ends_line = matches!(self.token, Some(Token::Newline));
        item.disowned = self.accept_if(Mode::Command, |token| matches!(token.symbol(), "&|" | "&!"))?;
        item.background = item.disowned || self.accept(Mode::Command, "&")?;
        let is_separated = item.ends_line || item.background;
        items.push(item);
        Ok(is_separated || self.accept(Mode::Command, ";")?)
    }

    /// An item without what ends it.
    pub fn chain(&mut self) -> Result<Item> {
        self.charge(2 * size_of::<Item>())?;
        let first = self.pipeline()?;
        let mut rest = Vec::new();
        loop {
            let connector = match self.peek_token(Mode::Command)?.symbol() {
                "&&" => Connector::And,
                "||" => Connector::Or,
                _ => break,
            };
            self.token = None;
            self.skip_newlines(Mode::Command)?;
            rest.push((connector, self.pipeline()?));
        }
        Ok(Item { first, rest, background: false, disowned: false, ends_line: false })
    }

    pub fn pipeline(&mut self) -> Result<Pipeline> {
        let mut pipeline = Pipeline { negated: false, timing: None, stages: Vec::with_capacity(1) };
        if self.pipeline_prefix(&mut pipeline)? {
            let token = self.peek_token(Mode::Command)?;
            if token.ends_line() || token.symbol() == ";" {
                return Ok(pipeline);
            }
        }
        loop {
            let mut command = self.command()?;
            let with_errors = self.accept(Mode::Command, "|&")?;
            if with_errors {
                let kind = RedirectKind::Word(RedirectOperator::DuplicateOutput, literal(Bytes::from_static(b"1")));
                command.redirects.push(Redirect { descriptor: Descriptor::Number(2), kind });
            }
            pipeline.stages.push(command);
            if !with_errors && !self.accept(Mode::Command, "|")? {
                return Ok(pipeline);
            }
            self.skip_newlines(Mode::Command)?;
        }
    }

    /// Reads any `!` and `time`, and tells whether there were some.
    fn pipeline_prefix(&mut self, pipeline: &mut Pipeline) -> Result<bool> {
        let mut found = false;
        loop {
            match self.peek_token(Mode::Command)?.symbol() {
                "!" => {
                    self.token = None;
                    pipeline.negated ^= true;
                }
                "time" if !(self.options.posix && self.skip_blanks() == Some(b'-')) => {
                    self.token = None;
                    pipeline.timing.get_or_insert(Timing::Formatted);
                    for option in ["-p", "--"].into_iter().take(if self.is_zsh() { 0 } else { 2 }) {
                        if self.accept_if(Mode::Command, |token| token.is_word(option))? {
                            pipeline.timing = Some(Timing::Posix);
                        }
                    }
                }
                _ => return Ok(found),
            }
            found = true;
        }
    }

    pub fn command(&mut self) -> Result<Command> {
        self.charge(size_of::<Command>() + 2 * size_of::<Pipeline>())?;
        if self.is_zsh() {
            return self.zsh_command();
        }
        let token = self.peek_token(Mode::Command)?;
        match token.symbol() {
            _ if token.starts_compound() => self.compound(),
            "function" => self.keyword_function(),
            "coproc" => self.coprocess(),
            _ => self.simple_command(None),
        }
    }

    /// A simple command or a function definition. `first` is its first word, if that has been taken already.
    pub fn simple_command(&mut self, mut first: Option<RawWord>) -> Result<Command> {
        // `time` is reserved only at the start of a pipeline.
        if first.is_none() && self.accept(Mode::Command, "time")? {
            first = Some(RawWord { text: Bytes::from_static(b"time"), plain: true, ..RawWord::default() });
        }
        let (mut assignments, mut arguments, mut redirects) = (Vec::new(), Vec::new(), Vec::new());
        let mut mode = Mode::Command;
        let mut line = None;
        let mut declares = false;
        // Whether the next word names the command.
        let mut names_command = true;
        loop {
            let word = if first.is_some() { first.take() } else { self.accept_word(mode)? };
            let Some(mut word) = word else {
                if !self.peek_token(mode)?.starts_redirect() {
                    break;
                }
                redirects.push(self.redirect()?);
                line.get_or_insert(self.token_line);
                mode = if assignments.is_empty() && arguments.is_empty() { Mode::Prefix } else { Mode::Argument };
                continue;
            };
            if (arguments.is_empty() || declares) && self.is_assignment(&mut word)? {
                word.line = *line.get_or_insert(word.line);
                match self.assignment(word)? {
                    Argument::Assignment(assignment) if arguments.is_empty() => assignments.push(*assignment),
                    argument => arguments.push(argument),
                }
                mode = if mode == Mode::Command { Mode::Prefix } else { mode };
                continue;
            }
            if names_command {
                declares =
                    is_declaration(&word.text) || (self.is_zsh() && matches!(&*word.text, b"integer" | b"float"));
                names_command =
                    (self.options.posix && word.text == "command") || (self.is_zsh() && word.text == "nocorrect");
                if self.is_zsh() && names_command {
                    continue;
                }
            }
            if matches!(mode, Mode::Command | Mode::Prefix) {
                let takes_arrays = match &*word.text {
                    b"alias" | b"eval" | b"let" => !self.is_zsh(),
                    _ => declares,
                };
                mode = if takes_arrays { Mode::Declaration } else { Mode::Argument };
            }
            if line.is_none() {
                if self.accept(mode, "(")? {
                    self.expect(Mode::Argument, ")")?;
                    if self.is_zsh() {
                        let name = self.word(word)?;
                        return self.zsh_function(vec![name], false);
                    }
                    return self.function(word.text);
                }
                line = Some(self.token_line);
            }
            word.line = line.unwrap_or(word.line);
            arguments.push(Argument::Word(self.argument(word)?));
        }
        if assignments.is_empty() && redirects.is_empty() && self.is_zsh() && self.accept(mode, "()")? {
            let names = arguments
                .into_iter()
                .filter_map(|argument| if let Argument::Word(word) = argument { Some(word) } else { None });
            return self.zsh_function(names.collect(), false);
        }
        let Some(line) = line else { return Err(self.unexpected()) };
        // A long list of short commands would otherwise be mostly spare room.
        arguments.shrink_to_fit();
        assignments.shrink_to_fit();
        Ok(Command { kind: CommandKind::Simple { assignments, arguments }, redirects, line })
    }
}
