//! patch: takes each patch of the input in turn. Reading and matching hunks is in `tellin_text::patch`.

mod files;
mod settings;
mod target;

use super::allowance;
use crate::frame::*;
use files::{KIND_BITS, LINK, Outcome};
use settings::{ReadOnly, Settings, fatal};
use std::collections::{BTreeMap, BTreeSet};
use tellin_kernel::Access;
use tellin_kernel::memory::{Buffer, Charge};
use tellin_text::diff::Lines;
use tellin_text::patch::{self, Format, Header, Hunk, Patcher, Presence, Reader};
use tellin_text::quote::{self, Style};

pub const PATCH: Command =
    Command { declaration: settings::DECLARATION, main: |run| super::with_named_pointer(run, main) };

struct Session<'s, 'a> {
    run: &'s mut Run<'a>,
    settings: &'s Settings<'a>,
    reader: Reader<'s>,
    waiting: BTreeMap<Vec<u8>, Outcome>,
    written: BTreeSet<Vec<u8>>,
    charge: Charge,
    /// The rest is about the current patch alone.
    refused: Vec<Vec<u8>>,
    is_reversed: bool,
    is_skipping: bool,
}

/// How the hunks of one patch fared.
#[derive(Default)]
struct Tally {
    hunks: usize,
    failed: usize,
    is_inexact: bool,
    rejects: Buffer,
}

fn main(run: &mut Run) -> Result {
    let (settings, mut text) = (Settings::read(run)?, Buffer::new());
    let name = settings.input.unwrap_or(b"-");
    let mut input = run.open(name).context(|| [b"**** Can't open patch file ", name, b" "].concat())?;
    input.read_rest(&mut text).context(|| "**** read error ")?;
    let mut session = Session {
        run,
        settings: &settings,
        reader: Reader::new(&text),
        waiting: BTreeMap::new(),
        written: BTreeSet::new(),
        charge: Charge::new(0)?,
        refused: Vec::new(),
        is_reversed: false,
        is_skipping: false,
    };
    if let Some(output) = settings.output.filter(|&name| name != b"-" && !settings.dry_run) {
        session.append(output, b"", true)?;
    }
    let result = session.all();
    session.settle().and(result)
}

fn plural(count: impl TryInto<u8>) -> &'static str {
    if count.try_into().is_ok_and(|count| count == 1) { "" } else { "s" }
}

