//! Which changes make git, on the host, run code later.
//!
//! Inside a repository's own directory everything counts but what is known to be plain data, because git keeps
//! finding new places for commands: hooks, configuration, attributes, a rebase's list, another directory to use.

use std::collections::HashMap;

use tellin_kernel::review::{Pending, Selection, Version, ancestors};
use tellin_kernel::{Errno, Result};

use super::plan::{Plan, is_directory};
use super::{follow_names, join, links, names};

const LARGEST_CONFIGURATION: u64 = 1 << 20;
/// How many files of configuration are read for one repository.
const INCLUDES: usize = 16;
const DATA: &[&str] = &[
    "auto_merge",
    "commit_editmsg",
    "description",
    "fetch_head",
    "head",
    "index",
    "logs",
    "merge_head",
    "merge_mode",
    "merge_msg",
    "objects",
    "orig_head",
    "packed-refs",
    "refs",
    "shallow",
];

/// What one directory means for the changes below it.
#[derive(Default)]
struct Facts {
    /// It is a repository's own directory, whatever its name.
    is_repository: bool,
    /// The hooks and configuration that its repository keeps elsewhere in the mount, in lower case.
    elsewhere: Selection,
    /// The same, where they are named by the host's absolute paths.
    absolute: Vec<Vec<u8>>,
}

pub(super) struct Hooks<'a> {
    plan: &'a Plan<'a>,
    known: HashMap<Vec<u8>, Facts>,
}

/// Some filesystems ignore case, invisible characters and trailing dots, and some have short names.
fn folded(name: &[u8]) -> String {
    let is_ignored = |letter: &char| matches!(letter, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let name = String::from_iter(String::from_utf8_lossy(name).chars().filter(|letter| !is_ignored(letter)));
    let name = name.trim_end_matches(['.', ' ']).to_lowercase();
    if name == "git~1" { ".git".to_owned() } else { name }
}

/// Why a change to this path, within a repository's own directory, counts.
fn judge_inside(path: &[u8], change: &Pending, is_bare: bool) -> Option<&'static str> {
    let parts = Vec::from_iter(names(path).map(folded));
    let parts = Vec::from_iter(parts.iter().map(String::as_str));
    let is_link = [&change.old, &change.new].into_iter().flatten().any(|version| version.metadata.is_symlink());
    match parts[..] {
        // These make a directory a repository, and so bring to life what an earlier apply has put there.
        ["head"] | ["objects"] | ["refs"] if is_bare || change.old.is_none() || change.new.is_none() => {
            Some("it makes or unmakes a git repository, whose configuration can name commands")
        }
        _ if is_link => Some("it is a link among git's own files"),
        _ if is_directory(&change.new) || change.new.is_none() && is_directory(&change.old) => None,
        ["hooks", ..] => Some("it is a git hook"),
        ["config" | "config.worktree"] => Some("it is git's configuration, which can name commands"),
        ["info", "exclude"] => None,
        [first, ..] if DATA.contains(&first) && !parts.starts_with(&["objects", "info"]) => None,
        _ => Some("it is one of git's own files, which can name commands or lead git to others"),
    }
}

/// The values of `hooksPath` and `path`, whatever their section, each with whether it is the first.
fn named_paths(configuration: &[u8]) -> impl Iterator<Item = (bool, Vec<u8>)> {
    configuration.split(|byte| *byte == b'\n').filter_map(|line| {
        let (key, value) = line.split_at(line.iter().position(|byte| *byte == b'=')?);
        let key = key.rsplit(|byte| *byte == b']').next()?.trim_ascii().to_ascii_lowercase();
        let mut is_quoted = false;
        let uncommented = value[1..].iter().take_while(|byte| {
            is_quoted ^= **byte == b'"';
            is_quoted || !matches!(byte, b'#' | b';')
        });
        let value = Vec::from_iter(uncommented.copied().filter(|byte| *byte != b'"')).trim_ascii().to_vec();
        (matches!(&*key, b"hookspath" | b"path") && !value.is_empty()).then(|| (key == b"hookspath", value))
    })
}

