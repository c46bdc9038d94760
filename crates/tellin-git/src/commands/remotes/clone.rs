//! `git clone`.

use super::fetch::{following_tags, wishes};
use crate::commands::change::init;
use crate::commands::{Command, Needs};
use crate::prelude::*;
use crate::references::{Target, short};
use crate::remote::{Connection, Refspec, anonymous};
use crate::repository::remove_all;

pub const CLONE: Command = Command {
    name: "clone",
    summary: "Copy a repository",
    usage: "[OPTION]... URL [DIRECTORY]",
    needs: Needs::NoSearch,
    options: &["-q|--quiet -b|--branch= -o|--origin= -n|--no-checkout --bare --mirror --depth= --single-branch --no-tags -c|--config=
        -l|--local --no-hardlinks --progress"],
    run: |git, given| run(git, given),
};

fn run(git: &Git, given: &Arguments) -> Result {
    let (&[source] | &[source, _]) = &given.operands[..] else {
        return Err(usage("You must specify a repository to clone."));
    };
    let (is_bare, trimmed) = (given.has_any("--bare --mirror"), source.trim_end_with(|letter| letter == '/'));
    let name = base_name(trimmed.strip_suffix(b"/.git").unwrap_or(trimmed));
    let path = given
        .operands
        .get(1)
        .map_or_else(|| cat![name.strip_suffix(b".git").unwrap_or(name), when(is_bare, ".git")], |path| path.to_vec());
    let was_there = git.process.lstat(&path).is_ok();
    if was_there && !git.process.read_dir(&path).is_ok_and(|entries| entries.is_empty()) {
        return Err(fatal!["destination path '", path, "' already exists and is not an empty directory."]);
    }
    git.err(&cat![(!given.has("--quiet")).then(|| cat![
        "Cloning into ",
        when(is_bare, "bare repository "),
        "'",
        path,
        "'...\n"
    ])]);
    let (here, connection) = (git.process.cwd()?, Connection::open(git, &git.url_of(source, false), false)?);
    let url = cat![
        (!source.contains_str("://") && !source.starts_with(b"/")).then(|| cat![here, when(here != b"/", "/")]),
        source
    ];
    let made = fill(
        &mut init::create(git, &path, is_bare, connection.head.as_deref().map(short))?.0,
        given,
        &connection,
        &url,
    );
    if made.is_err() {
        git.process.chdir(&here)?;
        git.process
            .read_dir(&path)?
            .iter()
            .try_for_each(|entry| remove_all(git.process, &cat![path, "/", entry.name]))?;
        (!was_there).then(|| git.process.rmdir(&path)).transpose()?;
    }
    made
}

fn fill(git: &mut Git, given: &Arguments, connection: &Connection, url: &[u8]) -> Result {
    let (origin, is_bare) = (given.value("--origin").unwrap_or(b"origin"), git.top.is_none());
    git.top.iter().try_for_each(|top| git.process.chdir(top))?;
    for (key, value) in
        given.values("--config").into_iter().map(|setting| setting.split_once_str("=").unwrap_or((setting, b"true")))
    {
        git.configure(key, Some(value))?;
    }
    let usual = connection.head.as_deref().and_then(|name| connection.find(name));
    let chosen = match given.value("--branch") {
        Some(name) => Some(
            ["refs/heads/", "refs/tags/"]
                .iter()
                .find_map(|kind| connection.find(&cat![kind, name]))
                .ok_or_else(|| fatal!["Remote branch ", name, " not found in upstream ", origin])?,
        ),
        None => usual.or(connection.find(b"HEAD")),
    };
    let mut depth = given.number("--depth")?.filter(|depth| *depth > 0);
    let only = chosen.filter(|_| given.switch("--single-branch").unwrap_or(depth.is_some()));
    if !url.contains_str("://") && depth.take().is_some() {
        tell!(git, "warning: --depth is ignored in local clones; use file:// instead.");
    }
    let (source, tracking) = (only.map_or(&b"refs/heads/*"[..], |only| &only.name), cat!["refs/remotes/", origin, "/"]);
    let spec = match source.strip_prefix(b"refs/heads/") {
        _ if given.has("--mirror") => cat!["+refs/*:refs/*"],
        Some(name) if !is_bare => cat!["+", source, ":", tracking, name],
        _ => cat!["+", source, (source != b"HEAD").then(|| cat![":", source])],
    };
    super::remote::add(git, origin, url, (!is_bare || given.has("--mirror")).then_some(&spec))?;
    given.has("--mirror").then(|| git.configure(&cat!["remote.", origin, ".mirror"], Some(b"true"))).transpose()?;
    given
        .has("--no-tags")
        .then(|| git.configure(&cat!["remote.", origin, ".tagOpt"], Some(b"--no-tags")))
        .transpose()?;
    git.reload_config()?;
    let mut taken = wishes(connection, &Refspec::parse(&spec), false)?;
    if only.is_none() && !given.has_any("--no-tags --mirror") {
        taken.extend(wishes(connection, &Refspec::parse(b"refs/tags/*:refs/tags/*"), false)?);
    }
    connection.fetch(
        git,
        &Vec::from_iter(taken.iter().map(|wish| wish.id).chain(chosen.map(|chosen| chosen.id))),
        depth,
    )?;
    taken.extend(if given.has("--no-tags") { Vec::new() } else { following_tags(git, connection, &taken)? });
    connection.fetch(git, &Vec::from_iter(taken.iter().map(|wish| wish.id)), None)?;
    let message = cat!["clone: from ", anonymous(url)];
    taken.iter().try_for_each(|wish| {
        wish.destination.as_ref().map_or(Ok(()), |name| git.set_reference(name, wish.id, &message))
    })?;
    if let Some(target) = usual
        .map(|usual| cat![tracking, short(&usual.name)])
        .filter(|target| matches!(git.reference(target), Ok(Some(_))))
    {
        git.replace_reference(&cat![tracking, "HEAD"], &Target::Link(target), Some(&message))?;
    }
    let branch = chosen
        .map_or(git.branch()?, |chosen| Some(chosen.name.clone()).filter(|name| name.starts_with(b"refs/heads/")));
    branch.iter().filter(|_| !is_bare).try_for_each(|branch| git.follow_branch(branch, origin, branch, true))?;
    let Some(id) = chosen.map(|chosen| chosen.peeled.unwrap_or(chosen.id)) else {
        tell!(
            git,
            if taken.is_empty() {
                "warning: You appear to have cloned an empty repository."
            } else {
                "warning: remote HEAD refers to nonexistent ref, unable to checkout"
            }
        );
        return Ok(());
    };
    git.replace_reference(b"HEAD", &branch.map_or(Target::Object(id), Target::Link), Some(&message))?;
    git.set_reference("HEAD", id, &message)?;
    if is_bare || given.has("--no-checkout") {
        return Ok(());
    }
    let mut index = Index::empty();
    git.reset_hard(&mut index, git.store.commit(id)?.tree, &Pathspec::default()).and_then(|()| index.save(git))
}
