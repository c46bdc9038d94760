//! Rules, functions and statements.

use tellin_text::{MAX_DEPTH, TooDeep};

use super::code::Redirection;
use super::lexer::{self, Lexer, Line, Source, Token};
use super::tree::{Block, Expression, Function, Node, Pattern, Rule, Statement, Tree};
use crate::frame::{Error, Result, Run};

/// What a token adds to the tree at most, outside the list of expressions.
const TOKEN_WEIGHT: usize = 96;

pub struct Parser<'r, 'a, 's> {
    pub run: &'r mut Run<'a>,
    pub sources: &'s [Source],
    source: u16,
    pub lexer: Lexer<'s>,
    pub token: Token<'s>,
    pub tree: Tree<'s>,
    depth: usize,
    /// In the arguments of `print`, outside parentheses, `>` and `|` redirect.
    pub in_print: bool,
}

pub fn parse<'s>(run: &mut Run, sources: &'s [Source]) -> Result<Tree<'s>> {
    let (lexer, tree) = (Lexer::new(b""), Tree::default());
    let mut parser = Parser { run, sources, source: 0, lexer, token: Token::End, tree, depth: 0, in_print: false };
    for (index, source) in (0..=u16::MAX).zip(sources) {
        (parser.source, parser.lexer) = (index, Lexer::new(&source.text));
        parser.advance()?;
        while parser.skip_terminators()? != Token::End {
            parser.item()?;
        }
    }
    Ok(parser.tree)
}

impl<'s> Parser<'_, '_, 's> {
    pub fn line(&self) -> Line {
        (self.source, self.lexer.line)
    }

