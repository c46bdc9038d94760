//! Dates as people write them, read as GNU's `date -d` reads them, and the stamps of `touch -t`.
//!
//! The `parse_datetime` crate is not used: GNU's answers hang on quirks of its grammar, as in `12:00 +1 day`.

use super::Zone;
use super::calendar::Fields;
use super::words::{Number, SECOND, Token, Unit, tokens};
use crate::{leading_digits, skip_space};

/// The items of a phrase. Each but the relative ones may be given once.
#[derive(Default)]
struct Phrase {
    /// Month and day.
    date: Option<(i128, i128)>,
    year: Option<Number>,
    /// Hour, minute and nanoseconds.
    time: Option<(i128, i128, i128)>,
    /// Which one, as in `last`, and the day.
    weekday: Option<(i128, i128)>,
    zone: Option<Clock>,
    is_relative: bool,
    months: i128,
    days: i128,
    nanoseconds: i128,
}

#[derive(Clone, Copy)]
enum Clock {
    MinutesEast(i128),
    Local { summer: Option<bool> },
}

/// The time that a phrase such as `2024-03-01 12:00`, `last friday` or `@0` means. Times are nanoseconds since 1970.
pub fn parse(text: &[u8], now: i128, zone: &Zone) -> Option<i128> {
    let (mut text, mut named) = (skip_space(text), None);
    if let Some(quoted) = text.strip_prefix(b"TZ=\"") {
        let end = memchr::memchr(b'"', quoted)?;
        (text, named) = (&quoted[end + 1..], Some(Zone::new(&quoted[..end])));
    }
    let zone = named.as_ref().unwrap_or(zone);
    let tokens = tokens(text, zone, now.div_euclid(SECOND))?;
    let (mut rest, mut phrase) = (&tokens[..], Phrase::default());
    match *rest {
        [Token::Mark(b'@'), Token::Unsigned(number) | Token::Signed(number)] => return Some(number.value * SECOND),
        [Token::Mark(b'@'), Token::Decimal(nanoseconds, _)] => return Some(nanoseconds),
        _ => {}
    }
    while !rest.is_empty() {
        phrase.item(&mut rest)?;
    }
    phrase.resolve(now, zone)
}

/// The time that `[[CC]YY]MMDDhhmm[.ss]` means, or with `year_last`, `MMDDhhmm[[CC]YY][.ss]`.
pub fn parse_stamp(text: &[u8], year_last: bool, now: i128, zone: &Zone) -> Option<i128> {
    let value = |digits: &[u8]| {
        let (value, length) = leading_digits(digits, 10, 4);
        (length == digits.len()).then_some(i128::from(value))
    };
    let (text, second) = match text {
        [text @ .., b'.', tens, ones] => (text, value(&[*tens, *ones])?),
        _ => (text, 0),
    };
    let digits = text.len().checked_sub(8).filter(|digits| matches!(digits, 0 | 2 | 4))?;
    let (year, rest) = if year_last { (&text[8..], &text[..8]) } else { text.split_at(digits) };
    let year = match digits {
        0 => zone.fields(now.div_euclid(SECOND)).year,
        _ => full_year(Number { value: value(year)?, digits, negative: false }),
    };
    let [month, day, hour, minute] = [0, 2, 4, 6].map(|start| value(&rest[start..start + 2]));
    let leap = i128::from(second == 60);
    let fields = Fields { year, month: month?, day: day?, hour: hour?, minute: minute?, second: second - leap };
    let instant = zone.instant(fields, None);
    (zone.fields(instant) == fields).then_some((instant + leap) * SECOND)
}

fn full_year(year: Number) -> i128 {
    match (year.digits, year.value.abs()) {
        (2, year @ ..69) => year + 2000,
        (2, year) => year + 1900,
        (_, year) => year,
    }
}

fn once<T>(place: &mut Option<T>, value: T) -> Option<()> {
    place.replace(value).is_none().then_some(())
}

/// `+5`, `-0330` or `+05:30`, in minutes.
fn offset(number: Number, rest: &mut &[Token]) -> Option<i128> {
    let minutes = match **rest {
        [Token::Mark(b':'), Token::Unsigned(minutes), ..] => {
            *rest = &rest[2..];
            number.value * 60 + if number.negative { -minutes.value } else { minutes.value }
        }
        _ if number.digits <= 2 => number.value * 60,
        _ => number.value / 100 * 60 + number.value % 100,
    };
    (minutes.abs() <= 24 * 60).then_some(minutes)
}

