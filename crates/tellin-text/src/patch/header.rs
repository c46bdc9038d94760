//! Finds the next patch among other text, and reads what it says about its files.

use super::{Format, Reader, unindent};
use crate::diff::{Memory, is_space};
use crate::escape::{self, Flavour};
use crate::time::{self, Zone};
use crate::{Fuel, Stopped, leading_digits, skip_space};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    #[default]
    Unknown,
    Empty,
    Absent,
}

#[derive(Debug, Clone, Default)]
pub struct Side<'a> {
    /// `None` for `/dev/null`, and for a name with too few parts to strip.
    pub name: Option<Vec<u8>>,
    /// What follows the name.
    pub stamp: &'a [u8],
    /// The kind and permissions that git gives, or 0.
    pub mode: u32,
    pub presence: Presence,
    is_null: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Header<'a> {
    pub format: Format,
    pub sides: [Side<'a>; 2],
    pub index: Option<Vec<u8>>,
    pub is_git: bool,
    pub renames: bool,
    pub copies: bool,
    pub has_prerequisite: bool,
    /// The text between the previous patch and the first hunk, and that hunk's line number.
    pub preamble: &'a [u8],
    pub line_number: usize,
}

/// Drops `strip` leading parts of a name, or all its directories.
fn stripped(name: &[u8], strip: Option<usize>) -> Option<Vec<u8>> {
    let mut starts = memchr::memchr_iter(b'/', name).map(|slash| slash + 1).filter(|&at| name.get(at) != Some(&b'/'));
    let start = strip.map_or(Some(starts.clone().next_back().unwrap_or(0)), |count| {
        count.checked_sub(1).map_or(Some(0), |last| starts.nth(last))
    });
    Some(name[start?..].to_vec()).filter(|name| !name.is_empty())
}

/// Reads a name, in C's quotes or else of `length` bytes, and gives what follows.
fn name(text: &[u8], length: usize) -> Option<(Vec<u8>, &[u8])> {
    let Some(mut rest) = text.strip_prefix(b"\"") else { return Some((text[..length].to_vec(), &text[length..])) };
    let mut name = Vec::new();
    loop {
        match *rest.split_off_first()? {
            b'"' => return Some((name, rest)),
            b'\\' => _ = escape::decode_one(&mut rest, Flavour::Format, false, &mut name),
            byte => name.push(byte),
        }
    }
}

fn word_length(text: &[u8]) -> usize {
    text.iter().position(|&byte| is_space(byte)).unwrap_or(text.len())
}

/// No name is longer. This keeps the copies of a header small.
const LONGEST_HEADER: usize = 1 << 16;

impl<'a> Side<'a> {
    /// A name may hold spaces only if a tab ends it.
    fn read(&mut self, text: &'a [u8], strip: Option<usize>) {
        let text = skip_space(text);
        let length = memchr::memchr(b'\t', text).map_or(word_length(text), |tab| text[..tab].trim_ascii_end().len());
        let Some((name, stamp)) = name(text, length) else { return };
        self.is_null = name == b"/dev/null";
        if let Some(name) = stripped(&name, strip).filter(|_| !self.is_null) {
            (self.name, self.stamp) = (Some(name), stamp.strip_suffix(b"\r").unwrap_or(stamp));
        }
    }

    /// diff dates an absent file at the epoch, in a zone that the patch may not name.
    fn note_no_lines(&mut self) {
        let stamp = Some(self.stamp.trim_ascii()).filter(|stamp| !stamp.is_empty());
        let seconds = stamp
            .and_then(|stamp| time::parse(stamp, i128::from(u64::MAX), &Zone::UTC))
            .map(|time| time / 1_000_000_000);
        let is_absent = self.is_null || seconds.is_some_and(|seconds| seconds.abs() < 25 * 3600);
        self.presence = if is_absent { Presence::Absent } else { Presence::Empty };
    }
}

