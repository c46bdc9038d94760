use crate::frame::*;
use std::cmp::Ordering;
use tellin_kernel::memory::Buffer;

pub const COMM: Command = Command {
    declaration: Declaration::new(
        "comm",
        "Print the lines of two sorted files in columns: only first, only second, both.",
    )
    .usage(&["[OPTION]... FILE1 FILE2"])
    .options(&[
        option("-1", "leave out the lines that only FILE1 has"),
        option("-2", "leave out the lines that only FILE2 has"),
        option("-3", "leave out the lines that both have"),
        option("--check-order", "fail at the first line that is out of order"),
        option("--nocheck-order", "do not check the order"),
        option("--output-delimiter=STRING", "put STRING between the columns instead of tab"),
        option("--total", "end with the count of each column"),
        option("-z, --zero-terminated", "lines end with NUL"),
    ])
    .examples(&[example("comm -12 <(seq 3) <(seq 2 4)", "2\n3\n")]),
    main,
};

/// The check of the inputs' order that `comm` and `join` make. By default it starts with the first unpaired line.
#[derive(Default)]
pub(super) struct OrderCheck {
    pub demanded: Option<bool>,
    pub seen_unpaired: bool,
    pub reported: [bool; 2],
}

impl OrderCheck {
    pub fn is_active(&self, side: usize) -> bool {
        self.demanded.unwrap_or(self.seen_unpaired) && !self.reported[side]
    }

    pub fn report(&mut self, run: &mut Run, side: usize, message: &[u8]) -> Result {
        if self.demanded == Some(true) {
            return Err(Error::message(message));
        }
        run.warn(message);
        self.reported[side] = true;
        Ok(())
    }

    pub fn finish(&self) -> Result {
        if self.reported.contains(&true) { Err(Error::message("input is not in sorted order")) } else { Ok(()) }
    }
}

struct Side<'a> {
    input: Input<'a>,
    line: Buffer,
    has_line: bool,
    /// Whether the line sorts before the one before it.
    is_misplaced: bool,
}

impl Side<'_> {
    fn advance(&mut self, run: &Run, terminator: u8) -> Result {
        let name = self.input.name;
        let line = self.input.line(terminator).context(|| run.quote_before_colon(name))?;
        self.has_line = line.is_some();
        if let Some(line) = line.map(|line| chomp(line, terminator)) {
            self.is_misplaced = *line < *self.line;
            self.line.clear();
            self.line.extend(line)?;
        }
        Ok(())
    }
}

fn main(run: &mut Run) -> Result {
    let (mut shown, mut check, mut delimiter) = ([true; 3], OrderCheck::default(), None);
    let (mut total, mut terminator) = (false, b'\n');
    let operands = run.options(|_, option| {
        match option.key {
            "-1" | "-2" | "-3" => shown[usize::from(option.key.as_bytes()[1] - b'1')] = false,
            "--check-order" | "--nocheck-order" => check.demanded = Some(option.key == "--check-order"),
            "--output-delimiter" if delimiter.is_some_and(|old| old != option.value) => {
                return Err(Error::message("multiple output delimiters specified"));
            }
            "--output-delimiter" => delimiter = Some(option.value),
            "--total" => total = true,
            "--zero-terminated" => terminator = 0,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.expect_operands(&operands, 2, 2)?;
    let delimiter = delimiter.map_or(&b"\t"[..], |text| if text.is_empty() { b"\0" } else { text });
    let open = |name| -> Result<Side> {
        let input = run.open(name).context(|| run.quote_before_colon(name))?;
        let mut side = Side { input, line: Buffer::new(), has_line: false, is_misplaced: false };
        side.advance(run, terminator).map(|()| side)
    };
    let (mut sides, mut totals) = ([open(operands[0])?, open(operands[1])?], [0u64; 3]);
    loop {
        let column = match (sides[0].has_line, sides[1].has_line, sides[0].line.cmp(&sides[1].line)) {
            (false, false, _) => break,
            (true, false, _) | (true, true, Ordering::Less) => 0,
            (false, true, _) | (true, true, Ordering::Greater) => 1,
            (true, true, Ordering::Equal) => 2,
        };
        totals[column] += 1;
        check.seen_unpaired |= column < 2;
        if shown[column] {
            shown[..column].iter().filter(|&&shown| shown).try_for_each(|_| run.output.write(delimiter))?;
            run.output.line(&sides[column % 2].line, terminator)?;
        }
        for (index, side) in sides.iter_mut().enumerate().filter(|(index, _)| column == 2 || column == *index) {
            side.advance(run, terminator)?;
            if side.is_misplaced && check.is_active(index) {
                check.report(run, index, format!("file {} is not in sorted order", index + 1).as_bytes())?;
            }
        }
    }
    if total {
        totals.iter().try_for_each(|&count| run.output.number(count, 0).and_then(|()| run.output.write(delimiter)))?;
        run.output.line(b"total", terminator)?;
    }
    check.finish()
}