impl Phrase {
    /// Reads the longest item at the front of `rest`.
    fn item(&mut self, rest: &mut &[Token]) -> Option<()> {
        use Token::*;
        let all = *rest;
        let mut take = |count: usize| *rest = &all[count..];
        match *all {
            [Unsigned(year), Signed(month), Signed(day), ..] => {
                take(3);
                self.set_date(-month.value, -day.value, Some(year))?;
                if let [Mark(b'T'), Unsigned(_), next @ ..] = *rest {
                    *rest = &rest[1..];
                    matches!(next, [Mark(b':') | Signed(_), ..]).then_some(())?;
                    self.time(rest)?;
                }
                Some(())
            }
            [Unsigned(number), Signed(count), Unit(unit), ..] => {
                take(3);
                self.bare_number(number)?;
                self.shift(unit, count.value * SECOND)
            }
            [Unsigned(_), Mark(b':') | Meridian(_) | Signed(_), ..] => self.time(rest),
            [Unsigned(first), Mark(b'/'), Unsigned(second), Mark(b'/'), Unsigned(third), ..] => {
                take(5);
                let (month, day, year) =
                    if first.digits >= 4 { (second, third, first) } else { (first, second, third) };
                self.set_date(month.value, day.value, Some(year))
            }
            [Unsigned(month), Mark(b'/'), Unsigned(day), ..] => {
                take(3);
                self.set_date(month.value, day.value, None)
            }
            [Unsigned(day), Month(month), Unsigned(year) | Signed(year), ..] => {
                take(3);
                self.set_date(month, day.value, Some(year))
            }
            [Month(month), Signed(day), Signed(year), ..] => {
                take(3);
                self.set_date(month, -day.value, Some(year))
            }
            [Month(month), Unsigned(day), Mark(b','), Unsigned(year), ..] => {
                take(4);
                self.set_date(month, day.value, Some(year))
            }
            [Unsigned(day), Month(month), ..] | [Month(month), Unsigned(day), ..] => {
                take(2);
                self.set_date(month, day.value, None)
            }
            [Unsigned(Number { value: which, .. }) | Ordinal(which), Weekday(day), ..] => {
                take(2);
                once(&mut self.weekday, (which, day))
            }
            [Weekday(day), ..] => {
                take(if all.get(1) == Some(&Mark(b',')) { 2 } else { 1 });
                once(&mut self.weekday, (0, day))
            }
            [Unsigned(Number { value, .. }) | Signed(Number { value, .. }) | Ordinal(value), Unit(unit), ..] => {
                take(2);
                self.relative(unit, value * SECOND, rest)
            }
            [Decimal(nanoseconds, _), Unit(unit @ self::Unit::Seconds(1)), ..] => {
                take(2);
                self.relative(unit, nanoseconds, rest)
            }
            [Unit(unit), ..] => {
                take(1);
                self.relative(unit, SECOND, rest)
            }
            [Shift(days), ..] => {
                take(1);
                self.shift(self::Unit::Days(1), days * SECOND)
            }
            [Unsigned(number), ..] => {
                take(1);
                self.bare_number(number)
            }
            _ => self.zone(rest),
        }
    }

    fn zone(&mut self, rest: &mut &[Token]) -> Option<()> {
        use Token::*;
        let all = *rest;
        let mut take = |count: usize, clock: Clock| {
            *rest = &all[count..];
            clock
        };
        let clock = match *all {
            [LocalZone(_), Summer, ..] => take(2, Clock::Local { summer: Some(true) }),
            [LocalZone(summer), ..] => take(1, Clock::Local { summer }),
            [Zone(east), Summer, ..] => take(2, Clock::MinutesEast(east + 60)),
            [Zone(east), Signed(count), Unit(unit), ..] => {
                self.shift(unit, count.value * SECOND)?;
                take(3, Clock::MinutesEast(east))
            }
            [Zone(east), Signed(number), ..] => {
                *rest = &all[2..];
                Clock::MinutesEast(east + offset(number, rest)?)
            }
            [Zone(east), ..] => take(1, Clock::MinutesEast(east)),
            [SummerZone(east), ..] => take(1, Clock::MinutesEast(east + 60)),
            [Mark(b'T'), ..] => take(1, Clock::MinutesEast(-7 * 60)),
            _ => return None,
        };
        once(&mut self.zone, clock)
    }

    fn set_date(&mut self, month: i128, day: i128, year: Option<Number>) -> Option<()> {
        self.year = year;
        once(&mut self.date, (month, day))
    }

