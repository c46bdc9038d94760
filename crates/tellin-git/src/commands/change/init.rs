//! `git init`.

use crate::commands::{Command, Needs};
use crate::prelude::*;
use crate::repository::make_directories;

pub const INIT: Command = Command {
    name: "init",
    summary: "Make an empty repository",
    usage: "[OPTION]... [DIRECTORY]",
    needs: Needs::NoSearch,
    options: &["-q|--quiet --bare -b|--initial-branch="],
    run: |git, given| {
        let ([] | [_]) = given.operands[..] else { return Err(usage("init takes at most one directory")) };
        let (made, was_there) = create(
            git,
            given.operands.first().unwrap_or(&&b"."[..]),
            given.has("--bare"),
            given.value("--initial-branch"),
        )?;
        let verb = if was_there { "Reinitialized existing" } else { "Initialized empty" };
        git.out(&cat![(!given.has("--quiet")).then(|| cat![verb, " Git repository in ", made.directory, "/\n"])])
    },
};

/// Tells whether it was there already.
pub fn create<'p>(git: &Git<'p>, path: &[u8], is_bare: bool, branch: Option<&[u8]>) -> Result<(Git<'p>, bool)> {
    let (process, name) = (git.process, branch.or(git.config.get("init.defaultbranch")).unwrap_or(b"master"));
    if !crate::references::is_valid(&cat!["refs/heads/", name]) {
        return Err(fatal!["invalid initial branch name: '", name, "'"]);
    } else if git.variable("GIT_DIR").is_some() {
        return Err(unsupported!["making a repository with GIT_DIR set"]);
    }
    make_directories(process, path)?;
    let top = process.realpath(path).about("cannot enter", path)?;
    let own = || {
        crate::repository::own_directory(process, &top)
            .map(|found| found.unwrap_or(cat![top.strip_suffix(b"/").unwrap_or(&top), "/.git"]))
    };
    let directory = if is_bare { top.clone() } else { own()? };
    let was_there = process.stat(&cat![directory, "/HEAD"]).is_ok();
    for name in
        ["hooks", "info", "objects/info", "objects/pack", "refs/heads", "refs/tags"].into_iter().filter(|_| !was_there)
    {
        make_directories(process, &cat![directory, "/", name])?;
    }
    let config = cat![
        "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = ",
        if is_bare { "true\n" } else { "false\n\tlogallrefupdates = true\n" }
    ];
    // Until it has `HEAD` it is no repository.
    for (file, text) in
        [("config", config), ("info/exclude", Vec::new()), ("HEAD", cat!["ref: refs/heads/", name, "\n"])]
            .into_iter()
            .filter(|_| !was_there)
    {
        process.write_file(&cat![directory, "/", file], &text).about("cannot write", file.as_bytes())?;
    }
    if let (true, Some(branch)) = (was_there, branch) {
        tell!(git, "warning: re-init: ignored --initial-branch=", branch);
    }
    Ok((Git::open(process, directory, (!is_bare).then_some(top))?, was_there))
}
