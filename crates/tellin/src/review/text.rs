//! A diff as text: for `git apply`, for a person at a terminal, and in summary.

use std::collections::HashSet;
use std::fmt::Write;

use tellin_kernel::Errno;
use tellin_kernel::review::ancestors;
use tellin_text::characters::code_width;

use crate::{Diff, DiffEntry, Error, FileKind};

const BOLD: &str = "1";
const RED: &str = "31";
const GREEN: &str = "32";
const YELLOW: &str = "1;33";
const CYAN: &str = "36";
const REVERSE: &str = "7";
/// The most marks beside a file in the summary.
const GRAPH_WIDTH: u64 = 40;

/// A path as git prints it: in double quotes, with escapes, unless it is plain ASCII.
pub(super) fn quoted(path: &[u8]) -> String {
    let mut text = String::new();
    for &byte in path {
        match (byte, b"\x07\x08\t\n\x0b\x0c\r\"\\".iter().position(|special| *special == byte)) {
            (_, Some(index)) => text.extend(['\\', char::from(b"abtnvfr\"\\"[index])]),
            (b' '..=b'~', _) => text.push(char::from(byte)),
            _ => _ = write!(text, "\\{byte:03o}"),
        }
    }
    if text.len() == path.len() { text } else { format!("\"{text}\"") }
}

/// The flags that are set, from a conflict, a reason to run code and a refusal.
pub(super) fn labelled(flags: [&Option<String>; 3]) -> impl Iterator<Item = (&'static str, &str)> {
    ["conflict", "runs code", "refused"]
        .into_iter()
        .zip(flags)
        .filter_map(|(label, flag)| Some((label, flag.as_deref()?)))
}

fn paint(text: &mut String, color: Option<&str>, content: &str) {
    match color.filter(|_| !content.is_empty()) {
        Some(color) => _ = write!(text, "\x1b[{color}m{content}\x1b[m"),
        None => text.push_str(content),
    }
}

/// Spells out whatever a terminal would act on, reorder or not show.
fn visible(line: &[u8], color: Option<&str>, has_color: bool) -> String {
    let mut text = String::new();
    let spell = |text: &mut String, spelling: String| {
        paint(text, has_color.then_some(REVERSE), &spelling);
        color.into_iter().for_each(|color| _ = write!(text, "\x1b[{color}m"));
    };
    for chunk in line.utf8_chunks() {
        for letter in chunk.valid().chars() {
            let is_unseen = matches!(letter, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}')
                || matches!(letter, '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e01ef}');
            match letter {
                '\t' | ' '..='~' => text.push(letter),
                '\0'..='\x7f' => spell(&mut text, format!("^{}", char::from(letter as u8 ^ 0x40))),
                _ if is_unseen || letter.is_control() || code_width(letter.into()).is_none() => {
                    spell(&mut text, format!("<U+{:04X}>", u32::from(letter)));
                }
                _ => text.push(letter),
            }
        }
        chunk.invalid().iter().for_each(|byte| spell(&mut text, format!("<{byte:02X}>")));
    }
    text
}

fn name(label: &[u8]) -> String {
    if label.is_empty() { ".".to_owned() } else { quoted(label) }
}

impl DiffEntry {
    fn flags(&self) -> impl Iterator<Item = (&'static str, &str)> {
        labelled([&self.conflict, &self.runs_code, &self.refused])
    }

    /// What a git patch cannot say of it. `implied` are the directories in which the patch makes or removes files.
    fn beyond_git(&self, implied: &HashSet<&[u8]>) -> Option<String> {
        let (old, new) = (self.old_kind.zip(self.old_mode), self.new_kind.zip(self.new_mode));
        let is_usual =
            |(kind, mode)| matches!((kind, mode), (FileKind::Symlink, _) | (_, 0o755) | (FileKind::File, 0o644));
        let is_implied = implied.contains(&*self.label);
        Some(match (old, new) {
            (_, Some((FileKind::Special, _))) => "new special file".to_owned(),
            (Some((FileKind::Special, _)), _) => "deleted special file".to_owned(),
            (Some(old), Some(new)) if old.0 == new.0 && (old.1 == new.1 || is_usual(old) && is_usual(new)) => {
                return None;
            }
            (Some(old), Some(new)) if old.0 == new.0 => format!("mode {:04o} => {:04o}", old.1, new.1),
            (_, Some(new)) if !is_usual(new) && new.0 == FileKind::Directory => {
                format!("new directory, mode {:04o}", new.1)
            }
            (_, Some(new)) if !is_usual(new) => format!("mode {:04o}", new.1),
            (_, Some((FileKind::Directory, _))) if !is_implied => "new directory".to_owned(),
            (Some((FileKind::Directory, _)), _) if !is_implied => "deleted directory".to_owned(),
            _ => return None,
        })
    }
}

impl Diff {
    /// Whether nothing differs.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Each entry, with what a git patch cannot say of it.
    fn annotated(&self) -> impl Iterator<Item = (&DiffEntry, Option<String>)> {
        let in_patch = self.entries.iter().filter(|entry| !entry.sections.is_empty() || entry.renamed_to.is_some());
        let implied = HashSet::from_iter(in_patch.flat_map(|entry| ancestors(&entry.label)));
        self.entries.iter().map(move |entry| (entry, entry.beyond_git(&implied)))
    }

