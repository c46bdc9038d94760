//! The words and numbers of a date phrase.

use super::calendar::DAY;
use super::{DAYS, MONTHS, Zone};
use crate::{leading_digits, skip_space};

pub(super) const SECOND: i128 = 1_000_000_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Number {
    pub value: i128,
    pub digits: usize,
    pub negative: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Months(i128),
    Days(i128),
    Seconds(i128),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token {
    Unsigned(Number),
    Signed(Number),
    /// In nanoseconds, and whether it had a sign.
    Decimal(i128, bool),
    Month(i128),
    Weekday(i128),
    /// `am` is 0 and `pm` is 12.
    Meridian(i128),
    /// Minutes east of Greenwich.
    Zone(i128),
    SummerZone(i128),
    /// An abbreviation of the local zone, and whether that means summer time.
    LocalZone(Option<bool>),
    Summer,
    Unit(Unit),
    Ordinal(i128),
    /// `tomorrow` and the like.
    Shift(i128),
    /// `ago` is -1 and `hence` is 1.
    Direction(i128),
    Mark(u8),
}

#[rustfmt::skip]
const ORDINALS: [&str; 13] = [
    "THIS", "FIRST", "", "THIRD", "FOURTH", "FIFTH", "SIXTH", "SEVENTH", "EIGHTH", "NINTH", "TENTH", "ELEVENTH",
    "TWELFTH",
];

/// A phrase may repeat relative items, so nothing else bounds its length.
const TOKEN_LIMIT: usize = 4096;

pub(super) fn tokens(mut text: &[u8], zone: &Zone, now: i128) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    while tokens.len() < TOKEN_LIMIT {
        text = skip_space(text);
        match text.first() {
            None => return Some(tokens),
            Some(&sign @ (b'+' | b'-')) => {
                text = skip_space(&text[1..]);
                if text.first().is_some_and(u8::is_ascii_digit) {
                    tokens.push(number(&mut text, Some(sign))?);
                }
            }
            Some(b'0'..=b'9') => tokens.push(number(&mut text, None)?),
            Some(letter) if letter.is_ascii_alphabetic() => {
                let length = text.iter().take_while(|byte| byte.is_ascii_alphabetic() || **byte == b'.').count();
                tokens.push(word(&str::from_utf8(text.split_off(..length)?).ok()?.to_ascii_uppercase(), zone, now)?);
            }
            Some(b'(') => {
                let mut depth = 0;
                let end = text.iter().position(|&byte| {
                    depth += i64::from(byte == b'(') - i64::from(byte == b')');
                    depth == 0
                });
                text = end.map_or(&[], |end| &text[end + 1..]);
            }
            Some(_) => tokens.push(Token::Mark(*text.split_off_first()?)),
        }
    }
    None
}

fn number(text: &mut &[u8], sign: Option<u8>) -> Option<Token> {
    let (value, digits) = leading_digits(text, 10, usize::MAX);
    let (value, negative) = (i128::from(i64::try_from(value).ok()?), sign == Some(b'-'));
    let factor = if negative { -1 } else { 1 };
    *text = &text[digits..];
    if let [b'.' | b',', fraction @ ..] = *text
        && let (nanoseconds, length @ 1..) = leading_digits(fraction, 10, 9)
    {
        let (excess, extra) = leading_digits(&fraction[length..], 10, usize::MAX);
        *text = &fraction[length + extra..];
        let nanoseconds = i128::from(nanoseconds) * 10i128.pow(9 - length as u32) + i128::from(negative && excess > 0);
        return Some(Token::Decimal(factor * (value * SECOND + nanoseconds), sign.is_some()));
    }
    let number = Number { value: factor * value, digits, negative };
    Some(if sign.is_some() { Token::Signed(number) } else { Token::Unsigned(number) })
}

