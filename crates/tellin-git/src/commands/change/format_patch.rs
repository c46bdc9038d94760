//! `git format-patch`.

use crate::commands::{Command, Needs};
use crate::diff::Options;
use crate::diff::options::{self, Formats};
use crate::history::selection::{Named, Revisions, Selection};
use crate::patches::mail;
use crate::prelude::*;

pub const FORMAT_PATCH: Command = Command {
    name: "format-patch",
    summary: "Write commits as mail",
    usage: "[OPTION]... SINCE | RANGE | -COUNT [COMMIT]",
    needs: Needs::Repository,
    options: &["-NUM|--max-count= -o|--output-directory= --stdout -n|--numbered -N|--no-numbered --start-number= --subject-prefix= -k|--keep-subject
        -v|--reroll-count= -s|--signoff --signature= --suffix= --zero-commit --root -p|--no-stat --no-binary -q|--quiet", options::DECLARED],
    run,
};

fn run(git: &mut Git, given: &Arguments) -> Result {
    given.forbid("--numbered --subject-prefix", "--keep-subject")?;
    given.forbid("--stdout", "--output-directory")?;
    // A mail must apply anywhere, however its author likes to see paths.
    git.config.settings.retain(|setting| !(setting.key.starts_with(b"diff.") && setting.key.ends_with(b"prefix")));
    let git = &*git;
    let mut revisions = Revisions::read(git, given)?;
    if !given.has_any("--max-count --root") && revisions.named.len() < 2 {
        revisions.named.iter_mut().for_each(|since| since.is_excluded = true);
        revisions.named.extend(git.head()?.filter(|_| revisions.is_given).map(|id| Named {
            id,
            name: Vec::new(),
            is_excluded: false,
            is_left: false,
        }));
        revisions.is_given = true;
    }
    let revisions = revisions.or_head(git)?;
    let mut selection = Selection::new(git, given, &revisions, revisions.plan(git, given)?, true)?;
    selection.parents = 0..=1;
    let mut options =
        Options::read(git, given, if given.has("--no-stat") { Formats::NONE } else { Formats::OVERVIEW })?;
    (options.formats.patch, options.shows_binary, options.has_converters) = (true, !given.has("--no-binary"), false);
    options.widths.whole = if given.value("--stat").is_some() { options.widths.whole } else { 72 };
    let (steps, first) = (selection.steps()?, given.number("--start-number")?.unwrap_or(1u32) as usize);
    let last = (first + steps.len()).saturating_sub(1);
    let is_numbered = given.last_of("--numbered --no-numbered").map_or(steps.len() > 1, |key| key == "--numbered");
    let (version, prefix) = (
        given.value("--reroll-count"),
        given.value("--subject-prefix").or(git.config.get("format.subjectprefix")).unwrap_or(b"PATCH"),
    );
    let signature = given
        .switch("--signature")
        .map_or(Some(git.config.get("format.signature").unwrap_or(b"2.47.3")), |_| given.value("--signature"));
    for (step, number) in steps.iter().rev().zip(first..) {
        let commit = &step.commit;
        let words = [
            Some(prefix.to_vec()),
            version.map(|version| cat!["v", version]),
            is_numbered.then(|| format!("{number:00$}/{last}", last.to_string().len()).into()),
        ];
        let tag = bstr::join(" ", words.into_iter().flatten().filter(|word| !word.is_empty()));
        let text = if given.has("--signoff") { git.signed_off(&commit.message)? } else { commit.message.clone() };
        let changes = options
            .refine(git, git.compare_trees(git.first_parent_tree(commit)?, commit.tree, &revisions.pathspec)?)?;
        let mail = git.capture(|| {
            say!(git, "From ", if given.has("--zero-commit") { NULL } else { commit.id }, " Mon Sep 17 00:00:00 2001");
            git.out(&mail::write(
                git,
                commit,
                &text,
                &cat![(!tag.is_empty() && !given.has("--keep-subject")).then(|| cat!["[", tag, "] "])],
            )?)?;
            git.out(when(!changes.is_empty(), if options.formats.graph { "---\n" } else { "\n" }).as_bytes())?;
            git.print_changes(&changes, &options)?;
            git.out(&cat![signature.filter(|text| !text.is_empty()).map(|text| cat!["-- \n", text, "\n\n"])])
        })?;
        if given.has("--stdout") {
            git.out(&cat![when(number > first, "\n"), mail])?;
            continue;
        }
        let (suffix, directory) = (given.value("--suffix").unwrap_or(b".patch"), given.value("--output-directory"));
        let mut name = cat![
            version.map(|version| cat!["v", version, "-"]),
            format!("{number:04}-"),
            crate::message::slug(&commit.message)
        ];
        name.truncate(63usize.saturating_sub(suffix.len()));
        let path =
            cat![directory.map(|directory| cat![directory, when(!directory.ends_with(b"/"), "/")]), name, suffix];
        crate::repository::make_directories(git.process, parent(&git.user_path(&path)))?;
        git.process.write_file(&git.user_path(&path), &mail).about("cannot open patch file", &path)?;
        git.out(&cat![(!given.has("--quiet")).then(|| cat![path, "\n"])])?;
    }
    Ok(())
}
