//! `git rev-parse`, which answers each word in turn.

use crate::commands::{Command, Needs};
use crate::history::selection::Named;
use crate::prelude::*;

pub const REV_PARSE: Command = Command {
    name: "rev-parse",
    summary: "Resolve revisions, and say where the repository is",
    usage: "[--verify] [-q] [--short[=LENGTH]] [--abbrev-ref] [--symbolic-full-name] [--show-toplevel] [--git-dir]... [REVISION]...",
    needs: Needs::Repository,
    options: &[],
    run: |git, given| run(git, &given.operands),
};

fn fact(git: &Git, word: &[u8], is_absolute: bool) -> Result<Option<Vec<u8>>> {
    let up = "../".repeat(git.prefix.find_iter("/").count());
    let near = |path: &Vec<u8>, climbs: bool| match git.top.as_ref().map(|top| path.strip_prefix(&cat![top, "/"][..])) {
        Some(Some(own)) if !is_absolute && (climbs || git.prefix.is_empty()) => cat![up, own],
        None if !is_absolute && git.process.cwd().is_ok_and(|here| here == *path) => cat!["."],
        _ => path.clone(),
    };
    Ok(Some(match word {
        b"--show-toplevel" => git.require_work_tree().map(|()| cat![git.top])?,
        b"--show-prefix" => git.prefix.clone(),
        b"--show-cdup" => up.into(),
        b"--git-dir" => near(&git.directory, false),
        b"--absolute-git-dir" => git.directory.clone(),
        b"--git-common-dir" => near(&git.common_directory, true),
        b"--is-inside-work-tree" => git.top.is_some().to_string().into(),
        b"--is-inside-git-dir" => git.process.cwd()?.starts_with(&git.directory).to_string().into(),
        b"--is-bare-repository" => (git.top.is_none() && git.config.is_on("core.bare")).to_string().into(),
        b"--is-shallow-repository" => git.has("shallow").to_string().into(),
        b"--show-object-format" => cat!["sha1"],
        b"--show-ref-format" => cat!["files"],
        _ => return Ok(word.strip_prefix(b"--git-path=").map(|name| near(&git.path(name), true))),
    }))
}

fn run(git: &Git, words: &[&[u8]]) -> Result {
    let (mut style, mut length, mut verifies, mut is_quiet, mut is_absolute) = (&b""[..], 40, false, false, false);
    let (mut held, mut words) = (Vec::new(), words.iter().copied());
    let print = |named: &Named, style: &[u8], length: usize| {
        let text = match style {
            b"" => Some(git.store.abbreviate(named.id, length)?.into()),
            b"--symbolic" => Some(named.name.clone()),
            b"--symbolic-full-name" => git.full_name(&named.name)?,
            _ => git.full_name(&named.name)?.map(|full| git.shorten(&full)).transpose()?,
        };
        git.out(&cat![text.map(|text| cat![when(named.is_excluded, "^"), text, "\n"])])
    };
    let single = |is_quiet: bool| if is_quiet { Error::Exit(1) } else { fatal!["Needed a single revision"] };
    while let Some(word) = words.next() {
        let word = &cat![word, (word == b"--git-path").then(|| cat!["=", words.next()])][..];
        match word.split_once_str("=").unwrap_or((word, b"")) {
            _ if let Some(answer) = fact(git, word, is_absolute)? => say!(git, answer),
            (b"--verify", _) => verifies = true,
            (b"-q" | b"--quiet", _) => is_quiet = true,
            (b"--short", digits) => (verifies, length) = (true, number(digits).map_or_else(|| git.abbreviation(), Ok)?),
            (b"--abbrev-ref", _) => style = b"--abbrev-ref",
            (b"--symbolic", _) => style = b"--symbolic",
            (b"--symbolic-full-name", _) if style.is_empty() => style = b"--symbolic-full-name",
            (b"--symbolic-full-name" | b"--end-of-options", _) => {}
            (b"--path-format", b"absolute") => is_absolute = true,
            (kind @ (b"--all" | b"--branches" | b"--tags" | b"--remotes"), b"") => {
                let prefix =
                    cat!["refs/", if kind == b"--branches" { b"heads" } else { &kind[2..] }, "/"].replace("all/", "");
                let named = |(name, id): (Vec<u8>, Id)| Named {
                    id,
                    name: name[if kind == b"--all" { 0 } else { prefix.len() }..].to_vec(),
                    is_excluded: false,
                    is_left: false,
                };
                git.references(&prefix)?
                    .into_iter()
                    .try_for_each(|reference| print(&named(reference), style, length))?;
            }
            (b"--", _) => [word.to_vec()]
                .into_iter()
                .chain(words.by_ref().map(<[u8]>::to_vec))
                .filter(|_| !verifies)
                .try_for_each(|word| git.out(&cat![word, "\n"]))?,
            ([b'-', ..], _) => return Err(unsupported!["rev-parse ", word]),
            _ => match git.parse_range(word)? {
                Some(named) if verifies => held.extend(named),
                Some(mut named) => {
                    named.reverse();
                    word.ends_with(b"^@").then(|| named.reverse());
                    named.iter().try_for_each(|named| print(named, style, length))?;
                }
                None if verifies => return Err(single(is_quiet)),
                None => git.out(&cat![word, "\n"]).and_then(|()| git.require_paths(&[word]))?,
            },
        }
    }
    match &held[..] {
        [only] => print(only, style, length),
        _ if verifies => Err(single(is_quiet)),
        _ => Ok(()),
    }
}
