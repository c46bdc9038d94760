mod batch;
pub(crate) mod key;
mod merge;
mod settings;

use crate::frame::*;
use batch::{Batch, LARGEST_BATCH};
use merge::{Record, merge};
use settings::Settings;
use std::io::SeekFrom;
use tellin_kernel::io::{Reader, Writer};
use tellin_kernel::memory::{self, Buffer};
use tellin_kernel::{Access, Fd};

pub const SORT: Command = Command {
    declaration: Declaration::new("sort", "Print the lines of all the FILEs, or of standard input, in order.")
        .usage(&["[OPTION]... [FILE]...", "[OPTION]... --files0-from=F"])
        .options(&[
            option("-b, --ignore-leading-blanks", "skip the blanks at the start of a key"),
            option("-d, --dictionary-order", "compare only blanks, letters and digits"),
            option("-f, --ignore-case", "compare ASCII letters as capitals"),
            option("-g, --general-numeric-sort", "compare floating-point numbers, like 1e3"),
            option("-h, --human-numeric-sort", "compare sizes, like 2K and 1G"),
            option("-i, --ignore-nonprinting", "compare only printable ASCII"),
            option("-M, --month-sort", "compare the names of months"),
            option("-n, --numeric-sort", "compare decimal numbers"),
            option("-R, --random-sort", "shuffle, keeping equal keys together"),
            option("--random-source=FILE", "take the randomness from FILE"),
            option("-r, --reverse", "go from high to low"),
            option("-V, --version-sort", "compare the numbers inside text by value"),
            option("--sort=WORD", "general-numeric, human-numeric, month, numeric, random or version"),
            option("-c, --check[=HOW]", "only check the order, and name the first line that breaks it"),
            option("-C", "only check the order, silently"),
            option("-k, --key=KEY", "compare this part of each line; may be repeated"),
            option("-m, --merge", "merge files that are already in order"),
            option("-o, --output=FILE", "write to FILE, which may be one of the inputs"),
            option("-s, --stable", "keep lines with equal keys in their order"),
            option("-t, --field-separator=BYTE", "fields are separated by BYTE, instead of starting with blanks"),
            option("-u, --unique", "print only the first of the lines with equal keys"),
            option("-z, --zero-terminated", "lines end with NUL"),
            option("--files0-from=F", "take the names of the files from F, each ended by NUL"),
            option("-S, --buffer-size=SIZE", "spill to temporary files beyond SIZE"),
            option("-T, --temporary-directory=DIR", "put those files in DIR instead of $TMPDIR or /tmp"),
            option("--batch-size=COUNT", "merge at most COUNT of those files at once"),
            option("--parallel=COUNT", "use at most COUNT threads; this sort uses one"),
            missing("--compress-program=PROGRAM"),
            missing("--debug"),
        ])
        .notes(concat!(
            "KEY is FIELD[.BYTE][LETTERS][,FIELD[.BYTE][LETTERS]], counted from 1; with no end it runs to that of the line.\n",
            "LETTERS are from bdfghiMnRrV, and replace the global options for that key. Text compares by its bytes.\n",
            "Input beyond a third of the free memory spills to the sandbox's disk.",
        ))
        .examples(&[example(r"printf 'a 10\nb 9\n' | sort -k2,2n", "b 9\na 10\n")])
        .statuses(2, 2),
    main,
};

const SMALLEST_BATCH: usize = 64 << 10;
/// The most operands that `-m` has open at once.
const MOST_MERGED: usize = 256;

fn open<'n>(run: &Run<'n>, name: &'n [u8]) -> Result<Input<'n>> {
    run.open(name).context(|| format!("open failed: {}", run.quote_before_colon(name)))
}

/// Temporary files of sorted lines, oldest first, each with the number of merges that it has been through.
struct Spills<'s> {
    settings: &'s Settings<'s>,
    files: Vec<(Fd, u32)>,
}

impl Spills<'_> {
    /// Makes a file that has no name, and so is gone however the command ends.
    fn create(&self, run: &Run) -> Result<Fd> {
        let environment = run.process.env();
        let directory = self.settings.directory.or(environment.get(b"TMPDIR")).unwrap_or(b"/tmp");
        let opened = run.create_temporary(directory).and_then(|(fd, path)| run.process.unlink(&path).map(|()| fd));
        opened.context(|| format!("cannot create temporary file in {}", run.quote_file(directory)))
    }

    /// Adds a file with what `fill` writes.
    fn add(&mut self, run: &mut Run, level: u32, fill: impl FnOnce(&mut Run, &mut Writer) -> Result) -> Result {
        let mut writer = Writer::new(run.process, self.create(run)?);
        fill(run, &mut writer).and_then(|()| Ok(writer.flush()?)).context(|| "write failed")?;
        run.process.seek(writer.fd(), SeekFrom::Start(0))?;
        self.files.push((writer.fd(), level));
        Ok(())
    }

    fn spill(&mut self, run: &mut Run, batch: &mut Batch) -> Result {
        let settings = self.settings;
        self.add(run, 0, |run, writer| Ok(batch.drain(settings.unique, run.process, |line| writer.write(line))?))?;
        self.combine(run)
    }

    /// Merges the newest files for as long as enough of them are of one level, so that few stay open.
    fn combine(&mut self, run: &mut Run) -> Result {
        let settings = self.settings;
        while let Some(first) = self.files.len().checked_sub(settings.fan_in)
            && let level = self.files[first].1
            && self.files[first..].iter().all(|file| file.1 == level)
        {
            let mut inputs = self.take(run, first);
            self.add(run, level + 1, |run, writer| merge(run, &mut inputs, settings, |_, line| writer.write(line)))?;
            inputs.iter().try_for_each(|input| run.process.close(input.fd()))?;
        }
        Ok(())
    }

    fn take<'a>(&mut self, run: &Run<'a>, first: usize) -> Vec<Input<'a>> {
        self.files.drain(first..).map(|(fd, _)| Input { name: b"-", reader: Reader::new(run.process, fd) }).collect()
    }
}