impl Header<'_> {
    /// Reads one of the lines that git adds, and tells whether it was one.
    fn read_extension(&mut self, line: &[u8]) -> bool {
        let mode = |text: &[u8]| if let (mode, 6) = leading_digits(skip_space(text), 8, 7) { mode as u32 } else { 0 };
        let [old, new] = &mut self.sides;
        if let Some(rest) = line.strip_prefix(b"index ") {
            let (hashes, rest) = rest.split_at(word_length(rest));
            let Some(dots) = memchr::memmem::find(hashes, b"..") else { return false };
            let hashes = [&hashes[..dots], &hashes[dots + 2..]];
            if hashes.iter().any(|hash| hash.is_empty() || !hash.iter().all(u8::is_ascii_hexdigit)) {
                return false;
            }
            for (side, hash) in [old, new].into_iter().zip(hashes) {
                side.mode = if rest.trim_ascii().is_empty() { side.mode } else { mode(rest) };
                side.presence = match hash {
                    _ if hash.iter().all(|&digit| digit == b'0') => Presence::Absent,
                    _ if b"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391".starts_with(hash) => Presence::Empty,
                    _ => Presence::Unknown,
                };
            }
        } else if let Some(rest) = line.strip_prefix(b"old mode ") {
            old.mode = mode(rest);
        } else if let Some(rest) = line.strip_prefix(b"new mode ") {
            new.mode = mode(rest);
        } else if let Some(rest) = line.strip_prefix(b"deleted file mode ") {
            (old.mode, new.presence) = (mode(rest), Presence::Absent);
        } else if let Some(rest) = line.strip_prefix(b"new file mode ") {
            (new.mode, old.presence) = (mode(rest), Presence::Absent);
        } else if line.starts_with(b"rename from ") || line.starts_with(b"rename to ") {
            self.renames = true;
        } else if line.starts_with(b"copy from ") || line.starts_with(b"copy to ") {
            self.copies = true;
        } else {
            return false;
        }
        true
    }
}

fn git_names(text: &[u8]) -> Option<[Vec<u8>; 2]> {
    let (old, rest) = name(skip_space(text), word_length(skip_space(text)))?;
    let (new, rest) = name(skip_space(rest), word_length(skip_space(rest)))?;
    skip_space(rest).is_empty().then_some([old, new])
}

/// For a line like `1,2c3`, or `1,2c` as ed has it: whether it has the second range.
fn command(line: &[u8]) -> Option<bool> {
    let range = |text: &[u8]| text.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b',')).count();
    let [b'a' | b'c' | b'd', rest @ ..] = &line[range(line)..] else { return None };
    (line[0].is_ascii_digit() && skip_space(&rest[range(rest)..]).is_empty()).then_some(range(rest) > 0)
}

