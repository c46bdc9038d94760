//! Reading and writing single objects.

use tellin_kernel::io::Reader;

use crate::commands::{Command, Needs};
use crate::prelude::*;
use crate::store::hash;
use crate::worktree::pathspec::from_top;

pub const CAT_FILE: Command = Command {
    name: "cat-file",
    summary: "Print an object, or its type or size",
    usage: "-t | -s | -e | -p | TYPE OBJECT | --batch[-check][=FORMAT]",
    needs: Needs::Repository,
    options: &["-t -s -e -p --batch? --batch-check? --buffer"],
    run: |git, given| cat_file(git, given),
};

pub const HASH_OBJECT: Command = Command {
    name: "hash-object",
    summary: "Name the content of files, and perhaps store it",
    usage: "[OPTION]... [FILE]...",
    needs: Needs::Nothing,
    options: &["-t= -w --stdin --stdin-paths --no-filters --path="],
    run: |git, given| hash_object(git, given),
};

pub const LS_TREE: Command = Command {
    name: "ls-tree",
    summary: "List a tree",
    usage: "[OPTION]... TREE [PATH]...",
    needs: Needs::Repository,
    options: &["-d -r -t -z -l|--long --name-status|--name-only --object-only --full-name --full-tree --abbrev?"],
    run: |git, given| {
        let (name, words) = given.operands.split_first().ok_or_else(|| usage("ls-tree needs a tree"))?;
        given.has("--full-tree").then(|| git.prefix.clear());
        let mut paths = words.iter().map(|word| from_top(git, word)).collect::<Result<Vec<_>>>()?;
        paths.extend(paths.is_empty().then(|| git.prefix.clone()));
        list_tree(git, given, git.require_as(name, Kind::Tree)?, b"", &paths)
    },
};

pub const WRITE_TREE: Command = Command {
    name: "write-tree",
    summary: "Store the index as a tree",
    usage: "",
    needs: Needs::Repository,
    options: &[""],
    run: |git, _| match Index::load(git)? {
        index if index.has_conflicts() => Err(fatal!["git-write-tree: error building trees: there are unmerged paths"]),
        index => git.out(&cat![index.tree(git, true)?, "\n"]),
    },
};

pub const COMMIT_TREE: Command = Command {
    name: "commit-tree",
    summary: "Store a commit of a tree",
    usage: "[-p PARENT]... [-m MESSAGE]... TREE",
    needs: Needs::Repository,
    options: &["-p= -m|--message= -F|--file="],
    run: |git, given| {
        let [tree] = given.operands[..] else { return Err(fatal!["must give exactly one tree"]) };
        let parents = given
            .values("-p")
            .into_iter()
            .map(|name| git.require_as(name, Kind::Commit))
            .collect::<Result<Vec<_>>>()?;
        let message = git.given_message(given)?.map_or_else(|| git.input().map(|text| text.to_vec()), Ok)?;
        git.out(&cat![
            git.store.write_commit(
                git.require_as(tree, Kind::Tree)?,
                &parents,
                [&git.author()?, &git.committer()?],
                &message
            )?,
            "\n"
        ])
    },
};

fn list_tree(git: &Git, given: &Arguments, tree: Id, directory: &[u8], wanted: &[Vec<u8>]) -> Result {
    git.process.check_stack()?;
    let data = git.store.read_as(tree, Kind::Tree)?;
    for (name, item) in git.store.entries(tree, &data)? {
        let (path, inside) = (cat![directory, name], cat![directory, name, "/"]);
        let is_covered = |own: &Vec<u8>| {
            *own == path || own.is_empty() || path.starts_with(&cat![own, when(!own.ends_with(b"/"), "/")])
        };
        let leads_on = item.is_tree() && wanted.iter().any(|own| own.starts_with(&inside));
        let enters = leads_on || item.is_tree() && given.has("-r");
        if !leads_on && !wanted.iter().any(is_covered) {
            continue;
        } else if if enters {
            given.has("-t") || given.has("-d") && given.has("-r")
        } else {
            item.kind() != Kind::Blob || !given.has("-d")
        } {
            let id = git.store.abbreviate(
                item.id,
                if given.has("--abbrev") {
                    given.number("--abbrev")?.map_or_else(|| git.abbreviation(), Ok)?
                } else {
                    40
                },
            )?;
            let size = (given.has("--long") && item.kind() == Kind::Blob)
                .then(|| git.content(item).map(|content| content.len().to_string()))
                .transpose()?;
            let fields = cat![
                item.octal(),
                " ",
                item.kind(),
                " ",
                id,
                given.has("--long").then(|| format!(" {:>7}", size.as_deref().unwrap_or("-"))),
                "\t"
            ];
            git.out(&cat![(!given.has_any("--name-only --object-only")).then_some(fields)])?;
            git.out_path(
                &if given.has("--object-only") {
                    id.into()
                } else if given.has("--full-name") {
                    path
                } else {
                    git.relative(&path)
                },
                given.has("-z"),
            )?;
        }
        enters.then(|| list_tree(git, given, item.id, &inside, wanted)).transpose()?;
    }
    Ok(())
}

