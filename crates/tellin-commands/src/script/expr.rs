use crate::frame::*;
use num_bigint::{BigInt, Sign};
use std::borrow::Cow;
use std::cmp::Ordering;
use tellin_text::characters;
use tellin_text::regex::{self, Captures, Extent, Regex};

pub const EXPR: Command = Command {
    declaration: Declaration::new("expr", "Print the value of EXPRESSION, whose every token is an argument.")
        .usage(&["EXPRESSION"])
        .notes(
            "From the loosest to the tightest: A | B; A & B; < <= = == != >= >; + -; * / %; TEXT : REGEX;\n\
             match TEXT REGEX, substr TEXT START LENGTH, index TEXT CHARACTERS, length TEXT, + TOKEN; ( A ).\n\
             The status is 1 if the value is empty or 0, and 2 if the expression is wrong.",
        )
        .examples(&[example(r"expr 2 + 3 \* 4", "14\n"), example(r"expr v1.2 : 'v\(.*\)'", "1.2\n")])
        .statuses(2, 2),
    main,
};

/// The most digits in a number. One product cannot be interrupted.
const MAX_DIGITS: usize = 128 << 10;

/// The binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 6] =
    [&["|"], &["&"], &["<", "<=", "=", "==", "!=", ">=", ">"], &["+", "-"], &["*", "/", "%"], &[":"]];

type Value<'a> = Cow<'a, [u8]>;

fn digits(value: &[u8]) -> Option<&[u8]> {
    Some(value.strip_prefix(b"-").unwrap_or(value))
        .filter(|digits| !digits.is_empty() && digits.iter().all(u8::is_ascii_digit))
}

fn is_null(value: &[u8]) -> bool {
    value.is_empty() || digits(value).is_some_and(|digits| digits.iter().all(|&digit| digit == b'0'))
}

fn number(value: impl ToString) -> Value<'static> {
    Cow::Owned(value.to_string().into_bytes())
}

struct Evaluator<'a, 'r> {
    run: &'r Run<'a>,
    rest: &'a [&'a [u8]],
    previous: &'a [u8],
}