impl<'a> Reader<'a> {
    /// Moves to the first hunk of the next patch, in the `wanted` format if one is given. `strip` is patch's `-p`.
    /// Hunks that no name precedes count only if the caller `knows_file`.
    pub fn header(
        &mut self,
        wanted: Option<Format>,
        strip: Option<usize>,
        knows_file: bool,
        fuel: Fuel,
        memory: Memory,
    ) -> Result<Option<Header<'a>>, Stopped> {
        (self.indent, self.strips_returns) = (0, false);
        let (mut header, start, allows) =
            (Header::default(), self.rest, |format| wanted.is_none_or(|only| only == format));
        let (mut is_named, mut is_extended, mut has_script, mut has_returns) = (knows_file, false, false, false);
        let (mut previous, mut previous_line, mut previous_indent) = ((self.rest, self.number), &b""[..], 0);
        let mut first_command = None;
        let (format, place, indent) = loop {
            let here = (self.rest, self.number);
            let Some(whole) = self.line() else {
                match (has_script, is_extended) {
                    (false, false) => return Ok(None),
                    _ => break (if has_script { Format::Ed } else { Format::Unified }, here, 0),
                }
            };
            fuel(1 + whole.len() / 64).then_some(()).ok_or(Stopped)?;
            let (line, indent) = unindent(&whole[..whole.len().min(LONGEST_HEADER)], usize::MAX);
            let (after_stars, has_return) = (previous_line.starts_with(b"********"), whole.ends_with(b"\r"));
            has_script |= is_named && allows(Format::Ed) && command(line) == Some(false);
            if let Some((mark, rest)) = line.split_at_checked(4)
                && (mark == b"--- " || mark == b"+++ " || mark == b"*** " && !after_stars)
            {
                // Until the format is known, `---` is taken for the new file, as in a context diff.
                header.sides[usize::from(mark == b"--- ")].read(rest, strip);
                (is_named, has_returns) = (true, has_return);
            } else if let Some(rest) = line.strip_prefix(b"Index:").map(<[u8]>::trim_ascii) {
                header.index = name(rest, rest.len()).and_then(|(name, _)| stripped(&name, strip));
                (is_named, has_returns) = (true, has_return);
            } else if line.starts_with(b"Prereq:") {
                header.has_prerequisite = true;
            } else if let Some(rest) = line.strip_prefix(b"diff --git ") {
                if is_extended {
                    break (Format::Unified, here, 0);
                }
                let names = git_names(rest).map_or([None, None], |names| names.map(|name| stripped(&name, strip)));
                let is_whole = names.iter().all(Option::is_some);
                header.sides.iter_mut().zip(names).for_each(|(side, name)| side.name = name.filter(|_| is_whole));
                (header.is_git, is_named) = (true, true);
            } else if header.is_git && line.starts_with(b"GIT binary patch") {
                break (Format::GitBinary, here, 0);
            } else if header.is_git {
                is_extended |= header.read_extension(line);
            }
            let is_zero = |text: &[u8]| leading_digits(text, 10, 2) == (0, 1);
            if is_named && allows(Format::Unified) && line.starts_with(b"@@ -") {
                let [old, new] = &mut header.sides;
                std::mem::swap(old, new);
                std::mem::swap(&mut old.mode, &mut new.mode);
                std::mem::swap(&mut old.presence, &mut new.presence);
                let second = skip_space(&line[4 + word_length(&line[4..])..]).strip_prefix(b"+").unwrap_or_default();
                [(old, &line[4..]), (new, second)]
                    .into_iter()
                    .filter(|pair| is_zero(pair.1))
                    .for_each(|pair| pair.0.note_no_lines());
                break (Format::Unified, here, indent);
            } else if is_named
                && allows(Format::Context)
                && after_stars
                && indent == previous_indent
                && line.starts_with(b"*** ")
            {
                is_zero(&line[4..]).then(|| header.sides[0].note_no_lines());
                has_returns = has_return;
                break (Format::Context, previous, indent);
            } else if is_named
                && allows(Format::Normal)
                && indent >= previous_indent
                && command(previous_line) == Some(true)
                && matches!(line, [b'<' | b'>', b' ', ..])
            {
                has_returns = previous_line.ends_with(b"\r");
                // A damaged hunk before this one must be reported, not passed over.
                break (Format::Normal, first_command.unwrap_or(previous), indent);
            } else if is_named && indent == 0 && command(line) == Some(true) {
                first_command.get_or_insert(here);
            }
            (previous, previous_line, previous_indent) = (here, line, indent);
        };
        (self.rest, self.number) = place;
        (self.format, self.indent, self.strips_returns) = (format, indent, has_returns);
        let first = (format == Format::Context).then(|| self.clone().hunk(memory).ok()?).flatten();
        if first.is_some_and(|hunk| hunk.lines[1].is_empty() && hunk.first[1] == 1) {
            header.sides[1].note_no_lines();
        }
        if format == Format::GitBinary {
            self.line();
        }
        Ok(Some(Header { format, preamble: &start[..start.len() - place.0.len()], line_number: place.1 + 1, ..header }))
    }
}
