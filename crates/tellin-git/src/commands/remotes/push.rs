//! `git push`.

use crate::commands::{Command, Needs};
use crate::pieces::padded;
use crate::prelude::*;
use crate::references::{is_valid, short};
use crate::remote::{Connection, Refspec, Update, anonymous, refspec_words};

pub const PUSH: Command = Command {
    name: "push",
    summary: "Send commits and references to a remote",
    usage: "[OPTION]... [REMOTE [REFSPEC]...]",
    needs: Needs::Repository,
    options: &[
        "-u|--set-upstream -f|--force --force-with-lease? -d|--delete --branches|--all --tags --follow-tags -n|--dry-run --no-verify -q|--quiet -v|--verbose --progress",
    ],
    run: |git, given| run(git, given),
};

struct Wish {
    /// As it is reported. It is a full name if it is a reference.
    source: Vec<u8>,
    update: Update,
    forces: bool,
}

/// What is pushed when nothing is named, and whether that is to become the upstream.
fn usual_spec(git: &Git, remote: &[u8]) -> Result<(Vec<u8>, bool)> {
    let branch = git.branch()?.ok_or_else(|| fatal!["You are not currently on a branch.\nTo push the history leading to the current (detached HEAD)\nstate now, use\n\n    git push ", remote, " HEAD:<name-of-remote-branch>\n"])?;
    let (mode, merge) = (git.config.get("push.default").unwrap_or(b"simple"), git.branch_setting(&branch, "merge"));
    let sets_upstream = merge.is_none() && git.config.is_on("push.autosetupremote");
    let destination = match (mode, merge) {
        (b"nothing" | b"matching", _) => return Err(unsupported!["push.default = ", mode]),
        _ if mode == b"current" || sets_upstream || git.usual_remote()? != remote => &branch,
        (_, None) => {
            return Err(fatal![
                "The current branch ",
                short(&branch),
                " has no upstream branch.\nTo push the current branch and set the remote as upstream, use\n\n    git push --set-upstream ",
                remote,
                " ",
                short(&branch),
                "\n"
            ]);
        }
        (b"simple", Some(merge)) if merge != branch => {
            return Err(fatal![
                "The upstream branch of your current branch does not match\nthe name of your current branch.  To push to the upstream branch\non the remote, use\n\n    git push ",
                remote,
                " HEAD:",
                short(merge),
                "\n"
            ]);
        }
        (_, Some(merge)) => merge,
    };
    Ok((cat![branch, ":", destination], sets_upstream))
}

fn wishes(git: &Git, connection: &Connection, spec: &Refspec) -> Result<Vec<Wish>> {
    let wish = |source: Vec<u8>, name: Vec<u8>, new| {
        let old = connection.references.iter().find(|offered| offered.name == name).map_or(NULL, |offered| offered.id);
        Wish { source, update: Update { name, old, new, refusal: None }, forces: spec.forces }
    };
    if spec.is_pattern() {
        return Ok(git
            .references("refs/")?
            .into_iter()
            .filter_map(|(name, id)| Some(wish(name.clone(), spec.forward(&name)?, id)))
            .collect());
    }
    let new = if spec.source.is_empty() {
        NULL
    } else {
        git.resolve(&spec.source)?.ok_or_else(|| failed!["src refspec ", spec.source, " does not match any"])?
    };
    let full = git.full_name(&spec.source)?.filter(|full| full.starts_with(b"refs/"));
    let kind = ["refs/heads/", "refs/tags/"]
        .into_iter()
        .find(|kind| full.as_ref().is_some_and(|full| full.starts_with(kind.as_bytes())));
    let name = match spec.destination.as_ref().or(full.as_ref()) {
        Some(name) if name.starts_with(b"refs/") => Some(name.clone()),
        Some(name) if let Some(offered) = connection.find(name).filter(|offered| offered.name != b"HEAD") => {
            Some(offered.name.clone())
        }
        Some(name) if new == NULL => return Err(failed!["unable to delete '", name, "': remote ref does not exist"]),
        name => kind.zip(name).map(|(kind, name)| cat![kind, name]),
    };
    let name = name.filter(|name| is_valid(name)).ok_or_else(|| {
        failed!["The destination you provided is not a full refname (i.e., starting with \"refs/\")."]
    })?;
    Ok(vec![wish(full.filter(|_| spec.source != b"HEAD").unwrap_or(spec.source.clone()), name, new)])
}

