//! Configuration files: reading them, and changing them in place.

use std::ops::Range;

use tellin_kernel::Process;

use crate::prelude::*;

const DEEPEST_INCLUDE: usize = 10;

#[derive(Clone)]
pub struct Setting {
    /// The section and the name are in lower case.
    pub key: Vec<u8>,
    /// A bare name has none, and means true.
    pub value: Option<Vec<u8>>,
    pub scope: &'static str,
    pub file: Vec<u8>,
}

#[derive(Default, Clone)]
pub struct Config {
    pub settings: Vec<Setting>,
    /// What `~` means.
    pub home: Vec<u8>,
    /// For `includeIf`.
    pub git_directory: Vec<u8>,
    pub branch: Vec<u8>,
}

/// A section's header, or a setting under one.
struct Line {
    section: Vec<u8>,
    setting: Option<(Vec<u8>, Option<Vec<u8>>)>,
    span: Range<usize>,
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
}

impl Parser<'_> {
    fn next(&mut self) -> u8 {
        let rest = &self.text[self.at..];
        self.at += if rest.starts_with(b"\r\n") { 2 } else { rest.len().min(1) };
        if rest.starts_with(b"\r\n") { b'\n' } else { rest.first().copied().unwrap_or(b'\n') }
    }

    fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> Vec<u8> {
        let length = self.text[self.at..].iter().take_while(|byte| accepts(**byte)).count();
        self.at += length;
        self.text[self.at - length..self.at].to_ascii_lowercase()
    }

    fn skip_blanks(&mut self) {
        self.take_while(|byte| matches!(byte, b' ' | b'\t'));
    }

    fn section(&mut self) -> Option<Vec<u8>> {
        let mut name = self.take_while(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
        self.skip_blanks();
        let mut byte = self.next();
        if byte == b'"' {
            name.push(b'.');
            loop {
                match self.next() {
                    b'\n' => return None,
                    b'"' => break,
                    b'\\' => name.push(self.next()),
                    other => name.push(other),
                }
            }
            byte = self.next();
        }
        (byte == b']' && !name.is_empty()).then_some(name)
    }

    fn value(&mut self) -> Option<Vec<u8>> {
        self.skip_blanks();
        let (mut value, mut kept, mut is_quoted) = (Vec::new(), 0, false);
        loop {
            match self.next() {
                b'\n' if is_quoted => return None,
                b'\n' => return Some(value[..kept].to_vec()),
                b'#' | b';' if !is_quoted => drop(self.take_while(|byte| byte != b'\n')),
                blank @ (b' ' | b'\t') if !is_quoted => value.push(blank),
                byte => {
                    match byte {
                        b'"' => is_quoted = !is_quoted,
                        b'\\' => match self.next() {
                            b'\n' => {}
                            escape => value.push(b"\n\t\x08\\\""[b"ntb\\\"".find_byte(escape)?]),
                        },
                        _ => value.push(byte),
                    }
                    kept = value.len();
                }
            }
        }
    }

    fn lines(&mut self) -> Option<Vec<Line>> {
        let (mut lines, mut section) = (Vec::new(), Vec::new());
        while self.at < self.text.len() {
            let start = self.at;
            self.skip_blanks();
            let name = self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
            self.skip_blanks();
            let setting = match (name.first().map(u8::is_ascii_alphabetic), self.next()) {
                (None, b'\n') => continue,
                (None, b'#' | b';') => {
                    self.take_while(|byte| byte != b'\n');
                    continue;
                }
                (None, b'[') => {
                    section = self.section()?;
                    self.at += self.text[self.at..]
                        .lines_with_terminator()
                        .next()
                        .filter(|rest| rest.trim_ascii().is_empty())
                        .map_or(0, <[u8]>::len);
                    None
                }
                (Some(true), b'\n') => Some((name, None)),
                (Some(true), b'=') => Some((name, Some(self.value()?))),
                _ => return None,
            };
            lines.push(Line { section: section.clone(), setting, span: start..self.at });
        }
        Some(lines)
    }
}

fn parse(text: &[u8], file: &[u8]) -> Result<Vec<Line>> {
    // Each line has a copy of its section's name.
    let longest = text.lines().map(<[u8]>::len).max().unwrap_or(0);
    Charge::new((text.lines().count() + text.find_iter("[").count()) * (2 * longest.min(4096) + 200))?;
    let mut parser = Parser { text, at: if text.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 } };
    let lines = parser.lines().filter(|lines| lines.iter().all(|line| line.section.len() <= 4096));
    lines.ok_or_else(|| fatal!["bad config line ", text[..parser.at].lines().count(), " in file ", file])
}

