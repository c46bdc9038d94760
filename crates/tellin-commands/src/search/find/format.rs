//! `-printf` and `-ls`.

use super::evaluate::File;
use super::expression::{Clock, clock, type_letter};
use crate::files::describe::kind_and_permissions;
use crate::files::names::{split_last, without_trailing_slashes};
use crate::frame::*;
use std::io::Write;
use tellin_kernel::{FileKind, Metadata, Process, Timestamp};
use tellin_text::printf::Spec;
use tellin_text::time::{self, Flavour, Zone};
use tellin_text::{escape, leading_digits};

pub struct Format {
    pieces: Vec<Piece>,
    zone: Zone,
    pub needs_metadata: bool,
}

enum Piece {
    Literal(Vec<u8>),
    /// A directive that needs no metadata, by its letter.
    Path(Spec, u8),
    Status(Spec, u8),
    /// A time, with its format for `date`. In `%s` alone it is the count of seconds.
    Time(Spec, Clock, String),
}

/// The format of a time, by the letter after `%T`. GNU's find shows ten digits of a second.
fn time_format(letter: u8) -> String {
    match letter {
        b'@' => "%s.%N0".into(),
        b'+' => "%Y-%m-%d+%H:%M:%S.%N0".into(),
        b'S' | b'T' | b'X' => format!("%{}.%N0", char::from(letter)),
        _ => format!("%{}", char::from(letter)),
    }
}

impl Format {
    pub fn parse(run: &mut Run, mut rest: &[u8]) -> Result<Format> {
        let (mut pieces, mut literal) = (Vec::new(), Vec::new());
        loop {
            let start = rest;
            match rest.split_off_first() {
                None => break,
                Some(b'\\') if rest.starts_with(b"c") => break,
                Some(b'\\') => read_escape(run, &mut rest, &mut literal),
                Some(b'%') => match directive(run, &mut rest)? {
                    Some(piece) => pieces.extend([Piece::Literal(std::mem::take(&mut literal)), piece]),
                    None => literal.extend_from_slice(&start[..start.len() - rest.len()]),
                },
                Some(&byte) => literal.push(byte),
            }
        }
        pieces.push(Piece::Literal(literal));
        let needs_metadata = pieces.iter().any(|piece| matches!(piece, Piece::Status(..) | Piece::Time(..)));
        Ok(Format { pieces, zone: run.zone(), needs_metadata })
    }

    pub fn write(&self, process: &Process, file: &File, output: &mut dyn Write) -> Result {
        process.tick(self.pieces.len())?;
        for piece in &self.pieces {
            match (piece, &file.metadata) {
                (Piece::Literal(text), _) => output.write_all(text)?,
                (Piece::Path(spec, letter), _) => write_path(process, file, spec, *letter, output)?,
                (Piece::Status(spec, letter), Some(metadata)) => {
                    write_status(process, metadata, spec, *letter, output)?
                }
                (Piece::Time(spec, clock, format), Some(metadata)) => {
                    let mut text = Vec::new();
                    time::format(format.as_bytes(), clock(metadata), &self.zone, Flavour::Gnu, &mut text)?;
                    spec.string(&text, output)?;
                }
                (_, None) => {}
            }
        }
        Ok(())
    }
}

fn read_escape(run: &mut Run, rest: &mut &[u8], literal: &mut Vec<u8>) {
    let (octal, length) = leading_digits(rest, 8, 3);
    let Some(taken) = rest.split_off(..length.max(1)) else {
        run.warn("warning: escape `\\' followed by nothing at all");
        return literal.push(b'\\');
    };
    match escape::control(taken[0]) {
        _ if length > 0 => literal.push(octal as u8),
        _ if taken == b"\\" => literal.push(b'\\'),
        Some(byte) => literal.push(byte),
        None => {
            run.warn([b"warning: unrecognized escape `\\", taken, b"'"].concat());
            literal.extend([b'\\', taken[0]]);
        }
    }
}

/// Reads what follows a `%`. `None`, after a warning, if it means nothing.
fn directive(run: &mut Run, rest: &mut &[u8]) -> Result<Option<Piece>> {
    let length = rest.iter().take_while(|byte| b"-+ #.0123456789".contains(byte)).count();
    let flags = rest.split_off(..length).unwrap_or_default();
    let spec = Spec::parse(&mut &flags[..]);
    let &letter = rest.split_off_first().ok_or_else(|| Error::message("error: % at end of format string"))?;
    let own_clock = || clock(if letter == b'B' { letter } else { letter.to_ascii_lowercase() }).or(clock(b'm'));
    Ok(match letter {
        b'%' => Some(Piece::Literal([b"%", flags].concat())),
        b'p' | b'P' | b'f' | b'h' | b'H' | b'l' | b'd' | b'y' | b'Y' => Some(Piece::Path(spec, letter)),
        _ if b"bDgGikmMnsSuU".contains(&letter) => Some(Piece::Status(spec, letter)),
        b'a' | b'c' | b't' => own_clock().map(|clock| Piece::Time(spec, clock, "%a %b %e %H:%M:%S.%N0 %Y".into())),
        b'A' | b'B' | b'C' | b'T' => match rest.split_off_first() {
            Some(&kind) => own_clock().map(|clock| Piece::Time(spec, clock, time_format(kind))),
            None => {
                let letter = char::from(letter);
                run.warn(format!("warning: format directive `%{letter}' should be followed by another character"));
                None
            }
        },
        b'F' | b'Z' => return Err(Error::unsupported([b"the directive %", &[letter][..]].concat())),
        b'{' | b'[' | b'(' => {
            let letter = char::from(letter);
            return Err(Error::message(format!("error: the format directive `%{letter}' is reserved for future use")));
        }
        _ => {
            run.warn([b"warning: unrecognized format directive `%", &[letter][..], b"'"].concat());
            None
        }
    })
}

