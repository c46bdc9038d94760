//! Reads the hunks of each format.

use super::{Error, Format, Hunk, Line, Reader};
use crate::diff::Memory;
use crate::leading_digits;

/// Far beyond any file, and small enough that sums of line numbers cannot overflow.
const LARGEST_NUMBER: u64 = 1 << 60;

fn failure<T>(message: impl Into<Vec<u8>>) -> Result<T, Error> {
    Err(Error::Malformed(message.into()))
}

fn push<'a>(lines: &mut Vec<Line<'a>>, line: Line<'a>, memory: Memory) -> Result<(), Error> {
    if lines.len() == lines.capacity() && !memory(lines.len().max(4) * size_of::<Line>()) {
        return Err(Error::Stopped);
    }
    lines.push(line);
    Ok(())
}

/// A line of a hunk, whose mark takes `width` bytes. Mail may have eaten the mark of a line of context.
fn marked(text: &[u8], width: usize) -> Line<'_> {
    match text {
        [] | [b'\t', ..] => Line { mark: b' ', text, has_newline: true },
        [mark, ..] => Line { mark: *mark, text, has_newline: true }.after(width),
    }
}

impl<'a> Reader<'a> {
    /// The next hunk of this patch. It takes time in proportion to the text that it consumes.
    pub fn hunk(&mut self, memory: Memory) -> Result<Option<Hunk<'a>>, Error> {
        let hunk = match self.format {
            Format::Unified => self.line_if(|line| line.starts_with(b"@@ -")).map(|line| self.unified(line, memory)),
            Format::Context => {
                self.line_if(|line| line.starts_with(b"********")).map(|line| self.context(line, memory))
            }
            Format::Normal => {
                self.line_if(|line| line.first().is_some_and(u8::is_ascii_digit)).map(|line| self.normal(line, memory))
            }
            Format::Ed | Format::GitBinary => None,
        };
        hunk.transpose()
    }

    fn at_line<T>(&self, problem: &str, line: &[u8]) -> Result<T, Error> {
        failure([format!("{problem} at line {}: ", self.number).as_bytes(), line, b"\n"].concat())
    }

    fn malformed<T>(&self, line: &[u8]) -> Result<T, Error> {
        self.at_line("malformed patch", line)
    }

    /// Reads `A` or `A,B` from `rest`, a part of `line`.
    fn range(&self, rest: &mut &[u8], line: &[u8]) -> Result<(i64, Option<i64>), Error> {
        let number = |rest: &mut &[u8]| match leading_digits(rest, 10, usize::MAX) {
            (_, 0) => self.at_line("missing line number", line),
            (LARGEST_NUMBER.., count) => {
                self.at_line(&format!("line number {} is too large", rest[..count].escape_ascii()), line)
            }
            (value, count) => Ok(rest.split_off(..count).map_or(0, |_| value as i64)),
        };
        let first = number(rest)?;
        Ok((first, rest.strip_prefix(b",").map(|after| (*rest = after, number(rest)).1).transpose()?))
    }

    /// Consumes `\ No newline at end of file`, if that is next.
    fn lacks_newline(&mut self) -> bool {
        let is_next = super::unindent(self.rest, self.indent).0.starts_with(b"\\");
        if is_next {
            self.rest = memchr::memchr(b'\n', self.rest).map_or(b"", |end| &self.rest[end + 1..]);
        }
        is_next
    }

    fn unified(&mut self, numbers: &'a [u8], memory: Memory) -> Result<Hunk<'a>, Error> {
        let (mut hunk, mut left, mut rest) = (Hunk::default(), [0; 2], &numbers[3..]);
        for (side, sign) in [b"-", b"+"].into_iter().enumerate() {
            rest = rest.strip_prefix(sign).map_or_else(|| self.malformed(numbers), Ok)?;
            let (first, count) = self.range(&mut rest, numbers)?;
            (hunk.first[side], left[side]) = (first + i64::from(count == Some(0)), count.unwrap_or(1));
            rest = rest.strip_prefix(b" ").unwrap_or(rest);
        }
        let (mut text, mut has_change) = (numbers, false);
        hunk.heading = match rest {
            [b'@', b'@', b' ', ..] => &rest[2..],
            [b'@', ..] => b"",
            _ => return self.malformed(numbers),
        };
        while left != [0, 0] {
            text = match self.line() {
                Some(text) => text,
                // Blank lines at the end may have been trimmed.
                None if left[1] <= 3 => b" ",
                None => return failure("unexpected end of file in patch"),
            };
            let mut line = marked(text, 1);
            line.mark = if line.mark == b'=' { b' ' } else { line.mark };
            let sides = match line.mark {
                b' ' => 0..2,
                b'-' => 0..1,
                b'+' => 1..2,
                _ => return self.malformed(text),
            };
            if left[sides.clone()].contains(&0) {
                return self.malformed(text);
            }
            has_change |= !line.is_context();
            line.has_newline = !(left[sides.clone()].contains(&1) && self.lacks_newline());
            for side in sides {
                left[side] -= 1;
                push(&mut hunk.lines[side], line, memory)?;
            }
        }
        if has_change { Ok(hunk) } else { self.malformed(text) }
    }

    fn context(&mut self, stars: &'a [u8], memory: Memory) -> Result<Hunk<'a>, Error> {
        let heading = &stars[stars.iter().take_while(|&&byte| byte == b'*').count()..];
        let mut hunk = Hunk { heading: if heading.starts_with(b" ") { heading } else { b"" }, ..Hunk::default() };
        let (start, mut counts) = (self.number + 1, [0; 2]);
        for (side, (rule, marks)) in [(b"*** ", b" !-"), (b"--- ", b" !+")].into_iter().enumerate() {
            let Some(numbers) = self.line() else { return failure("unexpected end of file in patch") };
            let mut rest = numbers.strip_prefix(rule).map_or_else(|| self.malformed(numbers), Ok)?;
            let (first, last) = self.range(&mut rest, numbers)?;
            (hunk.first[side], counts[side]) = (first.max(1), last.map_or(first.min(1), |last| last - first + 1));
            let needed = side == 1 && hunk.lines[0].iter().any(|line| line.mark == b'!');
            let fits = |text: &[u8]| match text {
                [] | [b'\t', ..] => true,
                [mark, rest @ ..] => marks.contains(mark) && matches!(rest, [] | [b' ' | b'\t', ..]),
            };
            let before = (self.rest, self.number);
            while (hunk.lines[side].len() as i64) < counts[side]
                && let Some(text) = self.line_if(fits)
            {
                push(&mut hunk.lines[side], Line { has_newline: !self.lacks_newline(), ..marked(text, 2) }, memory)?;
            }
            let missing = counts[side] - hunk.lines[side].len() as i64;
            if !needed && hunk.lines[side].iter().all(Line::is_context) && (missing > 0 || side == 1) {
                // A side with no changes is left out, and is the other side's context.
                hunk.lines[side].clear();
                (self.rest, self.number) = before;
            } else if missing > 0 {
                return match self.line() {
                    Some(text) if side == 0 && text.starts_with(b"---") => {
                        failure(format!("Premature '---' at line {}; check line numbers at line {start}", self.number))
                    }
                    Some(text) => self.malformed(text),
                    None if side == 1 && missing <= 3 => Ok((0..missing).map(|_| marked(b"", 2))),
                    None => failure("unexpected end of file in patch"),
                }
                .and_then(|blanks| {
                    hunk.lines[1].extend(blanks);
                    self.filled(hunk, counts, start, memory)
                });
            }
        }
        self.filled(hunk, counts, start, memory)
    }

    /// Fills in the side of a context hunk that was left out, and checks that the two agree.
    fn filled(&self, mut hunk: Hunk<'a>, counts: [i64; 2], start: usize, memory: Memory) -> Result<Hunk<'a>, Error> {
        for side in [0, 1] {
            if hunk.lines[side].is_empty() {
                memory(size_of_val(&hunk.lines[1 - side][..])).then_some(()).ok_or(Error::Stopped)?;
                hunk.lines[side] = hunk.lines[1 - side].iter().copied().filter(Line::is_context).collect();
            }
            // With no context, one number is also how the line before an empty range is named.
            if hunk.lines[side].is_empty() && counts[side] == 1 {
                hunk.first[side] += 1;
            } else if hunk.lines[side].len() as i64 != counts[side] {
                return failure(format!("replacement text or line numbers mangled in hunk at line {start}"));
            }
        }
        let [old, new] = hunk.lines.each_ref().map(|lines| lines.iter().filter(|line| line.is_context()).count());
        let replaces = |lines: &[Line]| lines.iter().any(|line| line.mark == b'!');
        let is_paired = hunk.runs().all(|([old, new], _)| replaces(old) == replaces(new));
        if old != new || !is_paired || old + new == hunk.lines[0].len() + hunk.lines[1].len() {
            return failure(format!("replacement text or line numbers mangled in hunk at line {start}"));
        }
        Ok(hunk)
    }

    fn normal(&mut self, command: &'a [u8], memory: Memory) -> Result<Hunk<'a>, Error> {
        let (mut hunk, mut rest) = (Hunk::default(), command);
        let old = self.range(&mut rest, command)?;
        let Some(&letter @ (b'a' | b'c' | b'd')) = rest.split_off_first() else { return self.malformed(command) };
        for (side, (first, last)) in [old, self.range(&mut rest, command)?].into_iter().enumerate() {
            let (is_empty, sign) = (letter == b"ad"[side], char::from(b"<>"[side]));
            hunk.first[side] = first + i64::from(is_empty);
            if last.is_some_and(|last| last < first) {
                return self.malformed(command);
            }
            let mut expect = |reader: &mut Self, start: &str, is_text: bool| match reader.line() {
                None => failure(format!("unexpected end of file in patch at line {}", reader.number)),
                Some(text) if !is_text && text.starts_with(b"-") => Ok(()),
                Some(text @ [byte, b' ' | b'\t', ..]) if is_text && char::from(*byte) == sign => {
                    let line = Line { mark: b"-+"[side], text, has_newline: !reader.lacks_newline() };
                    push(&mut hunk.lines[side], line.after(2), memory)
                }
                _ => failure(format!("{start} expected at line {} of patch", reader.number)),
            };
            if side == 1 && letter == b'c' {
                expect(self, "'---'", false)?;
            }
            let start = format!("'{sign}' followed by space or tab");
            (first..=last.unwrap_or(first)).take_while(|_| !is_empty).try_for_each(|_| expect(self, &start, true))?;
        }
        Ok(hunk)
    }
}
