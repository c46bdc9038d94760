//! Hunks in the normal, context and unified formats.

use super::{Change, Hunk, Lines};
use std::io::{Result, Write};
use std::ops::Range;

/// The parameters of the terminal's escape sequences.
#[derive(Debug, Clone, Copy)]
pub struct Palette<'a> {
    pub header: &'a [u8],
    pub numbers: &'a [u8],
    /// For lines of the old text, and of the new.
    pub sides: [&'a [u8]; 2],
    pub reset: &'a [u8],
}

impl Default for Palette<'_> {
    fn default() -> Self {
        Palette { header: b"1", numbers: b"36", sides: [b"31", b"32"], reset: b"0" }
    }
}

/// How lines are written.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pen<'a> {
    pub palette: Option<Palette<'a>>,
    /// The distance between tab stops, if tabs become spaces.
    pub expand_tabs: Option<usize>,
    /// A tab, not a space, follows a line's mark.
    pub initial_tab: bool,
    /// An empty line has no white space after its mark.
    pub bare_empty_lines: bool,
}

/// `FIRST,LAST`, or one number if they are the same. An empty range is named by the line before it.
fn first_and_last(lines: &Range<usize>) -> String {
    if lines.len() > 1 { format!("{},{}", lines.start + 1, lines.end) } else { lines.end.to_string() }
}

impl Change {
    /// Whether it adds, deletes or changes lines, as `ed` says it.
    pub fn letter(&self) -> char {
        match &self.lines {
            [old, _] if old.is_empty() => 'a',
            [_, new] if new.is_empty() => 'd',
            _ => 'c',
        }
    }

    /// The command for `ed`, as in `3,4c`.
    pub fn command(&self) -> String {
        format!("{}{}", first_and_last(&self.lines[0]), self.letter())
    }
}

