//! `git remote` and `git ls-remote`.

use super::fetch::FETCH;
use crate::commands::{Command, Needs};
use crate::prelude::*;
use crate::references::{Target, is_valid};
use crate::remote::Connection;

pub const REMOTE: Command = Command {
    name: "remote",
    summary: "List and change the named remotes",
    usage: "[-v] | add | remove | rename | get-url | set-url | set-head | update | prune ...",
    needs: Needs::Repository,
    options: &["-v|--verbose -f|--fetch --push -p|--prune"],
    run,
};

pub const LS_REMOTE: Command = Command {
    name: "ls-remote",
    summary: "List the references of a remote",
    usage: "[OPTION]... [REMOTE [PATTERN]...]",
    needs: Needs::Nothing,
    options: &["-h|-b|--branches|--heads -t|--tags --refs --symref --exit-code --get-url -q|--quiet"],
    run: |git, given| list(git, given),
};

fn list(git: &Git, given: &Arguments) -> Result {
    let url = git.url_of(&given.operands.first().map_or_else(|| git.usual_remote(), |name| Ok(name.to_vec()))?, false);
    if given.has("--get-url") {
        return git.out(&cat![url, "\n"]);
    }
    let (connection, patterns, mut has_found) =
        (Connection::open(git, &url, false)?, given.operands.get(1..).unwrap_or_default(), false);
    for offered in &connection.references {
        let is_kind = [("--heads", "refs/heads/"), ("--tags", "refs/tags/")]
            .iter()
            .any(|(key, prefix)| given.has(key) && offered.name.starts_with(prefix.as_bytes()));
        let lines = [(offered.id, offered.name.clone())]
            .into_iter()
            .chain(offered.peeled.map(|id| (id, cat![offered.name, "^{}"])));
        for (id, name) in lines.filter(|(_, name)| {
            (is_kind || !given.has_any("--heads --tags")) && (!given.has("--refs") || is_valid(name) && name != b"HEAD")
        }) {
            if patterns.is_empty()
                || patterns.iter().any(|pattern| glob(&cat!["*/", pattern], &cat!["/", name], false, false))
            {
                say!(
                    git,
                    connection
                        .head
                        .as_ref()
                        .filter(|_| given.has("--symref") && name == b"HEAD")
                        .map(|head| cat!["ref: ", head, "\tHEAD\n"]),
                    id,
                    "\t",
                    name
                );
                has_found = true;
            }
        }
    }
    if has_found || !given.has("--exit-code") { Ok(()) } else { Err(Error::Exit(2)) }
}

/// With no new name, it removes the remote.
fn rename(git: &Git, old: &[u8], new: Option<&[u8]>) -> Result {
    let [from, to] = [old, new.unwrap_or_default()].map(|name| cat!["refs/remotes/", name, "/"]);
    let links = git
        .references(&from)?
        .into_iter()
        .map(|(name, _)| Ok((git.target(&name)?, name)))
        .collect::<Result<Vec<_>>>()?;
    for (target, name) in links {
        let target = target.filter(|_| new.is_some()).map(|target| {
            if let Target::Link(link) = target { Target::Link(link.replacen(&from, &to, 1)) } else { target }
        });
        target.map_or(Ok(()), |target| {
            git.replace_reference(&name.replacen(&from, &to, 1), &target, Some(b"remote: renamed"))
        })?;
        git.delete_reference(&name)?;
    }
    for branch in git
        .config
        .subsections("branch")
        .into_iter()
        .filter(|branch| git.config.get(cat!["branch.", branch, ".remote"]) == Some(old))
    {
        git.configure(&cat!["branch.", branch, ".remote"], new)?;
        new.is_none().then(|| git.configure(&cat!["branch.", branch, ".merge"], None)).transpose()?;
    }
    git.rename_section(&cat!["remote.", old], new.map(|new| cat!["remote.", new]).as_deref())?;
    git.edit_config(|text, _| {
        Ok(if new.is_some() { text.replace(cat![":", from], cat![":", to]) } else { text.to_vec() })
    })
}

pub fn add(git: &Git, name: &[u8], url: &[u8], spec: Option<&[u8]>) -> Result {
    if !is_valid(&cat!["refs/remotes/", name, "/test"]) {
        return Err(fatal!["'", name, "' is not a valid remote name"]);
    }
    git.configure(&cat!["remote.", name, ".url"], Some(url))?;
    spec.map_or(Ok(()), |spec| git.configure(&cat!["remote.", name, ".fetch"], Some(spec)))
}

fn run(git: &mut Git, given: &Arguments) -> Result {
    let names = Vec::from_iter(git.config.subsections("remote").into_iter().map(<[u8]>::to_vec));
    let (exists, pushes) = (|name: &[u8]| names.iter().any(|own| own == name), given.has("--push"));
    match given.operands[..] {
        [] if given.has("--verbose") => names.iter().try_for_each(|name| {
            say!(git, name, "\t", git.url_of(name, false), " (fetch)");
            git.urls_of(name, true).iter().try_for_each(|url| git.out(&cat![name, "\t", url, " (push)\n"]))
        }),
        [] | [b"show"] => names.iter().try_for_each(|name| git.out(&cat![name, "\n"])),
        [b"add", name, _] | [b"rename", _, name] if exists(name) => {
            Err(Error::Exit(3)).inspect_err(|_| tell!(git, "error: remote ", name, " already exists."))
        }
        [b"add", name, url] => {
            add(git, name, url, Some(&cat!["+refs/heads/*:refs/remotes/", name, "/*"]))?;
            git.reload_config()?;
            if given.has("--fetch") {
                git.out(&cat!["Updating ", name, "\n"]).and_then(|()| FETCH.call(git, &[name]))
            } else {
                Ok(())
            }
        }
        [b"update"] => FETCH.call(git, &[b"--all", if given.has("--prune") { b"--prune" } else { b"--all" }]),
        [verb @ (b"show" | b"set-branches" | b"update"), ..] => Err(unsupported!["remote ", verb]),
        [_, name, ..] if !exists(name) => {
            Err(Error::Exit(2)).inspect_err(|_| tell!(git, "error: No such remote: '", name, "'"))
        }
        [b"remove" | b"rm", name] => rename(git, name, None),
        [b"rename", _, new] if !is_valid(&cat!["refs/remotes/", new, "/test"]) => {
            Err(fatal!["'", new, "' is not a valid remote name"])
        }
        [b"rename", old, new] => rename(git, old, Some(new)),
        [b"get-url", name] => git.out(&cat![git.url_of(name, pushes), "\n"]),
        [b"set-url", name, url] => {
            git.configure(&cat!["remote.", name, if pushes { ".pushurl" } else { ".url" }], Some(url))
        }
        [b"set-head", name, branch] => {
            let target = cat!["refs/remotes/", name, "/", branch];
            git.reference(&target)?.ok_or_else(|| failed!["Not a valid ref: ", target])?;
            git.replace_reference(
                &cat!["refs/remotes/", name, "/HEAD"],
                &Target::Link(target),
                Some(b"remote set-head"),
            )
        }
        [b"prune", name] => {
            let url = git.url_of(name, false);
            for (place, stale) in
                super::fetch::prune(git, &Connection::open(git, &url, false)?, &git.fetch_specs(name))?
                    .iter()
                    .enumerate()
            {
                say!(
                    git,
                    (place == 0).then(|| cat!["Pruning ", name, "\nURL: ", url, "\n"]),
                    " * [pruned] ",
                    crate::references::short(stale)
                );
            }
            Ok(())
        }
        _ => Err(usage("unknown subcommand of remote, or the wrong number of arguments")),
    }
}
