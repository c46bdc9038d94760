//! `expand` and `unexpand`.

use crate::frame::*;

const TABS_NOTE: &str = "LIST is one width, or the columns of the stops. Its last item may be /N or +N, for further stops at\nmultiples of N, or every N after the last.";

pub const EXPAND: Command = Command {
    declaration: Declaration::new("expand", "Turn the tabs of each FILE, or of standard input, into spaces.")
        .usage(&["[OPTION]... [FILE]..."])
        .options(&[
            option("-i, --initial", "convert only the tabs at the start of a line"),
            option("-t, --tabs=LIST", "put the tab stops at LIST instead of every 8 columns"),
            option("-NUM", "the same as -t NUM"),
        ])
        .notes(TABS_NOTE)
        .examples(&[example(r"printf 'a\tb\n' | expand -t 4", "a   b\n")]),
    main: expand,
};

pub const UNEXPAND: Command = Command {
    declaration: Declaration::new("unexpand", "Turn the spaces at the start of each line into tabs.")
        .usage(&["[OPTION]... [FILE]..."])
        .options(&[
            option("-a, --all", "convert the later spaces too"),
            option("--first-only", "do not, whatever -a and -t say"),
            option("-t, --tabs=LIST", "put the tab stops at LIST instead of every 8 columns; implies -a"),
            option("-NUM", "put them every NUM columns"),
        ])
        .notes(TABS_NOTE)
        .examples(&[example("echo '    a' | unexpand -t 4", "\ta\n")]),
    main: unexpand,
};

#[derive(Default)]
struct Stops {
    columns: Vec<usize>,
    /// `/` or `+`, and its number.
    further: Option<(u8, usize)>,
}

impl Stops {
    fn add(&mut self, run: &Run, list: &[u8]) -> Result {
        let (mut rest, mut mark) = (list, None);
        while let Some(&byte) = rest.first() {
            let (number, length) = tellin_text::leading_digits(rest, 10, usize::MAX);
            let problem = match (byte, rest.get(length), self.further) {
                (b',' | b' ' | b'\t', ..) => None,
                (b'/' | b'+', ..) => mark.replace(byte).and(None),
                _ if length == 0 => Some(format!("tab size contains invalid character(s): {}", run.quote(rest))),
                _ if number >= 1 << 62 => Some(format!("tab stop is too large {}", run.quote(&rest[..length]))),
                (_, Some(&late @ (b'/' | b'+')), _) => Some(format!(
                    "'{}' specifier not at start of number: {}",
                    char::from(late),
                    run.quote(&rest[length..])
                )),
                (.., Some((old, _))) if mark == Some(old) => {
                    Some(format!("'{}' specifier only allowed with the last value", char::from(old)))
                }
                (.., Some(_)) if mark.is_some() => Some("'/' specifier is mutually exclusive with '+'".to_owned()),
                _ if mark.is_some() => {
                    self.further = mark.filter(|_| number > 0).zip(Some(number as usize));
                    None
                }
                _ if number == 0 => Some("tab size cannot be 0".to_owned()),
                _ if self.columns.last() >= Some(&(number as usize)) => Some("tab sizes must be ascending".to_owned()),
                _ => {
                    self.columns.push(number as usize);
                    None
                }
            };
            problem.map_or(Ok(()), |problem| Err(Error::message(problem)))?;
            rest = &rest[length.max(1)..];
        }
        Ok(())
    }

    /// The first stop after `column`.
    fn after(&self, column: usize) -> Option<usize> {
        let (base, width) = match (&self.columns[..], self.further) {
            ([], None) => (0, 8),
            (&[width], None) => (0, width),
            (columns, _) if columns.last() > Some(&column) => {
                return Some(columns[columns.partition_point(|&stop| stop <= column)]);
            }
            (columns, Some((b'+', width))) => (columns.last().copied().unwrap_or(0), width),
            (_, further) => (0, further?.1),
        };
        Some(column.saturating_add(width - (column - base) % width))
    }
}

