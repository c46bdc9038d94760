//! `git merge`.

use crate::commands::change::commit::COMMIT;
use crate::commands::change::stash;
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
        Some(key) => {
            return if key == "--abort" { git.abandon("HEAD") } else { git.forget_operation() }
                .and_then(|()| stash::restore_automatic(git, "MERGE_AUTOSTASH"));
        }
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
    merge(git, given, &Other { id, description: describe(git, &name)?, action: cat!["merge ", name], label: name })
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
    if is_told && given.switch("--stat").unwrap_or(!given.has("-n") && git.config.switch("merge.stat") != Some(false)) {
        git.print_overview(git.store.commit(head)?.tree, git.store.commit(new)?.tree, Formats::OVERVIEW)?;
    }
    git.hook("post-merge", &[if given.has("--squash") { b"1" } else { b"0" }], b"")?;
    stash::restore_automatic(git, "MERGE_AUTOSTASH")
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

pub fn merge(git: &Git, given: &Arguments, other: &Other) -> Result {
    let (theirs, squashes, setting) =
        (git.store.commit(other.id)?.tree, given.has("--squash"), git.config.get("merge.ff"));
    let Some(head) = git.head()? else {
        let mut index = Index::load(git)?;
        succeed_if(git.advance(&mut index, EMPTY_TREE, theirs, "merge")?)?;
        return index.save(git).and_then(|()| git.set_reference("HEAD", other.id, b"initial pull"));
    };
    let only_forwards = given.has("--ff-only") || setting == Some(b"only") && given.switch("--ff").is_none();
    let may_forward = only_forwards || given.switch("--ff").unwrap_or(setting != Some(b"false"));
    let (ours, bases) = (git.head_tree()?, git.merge_bases(head, &[other.id])?);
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
        _ if only_forwards && bases != [head] => return Err(fatal!["Not possible to fast-forward, aborting."]),
        _ => {}
    }
    let forwards = may_forward && bases == [head];
    git.out(&cat![(forwards && !given.has("--quiet")).then_some(cat![
        "Updating ",
        git.short_id(head)?,
        "..",
        git.short_id(other.id)?,
        "\n"
    ])])?;
    given
        .switch("--autostash")
        .unwrap_or(git.config.is_on("merge.autostash"))
        .then(|| stash::save_automatically(git, "MERGE_AUTOSTASH"))
        .transpose()?;
    let mut index = Index::load(git)?;
    if forwards {
        succeed_if(git.advance(&mut index, ours, theirs, "merge")?)?;
        index.save(git)?;
        let how = if given.has_any("--message --file") {
            "Fast-forward (no commit created; -m option ignored)"
        } else {
            "Fast-forward"
        };
        (!squashes).then(|| git.set_reference("HEAD", other.id, &cat![other.action, ": ", how])).transpose()?;
        return conclude(git, given, head, other.id, how);
    }
    let name = given.value("--strategy").unwrap_or(b"ort");
    let strategy = if name == b"ours" { Strategy::default() } else { Strategy::from_arguments(git, given)? };
    let (base, label) =
        if name == b"ours" { (theirs, Vec::new()) } else { git.common_base(head, &[other.id], strategy, 0)? };
    let staged =
        Vec::from_iter(git.staged_changes(ours, &index, &Pathspec::default())?.into_iter().map(|change| change.path));
    let merged = git.merge_trees([base, ours, theirs], [&label, b"HEAD", &other.label], strategy)?;
    if !staged.is_empty() || !git.install(&mut index, ours, &merged)? {
        git.err(&cat![(!staged.is_empty()).then(|| cat![
            "error: Your local changes to the following files would be overwritten by merge:\n  ",
            bstr::join(" ", &staged),
            "\n"
        ])]);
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
        git.write("MERGE_MODE", when(!may_forward, "no-ff").as_bytes())?;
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
        given.has("--edit"),
    );
    let how = format!("Merge made by the '{}' strategy.", name.as_bstr());
    let id =
        git.record(merged.tree, &[head, other.id], &git.author()?, &text, &cat![other.action, ": ", how], Some(head))?;
    git.forget_operation()?;
    conclude(git, given, head, id, &how)
}
