use super::sizes::{Unit, time_format};
use super::walk::{Follow, Visit, Walk};
use crate::frame::*;
use crate::records::source::{Cell, Cells};
use std::collections::BTreeSet;
use tellin_kernel::memory::Charge;
use tellin_kernel::{Environment, Metadata, Timestamp};
use tellin_text::options::size;
use tellin_text::pattern::{self, Pattern};
use tellin_text::time;

pub const DU: Command = Command {
    declaration: Declaration::new("du", "Print the space that each FILE takes, with all that is in it.")
        .usage(&["[OPTION]... [FILE]..."])
        .options(&[
            option("-0, --null", "end each line with NUL"),
            option("-a, --all", "print files too, not only directories"),
            option("--apparent-size", "add up lengths, not the space taken"),
            option("-B, --block-size=SIZE", "count in units of SIZE"),
            option("-b, --bytes", "the same as --apparent-size -B 1"),
            option("-c, --total", "print a grand total"),
            option("-D, -H, --dereference-args", "follow the links that are operands"),
            option("-d, --max-depth=LEVELS", "print nothing deeper than this"),
            option("--files0-from=FILE", "take the operands from FILE, each ended by NUL"),
            option("-h, --human-readable", "print sizes like 1.5K, in powers of 1024"),
            option("--si", "the same, in powers of 1000"),
            option("--inodes", "count files, not space"),
            option("--json", "print records: name, and size in bytes"),
            option("-k", "the same as -B 1K"),
            option("-m", "the same as -B 1M"),
            option("-L, --dereference", "follow all links"),
            option("-l, --count-links", "count a file once for each of its names"),
            option("-P, --no-dereference", "follow no links, which is the default"),
            option("-S, --separate-dirs", "leave a directory's subdirectories out of its size"),
            option("-s, --summarize", "print only the operands"),
            option("-t, --threshold=SIZE", "print nothing smaller, or with a minus nothing larger"),
            option("--time[=WHICH]", "print the latest modification, or atime or ctime"),
            option("--time-style=STYLE", "full-iso, long-iso, iso or +FORMAT"),
            option("-X, --exclude-from=FILE", "leave out what matches a line of FILE"),
            option("--exclude=PATTERN", "leave out what matches"),
            option("-x, --one-file-system", "stay out of other mounts"),
        ])
        .examples(&[example("echo hello > f && du -b f", "6\tf\n")]),
    main,
};

#[derive(Clone, Copy, Default)]
struct Tally {
    amount: u64,
    latest: Option<Timestamp>,
}

impl Tally {
    fn add(&mut self, other: Tally) {
        *self = Tally { amount: self.amount.saturating_add(other.amount), latest: self.latest.max(other.latest) };
    }
}

#[derive(Default)]
struct Counter<'a> {
    all: bool,
    apparent: bool,
    inodes: bool,
    counts_links: bool,
    separate: bool,
    one_file_system: bool,
    null: bool,
    json: bool,
    follow: Follow,
    depth: Option<usize>,
    threshold: i128,
    unit: Option<Unit>,
    /// An index into the times of modification, access and change.
    clock: Option<usize>,
    time_style: Option<&'a [u8]>,
    time_format: &'a [u8],
    excluded: Vec<Pattern>,
    /// Whether any file may be met twice, and not only one with several names.
    remembers_all: bool,
    seen: BTreeSet<(u64, u64)>,
    charge: Charge,
    total: Tally,
}

