//! The placeholders of `--format`.

use super::Step;
use super::pretty::Pretty;
use super::selection::Logged;
use crate::identity::Person;
use crate::message;
use crate::pieces::width;
use crate::prelude::*;

/// What `%<(…)` asks of the next placeholder.
struct Column {
    width: usize,
    /// How many halves of the padding go before the text.
    before: usize,
    cut: Vec<u8>,
}

/// The longest start of the text that fits, or with `from_end` the longest end.
fn fitting(text: &[u8], mut room: usize, from_end: bool) -> Vec<u8> {
    let mut characters = Vec::from_iter(tellin_text::characters::iterate(text, true));
    from_end.then(|| characters.reverse());
    characters.truncate(
        characters
            .iter()
            .take_while(|letter| room.checked_sub(width(letter)).map(|left| room = left).is_some())
            .count(),
    );
    from_end.then(|| characters.reverse());
    characters.concat()
}

impl Column {
    fn fit(&self, text: &[u8]) -> Vec<u8> {
        let (spare, room) = (self.width.saturating_sub(width(text)), self.width.saturating_sub(2));
        match &self.cut[..] {
            b"trunc" if width(text) > self.width => cat![fitting(text, room, false), ".."],
            b"ltrunc" if width(text) > self.width => cat!["..", fitting(text, room, true)],
            b"mtrunc" if width(text) > self.width => {
                cat![fitting(text, room / 2, false), "..", fitting(text, room - room / 2, true)]
            }
            _ => cat![" ".repeat(spare * self.before / 2), text, " ".repeat(spare - spare * self.before / 2)],
        }
    }
}

pub fn hex_byte(text: &[u8]) -> Option<u8> {
    data_encoding::HEXLOWER_PERMISSIVE.decode(text.get(..2)?).ok()?.pop()
}

