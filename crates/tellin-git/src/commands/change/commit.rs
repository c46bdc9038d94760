//! `git commit`, and what the other commands that make commits share with it.

use super::autostash;
use crate::commands::look::status::Status;
use crate::commands::{Command, Needs};
use crate::diff::options::Formats;
use crate::history::Walk;
use crate::identity::Person;
use crate::message::{self, cleaned};
use crate::prelude::*;

pub const COMMIT: Command = Command {
    name: "commit",
    summary: "Record what is staged",
    usage: "[OPTION]... [--] [PATHSPEC]...",
    needs: Needs::WorkTree,
    options: &["-m|--message= -F|--file= -C|--reuse-message= --fixup= --squash= -a|--all -i|--include -o|--only --amend -e|--edit
        --author= --date= --reset-author -s|--signoff --trailer= --cleanup= --allow-empty --allow-empty-message -n|--no-verify
        -q|--quiet --dry-run --short --porcelain --no-gpg-sign"],
    run: |git, given| run(git, given),
};

impl Git<'_> {
    /// Makes a commit, and moves `HEAD` to it if that is still where `old` says. `action` is for the log, where the subject follows it
    /// unless it has a colon of its own.
    pub fn record(
        &self,
        tree: Id,
        parents: &[Id],
        author: &Person,
        message: &[u8],
        action: &[u8],
        old: Option<Id>,
    ) -> Result<Id> {
        if self.config.is_on("commit.gpgsign") {
            return Err(unsupported!["signing a commit, as commit.gpgSign asks; give git -c commit.gpgSign=false"]);
        } else if message.contains(&0) {
            return Err(fatal!["a NUL byte in commit log message not allowed."]);
        }
        let id = self.store.write_commit(tree, parents, [author, &self.committer()?], message)?;
        self.move_reference(
            "HEAD",
            id,
            Some(old.unwrap_or(NULL)),
            &cat![action, (!action.contains_str(": ")).then(|| cat![": ", message.lines().next()])],
        )
        .map(|()| id)
    }

    /// What is printed of a commit that has just been made.
    pub fn announce(&self, id: Id, shows_date: bool) -> Result {
        let (commit, branch) = (self.store.commit(id)?, self.branch()?);
        let place = branch.as_deref().map_or(&b"detached HEAD"[..], crate::references::short);
        let is_root = commit.parents.is_empty() && self.log_of(b"HEAD")?.last().is_none_or(|last| last.old == NULL);
        say!(self, "[", place, when(is_root, " (root-commit)"), " ", self.short_id(id)?, "] ", commit.subject());
        self.out(&cat![(commit.author.address() != commit.committer.address()).then(|| cat![
            " Author: ",
            commit.author.address(),
            "\n"
        ])])?;
        self.out(&cat![shows_date.then_some(cat![" Date: ", self.date(commit.author.when, b"")?, "\n"])])?;
        match commit.parents.len() {
            0 | 1 => self.print_overview(
                self.first_parent_tree(&commit)?,
                commit.tree,
                Formats { totals: true, summary: true, ..Formats::NONE },
            ),
            _ => Ok(()),
        }
    }

    /// The message as the hooks and the editor leave it. `source` is the second argument of `prepare-commit-msg`.
    pub fn reviewed(&self, message: &[u8], file: &str, source: &[u8], edits: bool, verifies: bool) -> Result<Vec<u8>> {
        let path = self.path(file);
        self.write(file, message)?;
        succeed_if(self.hook("prepare-commit-msg", &[&path, source], b"")?)?;
        self.edited(self.editor().filter(|_| edits), file, &self.read(file)?.unwrap_or_default())?;
        succeed_if(!verifies || self.hook("commit-msg", &[&path], b"")?)?;
        Ok(self.read(file)?.unwrap_or_default().to_vec())
    }
}

fn author(git: &Git, given: &Arguments, inherited: Option<&Rc<Commit>>) -> Result<Person> {
    let mut author = inherited.map_or_else(|| git.author(), |commit| Ok(commit.author.clone()))?;
    if let Some(text) = given.value("--author") {
        let mut named = Some(Person::parse(text)).filter(|_| text.contains(&b'<') && text.contains(&b'>'));
        let mut walk = Walk::between(git, &git.all_tips()?, &[])?;
        while named.is_none()
            && let Some(step) = walk.next()?
        {
            named = Some(step.commit.author.clone())
                .filter(|author| author.address().to_lowercase().contains_str(text.to_lowercase()));
        }
        author = Person {
            when: author.when,
            ..named
                .ok_or_else(|| fatal!["--author '", text, "' is not 'Name <email>' and matches no existing author"])?
        };
    }
    author.when = given.value("--date").map_or(Ok(author.when), |date| git.parse_date(date))?;
    Ok(author)
}