fn write_path(process: &Process, file: &File, spec: &Spec, letter: u8, output: &mut dyn Write) -> std::io::Result<()> {
    let path = file.path();
    match letter {
        b'P' => spec.string(file.walk.relative_path(), output),
        b'f' if path.ends_with(b"/") && file.name() != b"/" => spec.string(&[file.name(), b"/"].concat(), output),
        b'f' => spec.string(file.name(), output),
        b'h' => {
            let path = if without_trailing_slashes(path).len() > 1 { without_trailing_slashes(path) } else { path };
            spec.string(split_last(path).0.unwrap_or(b"."), output)
        }
        b'H' => spec.string(file.root, output),
        b'l' => spec.string(&file.link_target(process), output),
        b'd' => spec.signed(file.walk.depth() as i64, output),
        b'Y' if file.kind == FileKind::Symlink => {
            let letter = match process.stat(path) {
                Ok(target) => type_letter(target.kind),
                Err(Errno::ENOENT | Errno::ENOTDIR) => b'N',
                Err(Errno::ELOOP) => b'L',
                Err(_) => b'?',
            };
            spec.string(&[letter], output)
        }
        b'y' | b'Y' => spec.string(&[type_letter(file.kind)], output),
        _ => spec.string(path, output),
    }
}

fn owner(name: Option<&str>, id: u32) -> String {
    name.map_or_else(|| id.to_string(), str::to_owned)
}

fn write_status(
    process: &Process,
    metadata: &Metadata,
    spec: &Spec,
    letter: u8,
    output: &mut dyn Write,
) -> std::io::Result<()> {
    let number = match letter {
        b'u' => return spec.string(owner(process.user_name(metadata.uid), metadata.uid).as_bytes(), output),
        b'g' => return spec.string(owner(process.group_name(metadata.gid), metadata.gid).as_bytes(), output),
        b'M' => return spec.string(kind_and_permissions(metadata).as_bytes(), output),
        b'm' => return spec.unsigned(metadata.mode.into(), b'o', output),
        b'S' => {
            let density = if metadata.size == 0 { 1.0 } else { 512.0 * metadata.blocks as f64 / metadata.size as f64 };
            return spec.float(density, b'g', output);
        }
        b'b' => metadata.blocks,
        b'k' => metadata.blocks.div_ceil(2),
        b'D' => metadata.device,
        b'U' => metadata.uid.into(),
        b'G' => metadata.gid.into(),
        b'i' => metadata.inode,
        b'n' => metadata.links,
        _ => metadata.size,
    };
    spec.string(itoa::Buffer::new().format(number).as_bytes(), output)
}

/// The state of `-ls`, whose columns widen as they need to and stay so.
pub struct Listing {
    widths: [usize; 6],
    clock: Option<(Timestamp, Zone)>,
}

impl Default for Listing {
    fn default() -> Listing {
        Listing { widths: [9, 6, 3, 8, 8, 8], clock: None }
    }
}

fn push_escaped(name: &[u8], line: &mut Vec<u8>) {
    for &byte in name {
        match byte {
            b'\\' | b' ' | b'"' => line.extend([b'\\', byte]),
            8..=10 | 12 | 13 => line.extend([b'\\', b"btn fr"[usize::from(byte - 8)]]),
            b'!'..=b'~' => line.push(byte),
            _ => line.extend(format!("\\{byte:03o}").bytes()),
        }
    }
}

impl Listing {
    pub fn line(&mut self, run: &Run, file: &File, metadata: &Metadata) -> Result<Vec<u8>> {
        let process = run.process;
        let fields = [
            metadata.inode.to_string(),
            metadata.blocks.div_ceil(2).to_string(),
            metadata.links.to_string(),
            owner(process.user_name(metadata.uid), metadata.uid),
            owner(process.group_name(metadata.gid), metadata.gid),
            metadata.size.to_string(),
        ];
        let mut line = Vec::new();
        for (index, (field, width)) in fields.iter().zip(&mut self.widths).enumerate() {
            *width = field.len().max(*width);
            match index {
                1 => write!(line, "{field:>width$} {} ", kind_and_permissions(metadata))?,
                3 | 4 => write!(line, "{field:<width$} ")?,
                _ => write!(line, "{field:>width$} ")?,
            }
        }
        let (now, zone) = self.clock.get_or_insert_with(|| (process.now(), run.zone()));
        let is_recent = (-3600..=180 * 86_400).contains(&((*now - metadata.modified) / SECOND));
        let format = if is_recent { "%b %e %H:%M " } else { "%b %e  %Y " };
        time::format(format.as_bytes(), metadata.modified, zone, Flavour::C, &mut line)?;
        push_escaped(file.path(), &mut line);
        if file.kind == FileKind::Symlink {
            line.extend_from_slice(b" -> ");
            push_escaped(&file.link_target(process), &mut line);
        }
        line.push(b'\n');
        Ok(line)
    }
}
