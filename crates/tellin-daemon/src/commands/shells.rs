//! The commands by which shells find, name and address each other.

use std::collections::BTreeSet;
use std::time::Instant;

use tellin_text::options::{Declaration, Entry, option};

use super::{Outcome, Run, number, text, usage};
use crate::client::UNEXPECTED;
use crate::protocol::{Profile, Reply, Request, Target};
use crate::topics;

const ADDRESSING: &[&str] = &["ID|TAG|all TEXT...", "--tag=TAG|--all TEXT..."];
const TARGETS: &[Entry] = &[option("--tag=TAG", "to each shell with this tag"), option("--all", "to all other shells")];
const EVENTS: &str = "Events are shell:ID.commands, shell:ID.chpwd, the same two of tag:NAME, and job:ID.ended. \
    A pattern may hold *, ? and [...].";

pub(super) const ID: Declaration = Declaration::new("zid", "Print this shell's id.").usage(&[""]);
pub(super) const PING: Declaration = Declaration::new("zping", "Time an answer from the daemon.").usage(&[""]);
pub(super) const LIST: Declaration = Declaration::new("zls", "List your shells.")
    .usage(&["[--tag=TAG]"])
    .options(&[option("--tag=TAG", "only those with this tag")]);
pub(super) const TAG: Declaration = Declaration::new("ztag", "Tag this shell, or list its tags.").usage(&["[TAG]..."]);
pub(super) const UNTAG: Declaration = Declaration::new("zuntag", "Take tags off this shell.")
    .usage(&["TAG...", "--all"])
    .options(&[option("--all", "every tag")]);
pub(super) const SEND: Declaration = Declaration::new("zsend", "Show a message in other shells at once.")
    .usage(ADDRESSING)
    .options(TARGETS)
    .stop_at_operand();
pub(super) const NOTIFY: Declaration =
    Declaration::new("znotify", "Show a message in other shells, once they are idle.")
        .usage(ADDRESSING)
        .options(TARGETS)
        .stop_at_operand();
pub(super) const SUBSCRIBE: Declaration =
    Declaration::new("zsubscribe", "Show events in this shell, or list its patterns.")
        .usage(&["[PATTERN]..."])
        .notes(EVENTS);
pub(super) const UNSUBSCRIBE: Declaration = Declaration::new("zunsubscribe", "Stop showing events in this shell.")
    .usage(&["PATTERN...", "--all"])
    .options(&[option("--all", "every pattern")]);

pub(super) fn id(run: &Run<'_>) -> Outcome {
    run.options()?;
    run.print(format!("{}\n", run.shell.id()?))
}

pub(super) fn ping(run: &Run<'_>) -> Outcome {
    run.options()?;
    run.shell.id()?;
    let started = Instant::now();
    let Reply::Status(status) = run.shell.ask(&Request::Status)? else { return Err(UNEXPECTED.into()) };
    run.print(format!("pong from pid {} in {:.3} ms\n", status.pid, started.elapsed().as_secs_f64() * 1e3))
}

pub(super) fn list(run: &Run<'_>) -> Outcome {
    let wanted = BTreeSet::from_iter(run.options()?.iter().map(|tag| text(tag.value)));
    let Reply::Shells(shells) = run.shell.ask(&Request::Shells)? else { return Err(UNEXPECTED.into()) };
    let rows = shells.into_iter().filter(|shell| shell.tags.is_superset(&wanted)).map(|shell| {
        [
            shell.id.to_string(),
            shell.pid.to_string(),
            shell.terminal.map_or("-".to_owned(), |name| name.inert()),
            if shell.is_busy { "busy" } else { "idle" }.to_owned(),
            if shell.tags.is_empty() { "-".to_owned() } else { Vec::from_iter(shell.tags).join(",") },
            shell.directory.inert(),
        ]
    });
    run.table(["ID", "PID", "TTY", "STATE", "TAGS", "DIRECTORY"], rows.collect())
}

fn by_tag(word: &[u8]) -> Outcome<Target> {
    let tag = text(word);
    topics::check_tag(&tag).map_or_else(usage, |()| Ok(Target::Tag(tag)))
}

pub(super) fn send(run: &Run<'_>, waits_for_prompt: bool) -> Outcome {
    let (options, operands) = run.parse(run.arguments)?;
    let (to, words) = match (&options[..], &operands[..]) {
        ([], []) => return usage("missing target"),
        ([], [b"all", words @ ..]) => (Target::All, words),
        ([], [target, words @ ..]) => match number(target.strip_prefix(b"shell:").unwrap_or(target)) {
            Some(id) => (Target::Shell(id), words),
            None => (by_tag(target.strip_prefix(b"tag:").unwrap_or(target))?, words),
        },
        ([option], words) if option.key == "--all" => (Target::All, words),
        ([option], words) => (by_tag(option.value)?, words),
        _ => return usage("give one target"),
    };
    if words.is_empty() {
        return usage("missing text");
    }
    let request = Request::Send { from: run.shell.id()?, to, text: words.join(&b' ')[..].into(), waits_for_prompt };
    Ok(run.shell.ask(&request).map(drop)?)
}

type Names = fn(&mut Profile) -> &mut BTreeSet<String>;

fn add(run: &Run<'_>, names: Names, check: fn(&str) -> crate::Result) -> Outcome {
    let new = Vec::from_iter(run.parse(run.arguments)?.1.into_iter().map(text));
    if new.is_empty() {
        return run.print(String::from_iter(names(&mut run.shell.profile()).iter().map(|name| format!("{name}\n"))));
    }
    new.iter().try_for_each(|name| check(name)).or_else(usage)?;
    Ok(run.shell.update(|profile| {
        names(profile).extend(new);
        Ok(())
    })?)
}

fn remove(run: &Run<'_>, names: Names, noun: &str) -> Outcome {
    let (all, operands) = run.parse(run.arguments)?;
    if all.is_empty() == operands.is_empty() {
        return usage(format!("give either a {noun} or --all"));
    }
    let old = BTreeSet::from_iter(operands.into_iter().map(text));
    Ok(run.shell.update(|profile| {
        if let Some(absent) = old.difference(names(profile)).next() {
            return Err(format!("this shell has no {noun} '{}'", absent.escape_debug()));
        }
        names(profile).retain(|name| all.is_empty() && !old.contains(name));
        Ok(())
    })?)
}

pub(super) fn tag(run: &Run<'_>) -> Outcome {
    add(run, |profile| &mut profile.tags, topics::check_tag)
}

pub(super) fn untag(run: &Run<'_>) -> Outcome {
    remove(run, |profile| &mut profile.tags, "tag")
}

pub(super) fn subscribe(run: &Run<'_>) -> Outcome {
    add(run, |profile| &mut profile.subscriptions, |pattern| topics::pattern(pattern).map(drop))
}

pub(super) fn unsubscribe(run: &Run<'_>) -> Outcome {
    remove(run, |profile| &mut profile.subscriptions, "pattern")
}
