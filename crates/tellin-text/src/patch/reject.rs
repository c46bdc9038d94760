//! Writes a hunk back out, for a file of rejects.

use super::{Format, Hunk, Line};
use std::io::{Result, Write};

fn write_line(output: &mut impl Write, mark: &[u8], line: &Line) -> Result<()> {
    [mark, line.text, line.ending()].iter().try_for_each(|part| output.write_all(part))
}

impl Hunk<'_> {
    /// `shift` is added to the line numbers. A normal hunk comes out in the old style of context diff.
    pub fn write(&self, output: &mut impl Write, format: Format, shift: i64) -> Result<()> {
        let ranges = [0, 1].map(|side| (self.first[side] + shift, self.lines[side].len() as i64));
        if format == Format::Unified {
            let [old, new] = ranges.map(|(first, count)| match count {
                1 => first.to_string(),
                _ => format!("{},{count}", first - i64::from(count == 0)),
            });
            output.write_all(&[format!("@@ -{old} +{new} @@").as_bytes(), self.heading, b"\n"].concat())?;
            return self.runs().try_for_each(|([old, new], context)| {
                let mut lines = [(b"-", old), (b"+", new)].into_iter();
                lines.try_for_each(|(mark, lines)| lines.iter().try_for_each(|line| write_line(output, mark, line)))?;
                context.map_or(Ok(()), |line| write_line(output, b" ", line))
            });
        }
        output.write_all(&[b"***************", self.heading, b"\n"].concat())?;
        let ends = if format == Format::Normal { ["", " -----"] } else { [" ****", " ----"] };
        for (side, (first, count)) in ranges.into_iter().enumerate() {
            let range = if count > 1 { format!("{first},{}", first + count - 1) } else { (first * count).to_string() };
            writeln!(output, "{} {range}{}", ["***", "---"][side], ends[side])?;
            for (run, context) in self.runs() {
                let is_replaced = format == Format::Context && run.iter().all(|lines| !lines.is_empty());
                run[side].iter().try_for_each(|line| {
                    write_line(output, &[if is_replaced { b'!' } else { line.mark }, b' '], line)
                })?;
                context.map_or(Ok(()), |line| write_line(output, b"  ", line))?;
            }
        }
        Ok(())
    }
}
