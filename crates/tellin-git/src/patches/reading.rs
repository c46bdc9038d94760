//! Finding the patches in a text. Arrays of two hold the old side and then the new.

use std::iter::Peekable;

use tellin_text::base85;

use crate::pieces::octal;
use crate::prelude::*;

#[derive(Default)]
pub struct Hunk<'a> {
    pub starts: [usize; 2],
    /// Each line with its mark. It has its newline, unless the patch says that there is none.
    pub lines: Vec<(u8, &'a [u8])>,
    /// As it was written.
    pub text: Vec<u8>,
}

/// Compressed bytes, and whether they are a delta.
pub type Block = (Vec<u8>, bool);

#[derive(Default)]
pub struct Patch<'a> {
    /// `None` for a side on which there is no file.
    pub paths: [Option<Vec<u8>>; 2],
    /// 0 if it is not stated.
    pub modes: [u32; 2],
    /// The blobs' names, which may be short.
    pub ids: [&'a [u8]; 2],
    pub is_copy: bool,
    pub score: u32,
    pub hunks: Vec<Hunk<'a>>,
    /// What makes each side out of the other.
    pub blocks: Option<[Option<Block>; 2]>,
}

impl Patch<'_> {
    pub fn path(&self) -> &[u8] {
        self.paths[1].as_ref().or(self.paths[0].as_ref()).map_or(&[], Vec::as_slice)
    }

    /// Of the lines that go, and of those that come.
    pub fn counts(&self) -> [usize; 2] {
        [b'-', b'+'].map(|mark| self.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.0 == mark).count())
    }

    pub fn reverse(&mut self) {
        self.paths.reverse();
        self.modes.reverse();
        self.ids.reverse();
        self.blocks.iter_mut().for_each(|blocks| blocks.reverse());
        for hunk in &mut self.hunks {
            hunk.starts.reverse();
            hunk.lines.iter_mut().filter(|line| line.0 != b' ').for_each(|line| line.0 = b'+' + b'-' - line.0);
        }
    }
}

struct Reader<'a> {
    lines: Peekable<bstr::LinesWithTerminator<'a>>,
    number: usize,
    strip: usize,
    recounts: bool,
}

fn unquoted(text: &[u8]) -> Vec<u8> {
    gix_quote::ansi_c::undo(text.as_bstr()).map_or(text.to_vec(), |(name, _)| name.to_vec())
}

