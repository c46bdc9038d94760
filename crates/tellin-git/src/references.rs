//! References, loose and packed, and their logs.

use crate::identity::Person;
use crate::prelude::*;

const DEEPEST_LINK: usize = 5;
/// Where a short name is looked for, in order.
const RULES: [(&str, &str); 6] = [
    ("", ""),
    ("refs/", ""),
    ("refs/tags/", ""),
    ("refs/heads/", ""),
    ("refs/remotes/", ""),
    ("refs/remotes/", "/HEAD"),
];

#[derive(Default)]
pub struct Packed {
    references: BTreeMap<Vec<u8>, Id>,
    _charge: Option<Charge>,
}

pub enum Target {
    Object(Id),
    Link(Vec<u8>),
}

#[derive(Clone)]
pub struct LogEntry {
    pub old: Id,
    pub new: Id,
    pub person: Person,
    pub message: Vec<u8>,
}

impl LogEntry {
    fn line(&self) -> Vec<u8> {
        cat![self.old, " ", self.new, " ", self.person.line(), when(!self.message.is_empty(), "\t"), self.message, "\n"]
    }
}

pub fn is_valid(name: &[u8]) -> bool {
    let is_special = !name.is_empty()
        && name.iter().all(|byte| byte.is_ascii_uppercase() || *byte == b'_')
        && (name.ends_with(b"HEAD") || name == b"AUTO_MERGE");
    is_special || name.starts_with(b"refs/") && gix_validate::reference::name(name.as_bstr()).is_ok()
}

/// Without the prefix that its kind has.
pub fn short(name: &[u8]) -> &[u8] {
    ["refs/heads/", "refs/tags/", "refs/remotes/"]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix.as_bytes()))
        .unwrap_or(name)
}

/// The full names that a short one could mean, in order.
pub fn candidates(name: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    RULES.iter().map(move |(before, after)| cat![before, name, after])
}

