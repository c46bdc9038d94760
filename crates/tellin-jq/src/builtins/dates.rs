//! Dates. A broken-down time is `[year, month from 0, day, hour, minute, second, weekday, day of the year from 0]`.

use super::{Context, Table, text_or};
use crate::{Error, Result, Value};
use bstr::ByteSlice;
use tellin_kernel::memory::Buffer;
use tellin_text::time::{self, Fields, Flavour, Zone};

const SECOND: i128 = 1_000_000_000;
const DAY: i128 = 86_400;
/// Beyond this the year does not fit C's `int`.
const LATEST: f64 = 6.7768036191676e16;
const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November",
    "December",
];

pub(super) const TABLE: Table = &[
    ("now", 0, |context, _, _| Ok(((context.process.now() / 1000) as f64 / 1e6).into())),
    ("gmtime", 0, |_, input, _| break_down(&input, &Zone::UTC, "gmtime")),
    ("localtime", 0, |context, input, _| break_down(&input, &local_zone(context), "localtime")),
    ("mktime", 0, |_, input, _| {
        let items = input.items().ok_or_else(|| Error::new("mktime requires array inputs"))?;
        Ok((fields(items).ok_or_else(|| Error::new("mktime requires parsed datetime inputs"))?.clock() as f64).into())
    }),
    ("strftime", 1, |context, input, pattern| format(context, &input, &pattern[0], &Zone::new(b"GMT0"), "strftime")),
    ("strflocaltime", 1, |context, input, pattern| {
        format(context, &input, &pattern[0], &local_zone(context), "strflocaltime")
    }),
    ("strptime", 1, parse),
];

fn local_zone(context: &Context) -> Zone {
    Zone::new(context.process.env().get(b"TZ").unwrap_or_default())
}

fn whole_seconds(seconds: f64) -> Result<i128> {
    let fault = || Error::new("error converting number of seconds since epoch to datetime");
    (seconds.abs() < LATEST).then_some(seconds as i128).ok_or_else(fault)
}

fn day_of_year(fields: Fields) -> i128 {
    (fields.clock() - Fields { month: 1, day: 1, ..fields }.clock()) / DAY
}

fn to_items(fields: Fields, weekday: i128, day_of_year: i128) -> [Value; 8] {
    let Fields { year, month, day, hour, minute, second } = fields;
    [year, month - 1, day, hour, minute, second, weekday, day_of_year].map(|field| Value::Number(field as f64))
}

fn break_down(input: &Value, zone: &Zone, name: &str) -> Result {
    let seconds = input.number().ok_or_else(|| Error::new(format!("{name}() requires numeric inputs")))?;
    let fields = zone.fields(whole_seconds(seconds)?);
    let mut items = to_items(fields, fields.weekday(), day_of_year(fields));
    items[5] = (fields.second as f64 + (seconds - seconds.floor())).into();
    Value::array(items)
}

fn fields(items: &[Value]) -> Option<Fields> {
    let mut numbers = [1900, 0, 0, 0, 0, 0, 0, 0];
    for (number, item) in numbers.iter_mut().zip(items) {
        *number = i128::from(item.number().filter(|number| !number.is_nan())? as i32);
    }
    let [year, month, day, hour, minute, second, ..] = numbers;
    Some(Fields { year, month: month + 1, day, hour, minute, second })
}

fn format(context: &Context, input: &Value, pattern: &Value, zone: &Zone, name: &str) -> Result {
    let seconds = match (input.number(), input.items().and_then(fields)) {
        (Some(seconds), _) => whole_seconds(seconds)?,
        (_, Some(fields)) => zone.instant(fields, None),
        _ => return Err(Error::new(format!("{name}/1 requires parsed datetime inputs"))),
    };
    let pattern = pattern.bytes().ok_or_else(|| Error::new(format!("{name}/1 requires a string format")))?;
    let mut text = Buffer::new();
    time::format(pattern, seconds * SECOND, zone, Flavour::C, &mut text).map_err(|_| Error::Stopped)?;
    context.process.tick(16 + pattern.len() + text.len() / 16)?;
    Value::text(&text)
}

/// C's `strptime`, which is laxer than jiff's: it takes a partial date, any day up to 31, and blanks before numbers.
struct Scanner<'a> {
    rest: &'a [u8],
    zone: Zone,
    fields: Fields,
    weekday: Option<i128>,
    day_of_year: Option<i128>,
    has_date: bool,
    century: Option<i128>,
    is_twelve_hour: bool,
    is_afternoon: bool,
}

