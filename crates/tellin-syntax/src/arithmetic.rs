//! Shell arithmetic, from text to a flat list of steps in the order of evaluation.
//!
//! Bash evaluates while it parses, so `x = 1, )` assigns before it fails. A syntax error is therefore the last step,
//! not a failure of the parse.

use std::ops::Range;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Number(i64),
    /// The operand at this offset, which was listed as a hole.
    Hole(usize),
    Load(Place),
    /// Like `Load`, for a place that a later `Update` writes, so that its subscript is evaluated once.
    Open(Place),
    Update(Place),
    Store(Place),
    Increment {
        place: Place,
        by: i8,
        postfix: bool,
    },
    Unary(Unary),
    /// `token` is the offset of the right operand, which errors quote.
    Binary {
        operator: Binary,
        token: usize,
    },
    Discard,
    /// `&&` and `||` stand between their operands, and `EndLogical` follows the second.
    And,
    Or,
    EndLogical,
    Then,
    Else,
    EndChoice,
    /// The message quotes the expression up to `token.end`, and the token.
    Fail {
        message: &'static str,
        token: Range<usize>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub name: Range<usize>,
    pub subscript: Option<Range<usize>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Unary {
    Negate,
    Not,
    Complement,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Binary {
    Power,
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
}

/// Why a parse gave no steps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    TooDeep,
    /// `emit` asked to stop.
    Stopped,
}

/// Parses `text`, handing each step to `emit`, which returns false to stop.
///
/// `holes` are the sorted offsets of digits that stand for operands known only later. A hole that touches other
/// characters of a name or number gives no [`Step::Hole`].
pub fn parse(
    text: &[u8],
    holes: &[usize],
    max_depth: usize,
    emit: &mut dyn FnMut(Step) -> bool,
) -> Result<(), Refusal> {
    let mut parser = Parser { text, holes, emit, depth_left: max_depth, next: 0, start: 0, token: Token::End };
    match parser.whole() {
        Ok(()) => Ok(()),
        Err(Halt::Refused(refusal)) => Err(refusal),
        Err(Halt::Syntax(message, token)) => {
            (parser.emit)(Step::Fail { message, token }).then_some(()).ok_or(Refusal::Stopped)
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Token {
    End,
    Number(i64),
    Hole(usize),
    Name(Place),
    Binary(Binary),
    Assign(Option<Binary>),
    Prefix(i8),
    Postfix(i8),
    And,
    Or,
    Mark(u8),
}

enum Halt {
    Syntax(&'static str, Range<usize>),
    Refused(Refusal),
}

type Parsed = Result<(), Halt>;

struct Parser<'a> {
    text: &'a [u8],
    holes: &'a [usize],
    emit: &'a mut dyn FnMut(Step) -> bool,
    depth_left: usize,
    next: usize,
    /// Where the last token began. The end of the text is no token.
    start: usize,
    token: Token,
}

fn binding_power(token: &Token) -> Option<u8> {
    use Binary::*;
    Some(match token {
        Token::Or => 1,
        Token::And => 2,
        Token::Binary(BitOr) => 3,
        Token::Binary(BitXor) => 4,
        Token::Binary(BitAnd) => 5,
        Token::Binary(Equal | NotEqual) => 6,
        Token::Binary(Less | LessOrEqual | Greater | GreaterOrEqual) => 7,
        Token::Binary(ShiftLeft | ShiftRight) => 8,
        Token::Binary(Add | Subtract) => 9,
        Token::Binary(Multiply | Divide | Remainder) => 10,
        Token::Binary(Power) => 11,
        _ => return None,
    })
}

impl Parser<'_> {
    fn whole(&mut self) -> Parsed {
        self.advance()?;
        if self.token == Token::End {
            return self.step(Step::Number(0));
        }
        self.sequence()?;
        if self.token == Token::End { Ok(()) } else { Err(self.error("syntax error in expression")) }
    }

    fn step(&mut self, step: Step) -> Parsed {
        if (self.emit)(step) { Ok(()) } else { Err(Halt::Refused(Refusal::Stopped)) }
    }

    fn error(&self, message: &'static str) -> Halt {
        Halt::Syntax(message, self.start..self.text.len())
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        self.depth_left = self.depth_left.checked_sub(1).ok_or(Halt::Refused(Refusal::TooDeep))?;
        parse(self)?;
        self.depth_left += 1;
        Ok(())
    }

    fn sequence(&mut self) -> Parsed {
        self.assignment()?;
        while self.token == Token::Mark(b',') {
            self.step(Step::Discard)?;
            self.advance()?;
            self.assignment()?;
        }
        Ok(())
    }

    fn assignment(&mut self) -> Parsed {
        if let Token::Name(place) = self.token.clone()
            && let Some((Token::Assign(operator), _)) = operator_at(self.text, self.after_blanks(self.next))
        {
            if operator.is_some() {
                self.step(Step::Open(place.clone()))?;
            }
            self.advance()?;
            self.advance()?;
            let token = self.start;
            self.nested(Self::assignment)?;
            let Some(operator) = operator else { return self.step(Step::Store(place)) };
            self.step(Step::Binary { operator, token })?;
            return self.step(Step::Update(place));
        }
        self.choice()?;
        match self.token {
            Token::Assign(_) => Err(self.error("attempted assignment to non-variable")),
            _ => Ok(()),
        }
    }

    fn choice(&mut self) -> Parsed {
        self.binary(0)?;
        if self.token != Token::Mark(b'?') {
            return Ok(());
        }
        self.step(Step::Then)?;
        self.advance()?;
        if matches!(self.token, Token::End | Token::Mark(b':')) {
            return Err(self.error("expression expected"));
        }
        self.nested(Self::sequence)?;
        if self.token != Token::Mark(b':') {
            return Err(self.error("`:' expected for conditional expression"));
        }
        self.step(Step::Else)?;
        self.advance()?;
        if self.token == Token::End {
            return Err(self.error("expression expected"));
        }
        self.nested(Self::choice)?;
        self.step(Step::EndChoice)
    }

    fn binary(&mut self, weakest: u8) -> Parsed {
        self.unary()?;
        while let Some(power) = binding_power(&self.token).filter(|&power| power >= weakest) {
            let operator = self.token.clone();
            match operator {
                Token::And => self.step(Step::And)?,
                Token::Or => self.step(Step::Or)?,
                _ => {}
            }
            self.advance()?;
            let token = self.start;
            if operator == Token::Binary(Binary::Power) {
                self.nested(|parser| parser.binary(power))?;
            } else {
                self.binary(power + 1)?;
            }
            self.step(match operator {
                Token::Binary(operator) => Step::Binary { operator, token },
                _ => Step::EndLogical,
            })?;
        }
        Ok(())
    }

    fn unary(&mut self) -> Parsed {
        let operator = match self.token {
            Token::Mark(b'!') => Some(Unary::Not),
            Token::Mark(b'~') => Some(Unary::Complement),
            Token::Binary(Binary::Subtract) => Some(Unary::Negate),
            Token::Binary(Binary::Add) => None,
            _ => return self.operand(),
        };
        self.advance()?;
        self.nested(Self::unary)?;
        operator.map_or(Ok(()), |operator| self.step(Step::Unary(operator)))
    }

    fn operand(&mut self) -> Parsed {
        match self.token.clone() {
            Token::Number(number) => self.step(Step::Number(number))?,
            Token::Hole(offset) => self.step(Step::Hole(offset))?,
            Token::Prefix(by) => {
                self.advance()?;
                let Token::Name(place) = self.token.clone() else {
                    return Err(self.error("identifier expected after pre-increment or pre-decrement"));
                };
                self.step(Step::Increment { place, by, postfix: false })?;
            }
            Token::Name(place) => {
                self.advance()?;
                let Token::Postfix(by) = self.token else { return self.step(Step::Load(place)) };
                self.step(Step::Increment { place, by, postfix: true })?;
            }
            Token::Mark(b'(') => {
                self.advance()?;
                self.nested(Self::sequence)?;
                if self.token != Token::Mark(b')') {
                    return Err(self.error("missing `)'"));
                }
            }
            _ => return Err(self.error("syntax error: operand expected")),
        }
        self.advance()
    }

    fn after_blanks(&self, from: usize) -> usize {
        self.scan(from, |byte| matches!(byte, b' ' | b'\t' | b'\n'))
    }

    fn scan(&self, from: usize, accepts: impl Fn(u8) -> bool) -> usize {
        from + self.text[from..].iter().take_while(|&&byte| accepts(byte)).count()
    }

    fn starts_name(&self, at: usize) -> bool {
        self.text.get(at).is_some_and(|&byte| byte.is_ascii_alphabetic() || byte == b'_')
    }

    fn advance(&mut self) -> Parsed {
        let at = self.after_blanks(self.next);
        let Some(&first) = self.text.get(at) else {
            (self.token, self.next) = (Token::End, at);
            return Ok(());
        };
        self.start = at;
        let by = if first == b'+' { 1 } else { -1 };
        let doubled = matches!(self.text[at..], [b'+', b'+', ..] | [b'-', b'-', ..]);
        (self.token, self.next) = if self.starts_name(at) {
            self.name(at)?
        } else if first.is_ascii_digit() {
            let end = self.scan(at, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'#' | b'@' | b'_'));
            if end == at + 1 && self.holes.binary_search(&at).is_ok() {
                (Token::Hole(at), end)
            } else {
                (Token::Number(number(&self.text[at..end]).map_err(|message| Halt::Syntax(message, at..end))?), end)
            }
        } else if doubled && matches!(self.token, Token::Name(_)) {
            (Token::Postfix(by), at + 2)
        } else if doubled && self.starts_name(self.after_blanks(at + 2)) {
            (Token::Prefix(by), at + 2)
        } else if let Some((token, length)) = operator_at(self.text, at) {
            (token, at + length)
        } else if matches!(self.token, Token::Name(_) | Token::Number(_) | Token::Hole(_)) {
            return Err(self.error("syntax error: invalid arithmetic operator"));
        } else {
            return Err(self.error("syntax error: operand expected"));
        };
        Ok(())
    }

    fn name(&self, at: usize) -> Result<(Token, usize), Halt> {
        let end = self.scan(at, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if self.text.get(end) != Some(&b'[') {
            return Ok((Token::Name(Place { name: at..end, subscript: None }), end));
        }
        let close = crate::subscript_end(self.text, end).ok_or_else(|| self.error("bad array subscript"))?;
        Ok((Token::Name(Place { name: at..end, subscript: Some(end + 1..close) }), close + 1))
    }
}

pub(crate) fn operator_at(text: &[u8], at: usize) -> Option<(Token, usize)> {
    use Binary::*;
    let (operator, length) = match text[at..] {
        [b'=', b'=', ..] => return Some((Token::Binary(Equal), 2)),
        [b'!', b'=', ..] => return Some((Token::Binary(NotEqual), 2)),
        [b'<', b'=', ..] => return Some((Token::Binary(LessOrEqual), 2)),
        [b'>', b'=', ..] => return Some((Token::Binary(GreaterOrEqual), 2)),
        [b'*', b'*', ..] => return Some((Token::Binary(Power), 2)),
        [b'&', b'&', ..] => return Some((Token::And, 2)),
        [b'|', b'|', ..] => return Some((Token::Or, 2)),
        [b'=', ..] => return Some((Token::Assign(None), 1)),
        [mark @ (b'!' | b'~' | b'(' | b')' | b'?' | b':' | b','), ..] => return Some((Token::Mark(mark), 1)),
        [b'<', b'<', ..] => (ShiftLeft, 2),
        [b'>', b'>', ..] => (ShiftRight, 2),
        [b'<', ..] => (Less, 1),
        [b'>', ..] => (Greater, 1),
        [b'*', ..] => (Multiply, 1),
        [b'/', ..] => (Divide, 1),
        [b'%', ..] => (Remainder, 1),
        [b'+', ..] => (Add, 1),
        [b'-', ..] => (Subtract, 1),
        [b'&', ..] => (BitAnd, 1),
        [b'^', ..] => (BitXor, 1),
        [b'|', ..] => (BitOr, 1),
        _ => return None,
    };
    Some(match text.get(at + length) {
        Some(b'=') => (Token::Assign(Some(operator)), length + 1),
        _ => (Token::Binary(operator), length),
    })
}

/// A constant in decimal, octal, hexadecimal or `base#digits`. Overflow wraps, as in bash.
fn number(text: &[u8]) -> Result<i64, &'static str> {
    let (mut base, mut has_base, digits) = match text {
        [b'0', b'x' | b'X', rest @ ..] => (16, true, rest),
        [b'0', rest @ ..] => (8, true, rest),
        _ => (10, false, text),
    };
    let mut value: i64 = 0;
    for (index, &byte) in digits.iter().enumerate() {
        let digit = match byte {
            b'#' if has_base => return Err("invalid number"),
            b'#' if !(2..=64).contains(&value) => return Err("invalid arithmetic base"),
            b'#' if matches!(digits.get(index + 1), None | Some(b'#')) => return Err("invalid integer constant"),
            b'#' => {
                (base, has_base, value) = (value, true, 0);
                continue;
            }
            b'0'..=b'9' => byte - b'0',
            b'a'..=b'z' => byte - b'a' + 10,
            b'A'..=b'Z' => byte - b'A' + if base <= 36 { 10 } else { 36 },
            b'@' => 62,
            _ => 63,
        };
        if i64::from(digit) >= base {
            return Err("value too great for base");
        }
        value = value.wrapping_mul(base).wrapping_add(digit.into());
    }
    Ok(value)
}
