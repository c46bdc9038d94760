//! `git blame`.

use std::cmp::Reverse;
use std::ops::Range;

use tellin_text::diff::git::Method;
use tellin_text::regex::Syntax;

use crate::commands::{Command, Needs};
use crate::diff::{Comparison, Renaming, options};
use crate::identity::Person;
use crate::pieces::{padded, width};
use crate::prelude::*;
use crate::worktree::Entry;

pub const BLAME: Command = Command {
    name: "blame",
    summary: "Show the commit that last changed each line of a file",
    usage: "[OPTION]... [REVISION] [--] FILE",
    needs: Needs::Repository,
    options: &[
        "-L= -s -l -t -w -b -e|--show-email -f|--show-name -n|--show-number -p|--porcelain --line-porcelain --root --first-parent --date= --abbrev?",
    ],
    run: |git, given| run(git, given),
};

/// A file in a commit, which is [`NULL`] for the work tree.
#[derive(Clone, PartialEq)]
struct Origin {
    commit: Id,
    path: Vec<u8>,
    item: Item,
}

#[derive(Clone)]
struct Verdict {
    origin: Rc<Origin>,
    line: usize,
    previous: Option<Rc<Origin>>,
    is_boundary: bool,
}

/// Lines by their number in the origin, and in the file that was asked about.
type Lines = Vec<(usize, usize)>;

fn origin_in(git: &Git, parent: Id, child: &Origin) -> Result<Option<Origin>> {
    let tree = git.store.commit(parent)?.tree;
    let item = git.store.lookup(tree, &child.path)?;
    if item.exists() && !item.is_tree() {
        return Ok(item.has_type_of(child.item).then(|| Origin { commit: parent, path: child.path.clone(), item }));
    }
    let own =
        if child.commit == NULL { Index::load(git)?.tree(git, false)? } else { git.store.commit(child.commit)?.tree };
    let mut changes = git.compare_trees(tree, own, &Pathspec::default())?;
    changes.retain(|change| change.status == b'D' || change.path == child.path);
    let found = Renaming::USUAL.apply(git, changes)?.into_iter().find(|change| change.status == b'R');
    Ok(found.map(|change| Origin { commit: parent, path: change.old_path().to_vec(), item: change.old }))
}

/// Takes out the lines that the parent has too, with its numbers for them.
fn inherit(git: &Git, parent: Item, own: Item, lines: &mut Lines, method: Method) -> Result<Lines> {
    let texts = [git.content(parent)?, git.content(own)?];
    let (changes, mut inherited) = (Comparison::new(git, [&texts[0], &texts[1]], method)?.changes, Vec::new());
    lines.retain(|&(line, last)| {
        let before = changes[..changes.partition_point(|change| change.lines[1].start <= line)]
            .last()
            .map_or([0, 0], |change| change.lines.each_ref().map(|span| span.end));
        inherited.extend(line.checked_sub(before[1]).map(|past| (before[0] + past, last)));
        line < before[1]
    });
    Ok(inherited)
}

