//! The value of an expression for one record. Null equals only null, fails every other test, and spreads through
//! arithmetic and functions. Any other mix of types is an error.

use super::super::datum::{Datum, is_number, is_whole, read_date};
use super::{Expression, Function, Id, Node};
use crate::frame::*;
use bstr::ByteSlice;
use std::borrow::Cow;
use std::cmp::Ordering;
use tellin_jq::records::{Raw, Record, excerpt};
use tellin_kernel::Timestamp;
use tellin_kernel::memory::{Buffer, Charge};

/// From here on a double no longer holds every whole number.
const FIRST_INEXACT: f64 = (1u64 << 53) as f64;

/// A value, with the node that gave it.
type Operand<'v> = (Id, Datum<'v>);

impl Expression<'_> {
    #[inline]
    pub fn holds(&self, record: Record) -> Result<bool> {
        self.process.tick(self.nodes.len())?;
        self.truth(self.nodes.len() - 1, record)
    }

    pub fn write(&self, record: Record, output: &mut Buffer) -> Result {
        self.process.tick(self.nodes.len())?;
        self.evaluate(self.nodes.len() - 1, record)?.write(output)
    }

    #[cold]
    fn show(&self, (id, value): &Operand) -> String {
        let source = excerpt(self.source[self.nodes[*id].1.clone()].as_bytes());
        match self.nodes[*id].0 {
            Node::Literal(_) => format!("{source} ({})", value.kind()),
            _ => format!("{source} ({})", value.describe()),
        }
    }

    #[cold]
    fn unlike(&self, verb: &str, left: &Operand, right: &Operand) -> Error {
        Error::message(format!("cannot {verb} {} with {}", self.show(left), self.show(right)))
    }

    #[cold]
    fn unfit(&self, operand: &Operand, wanted: &str) -> Error {
        Error::message(format!("{} is not {wanted}", self.show(operand)))
    }

    #[inline]
    fn truth(&self, id: Id, record: Record) -> Result<bool> {
        match self.operand(id, record)? {
            (_, Datum::Boolean(truth)) => Ok(truth),
            (_, Datum::Null) => Ok(false),
            other => Err(self.unfit(&other, "true or false; put the whole condition in single quotes")),
        }
    }

    #[inline]
    fn operand<'v>(&'v self, id: Id, record: Record<'v>) -> Result<Operand<'v>> {
        Ok(match &self.nodes[id].0 {
            Node::Literal(datum) => (id, datum.view()),
            Node::Field(field) => (id, field.of(record).into()),
            _ => (id, self.evaluate(id, record)?),
        })
    }

    fn evaluate<'v>(&'v self, id: Id, record: Record<'v>) -> Result<Datum<'v>> {
        self.process.check_stack()?;
        let operand = |id: &Id| self.operand(*id, record);
        Ok(Datum::Boolean(match &self.nodes[id].0 {
            Node::Literal(_) | Node::Field(_) => return Ok(operand(&id)?.1),
            Node::Not(inner) => !self.truth(*inner, record)?,
            Node::Logic(settling, left, _) if self.truth(*left, record)? == *settling => *settling,
            Node::Logic(_, _, right) => self.truth(*right, record)?,
            Node::Equal(wanted, left, right) => self.equal(&operand(left)?, &operand(right)?)? == *wanted,
            Node::Order(test, left, right) => self.order(&operand(left)?, &operand(right)?)?.is_some_and(test),
            Node::Match(wanted, subject, regex) => {
                let (subject, fuel) = (operand(subject)?, |units| self.process.tick(units).is_ok());
                let search = |text: &[u8]| regex.search(text.len(), |regex| regex.is_match(text, &fuel));
                self.text(&subject)?.map_or(Ok(false), search)? == *wanted
            }
            Node::Among(subject, items) => self.is_among(&operand(subject)?, items.iter().map(operand))?,
            Node::Contains(whole, part) => match (operand(whole)?, operand(part)?) {
                ((id, Datum::Container(list)), part) if list.is_list() => {
                    self.is_among(&part, list.items().map(|item| Ok((id, item.into()))))?
                }
                (whole, part) => {
                    self.text(&whole)?.zip(self.text(&part)?).is_some_and(|(whole, part)| whole.contains_str(part))
                }
            },
            Node::Affix(test, whole, part) => self
                .text(&operand(whole)?)?
                .zip(self.text(&operand(part)?)?)
                .is_some_and(|(whole, part)| test(whole, part)),
            Node::Otherwise(first, second) => {
                let first = operand(first)?.1;
                return if first.is_null() { Ok(operand(second)?.1) } else { Ok(first) };
            }
            Node::Arithmetic(operator, left, right) => return self.compute(*operator, operand(left)?, operand(right)?),
            Node::Call(function, argument) => return self.call(*function, operand(argument)?),
        }))
    }

    /// `None` for null.
    fn text<'o>(&self, operand: &'o Operand) -> Result<Option<&'o [u8]>> {
        match &operand.1 {
            Datum::Text(text) => self.process.tick(text.len() / 64).map(|()| Some(&**text)).map_err(Error::from),
            Datum::Null => Ok(None),
            _ => Err(self.unfit(operand, "a string")),
        }
    }

    fn date(&self, operand: &Operand) -> Result<Timestamp> {
        let date = match &operand.1 {
            Datum::Date(date) => Some(*date),
            Datum::Text(text) => read_date(text, &self.zone),
            _ => None,
        };
        date.ok_or_else(|| self.unfit(operand, "a date like 2024-03-01 or 2024-03-01T12:00:00Z"))
    }

    fn number(&self, operand: &Operand) -> Result<f64> {
        match operand.1 {
            Datum::Number(number, digits) if number.abs() >= FIRST_INEXACT && is_whole(digits) => {
                Err(self.unfit(operand, "small enough for exact arithmetic"))
            }
            Datum::Number(number, _) => Ok(number),
            _ => Err(self.unfit(operand, "a number")),
        }
    }

    /// `None` if either is null.
    #[inline]
    fn order(&self, left: &Operand, right: &Operand) -> Result<Option<Ordering>> {
        match (left.1.order(&right.1, self.process), &left.1, &right.1) {
            (Some(order), ..) => Ok(Some(order)),
            (_, Datum::Null, _) | (_, _, Datum::Null) => Ok(None),
            (_, Datum::Date(_), Datum::Text(_)) | (_, Datum::Text(_), Datum::Date(_)) => {
                Ok(Some(self.date(left)?.cmp(&self.date(right)?)))
            }
            _ => Err(self.unlike("compare", left, right)),
        }
    }

    #[inline]
    fn equal(&self, left: &Operand, right: &Operand) -> Result<bool> {
        match (&left.1, &right.1) {
            (Datum::Null, Datum::Null) => Ok(true),
            (Datum::Container(one), Datum::Container(other)) if one.kind() == other.kind() => {
                let parse = |raw: &Raw| tellin_jq::json::parse(raw.0, self.process);
                Ok(tellin_jq::value::equal(&parse(one)?, &parse(other)?, self.process)?)
            }
            _ => Ok(self.order(left, right)? == Some(Ordering::Equal)),
        }
    }

    fn is_among<'v>(&self, subject: &Operand, items: impl Iterator<Item = Result<Operand<'v>>>) -> Result<bool> {
        for item in items {
            self.process.tick(1)?;
            if self.equal(subject, &item?)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn compute<'v>(&self, operator: u8, left: Operand, right: Operand) -> Result<Datum<'v>> {
        let shift = |date: &Operand, seconds: f64| {
            let shifted = self.date(date)?.checked_add((seconds * SECOND as f64).round() as Timestamp);
            let shifted = shifted.filter(|_| seconds.abs() < 1e12);
            shifted.map(Datum::Date).ok_or_else(|| Error::message("the date is out of range"))
        };
        match (operator, &left.1, &right.1) {
            (_, Datum::Null, _) | (_, _, Datum::Null) => Ok(Datum::Null),
            (_, Datum::Number(..), Datum::Number(..)) => match (operator, self.number(&left)?, self.number(&right)?) {
                (b'/' | b'%', _, 0.0) => Err(Error::message(format!("cannot divide by {}", self.show(&right)))),
                (b'+', left, right) => Datum::computed(left + right),
                (b'-', left, right) => Datum::computed(left - right),
                (b'*', left, right) => Datum::computed(left * right),
                (b'/', left, right) => Datum::computed(left / right),
                (_, left, right) => Datum::computed(left % right),
            },
            (b'+', Datum::Text(left), Datum::Text(right)) => {
                self.process.tick((left.len() + right.len()) / 64)?;
                Charge::new(2 * (left.len() + right.len()))?;
                Ok(Datum::Text([&**left, right].concat().into()))
            }
            (b'+' | b'-', Datum::Text(text), Datum::Number(..)) if read_date(text, &self.zone).is_none() => {
                Err(self.unlike("combine", &left, &right))
            }
            (b'+', Datum::Date(_) | Datum::Text(_), Datum::Number(seconds, _)) => shift(&left, *seconds),
            (b'-', Datum::Date(_) | Datum::Text(_), Datum::Number(seconds, _)) => shift(&left, -*seconds),
            (b'+', Datum::Number(seconds, _), Datum::Date(_)) => shift(&right, *seconds),
            (b'-', Datum::Date(_) | Datum::Text(_), Datum::Date(_) | Datum::Text(_)) => {
                Datum::computed((self.date(&left)? - self.date(&right)?) as f64 / SECOND as f64)
            }
            _ => Err(self.unlike("combine", &left, &right)),
        }
    }

    fn call<'v>(&self, function: Function, argument: Operand<'v>) -> Result<Datum<'v>> {
        let change = |change: fn(&str) -> String| {
            let text = self.text(&argument)?.unwrap_or_default();
            Charge::new(text.len() * 2)?;
            Ok(Datum::Text(change(&String::from_utf8_lossy(text)).into_bytes().into()))
        };
        match (function, &argument.1) {
            (_, Datum::Null) | (Function::Text, Datum::Text(_)) | (Function::Number, Datum::Number(..)) => {
                Ok(argument.1)
            }
            (Function::Length, Datum::Text(text)) => Datum::computed(text.chars().count() as f64),
            (Function::Length, Datum::Container(raw)) => {
                Datum::computed((raw.items().count() + raw.members().count()) as f64)
            }
            (Function::Length, _) => Err(self.unfit(&argument, "a string, an array or an object")),
            (Function::Lower, _) => change(str::to_lowercase),
            (Function::Upper, _) => change(str::to_uppercase),
            (Function::Trim, _) => change(|text| text.trim().to_owned()),
            (Function::Number, Datum::Text(Cow::Borrowed(text))) if is_number(text) => Ok(Raw(text).into()),
            (Function::Number, value) => {
                let text = if let Datum::Text(text) = value { str::from_utf8(text).ok() } else { None };
                let number = text.and_then(|text| text.trim().parse::<f64>().ok());
                let number = number.filter(|number| number.abs() < FIRST_INEXACT);
                Datum::computed(number.ok_or_else(|| self.unfit(&argument, "a number"))?)
            }
            (Function::Text, value) => {
                let mut json = Buffer::new();
                value.write(&mut json)?;
                Ok(Datum::Text(Raw(&json).text().into_owned().into()))
            }
            (Function::Date, _) => self.date(&argument).map(Datum::Date),
            (Function::Round, _) => Datum::computed(self.number(&argument)?.round() + 0.0),
            (Function::Abs, _) => Datum::computed(self.number(&argument)?.abs()),
        }
    }
}
