//! Two texts compared by line, and their hunks.

use std::cell::RefCell;
use std::ops::Range;

use tellin_text::diff::git::{Method, compare};
use tellin_text::diff::{Change, Lines};

use super::Options;
use crate::prelude::*;

pub struct Comparison<'a> {
    pub texts: [Lines<'a>; 2],
    pub changes: Vec<Change>,
    _charge: Charge,
}

pub struct Hunk<'a> {
    changes: &'a [Change],
    pub lines: [Range<usize>; 2],
    pub heading: &'a [u8],
}

/// Whether a line could start a definition.
pub fn is_function(line: &[u8]) -> bool {
    line.first().is_some_and(|first| first.is_ascii_alphabetic() || b"_$".contains(first))
}

fn is_blank(line: &[u8]) -> bool {
    line.trim_ascii().is_empty()
}

impl<'a> Comparison<'a> {
    pub fn new(git: &Git, [old, new]: [&'a [u8]; 2], method: Method) -> Result<Comparison<'a>> {
        let charge = RefCell::new(Charge::noted(0));
        let memory = |size| charge.borrow_mut().grow(size).is_ok();
        let texts = [Lines::new(old, &memory)?, Lines::new(new, &memory)?];
        let changes = compare(&texts, method, &git.fuel(), &memory)?;
        Ok(Comparison { texts, changes, _charge: charge.into_inner() })
    }

    /// The old lines around a change that are shown with it.
    fn surroundings(&self, change: &Change, options: &Options) -> Range<usize> {
        let ([old, new], [lines, added]) = (&self.texts, &change.lines);
        let mut span = lines.start.saturating_sub(options.context)..old.count().min(lines.end + options.context);
        if options.shows_functions {
            let is_whole_function =
                lines.start >= old.count() && (added.start..new.count()).any(|line| is_function(new.get(line)));
            let start = (0..old.count().min(lines.start + 1)).rfind(|line| is_function(old.get(*line))).unwrap_or(0);
            let comment =
                (0..start).rev().take_while(|line| !is_blank(old.get(*line)) && !is_function(old.get(*line))).count();
            let end = (lines.end..old.count()).find(|line| is_function(old.get(*line)));
            let end =
                end.map_or(old.count(), |end| end - (0..end).rev().take_while(|line| is_blank(old.get(*line))).count());
            span = span.start.min(if is_whole_function { span.start } else { start - comment })..span.end.max(end);
        }
        span
    }

    pub fn hunks(&self, git: &Git, options: &Options) -> Result<Vec<Hunk<'_>>> {
        let is_exact = !options.method.equality.ignore_trailing_space;
        let is_ignorable = |change: &Change| {
            let mut lines = [0, 1]
                .into_iter()
                .flat_map(|side| change.lines[side].clone().map(move |line| self.texts[side].get(line)));
            options.ignores_blank_lines && lines.all(|line| if is_exact { line.len() <= 1 } else { is_blank(line) })
        };
        let (mut hunks, mut rest, mut heading, mut searched) = (Vec::new(), &self.changes[..], &b""[..], 0);
        while let Some(first) = rest.first() {
            let (mut span, mut count) = (self.surroundings(first, options), 1);
            while let Some(next) = rest.get(count) {
                let (before, near) = (&rest[count - 1], self.surroundings(next, options));
                git.tick(near.len())?;
                let is_far = (is_ignorable(next) || count == 1 && is_ignorable(before))
                    && next.lines[0].start - before.lines[0].end >= options.context;
                if near.start > span.end + options.gap || is_far {
                    break;
                }
                (span.end, count) = (near.end, count + 1);
            }
            let changes = rest.split_off(..count).unwrap_or_default();
            if changes.iter().all(is_ignorable) {
                continue;
            }
            let (first, last) = (&first.lines, &changes[count - 1].lines);
            let before = (first[0].start - span.start).min(first[1].start);
            let after = (span.end - last[0].end).min(self.texts[1].count() - last[1].end);
            let lines = [0, 1].map(|side| first[side].start - before..last[side].end + after);
            let found = (searched..lines[0].start).map(|line| self.texts[0].get(line)).rfind(|line| is_function(line));
            (heading, searched) =
                (found.map_or(heading, |line| line[..line.len().min(80)].trim_ascii_end()), lines[0].start);
            hunks.push(Hunk { changes, lines, heading });
        }
        Ok(hunks)
    }

    /// Each line of a hunk, with its mark. Context is the new text's.
    pub fn lines<'h>(&'h self, hunk: &'h Hunk) -> impl Iterator<Item = (u8, &'a [u8])> + 'h {
        let marked =
            move |mark: u8, side: usize, lines: Range<usize>| lines.map(move |line| (mark, self.texts[side].get(line)));
        let starts = hunk.changes.iter().map(|change| change.lines[1].start).skip(1).chain([hunk.lines[1].end]);
        let body = hunk.changes.iter().zip(starts).flat_map(move |(Change { lines: [old, new], .. }, next)| {
            marked(b'-', 0, old.clone()).chain(marked(b'+', 1, new.clone())).chain(marked(b' ', 1, new.end..next))
        });
        marked(b' ', 1, hunk.lines[1].start..hunk.changes[0].lines[1].start).chain(body)
    }
}

impl Hunk<'_> {
    pub fn header(&self) -> Vec<u8> {
        let [old, new] = self.lines.each_ref().map(|lines| match lines.len() {
            1 => cat![lines.end],
            count => cat![lines.start + count.min(1), ",", count],
        });
        let heading = <[u8]>::utf8_chunks(self.heading).next().map_or("", |chunk| chunk.valid());
        cat!["@@ -", old, " +", new, " @@", when(!self.heading.is_empty(), " "), heading, "\n"]
    }

    /// The lines that it removes, and those that it adds.
    pub fn counts(&self) -> [usize; 2] {
        [0, 1].map(|side| self.changes.iter().map(|change| change.lines[side].len()).sum())
    }
}
