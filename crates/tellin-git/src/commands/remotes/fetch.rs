//! `git fetch`.

use crate::commands::{Command, Needs};
use crate::pieces::padded;
use crate::prelude::*;
use crate::references::{Target, is_valid, short};
use crate::remote::{Connection, Refspec, anonymous, refspec_words};

/// Those that `pull` has too.
pub const SHARED: &str = "--all -p|--prune -t|--tags -f|--force --depth= --unshallow -v|--verbose --progress";

pub const FETCH: Command = Command {
    name: "fetch",
    summary: "Get commits and references from a remote",
    usage: "[OPTION]... [REMOTE [REFSPEC]...]",
    needs: Needs::Repository,
    options: &[SHARED, "-q|--quiet"],
    run: |git, given| run(git, given, b"fetch").map(drop),
};

/// One of the remote's references, and what becomes of it.
pub struct Wish {
    pub source: Vec<u8>,
    pub id: Id,
    pub destination: Option<Vec<u8>>,
    pub forces: bool,
    /// Whether it is to be merged, unless it is left out of `FETCH_HEAD`.
    pub merges: Option<bool>,
}

pub fn wishes(connection: &Connection, spec: &Refspec, merges: bool) -> Result<Vec<Wish>> {
    let wish = |source: &[u8], id, destination| Wish {
        source: source.to_vec(),
        id,
        destination,
        forces: spec.forces,
        merges: Some(merges),
    };
    if spec.source.starts_with(b"^") {
        return Err(unsupported!["a negative refspec"]);
    } else if spec.is_pattern() {
        return Ok(connection
            .references
            .iter()
            .filter_map(|offered| Some(wish(&offered.name, offered.id, Some(spec.forward(&offered.name)?))))
            .collect());
    }
    let found = connection
        .find(if spec.source.is_empty() { b"HEAD" } else { &spec.source })
        .map(|offered| (&offered.name, offered.id));
    let (name, id) = found
        .or(parse_id(&spec.source).map(|id| (&spec.source, id)))
        .ok_or_else(|| fatal!["couldn't find remote ref ", spec.source])?;
    let prefix = |name: &[u8]| {
        if name.starts_with(b"refs/") {
            ""
        } else if short(&cat!["refs/", name]).starts_with(b"refs/") {
            "refs/heads/"
        } else {
            "refs/"
        }
    };
    Ok(vec![wish(name, id, spec.destination.as_ref().map(|name| cat![prefix(name), name]))])
}

/// The tags that we lack, of objects that we have.
pub fn following_tags(git: &Git, connection: &Connection, taken: &[Wish]) -> Result<Vec<Wish>> {
    let mut tags = Vec::new();
    for offered in connection.references.iter().filter(|offered| {
        offered.name.starts_with(b"refs/tags/")
            && !taken.iter().any(|wish| wish.destination.as_ref() == Some(&offered.name))
    }) {
        let is_wanted =
            git.reference(&offered.name)?.is_none() && git.store.has(offered.peeled.unwrap_or(offered.id))?;
        tags.extend(is_wanted.then(|| Wish {
            source: offered.name.clone(),
            id: offered.id,
            destination: Some(offered.name.clone()),
            forces: false,
            merges: Some(false),
        }));
    }
    Ok(tags)
}

/// Deletes our references whose sources are gone, and gives their names.
pub fn prune(git: &Git, connection: &Connection, specs: &[Refspec]) -> Result<Vec<Vec<u8>>> {
    let (offered, mut stale) =
        (BTreeSet::from_iter(connection.references.iter().map(|offered| &offered.name)), Vec::new());
    for (name, _) in git.references("refs/")? {
        let sources = Vec::from_iter(specs.iter().filter_map(|spec| spec.backward(&name)));
        if !sources.is_empty()
            && !sources.iter().any(|source| offered.contains(source))
            && matches!(git.target(&name)?, Some(Target::Object(_)))
        {
            git.delete_reference(&name)?;
            stale.push(name);
        }
    }
    Ok(stale)
}

fn kind_of(name: &[u8]) -> &'static str {
    [("refs/heads/", "branch"), ("refs/tags/", "tag"), ("refs/remotes/", "remote-tracking branch")]
        .into_iter()
        .find(|kind| name.starts_with(kind.0.as_bytes()))
        .map_or("", |kind| kind.1)
}

