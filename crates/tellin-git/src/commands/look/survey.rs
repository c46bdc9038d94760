//! What `status` says of the branch, and of an operation that is under way.

use crate::prelude::*;
use crate::references::short;

pub struct Tracking {
    pub upstream: Vec<u8>,
    /// How far ahead and behind the branch is, unless the upstream is gone.
    pub distance: Option<[usize; 2]>,
}

impl Tracking {
    /// Such as `ahead 1, behind 2`, and empty when they are level.
    pub fn brief(&self) -> Vec<u8> {
        let Some([ahead, behind]) = self.distance else { return cat!["gone"] };
        bstr::join(
            ", ",
            [(ahead, "ahead "), (behind, "behind ")]
                .into_iter()
                .filter(|part| part.0 > 0)
                .map(|(count, word)| cat![word, count]),
        )
    }
}

impl Git<'_> {
    pub fn tracking(&self, branch: &[u8]) -> Result<Option<Tracking>> {
        let Some(upstream) = self.upstream(branch) else { return Ok(None) };
        let distance = self
            .reference(branch)?
            .zip(self.reference(&upstream)?)
            .map(|(own, other)| self.divergence(own, other))
            .transpose()?;
        Ok(Some(Tracking { upstream: self.shorten(&upstream)?, distance }))
    }
}

/// Empty if the current branch follows none.
pub fn tracking_report(git: &Git, advises_on_divergence: bool) -> Result<Vec<u8>> {
    let branch = git.branch()?.filter(|_| matches!(git.head(), Ok(Some(_))));
    let Some(Tracking { upstream, distance }) = branch.map(|branch| git.tracking(&branch)).transpose()?.flatten()
    else {
        return Ok(Vec::new());
    };
    let (state, advice) = match distance {
        None => (
            cat!["is based on '", upstream, "', but the upstream is gone."],
            "\"git branch --unset-upstream\" to fixup",
        ),
        Some([0, 0]) => (cat!["is up to date with '", upstream, "'."], ""),
        Some([ahead, 0]) => (
            cat!["is ahead of '", upstream, "' by ", ahead, " commit", plural(ahead), "."],
            "\"git push\" to publish your local commits",
        ),
        Some([0, behind]) => (
            cat!["is behind '", upstream, "' by ", behind, " commit", plural(behind), ", and can be fast-forwarded."],
            "\"git pull\" to update your local branch",
        ),
        Some([ahead, behind]) => (
            cat![
                "and '",
                upstream,
                "' have diverged,\nand have ",
                ahead,
                " and ",
                behind,
                " different commits each, respectively."
            ],
            when(advises_on_divergence, "\"git pull\" if you want to integrate the remote branch with yours"),
        ),
    };
    let advises = !advice.is_empty() && git.config.switch("advice.statushints") != Some(false);
    Ok(cat!["Your branch ", state, "\n", advises.then(|| cat!["  (use ", advice, ")\n"])])
}

/// Such as `HEAD detached at v1`, if the log knows.
pub fn detachment(git: &Git) -> Result<Option<Vec<u8>>> {
    let log = git.log_of(b"HEAD")?;
    let mut moves = log.iter().rev().filter_map(|entry| {
        Some((entry.message.strip_prefix(b"checkout: moving from ")?.split_once_str(" to ")?.1, entry.new))
    });
    let Some((name, id)) = moves.next() else { return Ok(None) };
    let full =
        git.expand(name)?.filter(|found| name != b"HEAD" && git.store.peel(found.1).is_ok_and(|peeled| peeled.0 == id));
    let name = match full {
        Some((full, _)) if full.starts_with(b"refs/heads/") => full,
        Some((full, _)) => short(&full).to_vec(),
        None => git.short_id(id)?.into(),
    };
    Ok(Some(cat!["HEAD detached ", if git.head()? == Some(id) { "at " } else { "from " }, name]))
}

fn steps(git: &Git, file: &str) -> Result<Vec<Vec<u8>>> {
    let shortened = |line: &[u8]| match line.splitn_str(3, " ").collect::<Vec<_>>()[..] {
        [verb, hex, ref rest @ ..]
            if verb != b"exec"
                && let Some(id) = git.resolve(hex)? =>
        {
            Ok(cat![verb, " ", git.short_id(id)?, rest.first().map(|rest| cat![" ", rest])])
        }
        _ => Ok(line.to_vec()),
    };
    git.read_line(cat!["rebase-merge/", file])?
        .lines()
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty() && !line.starts_with(b"#"))
        .map(shortened)
        .collect()
}

