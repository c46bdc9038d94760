//! The top level of a file, and types.

use std::rc::Rc;

use tellin_kernel::Process;
use tellin_kernel::memory::Charge;

use super::lexer::{self, Kind, Token};
use super::parser::Parser;
use super::tree::{Block, Definition, Function, Import, Module, Name, Tool, TypeDeclaration, Typed};
use crate::diagnostic::{Failure, Result, fault};
use crate::types::Type;

pub fn parse(source: &str, file: u32, process: &Process) -> Result<Module> {
    let mut module = Module::default();
    let tokens = lexer::tokens(source, file, &mut module.charge, process)?;
    let mut parser = Parser::new(&tokens, process);
    loop {
        while parser.eat(";") {}
        if parser.peek().kind == Kind::End {
            return Ok(module);
        }
        if parser.is_at_keyword() {
            parser.keyword_declaration(&mut module)?;
        } else if parser.is_at_function()? {
            module.functions.push(parser.function()?);
        } else {
            parser.statement_into(&mut module.main)?;
        }
    }
}

/// Reads `TYPE…>TYPE`, and gives the result last.
pub fn parse_signature(source: &str, process: &Process) -> Result<Vec<Type>> {
    let tokens = lexer::tokens(source, 0, &mut Charge::default(), process)?;
    let (mut parser, mut types) = (Parser::new(&tokens, process), Vec::new());
    while !parser.eat(">") {
        types.push(parser.kind()?);
    }
    types.push(parser.kind()?);
    Ok(types)
}

fn starts_type(token: Token) -> bool {
    token.kind == Kind::Word || matches!(token.text, "_" | "?" | "(" | "L" | "R" | "O" | "M" | "S" | "F")
}

