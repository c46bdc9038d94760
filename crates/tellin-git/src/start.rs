//! From a command line to a command: git's own options, aliases, help, and the words for a failure.

use tellin_kernel::{NoticeKind, Process};

use crate::commands::{self, Command, Needs};
use crate::console::{Child, Console};
use crate::prelude::*;

const VERSION: &str = "git version 2.47.3 (tellin)";
/// The real git's commands that we lack.
const LACKING: &str = "annotate archive bisect bundle check-attr check-mailmap check-ref-format checkout-index column commit-graph
    count-objects credential difftool fast-export fast-import filter-branch fsck gc index-pack interpret-trailers mailinfo
    maintenance merge-file merge-tree mergetool mktag mktree name-rev notes pack-objects pack-refs patch-id prune range-diff
    read-tree repack replace rerere send-email show-branch sparse-checkout stripspace submodule subtree unpack-objects
    update-server-info var verify-commit verify-pack verify-tag whatchanged worktree";

pub fn main(process: &Process, argv: &[&[u8]]) -> u8 {
    let console = Console::new(process);
    let (status, prefix, message) = match start(&console, argv.get(1..).unwrap_or_default(), &mut Vec::new()) {
        Ok(()) => return 0,
        Err(Error::Stopped) => return 1,
        Err(Error::Exit(status)) => return status,
        Err(Error::Fatal(message)) => (128, "fatal: ", message),
        Err(Error::Failed(message)) => (1, "error: ", message),
        Err(Error::Usage(message)) => (129, "error: ", message),
        Err(Error::Unsupported(what)) => {
            process.notice(NoticeKind::Unsupported, cat!["git: not supported: ", what]);
            (2, "git: not supported: ", what)
        }
    };
    tell!(console, prefix, message);
    status
}

fn export(process: &Process, name: &str, value: &[u8]) {
    let mut environment = process.env();
    environment.set(name.as_bytes(), value);
    process.set_env(environment);
}

/// Acts on the options before the command, through the environment so that hooks and aliases get them too.
fn read_options<'a>(process: &Process, mut words: &'a [&'a [u8]]) -> Result<&'a [&'a [u8]]> {
    while let [word @ [b'-', ..], rest @ ..] = words {
        let (name, attached) = word.split_once_str("=").map_or((*word, None), |(name, value)| (name, Some(value)));
        if matches!(name, b"--version" | b"-v" | b"--help" | b"-h") {
            break;
        }
        words = rest;
        let mut value = || {
            attached
                .or_else(|| words.split_off_first().copied())
                .ok_or_else(|| Error::Usage(cat!["no value given for '", name, "'"]))
        };
        match name {
            b"-C" => Some(value()?)
                .filter(|path| !path.is_empty())
                .map_or(Ok(()), |path| process.chdir(path).about("cannot change to", path))?,
            b"-c" => {
                let (setting, count) =
                    (value()?, process.env().get(b"GIT_CONFIG_COUNT").and_then(number).unwrap_or(0u32));
                let (key, value) = setting.split_once_str("=").unwrap_or((setting, b"true"));
                export(process, &format!("GIT_CONFIG_KEY_{count}"), key);
                export(process, &format!("GIT_CONFIG_VALUE_{count}"), value);
                export(process, "GIT_CONFIG_COUNT", &cat![count.saturating_add(1)]);
            }
            b"--git-dir" => export(process, "GIT_DIR", value()?),
            b"--work-tree" => export(process, "GIT_WORK_TREE", value()?),
            b"--literal-pathspecs" => export(process, "GIT_LITERAL_PATHSPECS", b"1"),
            b"--no-pager" | b"-P" | b"--paginate" | b"-p" | b"--no-optional-locks" | b"--no-replace-objects" => {}
            _ => return Err(unsupported!["the option ", name]),
        }
    }
    Ok(words)
}

/// The words of an alias, which may have quotes.
fn split_words(text: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut word, mut quote, mut bytes) = (Vec::new(), None::<Vec<u8>>, None, text.iter().copied());
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b' ' | b'\t' | b'\n', None) => words.extend(word.take()),
            (b'\'' | b'"', None) => (quote, _) = (Some(byte), word.get_or_insert_default()),
            (_, Some(open)) if byte == open => quote = None,
            (b'\\', None | Some(b'"')) => word.get_or_insert_default().extend(bytes.next()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).collect()
}

