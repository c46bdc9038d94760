//! `git branch`.

use super::listing::{self, FILTERS};
use crate::commands::look::detachment;
use crate::commands::{Command, Needs};
use crate::pieces::{padded, width};
use crate::prelude::*;
use crate::references::{self, Target, short};

pub const BRANCH: Command = Command {
    name: "branch",
    summary: "List, make, rename or delete branches",
    usage: "[OPTION]... [NAME [START]]",
    needs: Needs::Repository,
    options: &["-l|--list -a|--all -r|--remotes -v|--verbose -q|--quiet -f|--force -d|--delete -D -m|--move -M -c|--copy -C -t|--track
        -u|--set-upstream-to= --unset-upstream --show-current --abbrev? --no-column", listing::DECLARED],
    run: |git, given| run(git, given),
};

impl Git<'_> {
    /// The top of the work tree that has a branch checked out, if any has.
    pub fn checked_out_at(&self, branch: &[u8]) -> Result<Option<Vec<u8>>> {
        let (common, wanted) = (&self.common_directory, cat!["ref: ", branch]);
        let line =
            |path: Vec<u8>| self.process.read_file(&path).map(|text| text.trim_ascii().to_vec()).unwrap_or_default();
        if line(cat![common, "/HEAD"]) == wanted && !self.config.is_on("core.bare") {
            return Ok(Some(parent(common).to_vec()));
        }
        let others = self
            .process
            .read_dir(&cat![common, "/worktrees"])
            .unwrap_or_default()
            .into_iter()
            .map(|entry| cat![common, "/worktrees/", entry.name]);
        Ok(others
            .into_iter()
            .find(|other| line(cat![other, "/HEAD"]) == wanted)
            .map(|other| parent(&line(cat![other, "/gitdir"])).to_vec()))
    }

    /// The full name for a branch that is to be made.
    pub fn new_branch(&self, name: &[u8], replaces: bool) -> Result<Vec<u8>> {
        let full = cat!["refs/heads/", self.interpret(name)?];
        if !references::is_valid(&full) || name.starts_with(b"-") || name == b"HEAD" {
            return Err(fatal!["'", name, "' is not a valid branch name"]);
        } else if !replaces && self.reference(&full)?.is_some() {
            return Err(fatal!["a branch named '", name, "' already exists"]);
        }
        Ok(full)
    }

    /// Makes `branch` follow the reference that `start` names. Unless that is `wanted`, only if it is a remote's.
    pub fn track(&self, branch: &[u8], start: &[u8], wanted: Option<bool>, is_quiet: bool) -> Result {
        let automatic = self.config.get("branch.autosetupmerge").unwrap_or(b"true");
        let full = self.full_name(start)?.unwrap_or_default();
        let source = match self.source_of(&full) {
            _ if wanted == Some(false) || wanted.is_none() && automatic == b"false" => return Ok(()),
            Some(source) => source,
            None if full.starts_with(b"refs/heads/") && (wanted.is_some() || automatic == b"always") => {
                (cat!["."], full.clone())
            }
            None if wanted.is_some() => {
                return Err(fatal!["cannot set up tracking information; starting point '", start, "' is not a branch"]);
            }
            None => return Ok(()),
        };
        self.follow_branch(branch, &source.0, &source.1, is_quiet)
    }

    pub fn follow_branch(&self, branch: &[u8], remote: &[u8], merge: &[u8], is_quiet: bool) -> Result {
        self.configure(&cat!["branch.", short(branch), ".remote"], Some(remote))?;
        self.configure(&cat!["branch.", short(branch), ".merge"], Some(merge))?;
        let upstream = cat![(remote != b".").then(|| cat![remote, "/"]), short(merge)];
        self.out(&cat![(!is_quiet).then(|| cat!["branch '", short(branch), "' set up to track '", upstream, "'.\n"])])
    }

    pub fn make_branch(&self, full: &[u8], id: Id, start: &[u8]) -> Result {
        self.set_reference(
            full,
            id,
            &cat![if self.reference(full)?.is_some() { "branch: Reset to " } else { "branch: Created from " }, start],
        )
    }
}

