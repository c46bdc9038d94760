//! The combined diff of a merge against all its parents.

use super::hunks::is_function;
use super::{Change, Comparison, Options};
use crate::prelude::*;
use crate::worktree::is_binary;

/// One path that differs from every parent.
pub struct Combined {
    pub path: Vec<u8>,
    pub parents: Vec<Item>,
    pub result: Item,
    /// Its result is the work tree's.
    pub is_on_disk: bool,
}

/// A line of the result, or the place after its last. Sets of parents are bits.
#[derive(Clone, Default)]
struct Row<'a> {
    text: &'a [u8],
    added: u64,
    /// The lines before it that parents had.
    lost: Vec<(&'a [u8], u64)>,
    is_shown: bool,
    /// It is context, and what was lost before it belongs to a hunk that is not shown.
    hides_lost: bool,
}

/// Merges a parent's lost lines into those of the others, sharing as many as it can.
fn coalesce<'a>(git: &Git, known: &[(&'a [u8], u64)], new: &[&'a [u8]], parent: u64) -> Result<Vec<(&'a [u8], u64)>> {
    let width = new.len() + 1;
    let _charge = Charge::new(4 * width * (known.len() + 1))?;
    let mut longest = vec![0u32; width * (known.len() + 1)];
    for (row, line) in known.iter().enumerate() {
        git.tick(width / 8)?;
        for (column, other) in new.iter().enumerate() {
            let at = (row + 1) * width + column + 1;
            longest[at] =
                if line.0 == *other { longest[at - width - 1] + 1 } else { longest[at - 1].max(longest[at - width]) };
        }
    }
    let (mut row, mut column, mut merged) = (known.len(), new.len(), Vec::new());
    while row + column > 0 {
        let is_shared = row > 0 && column > 0 && known[row - 1].0 == new[column - 1];
        let is_new = !is_shared
            && column > 0
            && (row == 0 || longest[row * width + column - 1] >= longest[(row - 1) * width + column]);
        (row, column) = (row - usize::from(!is_new), column - usize::from(is_shared || is_new));
        merged.push(if is_new {
            (new[column], parent)
        } else {
            (known[row].0, known[row].1 | if is_shared { parent } else { 0 })
        });
    }
    merged.reverse();
    Ok(merged)
}

/// Where a hunk that seems to end at `end` does, since a last row that only has losses gives a line of context.
fn tail(rows: &[Row], start: usize, end: usize) -> usize {
    end - usize::from(start < end && rows[end - 1].added == 0)
}

/// Leaves out the hunks in which the result only takes one side.
fn drop_plain_choices(rows: &mut [Row], all: u64, context: usize) {
    let mut end = 0;
    while let Some(start) = (end..rows.len()).find(|row| rows[*row].is_shown) {
        end = start + 1;
        while let Some(next) =
            (end..rows.len().min((tail(rows, start, end) + context).max(end + 1))).rfind(|row| rows[*row].is_shown)
        {
            end = next + 1;
        }
        let sets = rows[start..end]
            .iter()
            .flat_map(|row| row.lost.iter().map(|lost| lost.1).chain([row.added]))
            .filter(|set| *set != 0);
        if matches!(Vec::from_iter(BTreeSet::from_iter(sets))[..], [only] if only != all) {
            rows[start..end].iter_mut().for_each(|row| row.is_shown = false);
        }
    }
}

fn give_context(rows: &mut [Row], context: usize) {
    let find =
        |rows: &[Row], from: usize, is_shown: bool| (from..rows.len()).find(|row| rows[*row].is_shown == is_shown);
    let mut next = find(rows, 0, true);
    while let Some(mut start) = next {
        for row in &mut rows[start.saturating_sub(context)..start] {
            (row.hides_lost, row.is_shown) = (row.hides_lost || !row.is_shown, true);
        }
        loop {
            let Some(gap) = find(rows, start, false) else { return };
            next = find(rows, gap, true);
            let (end, following) = (tail(rows, start, gap), next.unwrap_or(rows.len()));
            rows[end..following.min(end + context)].iter_mut().for_each(|row| row.is_shown = true);
            match next {
                Some(near) if near < end + context => start = near,
                _ => break,
            }
        }
    }
}