fn is_word(word: &[u8]) -> bool {
    !word.is_empty() && word.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'-')
}

fn is_section(section: &[u8]) -> bool {
    section.split_str(".").take(1).all(is_word) && !section.contains(&b'\n')
}

/// A key's section and name. The section has its subsection, whose case matters.
fn split_key(key: &[u8]) -> Result<(Vec<u8>, &[u8])> {
    let (section, name) = key.rsplit_once_str(".").ok_or_else(|| failed!["key does not contain a section: ", key])?;
    let section = section_key(section);
    let is_valid = is_word(name) && name[0].is_ascii_alphabetic() && is_section(&section);
    if is_valid { Ok((section, name)) } else { Err(failed!["invalid key: ", key]) }
}

fn section_key(section: &[u8]) -> Vec<u8> {
    let (outer, inner) = section.split_at(section.find_byte(b'.').unwrap_or(section.len()));
    cat![outer.to_ascii_lowercase(), inner]
}

pub fn normal_key(key: &[u8]) -> Result<Vec<u8>> {
    split_key(key).map(|(section, name)| cat![section, ".", name.to_ascii_lowercase()])
}

/// A number in one of C's three bases, perhaps with the unit `k`, `m` or `g`.
pub fn integer(text: &[u8]) -> Option<i64> {
    let text = text.trim_ascii_start().to_ascii_lowercase();
    let power = text.last().and_then(|unit| b"kmg".find_byte(*unit)).map_or(0, |place| place + 1);
    let (sign, digits) = text[..text.len() - power.min(1)].split_at(matches!(text.first(), Some(b'+' | b'-')).into());
    let (digits, radix) = match digits {
        [b'0', b'x', rest @ ..] => (rest, 16),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    digits.first().filter(|first| first.is_ascii_hexdigit())?;
    i64::from_str_radix([sign, digits].concat().to_str().ok()?, radix).ok()?.checked_mul(1 << (10 * power))
}

pub fn boolean(value: Option<&[u8]>) -> Option<bool> {
    match value.map(<[u8]>::to_ascii_lowercase).as_deref() {
        None | Some(b"true" | b"yes" | b"on") => Some(true),
        Some(b"false" | b"no" | b"off" | b"") => Some(false),
        Some(other) => integer(other).and_then(|number| i32::try_from(number).ok()).map(|number| number != 0),
    }
}

impl Config {
    pub fn expand(&self, path: &[u8]) -> Vec<u8> {
        path.strip_prefix(b"~/").map_or(path.to_vec(), |rest| cat![self.home, "/", rest])
    }

    /// Adds a file's settings, if there is such a file.
    pub fn read(&mut self, process: &Process, file: &[u8], scope: &'static str, depth: usize) -> Result {
        let Some(text) = process.read_file(file).if_there("unable to access", file)? else { return Ok(()) };
        if depth > DEEPEST_INCLUDE {
            return Err(fatal!["exceeded maximum include depth (", DEEPEST_INCLUDE, ") while including ", file]);
        }
        for line in parse(&text, file)? {
            let Some((name, value)) = line.setting else { continue };
            let included = value
                .as_ref()
                .filter(|_| name == b"path" && self.includes(&line.section))
                .map(|path| self.expand(path));
            let key = cat![line.section, ".", name];
            self.settings.push(Setting { key, value, scope, file: file.to_vec() });
            if self.settings.len() > 1 << 18 {
                return Err(fatal!["too many settings in ", file]);
            } else if let Some(path) = included {
                let base = if path.starts_with(b"/") { &[][..] } else { &file[..file.len() - base_name(file).len()] };
                self.read(process, &cat![base, path], scope, depth + 1)?;
            }
        }
        Ok(())
    }

    fn includes(&self, section: &[u8]) -> bool {
        let Some((kind, pattern)) = section.strip_prefix(b"includeif.").and_then(|rest| rest.split_once_str(":"))
        else {
            return section == b"include";
        };
        let pattern = cat![self.expand(pattern), when(pattern.ends_with(b"/"), "**")];
        let anywhere = cat![when(!pattern.starts_with(b"/"), "**/"), pattern];
        match kind {
            b"gitdir" | b"gitdir/i" => glob(&anywhere, &self.git_directory, true, kind != b"gitdir"),
            b"onbranch" => glob(&pattern, &self.branch, true, false),
            _ => false,
        }
    }

    /// `key` has its section and name in lower case.
    pub fn all(&self, key: impl AsRef<[u8]>) -> impl DoubleEndedIterator<Item = &[u8]> {
        let own = self.settings.iter().filter(move |setting| setting.key == key.as_ref());
        own.map(|setting| setting.value.as_deref().unwrap_or(b"true"))
    }

    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<&[u8]> {
        self.all(key).next_back()
    }

    pub fn switch(&self, key: impl AsRef<[u8]>) -> Option<bool> {
        self.get(key).map(|value| boolean(Some(value)).unwrap_or(true))
    }

    pub fn is_on(&self, key: impl AsRef<[u8]>) -> bool {
        self.switch(key) == Some(true)
    }

    /// Refuses a setting that would change what the real git does here, and that we lack. `key` has no subsection.
    pub fn refuse(&self, key: &str) -> Result {
        if self.is_on(key.to_lowercase()) {
            Err(unsupported![key, "; give git -c ", key, "= to do without it"])
        } else {
            Ok(())
        }
    }

    /// The subsections of a section, each once, in order.
    pub fn subsections(&self, section: &str) -> Vec<&[u8]> {
        let inner = self.settings.iter().filter_map(|setting| {
            setting.key.strip_prefix(section.as_bytes())?.strip_prefix(b".")?.rsplit_once_str(".")
        });
        Vec::from_iter(BTreeSet::from_iter(inner.map(|parts| parts.0)))
    }
}

fn header(section: &[u8]) -> Vec<u8> {
    match section.split_once_str(".") {
        Some((outer, inner)) => cat!["[", outer, " \"", inner.replace("\\", "\\\\").replace("\"", "\\\""), "\"]\n"],
        None => cat!["[", section, "]\n"],
    }
}

/// Takes out the settings of `key` that `replaces` accepts, and puts `value` in their place or at the end of the
/// section. Gives the new text, and how many went.
pub fn edit(
    text: &[u8],
    file: &[u8],
    key: &[u8],
    value: Option<&[u8]>,
    replaces: &dyn Fn(&[u8]) -> bool,
) -> Result<(Vec<u8>, usize)> {
    let ((section, name), lines) = (split_key(key)?, parse(text, file)?);
    let own = Vec::from_iter(lines.iter().filter(|line| line.section == section));
    let is_old = |line: &&&Line| {
        line.setting.as_ref().is_some_and(|(own, value)| {
            own.eq_ignore_ascii_case(name) && replaces(value.as_deref().unwrap_or_default())
        })
    };
    let mut gone = Vec::from_iter(own.iter().filter(is_old).map(|line| line.span.clone()));
    let (count, place) = (gone.len(), gone.last().or(own.last().map(|line| &line.span)).map(|span| span.end));
    let mut text = text.to_vec();
    if let Some(value) = value {
        let escaped = value.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n").replace("\t", "\\t");
        let quote =
            when(value.starts_with(b" ") || value.ends_with(b" ") || value.find_byteset(b";#\r").is_some(), "\"");
        let at = place.unwrap_or(text.len());
        let opening = place.is_none().then(|| header(&key[..section.len()]));
        let line =
            cat![when(at > 0 && text[at - 1] != b'\n', "\n"), opening, "\t", name, " = ", quote, escaped, quote, "\n"];
        text.splice(at..at, line);
    } else if count > 0 && own.len() == count + 1 && own.windows(2).all(|pair| pair[0].span.end == pair[1].span.start) {
        gone.insert(0, own[0].span.clone());
    }
    gone.into_iter().rev().for_each(|span| drop(text.drain(span)));
    Ok((text, count))
}

/// Renames a section, or with no new name removes it. `None` if there is no such section.
pub fn rename_section(text: &[u8], file: &[u8], old: &[u8], new: Option<&[u8]>) -> Result<Option<Vec<u8>>> {
    if let Some(new) = new.filter(|new| !is_section(new)) {
        return Err(failed!["invalid section name: ", new]);
    }
    let (old, mut edited) = (section_key(old), text.to_vec());
    let own = Vec::from_iter(parse(text, file)?.into_iter().filter(|line| line.section == old));
    for line in own.iter().rev().filter(|line| new.is_none() || line.setting.is_none()) {
        edited.splice(line.span.clone(), new.map(header).unwrap_or_default());
    }
    Ok((!own.is_empty()).then_some(edited))
}
