//! `git am`. Its state is in `rebase-apply`: each mail by its number, and the numbers `next` and `last`.

use crate::commands::{Command, Needs};
use crate::merge::Strategy;
use crate::patches::mail::{self, Mail};
use crate::patches::{self, Application, Patch, Place};
use crate::prelude::*;

pub const AM: Command = Command {
    name: "am",
    summary: "Commit the patches of a mailbox",
    usage: "[OPTION]... [MAILBOX]... | --continue | --skip | --abort | --quit",
    needs: Needs::WorkTree,
    options: &[
        "-3|--3way -s|--signoff -k|--keep -q|--quiet -r|--resolved|--continue --skip --abort --quit --show-current-patch",
    ],
    run: |git, given| run(git, given),
};

/// Each option that lasts, and the file that holds it.
const KEPT: [(&str, &str); 4] =
    [("--3way", "threeway"), ("--signoff", "sign"), ("--keep", "keep"), ("--quiet", "quiet")];

fn file(name: impl AsRef<[u8]>) -> Vec<u8> {
    cat!["rebase-apply/", name.as_ref()]
}

fn begin(git: &Git, given: &Arguments) -> Result {
    let (head, mut mails) = (git.head()?, Vec::new());
    for name in if given.operands.is_empty() { vec![&b"-"[..]] } else { given.operands.clone() } {
        mails.extend(mail::split(&git.read_user_file(name)?));
    }
    mails.iter().try_for_each(|text| mail::read(git, text, true).map(drop))?;
    mails.iter().zip(1..).try_for_each(|(text, number)| git.write(file(format!("{number:04}")), text))?;
    KEPT.iter().try_for_each(|(key, name)| git.write(file(name), if given.has(key) { b"t\n" } else { b"f\n" }))?;
    head.map_or_else(|| git.remove("ORIG_HEAD"), |head| git.set_reference("ORIG_HEAD", head, b""))?;
    [("applying", Vec::new()), ("last", cat![mails.len(), "\n"]), ("next", cat!["1\n"])]
        .iter()
        .try_for_each(|(name, text)| git.write(file(name), text))?;
    let index = Index::load(git)?;
    git.name_conflicts(&index)?;
    let staged = git.staged_changes(git.head_tree()?, &index, &Pathspec::default())?;
    if staged.is_empty() {
        return Ok(());
    }
    // The mark keeps `--abort` from resetting what the user has staged.
    git.write(file("dirtyindex"), b"t\n")?;
    Err(fatal![
        "Dirty index: cannot apply patches (dirty: ",
        bstr::join(" ", staged.iter().map(|change| &change.path)),
        ")"
    ])
}

/// Applies the patches to the blobs that they were made from, and merges that. Tells whether there was no conflict.
fn merge(git: &Git, patches: &[Patch], label: &[u8]) -> Result<bool> {
    let mut base = Index::empty();
    for (patch, path) in patches.iter().filter_map(|patch| Some((patch, patch.paths[0].as_ref()?))) {
        let own = git.store.lookup(git.head_tree()?, path)?;
        let id = if patch.ids[0].is_empty() {
            own.exists().then_some(own.id)
        } else {
            git.resolve_as(patch.ids[0], Kind::Blob)?
        };
        let Some(id) = id else {
            return Ok(false).inspect(|_| tell!(git, "error: sha1 information is lacking or useless (", path, ")."));
        };
        base.set(
            path,
            Item::new([patch.modes[0], own.mode, Item::FILE].into_iter().find(|mode| *mode != 0).unwrap_or(0), id),
        )?;
    }
    say!(git, "Using index info to reconstruct a base tree...");
    let (ours, old, mut application) =
        (git.head_tree()?, base.tree(git, true)?, Application::new(git, base, Place::Index));
    for change in git.compare_trees(ours, old, &Pathspec::default())?.iter().filter(|change| change.new.exists()) {
        say!(git, char::from(change.status), "\t", change.path);
    }
    if !application.prepare(patches)? || !application.write()? {
        return Ok(false);
    }
    say!(git, "Falling back to patching base and 3-way merge...");
    let merged = git.merge_trees(
        [old, ours, application.index.tree(git, true)?],
        [b"constructed merge base", b"HEAD", label],
        Strategy::read(git, &[])?,
    )?;
    let is_installed = git.install(&mut Index::load(git)?, ours, &merged)?;
    is_installed.then(|| merged.report(git)).transpose()?;
    Ok(is_installed && merged.is_clean())
        .inspect(|is_clean| git.err(when(!is_clean, "error: Failed to merge in the changes.\n").as_bytes()))
}