fn trace(
    git: &Git,
    given: &Arguments,
    start: Origin,
    lines: Lines,
    range: Option<HashSet<Id>>,
) -> Result<BTreeMap<usize, Verdict>> {
    let method = Method {
        equality: options::equality(given.has("-w"), false, false),
        follows_indentation: true,
        ..Method::default()
    };
    let (mut pending, mut verdicts) = (vec![(i64::MAX, Rc::new(start), lines)], BTreeMap::new());
    while let Some(place) = (0..pending.len()).min_by_key(|place| Reverse(pending[*place].0)) {
        let (_, origin, mut lines) = pending.remove(place);
        let is_outside = range.as_ref().is_some_and(|range| !range.contains(&origin.commit));
        let parents = match origin.commit {
            NULL => Vec::from_iter(git.head()?.into_iter().chain(git.reference("MERGE_HEAD")?)),
            _ if is_outside => Vec::new(),
            id => git.store.commit(id)?.parents.clone(),
        };
        let sources = parents
            .iter()
            .take(if given.has("--first-parent") { 1 } else { usize::MAX })
            .filter_map(|parent| origin_in(git, *parent, &origin).transpose());
        let mut sources = sources.map(|source| source.map(Rc::new)).collect::<Result<Vec<_>>>()?;
        if let Some(same) = sources.iter().find(|source| source.item.id == origin.item.id) {
            sources = vec![same.clone()];
        }
        for source in &sources {
            let inherited = if source.item.id == origin.item.id {
                std::mem::take(&mut lines)
            } else {
                inherit(git, source.item, origin.item, &mut lines, method)?
            };
            match pending.iter_mut().find(|other| other.1 == *source) {
                _ if inherited.is_empty() => {}
                Some(other) => other.2.extend(inherited),
                None => {
                    pending.push((git.store.commit(source.commit)?.committer.when.seconds, source.clone(), inherited))
                }
            }
        }
        let is_boundary = is_outside || parents.is_empty() && !given.has("--root");
        verdicts.extend(lines.into_iter().map(|(line, last)| {
            (last, Verdict { origin: origin.clone(), line, previous: sources.first().cloned(), is_boundary })
        }));
    }
    Ok(verdicts)
}

fn span(git: &Git, text: &[u8], lines: &[&[u8]], path: &[u8]) -> Result<Range<usize>> {
    if text.starts_with(b":") {
        return Err(unsupported!["blame -L with a function's name"]);
    }
    let middle = if text.starts_with(b"/") { text.find("/,").map(|end| end + 1) } else { text.find_byte(b',') };
    let (first, last) = middle.map_or((text, &b""[..]), |comma| (&text[..comma], &text[comma + 1..]));
    let locate = |word: &[u8], from: usize| match word {
        [b'/', pattern @ .., b'/'] => {
            let regex = git.regex(pattern, Syntax::Basic, false)?;
            let found = (from..lines.len()).find(|line| regex.is_match(lines[*line], &git.fuel()) == Ok(true));
            found
                .map(|line| line + 1)
                .ok_or_else(|| fatal!["-L parameter '", pattern, "' starting at line ", from + 1, ": No match"])
        }
        _ => number::<usize>(word).filter(|line| *line > 0).ok_or_else(|| fatal!["-L invalid line number: ", word]),
    };
    let start = if first.is_empty() { 1 } else { locate(first, 0)? };
    let end = match last {
        [] => lines.len().max(start),
        [b'+', count @ ..] => start.saturating_add(locate(count, 0)? - 1),
        [b'-', count @ ..] => start.saturating_sub(locate(count, 0)? - 1).max(1),
        _ => locate(last, start)?,
    };
    if start.min(end) > lines.len() {
        return Err(fatal!["file ", path, " has only ", lines.len(), " line", plural(lines.len())]);
    }
    Ok(start.min(end) - 1..start.max(end).min(lines.len()))
}

/// The author, the committer and the subject.
fn facts(git: &Git, origin: &Origin) -> Result<([Person; 2], Vec<u8>)> {
    if origin.commit == NULL {
        let nobody = Person { name: cat!["Not Committed Yet"], email: cat!["not.committed.yet"], when: git.now() };
        return Ok(([nobody.clone(), nobody], cat!["Version of ", origin.path, " from ", origin.path]));
    }
    let commit = git.store.commit(origin.commit)?;
    Ok((
        [&commit.author, &commit.committer].map(|person| git.mapped(person)),
        commit.message.lines().next().unwrap_or_default().to_vec(),
    ))
}

