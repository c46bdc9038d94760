//! References, for scripts.

use crate::commands::branch::listing;
use crate::commands::{Command, Needs};
use crate::prelude::*;
use crate::references::{Target, is_valid};

pub const SHOW_REF: Command = Command {
    name: "show-ref",
    summary: "List references, or check that they exist",
    usage: "[OPTION]... [PATTERN]...",
    needs: Needs::Repository,
    options: &["--branches|--heads --tags --head -d|--dereference -s|--hash? --abbrev? --verify -q|--quiet"],
    run: |git, given| show(git, given),
};

pub const FOR_EACH_REF: Command = Command {
    name: "for-each-ref",
    summary: "List references in a format",
    usage: "[OPTION]... [PATTERN]...",
    needs: Needs::Repository,
    options: &[listing::DECLARED, "--count="],
    run: |git, given| {
        let is_under = |pattern: &[u8], name: &[u8]| {
            name.strip_prefix(pattern).is_some_and(|rest| pattern.ends_with(b"/") || matches!(rest, [] | [b'/', ..]))
        };
        let mut chosen = git.choose(given, git.references("refs/")?, "", &|pattern, name| {
            is_under(pattern, name) || glob(pattern, name, true, given.has("--ignore-case"))
        })?;
        chosen.truncate(given.number("--count")?.filter(|count| *count > 0).unwrap_or(usize::MAX));
        git.print_references(given, &chosen, b"%(objectname) %(objecttype)\t%(refname)")
    },
};

pub const SYMBOLIC_REF: Command = Command {
    name: "symbolic-ref",
    summary: "Read or change what a reference links to",
    usage: "[OPTION]... NAME [TARGET]",
    needs: Needs::Repository,
    options: &["-q|--quiet --short -d|--delete -m="],
    run: |git, given| match given.operands[..] {
        [name] => match git.follow(name)?.0 {
            target if target == name && given.has("--quiet") => Err(Error::Exit(1)),
            target if target == name => Err(fatal!["ref ", name, " is not a symbolic ref"]),
            _ if given.has("--delete") && name == b"HEAD" => Err(fatal!["deleting 'HEAD' is not allowed"]),
            _ if given.has("--delete") => git.delete_reference(name),
            target => git.out(&cat![if given.has("--short") { git.shorten(&target)? } else { target }, "\n"]),
        },
        [name, target] if is_valid(name) && is_valid(target) && target.starts_with(b"refs/") => {
            git.replace_reference(name, &Target::Link(target.to_vec()), Some(given.value("-m").unwrap_or_default()))
        }
        [name, target] => Err(fatal!["Refusing to set '", name, "' to invalid ref '", target, "'"]),
        _ => Err(usage("symbolic-ref takes a name, and perhaps a target")),
    },
};

pub const UPDATE_REF: Command = Command {
    name: "update-ref",
    summary: "Change or delete a reference",
    usage: "[-m REASON] NAME NEW [OLD] | -d NAME [OLD]",
    needs: Needs::Repository,
    options: &["-m= -d --no-deref"],
    run: |git, given| update(git, given),
};

fn show(git: &Git, given: &Arguments) -> Result {
    let mut found = Vec::new();
    if given.has("--verify") {
        for name in &given.operands {
            let missing =
                || if given.has("--quiet") { Error::Exit(1) } else { fatal!["'", name, "' - not a valid ref"] };
            found.push((name.to_vec(), git.reference(name)?.ok_or_else(missing)?));
        }
    } else {
        found = git.references("refs/")?;
        found.retain(|(name, _)| {
            !given.has_any("--heads --tags")
                || [("--heads", "refs/heads/"), ("--tags", "refs/tags/")]
                    .iter()
                    .any(|(key, prefix)| given.has(key) && name.starts_with(prefix.as_bytes()))
        });
        found.retain(|(name, _)| {
            given.operands.is_empty()
                || given.operands.iter().any(|pattern| cat!["/", name].ends_with(&cat!["/", pattern]))
        });
        found.splice(..0, git.head()?.filter(|_| given.has("--head")).map(|id| (cat!["HEAD"], id)));
    }
    let length = given.number("--hash")?.or(given.number("--abbrev")?).unwrap_or(if given.has("--abbrev") {
        git.abbreviation()?
    } else {
        40
    });
    for (name, id) in found.iter().filter(|_| !given.has("--quiet")) {
        say!(git, git.store.abbreviate(*id, length)?, (!given.has("--hash")).then(|| cat![" ", name]));
        if given.has("--dereference")
            && let (peeled, _) = git.store.peel(*id)?
            && peeled != *id
        {
            say!(git, git.store.abbreviate(peeled, length)?, " ", name, "^{}");
        }
    }
    succeed_if(!found.is_empty())
}

fn update(git: &Git, given: &Arguments) -> Result {
    let value = |text: &&[u8]| {
        if text.is_empty() { Ok(NULL) } else { git.resolve(text)?.ok_or_else(|| fatal![text, ": not a valid SHA1"]) }
    };
    let (name, rest) = given.operands.split_first().ok_or_else(|| usage("update-ref needs a name"))?;
    let (new, old) = match (given.has("-d"), rest) {
        (true, old @ ([] | [_])) => (NULL, old.first().map(value).transpose()?.filter(|old| *old != NULL)),
        (false, [new, old @ ..]) if old.len() < 2 => (value(new)?, old.first().map(value).transpose()?),
        _ => return Err(usage("wrong number of arguments")),
    };
    let ((target, current), message) = (git.follow(name)?, given.value("-m").unwrap_or_default());
    let target = if given.has("--no-deref") { name.to_vec() } else { target };
    let is_branch = target == b"HEAD" || target.starts_with(b"refs/heads/");
    match (new, old.filter(|old| *old != current.unwrap_or(NULL))) {
        _ if !is_valid(name) => Err(fatal!["refusing to update ref with bad name '", name, "'"]),
        (NULL, Some(old)) => {
            Err(failed!["cannot lock ref '", name, "': is at ", current.unwrap_or(NULL), " but expected ", old])
        }
        (NULL, None) => git.delete_reference(&target),
        _ if git.store.kind(new)? != Kind::Commit && is_branch => {
            Err(fatal!["cannot update ref '", name, "': trying to write non-commit object ", new, " to branch"])
        }
        (_, None) if given.has("--no-deref") => git.replace_reference(name, &Target::Object(new), Some(message)),
        _ => git.move_reference(name, new, old, message),
    }
}
