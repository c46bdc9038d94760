//! The builtin functions: their arguments, and those that take a line or two.

use smallvec::SmallVec;
use tellin_kernel::memory::{Buffer, Text};
use tellin_text::characters::Case;
use tellin_text::time::{self, Fields, Flavour, Zone};
use tellin_text::{leading_digits, skip_space};

use super::array::Array;
use super::code::{Builtin, Special};
use super::machine::Machine;
use super::splitter::Splitter;
use super::streams::End;
use super::value::{Value, number_in_any_base};
use crate::frame::{Error, Result, SECOND};

fn array(argument: Option<&Value>) -> Option<&Array> {
    if let Some(Value::Array(array)) = argument { Some(array) } else { None }
}

impl Machine<'_, '_> {
    pub fn builtin(&mut self, builtin: Builtin, count: usize) -> Result<Value> {
        use Builtin::*;
        let start = self.stack.len() - count;
        let arguments: SmallVec<[Value; 4]> = self.stack.drain_from(start).collect();
        let first = self.settled(arguments.first().cloned().unwrap_or_default());
        let number = |index: usize| arguments.get(index).map(Value::number);
        Ok(match builtin {
            Length if let Value::Array(array) = &first => Value::count(array.len()),
            Length => {
                let text = if count == 0 { self.whole_record()?.clone() } else { self.text(&first)? };
                Value::count(self.length(&text)?)
            }
            Substring => Value::String(self.substring(&self.text(&first)?, arguments[1].number(), number(2))?),
            Index => Value::count(self.index(self.text(&first)?, self.text(&arguments[1])?)?),
            Split | PatternSplit => {
                let default = if builtin == Split { Special::FieldSeparator } else { Special::FieldPattern };
                let given = arguments.get(2).unwrap_or(self.special(default)).clone();
                let splitter = if builtin == Split {
                    self.splitter(&given, false)?
                } else {
                    Splitter::Content(self.pattern(&given)?)
                };
                let fields = array(arguments.get(1)).cloned().unwrap_or_default();
                Value::count(self.split(&self.text(&first)?, &splitter, &fields, array(arguments.get(3)))?)
            }
            Match => {
                let pattern = self.pattern(&arguments[1])?;
                Value::count(self.find(&self.text(&first)?, &pattern, array(arguments.get(2)))?)
            }
            Replace => {
                let subject = arguments.get(3).cloned().map_or_else(|| self.field(0), Ok)?;
                let (pattern, how) = (self.pattern(&first)?, self.text(&arguments[2])?);
                let only = (!matches!(how.first(), Some(b'g' | b'G'))).then(|| arguments[2].number() as usize);
                if only == Some(0) {
                    self.warn([b"gensub: third argument `", &*how, b"' treated as 1"].concat());
                }
                Value::String(
                    self.replace(
                        &self.text(&subject)?,
                        &pattern,
                        &self.text(&arguments[1])?,
                        only.map(|only| only.max(1)),
                        true,
                    )?
                    .1,
                )
            }
            Format => {
                let mut text = std::mem::take(&mut self.scratch);
                self.format(&self.text(&first)?, &arguments[1..], &mut text)?;
                let value = Value::String(Text::new(&text));
                self.keep_scratch(text);
                value
            }
            Lower | Upper => Value::String(
                self.in_case(&self.text(&first)?, if builtin == Lower { Case::Lower } else { Case::Upper })?,
            ),
            IsArray => matches!(first, Value::Array(_)).into(),
            TypeOf => match first {
                Value::Array(_) => "array",
                Value::Regex(_) => "regexp",
                Value::Number(_) => "number",
                Value::Input(_) if first.numeric().is_some() => "strnum",
                Value::String(_) | Value::Input(_) => "string",
                Value::Unset | Value::Reference(_) => "untyped",
            }
            .into(),
            SortValues | SortKeys => {
                let source = array(Some(&first)).cloned().unwrap_or_default();
                Value::count(self.sort(
                    &source,
                    array(arguments.get(1)).unwrap_or(&source),
                    arguments.get(2).cloned(),
                    builtin == SortKeys,
                )?)
            }
            FormatTime => self.format_time(&arguments)?,
            _ => Value::Number(self.numeric_builtin(builtin, &first, &arguments)?),
        })
    }

