use crate::frame::*;
use std::collections::BTreeSet;
use tellin_kernel::memory::Buffer;
use tellin_text::characters;

pub const COLUMN: Command = Command {
    declaration: Declaration::new(
        "column",
        "Set out the lines of each FILE, or of standard input, in columns or as a table.",
    )
    .usage(&["[OPTION]... [FILE]..."])
    .options(&[
        option("-t, --table", "make each line a row, and align its fields"),
        option("-s, --separator=CHARACTERS", "any one of these ends a field, instead of a run of blanks"),
        option("-o, --output-separator=STRING", "put STRING between fields instead of two spaces"),
        option("-N, --table-columns=NAMES", "name the columns, in a first row"),
        option("-d, --table-noheadings", "leave that row out"),
        option("-l, --table-columns-limit=COUNT", "put the rest of a line in column COUNT"),
        option("-R, --table-right=COLUMNS", "align these to the right"),
        option("-H, --table-hide=COLUMNS", "leave these out; - is all that have no name"),
        option("-O, --table-order=COLUMNS", "put these first, in this order"),
        option("-J, --json", "print the table as JSON; needs -N"),
        option("-n, --table-name=NAME", "the table's key in the JSON"),
        option("-L, --keep-empty-lines, --table-empty-lines", "keep the empty lines"),
        option("-c, --output-width=WIDTH, --columns=WIDTH", "fill WIDTH instead of $COLUMNS or 80"),
        option("-x, --fillrows", "fill across before down"),
        option("-h, --help", "show this help"),
        option("-V, --version", "show the version"),
        missing("-E, --table-noextreme=COLUMNS"),
        missing("-e, --table-header-repeat"),
        missing("-T, --table-truncate=COLUMNS"),
        missing("-W, --table-wrap=COLUMNS"),
        missing("-r, --tree=COLUMN"),
        missing("-i, --tree-id=COLUMN"),
        missing("-p, --tree-parent=COLUMN"),
    ])
    .notes("COLUMNS is a list of names or numbers, with commas between them.")
    .examples(&[example(r"printf 'a,b\nlong,c\n' | column -ts,", "a     b\nlong  c\n")]),
    main,
};

#[derive(Default)]
struct Settings<'a> {
    table: bool,
    /// In order, for searching.
    separators: Option<Vec<u32>>,
    joiner: Option<&'a [u8]>,
    names: Vec<&'a [u8]>,
    no_headings: bool,
    limit: Option<usize>,
    right: Option<&'a [u8]>,
    hidden: Option<&'a [u8]>,
    order: Option<&'a [u8]>,
    json: bool,
    name: Option<&'a [u8]>,
    keep_empty: bool,
    width: Option<usize>,
    across: bool,
    utf8: bool,
}

#[derive(Default)]
struct Column {
    /// Its place in the input.
    index: usize,
    width: usize,
    is_right: bool,
    is_hidden: bool,
    /// Its place in the list of `-O`.
    rank: Option<usize>,
}

fn items(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == b',').filter(|item| !item.is_empty())
}

fn json_string(text: &[u8], output: &mut Output) -> Result {
    output.push(b'"')?;
    for &byte in text {
        match byte {
            b'"' | b'\\' => output.write(&[b'\\', byte])?,
            8..=10 | 12 | 13 => output.write(&[b'\\', b"btn fr"[usize::from(byte - 8)]])?,
            ..=31 => write!(output, "\\u{byte:04x}")?,
            _ => output.push(byte)?,
        }
    }
    Ok(output.push(b'"')?)
}

