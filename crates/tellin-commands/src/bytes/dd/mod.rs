mod settings;

use crate::frame::*;
use settings::Settings;
use std::io::SeekFrom;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{Fd, FileKind, OpenFlags, Process, STDIN, STDOUT};
use tellin_text::printf::Spec;

pub const DD: Command = Command {
    declaration: Declaration::new("dd", "Copy a file, or standard input, block by block.")
        .usage(&["[OPERAND]..."])
        .notes(concat!(
            "if=FILE, of=FILE         read or write FILE\n",
            "bs=N, ibs=N, obs=N       the size of all blocks, or of those read or written (512)\n",
            "count=N, skip=N, seek=N  how many blocks to copy, and to pass over in the input and the output\n",
            "conv=LIST                notrunc nocreat excl sparse sync swab lcase ucase fsync fdatasync,\n",
            "                         and block or unblock with cbs=N; EBCDIC is not supported;\n",
"                         noerror is allowed, but a read that fails in a sandbox fails for good\n",
            "iflag=LIST, oflag=LIST   fullblock append count_bytes skip_bytes seek_bytes nofollow directory nonblock;\n",
            "                         direct, sync and the other flags about caches change nothing in a sandbox\n",
            "status=LEVEL             none, noxfer, or progress, which reports only at the end\n",
            "N may end in c, w, b, K, M, G, kB, MB and so on, or be a product like 2x3. With a B it counts bytes.",
        ))
        .examples(&[example("echo abcdef | dd bs=2 skip=1 count=1 status=none", "cd")]),
    main,
};

const LARGEST_READ: usize = 128 << 10;

/// Counts of whole and of partial blocks.
type Records = [u64; 2];

struct Copier<'a> {
    settings: &'a Settings<'a>,
    process: &'a Process,
    source: Fd,
    target: Fd,
    read: Records,
    written: Records,
    truncated: u64,
    bytes: u64,
    pending: Buffer,
    /// For `block` and `unblock`: the place in the record, and the spaces that are held back.
    column: usize,
    spaces: usize,
    is_sparse: bool,
}