fn main(run: &mut Run) -> Result {
    let (mut counter, mut summarizes, mut totals, mut list) = (Counter::default(), false, false, None);
    let mut operands = run.options(|run, option| {
        match option.key {
            "--summarize" => summarizes = true,
            "--total" => totals = true,
            "--files0-from" => list = Some(option.value),
            _ => counter.read_option(run, option)?,
        }
        Ok(())
    })?;
    if counter.json {
        run.refuse_with_json("--null --block-size --human-readable --si -k -m --time-style")?;
    }
    match counter.depth {
        _ if !summarizes => {}
        _ if counter.all => return Err(Error::usage("cannot both summarize and show all entries")),
        Some(0) => run.warn("warning: summarizing is the same as using --max-depth=0"),
        Some(depth) => return Err(Error::usage(format!("warning: summarizing conflicts with --max-depth={depth}"))),
        None => counter.depth = Some(0),
    }
    counter.unit = match counter.unit.unwrap_or_else(|| Unit::standard(run, "DU_BLOCK_SIZE")) {
        Unit::Block(..) if counter.inodes => Some(Unit::BYTE),
        unit => Some(unit),
    };
    let environment = run.process.env();
    if counter.clock.is_some() && !counter.json {
        counter.time_format = time_format(run, counter.time_style.unwrap_or_else(|| inherited_style(&environment)))?;
    }
    counter.remembers_all = operands.len() > 1 || list.is_some() || counter.follow == Follow::Always;
    if let Some(list) = list {
        run.expect_operands(&operands, 0, 0)?;
        let mut names = run.open(list).context(|| format!("cannot open {} for reading", run.quote_file(list)))?;
        while let Some(name) = names.line(0)? {
            counter.count(run, name.strip_suffix(b"\0").unwrap_or(name))?;
        }
    } else if operands.is_empty() {
        operands.push(b".");
    }
    operands.iter().try_for_each(|path| counter.count(run, path))?;
    if totals { counter.print(run, counter.total, b"total") } else { Ok(()) }
}

/// `TIME_STYLE` is written for `ls`, whose second format and `locale` mean nothing here.
fn inherited_style(environment: &Environment) -> &[u8] {
    match environment.get(b"TIME_STYLE") {
        None | Some(b"locale") => b"long-iso",
        Some(style) => split_lines(style.strip_prefix(b"posix-").unwrap_or(style), b'\n').next().unwrap_or_default(),
    }
}

impl<'a> Counter<'a> {
    fn read_option(&mut self, run: &Run, option: Found<'a>) -> Result {
        let glob =
            |text: &[u8]| Pattern::new(text, pattern::Options { extglob: false, ignore_case: false, utf8: run.utf8 });
        match option.key {
            "--json" => self.json = true,
            "--null" => self.null = true,
            "--all" => self.all = true,
            "--apparent-size" => self.apparent = true,
            "--block-size" => self.unit = Some(Unit::from_option(run, option)?),
            "--bytes" => (self.apparent, self.unit) = (true, Some(Unit::BYTE)),
            "--human-readable" => self.unit = Some(Unit::Human(1024)),
            "--si" => self.unit = Some(Unit::Human(1000)),
            "-k" => self.unit = Some(Unit::KIBIBYTE),
            "-m" => self.unit = Some(Unit::Block(1 << 20, "", "")),
            "--dereference-args" => self.follow = Follow::Operands,
            "--dereference" => self.follow = Follow::Always,
            "--no-dereference" => self.follow = Follow::Never,
            "--max-depth" => {
                let depth = str::from_utf8(option.value).ok().and_then(|text| text.parse().ok());
                self.depth = Some(
                    depth.ok_or_else(|| Error::usage(format!("invalid maximum depth {}", run.quote(option.value))))?,
                );
            }
            "--inodes" => self.inodes = true,
            "--count-links" => self.counts_links = true,
            "--separate-dirs" => self.separate = true,
            "--threshold" => {
                let (sign, value) = option.value.strip_prefix(b"-").map_or((1, option.value), |rest| (-1, rest));
                self.threshold = sign * i128::from(run.option_size(option, size(value, "kKmMGTPEZY"))?);
                if sign < 0 && self.threshold == 0 {
                    return Err(Error::message("invalid --threshold argument '-0'"));
                }
            }
            "--time" if option.has_value => {
                self.clock =
                    Some(run.choose(option, &[("atime", 1), ("access", 1), ("use", 1), ("ctime", 2), ("status", 2)])?);
            }
            "--time" => self.clock = Some(0),
            "--time-style" => self.time_style = Some(option.value),
            "--exclude" => self.excluded.push(glob(option.value)?),
            "--exclude-from" => {
                let mut input = run.open(option.value).context(|| run.quote_before_colon(option.value))?;
                while let Some(line) = input.line(b'\n')? {
                    self.charge.grow(line.len() * 32 + 256)?;
                    self.excluded.push(glob(line.trim_ascii_end())?);
                }
            }
            "--one-file-system" => self.one_file_system = true,
            _ => return Err(option.into()),
        }
        Ok(())
    }

