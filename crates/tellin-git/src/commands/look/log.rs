//! `git log`, `show`, `reflog` and `shortlog`.

use crate::commands::{Command, Needs};
use crate::diff::options::{self, Formats};
use crate::history::pretty::{self, Format, Pretty};
use crate::history::selection::{self, Revisions, Selection};
use crate::history::show::{self, Merges, Show};
use crate::prelude::*;

pub const LOG: Command = Command {
    name: "log",
    summary: "Show commits",
    usage: "[OPTION]... [REVISION]... [--] [PATHSPEC]...",
    needs: Needs::Repository,
    options: &[
        selection::DECLARED,
        pretty::DECLARED,
        options::DECLARED,
        show::DECLARED,
        "--graph --follow -g|--walk-reflogs -q|--quiet",
    ],
    run: |git, given| log(git, given, None),
};

pub const SHOW: Command = Command {
    name: "show",
    summary: "Show commits with their diffs, or other objects",
    run: |git, given| show(git, given),
    ..LOG
};

pub const REFLOG: Command = Command {
    name: "reflog",
    summary: "Show where a reference has been",
    usage: "[show] [OPTION]... [REFERENCE]",
    needs: Needs::Repository,
    options: &[],
    run: |git, given| match given.operands[..] {
        [b"exists", name] => succeed_if(crate::references::is_valid(name) && git.has(cat!["logs/", name])),
        [verb @ (b"expire" | b"delete" | b"list"), ..] => Err(unsupported!["reflog ", verb]),
        [b"show", ref words @ ..] | ref words => {
            log(git, &Arguments::parse("log", LOG.options, &[&[&b"-g"[..]], words].concat())?, Some(b"oneline"))
        }
    },
};

pub const SHORTLOG: Command = Command {
    name: "shortlog",
    summary: "Count and list commits by author",
    usage: "[OPTION]... [REVISION]... [--] [PATHSPEC]...",
    needs: Needs::Repository,
    options: &["-s|--summary -n|--numbered -e|--email -c --format|--pretty? --date=", selection::DECLARED],
    run: |git, given| shortlog(git, given),
};

pub fn log(git: &Git, given: &Arguments, format: Option<&[u8]>) -> Result {
    let revisions = Revisions::read(git, given)?.or_head(git)?;
    let mut show =
        Show::read(Pretty::read(git, given, format)?, given, &revisions.pathspec, Formats::NONE, Merges::Nothing)?;
    let mut plan = revisions.plan(git, given)?;
    if given.has("--follow") {
        (plan.pathspec, plan.rewrites_parents) = (Pathspec::default(), false);
    }
    show.print_all(Selection::new(git, given, &revisions, plan, true)?)?;
    if show.is_faulty { Err(Error::Exit(2)) } else { Ok(()) }
}

fn show(git: &Git, given: &Arguments) -> Result {
    given.refuse("--graph --follow --walk-reflogs", "show")?;
    let mut revisions = Revisions::read(git, given)?.or_head(git)?;
    let mut show =
        Show::read(Pretty::read(git, given, None)?, given, &revisions.pathspec, Formats::PATCH, Merges::Dense)?;
    if revisions.named.iter().any(|named| named.is_excluded) || given.has("--max-count") {
        return show.print_all(Selection::new(git, given, &revisions, revisions.plan(git, given)?, true)?);
    }
    given.refuse("--skip", "show")?;
    let mut shown = HashSet::default();
    for mut named in std::mem::take(&mut revisions.named) {
        while git.store.kind(named.id)? == Kind::Tag {
            let (tag, has_shown) = (git.store.tag(named.id)?, std::mem::replace(&mut show.has_shown, true));
            let tagger = tag
                .tagger
                .filter(|_| !matches!(show.pretty.format, Format::OneLine))
                .map(|tagger| show.pretty.person("Tagger", &tagger))
                .transpose()?;
            git.out(&cat![when(has_shown, "\n"), "tag ", tag.name, "\n", tagger, "\n", tag.message])?;
            named.id = tag.target;
        }
        let object = git.store.read(named.id)?;
        if object.kind == Kind::Blob {
            git.out(&object.data)?;
        } else if object.kind == Kind::Tree {
            say!(git, when(std::mem::replace(&mut show.has_shown, true), "\n"), "tree ", named.name, "\n");
            git.store
                .entries(named.id, &object.data)?
                .iter()
                .try_for_each(|(name, item)| git.out(&cat![name, when(item.is_tree(), "/"), "\n"]))?;
        } else if shown.insert(named.id) {
            let commit = git.store.commit(named.id)?;
            let is_changed =
                |parent: Option<Id>| git.trees_differ(git.store.tree_of(parent)?, commit.tree, &revisions.pathspec);
            if revisions.pathspec.is_empty() || is_changed(commit.parents.first().copied())? {
                revisions.named = vec![named];
                show.print_all(Selection::new(git, given, &revisions, revisions.plan(git, given)?, false)?)?;
            }
        }
    }
    if show.is_faulty { Err(Error::Exit(2)) } else { Ok(()) }
}

/// With no revision it summarises `HEAD`, as the real one does on a terminal, unless a log comes on standard input.
fn shortlog(git: &Git, given: &Arguments) -> Result {
    let (revisions, pretty) = (Revisions::read(git, given)?, Pretty::read(git, given, None)?);
    let mut groups = BTreeMap::<Vec<u8>, Vec<Vec<u8>>>::new();
    let mut add = |person: &crate::identity::Person, subject: Vec<u8>| {
        let (person, bare) = (
            git.mapped(person),
            subject
                .strip_prefix(b"[PATCH")
                .and_then(|rest| rest.split_once_str("]"))
                .map(|parts| parts.1.trim_ascii().to_vec()),
        );
        groups
            .entry(if given.has("--email") { person.address() } else { person.name })
            .or_default()
            .push(bare.unwrap_or(subject));
    };
    if revisions.is_given || git.process.is_terminal(0) || git.process.is_empty_call_input(0)? {
        let revisions = revisions.or_head(git)?;
        for step in Selection::new(git, given, &revisions, revisions.plan(git, given)?, true)?.steps()? {
            let subject = if given.has("--pretty") {
                pretty.body(&step, None)?.lines().next().unwrap_or_default().to_vec()
            } else {
                step.commit.subject()
            };
            add(if given.has("-c") { &step.commit.committer } else { &step.commit.author }, subject);
        }
    } else {
        given.refuse("-c --pretty", "a log on standard input")?;
        let log = git.input()?;
        for entry in log.split_str("\nAuthor: ").skip(1) {
            let subject = entry.split_once_str("\n\n").and_then(|parts| parts.1.lines().next()).unwrap_or_default();
            add(
                &crate::identity::Person::parse(entry.lines().next().unwrap_or_default()),
                subject.trim_ascii().to_vec(),
            );
        }
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|group| std::cmp::Reverse(given.has("--numbered").then_some(group.1.len())));
    for (name, subjects) in groups {
        match given.has("--summary") {
            true => say!(git, format!("{:6}\t", subjects.len()), name),
            false => say!(
                git,
                name,
                " (",
                subjects.len(),
                "):\n",
                Vec::from_iter(subjects.iter().rev().flat_map(|subject| cat!["      ", subject, "\n"]))
            ),
        }
    }
    Ok(())
}