impl Copier<'_> {
    /// Only a pipe may give less than `size` before its end. `block` grows only as far as the data needs.
    fn read_block(&self, block: &mut Buffer, size: usize, insists: bool) -> Result<usize, Errno> {
        let mut filled = 0;
        while filled < size && (filled == 0 || insists) {
            let end = size.min(filled + LARGEST_READ);
            block.resize(end.max(block.len()), 0)?;
            let count @ 1.. = self.process.read(self.source, &mut block[filled..end])? else { break };
            filled += count;
        }
        Ok(filled)
    }

    fn write_block(&mut self, block: &[u8]) -> Result<(), Errno> {
        if self.is_sparse && block.iter().all(|&byte| byte == 0) {
            let end = self.process.seek(self.target, SeekFrom::Current(block.len() as i64))?;
            self.process.ftruncate(self.target, end.max(self.process.fstat(self.target)?.size))?;
        } else {
            self.process.write(self.target, block)?;
        }
        self.written[usize::from(block.len() < self.settings.write_size)] += 1;
        self.bytes += block.len() as u64;
        Ok(())
    }

    fn write_pending(&mut self, all: bool) -> Result<(), Errno> {
        let (mut pending, size) = (std::mem::take(&mut self.pending), self.settings.write_size);
        let length = pending.len() - if all { 0 } else { pending.len() % size };
        pending[..length].chunks(size).try_for_each(|block| self.write_block(block))?;
        pending.drain_front(length);
        self.pending = pending;
        Ok(())
    }

    fn pad(&mut self, count: usize) -> Result<(), Errno> {
        self.pending.resize(self.pending.len().saturating_add(count), b' ')?;
        self.write_pending(false)
    }

    fn convert(&mut self, bytes: &[u8]) -> Result<(), Errno> {
        let size = self.settings.record_size;
        if size > 0 && self.settings.conversions.has("block") {
            for &byte in bytes {
                match (byte, self.column) {
                    (b'\n', column) => self.pad(size.saturating_sub(column))?,
                    (_, column) if column < size => self.pending.push(byte)?,
                    (_, column) => self.truncated += u64::from(column == size),
                }
                self.column = if byte == b'\n' { 0 } else { self.column + 1 };
            }
        } else if size > 0 && self.settings.conversions.has("unblock") {
            for &byte in bytes {
                if self.column == size {
                    self.pending.push(b'\n')?;
                    (self.column, self.spaces) = (0, 0);
                }
                if byte != b' ' {
                    self.pad(self.spaces)?;
                    self.pending.push(byte)?;
                }
                (self.column, self.spaces) = (self.column + 1, if byte == b' ' { self.spaces + 1 } else { 0 });
            }
        } else {
            self.pending.extend(bytes)?;
        }
        self.write_pending(self.settings.is_direct)
    }

    fn copy(&mut self, run: &mut Run, [source_name, target_name]: [&[u8]; 2]) -> Result {
        let (settings, mut block, mut odd) = (self.settings, Buffer::new(), None);
        let has = |word| settings.conversions.has(word);
        let (lower, upper, swab, sync) = (has("lcase"), has("ucase"), has("swab"), has("sync"));
        let is_plain = settings.is_direct && !sync;
        let insists = settings.input_flags.has("fullblock") || self.process.fstat(self.source)?.kind != FileKind::Fifo;
        let (blocks, extra) = settings.count.map_or((u64::MAX, 0), |count| count.split(settings.read_size));
        let cannot_write = format!(
            "{} {}",
            if settings.is_direct { "error writing" } else { "writing to" },
            run.quote_file(target_name)
        );
        for index in 0..blocks + u64::from(extra > 0) {
            let size = if index < blocks { settings.read_size } else { extra };
            let read = self
                .read_block(&mut block, size, insists)
                .context(|| format!("error reading {}", run.quote_file(source_name)));
            let count @ 1.. = read? else { break };
            self.read[usize::from(count < settings.read_size)] += 1;
            if is_plain {
                self.write_block(&block[..count]).context(|| &cannot_write)?;
                continue;
            }
            block.truncate(count);
            if sync {
                block.resize(
                    settings.read_size,
                    if settings.record_size > 0 && (has("block") || has("unblock")) { b' ' } else { 0 },
                )?;
            }
            match (lower, upper) {
                (true, _) => block.make_ascii_lowercase(),
                (_, true) => block.make_ascii_uppercase(),
                _ => {}
            }
            if swab {
                odd.map_or(Ok(()), |byte| block.push(byte).map(|()| block.rotate_right(1)))?;
                odd = (block.len() % 2 == 1).then(|| block.pop()).flatten();
                block.chunks_mut(2).for_each(<[u8]>::reverse);
            }
            self.convert(&block).context(|| &cannot_write)?;
        }
        self.convert(odd.as_slice())?;
        if self.column > 0 && has("block") {
            self.convert(b"\n")?;
        } else if self.column > 0 {
            self.pending.push(b'\n')?;
        }
        self.write_pending(true).context(|| format!("error writing {}", run.quote_file(target_name)))
    }

    fn report(&self, seconds: f64) -> Result<Vec<u8>> {
        let (mut text, bytes) = (Vec::new(), self.bytes as f64);
        writeln!(
            text,
            "{}+{} records in\n{}+{} records out",
            self.read[0], self.read[1], self.written[0], self.written[1]
        )?;
        if self.truncated > 0 {
            writeln!(text, "{} truncated record{}", self.truncated, if self.truncated == 1 { "" } else { "s" })?;
        }
        if self.settings.status != "noxfer" {
            let sizes = match self.bytes {
                1 => "byte".to_owned(),
                ..1000 => "bytes".to_owned(),
                1000..1024 => format!("bytes ({})", scaled(bytes, false)),
                _ => format!("bytes ({}, {})", scaled(bytes, false), scaled(bytes, true)),
            };
            write!(text, "{} {sizes} copied, ", self.bytes)?;
            Spec::default().float(seconds, b'g', &mut text)?;
            writeln!(text, " s, {}/s", scaled(bytes / seconds, false))?;
        }
        Ok(text)
    }
}