/// Gives the mark, the summary and the remark of its line in the report.
fn store(git: &Git, wish: &Wish, forces: bool, action: &[u8]) -> Result<(char, Vec<u8>, &'static str)> {
    let Some(name) = &wish.destination else {
        return Ok(('*', cat![Some(kind_of(&wish.source)).filter(|kind| !kind.is_empty()).unwrap_or("branch")], ""));
    };
    let (is_tag, forces) = (name.starts_with(b"refs/tags/"), forces || wish.forces);
    let span = |old: Id, dots: &str| Ok::<_, Error>(cat![git.short_id(old)?, dots, git.short_id(wish.id)?]);
    let (line, why) = match git.reference(name)? {
        Some(old) if old == wish.id => return Ok(('=', cat!["[up to date]"], "")),
        None => (
            (
                '*',
                cat![
                    "[new ",
                    if is_tag {
                        "tag"
                    } else if wish.source.starts_with(b"refs/heads/") {
                        "branch"
                    } else {
                        "ref"
                    },
                    "]"
                ],
                "",
            ),
            if is_tag { "storing tag" } else { "storing head" },
        ),
        Some(_) if is_tag && !forces => return Ok(('!', cat!["[rejected]"], "  (would clobber existing tag)")),
        Some(_) if is_tag => (('t', cat!["[tag update]"], ""), "updating tag"),
        Some(old) if git.is_ancestor(old, git.store.peel(wish.id)?.0)? => ((' ', span(old, "..")?, ""), "fast-forward"),
        Some(old) if forces => (('+', span(old, "...")?, "  (forced update)"), "forced-update"),
        Some(_) => return Ok(('!', cat!["[rejected]"], "  (non-fast-forward)")),
    };
    git.set_reference(name, wish.id, &cat![action, ": ", why]).map(|()| line)
}

fn plan(git: &Git, given: &Arguments, connection: &Connection, remote: &[u8], specs: &[Refspec]) -> Result<Vec<Wish>> {
    let is_explicit = given.operands.len() > 1;
    let mut all = Vec::new();
    specs.iter().try_for_each(|spec| wishes(connection, spec, is_explicit).map(|found| all.extend(found)))?;
    let followed = git
        .branch()?
        .filter(|branch| git.branch_setting(branch, "remote") == Some(remote))
        .and_then(|branch| git.branch_setting(&branch, "merge"));
    if is_explicit {
        let tracking = |wish: &Wish| {
            Some(Wish {
                source: wish.source.clone(),
                id: wish.id,
                destination: Some(git.tracking_name(remote, &wish.source)?),
                forces: true,
                merges: None,
            })
        };
        all.extend(Vec::from_iter(
            all.iter().filter(|wish| wish.destination != git.tracking_name(remote, &wish.source)).filter_map(tracking),
        ));
    } else if let Some(wish) = all.iter_mut().find(|wish| Some(&wish.source[..]) == followed) {
        wish.merges = Some(true);
    } else if followed.is_some_and(|name| connection.find(name).is_some()) || specs.is_empty() {
        all.extend(wishes(connection, &Refspec::parse(followed.unwrap_or(b"HEAD")), true)?);
    }
    if given.has("--tags") {
        all.extend(wishes(connection, &Refspec::parse(b"refs/tags/*:refs/tags/*"), false)?);
    }
    for name in all.iter().filter_map(|wish| wish.destination.as_ref()) {
        match git.checked_out_at(name)? {
            _ if !name.starts_with(b"refs/") || !is_valid(name) => {
                return Err(fatal!["invalid refspec destination '", name, "'"]);
            }
            Some(top) if git.reference(name)?.is_some() => {
                return Err(fatal!["refusing to fetch into branch '", name, "' checked out at '", top, "'"]);
            }
            _ => {}
        }
    }
    Ok(all)
}