    /// A pattern may match the whole path, or any part that follows a slash.
    fn excludes(&self, run: &Run, path: &[u8]) -> Result<bool> {
        for pattern in &self.excluded {
            for start in [0].into_iter().chain(memchr::memchr_iter(b'/', path).map(|slash| slash + 1)) {
                run.process.tick(1)?;
                if pattern.matches(&path[start..], &run.fuel())? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn is_repeat(&mut self, metadata: &Metadata) -> Result<bool> {
        if self.counts_links
            || metadata.inode == 0
            || !self.remembers_all && (metadata.is_directory() || metadata.links < 2)
        {
            return Ok(false);
        }
        self.charge.grow(32)?;
        Ok(!self.seen.insert((metadata.device, metadata.inode)))
    }

    fn count(&mut self, run: &mut Run, root: &[u8]) -> Result {
        if root.is_empty() {
            run.fail("invalid zero-length file name");
            return Ok(());
        }
        let (mut walk, mut open, mut device) = (Walk::new(run.process, root, self.follow)?, Vec::<Tally>::new(), None);
        while let Some(visit) = walk.step()? {
            let (tally, is_directory) = match visit {
                Visit::Entry(metadata) => {
                    let is_foreign = *device.get_or_insert(metadata.device) != metadata.device && self.one_file_system;
                    if is_foreign || self.excludes(run, walk.path())? || self.is_repeat(&metadata)? {
                        walk.skip();
                        continue;
                    }
                    let size = if self.apparent { metadata.size } else { metadata.blocks.saturating_mul(512) };
                    let latest =
                        self.clock.map(|clock| [metadata.modified, metadata.accessed, metadata.changed][clock]);
                    let tally = Tally { amount: if self.inodes { 1 } else { size }, latest };
                    self.total.add(tally);
                    if metadata.is_directory() {
                        open.push(tally);
                        continue;
                    }
                    (tally, false)
                }
                Visit::Leave(_, unreadable) => {
                    if let Some(errno) = unreadable {
                        run.fail(format!("cannot read directory {}: {errno}", run.quote_file(walk.path())));
                    }
                    (open.pop().unwrap_or_default(), true)
                }
                Visit::Inaccessible(errno) => {
                    run.fail(format!("cannot access {}: {errno}", run.quote_file(walk.path())));
                    continue;
                }
                Visit::Cycle(_) => continue,
            };
            if let Some(parent) = open.last_mut().filter(|_| !(self.separate && is_directory)) {
                parent.add(tally);
            }
            let is_listed =
                walk.depth() == 0 || (is_directory || self.all) && self.depth.is_none_or(|depth| walk.depth() <= depth);
            let amount = i128::from(tally.amount);
            if is_listed && if self.threshold < 0 { amount <= -self.threshold } else { amount >= self.threshold } {
                self.print(run, tally, walk.path())?;
            }
        }
        Ok(())
    }

    fn print(&self, run: &mut Run, tally: Tally, name: &[u8]) -> Result {
        if self.json {
            let amount = (if self.inodes { "inodes" } else { "size" }, Cell::Number(tally.amount));
            let mut cells = Cells::from_slice(&[("name", Cell::Text(name)), amount]);
            cells.extend(
                self.clock
                    .zip(tally.latest)
                    .map(|(clock, time)| (["modified", "accessed", "changed"][clock], Cell::Time(time))),
            );
            return run.print_record(&cells);
        }
        run.output.line(self.unit.unwrap_or(Unit::KIBIBYTE).show(tally.amount).as_bytes(), b'\t')?;
        if let Some(latest) = tally.latest {
            time::format(self.time_format, latest, &run.zone(), time::Flavour::Gnu, &mut run.output)?;
            run.output.push(b'\t')?;
        }
        Ok(run.output.line(name, if self.null { 0 } else { b'\n' })?)
    }
}