    /// The lines before the patch, which git passes over.
    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for (entry, beyond) in self.annotated() {
            let beyond = beyond.iter().map(|beyond| ("not in the patch", beyond.as_str()));
            let line = |(label, reason)| format!("# {label}: {}: {reason}", name(&entry.label));
            notes.extend(entry.flags().chain(beyond).map(line));
        }
        notes
    }

    /// The patch, as `git diff --binary` would write it, with paths relative to the mount. If the entries are in
    /// several mounts, paths are relative to the sandbox's root. Lines that start with `#` come first, for each flag
    /// and for what a patch cannot express.
    ///
    /// # Errors
    /// `EFBIG` if an entry's contents were [omitted](DiffEntry::omitted), because the patch would be incomplete.
    pub fn patch(&self) -> Result<Vec<u8>, Error> {
        let omitted =
            Vec::from_iter(self.entries.iter().filter(|entry| entry.omitted).map(|entry| quoted(&entry.path)));
        if !omitted.is_empty() {
            let advice = "too large for the `memory` limit, or not readable; raise the limit, or choose other paths";
            return Err(Error::new(Errno::EFBIG, format!("cannot make a patch of {}: {advice}", omitted.join(", "))));
        }
        let mut patch = String::from_iter(self.notes().into_iter().map(|note| note + "\n")).into_bytes();
        for section in self.entries.iter().flat_map(|entry| &entry.sections) {
            patch.extend_from_slice(section.header.as_bytes());
            patch.extend_from_slice(&section.body);
        }
        Ok(patch)
    }

    /// The patch for a person to read, with the terminal's colours or without. Control characters, invisible ones and
    /// bytes that are not UTF-8 are spelled out, so no file can hide or fake a line. Binary contents are left out.
    pub fn render(&self, color: bool) -> String {
        let mut text = String::new();
        let mut line = |tint: Option<&str>, content: &[u8]| {
            let tint = tint.filter(|_| color);
            paint(&mut text, tint, &visible(content, tint, color));
            text.push('\n');
        };
        self.notes().iter().for_each(|note| line(Some(YELLOW), note.as_bytes()));
        for section in self.entries.iter().flat_map(|entry| &entry.sections) {
            section.header.lines().for_each(|header| line(Some(BOLD), header.as_bytes()));
            if section.is_omitted {
                line(Some(YELLOW), b"# not shown: too large for the `memory` limit, or not readable");
            } else if section.is_binary {
                line(None, b"Binary files differ");
            } else {
                for content in section.body.split(|byte| *byte == b'\n').filter(|content| !content.is_empty()) {
                    let tints = [(b'-', RED), (b'+', GREEN), (b'@', CYAN)];
                    line(tints.iter().find(|tint| tint.0 == content[0]).map(|tint| tint.1), content);
                }
            }
        }
        text
    }

    /// A line for each entry and one of totals, like `git diff --stat`, with the terminal's colours or without.
    pub fn stat(&self, color: bool) -> String {
        let is_shown = |(entry, beyond): &(&DiffEntry, Option<String>)| {
            !entry.sections.is_empty() || beyond.is_some() || entry.flags().next().is_some()
        };
        let title = |entry: &DiffEntry| match &entry.source_label {
            Some(source) => format!("{} => {}", name(source), name(&entry.label)),
            None => name(&entry.label),
        };
        let rows =
            Vec::from_iter(self.annotated().filter(is_shown).map(|(entry, beyond)| (title(entry), entry, beyond)));
        let total = |entry: &DiffEntry| entry.lines_added + entry.lines_removed;
        let most = rows.iter().map(|row| total(row.1)).max().unwrap_or(0);
        let width = rows.iter().map(|row| row.0.len()).max().unwrap_or(0).min(120);
        let digits =
            most.to_string().len().max(if rows.iter().any(|row| row.1.binary || row.1.omitted) { 3 } else { 1 });
        let mut text = String::new();
        for (title, entry, beyond) in &rows {
            let amount = match entry {
                DiffEntry { binary: true, .. } => "Bin".to_owned(),
                DiffEntry { omitted: true, .. } => "?".to_owned(),
                _ => total(entry).to_string(),
            };
            _ = write!(text, " {title:width$} | {amount:>digits$}{}", if total(entry) > 0 { " " } else { "" });
            for (count, mark, tint) in [(entry.lines_added, "+", GREEN), (entry.lines_removed, "-", RED)] {
                let marks = (count * GRAPH_WIDTH).div_ceil(most.max(GRAPH_WIDTH));
                paint(&mut text, color.then_some(tint), &mark.repeat(marks as usize));
            }
            let omitted = entry.omitted.then_some("not compared");
            for remark in beyond.as_deref().into_iter().chain(omitted).chain(entry.flags().map(|flag| flag.0)) {
                paint(&mut text, color.then_some(YELLOW), &format!(" ({remark})"));
            }
            text.push('\n');
        }
        if !rows.is_empty() {
            let counted = |count: u64, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
            let added = rows.iter().map(|row| row.1.lines_added).sum();
            let removed = rows.iter().map(|row| row.1.lines_removed).sum();
            _ = write!(text, " {} changed", counted(rows.len() as u64, "file"));
            if added > 0 || removed == 0 {
                _ = write!(text, ", {}(+)", counted(added, "insertion"));
            }
            if removed > 0 || added == 0 {
                _ = write!(text, ", {}(-)", counted(removed, "deletion"));
            }
            text.push('\n');
        }
        text
    }
}