impl Pretty<'_> {
    fn person_field(&self, person: &Person, letter: u8) -> Result<Option<Vec<u8>>> {
        let mapped = || self.git.mapped(person);
        let local = |email: &[u8]| email.split_str("@").next().unwrap_or_default().to_vec();
        let style = match letter {
            b'n' => return Ok(Some(person.name.clone())),
            b'N' => return Ok(Some(mapped().name)),
            b'e' => return Ok(Some(person.email.clone())),
            b'E' => return Ok(Some(mapped().email)),
            b'l' => return Ok(Some(local(&person.email))),
            b'L' => return Ok(Some(local(&mapped().email))),
            b'd' => return self.date(person).map(Some),
            b'D' => "rfc",
            b'r' => "relative",
            b't' => "unix",
            b'i' => "iso",
            b'I' => "iso-strict",
            b's' => "short",
            b'h' => "human",
            _ => return Ok(None),
        };
        self.git.date(person.when, style.as_bytes()).map(Some)
    }

    /// The text for what follows a `%`, and how much of that it takes. `None` if it is no placeholder.
    fn placeholder(&self, text: &[u8], step: &Step, logged: Option<&Logged>) -> Result<Option<(Vec<u8>, usize)>> {
        let commit = &step.commit;
        let parents = |name: &dyn Fn(Id) -> Result<String>| {
            step.parents.iter().map(|id| name(*id)).collect::<Result<Vec<_>>>().map(|names| names.join(" ").into())
        };
        let value = match *text {
            [b'a' | b'c', letter, ..] => {
                return Ok(self
                    .person_field(if text[0] == b'a' { &commit.author } else { &commit.committer }, letter)?
                    .map(|value| (value, 2)));
            }
            [b'g', letter @ (b'd' | b'D'), ..] => {
                return Ok(Some((
                    logged.map(|logged| self.selector(logged, letter == b'd')).transpose()?.unwrap_or_default(),
                    2,
                )));
            }
            [b'g', b's', ..] => {
                return Ok(Some((logged.map(|logged| logged.entry.message.clone()).unwrap_or_default(), 2)));
            }
            [b'g', letter @ (b'n' | b'N' | b'e' | b'E'), ..] => {
                return Ok(Some((
                    logged
                        .map(|logged| self.person_field(&logged.entry.person, letter))
                        .transpose()?
                        .flatten()
                        .unwrap_or_default(),
                    2,
                )));
            }
            [b'x', ..] => return Ok(hex_byte(&text[1..]).map(|byte| (vec![byte], 3))),
            [b'C', b'(', ..] if !text.starts_with(b"C(always") => {
                return Ok(text.find_byte(b')').map(|end| (Vec::new(), end + 1)));
            }
            [b'C', b'r' | b'g' | b'b', ..] => {
                return Ok(["Cred", "Cgreen", "Cblue", "Creset"]
                    .iter()
                    .find(|name| text.starts_with(name.as_bytes()))
                    .map(|name| (Vec::new(), name.len())));
            }
            _ if text.starts_with(b"(trailers)") => {
                return Ok(Some((message::cleaned(message::trailers(&commit.message), None), 10)));
            }
            [b'C' | b'w' | b'<' | b'>', b'(' | b'|' | b'>', ..] | [b'(' | b'G' | b'S' | b'N', ..] => {
                return Err(unsupported!["the placeholder %", &text[..text.find_byte(b')').map_or(1, |end| end + 1)]]);
            }
            [b'H', ..] => cat![commit.id],
            [b'h', ..] => self.short(commit.id)?.into(),
            [b'T', ..] => cat![commit.tree],
            [b't', ..] => self.short(commit.tree)?.into(),
            [b'P', ..] => parents(&|id| Ok(id.to_string()))?,
            [b'p', ..] => parents(&|id| self.short(id))?,
            [b'd', ..] => self.decorations(commit.id, [" (", ")"])?.unwrap_or_default(),
            [b'D', ..] => self.decorations(commit.id, ["", ""])?.unwrap_or_default(),
            [b's', ..] => commit.subject(),
            [b'f', ..] => message::slug(&commit.message),
            [b'b', ..] => message::body(&commit.message).to_vec(),
            [b'B', ..] => commit.message.clone(),
            [b'e', ..] => Vec::new(),
            [b'm', ..] => cat![if step.is_left { "<" } else { ">" }],
            [b'n', ..] => cat!["\n"],
            [b'%', ..] => cat!["%"],
            _ => return Ok(None),
        };
        Ok(Some((value, 1)))
    }

    pub fn expand(&self, mut format: &[u8], step: &Step, logged: Option<&Logged>) -> Result<Vec<u8>> {
        let (mut text, mut column) = (Buffer::new(), None);
        while let Some((literal, rest)) = format.split_once_str("%") {
            text.extend(literal)?;
            let aligned = [("<(", 0), (">(", 2), ("><(", 1)]
                .into_iter()
                .find_map(|(start, before)| Some((rest.strip_prefix(start.as_bytes())?.split_once_str(")")?, before)));
            if let Some(((inner, after), before)) = aligned {
                let (size, cut) = inner.split_once_str(",").unwrap_or((inner, b""));
                (column, format) = (
                    number(size.trim_ascii()).filter(|width| *width <= 1 << 14).map(|width| Column {
                        width,
                        before,
                        cut: cut.trim_ascii().to_vec(),
                    }),
                    after,
                );
                continue;
            }
            let (sign, name) = rest.split_at(rest.first().is_some_and(|first| b"+- ".contains(first)).into());
            let (mut value, length) = self.placeholder(name, step, logged)?.unwrap_or((cat!["%", sign], 0));
            if let Some(column) = column.take_if(|_| !name.starts_with(b"C")) {
                value = column.fit(&value);
            }
            match (sign, value.is_empty(), length > 0) {
                (b"+", false, true) => text.push(b'\n')?,
                (b" ", false, true) => text.push(b' ')?,
                (b"-", true, _) => text.truncate(text.trim_end_with(|letter| letter == '\n').len()),
                _ => {}
            }
            text.extend(&value)?;
            format = &name[length..];
        }
        Ok(cat![text, format])
    }
}
