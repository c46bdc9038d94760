//! Printing commits one after another, with their diffs and the graph.

use super::pretty::{Format, Pretty};
use super::selection::{Logged, Selection};
use super::{Graph, Step};
use crate::diff::options::Formats;
use crate::diff::{Change, Options};
use crate::prelude::*;

pub const DECLARED: &str = "-m -c --cc --diff-merges= --full-diff";

/// What a merge is compared with.
#[derive(Clone, Copy, PartialEq)]
pub enum Merges {
    Nothing,
    First,
    Each,
    Combined,
    Dense,
}

pub struct Show<'a> {
    pub pretty: Pretty<'a>,
    pub options: Options,
    pub pathspec: Pathspec,
    merges: Merges,
    graph: Option<Graph>,
    /// Whether the pathspec is one file, whose earlier names are to be found.
    follows: bool,
    first_only: bool,
    pub has_shown: bool,
    lacks_newline: bool,
    pub is_faulty: bool,
}

impl<'a> Show<'a> {
    pub fn read(
        pretty: Pretty<'a>,
        given: &Arguments,
        pathspec: &Pathspec,
        mut default: Formats,
        usual: Merges,
    ) -> Result<Show<'a>> {
        let key = given.last_of("-m -c --cc --diff-merges");
        let merges =
            match given.value("--diff-merges").filter(|_| key == Some("--diff-merges")).or(key.map(str::as_bytes)) {
                _ if given.switch("--diff-merges") == Some(false) => Merges::Nothing,
                Some(b"-m") | None if given.has("--first-parent") => Merges::First,
                None => usual,
                Some(b"off" | b"none") => Merges::Nothing,
                Some(b"1" | b"first-parent") => Merges::First,
                Some(b"-m" | b"m" | b"on" | b"separate") => Merges::Each,
                Some(b"-c" | b"c" | b"combined") => Merges::Combined,
                Some(b"--cc" | b"cc" | b"dense-combined") => Merges::Dense,
                Some(other) => return Err(unsupported!["--diff-merges=", other]),
            };
        default.patch |= matches!(key, Some("-c" | "--cc"));
        let mut options = Options::read(pretty.git, given, default)?;
        options.formats =
            if given.has("--quiet") && options.formats == default { Formats::NONE } else { options.formats };
        let follows = given.has("--follow");
        if follows && pathspec.patterns().count() != 1 {
            return Err(fatal!["--follow requires exactly one pathspec"]);
        } else if given.has("--graph") && given.has_any("--reverse --walk-reflogs --no-walk") {
            return Err(fatal!["option '--graph' cannot be used with '--reverse', '--walk-reflogs' or '--no-walk'"]);
        }
        let pathspec = if given.has("--full-diff") { Pathspec::default() } else { pathspec.clone() };
        let (graph, first_only) = (given.has("--graph").then(Graph::default), given.has("--first-parent"));
        Ok(Show {
            pretty,
            options,
            pathspec,
            merges,
            graph,
            follows,
            first_only,
            has_shown: false,
            lacks_newline: false,
            is_faulty: false,
        })
    }

    fn row(&mut self) -> String {
        self.graph.as_mut().map(Graph::next_row).unwrap_or_default()
    }

    fn padding(&mut self) -> String {
        self.graph.as_mut().map(Graph::padding).unwrap_or_default()
    }

    fn print_commit(&mut self, step: &Step, logged: Option<&Logged>, from: Option<Id>) -> Result {
        let (git, ending) = (self.pretty.git, if self.options.ends_with_nul { "\0" } else { "\n" });
        if std::mem::replace(&mut self.has_shown, true) && !self.pretty.ends_each() {
            git.out(&cat![(ending == "\n" && !self.lacks_newline).then(|| self.padding()), ending])?;
        }
        while self.graph.as_ref().is_some_and(|graph| !graph.is_at_commit() && !graph.is_finished()) {
            say!(git, self.row());
        }
        git.out(self.row().as_bytes())?;
        if !matches!(self.pretty.format, Format::Custom(..)) {
            let heading = self.pretty.heading(step, from, self.graph.is_none())?;
            git.out(&if self.pretty.format == Format::OneLine {
                cat![heading, " "]
            } else {
                cat![heading, "\n", self.row()]
            })?;
        }
        let body = self.pretty.body(step, logged)?;
        self.lacks_newline = !body.ends_with(b"\n");
        for (index, line) in body.lines_with_terminator().enumerate() {
            git.out(&cat![(index > 0).then(|| self.row()), line])?;
        }
        while self.graph.as_ref().is_some_and(|graph| !graph.is_finished()) {
            git.out(&cat![when(self.lacks_newline, "\n"), self.row(), when(!self.lacks_newline, "\n")])?;
        }
        if self.pretty.ends_each() && !self.pretty.is_empty() {
            git.out(&cat![(!self.lacks_newline).then(|| self.padding()), ending])?;
        }
        Ok(())
    }

    /// Prints what `body` does, beside the graph.
    fn beside_graph(&mut self, body: impl FnOnce(&Options) -> Result) -> Result {
        let (git, whole) = (self.pretty.git, self.options.widths.whole);
        let Some(graph) = &mut self.graph else { return body(&self.options) };
        self.options.widths.whole = whole.saturating_sub(graph.width);
        let text = git.capture(|| body(&self.options))?;
        self.options.widths.whole = whole;
        text.lines_with_terminator().try_for_each(|line| git.out(&cat![graph.padding(), line]))
    }

    fn changes(&mut self, old: Id, new: Id) -> Result<Vec<Change>> {
        let git = self.pretty.git;
        let changes = git.compare_trees(old, new, &self.pathspec)?;
        if let ([Change { status: b'A', path, .. }], true) = (&changes[..], self.follows) {
            let mut all = git.compare_trees(old, new, &Pathspec::default())?;
            all.retain(|change| change.status != b'A' || change.path == *path);
            let renaming = crate::diff::Renaming {
                finds_copies: true,
                ..self.options.renaming.unwrap_or(crate::diff::Renaming::USUAL)
            };
            if let Some(found) = renaming.apply(git, all)?.into_iter().find(|change| change.source.is_some()) {
                self.pathspec = Pathspec::exactly(found.old_path());
                return self.options.refine(git, vec![found]);
            }
        }
        self.options.refine(git, changes)
    }

    fn print_merge(&mut self, step: &Step, logged: Option<&Logged>, trees: &[Id]) -> Result<bool> {
        let (git, formats, is_dense) = (self.pretty.git, self.options.formats, self.merges == Merges::Dense);
        let combined = git.combine(trees, step.commit.tree, &self.pathspec, &self.options)?;
        let counts = Formats { patch: false, names: false, statuses: false, check: false, ..formats };
        if formats.raw {
            return Err(unsupported!["--raw for a combined diff"]);
        }
        let first = if counts == Formats::NONE { Vec::new() } else { self.changes(trees[0], step.commit.tree)? };
        self.print_commit(step, logged, None)?;
        let has_gap = formats != Formats::NONE && !self.pretty.is_empty();
        self.options.formats = counts;
        self.beside_graph(|options| {
            git.out(when(has_gap, "\n").as_bytes()).and_then(|()| git.print_changes(&first, options).map(drop))
        })?;
        self.options.formats = formats;
        self.beside_graph(|options| {
            git.out(when(formats.patch && counts != Formats::NONE && !combined.is_empty(), "\n").as_bytes())?;
            combined
                .iter()
                .filter(|_| formats.patch || formats.names || formats.statuses)
                .try_for_each(|own| git.print_combined(own, is_dense, options))
        })?;
        Ok(true)
    }

    /// Tells whether it printed the commit.
    pub fn print(&mut self, step: &Step, logged: Option<&Logged>) -> Result<bool> {
        let (git, formats, selects) = (self.pretty.git, self.options.formats, self.options.selects() || self.follows);
        let parents =
            if step.parents.len() < 2 && step.commit.parents.len() < 2 { &step.commit.parents } else { &step.parents };
        let mut bases = Vec::from_iter(parents.iter().copied().map(Some));
        match (bases.len(), self.merges) {
            _ if formats == Formats::NONE && !selects => bases.clear(),
            (0, _) => bases.push(None),
            (1, _) | (_, Merges::Each) => {}
            (_, Merges::Nothing) => bases.clear(),
            (_, Merges::First) => bases.truncate(1),
            _ => {
                return self.print_merge(
                    step,
                    logged,
                    &bases.into_iter().map(|id| git.store.tree_of(id)).collect::<Result<Vec<_>>>()?,
                );
            }
        }
        let mut is_printed = false;
        for base in &bases {
            let changes = self.changes(git.store.tree_of(*base)?, step.commit.tree)?;
            if changes.is_empty() {
                continue;
            }
            self.print_commit(step, logged, base.filter(|_| bases.len() > 1))?;
            let has_gap = formats != Formats::NONE && self.pretty.format != Format::OneLine && !self.pretty.is_empty();
            let mut is_faulty = false;
            self.beside_graph(|options| {
                git.out(when(has_gap, if formats.graph && formats.patch { "---\n" } else { "\n" }).as_bytes())?;
                git.print_changes(&changes, options).map(|printed| is_faulty = printed.is_faulty)
            })?;
            (is_printed, self.is_faulty) = (true, self.is_faulty || is_faulty);
        }
        if !is_printed && !selects {
            self.print_commit(step, logged, None)?;
        }
        Ok(is_printed || !selects)
    }

    pub fn print_all(&mut self, mut selection: Selection) -> Result {
        while let Some((step, logged)) = selection.next()? {
            if let Some(graph) = &mut self.graph {
                let mut parents = Vec::new();
                for parent in step.parents.iter().take(if self.first_only { 1 } else { usize::MAX }) {
                    parents.extend(selection.holds(*parent)?.then_some(*parent));
                }
                graph.add(
                    step.commit.id,
                    parents,
                    if !self.pretty.shows_sides {
                        b'*'
                    } else if step.is_left {
                        b'<'
                    } else {
                        b'>'
                    },
                );
            }
            selection.left -= usize::from(self.print(&step, logged.as_ref())?);
        }
        Ok(())
    }
}
