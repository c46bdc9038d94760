//! Text to tree, by recursive descent.

use super::lexer::{Token, token};
use super::tree::{Definition, Id, Import, Node, Tree, WHOLE};
use super::{CompileError, Source, Span};
use crate::json::{self, Fault};
use crate::value::{Object, Operator, number};
use crate::{Error, Value};
use tellin_kernel::Process;
use tellin_kernel::memory::{Charge, Counted};

type Result<T = Id> = std::result::Result<T, CompileError>;

/// The first node of every tree.
const IDENTITY: Id = 0;
const ASSIGNMENT: u8 = 2;
const COMPARISON: u8 = 5;

struct Parser<'a, 'p> {
    process: &'p Process,
    tree: Tree<'a>,
    token: Token<'a>,
    span: Span,
    previous: Span,
}

pub(super) fn parse<'a>(source: Source<'a>, process: &Process) -> Result<Tree<'a>> {
    let (nodes, charge) = (Counted::new(), Charge::default());
    let tree = Tree { source, nodes, metadata: Value::Null, imports: vec![], definitions: vec![], main: None, charge };
    let mut parser = Parser { process, tree, token: Token::End, span: 0..0, previous: 0..0 };
    parser.add(Node::Identity)?;
    parser.advance();
    parser.directives()?;
    parser.tree.definitions = parser.definitions()?;
    if parser.token != Token::End {
        parser.tree.main = Some(parser.query()?);
    }
    if parser.token != Token::End {
        return Err(parser.unexpected("end of file"));
    }
    Ok(parser.tree)
}

fn operator(mark: &str) -> Option<(u8, Operator)> {
    Some(match mark {
        "==" => (COMPARISON, Operator::Equal),
        "!=" => (COMPARISON, Operator::NotEqual),
        "<" => (COMPARISON, Operator::Less),
        "<=" => (COMPARISON, Operator::LessOrEqual),
        ">" => (COMPARISON, Operator::Greater),
        ">=" => (COMPARISON, Operator::GreaterOrEqual),
        "+" => (6, Operator::Add),
        "-" => (6, Operator::Subtract),
        "*" => (7, Operator::Multiply),
        "/" => (7, Operator::Divide),
        "%" => (7, Operator::Remainder),
        "//" => (1, Operator::Otherwise),
        _ => return None,
    })
}