impl Parser<'_> {
    pub fn is_at_declaration(&mut self) -> Result<bool> {
        Ok(self.is_at_keyword() || self.is_at_function()?)
    }

    /// These words begin a declaration only where nothing else could be meant.
    fn is_at_keyword(&self) -> bool {
        let (second, third) = (self.ahead(1), self.ahead(2));
        match self.peek().text {
            word if self.variables.contains_key(word) => false,
            "use" => second.kind == Kind::Text,
            "type" => second.kind == Kind::Word && third.text == "{",
            "tool" => second.kind == Kind::Word && third.text != ":",
            "alias" => second.kind == Kind::Word && starts_type(third),
            _ => false,
        }
    }

    /// `name x:type…>` or `name>type;`, which records, options and comparisons only resemble.
    fn is_at_function(&mut self) -> Result<bool> {
        let (start, name) = (self.at, self.peek());
        if name.kind != Kind::Word || !(self.ahead(1).text == ">" || self.ahead(2).text == ":") {
            return Ok(false);
        }
        let is_variable = self.variables.contains_key(name.text) && !(name.starts_line && name.indent == 0);
        self.at += 1;
        let signature = self.signature();
        let next = self.peek();
        self.at = start;
        match signature {
            Ok((parameters, _)) if !parameters.is_empty() => Ok(true),
            Ok(_) => Ok(!is_variable && (next.text == ";" || next.starts_line && next.kind != Kind::End)),
            Err(Failure::Stopped) => Err(Failure::Stopped),
            Err(_) => Ok(false),
        }
    }

    fn signature(&mut self) -> Result<(Vec<Typed>, Type)> {
        let mut parameters = Vec::new();
        while self.is_at_label() {
            parameters.push(self.typed()?);
        }
        self.expect(">")?;
        Ok((parameters, self.kind()?))
    }

    fn typed(&mut self) -> Result<Typed> {
        let name = self.field_name()?;
        self.expect(":")?;
        Ok(Typed { name, kind: self.kind()? })
    }

    fn function(&mut self) -> Result<Function> {
        let (start, indent) = (self.at, self.peek().indent);
        let name = self.name()?;
        let (parameters, returns) = self.signature()?;
        let labels = self.tokens[start..self.at].windows(2).filter(|pair| pair[1].text == ":");
        let is_function = |parameter: &Typed| matches!(parameter.kind, Type::Function(_));
        let own = labels.map(|pair| pair[0].text).zip(parameters.iter().map(is_function)).collect();
        let outer = std::mem::replace(&mut self.variables, own);
        if !self.peek().starts_line && self.peek().text != ";" {
            return Err(self.unexpected(["P003", "P004"], "';' and the function's body"));
        }
        let body = self.body(indent)?;
        self.variables = outer;
        Ok(Function { name, parameters, returns, body, tool: None, slots: 0 })
    }

    /// A body ends at the next declaration, or at a line that is not indented and that no `;` leads to. One that is
    /// not indented from its start ends only at a declaration.
    fn body(&mut self, indent: u32) -> Result<Block> {
        let mut body = Block::new();
        let is_flush = self.peek().starts_line && self.peek().indent <= indent;
        loop {
            let mut goes_on = is_flush;
            while self.eat(";") {
                goes_on = true;
            }
            let next = self.peek();
            if next.kind == Kind::End || !goes_on && next.indent <= indent || self.is_at_declaration()? {
                return Ok(body);
            }
            self.statement_into(&mut body)?;
        }
    }

    fn keyword_declaration(&mut self, module: &mut Module) -> Result<()> {
        match self.advance().text {
            "use" => module.imports.push(self.import()?),
            "tool" => module.functions.push(self.tool()?),
            "alias" => {
                module.types.push(TypeDeclaration { name: self.name()?, definition: Definition::Alias(self.kind()?) })
            }
            _ => {
                let name = self.name()?;
                self.expect("{")?;
                let fields = self.sequence("}", Parser::typed)?;
                module.types.push(TypeDeclaration { name, definition: Definition::Record(fields) });
            }
        }
        Ok(())
    }

    /// Items up to `closer`, with a `;`, a `,` or nothing between them.
    pub fn sequence<T>(&mut self, closer: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            items.push(item(self)?);
            _ = self.eat(";") || self.eat(",");
        }
        Ok(items)
    }

    fn import(&mut self) -> Result<Import> {
        let token = self.advance();
        let is_listed = !self.peek().starts_line && self.eat("[");
        let only = is_listed.then(|| self.sequence("]", Parser::name)).transpose()?;
        Ok(Import { path: Name { text: lexer::unquote(token.text).into(), span: token.span }, only })
    }

    fn tool(&mut self) -> Result<Function> {
        let name = self.name()?;
        if self.peek().kind != Kind::Text {
            return Err(self.unexpected(["P015"; 2], "the tool's description, in quotes"));
        }
        self.at += 1;
        let ((parameters, returns), mut tool) = (self.signature()?, Tool::default());
        while self.is_at_label() {
            let option = self.advance();
            self.at += 1;
            let number = self.peek().text.parse::<f64>().ok().filter(|_| self.peek().kind == Kind::Number);
            match (option.text, number) {
                ("timeout", Some(seconds)) if seconds > 0.0 => tool.timeout = Some(seconds),
                ("retry", Some(count)) if f64::from(count as u32) == count => tool.retries = count as u32,
                ("timeout", _) => return Err(self.unexpected(["P013", "P014"], "a number of seconds above 0")),
                ("retry", _) => return Err(self.unexpected(["P013", "P014"], "a whole number")),
                (other, _) => {
                    let error = fault("P003", format!("a tool has no option '{other}'")).at(option.span);
                    return Err(error.suggest("its options are timeout and retry").into());
                }
            }
            self.at += 1;
            self.eat(",");
        }
        Ok(Function { name, parameters, returns, body: Block::new(), tool: Some(tool), slots: 0 })
    }

    fn kind(&mut self) -> Result<Type> {
        self.nested(|parser| {
            if !starts_type(parser.peek()) {
                return Err(parser.unexpected(["P007", "P008"], "a type"));
            }
            let has_more = |parser: &Parser| !parser.peek().starts_line && !parser.is_at_label();
            Ok(match parser.advance().text {
                "n" => Type::Number,
                "t" => Type::Text,
                "b" => Type::Bool,
                "_" => Type::Nil,
                "?" => Type::Any,
                "L" => Type::List(Rc::new(parser.kind()?)),
                "O" => Type::Optional(Rc::new(parser.kind()?)),
                "R" => Type::Result(Rc::new([parser.kind()?, parser.kind()?])),
                "M" => parser.kind().and_then(|_key| parser.kind()).map(Rc::new).map(Type::Map)?,
                "(" => parser.kind().and_then(|inner| parser.expect(")").and(Ok(inner)))?,
                "S" => {
                    let mut variants = vec![parser.field_name()?.text];
                    while has_more(parser) && parser.peek().kind == Kind::Word {
                        variants.push(parser.field_name()?.text);
                    }
                    Type::Sum(variants.into())
                }
                "F" => {
                    let mut parts = vec![parser.kind()?];
                    while has_more(parser) && starts_type(parser.peek()) {
                        parts.push(parser.kind()?);
                    }
                    Type::Function(parts.into())
                }
                name => Type::Named(name.into()),
            })
        })
    }
}
