//! Who did something and when, and git's forms of a date.

use std::io::Write;

use tellin_text::time::{self, Flavour, Zone, jiff};

use crate::prelude::*;

pub const SECOND: i128 = 1_000_000_000;
/// For when neither the environment nor the configuration says.
const DEFAULT: [&str; 2] = ["tellin", "tellin@localhost"];

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Moment {
    pub seconds: i64,
    /// Hours and minutes as they are written, such as -330.
    pub zone: i32,
}

#[derive(Clone, Default, PartialEq)]
pub struct Person {
    pub name: Vec<u8>,
    pub email: Vec<u8>,
    pub when: Moment,
}

impl Person {
    pub fn parse(line: &[u8]) -> Person {
        let (name, rest) = line.split_once_str("<").unwrap_or((line, b""));
        let mut words = rest[rest.rfind_byte(b'>').map_or(rest.len(), |end| end + 1)..].trim_ascii().split_str(" ");
        let when = Moment {
            seconds: words.next().and_then(number).unwrap_or(0),
            zone: words.next().and_then(number).unwrap_or(0),
        };
        Person {
            name: name.trim_ascii_end().to_vec(),
            email: rest.split_str(">").next().unwrap_or_default().to_vec(),
            when,
        }
    }

    pub fn address(&self) -> Vec<u8> {
        cat![self.name, " <", self.email, ">"]
    }

    pub fn line(&self) -> Vec<u8> {
        cat![self.address(), " ", self.when.raw()]
    }
}

impl Moment {
    pub fn raw(self) -> String {
        format!("{} {:+05}", self.seconds, self.zone)
    }

    fn offset(self) -> i64 {
        i64::from(self.zone / 100) * 3600 + i64::from(self.zone % 100) * 60
    }

    fn format(self, format: &[u8]) -> Vec<u8> {
        let (format, mut text) =
            (format.replace("%z", format!("{:+05}", self.zone)).replace("%s", self.seconds.to_string()), Vec::new());
        let local = i128::from(self.seconds.clamp(-1 << 40, 1 << 40) + self.offset()) * SECOND;
        // It fails only for a width that cannot be printed, and then gives what it has.
        _ = time::format(&format.replace("%Z", ""), local, &Zone::UTC, Flavour::C, &mut Bounded(&mut text));
        text
    }
}

struct Bounded<'a>(&'a mut Vec<u8>);

impl Write for Bounded<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.write(&bytes[..bytes.len().min(4096usize.saturating_sub(self.0.len()))])
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

fn relative(mut age: i64) -> String {
    let counted = |count: i64, unit: &str| format!("{count} {unit}{}", plural(count as usize));
    if age < 0 {
        return "in the future".to_owned();
    }
    for (limit, unit, size) in [(90, "second", 60), (90, "minute", 60), (36, "hour", 24)] {
        if age < limit {
            return counted(age, unit) + " ago";
        }
        age = (age + size / 2) / size;
    }
    let months = (age * 24 + 365) / 730;
    let span = match age {
        ..14 => counted(age, "day"),
        14..70 => counted((age + 3) / 7, "week"),
        70..365 => counted((age + 15) / 30, "month"),
        365..1825 if months % 12 > 0 => format!("{}, {}", counted(months / 12, "year"), counted(months % 12, "month")),
        365..1825 => counted(months / 12, "year"),
        _ => counted((age + 183) / 365, "year"),
    };
    span + " ago"
}

/// The zone that ends a date, and what precedes it.
fn written_zone(text: &[u8]) -> Option<(&[u8], i32)> {
    if let Some(rest) = ["Z", " UTC", " GMT"].iter().find_map(|name| text.strip_suffix(name.as_bytes())) {
        return Some((rest, 0));
    }
    let (rest, zone) = text.split_at(text.rfind_byteset(b"+-")?);
    let digits = zone.replace(":", "");
    let hours = if digits.len() == 3 { 100 } else { 1 };
    let is_zone = matches!(digits.len(), 3 | 5) && (rest.contains(&b':') || rest.ends_with(b" "));
    Some((rest.trim_ascii_end(), number::<i32>(&digits).filter(|_| is_zone)? * hours))
}

/// Without what git takes for punctuation at its ends, or for syntax within.
fn plain(text: &[u8]) -> Vec<u8> {
    let trimmed = text.trim_with(|letter| letter <= ' ' || ",:;<>\"\\'".contains(letter));
    trimmed.iter().copied().filter(|byte| !b"\n<>".contains(byte)).collect()
}

