//! zsh's arithmetic, from text to a flat list of steps. It has floats and functions, and its own precedence.

use std::ops::Range;

use crate::arithmetic::{Binary, Place, Unary};

#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    Integer(i64),
    Float(f64),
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
    /// `#name`: the code of its first character.
    Code(Place),
    Call {
        name: Range<usize>,
        count: usize,
    },
    Radix(Radix),
    Unary(Unary),
    Binary(Binary),
    /// `^^`
    Differs,
    Discard,
    /// `&&` and `||` stand between their operands, and `EndLogical` follows the second.
    And,
    Or,
    EndLogical,
    Then,
    Else,
    EndChoice,
}

/// `[#16]`: how the result is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Radix {
    pub base: u8,
    pub has_prefix: bool,
    /// The digits between underscores, or 0.
    pub group: u8,
}

/// The options that change how an expression is read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Rules {
    pub c_precedences: bool,
    pub octal_zeroes: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Fault {
    TooDeep,
    Syntax(Vec<u8>),
}

/// `holes` are the sorted offsets of digits that stand for operands known only later.
pub fn parse(text: &[u8], holes: &[usize], rules: Rules, max_depth: usize) -> Result<Vec<Step>, Fault> {
    let mut parser =
        Parser { text, holes, rules, steps: Vec::new(), depth_left: max_depth, start: 0, next: 0, token: Token::End };
    parser.advance()?;
    if parser.token == Token::End {
        parser.steps.push(Step::Integer(0));
    } else {
        parser.sequence()?;
    }
    match parser.token {
        Token::End => Ok(parser.steps),
        Token::Mark(b')') => Err(bad("unexpected ')'")),
        Token::Mark(b':') => Err(bad("':' without '?'")),
        _ => Err(parser.expected("operator")),
    }
}

#[derive(Debug, Clone, PartialEq)]
enum Token {
    End,
    Operand(Step),
    Name(Place),
    /// A step that takes two operands.
    Infix(Step),
    Assign(Option<Step>),
    Change(i8),
    Mark(u8),
}

type Parsed<T = ()> = Result<T, Fault>;

struct Parser<'a> {
    text: &'a [u8],
    holes: &'a [usize],
    rules: Rules,
    steps: Vec<Step>,
    depth_left: usize,
    /// Where the token starts, and where it ends.
    start: usize,
    next: usize,
    token: Token,
}

fn bad(reason: impl AsRef<[u8]>) -> Fault {
    Fault::Syntax([b"bad math expression: ", reason.as_ref()].concat())
}

