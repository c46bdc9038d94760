//! Applying patches: all of them, or none.

use std::ops::Range;

use super::reading::{Hunk, Patch};
use crate::merge::lines;
use crate::prelude::*;
use crate::store::{apply_delta, hash, inflate};
use crate::worktree::{Entry, Slot, is_safe};

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    WorkTree,
    Index,
    Both,
}

pub struct Application<'a> {
    git: &'a Git<'a>,
    pub index: Index,
    place: Place,
    /// Falls back on a merge with the blob that the patch was made from.
    pub merges: bool,
    /// Applies the hunks that fit, and writes the others to `.rej` files.
    pub rejects: bool,
    pub ignores_spacing: bool,
    /// Trusts no context to mean the start or the end of the file.
    pub has_no_context: bool,
    /// The fewest lines of context that must match at each end.
    pub least_context: usize,
    pub is_verbose: bool,
    results: BTreeMap<Vec<u8>, Option<(u32, Rc<Buffer>)>>,
    conflicts: BTreeMap<Vec<u8>, [Item; 3]>,
    rejected: BTreeMap<Vec<u8>, Vec<u8>>,
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_indented = line.first().is_some_and(|first| b" \t".contains(first));
    is_indented
        .then_some(&b""[..])
        .into_iter()
        .chain(line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()))
}

/// The places of a span by their distance from `start`, the later of two first.
fn outward(span: Range<usize>, start: usize) -> impl Iterator<Item = usize> {
    let middle = start.min(span.end.saturating_sub(1)).max(span.start);
    let pair = move |distance| [Some(middle + distance), middle.checked_sub(distance).filter(|_| distance > 0)];
    (0..span.len()).flat_map(pair).flatten().filter(move |at| span.contains(at))
}

