//! `git stash`.

use crate::commands::branch::checkout::SWITCH;
use crate::commands::look::log::{LOG, log};
use crate::commands::look::status::Status;
use crate::commands::{Command, Needs};
use crate::diff::options::{self, Formats};
use crate::diff::{Change, Options};
use crate::merge::Strategy;
use crate::patches::{self, Application, Place};
use crate::prelude::*;
use crate::worktree::untracked::Search;

pub const STASH: Command = Command {
    name: "stash",
    summary: "Set changes aside, and bring them back",
    usage: "[push | save | list | show | apply | pop | drop | branch | clear | create | store] [OPTION]... [ARGUMENT]...",
    needs: Needs::WorkTree,
    options: &[],
    run,
};

pub(super) const NAME: &[u8] = b"refs/stash";
const SAVING: &[&str] = &["-q|--quiet -m|--message= -u|--include-untracked -a|--all -k|--keep-index -S|--staged"];

/// Gives the commit and its message, unless there is nothing to save.
pub(super) fn create(
    git: &Git,
    index: &Index,
    pathspec: &Pathspec,
    message: &[u8],
    untracked: Option<&[Vec<u8>]>,
    only_staged: bool,
) -> Result<Option<(Id, Vec<u8>)>> {
    let Some(head) = git.head()? else {
        tell!(git, "You do not have the initial commit yet");
        return Err(Error::Exit(1));
    };
    if index.has_conflicts() {
        git.name_conflicts(index)?;
        return Err(failed!["could not write index"]);
    }
    let (base, unstaged) =
        (git.head_tree()?, if only_staged { Vec::new() } else { git.unstaged_changes(index, pathspec)? });
    let staged = git.staged_changes(base, index, pathspec)?;
    if unstaged.is_empty() && untracked.is_none_or(<[_]>::is_empty) && staged.is_empty() {
        return Ok(None);
    } else if let Some(change) = unstaged.iter().find(|change| change.status == b'A') {
        return Err(failed![
            "Entry '",
            change.path,
            "' not uptodate. Cannot merge.\nCannot save the current worktree state"
        ]);
    }
    let branch = git.branch()?.map_or(cat!["(no branch)"], |branch| crate::references::short(&branch).to_vec());
    let (place, people) = (cat![branch, ": ", git.one_line(head)?], [git.author()?, git.committer()?]);
    let commit = |index: &Index, parents: &[Id], message: &[u8]| {
        git.store.write_commit(index.tree(git, true)?, parents, people.each_ref(), message)
    };
    let (mut parents, mut working, mut others) =
        (vec![head, commit(index, &[head], &cat!["index on ", place, "\n"])?], index.clone(), Index::empty());
    untracked.into_iter().flatten().try_for_each(|path| others.stage_file(git, path))?;
    parents.extend(untracked.map(|_| commit(&others, &[], &cat!["untracked files on ", place, "\n"])).transpose()?);
    let gone = staged.iter().filter(|change| !change.new.exists() && !only_staged);
    unstaged.iter().chain(gone).try_for_each(|change| working.stage_file(git, &change.path))?;
    let message = if message.is_empty() { cat!["WIP on ", place] } else { cat!["On ", branch, ": ", message] };
    Ok(Some((commit(&working, &parents, &message)?, message)))
}