fn expand(run: &mut Run) -> Result {
    let (mut stops, mut initial) = (Stops::default(), false);
    let operands = run.options(|run, option| {
        match option.key {
            "--initial" => initial = true,
            "--tabs" | "-NUM" => stops.add(run, option.value)?,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let (mut column, mut converts) = (0usize, true);
    run.for_each_input(&operands, |run, input| {
        while let Some(mut chunk) = input.chunk()? {
            while let length = memchr::memchr3(b'\t', b'\n', b'\x08', chunk).unwrap_or(chunk.len())
                && !chunk.is_empty()
            {
                let (text, rest) = chunk.split_at(length);
                run.output.write(text)?;
                (column, chunk) = (column + length, rest);
                converts &= !initial || text.iter().all(|&byte| byte == b' ');
                match chunk.split_off_first() {
                    Some(b'\t') if converts => {
                        let stop = stops.after(column).unwrap_or(column + 1);
                        run.output.repeat(b' ', stop - std::mem::replace(&mut column, stop))?;
                    }
                    Some(&byte) => {
                        run.output.push(byte)?;
                        (column, converts) =
                            if byte == b'\n' { (0, true) } else { (column.saturating_sub(1), !initial) };
                    }
                    None => {}
                }
            }
            run.output.flush()?;
        }
        Ok(())
    })
}

/// Where `unexpand` stands in a line.
#[derive(Default)]
struct Line {
    column: usize,
    is_finished: bool,
    after_text: bool,
    /// Spaces that may yet become a tab.
    pending: usize,
    /// Whether the first of them ended at a stop. Alone it stays a space, but followed by a blank it becomes a tab.
    first_reached_stop: bool,
}

impl Line {
    fn flush(&mut self, output: &mut Output) -> Result<(), Errno> {
        let tabs = usize::from(std::mem::take(&mut self.first_reached_stop) && self.pending > 1);
        output.repeat(b'\t', tabs)?;
        output.repeat(b' ', std::mem::take(&mut self.pending) - tabs)
    }

    fn take(&mut self, byte: u8, stops: &Stops, all: bool, output: &mut Output) -> Result<(), Errno> {
        let is_blank = matches!(byte, b' ' | b'\t');
        if let Some(stop) = (is_blank && !self.is_finished).then(|| stops.after(self.column)).flatten() {
            self.column = if byte == b'\t' { stop } else { self.column.saturating_add(1) };
            if std::mem::take(&mut self.after_text) && byte == b' ' || self.column < stop {
                self.first_reached_stop |= self.column == stop;
                self.pending += 1;
                return Ok(());
            }
            self.pending = 0;
            return output.repeat(b'\t', 1 + usize::from(std::mem::take(&mut self.first_reached_stop)));
        } else if self.pending > 0 {
            self.flush(output)?;
        }
        self.column = if byte == b'\x08' { self.column.saturating_sub(1) } else { self.column.saturating_add(1) };
        (self.after_text, self.is_finished) = (true, self.is_finished || is_blank || !all);
        if byte == b'\n' {
            *self = Line::default();
        }
        output.push(byte)
    }
}

fn unexpand(run: &mut Run) -> Result {
    let (mut stops, mut all, mut first_only) = (Stops::default(), false, false);
    let operands = run.options(|run, option| {
        all |= matches!(option.key, "--all" | "--tabs");
        match option.key {
            "--all" => {}
            "--first-only" => first_only = true,
            "--tabs" | "-NUM" => stops.add(run, option.value)?,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let mut line = Line::default();
    run.for_each_input(&operands, |run, input| {
        while let Some(chunk) = input.chunk()? {
            chunk.iter().try_for_each(|&byte| line.take(byte, &stops, all && !first_only, &mut run.output))?;
        }
        Ok(())
    })?;
    Ok(line.flush(&mut run.output)?)
}
