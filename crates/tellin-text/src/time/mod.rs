//! Time zones, `strftime` and the phrases of `date -d`. Zones come from the bundled database or a POSIX rule, never
//! from the host.

mod calendar;
mod phrase;
mod words;

use crate::leading_digits;
use crate::printf::repeat;
use jiff::civil::DateTime;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use std::io::{self, Write};

pub use calendar::Fields;
pub use jiff;
pub use phrase::{parse, parse_stamp};

/// The zone that a value of `TZ` names.
#[derive(Debug, Clone)]
pub struct Zone {
    pub zone: TimeZone,
    /// The C library takes a name that it does not know for the abbreviation of a zone at UTC.
    unknown: Option<String>,
}

impl Zone {
    pub const UTC: Zone = Zone { zone: TimeZone::UTC, unknown: None };

    /// An unset `TZ` is the same as an empty one.
    pub fn new(value: &[u8]) -> Zone {
        if matches!(value, b"" | b"UTC" | b"UTC0") {
            return Zone::UTC;
        }
        let text = str::from_utf8(value.strip_prefix(b":").unwrap_or(value)).unwrap_or_default();
        let name = text.strip_prefix("/usr/share/zoneinfo/").unwrap_or(text);
        let zone = (TimeZoneDatabase::bundled().get(name).ok().filter(|zone| zone.iana_name() == Some(name)))
            .or_else(|| TimeZone::posix(text).ok())
            .or_else(|| TimeZone::posix(&format!("{text},M3.2.0,M11.1.0")).ok());
        let letters = text.bytes().take(255).take_while(u8::is_ascii_alphabetic).count();
        let unknown = zone.is_none().then(|| text[..if letters < 3 { 0 } else { letters }].to_owned());
        Zone { zone: zone.unwrap_or(TimeZone::UTC), unknown }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    /// The C library's, for bash and awk.
    C,
    /// `date`'s, which adds `%N`, `%q`, `%:z` and the `+` flag.
    Gnu,
}

const DAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// The calendar repeats every 400 years, which lets us go beyond jiff's years.
const CYCLE_SECONDS: i128 = 146_097 * 86_400;

/// `strptime`, as seconds since 1970. The format must give the day. The error is a conversion that is not read here.
pub fn read(format: &[u8], text: &[u8], zone: &Zone) -> Result<Option<i64>, u8> {
    let mut letters = format.split(|&byte| byte == b'%').skip(1).filter_map(|rest| rest.first());
    if let Some(&letter) = letters.find(|letter| !b"aAbBdDeFhHImMpRSTyY".contains(letter)) {
        return Err(letter);
    }
    let seconds = || {
        let fields = jiff::fmt::strtime::parse(format, text).ok()?;
        let date =
            jiff::civil::Date::new(fields.year().unwrap_or(1900), fields.month().unwrap_or(1), fields.day()?).ok()?;
        let time = date.to_datetime(fields.to_time().unwrap_or_default());
        Some(zone.zone.to_timestamp(time).ok()?.as_second())
    };
    Ok(seconds())
}

/// Writes a time, given in nanoseconds since 1970.
pub fn format(
    format: &[u8],
    nanoseconds: i128,
    zone: &Zone,
    flavour: Flavour,
    output: &mut dyn Write,
) -> io::Result<()> {
    let seconds = nanoseconds.div_euclid(1_000_000_000);
    let (instant, cycles) = calendar::fold(seconds);
    let info = zone.zone.to_offset_info(instant);
    let moment = Moment {
        local: info.offset().to_datetime(instant),
        extra_years: cycles * 400,
        seconds,
        nanosecond: nanoseconds.rem_euclid(1_000_000_000),
        offset: info.offset().seconds(),
        abbreviation: zone.unknown.as_deref().unwrap_or(info.abbreviation()),
        gnu: flavour == Flavour::Gnu,
    };
    moment.write(format, output)
}

struct Moment<'a> {
    local: DateTime,
    extra_years: i128,
    seconds: i128,
    nanosecond: i128,
    offset: i32,
    abbreviation: &'a str,
    gnu: bool,
}

/// The flags and width of one conversion.
#[derive(Clone, Copy, Default)]
struct Field {
    pad: Option<u8>,
    upper: bool,
    swap: bool,
    width: Option<usize>,
    colons: usize,
}