/// The message before any hook, its source, and whether git would open an editor on it.
fn draft(git: &Git, given: &Arguments, reused: Option<&Rc<Commit>>) -> Result<(Vec<u8>, &'static str, bool)> {
    let own = git.given_message(given)?;
    if let Some(key) = given.last_of("--fixup --squash") {
        let name = given.value(key).unwrap_or_default();
        if name.starts_with(b"amend:") || name.starts_with(b"reword:") {
            return Err(unsupported!["commit --fixup=", name]);
        }
        let target =
            git.resolve_as(name, Kind::Commit)?.ok_or_else(|| fatal!["could not lookup commit '", name, "'"])?;
        let own = own.or(reused.filter(|_| given.has("--reuse-message")).map(|commit| commit.message.clone()));
        return Ok((cat![&key[2..], "! ", git.store.commit(target)?.subject(), "\n\n", own], "message", false));
    }
    let left = ["SQUASH_MSG", "MERGE_MSG"].map(|name| git.read(name).ok().flatten());
    Ok(match (own, reused) {
        (Some(own), _) => (own, "message", false),
        (None, Some(commit)) => (commit.message.clone(), "commit", !given.has("--reuse-message")),
        (None, None) => (cat![left[0], left[1]], if left[1].is_some() { "merge" } else { "squash" }, true),
    })
}

fn final_message(git: &Git, given: &Arguments, reused: Option<&Rc<Commit>>) -> Result<Vec<u8>> {
    let (mut text, source, edits) = draft(git, given, reused)?;
    let edits = given.switch("--edit").unwrap_or(edits);
    let tidy = |text: &[u8]| match given.value("--cleanup").or(git.config.get("commit.cleanup")).unwrap_or(b"default") {
        b"verbatim" => Ok(text.to_vec()),
        mode @ (b"default" | b"strip" | b"whitespace") => {
            Ok(cleaned(text, (mode == b"strip" || mode == b"default" && edits).then(|| git.comment_mark())))
        }
        b"scissors" => Err(unsupported!["commit --cleanup=scissors"]),
        mode => Err(fatal!["Invalid cleanup mode ", mode]),
    };
    text = tidy(&text)?;
    if given.has("--signoff") {
        text = git.signed_off(&text)?;
    }
    for trailer in given.values("--trailer") {
        let (token, value) = trailer.split_at(trailer.find_byteset(b":=").unwrap_or(trailer.len()));
        text = message::with_trailer(&text, &cat![token.trim_ascii(), ": ", value.get(1..).map(<[u8]>::trim_ascii)]);
    }
    text = tidy(&git.reviewed(&text, "COMMIT_EDITMSG", source.as_bytes(), edits, !given.has("--no-verify"))?)?;
    if text.lines().all(|line| line.trim_ascii().is_empty() || line.starts_with(b"Signed-off-by: "))
        && !given.has("--allow-empty-message")
    {
        tell!(
            git,
            "Aborting commit due to empty commit message.",
            when(edits && git.editor().is_none(), " There is no editor: give one with -m or -F.")
        );
        return Err(Error::Exit(1));
    }
    Ok(text)
}

/// The index as it is to be afterwards, and one with only what is to be committed, if that is less.
fn staged(git: &Git, given: &Arguments) -> Result<(Index, Option<Index>)> {
    let (mut index, pathspec) = (Index::load(git)?, Pathspec::parse(git, &given.operands)?);
    if given.has("--all") && !pathspec.is_empty() {
        return Err(fatal!["paths '", given.operands[0], " ...' with -a does not make sense"]);
    }
    let is_partial = (!pathspec.is_empty() || given.has("--only")) && !given.has("--include");
    if let Some((_, what)) = [("MERGE_HEAD", "merge"), ("CHERRY_PICK_HEAD", "cherry-pick")]
        .into_iter()
        .find(|state| is_partial && git.has(state.0))
    {
        return Err(fatal!["cannot do a partial commit during a ", what, "."]);
    }
    let mut partial = is_partial.then(|| index.clone());
    partial.iter_mut().try_for_each(|partial| git.reset_index(partial, git.head_tree()?, &Pathspec::default()))?;
    if given.has("--all") || !pathspec.is_empty() {
        git.unstaged_changes(&index, &pathspec)?.iter().try_for_each(|change| index.stage_file(git, &change.path))?;
        for partial in partial.iter_mut() {
            for (path, _) in [partial.matching(git, &pathspec), index.matching(git, &pathspec)].concat() {
                (index.slot(&path).is_none()).then(|| index.stage_file(git, &path)).transpose()?;
                partial.set(&path, index.stage(&path, 0))?;
            }
        }
        pathspec.require_known(git)?;
    }
    Ok((index, partial))
}