fn open_output(run: &mut Run, settings: &Settings) -> Result {
    let Some(name) = settings.output else { return Ok(()) };
    run.redirect_output(name).context(|| format!("open failed: {}", run.quote_before_colon(name)))
}

fn sort(run: &mut Run, settings: &Settings, names: &[&[u8]]) -> Result {
    let (mut batch, mut spills) =
        (Batch::new(&settings.order, settings.terminator), Spills { settings, files: Vec::new() });
    let room = settings.buffer_size.unwrap_or(usize::MAX).min(memory::available() / 3);
    for &name in names {
        let mut input = open(run, name)?;
        while let Some(block) =
            input.lines(settings.terminator).context(|| format!("read failed: {}", run.quote_before_colon(name)))?
        {
            if batch.size() > room.clamp(SMALLEST_BATCH, LARGEST_BATCH) {
                spills.spill(run, &mut batch)?;
            }
            batch.add(block, run.process)?;
        }
    }
    if spills.files.is_empty() {
        open_output(run, settings)?;
        return Ok(batch.drain(settings.unique, run.process, |line| run.output.write(line))?);
    }
    spills.spill(run, &mut batch)?;
    open_output(run, settings)?;
    let mut inputs = spills.take(run, 0);
    merge(run, &mut inputs, settings, |run, line| run.output.write(line))
}

fn merge_files(run: &mut Run, settings: &Settings, mut names: &[&[u8]]) -> Result {
    let target = settings.output.and_then(|name| run.process.stat(name).ok());
    let (mut inputs, mut spills) = (Vec::new(), Spills { settings, files: Vec::new() });
    if names.len() > MOST_MERGED {
        for group in names.chunks(MOST_MERGED) {
            let mut opened = group.iter().map(|name| open(run, name)).collect::<Result<Vec<_>>>()?;
            spills.add(run, 0, |run, writer| merge(run, &mut opened, settings, |_, line| writer.write(line)))?;
            spills.combine(run)?;
        }
        (inputs, names) = (spills.take(run, 0), &[]);
    }
    for &name in names {
        let mut input = open(run, name)?;
        if target
            .as_ref()
            .is_some_and(|target| run.process.fstat(input.fd()).is_ok_and(|file| file.is_same_file(target)))
        {
            spills.add(run, 0, |_, writer| Ok(std::io::copy(&mut input.reader, writer).map(drop)?))?;
            inputs.extend(spills.take(run, 0));
        } else {
            inputs.push(input);
        }
    }
    open_output(run, settings)?;
    merge(run, &mut inputs, settings, |run, line| run.output.write(line))
}

fn check(run: &mut Run, settings: &Settings, names: &[&[u8]], letter: char) -> Result {
    if let Some(extra) = names.get(1) {
        return Err(Error::message(format!("extra operand {} not allowed with -{letter}", run.quote_file(extra))));
    } else if settings.output.is_some() {
        return Err(Error::message(format!("options '-{letter}o' are incompatible")));
    }
    let mut input = open(run, names[0])?;
    let (mut previous, mut record, mut number) = (Record::default(), Record::default(), 0u64);
    while record.read(run, &mut input, &settings.order, settings.terminator)? {
        number += 1;
        let ordering = (number > 1).then(|| previous.compare(&record, &settings.order));
        if ordering.is_some_and(|ordering| ordering.is_gt() || ordering.is_eq() && settings.unique) {
            if letter == 'c' {
                let message =
                    [b"sort: ", names[0], format!(":{number}: disorder: ").as_bytes(), record.line()].concat();
                _ = run.process.write(tellin_kernel::STDERR, &message);
            }
            return Err(Error::Exit(1));
        }
        std::mem::swap(&mut previous, &mut record);
    }
    Ok(())
}

fn main(run: &mut Run) -> Result {
    let (settings, operands) = Settings::parse(run)?;
    let (mut text, mut listed) = (Buffer::new(), List::default());
    let names: &[&[u8]] = match settings.name_list {
        Some(list) => {
            let shown = run.quote_before_colon(list);
            super::wc::read_name_list(run, list, &operands, &mut text).context(|| format!("open failed: {shown}"))?;
            split_lines(&text, 0).try_for_each(|name| listed.push(name))?;
            if listed.is_empty() {
                return Err(Error::message(format!("no input from {}", run.quote_file(list))));
            } else if let Some(index) = listed.iter().position(|name| matches!(*name, b"" | b"-")) {
                return Err(Error::message(match listed[index] {
                    b"" => format!("{shown}:{}: invalid zero-length file name", index + 1),
                    _ => "when reading file names from stdin, no file name of '-' allowed".to_owned(),
                }));
            }
            &listed
        }
        None if operands.is_empty() => &[b"-"],
        None => &operands,
    };
    if let Some(letter) = settings.check {
        return check(run, &settings, names, letter.into());
    }
    for &name in names.iter().filter(|&&name| name != b"-") {
        run.process.access(name, Access::READ).context(|| format!("cannot read: {}", run.quote_before_colon(name)))?;
    }
    if settings.merge { merge_files(run, &settings, names) } else { sort(run, &settings, names) }
}