    fn time(&mut self, rest: &mut &[Token]) -> Option<()> {
        use Token::*;
        let (count, mut hour, minute, nanoseconds) = match **rest {
            [Unsigned(hour), Mark(b':'), Unsigned(minute), Mark(b':'), second, ..] => match second {
                Unsigned(second) => (5, hour.value, minute.value, second.value * SECOND),
                Decimal(nanoseconds, false) => (5, hour.value, minute.value, nanoseconds),
                _ => return None,
            },
            [Unsigned(hour), Mark(b':'), Unsigned(minute), ..] => (3, hour.value, minute.value, 0),
            [Unsigned(hour), ..] => (1, hour.value, 0, 0),
            _ => return None,
        };
        *rest = &rest[count..];
        match rest.first() {
            Some(&Meridian(half)) => {
                *rest = &rest[1..];
                hour = (1..=12).contains(&hour).then_some(hour % 12 + half)?;
            }
            Some(&Signed(number)) => {
                *rest = &rest[1..];
                once(&mut self.zone, Clock::MinutesEast(offset(number, rest)?))?;
            }
            _ => {}
        }
        once(&mut self.time, (hour, minute, nanoseconds))
    }

    /// A number alone is a year, a date or a time, by its length and by what came before.
    fn bare_number(&mut self, number: Number) -> Option<()> {
        let Number { value, digits, .. } = number;
        if self.date.is_some() && self.year.is_none() && !self.is_relative && (self.time.is_some() || digits > 2) {
            once(&mut self.year, number)
        } else if digits > 4 {
            let year = Number { value: value / 10_000, digits: digits - 4, negative: false };
            self.set_date(value / 100 % 100, value % 100, Some(year))
        } else {
            once(&mut self.time, if digits <= 2 { (value, 0, 0) } else { (value / 100, value % 100, 0) })
        }
    }

    fn relative(&mut self, unit: Unit, mut billionths: i128, rest: &mut &[Token]) -> Option<()> {
        if let [Token::Direction(direction), after @ ..] = *rest {
            (billionths, *rest) = (billionths * direction, after);
        }
        self.shift(unit, billionths)
    }

    fn shift(&mut self, unit: Unit, billionths: i128) -> Option<()> {
        self.is_relative = true;
        match unit {
            Unit::Months(size) => self.months += billionths / SECOND * size,
            Unit::Days(size) => self.days += billionths / SECOND * size,
            Unit::Seconds(size) => self.nanoseconds += billionths * size,
        }
        Some(())
    }

    fn resolve(&self, now: i128, zone: &Zone) -> Option<i128> {
        let current = now.div_euclid(SECOND);
        let (mut fields, mut fraction) = (zone.fields(current), now.rem_euclid(SECOND));
        (fields.month, fields.day) = self.date.unwrap_or((fields.month, fields.day));
        fields.year = self.year.map_or(fields.year, full_year);
        let is_from_now = self.is_relative && self.time.is_none() && self.date.is_none() && self.weekday.is_none();
        if !is_from_now {
            let nanoseconds;
            (fields.hour, fields.minute, nanoseconds) = self.time.unwrap_or_default();
            (fields.second, fraction) = (nanoseconds / SECOND, nanoseconds % SECOND);
        }
        let summer = match self.zone {
            Some(Clock::Local { summer }) => summer,
            _ => is_from_now.then(|| zone.at(current).dst().is_dst()),
        };
        let instant = |fields: Fields| match self.zone {
            Some(Clock::MinutesEast(east)) => fields.clock() - east * 60,
            _ => zone.instant(fields, summer),
        };
        let is_fixed = matches!(self.zone, Some(Clock::MinutesEast(_)));
        if !fields.is_normal() || !is_fixed && zone.fields(instant(fields)) != fields {
            return None;
        }
        if let Some((which, day)) = self.weekday.filter(|_| self.date.is_none()) {
            let ahead = (day - fields.weekday()).rem_euclid(7);
            fields.day += ahead + 7 * (which - i128::from(which > 0 && ahead != 0));
            fields = Fields::from_clock(fields.clock());
        }
        fields.month += self.months;
        fields.day += self.days;
        i32::try_from(Fields::from_clock(fields.clock()).year - 1900).ok()?;
        let time = instant(fields) * SECOND + fraction + self.nanoseconds;
        i64::try_from(time.div_euclid(SECOND)).ok().map(|_| time)
    }
}