impl<'a> Evaluator<'a, '_> {
    fn accept(&mut self, token: &str) -> bool {
        self.rest.first() == Some(&token.as_bytes()) && self.token().is_ok()
    }

    fn token(&mut self) -> Result<&'a [u8]> {
        let missing =
            || Error::message(format!("syntax error: missing argument after {}", self.run.quote(self.previous)));
        self.previous = self.rest.split_off_first().ok_or_else(missing)?;
        Ok(self.previous)
    }

    fn integer(&self, value: &[u8]) -> Result<Option<BigInt>> {
        let Some(digits) = digits(value) else { return Ok(None) };
        if digits.len() > MAX_DIGITS {
            return Err(Error::unsupported(format!("numbers of more than {MAX_DIGITS} digits")));
        }
        self.run.process.tick(1 + (digits.len() / 32).pow(2))?;
        Ok(BigInt::parse_bytes(value, 10))
    }

    /// What is not `live` is parsed, but cannot fail as it is computed.
    fn binary(&mut self, level: usize, live: bool) -> Result<Value<'a>> {
        let Some(operators) = LEVELS.get(level) else { return self.operand(live) };
        let mut left = self.binary(level + 1, live)?;
        while let Some(&operator) = operators.iter().find(|operator| self.accept(operator)) {
            let decided = operator == "|" && !is_null(&left) || operator == "&" && is_null(&left);
            let right = self.binary(level + 1, live && !decided)?;
            left = match operator {
                "|" if decided => left,
                "|" | "&" if decided || is_null(&right) => number(0),
                "|" => right,
                _ if operator == "&" || !live => left,
                ":" => self.matched(&left, &right)?,
                "+" | "-" | "*" | "/" | "%" => self.arithmetic(&left, operator, &right)?,
                _ => {
                    let numbers = self.integer(&left)?.zip(self.integer(&right)?);
                    let mark = match numbers.map_or_else(|| left.cmp(&right), |(left, right)| left.cmp(&right)) {
                        Ordering::Less => operator.starts_with(['<', '!']),
                        Ordering::Equal => operator.ends_with('=') && operator != "!=",
                        Ordering::Greater => operator.starts_with(['>', '!']),
                    };
                    number(u8::from(mark))
                }
            };
        }
        Ok(left)
    }

    fn arithmetic(&self, left: &[u8], operator: &str, right: &[u8]) -> Result<Value<'a>> {
        let numbers = self.integer(left)?.zip(self.integer(right)?);
        let (left, right) = numbers.ok_or_else(|| Error::message("non-integer argument"))?;
        Ok(number(match operator {
            "+" => left + right,
            "-" => left - right,
            "*" => left * right,
            _ if right.sign() == Sign::NoSign => return Err(Error::message("division by zero")),
            "/" => left / right,
            _ => left % right,
        }))
    }

    fn matched(&self, text: &[u8], pattern: &[u8]) -> Result<Value<'a>> {
        let options = regex::Options { utf8: self.run.utf8, extent: Extent::Start, ..Default::default() };
        let (regex, mut captures) = (Regex::new(pattern, options)?, Captures::default());
        let found = regex.captures_at(text, 0, &mut captures, &self.run.fuel())?;
        let part = &text[captures.get(regex.group_count().min(1)).filter(|_| found).unwrap_or_default()];
        Ok(if regex.group_count() > 0 {
            Cow::Owned(part.to_vec())
        } else {
            number(characters::count(part, self.run.utf8))
        })
    }

    fn operand(&mut self, live: bool) -> Result<Value<'a>> {
        self.run.process.check_stack()?;
        let utf8 = self.run.utf8;
        Ok(match self.token()? {
            b"+" => Cow::Borrowed(self.token()?),
            b"length" => number(characters::count(&self.operand(live)?, utf8)),
            b"match" => {
                let (text, pattern) = (self.operand(live)?, self.operand(live)?);
                if live { self.matched(&text, &pattern)? } else { text }
            }
            b"index" => {
                let (text, wanted) = (self.operand(live)?, self.operand(live)?);
                self.run.process.tick((text.len() + wanted.len()) / 8)?;
                let wanted: std::collections::BTreeSet<_> = characters::iterate(&wanted, utf8).collect();
                number(characters::iterate(&text, utf8).position(|it| wanted.contains(it)).map_or(0, |index| index + 1))
            }
            b"substr" => {
                let (text, start, length) = (self.operand(live)?, self.operand(live)?, self.operand(live)?);
                let count = |value: &[u8]| {
                    let (count, length) = tellin_text::leading_digits(value, 10, usize::MAX);
                    if length == value.len() { usize::try_from(count).unwrap_or(usize::MAX) } else { 0 }
                };
                let rest = &text[characters::offset(&text, count(&start).wrapping_sub(1), utf8)..];
                Cow::Owned(rest[..characters::offset(rest, count(&length), utf8)].to_vec())
            }
            b"(" => {
                let value = self.binary(0, live)?;
                if !self.accept(")") {
                    let (place, token) =
                        self.rest.first().map_or(("after", self.previous), |next| ("instead of", next));
                    return Err(Error::message(format!(
                        "syntax error: expecting ')' {place} {}",
                        self.run.quote(token)
                    )));
                }
                value
            }
            b")" => return Err(Error::message("syntax error: unexpected ')'")),
            token => Cow::Borrowed(token),
        })
    }
}

fn main(run: &mut Run) -> Result {
    run.answer_lone_option()?;
    let rest = run.arguments.strip_prefix(&[&b"--"[..]]).unwrap_or(run.arguments);
    run.expect_operands(rest, 1, usize::MAX)?;
    let mut evaluator = Evaluator { run, rest, previous: b"" };
    let value = evaluator.binary(0, true)?;
    if let Some(extra) = evaluator.rest.first() {
        return Err(Error::message(format!("syntax error: unexpected argument {}", run.quote(extra))));
    }
    run.status = u8::from(is_null(&value));
    Ok(run.output.line(&value, b'\n')?)
}
