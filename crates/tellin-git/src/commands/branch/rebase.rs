//! `git rebase`: how one starts and ends. Its state is in `rebase-merge`, in git's own form.

use super::todo::{self, file};
use crate::commands::change::autostash;
use crate::commands::{Command, Needs};
use crate::history::{Order, Plan, Walk};
use crate::merge::Strategy;
use crate::prelude::*;
use crate::references::{Target, short};

pub const REBASE: Command = Command {
    name: "rebase",
    summary: "Make a branch's commits again, on another base",
    usage: "[OPTION]... [UPSTREAM [BRANCH]] | --continue | --skip | --abort | --quit",
    needs: Needs::WorkTree,
    options: &["--onto= --keep-base --root -i|--interactive --autosquash --autostash -x|--exec= -f|--no-ff|--force-rebase -m|--merge -s|--strategy=
        -X|--strategy-option= --reapply-cherry-picks --fork-point --no-update-refs --no-verify -q|--quiet --continue --skip --abort --quit --edit-todo"],
    run: |git, given| run(git, given),
};

pub fn require_clean(git: &Git, action: &str) -> Result {
    let (index, all) = (Index::load(git)?, Pathspec::default());
    git.name_conflicts(&index)?;
    let fault = match (
        git.unstaged_changes(&index, &all)?.iter().all(|change| change.new.mode == Item::SUBMODULE),
        git.staged_changes(git.head_tree()?, &index, &all)?.is_empty(),
    ) {
        (true, true) => return Ok(()),
        (false, true) => "You have unstaged changes.",
        (false, false) => "You have unstaged changes.\nerror: additionally, your index contains uncommitted changes.",
        (true, false) => "Your index contains uncommitted changes.",
    };
    Err(failed!["cannot ", action, ": ", fault, "\nerror: Please commit or stash them."])
}

/// The newest commit of `head`'s that the reference has ever been at.
pub fn fork_point(git: &Git, reference: &[u8], head: Id) -> Result<Option<Id>> {
    let log = git.log_of(reference)?;
    let mut past = Vec::from_iter(
        log.first()
            .map(|entry| entry.old)
            .into_iter()
            .chain(log.iter().map(|entry| entry.new))
            .chain(git.reference(reference)?),
    );
    past.retain(|id| git.store.commit(*id).is_ok());
    Ok(if let [only] = git.merge_bases(head, &past)?[..] { past.contains(&only).then_some(only) } else { None })
}

/// A verb of the plan, and the commit that it acts on.
type Instruction = (&'static str, Rc<Commit>);

/// Puts each `fixup!` and `squash!` after the commit that it names.
fn squash_order(git: &Git, commits: &[Rc<Commit>]) -> Result<Vec<Vec<Instruction>>> {
    let mut groups = Vec::<Vec<(&str, Rc<Commit>)>>::new();
    for commit in commits {
        let subject = commit.subject();
        let (verb, mut name) =
            (["fixup", "squash"].into_iter().find(|verb| subject.starts_with(&cat![verb, "! "])), &subject[..]);
        while let Some(rest) = name.strip_prefix(b"fixup! ").or(name.strip_prefix(b"squash! ")) {
            name = rest;
        }
        let id = if verb.is_some() && !name.contains(&b' ') { git.resolve_as(name, Kind::Commit)? } else { None };
        let find =
            |fits: &dyn Fn(&Commit) -> bool| groups.iter().position(|group| group.iter().any(|own| fits(&own.1)));
        let target = || {
            find(&|own| own.subject() == name)
                .or_else(|| find(&|own| Some(own.id) == id))
                .or_else(|| find(&|own| own.subject().starts_with(name)))
        };
        match verb.and_then(|verb| Some((verb, target()?))) {
            Some((verb, place)) => groups[place].push((verb, commit.clone())),
            None => groups.push(vec![("pick", commit.clone())]),
        }
    }
    Ok(groups)
}

fn plan(git: &Git, given: &Arguments, head: Id, upstream: Option<Id>, limit: Option<Id>) -> Result<Vec<u8>> {
    let mut commits = Walk::new(
        git,
        Plan {
            tips: vec![head],
            bottoms: upstream.into_iter().chain(limit).collect(),
            order: Order::Topological,
            ..Plan::default()
        },
    )?
    .commits()?;
    let others = upstream
        .filter(|_| !given.has_any("--reapply-cherry-picks --keep-base"))
        .map(|upstream| git.commits_between(&[upstream], &[head]))
        .transpose()?;
    let applied = git.equivalents(&commits, &others.unwrap_or_default())?;
    let is_applied = |commit: &Commit| {
        applied.contains(&commit.id) && git.first_parent_tree(commit).is_ok_and(|tree| tree != commit.tree)
    };
    commits.reverse();
    for commit in commits.iter().filter(|commit| is_applied(commit) && !given.has("--quiet")) {
        tell!(git, "warning: skipped previously applied commit ", git.short_id(commit.id)?);
    }
    commits.retain(|commit| commit.parents.len() < 2 && !is_applied(commit));
    let squashes =
        given.switch("--autosquash").unwrap_or(given.has("--interactive") && git.config.is_on("rebase.autosquash"));
    let groups = if squashes {
        squash_order(git, &commits)?
    } else {
        commits.into_iter().map(|commit| vec![("pick", commit)]).collect()
    };
    let mut list = Vec::new();
    for group in groups {
        group.iter().try_for_each(|(verb, commit)| {
            git.one_line(commit.id).map(|line| list.extend(cat![verb, " ", line, "\n"]))
        })?;
        list.extend(given.values("--exec").iter().flat_map(|line| cat!["exec ", line, "\n"]));
    }
    Ok(if list.is_empty() { cat!["noop\n"] } else { list })
}

fn edited(git: &Git, list: &[u8]) -> Result<Vec<u8>> {
    let editor = git.variable("GIT_SEQUENCE_EDITOR").or(git.config.get("sequence.editor")).or(git.editor());
    let edited = git.edited(editor, "git-rebase-todo", list);
    git.remove("git-rebase-todo")?;
    todo::checked(git, &edited?)
}

/// What a rebase is asked to do.
pub struct Request {
    /// `None` for all the way to the root.
    pub upstream: Option<Id>,
    /// A commit whose ancestors are left out too.
    pub limit: Option<Id>,
    pub onto: Option<(Id, Vec<u8>)>,
    /// The branch's full name, or `HEAD`, and where it is.
    pub branch: (Vec<u8>, Id),
    pub action: Vec<u8>,
}

pub fn begin(
    git: &Git,
    given: &Arguments,
    Request { upstream, limit, onto, branch: (branch, head), action }: Request,
) -> Result {
    Strategy::from_arguments(git, given)?;
    given.refuse("--signoff", "a rebase")?;
    let stashes = given.switch("--autostash").unwrap_or(git.config.is_on("rebase.autostash"));
    (!stashes).then(|| require_clean(git, "rebase")).transpose()?;
    let is_plain = !given.has_any("--interactive --exec --autosquash --force-rebase");
    let (is_quiet, base) = (given.has("--quiet"), onto.as_ref().map(|onto| onto.0));
    let is_base = |other: Id| git.merge_bases(other, &[head]).map(|bases| bases == base.as_slice());
    let is_linear = || {
        git.commits_between(&[head], base.as_slice())
            .map(|commits| commits.iter().all(|commit| commit.parents.len() < 2))
    };
    if let Some((base, upstream)) =
        base.zip(upstream).filter(|(base, _)| is_plain && limit.is_none_or(|limit| limit == *base))
        && is_base(base)?
        && is_base(upstream)?
        && is_linear()?
    {
        if git.follow(b"HEAD")? != (branch.clone(), Some(head)) {
            todo::move_to(
                git,
                head,
                &if branch == b"HEAD" { Target::Object(head) } else { Target::Link(branch.clone()) },
                &cat![action, ": checkout ", short(&branch)],
            )?;
        }
        return git.out(&cat![(!is_quiet).then(|| cat![
            when(branch != b"HEAD", "Current branch "),
            short(&branch),
            " is up to date.\n"
        ])]);
    } else if !given.has("--no-verify")
        && !git.hook("pre-rebase", &[onto.as_ref().map_or(b"--root", |onto| &onto.1)], b"")?
    {
        return Err(fatal!["The pre-rebase hook refused to rebase."]);
    }
    if git.config.is_on("rebase.updaterefs") && !given.has("--no-update-refs") {
        let moved = git.commits_between(&[head], &Vec::from_iter(upstream.into_iter().chain(limit)))?;
        let moved = HashSet::from_iter(moved.iter().map(|commit| commit.id));
        if git.references("refs/heads/")?.iter().any(|(name, id)| *name != branch && moved.contains(id)) {
            git.config.refuse("rebase.updateRefs")?;
        }
    }
    let list = plan(git, given, head, upstream, limit)?;
    let list = if given.has("--interactive") { edited(git, &list) } else { todo::checked(git, &list) }?;
    if list.is_empty() {
        return Err(failed!["nothing to do"]);
    }
    stashes.then(|| autostash::save(git, autostash::OF_REBASE)).transpose()?;
    let (onto, name) = match onto {
        Some(onto) => onto,
        None => git
            .store
            .write_commit(git.store.write(Kind::Tree, b"")?, &[], [&git.author()?, &git.committer()?], b"")
            .map(|id| (id, cat![id]))?,
    };
    let files = [
        ("head-name", Some(if branch == b"HEAD" { cat!["detached HEAD"] } else { branch })),
        ("onto", Some(cat![onto])),
        ("squash-onto", base.is_none().then(|| cat![onto])),
        ("orig-head", Some(cat![head])),
        ("interactive", Some(Vec::new())),
        ("quiet", is_quiet.then(Vec::new)),
        (
            if given.has("--interactive") { "no-reschedule-failed-exec" } else { "drop_redundant_commits" },
            Some(Vec::new()),
        ),
        (
            "strategy_opts",
            given
                .has("--strategy-option")
                .then(|| bstr::join(" ", given.values("--strategy-option").iter().map(|word| cat!["\"", word, "\""]))),
        ),
    ];
    files
        .iter()
        .try_for_each(|(name, text)| text.as_ref().map_or(Ok(()), |text| git.write(file(name), &cat![text, "\n"])))?;
    git.set_reference("ORIG_HEAD", head, b"")?;
    let forwards = !given.has("--force-rebase");
    let start = todo::start(git, &list, onto, forwards)?;
    if let Err(error) = todo::move_to(git, start, &Target::Object(start), &cat![action, " (start): checkout ", name]) {
        return end(git).and(Err(error));
    }
    todo::go_on(git, &action, forwards)
}

pub fn end(git: &Git) -> Result {
    git.forget_operation().and_then(|()| git.remove("REBASE_HEAD"))?;
    autostash::restore(git, autostash::OF_REBASE).and_then(|()| git.remove("rebase-merge"))
}

fn discard_changes(git: &Git, commit: Id) -> Result {
    let mut index = Index::load(git)?;
    git.reset_hard(&mut index, git.store.commit(commit)?.tree, &Pathspec::default())?;
    index.save(git).and_then(|()| git.forget_operation())
}

fn run(git: &Git, given: &Arguments) -> Result {
    match (given.last_of("--continue --skip --abort --quit --edit-todo"), git.has("rebase-merge")) {
        _ if git.has("rebase-apply") => return Err(fatal!["It looks like 'git am' is in progress. Cannot rebase."]),
        (None, false) => {}
        (None, true) => {
            return Err(fatal![
                "It seems that there is already a rebase-merge directory. Try\n\tgit rebase (--continue | --abort | --skip)"
            ]);
        }
        (Some(_), false) => return Err(fatal!["no rebase in progress"]),
        (Some("--quit"), _) => return autostash::keep(git, autostash::OF_REBASE).and_then(|()| end(git)),
        (Some("--edit-todo"), _) => {
            return git.write(
                file("git-rebase-todo"),
                &edited(git, &git.read(file("git-rebase-todo"))?.unwrap_or_default())?,
            );
        }
        (Some("--skip"), _) => {
            return discard_changes(git, git.require(b"HEAD")?).and_then(|()| todo::go_on(git, b"rebase", true));
        }
        (Some("--continue"), _) => return todo::commit_staged(git).and_then(|()| todo::go_on(git, b"rebase", true)),
        (Some(_), _) => {
            let (id, branch) = (
                git.require(&git.read_line(file("orig-head"))?)?,
                Some(git.read_line(file("head-name"))?).filter(|name| name.starts_with(b"refs/")),
            );
            discard_changes(git, id)?;
            let message = cat!["rebase (abort): returning to ", branch.clone().unwrap_or(cat![id])];
            return git
                .replace_reference(b"HEAD", &branch.map_or(Target::Object(id), Target::Link), Some(&message))
                .and_then(|()| end(git));
        }
    }
    given.forbid("--keep-base", "--onto --root")?;
    let (upstream, rest) = given.operands.split_at(usize::from(!given.has("--root")).min(given.operands.len()));
    let branch = match rest {
        [] => git.follow(b"HEAD")?,
        [name] => Some(git.follow(&cat!["refs/heads/", name])?)
            .filter(|found| found.1.is_some())
            .unwrap_or((cat!["HEAD"], git.resolve_as(name, Kind::Commit)?)),
        _ => return Err(usage("too many arguments")),
    };
    let head = branch.1.ok_or_else(|| fatal!["no such branch/commit '", rest.first().unwrap_or(&&b"HEAD"[..]), "'"])?;
    let name = match upstream.first() {
        _ if given.has("--root") => None,
        Some(name) => Some(if *name == b"-" { cat!["@{-1}"] } else { name.to_vec() }),
        None => Some(git.upstream(&branch.0).ok_or_else(|| failed!["There is no tracking information for the current branch.\nPlease specify which branch you want to rebase against."])?),
    };
    let commit =
        |name: &[u8]| git.resolve_as(name, Kind::Commit)?.ok_or_else(|| fatal!["invalid upstream '", name, "'"]);
    let forked = name
        .as_ref()
        .filter(|_| given.switch("--fork-point").unwrap_or(upstream.is_empty() && !given.has("--keep-base")));
    let limit =
        forked.map(|name| fork_point(git, &git.full_name(name)?.unwrap_or_default(), head)).transpose()?.flatten();
    let onto = given.value("--onto").or(name.as_deref()).map(|name| {
        match name.split_once_str("...").or(given.has("--keep-base").then_some((name, b""))) {
            Some((one, other)) => {
                let bases = git.merge_bases(commit(one)?, &[if other.is_empty() { head } else { commit(other)? }])?;
                if let [base] = bases[..] {
                    Ok((base, name.to_vec()))
                } else {
                    Err(fatal!["'", name, "': need exactly one merge base"])
                }
            }
            None => Ok((commit(name)?, name.to_vec())),
        }
    });
    let request = Request {
        onto: onto.transpose()?,
        upstream: name.map(|name| commit(&name)).transpose()?,
        limit,
        branch: (branch.0, head),
        action: cat!["rebase"],
    };
    begin(git, given, request)
}