impl Field {
    fn text(self, text: &[u8], output: &mut dyn Write) -> io::Result<()> {
        let padding = if self.pad == Some(b'-') { 0 } else { self.width.unwrap_or(0).saturating_sub(text.len()) };
        repeat(if matches!(self.pad, Some(b'0' | b'+')) { b'0' } else { b' ' }, padding, output)?;
        if self.upper { output.write_all(&text.to_ascii_uppercase()) } else { output.write_all(text) }
    }

    fn signed(self, sign: &str, digits: &str, width: usize, pad: u8, output: &mut dyn Write) -> io::Result<()> {
        let pad = self.pad.unwrap_or(pad);
        let padding = self.width.unwrap_or(width).saturating_sub(sign.len() + digits.len());
        repeat(b' ', if pad == b'_' { padding } else { 0 }, output)?;
        output.write_all(sign.as_bytes())?;
        repeat(b'0', if matches!(pad, b'0' | b'+') { padding } else { 0 }, output)?;
        output.write_all(digits.as_bytes())
    }

    fn number(self, value: impl Into<i128>, width: usize, pad: u8, output: &mut dyn Write) -> io::Result<()> {
        let value = value.into();
        self.signed(
            if value < 0 { "-" } else { "" },
            itoa::Buffer::new().format(value.unsigned_abs()),
            width,
            pad,
            output,
        )
    }

    fn year(self, value: i128, width: usize, output: &mut dyn Write) -> io::Result<()> {
        if self.pad == Some(b'+') && value >= 0 && (value >= 10i128.pow(width as u32) || self.width > Some(width)) {
            return self.signed("+", &value.to_string(), width, b'0', output);
        }
        self.number(value, width, b'0', output)
    }
}

