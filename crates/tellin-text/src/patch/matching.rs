//! Finds where the hunks of a patch fit in a text, and puts the new text together.

use super::{Hunk, Line};
use crate::diff::Lines;
use crate::{Fuel, Meter, Stopped};
use std::io::{self, Write};

/// Takes hunks from the top down. Places are line numbers from 1.
pub struct Patcher<'a, W> {
    text: &'a Lines<'a>,
    output: W,
    /// Whether any run of blanks matches any other.
    is_loose: bool,
    /// The lines that have been copied or deleted.
    done: i64,
    is_line_open: bool,
    /// How far from its stated place the last hunk was found.
    pub offset: i64,
    /// The lines that hunks have added, less those that they have deleted.
    pub growth: i64,
}

fn is_similar(one: &[u8], other: &[u8]) -> bool {
    let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t');
    let words =
        |text| <[u8]>::split(text, is_blank).enumerate().filter(|(index, word)| *index == 0 || !word.is_empty());
    words(one).map(|pair| pair.1).eq(words(other).map(|pair| pair.1))
}

impl<'a, W: Write> Patcher<'a, W> {
    pub fn new(text: &'a Lines<'a>, is_loose: bool, output: W) -> Self {
        Patcher { text, output, is_loose, done: 0, is_line_open: false, offset: 0, growth: 0 }
    }

    fn line(&self, place: i64) -> Option<&'a [u8]> {
        (1..=self.text.count() as i64).contains(&place).then(|| self.text.get(place as usize - 1))
    }

    fn matches(&self, lines: &[Line], place: i64, meter: &mut Meter) -> Result<bool, Stopped> {
        for (line, place) in lines.iter().zip(place..) {
            let Some(found) = self.line(place) else { return Ok(false) };
            meter.spend(1 + (found.len() + line.text.len()) / 64)?;
            let bare = found.strip_suffix(b"\n");
            let is_same = match self.is_loose {
                true => is_similar(bare.unwrap_or(found), line.text),
                false => bare.is_some() == line.has_newline && bare.unwrap_or(found) == line.text,
            };
            if !is_same {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The nearest place where the old lines are, with up to `fuzz` lines at each end overlooked.
    pub fn locate(&mut self, hunk: &Hunk, fuzz: usize, fuel: Fuel) -> Result<Option<i64>, Stopped> {
        let (lines, guess, meter) = (&hunk.lines[0], hunk.first[0].saturating_add(self.offset), &mut Meter::new(fuel));
        if lines.is_empty() {
            return Ok(Some(guess).filter(|&guess| guess > 0));
        }
        meter.spend(lines.len())?;
        // Less context at one end than at the other means that the hunk is at that end of the file.
        let [leading, trailing] = hunk.context();
        let [skip_first, skip_last] = [leading, trailing].map(|own| (fuzz + own).checked_sub(leading.max(trailing)));
        let (first, last) = (skip_first.unwrap_or(0), skip_last.unwrap_or(0));
        let compared = lines.get(first..lines.len().saturating_sub(last)).unwrap_or_default();
        let (lowest, highest) = (self.done + 1, self.text.count() as i64 - (lines.len() as i64 - last as i64) + 1);
        let mut fits =
            |place: i64| self.matches(compared, place + first as i64, meter).map(|fits| fits.then_some(place));
        let mut found = None;
        if skip_first.is_none() && hunk.first[0] <= 1 {
            if self.done <= leading as i64 && highest >= 1 {
                found = fits(1)?;
            }
        } else if skip_last.is_none() {
            if highest >= lowest {
                found = fits(highest)?;
            }
        } else {
            let nearest = if guess > highest { guess - highest } else { (guess - lowest).min(0).max(-highest) };
            for distance in nearest..=highest.saturating_sub(guess.max(-highest)).max(guess - lowest) {
                let (later, earlier) = (guess + distance, guess - distance);
                found = if (1..=highest).contains(&later) { fits(later)? } else { None };
                if found.is_none() && (lowest..=highest).contains(&earlier) {
                    found = fits(earlier)?;
                }
                if found.is_some() {
                    break;
                }
                fuel(1).then_some(()).ok_or(Stopped)?;
            }
        }
        self.offset = found.map_or(self.offset, |place| place - hunk.first[0]);
        Ok(found)
    }

    /// Whether the hunk and the text at `place` disagree on CRLF.
    pub fn has_other_endings(&self, hunk: &Hunk, place: i64) -> bool {
        let lines = hunk.lines[0].first().zip(self.line(place.min(self.text.count() as i64)));
        lines.is_some_and(|(line, found)| (line.has_newline && line.text.ends_with(b"\r")) != found.ends_with(b"\r\n"))
    }

    fn write(&mut self, text: &[u8], ending: &[u8]) -> io::Result<()> {
        if let Some(&last) = ending.last().or(text.last()) {
            let opening = &b"\n"[..usize::from(std::mem::replace(&mut self.is_line_open, last != b'\n'))];
            [opening, text, ending].iter().try_for_each(|part| self.output.write_all(part))?;
        }
        Ok(())
    }

    fn copy_before(&mut self, place: i64) -> io::Result<()> {
        let [start, end] = [self.done, self.done.max(place - 1)].map(|lines| self.text.count().min(lines as usize));
        self.done = self.done.max(place - 1);
        self.write(self.text.span(start..end), b"")
    }

    /// Does nothing and gives false if the hunk would change lines that are already written.
    pub fn apply(&mut self, hunk: &Hunk, mut place: i64) -> io::Result<bool> {
        if place + hunk.context()[0] as i64 <= self.done {
            return Ok(false);
        }
        for ([old, new], _) in hunk.runs() {
            if old.len() + new.len() > 0 {
                self.copy_before(place)?;
                self.done += old.len() as i64;
                new.iter().try_for_each(|line| self.write(line.text, line.ending()))?;
            }
            place += old.len() as i64 + 1;
        }
        self.growth += hunk.lines[1].len() as i64 - hunk.lines[0].len() as i64;
        Ok(true)
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.copy_before(i64::MAX).map(|()| self.output)
    }
}
