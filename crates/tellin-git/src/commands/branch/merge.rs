//! `git merge`.

use crate::commands::change::autostash;
use crate::commands::change::commit::COMMIT;
use crate::commands::{Command, Needs};
use crate::diff::options::Formats;
use crate::history::Walk;
use crate::history::pretty::Pretty;
use crate::merge::Strategy;
use crate::message::cleaned;
use crate::prelude::*;
use crate::references::short;

/// Those that `pull` has too.
pub const SHARED: &str = "--ff --ff-only --squash --commit -e|--edit --stat -n -s|--strategy= -X|--strategy-option= --allow-unrelated-histories
    --autostash --signoff --no-verify -q|--quiet";

pub const MERGE: Command = Command {
    name: "merge",
    summary: "Join another history into this branch",
    usage: "[OPTION]... [COMMIT] | --continue | --abort | --quit",
    needs: Needs::WorkTree,
    options: &[SHARED, "-m|--message= -F|--file= --continue --abort --quit"],
    run,
};

/// What is to be merged.
pub struct Other {
    pub id: Id,
    /// For conflict markers.
    pub label: Vec<u8>,
    /// For the message, such as `branch 'topic'`.
    pub description: Vec<u8>,
    /// For the log, such as `merge topic`.
    pub action: Vec<u8>,
}

fn describe(git: &Git, name: &[u8]) -> Result<Vec<u8>> {
    let base = name.split(|byte| b"~^".contains(byte)).next().unwrap_or(name);
    Ok(match git.full_name(name)?.unwrap_or_default() {
        _ if name == b"FETCH_HEAD" => git
            .read_line(name)?
            .lines()
            .next()
            .and_then(|line| line.splitn_str(3, "\t").nth(2))
            .unwrap_or_default()
            .to_vec(),
        full if full.starts_with(b"refs/heads/") => cat!["branch '", name, "'"],
        full if full.starts_with(b"refs/tags/") => cat!["tag '", name, "'"],
        full if full.starts_with(b"refs/remotes/") => cat!["remote-tracking branch '", name, "'"],
        _ if base != name && git.reference(cat!["refs/heads/", base])?.is_some() => {
            cat!["branch '", base, "' (early part)"]
        }
        _ => cat!["commit '", name, "'"],
    })
}

fn run(git: &mut Git, given: &Arguments) -> Result {
    let is_merging = git.has("MERGE_HEAD");
    match given.last_of("--continue --abort --quit") {
        Some("--abort") if !is_merging => return Err(fatal!["There is no merge to abort (MERGE_HEAD missing)."]),
        Some("--continue") if !is_merging => return Err(fatal!["There is no merge in progress (MERGE_HEAD missing)."]),
        Some("--continue") => return COMMIT.call(git, &[]),
        Some("--abort") => return git.abandon("HEAD").and_then(|()| autostash::restore(git, autostash::OF_MERGE)),
        Some(_) => return autostash::quit_merge(git),
        None => require_idle(git, "Merging")?,
    }
    let name = match given.operands[..] {
        [] => git
            .branch()?
            .and_then(|branch| git.upstream(&branch))
            .ok_or_else(|| fatal!["No remote for the current branch."])?,
        [name] => git.interpret(if name == b"-" { b"@{-1}" } else { name })?,
        _ => return Err(unsupported!["a merge of more than two histories at once"]),
    };
    let Some(id) = git.resolve_as(&name, Kind::Commit)? else {
        tell!(git, "merge: ", name, " - not something we can merge");
        return Err(Error::Exit(1));
    };
    merge(
        git,
        given,
        &Other { id, description: describe(git, &name)?, action: cat!["merge ", name], label: name },
        None,
    )
}

pub fn require_idle(git: &Git, action: &str) -> Result {
    git.require_resolved(&Index::load(git)?, action)?;
    match [("MERGE_HEAD", "merge"), ("CHERRY_PICK_HEAD", "cherry-pick")].into_iter().find(|state| git.has(state.0)) {
        Some((name, what)) => Err(fatal![
            "You have not concluded your ",
            what,
            " (",
            name,
            " exists).\nPlease, commit your changes before you merge."
        ]),
        None => Ok(()),
    }
}

impl Git<'_> {
    /// Gives up an operation that has stopped, as `git reset --merge` does.
    pub fn abandon(&self, target: impl AsRef<[u8]>) -> Result {
        let (mut index, id) = (Index::load(self)?, self.require_as(target.as_ref(), Kind::Commit)?);
        if !self.reset_merge(&mut index, self.store.commit(id)?.tree)? {
            return Err(fatal!["Could not reset index file to revision '", target.as_ref(), "'."]);
        }
        index.save(self)?;
        self.head()?.map_or(Ok(()), |head| self.set_reference("ORIG_HEAD", head, b""))?;
        self.set_reference("HEAD", id, &cat!["reset: moving to ", target.as_ref()])
            .and_then(|()| self.forget_operation())
    }
}