impl<'a> Pen<'a> {
    /// Runs `write` in the colour that `pick` chooses, if there are colours.
    pub fn painted<W: Write>(
        &self,
        output: &mut W,
        pick: impl FnOnce(&Palette<'a>) -> Option<&'a [u8]>,
        write: impl FnOnce(&mut W) -> Result<()>,
    ) -> Result<()> {
        let colours = self.palette.as_ref().and_then(|palette| Some((pick(palette)?, palette.reset)));
        let Some((colour, reset)) = colours else { return write(output) };
        let set =
            |output: &mut W, code: &[u8]| [b"\x1b[", code, b"m"].iter().try_for_each(|part| output.write_all(part));
        set(output, colour)?;
        write(output)?;
        set(output, reset)
    }

    /// Writes the text of a line. With tabs expanded, `lead` is written again after each carriage return.
    pub fn text(&self, output: &mut impl Write, text: &[u8], lead: [&[u8]; 2]) -> Result<()> {
        let Some(size) = self.expand_tabs else { return output.write_all(text) };
        let mut column = 0usize;
        for (index, &byte) in text.iter().enumerate() {
            match byte {
                b'\t' => {
                    (column % size..size).try_for_each(|_| output.write_all(b" "))?;
                    column += size - column % size;
                    continue;
                }
                b'\x08' if column == 0 => continue,
                b'\x08' => column -= 1,
                b'\r' => column = 0,
                _ => column += usize::from(matches!(byte, b' '..=b'~')),
            }
            output.write_all(&[byte])?;
            if byte == b'\r' && text.get(index + 1).is_some_and(|&next| next != b'\n') {
                lead.iter().try_for_each(|part| output.write_all(part))?;
            }
        }
        Ok(())
    }

    /// Writes a line after its mark. In the unified format, where lines are not `spaced`, no space parts the two.
    fn line(&self, output: &mut impl Write, mark: u8, spaced: bool, side: Option<usize>, line: &[u8]) -> Result<()> {
        let is_bare = self.bare_empty_lines && line == b"\n";
        let is_hidden = mark == b' ' && (is_bare || self.initial_tab && !spaced);
        let gap: &[u8] = match () {
            () if is_bare => b"",
            () if self.initial_tab => b"\t",
            () => &b" "[..usize::from(spaced)],
        };
        let (lead, text) = ([&[mark][..usize::from(!is_hidden)], gap], line.strip_suffix(b"\n"));
        let write = |output: &mut _| {
            lead.iter().try_for_each(|part| Write::write_all(output, part))?;
            self.text(output, text.unwrap_or(line), if spaced { lead } else { [b""; 2] })
        };
        self.painted(output, |palette| Some(palette.sides[side?]), write)?;
        output.write_all(if text.is_some() { b"\n" } else { b"\n\\ No newline at end of file\n" })
    }

    fn numbers(&self, output: &mut impl Write, text: &str) -> Result<()> {
        self.painted(output, |palette| Some(palette.numbers), |output| output.write_all(text.as_bytes()))
    }

    /// Writes the line that names a file, such as `--- NAME`.
    pub fn header(&self, output: &mut impl Write, mark: &str, label: &[u8]) -> Result<()> {
        let text = [mark.as_bytes(), b" ", label].concat();
        self.painted(output, |palette| Some(palette.header), |output| output.write_all(&text))?;
        output.write_all(b"\n")
    }

    pub fn normal(&self, output: &mut impl Write, texts: &[Lines; 2], change: &Change) -> Result<()> {
        let [old, new] = &change.lines;
        self.numbers(output, &(change.command() + &first_and_last(new)))?;
        output.write_all(b"\n")?;
        old.clone().try_for_each(|index| self.line(output, b'<', true, Some(0), texts[0].get(index)))?;
        if change.letter() == 'c' {
            output.write_all(b"---\n")?;
        }
        new.clone().try_for_each(|index| self.line(output, b'>', true, Some(1), texts[1].get(index)))
    }

    /// `heading` says which function the hunk is in.
    pub fn unified(
        &self,
        output: &mut impl Write,
        texts: &[Lines; 2],
        hunk: &Hunk,
        heading: Option<&[u8]>,
    ) -> Result<()> {
        let [old, new] = hunk.lines.each_ref().map(|lines| match lines.len() {
            1 => lines.end.to_string(),
            count => format!("{},{count}", lines.start + count.min(1)),
        });
        self.numbers(output, &format!("@@ -{old} +{new} @@"))?;
        end_with_heading(output, heading)?;
        let mut write = |mark: u8, side: Option<usize>, mut lines: Range<usize>| {
            lines.try_for_each(|index| self.line(output, mark, false, side, texts[side.unwrap_or(0)].get(index)))
        };
        let mut next = hunk.lines[0].start;
        for Change { lines: [old, new], .. } in hunk.changes {
            write(b' ', None, next..old.start)?;
            write(b'-', Some(0), old.clone())?;
            write(b'+', Some(1), new.clone())?;
            next = old.end;
        }
        write(b' ', None, next..hunk.lines[0].end)
    }

    pub fn context(
        &self,
        output: &mut impl Write,
        texts: &[Lines; 2],
        hunk: &Hunk,
        heading: Option<&[u8]>,
    ) -> Result<()> {
        output.write_all(b"***************")?;
        end_with_heading(output, heading)?;
        for (side, (rule, own_mark)) in [("****", b'-'), ("----", b'+')].into_iter().enumerate() {
            self.numbers(output, &format!("{} {} {rule}", &rule[1..], first_and_last(&hunk.lines[side])))?;
            output.write_all(b"\n")?;
            if hunk.changes.iter().all(|change| change.lines[side].is_empty()) {
                continue;
            }
            let mut write = |mark: u8, mut lines: Range<usize>| {
                lines.try_for_each(|index| self.line(output, mark, true, Some(side), texts[side].get(index)))
            };
            let mut next = hunk.lines[side].start;
            for change in hunk.changes {
                write(b' ', next..change.lines[side].start)?;
                write(if change.letter() == 'c' { b'!' } else { own_mark }, change.lines[side].clone())?;
                next = change.lines[side].end;
            }
            write(b' ', next..hunk.lines[side].end)?;
        }
        Ok(())
    }
}

fn end_with_heading(output: &mut impl Write, heading: Option<&[u8]>) -> Result<()> {
    heading.map_or(Ok(()), |heading| output.write_all(b" ").and_then(|()| output.write_all(heading)))?;
    output.write_all(b"\n")
}
