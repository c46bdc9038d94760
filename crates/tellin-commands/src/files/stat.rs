use super::describe;
use super::mounts::{self, Space};
use super::walk::examine;
use crate::frame::*;
use crate::records::source::{self, Cell};
use tellin_kernel::{Metadata, STDIN, Timestamp};
use tellin_text::printf::Spec;
use tellin_text::quote::{Style, gnu};
use tellin_text::{leading_digits, time};

pub const STAT: Command = Command {
    declaration: Declaration::new("stat", "Print what is known about each FILE, or about its filesystem.")
        .usage(&["[OPTION]... FILE..."])
        .options(&[
            option("-L, --dereference", "follow symbolic links"),
            option("-f, --file-system", "describe the filesystem"),
            option("-c, --format=FORMAT", "print FORMAT and a newline for each file"),
            option("--printf=FORMAT", "print FORMAT, with its backslash escapes, and no newline"),
            option("-t, --terse", "print one line of numbers"),
            option("--json", "print records: those of ls, with owner, group, links, inode, the other times and target"),
            missing("--cached=MODE"),
        ])
        .notes(
            "FORMAT has %n name, %N quoted name and target, %s size, %b blocks, %B block size, %F kind, %a %A %f mode, \
             %u %U owner, %g %G group, %h links, %i inode, %d %D device, %m mount point, and the times of access %x, \
             modification %y, change %z and birth %w, which as capitals are in seconds.",
        )
        .examples(&[example("echo hi > f && stat -c '%n: %s bytes, %A' f", "f: 3 bytes, -rw-r--r--\n")]),
    main,
};

const FULL: &str = "  File: %N\n  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F\nDevice: %Hd,%Ld\tInode: %-11i Links: %h\n\
    Access: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)\nAccess: %x\nModify: %y\nChange: %z\n Birth: %w\n";
const TERSE: &str = "%n %s %b %f %u %g %D %i %h %t %T %X %Y %Z %W %o\n";
const FULL_FILESYSTEM: &str = "  File: \"%n\"\n    ID: %-8i Namelen: %-7l Type: %T\n\
    Block size: %-10s Fundamental block size: %S\nBlocks: Total: %-10b Free: %-10f Available: %a\n\
    Inodes: Total: %-10c Free: %d\n";
const TERSE_FILESYSTEM: &str = "%n %i %l %t %s %S %b %f %a %c %d\n";
const BLOCK: u64 = 4096;

enum Value {
    Text(Vec<u8>),
    /// With its conversion, as in C.
    Number(u64, u8),
    Seconds(Timestamp),
}

fn text(text: impl AsRef<[u8]>) -> Value {
    Value::Text(text.as_ref().to_vec())
}

struct Subject<'a> {
    name: &'a [u8],
    metadata: Metadata,
    is_filesystem: bool,
    quoting: Style,
}

