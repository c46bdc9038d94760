//! `git tag`.

use super::listing::{self, FILTERS};
use crate::commands::{Command, Needs};
use crate::message::cleaned;
use crate::prelude::*;
use crate::references::{is_valid, short};

pub const TAG: Command = Command {
    name: "tag",
    summary: "List, make or delete tags",
    usage: "[OPTION]... [NAME [COMMIT]]",
    needs: Needs::Repository,
    options: &[
        "-l|--list -n? -d|--delete -a|--annotate -m|--message= -F|--file= -f|--force --no-sign --no-column",
        listing::DECLARED,
    ],
    run: |git, given| run(git, given),
};

fn create(git: &Git, given: &Arguments, name: &[u8], target: &[u8]) -> Result {
    let (full, mut id) = (
        cat!["refs/tags/", name],
        git.resolve(target)?.ok_or_else(|| fatal!["Failed to resolve '", target, "' as a valid ref."])?,
    );
    let old = git.reference(&full)?;
    if !is_valid(&full) || name.starts_with(b"-") {
        return Err(fatal!["'", name, "' is not a valid tag name."]);
    } else if old.is_some() && !given.has("--force") {
        return Err(fatal!["tag '", name, "' already exists"]);
    } else if git.config.is_on("tag.gpgsign") && !given.has("--no-sign") {
        return Err(unsupported!["signing a tag, as tag.gpgSign asks; give --no-sign"]);
    }
    let own = git.given_message(given)?;
    if own.is_some() || given.has("--annotate") {
        let message = match &own {
            Some(own) => cleaned(own, Some(git.comment_mark())),
            None => git.edited_message("TAG_EDITMSG", b"")?,
        };
        if own.is_none() && message.is_empty() {
            return Err(fatal!["no tag message? Give one with -m or -F."]);
        }
        id = git.store.write(
            Kind::Tag,
            &cat![
                "object ",
                id,
                "\ntype ",
                git.store.kind(id)?,
                "\ntag ",
                name,
                "\ntagger ",
                git.committer()?.line(),
                "\n\n",
                message
            ],
        )?;
    }
    git.store.kind(id).and_then(|_| git.set_reference(&full, id, b"tag"))?;
    git.out(&cat![old.filter(|old| *old != id).map(|old| git.short_id(old)).transpose()?.map(|old| cat![
        "Updated tag '",
        name,
        "' (was ",
        old,
        ")\n"
    ])])
}

fn run(git: &Git, given: &Arguments) -> Result {
    let lists = given.operands.is_empty() || given.has_any("--list -n") || given.has_any(FILTERS);
    if given.has_any("--annotate --message --file --force") && (lists || given.has("--delete")) {
        return Err(usage("-a, -m, -F and -f are only for making a tag, which needs a name"));
    }
    match given.operands[..] {
        _ if given.has("--delete") => crate::error::each(git, &given.operands, |name| {
            let id = git.reference(cat!["refs/tags/", name])?.ok_or_else(|| failed!["tag '", name, "' not found."])?;
            git.delete_reference(&cat!["refs/tags/", name])?;
            git.out(&cat!["Deleted tag '", name, "' (was ", git.short_id(id)?, ")\n"])
        }),
        _ if lists => {
            let tags = git.choose(given, git.references("refs/tags/")?, "tag.sort", &|pattern, name| {
                glob(pattern, short(name), false, given.has("--ignore-case"))
            })?;
            let format = given
                .value_or("-n", "1")
                .map(|count| cat!["%(align:15)%(refname:lstrip=2)%(end) %(contents:lines=", count, ")"]);
            git.print_references(given, &tags, format.as_deref().unwrap_or(b"%(refname:lstrip=2)"))
        }
        [name] => create(git, given, name, b"HEAD"),
        [name, target] => create(git, given, name, target),
        _ => Err(fatal!["too many arguments"]),
    }
}
