//! The inside of `[[ … ]]`.

use crate::error::{Error, ErrorKind, Result, quoting};
use crate::lexer::{Mode, Token};
use crate::reader::{RawWord, Reader};
use crate::tree::{Comparison, Condition};

pub(crate) const UNARY_LETTERS: &[u8] = b"abcdefghknoprstuvwxzGLNORS";

pub(crate) const COMPARISONS: [(&str, Comparison); 15] = [
    ("=", Comparison::Is),
    ("==", Comparison::Matches),
    ("!=", Comparison::Differs),
    ("=~", Comparison::Regex),
    ("<", Comparison::Before),
    (">", Comparison::After),
    ("-eq", Comparison::Equal),
    ("-ne", Comparison::NotEqual),
    ("-lt", Comparison::Less),
    ("-le", Comparison::LessOrEqual),
    ("-gt", Comparison::Greater),
    ("-ge", Comparison::GreaterOrEqual),
    ("-nt", Comparison::Newer),
    ("-ot", Comparison::Older),
    ("-ef", Comparison::SameFile),
];

impl Reader<'_> {
    /// Reads on from after `[[`.
    pub fn conditional(&mut self) -> Result<Condition> {
        let line = self.token_line;
        let (condition, is_zsh) = (self.alternatives()?, self.is_zsh());
        let message = match self.peek_token(Mode::Argument)? {
            token if token.is_word("]]") => {
                self.token = None;
                return Ok(condition);
            }
            _ if is_zsh => return Err(self.unexpected()),
            Token::End => b"unexpected EOF while looking for `]]'".to_vec(),
            Token::Word(_) => b"syntax error in conditional expression".to_vec(),
            token => quoting("syntax error in conditional expression: unexpected token ", token.text(), ""),
        };
        Err(Error { line, ..self.condition_error(Some(message)) })
    }

    /// Bash 5.2 stops at these errors, but sets a status only if nothing more is left to read.
    fn condition_error(&mut self, message: Option<Vec<u8>>) -> Error {
        let at_end = matches!(self.token, Some(Token::Newline | Token::End)) && self.input.unread() == 0;
        let status = match (self.in_substitution, at_end) {
            (true, _) => 127,
            (false, true) => 2,
            (false, false) => 0,
        };
        let messages = Vec::from_iter(message);
        Error { kind: ErrorKind::Syntax, line: self.token_line, messages, status, recoverable: false, unclosed: None }
    }

    /// The error for the token that has been peeked at. For a word, bash says `for_word` instead, if there is one.
    fn misplaced(&mut self, before: &str, after: &str, for_word: &str) -> Error {
        let message = match &self.token {
            Some(token)
                if for_word.is_empty()
                    || !matches!(token, Token::Word(_) | Token::Descriptor(..))
                    || token.is_word("]]") =>
            {
                quoting(before, token.text(), after)
            }
            _ => for_word.into(),
        };
        self.condition_error(Some(message))
    }

    fn alternatives(&mut self) -> Result<Condition> {
        self.joined("||", Condition::Any, |reader| reader.joined("&&", Condition::All, Self::term))
    }

    fn joined(
        &mut self,
        operator: &str,
        join: fn(Vec<Condition>) -> Condition,
        operand: fn(&mut Self) -> Result<Condition>,
    ) -> Result<Condition> {
        let mut operands = vec![operand(self)?];
        while self.accept(Mode::Argument, operator)? {
            operands.push(operand(self)?);
        }
        Ok(if operands.len() == 1 { operands.remove(0) } else { join(operands) })
    }

    fn term(&mut self) -> Result<Condition> {
        let mut negated = false;
        self.skip_newlines(Mode::Term)?;
        while self.accept_if(Mode::Term, |token| token.is_word("!"))? {
            negated ^= true;
            self.skip_newlines(Mode::Term)?;
        }
        let term = match self.accept(Mode::Term, "(")? {
            true => self.deeper(Self::parenthesized)?,
            false if self.is_zsh() => self.zsh_primary()?,
            false => self.primary()?,
        };
        self.skip_newlines(Mode::Argument)?;
        Ok(if negated { Condition::Not(Box::new(term)) } else { term })
    }

    fn parenthesized(&mut self) -> Result<Condition> {
        let line = self.token_line;
        let inner = self.alternatives().map_err(|mut error| {
            if error.kind == ErrorKind::Syntax && !self.is_zsh() {
                error.messages.push(b"expected `)'".to_vec());
            }
            error
        })?;
        if !self.accept(Mode::Argument, ")")? {
            return Err(Error { line, ..self.misplaced("unexpected token ", ", expected `)'", "expected `)'") });
        }
        Ok(Condition::Parenthesized(Box::new(inner)))
    }

    fn operand(&mut self, mode: Mode) -> Result<Option<RawWord>> {
        if self.peek_token(mode)?.is_word("]]") { Ok(None) } else { self.accept_word(mode) }
    }

    fn required_operand(&mut self, mode: Mode, arity: &str) -> Result<RawWord> {
        self.operand(mode)?
            .ok_or_else(|| self.misplaced("unexpected argument ", &format!(" to conditional {arity} operator"), ""))
    }

    fn primary(&mut self) -> Result<Condition> {
        let Some(left) = self.operand(Mode::Argument)? else {
            return Err(match self.peek_token(Mode::Argument)?.is_word("]]") {
                true => self.condition_error(None),
                false => self.misplaced("unexpected token ", " in conditional command", ""),
            });
        };
        if let [b'-', letter] = left.text[..]
            && UNARY_LETTERS.contains(&letter)
        {
            let operand = self.required_operand(Mode::Argument, "unary")?;
            return Ok(Condition::Unary(letter, self.argument(operand)?));
        }
        let token = self.peek_token(Mode::Argument)?;
        if token.is_word("]]") || matches!(token.symbol(), "&&" | "||" | ")") {
            return Ok(Condition::Unary(b'n', self.argument(left)?));
        }
        let Some(&(_, comparison)) = COMPARISONS.iter().find(|(text, _)| text.as_bytes() == token.text()) else {
            let expected = "conditional binary operator expected";
            return Err(self.misplaced("unexpected token ", &format!(", {expected}"), expected));
        };
        self.token = None;
        let mode = match comparison {
            Comparison::Is | Comparison::Matches | Comparison::Differs => Mode::Pattern,
            Comparison::Regex => Mode::Regex,
            _ => Mode::Argument,
        };
        let right = self.required_operand(mode, "binary")?;
        Ok(Condition::Binary(self.argument(left)?, comparison, self.argument(right)?))
    }
}
