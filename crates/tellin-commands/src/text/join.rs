use super::comm::OrderCheck;
use super::fields::{blanks, separated_length};
use crate::frame::*;
use std::cmp::Ordering;
use tellin_kernel::memory::Buffer;

pub const JOIN: Command = Command {
    declaration: Declaration::new(
        "join",
        "Print a line for each pair of lines of two sorted files whose keys are equal.",
    )
    .usage(&["[OPTION]... FILE1 FILE2"])
    .options(&[
        option("-a NUMBER", "also print the unpaired lines of file 1 or 2"),
        option("-v NUMBER", "print only those"),
        option("-e STRING", "print STRING for a field that is missing or empty"),
        option("-i, --ignore-case", "compare ASCII letters without regard to case"),
        option("-1 FIELD", "the key of FILE1 is this field, instead of the first"),
        option("-2 FIELD", "the key of FILE2 is this field"),
        option("-j FIELD", "the same as -1 FIELD -2 FIELD"),
        option("-o FORMAT", "print these fields, each 0 (the key) or NUMBER.FIELD; auto follows the first lines"),
        option("-t BYTE", "fields are separated by BYTE instead of blanks"),
        option("--check-order", "fail at the first line that is out of order"),
        option("--nocheck-order", "do not check the order"),
        option("--header", "pair the first lines, whatever their keys"),
        option("-z, --zero-terminated", "lines end with NUL"),
    ])
    .examples(&[example("join <(echo a 1) <(echo a 2)", "a 1 2\n")]),
    main,
};

#[derive(Default)]
struct Settings<'a> {
    keys: [usize; 2],
    unpaired: [bool; 2],
    drop_pairs: bool,
    filler: Option<&'a [u8]>,
    ignore_case: bool,
    /// Each a side and a field, or `None` for the key.
    format: Vec<Option<(usize, usize)>>,
    /// For `-o auto`, the count of fields on each side.
    counts: Option<[usize; 2]>,
    separator: Option<u8>,
    header: bool,
    terminator: u8,
}

fn field_number(run: &Run, text: &[u8]) -> Result<usize> {
    let number = saturating_count(text).and_then(|number| number.checked_sub(1));
    number.ok_or_else(|| Error::message(format!("invalid field number: {}", run.quote(text))))
}

impl<'a> Settings<'a> {
    fn add_format(&mut self, run: &Run, list: &[u8]) -> Result {
        for item in list.split(|byte| b", \t".contains(byte)) {
            let invalid = |what: &str| Err(Error::message(format!("invalid {what}: {}", run.quote(item))));
            self.format.push(match item {
                b"0" => None,
                [side @ (b'1' | b'2'), b'.', field @ ..] => Some((usize::from(side - b'1'), field_number(run, field)?)),
                [b'0'..=b'2', ..] => return invalid("field specifier"),
                _ => return invalid("file number in field spec"),
            });
        }
        Ok(())
    }

