use super::ranges::{self, Ranges, Unit};
use crate::frame::*;
use tellin_kernel::memory::Buffer;

pub const CUT: Command = Command {
    declaration: Declaration::new("cut", "Print chosen parts of each line of each FILE, or of standard input.")
        .usage(&["OPTION... [FILE]..."])
        .options(&[
            option("-b, --bytes=LIST", "choose these bytes"),
            option("-c, --characters=LIST", "the same as -b, as in GNU cut"),
            option("-f, --fields=LIST", "choose these fields; a line with no delimiter is printed whole"),
            option("-d, --delimiter=BYTE", "fields are separated by BYTE instead of tab"),
            option("-n", "no effect, as in GNU cut"),
            option("--complement", "choose all that LIST does not"),
            option("-s, --only-delimited", "leave out the lines that have no delimiter"),
            option("--output-delimiter=STRING", "put STRING between the parts"),
            option("-z, --zero-terminated", "lines end with NUL"),
        ])
        .notes("LIST is made of N, N-, N-M and -M, with commas between them. Counting starts at 1.")
        .examples(&[example("echo a:b:c | cut -d: -f1,3", "a:c\n")]),
    main,
};

struct Cutter<'a> {
    ranges: Ranges,
    delimiter: u8,
    joiner: &'a [u8],
    only_delimited: bool,
    terminator: u8,
}

/// Where the delimiter number `count`, from 1, is. Fields are short, so this looks at eight bytes at a time in line.
#[inline]
fn find_delimiter(text: &[u8], delimiter: u8, mut count: usize) -> Option<usize> {
    const LOW: u64 = u64::from_ne_bytes([0x7f; 8]);
    let (words, rest) = text.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let difference = u64::from_le_bytes(*word) ^ u64::from_ne_bytes([delimiter; 8]);
        let mut matches = !(((difference & LOW) + LOW) | difference | LOW);
        while matches != 0 {
            count -= 1;
            if count == 0 {
                return Some(index * 8 + matches.trailing_zeros() as usize / 8);
            }
            matches &= matches - 1;
        }
    }
    (text.len() - rest.len()..text.len()).filter(|&index| text[index] == delimiter).nth(count - 1)
}

impl Cutter<'_> {
    fn bytes(&self, line: &[u8], output: &mut Output) -> Result {
        for (index, range) in self.ranges.iter().take_while(|range| range.start < line.len()).enumerate() {
            if index > 0 {
                output.write(self.joiner)?;
            }
            output.write(&line[range.start..range.end.min(line.len())])?;
        }
        Ok(output.push(self.terminator)?)
    }

    #[inline]
    fn fields(&self, line: &[u8], output: &mut Output) -> Result {
        if find_delimiter(line, self.delimiter, 1).is_some() {
            self.delimited(line, output)
        } else if self.only_delimited {
            Ok(())
        } else {
            Ok(output.line(line, self.terminator)?)
        }
    }

    #[inline]
    fn delimited(&self, mut rest: &[u8], output: &mut Output) -> Result {
        let mut field = 0;
        for (index, range) in self.ranges.iter().enumerate() {
            if range.start > field {
                let Some(end) = find_delimiter(rest, self.delimiter, range.start - field) else { break };
                rest = &rest[end + 1..];
            }
            if index > 0 {
                output.write(self.joiner)?;
            }
            let end = if range.end == usize::MAX { None } else { find_delimiter(rest, self.delimiter, range.len()) };
            let mut chosen = &rest[..end.unwrap_or(rest.len())];
            while !matches!(self.joiner, [only] if *only == self.delimiter)
                && let Some(end) = find_delimiter(chosen, self.delimiter, 1)
            {
                output.write(&chosen[..end])?;
                output.write(self.joiner)?;
                chosen = &chosen[end + 1..];
            }
            output.write(chosen)?;
            let Some(end) = end else { break };
            (rest, field) = (&rest[end + 1..], range.end);
        }
        Ok(output.push(self.terminator)?)
    }

    /// With the terminator as the delimiter, the whole input is one line and its lines are the fields.
    fn lines_as_fields(&self, input: &mut Input, output: &mut Output) -> Result {
        let mut text = Buffer::new();
        input.read_rest(&mut text)?;
        let line = chomp(&text, self.terminator);
        let first_is_chosen = self.ranges.first().is_some_and(|range| range.start == 0);
        match text.len() {
            0 => Ok(()),
            length if length > line.len() && (first_is_chosen || !self.only_delimited) => self.delimited(line, output),
            _ => self.fields(line, output),
        }
    }
}

fn main(run: &mut Run) -> Result {
    let (mut list, mut delimiter, mut joiner) = (None, None, None);
    let (mut complement, mut only_delimited, mut terminator) = (false, false, b'\n');
    let operands = run.options(|_, option| {
        match option.key {
            "--bytes" | "--characters" | "--fields" if list.is_some() => {
                return Err(Error::usage("only one list may be specified"));
            }
            "--bytes" | "--characters" => list = Some((option.value, Unit::Bytes)),
            "--fields" => list = Some((option.value, Unit::Fields)),
            "--delimiter" if option.value.len() > 1 => {
                return Err(Error::usage("the delimiter must be a single character"));
            }
            "--delimiter" => delimiter = Some(option.value.first().copied().unwrap_or(0)),
            "--output-delimiter" => joiner = Some(if option.value.is_empty() { b"\0" } else { option.value }),
            "--complement" => complement = true,
            "--only-delimited" => only_delimited = true,
            "--zero-terminated" => terminator = 0,
            "-n" => {}
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let (list, unit) = list.ok_or_else(|| Error::usage("you must specify a list of bytes, characters, or fields"))?;
    if unit == Unit::Bytes && delimiter.is_some() {
        return Err(Error::usage("an input delimiter may be specified only when operating on fields"));
    } else if unit == Unit::Bytes && only_delimited {
        return Err(Error::usage("suppressing non-delimited lines makes sense\n\tonly when operating on fields"));
    }
    let ranges = ranges::parse(run, list, unit)?;
    let ranges = if complement { ranges::complement(&ranges) } else { ranges };
    let delimiter = delimiter.unwrap_or(b'\t');
    let joiner = joiner.unwrap_or(if unit == Unit::Bytes { b"" } else { std::slice::from_ref(&delimiter) });
    let cutter = Cutter { ranges, delimiter, joiner, only_delimited, terminator };
    run.for_each_input(&operands, |run, input| match unit {
        Unit::Bytes => input.for_each_line(terminator, &mut run.output, |line, output| cutter.bytes(line, output)),
        _ if delimiter == terminator => cutter.lines_as_fields(input, &mut run.output),
        _ => input.for_each_line(terminator, &mut run.output, |line, output| cutter.fields(line, output)),
    })
}
