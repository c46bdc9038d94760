//! Finding the files that the index does not have.

use super::rules::List;
use super::{Index, Pathspec};
use crate::prelude::*;

pub struct Search<'a> {
    pub git: &'a Git<'a>,
    pub index: &'a Index,
    pub pathspec: &'a Pathspec,
    /// Whether a directory with nothing tracked stands for all that it holds.
    pub folds: bool,
    /// For `clean`: an empty directory counts, and one that holds both sorts is not folded.
    pub is_for_removal: bool,
    pub shows_empty: bool,
    pub wants_ignored: bool,
    pub reads_ignore_files: bool,
    /// More patterns to ignore.
    pub excluded: &'a [&'a [u8]],
}

/// Each list is sorted. A directory ends in a slash.
#[derive(Default)]
pub struct Found {
    pub untracked: Vec<Vec<u8>>,
    pub ignored: Vec<Vec<u8>>,
}

impl<'a> Search<'a> {
    /// For every file that is not ignored.
    pub fn new(git: &'a Git<'a>, index: &'a Index, pathspec: &'a Pathspec) -> Search<'a> {
        Search {
            git,
            index,
            pathspec,
            folds: false,
            is_for_removal: false,
            shows_empty: false,
            wants_ignored: false,
            reads_ignore_files: true,
            excluded: &[],
        }
    }

    pub fn run(&self) -> Result<Found> {
        let mut found = Found::default();
        self.visit(b"", false, &List::of_patterns(self.excluded)?, &mut found, &mut Charge::noted(0))?;
        found.untracked.sort();
        found.ignored.sort();
        Ok(found)
    }

    fn is_ignored(&self, path: &[u8], is_directory: bool, own: &List) -> Result<bool> {
        match own.matching(path, is_directory, gix_glob::pattern::Case::Sensitive).next() {
            Some(rule) => Ok(rule.ignores()),
            None => Ok(self.reads_ignore_files
                && self.git.ignore_rule(path, is_directory, |_, rule| rule.ignores())? == Some(true)),
        }
    }

    fn visit(
        &self,
        directory: &[u8],
        is_inside_ignored: bool,
        own: &List,
        found: &mut Found,
        charge: &mut Charge,
    ) -> Result {
        let git = self.git;
        git.process.check_stack()?;
        let entries = match git.process.read_dir(if directory.is_empty() { b"." } else { directory }) {
            Err(errno) if errno != Errno::Stopped => {
                tell!(git, "warning: could not open directory '", directory, "': ", errno);
                return Ok(());
            }
            entries => entries?,
        };
        let mut path = directory.to_vec();
        for entry in entries.iter().filter(|entry| entry.name != b".git") {
            path.truncate(directory.len());
            path.extend(&entry.name);
            let is_directory = entry.kind == FileKind::Directory;
            let is_tracked = self.index.slot(&path).is_some()
                && (!is_directory
                    || [0, 2, 3].iter().any(|stage| self.index.stage(&path, *stage).mode == Item::SUBMODULE));
            path.extend(is_directory.then_some(b'/'));
            if is_tracked
                || !matches!(entry.kind, FileKind::File | FileKind::Symlink | FileKind::Directory)
                || is_directory && !self.pathspec.may_hold(&path)
            {
                continue;
            }
            let is_ignored =
                is_inside_ignored || self.is_ignored(&path[..directory.len() + entry.name.len()], is_directory, own)?;
            if is_ignored && !self.wants_ignored {
                continue;
            } else if is_directory && self.index.below(&path).next().is_some() {
                self.visit(&path, is_ignored, own, found, charge)?;
                continue;
            }
            let mut is_listed_as_ignored = is_ignored;
            if is_directory && git.process.lstat(&cat![path, ".git"]).is_err() {
                let before = [found.untracked.len(), found.ignored.len()];
                self.visit(&path, is_ignored, own, found, charge)?;
                let [has_untracked, has_ignored] = [found.untracked.len() > before[0], found.ignored.len() > before[1]];
                let is_wanted = has_untracked || has_ignored || self.shows_empty;
                if !self.folds
                    || !is_wanted
                    || self.is_for_removal && has_untracked && has_ignored
                    || !self.pathspec.matches(git, &path)
                {
                    continue;
                }
                is_listed_as_ignored |= has_ignored && !has_untracked;
                found.untracked.truncate(before[0]);
                found.ignored.truncate(if is_listed_as_ignored { before[1] } else { usize::MAX });
            } else if !self.pathspec.matches(git, &path) {
                continue;
            }
            charge.grow(path.len() + 64)?;
            if is_listed_as_ignored { &mut found.ignored } else { &mut found.untracked }.push(path.clone());
        }
        Ok(())
    }
}