fn save(git: &Git, given: &Arguments, words: &[&[u8]], message: &[u8]) -> Result {
    let (mut index, pathspec, only_staged) = (Index::load(git)?, Pathspec::parse(git, words)?, given.has("--staged"));
    if only_staged && given.has_any("--include-untracked --all") {
        return Err(failed!["Can't use --staged and --include-untracked or --all at the same time"]);
    }
    let mut untracked = Vec::new();
    if given.has_any("--include-untracked --all") {
        untracked =
            Search { reads_ignore_files: !given.has("--all"), ..Search::new(git, &index, &pathspec) }.run()?.untracked;
        untracked.retain(|path| !path.ends_with(b"/"));
    } else {
        index.matching(git, &pathspec);
        pathspec.require_known(git)?;
    }
    let is_told = !given.has("--quiet");
    let Some((id, message)) = create(
        git,
        &index,
        &pathspec,
        message,
        given.has_any("--include-untracked --all").then_some(&untracked),
        only_staged,
    )?
    else {
        return git.out(when(is_told, "No local changes to save\n").as_bytes());
    };
    let (staged, head) = (index.tree(git, true)?, git.head_tree()?);
    let paths = |changes: Vec<Change>| BTreeSet::from_iter(changes.into_iter().map(|change| change.path));
    if only_staged
        && !paths(git.compare_trees(head, staged, &pathspec)?)
            .is_disjoint(&paths(git.unstaged_changes(&index, &pathspec)?))
    {
        return Err(unsupported!["stash --staged of a file that has unstaged changes too"]);
    }
    git.set_reference(NAME, id, &message)?;
    git.out(&cat![is_told.then(|| cat!["Saved working directory and index state ", message, "\n"])])?;
    untracked.iter().try_for_each(|path| git.remove_path(path))?;
    if only_staged {
        succeed_if(git.reset_merge(&mut index, head)?)?;
    } else {
        git.reset_hard(&mut index, if given.has("--keep-index") { staged } else { head }, &pathspec)?;
    }
    index.save(git)?;
    git.head()?.filter(|_| words.is_empty() && !only_staged).map_or(Ok(()), |head| rest_at(git, head))
}

/// What `git reset` leaves behind.
fn rest_at(git: &Git, head: Id) -> Result {
    git.set_reference("ORIG_HEAD", head, b"")?;
    git.set_reference("HEAD", head, b"reset: moving to HEAD")?;
    super::autostash::quit_merge(git)
}

/// The commit that an operand names, the name to print, and its place in the list if it has one.
fn find(git: &Git, words: &[&[u8]]) -> Result<(Rc<Commit>, Vec<u8>, Option<usize>)> {
    let name = match *words {
        [] if git.reference(NAME)?.is_none() => {
            tell!(git, "No stash entries found.");
            return Err(Error::Exit(1));
        }
        [] => cat![NAME, "@{0}"],
        [word] if number::<usize>(word).is_some() => cat![NAME, "@{", word, "}"],
        [word] => word.to_vec(),
        _ => return Err(failed!["Too many revisions specified"]),
    };
    let commit = git
        .store
        .commit(git.resolve_as(&name, Kind::Commit)?.ok_or_else(|| failed![name, " is not a valid reference"])?)?;
    let place = name
        .strip_prefix(b"refs/")
        .unwrap_or(&name)
        .strip_prefix(b"stash@{")
        .and_then(|rest| number(rest.strip_suffix(b"}")?));
    if commit.parents.len() < 2 {
        Err(fatal!["'", name, "' is not a stash-like commit"])
    } else {
        Ok((commit, name, place))
    }
}

/// The tree of the index once it has what differs between two trees. As in git, that is applied as a patch, so it does
/// not follow a rename, and needs its context.
fn patched_index(git: &Git, mut index: Index, old: Id, new: Id) -> Result<Id> {
    let (whole, parts): (Vec<_>, Vec<_>) =
        git.compare_trees(old, new, &Pathspec::default())?.into_iter().partition(|change| {
            index.stage(&change.path, 0) == change.old && (change.old.exists() || change.new.mode == Item::SUBMODULE)
        });
    whole.iter().try_for_each(|change| index.set(&change.path, change.new))?;
    let (patch, mut application) = (git.plain_patch(&parts)?, Application::new(git, index, Place::Index));
    if !application.prepare(&patches::read(&patch, 1, false)?)? || !application.write()? {
        return Err(failed!["conflicts in index. Try without --index."]);
    }
    application.index.tree(git, true)
}