fn check_options(git: &Git, given: &Arguments) -> Result {
    given.forbid("--message --file --fixup", "--reuse-message")?;
    given.forbid("--squash", "--fixup")?;
    given.at_most_one("--include --only --all")?;
    let needs_paths = given.has("--include") || given.has("--only") && !given.has_any("--amend --allow-empty");
    if needs_paths && given.operands.is_empty() {
        return Err(fatal!["No paths with --include/--only does not make sense."]);
    } else if given.has("--reset-author") && !given.has_any("--amend --reuse-message") && !git.has("CHERRY_PICK_HEAD") {
        return Err(fatal!["--reset-author can be used only with -C, -c or --amend."]);
    }
    Ok(())
}

fn run(git: &mut Git, given: &Arguments) -> Result {
    check_options(git, given)?;
    git.config.settings.retain(|setting| !given.has("--no-gpg-sign") || setting.key != b"commit.gpgsign");
    let (git, head, is_amending) = (&*git, git.head()?, given.has("--amend"));
    let merged = git.read_line("MERGE_HEAD")?.lines().filter_map(parse_id).collect::<Vec<_>>();
    let picked = git.reference("CHERRY_PICK_HEAD")?.map(|id| git.store.commit(id)).transpose()?;
    let amended =
        is_amending.then(|| git.store.commit(head.ok_or_else(|| fatal!["You have nothing to amend."])?)).transpose()?;
    if is_amending && (!merged.is_empty() || picked.is_some()) {
        return Err(fatal![
            "You are in the middle of a ",
            if picked.is_some() { "cherry-pick" } else { "merge" },
            " -- cannot amend."
        ]);
    }
    let mut parents = amended
        .as_ref()
        .map_or_else(|| head.into_iter().chain(merged.iter().copied()).collect(), |commit| commit.parents.clone());
    let (mut index, partial) = staged(git, given)?;
    if partial.is_none() && index.has_conflicts() {
        index.conflicts().try_for_each(|(path, _)| git.out(&cat!["U\t", path, "\n"]))?;
        git.require_resolved(&index, "Committing")?;
    }
    let base = parents.first().copied();
    let status = |index: &Index| {
        let mut status = Status::gather(git, given, index, base, &Pathspec::default())?;
        (status.is_for_commit, status.is_amending) = (true, is_amending);
        status.print(given).map(|()| status.has_staged())
    };
    if given.has_any("--dry-run --short --porcelain") {
        return succeed_if(status(partial.as_ref().unwrap_or(&index))?);
    }
    let mut partial = partial;
    if !given.has("--no-verify") && git.hook_path("pre-commit").is_some() {
        // The hook sees what is to be committed, and may change that.
        let (mut original, is_partial) = (Index::load(git)?, partial.is_some());
        partial.take().unwrap_or(index.clone()).replace(git)?;
        let (passed, seen) = (git.hook("pre-commit", &[], b"")?, Index::load(git)?);
        (is_partial || !passed && given.has("--all")).then(|| original.replace(git)).transpose()?;
        succeed_if(passed)?;
        (index, partial) = if is_partial { (index, Some(seen)) } else { (seen, None) };
    }
    let tree = partial.as_ref().unwrap_or(&index).tree(git, true)?;
    if tree == git.store.tree_of(base)? && parents.len() < 2 && !given.has("--allow-empty") {
        status(partial.as_ref().unwrap_or(&index))?;
        if is_amending {
            tell!(
                git,
                "You asked to amend the most recent commit, but doing so would make\nit empty. You can repeat your command with --allow-empty, or you can\nremove the commit entirely with \"git reset HEAD^\"."
            );
        }
        return Err(Error::Exit(1));
    }
    let reused = given
        .value("--reuse-message")
        .map(|name| git.store.commit(git.require_as(name, Kind::Commit)?))
        .transpose()?
        .or(amended);
    let inherited = reused.as_ref().or(picked.as_ref()).filter(|_| !given.has("--reset-author"));
    let (author, text) = (author(git, given, inherited)?, final_message(git, given, reused.as_ref())?);
    if !merged.is_empty() && git.read_line("MERGE_MODE")? != b"no-ff" {
        parents = git.independent(&parents)?;
    }
    let kinds = [
        (head.is_none(), " (initial)"),
        (is_amending, " (amend)"),
        (!merged.is_empty(), " (merge)"),
        (picked.is_some(), " (cherry-pick)"),
    ];
    let id = git.record(
        tree,
        &parents,
        &author,
        &text,
        &cat!["commit", kinds.into_iter().find(|kind| kind.0).map(|kind| kind.1)],
        head,
    )?;
    index.replace(git)?;
    git.forget_operation()?;
    git.hook("post-commit", &[], b"")?;
    (!given.has("--quiet")).then(|| git.announce(id, inherited.is_some() || given.has("--date"))).transpose()?;
    autostash::restore(git, autostash::OF_MERGE)
}
