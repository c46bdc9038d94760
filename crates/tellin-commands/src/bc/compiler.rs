//! Compiles statements and definitions, one line of them at a time.

use super::code::{Code, Function, Kind, Operation, Symbols};
use super::expressions::Shape;
use super::lexer::{Lexer, Token};
use crate::frame::*;
use std::rc::Rc;
use tellin_kernel::memory::{Buffer, Text};

/// Why compiling stops.
pub enum Halt {
    Syntax,
    Fatal(Error),
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Halt {
        Halt::Fatal(error.into())
    }
}

pub type Parsed<T = ()> = Result<T, Halt>;

pub struct Compiler<'c, 'a> {
    pub run: &'c mut Run<'a>,
    pub symbols: &'c mut Symbols,
    lexer: &'c mut Lexer<'a>,
    /// The name of the input. The library has none.
    source: Option<&'c [u8]>,
    pub token: Option<Token>,
    pub code: Code,
    pub address: usize,
    has_failed: bool,
    open_braces: usize,
    depth: usize,
    /// Whether the function that is being defined is void.
    function: Option<bool>,
    /// The jumps of `break` in the innermost loop, and where `continue` goes.
    breaks: Option<List<usize>>,
    again: usize,
}

impl<'c, 'a> Compiler<'c, 'a> {
    pub fn new(
        run: &'c mut Run<'a>,
        symbols: &'c mut Symbols,
        lexer: &'c mut Lexer<'a>,
        source: Option<&'c [u8]>,
    ) -> Self {
        let (token, code, function, breaks) = (None, Code::new(), None, None);
        Compiler {
            run,
            symbols,
            lexer,
            source,
            token,
            code,
            address: 0,
            has_failed: false,
            open_braces: 0,
            depth: 0,
            function,
            breaks,
            again: 0,
        }
    }

    pub fn complain(&mut self, problem: &str) {
        self.has_failed = true;
        self.run.write_error(
            [self.source.unwrap_or_default(), format!(" {}: {problem}\n", self.lexer.line).as_bytes()].concat(),
        );
    }

    pub fn peek(&mut self) -> Parsed<&Token> {
        while self.token.is_none() {
            match self.lexer.next(self.run)? {
                Token::Illegal(byte @ ..b' ') => {
                    self.complain(&format!("illegal character: ^{}", char::from(byte + 64)))
                }
                Token::Illegal(byte @ 0x7f..) => self.complain(&format!("illegal character: \\{byte:03o}")),
                Token::Illegal(byte) => self.complain(&format!("illegal character: {}", char::from(byte))),
                Token::OpenComment => self.run.write_error("EOF encountered in a comment.\n"),
                token => self.token = Some(token),
            }
        }
        Ok(self.token.get_or_insert(Token::End))
    }