fn help(console: &Console, command: Option<&Command>) -> Result {
    let Some(command) = command else {
        say!(console, "usage: git [-C DIRECTORY] [-c NAME=VALUE] COMMAND [ARGUMENT]...\n");
        commands::all()
            .try_for_each(|command| console.out(format!("   {:14}{}\n", command.name, command.summary).as_bytes()))?;
        return console.flush();
    };
    say!(console, "usage: git ", command.name, " ", command.usage, "\n\n", command.summary, ".\n");
    for option in command.options.iter().flat_map(|words| words.split_ascii_whitespace()) {
        say!(console, "    ", option.replace('|', ", ").replace('=', " VALUE").replace('?', "[=VALUE]"));
    }
    console.flush()
}

/// `expanded` are the aliases that have led here.
fn start(console: &Console, words: &[&[u8]], expanded: &mut Vec<Vec<u8>>) -> Result {
    let process = console.process;
    let find = |name: &[u8]| commands::all().find(|command| command.name.as_bytes() == name);
    let (name, words) = match read_options(process, words)? {
        [] => return help(console, None).and(Err(Error::Exit(1))),
        [b"--version" | b"-v" | b"version", ..] => return console.out(&cat![VERSION, "\n"]).and(console.flush()),
        [b"--help" | b"-h" | b"help", rest @ ..] => return help(console, rest.first().and_then(|name| find(name))),
        [name, rest @ ..] => (*name, rest),
    };
    if let Some(command) = find(name) {
        if let [flag @ (b"-h" | b"--help")] = words {
            return help(console, Some(command)).and(if *flag == b"-h" { Err(Error::Exit(129)) } else { Ok(()) });
        }
        let mut git = if command.needs == Needs::NoSearch {
            Git::open(process, Vec::new(), None)
        } else {
            Git::discover(process)
        }?;
        match command.needs {
            Needs::Repository | Needs::WorkTree if !git.exists() => {
                return Err(fatal!["not a git repository (or any of the parent directories): .git"]);
            }
            Needs::WorkTree => git.require_work_tree()?,
            _ => {}
        }
        let result = command.call(&mut git, words);
        return git.flush().and(result);
    } else if LACKING.split_ascii_whitespace().any(|lacking| lacking.as_bytes() == name) {
        return Err(unsupported!["the command ", name]);
    }
    let (here, git) = (process.cwd()?, Git::discover(process)?);
    let (program, alias) = (cat!["git-", name], git.config.get(cat!["alias.", name.to_ascii_lowercase()]));
    let status = if let Some(line) = alias.and_then(|alias| alias.strip_prefix(b"!")) {
        git.run_line(line, words, Child { variables: &[("GIT_PREFIX", &git.prefix)], ..Child::default() })?.0
    } else if let Some(alias) = alias {
        if expanded.iter().any(|earlier| earlier == name) {
            return Err(fatal!["alias loop detected: expansion of '", expanded[0], "' does not terminate"]);
        }
        expanded.push(name.to_vec());
        process.check_stack().and(process.chdir(&here))?;
        return start(
            console,
            &Vec::from_iter(split_words(alias).iter().map(Vec::as_slice).chain(words.iter().copied())),
            expanded,
        );
    } else if process.find_program(&program, git.variable("PATH").unwrap_or_default()).is_ok() {
        git.run(&[&[&program[..]], words].concat(), Child { directory: Some(&here), ..Child::default() })?.0
    } else {
        tell!(git, "git: '", name, "' is not a git command. See 'git --help'.");
        1
    };
    Err(Error::Exit(status))
}