/// Tells whether all went well.
pub(super) fn apply(git: &Git, stash: &Commit, restores_index: bool, is_quiet: bool) -> Result<bool> {
    let (mut index, strategy, all) = (Index::load(git)?, Strategy::read(git, &[])?, Pathspec::default());
    if index.has_conflicts() {
        git.name_conflicts(&index)?;
        return Err(failed!["could not write index"]);
    }
    let (base, staged, current) =
        (git.store.commit(stash.parents[0])?.tree, git.store.commit(stash.parents[1])?.tree, index.tree(git, true)?);
    let labels: [&[u8]; 3] = [
        b"Stash base",
        if base == current { b"Version stash was based on" } else { b"Updated upstream" },
        b"Stashed changes",
    ];
    let staged = (restores_index && staged != base && staged != current)
        .then(|| patched_index(git, index.clone(), base, staged))
        .transpose()?;
    if staged.is_some() {
        // git unstages everything here, and so the merge fails if anything was staged.
        git.reset_index(&mut index, git.head_tree()?, &all)?;
        git.head()?.map_or(Ok(()), |head| rest_at(git, head))?;
    }
    let can_merge = staged.is_none() || git.is_index_at(&index, current)?;
    git.out(when(can_merge && base == stash.tree && !is_quiet, "Already up to date.\n").as_bytes())?;
    let merged = git.merge_trees([base, current, stash.tree], labels, strategy)?;
    let is_installed = can_merge && git.install(&mut index, current, &merged)?;
    (is_installed && !is_quiet).then(|| merged.report(git)).transpose()?;
    let mut is_good = is_installed && merged.is_clean();
    match staged {
        _ if !is_good => git.err(when(restores_index, "Index was not unstashed.\n").as_bytes()),
        Some(staged) => git.reset_index(&mut index, staged, &all)?,
        // New files stay staged, so that they stay tracked.
        None => git
            .compare_trees(current, merged.tree, &all)?
            .iter()
            .filter(|change| change.old.exists())
            .try_for_each(|change| index.set(&change.path, change.old))?,
    }
    index.save(git)?;
    let mut has_all = true;
    for (path, item) in git.files_of(git.store.tree_of(stash.parents.get(2).copied())?, &all)? {
        if git.process.lstat(&path).is_ok()
            || ancestors(&path).any(|above| git.process.lstat(above).is_ok_and(|found| !found.is_directory()))
        {
            tell!(git, path, " already exists, no checkout");
            (has_all, is_good) = (false, false);
        } else {
            git.write_item(&path, item)?;
        }
    }
    git.err(when(!has_all, "error: could not restore untracked files from stash\n").as_bytes());
    (!is_quiet)
        .then(|| Status::gather(git, &Arguments::default(), &index, git.head()?, &all)?.print(&Arguments::default()))
        .transpose()?;
    Ok(is_good)
}

fn drop_entry(git: &Git, (commit, name, place): &(Rc<Commit>, Vec<u8>, Option<usize>), is_quiet: bool) -> Result {
    let mut entries = git.log_of(NAME)?;
    let place = place
        .and_then(|place| entries.len().checked_sub(place + 1))
        .ok_or_else(|| failed!["'", name, "' is not a stash reference"])?;
    let gone = entries.remove(place);
    entries.get_mut(place).into_iter().for_each(|next| next.old = gone.old);
    match entries.last() {
        Some(last) => git.write(NAME, &cat![last.new, "\n"]).and_then(|()| git.rewrite_log(NAME, &entries))?,
        None => git.delete_reference(NAME)?,
    }
    git.out(&cat![(!is_quiet).then(|| cat!["Dropped ", name, " (", commit.id, ")\n"])])
}

