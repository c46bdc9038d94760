//! `git status`. It never writes the index, so looking at an overlay changes nothing in it.

use super::survey::{self, detachment, tracking_report};
use crate::commands::{Command, Needs};
use crate::diff::options::Formats;
use crate::diff::{Change, Options};
use crate::pieces::padded;
use crate::prelude::*;
use crate::references::short;
use crate::worktree::untracked::{Found, Search};

/// A heading of the long format, its hints, and its lines.
type Section = (&'static str, Vec<&'static str>, Vec<Vec<u8>>);

pub const STATUS: Command = Command {
    name: "status",
    summary: "Show what is staged, changed and untracked",
    usage: "[OPTION]... [PATHSPEC]...",
    needs: Needs::WorkTree,
    options: &[
        "-s|--short -b|--branch --porcelain? --long -z|--null -u|--untracked-files? --ignored? --no-renames -M|--find-renames? --show-stash -v|--verbose",
    ],
    run: |git, given| {
        Status::gather(git, given, &Index::load(git)?, git.head()?, &Pathspec::parse(git, &given.operands)?)?
            .print(given)
    },
};

/// By which of the base, ours and theirs there are, as bits from the lowest.
const CONFLICTS: [(&str, &str); 7] = [
    ("DD", "both deleted:"),
    ("AU", "added by us:"),
    ("UD", "deleted by them:"),
    ("UA", "added by them:"),
    ("DU", "deleted by us:"),
    ("AA", "both added:"),
    ("UU", "both modified:"),
];

fn conflict_names(items: &[Item; 3]) -> (&'static str, &'static str) {
    CONFLICTS[items.iter().rev().fold(0, |bits, item| 2 * bits + usize::from(item.exists())) - 1]
}

#[derive(Default)]
struct Record {
    staged: Option<Change>,
    unstaged: Option<Change>,
    conflict: Option<[Item; 3]>,
}

pub struct Status<'a> {
    git: &'a Git<'a>,
    base: Option<Id>,
    records: BTreeMap<Vec<u8>, Record>,
    others: Found,
    lists_untracked: bool,
    has_relative_paths: bool,
    /// It explains why there is no commit.
    pub is_for_commit: bool,
    pub is_amending: bool,
}

