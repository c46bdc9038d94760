//! The syntax that names one object.

use tellin_text::regex::Syntax;

use crate::history::Walk;
use crate::prelude::*;
use crate::references::{candidates, short};
use crate::worktree::{Index, pathspec};

/// An item and its path, or why the path names none.
type Located = Result<(Item, Vec<u8>)>;

/// Where the first of these bytes is that no braces enclose.
fn find_outside_braces(text: &[u8], wanted: &[u8]) -> Option<usize> {
    let mut depth = 0usize;
    text.iter().position(|byte| {
        depth = (depth + usize::from(*byte == b'{')).saturating_sub(usize::from(*byte == b'}'));
        depth == 0 && wanted.contains(byte)
    })
}

pub fn ambiguous(text: &[u8]) -> Error {
    fatal![
        "ambiguous argument '",
        text,
        "': unknown revision or path not in the working tree.\n",
        "Use '--' to separate paths from revisions, like this:\n'git <command> [<revision>...] -- [<file>...]'"
    ]
}

impl Git<'_> {
    pub fn abbreviation(&self) -> Result<usize> {
        match self.config.get("core.abbrev") {
            Some(b"no" | b"false" | b"off") => Ok(40),
            setting => setting.and_then(number).map_or_else(|| self.store.usual_abbreviation(), Ok),
        }
    }

    pub fn short_id(&self, id: Id) -> Result<String> {
        self.store.abbreviate(id, self.abbreviation()?)
    }

    /// A commit's short name and its subject.
    pub fn one_line(&self, id: Id) -> Result<Vec<u8>> {
        Ok(cat![self.short_id(id)?, " ", self.store.commit(id)?.subject()])
    }

    /// What `@{-N}`, `BRANCH@{upstream}` and `BRANCH@{push}` stand for. Any other name is itself.
    pub fn interpret(&self, name: &[u8]) -> Result<Vec<u8>> {
        let Some((base, mark)) = name.strip_suffix(b"}").and_then(|rest| rest.rsplit_once_str("@{")) else {
            return Ok(if name == b"@" { b"HEAD" } else { name }.to_vec());
        };
        if let (b"", Some(count @ 1..)) = (base, mark.strip_prefix(b"-").and_then(number::<usize>)) {
            let log = self.log_of(b"HEAD")?;
            let mut moves = log
                .iter()
                .rev()
                .filter_map(|entry| entry.message.strip_prefix(b"checkout: moving from ")?.split_once_str(" to "));
            return Ok(moves.nth(count - 1).map_or(name, |names| names.0).to_vec());
        } else if !matches!(&mark.to_ascii_lowercase()[..], b"u" | b"upstream" | b"push") {
            return Ok(name.to_vec());
        }
        self.process.check_stack()?;
        let branch = match &self.interpret(base)?[..] {
            b"" | b"HEAD" => self.branch()?.ok_or_else(|| fatal!["HEAD does not point to a branch"])?,
            other => cat!["refs/heads/", other],
        };
        match self.upstream(&branch) {
            _ if mark.eq_ignore_ascii_case(b"push") => self.shorten(&self.push_target(&branch)?),
            Some(upstream) => self.shorten(&upstream),
            None if self.reference(&branch)?.is_none() => Err(fatal!["no such branch: '", short(&branch), "'"]),
            None => Err(fatal!["no upstream configured for branch '", short(&branch), "'"]),
        }
    }

    /// The full name of the reference that `name` means, with links followed.
    pub fn full_name(&self, name: &[u8]) -> Result<Option<Vec<u8>>> {
        self.expand(&self.interpret(name)?)?.map(|(full, _)| self.follow(&full).map(|found| found.0)).transpose()
    }

    /// The reference whose log `NAME@{…}` reads.
    pub fn logged_name(&self, name: &[u8]) -> Result<Option<Vec<u8>>> {
        if name.is_empty() {
            return Ok(Some(self.follow(b"HEAD")?.0));
        }
        let name = self.interpret(name)?;
        Ok(candidates(&name).find(|full| {
            crate::references::is_valid(full)
                && self.process.lstat(&self.path(cat!["logs/", full])).is_ok_and(|found| found.is_file())
        }))
    }

    fn in_log(&self, name: &[u8], selector: &[u8]) -> Result<Option<Id>> {
        let Some(full) = self.logged_name(name)? else { return Ok(None) };
        let log = self.log_of(&full)?;
        let oldest = log.first().map(|entry| entry.old).filter(|id| *id != NULL);
        let Some(count) = number::<usize>(selector).filter(|count| *count < 100_000_000) else {
            let time = self.parse_date(selector)?.seconds;
            let found = log.iter().rfind(|entry| entry.person.when.seconds <= time).map(|entry| entry.new);
            return Ok(found.or(oldest).or(log.first().map(|entry| entry.new)));
        };
        let found = log.iter().rev().map(|entry| entry.new).chain(oldest).nth(count);
        found.map(Some).ok_or_else(|| {
            fatal!["log for '", if name.is_empty() { short(&full) } else { name }, "' only has ", log.len(), " entries"]
        })
    }

    fn resolve_name(&self, text: &[u8], wants_commit: bool) -> Result<Option<Id>> {
        let name = self.interpret(text)?;
        if let Some(id) = parse_id(&name) {
            return Ok(Some(id));
        } else if let Some((base, selector)) = name.strip_suffix(b"}").and_then(|rest| rest.rsplit_once_str("@{")) {
            return if selector.starts_with(b"-") { Ok(None) } else { self.in_log(base, selector) };
        } else if let Some((_, id)) = self.expand(&name)? {
            return Ok(Some(id));
        }
        let hex = name.rsplit_once_str("-g").map_or(&name[..], |described| described.1);
        let mut found = Vec::from_iter(if hex.len() >= 4 { self.store.with_prefix(hex)? } else { BTreeSet::new() });
        if found.len() > 1 && wants_commit {
            found.retain(|id| self.store.peel(*id).is_ok_and(|peeled| peeled.1 == Kind::Commit));
        }
        if found.len() > 1 {
            tell!(self, "error: short object ID ", hex, " is ambiguous");
        }
        Ok(found.first().copied().filter(|_| found.len() == 1))
    }

    fn search(&self, tips: Vec<Id>, pattern: &[u8]) -> Result<Option<Id>> {
        let (regex, mut walk) = (self.regex(pattern, Syntax::Extended, false)?, Walk::between(self, &tips, &[])?);
        while let Some(step) = walk.next()? {
            if regex.is_match(&step.commit.message, &self.fuel())? {
                return Ok(Some(step.commit.id));
            }
        }
        Ok(None)
    }

    /// Applies the first of the operators in `rest`, and takes it off.
    fn step(&self, id: Id, rest: &mut &[u8]) -> Result<Option<Id>> {
        if let Some(inner) = rest.strip_prefix(b"^{") {
            let Some((inner, after)) = inner.split_once_str("}") else { return Ok(None) };
            *rest = after;
            return match (inner, Kind::from_bytes(inner)) {
                _ if self.store.find(id)?.is_none() => Ok(None),
                (b"", _) => Ok(Some(self.store.peel(id)?.0)),
                (b"object", _) => Ok(Some(id)),
                ([b'/', pattern @ ..], _) => {
                    self.search(Vec::from_iter(self.store.peel_to(id, Kind::Commit)?), pattern)
                }
                (_, kind) => kind.map_or(Ok(None), |kind| self.store.peel_to(id, kind)),
            };
        }
        let (operator, digits) = (rest[0], rest[1..].iter().take_while(|byte| byte.is_ascii_digit()).count());
        let count = if digits == 0 { Some(1usize) } else { number(&rest[1..=digits]) };
        *rest = &rest[1 + digits..];
        let (Some(mut id), Some(count), b'~' | b'^') = (self.store.peel_to(id, Kind::Commit)?, count, operator) else {
            return Ok(None);
        };
        let (steps, which) = if operator == b'~' { (count, 0) } else { (count.min(1), count.saturating_sub(1)) };
        for _ in 0..steps {
            let Some(parent) = self.store.commit(id)?.parents.get(which).copied() else { return Ok(None) };
            id = parent;
        }
        Ok(Some(id))
    }

    /// The item that `REVISION:PATH` or `:STAGE:PATH` names, and its path. A missing path is `Err` within.
    pub fn resolve_path(&self, text: &[u8]) -> Result<Option<Located>> {
        let Some(colon) = find_outside_braces(text, b":").filter(|_| !text.starts_with(b":/")) else { return Ok(None) };
        let (revision, mut given, mut stage) = (&text[..colon], &text[colon + 1..], 0);
        if let (b"", [digit @ b'0'..=b'3', b':', path @ ..]) = (revision, given) {
            (given, stage) = (path, usize::from(digit - b'0'));
        }
        let is_relative = given.starts_with(b"./") || given.starts_with(b"../");
        let path = if is_relative { pathspec::from_top(self, given)? } else { given.to_vec() };
        let item = if revision.is_empty() {
            Index::load(self)?.stage(&path, stage)
        } else {
            let Some(tree) = self.resolve_as(revision, Kind::Tree)? else {
                return Ok(Some(Err(fatal!["invalid object name '", revision, "'."])));
            };
            self.store.lookup(tree, &path)?
        };
        let is_on_disk = self.process.lstat(&path).is_ok();
        Ok(Some(match (item.exists(), revision.is_empty(), is_on_disk) {
            (true, ..) => Ok((item, path)),
            (_, false, true) => Err(fatal!["path '", path, "' exists on disk, but not in '", revision, "'"]),
            (_, false, false) => Err(fatal!["path '", path, "' does not exist in '", revision, "'"]),
            (_, true, _) => Err(fatal!["path '", path, "' is not in the index at stage ", stage]),
        }))
    }

    fn resolve_hinted(&self, text: &[u8], wants_commit: bool) -> Result<Option<Id>> {
        if let Some(pattern) = text.strip_prefix(b":/").filter(|pattern| !pattern.is_empty()) {
            return self.search(self.all_tips()?, pattern);
        } else if let Some(found) = self.resolve_path(text)? {
            return Ok(found.ok().map(|found| found.0.id));
        }
        let (name, mut rest) = text.split_at(find_outside_braces(text, b"~^").unwrap_or(text.len()));
        let mut id = self.resolve_name(name, wants_commit || !rest.is_empty())?;
        while let (Some(current), false) = (id, rest.is_empty()) {
            id = self.step(current, &mut rest)?;
        }
        Ok(id)
    }

    pub fn resolve(&self, text: &[u8]) -> Result<Option<Id>> {
        self.resolve_hinted(text, false)
    }

    pub fn resolve_as(&self, text: &[u8], kind: Kind) -> Result<Option<Id>> {
        self.resolve_hinted(text, kind == Kind::Commit)?.map_or(Ok(None), |id| self.store.peel_to(id, kind))
    }

    /// Why `text` names nothing: its missing path, or else `otherwise`.
    pub fn explain(&self, text: &[u8], otherwise: Error) -> Error {
        self.resolve_path(text).ok().flatten().and_then(Result::err).unwrap_or(otherwise)
    }

    pub fn require(&self, text: &[u8]) -> Result<Id> {
        self.resolve(text)?.ok_or_else(|| self.explain(text, fatal!["Not a valid object name ", text]))
    }

    pub fn require_as(&self, text: &[u8], kind: Kind) -> Result<Id> {
        self.resolve_as(text, kind)?.ok_or_else(|| fatal!["Not a valid object name ", text])
    }

    /// The commits of every reference, and of `HEAD`.
    pub fn all_tips(&self) -> Result<Vec<Id>> {
        let ids = self.references("refs/")?.into_iter().map(|found| found.1).chain(self.head()?);
        ids.filter_map(|id| self.store.peel_to(id, Kind::Commit).transpose()).collect()
    }
}