/// Why we will not send it.
fn objection(
    git: &Git,
    given: &Arguments,
    remote: &[u8],
    Wish { update, forces, .. }: &Wish,
) -> Result<Option<&'static str>> {
    let lease = given
        .value_or("--force-with-lease", "")
        .map(|lease| lease.split_once_str(":").map_or((lease, None), |(name, value)| (name, Some(value))));
    if let Some((_, value)) =
        lease.filter(|(name, _)| !given.has("--force") && (name.is_empty() || short(name) == short(&update.name)))
    {
        let expected = value
            .map(<[u8]>::to_vec)
            .or(git.tracking_name(remote, &update.name))
            .map(|name| git.resolve(&name))
            .transpose()?
            .flatten();
        return Ok((expected.unwrap_or(NULL) != update.old).then_some("stale info"));
    }
    Ok(match () {
        () if *forces || given.has("--force") || [update.old, update.new].contains(&NULL) => None,
        () if update.name.starts_with(b"refs/tags/") => Some("already exists"),
        () if !git.store.has(update.old)? => Some("fetch first"),
        () => (!git.is_ancestor(git.store.peel(update.old)?.0, git.store.peel(update.new)?.0)?)
            .then_some("non-fast-forward"),
    })
}

fn line(git: &Git, source: &[u8], Update { name, old, new, refusal }: &Update, is_ours: bool) -> Result<Vec<u8>> {
    let span = |dots: &str| Ok::<_, Error>(cat![git.short_id(*old)?, dots, git.short_id(*new)?]);
    let (mark, summary, remark) = match (refusal, *old, *new) {
        (Some(reason), ..) => {
            ("!", cat![if is_ours { "[rejected]" } else { "[remote rejected]" }], Some(reason.clone()))
        }
        (_, _, NULL) => ("-", cat!["[deleted]"], None),
        (_, NULL, _) => (
            "*",
            cat![if name.starts_with(b"refs/tags/") {
                "[new tag]"
            } else if name.starts_with(b"refs/heads/") {
                "[new branch]"
            } else {
                "[new reference]"
            }],
            None,
        ),
        _ if git.is_ancestor(*old, *new).unwrap_or(false) => (" ", span("..")?, None),
        _ => ("+", span("...")?, Some(cat!["forced update"])),
    };
    Ok(cat![
        " ",
        mark,
        " ",
        padded(&summary, 17),
        " ",
        (*new != NULL).then(|| cat![short(source), " -> "]),
        short(name),
        remark.map(|remark| cat![" (", remark, ")"]),
        "\n"
    ])
}

fn plan(git: &Git, given: &Arguments, connection: &Connection, words: &[Vec<u8>]) -> Result<Vec<Wish>> {
    let mut all = words
        .iter()
        .map(|word| wishes(git, connection, &Refspec::parse(word)))
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect::<Vec<_>>();
    if given.switch("--follow-tags").unwrap_or(git.config.is_on("push.followtags")) {
        for tag in wishes(git, connection, &Refspec::parse(b"refs/tags/*:refs/tags/*"))?
            .into_iter()
            .filter(|tag| tag.update.old == NULL)
        {
            let (target, _) = git.store.peel(tag.update.new)?;
            let is_reached = all.iter().any(|wish| git.is_ancestor(target, wish.update.new).unwrap_or(false))
                && all.iter().all(|wish| wish.update.name != tag.update.name);
            all.extend((target != tag.update.new && is_reached).then_some(tag));
        }
    }
    Ok(all)
}

