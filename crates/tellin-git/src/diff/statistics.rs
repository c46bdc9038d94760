//! `--stat` and its kin.

use super::{Change, Comparison, Options};
use crate::pieces::{padded, width};
use crate::prelude::*;

#[derive(Clone, Copy)]
pub struct Widths {
    pub whole: usize,
    pub name: usize,
    pub rows: usize,
}

impl Widths {
    pub(super) fn read(git: &Git, given: &Arguments) -> Result<Widths> {
        let parts = given.value("--stat").into_iter().flat_map(|value| value.split_str(","));
        let parts = parts
            .map(|part| number(part).ok_or_else(|| usage("invalid --stat value")))
            .collect::<Result<Vec<usize>>>()?;
        let field =
            |key, place: usize| given.number(key).map(|own| own.or(parts.get(place).copied()).filter(|size| *size > 0));
        let whole = field("--stat-width", 0)?.or(git.variable("COLUMNS").and_then(number)).unwrap_or(80).min(1 << 16);
        Ok(Widths {
            whole,
            name: field("--stat-name-width", 1)?.unwrap_or(usize::MAX),
            rows: field("--stat-count", 2)?.unwrap_or(usize::MAX),
        })
    }
}

pub struct Row {
    pub name: Vec<u8>,
    /// Of lines that went and came, or for a binary file of its bytes before and after.
    pub counts: [usize; 2],
    pub is_binary: bool,
    pub is_unmerged: bool,
}

/// Two paths, with what they share outside braces.
pub fn renamed(git: &Git, old: &[u8], new: &[u8]) -> Vec<u8> {
    if git.quote(old) != old || git.quote(new) != new {
        return cat![git.quote(old), " => ", git.quote(new)];
    }
    let shared = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let start = old[..shared].rfind_byte(b'/').map_or(0, |slash| slash + 1);
    // The two parts may share a slash.
    let from = start.saturating_sub(1);
    let shared = old[from..].iter().rev().zip(new[from..].iter().rev()).take_while(|(old, new)| old == new).count();
    let end = old[old.len() - shared..].find_byte(b'/').map_or(0, |slash| shared - slash);
    let [before, after] = [old, new].map(|path| path.get(start..path.len() - end).unwrap_or_default());
    cat![
        &old[..start],
        when(start + end > 0, "{"),
        before,
        " => ",
        after,
        when(start + end > 0, "}"),
        &old[old.len() - end..]
    ]
}

impl Git<'_> {
    pub(super) fn display_name(&self, change: &Change, options: &Options) -> Vec<u8> {
        let [old, new] = [change.old_path(), &change.path].map(|path| options.shown(path));
        if old == new { self.quote(new) } else { renamed(self, old, new) }
    }

    /// `None` if all its differences are to be ignored.
    pub(super) fn row(&self, change: &Change, options: &Options) -> Result<Option<Row>> {
        let mut row = Row {
            name: self.display_name(change, options),
            counts: [0, 0],
            is_binary: false,
            is_unmerged: change.status == b'U',
        };
        if row.is_unmerged {
            return Ok(Some(row));
        }
        let contents = [self.content(change.old)?, self.content(change.new)?];
        row.is_binary = self.is_binary_change(change, &contents)?;
        if row.is_binary && change.old.id != change.new.id {
            row.counts = contents.each_ref().map(|content| content.len());
        } else if change.old.id != change.new.id {
            let comparison = Comparison::new(self, [&contents[0], &contents[1]], options.method)?;
            row.counts = comparison
                .hunks(self, options)?
                .iter()
                .map(|hunk| hunk.counts())
                .fold([0, 0], |sum, own| [sum[0] + own[0], sum[1] + own[1]]);
        }
        let is_ignored = row.counts == [0, 0]
            && !row.is_binary
            && change.status == b'M'
            && change.old.mode == change.new.mode
            && change.source.is_none();
        Ok((!is_ignored).then_some(row))
    }

    pub fn print_totals(&self, rows: &[Row]) -> Result {
        let [removed, added] =
            [0, 1].map(|side| rows.iter().filter(|row| !row.is_binary).map(|row| row.counts[side]).sum::<usize>());
        let files = rows.iter().filter(|row| !row.is_unmerged).count();
        let part = |count: usize, other: usize, noun: &str, sign: &str| {
            (files > 0 && (count > 0 || other == 0)).then(|| cat![", ", count, noun, plural(count), sign])
        };
        say!(
            self,
            " ",
            files,
            " file",
            plural(files),
            " changed",
            part(added, removed, " insertion", "(+)"),
            part(removed, added, " deletion", "(-)")
        );
        Ok(())
    }

    pub(super) fn print_graph(&self, rows: &[Row], widths: Widths) -> Result {
        let (shown, digits) = (&rows[..rows.len().min(widths.rows)], |number: usize| number.to_string().len());
        let most =
            shown.iter().filter(|row| !row.is_binary).map(|row| row.counts[0] + row.counts[1]).max().unwrap_or(0);
        let notes = shown.iter().map(|row| {
            if row.is_binary {
                14 + digits(row.counts[0]) + digits(row.counts[1])
            } else {
                8 * usize::from(row.is_unmerged)
            }
        });
        let number_width = digits(most).max(3 * usize::from(shown.iter().any(|row| row.is_binary)));
        let whole = widths.whole.max(22 + number_width);
        let (room, mut graph_width) = (whole - number_width - 6, most.max(notes.max().unwrap_or(0).saturating_sub(4)));
        let mut name_width = shown.iter().map(|row| width(&row.name)).max().unwrap_or(0).min(widths.name);
        if name_width + graph_width > room {
            let share = (whole * 3 / 8).saturating_sub(number_width + 6);
            graph_width = if graph_width > share { share.max(6) } else { graph_width };
            (name_width, graph_width) = if name_width > room - graph_width {
                (room - graph_width, graph_width)
            } else {
                (name_width, room - name_width)
            };
        }
        let scaled = |count: usize| if count == 0 { 0 } else { 1 + count * (graph_width - 1) / most };
        for row in shown {
            let (mut name, [mut removed, mut added]) = (row.name.clone(), row.counts);
            if width(&name) > name_width {
                let mut rest = &name[..];
                while width(rest) > name_width.saturating_sub(3) {
                    rest = &rest[tellin_text::characters::first_length(rest, true)..];
                }
                name = cat!["...", &rest[rest.find_byte(b'/').unwrap_or(0)..]];
            }
            let (total, start) = (removed + added, cat![" ", padded(&name, name_width), " | "]);
            if row.is_binary || row.is_unmerged {
                let sizes = (total > 0).then(|| cat![" ", removed, " -> ", added, " bytes"]);
                say!(self, start, format!("{:>number_width$}", if row.is_binary { "Bin" } else { "Unmerged" }), sizes);
                continue;
            } else if graph_width <= most {
                let length = scaled(total).max(2 * usize::from(added > 0 && removed > 0));
                (removed, added) = if added < removed {
                    (length - scaled(added), scaled(added))
                } else {
                    (scaled(removed), length - scaled(removed))
                };
            }
            say!(
                self,
                start,
                format!("{total:number_width$}"),
                when(total > 0, " "),
                "+".repeat(added),
                "-".repeat(removed)
            );
        }
        self.out(when(shown.len() < rows.len(), " ...\n").as_bytes())?;
        self.print_totals(rows)
    }
}