impl Git<'_> {
    fn zone(&self) -> Zone {
        Zone::new(self.variable("TZ").unwrap_or_default())
    }

    fn local(&self, seconds: i64) -> Moment {
        let minutes =
            self.zone().zone.to_offset(jiff::Timestamp::from_second(seconds).unwrap_or_default()).seconds() / 60;
        Moment { seconds, zone: minutes / 60 * 100 + minutes % 60 }
    }

    pub fn now(&self) -> Moment {
        self.local((self.process.now() / SECOND) as i64)
    }

    /// A date in any of git's forms, or a phrase such as `2.weeks.ago`.
    pub fn parse_date(&self, text: &[u8]) -> Result<Moment> {
        let (rest, zone) =
            written_zone(text.trim_ascii()).map_or((text.trim_ascii(), None), |(rest, zone)| (rest, Some(zone)));
        let raw = number::<i64>(rest.strip_prefix(b"@").unwrap_or(rest))
            .filter(|seconds| rest[0] == b'@' || *seconds >= 100_000_000);
        let phrase = || {
            let is_dotted = rest.len() >= 10 && rest[4] == b'.' && rest[7] == b'.';
            let mut text = if is_dotted {
                rest.replacen(".", "-", 2)
            } else if rest.contains(&b':') {
                rest.to_vec()
            } else {
                rest.replace(".", " ")
            };
            let now = self.process.now();
            // A day with no time means this time of that day.
            if !text.contains(&b':')
                && text.windows(4).any(|year| year.iter().all(u8::is_ascii_digit))
                && !text.ends_with(b"ago")
            {
                text.extend(self.now().format(b" %T"));
            }
            let seconds = (time::parse(&text, now, &zone.map_or_else(|| self.zone(), |_| Zone::UTC))? / SECOND) as i64;
            Some(seconds - Moment { seconds, zone: zone.unwrap_or(0) }.offset())
        };
        let seconds =
            raw.or_else(phrase).filter(|_| !rest.is_empty()).ok_or_else(|| fatal!["invalid date format: ", text])?;
        Ok(zone.map_or_else(|| self.local(seconds), |zone| Moment { seconds, zone }))
    }

    /// `style` is a value of `--date`.
    pub fn date(&self, moment: Moment, style: &[u8]) -> Result<Vec<u8>> {
        let (name, custom) = style.split_once_str(":").map_or((style, None), |(name, format)| (name, Some(format)));
        let local = name.strip_suffix(b"-local").or((name == b"local").then_some(b"default"));
        let moment = if local.is_some() { self.local(moment.seconds) } else { moment };
        Ok(match (local.unwrap_or(name), custom) {
            (b"default" | b"", None) => moment.format(&cat!["%a %b %-d %T %Y", when(local.is_none(), " %z")]),
            (b"iso" | b"iso8601", None) => moment.format(b"%F %T %z"),
            (b"iso-strict" | b"iso8601-strict", None) if moment.zone == 0 => moment.format(b"%FT%TZ"),
            (b"iso-strict" | b"iso8601-strict", None) => {
                let zone = format!("{:+05}", moment.zone);
                cat![moment.format(b"%FT%T"), &zone[..3], ":", &zone[3..]]
            }
            (b"rfc" | b"rfc2822", None) => moment.format(b"%a, %-d %b %Y %T %z"),
            (b"short", None) => moment.format(b"%F"),
            (b"raw", None) => moment.raw().into(),
            (b"unix", None) => cat![moment.seconds],
            (b"relative", None) => relative(self.now().seconds.saturating_sub(moment.seconds)).into(),
            (b"format", Some(format)) => moment.format(format),
            (b"human" | b"auto", _) => return Err(unsupported!["the date format ", style]),
            _ => return Err(fatal!["unknown date format ", style]),
        })
    }

    fn person(&self, role: &str) -> Result<Person> {
        let field = |field: &str| {
            let variable = self.variable(&format!("GIT_{role}_{field}").to_uppercase());
            variable.or_else(|| [role, "user"].iter().find_map(|section| self.config.get(format!("{section}.{field}"))))
        };
        let name = plain(field("name").unwrap_or(DEFAULT[0].as_bytes()));
        let email = plain(field("email").or(self.variable("EMAIL")).unwrap_or(DEFAULT[1].as_bytes()));
        if name.is_empty() {
            return Err(fatal!["empty ident name (for <", email, ">) not allowed"]);
        }
        let date = self.variable(&format!("GIT_{role}_DATE").to_uppercase()).filter(|date| !date.is_empty());
        Ok(Person { name, email, when: date.map_or_else(|| Ok(self.now()), |date| self.parse_date(date))? })
    }

    pub fn author(&self) -> Result<Person> {
        self.person("author")
    }

    pub fn committer(&self) -> Result<Person> {
        self.person("committer")
    }

    /// As `.mailmap` has them.
    pub fn mapped(&self, person: &Person) -> Person {
        let map = self.mailmap.get_or_init(|| {
            let text = self.top.as_ref().and_then(|_| self.process.read_file(b".mailmap").ok());
            gix_mailmap::Snapshot::from_bytes(&text.unwrap_or_default())
        });
        let given = gix_actor::SignatureRef { name: person.name.as_bstr(), email: person.email.as_bstr(), time: "" };
        let found = map.try_resolve_ref(given);
        let pick = |found: Option<&bstr::BStr>, own: &Vec<u8>| found.map_or(own.clone(), |text| text.to_vec());
        Person {
            name: pick(found.as_ref().and_then(|found| found.name), &person.name),
            email: pick(found.and_then(|found| found.email), &person.email),
            when: person.when,
        }
    }
}