/// A size like `1.5 kB` or `12 MiB`.
fn scaled(bytes: f64, binary: bool) -> String {
    let (base, first, unit) = if binary { (1024.0, 'K', "iB") } else { (1000.0, 'k', "B") };
    let (mut value, mut letters) = (bytes / base, "MGTPEZY".chars());
    let mut letter = first;
    while value.round() >= base
        && let Some(next) = letters.next()
    {
        (value, letter) = (value / base, next);
    }
    format!("{value:.places$} {letter}{unit}", places = usize::from(value < 9.95))
}

/// Opens the output, and moves to where writing starts.
fn open_target(run: &Run, settings: &Settings, name: &[u8]) -> Result<Fd> {
    let (process, has) = (run.process, |word| settings.conversions.has(word));
    let (offset, mut fd) = (settings.seek.bytes(settings.write_size), STDOUT);
    if settings.target.is_some() {
        let mut flags = OpenFlags::WRITE | settings.output_flags.open_flags() | settings.conversions.open_flags();
        flags.set(OpenFlags::CREATE, !has("nocreat"));
        flags.set(OpenFlags::TRUNCATE, offset == 0 && !has("notrunc"));
        fd = process.open(name, flags, 0o666).context(|| format!("failed to open {}", run.quote_file(name)))?;
        if offset > 0 && !has("notrunc") && process.fstat(fd)?.is_file() {
            let subject = || format!("failed to truncate to {offset} bytes in output file {}", run.quote_file(name));
            process.ftruncate(fd, offset).context(subject)?;
        }
    } else if settings.output_flags.has("append") && process.fstat(fd)?.is_file() {
        process.seek(fd, SeekFrom::End(0))?;
    }
    if offset > 0 {
        let moved = i64::try_from(offset)
            .map_err(|_| Errno::EOVERFLOW)
            .and_then(|offset| process.seek(fd, SeekFrom::Current(offset)));
        moved.context(|| format!("{}: cannot seek", run.quote_before_colon(name)))?;
    }
    Ok(fd)
}

fn main(run: &mut Run) -> Result {
    let (settings, process) = (&Settings::parse(run)?, run.process);
    let names = [settings.source.unwrap_or(b"standard input"), settings.target.unwrap_or(b"standard output")];
    let flags = OpenFlags::READ | (settings.input_flags.open_flags() - OpenFlags::APPEND);
    let opened = settings.source.map_or(Ok(STDIN), |name| process.open(name, flags, 0));
    let source = opened.context(|| format!("failed to open {}", run.quote_file(names[0])))?;
    let (target, started) = (open_target(run, settings, names[1])?, process.monotonic());
    let input = Input { name: names[0], reader: tellin_kernel::io::Reader::new(process, source) };
    let skipped = super::joined::skip(run, &input, settings.skip.bytes(settings.read_size));
    if skipped.context(|| format!("error reading {}", run.quote_file(names[0])))? > 0 && settings.status != "none" {
        run.warn(format!("{}: cannot skip to specified offset", run.quote_before_colon(names[0])));
    }
    let is_sparse = settings.conversions.has("sparse") && process.fstat(target)?.is_file();
    let (read, written, truncated, bytes, pending, column, spaces) = Default::default();
    let mut copier = Copier {
        settings,
        process,
        source,
        target,
        read,
        written,
        truncated,
        bytes,
        pending,
        column,
        spaces,
        is_sparse,
    };
    let copied = copier.copy(run, names);
    run.attempt(copied)?;
    if settings.status != "none" {
        run.write_error(copier.report((process.monotonic() - started).as_secs_f64().max(1e-6))?);
    }
    Ok(())
}