fn print_porcelain(git: &Git, verdicts: &BTreeMap<usize, Verdict>, lines: &[&[u8]], repeats: bool) -> Result {
    let (all, mut told) = (Vec::from_iter(verdicts), HashSet::default());
    for group in all.chunk_by(|(at, one), (next, other)| {
        one.origin == other.origin && *at + 1 == **next && one.line + 1 == other.line
    }) {
        for (index, (last, Verdict { origin, line, previous, is_boundary })) in group.iter().enumerate() {
            say!(git, origin.commit, " ", line + 1, " ", *last + 1, (index == 0).then(|| cat![" ", group.len()]));
            if told.insert(origin.commit) || repeats {
                let (people, subject) = facts(git, origin)?;
                for (role, Person { name, email, when }) in ["author", "committer"].into_iter().zip(people) {
                    say!(
                        git,
                        role,
                        " ",
                        name,
                        "\n",
                        role,
                        "-mail <",
                        email,
                        ">\n",
                        role,
                        "-time ",
                        when.seconds,
                        "\n",
                        role,
                        "-tz ",
                        format!("{:+05}", when.zone)
                    );
                }
                let previous = previous
                    .as_ref()
                    .map(|previous| cat!["previous ", previous.commit, " ", git.quote(&previous.path), "\n"]);
                say!(
                    git,
                    "summary ",
                    subject,
                    "\n",
                    when(*is_boundary, "boundary\n"),
                    previous,
                    "filename ",
                    git.quote(&origin.path)
                );
            }
            say!(git, "\t", lines[**last]);
        }
    }
    Ok(())
}

fn print_plain(
    git: &Git,
    given: &Arguments,
    verdicts: &BTreeMap<usize, Verdict>,
    lines: &[&[u8]],
    path: &[u8],
) -> Result {
    let style =
        if given.has("-t") { b"raw" } else { given.value("--date").or(git.config.get("blame.date")).unwrap_or(b"iso") };
    let (mut length, mut rows) = (given.number("--abbrev")?.map_or_else(|| git.abbreviation(), Ok)?, Vec::new());
    let shows_email = given.switch("--show-email").unwrap_or(git.config.is_on("blame.showemail"));
    for (last, Verdict { origin, line, .. }) in verdicts {
        let [author, _] = facts(git, origin)?.0;
        length = git.store.abbreviate(origin.commit, length)?.len();
        let name = if shows_email { cat!["<", author.email, ">"] } else { author.name };
        rows.push([origin.path.clone(), cat![line + 1], name, git.date(author.when, style)?, cat![last + 1]]);
    }
    let mut widths: [usize; 5] =
        std::array::from_fn(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0));
    widths[3] = match style {
        b"relative" => 22,
        b"default" => 30,
        b"raw" if !given.has("-t") => 16,
        _ => widths[3],
    };
    let (length, shows_path) = (
        if given.has("-l") { 40 } else { (length + 1).min(40) },
        given.has("--show-name") || rows.iter().any(|row| row[0] != path),
    );
    for ((last, verdict), row) in verdicts.iter().zip(rows) {
        let [path, number, name, date, place] = std::array::from_fn(|column| match column {
            1 | 4 => cat![" ".repeat(widths[column] - row[column].len()), row[column]],
            _ => padded(&row[column], widths[column]),
        });
        let id = if verdict.is_boundary && given.has("-b") {
            " ".repeat(40)
        } else {
            format!("{}{}", when(verdict.is_boundary, "^"), verdict.origin.commit)
        };
        let fields = [
            shows_path.then_some(path),
            given.has("--show-number").then_some(number),
            (!given.has("-s")).then(|| cat!["(", name, " ", date]),
            Some(place),
        ];
        say!(git, &id[..length], " ", bstr::join(" ", fields.into_iter().flatten()), ") ", lines[*last]);
    }
    Ok(())
}