impl Parser<'_> {
    fn expected(&self, what: &str) -> Fault {
        let rest = &self.text[self.start..];
        match rest.len() {
            0 => bad(format!("{what} expected at end of string")),
            length => {
                let more: &[u8] = if length > 10 { b"...'" } else { b"'" };
                bad([what.as_bytes(), b" expected at `", &rest[..length.min(10)], more].concat())
            }
        }
    }

    fn binding_power(&self) -> Option<u8> {
        use Binary::*;
        let Token::Infix(step) = &self.token else { return None };
        let (own, in_c) = match step {
            Step::Or => (1, 1),
            Step::Differs => (1, 2),
            Step::And => (2, 3),
            Step::Binary(Equal | NotEqual) => (3, 7),
            Step::Binary(Less | LessOrEqual | Greater | GreaterOrEqual) => (4, 8),
            Step::Binary(Add | Subtract) => (5, 10),
            Step::Binary(Multiply | Divide | Remainder) => (6, 11),
            Step::Binary(Power) => (7, 12),
            Step::Binary(BitOr) => (8, 4),
            Step::Binary(BitXor) => (9, 5),
            Step::Binary(BitAnd) => (10, 6),
            _ => (11, 9),
        };
        Some(if self.rules.c_precedences { in_c } else { own })
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        self.depth_left = self.depth_left.checked_sub(1).ok_or(Fault::TooDeep)?;
        parse(self)?;
        self.depth_left += 1;
        Ok(())
    }

    fn accept(&mut self, mark: u8) -> Parsed<bool> {
        if self.token == Token::Mark(mark) { self.advance().map(|()| true) } else { Ok(false) }
    }

    fn expect(&mut self, mark: u8) -> Parsed {
        match self.token {
            Token::Operand(_) | Token::Name(_) => Err(self.expected("operator")),
            _ => self.accept(mark)?.then_some(()).ok_or_else(|| bad(format!("'{}' expected", char::from(mark)))),
        }
    }

    fn sequence(&mut self) -> Parsed {
        self.assignment()?;
        while self.accept(b',')? {
            self.steps.push(Step::Discard);
            self.assignment()?;
        }
        Ok(())
    }

    fn assignment(&mut self) -> Parsed {
        let first = self.steps.len();
        self.choice()?;
        let Token::Assign(operator) = self.token.clone() else { return Ok(()) };
        let target = self.steps.pop().filter(|_| self.steps[first..].iter().all(|step| matches!(step, Step::Radix(_))));
        let Some(Step::Load(place)) = target else { return Err(bad("lvalue required")) };
        self.steps.extend(operator.is_some().then(|| Step::Open(place.clone())));
        let is_plain = operator.is_none();
        self.right_operand(operator, |parser| parser.nested(Self::assignment))?;
        self.steps.push(if is_plain { Step::Store(place) } else { Step::Update(place) });
        Ok(())
    }

    /// Passes the operator, and adds its steps around those of the operand.
    fn right_operand(&mut self, operator: Option<Step>, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        let is_logical = matches!(operator, Some(Step::And | Step::Or));
        self.steps.extend(operator.clone().filter(|_| is_logical));
        self.advance()?;
        parse(self)?;
        self.steps.extend(if is_logical { Some(Step::EndLogical) } else { operator });
        Ok(())
    }

    fn choice(&mut self) -> Parsed {
        self.binary(0)?;
        if self.accept(b'?')? {
            self.steps.push(Step::Then);
            self.nested(Self::sequence)?;
            self.expect(b':')?;
            self.steps.push(Step::Else);
            self.nested(Self::choice)?;
            self.steps.push(Step::EndChoice);
        }
        Ok(())
    }

    fn binary(&mut self, weakest: u8) -> Parsed {
        self.unary()?;
        while let (Some(power), Token::Infix(step)) =
            (self.binding_power().filter(|&power| power >= weakest), &self.token)
        {
            let tighter = power + u8::from(*step != Step::Binary(Binary::Power));
            self.right_operand(Some(step.clone()), |parser| parser.nested(|parser| parser.binary(tighter)))?;
        }
        Ok(())
    }

    fn unary(&mut self) -> Parsed {
        let operator = match self.token {
            Token::Mark(b'!') => Some(Unary::Not),
            Token::Mark(b'~') => Some(Unary::Complement),
            Token::Infix(Step::Binary(Binary::Subtract)) => Some(Unary::Negate),
            Token::Infix(Step::Binary(Binary::Add)) => None,
            _ => return self.operand(),
        };
        self.right_operand(operator.map(Step::Unary), |parser| parser.nested(Self::unary))
    }

    fn operand(&mut self) -> Parsed {
        let token = self.token.clone();
        if !matches!(token, Token::Operand(_) | Token::Name(_) | Token::Change(_) | Token::Mark(b'(')) {
            return Err(self.expected("operand"));
        }
        let is_call = self.text.get(self.next) == Some(&b'(');
        self.advance()?;
        match (token, self.token.clone()) {
            (Token::Operand(step), _) => self.steps.push(step),
            (Token::Name(Place { name, subscript: None }), _) if is_call => self.nested(|parser| parser.call(name))?,
            (Token::Name(place), Token::Change(by)) => self.change(place, by, true)?,
            (Token::Name(place), _) => self.steps.push(Step::Load(place)),
            (Token::Change(by), Token::Name(place)) => self.change(place, by, false)?,
            (Token::Change(_), _) => return Err(bad("lvalue required")),
            _ => {
                self.nested(Self::sequence)?;
                self.expect(b')')?;
            }
        }
        if matches!(self.token, Token::Change(_)) { Err(bad("lvalue required")) } else { Ok(()) }
    }

    fn change(&mut self, place: Place, by: i8, postfix: bool) -> Parsed {
        self.steps.push(Step::Increment { place, by, postfix });
        self.advance()
    }

    fn call(&mut self, name: Range<usize>) -> Parsed {
        self.advance()?;
        let mut count = 0;
        while self.token != Token::Mark(b')') && (count == 0 || self.accept(b',')?) {
            self.assignment()?;
            count += 1;
        }
        self.steps.push(Step::Call { name, count });
        self.expect(b')')
    }

    fn scan(&self, from: usize, accepts: impl Fn(u8) -> bool) -> usize {
        from + self.text[from..].iter().take_while(|&&byte| accepts(byte)).count()
    }

    fn advance(&mut self) -> Parsed {
        loop {
            self.start = self.scan(self.next, |byte| matches!(byte, b' ' | b'\t' | b'\n' | b'"'));
            let at = self.start;
            (self.token, self.next) = match self.text[at..] {
                [] => (Token::End, at),
                [b'[', b'#', ..] => {
                    self.next = self.radix(at + 2)?;
                    continue;
                }
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(at)?,
                [b'#', b'#' | b'\\', ..] => self.character(at + 2)?,
                [b'#', ..] => match self.place(at + 1)? {
                    (place, end) if !place.name.is_empty() => (Token::Operand(Step::Code(place)), end),
                    _ => return Err(bad("illegal character: #")),
                },
                [first, ..] if first.is_ascii_alphabetic() || first == b'_' => {
                    let (place, end) = self.place(at)?;
                    let constant = match &self.text[at..end] {
                        name if name.eq_ignore_ascii_case(b"inf") => Some(f64::INFINITY),
                        name => name.eq_ignore_ascii_case(b"nan").then_some(f64::NAN),
                    };
                    (constant.map_or(Token::Name(place), |value| Token::Operand(Step::Float(value))), end)
                }
                [first, ..] => {
                    let found = operator(&self.text[at..])
                        .ok_or_else(|| bad([b"illegal character: ", &[first][..]].concat()))?;
                    (found.0, at + found.1)
                }
            };
            return Ok(());
        }
    }

    fn place(&self, at: usize) -> Parsed<(Place, usize)> {
        let end = self.scan(at, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if self.text.get(end) != Some(&b'[') {
            return Ok((Place { name: at..end, subscript: None }, end));
        }
        let (mut depth, mut is_escaped) = (0, false);
        let length = self.text[end..].iter().position(|&byte| {
            if !std::mem::take(&mut is_escaped) {
                depth += i64::from(byte == b'[') - i64::from(byte == b']');
                is_escaped = byte == b'\\';
            }
            depth == 0
        });
        let close = end + length.ok_or_else(|| Fault::Syntax(b"invalid subscript".to_vec()))?;
        Ok((Place { name: at..end, subscript: Some(end + 1..close) }, close + 1))
    }

    /// What follows `##`.
    fn character(&self, at: usize) -> Parsed<(Token, usize)> {
        let (code, length) = match self.text[at..] {
            [] => return Err(bad("character missing after ##")),
            [b'^', b'?', ..] => (127, 2),
            [b'^', letter, ..] => (u32::from(letter & 0x1f), 2),
            [b'\\', b'C', b'-', letter, ..] => (u32::from(letter & 0x1f), 4),
            [b'\\', b'M', b'-', letter, ..] => (u32::from(letter | 0x80), 4),
            [b'\\', letter, ..] => match b"abtnvfr".iter().position(|&known| known == letter) {
                Some(index) => (index as u32 + 7, 2),
                None => (if letter == b'e' { 27 } else { letter.into() }, 2),
            },
            [first, ..] => {
                let valid = self.text[at..].utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
                valid.map_or((first.into(), 1), |character| (character.into(), character.len_utf8()))
            }
        };
        Ok((Token::Operand(Step::Integer(code.into())), at + length))
    }

    fn digits(&self, at: usize, base: u32) -> (i64, usize) {
        let end = self.scan(at, |byte| byte == b'_' || char::from(byte).is_digit(base));
        let digits = self.text[at..end].iter().filter_map(|&byte| char::from(byte).to_digit(base));
        (digits.fold(0, |value: i64, digit| value.wrapping_mul(base.into()).wrapping_add(digit.into())), end)
    }

    fn radix(&mut self, at: usize) -> Parsed<usize> {
        let has_prefix = self.text.get(at) != Some(&b'#');
        let start = at + usize::from(!has_prefix);
        let number = |from: usize| {
            let end = self.scan(from, |byte| byte.is_ascii_digit());
            (str::from_utf8(&self.text[from..end]).ok().and_then(|digits| digits.parse::<i64>().ok()), end)
        };
        let (base, middle) = number(start);
        let (group, end) = match self.text.get(middle) {
            Some(b'_') => (number(middle + 1).0.unwrap_or(3), number(middle + 1).1),
            _ => (0, middle),
        };
        if end == start || self.text.get(end) != Some(&b']') {
            return Err(Fault::Syntax(b"bad output format specification".to_vec()));
        }
        let (base, group) = (checked_base(base.unwrap_or(10))? as u8, u8::try_from(group).unwrap_or(u8::MAX));
        self.steps.push(Step::Radix(Radix { base, has_prefix, group }));
        Ok(end + 1)
    }

    fn number(&self, at: usize) -> Parsed<(Token, usize)> {
        let integer = |(value, end)| Ok((Token::Operand(Step::Integer(value)), end));
        let (value, mut end) = self.digits(at, 10);
        match (&self.text[at..end], self.text.get(end)) {
            (b"0", Some(b'x' | b'X')) => return integer(self.digits(end + 1, 16)),
            (b"0", Some(b'b' | b'B')) => return integer(self.digits(end + 1, 2)),
            (_, Some(b'#')) => return integer(self.digits(end + 1, checked_base(value)?)),
            (_, Some(b'.' | b'e' | b'E')) => {}
            ([_], _) if self.holes.binary_search(&at).is_ok() => return Ok((Token::Operand(Step::Hole(at)), end)),
            ([b'0', ..], _) if self.rules.octal_zeroes => return integer(self.digits(at, 8)),
            _ => return integer((value, end)),
        }
        if self.text[end] == b'.' {
            end = self.digits(end + 1, 10).1;
        }
        let exponent = match self.text[end..] {
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 2,
            [b'e' | b'E', b'0'..=b'9', ..] => 1,
            _ => 0,
        };
        end = self.digits(end + exponent, 10).1;
        let spelled: String =
            self.text[at..end].iter().filter(|&&byte| byte != b'_').map(|&byte| char::from(byte)).collect();
        let value = spelled.parse().ok().filter(|_| self.text.get(end) != Some(&b'.'));
        let value = value.ok_or_else(|| Fault::Syntax(b"bad floating point constant".to_vec()))?;
        Ok((Token::Operand(Step::Float(value)), end))
    }
}

