//! `--word-diff`.

use std::ops::Range;

use super::Comparison;
use super::options::Words;
use crate::prelude::*;

impl Git<'_> {
    fn words_of(&self, text: &[u8], words: &Words) -> Result<Vec<Range<usize>>> {
        let (mut spans, mut from) = (Vec::new(), 0);
        Charge::new(16 * text.len())?;
        while from < text.len() {
            let span = match &words.pattern {
                Some(regex) => regex.find_at(text, from, &self.fuel())?.map(|span| {
                    span.start..text[span.clone()].find_byte(b'\n').map_or(span.end, |end| span.start + end)
                }),
                None => (from..text.len()).find(|at| !text[*at].is_ascii_whitespace()).map(|start| {
                    start..(start..text.len()).find(|at| text[*at].is_ascii_whitespace()).unwrap_or(text.len())
                }),
            };
            let Some(span) = span else { break };
            from = span.end.max(span.start + 1);
            spans.extend(Some(span).filter(|span| !span.is_empty()));
        }
        Ok(spans)
    }

    fn print_marked(&self, mark: u8, text: &[u8], words: &Words) -> Result {
        let [open, close] = match (words.is_porcelain, mark) {
            (true, _) => [&[mark][..], b"\n"].map(<[u8]>::to_vec),
            (false, b'-') => [cat!["[-"], cat!["-]"]],
            (false, b'+') => [cat!["{+"], cat!["+}"]],
            _ => Default::default(),
        };
        for line in text.split_inclusive(|byte| *byte == b'\n') {
            let bare = line.strip_suffix(b"\n").unwrap_or(line);
            let ending = when(bare != line, if words.is_porcelain { "~\n" } else { "\n" });
            self.out(&cat![(!bare.is_empty()).then(|| cat![open, bare, close]), ending])?;
        }
        Ok(())
    }

    /// A run of removed lines, and of the lines that were added after them.
    fn print_replacement(&self, texts: &[Vec<u8>; 2], words: &Words) -> Result {
        if texts[1].is_empty() {
            return self.print_marked(b'-', &texts[0], words);
        }
        let spans = [self.words_of(&texts[0], words)?, self.words_of(&texts[1], words)?];
        let lists = [0, 1].map(|side| {
            Vec::from_iter(spans[side].iter().flat_map(|span| texts[side][span.clone()].iter().chain(b"\n")).copied())
        });
        let mut done = 0;
        for change in Comparison::new(self, [&lists[0], &lists[1]], Default::default())?.changes {
            let [old, new] = [0, 1].map(|side| {
                let end = change.lines[side].end.checked_sub(1).map_or(0, |last| spans[side][last].end);
                if change.lines[side].is_empty() { end..end } else { spans[side][change.lines[side].start].start..end }
            });
            self.print_marked(b' ', &texts[1][done..new.start], words)?;
            self.print_marked(b'-', &texts[0][old], words)?;
            done = new.end;
            self.print_marked(b'+', &texts[1][new], words)?;
        }
        self.print_marked(b' ', &texts[1][done..], words)
    }

    pub(super) fn print_words<'a>(&self, lines: impl Iterator<Item = (u8, &'a [u8])>, words: &Words) -> Result {
        let mut pending: [Vec<u8>; 2] = Default::default();
        for (mark, line) in lines {
            let line = cat![line, when(!line.ends_with(b"\n"), "\n")];
            if mark == b' ' {
                self.print_replacement(&std::mem::take(&mut pending), words)?;
                self.out(&if words.is_porcelain { cat![" ", line, "~\n"] } else { line })?;
            } else {
                pending[usize::from(mark == b'+')].extend(line);
            }
        }
        self.print_replacement(&pending, words)
    }
}