fn apply(git: &Git, Mail { patch, message, .. }: &Mail, merges: bool) -> Result<bool> {
    let (patches, mut application) =
        (patches::read(patch, 1, false)?, Application::new(git, Index::load(git)?, Place::Both));
    if patches.is_empty() {
        return git.out(b"Patch is empty.\n").map(|()| false);
    } else if application.prepare(&patches)? {
        return application.write().and_then(|_| application.index.save(git)).map(|()| true);
    }
    Ok(merges && merge(git, &patches, message.lines().next().unwrap_or_default())?)
}

fn run(git: &Git, given: &Arguments) -> Result {
    let action = given.last_of("--continue --skip --abort --quit --show-current-patch");
    match (action, git.has(file("next"))) {
        (None, false) => begin(git, given)?,
        (None, true) => return Err(fatal!["previous rebase directory .git/rebase-apply still exists but mbox given."]),
        (Some(_), false) => return Err(fatal!["Resolve operation not in progress, we are not resuming."]),
        (Some(_), true) if !git.has(file("applying")) => return Err(fatal!["a rebase is in progress, and not am"]),
        (Some("--abort"), true) if git.has(file("dirtyindex")) => return git.remove("rebase-apply"),
        (Some("--show-current-patch"), true) => {}
        (Some(_), true) => git.remove(file("dirtyindex"))?,
    }
    let counter = |name| git.read_line(file(name)).map(|text| number(&text).unwrap_or(0u32));
    let [merges, signs, keeps_subject, is_quiet] =
        KEPT.map(|(_, name)| git.read_line(file(name)).is_ok_and(|text| text == b"t"));
    let (mut first, text) =
        (counter("next")?, |number: u32| git.read(file(format!("{number:04}"))).map(Option::unwrap_or_default));
    if let Some("--skip" | "--abort") = action {
        let (mut index, target) =
            (Index::load(git)?, git.reference(if action == Some("--skip") { "HEAD" } else { "ORIG_HEAD" })?);
        succeed_if(git.reset_merge(&mut index, git.store.tree_of(target)?)?)?;
        index.save(git)?;
        target
            .filter(|_| action == Some("--abort"))
            .map_or(Ok(()), |target| git.set_reference("HEAD", target, b"am --abort"))?;
        git.forget_operation()?;
        first += 1;
    } else if action == Some("--show-current-patch") {
        return git.out(&text(first)?);
    }
    for number in (first..=counter("last")?).filter(|_| !matches!(action, Some("--abort" | "--quit"))) {
        git.write(file("next"), &cat![number, "\n"])?;
        let mail = mail::read(git, &text(number)?, keeps_subject)?;
        let (subject, is_resumed) =
            (mail.message.lines().next().unwrap_or_default(), action == Some("--continue") && number == first);
        git.out(&cat![(!is_quiet).then(|| cat!["Applying: ", subject, "\n"])])?;
        let is_applied = is_resumed || apply(git, &mail, merges)?;
        let (index, head) = (Index::load(git)?, git.head()?);
        let (tree, is_same) = index.tree(git, true).and_then(|tree| Ok((tree, tree == git.head_tree()?)))?;
        if !is_applied || index.has_conflicts() || is_resumed && is_same {
            match (is_applied, index.has_conflicts()) {
                (false, _) => say!(git, "Patch failed at ", format!("{number:04} "), subject),
                (true, true) => say!(git, "You still have unmerged paths in your index."),
                (true, false) => say!(git, "No changes - did you forget to use 'git add'?"),
            }
            git.hint(when(!is_applied, "Use 'git am --show-current-patch=diff' to see the failed patch").as_bytes());
            git.hint(b"When you have resolved this problem, run \"git am --continue\".\nIf you prefer to skip this patch, run \"git am --skip\" instead.\nTo restore the original branch and stop patching, run \"git am --abort\".");
            return Err(Error::Exit(128));
        } else if is_same {
            git.out(when(!is_quiet, "No changes -- Patch already applied.\n").as_bytes())?;
            continue;
        }
        let message = if signs { git.signed_off(&mail.message)? } else { mail.message.clone() };
        git.record(tree, head.as_slice(), &mail.author, &message, b"am", head)?;
    }
    git.remove("rebase-apply")
}