/// The commits that `blame.ignoreRevsFile` lists. They change nothing unless a line is traced to one of them.
fn ignored_commits(git: &Git) -> Result<HashSet<Id>> {
    let mut commits = HashSet::default();
    for file in git.config.all("blame.ignorerevsfile").rev().take_while(|file| !file.is_empty()) {
        let text = git.process.read_file(&git.config.expand(file)).if_there("could not read", file)?;
        for line in text.ok_or_else(|| fatal!["could not open object name list: ", file])?.lines() {
            git.tick(1)?;
            let name = line[..line.find_byte(b'#').unwrap_or(line.len())].trim_ascii();
            if !name.is_empty() {
                let id = parse_id(name).ok_or_else(|| fatal!["invalid object name: ", name])?;
                if git.store.has(id)? {
                    commits.extend(git.store.peel_to(id, Kind::Commit)?);
                }
            }
        }
    }
    Ok(commits)
}

fn run(git: &Git, given: &Arguments) -> Result {
    let (file, revision) = match given.operands[..] {
        [file] => (file, None),
        [file, revision]
            if given.dashes != Some(1) && git.resolve(file)?.is_none() && git.resolve(revision)?.is_some() =>
        {
            (file, Some(revision))
        }
        [revision, file] => (file, Some(revision)),
        _ => return Err(usage("blame takes one file, and at most one revision")),
    };
    let ignored = ignored_commits(git)?;
    let path = crate::worktree::pathspec::from_top(git, file)?;
    let named = revision
        .or(git.top.is_none().then_some(b"HEAD"))
        .map(|word| git.parse_range(word)?.ok_or_else(|| fatal!["bad revision '", word, "'"]))
        .transpose()?
        .unwrap_or_default();
    let commits = |is_excluded| {
        named
            .iter()
            .filter(|named| named.is_excluded == is_excluded)
            .map(|named| git.require_as(&cat![named.id], Kind::Commit))
            .collect::<Result<Vec<_>>>()
    };
    let (tips, bottoms) = (commits(false)?, commits(true)?);
    let item = match tips.first() {
        Some(tip) => git.store.lookup(git.store.commit(*tip)?.tree, &path)?,
        None => {
            let index = Index::load(git)?;
            let is_known = index.slot(&path).is_some() || git.store.lookup(git.head_tree()?, &path)?.exists();
            if is_known && git.examine(&path)?.is_none() {
                return Err(fatal!["Cannot lstat '", path, "': No such file or directory"]);
            }
            if is_known { git.current(&path, &Entry::new(index.stage(&path, 0)))? } else { Item::NONE }
        }
    };
    if !item.exists() || item.is_tree() {
        return Err(revision.map_or_else(
            || fatal!["no such path '", path, "' in HEAD"],
            |revision| fatal!["no such path ", path, " in ", revision],
        ));
    }
    let text = git.content(item)?;
    let _charge = Charge::new(400 * text.lines().count())?;
    let lines = Vec::from_iter(text.lines_with_terminator().map(|line| line.strip_suffix(b"\n").unwrap_or(line)));
    let spans =
        given.values("-L").into_iter().map(|text| span(git, text, &lines, &path)).collect::<Result<Vec<_>>>()?;
    let wanted = (0..lines.len())
        .filter(|line| spans.is_empty() || spans.iter().any(|span| span.contains(line)))
        .map(|line| (line, line));
    let range = (!bottoms.is_empty())
        .then(|| git.commits_between(&tips, &bottoms))
        .transpose()?
        .map(|commits| commits.iter().map(|commit| commit.id).collect());
    let verdicts = trace(
        git,
        given,
        Origin { commit: tips.first().copied().unwrap_or(NULL), path: path.clone(), item },
        wanted.collect(),
        range,
    )?;
    if verdicts.iter().any(|(_, verdict)| verdict.previous.is_some() && ignored.contains(&verdict.origin.commit)) {
        git.config.refuse("blame.ignoreRevsFile")?;
    }
    match given.last_of("--porcelain --line-porcelain") {
        Some(key) => print_porcelain(git, &verdicts, &lines, key != "--porcelain"),
        None => print_plain(git, given, &verdicts, &lines, &path),
    }
}