impl<'a> Application<'a> {
    pub fn new(git: &'a Git<'a>, index: Index, place: Place) -> Application<'a> {
        let (results, conflicts, rejected) = Default::default();
        Application {
            git,
            index,
            place,
            merges: false,
            rejects: false,
            ignores_spacing: false,
            has_no_context: false,
            least_context: usize::MAX,
            is_verbose: false,
            results,
            conflicts,
            rejected,
        }
    }

    /// Each line has a mark that says whether a hunk has touched it. Tells whether the hunk fitted.
    fn apply_hunk<'t>(&self, image: &mut Vec<(&'t [u8], bool)>, hunk: &Hunk<'t>) -> Result<bool> {
        let (mut lines, mut start) = (&hunk.lines[..], hunk.starts[1].saturating_sub(1));
        let context = |lines: &[(u8, &[u8])]| {
            [
                lines.iter().take_while(|line| line.0 == b' ').count(),
                lines.iter().rev().take_while(|line| line.0 == b' ').count(),
            ]
        };
        let mut anchors = [
            hunk.starts[0] == 0 || hunk.starts[0] == 1 && !self.has_no_context,
            context(lines)[1] == 0 && !self.has_no_context,
        ];
        loop {
            let old = Vec::from_iter(lines.iter().filter(|line| line.0 != b'+').map(|line| line.1));
            let is_same = |(own, wanted): (&(&[u8], bool), &&[u8])| {
                !own.1 && (own.0 == *wanted || self.ignores_spacing && words(own.0).eq(words(wanted)))
            };
            let span = image
                .len()
                .checked_sub(old.len())
                .map_or(0..0, |last| (if anchors[1] { last } else { 0 })..if anchors[0] { 1 } else { last + 1 });
            for at in outward(span, start) {
                let matched = image[at..].iter().zip(&old).take_while(|pair| is_same(*pair)).count();
                self.git.tick(1 + matched / 8)?;
                if matched == old.len() {
                    let mut own = image[at..at + matched].iter();
                    let new = Vec::from_iter(lines.iter().filter_map(|&(mark, text)| {
                        if mark == b'+' {
                            Some((text, true))
                        } else {
                            own.next().filter(|_| mark == b' ').map(|own| (own.0, true))
                        }
                    }));
                    image.splice(at..at + matched, new);
                    return Ok(true);
                }
            }
            match context(lines) {
                [before, after] if before.max(after) <= self.least_context || before == lines.len() => {
                    return Ok(false);
                }
                _ if anchors != [false; 2] => anchors = [false; 2],
                [before, after] => {
                    (lines, start) = (
                        &lines[usize::from(before >= after)..lines.len() - usize::from(after >= before)],
                        start + usize::from(before >= after),
                    )
                }
            }
        }
    }

    /// The new content, and the hunks that did not fit.
    fn patched<'p>(&self, patch: &'p Patch, old: &[u8]) -> Result<(Buffer, Vec<&'p Hunk<'p>>)> {
        let process = self.git.process;
        if let Some([_, block]) = &patch.blocks {
            let (bytes, is_delta) = block
                .as_ref()
                .ok_or_else(|| failed!["cannot apply binary patch to '", patch.path(), "' without full index line"])?;
            let data = inflate(process, bytes, usize::MAX)?;
            let new = if *is_delta {
                data.map(|delta| apply_delta(process, old, &delta)).transpose()?.flatten()
            } else {
                data
            };
            let is_stated = |side: usize, bytes: &[u8]| {
                patch.paths[side].is_none() || parse_id(patch.ids[side]) == Some(hash(Kind::Blob, bytes))
            };
            let new = new.filter(|new| is_stated(0, old) && is_stated(1, new));
            return new
                .map(|new| (new, Vec::new()))
                .ok_or_else(|| failed!["binary patch does not apply to '", patch.path(), "'"]);
        }
        let _charge = Charge::new(32 * old.lines().count())?;
        let (mut image, mut failures, mut new) =
            (Vec::from_iter(old.lines_with_terminator().map(|line| (line, false))), Vec::new(), Buffer::new());
        for hunk in &patch.hunks {
            failures.extend((!self.apply_hunk(&mut image, hunk)?).then_some(hunk));
        }
        image.iter().try_for_each(|line| new.extend(line.0))?;
        Ok((new, failures))
    }

    /// The mode and content that a path has by now.
    fn load(&self, path: &[u8]) -> Result<Option<(u32, Rc<Buffer>)>> {
        let (git, entry) = (self.git, self.index.entry(path));
        let item = match (self.results.get(path), self.place, entry) {
            (Some(result), ..) => return Ok(result.clone()),
            (_, Place::WorkTree, _) => git.current(path, &entry.unwrap_or(Entry::new(Item::NONE)))?,
            (_, Place::Both, Some(entry)) if ![entry.item, Item::NONE].contains(&git.current(path, &entry)?) => {
                return Err(failed![path, ": does not match index"]);
            }
            _ => entry.map_or(Item::NONE, |entry| entry.item),
        };
        item.exists().then(|| git.content(item).map(|content| (item.mode, content))).transpose()
    }

    /// The patch applied to the blob that it was made from, and merged with what the file is now.
    fn merged(&mut self, patch: &Patch, mode: u32, ours: &[u8]) -> Result<Option<Buffer>> {
        let git = self.git;
        let Some(base) =
            git.resolve_as(patch.ids[0], Kind::Blob)?.filter(|_| patch.blocks.is_none() && patch.paths[1].is_some())
        else {
            tell!(
                git,
                "error: repository lacks the necessary blob to perform 3-way merge.\nFalling back to direct application..."
            );
            return Ok(None);
        };
        let text = git.store.read_as(base, Kind::Blob)?;
        let (theirs, failures) = self.patched(patch, &text)?;
        if !failures.is_empty() {
            return Ok(None);
        }
        let (merged, is_clean) =
            lines::merge(git, [&text, ours, &theirs], [b"base", b"ours", b"theirs"], lines::Settings::usual(git)?)?;
        tell!(git, "Applied patch to '", patch.path(), if is_clean { "' cleanly." } else { "' with conflicts." });
        if !is_clean {
            self.conflicts.insert(
                patch.path().to_vec(),
                [base, git.store.write(Kind::Blob, ours)?, git.store.write(Kind::Blob, &theirs)?]
                    .map(|id| Item { mode, id }),
            );
        }
        Ok(Some(merged))
    }

    fn prepare_one(&mut self, patch: &Patch, leaving: &[&[u8]]) -> Result {
        let (git, [source, target]) = (self.git, &patch.paths);
        if let Some(path) = patch.paths.iter().flatten().find(|path| !is_safe(path, patch.modes[1])) {
            return Err(fatal!["invalid path '", path, "'"]);
        }
        let missing =
            if self.place == Place::WorkTree { "No such file or directory" } else { "does not exist in index" };
        let old =
            source.as_ref().map(|path| self.load(path)?.ok_or_else(|| failed![path, ": ", missing])).transpose()?;
        if let Some(path) =
            target.as_ref().filter(|path| source.as_ref() != Some(path) && !leaving.contains(&&path[..]))
        {
            let is_link = |above: &[u8]| {
                self.results
                    .get(above)
                    .map_or(git.process.lstat(above).is_ok_and(|found| found.is_symlink()), |result| result.is_some())
            };
            let is_on_disk = self.place != Place::Index
                && !self.results.contains_key(path)
                && git.examine(path)?.is_some_and(|found| !found.is_directory());
            if self.load(path)?.is_some() || is_on_disk {
                return Err(failed![
                    path,
                    ": already exists in ",
                    if self.place != Place::WorkTree && self.index.slot(path).is_some() {
                        "index"
                    } else {
                        "working directory"
                    }
                ]);
            } else if ancestors(path).any(|above| !leaving.contains(&above) && is_link(above)) {
                return Err(failed!["affected file '", path, "' is beyond a symbolic link"]);
            }
        }
        let (mode, content) = old.unwrap_or((Item::FILE, Rc::default()));
        let mode = if patch.modes[1] != 0 && patch.modes[0] != patch.modes[1] {
            Item::new(patch.modes[1], NULL).mode
        } else {
            mode
        };
        if mode == Item::SUBMODULE {
            return Err(unsupported!["a patch to a submodule"]);
        }
        let merged = (self.merges && source.is_some() && !patch.hunks.is_empty())
            .then(|| self.merged(patch, mode, &content))
            .transpose()?
            .flatten();
        let (new, failures) =
            merged.map_or_else(|| self.patched(patch, &content), |merged| Ok((merged, Vec::new())))?;
        let path = source.as_deref().unwrap_or(patch.path());
        failures
            .iter()
            .take(if self.rejects { usize::MAX } else { 1 })
            .for_each(|hunk| tell!(git, "error: patch failed: ", path, ":", hunk.starts[0]));
        if !failures.is_empty() && !self.rejects {
            return Err(failed![path, ": patch does not apply"]);
        } else if !failures.is_empty() {
            let hunks = Vec::from_iter(failures.iter().flat_map(|hunk| hunk.text.iter().copied()));
            self.rejected.insert(
                cat![patch.path(), ".rej"],
                cat!["diff a/", patch.path(), " b/", patch.path(), "\t(rejected hunks)\n", hunks],
            );
        } else if target.is_none() && !new.is_empty() {
            return Err(failed!["removal patch leaves file contents\nerror: ", path, ": patch does not apply"]);
        }
        source.iter().filter(|_| !patch.is_copy).for_each(|path| drop(self.results.insert(path.clone(), None)));
        self.results.extend(target.clone().map(|path| (path, Some((mode, Rc::new(new))))));
        Ok(())
    }

    /// Works out the results, and tells whether every patch applies. It says why one does not.
    pub fn prepare(&mut self, patches: &[Patch]) -> Result<bool> {
        let leaving = Vec::from_iter(
            patches
                .iter()
                .filter(|patch| !patch.is_copy && patch.paths[0] != patch.paths[1])
                .filter_map(|patch| patch.paths[0].as_deref()),
        );
        let git = self.git;
        let prepared = crate::error::each(git, patches, |patch| {
            self.is_verbose.then(|| tell!(git, "Checking patch ", patch.path(), "..."));
            self.prepare_one(patch, &leaving)
        });
        if let Err(Error::Exit(_)) = prepared { Ok(false) } else { prepared.map(|()| true) }
    }

    /// Writes the results, but does not save the index. Tells whether there is no conflict and no reject.
    pub fn write(&mut self) -> Result<bool> {
        let git = self.git;
        let mut results = Vec::from_iter(&self.results);
        results.sort_by_key(|result| result.1.is_some());
        for (path, result) in results {
            let Some((mode, content)) = result else {
                (self.place != Place::Index).then(|| git.remove_path(path)).transpose()?;
                self.index.remove(path);
                continue;
            };
            if self.place != Place::Index && git.examine(path)?.is_some_and(|found| found.is_directory()) {
                git.process.rmdir(path).about("unable to write file", path)?;
            }
            let stamp =
                if self.place == Place::Index { Default::default() } else { git.write_content(path, *mode, content)? };
            if self.place != Place::WorkTree {
                let entry =
                    Entry { item: Item { mode: *mode, id: git.store.write(Kind::Blob, content)? }, stamp, flags: 0 };
                self.index.put(
                    path,
                    self.conflicts.get(path).map_or(Slot::Merged(entry), |stages| Slot::Conflict(*stages)),
                )?;
            }
            (self.is_verbose && !self.rejected.contains_key(&cat![path, ".rej"]))
                .then(|| tell!(git, "Applied patch ", path, " cleanly."));
        }
        self.rejected.iter().try_for_each(|(path, text)| {
            git.write_content(path, Item::FILE, text).map(|_| tell!(git, "Rejected hunks are in ", path, "."))
        })?;
        self.conflicts.keys().for_each(|path| tell!(git, "U ", path));
        Ok(self.conflicts.is_empty() && self.rejected.is_empty())
    }
}
