//! The listings of `unzip -l`, `unzip -v` and zipinfo.

use super::directory::{BZIP2, DEFLATED, DESCRIPTOR, ENCRYPTED, Entry, STORED, UNIX};
use super::{printable, say};
use crate::files::describe::permissions;
use crate::frame::*;
use tellin_text::time::{self, Flavour, Zone};

/// The share that compression saved, in thousandths.
fn saving(size: u64, packed: u64) -> i128 {
    let (size, saved) = (i128::from(size), i128::from(size) - i128::from(packed));
    if size == 0 { 0 } else { saved.signum() * ((1000 * saved.abs() + size / 2) / size) }
}

fn percent(size: u64, packed: u64) -> i128 {
    let saving = saving(size, packed);
    saving.signum() * ((saving.abs() + 5) / 10)
}

fn when(entry: &Entry, format: &str, zone: &Zone) -> Result<String> {
    let mut text = Vec::new();
    time::format(format.as_bytes(), entry.modified(zone), zone, Flavour::C, &mut text)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// The method's name for `unzip -v`, and for zipinfo.
fn method(entry: &Entry) -> (String, String) {
    let effort = ['N', 'X', 'F', 'S'][usize::from(entry.flags >> 1 & 3)];
    match entry.method {
        STORED => ("Stored".into(), "stor".into()),
        DEFLATED => (format!("Defl:{effort}"), format!("def{effort}")),
        9 => (format!("Def64{effort}"), format!("d64{effort}")),
        BZIP2 => ("BZip2".into(), "bzp2".into()),
        14 => ("LZMA".into(), "lzma".into()),
        other => (format!("Unk:{other:03}"), format!("u{other:03}")),
    }
}

/// The sizes of the members, unpacked and packed, and their number in words.
fn totals(entries: &[&Entry]) -> (u64, u64, String) {
    let sum = |field: fn(&Entry) -> u64| entries.iter().fold(0u64, |sum, entry| sum.saturating_add(field(entry)));
    let files = format!("{} file{}", entries.len(), if entries.len() == 1 { "" } else { "s" });
    (sum(|entry| entry.size), sum(|entry| entry.packed), files)
}

pub fn table(run: &mut Run, entries: &[&Entry], is_verbose: bool, has_frame: bool) -> Result {
    let heading = match is_verbose {
        false => "  Length      Date    Time    Name\n---------  ---------- -----   ----\n",
        true => {
            " Length   Method    Size  Cmpr    Date    Time   CRC-32   Name\n\
             --------  ------  ------- ---- ---------- ----- --------  ----\n"
        }
    };
    run.output.write(if has_frame { heading.as_bytes() } else { b"" })?;
    let zone = run.zone();
    for entry in entries {
        let (Entry { size, packed, crc, .. }, time) = (entry, when(entry, "%F %R", &zone)?);
        let start = match is_verbose {
            false => format!("{size:9}  {time}   "),
            true => {
                format!("{size:8}  {:7}{packed:8} {:3}% {time} {crc:08x}  ", method(entry).0, percent(*size, *packed))
            }
        };
        say(run, &[start.as_bytes(), &printable(&entry.name), b"\n"])?;
    }
    let (size, packed, files) = totals(entries);
    if has_frame && is_verbose {
        writeln!(run.output, "--------          -------  ---{:28}-------", "")?;
        writeln!(run.output, "{size:8}         {packed:8} {:3}%{:28}{files}", percent(size, packed), "")?;
    } else if has_frame {
        writeln!(run.output, "---------{:21}-------\n{size:9}{:21}{files}", "", "")?;
    }
    Ok(())
}

/// zipinfo's line for each member. `style` is the letter of its option.
pub fn information(run: &mut Run, entries: &[&Entry], style: u8, has_decimal_time: bool) -> Result {
    let zone = run.zone();
    for entry in entries {
        if !style.is_ascii_digit() {
            let attributes = match entry.system {
                UNIX => format!(
                    "{}{}",
                    char::from(entry.kind().map_or(b'?', tellin_kernel::FileKind::letter)),
                    permissions(entry.attributes >> 16)
                ),
                _ => {
                    let flag = |bit: u32, set: char, clear: char| if entry.attributes & bit == 0 { clear } else { set };
                    let flags = [flag(16, 'd', '-'), 'r', flag(1, '-', 'w'), flag(16, 'x', '-'), flag(32, 'a', '-')];
                    flags.into_iter().chain([flag(2, 'h', '-'), flag(4, 's', '-')]).collect()
                }
            };
            let system = match entry.system {
                0 => "fat",
                UNIX => "unx",
                11 => "ntf",
                _ => "???",
            };
            let text = ['b', 't', 'B', 'T'][usize::from(entry.is_text) + 2 * usize::from(entry.flags & ENCRYPTED)];
            let extra =
                ['-', 'x', 'l', 'X'][usize::from(!entry.extra.is_empty()) + usize::from(entry.flags & DESCRIPTOR) / 4];
            let (major, minor) = (entry.version / 10, entry.version % 10);
            write!(run.output, "{attributes:10} {major:2}.{minor} {system} {:8} {text}{extra}", entry.size)?;
            match style {
                b'm' => write!(run.output, "{:3}%", percent(entry.size, entry.packed))?,
                b'l' => write!(run.output, " {:8}", entry.packed)?,
                _ => {}
            }
            let time = when(entry, if has_decimal_time { "%Y%m%d.%H%M%S" } else { "%y-%b-%d %R" }, &zone)?;
            write!(run.output, " {} {time} ", method(entry).1)?;
        }
        run.output.line(&printable(&entry.name), b'\n')?;
    }
    Ok(())
}

pub fn summary(run: &mut Run, entries: &[&Entry]) -> Result {
    let (size, packed, files) = totals(entries);
    let saving = saving(size, packed) as f64 / 10.0;
    Ok(writeln!(run.output, "{files}, {size} bytes uncompressed, {packed} bytes compressed:  {saving:.1}%")?)
}