fn list(git: &Git, given: &Arguments) -> Result {
    let (has_local, has_remote) = (!given.has("--remotes") || given.has("--all"), given.has_any("--all --remotes"));
    let mut all = if has_local { git.references("refs/heads/")? } else { Vec::new() };
    all.extend(if has_remote { git.references("refs/remotes/")? } else { Vec::new() });
    let current = git.follow(b"HEAD")?;
    all.splice(..0, current.1.filter(|_| current.0 == b"HEAD" && has_local).map(|id| (cat!["HEAD"], id)));
    let mut chosen = git.choose(given, all, "branch.sort", &|pattern, name| {
        glob(pattern, short(name), false, given.has("--ignore-case"))
    })?;
    chosen.sort_by_key(|reference| reference.0 != b"HEAD");
    let label = |name: &[u8]| match git.read_line("rebase-merge/head-name")?.strip_prefix(b"refs/heads/") {
        _ if name != b"HEAD" => {
            Ok::<_, Error>(cat![when(has_local && name.starts_with(b"refs/remotes/"), "remotes/"), short(name)])
        }
        Some(branch) => Ok(cat!["(no branch, rebasing ", branch, ")"]),
        None => Ok(cat!["(", detachment(git)?.unwrap_or(cat!["no branch"]), ")"]),
    };
    if given.has("--format") {
        chosen
            .iter_mut()
            .filter(|reference| reference.0 == b"HEAD")
            .try_for_each(|reference| label(b"HEAD").map(|name| reference.0 = name))?;
        return git.print_references(given, &chosen, b"");
    }
    let labels = chosen.iter().map(|reference| label(&reference.0)).collect::<Result<Vec<_>>>()?;
    let (detail, length) = (
        given.count("--verbose"),
        if given.switch("--abbrev") == Some(false) {
            40
        } else {
            given.number("--abbrev")?.map_or_else(|| git.abbreviation(), Ok)?
        },
    );
    let columns = labels.iter().map(|label| width(label)).max().filter(|_| detail > 0).unwrap_or(0);
    for ((name, id), label) in chosen.iter().zip(&labels) {
        let mark = if *name == current.0 {
            "* "
        } else if git.checked_out_at(name)?.is_some() {
            "+ "
        } else {
            "  "
        };
        let rest = match git.target(name)? {
            Some(Target::Link(target)) if name != b"HEAD" => cat![" -> ", git.shorten(&target)?],
            _ if detail == 0 => Vec::new(),
            _ => {
                let words = git.tracking(name)?.map(|tracking| {
                    [if detail > 1 { tracking.upstream.clone() } else { Vec::new() }, tracking.brief()]
                });
                let words = bstr::join(": ", words.into_iter().flatten().filter(|word| !word.is_empty()));
                cat![
                    " ",
                    git.store.abbreviate(*id, length)?,
                    " ",
                    (!words.is_empty()).then(|| cat!["[", words, "] "]),
                    git.store.commit(*id)?.subject()
                ]
            }
        };
        say!(git, mark, padded(label, columns), rest);
    }
    Ok(())
}

fn delete(git: &Git, given: &Arguments, name: &[u8]) -> Result {
    let (name, is_remote) = (git.interpret(name)?, given.has("--remotes"));
    let (full, kind) = (
        cat![if is_remote { "refs/remotes/" } else { "refs/heads/" }, name],
        if is_remote { "remote-tracking branch" } else { "branch" },
    );
    if let Some(top) = git.checked_out_at(&full)? {
        return Err(failed!["cannot delete branch '", name, "' used by worktree at '", top, "'"]);
    }
    let id = git.reference(&full)?.ok_or_else(|| failed![kind, " '", name, "' not found"])?;
    let goal = git.upstream(&full).map(|upstream| git.reference(upstream)).transpose()?.flatten().or(git.head()?);
    if !is_remote && !given.has_any("-D --force") && !goal.map_or(Ok(false), |goal| git.is_ancestor(id, goal))? {
        return Err(failed![
            "the branch '",
            name,
            "' is not fully merged\nhint: If you are sure you want to delete it, run 'git branch -D ",
            name,
            "'"
        ]);
    }
    git.delete_reference(&full)?;
    (!is_remote).then(|| git.rename_section(&cat!["branch.", name], None)).transpose()?;
    git.out(&cat![(!given.has("--quiet")).then_some(cat![
        "Deleted ",
        kind,
        " ",
        name,
        " (was ",
        git.short_id(id)?,
        ").\n"
    ])])
}