fn word(word: &str, zone: &Zone, now: i128) -> Option<Token> {
    let short = word.strip_suffix('.').filter(|short| short.len() == 3).unwrap_or(word);
    let place = |names: &[&str]| {
        let names_it = |name: &&str| name.eq_ignore_ascii_case(word) || name[..3].eq_ignore_ascii_case(short);
        names.iter().position(names_it).map(|index| index as i128)
    };
    let unit = match word.strip_suffix('S').unwrap_or(word) {
        "YEAR" => Some(Unit::Months(12)),
        "MONTH" => Some(Unit::Months(1)),
        "FORTNIGHT" => Some(Unit::Days(14)),
        "WEEK" => Some(Unit::Days(7)),
        "DAY" => Some(Unit::Days(1)),
        "HOUR" => Some(Unit::Seconds(3600)),
        "MINUTE" | "MIN" => Some(Unit::Seconds(60)),
        "SECOND" | "SEC" => Some(Unit::Seconds(1)),
        _ => None,
    };
    Some(match word {
        "AM" | "A.M." => Token::Meridian(0),
        "PM" | "P.M." => Token::Meridian(12),
        "SEPT" => Token::Month(9),
        "TUES" => Token::Weekday(2),
        "WEDNES" => Token::Weekday(3),
        "THUR" | "THURS" => Token::Weekday(4),
        "DST" => Token::Summer,
        "TOMORROW" => Token::Shift(1),
        "YESTERDAY" => Token::Shift(-1),
        "TODAY" | "NOW" => Token::Shift(0),
        "LAST" => Token::Ordinal(-1),
        "NEXT" => Token::Ordinal(1),
        "AGO" => Token::Direction(-1),
        "HENCE" => Token::Direction(1),
        "T" => Token::Mark(b'T'),
        _ => (place(&MONTHS).map(|index| Token::Month(index + 1)))
            .or_else(|| place(&DAYS).map(Token::Weekday))
            .or(unit.map(Token::Unit))
            .or_else(|| ORDINALS.iter().position(|name| *name == word).map(|index| Token::Ordinal(index as i128)))
            .or_else(|| military_zone(word))
            .or_else(|| named_zone(&word.replace('.', ""), zone, now))?,
    })
}

fn military_zone(word: &str) -> Option<Token> {
    let index = "YXWVUTSRQPONZABCDEFGHIKLM".find(word).filter(|_| word.len() == 1)?;
    Some(Token::Zone((index as i128 - 12) * 60))
}

fn named_zone(word: &str, zone: &Zone, now: i128) -> Option<Token> {
    if matches!(word, "GMT" | "UT" | "UTC") {
        return Some(Token::Zone(0));
    }
    let seasons = [0, 1, 2, 3].map(|quarter| zone.at(now + quarter * 90 * DAY));
    let mut local = seasons.iter().filter(|season| season.abbreviation() == word).map(|season| season.dst().is_dst());
    if let Some(summer) = local.next() {
        return Some(Token::LocalZone(local.all(|other| other == summer).then_some(summer)));
    }
    // Standard names, summer names, and the standard time's minutes east.
    #[rustfmt::skip]
    const ZONES: [(&str, &str, i128); 22] = [
        ("WET", "WEST BST", 0), ("ART", "", -180), ("BRT", "BRST", -180), ("NST", "NDT", -210), ("AST", "ADT", -240),
        ("CLT", "CLST", -240), ("EST", "EDT", -300), ("CST", "CDT", -360), ("MST", "MDT", -420), ("PST", "PDT", -480),
        ("AKST", "AKDT", -540), ("HST HAST", "HADT", -600), ("SST", "", -720),
        ("WAT CET MET MEZ", "CEST MEST MESZ", 60), ("EET CAT SAST", "EEST", 120), ("EAT MSK", "MSD", 180),
        ("IST", "", 330), ("SGT", "", 480), ("KST", "", 540), ("JST", "", 540), ("GST", "", 600), ("NZST", "NZDT", 720),
    ];
    let lists = |names: &str| names.split_whitespace().any(|name| name == word);
    let (standard, _, east) = ZONES.into_iter().find(|zone| lists(zone.0) || lists(zone.1))?;
    Some(if lists(standard) { Token::Zone(east) } else { Token::SummerZone(east) })
}