fn checked_base(base: i64) -> Parsed<u32> {
    let fault = || Fault::Syntax(format!("invalid base (must be 2 to 36 inclusive): {base}").into());
    (2..=36).contains(&base).then_some(base as u32).ok_or_else(fault)
}

/// The token that `text` starts with, and its length.
fn operator(text: &[u8]) -> Option<(Token, usize)> {
    use crate::arithmetic::{Token as Shared, operator_at};
    let (step, length) = match (text, operator_at(text, 0)?) {
        ([b'+', b'+', ..], _) => return Some((Token::Change(1), 2)),
        ([b'-', b'-', ..], _) => return Some((Token::Change(-1), 2)),
        ([b'^', b'^', ..], _) => (Step::Differs, 2),
        (_, (Shared::And, length)) => (Step::And, length),
        (_, (Shared::Or, length)) => (Step::Or, length),
        (_, (Shared::Binary(Binary::Power), length)) => (Step::Binary(Binary::Power), length),
        (_, (Shared::Binary(binary), length)) => return Some((Token::Infix(Step::Binary(binary)), length)),
        (_, (Shared::Assign(binary), length)) => return Some((Token::Assign(binary.map(Step::Binary)), length)),
        _ => return Some((Token::Mark(text[0]), 1)),
    };
    Some(match text.get(length) {
        Some(b'=') => (Token::Assign(Some(step)), length + 1),
        _ => (Token::Infix(step), length),
    })
}