    fn numeric_builtin(&mut self, builtin: Builtin, first: &Value, arguments: &[Value]) -> Result<f64> {
        use Builtin::*;
        let (number, process) = (first.number(), self.run.process);
        Ok(match builtin {
            Logarithm | SquareRoot if number < 0.0 => {
                let name = builtin.name();
                self.warn(
                    [format!("{name}: received negative argument ").as_bytes(), &self.text(&Value::Number(number))?]
                        .concat(),
                );
                -f64::NAN
            }
            Sine => number.sin(),
            Cosine => number.cos(),
            Arctangent => number.atan2(arguments[1].number()),
            Exponential => number.exp(),
            Logarithm => number.ln(),
            SquareRoot => number.sqrt(),
            Integer => number.trunc(),
            ToNumber if let Value::String(text) | Value::Input(text) = first => {
                // Only the very first bytes can name a base.
                if text.starts_with(b"0") { number_in_any_base(text).0 } else { number }
            }
            Random => self.random.1.f64(),
            Seed => {
                let seed = if arguments.is_empty() { process.now().div_euclid(SECOND) as f64 } else { number.trunc() };
                std::mem::replace(&mut self.random, (seed, fastrand::Rng::with_seed(seed as i64 as u64))).0
            }
            And | Or | Xor | Complement | ShiftLeft | ShiftRight => bits(builtin, arguments)?,
            Now => process.now().div_euclid(SECOND) as f64,
            MakeTime => make_time(&self.text(first)?, &self.zone(arguments.get(1))?).unwrap_or(-1) as f64,
            System => self.system(&self.text(first)?)?,
            Close => {
                let end = match arguments.get(1).map(|end| self.text(end)).transpose()? {
                    None => None,
                    Some(end) if end.eq_ignore_ascii_case(b"to") => Some(End::To),
                    Some(end) if end.eq_ignore_ascii_case(b"from") => Some(End::From),
                    Some(_) => return Err(Error::message("close: second argument must be `to' or `from'")),
                };
                self.close(&self.text(first)?, end)?
            }
            Flush => match self.text(first)? {
                name if name.is_empty() => self.flush_all().map(|()| 0.0)?,
                name if self.flush(&name)? => 0.0,
                name => {
                    self.warn([b"fflush: `", &*name, b"' is not an open file, pipe or co-process"].concat());
                    -1.0
                }
            },
            _ => number,
        })
    }

    /// A change to `ENVIRON["TZ"]` counts.
    fn zone(&self, in_utc: Option<&Value>) -> Result<Zone> {
        let name = self.special_element(Special::Environment, "TZ").filter(|_| !in_utc.is_some_and(Value::is_true));
        Ok(name.map(|name| self.text(&name)).transpose()?.map_or(Zone::UTC, |name| Zone::new(&name)))
    }

    fn format_time(&self, arguments: &[Value]) -> Result<Value> {
        let format = arguments.first().cloned().or_else(|| self.special_element(Special::ProcessInfo, "strftime"));
        let moment = arguments
            .get(1)
            .map_or_else(|| self.run.process.now(), |seconds| i128::from(seconds.number() as i64) * SECOND);
        let (format, zone) = (self.text(&format.unwrap_or_default())?, self.zone(arguments.get(2))?);
        let mut text = Buffer::new();
        // A time beyond the calendar gives nothing, as it does in gawk.
        if !zone.has_c_year(moment.div_euclid(SECOND))
            || time::format(&format, moment, &zone, Flavour::C, &mut text).is_err()
        {
            text.clear();
        }
        self.run.process.tick(16 + text.len() / 16)?;
        Ok(Value::String(Text::new(&text)))
    }
}

fn bits(builtin: Builtin, arguments: &[Value]) -> Result<f64> {
    if arguments.iter().any(|argument| argument.number() < 0.0) {
        return Err(Error::message(format!("{}: negative values are not allowed", builtin.name())));
    }
    let shift = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
    let combined = arguments.iter().map(|argument| argument.number() as u64).reduce(|left, right| match builtin {
        Builtin::And => left & right,
        Builtin::Or => left | right,
        Builtin::ShiftLeft => left.unbounded_shl(shift(right)),
        Builtin::ShiftRight => left.unbounded_shr(shift(right)),
        _ => left ^ right,
    });
    let result = combined.map_or(0, |result| if builtin == Builtin::Complement { !result } else { result });
    // gawk drops the high bits that a double could not hold together with the low ones.
    let kept = (f64::MANTISSA_DIGITS + result.trailing_zeros()).min(u64::BITS);
    Ok((result & u64::MAX >> (u64::BITS - kept)) as f64)
}

/// `YYYY MM DD HH MM SS [DST]`, in which each number may run over into the one before.
fn make_time(mut text: &[u8], zone: &Zone) -> Option<i128> {
    let mut number = || {
        let signed = skip_space(text);
        let digits = signed.strip_prefix(b"-").or(signed.strip_prefix(b"+")).unwrap_or(signed);
        let (size, length @ 1..) = leading_digits(digits, 10, usize::MAX) else { return None };
        text = &digits[length..];
        Some(i128::from(i32::try_from(size).ok()?) * if signed[0] == b'-' { -1 } else { 1 })
    };
    let fields = Fields {
        year: number()?,
        month: number()?,
        day: number()?,
        hour: number()?,
        minute: number()?,
        second: number()?,
    };
    Some(zone.instant(fields, number().filter(|summer| *summer >= 0).map(|summer| summer > 0)))
}