impl Scanner<'_> {
    fn number(&mut self, least: i128, most: i128) -> Option<i128> {
        self.rest = self.rest.trim_ascii_start();
        let (mut number, mut length) = (0, 0);
        while let Some(digit @ b'0'..=b'9') = self.rest.get(length).filter(|_| length == 0 || number * 10 <= most) {
            (number, length) = (number * 10 + i128::from(digit - b'0'), length + 1);
            if length > most.ilog10() as usize {
                break;
            }
        }
        self.rest = &self.rest[length..];
        Some(number).filter(|number| length > 0 && (least..=most).contains(number))
    }

    fn word(&mut self, words: &[&str]) -> Option<i128> {
        words.iter().zip(0..).find_map(|(word, index)| {
            let matches = |&length: &usize| {
                self.rest.get(..length).is_some_and(|it| it.eq_ignore_ascii_case(&word.as_bytes()[..length]))
            };
            self.rest = &self.rest[[word.len(), word.len().min(3)].into_iter().find(matches)?..];
            Some(index)
        })
    }

    /// Passes over an offset, which jq does not apply.
    fn offset(&mut self) -> Option<()> {
        let is_digits = |text: &[u8]| text.iter().all(u8::is_ascii_digit);
        self.rest = match self.rest.trim_ascii_start() {
            [b'Z', rest @ ..] => rest,
            [b'+' | b'-', rest @ ..] if rest.get(..2).is_some_and(is_digits) => {
                let minutes = rest[2..].strip_prefix(b":").unwrap_or(&rest[2..]);
                if minutes.get(..2).is_some_and(is_digits) { &minutes[2..] } else { &rest[2..] }
            }
            _ => return None,
        };
        Some(())
    }

    fn scan(&mut self, mut pattern: &[u8]) -> Option<()> {
        while let Some(&byte) = pattern.split_off_first() {
            match byte {
                b'%' => {
                    pattern = pattern.trim_start_with(|flag| "_-^#EO".contains(flag) || flag.is_ascii_digit());
                    self.convert(*pattern.split_off_first()?)?;
                }
                _ if byte.is_ascii_whitespace() => self.rest = self.rest.trim_ascii_start(),
                _ => self.rest = self.rest.strip_prefix(&[byte])?,
            }
        }
        Some(())
    }

    fn convert(&mut self, letter: u8) -> Option<()> {
        self.has_date |= b"YyCmbBhdes".contains(&letter);
        match letter {
            b'Y' => (self.fields.year, self.century) = (self.number(0, 9999)?, None),
            b'y' => self.fields.year = self.number(0, 99).map(|year| year + if year < 69 { 2000 } else { 1900 })?,
            b'C' => self.century = Some(self.number(0, 99)?),
            b'm' => self.fields.month = self.number(1, 12)?,
            b'b' | b'B' | b'h' => self.fields.month = 1 + self.word(&MONTHS)?,
            b'd' | b'e' => self.fields.day = self.number(1, 31)?,
            b'j' => self.day_of_year = Some(self.number(1, 366)? - 1),
            b'a' | b'A' => self.weekday = Some(self.word(&WEEKDAYS)?),
            b'u' => self.weekday = Some(self.number(1, 7)? % 7),
            b'w' => self.weekday = Some(self.number(0, 6)?),
            b'H' | b'k' => (self.fields.hour, self.is_twelve_hour) = (self.number(0, 23)?, false),
            b'I' | b'l' => (self.fields.hour, self.is_twelve_hour) = (self.number(1, 12)? % 12, true),
            b'p' => self.is_afternoon = self.word(&["AM", "PM"])? == 1,
            b'M' => self.fields.minute = self.number(0, 59)?,
            b'S' => self.fields.second = self.number(0, 61)?,
            b's' => self.fields = self.number(0, LATEST as i128).map(|seconds| self.zone.fields(seconds))?,
            b'V' | b'g' | b'G' => _ = self.number(0, if letter == b'G' { 9999 } else { 99 })?,
            b'z' => self.offset()?,
            b'Z' => self.rest = self.rest.trim_ascii_start().trim_start_with(|letter| !letter.is_whitespace()),
            b'n' | b't' => self.scan(b" ")?,
            b'F' => self.scan(b"%Y-%m-%d")?,
            b'D' | b'x' => self.scan(b"%m/%d/%y")?,
            b'T' | b'X' => self.scan(b"%H:%M:%S")?,
            b'R' => self.scan(b"%H:%M")?,
            b'r' => self.scan(b"%I:%M:%S %p")?,
            b'c' => self.scan(b"%a %b %e %T %Y")?,
            b'%' => self.rest = self.rest.strip_prefix(b"%")?,
            _ => return None,
        }
        Some(())
    }
}

fn parse(context: &mut Context, input: Value, arguments: &[Value]) -> Result {
    let text = |value| text_or(value, "strptime/1 requires string inputs and arguments");
    let (date, pattern) = (text(&input)?, text(&arguments[0])?);
    context.process.tick(16 + pattern.len() + date.len() / 16)?;
    if pattern.contains_str("%U") || pattern.contains_str("%W") {
        return Err(Error::Unsupported("week numbers in strptime"));
    }
    let mut scanner = Scanner {
        rest: date,
        zone: local_zone(context),
        fields: Fields { year: 1900, month: 1, day: 0, hour: 0, minute: 0, second: 0 },
        weekday: None,
        day_of_year: None,
        has_date: false,
        century: None,
        is_twelve_hour: false,
        is_afternoon: false,
    };
    if scanner.scan(pattern).is_none() || scanner.rest.first().is_some_and(|byte| !byte.is_ascii_whitespace()) {
        return Err(Error::new(format!("date \"{}\" does not match format \"{}\"", date.as_bstr(), pattern.as_bstr())));
    }
    let mut fields = scanner.fields;
    fields.hour += if scanner.is_twelve_hour && scanner.is_afternoon { 12 } else { 0 };
    fields.year = scanner.century.map_or(fields.year, |century| century * 100 + fields.year % 100);
    if let Some(day) = scanner.day_of_year.filter(|_| scanner.has_date && fields.day == 0) {
        fields = Fields::from_clock(Fields { month: 1, day: day + 1, ..fields }.clock());
    }
    // Without a date, jq leaves its marks for "not set" in the last two fields.
    let derived = if scanner.has_date { (fields.weekday(), day_of_year(fields)) } else { (8, 367) };
    let items = to_items(fields, scanner.weekday.unwrap_or(derived.0), scanner.day_of_year.unwrap_or(derived.1));
    Value::array(items.into_iter().chain((!scanner.rest.is_empty()).then(|| Value::text(scanner.rest)).transpose()?))
}
