//! `git pull`.

use super::fetch;
use crate::commands::branch::merge::{self, Forwarding, Other};
use crate::commands::branch::rebase::{self, Request};
use crate::commands::{Command, Needs};
use crate::config::boolean;
use crate::prelude::*;

pub const PULL: Command = Command {
    name: "pull",
    summary: "Fetch, and then merge or rebase",
    usage: "[OPTION]... [REMOTE [REFSPEC]]",
    needs: Needs::WorkTree,
    options: &["-r|--rebase?", fetch::SHARED, merge::SHARED],
    run,
};

fn run(git: &mut Git, given: &Arguments) -> Result {
    let (branch, head) = git.follow(b"HEAD")?;
    let setting = given
        .switch("--rebase")
        .map_or(git.branch_setting(&branch, "rebase").or(git.config.get("pull.rebase")), |is_on| {
            Some(given.value("--rebase").unwrap_or(if is_on { b"true" } else { b"false" }))
        });
    let rebases = setting
        .map(|setting| boolean(Some(setting)).ok_or_else(|| unsupported!["pull --rebase=", setting]))
        .transpose()?;
    merge::require_idle(git, "Pulling")?;
    if rebases == Some(true)
        && head.is_some()
        && !given.switch("--autostash").unwrap_or(git.config.is_on("rebase.autostash"))
    {
        rebase::require_clean(git, "pull with rebase")
            .map_err(|error| if let Error::Failed(message) = error { Error::Fatal(message) } else { error })?;
    }
    // What the upstream has since dropped is not ours to make again.
    let tracked = if let [remote, name] = given.operands[..] {
        git.tracking_name(remote, &cat!["refs/heads/", name])
    } else {
        git.upstream(&branch)
    };
    let limit = tracked
        .zip(head)
        .filter(|_| rebases == Some(true))
        .map(|(tracked, head)| rebase::fork_point(git, &tracked, head))
        .transpose()?
        .flatten();
    let heads = fetch::run(git, given, b"pull").map_err(|error| {
        if let Error::Fatal(message) = error { (tell!(git, "fatal: ", message), Error::Exit(1)).1 } else { error }
    })?;
    let (name, description) = match Vec::from_iter(heads.lines().filter_map(|line| line.split_once_str("\t\t")))[..] {
        [only] => only,
        [] => {
            return Err(failed![
                "There is no tracking information for the current branch, or its upstream is gone.\nPlease specify which branch you want to merge with:\n\n    git pull <remote> <branch>"
            ]);
        }
        _ => return Err(unsupported!["a merge of more than two histories at once"]),
    };
    let id = git.require_as(name, Kind::Commit)?;
    let diverges =
        head.map_or(Ok(false), |head| Ok::<_, Error>(!git.is_ancestor(head, id)? && !git.is_ancestor(id, head)?))?;
    let setting = git.config.get("pull.ff").filter(|setting| *setting != b"only" || given.switch("--rebase").is_none());
    let forwarding = Forwarding::read(given, setting);
    if diverges && forwarding == Some(Forwarding::Only) {
        return Err(fatal!["Not possible to fast-forward, aborting."]);
    } else if diverges && rebases.is_none() && forwarding.is_none() {
        git.hint(b"You have divergent branches and need to specify how to reconcile them:\ngive --rebase, --no-rebase or --ff-only, or set pull.rebase or pull.ff.");
        return Err(fatal!["Need to specify how to reconcile divergent branches."]);
    } else if let Some(head) = head.filter(|head| rebases == Some(true) && !git.is_ancestor(*head, id).unwrap_or(false))
    {
        let limit = limit.filter(|limit| !git.is_ancestor(*limit, id).unwrap_or(false));
        return rebase::begin(
            git,
            given,
            Request {
                upstream: Some(id),
                limit,
                onto: Some((id, cat![id])),
                branch: (branch, head),
                action: cat!["pull"],
            },
        );
    }

    let description = description.strip_suffix(b" of .").unwrap_or(description).to_vec();
    merge::merge(git, given, &Other { id, label: cat![id], description, action: cat!["pull"] }, forwarding)
}
