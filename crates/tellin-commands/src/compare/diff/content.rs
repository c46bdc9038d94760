//! Compares what two files hold, and prints the changes.

use super::settings::{Settings, Style};
use super::{Pair, report};
use crate::frame::*;
use tellin_kernel::memory::Buffer;
use tellin_text::diff::{self, Change, Lines, is_space};
use tellin_text::{quote, skip_space, time};

/// A file is binary if it has a NUL among so many bytes.
const PROBE_SIZE: usize = 4096;

/// The most of a line that names a hunk.
const HEADING_SIZE: usize = 40;

/// A name as a header has it: in C's quotes if it has a space or an odd byte.
fn header_name(name: &[u8]) -> Vec<u8> {
    if name.iter().all(|byte| matches!(byte, b'!'..=0x7f) && !b"\"\\".contains(byte)) {
        return name.to_vec();
    }
    quote::gnu_string(name, quote::Style::C, false).into_bytes()
}

fn bytes_differ(inputs: &mut [Option<Input>; 2]) -> Result<bool> {
    loop {
        for input in inputs.iter_mut().flatten() {
            input.fill().map(drop).context(|| input.name)?;
        }
        let [old, new] = inputs.each_ref().map(|input| input.as_ref().map_or(&[][..], |input| input.buffered()));
        let length = old.len().min(new.len());
        if length == 0 || old[..length] != new[..length] {
            return Ok(old != new);
        }
        inputs.iter_mut().flatten().for_each(|input| input.consume(length));
    }
}

fn strip_returns(text: &mut Buffer) {
    let (mut kept, mut next) = (0, 0);
    while next < text.len() {
        let end = memchr::memmem::find(&text[next..], b"\r\n").map_or(text.len(), |length| next + length);
        text.copy_within(next..end, kept);
        (kept, next) = (kept + end - next, end + 1);
    }
    text.truncate(kept);
}