impl Settings<'_> {
    fn split<'l>(&self, line: &'l [u8], cells: &mut List<&'l [u8]>) -> Result {
        cells.clear();
        let separators = self.separators.as_deref().unwrap_or(&[0x09, 0x20]);
        let (mut start, mut offset, mut after_cell) = (0, 0, 0);
        for (code, character) in characters::codes(line, self.utf8) {
            offset += character.len();
            if separators.binary_search(&code).is_err() {
                continue;
            }
            let cell = &line[start..offset - character.len()];
            if self.separators.is_some() || !cell.is_empty() {
                if Some(cells.len() + 1) == self.limit {
                    break;
                }
                cells.push(cell)?;
                after_cell = offset;
            }
            start = offset;
        }
        if start < line.len() || self.separators.is_some() && !line.is_empty() {
            cells.push(&line[if Some(cells.len() + 1) == self.limit { after_cell } else { start }..])?;
        }
        Ok(())
    }

    /// Shows `visit` each column that `list` names.
    fn select(
        &self,
        run: &Run,
        list: Option<&[u8]>,
        columns: &mut [Column],
        mut visit: impl FnMut(&mut Column),
    ) -> Result {
        for item in items(list.unwrap_or_default()) {
            run.process.tick(columns.len())?;
            let chosen = match (item, saturating_count(item), self.names.iter().position(|&name| name == item)) {
                (b"-", ..) => self.names.len()..columns.len(),
                (_, Some(0), _) => 0..columns.len(),
                (_, Some(number), _) => number - 1..number,
                (.., Some(index)) => index..index + 1,
                _ => return Err(Error::message([b"undefined column name '", item, b"'"].concat())),
            };
            columns.get_mut(chosen).into_iter().flatten().for_each(&mut visit);
        }
        Ok(())
    }

    fn print_table(&self, run: &mut Run, text: &[u8]) -> Result {
        let (mut columns, mut cells) = (List::default(), List::default());
        let has_headings = !self.names.is_empty() && !self.no_headings;
        for (index, name) in self.names.iter().enumerate() {
            columns.push(Column { index, width: characters::width(name, self.utf8), ..Column::default() })?;
        }
        for (row, line) in split_lines(text, b'\n').enumerate() {
            run.process.tick(1 + line.len() / 8)?;
            self.split(line, &mut cells)?;
            for (index, cell) in cells.iter().enumerate() {
                if index == columns.len() && self.json {
                    return Err(Error::message(format!(
                        "line {}: for JSON the name of the column {} is required",
                        row + 2,
                        index + 1
                    )));
                } else if index == columns.len() {
                    columns.push(Column { index, ..Column::default() })?;
                }
                columns[index].width = columns[index].width.max(characters::width(cell, self.utf8));
            }
        }
        if columns.is_empty() {
            return Err(Error::Exit(1));
        }
        let mut ranks = 0..;
        self.select(run, self.right, &mut columns, |column| column.is_right = true)?;
        self.select(run, self.hidden, &mut columns, |column| column.is_hidden = true)?;
        self.select(run, self.order, &mut columns, |column| column.rank = ranks.next())?;
        columns.sort_unstable_by_key(|column| (column.is_hidden, column.rank.is_none(), column.rank, column.index));
        let shown = &columns[..columns.partition_point(|column| !column.is_hidden)];
        if self.json {
            return self.print_json(&mut run.output, text, shown);
        }
        let print_row = |cells: &[&[u8]], output: &mut Output| -> Result {
            for (place, &Column { index, width, is_right, .. }) in shown.iter().enumerate() {
                let (cell, is_last) = (cells.get(index).copied().unwrap_or_default(), place + 1 == shown.len());
                let spare = width - characters::width(cell, self.utf8);
                output.repeat(b' ', if is_right && !(is_last && cell.is_empty()) { spare } else { 0 })?;
                output.write(cell)?;
                if !is_last {
                    output.repeat(b' ', if is_right { 0 } else { spare })?;
                    output.write(self.joiner.unwrap_or(b"  "))?;
                }
            }
            Ok(output.push(b'\n')?)
        };
        if has_headings {
            print_row(&self.names, &mut run.output)?;
        }
        split_lines(text, b'\n').try_for_each(|line| {
            run.process.tick(shown.len())?;
            self.split(line, &mut cells)?;
            print_row(&cells, &mut run.output)
        })
    }

    fn print_json(&self, output: &mut Output, text: &[u8], shown: &[Column]) -> Result {
        let mut cells = List::default();
        output.write(b"{\n   ")?;
        json_string(&self.name.unwrap_or(b"table").to_ascii_lowercase(), output)?;
        for (row, line) in split_lines(text, b'\n').enumerate() {
            output.write(if row == 0 { b": [\n      {" } else { b",{" })?;
            self.split(line, &mut cells)?;
            for (place, &Column { index, .. }) in shown.iter().enumerate() {
                output.write(&b",\n         "[usize::from(place == 0)..])?;
                json_string(&self.names[index].to_ascii_lowercase(), output)?;
                output.write(b": ")?;
                match cells.get(index).filter(|cell| !cell.is_empty()) {
                    Some(cell) => json_string(cell, output)?,
                    None => output.write(b"null")?,
                }
            }
            output.write(b"\n      }")?;
        }
        Ok(output.write(b"\n   ]\n}\n")?)
    }

    fn print_list(&self, run: &mut Run, text: &[u8]) -> Result {
        let mut entries = List::default();
        split_lines(text, b'\n').try_for_each(|line| entries.push((line, characters::width(line, self.utf8))))?;
        let pitch = entries.iter().map(|entry| entry.1).max().unwrap_or(0) / 8 * 8 + 8;
        let variable = || run.process.env().get(b"COLUMNS").and_then(saturating_count).filter(|&width| width > 0);
        let columns = (self.width.or_else(variable).unwrap_or(80) / pitch).max(1);
        let rows = entries.len().div_ceil(columns);
        for row in 0..rows {
            let (first, step) = if self.across { (row * columns, 1) } else { (row, rows) };
            let mut tabs = 0;
            for &(entry, width) in entries[first..].iter().step_by(step).take(columns) {
                run.output.repeat(b'\t', std::mem::replace(&mut tabs, pitch / 8 - width / 8))?;
                run.output.write(entry)?;
            }
            run.output.push(b'\n')?;
        }
        Ok(())
    }
}