fn note_squash(git: &Git, head: Id, other: Id) -> Result {
    say!(git, "Squash commit -- not updating HEAD");
    let (mut pretty, mut walk, mut text) = (
        Pretty::read(git, &Arguments::default(), None)?,
        Walk::between(git, &[other], &[head])?,
        cat!["Squashed commit of the following:\n"],
    );
    pretty.format = crate::history::pretty::Format::Medium;
    while let Some(step) = walk.next()? {
        text.extend(cat!["\ncommit ", step.commit.id, "\n", pretty.body(&step, None)?]);
    }
    git.write("SQUASH_MSG", &text)
}

/// After a merge that needs nothing more. `how` is for the user and the log.
fn conclude(git: &Git, given: &Arguments, head: Id, new: Id, how: &str) -> Result {
    let is_told = !given.has("--quiet");
    git.out(&cat![is_told.then(|| cat![how, "\n"])])?;
    given.has("--squash").then(|| note_squash(git, head, new)).transpose()?;
    let asked = given.last_found("--stat -n").map(|found| found.key == "--stat" && !found.is_negated);
    if is_told && asked.or(git.config.switch("merge.stat")) != Some(false) {
        git.print_overview(git.store.commit(head)?.tree, git.store.commit(new)?.tree, Formats::OVERVIEW)?;
    }
    git.hook("post-merge", &[if given.has("--squash") { b"1" } else { b"0" }], b"")?;
    autostash::restore(git, autostash::OF_MERGE)
}

fn message(git: &Git, given: &Arguments, other: &Other) -> Result<Vec<u8>> {
    let branch = git.follow(b"HEAD")?.0;
    let into = (!matches!(short(&branch), b"master" | b"main")).then(|| cat![" into ", short(&branch)]);
    let tag = git.resolve(&other.label)?.filter(|id| *id != other.id).map(|id| git.store.tag(id)).transpose()?;
    let text = git
        .given_message(given)?
        .unwrap_or_else(|| cat!["Merge ", other.description, into, "\n", tag.map(|tag| cat!["\n", tag.message])]);
    if given.has("--signoff") { git.signed_off(&text) } else { Ok(text) }
}

/// Whether a merge may be a fast-forward.
#[derive(Clone, Copy, PartialEq)]
pub enum Forwarding {
    Never,
    Allowed,
    Only,
}

impl Forwarding {
    /// As the last of the options says, or else `setting`. `None` if neither says.
    pub fn read(given: &Arguments, setting: Option<&[u8]>) -> Option<Forwarding> {
        Some(match given.last_found("--ff --ff-only") {
            Some(found) if found.is_negated => Forwarding::Never,
            Some(found) if found.key == "--ff-only" => Forwarding::Only,
            Some(_) => Forwarding::Allowed,
            None if setting? == b"only" => Forwarding::Only,
            None if crate::config::boolean(setting) == Some(false) => Forwarding::Never,
            None => Forwarding::Allowed,
        })
    }
}