impl<'s> Session<'s, '_> {
    fn say(&mut self, parts: &[&[u8]]) -> Result {
        match self.settings.output {
            Some(b"-") => self.run.write_error(parts.concat()),
            _ => parts.iter().try_for_each(|part| self.run.output.write(part))?,
        }
        Ok(())
    }

    /// Says what `-s` hides.
    fn tell(&mut self, parts: &[&[u8]]) -> Result {
        if self.settings.quiet { Ok(()) } else { self.say(parts) }
    }

    /// Says what only `--verbose` shows.
    fn detail(&mut self, text: &str) -> Result {
        if self.settings.verbose { self.say(&[text.as_bytes()]) } else { Ok(()) }
    }

    fn skip(&mut self, parts: &[&[u8]]) -> Result {
        self.is_skipping = true;
        self.say(parts)
    }

    fn quoted(&self, name: &[u8]) -> Vec<u8> {
        let mut quoted = Vec::new();
        quote::gnu(name, Style::Shell, self.run.utf8, &mut quoted);
        quoted
    }

    fn note_cut(&mut self) -> Result {
        let was_cut = std::mem::take(&mut self.reader.was_cut_short);
        if was_cut { self.say(&[b"patch unexpectedly ends in middle of line\n"]) } else { Ok(()) }
    }

    fn all(&mut self) -> Result {
        let (settings, mut is_first) = (self.settings, true);
        let is_empty = self.reader.rest().is_empty();
        while is_first || !self.reader.rest().is_empty() {
            self.detail("Hmm...")?;
            let header = self.reader.header(
                settings.format,
                settings.strip,
                settings.file.is_some(),
                &self.run.fuel(),
                &allowance(),
            )?;
            self.note_cut()?;
            match header {
                Some(header) if header.format == Format::Ed => return Err(Error::unsupported("a script for ed")),
                Some(header) if header.has_prerequisite => return Err(Error::unsupported("a Prereq line")),
                Some(header) => self.one(&header, std::mem::take(&mut is_first))?,
                None if is_first => {
                    self.detail("  I can't seem to find a patch in there anywhere.\n")?;
                    return if is_empty { Ok(()) } else { Err(fatal("Only garbage was found in the patch input.")) };
                }
                None => self.detail("  Ignoring the trailing garbage.\n")?,
            }
        }
        self.detail("done\n")
    }

    /// Says what kind of patch this is and, if it has no file, where it is.
    fn introduce(&mut self, header: &Header, is_first: bool, is_lost: bool) -> Result {
        let kind = match header.format {
            Format::Context => "new-style context",
            Format::Normal => "normal",
            Format::GitBinary => "git binary",
            _ => "unified",
        };
        self.detail(&format!(
            "  {}ooks like a {kind} diff to me...\n",
            if is_first { "L" } else { "The next patch l" }
        ))?;
        if let indent @ 1.. = self.reader.indent {
            self.tell(&[format!("(Patch is indented {indent} space{}.)\n", plural(indent)).as_bytes()])?;
        }
        if self.reader.strips_returns {
            self.tell(&[b"(Stripping trailing CRs from patch; use --binary to disable.)\n"])?;
        }
        if is_lost {
            let advice: &[u8] = match self.settings.strip {
                _ if header.format == Format::Normal => b"",
                None => b"Perhaps you should have used the -p or --strip option?\n",
                Some(_) => b"Perhaps you used the wrong -p or --strip option?\n",
            };
            self.tell(&[
                format!("can't find file to patch at input line {}\n", header.line_number).as_bytes(),
                advice,
            ])?;
        }
        if (is_lost || self.settings.verbose) && !header.preamble.is_empty() {
            self.say(&[b"The text leading up to this was:\n--------------------------\n"])?;
            split_lines(header.preamble, b'\n').try_for_each(|line| self.say(&[b"|", line, b"\n"]))?;
            self.say(&[b"--------------------------\n"])?;
        }
        if is_lost && (self.settings.force || self.settings.batch) {
            self.skip(&[b"No file to patch.  Skipping patch.\n"])?;
        } else if is_lost {
            self.skip(&[b"File to patch: \nSkip this patch? [y] \n"])?;
            self.tell(&[b"Skipping patch.\n"])?;
        }
        Ok(())
    }

    /// The content and mode of the file to patch. It may find that the patch must be skipped.
    fn load(&mut self, header: &Header, path: &[u8]) -> Result<(Buffer, u32)> {
        let (process, name) = (self.run.process, self.quoted(path));
        let is_link = header.sides.iter().any(|side| side.mode & KIND_BITS == LINK);
        let (mut content, file) = (Buffer::new(), self.look(path));
        match &file {
            None => {}
            Some(file) if is_link && file.is_symlink() => content.extend(&process.readlink(path)?)?,
            Some(file) if !is_link && file.is_file() => {
                content = process.read_file(path).context(|| [b"**** Can't open file ", &name[..], b" "].concat())?;
                if self.settings.read_only != ReadOnly::Ignore && process.access(path, Access::WRITE).is_err() {
                    self.is_skipping = self.settings.read_only == ReadOnly::Fail;
                    let verdict = if self.is_skipping { "refusing to patch\n" } else { "trying to patch anyway\n" };
                    self.say(&[b"File ", &name, b" is read-only; ", verdict.as_bytes()])?;
                }
            }
            Some(_) => {
                let kind = if is_link { "symbolic link" } else { "regular file" };
                self.skip(&[b"File ", &name, b" is not a ", kind.as_bytes(), b" -- refusing to patch\n"])?;
            }
        }
        Ok((content, file.map_or(self.new_mode(), |file| file.mode) | if is_link { LINK } else { 0 }))
    }

    fn one(&mut self, header: &Header, is_first: bool) -> Result {
        let (settings, is_moved) = (self.settings, header.renames || header.copies);
        (self.refused, self.is_reversed, self.is_skipping) = (Vec::new(), settings.reverse, false);
        self.reader.strips_returns &= !settings.binary;
        let is_waiting = |side: &patch::Side| {
            side.name.as_ref().and_then(|name| self.waiting.get(name)).is_some_and(|outcome| outcome.content.is_some())
        };
        let named = if is_moved { &header.sides[usize::from(!settings.reverse)..][..1] } else { &header.sides };
        if !header.is_git || settings.file.is_some() || named.iter().any(is_waiting) {
            self.settle()?;
        }
        let source = self.choose(header)?;
        let [before, after] = [self.is_reversed, !self.is_reversed].map(|side| &header.sides[usize::from(side)]);
        let moved_to = after.name.as_deref().filter(|_| is_moved && settings.file.is_none());
        if is_moved
            && settings.file.is_none()
            && !(source.is_some() && moved_to.map_or(Ok(false), |name| self.is_safe(name))?)
        {
            self.skip(&[
                if header.renames { b"Cannot rename" } else { b"Cannot copy" },
                b" file without two valid file names\n",
            ])?;
        }
        if !self.is_skipping {
            self.introduce(header, is_first, source.is_none())?;
        }
        let source = source.unwrap_or_default();
        let target = settings.output.or(moved_to).unwrap_or(&source);
        if !self.is_skipping && settings.output.is_none() && !self.is_confined(target) {
            self.skip(&[b"Invalid file name ", &self.quoted(target), b" -- skipping patch\n"])?;
            self.run.status |= 1;
            return self.hunks(header, b"").map(drop);
        }
        let has_target = !self.is_skipping;
        let (content, mode) = if has_target { self.load(header, &source)? } else { Default::default() };
        if !self.is_skipping && header.format == Format::GitBinary {
            self.skip(&[b"File ", &self.quoted(target), b": git binary diffs are not supported.\n"])?;
        } else if !self.is_skipping {
            let (verb, kind) = (
                if settings.dry_run { "checking" } else { "patching" },
                if mode & KIND_BITS == LINK { "symbolic link" } else { "file" },
            );
            let how = if header.copies {
                "copied"
            } else if header.renames {
                "renamed"
            } else {
                "read"
            };
            let origin = match &before.name {
                _ if target != source => [b" (", how.as_bytes(), b" from ", &source, b")"].concat(),
                Some(name) if header.renames => [b" (already renamed from ", &name[..], b")"].concat(),
                _ => Vec::new(),
            };
            self.tell(&[format!("{verb} {kind} ").as_bytes(), &self.quoted(target), &origin, b"\n"])?;
        }
        let (tally, result) = self.hunks(header, &content)?;
        if !self.is_skipping {
            self.deliver(header, [&source, target], &tally, result, mode)?;
        }
        self.run.status |= u8::from(self.is_skipping || tally.failed > 0);
        if tally.failed == 0 {
            return Ok(());
        }
        let fate = if self.is_skipping { "ignored" } else { "FAILED" };
        self.say(&[format!("{} out of {} hunk{} {fate}", tally.failed, tally.hunks, plural(tally.hunks)).as_bytes()])?;
        let path = settings.rejects.map_or([target, b".rej"].concat(), <[u8]>::to_vec);
        if has_target && path != b"-" && !settings.dry_run {
            self.say(&[b" -- saving rejects to file ", &self.quoted(&path), b"\n"])?;
            return self.save_rejects(&path, &tally.rejects);
        }
        self.say(&[b"\n"])
    }

    fn deliver(
        &mut self,
        header: &Header,
        [source, target]: [&[u8]; 2],
        tally: &Tally,
        result: Buffer,
        mode: u32,
    ) -> Result {
        let settings = self.settings;
        match settings.output {
            Some(_) if settings.dry_run => return Ok(()),
            Some(b"-") => return Ok(self.run.output.write(&result)?),
            Some(path) => return self.append(path, &result, false),
            None => {}
        }
        let [before, after] = [self.is_reversed, !self.is_reversed].map(|side| &header.sides[usize::from(side)]);
        let removes = result.is_empty()
            && (settings.removes_empty || after.presence == Presence::Absent || mode & KIND_BITS == LINK);
        if !removes && after.presence == Presence::Absent {
            self.run.status |= 1;
            self.tell(&[b"Not deleting file ", &self.quoted(target), b" as content differs from patch\n"])?;
        }
        let backs_up = settings.backs_up || settings.backs_up_mismatch && (tally.is_inexact || tally.failed > 0);
        let sets_mode = after.mode != 0 && after.mode != before.mode;
        let is_changed = removes || tally.failed < tally.hunks || sets_mode || source != target;
        if settings.dry_run || !(is_changed || backs_up && self.look(target).is_some()) {
            return Ok(());
        }
        self.charge.grow(source.len() + target.len() + 256)?;
        let content = (!removes).then_some((result, if sets_mode { after.mode } else { mode }));
        self.waiting.insert(target.to_vec(), Outcome { content, backs_up });
        if header.renames && source != target {
            self.waiting.entry(source.to_vec()).or_insert(Outcome { content: None, backs_up });
        }
        if header.is_git { Ok(()) } else { self.settle() }
    }

    /// Finds a hunk with the least fuzz. If the first one fits only in reverse, the patch is suspected.
    fn locate(
        &mut self,
        patcher: &mut Patcher<Buffer>,
        hunk: &mut Hunk,
        tally: &mut Tally,
    ) -> Result<Option<(i64, usize)>> {
        let ([leading, trailing], fuel, settings) = (hunk.context(), self.run.fuel(), self.settings);
        for fuzz in 0..=settings.fuzz.min(leading.max(trailing)) {
            let mut place = patcher.locate(hunk, fuzz, &fuel)?;
            tally.is_inexact |= place.is_none() || patcher.offset != 0;
            if place.is_none() && tally.hunks == 1 && !settings.force && self.is_reversed == settings.reverse {
                hunk.reverse();
                place = patcher.locate(hunk, fuzz, &fuel)?;
                if place.is_some() {
                    let what = if self.is_reversed { "Unreversed" } else { "Reversed (or previously applied)" };
                    self.suspect(format!("{what} patch detected!").as_bytes())?;
                }
                if self.is_reversed == settings.reverse {
                    hunk.reverse();
                }
            }
            if let Some(place) = place {
                return Ok((!self.is_skipping).then_some((place, fuzz)));
            }
        }
        Ok(None)
    }

    fn hunks(&mut self, header: &Header, content: &[u8]) -> Result<(Tally, Buffer)> {
        let memory = allowance();
        let (lines, mut tally) = (Lines::new(content, &memory)?, Tally::default());
        let mut patcher = Patcher::new(&lines, self.settings.loose, Buffer::new());
        self.run.process.tick(content.len() / 32)?;
        if !self.is_skipping {
            self.detail("Using Plan A...\n")?;
        }
        loop {
            let (memory, unread) = (allowance(), self.reader.rest().len());
            let hunk = self.reader.hunk(&memory);
            self.note_cut()?;
            self.run.process.tick(1 + (unread - self.reader.rest().len()) / 16)?;
            let mut hunk = match hunk {
                Ok(Some(hunk)) => hunk,
                Ok(None) => return Ok((tally, patcher.finish()?)),
                Err(patch::Error::Malformed(message)) => return Err(fatal(message)),
                Err(patch::Error::Stopped) => return Err(Errno::Stopped.into()),
            };
            if self.is_reversed {
                hunk.reverse();
            }
            tally.hunks += 1;
            let found = if self.is_skipping { None } else { self.locate(&mut patcher, &mut hunk, &mut tally)? };
            let line = found.map_or(hunk.first[0], |found| found.0) + patcher.growth;
            let would_create =
                header.sides[usize::from(self.is_reversed)].presence == Presence::Absent && !content.is_empty();
            if let Some((place, fuzz)) = found.filter(|found| !(found.0 == 1 && would_create)) {
                if patcher.apply(&hunk, place)? {
                    let (offset, mut report) = (patcher.offset, format!("Hunk #{} succeeded at {line}", tally.hunks));
                    report.extend((fuzz > 0).then(|| format!(" with fuzz {fuzz}")));
                    report.extend((offset != 0).then(|| format!(" (offset {offset} line{})", plural(offset))));
                    if self.settings.verbose || fuzz > 0 || offset != 0 {
                        self.tell(&[report.as_bytes(), b".\n"])?;
                    }
                    continue;
                }
                self.say(&[b"misordered hunks! output would be garbled\n"])?;
            }
            self.reject(header, &hunk, patcher.growth, &mut tally)?;
            if self.is_skipping {
                self.detail(&format!("Hunk #{} ignored at {line}.\n", tally.hunks))?;
            } else {
                let reason = if patcher.has_other_endings(&hunk, line) { " (different line endings)" } else { "" };
                self.tell(&[format!("Hunk #{} FAILED at {line}{reason}.\n", tally.hunks).as_bytes()])?;
            }
        }
    }

    fn reject(&self, header: &Header, hunk: &Hunk, shift: i64, tally: &mut Tally) -> Result {
        let format = match (self.settings.reject_format.unwrap_or(header.format), header.format) {
            (Format::Context, Format::Normal) => Format::Normal,
            (format, _) => format,
        };
        if tally.failed == 0 {
            if let Some(index) = header.index.as_ref().filter(|_| header.sides.iter().all(|side| side.name.is_none())) {
                tally.rejects.extend(&[b"Index: ", &index[..], b"\n"].concat())?;
            }
            let marks = if format == Format::Unified { [b"--- ", b"+++ "] } else { [b"*** ", b"--- "] };
            for (mark, side) in marks.into_iter().zip([self.is_reversed, !self.is_reversed]) {
                let side = &header.sides[usize::from(side)];
                tally
                    .rejects
                    .extend(&[mark, side.name.as_deref().unwrap_or(b"/dev/null"), side.stamp, b"\n"].concat())?;
            }
        }
        tally.failed += 1;
        Ok(hunk.write(&mut tally.rejects, format, shift)?)
    }
}
