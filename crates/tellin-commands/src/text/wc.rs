use crate::frame::*;
use crate::records::source::{Cell, Cells};
use std::io::SeekFrom;
use tellin_kernel::STDIN;
use tellin_kernel::memory::Buffer;
use tellin_text::{Class, characters};

pub const WC: Command = Command {
    declaration: Declaration::new("wc", "Count the lines, words and bytes of each FILE, or of standard input.")
        .usage(&["[OPTION]... [FILE]...", "[OPTION]... --files0-from=F"])
        .options(&[
            option("-c, --bytes", "count bytes"),
            option("-m, --chars", "count characters"),
            option("-l, --lines", "count newlines"),
            option("-L, --max-line-length", "give the columns of the widest line"),
            option("-w, --words", "count words"),
            option("--files0-from=F", "take the names of the files from F, each ended by NUL"),
            option("--json", "print records: name, and lines, words, chars, bytes or width; there is no total"),
            missing("--debug"),
        ])
        .notes("The counts are always in this order: lines, words, characters, bytes, widest line.")
        .examples(&[example("echo one two | wc -w", "2\n")]),
    main,
};

const LINES: usize = 0;
const WORDS: usize = 1;
const CHARACTERS: usize = 2;
const BYTES: usize = 3;
const WIDEST: usize = 4;

#[derive(Default)]
struct Counter {
    wanted: [bool; 5],
    utf8: bool,
    counts: [u64; 5],
    inside_word: bool,
    column: u64,
}

impl Counter {
    fn read(&mut self, run: &Run, input: &mut Input) -> Result<(), Errno> {
        let decodes = self.wanted[WORDS] || self.wanted[WIDEST] || self.wanted[CHARACTERS];
        if !decodes && !self.wanted[LINES] && run.process.fstat(input.fd()).is_ok_and(|file| file.is_file()) {
            let start = run.process.seek(input.fd(), SeekFrom::Current(0))?;
            self.counts[BYTES] = run.process.seek(input.fd(), SeekFrom::End(0))?.saturating_sub(start);
        }
        loop {
            let ended = input.read_more()? == 0;
            let mut block = input.buffered();
            if decodes && !ended {
                // The last character may be cut short: leave it for the next read.
                let lead = block.iter().rev().take(3).position(|&byte| byte & 0xc0 != 0x80);
                let lead = lead.map(|back| block.len() - 1 - back).filter(|&lead| block[lead] >= 0xc0);
                block = &block[..lead.unwrap_or(block.len())];
            }
            self.counts[BYTES] += block.len() as u64;
            if self.wanted[LINES] {
                self.counts[LINES] += memchr::memchr_iter(b'\n', block).count() as u64;
            }
            if decodes {
                self.scan(block);
            }
            let length = block.len();
            input.consume(length);
            if ended {
                return Ok(());
            }
        }
    }

    fn scan(&mut self, block: &[u8]) {
        if self.wanted[CHARACTERS] {
            let valid = || block.utf8_chunks().map(|chunk| chunk.valid().chars().count()).sum();
            self.counts[CHARACTERS] += if !self.utf8 || block.is_ascii() { block.len() } else { valid() } as u64;
        }
        if !self.wanted[WORDS] && !self.wanted[WIDEST] {
            return;
        }
        let mut rest = block;
        while !rest.is_empty() {
            // Short enough for a byte to hold its count, which lets the compiler use vectors.
            let mut length = rest.len().min(225);
            length += rest[length..].iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count();
            let piece;
            (piece, rest) = rest.split_at(length);
            let is_plain = |byte: u8| (byte.wrapping_sub(b' ') < 95) | (byte.wrapping_sub(b'\t') < 5);
            if !self.wanted[WIDEST] && piece.iter().fold(true, |plain, &byte| plain & is_plain(byte)) {
                let pairs = piece.iter().zip(&piece[1..]);
                let starts = pairs.fold(0u8, |sum, (&left, &right)| sum + u8::from((left <= b' ') & (right > b' ')));
                self.counts[WORDS] += u64::from(starts) + u64::from(!self.inside_word && piece[0] > b' ');
                self.inside_word = piece[length - 1] > b' ';
            } else {
                characters::codes(piece, self.utf8).for_each(|(code, _)| self.take(code));
            }
        }
    }

    fn take(&mut self, code: u32) {
        let is_space;
        (self.column, is_space) = match code {
            0x0a | 0x0c | 0x0d => (0, true),
            0x09 => (self.column / 8 * 8 + 8, true),
            0x0b => (self.column, true),
            0x20..0x7f => (self.column + 1, code == 0x20),
            _ => {
                let Some(width) = characters::code_width(code) else { return };
                let is_unbreakable_space = matches!(code, 0xa0 | 0x2007 | 0x202f | 0x2060);
                (self.column + width as u64, is_unbreakable_space || Class::Space.contains(code))
            }
        };
        self.counts[WIDEST] = self.counts[WIDEST].max(self.column);
        self.counts[WORDS] += u64::from(!is_space && !self.inside_word);
        self.inside_word = !is_space;
    }
}