fn rebase_report(git: &Git, has_conflicts: bool) -> Result<Vec<u8>> {
    let (done, left) = (steps(git, "done")?, steps(git, "git-rebase-todo")?);
    let listed = |lines: &[Vec<u8>]| Vec::from_iter(lines.iter().flat_map(|line| cat!["   ", line, "\n"]));
    let mut text = match done.len() {
        0 => cat!["No commands done.\n"],
        count => cat![
            "Last command",
            plural(count),
            " done (",
            count,
            " command",
            plural(count),
            " done):\n",
            listed(&done[count.saturating_sub(2)..]),
            when(count > 2, "  (see more in file .git/rebase-merge/done)\n")
        ],
    };
    text.extend(match left.len() {
        0 => cat!["No commands remaining.\n"],
        count => cat![
            "Next command",
            plural(count),
            " to do (",
            count,
            " remaining command",
            plural(count),
            "):\n",
            listed(&left[..count.min(2)]),
            "  (use \"git rebase --edit-todo\" to view and edit)\n"
        ],
    });
    let branch = git.read_line("rebase-merge/head-name")?;
    let what = branch
        .strip_prefix(b"refs/heads/")
        .map(|name| Ok::<_, Error>(cat![" branch '", name, "' on '", onto(git)?, "'"]))
        .transpose()?;
    text.extend(if has_conflicts {
        cat!["You are currently rebasing", what, ".\n  (fix conflicts and then run \"git rebase --continue\")\n  (use \"git rebase --skip\" to skip this patch)\n  (use \"git rebase --abort\" to check out the original branch)\n"]
    } else if git.has("MERGE_MSG") {
        cat!["You are currently rebasing", what, ".\n  (all conflicts fixed: run \"git rebase --continue\")\n"]
    } else {
        let what = what.map_or_else(|| cat!["during a rebase"], |what| cat!["while rebasing", what]);
        cat!["You are currently editing a commit ", what, ".\n  (use \"git commit --amend\" to amend the current commit)\n  (use \"git rebase --continue\" once you are satisfied with your changes)\n"]
    });
    Ok(text)
}

pub fn onto(git: &Git) -> Result<String> {
    git.short_id(parse_id(&git.read_line("rebase-merge/onto")?).unwrap_or(NULL))
}

/// Empty if nothing is under way. Its advice is in lines that start with `  (`.
pub fn operation_report(git: &Git, has_conflicts: bool) -> Result<Vec<u8>> {
    let todo = git.read_line("sequencer/todo")?;
    let picking =
        [("CHERRY_PICK_HEAD", "pick", "cherry-pick", "Cherry-pick"), ("REVERT_HEAD", "revert", "revert", "Revert")];
    let picking = picking.into_iter().find(|(name, verb, ..)| git.has(name) || todo.starts_with(verb.as_bytes()));
    Ok(match picking {
        _ if git.has("MERGE_HEAD") && has_conflicts => cat![
            "You have unmerged paths.\n  (fix conflicts and run \"git commit\")\n  (use \"git merge --abort\" to abort the merge)\n"
        ],
        _ if git.has("MERGE_HEAD") => {
            cat!["All conflicts fixed but you are still merging.\n  (use \"git commit\" to conclude merge)\n"]
        }
        _ if git.has("rebase-apply") => cat![
            "You are in the middle of an am session.\n  (fix conflicts and then run \"git am --continue\")\n",
            "  (use \"git am --skip\" to skip this patch)\n  (use \"git am --abort\" to restore the original branch)\n"
        ],
        _ if git.has("rebase-merge") => rebase_report(git, has_conflicts)?,
        None => Vec::new(),
        Some((name, _, command, title)) => {
            let id = git.reference(name)?.filter(|_| todo.is_empty() || command == "revert");
            let (before, after) = match (has_conflicts, id) {
                (true, _) => ("fix conflicts and run", ""),
                (false, None) => ("run", " to continue"),
                (false, Some(_)) => ("all conflicts fixed: run", ""),
            };
            let first = id.map(|id| git.short_id(id)).transpose()?.map_or_else(
                || cat![title, " currently in progress"],
                |id| cat!["You are currently ", command, "ing commit ", id],
            );
            cat![
                first,
                ".\n  (",
                before,
                " \"git ",
                command,
                " --continue\"",
                after,
                ")\n  (use \"git ",
                command,
                " --skip\" to skip this patch)\n",
                "  (use \"git ",
                command,
                " --abort\" to cancel the ",
                command,
                " operation)\n"
            ]
        }
    })
}
