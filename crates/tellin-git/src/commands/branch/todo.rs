//! A rebase's list of things to do, and doing them.

use super::rebase::{end, require_clean};
use crate::console::Child;
use crate::merge::Strategy;
use crate::merge::picking::Pick;
use crate::message::body;
use crate::prelude::*;
use crate::references::Target;

const VERBS: [(&str, &str); 9] = [
    ("pick", "p"),
    ("reword", "r"),
    ("edit", "e"),
    ("squash", "s"),
    ("fixup", "f"),
    ("drop", "d"),
    ("exec", "x"),
    ("break", "b"),
    ("noop", "noop"),
];
const LACKING: [&str; 8] = ["label", "l", "reset", "t", "merge", "m", "update-ref", "u"];

pub fn file(name: &str) -> String {
    format!("rebase-merge/{name}")
}

struct Instruction<'a> {
    verb: &'static str,
    commit: Option<Rc<Commit>>,
    rest: &'a [u8],
}

fn parse<'a>(git: &Git, line: &'a [u8]) -> Result<Instruction<'a>> {
    let split =
        |text: &'a [u8]| text.split_once_str(" ").map_or((text, &b""[..]), |(word, rest)| (word, rest.trim_ascii()));
    let (word, rest) = split(line.trim_ascii());
    match VERBS.iter().find(|verb| [verb.0, verb.1].map(str::as_bytes).contains(&word)).map(|verb| verb.0) {
        Some(verb @ ("exec" | "break" | "noop")) => Ok(Instruction { verb, commit: None, rest }),
        Some(verb) if let Some(id) = git.resolve_as(split(rest).0, Kind::Commit)? => {
            Ok(Instruction { verb, commit: Some(git.store.commit(id)?), rest: split(rest).1 })
        }
        _ if LACKING.map(str::as_bytes).contains(&word) || rest.starts_with(b"-") => {
            Err(unsupported!["the rebase instruction ", line])
        }
        _ => Err(failed!["invalid line in the list: ", line]),
    }
}

fn lines(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.lines().filter(|line| !matches!(line.trim_ascii(), [] | [b'#', ..]))
}

/// With whole verbs and names, and no comments.
pub fn checked(git: &Git, list: &[u8]) -> Result<Vec<u8>> {
    let (mut text, mut has_commit) = (Vec::new(), git.has(file("done")));
    for line in lines(list) {
        let Instruction { verb, commit, rest } = parse(git, line)?;
        if matches!(verb, "squash" | "fixup") && !has_commit {
            return Err(failed!["cannot '", verb, "' without a previous commit"]);
        }
        has_commit |= commit.is_some() && verb != "drop";
        text.extend(cat![verb, commit.map(|commit| cat![" ", commit.id]), when(!rest.is_empty(), " "), rest, "\n"]);
    }
    Ok(text)
}

/// Stores the list, and gives the commit to start from, which is past the picks that would change nothing.
pub fn start(git: &Git, list: &[u8], mut onto: Id, forwards: bool) -> Result<Id> {
    let mut done = 0;
    for line in list.lines_with_terminator().filter(|_| forwards) {
        match parse(git, line)? {
            Instruction { verb: "pick", commit: Some(commit), .. } if commit.parents == [onto] => {
                (onto, done) = (commit.id, done + line.len())
            }
            _ => break,
        }
    }
    git.write(file("end"), &cat![list.lines().count(), "\n"])?;
    git.write(file("done"), &list[..done])
        .and_then(|()| git.write(file("git-rebase-todo"), &list[done..]))
        .map(|()| onto)
}

/// Takes the files to a commit, and then `HEAD` to `target`.
pub fn move_to(git: &Git, commit: Id, target: &Target, message: &[u8]) -> Result {
    let mut index = Index::load(git)?;
    succeed_if(git.advance(&mut index, git.head_tree()?, git.store.commit(commit)?.tree, "checkout")?)?;
    index.save(git).and_then(|()| git.replace_reference(b"HEAD", target, Some(message)))
}

