//! `git switch` and `git checkout`.

use crate::commands::change::autostash;
use crate::commands::change::restore::Restoration;
use crate::commands::look::tracking_report;
use crate::commands::{Command, Needs};
use crate::history::{Plan, Walk};
use crate::prelude::*;
use crate::references::{Target, short};

pub const SWITCH: Command = Command {
    name: "switch",
    summary: "Move to a branch, or to a new one",
    usage: "[OPTION]... [BRANCH]",
    needs: Needs::WorkTree,
    options: &[
        "-c|--create= -C|--force-create= --orphan= -d|--detach -f|--discard-changes|--force -t|--track --guess -q|--quiet",
    ],
    run: |git, given| run(git, given, false),
};

pub const CHECKOUT: Command = Command {
    name: "checkout",
    summary: "Move to a branch or a commit, or put files back",
    usage: "[OPTION]... [BRANCH | COMMIT] [--] [PATHSPEC]...",
    needs: Needs::WorkTree,
    options: &[
        "-b= -B= --orphan= -d|--detach -f|--force -t|--track --guess -q|--quiet -2|--ours -3|--theirs -m|--merge --conflict= --overlay",
    ],
    run: |git, given| run(git, given, true),
};

/// The branch of this name that exactly one remote has.
fn guess(git: &Git, name: &[u8]) -> Result<Option<Vec<u8>>> {
    let mut found = Vec::from_iter(
        git.config
            .subsections("remote")
            .into_iter()
            .filter_map(|remote| git.tracking_name(remote, &cat!["refs/heads/", name])),
    );
    found.retain(|full| matches!(git.reference(full), Ok(Some(_))));
    if found.len() > 1 {
        Err(fatal!["'", name, "' matched multiple (", found.len(), ") remote tracking branches"])
    } else {
        Ok(found.pop())
    }
}

fn restore(git: &Git, given: &Arguments, source: Option<Id>, words: &[&[u8]]) -> Result {
    if let Some(name) = given.value("-b").or(given.value("-B")).or(given.value("--orphan")) {
        return Err(fatal!["'", words[0], "' is not a commit and a branch '", name, "' cannot be created from it"]);
    } else if let Some(key) = given.last_of("--detach --track") {
        return Err(fatal!["git checkout: ", key, " does not take a path argument '", words[0], "'"]);
    }
    let count = Restoration {
        source,
        stages: source.is_some(),
        writes: true,
        removes: given.switch("--overlay") == Some(false),
    }
    .run(git, given, words)?;
    if given.dashes.is_none() && !given.has("--quiet") {
        tell!(
            git,
            "Updated ",
            count,
            " path",
            plural(count),
            " from ",
            source.map_or(Ok("the index".to_owned()), |tree| git.short_id(tree))?
        );
    }
    Ok(())
}