/// Gives the lines for `FETCH_HEAD`, and whether all was accepted.
fn fetch(git: &mut Git, given: &Arguments, remote: &[u8], action: &[u8]) -> Result<(Vec<u8>, bool)> {
    let url = git.url_of(remote, false);
    let specs = if given.operands.len() > 1 {
        refspec_words(&given.operands[1..], |tag| cat![tag, ":", tag])?
            .iter()
            .map(|word| Refspec::parse(word))
            .collect()
    } else {
        git.fetch_specs(remote)
    };
    let connection = Connection::open(git, &url, false)?;
    let mut wishes = plan(git, given, &connection, remote, &specs)?;
    if given.has("--unshallow") && git.store.shallow().is_empty() {
        return Err(fatal!["--unshallow on a complete repository does not make sense"]);
    }
    let depth = given.number("--depth")?.or(given.has("--unshallow").then_some(i32::MAX as usize));
    connection.fetch(git, &Vec::from_iter(wishes.iter().map(|wish| wish.id)), depth.filter(|depth| *depth > 0))?;
    let follows_tags =
        given.switch("--tags").unwrap_or(git.config.get(cat!["remote.", remote, ".tagopt"]) != Some(b"--no-tags"));
    if follows_tags && specs.iter().any(|spec| spec.destination.is_some()) {
        let tags = following_tags(git, &connection, &wishes)?;
        connection.fetch(git, &Vec::from_iter(tags.iter().map(|wish| wish.id)), None)?;
        wishes.extend(tags);
    }
    let prunes = given
        .switch("--prune")
        .or(git.config.switch(cat!["remote.", remote, ".prune"]))
        .unwrap_or(git.config.is_on("fetch.prune"));
    let gone = if prunes { prune(git, &connection, &specs)? } else { Vec::new() };
    let mut report = Vec::from_iter(gone.into_iter().map(|name| (('-', cat!["[deleted]"], ""), cat!["(none)"], name)));
    let (url, mut heads) = (anonymous(&url), Vec::new());
    let url = url.trim_end_with(|letter| letter == '/');
    let url = url.strip_suffix(b".git").filter(|rest| rest.len() > 1).unwrap_or(url);
    wishes.sort_by_key(|wish| [Some(true), Some(false), None].iter().position(|merges| *merges == wish.merges));
    for wish in &wishes {
        let what = (wish.source != b"HEAD").then(|| {
            cat![kind_of(&wish.source), when(!kind_of(&wish.source).is_empty(), " "), "'", short(&wish.source), "' of "]
        });
        heads.extend(cat![wish.merges.map(|merges| cat![
            wish.id,
            "\t",
            when(!merges, "not-for-merge"),
            "\t",
            what,
            url,
            "\n"
        ])]);
        report.push((
            store(git, wish, given.has("--force"), action)?,
            short(&wish.source).to_vec(),
            wish.destination.clone().unwrap_or(cat!["FETCH_HEAD"]),
        ));
    }
    report.retain(|line| line.0.0 != '=' || given.has("--verbose"));
    let columns = report.iter().map(|line| line.1.len()).max().unwrap_or(0).max(10);
    for (place, ((mark, summary, remark), from, to)) in report.iter().enumerate().filter(|_| !given.has("--quiet")) {
        tell!(
            git,
            (place == 0).then(|| cat!["From ", url, "\n"]),
            " ",
            mark,
            " ",
            padded(summary, 17),
            " ",
            padded(from, columns),
            " -> ",
            short(to),
            remark
        );
    }
    Ok((heads, report.iter().all(|line| line.0.0 != '!')))
}

/// Gives what it has written to `FETCH_HEAD`.
pub fn run(git: &mut Git, given: &Arguments, action: &[u8]) -> Result<Vec<u8>> {
    let known = Vec::from_iter(git.config.subsections("remote").into_iter().map(<[u8]>::to_vec));
    let remotes = match given.operands.first() {
        Some(_) if given.has("--all") => return Err(fatal!["fetch --all does not take a repository argument"]),
        Some(name) => vec![name.to_vec()],
        None if given.has("--all") => known,
        None => Vec::from_iter(Some(git.usual_remote()?).filter(|name| name == b"." || known.contains(name))),
    };
    let (mut heads, mut is_good) = (Vec::new(), true);
    let action = bstr::join(
        " ",
        [action].into_iter().map(<[u8]>::to_vec).chain(given.operands.iter().map(|word| anonymous(word))),
    );
    for remote in &remotes {
        git.out(&cat![(remotes.len() > 1 && !given.has("--quiet")).then(|| cat!["Fetching ", remote, "\n"])])?;
        let (lines, is_accepted) = fetch(git, given, remote, &action)?;
        (_, is_good) = (heads.extend(lines), is_good && is_accepted);
    }
    git.write("FETCH_HEAD", &heads).and(succeed_if(is_good)).map(|()| heads)
}