/// Commits what is staged as `verb` asks: as a commit like `original`, or into the last one.
fn commit(git: &Git, verb: &str, original: &Commit, action: &[u8], edits: bool) -> Result<Id> {
    let (head, tree) = (git.store.commit(git.require(b"HEAD")?)?, Index::load(git)?.tree(git, true)?);
    let is_marked = original.message.starts_with(b"squash! ") || original.message.starts_with(b"fixup! ");
    let (mut text, author, mut parents) = match verb {
        "fixup" | "amend" => (head.message.clone(), &head.author, head.parents.clone()),
        "squash" => (
            cat![head.message, "\n", if is_marked { body(&original.message) } else { &original.message }],
            &head.author,
            head.parents.clone(),
        ),
        _ => (original.message.clone(), &original.author, vec![head.id]),
    };
    let root = parse_id(&git.read_line(file("squash-onto"))?);
    parents.retain(|parent| Some(*parent) != root);
    if edits || matches!(verb, "squash" | "reword") {
        text = git.edited_message("COMMIT_EDITMSG", &text)?;
    }
    git.record(tree, &parents, author, &text, action, Some(head.id))
}

fn stop_at(git: &Git, commit: &Commit) -> Result {
    let mut fields = Vec::new();
    for (name, value) in [
        ("NAME", commit.author.name.clone()),
        ("EMAIL", commit.author.email.clone()),
        ("DATE", cat!["@", commit.author.when.raw()]),
    ] {
        fields.extend(cat!["GIT_AUTHOR_", name, "='", value.replace("'", "'\\''"), "'\n"]);
    }
    git.write(file("author-script"), &fields).and_then(|()| git.write(file("message"), &commit.message))?;
    [file("stopped-sha"), "REBASE_HEAD".to_owned()].iter().try_for_each(|name| git.write(name, &cat![commit.id, "\n"]))
}

fn pick(git: &Git, verb: &str, original: &Commit, action: &[u8], forwards: bool) -> Result {
    let (head, is_joined) = (git.require(b"HEAD")?, matches!(verb, "squash" | "fixup"));
    let is_on_parent =
        original.parents == [head] || original.parents.is_empty() && git.read_line(file("squash-onto"))? == cat![head];
    if forwards && is_on_parent && !is_joined && verb != "reword" {
        return move_to(git, original.id, &Target::Object(original.id), &cat![action, ": fast-forward"])
            .map_err(|_| failed!["could not fast-forward to ", original.id]);
    }
    let words = git.read_line(file("strategy_opts"))?;
    let words = Vec::from_iter(
        words
            .split_str(" ")
            .map(|word| word.trim_with(|letter| "\"'-".contains(letter)))
            .filter(|word| !word.is_empty()),
    );
    let merged = Pick { strategy: Strategy::read(git, &words)?, ..Pick::default() }.apply(git, original)?;
    let is_emptied = merged.tree == git.head_tree()? && !is_joined && git.first_parent_tree(original)? != original.tree;
    if !merged.is_clean() || is_emptied && !git.has(file("drop_redundant_commits")) {
        merged.report(git)?;
        git.write("MERGE_MSG", &cat![original.message, git.conflict_note(&merged)])
            .and_then(|()| stop_at(git, original))?;
        tell!(
            git,
            "error: could not apply ",
            git.short_id(original.id)?,
            "... ",
            original.subject(),
            when(merged.is_clean(), ": it is now empty")
        );
        git.hint(b"Resolve all conflicts manually, mark them as resolved with\n\"git add/rm <conflicted_files>\", then run \"git rebase --continue\".\nYou can instead skip this commit: run \"git rebase --skip\".\nTo abort and get back to the state before \"git rebase\", run \"git rebase --abort\".");
        return Err(Error::Exit(1));
    } else if is_emptied {
        tell!(git, "dropping ", original.id, " ", original.subject(), " -- patch contents already upstream");
        return Ok(());
    }
    let id = commit(git, verb, original, &cat![action, " (", verb, ")"], false)?;
    let left = git.read_line(file("git-rebase-todo"))?;
    let is_chained =
        lines(&left).next().is_some_and(|line| line.starts_with(b"squash ") || line.starts_with(b"fixup "));
    if verb == "reword" || verb == "squash" && !is_chained { git.announce(id, true) } else { Ok(()) }
}

