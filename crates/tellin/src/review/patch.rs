//! One file's part of a patch, as `git diff --binary` writes it.

use std::cell::RefCell;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use tellin_kernel::memory::{self, Charge};
use tellin_kernel::review::{Overlay, Version};
use tellin_kernel::{Process, Result};
use tellin_text::diff::{self, Lines, Options, Pen};

use super::contents::{load, object_id};
use super::text::quoted;

const CONTEXT: usize = 3;
/// Git takes a file for binary if it has a NUL this early.
const BINARY_PROBE: usize = 8000;
const HEADING_LENGTH: usize = 80;

/// From one `diff --git` line to the next.
#[derive(Clone, Debug, Default)]
pub(super) struct Section {
    pub(super) header: String,
    /// Hunks, or with `is_binary` encoded bytes.
    pub(super) body: Vec<u8>,
    pub(super) is_binary: bool,
    /// The contents could not be read, or did not fit in memory.
    pub(super) is_omitted: bool,
    /// Lines removed and added.
    pub(super) counts: [u64; 2],
}

fn git_mode(version: &Version) -> &'static str {
    match version.metadata.mode & 0o100 {
        _ if version.metadata.is_symlink() => "120000",
        0 => "100644",
        _ => "100755",
    }
}

fn labels(paths: [&[u8]; 2]) -> [String; 2] {
    [quoted(&[b"a/", paths[0]].concat()), quoted(&[b"b/", paths[1]].concat())]
}

fn opening(paths: [&[u8]; 2], sides: [Option<&Version>; 2]) -> String {
    let modes = match sides.map(|side| side.map(git_mode)) {
        [None, Some(new)] => format!("new file mode {new}\n"),
        [Some(old), None] => format!("deleted file mode {old}\n"),
        [Some(old), Some(new)] if old != new => format!("old mode {old}\nnew mode {new}\n"),
        _ => String::new(),
    };
    format!("diff --git {}\n{modes}", labels(paths).join(" "))
}

/// For contents that stay the same. `None` if git sees no change.
pub(super) fn moved(paths: [&[u8]; 2], sides: [&Version; 2]) -> Option<Section> {
    let mut header = opening(paths, sides.map(Some));
    if paths[0] != paths[1] {
        header += &format!("similarity index 100%\nrename from {}\nrename to {}\n", quoted(paths[0]), quoted(paths[1]));
    } else if git_mode(sides[0]) == git_mode(sides[1]) {
        return None;
    }
    Some(Section { header, ..Section::default() })
}

/// For contents that differ, between entries of one kind.
pub(super) fn changed(
    process: &Process,
    overlay: &Overlay,
    path: &[u8],
    sides: [Option<&Version>; 2],
) -> Result<Section> {
    let mut section = Section { header: opening([path; 2], sides), ..Section::default() };
    let read = |side: Option<&Version>| side.map_or(Ok(Some(Default::default())), |version| load(overlay, version));
    let (Some(old), Some(new)) = (read(sides[0])?, read(sides[1])?) else {
        return Ok(Section { is_omitted: true, ..section });
    };
    let texts = [&old[..], &new[..]];
    process.tick((old.len() + new.len()) / 16)?;
    section.is_binary = texts.iter().any(|text| text[..text.len().min(BINARY_PROBE)].contains(&0));
    let digits = if section.is_binary { 40 } else { 7 };
    let [before, after] = [0, 1].map(|side| sides[side].map_or_else(|| "0".repeat(40), |_| object_id(texts[side])));
    let mode = match sides.map(|side| side.map(git_mode)) {
        [Some(old), Some(new)] if old == new => format!(" {old}"),
        _ => String::new(),
    };
    section.header += &format!("index {}..{}{mode}\n", &before[..digits], &after[..digits]);

    // Running out of room here is no error: the entry is listed without its contents.
    let room = RefCell::new(Charge::default());
    let reserve = |size: usize| size <= memory::available() / 2 && room.borrow_mut().grow(size).is_ok();
    let size = old.len() + new.len();
    let is_written = reserve(size + size / 3)
        && match section.is_binary {
            true => write_binary(process, &mut section.body, texts).is_ok(),
            false => write_hunks(process, &mut section, texts, &reserve).is_some(),
        };
    process.tick(1)?;
    if !is_written {
        return Ok(Section {
            header: section.header,
            is_binary: section.is_binary,
            is_omitted: true,
            ..Section::default()
        });
    } else if !section.is_binary && !section.body.is_empty() {
        for ((mark, label), side) in ["---", "+++"].into_iter().zip(labels([path; 2])).zip(sides) {
            let label = if side.is_some() { &label } else { "/dev/null" };
            section.header += &format!("{mark} {label}{}\n", if label.contains(' ') { "\t" } else { "" });
        }
    }
    section.body.shrink_to_fit();
    Ok(section)
}

fn write_hunks(process: &Process, section: &mut Section, texts: [&[u8]; 2], reserve: diff::Memory) -> Option<()> {
    let lines = [Lines::new(texts[0], reserve).ok()?, Lines::new(texts[1], reserve).ok()?];
    let changes = match lines.each_ref().map(Lines::count) {
        [0, 0] => Vec::new(),
        [old, new] if old == 0 || new == 0 => vec![diff::Change { lines: [0..old, 0..new], ignorable: false }],
        _ => {
            let options = Options { horizon: CONTEXT, ..Options::default() };
            diff::compare(&lines, options, &|units| process.tick(units).is_ok(), reserve).ok()?
        }
    };
    section.counts = [0, 1].map(|side| changes.iter().map(|change| change.lines[side].len() as u64).sum());
    reserve(lines[0].count() + lines[1].count()).then_some(())?;
    let (mut heading, mut searched) = (None, 0);
    for hunk in diff::hunks(&lines, &changes, CONTEXT) {
        let start = hunk.lines[0].start;
        let is_heading = |line: &&[u8]| matches!(line.first(), Some(b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$'));
        heading = (searched..start).rev().map(|index| lines[0].get(index)).find(is_heading).or(heading);
        searched = start;
        Pen::default().unified(&mut section.body, &lines, &hunk, heading.map(shortened)).ok()?;
    }
    Some(())
}

/// A hunk's heading, cut as git cuts it: at 80 bytes, or where it stops being UTF-8.
fn shortened(line: &[u8]) -> &[u8] {
    let line = line[..line.len().min(HEADING_LENGTH)].trim_ascii_end();
    line.utf8_chunks().next().map_or(line, |chunk| chunk.valid().as_bytes())
}

/// The new bytes and then the old, so that the patch can be reversed.
fn write_binary(process: &Process, body: &mut Vec<u8>, texts: [&[u8]; 2]) -> io::Result<()> {
    body.extend_from_slice(b"GIT binary patch\n");
    for text in texts.into_iter().rev() {
        writeln!(body, "literal {}", text.len())?;
        let _room = Charge::new(text.len())?;
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        for block in text.chunks(64 << 10) {
            process.tick(block.len() / 8)?;
            encoder.write_all(block)?;
        }
        body.extend(tellin_text::base85::lines(&encoder.finish()?).flatten());
        body.push(b'\n');
    }
    Ok(())
}
