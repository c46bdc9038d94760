//! Pathspecs.

use std::cell::Cell;

use gix_glob::wildmatch::Mode;

use crate::prelude::*;

/// Up to this many patterns are tried in turn.
const FEW: usize = 8;

/// git's glob. With `by_names`, only `**` matches a slash.
pub fn glob(pattern: &[u8], text: &[u8], by_names: bool, ignores_case: bool) -> bool {
    tellin_kernel::spend_fuel(1 + pattern.len() * text.len() / 64);
    let mut mode = Mode::empty();
    mode.set(Mode::NO_MATCH_SLASH_LITERAL, by_names);
    mode.set(Mode::IGNORE_CASE, ignores_case);
    gix_glob::wildmatch(pattern.as_bstr(), text.as_bstr(), mode)
}

/// A path that the user has given, from the top of the work tree. A last slash stays.
pub fn from_top(git: &Git, given: &[u8]) -> Result<Vec<u8>> {
    let top = git.top.as_deref().unwrap_or(b"/");
    let outside = || fatal![given, ": '", given, "' is outside repository at '", top, "'"];
    let whole = if given.starts_with(b"/") { given.to_vec() } else { cat![top, "/", git.prefix, given] };
    let mut names = Vec::new();
    for name in whole.split_str("/").filter(|name| !matches!(*name, b"" | b".")) {
        if name == b".." { _ = names.pop().ok_or_else(outside)? } else { names.push(name) }
    }
    let above = Vec::from_iter(top.split_str("/").filter(|name| !name.is_empty()));
    let path = bstr::join("/", names.strip_prefix(&above[..]).ok_or_else(outside)?);
    Ok(cat![path, when(!path.is_empty() && matches!(base_name(given), b"" | b"." | b".."), "/")])
}

#[derive(Clone, Default)]
pub struct Pattern {
    pub given: Vec<u8>,
    pub path: Vec<u8>,
    /// How much of the path has no wildcard.
    literal: usize,
    excludes: bool,
    by_names: bool,
    ignores_case: bool,
    is_used: Cell<bool>,
}

impl Pattern {
    fn parse(git: &Git, given: &[u8]) -> Result<Pattern> {
        let mut is_literal = git.variable("GIT_LITERAL_PATHSPECS").is_some_and(|value| value != b"0");
        let (magic, rest) = match given {
            b"" => {
                return Err(fatal![
                    "empty string is not a valid pathspec. please use . instead if you meant to match all paths"
                ]);
            }
            [b':', b'(', rest @ ..] if !is_literal => {
                let (words, rest) = rest
                    .split_once_str(")")
                    .ok_or_else(|| fatal!["Missing ')' at the end of pathspec magic in '", given, "'"])?;
                (Vec::from_iter(words.split_str(",")), rest)
            }
            [b':', rest @ ..] if !is_literal => {
                let (signs, rest) = rest.split_at(rest.find_not_byteset(b"/!^").unwrap_or(rest.len()));
                (Vec::from_iter(signs.chunks(1)), rest.strip_prefix(b":").unwrap_or(rest))
            }
            _ => (Vec::new(), given),
        };
        let (mut pattern, mut is_from_top) = (Pattern { given: given.to_vec(), ..Pattern::default() }, false);
        for word in magic {
            match word {
                b"/" | b"top" => is_from_top = true,
                b"!" | b"^" | b"exclude" => pattern.excludes = true,
                b"glob" => pattern.by_names = true,
                b"icase" => pattern.ignores_case = true,
                b"literal" => is_literal = true,
                _ if word.starts_with(b"attr:") => return Err(unsupported!["the pathspec magic attr"]),
                _ => return Err(fatal!["Invalid pathspec magic '", word, "' in '", given, "'"]),
            }
        }
        pattern.path = if is_from_top { rest.to_vec() } else { from_top(git, rest)? };
        let skipped = if pattern.path.starts_with(&git.prefix) && !is_from_top { git.prefix.len() } else { 0 };
        let wildcard = pattern.path[skipped..].find_byteset(b"*?[\\").filter(|_| !is_literal);
        pattern.literal = wildcard.map_or(pattern.path.len(), |at| skipped + at);
        Ok(pattern)
    }

    fn starts(&self, text: &[u8], start: &[u8]) -> bool {
        text.get(..start.len()).is_some_and(|own| own == start || self.ignores_case && own.eq_ignore_ascii_case(start))
    }

    fn covers(&self, path: &[u8]) -> bool {
        self.starts(path, &self.path)
            && (matches!(self.path.last(), None | Some(b'/')) || matches!(path.get(self.path.len()), None | Some(b'/')))
    }

    fn matches(&self, path: &[u8]) -> bool {
        let start = self.path[..self.literal].rfind_byte(b'/').map_or(0, |slash| slash + 1);
        let is_wild = self.literal < self.path.len() && self.starts(path, &self.path[..self.literal]);
        self.covers(path) || is_wild && glob(&self.path[start..], &path[start..], self.by_names, self.ignores_case)
    }