fn show(git: &Git, words: &[&[u8]]) -> Result {
    let given = Arguments::parse("stash show", &["-u|--include-untracked --only-untracked", options::DECLARED], words)?;
    let usual = Formats {
        graph: git.config.switch("stash.showstat") != Some(false),
        patch: git.config.is_on("stash.showpatch"),
        ..Formats::NONE
    };
    let (stash, all, options) =
        (find(git, &given.operands)?.0, Pathspec::default(), Options::read(git, &given, usual)?);
    let mut changes = if given.has("--only-untracked") {
        Vec::new()
    } else {
        git.compare_trees(git.first_parent_tree(&stash)?, stash.tree, &all)?
    };
    let includes = given.switch("--include-untracked").unwrap_or(git.config.is_on("stash.showincludeuntracked"));
    let untracked = stash.parents.get(2).copied().filter(|_| includes || given.has("--only-untracked"));
    changes.extend(git.compare_trees(EMPTY_TREE, git.store.tree_of(untracked)?, &all)?);
    changes.sort_by(|one, other| one.path.cmp(&other.path));
    git.print_changes(&options.refine(git, changes)?, &options).map(drop)
}

fn run(git: &mut Git, given: &Arguments) -> Result {
    let (verb, words) = match given.operands.split_first() {
        Some((verb, words)) if !verb.starts_with(b"-") => (*verb, words),
        _ => (&b"push"[..], &given.operands[..]),
    };
    let parse = |options| Arguments::parse("stash", options, words);
    match verb {
        b"push" => parse(SAVING)
            .and_then(|given| save(git, &given, &given.operands, given.value("--message").unwrap_or_default())),
        b"save" => parse(SAVING).and_then(|given| {
            save(git, &given, &[], &bstr::join(" ", given.value("--message").iter().chain(&given.operands)))
        }),
        b"list" if git.reference(NAME)?.is_none() => Ok(()),
        b"list" => log(
            git,
            &Arguments::parse(
                "log",
                LOG.options,
                &[&[&b"--format=%gd: %gs"[..], b"-g", b"--first-parent"], words, &[NAME, b"--"]].concat(),
            )?,
            None,
        ),
        b"show" => show(git, words),
        b"clear" if !words.is_empty() => Err(failed!["git stash clear with arguments is unimplemented"]),
        b"clear" => git.delete_reference(NAME),
        b"create" => git.out(&cat![
            create(git, &Index::load(git)?, &Pathspec::default(), &bstr::join(" ", words), None, false)?
                .map(|made| cat![made.0, "\n"])
        ]),
        b"store" => parse(&["-q|--quiet -m|--message="]).and_then(|given| {
            git.set_reference(
                NAME,
                find(git, &given.operands)?.0.id,
                given.value("--message").unwrap_or(b"Created via \"git stash store\"."),
            )
        }),
        b"drop" => {
            parse(&["-q|--quiet"]).and_then(|given| drop_entry(git, &find(git, &given.operands)?, given.has("--quiet")))
        }
        b"apply" | b"pop" | b"branch" => {
            let (given, is_branching) = (parse(&["-q|--quiet --index"])?, verb == b"branch");
            let (branch, words) = given
                .operands
                .split_at_checked(is_branching.into())
                .ok_or_else(|| failed!["No branch name specified"])?;
            let (found, is_quiet) = (find(git, words)?, given.has("--quiet"));
            if verb == b"pop" && found.2.is_none() {
                return Err(failed!["'", found.1, "' is not a stash reference"]);
            }
            branch.iter().try_for_each(|branch| SWITCH.call(git, &[b"-c", branch, &cat![found.0.parents[0]]]))?;
            if !apply(git, &found.0, is_branching || given.has("--index"), is_quiet)? {
                git.out(when(verb == b"pop", "The stash entry is kept in case you need it again.\n").as_bytes())?;
                return Err(Error::Exit(1));
            }
            if verb == b"apply" || found.2.is_none() { Ok(()) } else { drop_entry(git, &found, is_quiet) }
        }
        _ => Err(fatal!["subcommand wasn't specified; 'push' can't be assumed due to unexpected token '", verb, "'"]),
    }
}
