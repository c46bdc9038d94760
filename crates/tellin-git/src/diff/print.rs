//! A list of changes, in each format that was asked for.

use super::options::Formats;
use super::{Change, Options};
use crate::prelude::*;

#[derive(Default)]
pub struct Printed {
    /// Whether there is a change that the options do not ignore.
    pub differs: bool,
    /// Whether `--check` has found something.
    pub is_faulty: bool,
}

impl Git<'_> {
    fn print_names(&self, change: &Change, options: &Options) -> Result {
        let (Formats { raw, names, .. }, is_raw) = (options.formats, options.ends_with_nul);
        if raw {
            let name = |item: Item| self.abbreviated(if self.is_on_disk(item.id) { NULL } else { item.id }, options);
            self.out(&cat![
                ":",
                change.old.octal(),
                " ",
                change.new.octal(),
                " ",
                name(change.old)?,
                " ",
                name(change.new)?,
                " "
            ])?;
        }
        if !names {
            let separator = if is_raw { "\0" } else { "\t" };
            let source = change.source.as_ref().filter(|_| change.status != b'M').map(|(path, score)| {
                let path = options.shown(path);
                cat![format!("{score:03}"), separator, if is_raw { path.to_vec() } else { self.quote(path) }]
            });
            self.out(&cat![char::from(change.status), source, separator])?;
        }
        self.out_path(
            options.shown(if names || change.status != b'M' { &change.path } else { change.old_path() }),
            is_raw,
        )
    }

    pub fn print_summary(&self, change: &Change, options: &Options) -> Result {
        let (Change { old, new, .. }, name) = (change, self.display_name(change, options));
        match (change.status, &change.source) {
            (b'A', _) => say!(self, " create mode ", new.octal(), " ", name),
            (b'D', _) => say!(self, " delete mode ", old.octal(), " ", name),
            (status @ (b'C' | b'R'), Some((_, score))) => {
                say!(self, if status == b'C' { " copy " } else { " rename " }, name, " (", score, "%)")
            }
            _ => {}
        }
        if old.exists() && new.exists() && old.mode != new.mode {
            say!(
                self,
                " mode change ",
                old.octal(),
                " => ",
                new.octal(),
                change.source.is_none().then(|| cat![" ", name])
            );
        }
        Ok(())
    }

    /// `changes` have been refined.
    pub fn print_changes(&self, changes: &[Change], options: &Options) -> Result<Printed> {
        let (formats, mut printed) = (options.formats, Printed { differs: !changes.is_empty(), is_faulty: false });
        let (is_listed, is_counted) =
            (formats.raw || formats.names || formats.statuses, formats.numbers || formats.graph || formats.totals);
        for change in changes {
            is_listed.then(|| self.print_names(change, options)).transpose()?;
            printed.is_faulty |= formats.check && change.status != b'U' && self.check_change(change, options)?;
        }
        let mut rows = Vec::new();
        let is_lenient = options.method.equality.ignore_trailing_space || options.ignores_blank_lines;
        for change in changes.iter().filter(|_| is_counted || is_lenient) {
            let Some(row) = self.row(change, options)? else { continue };
            if formats.numbers {
                self.out(&if row.is_binary { cat!["-\t-\t"] } else { cat![row.counts[1], "\t", row.counts[0], "\t"] })?;
                let source = change.source.as_ref().map(|source| cat!["\0", options.shown(&source.0), "\0"]);
                self.out(&if options.ends_with_nul {
                    cat![source, options.shown(&change.path), "\0"]
                } else {
                    cat![row.name, "\n"]
                })?;
            }
            rows.push(row);
        }
        printed.differs &= !is_lenient || !rows.is_empty();
        (formats.graph && !rows.is_empty()).then(|| self.print_graph(&rows, options.widths)).transpose()?;
        (formats.totals && !rows.is_empty()).then(|| self.print_totals(&rows)).transpose()?;
        let summary = self.capture(|| {
            changes.iter().filter(|_| formats.summary).try_for_each(|change| self.print_summary(change, options))
        })?;
        self.out(&summary)?;
        if formats.patch && !changes.is_empty() {
            self.out(
                when(is_listed || is_counted || !summary.is_empty(), if options.ends_with_nul { "\0" } else { "\n" })
                    .as_bytes(),
            )?;
            changes.iter().try_for_each(|change| self.print_patch(change, options).map(drop))?;
        }
        Ok(printed)
    }

    /// The patch that makes these changes, binary ones included, whatever the configuration says.
    pub fn plain_patch(&self, changes: &[Change]) -> Result<Buffer> {
        let mut options = Options::plain(self, &Arguments::default(), Formats::PATCH)?;
        options.shows_binary = true;
        self.capture(|| self.print_changes(changes, &options).map(drop))
    }

    /// What a commit, a merge or a pull prints of its result.
    pub fn print_overview(&self, old: Id, new: Id, formats: Formats) -> Result {
        let mut options = Options::usual(self, formats)?;
        options.renaming = Some(super::Renaming::USUAL);
        self.print_changes(&options.refine(self, self.compare_trees(old, new, &Pathspec::default())?)?, &options)
            .map(drop)
    }
}