impl Git<'_> {
    pub fn combine(&self, parents: &[Id], tree: Id, pathspec: &Pathspec, options: &Options) -> Result<Vec<Combined>> {
        let lists = parents
            .iter()
            .map(|parent| options.refine(self, self.compare_trees(*parent, tree, pathspec)?))
            .collect::<Result<Vec<_>>>()?;
        let lists = Vec::from_iter(
            lists.iter().map(|list| BTreeMap::from_iter(list.iter().map(|change| (&change.path, change)))),
        );
        let combined = lists[0].values().filter_map(|Change { path, new, .. }| {
            let parents = lists.iter().map(|list| Some(list.get(path)?.old)).collect::<Option<_>>()?;
            Some(Combined { path: path.clone(), parents, result: *new, is_on_disk: false })
        });
        let mut combined = Vec::from_iter(combined);
        options.order(self, &mut combined, |file| &file.path)?;
        Ok(combined)
    }

    fn print_rows(&self, rows: &[Row], parents: usize) -> Result {
        let marks = |set: u64, mark: char| {
            String::from_iter((0..parents).map(|parent| if set >> parent & 1 == 1 { mark } else { ' ' }))
        };
        let (last, fence, mut at, mut numbers) = (rows.len() - 1, "@".repeat(parents + 1), 0, vec![1; parents]);
        let mut heading = &b""[..];
        for run in rows.chunk_by(|one, other| one.is_shown == other.is_shown) {
            let (own, mut ranges) = (&run[..run.len().min(last - at)], Vec::new());
            for (parent, number) in numbers.iter_mut().enumerate() {
                let lost = run.iter().flat_map(|row| &row.lost).filter(|lost| lost.1 >> parent & 1 == 1).count();
                let count = lost + own.iter().filter(|row| row.added >> parent & 1 == 0).count();
                ranges.extend(cat![" -", *number, ",", count]);
                *number += count;
            }
            if run[0].is_shown {
                let end = heading[..heading.len().min(40)].trim_ascii_end().len().saturating_sub(1);
                say!(
                    self,
                    fence,
                    ranges,
                    " +",
                    at + 1,
                    ",",
                    own.len(),
                    " ",
                    fence,
                    when(end > 0, " "),
                    &heading[..end]
                );
                for (index, row) in run.iter().enumerate() {
                    row.lost
                        .iter()
                        .filter(|_| !row.hides_lost)
                        .try_for_each(|lost| self.out(&cat![marks(lost.1, '-'), lost.0, "\n"]))?;
                    (index < own.len()).then(|| self.out(&cat![marks(row.added, '+'), row.text, "\n"])).transpose()?;
                }
            }
            heading = run.iter().map(|row| row.text).rfind(|text| is_function(text)).unwrap_or_default();
            at += run.len();
        }
        Ok(())
    }

    /// With `is_dense`, only the hunks that are more than a choice among the parents.
    pub fn print_combined(&self, combined: &Combined, is_dense: bool, options: &Options) -> Result {
        let Combined { path, parents, result, is_on_disk } = combined;
        if parents.len() > 32 {
            return Err(unsupported!["a combined diff of more than 32 parents"]);
        } else if options.formats.names || options.formats.statuses {
            let letters = parents.iter().map(|parent| Change::new(b"", *parent, *result).status);
            self.out(&cat![options.formats.statuses.then(|| cat![Vec::from_iter(letters), "\t"])])?;
            return self.out_path(path, options.ends_with_nul);
        }
        let (text, others) =
            (self.content(*result)?, parents.iter().map(|parent| self.content(*parent)).collect::<Result<Vec<_>>>()?);
        let is_binary = !options.is_text && others.iter().chain([&text]).any(|content| is_binary(content));
        fn bare(line: &[u8]) -> &[u8] {
            line.strip_suffix(b"\n").unwrap_or(line)
        }
        let _charge = Charge::new(size_of::<Row>() * (text.lines().count() + 1))?;
        let mut rows = Vec::from_iter(
            text.lines_with_terminator().map(bare).chain([&b""[..]]).map(|text| Row { text, ..Row::default() }),
        );
        for (parent, other) in others.iter().enumerate().filter(|_| !is_binary && result.exists()) {
            let comparison = Comparison::new(self, [other, &text], options.method)?;
            for [old, new] in comparison.changes.iter().map(|change| change.lines.clone()) {
                let lost = Vec::from_iter(old.map(|line| bare(comparison.texts[0].get(line))));
                rows[new.start].lost = coalesce(self, &rows[new.start].lost, &lost, 1 << parent)?;
                rows[new].iter_mut().for_each(|row| row.added |= 1 << parent);
            }
        }
        rows.iter_mut().for_each(|row| row.is_shown = row.added != 0 || !row.lost.is_empty());
        is_dense.then(|| drop_plain_choices(&mut rows, (1 << parents.len()) - 1, options.context));
        give_context(&mut rows, options.context);
        let changes_mode = parents.iter().any(|parent| parent.mode != result.mode);
        if !(changes_mode || is_binary || *is_on_disk || rows.iter().any(|row| row.is_shown)) {
            return Ok(());
        }
        let names = parents.iter().map(|parent| self.abbreviated(parent.id, options)).collect::<Result<Vec<_>>>()?;
        say!(self, if is_dense { "diff --cc " } else { "diff --combined " }, self.quote(path));
        say!(
            self,
            "index ",
            names.join(","),
            "..",
            self.abbreviated(if *is_on_disk { NULL } else { result.id }, options)?
        );
        let (is_new, modes) = (
            parents.iter().all(|parent| !parent.exists()),
            Vec::from_iter(parents.iter().map(|parent| parent.octal())).join(","),
        );
        match changes_mode {
            true if is_new => say!(self, "new file mode ", result.octal()),
            true if !result.exists() => say!(self, "deleted file mode ", modes),
            true => say!(self, "mode ", modes, "..", result.octal()),
            false => {}
        }
        if is_binary {
            return self.out(b"Binary files differ\n");
        }
        let label = |side: usize, is_absent: bool| {
            if is_absent { cat!["/dev/null"] } else { self.quote(&cat![options.prefixes[side], path]) }
        };
        say!(self, "--- ", label(0, is_new), "\n+++ ", label(1, !result.exists()));
        self.print_rows(&rows, parents.len())
    }
}