impl Settings<'_> {
    /// Tells whether the files differ.
    pub(super) fn contents(&self, run: &mut Run, pair: &Pair) -> Result<bool> {
        let is_shared = pair.paths[0] == b"-" && pair.paths[1] == b"-";
        let [old, new] = [0, 1].map(|side| {
            let path = &pair.paths[side];
            pair.files[side].as_ref().map(|_| run.open(path)).transpose().context(|| path)
        });
        let (Some(old), Some(new)) = (run.attempt(old)?, run.attempt(new)?) else { return Ok(true) };
        let (mut inputs, mut is_binary) = ([old, new], false);
        for input in inputs.iter_mut().flatten().filter(|_| !self.text && !is_shared) {
            while input.buffered().len() < PROBE_SIZE && input.read_more().context(|| input.name)? > 0 {}
            is_binary |= memchr::memchr(0, &input.buffered()[..PROBE_SIZE.min(input.buffered().len())]).is_some();
        }
        let differs = match is_binary || self.brief && self.is_exact() {
            true => bytes_differ(&mut inputs)?,
            false => {
                let mut texts = [Buffer::new(), Buffer::new()];
                for (input, text) in inputs.iter_mut().zip(&mut texts) {
                    input.as_mut().map_or(Ok(()), |input| input.read_rest(text).context(|| input.name))?;
                }
                if is_shared {
                    texts[1] = Buffer::from_slice(&texts[0])?;
                }
                self.texts(run, pair, texts)?
            }
        };
        if differs && (is_binary || self.brief) {
            let start: &[u8] = if self.brief { b"Files " } else { b"Binary files " };
            report(run, &[start, self.label(pair, 0), b" and ", self.label(pair, 1), b" differ"])?;
        }
        run.status = run.status.max(differs.into());
        Ok(differs)
    }

    fn texts(&self, run: &mut Run, pair: &Pair, mut texts: [Buffer; 2]) -> Result<bool> {
        // A script for ed cannot say that a file lacks its last newline.
        let (is_script, mut unended) = (matches!(self.style, Some(Style::Ed | Style::ForwardEd)), Vec::new());
        for (side, text) in texts.iter_mut().enumerate() {
            run.process.tick(text.len() / 64)?;
            if self.strips_returns {
                strip_returns(text);
            }
            if is_script && text.last().is_some_and(|&last| last != b'\n') {
                text.push(b'\n')?;
                unended.push(side);
            }
        }
        let mut differs = false;
        if texts[0][..] != texts[1][..] || self.prints_common_lines() {
            let memory = crate::compare::allowance();
            let texts = [Lines::new(&texts[0], &memory)?, Lines::new(&texts[1], &memory)?];
            let mut changes = diff::compare(&texts, self.options, &run.fuel(), &memory)?;
            for change in changes.iter_mut().filter(|_| self.ignores_blank || self.ignored.is_some()) {
                change.ignorable = self.is_ignorable(run, &texts, change)?;
            }
            differs = changes.iter().any(|change| !change.ignorable);
            if differs && !self.brief || self.prints_common_lines() {
                self.print(run, pair, &texts, &changes)?;
            }
        }
        for side in unended {
            run.fail([self.label(pair, side), b": No newline at end of file\n"].concat());
        }
        Ok(differs)
    }

    fn is_ignorable(&self, run: &Run, texts: &[Lines; 2], change: &Change) -> Result<bool> {
        for line in (0..2).flat_map(|side| change.lines[side].clone().map(move |index| texts[side].get(index))) {
            let line = chomp(line, b'\n');
            let visible = if self.options.equality.ignore_trailing_space { skip_space(line) } else { line };
            let is_blank = self.ignores_blank && visible.is_empty();
            if !is_blank && !self.ignored.as_ref().map_or(Ok(false), |regex| regex.is_match(run, line))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn print(&self, run: &mut Run, pair: &Pair, texts: &[Lines; 2], changes: &[Change]) -> Result {
        if pair.parent.is_some() {
            let [old, new] = [0, 1].map(|side| header_name(self.label(pair, side)));
            let line = [b"diff", &self.switches[..], b" ", &old, b" ", &new].concat();
            run.output.line(&line, b'\n')?;
        }
        let (mut shown, output) = (changes.iter().filter(|change| !change.ignorable), &mut run.output);
        match self.style.unwrap_or(Style::Normal) {
            Style::Normal => Ok(shown.try_for_each(|change| self.pen.normal(output, texts, change))?),
            Style::Context | Style::Unified => self.print_hunks(run, pair, texts, changes),
            Style::Ed => shown.rev().try_for_each(|change| self.print_command(output, &texts[1], change)),
            Style::ForwardEd | Style::Rcs => shown.try_for_each(|change| self.print_command(output, &texts[1], change)),
            style @ (Style::Columns | Style::Formats) => {
                let end = Change { lines: texts.each_ref().map(|text| text.count()..text.count()), ignorable: false };
                let print = if style == Style::Columns { Self::print_columns } else { Self::print_group };
                let mut next = [0, 0];
                for Change { lines, .. } in shown.chain([&end]) {
                    for (group, is_change) in
                        [([0, 1].map(|side| next[side]..lines[side].start), false), (lines.clone(), true)]
                    {
                        if group.iter().any(|lines| !lines.is_empty()) {
                            print(self, run, texts, group, is_change)?;
                        }
                    }
                    next = [lines[0].end, lines[1].end];
                }
                Ok(())
            }
        }
    }

    fn print_hunks(&self, run: &mut Run, pair: &Pair, texts: &[Lines; 2], changes: &[Change]) -> Result {
        let is_unified = self.style == Some(Style::Unified);
        let stamp: &[u8] = if is_unified || run.utf8 { b"\t%Y-%m-%d %H:%M:%S.%N %z" } else { b"\t%a %b %e %T %Y" };
        for (side, mark) in if is_unified { ["---", "+++"] } else { ["***", "---"] }.into_iter().enumerate() {
            let mut label = header_name(&pair.paths[side]);
            let modified = pair.files[side].as_ref().map_or(0, |file| file.modified);
            time::format(stamp, modified, &run.zone(), time::Flavour::Gnu, &mut label)?;
            self.pen.header(&mut run.output, mark, self.labels[side].unwrap_or(&label))?;
        }
        let (mut searched, mut heading) = (0, None);
        for hunk in diff::hunks(texts, changes, self.context) {
            if let Some(regex) = &self.headings {
                for index in (std::mem::replace(&mut searched, hunk.lines[0].start)..searched).rev() {
                    let line = chomp(texts[0].get(index), b'\n');
                    if regex.is_match(run, line)? {
                        let start = skip_space(line);
                        let last = start.iter().take(HEADING_SIZE).rposition(|&byte| !is_space(byte));
                        heading = Some(&start[..last.map_or(0, |last| last + 1)]);
                        break;
                    }
                }
            }
            match is_unified {
                true => self.pen.unified(&mut run.output, texts, &hunk, heading)?,
                false => self.pen.context(&mut run.output, texts, &hunk, heading)?,
            }
        }
        Ok(())
    }

    /// Prints one change for ed or RCS.
    fn print_command(&self, output: &mut Output, text: &Lines, change: &Change) -> Result {
        let ([old, new], mut is_adding) = (&change.lines, self.style != Some(Style::Rcs));
        match self.style {
            Some(Style::Ed) => writeln!(output, "{}", change.command())?,
            Some(Style::ForwardEd) if old.len() > 1 => {
                writeln!(output, "{}{} {}", change.letter(), old.start + 1, old.end)?
            }
            Some(Style::ForwardEd) => writeln!(output, "{}{}", change.letter(), old.end)?,
            _ => {
                for (letter, line, count) in [('d', old.start + 1, old.len()), ('a', old.end, new.len())] {
                    (count > 0).then(|| writeln!(output, "{letter}{line} {count}")).transpose()?;
                }
            }
        }
        for line in new.clone().map(|index| text.get(index)) {
            if self.style == Some(Style::Ed) && !std::mem::replace(&mut is_adding, line != b".\n") {
                output.write(b"a\n")?;
            }
            match self.style == Some(Style::Ed) && !is_adding {
                // A lone dot would end the text, so it is written doubled and then mended.
                true => output.write(b"..\n.\ns/.//\n")?,
                false => self.pen.text(output, line, [b""; 2])?,
            }
        }
        Ok(output.write(if is_adding && !new.is_empty() { b".\n" } else { b"" })?)
    }
}