    pub fn is_wild(&self) -> bool {
        self.literal < self.path.len()
    }
}

/// With no pattern, it matches all.
#[derive(Clone, Default)]
pub struct Pathspec {
    all: Vec<Pattern>,
    /// With many patterns: the places of those that are plain paths, by path, so that a long list of files is searched
    /// and not tried one by one.
    sorted: Vec<usize>,
    /// The places of the rest.
    others: Vec<usize>,
}

impl Pathspec {
    fn new(all: Vec<Pattern>) -> Pathspec {
        let is_plain = |pattern: &Pattern| !pattern.is_wild() && !pattern.excludes && !pattern.ignores_case;
        let (mut sorted, others): (Vec<_>, _) =
            (0..all.len()).partition(|place| all.len() > FEW && is_plain(&all[*place]));
        sorted.sort_by_key(|place| &all[*place].path);
        Pathspec { all, sorted, others }
    }

    /// The sorted patterns, from the first that is not less than `path`.
    fn sorted_from(&self, path: &[u8]) -> impl Iterator<Item = &Pattern> {
        let start = self.sorted.partition_point(|place| self.all[*place].path[..] < *path);
        self.sorted[start..].iter().map(|place| &self.all[*place])
    }

    /// The sorted patterns that name `path`, or a directory that holds it.
    fn covering<'a>(&'a self, path: &'a [u8]) -> impl Iterator<Item = &'a Pattern> {
        let directories = ancestors(path).flat_map(|above| [above, &path[..=above.len()]]);
        let names = [&path[..0], path].into_iter().chain(directories).take_while(|_| !self.sorted.is_empty());
        names.flat_map(move |name| self.sorted_from(name).take_while(move |pattern| pattern.path == name))
    }

    fn others(&self, excludes: bool) -> impl Iterator<Item = &Pattern> {
        self.others.iter().map(|place| &self.all[*place]).filter(move |pattern| pattern.excludes == excludes)
    }

    pub fn parse(git: &Git, words: &[&[u8]]) -> Result<Pathspec> {
        let mut patterns = words.iter().map(|word| Pattern::parse(git, word)).collect::<Result<Vec<_>>>()?;
        if !patterns.is_empty() && patterns.iter().all(|pattern| pattern.excludes) {
            patterns.push(Pattern { is_used: Cell::new(true), ..Pattern::default() });
        }
        Ok(Pathspec::new(patterns))
    }

    /// The same, but with no words it is where the user stands.
    pub fn or_here(git: &Git, words: &[&[u8]]) -> Result<Pathspec> {
        let is_bare = words.iter().all(|word| Pattern::parse(git, word).is_ok_and(|pattern| pattern.excludes));
        let mut pathspec = Pathspec::parse(git, &[words, &[&b"."[..]][..usize::from(is_bare)]].concat())?;
        pathspec.all.iter_mut().skip(words.len()).for_each(|pattern| pattern.is_used.set(true));
        Ok(pathspec)
    }

    pub fn exactly(path: &[u8]) -> Pathspec {
        Pathspec::new(vec![Pattern { path: path.to_vec(), literal: path.len(), ..Pattern::default() }])
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.all.iter().filter(|pattern| !pattern.excludes)
    }

    /// Notes which patterns have matched. Once the process is stopped, and can change nothing more, none does.
    pub fn matches(&self, git: &Git, path: &[u8]) -> bool {
        if self.is_empty() {
            return true;
        } else if git.tick(self.others.len()).is_err() {
            return false;
        }
        let matching = self.others(false).filter(|pattern| pattern.matches(path)).chain(self.covering(path));
        let count = matching.inspect(|pattern| pattern.is_used.set(true)).count();
        count > 0 && !self.others(true).any(|pattern| pattern.matches(path))
    }

    /// Whether something below a directory, whose name ends in a slash, could match.
    pub fn may_hold(&self, directory: &[u8]) -> bool {
        tellin_kernel::spend_fuel(self.others.len());
        let leads = |pattern: &Pattern| {
            let shared = pattern.literal.min(directory.len());
            pattern.starts(directory, &pattern.path[..shared])
                && (shared == directory.len() || pattern.is_wild() || pattern.covers(directory))
        };
        self.is_empty()
            || self.others(false).chain(self.sorted_from(directory).take(1)).chain(self.covering(directory)).any(leads)
    }

    pub fn unused(&self) -> impl Iterator<Item = &Pattern> {
        self.patterns().filter(|pattern| !pattern.is_used.get())
    }

    /// Fails, in the words of the commands that take tracked files, if a pattern has matched nothing.
    pub fn require_known(&self, git: &Git) -> Result {
        let unused = self.unused().inspect(|pattern| {
            tell!(git, "error: pathspec '", pattern.given, "' did not match any file(s) known to git")
        });
        succeed_if(unused.count() == 0)
    }
}