fn rename(git: &Git, old: &[u8], new: &[u8], copies: bool, forces: bool) -> Result {
    let (new, is_current) =
        (git.new_branch(new, forces || short(old) == new)?, git.branch()?.is_some_and(|branch| branch == old));
    let (id, log) = (git.reference(old)?, git.log_of(old)?);
    if id.is_none() && (!is_current || copies) {
        return Err(fatal!["no branch named '", short(old), "'"]);
    } else if let Some(top) = git.checked_out_at(&new)?.filter(|_| old != new) {
        return Err(fatal!["cannot force update the branch '", short(&new), "' used by worktree at '", top, "'"]);
    }
    let message = cat!["Branch: ", if copies { "copied " } else { "renamed " }, old, " to ", new];
    if let Some(id) = id {
        // The old name goes first only if it is in the way of the new one.
        let is_in_way = !copies && (new.starts_with(&cat![old, "/"]) || old.starts_with(&cat![new, "/"]));
        is_in_way.then(|| git.delete_reference(old)).transpose()?;
        git.set_reference(&new, id, b"")?;
        git.rewrite_log(&new, &log).and_then(|()| git.note(&new, Some(id), id, &message))?;
    }
    if is_current && !copies {
        id.map_or(Ok(()), |id| {
            git.note(b"HEAD", Some(id), NULL, &message).and_then(|()| git.note(b"HEAD", None, id, &message))
        })?;
        git.replace_reference(b"HEAD", &Target::Link(new.clone()), None)?;
    }
    if copies {
        let prefix = cat!["branch.", short(old), "."];
        let settings = git.config.settings.iter().filter_map(|setting| {
            Some((setting.key.strip_prefix(&prefix[..]).filter(|key| !key.contains(&b'.'))?, setting.value.as_deref()))
        });
        return settings
            .into_iter()
            .try_for_each(|(key, value)| git.configure(&cat!["branch.", short(&new), ".", key], value));
    }
    (old != new && git.reference(old)?.is_some()).then(|| git.delete_reference(old)).transpose()?;
    git.rename_section(&cat!["branch.", short(old)], Some(&cat!["branch.", short(&new)]))
}

fn run(git: &Git, given: &Arguments) -> Result {
    let named = |name: Option<&&[u8]>| match name.map(|name| git.interpret(name)).transpose()? {
        Some(name) if name != b"HEAD" => Ok(cat!["refs/heads/", name]),
        _ => git.branch()?.ok_or_else(|| fatal!["HEAD does not point to any branch"]),
    };
    let (forces, is_quiet) = (given.has_any("--force -M -C"), given.has("--quiet"));
    match (
        given.last_of("--delete -D --move -M --copy -C --set-upstream-to --unset-upstream --show-current --list"),
        &given.operands[..],
    ) {
        (Some("--show-current"), _) => git.out(&cat![git.branch()?.map(|branch| cat![short(&branch), "\n"])]),
        (Some("--delete" | "-D" | "--move" | "-M" | "--copy" | "-C"), []) => Err(fatal!["branch name required"]),
        (Some("--delete" | "-D"), names) => crate::error::each(git, names, |name| delete(git, given, name)),
        (Some(key @ ("--move" | "-M" | "--copy" | "-C")), [old @ .., new]) if old.len() < 2 => {
            rename(git, &named(old.first())?, new, matches!(key, "--copy" | "-C"), forces)
        }
        (Some("--set-upstream-to"), names @ ([] | [_])) => {
            let (branch, upstream) = (named(names.first())?, given.value("--set-upstream-to").unwrap_or_default());
            git.reference(&branch)?.ok_or_else(|| fatal!["branch '", short(&branch), "' does not exist"])?;
            git.resolve(upstream)?
                .ok_or_else(|| fatal!["the requested upstream branch '", upstream, "' does not exist"])?;
            git.track(&branch, upstream, Some(true), is_quiet)
        }
        (Some("--unset-upstream"), names @ ([] | [_])) => {
            let branch = named(names.first())?;
            git.branch_setting(&branch, "merge")
                .ok_or_else(|| fatal!["branch '", short(&branch), "' has no upstream information"])?;
            ["remote", "merge"]
                .iter()
                .try_for_each(|key| git.configure(&cat!["branch.", short(&branch), ".", key], None))
        }
        (key, names) if key == Some("--list") || names.is_empty() || given.has_any(FILTERS) => list(git, given),
        (None, _) if given.has_any("--all --remotes") => Err(fatal![
            "the -a, and -r, options to 'git branch' do not take a branch name.\nDid you mean to use: -a|-r --list <pattern>?"
        ]),
        (None, [name, start @ ..]) if start.len() < 2 => {
            let (full, own) = (git.new_branch(name, forces)?, git.follow(b"HEAD")?.0);
            if let Some(top) = git.checked_out_at(&full)?.filter(|_| forces) {
                return Err(fatal!["cannot force update the branch '", name, "' used by worktree at '", top, "'"]);
            }
            let start = start.first().copied().unwrap_or(short(&own));
            let id = git
                .resolve_as(if given.operands.len() == 1 { b"HEAD" } else { start }, Kind::Commit)?
                .ok_or_else(|| fatal!["not a valid object name: '", start, "'"])?;
            git.make_branch(&full, id, start)?;
            git.track(&full, start, given.switch("--track"), is_quiet)
        }
        _ => Err(fatal!["too many arguments"]),
    }
}