/// Wide enough for the size of all the files, or 7 if one of them has no known size.
fn column_width(run: &Run, names: &[&[u8]]) -> usize {
    let (mut least, mut total) = (1, 0u64);
    for &name in names {
        match if name == b"-" { run.process.fstat(STDIN) } else { run.process.stat(name) } {
            Ok(file) if file.is_file() => total = total.saturating_add(file.size),
            Ok(_) => least = 7,
            Err(_) => {}
        }
    }
    least.max(total.max(1).ilog10() as usize + 1)
}

fn print(run: &mut Run, counts: [u64; 5], wanted: [bool; 5], width: usize, name: Option<&[u8]>) -> Result {
    let mut gap: &[u8] = b"";
    for index in (0..counts.len()).filter(|&index| wanted[index]) {
        run.output.write(std::mem::replace(&mut gap, b" "))?;
        run.output.number(counts[index], width)?;
    }
    match name {
        Some(name) if name.contains(&b'\n') => write!(run.output, " {}", run.quote_before_colon(name))?,
        Some(name) => [b" ", name].iter().try_for_each(|piece| run.output.write(piece))?,
        None => {}
    }
    Ok(run.output.push(b'\n')?)
}

fn print_record(run: &mut Run, counts: [u64; 5], wanted: [bool; 5], name: &[u8]) -> Result {
    let counts = ["lines", "words", "chars", "bytes", "width"].into_iter().zip(counts.map(Cell::Number));
    let counts = counts.zip(wanted).filter_map(|(count, is_wanted)| is_wanted.then_some(count));
    run.print_record(&Cells::from_iter([("name", Cell::Text(name))].into_iter().chain(counts)))
}

/// Reads the list that `--files0-from` names, and tells whether it is a regular file.
pub(super) fn read_name_list(run: &Run, list: &[u8], operands: &[&[u8]], text: &mut Buffer) -> Result<bool> {
    if let Some(extra) = operands.first() {
        let extra = run.quote_file(extra);
        return Err(Error::usage(format!(
            "extra operand {extra}\nfile operands cannot be combined with --files0-from"
        )));
    }
    let mut input = run.open(list)?;
    input.read_rest(text).context(|| format!("{}: read error", run.quote_before_colon(list)))?;
    Ok(run.process.fstat(input.fd())?.is_file())
}

fn main(run: &mut Run) -> Result {
    let (mut wanted, mut list, mut as_json) = ([false; 5], None, false);
    let operands = run.options(|_, option| {
        match option.key {
            "--lines" => wanted[LINES] = true,
            "--words" => wanted[WORDS] = true,
            "--chars" => wanted[CHARACTERS] = true,
            "--bytes" => wanted[BYTES] = true,
            "--max-line-length" => wanted[WIDEST] = true,
            "--json" => as_json = true,
            "--files0-from" => list = Some(option.value),
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    if wanted == [false; 5] {
        wanted = [true, true, false, true, false];
    }
    let (mut text, mut listed, mut measures) = (Buffer::new(), List::default(), true);
    let names: &[&[u8]] = match list {
        Some(list) => {
            let read = read_name_list(run, list, &operands, &mut text);
            measures = read.context(|| format!("cannot open {} for reading", run.quote_file(list)))?;
            split_lines(&text, 0).try_for_each(|name| listed.push(name))?;
            &listed
        }
        None if operands.is_empty() => &[b"-"],
        None => &operands,
    };
    measures &= names.len() > 1 || wanted.iter().filter(|&&wanted| wanted).count() > 1;
    let width = if measures { column_width(run, names) } else { 1 };
    let (is_named, mut totals) = (list.is_some() || !operands.is_empty(), [0u64; 5]);
    for (index, &name) in names.iter().enumerate() {
        if name.is_empty() {
            let place = list.map(|list| format!("{}:{}: ", run.quote_before_colon(list), index + 1));
            run.fail(format!("{}invalid zero-length file name", place.unwrap_or_default()));
            continue;
        } else if name == b"-" && list == Some(b"-") {
            run.fail("when reading file names from stdin, no file name of '-' allowed");
            continue;
        }
        let opened = run.open(name).context(|| run.quote_before_colon(name));
        let Some(mut input) = run.attempt(opened)? else { continue };
        let mut counter = Counter { wanted, utf8: run.utf8, ..Counter::default() };
        let shown = if is_named { name } else { b"standard input" };
        let read = counter.read(run, &mut input).context(|| run.quote_before_colon(shown));
        run.attempt(read)?;
        if as_json {
            print_record(run, counter.counts, wanted, name)?;
            continue;
        }
        print(run, counter.counts, wanted, width, is_named.then_some(name))?;
        for (index, (total, count)) in totals.iter_mut().zip(counter.counts).enumerate() {
            *total = if index == WIDEST { count.max(*total) } else { total.saturating_add(count) };
        }
    }
    if names.len() > 1 && !as_json { print(run, totals, wanted, width, Some(b"total")) } else { Ok(()) }
}