fn run(git: &Git, given: &Arguments) -> Result {
    given.at_most_one("--delete --all --tags")?;
    if given.has("--delete") && given.operands.len() < 2 {
        return Err(fatal!["--delete doesn't make sense without any refs"]);
    } else if given.has("--all") && given.operands.len() > 1 {
        return Err(fatal!["--all can't be combined with refspecs"]);
    }
    let configured = git.push_remote(git.branch()?.as_deref());
    let remote =
        given.operands.first().copied().or(configured).map_or_else(|| git.usual_remote(), |name| Ok(name.to_vec()))?;
    let urls = git.urls_of(&remote, true);
    if given.operands.is_empty() && urls[0] == remote && remote != b"." {
        return Err(fatal!["No configured push destination."]);
    } else if git.config.is_on(cat!["remote.", remote, ".mirror"]) {
        return Err(unsupported!["a push to a mirror"]);
    }
    let named = refspec_words(given.operands.get(1..).unwrap_or_default(), <[u8]>::to_vec)?;
    let mut words = Vec::from_iter(named.iter().map(|word| cat![when(given.has("--delete"), ":"), word]));
    words.extend(
        [("--all", "heads"), ("--tags", "tags")]
            .into_iter()
            .filter(|kind| given.has(kind.0))
            .map(|(_, kind)| cat!["refs/", kind, "/*:refs/", kind, "/*"]),
    );
    words.extend(
        git.config
            .all(cat!["remote.", remote, ".push"])
            .filter(|_| given.operands.len() < 2 && !given.has_any("--all --tags"))
            .map(<[u8]>::to_vec),
    );
    let usual = words.is_empty().then(|| usual_spec(git, &remote)).transpose()?;
    let sets_upstream = given.has("--set-upstream") || usual.as_ref().is_some_and(|usual| usual.1);
    words.extend(usual.map(|usual| usual.0));
    crate::error::each(git, &urls, |url| push_to(git, given, (&remote, url), &words, sets_upstream))
}

fn push_to(
    git: &Git,
    given: &Arguments,
    (remote, url): (&[u8], &[u8]),
    words: &[Vec<u8>],
    sets_upstream: bool,
) -> Result {
    let (is_quiet, is_dry) = (given.has("--quiet"), given.has("--dry-run"));
    let connection = Connection::open(git, url, true)?;
    let (mut held, mut sources, mut updates) = (Vec::new(), Vec::new(), Vec::new());
    for mut wish in plan(git, given, &connection, words)? {
        let is_same = wish.update.old == wish.update.new;
        wish.update.refusal = if is_same { None } else { objection(git, given, remote, &wish)?.map(Vec::from) };
        if is_same || wish.update.refusal.is_some() {
            held.push(wish);
        } else {
            sources.push(wish.source);
            updates.push(wish.update);
        }
    }
    let failure = || failed!["failed to push some refs to '", anonymous(url), "'"];
    let input = Vec::from_iter(
        sources
            .iter()
            .zip(&updates)
            .flat_map(|(source, update)| cat![source, " ", update.new, " ", update.name, " ", update.old, "\n"]),
    );
    if !given.has("--no-verify") && !git.hook("pre-push", &[remote, url], &input)? {
        return Err(failure());
    }
    (!updates.is_empty() && !is_dry).then(|| connection.push(git, &mut updates)).transpose()?;
    let all = sources
        .iter()
        .zip(&updates)
        .map(|(source, update)| (source, update, false))
        .chain(held.iter().map(|wish| (&wish.source, &wish.update, true)));
    let (mut report, mut is_good) = (Vec::new(), true);
    for (source, update, is_ours) in all {
        is_good &= update.refusal.is_none();
        report.extend(if update.old != update.new && (!is_quiet || update.refusal.is_some()) {
            line(git, source, update, is_ours)?
        } else {
            Vec::new()
        });
        if update.refusal.is_some() || is_dry {
            continue;
        } else if let Some(name) = git.tracking_name(remote, &update.name) {
            if update.new == NULL {
                git.delete_reference(&name)
            } else {
                git.set_reference(&name, update.new, b"update by push")
            }?;
        }
        let is_branch = [source, &update.name].iter().all(|name| name.starts_with(b"refs/heads/"));
        (sets_upstream && is_branch).then(|| git.follow_branch(source, remote, &update.name, is_quiet)).transpose()?;
    }
    git.err(&if report.is_empty() {
        cat![when(!is_quiet, "Everything up-to-date\n")]
    } else {
        cat!["To ", anonymous(url), "\n", report]
    });
    if is_good { Ok(()) } else { Err(failure()) }
}