    fn parse(run: &mut Run<'a>, check: &mut OrderCheck) -> Result<(Self, Operands<'a>)> {
        let (mut settings, mut keys) = (Settings { terminator: b'\n', ..Settings::default() }, [None; 2]);
        let mut after_format = None;
        // The old `-j1 FIELD` and `-j2 FIELD`, as the side and the place of the operand that may be the field.
        let mut old_keys: Vec<(usize, usize)> = Vec::new();
        let mut operands = run.options(|run, option| {
            if let Some((side, _)) = old_keys.pop_if(|old| old.1 == option.position) {
                set_keys(&mut keys, side)?;
            }
            let is_attached = |word: &&[u8]| word.starts_with(b"-j") && std::ptr::eq(&word[2..], option.value);
            match option.key {
                "-j" if matches!(option.value, b"1" | b"2") && run.arguments.iter().any(is_attached) => {
                    old_keys.push((usize::from(option.value == b"2"), option.position));
                }
                "-a" | "-v" => {
                    let side = saturating_count(option.value).filter(|side| matches!(side, 1 | 2));
                    let invalid = || Error::message(format!("invalid field number: {}", run.quote(option.value)));
                    settings.unpaired[side.ok_or_else(invalid)? - 1] = true;
                    settings.drop_pairs |= option.key == "-v";
                }
                "-e" if settings.filler.is_some_and(|old| old != option.value) => {
                    return Err(Error::message("conflicting empty-field replacement strings"));
                }
                "-e" => settings.filler = Some(option.value),
                "--ignore-case" => settings.ignore_case = true,
                "-1" | "-2" | "-j" => {
                    let field = field_number(run, option.value)?;
                    set_keys(&mut keys[usize::from(option.key == "-2")..=usize::from(option.key != "-1")], field)?;
                }
                "-o" if option.value == b"auto" => settings.counts = Some([0; 2]),
                "-o" => {
                    settings.add_format(run, option.value)?;
                    after_format = Some(option.position);
                }
                "-t" => {
                    let separator = match option.value {
                        [] => b'\n',
                        &[byte] => byte,
                        b"\\0" => 0,
                        text => return Err(Error::message(format!("multi-character tab {}", run.quote(text)))),
                    };
                    if settings.separator.replace(separator).is_some_and(|old| old != separator) {
                        return Err(Error::message("incompatible tabs"));
                    }
                }
                "--check-order" | "--nocheck-order" => check.demanded = Some(option.key == "--check-order"),
                "--header" => settings.header = true,
                "--zero-terminated" => settings.terminator = 0,
                _ => return Err(option.into()),
            }
            Ok(())
        })?;
        let mut taken = 0;
        for (side, place) in old_keys {
            if operands.len() > 2 && place - taken < operands.len() {
                set_keys(&mut keys[side..=side], field_number(run, operands.remove(place - taken))?)?;
                after_format = after_format.map(|index| index - usize::from(index > place - taken));
                taken += 1;
            } else {
                set_keys(&mut keys, side)?;
            }
        }
        // The list of `-o` may go on in further arguments.
        while let Some(index) = after_format.filter(|&index| operands.len() > index.max(2)) {
            settings.add_format(run, operands.remove(index))?;
        }
        settings.keys = keys.map(Option::unwrap_or_default);
        Ok((settings, operands))
    }

    /// Blanks at the end of a line begin one more field, which is empty.
    fn fields<'l>(&self, line: &'l [u8]) -> impl Iterator<Item = &'l [u8]> + use<'l> {
        let separator = self.separator;
        let mut rest =
            Some(&line[if separator.is_none() { blanks(line) } else { 0 }..]).filter(|rest| !rest.is_empty());
        std::iter::from_fn(move || {
            let text = rest?;
            let end = separated_length(text, separator);
            rest = (end < text.len()).then(|| &text[end + separator.map_or_else(|| blanks(&text[end..]), |_| 1)..]);
            Some(&text[..end])
        })
    }

    fn key<'l>(&self, side: usize, line: &'l [u8]) -> &'l [u8] {
        self.fields(line).nth(self.keys[side]).unwrap_or_default()
    }

    fn compare(&self, left: &[u8], right: &[u8]) -> Ordering {
        let upper = u8::to_ascii_uppercase;
        if self.ignore_case { left.iter().map(upper).cmp(right.iter().map(upper)) } else { left.cmp(right) }
    }

    fn print(&self, lines: [Option<&[u8]>; 2], run: &mut Run) -> Result {
        let (mut gap, process, output) = (None, run.process, &mut run.output);
        let mut put = |field: &[u8]| {
            output.write(gap.replace(self.separator.unwrap_or(b' ')).as_slice())?;
            output.write(if field.is_empty() { self.filler.unwrap_or_default() } else { field })
        };
        let fields = |side: usize| self.fields(lines[side].unwrap_or_default());
        let keyed = usize::from(lines[0].is_none());
        let key = self.key(keyed, lines[keyed].unwrap_or_default());
        for item in &self.format {
            process.tick(item.and_then(|(side, _)| lines[side]).map_or(0, <[u8]>::len) / 64)?;
            put(item.map_or(key, |(side, field)| fields(side).nth(field).unwrap_or_default()))?;
        }
        if self.format.is_empty() {
            put(key)?;
            for side in 0..2 {
                let (least, most) = self.counts.map_or((0, usize::MAX), |counts| (counts[side], counts[side]));
                let padded = fields(side).chain(std::iter::repeat_n(&b""[..], least)).take(most).enumerate();
                padded.filter(|field| field.0 != self.keys[side]).try_for_each(|field| put(field.1))?;
            }
        }
        Ok(output.push(self.terminator)?)
    }
}

struct Side<'a> {
    input: Input<'a>,
    line: Option<Buffer>,
    number: u64,
}