/// Answers each line as it comes, so that another program can hold a dialogue with it.
fn batch(git: &Git, format: &[u8], has_content: bool) -> Result {
    let mut input = Reader::new(git.process, tellin_kernel::STDIN);
    while let Some(line) = input.line(b'\n')? {
        let line = line.lines().next().unwrap_or_default();
        let (name, rest) = line.split_once_str(" ").filter(|_| format.contains_str("%(rest)")).unwrap_or((line, b""));
        match git.resolve(name)?.map(|id| git.store.find(id).map(|object| Some(id).zip(object))).transpose()?.flatten()
        {
            None => say!(git, name, " missing"),
            Some((id, object)) => {
                let head = format
                    .replace("%(objectname)", cat![id])
                    .replace("%(objecttype)", cat![object.kind])
                    .replace("%(objectsize)", cat![object.data.len()]);
                if head.replace("%(rest)", "").contains_str("%(") {
                    return Err(unsupported!["a field of the format ", format]);
                }
                say!(git, head.replace("%(rest)", rest));
                has_content.then(|| git.out(&object.data).and_then(|()| git.out(b"\n"))).transpose()?;
            }
        }
        git.flush()?;
    }
    Ok(())
}

fn cat_file(git: &Git, given: &Arguments) -> Result {
    match (given.last_of("-t -s -e -p --batch --batch-check"), &given.operands[..]) {
        (Some(key @ ("--batch" | "--batch-check")), []) => {
            batch(git, given.value(key).unwrap_or(b"%(objectname) %(objecttype) %(objectsize)"), key == "--batch")
        }
        (Some("-e"), [name]) => succeed_if(git.store.find(git.require(name)?)?.is_some()),
        (Some(key), [name]) => {
            let id = git.require(name)?;
            let object = git.store.find(id)?.ok_or_else(|| fatal!["Not a valid object name ", name])?;
            match (key, object.kind) {
                ("-t", kind) => git.out(&cat![kind, "\n"]),
                ("-s", _) => git.out(&cat![object.data.len(), "\n"]),
                (_, Kind::Tree) => git.store.entries(id, &object.data)?.iter().try_for_each(|(name, item)| {
                    git.out(&cat![item.octal(), " ", item.kind(), " ", item.id, "\t", git.quote(name), "\n"])
                }),
                _ => git.out(&object.data),
            }
        }
        (None, [kind, name]) => {
            let kind = Kind::from_bytes(kind).map_err(|_| fatal!["invalid object type \"", kind, "\""])?;
            git.out(
                &git.store
                    .read(
                        git.store
                            .peel_to(git.require(name)?, kind)?
                            .ok_or_else(|| fatal!["git cat-file ", name, ": bad file"])?,
                    )?
                    .data,
            )
        }
        _ => Err(usage("cat-file takes an option or a type, and one object")),
    }
}

fn hash_object(git: &Git, given: &Arguments) -> Result {
    let kind = given.value("-t").map_or(Ok(Kind::Blob), |name| {
        Kind::from_bytes(name).map_err(|_| fatal!["invalid object type \"", name, "\""])
    })?;
    let listed = if given.has("--stdin-paths") { git.input()? } else { Buffer::new() };
    for file in given
        .has("--stdin")
        .then_some(&b"-"[..])
        .into_iter()
        .chain(given.operands.iter().copied())
        .chain(listed.lines())
    {
        let mut content = git.read_user_file(file)?;
        let path = given
            .value("--path")
            .or((file != b"-").then_some(file))
            .filter(|_| kind == Kind::Blob && git.exists() && !given.has("--no-filters"));
        if let Some(path) = path {
            content =
                git.clean(&from_top(git, path).unwrap_or(base_name(path).to_vec()), content, NULL, given.has("-w"))?;
        } else if gix_object::ObjectRef::from_bytes(&content, kind, gix_hash::Kind::Sha1).is_err() {
            return Err(fatal!["refusing to create malformed object"]);
        }
        say!(git, if given.has("-w") { git.store.write(kind, &content)? } else { hash(kind, &content) });
    }
    Ok(())
}