fn run(git: &mut Git, given: &Arguments, is_checkout: bool) -> Result {
    given.at_most_one("-b -B --create --force-create --orphan --detach")?;
    if given.has("--orphan") && !is_checkout && !given.operands.is_empty() {
        return Err(fatal!["'--orphan' cannot take <start-point>"]);
    }
    let key = given.last_of("-b -B --create --force-create --orphan");
    let (mut new, mut words) = (key.and_then(|key| given.value(key)).map(<[u8]>::to_vec), &given.operands[..]);
    let mut start = words
        .first()
        .filter(|_| given.dashes != Some(0) || !is_checkout)
        .map(|word| git.interpret(if *word == b"-" { b"@{-1}" } else { word }))
        .transpose()?;
    if let Some(name) = start.clone().filter(|name| !matches!(git.resolve(name), Ok(Some(_)))) {
        let may_guess =
            words.len() == 1 && new.is_none() && !given.has("--detach") && given.switch("--guess") != Some(false);
        start = if may_guess { guess(git, &name)? } else { None };
        match start {
            Some(_) => new = Some(name),
            None if is_checkout && given.dashes.is_none() => {}
            None => return Err(fatal!["invalid reference: ", name]),
        }
    }
    words = &words[start.is_some().into()..];
    if !words.is_empty() && is_checkout {
        return restore(git, given, start.map(|name| git.require_as(&name, Kind::Tree)).transpose()?, words);
    } else if !words.is_empty() {
        return Err(fatal!["only one reference expected"]);
    }
    given.refuse("--merge --conflict --ours --theirs", "a change of branch")?;
    if given.has("--track") && new.is_none() {
        let name = start
            .as_deref()
            .map(short)
            .and_then(|name| name.split_once_str("/"))
            .ok_or_else(|| fatal!["missing branch name; try -", if is_checkout { "b" } else { "c" }])?;
        new = Some(name.1.to_vec());
    }
    let new = new.map(|name| git.new_branch(&name, matches!(key, Some("-B" | "--force-create")))).transpose()?;
    let (is_orphan, (old, head)) = (key == Some("--orphan"), git.follow(b"HEAD")?);
    let existing =
        start.as_ref().map(|name| cat!["refs/heads/", name]).filter(|full| matches!(git.reference(full), Ok(Some(_))));
    let target = match (&existing, &start) {
        (Some(full), _) => git.reference(full)?,
        (_, Some(name)) => Some(
            git.resolve_as(name, Kind::Commit)?
                .ok_or_else(|| fatal!["Cannot switch branch to a non-commit '", name, "'"])?,
        ),
        _ => head.filter(|_| is_checkout || !is_orphan),
    };
    let stays = new.is_none() && !given.has("--detach") && start.as_ref().is_none_or(|name| name == b"HEAD");
    let branch = if stays {
        Some(old.clone()).filter(|old| old != b"HEAD")
    } else {
        new.clone().or(existing.filter(|_| !given.has("--detach")))
    };
    let states = [
        ("MERGE_HEAD", "merging"),
        ("rebase-merge", "rebasing"),
        ("CHERRY_PICK_HEAD", "cherry-picking"),
        ("REVERT_HEAD", "reverting"),
    ];
    match (&start, states.into_iter().find(|state| git.has(state.0))) {
        _ if is_checkout => {}
        (None, _) if stays => return Err(fatal!["missing branch or commit argument"]),
        (Some(name), _) if stays || branch.is_none() && !given.has("--detach") => {
            return Err(fatal![
                "a branch is expected, got '",
                name,
                "'\nhint: If you want to detach HEAD at the commit, try again with the --detach option."
            ]);
        }
        (_, Some((_, state))) => return Err(fatal!["cannot switch branch while ", state]),
        _ => {}
    }
    if let Some((branch, top)) = branch
        .as_ref()
        .filter(|branch| **branch != old)
        .and_then(|branch| Some((branch, git.checked_out_at(branch).ok()??)))
    {
        return Err(fatal!["'", short(branch), "' is already used by worktree at '", top, "'"]);
    }
    let touches_files =
        start.is_some() || given.has("--force") || is_orphan || stays || is_checkout && key != Some("-b");
    if touches_files && (head.is_some() || target.is_some()) {
        move_files(git, given, head, target)?;
    }
    let was_there = new.as_ref().map_or(Ok(None), |new| git.reference(new))?.is_some();
    if let (Some(new), Some(target), false) = (&new, target, is_orphan) {
        let start = start.as_deref().unwrap_or(b"HEAD");
        git.make_branch(new, target, start)?;
        git.track(new, start, given.switch("--track"), given.has("--quiet"))?;
    }
    let from = if old == b"HEAD" { cat![head] } else { short(&old).to_vec() };
    let message = cat![
        "checkout: moving from ",
        from,
        " to ",
        branch.as_deref().map(short).or(start.as_deref()).unwrap_or(b"HEAD")
    ];
    let report = match (&branch, target) {
        _ if stays => Vec::new(),
        (Some(branch), _) => {
            git.replace_reference(b"HEAD", &Target::Link(branch.clone()), Some(&message))?;
            let verbs = [
                "Switched to branch",
                "Already on",
                "Switched to a new branch",
                "Switched to and reset branch",
                "Reset branch",
            ];
            cat![
                verbs[if new.is_none() { 0 } else { 2 + usize::from(was_there) }
                    + usize::from(*branch == old && (was_there || new.is_none()))],
                " '",
                short(branch),
                "'\n"
            ]
        }
        (None, Some(id)) => git
            .replace_reference(b"HEAD", &Target::Object(id), Some(&message))
            .and_then(|()| Ok(cat!["HEAD is now at ", git.one_line(id)?, "\n"]))?,
        (None, None) => return Err(fatal!["You are on a branch yet to be born"]),
    };
    autostash::quit_merge(git)?;
    if !given.has("--quiet") {
        if let Some(left) = head.filter(|_| old == b"HEAD" && head != target) {
            report_leaving(git, left, target)?;
        }
        git.err(&report);
        git.out(&if new.is_none() || was_there { tracking_report(git, true)? } else { Vec::new() })?;
    }
    succeed_if(git.hook("post-checkout", &[&cat![head.unwrap_or(NULL)], &cat![target.unwrap_or(NULL)], b"1"], b"")?)
}