impl<'a> Reader<'a> {
    /// The rest of the next line, with no line end, if it starts so.
    fn take(&mut self, start: &str) -> Option<&'a [u8]> {
        let line = self.lines.next_if(|line| line.starts_with(start.as_bytes()))?;
        self.number += 1;
        line[start.len()..].lines().next().or(Some(b""))
    }

    fn corrupt(&self) -> Error {
        fatal!["corrupt patch at line ", self.number + 1]
    }

    fn stripped(&self, name: &[u8]) -> Option<Vec<u8>> {
        name.splitn_str(self.strip + 1, "/")
            .nth(self.strip)
            .map(|name| name.trim_start_with(|letter| letter == '/').to_vec())
    }

    /// The name on a `---` or `+++` line. diff dates an absent file at the epoch.
    fn side(&self, line: &[u8]) -> Option<Vec<u8>> {
        let (name, stamp) = line.split_once_str("\t").unwrap_or((line, b""));
        let name = Some(unquoted(name.trim_ascii_end())).filter(|name| {
            name != b"/dev/null" && !stamp.starts_with(b"1970-01-01 ") && !stamp.starts_with(b"1969-12-31 ")
        })?;
        Some(self.stripped(&name).unwrap_or(name))
    }

    /// The name that both halves of a `diff --git` line have.
    fn shared_name(&self, line: &[u8]) -> Option<Vec<u8>> {
        line.find_iter(" ").take(1000).find_map(|space| {
            self.stripped(&unquoted(&line[..space]))
                .filter(|old| Some(old) == self.stripped(&unquoted(&line[space + 1..])).as_ref())
        })
    }

    fn git_header(&mut self, line: &[u8]) -> Result<Patch<'a>> {
        let name = self.shared_name(line);
        let mut patch = Patch { paths: [name.clone(), name], ..Patch::default() };
        let keys = [
            "--- ",
            "+++ ",
            "old mode ",
            "new mode ",
            "deleted file mode ",
            "new file mode ",
            "rename from ",
            "rename to ",
            "copy from ",
            "copy to ",
            "similarity index ",
            "dissimilarity index ",
            "index ",
        ];
        while let Some((key, value)) = keys.iter().enumerate().find_map(|(key, start)| Some((key, self.take(start)?))) {
            let side = key % 2;
            match key {
                0 | 1 => patch.paths[side] = self.side(value),
                2..6 => {
                    patch.modes[side] =
                        octal(value).ok_or_else(|| fatal!["invalid mode on line ", self.number, ": ", value])?
                }
                6..10 => {
                    (patch.paths[side], patch.is_copy) =
                        (self.stripped(&cat!["x/".repeat(self.strip.min(1)), unquoted(value)]), key >= 8)
                }
                10 | 11 => patch.score = value.strip_suffix(b"%").and_then(number).unwrap_or(0),
                _ => {
                    let (ids, mode) = value.split_once_str(" ").unwrap_or((value, b""));
                    patch.ids = ids.split_once_str("..").unwrap_or_default().into();
                    patch.modes = octal(mode).map_or(patch.modes, |mode| [mode; 2]);
                }
            }
            if let 4 | 5 = key {
                patch.paths[1 - side] = None;
            }
        }
        if patch.paths == [None, None] {
            Err(fatal!["git diff header lacks filename information (line ", self.number, ")"])
        } else {
            Ok(patch)
        }
    }

    fn hunk(&mut self, header: &[u8]) -> Result<Hunk<'a>> {
        let range = |word: &[u8]| {
            word.split_once_str(",")
                .map_or(number(word).zip(Some(1usize)), |(start, count)| number::<usize>(start).zip(number(count)))
        };
        let ranges = header
            .split_once_str(" @@")
            .and_then(|parts| parts.0.split_once_str(" +"))
            .and_then(|(old, new)| Some([range(old)?, range(new)?]));
        let ranges = ranges.ok_or_else(|| fatal!["corrupt patch at line ", self.number])?;
        let (mut hunk, mut left) = (
            Hunk { starts: ranges.map(|range| range.0), lines: Vec::new(), text: cat!["@@ -", header, "\n"] },
            ranges.map(|range| range.1),
        );
        loop {
            let line = self.lines.peek().copied().unwrap_or_default();
            match line {
                [b'\\', ..] => hunk
                    .lines
                    .last_mut()
                    .into_iter()
                    .for_each(|last| last.1 = last.1.strip_suffix(b"\n").unwrap_or(last.1)),
                _ if !self.recounts && left == [0, 0] => return Ok(hunk),
                [b' ' | b'-' | b'+', .., b'\n'] | [b'\n'] => {
                    let (mark, text) = if line == b"\n" { (b' ', line) } else { (line[0], &line[1..]) };
                    for (side, other) in [(0, b'+'), (1, b'-')].into_iter().filter(|_| !self.recounts) {
                        left[side] =
                            left[side].checked_sub(usize::from(mark != other)).ok_or_else(|| self.corrupt())?;
                    }
                    hunk.lines.push((mark, text));
                }
                _ if self.recounts => return Ok(hunk),
                _ => return Err(self.corrupt()),
            }
            hunk.text.extend(line);
            self.take("");
        }
    }

    fn block(&mut self) -> Result<Option<Block>> {
        let Some(is_delta) = self.take("literal ").map(|_| false).or_else(|| self.take("delta ").map(|_| true)) else {
            return Ok(None);
        };
        let mut bytes = Vec::new();
        while let Some(line) = self.take("").filter(|line| !line.is_empty()) {
            bytes.extend(base85::decode(line).ok_or_else(|| fatal!["corrupt binary patch at line ", self.number])?);
        }
        Ok(Some((bytes, is_delta)))
    }

    fn next(&mut self) -> Result<Option<Patch<'a>>> {
        let mut patch = loop {
            if let Some(line) = self.take("diff --git ") {
                break self.git_header(line)?;
            } else if let Some(old) = self.take("--- ") {
                let Some(new) =
                    self.take("+++ ").filter(|_| self.lines.peek().is_some_and(|line| line.starts_with(b"@@ -")))
                else {
                    continue;
                };
                // Without git's header, two names are one file and its backup.
                let [old, new] = [old, new].map(|line| self.side(line));
                let name =
                    new.clone().filter(|new| !old.as_ref().is_some_and(|old| new.starts_with(old))).or(old.clone());
                break Patch { paths: [old.and(name.clone()), new.and(name)], ..Patch::default() };
            } else if let Some(line) = self.take("@@ -") {
                return Err(fatal!["patch fragment without header at line ", self.number, ": @@ -", line]);
            } else if self.take("").is_none() {
                return Ok(None);
            }
        };
        while let Some(header) = self.take("@@ -") {
            patch.hunks.push(self.hunk(header)?);
        }
        if self.take("GIT binary patch").or_else(|| self.take("Binary files ")).is_some() {
            let (forward, backward) = (self.block()?, self.block()?);
            patch.blocks = Some([backward, forward]);
        }
        Ok(Some(patch))
    }
}

/// `strip` is how many leading names of each path are dropped. With `recounts`, the counts in hunks' headers are ignored.
pub fn read(text: &[u8], strip: usize, recounts: bool) -> Result<Vec<Patch<'_>>> {
    Charge::new(2 * text.len() + 32 * text.lines().count())?;
    let mut reader =
        Reader { lines: text.lines_with_terminator().peekable(), number: 0, strip: strip.min(4096), recounts };
    std::iter::from_fn(|| reader.next().transpose()).collect()
}