impl<'a> Status<'a> {
    pub fn gather(
        git: &'a Git<'a>,
        given: &Arguments,
        index: &Index,
        base: Option<Id>,
        pathspec: &Pathspec,
    ) -> Result<Status<'a>> {
        let mut records = BTreeMap::<Vec<u8>, Record>::new();
        let renaming = Options::read(git, given, Formats::NONE)?
            .renaming
            .filter(|_| git.config.switch("status.renames") != Some(false));
        let lists =
            [git.staged_changes(git.store.tree_of(base)?, index, pathspec)?, git.unstaged_changes(index, pathspec)?];
        for (side, list) in lists.into_iter().enumerate() {
            for change in renaming.iter().try_fold(list, |list, renaming| renaming.apply(git, list))? {
                let record = records.entry(change.path.clone()).or_default();
                *[&mut record.staged, &mut record.unstaged][side] = Some(change);
            }
        }
        index.conflicts().for_each(|(path, items)| {
            records.get_mut(path).into_iter().for_each(|record| record.conflict = Some(items))
        });
        let mode = given
            .value_or("--untracked-files", "all")
            .or(git.config.get("status.showuntrackedfiles"))
            .unwrap_or(b"normal");
        let wants_ignored = match given.value_or("--ignored", "traditional") {
            None | Some(b"no") => false,
            Some(b"traditional") => true,
            Some(other) => return Err(unsupported!["status --ignored=", other]),
        };
        let (lists_untracked, folds) = match mode {
            b"no" | b"false" => (false, true),
            b"normal" | b"true" | b"all" => (true, mode != b"all"),
            _ => return Err(fatal!["Invalid untracked files mode '", mode, "'"]),
        };
        let others = if lists_untracked {
            Search { folds, wants_ignored, ..Search::new(git, index, pathspec) }.run()?
        } else {
            Found::default()
        };
        let has_relative_paths = git.config.switch("status.relativepaths") != Some(false);
        Ok(Status {
            git,
            base,
            records,
            others,
            lists_untracked,
            has_relative_paths,
            is_for_commit: false,
            is_amending: false,
        })
    }

    pub fn has_staged(&self) -> bool {
        self.records.values().any(|record| record.staged.is_some() && record.conflict.is_none())
    }

    pub fn print(&self, given: &Arguments) -> Result {
        let (is_raw, shows_branch, config) = (given.has("--null"), given.has("--branch"), &self.git.config);
        let print_short =
            || self.print_short(true, is_raw, given.switch("--branch").unwrap_or(config.is_on("status.branch")));
        match (given.last_of("--short --porcelain --long"), given.value("--porcelain")) {
            (Some("--short"), _) => print_short(),
            (Some("--porcelain"), Some(b"v2" | b"2")) => self.print_records(given),
            (Some("--porcelain"), Some(other)) if !matches!(other, b"v1" | b"1") => {
                Err(fatal!["unsupported porcelain version '", other, "'"])
            }
            (key, _) if key == Some("--porcelain") || is_raw => self.print_short(false, is_raw, shows_branch),
            (None, _) if given.switch("--short").is_none() && config.is_on("status.short") => print_short(),
            _ => self.print_long(given),
        }
    }

    fn print_short(&self, is_relative: bool, is_raw: bool, shows_branch: bool) -> Result {
        let (git, end) = (self.git, if is_raw { "\0" } else { "\n" });
        let name = |path: &[u8]| match git.quote(&if is_relative { self.shown(path) } else { path.to_vec() }) {
            _ if is_raw => path.to_vec(),
            name if name.contains(&b' ') && !name.starts_with(b"\"") => cat!["\"", name, "\""],
            name => name,
        };
        if shows_branch {
            let branch = git.branch()?;
            let tracking = branch.as_ref().map(|branch| git.tracking(branch)).transpose()?.flatten();
            let tracking = tracking.map(|tracking| {
                cat![
                    "...",
                    tracking.upstream,
                    Some(tracking.brief()).filter(|brief| !brief.is_empty()).map(|brief| cat![" [", brief, "]"])
                ]
            });
            git.out(&cat![
                "## ",
                when(self.base.is_none(), "No commits yet on "),
                branch.as_deref().map_or(&b"HEAD (no branch)"[..], short),
                tracking,
                end
            ])?;
        }
        for (path, Record { staged, unstaged, conflict }) in &self.records {
            let letters = conflict.map_or(
                [staged, unstaged].map(|change| change.as_ref().map_or(b' ', |change| change.status)).to_vec(),
                |items| conflict_names(&items).0.into(),
            );
            git.out(&match [staged, unstaged].into_iter().flatten().find_map(|change| change.source.as_ref()) {
                Some((source, _)) if is_raw => cat![letters, " ", path, end, source, end],
                source => cat![letters, " ", source.map(|source| cat![name(&source.0), " -> "]), name(path), end],
            })?;
        }
        self.other_records(["?? ", "!! "]).try_for_each(|(mark, path)| git.out(&cat![mark, name(path), end]))
    }

    fn other_records(&self, marks: [&'static str; 2]) -> impl Iterator<Item = (&'static str, &Vec<u8>)> {
        marks
            .into_iter()
            .zip([&self.others.untracked, &self.others.ignored])
            .flat_map(|(mark, paths)| paths.iter().map(move |path| (mark, path)))
    }

    /// The second version of the porcelain format.
    fn print_records(&self, given: &Arguments) -> Result {
        let (is_raw, shows_branch) = (given.has("--null"), given.has("--branch"));
        let (git, end) = (self.git, if is_raw { "\0" } else { "\n" });
        let name = |path: &[u8]| if is_raw { path.to_vec() } else { self.name(path) };
        if shows_branch {
            let branch = git.branch()?;
            git.out(&cat![
                "# branch.oid ",
                self.base.map_or(cat!["(initial)"], |id| cat![id]),
                end,
                "# branch.head ",
                branch.as_deref().map_or(&b"(detached)"[..], short),
                end
            ])?;
            if let Some(tracking) = branch.map(|branch| git.tracking(&branch)).transpose()?.flatten() {
                git.out(&cat![
                    "# branch.upstream ",
                    tracking.upstream,
                    end,
                    tracking.distance.map(|[ahead, behind]| cat!["# branch.ab +", ahead, " -", behind, end])
                ])?;
            }
        }
        if let count @ 1.. = self.stash_count(given)? {
            git.out(&cat!["# stash ", count, end])?;
        }
        let mut records = Vec::from_iter(&self.records);
        records.sort_by_key(|(_, record)| record.conflict.is_some());
        for (path, Record { staged, unstaged, conflict }) in records {
            let (Some(first), Some(last)) =
                (staged.as_ref().or(unstaged.as_ref()), unstaged.as_ref().or(staged.as_ref()))
            else {
                continue;
            };
            let stages =
                conflict.map_or(vec![first.old, staged.as_ref().map_or(first.old, |staged| staged.new)], Vec::from);
            let letters = conflict.map_or(
                [staged, unstaged].map(|change| change.as_ref().map_or(b'.', |change| change.status)).to_vec(),
                |items| conflict_names(&items).0.into(),
            );
            let is_submodule = stages.iter().any(|item| item.mode == Item::SUBMODULE);
            let inner = if is_submodule {
                cat!["S", if unstaged.as_ref().is_some_and(|change| change.status == b'M') { "C" } else { "." }, ".."]
            } else {
                cat!["N..."]
            };
            let fields = stages
                .iter()
                .chain([&last.new])
                .map(|item| item.octal())
                .chain(stages.iter().map(|item| item.id.to_string()));
            let fields = cat![letters, " ", inner, " ", Vec::from_iter(fields).join(" "), " "];
            git.out(
                &match [first, last].into_iter().find_map(|change| Some((change.status, change.source.as_ref()?))) {
                    Some((status, (source, score))) => cat![
                        "2 ",
                        fields,
                        char::from(status),
                        score,
                        " ",
                        name(path),
                        if is_raw { "\0" } else { "\t" },
                        name(source),
                        end
                    ],
                    None => cat![if conflict.is_some() { "u " } else { "1 " }, fields, name(path), end],
                },
            )?;
        }
        self.other_records(["? ", "! "]).try_for_each(|(mark, path)| git.out(&cat![mark, name(path), end]))
    }

    /// 0 unless it is asked for.
    fn stash_count(&self, given: &Arguments) -> Result<usize> {
        let is_asked = given.switch("--show-stash").unwrap_or(self.git.config.is_on("status.showstash"));
        Ok(if is_asked { self.git.log_of(b"refs/stash")?.len() } else { 0 })
    }

    fn shown(&self, path: &[u8]) -> Vec<u8> {
        if self.has_relative_paths { self.git.relative(path) } else { path.to_vec() }
    }

    fn name(&self, path: &[u8]) -> Vec<u8> {
        self.git.quote(&self.shown(path))
    }

    fn change_line(&self, change: &Change) -> Vec<u8> {
        let labels = ["new file:", "copied:", "deleted:", "modified:", "renamed:", "typechange:"];
        let label = labels[b"ACDMRT".find_byte(change.status).unwrap_or(3)];
        let has_moved_on = change.status == b'M'
            && change.new.mode == Item::SUBMODULE
            && self.records[&change.path].unstaged.as_ref().is_some_and(|own| std::ptr::eq(own, change));
        cat![
            padded(label.as_bytes(), 12),
            change.source.as_ref().map(|source| cat![self.name(&source.0), " -> "]),
            self.name(&change.path),
            when(has_moved_on, " (new commits)")
        ]
    }

    /// Each section's title, advice and lines.
    fn sections(&self) -> [Section; 5] {
        let git = self.git;
        let merged = || self.records.values().filter(|record| record.conflict.is_none());
        let conflicts = Vec::from_iter(
            self.records.iter().filter_map(|(path, record)| Some((path, conflict_names(&record.conflict?)))),
        );
        let unstage = match self.base {
            _ if git.has("MERGE_HEAD") || git.has("CHERRY_PICK_HEAD") => "",
            None => "use \"git rm --cached <file>...\" to unstage",
            Some(_) if self.is_amending => "use \"git restore --source=HEAD^1 --staged <file>...\" to unstage",
            Some(_) => "use \"git restore --staged <file>...\" to unstage",
        };
        let resolve = match conflicts.iter().map(|conflict| conflict.1.0) {
            letters if letters.clone().all(|letters| !letters.contains('D')) => {
                "use \"git add <file>...\" to mark resolution"
            }
            letters if letters.clone().all(|letters| letters == "DD") => "use \"git rm <file>...\" to mark resolution",
            _ => "use \"git add/rm <file>...\" as appropriate to mark resolution",
        };
        let update = match merged().any(|record| record.unstaged.as_ref().is_some_and(|change| change.status == b'D')) {
            true => "use \"git add/rm <file>...\" to update what will be committed",
            false => "use \"git add <file>...\" to update what will be committed",
        };
        let names = |paths: &[Vec<u8>]| paths.iter().map(|path| self.name(path)).collect();
        [
            (
                "Changes to be committed:",
                vec![unstage],
                merged().flat_map(|record| &record.staged).map(|change| self.change_line(change)).collect(),
            ),
            (
                "Unmerged paths:",
                vec![unstage, resolve],
                conflicts
                    .iter()
                    .map(|(path, (_, label))| cat![padded(label.as_bytes(), 17), self.name(path)])
                    .collect(),
            ),
            (
                "Changes not staged for commit:",
                vec![update, "use \"git restore <file>...\" to discard changes in working directory"],
                merged().flat_map(|record| &record.unstaged).map(|change| self.change_line(change)).collect(),
            ),
            (
                "Untracked files:",
                vec!["use \"git add <file>...\" to include in what will be committed"],
                names(&self.others.untracked),
            ),
            (
                "Ignored files:",
                vec!["use \"git add -f <file>...\" to include in what will be committed"],
                names(&self.others.ignored),
            ),
        ]
    }

    pub fn print_long(&self, given: &Arguments) -> Result {
        let (git, sections) = (self.git, self.sections());
        let advises = git.config.switch("advice.statushints") != Some(false);
        let [has_staged, has_conflicts, has_unstaged, has_untracked, _] =
            sections.each_ref().map(|section| !section.2.is_empty());
        match git.branch()? {
            Some(branch) => say!(git, "On branch ", short(&branch)),
            None if git.has("rebase-merge") => say!(git, "interactive rebase in progress; onto ", survey::onto(git)?),
            None => say!(git, detachment(git)?.unwrap_or(cat!["Not currently on any branch."])),
        }
        let operation = survey::operation_report(git, has_conflicts)?;
        let operation = Vec::from_iter(
            operation.lines_with_terminator().filter(|line| advises || !line.starts_with(b"  (")).flatten().copied(),
        );
        for report in [tracking_report(git, !self.is_for_commit)?, operation].iter().filter(|report| !report.is_empty())
        {
            say!(git, report);
        }
        if self.base.is_none() {
            say!(git, if self.is_for_commit { "\nInitial commit\n" } else { "\nNo commits yet\n" });
        }
        for (title, advice, lines) in sections.iter().filter(|section| !section.2.is_empty()) {
            say!(git, title);
            advice
                .iter()
                .filter(|advice| advises && !advice.is_empty())
                .try_for_each(|advice| git.out(&cat!["  (", advice, ")\n"]))?;
            lines.iter().try_for_each(|line| git.out(&cat!["\t", line, "\n"]))?;
            say!(git);
        }
        let is_committable = has_staged || git.has("MERGE_HEAD") && !has_conflicts;
        if !self.lists_untracked && is_committable {
            say!(git, "Untracked files not listed", when(advises, " (use -u option to show untracked files)"));
        }
        match given.count("--verbose") {
            0 => {}
            1 => {
                let mut options = Options::usual(git, Formats::PATCH)?;
                let mut changes = Vec::from_iter(self.records.values().flat_map(|record| record.staged.clone()));
                options.name_sides(['c', 'i']);
                options.order(git, &mut changes, |change| &change.path)?;
                git.print_changes(&changes, &options)?;
            }
            _ => return Err(unsupported!["status -vv"]),
        }
        let (ending, advice) = match () {
            () if is_committable => ("", ""),
            () if self.is_amending => ("No changes\n", ""),
            () if has_unstaged || has_conflicts => {
                ("no changes added to commit", "use \"git add\" and/or \"git commit -a\"")
            }
            () if has_untracked => ("nothing added to commit but untracked files present", "use \"git add\" to track"),
            () if self.base.is_none() => ("nothing to commit", "create/copy files and use \"git add\" to track"),
            () if !self.lists_untracked => ("nothing to commit", "use -u to show untracked files"),
            () => ("nothing to commit, working tree clean\n", ""),
        };
        git.out(&cat![
            ending,
            (advises && !advice.is_empty()).then(|| cat![" (", advice, ")"]),
            when(!advice.is_empty(), "\n")
        ])?;
        match self.stash_count(given)? {
            0 => Ok(()),
            count => {
                git.out(&cat!["Your stash currently has ", count, if count == 1 { " entry\n" } else { " entries\n" }])
            }
        }
    }
}
