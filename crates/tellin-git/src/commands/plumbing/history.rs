//! `git rev-list` and `git merge-base`.

use crate::commands::branch::rebase::fork_point;
use crate::commands::{Command, Needs};
use crate::history::pretty::{self, Format, Pretty};
use crate::history::selection::{self, Revisions, Selection};
use crate::prelude::*;

pub const REV_LIST: Command = Command {
    name: "rev-list",
    summary: "List commits",
    usage: "[OPTION]... REVISION... [--] [PATHSPEC]...",
    needs: Needs::Repository,
    options: &[selection::DECLARED, pretty::DECLARED, "--count --quiet --abbrev? --no-commit-header --timestamp"],
    run: |git, given| list(git, given),
};

pub const MERGE_BASE: Command = Command {
    name: "merge-base",
    summary: "Find common ancestors",
    usage: "[OPTION]... COMMIT COMMIT...",
    needs: Needs::Repository,
    options: &["-a|--all --is-ancestor --independent --octopus --fork-point"],
    run: |git, given| {
        given.forbid("--all", "--is-ancestor --independent")?;
        let ids = given.operands.iter().map(|name| git.require_as(name, Kind::Commit)).collect::<Result<Vec<_>>>()?;
        let bases = match (given.last_of("--is-ancestor --independent --octopus --fork-point"), &ids[..]) {
            (Some("--is-ancestor"), &[ancestor, descendant]) => {
                return succeed_if(git.is_ancestor(ancestor, descendant)?);
            }
            (Some("--independent"), _) => git.independent(&ids)?,
            (Some("--fork-point"), [_, head @ ..]) => {
                let head = head.first().map_or_else(|| git.require(b"HEAD"), |head| Ok(*head))?;
                Vec::from_iter(fork_point(git, &git.full_name(given.operands[0])?.unwrap_or_default(), head)?)
            }
            (Some("--octopus"), [first, others @ ..]) => {
                others.iter().try_fold(vec![*first], |bases, other| git.merge_bases(*other, &bases))?
            }
            (None, [first, others @ ..]) if !others.is_empty() => git.merge_bases(*first, others)?,
            _ => return Err(usage("merge-base takes two commits or more")),
        };
        bases
            .iter()
            .take(if given.has_any("--all --independent") { usize::MAX } else { 1 })
            .try_for_each(|id| git.out(&cat![id, "\n"]))?;
        succeed_if(!bases.is_empty())
    },
};

fn list(git: &Git, given: &Arguments) -> Result {
    let (revisions, pretty) = (Revisions::read(git, given)?, Pretty::read(git, given, None)?);
    if !revisions.is_given {
        return Err(usage("rev-list needs a revision"));
    }
    let (mut selection, mut counts) =
        (Selection::new(git, given, &revisions, revisions.plan(git, given)?, true)?, [0usize; 2]);
    while let Some((step, _)) = selection.next()? {
        selection.left -= 1;
        counts[usize::from(!step.is_left)] += 1;
        if given.has_any("--count --quiet") {
            continue;
        }
        let name = pretty.heading(&step, None, true)?.replace("commit ", "").replace("< ", "<").replace("> ", ">");
        let name = cat![given.has("--timestamp").then(|| cat![step.commit.committer.when.seconds, " "]), name];
        match &pretty.format {
            _ if !given.has_any("--pretty --oneline") => say!(git, name),
            Format::OneLine => say!(git, name, " ", step.commit.subject()),
            Format::Custom(..) if given.has("--no-commit-header") => say!(git, pretty.body(&step, None)?),
            _ => say!(
                git,
                "commit ",
                name,
                Some(pretty.body(&step, None)?).filter(|body| !body.is_empty()).map(|body| cat!["\n", body])
            ),
        }
    }
    git.out(&cat![given.has("--count").then(|| if pretty.shows_sides {
        cat![counts[0], "\t", counts[1], "\n"]
    } else {
        cat![counts[0] + counts[1], "\n"]
    })])
}
