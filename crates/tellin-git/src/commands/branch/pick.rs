//! `git cherry-pick`, `git revert` and `git cherry`. A series keeps its state in `sequencer`, as git does.

use crate::commands::change::commit::COMMIT;
use crate::commands::look::status::Status;
use crate::commands::{Command, Needs};
use crate::config::Config;
use crate::history::selection::Revisions;
use crate::merge::Strategy;
use crate::merge::picking::Pick;
use crate::message::with_trailer;
use crate::prelude::*;

const SHARED: &str = "-n|--no-commit -e|--edit -s|--signoff -m|--mainline= --strategy= -X|--strategy-option= --continue --abort --skip --quit";

pub const CHERRY_PICK: Command = Command {
    name: "cherry-pick",
    summary: "Make the changes of other commits again",
    usage: "[OPTION]... COMMIT... | --continue | --skip | --abort | --quit",
    needs: Needs::WorkTree,
    options: &[SHARED, "-x --ff --allow-empty --keep-redundant-commits"],
    run: |git, given| run(git, given, false),
};

pub const REVERT: Command = Command {
    name: "revert",
    summary: "Undo commits, with new ones",
    options: &[SHARED],
    run: |git, given| run(git, given, true),
    ..CHERRY_PICK
};

pub const CHERRY: Command = Command {
    name: "cherry",
    summary: "Show which commits another branch has an equal of",
    usage: "[-v] [UPSTREAM [HEAD]]",
    needs: Needs::Repository,
    options: &["-v|--verbose"],
    run: |git, given| {
        let ([] | [_] | [_, _]) = given.operands[..] else { return Err(unsupported!["cherry with a limit"]) };
        let end = |place: usize, default: &str| {
            git.require_as(given.operands.get(place).unwrap_or(&default.as_bytes()), Kind::Commit)
        };
        let (upstream, head) = (end(0, "@{upstream}")?, end(1, "HEAD")?);
        let own = git.commits_between(&[head], &[upstream])?;
        let shared = git.equivalents(&own, &git.commits_between(&[upstream], &[head])?)?;
        for commit in own.iter().rev().filter(|commit| commit.parents.len() < 2) {
            say!(
                git,
                if shared.contains(&commit.id) { "- " } else { "+ " },
                commit.id,
                given.has("--verbose").then(|| cat![" ", commit.subject()])
            );
        }
        Ok(())
    },
};

/// Each option that lasts through a series, and its name in `sequencer/opts`.
const KEPT: [(&str, &str); 9] = [
    ("--no-commit", "no-commit"),
    ("--edit", "edit"),
    ("--signoff", "signoff"),
    ("--mainline", "mainline"),
    ("--strategy-option", "strategy-option"),
    ("-x", "record-origin"),
    ("--ff", "allow-ff"),
    ("--allow-empty", "allow-empty"),
    ("--keep-redundant-commits", "keep-redundant-commits"),
];

fn message(git: &Git, given: &Arguments, commit: &Commit, pick: &Pick) -> Result<Vec<u8>> {
    let subject = commit.message.lines().next().unwrap_or_default();
    let text = match subject.strip_prefix(b"Revert \"").filter(|inner| !inner.starts_with(b"Revert \"")) {
        _ if !pick.reverts && given.has("-x") => {
            with_trailer(&commit.message, &cat!["(cherry picked from commit ", commit.id, ")"])
        }
        _ if !pick.reverts => commit.message.clone(),
        inner => {
            let side = pick
                .parent(commit)?
                .filter(|_| commit.parents.len() > 1)
                .map(|parent| cat![", reversing\nchanges made to ", parent]);
            cat![
                inner.map_or_else(|| cat!["Revert \"", subject, "\""], |inner| cat!["Reapply \"", inner]),
                "\n\nThis reverts commit ",
                commit.id,
                side,
                ".\n"
            ]
        }
    };
    if given.has("--signoff") { git.signed_off(&text) } else { Ok(text) }
}

fn pick_one(git: &Git, given: &Arguments, commit: &Commit, reverts: bool) -> Result {
    let pick = Pick {
        reverts,
        mainline: given.number("--mainline")?,
        onto_index: given.has("--no-commit"),
        strategy: Strategy::from_arguments(git, given)?,
    };
    let (head, ours, command) = (git.head()?, git.head_tree()?, pick.command());
    let merged = pick.apply(git, commit).map_err(|error| match error {
        Error::Failed(message) => (tell!(git, "error: ", message), fatal![command, " failed"]).1,
        other => other,
    })?;
    if given.has("--ff") && merged.is_clean() && pick.parent(commit)? == head {
        return git.set_reference("HEAD", commit.id, b"cherry-pick: fast-forward");
    }
    merged.report(git)?;
    let mut text = message(git, given, commit, &pick)?;
    git.write("MERGE_MSG", &cat![text, git.conflict_note(&merged)])?;
    if reverts && (pick.onto_index || !merged.is_clean()) || !reverts && !pick.onto_index {
        git.write(if reverts { "REVERT_HEAD" } else { "CHERRY_PICK_HEAD" }, &cat![commit.id, "\n"])?;
    }
    let may_be_empty = given.has("--keep-redundant-commits")
        || given.has("--allow-empty") && git.first_parent_tree(commit)? == commit.tree;
    if !merged.is_clean() {
        tell!(
            git,
            "error: could not ",
            if reverts { "revert " } else { "apply " },
            git.short_id(commit.id)?,
            "... ",
            commit.subject()
        );
        git.hint(&cat![
            "After resolving the conflicts, mark them with\n\"git add/rm <pathspec>\", then run\n\"git ",
            command,
            " --continue\", or else --skip or --abort."
        ]);
        return Err(Error::Exit(1));
    } else if pick.onto_index {
        return Ok(());
    } else if merged.tree == ours && !may_be_empty {
        git.err(when(!reverts, "The previous cherry-pick is now empty, possibly due to conflict resolution.\nIf you wish to commit it anyway, use:\n\n    git commit --allow-empty\n\nOtherwise, please use 'git cherry-pick --skip'\n").as_bytes());
        Status::gather(git, &Arguments::default(), &Index::load(git)?, head, &Pathspec::default())?
            .print_long(&Arguments::default())?;
        return Err(Error::Exit(1));
    } else if given.has("--edit") {
        text = git.edited_message("COMMIT_EDITMSG", &text)?;
    }
    let author = if reverts { git.author()? } else { commit.author.clone() };
    let id = git.record(merged.tree, head.as_slice(), &author, &text, command.as_bytes(), head)?;
    ["MERGE_MSG", "CHERRY_PICK_HEAD"].into_iter().try_for_each(|name| git.remove(name))?;
    git.hook("post-commit", &[], b"")?;
    git.announce(id, true)
}