/// For `--continue`: commits what the user has staged since the stop.
pub fn commit_staged(git: &Git) -> Result {
    let index = Index::load(git)?;
    git.name_conflicts(&index)?;
    if git.unstaged_changes(&index, &Pathspec::default())?.iter().any(|change| change.new.mode != Item::SUBMODULE) {
        say!(git, "You must edit all merge conflicts and then\nmark them as resolved using git add");
        return Err(Error::Exit(1));
    } else if index.tree(git, false)? != git.head_tree()? {
        let (done, amended) = (git.read_line(file("done"))?, git.read_line(file("amend"))?);
        let last = lines(&done).last().map(|line| parse(git, line)).transpose()?;
        let Some(Instruction { verb, commit: Some(original), .. }) = last.filter(|_| {
            git.has(file("stopped-sha"))
                && (amended.is_empty() || git.head().is_ok_and(|head| head == parse_id(&amended)))
        }) else {
            return Err(failed![
                "you have staged changes in your working tree.\nCommit them, and then run: git rebase --continue"
            ]);
        };
        let verb = if verb == "edit" && !amended.is_empty() { "amend" } else { verb };
        git.announce(
            commit(git, verb, &original, b"rebase (continue)", true)?,
            matches!(verb, "amend" | "squash" | "fixup"),
        )?;
    }
    git.forget_operation()
}

fn finish(git: &Git, action: &[u8]) -> Result {
    let (branch, head, is_quiet) = (git.read_line(file("head-name"))?, git.require(b"HEAD")?, git.has(file("quiet")));
    if branch.starts_with(b"refs/") {
        let old = parse_id(&git.read_line(file("orig-head"))?);
        git.move_reference(
            &branch,
            head,
            old,
            &cat![action, " (finish): ", branch, " onto ", git.read_line(file("onto"))?],
        )?;
        git.replace_reference(
            b"HEAD",
            &Target::Link(branch.clone()),
            Some(&cat![action, " (finish): returning to ", branch]),
        )?;
    }
    end(git).inspect(|()| git.err(&cat![(!is_quiet).then(|| cat!["Successfully rebased and updated ", branch, ".\n"])]))
}

/// Does what is left, until something stops it. With `forwards`, a commit that is already in its place is kept.
pub fn go_on(git: &Git, action: &[u8], forwards: bool) -> Result {
    loop {
        let (list, done) =
            (git.read(file("git-rebase-todo"))?.unwrap_or_default(), git.read(file("done"))?.unwrap_or_default());
        let mut left = lines(&list);
        let Some(line) = left.next() else { return finish(git, action) };
        let Instruction { verb, commit, rest } = parse(git, line)?;
        [file("stopped-sha"), file("amend"), file("message"), file("author-script"), "REBASE_HEAD".to_owned()]
            .iter()
            .try_for_each(|name| git.remove(name))?;
        git.write(file("done"), &cat![done, line, "\n"])
            .and_then(|()| git.write(file("msgnum"), &cat![done.lines().count() + 1, "\n"]))?;
        git.write(file("git-rebase-todo"), &Vec::from_iter(left.flat_map(|line| cat![line, "\n"])))?;
        match (verb, commit) {
            ("break", _) => return Ok(()).inspect(|()| tell!(git, "Stopped at a break")),
            ("exec", _) => {
                git.err(&cat![(!git.has(file("quiet"))).then(|| cat!["Executing: ", rest, "\n"])]);
                match git.run_line(rest, &[], Child::default())?.0 {
                    0 => require_clean(git, "rebase")?,
                    _ => {
                        return Err(failed![
                            "execution failed: ",
                            rest,
                            "\nYou can fix the problem, and then run\n\n  git rebase --continue\n"
                        ]);
                    }
                }
            }
            ("drop", _) | (_, None) => {}
            (_, Some(commit)) => {
                if let Err(error) = pick(git, verb, &commit, action, forwards) {
                    // What could not even be begun is still to do.
                    matches!(error, Error::Failed(_))
                        .then(|| git.write(file("git-rebase-todo"), &list).and(git.write(file("done"), &done)))
                        .transpose()?;
                    return Err(error);
                } else if verb == "edit" {
                    tell!(
                        git,
                        "Stopped at ",
                        git.short_id(commit.id)?,
                        "...  ",
                        commit.subject(),
                        "\nAmend the commit, and then run: git rebase --continue"
                    );
                    return stop_at(git, &commit).and_then(|()| git.write(file("amend"), &cat![git.head()?, "\n"]));
                }
            }
        }
    }
}