    /// Shows the line, with the message under the current token.
    pub fn fault(&mut self, message: &str) -> Error {
        let (text, place) = (self.lexer.text, lexer::place(self.sources, self.line()));
        let start = memchr::memrchr(b'\n', &text[..self.lexer.start]).map_or(0, |newline| newline + 1);
        let end = memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |length| start + length);
        let indent = text[start..self.lexer.start].iter().map(|&byte| if byte == b'\t' { byte } else { b' ' });
        self.run.warn([&place, &text[start..end]].concat());
        self.run.warn([place, indent.collect(), format!("^ {message}").into_bytes()].concat());
        Error::Exit(1)
    }

    pub fn unexpected(&mut self) -> Error {
        let ended = matches!(self.token, Token::End | Token::Symbol("\n"));
        self.fault(if ended { "unexpected newline or end of string" } else { "syntax error" })
    }

    pub fn advance(&mut self) -> Result {
        self.run.process.tick(4)?;
        self.tree.charge.grow(TOKEN_WEIGHT)?;
        let continues = matches!(self.token, Token::Symbol("," | "{" | "&&" | "||" | "?" | ":" | "do" | "else"));
        loop {
            self.token = self.lexer.next().map_err(|message| self.fault(&message))?;
            if !continues || self.token != Token::Symbol("\n") {
                return Ok(());
            }
        }
    }

    pub fn accept(&mut self, symbol: &str) -> Result<bool> {
        let found = matches!(self.token, Token::Symbol(current) if current == symbol);
        if found { self.advance().map(|()| true) } else { Ok(false) }
    }

    pub fn expect(&mut self, symbol: &str) -> Result {
        if self.accept(symbol)? { Ok(()) } else { Err(self.unexpected()) }
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.run.process.check_stack()?;
        if self.depth == MAX_DEPTH {
            return Err(TooDeep.into());
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn skip_newlines(&mut self) -> Result {
        while self.accept("\n")? {}
        Ok(())
    }

    fn skip_terminators(&mut self) -> Result<Token<'s>> {
        while self.accept("\n")? || self.accept(";")? {}
        Ok(self.token)
    }

    fn item(&mut self) -> Result {
        let line = self.line();
        let pattern = match self.token {
            Token::Symbol("function" | "func") => return self.function(),
            Token::Symbol("{") => Pattern::Always,
            Token::Symbol(word @ ("BEGIN" | "END" | "BEGINFILE" | "ENDFILE")) => {
                self.advance()?;
                if self.token != Token::Symbol("{") {
                    let place = lexer::place(self.sources, line);
                    self.run.warn([place, format!("{word} blocks must have an action part").into_bytes()].concat());
                    return Err(Error::Exit(1));
                }
                match word {
                    "BEGIN" => Pattern::Begin,
                    "END" => Pattern::End,
                    "BEGINFILE" => Pattern::BeginFile,
                    _ => Pattern::EndFile,
                }
            }
            _ => {
                let first = self.expression()?;
                if self.accept(",")? { Pattern::Range(first, self.expression()?) } else { Pattern::When(first) }
            }
        };
        let action = match self.token {
            Token::Symbol("{") => Some(self.block()?),
            Token::Symbol("\n" | ";") | Token::End => None,
            _ => return Err(self.unexpected()),
        };
        self.tree.rules.push(Rule { pattern, action, line });
        Ok(())
    }

    fn function(&mut self) -> Result {
        self.advance()?;
        let (Token::Name(name) | Token::Call(name)) = self.token else { return Err(self.unexpected()) };
        if super::code::Builtin::find(name).is_some() {
            return Err(
                self.fault(&format!("`{}' is a built-in function, it cannot be redefined", name.escape_ascii()))
            );
        }
        let (line, mut parameters) = (self.line(), Vec::new());
        self.advance()?;
        self.expect("(")?;
        while !self.accept(")")? {
            if !parameters.is_empty() {
                self.expect(",")?;
            }
            let Token::Name(parameter) = self.token else { return Err(self.unexpected()) };
            parameters.push(parameter);
            self.advance()?;
        }
        self.skip_newlines()?;
        let body = self.block()?;
        self.tree.functions.push(Function { name, parameters, body, line });
        Ok(())
    }

    fn block(&mut self) -> Result<Block> {
        self.expect("{")?;
        let block = self.statements()?;
        self.expect("}").map(|()| block)
    }

    fn statements(&mut self) -> Result<Block> {
        let mut block = Vec::new();
        while !matches!(self.skip_terminators()?, Token::Symbol("}" | "case" | "default")) {
            block.append(&mut self.statement()?);
        }
        Ok(block)
    }

    /// One statement with its terminator and the newlines after it, as a block.
    fn statement(&mut self) -> Result<Block> {
        self.skip_newlines()?;
        let line = self.line();
        let statement = self.nested(|parser| match parser.token {
            Token::Symbol("{") => parser.block().map(Statement::Block),
            Token::Symbol(";") => parser.advance().map(|()| Statement::Block(Vec::new())),
            Token::Symbol("if") => parser.branches(),
            Token::Symbol("for") => parser.for_loop(),
            Token::Symbol("switch") => parser.switch(),
            Token::Symbol("while") => {
                let (condition, body) = (Some(parser.condition("while")?), parser.statement()?);
                Ok(Statement::Loop { start: Vec::new(), condition, step: Vec::new(), body, tests_first: true })
            }
            Token::Symbol("do") => {
                parser.advance()?;
                let body = parser.statement()?;
                parser.skip_terminators()?;
                let condition = Some(parser.condition("while")?);
                Ok(Statement::Loop { start: Vec::new(), condition, step: Vec::new(), body, tests_first: false })
            }
            _ => {
                let statement = parser.simple_statement()?;
                let ended = parser.token == Token::Symbol("}") || parser.accept(";")? || parser.accept("\n")?;
                if ended { Ok(statement) } else { Err(parser.unexpected()) }
            }
        })?;
        self.skip_newlines()?;
        Ok(vec![(statement, line)])
    }

    fn condition(&mut self, keyword: &str) -> Result<Node> {
        self.expect(keyword)?;
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")").map(|()| condition)
    }

    fn branches(&mut self) -> Result<Statement> {
        let mut branches = Vec::new();
        loop {
            branches.push((self.condition("if")?, self.statement()?));
            if !self.accept("else")? {
                return Ok(Statement::If(branches, Vec::new()));
            }
            if self.token != Token::Symbol("if") {
                return Ok(Statement::If(branches, self.statement()?));
            }
        }
    }

    fn for_loop(&mut self) -> Result<Statement> {
        self.advance()?;
        self.expect("(")?;
        let start = self.clause(";")?;
        if let ([(Statement::Expression(only), _)], Token::Symbol(")")) = (&start[..], self.token)
            && let &Expression::In(ref keys, array) = self.tree.get(*only)
            && let [variable] = keys[..]
            && self.tree.is_assignable(variable)
        {
            self.advance()?;
            return Ok(Statement::ForIn { variable, array, body: self.statement()? });
        }
        self.expect(";")?;
        self.skip_newlines()?;
        let condition = (self.token != Token::Symbol(";")).then(|| self.expression()).transpose()?;
        self.expect(";")?;
        self.skip_newlines()?;
        let step = self.clause(")")?;
        self.expect(")")?;
        Ok(Statement::Loop { start, condition, step, body: self.statement()?, tests_first: true })
    }

    fn clause(&mut self, end: &'static str) -> Result<Block> {
        if self.token == Token::Symbol(end) {
            Ok(Vec::new())
        } else {
            Ok(vec![(self.simple_statement()?, self.line())])
        }
    }

    fn switch(&mut self) -> Result<Statement> {
        let (subject, mut cases) = (self.condition("switch")?, Vec::new());
        self.skip_newlines()?;
        self.expect("{")?;
        while !self.accept("}")? {
            let value =
                (!self.accept("default")?).then(|| self.expect("case").and_then(|()| self.case_value())).transpose()?;
            self.expect(":")?;
            cases.push((value, self.statements()?));
        }
        Ok(Statement::Switch(subject, cases))
    }

    fn simple_statement(&mut self) -> Result<Statement> {
        let Token::Symbol(
            word @ ("print" | "printf" | "delete" | "exit" | "return" | "break" | "continue" | "next" | "nextfile"),
        ) = self.token
        else {
            return self.expression().map(Statement::Expression);
        };
        self.advance()?;
        let has_operand =
            !matches!(self.token, Token::Symbol(";" | "\n" | "}" | ")" | ">" | ">>" | "|" | "|&") | Token::End);
        Ok(match word {
            "break" => Statement::Break,
            "continue" => Statement::Continue,
            "next" => Statement::Next,
            "nextfile" => Statement::NextFile,
            "exit" => Statement::Exit(has_operand.then(|| self.expression()).transpose()?),
            "return" => Statement::Return(has_operand.then(|| self.expression()).transpose()?),
            "delete" if self.accept("(")? => {
                let array = self.variable()?;
                self.expect(")").map(|()| Statement::Delete(array))?
            }
            "delete" => Statement::Delete(self.variable()?),
            _ => self.print(word == "printf", has_operand)?,
        })
    }

    fn print(&mut self, formatted: bool, has_arguments: bool) -> Result<Statement> {
        self.in_print = true;
        let mut arguments = if has_arguments { self.list()? } else { Vec::new() };
        if let [only] = arguments[..]
            && let Expression::Group(members) = self.tree.get(only)
        {
            arguments = members.clone();
        }
        let redirection = match self.token {
            Token::Symbol(">") => Some(Redirection::Write),
            Token::Symbol(">>") => Some(Redirection::Append),
            Token::Symbol("|") => Some(Redirection::Pipe),
            Token::Symbol("|&") => Some(Redirection::Coprocess),
            _ => None,
        };
        let target = redirection
            .map(|kind| Ok::<_, Error>((kind, self.advance().and_then(|()| self.concatenation())?)))
            .transpose()?;
        self.in_print = false;
        Ok(Statement::Print { formatted, arguments, target })
    }
}