impl<'a> Parser<'a, '_> {
    fn advance(&mut self) {
        self.previous = self.span.clone();
        (self.token, self.span) = token(self.tree.source.text, self.span.end);
    }

    fn accept(&mut self, mark: &str) -> bool {
        let found = self.token == Token::Mark(mark);
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, mark: &str, expected: &str) -> Result<()> {
        if self.accept(mark) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    fn unexpected(&self, expected: &str) -> CompileError {
        let expecting = if expected.is_empty() { "" } else { ", expecting " };
        let problem = format!("syntax error, unexpected {}{expecting}{expected}", self.token.describe());
        self.tree.source.mistake(&problem, if self.token == Token::End { &self.previous } else { &self.span }.clone())
    }

    fn add(&mut self, node: Node<'a>) -> Result {
        self.process.tick(8)?;
        self.tree.charge.grow(32)?;
        self.tree.nodes.push(node)?;
        Ok(self.tree.nodes.len() - 1)
    }

    fn constant(&mut self, value: impl Into<Value>) -> Result {
        self.add(Node::Constant(value.into()))
    }

    /// Calls a builtin, whatever the program has defined under its name.
    fn builtin(&mut self, name: &'static str, arguments: Vec<Id>) -> Result {
        self.add(Node::Call(name, arguments, 0..0))
    }

    /// The value of a node that is made of constants alone.
    fn evaluate(&self, id: Id) -> Result<Value> {
        self.process.check_stack()?;
        let wrong = || self.tree.source.mistake("Module metadata must be constant", self.previous.clone());
        Ok(match &self.tree.nodes[id] {
            Node::Constant(value) => value.clone(),
            Node::Array(inner) => {
                let items = if let Node::Comma(items) = &self.tree.nodes[*inner] { &items[..] } else { &[*inner] };
                Value::array(items.iter().map(|&item| self.evaluate(item)).collect::<Result<Vec<_>>>()?)?
            }
            Node::Object(entries) => {
                let mut object = Object::new();
                for &(key, value) in entries {
                    let Value::String(key) = self.evaluate(key)? else { return Err(wrong()) };
                    object.insert(key, self.evaluate(value)?)?;
                }
                object.into()
            }
            _ => return Err(wrong()),
        })
    }

    fn metadata(&mut self) -> Result<Value> {
        if self.accept(";") {
            return Ok(Value::Null);
        }
        let query = self.query()?;
        let metadata = self.evaluate(query)?;
        if !matches!(metadata, Value::Object(_)) {
            return Err(self.tree.source.mistake("Module metadata must be an object", self.previous.clone()));
        }
        self.expect(";", "'|' or ',' or ';'").map(|()| metadata)
    }

    fn directives(&mut self) -> Result<()> {
        if self.accept("module") {
            self.tree.metadata = self.metadata()?;
        }
        while let Token::Mark(keyword @ ("import" | "include")) = self.token {
            self.advance();
            let path = self.string(None)?;
            let path = self.evaluate(path)?;
            let (mut alias, mut is_data) = (None, false);
            if keyword == "import" {
                self.expect("as", "as")?;
                let (Token::Name(name) | Token::Variable(name)) = self.token else {
                    return Err(self.unexpected("IDENT or BINDING"));
                };
                (alias, is_data) = (Some(name), self.token == Token::Variable(name));
                self.advance();
            }
            let metadata = self.metadata()?;
            self.tree.charge.grow(2 * size_of::<Import>())?;
            self.tree.imports.push(Import { path, alias, is_data, metadata });
        }
        Ok(())
    }

    /// One or more items with `separator` between them.
    fn list<T>(&mut self, separator: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(separator) {
            self.tree.charge.grow(2 * size_of::<T>())?;
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn definitions(&mut self) -> Result<Vec<Definition<'a>>> {
        let mut definitions = Vec::new();
        while self.accept("def") {
            let Token::Name(name) = self.token else { return Err(self.unexpected("IDENT")) };
            self.advance();
            let mut parameters = Vec::new();
            if self.accept("(") {
                parameters = self.list(";", |parser| {
                    let (Token::Name(name) | Token::Variable(name)) = parser.token else {
                        return Err(parser.unexpected("IDENT or BINDING"));
                    };
                    let is_value = parser.token == Token::Variable(name);
                    parser.advance();
                    Ok((name, is_value))
                })?;
                self.expect(")", "';' or ')'")?;
            }
            self.expect(":", if parameters.is_empty() { "':' or '('" } else { "':'" })?;
            let body = self.query()?;
            self.expect(";", "'|' or ',' or ';'")?;
            self.tree.charge.grow(2 * size_of::<Definition>())?;
            definitions.push(Definition { name, parameters, body });
        }
        Ok(definitions)
    }

    fn joined(&mut self, mark: &str, item: fn(&mut Self) -> Result, join: fn(Vec<Id>) -> Node<'a>) -> Result {
        let first = item(self)?;
        if !self.accept(mark) {
            return Ok(first);
        }
        let mut items = self.list(mark, item)?;
        items.insert(0, first);
        self.add(join(items))
    }

    fn query(&mut self) -> Result {
        self.joined("|", |parser| parser.joined(",", Self::clause, Node::Comma), Node::Pipe)
    }

    /// An expression, or one of the forms that bind a name in all that follows.
    fn clause(&mut self) -> Result {
        self.process.check_stack()?;
        let node = if self.token == Token::Mark("def") {
            Node::Define(self.definitions()?, self.query()?)
        } else if self.accept("label") {
            let name = self.variable_name()?;
            self.expect("|", "'|'")?;
            Node::Label(name, self.query()?)
        } else {
            let source = self.expression(1)?;
            if !self.accept("as") {
                return Ok(source);
            }
            let patterns = self.list("?//", Self::pattern)?;
            self.expect("|", "'|'")?;
            Node::Bind { source, patterns, body: self.query()? }
        };
        self.add(node)
    }

    fn variable_name(&mut self) -> Result<&'a str> {
        let Token::Variable(name) = self.token else { return Err(self.unexpected("BINDING")) };
        self.advance();
        Ok(name)
    }

    fn precedence(&self) -> Option<(u8, &'a str)> {
        let Token::Mark(mark) = self.token else { return None };
        let level = match mark {
            "=" | "|=" | "+=" | "-=" | "*=" | "/=" | "%=" | "//=" => ASSIGNMENT,
            "or" => 3,
            "and" => 4,
            _ => operator(mark)?.0,
        };
        Some((level, mark))
    }

    fn expression(&mut self, least: u8) -> Result {
        let mut left = self.term()?;
        while let Some((level, mark)) = self.precedence().filter(|found| found.0 >= least) {
            self.advance();
            let right = self.expression(level + u8::from(mark != "//"))?;
            if matches!(level, ASSIGNMENT | COMPARISON) && self.precedence().is_some_and(|next| next.0 == level) {
                return Err(self.unexpected(""));
            }
            left = self.add(match mark {
                "//" => Node::Alternative(left, right),
                "or" => Node::Or(left, right),
                "and" => Node::And(left, right),
                "=" => Node::Assign(left, right),
                _ if let Some((_, operator)) = operator(mark) => Node::Binary(operator, left, right),
                _ if let Some((_, operator)) = operator(&mark[..mark.len() - 1]) => Node::Update(operator, left, right),
                _ => Node::Modify(left, right),
            })?;
        }
        Ok(left)
    }

    fn index(&mut self, target: Id, key: Id) -> Result {
        let optional = self.accept("?");
        self.add(Node::Index { target, key, optional })
    }

    fn term(&mut self) -> Result {
        self.process.check_stack()?;
        let mut term = self.primary()?;
        loop {
            let dotted = self.accept(".");
            term = match self.token {
                Token::Quote | Token::Format(_) if dotted => {
                    let key = self.formatted_string()?;
                    self.index(term, key)?
                }
                Token::Mark("[") => self.brackets(term)?,
                _ if dotted => return Err(self.unexpected("FORMAT or QQSTRING_START or '['")),
                Token::Field(name) => {
                    self.advance();
                    let key = self.constant(name)?;
                    self.index(term, key)?
                }
                Token::Mark("?") => {
                    self.advance();
                    self.add(Node::Try(term, None))?
                }
                _ => return Ok(term),
            };
        }
    }

    fn brackets(&mut self, target: Id) -> Result {
        self.advance();
        if self.accept("]") {
            let optional = self.accept("?");
            return self.add(Node::Each { target, optional });
        }
        let is_open = self.token == Token::Mark(":");
        let mut key = if is_open { self.constant(Value::Null)? } else { self.query()? };
        if self.accept(":") {
            let end =
                if self.token == Token::Mark("]") && !is_open { self.constant(Value::Null)? } else { self.query()? };
            let entries = vec![(self.constant("start")?, key), (self.constant("end")?, end)];
            key = self.add(Node::Object(entries))?;
            self.expect("]", "'|' or ',' or ']'")?;
        } else {
            self.expect("]", "'|' or ',' or ':' or ']'")?;
        }
        self.index(target, key)
    }

    fn primary(&mut self) -> Result {
        let span = self.span.clone();
        let current = self.token;
        match current {
            Token::Field(_) => return Ok(IDENTITY),
            Token::Quote => return self.string(None),
            Token::Mark("." | ".." | "(" | "[" | "{" | "-" | "if" | "try" | "reduce" | "foreach" | "break") => {}
            Token::Mark(_) | Token::Invalid | Token::End => {
                return Err(self.unexpected(if self.previous.end == 0 { "end of file" } else { "" }));
            }
            _ => {}
        }
        self.advance();
        match current {
            Token::Mark(".") if matches!(self.token, Token::Quote | Token::Format(_)) => {
                let key = self.formatted_string()?;
                self.index(IDENTITY, key)
            }
            Token::Mark("..") => self.builtin("recurse", vec![]),
            Token::Mark("(") => self.enclosed(")"),
            Token::Mark("[") if self.accept("]") => self.constant(Value::array([])?),
            Token::Mark("[") => self.enclosed("]").and_then(|inner| self.add(Node::Array(inner))),
            Token::Mark("{") => self.object(),
            Token::Mark("-") => {
                let pipe = vec![self.term()?, self.builtin("_negate", vec![])?];
                self.add(Node::Pipe(pipe))
            }
            Token::Mark("if") => self.conditional(span.start),
            Token::Mark("try") => {
                let node = Node::Try(self.term()?, self.accept("catch").then(|| self.term()).transpose()?);
                self.add(node)
            }
            Token::Mark(keyword @ ("reduce" | "foreach")) => self.fold(keyword == "reduce"),
            Token::Mark("break") => {
                let node = Node::Break(self.variable_name()?, span.start..self.previous.end);
                self.add(node)
            }
            Token::Number(text) => self.constant(number::parse(text.as_bytes()).unwrap_or_default()),
            Token::Variable(name) => self.variable(name, span),
            Token::Format(name) if self.token == Token::Quote => self.string(Some(name)),
            Token::Format(name) => self.format(name),
            Token::Name(name) => self.call(name, span),
            _ => Ok(IDENTITY),
        }
    }

    fn enclosed(&mut self, end: &str) -> Result {
        let inner = self.query()?;
        if self.accept(end) { Ok(inner) } else { Err(self.unexpected(&format!("'|' or ',' or '{end}'"))) }
    }

    fn call(&mut self, name: &'a str, span: Span) -> Result {
        let mut arguments = Vec::new();
        if self.accept("(") {
            arguments = self.list(";", Self::query)?;
            self.expect(")", "';' or ')'")?;
        }
        match (name, arguments.len()) {
            ("null", 0) => self.constant(Value::Null),
            ("true" | "false", 0) => self.constant(name == "true"),
            _ => self.add(Node::Call(name, arguments, span)),
        }
    }

    fn variable(&mut self, name: &'a str, span: Span) -> Result {
        if name != "__loc__" {
            return self.add(Node::Variable(name, span));
        }
        let source = self.tree.source;
        self.process.tick(span.start / 64)?;
        self.constant(Value::object([("file", source.name.into()), ("line", source.line_of(span.start).into())])?)
    }

    fn format(&mut self, name: &str) -> Result {
        let name = self.constant(name)?;
        self.builtin("format", vec![name])
    }

    /// What follows `if` or `elif`.
    fn conditional(&mut self, start: usize) -> Result {
        self.process.check_stack()?;
        let condition = self.query()?;
        self.expect("then", "then or '|' or ','")?;
        let mut branches = || {
            let then = self.query()?;
            if self.accept("elif") {
                return Ok((then, self.conditional(usize::MAX)?));
            }
            let otherwise = if self.accept("else") { self.query()? } else { IDENTITY };
            self.expect("end", if otherwise == IDENTITY { "" } else { "end or '|' or ','" }).map(|()| (then, otherwise))
        };
        match branches() {
            Ok((then, otherwise)) => self.add(Node::If(condition, then, otherwise)),
            Err(CompileError::Mistakes(mut mistakes)) if start != usize::MAX && mistakes.len() == 1 => {
                mistakes.push(self.tree.source.report("Possibly unterminated 'if' statement", start..self.span.end));
                Err(CompileError::Mistakes(mistakes))
            }
            Err(error) => Err(error),
        }
    }

    fn fold(&mut self, is_reduce: bool) -> Result {
        let source = self.expression(1)?;
        self.expect("as", "")?;
        let patterns = self.list("?//", Self::pattern)?;
        self.expect("(", "'('")?;
        let start = self.enclosed(";")?;
        let update = self.query()?;
        let extract = if !is_reduce && self.accept(";") { self.query()? } else { IDENTITY };
        self.expect(")", if is_reduce { "'|' or ',' or ')'" } else { "'|' or ',' or ';' or ')'" })?;
        self.add(match is_reduce {
            true => Node::Reduce { source, patterns, start, update },
            false => Node::Foreach { source, patterns, start, update, extract },
        })
    }

    /// A key that is a word, a string or a filter in parentheses.
    fn key(&mut self) -> Result {
        match self.token {
            Token::Name(name) | Token::Mark(name) if name.starts_with(|it: char| it.is_alphabetic() || it == '_') => {
                self.advance();
                self.constant(name)
            }
            Token::Quote | Token::Format(_) => self.formatted_string(),
            Token::Mark("(") => {
                self.advance();
                let start = self.span.start;
                let key = self.query()?;
                if let Node::Constant(value) = &self.tree.nodes[key]
                    && value.bytes().is_none()
                {
                    let problem = format!("Cannot use {} as object key", value.describe());
                    return Err(self.tree.source.mistake(&problem, start..self.previous.end));
                }
                self.expect(")", "'|' or ',' or ')'").map(|()| key)
            }
            _ => Err(self.unexpected("")),
        }
    }

    fn object(&mut self) -> Result {
        let mut entries = Vec::new();
        while !self.accept("}") {
            let (first, span) = (self.token, self.span.clone());
            let key = match first {
                Token::Variable(_) => self.variable_name().and_then(|name| self.variable(name, span))?,
                _ => self.key()?,
            };
            entries.push(match first {
                _ if self.accept(":") => (key, self.joined("|", |parser| parser.expression(1), Node::Pipe)?),
                Token::Variable(name) => (self.constant(name)?, key),
                Token::Mark("(") => return Err(self.unexpected("':'")),
                _ => (key, self.add(Node::Index { target: IDENTITY, key, optional: false })?),
            });
            if !self.accept(",") {
                self.expect("}", "'}'")?;
                break;
            }
        }
        self.add(Node::Object(entries))
    }

    fn pattern(&mut self) -> Result {
        self.process.check_stack()?;
        let node = if self.accept("[") {
            let mut position = 0usize..;
            let parts =
                self.list(",", |parser| Ok((parser.constant(position.next().unwrap_or(0))?, parser.pattern()?)))?;
            self.expect("]", "',' or ']'")?;
            Node::Pattern(None, parts)
        } else if self.accept("{") {
            let parts = self.list(",", Self::entry_pattern)?;
            self.expect("}", "',' or '}'")?;
            Node::Pattern(None, parts)
        } else {
            let name = self.variable_name().map_err(|_| self.unexpected("BINDING or '[' or '{'"))?;
            Node::Pattern(Some(name), vec![])
        };
        self.add(node)
    }

    fn entry_pattern(&mut self) -> Result<(Id, Id)> {
        let Token::Variable(name) = self.token else {
            let key = self.key()?;
            self.expect(":", "':'")?;
            return Ok((key, self.pattern()?));
        };
        self.advance();

        let parts = if self.accept(":") { vec![(WHOLE, self.pattern()?)] } else { vec![] };
        Ok((self.constant(name)?, self.add(Node::Pattern(Some(name), parts))?))
    }

    fn formatted_string(&mut self) -> Result {
        let Token::Format(name) = self.token else { return self.string(None) };
        self.advance();
        self.string(Some(name))
    }

    /// A string, as the sum of its pieces.
    fn string(&mut self, format: Option<&str>) -> Result {
        if self.token != Token::Quote {
            return Err(self.unexpected("QQSTRING_START"));
        }
        let text = self.tree.source.text;
        let mut sum = None;
        loop {
            let start = self.span.end;
            let mut end = start;
            while end < text.len() && text[end] != b'"' && !text[end..].starts_with(b"\\(") {
                end += 1 + usize::from(text[end] == b'\\');
            }
            if end >= text.len() {
                (self.token, self.previous) = (Token::End, start.min(text.len() - 1)..text.len());
                return Err(self.unexpected("QQSTRING_TEXT or QQSTRING_INTERP_START or QQSTRING_END"));
            }
            if end > start || sum.is_none() {
                let piece = self.unescape(start..end)?;
                sum = Some(self.append(sum, piece)?);
            }
            self.span = end..end + 1 + usize::from(text[end] != b'"');
            self.advance();
            if text[end] == b'"' {
                return Ok(sum.unwrap_or(IDENTITY));
            }
            let inner = self.query()?;
            if self.token != Token::Mark(")") {
                return Err(self.unexpected("QQSTRING_INTERP_END or '|' or ','"));
            }
            let convert = if let Some(name) = format { self.format(name)? } else { self.builtin("tostring", vec![])? };
            let piece = self.add(Node::Pipe(vec![inner, convert]))?;
            sum = Some(self.append(sum, piece)?);
        }
    }

    fn append(&mut self, sum: Option<Id>, piece: Id) -> Result {
        sum.map_or(Ok(piece), |sum| self.add(Node::Binary(Operator::Add, sum, piece)))
    }

    fn unescape(&mut self, span: Span) -> Result {
        let text = &self.tree.source.text[span.clone()];
        match json::unescape(text) {
            Ok(value) => return self.constant(value),
            Err(Fault::Stopped) => return Err(CompileError::Stopped),
            Err(Fault::Syntax(_)) => {}
        }
        // jq reads each run of escapes as a JSON string, and shows the complaint about that.
        let mut start = 0;
        while let Some(found) = memchr::memchr(b'\\', &text[start..]) {
            start += found;
            let mut end = start;
            while let [b'\\', letter, rest @ ..] = &text[end..] {
                let digits = rest.iter().take(4).take_while(|byte| *letter == b'u' && byte.is_ascii_alphanumeric());
                end += 2 + digits.count();
            }
            if let Err(Error::Thrown(problem)) = json::parse(&[b"\"", &text[start..end], b"\""].concat(), self.process)
            {
                let problem = String::from_utf8_lossy(problem.bytes().unwrap_or_default());
                return Err(self.tree.source.mistake(&problem, span.start + start..span.start + end));
            }
            start = end.max(start + 1);
        }
        Err(self.tree.source.mistake("Invalid escape", span))
    }
}