impl<'a> Hooks<'a> {
    pub(super) fn new(plan: &'a Plan<'a>) -> Hooks<'a> {
        Hooks { plan, known: HashMap::new() }
    }

    pub(super) fn judge(&mut self, change: &Pending) -> Result<Option<&'static str>> {
        let path = &*change.path;
        if names(path).next_back().is_some_and(|name| folded(name) == ".git") {
            return Ok(Some("it says where a git repository is, whose configuration can name commands"));
        }
        let lower_case = path.to_ascii_lowercase();
        for directory in ancestors(path).rev() {
            if !self.known.contains_key(directory) {
                self.known.insert(directory.to_vec(), self.study(directory)?);
            }
            let facts = &self.known[directory];
            let is_named = names(directory).next_back().is_some_and(|name| folded(name) == ".git");
            if (is_named || facts.is_repository)
                && let Some(reason) = judge_inside(&path[directory.len()..], change, !is_named)
            {
                return Ok(Some(reason));
            }
            // The mount's own place on the host is not known here, so the end of an absolute path has to do.
            let ends_absolute = |part: &[u8]| {
                facts.absolute.iter().any(|named| named.strip_suffix(part).is_some_and(|rest| rest.ends_with(b"/")))
            };
            let is_link = change.new.as_ref().is_some_and(|new| new.metadata.is_symlink());
            let is_named_elsewhere = facts.elsewhere.covers(&lower_case)
                || is_link && facts.elsewhere.lies_below(&lower_case)
                || !facts.absolute.is_empty()
                    && ancestors(&lower_case).skip(1).chain([&*lower_case]).any(ends_absolute);
            if is_named_elsewhere && !is_directory(&change.new) {
                return Ok(Some("git takes hooks or configuration from it"));
            }
        }
        Ok(None)
    }

    fn study(&self, directory: &[u8]) -> Result<Facts> {
        let has = |name: &[u8]| {
            let path = join(directory, name);
            Ok::<_, Errno>(self.plan.afterwards(&path)?.is_some() || self.plan.before(&path)?.is_some())
        };
        let is_repository = has(b"HEAD")? && (has(b"commondir")? || has(b"objects")? && has(b"refs")?);
        let mut facts = Facts { is_repository, ..Facts::default() };
        if has(b".git")? {
            self.find_elsewhere(directory, &mut facts)?;
        }
        Ok(facts)
    }

    /// Notes a path that git uses, both as it is named and where its links lead, and gives the latter.
    fn note(&self, directory: &[u8], named: &[u8], facts: &mut Facts) -> Result<Option<Vec<u8>>> {
        if named.starts_with(b"/") || named.starts_with(b"~") {
            facts.absolute.push([b"/", &*Vec::from_iter(names(named)).join(&b'/')].concat().to_ascii_lowercase());
            return Ok(None);
        }
        let plain = follow_names(directory, named);
        let resolved = links::resolve(self.plan, directory, named)?;
        for path in resolved.iter().chain([&plain.join(&b'/')]) {
            facts.elsewhere.add(path.to_ascii_lowercase());
        }
        Ok(resolved)
    }

    fn read(&self, path: &[u8]) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        let is_small = |file: &Version| file.metadata.is_file() && file.metadata.size <= LARGEST_CONFIGURATION;
        let Some(file) = self.plan.afterwards(path)?.filter(is_small) else { return Ok(text) };
        let read = self.plan.overlay.read(&file, &mut |bytes, _| {
            text.extend_from_slice(bytes);
            Ok(())
        });
        if read == Err(Errno::Stopped) { Err(Errno::Stopped) } else { Ok(text) }
    }

    /// Follows the configuration of the repository whose working tree is `tree`, and the links among its hooks.
    fn find_elsewhere(&self, tree: &[u8], facts: &mut Facts) -> Result<()> {
        let pointer = self.read(&join(tree, b".git"))?;
        let own = pointer.strip_prefix(b"gitdir:").map_or(&b".git"[..], <[u8]>::trim_ascii);
        let Some(own) = links::resolve(self.plan, tree, own)? else { return Ok(()) };
        let mut hooks = Vec::from_iter(self.note(&own, b"hooks", facts)?);
        let mut files = Vec::from_iter(self.note(&own, b"config", facts)?);
        files.extend(self.note(&own, b"config.worktree", facts)?);
        for index in 0..INCLUDES {
            let Some(file) = files.get(index).cloned() else { break };
            for (is_hooks, named) in named_paths(&self.read(&file)?) {
                match is_hooks {
                    // Husky's hooks, in `_`, only run the scripts beside that.
                    true => hooks.extend(self.note(tree, named.strip_suffix(b"/_").unwrap_or(&named), facts)?),
                    false => files.extend(self.note(links::parent(&file), &named, facts)?),
                }
            }
        }
        for directory in hooks {
            match self.plan.overlay.names_on_host(&directory) {
                Err(Errno::EACCES | Errno::EPERM) => {}
                names => names?.iter().try_for_each(|name| self.note(&directory, name, facts).map(drop))?,
            }
        }
        Ok(())
    }
}