fn main(run: &mut Run) -> Result {
    let mut settings = Settings { utf8: run.utf8, ..Settings::default() };
    let operands = run.options(|_, option| {
        let number = |what: &str| {
            let problem =
                || Error::message([b"invalid ", what.as_bytes(), b" argument: '", option.value, b"'"].concat());
            saturating_count(option.value).ok_or_else(problem)
        };
        match option.key {
            "--table" => settings.table = true,
            "--separator" => {
                let codes: BTreeSet<u32> =
                    characters::codes(option.value, settings.utf8).map(|(code, _)| code).collect();
                settings.separators = Some(Vec::from_iter(codes));
            }
            "--output-separator" => settings.joiner = Some(option.value),
            "--table-columns" => settings.names = items(option.value).collect(),
            "--table-noheadings" => settings.no_headings = true,
            "--table-columns-limit" => settings.limit = Some(number("columns limit")?),
            "--table-right" => settings.right = Some(option.value),
            "--table-hide" => settings.hidden = Some(option.value),
            "--table-order" => settings.order = Some(option.value),
            "--json" => (settings.json, settings.table) = (true, true),
            "--table-name" => settings.name = Some(option.value),
            "--keep-empty-lines" => settings.keep_empty = true,
            "--output-width" => settings.width = Some(number("columns")?),
            "--fillrows" => settings.across = true,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let shapes_table =
        !settings.names.is_empty() || settings.right.or(settings.hidden).or(settings.order).or(settings.name).is_some();
    if settings.limit == Some(0) {
        return Err(Error::message("columns limit must be greater than zero"));
    } else if settings.table && settings.across {
        return Err(Error::message("mutually exclusive arguments: --table --fillrows"));
    } else if shapes_table && !settings.table {
        return Err(Error::message("option --table required for all --table-*"));
    } else if settings.json && settings.names.is_empty() {
        return Err(Error::message("option --table-columns required for --json"));
    }
    let mut text = Buffer::new();
    run.for_each_input(&operands, |run, input| {
        input.for_each_line(b'\n', &mut run.output, |line, _| {
            let line = &line[..memchr::memchr(0, line).unwrap_or(line.len())];
            if tellin_text::skip_space(line).is_empty() {
                return Ok(text.extend(if settings.keep_empty { b"\n" } else { b"" })?);
            }
            for (code, bytes) in characters::codes(line, settings.utf8) {
                if code >= characters::RAW { write!(text, "\\x{:02x}", bytes[0])? } else { text.extend(bytes)? }
            }
            Ok(text.push(b'\n')?)
        })
    })?;
    match settings.table {
        _ if text.is_empty() => Ok(()),
        true => settings.print_table(run, &text),
        false => settings.print_list(run, &text),
    }
}