impl Moment<'_> {
    fn write(&self, mut format: &[u8], output: &mut dyn Write) -> io::Result<()> {
        while let Some(percent) = memchr::memchr(b'%', format) {
            output.write_all(&format[..percent])?;
            let whole = &format[percent..];
            format = &whole[1..];
            let mut field = Field::default();
            while let Some(&flag) = format.first() {
                match flag {
                    b'_' | b'-' | b'0' => field.pad = Some(flag),
                    b'+' if self.gnu => field.pad = Some(flag),
                    b'^' => field.upper = true,
                    b'#' => field.swap = true,
                    _ => break,
                }
                format = &format[1..];
            }
            let (width, length) = leading_digits(format, 10, usize::MAX);
            field.width = (length > 0).then_some(width.min(i32::MAX as u64) as usize);
            format = &format[length..];
            if let [b'E' | b'O', rest @ ..] = format {
                format = rest;
            }
            let colons = format.iter().take(3).take_while(|&&byte| byte == b':').count();
            if self.gnu && format.get(colons) == Some(&b'z') {
                (field.colons, format) = (colons, &format[colons..]);
            }
            let letter = format.split_off_first().copied().unwrap_or(0);
            if !self.convert(letter, field, output)? {
                field.text(&whole[..whole.len() - format.len()], output)?;
            }
        }
        output.write_all(format)
    }

    /// False if there is no such conversion.
    fn convert(&self, letter: u8, mut field: Field, output: &mut dyn Write) -> io::Result<bool> {
        let local = self.local;
        let year = i128::from(local.year()) + self.extra_years;
        let week_year = || i128::from(local.iso_week_date().year()) + self.extra_years;
        let weekday = i16::from(local.weekday().to_sunday_zero_offset());
        let hour12 = (local.hour() + 11) % 12 + 1;
        let year_width = if self.gnu { 4 } else { 1 };
        // For the C library a width only widens.
        let (gnu, plain) = (self.gnu, field);
        let mut number = |value: i16, width: usize, pad| {
            let field = Field { width: plain.width.map(|given| if gnu { given } else { given.max(width) }), ..plain };
            field.number(value, width, pad, output).map(|()| true)
        };
        let composite = match letter {
            b'd' => return number(local.day().into(), 2, b'0'),
            b'e' => return number(local.day().into(), 2, b'_'),
            b'H' => return number(local.hour().into(), 2, b'0'),
            b'k' => return number(local.hour().into(), 2, b'_'),
            b'I' => return number(hour12.into(), 2, b'0'),
            b'l' => return number(hour12.into(), 2, b'_'),
            b'j' => return number(local.day_of_year(), 3, b'0'),
            b'm' => return number(local.month().into(), 2, b'0'),
            b'M' => return number(local.minute().into(), 2, b'0'),
            b'S' => return number(local.second().into(), 2, b'0'),
            b'q' if gnu => return number((i16::from(local.month()) + 2) / 3, 1, b'0'),
            b'u' => return number((weekday + 6) % 7 + 1, 1, b'0'),
            b'w' => return number(weekday, 1, b'0'),
            b'U' => return number((local.day_of_year() + 6 - weekday) / 7, 2, b'0'),
            b'W' => return number((local.day_of_year() + 6 - (weekday + 6) % 7) / 7, 2, b'0'),
            b'V' => return number(local.iso_week_date().week().into(), 2, b'0'),
            b'c' => "%a %b %e %H:%M:%S %Y",
            b'D' if gnu && field.pad == Some(b'_') => "%m/%d/%_y",
            b'D' if gnu && field.pad == Some(b'-') => "%m/%d/%-y",
            b'D' | b'x' => "%m/%d/%y",
            b'F' if !gnu => "%Y-%m-%d",
            b'r' => "%I:%M:%S %p",
            b'R' => "%H:%M",
            b'T' | b'X' => "%H:%M:%S",
            _ => "",
        };
        match letter {
            _ if !composite.is_empty() => {
                let mut text = Vec::new();
                self.write(composite.as_bytes(), &mut text)?;
                field.text(&text, output)
            }
            b'F' => {
                let bare = field.pad.is_none() && field.width.is_none();
                let width = if bare { 4 } else { field.width.unwrap_or(0).saturating_sub(6) };
                Field { pad: if bare { Some(b'+') } else { field.pad }, width: Some(width), ..field }
                    .year(year, 4, output)?;
                self.write(b"-%m-%d", output)
            }
            b'Y' => field.year(year, year_width, output),
            b'G' => field.year(week_year(), year_width, output),
            b'C' => field.year(year / 100, 2, output),
            b'y' => field.year((year % 100).abs(), 2, output),
            b'g' => field.year((week_year() % 100).abs(), 2, output),
            b's' => field.number(self.seconds, 1, if gnu { b'0' } else { b'_' }, output),
            b'a' | b'A' | b'b' | b'B' | b'h' => {
                let name = if matches!(letter, b'a' | b'A') {
                    DAYS[weekday as usize]
                } else {
                    MONTHS[local.month() as usize - 1]
                };
                field.upper |= field.swap;
                field.text(if letter.is_ascii_uppercase() { name } else { &name[..3] }.as_bytes(), output)
            }
            b'p' | b'P' | b'Z' => {
                let text =
                    if letter == b'Z' { self.abbreviation } else { ["AM", "PM"][usize::from(local.hour() >= 12)] };
                if field.swap || letter == b'P' {
                    Field { upper: false, ..field }.text(text.to_ascii_lowercase().as_bytes(), output)
                } else {
                    field.text(text.as_bytes(), output)
                }
            }
            b'n' => field.text(b"\n", output),
            b't' => field.text(b"\t", output),
            b'%' => field.text(b"%", output),
            b'N' if gnu => self.fraction(field, output),
            b'z' => self.offset(field, output),
            _ => return Ok(false),
        }?;
        Ok(true)
    }

    fn fraction(&self, field: Field, output: &mut dyn Write) -> io::Result<()> {
        let (all, width) = (format!("{:09}", self.nanosecond), field.width.unwrap_or(9));
        if field.pad == Some(b'-') && field.width.is_none() {
            return output.write_all(all.as_bytes());
        }
        let digits = &all[..all[..width.min(9)].trim_end_matches('0').len().max(1)];
        output.write_all(digits.as_bytes())?;
        let padding = if field.pad == Some(b'-') { 0 } else { width.saturating_sub(digits.len()) };
        repeat(if field.pad == Some(b'_') { b' ' } else { b'0' }, padding, output)
    }

    fn offset(&self, field: Field, output: &mut dyn Write) -> io::Result<()> {
        let size = self.offset.unsigned_abs();
        let (hours, minutes, seconds) = (size / 3600, size / 60 % 60, size % 60);
        let (digits, width) = match (field.colons, minutes, seconds) {
            (0, ..) => ((hours * 100 + minutes).to_string(), 5),
            (3, 0, 0) => (hours.to_string(), 3),
            (1, ..) | (3, _, 0) => (format!("{hours}:{minutes:02}"), 6),
            _ => (format!("{hours}:{minutes:02}:{seconds:02}"), 9),
        };
        let negative = self.offset < 0 || self.offset == 0 && self.abbreviation.starts_with('-');
        field.signed(if negative { "-" } else { "+" }, &digits, width, b'0', output)
    }
}