fn main(run: &mut Run) -> Result {
    let (mut follows, mut is_filesystem, mut terse, mut format) = (false, false, false, None);
    let mut as_json = false;
    let operands = run.options(|_, option| {
        match option.key {
            "--dereference" => follows = true,
            "--file-system" => is_filesystem = true,
            "--format" | "--printf" => format = Some((option.value, option.key == "--printf")),
            "--json" => as_json = true,
            "--terse" => terse = true,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.expect_operands(&operands, 1, usize::MAX)?;
    if as_json {
        run.refuse_with_json("--file-system --format --printf --terse")?;
    }
    let standard = [[FULL, TERSE], [FULL_FILESYSTEM, TERSE_FILESYSTEM]][usize::from(is_filesystem)][usize::from(terse)];
    let quoting = if format.is_some() { Style::ShellEscapeAlways } else { Style::Literal };
    for name in operands {
        let process = run.process;
        let found = if name == b"-" { process.fstat(STDIN) } else { examine(process, name, follows || is_filesystem) };
        let verb = if is_filesystem { "read file system information for" } else { "statx" };
        let Some(metadata) = run.attempt(found.context(|| format!("cannot {verb} {}", run.quote_file(name))))? else {
            continue;
        };
        if as_json {
            print_record(run, name, &metadata)?;
            continue;
        }
        let (template, has_escapes) = format.unwrap_or((standard.as_bytes(), false));
        Subject { name, metadata, is_filesystem, quoting }.print(run, template, has_escapes)?;
        if format.is_some() && !has_escapes {
            run.output.push(b'\n')?;
        }
    }
    Ok(())
}

fn print_record(run: &mut Run, name: &[u8], metadata: &Metadata) -> Result {
    let (process, Metadata { uid, gid, .. }) = (run.process, *metadata);
    let owner = process.user_name(uid).map_or_else(|| uid.to_string(), str::to_owned);
    let group = process.group_name(gid).map_or_else(|| gid.to_string(), str::to_owned);
    let target = metadata.is_symlink().then(|| process.readlink(name)).transpose()?;
    let mut cells = source::file(name, metadata);
    cells.extend([
        ("accessed", Cell::Time(metadata.accessed)),
        ("changed", Cell::Time(metadata.changed)),
        ("created", Cell::Time(metadata.created)),
        ("owner", Cell::Text(owner.as_bytes())),
        ("group", Cell::Text(group.as_bytes())),
        ("links", Cell::Number(metadata.links)),
        ("inode", Cell::Number(metadata.inode)),
    ]);
    cells.extend(target.as_deref().map(|target| ("target", Cell::Text(target))));
    run.print_record(&cells)
}

fn escape(run: &mut Run, format: &mut &[u8]) -> u8 {
    let (radix, skip) = if format.first() == Some(&b'x') { (16, 1) } else { (8, 0) };
    if let (value, length @ 1..) = leading_digits(&format[skip..], radix, 3 - skip) {
        *format = &format[skip + length..];
        return value as u8;
    }
    match format.split_off_first().copied() {
        Some(letter @ (b'"' | b'\\')) => letter,
        Some(b'e') => 27,
        Some(letter) => tellin_text::escape::control(letter).unwrap_or_else(|| {
            run.warn([b"warning: unrecognized escape '\\", &[letter, b'\''][..]].concat());
            letter
        }),
        None => {
            run.warn("warning: backslash at end of format");
            b'\\'
        }
    }
}

impl Subject<'_> {
    fn print(&self, run: &mut Run, mut format: &[u8], has_escapes: bool) -> Result {
        while let Some(&byte) = format.split_off_first() {
            if byte != b'%' {
                let byte = if byte == b'\\' && has_escapes { escape(run, &mut format) } else { byte };
                run.output.push(byte)?;
                continue;
            }
            let length = format.iter().take_while(|byte| b"'-+ #.0123456789".contains(byte)).count();
            let flags = &format[..length];
            format = &format[length..];
            let half =
                if let [b'H' | b'L', b'd' | b'r', ..] = format { format.split_off_first().copied() } else { None };
            let value = match format.split_off_first().copied() {
                None | Some(b'%') if flags.is_empty() => text("%"),
                letter @ (None | Some(b'%')) => {
                    let directive = run.quote(&[b"%", flags, letter.as_slice()].concat());
                    return Err(Error::message(format!("{directive}: invalid directive")));
                }
                Some(letter) if self.is_filesystem => self.of_filesystem(run, letter),
                Some(letter) => self.of_file(run, letter, half)?,
            };
            let spec = Spec::parse(&mut &flags[..]);
            match value {
                Value::Text(text) => spec.string(&text, &mut run.output)?,
                Value::Number(number, conversion) => spec.unsigned(number, conversion, &mut run.output)?,
                Value::Seconds(time) => {
                    let digits = if flags.ends_with(b".") { 9 } else { spec.precision.unwrap_or(0) };
                    write_seconds(run, time, digits, spec)?;
                }
            }
        }
        Ok(())
    }

    fn of_file(&self, run: &Run, letter: u8, half: Option<u8>) -> Result<Value> {
        let (process, metadata) = (run.process, &self.metadata);
        let decimal = |number: u64| Value::Number(number, b'u');
        let times = [metadata.created, metadata.accessed, metadata.modified, metadata.changed];
        Ok(match letter {
            b'n' => text(self.name),
            b'N' => {
                let mut line = Vec::new();
                gnu(self.name, self.quoting, run.utf8, &mut line);
                if metadata.is_symlink() {
                    line.extend(b" -> ");
                    gnu(&process.readlink(self.name)?, self.quoting, run.utf8, &mut line);
                }
                Value::Text(line)
            }
            b'a' => Value::Number(metadata.mode.into(), b'o'),
            b'A' => text(describe::kind_and_permissions(metadata)),
            b'f' => Value::Number((metadata.kind.mode_bits() | metadata.mode).into(), b'x'),
            b'F' => text(describe::kind(metadata)),
            b'b' => decimal(metadata.blocks),
            b'B' => decimal(512),
            b'o' => decimal(BLOCK),
            b's' => decimal(metadata.size),
            b'h' => decimal(metadata.links),
            b'i' => decimal(metadata.inode),
            b'd' if half == Some(b'H') => decimal(metadata.device >> 8 & 0xfff),
            b'd' if half == Some(b'L') => decimal(metadata.device & 0xff | metadata.device >> 12 & 0xf_ff00),
            b'd' => decimal(metadata.device),
            b'D' => Value::Number(metadata.device, b'x'),
            b'r' | b'R' | b't' | b'T' => decimal(0),
            b'u' => decimal(metadata.uid.into()),
            b'g' => decimal(metadata.gid.into()),
            b'U' => text(process.user_name(metadata.uid).unwrap_or("UNKNOWN")),
            b'G' => text(process.group_name(metadata.gid).unwrap_or("UNKNOWN")),
            b'm' => Value::Text(mounts::containing(process, self.name)?.path),
            b'W'..=b'Z' => Value::Seconds(times[usize::from(letter - b'W')]),
            b'w'..=b'z' => {
                let (mut line, time) = (Vec::new(), times[usize::from(letter - b'w')]);
                time::format(b"%Y-%m-%d %H:%M:%S.%N %z", time, &run.zone(), time::Flavour::Gnu, &mut line)?;
                Value::Text(line)
            }
            b'C' => return Err(Error::unsupported("security contexts")),
            _ => text("?"),
        })
    }

    fn of_filesystem(&self, run: &Run, letter: u8) -> Value {
        let (bytes, files) = Space::of(run.process);
        let number = match letter {
            b'n' => return text(self.name),
            b'T' => return text(mounts::TYPE),
            b'i' => return Value::Number(self.metadata.device, b'x'),
            b't' => 0,
            b'l' => 255,
            b's' | b'S' => BLOCK,
            b'b' => bytes.total / BLOCK,
            b'a' | b'f' => bytes.free() / BLOCK,
            b'c' => files.total,
            b'd' => files.free(),
            _ => return text("?"),
        };
        Value::Number(number, b'u')
    }
}

fn write_seconds(run: &mut Run, time: Timestamp, digits: usize, mut spec: Spec) -> Result {
    spec.precision = None;
    if digits == 0 {
        return Ok(spec.signed(time.div_euclid(SECOND) as i64, &mut run.output)?);
    }
    let (sign, size) = (if time < 0 { "-" } else { "" }, time.unsigned_abs());
    let all = format!("{sign}{}.{:09}", size / SECOND as u128, size % SECOND as u128);
    let shown = &all[..all.len() - 9 + digits.min(9)];
    let padding = spec.width.saturating_sub(shown.len() + digits.saturating_sub(9));
    let (before, after) = if spec.left { (0, padding) } else { (padding, 0) };
    (0..before).try_for_each(|_| run.output.push(if spec.zero { b'0' } else { b' ' }))?;
    run.output.write(shown.as_bytes())?;
    (9..digits).try_for_each(|_| run.output.push(b'0'))?;
    Ok((0..after).try_for_each(|_| run.output.push(b' '))?)
}
