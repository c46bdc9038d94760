//! Sizes as `ls`, `du` and `df` print them: in blocks or for people, and always rounded up.

use crate::frame::*;
use tellin_text::options::{SizeError, size};

const POWERS: [&str; 7] = ["", "K", "M", "G", "T", "P", "E"];

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// In powers of 1024 or of 1000.
    Human(u64),
    /// So many bytes, with what to print after the number.
    Block(u64, &'static str, &'static str),
}

impl Unit {
    pub const BYTE: Unit = Unit::Block(1, "", "");
    pub const KIBIBYTE: Unit = Unit::Block(1024, "", "");

    fn parse(text: &[u8]) -> Result<Unit, SizeError> {
        let text = text.strip_prefix(b"'").unwrap_or(text);
        let bytes = match text {
            b"human-readable" => return Ok(Unit::Human(1024)),
            b"si" => return Ok(Unit::Human(1000)),
            _ => size(text, "EgGkKmMPtTYZ")?,
        };
        Ok(match text {
            _ if bytes == 0 => return Err(SizeError::Invalid),
            [b'k' | b'K', b'B'] => Unit::Block(bytes, "k", "B"),
            [letter, rest @ ..] if letter.is_ascii_alphabetic() => {
                let power = POWERS.into_iter().find(|power| power.as_bytes().eq_ignore_ascii_case(&[*letter]));
                Unit::Block(bytes, power.unwrap_or_default(), ["", "B", "iB"][rest.len()])
            }
            _ => Unit::Block(bytes, "", ""),
        })
    }

    pub fn from_option(run: &Run, option: Found) -> Result<Unit> {
        run.option_size(option, Unit::parse(option.value))
    }

    /// What the command's own variable, or else `BLOCK_SIZE` or `BLOCKSIZE`, asks for.
    fn from_environment(run: &Run, variable: &str) -> Option<Unit> {
        let environment = run.process.env();
        Unit::parse([variable, "BLOCK_SIZE", "BLOCKSIZE"].iter().find_map(|name| environment.get(name.as_bytes()))?)
            .ok()
    }

    /// For the lengths that `ls` prints, which `BLOCKSIZE` leaves in bytes.
    pub fn of_lengths(run: &Run, variable: &str) -> Unit {
        let is_set = run.has_variable(variable) || run.has_variable("BLOCK_SIZE");
        is_set.then(|| Unit::from_environment(run, variable)).flatten().unwrap_or(Unit::BYTE)
    }

    pub fn standard(run: &Run, variable: &str) -> Unit {
        let fallback = if run.has_variable("POSIXLY_CORRECT") { Unit::Block(512, "", "") } else { Unit::KIBIBYTE };
        Unit::from_environment(run, variable).unwrap_or(fallback)
    }

    pub fn show(self, bytes: u64) -> String {
        let base = match self {
            Unit::Block(size, power, rest) => {
                return [itoa::Buffer::new().format(bytes.div_ceil(size)), power, rest].concat();
            }
            Unit::Human(base) if bytes < base => return bytes.to_string(),
            Unit::Human(base) => base,
        };
        let mut power = bytes.ilog(base);
        power += u32::from(bytes.div_ceil(base.pow(power)) == base);
        let letter = if (base, power) == (1000, 1) { "k" } else { POWERS[power as usize] };
        match (u128::from(bytes) * 10).div_ceil(base.pow(power).into()) {
            tenths @ ..100 => format!("{}.{}{letter}", tenths / 10, tenths % 10),
            _ => format!("{}{letter}", bytes.div_ceil(base.pow(power))),
        }
    }
}

/// The `strftime` format that a `--time-style` names.
pub fn time_format<'a>(run: &Run, style: &'a [u8]) -> Result<&'a [u8]> {
    let styles = [("full-iso", "%Y-%m-%d %H:%M:%S.%N %z"), ("long-iso", "%Y-%m-%d %H:%M"), ("iso", "%Y-%m-%d")];
    let named = || tellin_text::options::choose("time style", style, &styles, run.utf8).map(str::as_bytes);
    style.strip_prefix(b"+").map_or_else(named, Ok).map_err(Error::usage)
}