/// `forwarding` is what `pull` has found out, which outranks `merge.ff`.
pub fn merge(git: &Git, given: &Arguments, other: &Other, forwarding: Option<Forwarding>) -> Result {
    let (theirs, squashes) = (git.store.commit(other.id)?.tree, given.has("--squash"));
    given.forbid("--squash", "--commit")?;
    let Some(head) = git.head()? else {
        let mut index = Index::load(git)?;
        succeed_if(git.advance(&mut index, EMPTY_TREE, theirs, "merge")?)?;
        return index.save(git).and_then(|()| git.set_reference("HEAD", other.id, b"initial pull"));
    };
    let forwarding = match given.value("--strategy") {
        None | Some(b"ort" | b"recursive" | b"resolve" | b"octopus") => {
            forwarding.or(Forwarding::read(given, git.config.get("merge.ff"))).unwrap_or(Forwarding::Allowed)
        }
        // The result of the others need not be the other side's tree.
        Some(_) => Forwarding::Never,
    };
    let bases = git.merge_bases(head, &[other.id])?;
    if squashes && given.switch("--ff") == Some(false) {
        return Err(fatal!["options '--squash' and '--no-ff.' cannot be used together"]);
    }
    git.set_reference("ORIG_HEAD", head, b"")?;
    match bases[..] {
        [] if !given.has("--allow-unrelated-histories") => return Err(fatal!["refusing to merge unrelated histories"]),
        [base] if base == other.id => {
            return git.out(&cat![(!given.has("--quiet")).then(|| cat![
                "Already up to date.",
                when(squashes, " (nothing to squash)"),
                "\n"
            ])]);
        }
        _ if forwarding == Forwarding::Only && bases != [head] => {
            return Err(fatal!["Not possible to fast-forward, aborting."]);
        }
        _ => {}
    }
    let forwards = forwarding != Forwarding::Never && bases == [head];
    git.out(&cat![(forwards && !given.has("--quiet")).then_some(cat![
        "Updating ",
        git.short_id(head)?,
        "..",
        git.short_id(other.id)?,
        "\n"
    ])])?;
    let stashes = given.switch("--autostash").unwrap_or(git.config.is_on("merge.autostash"));
    stashes.then(|| autostash::save(git, autostash::OF_MERGE)).transpose()?;
    let result =
        if forwards { fast_forward(git, given, head, other) } else { join(git, given, head, other, forwarding) };
    match (stashes, git.has("MERGE_HEAD") || squashes && !forwards && git.has("SQUASH_MSG")) {
        (true, true) => say!(git, "When finished, apply stashed changes with `git stash pop`"),
        // A merge that could not begin gives back what was set aside for it.
        (true, false) => autostash::restore(git, autostash::OF_MERGE)?,
        (false, _) => {}
    }
    result
}

fn fast_forward(git: &Git, given: &Arguments, head: Id, other: &Other) -> Result {
    let mut index = Index::load(git)?;
    succeed_if(git.advance(&mut index, git.head_tree()?, git.store.commit(other.id)?.tree, "merge")?)?;
    index.save(git)?;
    let how = if given.has_any("--message --file") {
        "Fast-forward (no commit created; -m option ignored)"
    } else {
        "Fast-forward"
    };
    (!given.has("--squash"))
        .then(|| git.set_reference("HEAD", other.id, &cat![other.action, ": ", how]))
        .transpose()?;
    conclude(git, given, head, other.id, how)
}

/// Merges the trees, and commits the result unless there is a conflict or the options say not to.
fn join(git: &Git, given: &Arguments, head: Id, other: &Other, forwarding: Forwarding) -> Result {
    let (ours, theirs) = (git.head_tree()?, git.store.commit(other.id)?.tree);
    let (mut index, squashes) = (Index::load(git)?, given.has("--squash"));
    let name = given.value("--strategy").unwrap_or(b"ort");
    let strategy = if name == b"ours" { Strategy::default() } else { Strategy::from_arguments(git, given)? };
    let (base, label) =
        if name == b"ours" { (theirs, Vec::new()) } else { git.common_base(head, &[other.id], strategy, 0)? };
    let merged = git.merge_trees([base, ours, theirs], [&label, b"HEAD", &other.label], strategy)?;
    if !git.is_index_at(&index, ours)? || !git.install(&mut index, ours, &merged)? {
        tell!(git, "Merge with strategy ", name, " failed.");
        return Err(Error::Exit(2));
    }
    merged.report(git)?;
    let text = message(git, given, other)?;
    if squashes {
        note_squash(git, head, other.id)?;
        (!merged.is_clean()).then(|| git.write("MERGE_MSG", &git.conflict_note(&merged))).transpose()?;
    } else {
        git.write("MERGE_MSG", &cat![text, git.conflict_note(&merged)])?;
        git.write("MERGE_MODE", when(forwarding == Forwarding::Never, "no-ff").as_bytes())?;
        git.write("MERGE_HEAD", &cat![other.id, "\n"])?;
    }
    if !merged.is_clean() {
        say!(git, "Automatic merge failed; fix conflicts and then commit the result.");
        return Err(Error::Exit(1));
    } else if squashes || given.switch("--commit") == Some(false) {
        tell!(git, "Automatic merge went well; stopped before committing as requested");
        return Ok(());
    }
    succeed_if(given.has("--no-verify") || git.hook("pre-merge-commit", &[], b"")?)?;
    let text = cleaned(
        &git.reviewed(&text, "MERGE_MSG", b"merge", given.has("--edit"), !given.has("--no-verify"))?,
        given.has("--edit").then(|| git.comment_mark()),
    );
    let how = format!("Merge made by the '{}' strategy.", name.as_bstr());
    let id =
        git.record(merged.tree, &[head, other.id], &git.author()?, &text, &cat![other.action, ": ", how], Some(head))?;
    git.forget_operation()?;
    conclude(git, given, head, id, &how)
}