/// Does all that `sequencer/todo` holds after its first `done` lines. A line stays until it has been committed.
fn go_on(git: &Git, done: usize) -> Result {
    let (mut config, todo) = (Config::default(), git.read_line("sequencer/todo")?);
    config.read(git.process, &git.path("sequencer/opts"), "local", 0)?;
    let words = KEPT.iter().flat_map(|(key, name)| {
        config
            .all(cat!["options.", name])
            .filter(|value| *value != b"false")
            .map(move |value| cat![key, (value != b"true").then(|| cat!["=", value])])
    });
    let (words, lines) = (Vec::from_iter(words), Vec::from_iter(todo.lines()));
    let given = Arguments::parse("cherry-pick", CHERRY_PICK.options, &Vec::from_iter(words.iter().map(Vec::as_slice)))?;
    for (place, line) in lines.iter().enumerate().skip(done) {
        git.write("sequencer/todo", &cat![bstr::join("\n", &lines[place..]), "\n"])?;
        let name = line.split_str(" ").nth(1).ok_or_else(|| fatal!["invalid line in the list of commits: ", line])?;
        pick_one(git, &given, &*git.store.commit(git.require_as(name, Kind::Commit)?)?, line.starts_with(b"revert"))?;
    }
    git.remove("sequencer")
}

fn run(git: &mut Git, given: &Arguments, reverts: bool) -> Result {
    let (is_stopped, is_series) = (git.has("CHERRY_PICK_HEAD") || git.has("REVERT_HEAD"), git.has("sequencer/todo"));
    match given.last_of("--continue --abort --skip --quit") {
        Some("--quit") => return git.remove("sequencer").and_then(|()| git.forget_operation()),
        Some(_) if !is_stopped && !is_series => {
            tell!(git, "error: no cherry-pick or revert in progress");
            return Err(fatal![if reverts { "revert" } else { "cherry-pick" }, " failed"]);
        }
        Some("--abort") => {
            return git
                .abandon(if is_series { git.read_line("sequencer/head")? } else { cat![git.head()?] })
                .and_then(|()| git.remove("sequencer"));
        }
        Some("--skip") => return git.abandon(cat![git.head()?]).and_then(|()| go_on(git, 1)),
        Some(_) => {
            return is_stopped
                .then(|| COMMIT.call(git, &[b"--no-edit", b"--cleanup=strip"]))
                .transpose()
                .and_then(|_| go_on(git, 1));
        }
        None if given.operands.is_empty() => return Err(usage("a commit is needed")),
        None => {}
    }
    given.forbid("--ff", "--no-commit --edit --signoff -x")?;
    let mut words = Arguments::plain(&Vec::from_iter(
        given.operands.iter().map(|word| if *word == b"-" { b"@{-1}" } else { *word }),
    ));
    words.dashes = Some(words.operands.len());
    let plan = Revisions::read(git, &words)?.plan(git, &words)?;
    let is_range = !plan.bottoms.is_empty();
    let mut commits = if is_range {
        git.commits_between(&plan.tips, &plan.bottoms)?
    } else {
        plan.tips.iter().map(|id| git.store.commit(*id)).collect::<Result<_>>()?
    };
    (is_range && !reverts).then(|| commits.reverse());
    match &commits[..] {
        [] => return Err(fatal!["empty commit set passed"]),
        [only] if !is_range => return pick_one(git, given, only, reverts),
        _ if is_series => return Err(fatal!["a cherry-pick or revert is already in progress"]),
        _ => Strategy::from_arguments(git, given).map(drop)?,
    }
    let kept =
        given.found.iter().filter(|found| !found.is_negated).filter_map(|found| {
            Some((KEPT.iter().find(|kept| kept.0 == found.key)?.1, found.value.unwrap_or(b"true")))
        });
    git.write(
        "sequencer/opts",
        &cat!["[options]\n", Vec::from_iter(kept.flat_map(|(name, value)| cat!["\t", name, " = ", value, "\n"]))],
    )?;
    git.write("sequencer/head", &cat![git.head()?, "\n"])?;
    let lines = commits
        .iter()
        .map(|commit| Ok(cat![if reverts { "revert " } else { "pick " }, git.one_line(commit.id)?, "\n"]));
    git.write("sequencer/todo", &lines.collect::<Result<Vec<_>>>()?.concat())?;
    go_on(git, 0)
}