struct Joiner<'a> {
    settings: Settings<'a>,
    check: OrderCheck,
    sides: [Side<'a>; 2],
}

impl Joiner<'_> {
    fn line(&self, side: usize) -> Option<&[u8]> {
        self.sides[side].line.as_deref()
    }

    fn key(&self, side: usize) -> Option<&[u8]> {
        self.line(side).map(|line| self.settings.key(side, line))
    }

    fn advance(&mut self, run: &mut Run, index: usize) -> Result {
        let (settings, side) = (&self.settings, &mut self.sides[index]);
        let (name, mut held) = (side.input.name, side.line.take().unwrap_or_default());
        let Some(line) = side.input.line(settings.terminator).context(|| "read error")? else { return Ok(()) };
        let line = chomp(line, settings.terminator);
        side.number += 1;
        if self.check.is_active(index)
            && side.number > 1 + u64::from(settings.header)
            && settings.compare(settings.key(index, &held), settings.key(index, line)).is_gt()
        {
            let message = [name, format!(":{}: is not sorted: ", side.number).as_bytes(), line].concat();
            self.check.report(run, index, &message)?;
        }
        held.clear();
        held.extend(line)?;
        side.line = Some(held);
        Ok(())
    }

    fn pass_unpaired(&mut self, run: &mut Run, side: usize) -> Result {
        if self.settings.unpaired[side] {
            self.settings.print([0, 1].map(|index| self.line(index).filter(|_| index == side)), run)?;
        }
        self.advance(run, side)
    }

    fn join(&mut self, run: &mut Run) -> Result {
        (0..2).try_for_each(|side| self.advance(run, side))?;
        let counts = [0, 1].map(|side| self.settings.fields(self.line(side).unwrap_or_default()).count());
        self.settings.counts = self.settings.counts.and(Some(counts));
        if self.settings.header && self.line(0).or(self.line(1)).is_some() {
            self.settings.print([self.line(0), self.line(1)], run)?;
            (0..2).try_for_each(|side| self.advance(run, side))?;
        }
        let (mut key, mut groups, terminator) =
            (Buffer::new(), [Buffer::new(), Buffer::new()], self.settings.terminator);
        while let (Some(left), Some(right)) = (self.key(0), self.key(1)) {
            let ordering = self.settings.compare(left, right);
            if ordering.is_ne() {
                self.pass_unpaired(run, usize::from(ordering.is_gt()))?;
                self.check.seen_unpaired = true;
                continue;
            }
            key.clear();
            key.extend(left)?;
            for (side, group) in groups.iter_mut().enumerate() {
                group.clear();
                while self.key(side).is_some_and(|other| self.settings.compare(&key, other).is_eq()) {
                    group.extend(self.line(side).unwrap_or_default())?;
                    group.push(terminator)?;
                    self.advance(run, side)?;
                }
            }
            for left in split_lines(&groups[0], terminator).filter(|_| !self.settings.drop_pairs) {
                run.process.tick((left.len() + groups[1].len()) / 16)?;
                let mut rights = split_lines(&groups[1], terminator);
                rights.try_for_each(|right| self.settings.print([Some(left), Some(right)], run))?;
            }
        }
        for side in 0..2 {
            while self.line(side).is_some() && (self.settings.unpaired[side] || self.check.is_active(side)) {
                self.pass_unpaired(run, side)?;
            }
        }
        self.check.finish()
    }
}

fn set_keys(keys: &mut [Option<usize>], field: usize) -> Result {
    match keys.iter_mut().find_map(|key| key.replace(field).filter(|&old| old != field)) {
        Some(old) => Err(Error::message(format!("incompatible join fields {}, {}", old + 1, field + 1))),
        None => Ok(()),
    }
}

fn main(run: &mut Run) -> Result {
    let mut check = OrderCheck::default();
    let (settings, operands) = Settings::parse(run, &mut check)?;
    run.expect_operands(&operands, 2, 2)?;
    if operands[..] == [b"-", b"-"] {
        return Err(Error::message("both files cannot be standard input"));
    }
    let open = |name| {
        run.open(name).map(|input| Side { input, line: None, number: 0 }).context(|| run.quote_before_colon(name))
    };
    Joiner { settings, check, sides: [open(operands[0])?, open(operands[1])?] }.join(run)
}