/// Says where a detached `HEAD` was, and warns of the commits that nothing else leads to.
fn report_leaving(git: &Git, left: Id, target: Option<Id>) -> Result {
    let peeled = git.references("refs/")?.into_iter().filter_map(|(_, id)| git.store.peel(id).ok());
    let bottoms = peeled.filter(|found| found.1 == Kind::Commit).map(|found| found.0).chain(target).collect();
    let lost = Walk::new(git, Plan { tips: vec![left], bottoms, ..Plan::default() })?.commits()?;
    if lost.is_empty() {
        tell!(git, "Previous HEAD position was ", git.one_line(left)?);
        return Ok(());
    }
    let (noun, pronoun) = if lost.len() == 1 { ("commit", "it") } else { ("commits", "them") };
    tell!(
        git,
        "Warning: you are leaving ",
        lost.len(),
        " ",
        noun,
        " behind, not connected to\nany of your branches:\n"
    );
    let shown = if lost.len() > 5 { 4 } else { lost.len() };
    for commit in &lost[..shown] {
        tell!(git, "  ", git.one_line(commit.id)?);
    }
    tell!(git, (shown < lost.len()).then(|| cat![" ... and ", lost.len() - shown, " more.\n"]));
    tell!(git, "If you want to keep ", pronoun, " by creating a new branch, this may be a good time\nto do so with:\n");
    tell!(git, " git branch <new-branch-name> ", git.short_id(left)?, "\n");
    Ok(())
}

fn move_files(git: &Git, given: &Arguments, from: Option<Id>, to: Option<Id>) -> Result {
    let (mut index, tree, all) = (Index::load(git)?, git.store.tree_of(to)?, Pathspec::default());
    if given.has("--force") {
        return git.reset_hard(&mut index, tree, &all).and_then(|()| index.save(git));
    } else if index.has_conflicts() {
        git.name_conflicts(&index)?;
        return Err(failed!["you need to resolve your current index first"]);
    }
    succeed_if(git.advance(&mut index, git.store.tree_of(from)?, tree, "checkout")?)?;
    index.save(git)?;
    if given.has("--quiet") || to.is_none() {
        return Ok(());
    }
    // A staged edit is listed even if the file has been changed back.
    let edits = git.staged_changes(tree, &index, &all)?.into_iter().filter(|change| change.status == b'M');
    let changes = edits.chain(git.local_changes(tree, &index, &all)?).map(|change| (change.path, change.status));
    for (path, status) in BTreeMap::from_iter(changes) {
        say!(git, char::from(status), "\t", git.quote(&path));
    }
    Ok(())
}