impl Git<'_> {
    fn packed(&self) -> Result<Rc<Packed>> {
        if let Some(packed) = &*self.packed_references.borrow() {
            return Ok(packed.clone());
        }
        let text = self.read("packed-refs")?.unwrap_or_default();
        let lines = text.lines().filter(|line| !matches!(line, [] | [b'#' | b'^', ..]));
        let parse = |line: &[u8]| line.split_once_str(" ").and_then(|(id, name)| Some((name.to_vec(), parse_id(id)?)));
        let references = lines
            .map(|line| parse(line).ok_or_else(|| fatal!["unexpected line in ", self.path("packed-refs"), ": ", line]));
        let packed =
            Packed { _charge: Some(Charge::new(3 * text.len())?), references: references.collect::<Result<_>>()? };
        Ok(self.packed_references.borrow_mut().insert(Rc::new(packed)).clone())
    }

    pub fn target(&self, name: &[u8]) -> Result<Option<Target>> {
        if !is_valid(name) {
            return Ok(None);
        }
        let Some(text) = self.read(name)? else {
            return Ok(self.packed()?.references.get(name).copied().map(Target::Object));
        };
        match text.strip_prefix(b"ref:") {
            Some(link) => Ok(Some(Target::Link(link.trim_ascii().to_vec()))),
            None if text.is_empty() && name == b"FETCH_HEAD" => Ok(None),
            None => text
                .get(..40)
                .and_then(parse_id)
                .map(|id| Some(Target::Object(id)))
                .ok_or_else(|| fatal!["broken ref ", name]),
        }
    }

    /// The reference that links lead to, and its object if it exists.
    pub fn follow(&self, name: &[u8]) -> Result<(Vec<u8>, Option<Id>)> {
        let mut name = name.to_vec();
        for _ in 0..DEEPEST_LINK {
            match self.target(&name)? {
                Some(Target::Link(next)) => name = next,
                Some(Target::Object(id)) => return Ok((name, Some(id))),
                None => return Ok((name, None)),
            }
        }
        Err(fatal!["the symbolic ref ", name, " leads in a circle"])
    }

    pub fn reference(&self, name: impl AsRef<[u8]>) -> Result<Option<Id>> {
        self.follow(name.as_ref()).map(|found| found.1)
    }

    pub fn head(&self) -> Result<Option<Id>> {
        self.reference("HEAD")
    }

    pub fn head_tree(&self) -> Result<Id> {
        self.store.tree_of(self.head()?)
    }

    /// The full name of the current branch, unless `HEAD` is detached.
    pub fn branch(&self) -> Result<Option<Vec<u8>>> {
        Ok(Some(self.follow(b"HEAD")?.0).filter(|name| name != b"HEAD"))
    }

    /// The full name that a short one means, with links not followed.
    pub fn expand(&self, name: &[u8]) -> Result<Option<(Vec<u8>, Id)>> {
        for full in candidates(name) {
            if let Some(id) = self.reference(&full)? {
                return Ok(Some((full, id)));
            }
        }
        Ok(None)
    }

    /// The shortest name that means this reference and no other.
    pub fn shorten(&self, full: &[u8]) -> Result<Vec<u8>> {
        'rules: for (index, (before, after)) in RULES.iter().enumerate().skip(1).rev() {
            let Some(name) = full.strip_prefix(before.as_bytes()).and_then(|rest| rest.strip_suffix(after.as_bytes()))
            else {
                continue;
            };
            for (_, other) in candidates(name).enumerate().filter(|other| other.0 != index) {
                if self.reference(other)?.is_some() {
                    continue 'rules;
                }
            }
            return Ok(name.to_vec());
        }
        Ok(full.to_vec())
    }

    /// Those under a prefix that ends in a slash, by name.
    pub fn references(&self, prefix: impl AsRef<[u8]>) -> Result<Vec<(Vec<u8>, Id)>> {
        let (prefix, packed) = (prefix.as_ref(), self.packed()?);
        let within = packed.references.range(prefix.to_vec()..).take_while(|(name, _)| name.starts_with(prefix));
        let (mut found, mut directories) =
            (BTreeMap::from_iter(within.map(|(name, id)| (name.clone(), *id))), vec![prefix.to_vec()]);
        while let Some(directory) = directories.pop() {
            let path = self.path(&directory);
            for entry in self.process.read_dir(&path).if_there("cannot open", &path)?.unwrap_or_default() {
                let name = cat![directory, entry.name];
                if entry.kind == FileKind::Directory {
                    directories.push(cat![name, "/"]);
                } else if let Some(id) = self.reference(&name)? {
                    found.insert(name, id);
                }
            }
        }
        Ok(found.into_iter().collect())
    }

    /// From the oldest.
    pub fn log_of(&self, name: &[u8]) -> Result<Vec<LogEntry>> {
        let parse = |line: &[u8]| {
            let (head, message) = line.split_once_str("\t").unwrap_or((line, b""));
            let (old, new) = (parse_id(head.get(..40)?)?, parse_id(head.get(41..81)?)?);
            Some(LogEntry { old, new, person: Person::parse(head.get(82..)?), message: message.to_vec() })
        };
        let text = if is_valid(name) { self.read(cat!["logs/", name])? } else { None }.unwrap_or_default();
        Charge::new(3 * text.len())?;
        Ok(text.lines().filter_map(parse).collect())
    }

    pub fn rewrite_log(&self, name: &[u8], entries: &[LogEntry]) -> Result {
        self.write(cat!["logs/", name], &Vec::from_iter(entries.iter().flat_map(LogEntry::line)))
    }

    pub fn note(&self, name: &[u8], old: Option<Id>, new: Id, message: &[u8]) -> Result {
        let is_usual = name == b"HEAD"
            || ["refs/heads/", "refs/remotes/", "refs/notes/"].iter().any(|kind| name.starts_with(kind.as_bytes()));
        let is_kept = is_usual && self.config.switch("core.logallrefupdates").unwrap_or(self.top.is_some());
        let log = cat!["logs/", name];
        if is_kept || name == b"refs/stash" || self.process.lstat(&self.path(&log)).is_ok_and(|found| found.is_file()) {
            let message = bstr::join(" ", message.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()));
            self.append(log, &LogEntry { old: old.unwrap_or(NULL), new, person: self.committer()?, message }.line())?;
        }
        Ok(())
    }

    /// Refuses a new name that would have to be both a file and a directory.
    fn make_way(&self, name: &[u8]) -> Result {
        let mut others = self.references(cat![name, "/"])?;
        for above in ancestors(name) {
            others.extend(self.reference(above)?.map(|id| (above.to_vec(), id)));
        }
        if let Some((other, _)) = others.first() {
            return Err(fatal!["cannot lock ref '", name, "': '", other, "' exists; cannot create '", name, "'"]);
        }
        let is_directory =
            |name: &Vec<u8>| self.process.lstat(&self.path(name)).is_ok_and(|found| found.is_directory());
        [name.to_vec(), cat!["logs/", name]].into_iter().filter(is_directory).try_for_each(|name| self.remove(name))
    }

    /// Points a reference, or the one that it links to, at an object. With `expected`, only if it is still that, where
    /// [`NULL`] is absent.
    pub fn move_reference(&self, name: impl AsRef<[u8]>, new: Id, expected: Option<Id>, message: &[u8]) -> Result {
        let (given, name) = (name.as_ref(), self.follow(name.as_ref())?.0);
        if !is_valid(&name) {
            return Err(fatal!["refusing to update ref with bad name '", name, "'"]);
        }
        self.locked(&name, || {
            let old = self.reference(&name)?;
            match (expected.filter(|expected| *expected != old.unwrap_or(NULL)), old) {
                (Some(NULL), _) => return Err(fatal!["cannot lock ref '", given, "': reference already exists"]),
                (Some(expected), _) => {
                    return Err(fatal![
                        "cannot lock ref '",
                        given,
                        "': is at ",
                        old.unwrap_or(NULL),
                        " but expected ",
                        expected
                    ]);
                }
                (None, None) if name.starts_with(b"refs/") => self.make_way(&name)?,
                (None, _) => {}
            }
            if old != Some(new) {
                self.note(&name, old, new, message)?;
                self.write(&name, &cat![new, "\n"])?;
            }
            if name != b"HEAD" && self.branch()?.is_some_and(|branch| branch == name) {
                self.note(b"HEAD", old, new, message)?;
            }
            Ok(())
        })
    }

    pub fn set_reference(&self, name: impl AsRef<[u8]>, new: Id, message: &[u8]) -> Result {
        self.move_reference(name, new, None, message)
    }

    /// Replaces a reference itself, even if it is a link.
    pub fn replace_reference(&self, name: &[u8], target: &Target, message: Option<&[u8]>) -> Result {
        self.locked(name, || {
            let (old, was_link) = (self.reference(name)?, matches!(self.target(name)?, Some(Target::Link(_))));
            let (text, new, is_logged) = match target {
                Target::Object(id) => (cat![id, "\n"], Some(*id), was_link || old != Some(*id)),
                Target::Link(other) => (cat!["ref: ", other, "\n"], self.reference(other)?, true),
            };
            if let (Some(new), Some(message), true) = (new, message, is_logged) {
                self.note(name, old, new, message)?;
            }
            self.write(name, &text)
        })
    }

    pub fn delete_reference(&self, name: &[u8]) -> Result {
        self.locked(name, || {
            if self.packed()?.references.contains_key(name) {
                let (text, ending, mut is_gone) =
                    (self.read("packed-refs")?.unwrap_or_default(), cat![" ", name], false);
                let kept = text.lines().filter(|line| {
                    is_gone = if line.starts_with(b"^") { is_gone } else { line.get(40..) == Some(&ending) };
                    !is_gone
                });
                self.write("packed-refs", &Vec::from_iter(kept.flat_map(|line| cat![line, "\n"])))?;
                self.packed_references.take();
            }
            for base in ["", "logs/"] {
                self.process.unlink(&self.path(cat![base, name])).if_there("unable to remove", name)?;
                // Only those that are empty can go.
                _ = ancestors(name)
                    .rev()
                    .filter(|above| above.find_iter("/").count() > 1)
                    .try_for_each(|above| self.process.rmdir(&self.path(cat![base, above])));
            }
            Ok(())
        })
    }

    /// A key under `[branch "NAME"]`.
    pub fn branch_setting(&self, branch: &[u8], key: &str) -> Option<&[u8]> {
        self.config.get(cat!["branch.", branch.strip_prefix(b"refs/heads/")?, ".", key])
    }

    /// The full name of the reference that a branch follows. It need not exist.
    pub fn upstream(&self, branch: &[u8]) -> Option<Vec<u8>> {
        match (self.branch_setting(branch, "remote")?, self.branch_setting(branch, "merge")?) {
            (b".", merge) => Some(merge.to_vec()),
            (remote, merge) => self.tracking_name(remote, merge),
        }
    }
}