    /// The keyword or operator that is next, or else nothing.
    pub fn word(&mut self) -> Parsed<&'static str> {
        Ok(if let Token::Word(word) = self.peek()? { word } else { "" })
    }

    pub fn accept(&mut self, word: &str) -> Parsed<bool> {
        let is_next = self.word()? == word;
        if is_next {
            self.token = None;
            self.open_braces = (self.open_braces + usize::from(word == "{")).saturating_sub(usize::from(word == "}"));
        }
        Ok(is_next)
    }

    pub fn expect(&mut self, word: &str) -> Parsed {
        self.accept(word)?.then_some(()).ok_or(Halt::Syntax)
    }

    pub fn name(&mut self) -> Parsed<usize> {
        let Token::Name(name) = self.peek()?.clone() else { return Err(Halt::Syntax) };
        self.token = None;
        Ok(self.symbols.number(&name)?)
    }

    /// Adds an operation that takes `size` bytes in GNU's bytecode, and gives its index.
    pub fn emit(&mut self, operation: Operation, size: usize) -> Parsed<usize> {
        self.address += size;
        self.code.push((operation, self.address))?;
        Ok(self.code.len() - 1)
    }

    /// Points a jump at the next operation.
    pub fn land(&mut self, jump: usize) {
        let here = self.code.len();
        if let Operation::Jump(target) | Operation::JumpIf(_, target) = &mut self.code[jump].0 {
            *target = here;
        }
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= 5 * tellin_text::MAX_DEPTH {
            return Err(tellin_text::TooDeep.into());
        }
        self.run.process.check_stack()?;
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// The code of the next line, which is empty if it has a mistake. `None` at the end of the input.
    pub fn line(mut self) -> Result<Option<Function>> {
        match self
            .peek()
            .map(|token| *token == Token::End)
            .and_then(|is_end| if is_end { Ok(true) } else { self.top().map(|()| false) })
        {
            Ok(true) => Ok(None),
            Err(Halt::Fatal(error)) => Err(error),
            _ => Ok(Some(Function {
                code: if self.has_failed { Code::new() } else { self.code },
                ..Function::default()
            })),
        }
    }

    fn top(&mut self) -> Parsed {
        let result = if self.accept("define")? { self.definition() } else { self.statements("\n") };
        let Err(Halt::Syntax) = result else { return result };
        self.complain("syntax error");
        while *self.peek()? != Token::End && !(self.word()? == "\n" && self.open_braces == 0) {
            _ = self.accept("{")? || self.accept("}")? || self.token.take().is_some();
        }
        Ok(())
    }

    fn statements(&mut self, end: &str) -> Parsed {
        while !self.accept(end)? {
            if !self.accept(";")? && !self.accept("\n")? {
                self.statement()?;
                [end, ";", "\n"].contains(&self.word()?).then_some(()).ok_or(Halt::Syntax)?;
            }
        }
        Ok(())
    }

    fn locals(&mut self, locals: &mut List<(usize, Kind)>) -> Parsed {
        loop {
            let is_reference = self.accept("*")? || self.accept("&")?;
            let name = self.name()?;
            let is_array = is_reference || self.word()? == "[";
            if is_array {
                self.expect("[").and_then(|()| self.expect("]"))?;
            }
            locals.push((
                name,
                if is_reference {
                    Kind::Reference
                } else if is_array {
                    Kind::Array
                } else {
                    Kind::Value
                },
            ))?;
            if !self.accept(",")? {
                return Ok(());
            }
        }
    }

    fn definition(&mut self) -> Parsed {
        let mut function =
            Function { is_void: self.accept("void")?, is_library: self.source.is_none(), ..Function::default() };
        let name = self.name()?;
        self.expect("(")?;
        if self.word()? != ")" {
            self.locals(&mut function.locals)?;
        }
        function.parameters = function.locals.len();
        self.expect(")")?;
        self.accept("\n")?;
        self.expect("{")?;
        while self.accept("\n")? {}
        if self.accept("auto")? {
            self.locals(&mut function.locals)?;
            (self.accept(";")? || self.accept("\n")?).then_some(()).ok_or(Halt::Syntax)?;
        }
        let mut seen = std::collections::BTreeMap::new();
        for (index, &(local, kind)) in function.locals.iter().enumerate() {
            match seen.insert((local, kind == Kind::Value), index) {
                Some(_) if index < function.parameters => self.complain("duplicate parameter names"),
                Some(first) if first < function.parameters => {
                    self.complain("variable in both parameter and auto lists")
                }
                Some(_) => self.complain("duplicate auto variable names"),
                None => {}
            }
        }
        // The library never takes the place of the user's own function.
        let is_wanted = !function.is_library || self.symbols.all[name].function.is_none();
        if is_wanted {
            self.symbols.all[name].function = None;
        }
        self.function = Some(function.is_void);
        self.statements("}")?;
        self.emit(Operation::Truth(false), 1)?;
        self.emit(Operation::Return, 1)?;
        function.code = std::mem::take(&mut self.code);
        if is_wanted && !self.has_failed {
            self.symbols.all[name].function = Some(Rc::new(function));
        }
        Ok(())
    }

    fn body(&mut self) -> Parsed {
        self.accept("\n")?;
        self.statement()
    }

    fn condition(&mut self) -> Parsed<usize> {
        self.expect("(")?;
        self.value("void expression")?;
        self.expect(")")?;
        self.emit(Operation::JumpIf(false, 0), 3)
    }

    /// Compiles a loop's body, after which it goes to `again`.
    fn repeat(&mut self, again: usize, exit: usize) -> Parsed {
        let outer = (self.breaks.replace(List::new()), std::mem::replace(&mut self.again, again));
        self.body()?;
        self.emit(Operation::Jump(again), 3)?;
        self.breaks.take().unwrap_or_default().iter().chain([&exit]).for_each(|&jump| self.land(jump));
        (self.breaks, self.again) = outer;
        Ok(())
    }

    /// The first or last part of a `for`.
    fn effect(&mut self, end: &str, problem: &str) -> Parsed {
        if self.word()? != end {
            self.value(problem)?;
            self.emit(Operation::Drop, 1)?;
        }
        self.expect(end)
    }

    fn statement(&mut self) -> Parsed {
        self.nested(Self::bare_statement)
    }

    fn bare_statement(&mut self) -> Parsed {
        let start = self.code.len();
        if let Token::String(text) = self.peek()?.clone() {
            self.token = None;
            self.emit(Operation::Write(text.clone()), text.len() + 2)?;
        } else if self.accept("{")? {
            self.statements("}")?;
        } else if self.accept("if")? {
            let mut skip = self.condition()?;
            self.body()?;
            if self.accept("else")? {
                let past = self.emit(Operation::Jump(0), 3)?;
                self.land(std::mem::replace(&mut skip, past));
                self.body()?;
            }
            self.land(skip);
        } else if self.accept("while")? {
            let exit = self.condition()?;
            self.repeat(start, exit)?;
        } else if self.accept("for")? {
            self.expect("(")?;
            self.effect(";", "first expression is void")?;
            let test = self.code.len();
            if self.word()? == ";" {
                self.emit(Operation::Truth(true), 1).map(drop)
            } else {
                self.value("second expression is void")
            }?;
            self.expect(";")?;
            let (enter, exit) = (self.emit(Operation::JumpIf(true, 0), 3)?, self.emit(Operation::Jump(0), 3)?);
            self.effect(")", "third expression is void")?;
            self.emit(Operation::Jump(test), 3)?;
            self.land(enter);
            self.repeat(exit + 1, exit)?;
        } else if self.accept("break")? {
            let jump = self.emit(Operation::Jump(0), 3)?;
            match &mut self.breaks {
                Some(breaks) => breaks.push(jump)?,
                None => self.complain("Break outside a for/while"),
            }
        } else if self.accept("continue")? {
            self.emit(Operation::Jump(self.again), 3)?;
            self.breaks.is_none().then(|| self.complain("Continue outside a for"));
        } else if self.accept("return")? {
            if matches!(self.word()?, "\n" | ";" | "}" | "else") {
                self.emit(Operation::Truth(false), 1)?;
                self.function.is_none().then(|| self.complain("Return outside of a function."));
            } else {
                self.value("return requires non-void expression")?;
                match self.function {
                    None => self.complain("Return outside of a function."),
                    Some(is_void) => _ = is_void.then(|| self.complain("Return expression in a void function.")),
                }
            }
            self.emit(Operation::Return, 1)?;
        } else if self.accept("print")? {
            self.print()?;
        } else if self.accept("halt")? {
            self.emit(Operation::Halt, 1)?;
        } else if self.accept("quit")? {
            return Err(Error::Exit(0).into());
        } else if let word @ ("limits" | "warranty") = self.word()? {
            return Err(Error::unsupported(format!("the statement {word}")).into());
        } else {
            let is_silent = self.expression(0)? != Shape::Value;
            self.emit(if is_silent { Operation::Drop } else { Operation::Print { ends_line: true } }, 1)?;
        }
        Ok(())
    }

    fn print(&mut self) -> Parsed {
        loop {
            if let Token::String(text) = self.peek()?.clone() {
                self.token = None;
                self.emit(Operation::Write(unescaped(&text)?), text.len() + 2)?;
            } else {
                self.value("void expression in print")?;
                self.emit(Operation::Print { ends_line: false }, 1)?;
            }
            if !self.accept(",")? {
                return Ok(());
            }
        }
    }
}

/// An escape that is not known is dropped.
fn unescaped(mut text: &[u8]) -> Result<Text> {
    let mut plain = Buffer::new();
    while let Some(&byte) = text.split_off_first() {
        let escape = |letter| {
            b"abfnqrt\\".iter().position(|known| known == letter).map(|index| b"\x07\x08\x0c\n\"\r\t\\"[index])
        };
        plain.extend(if byte == b'\\' { text.split_off_first().and_then(escape) } else { Some(byte) }.as_slice())?;
    }
    Ok(Text::new(&plain))
}
