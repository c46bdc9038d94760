//! The revisions, paths and filters on a command line, and the commits that they select.

use tellin_text::regex::{Regex, Syntax};

use super::{Order, Plan, Step, Walk};
use crate::prelude::*;
use crate::references::LogEntry;
use crate::revision::ambiguous;

pub const DECLARED: &str = "-NUM|-n|--max-count= --skip= --after|--since= --before|--until= --author= --committer= --grep= --all-match
    --invert-grep -i|--regexp-ignore-case -E|--extended-regexp -F|--fixed-strings -P|--perl-regexp --basic-regexp --merges --no-merges
    --min-parents= --max-parents= --first-parent --not --all --branches? --tags? --remotes? --glob= --exclude= --topo-order
    --date-order --author-date-order --reverse --no-walk? --full-history --ancestry-path --left-right --left-only --right-only
    --cherry-pick --parents";

/// An object that the command line names.
pub struct Named {
    pub id: Id,
    pub name: Vec<u8>,
    pub is_excluded: bool,
    pub is_left: bool,
}

pub struct Revisions {
    pub named: Vec<Named>,
    pub pathspec: Pathspec,
    /// Whether there was a word for a revision, even if it matched none.
    pub is_given: bool,
}

impl Git<'_> {
    /// What one word stands for, unless it is no revision.
    pub fn parse_range(&self, word: &[u8]) -> Result<Option<Vec<Named>>> {
        let named = |id, name: &[u8], is_excluded| Named { id, name: name.to_vec(), is_excluded, is_left: false };
        if let Some((left, right)) = word.split_once_str("..").filter(|_| word != b"..") {
            let is_symmetric = right.starts_with(b".");
            let [left, right] =
                [left, &right[is_symmetric.into()..]].map(|name| if name.is_empty() { b"HEAD" } else { name });
            if let (Some(old), Some(new)) = (self.resolve(left)?, self.resolve(right)?) {
                let commit = |name| {
                    self.resolve_as(name, Kind::Commit)?
                        .ok_or_else(|| fatal!["Invalid symmetric difference expression ", word])
                };
                let bases = if is_symmetric { self.merge_bases(commit(left)?, &[commit(right)?])? } else { Vec::new() };
                let ends =
                    [Named { is_left: is_symmetric, ..named(old, left, !is_symmetric) }, named(new, right, false)];
                return Ok(Some(bases.into_iter().map(|id| named(id, &cat![id], true)).chain(ends).collect()));
            }
        }
        if let Some((name, suffix @ (b"@" | b"!" | [b'-', ..]))) = word.rsplit_once_str("^")
            && let Some(id) = self.resolve_as(name, Kind::Commit)?
        {
            let which = suffix
                .strip_prefix(b"-")
                .map(|digits| if digits.is_empty() { 1 } else { number(digits).unwrap_or(0usize) });
            let count = self.store.commit(id)?.parents.len();
            if which.is_some_and(|which| !(1..=count).contains(&which)) {
                return Ok(None);
            }
            let parents = self
                .store
                .commit(id)?
                .parents
                .clone()
                .into_iter()
                .enumerate()
                .filter(|parent| which.is_none_or(|which| which == parent.0 + 1));
            let own = (suffix != b"@").then(|| named(id, name, false));
            return Ok(Some(parents.map(|(_, parent)| named(parent, name, suffix != b"@")).chain(own).collect()));
        }
        let name = word.strip_prefix(b"^").unwrap_or(word);
        Ok(self.resolve(name)?.map(|id| vec![named(id, name, name != word)]))
    }

    /// That of the patterns of `grep` and `log`.
    pub fn regex_syntax(&self, given: &Arguments) -> Syntax {
        let option = given.last_of("--extended-regexp --basic-regexp --fixed-strings --perl-regexp");
        match option.map(|key| &key.as_bytes()[2..]).or(self.config.get("grep.patterntype")) {
            Some([b'e', ..]) => Syntax::Extended,
            Some([b'f', ..]) => Syntax::Fixed,
            Some([b'p', ..]) => Syntax::Perl,
            None | Some(b"default") if self.config.is_on("grep.extendedregexp") => Syntax::Extended,
            _ => Syntax::Basic,
        }
    }

    /// Whether a word that is no revision can be taken for a path without `--`.
    pub fn looks_like_path(&self, word: &[u8]) -> bool {
        word.starts_with(b":(")
            || word.starts_with(b":!")
            || word.starts_with(b":^")
            || word.find_byteset(b"*?[").is_some()
            || {
                let path = word.strip_prefix(b":/").map_or_else(|| self.user_path(word), <[u8]>::to_vec);
                word == b":/" || self.process.lstat(&path).is_ok()
            }
    }

    pub fn require_paths(&self, words: &[&[u8]]) -> Result {
        let missing = words.iter().find(|word| !self.looks_like_path(word));
        missing.map_or(Ok(()), |word| Err(self.explain(word, ambiguous(word))))
    }

    fn globbed(&self, key: &str, pattern: Option<&[u8]>, excluded: &[&[u8]]) -> Result<Vec<(Vec<u8>, Id)>> {
        let prefix = match key {
            "--branches" => "refs/heads/",
            "--tags" => "refs/tags/",
            "--remotes" => "refs/remotes/",
            _ => "",
        };
        let pattern = pattern.map(|pattern| {
            let start = when(prefix.is_empty() && !pattern.starts_with(b"refs/"), "refs/");
            cat![
                start,
                pattern,
                when(pattern.find_byteset(b"*?[").is_none(), if pattern.ends_with(b"/") { "*" } else { "/*" })
            ]
        });
        let mut found = self.references(if prefix.is_empty() { "refs/" } else { prefix })?;
        found.extend(self.head()?.filter(|_| key == "--all").map(|id| (cat!["HEAD"], id)));
        found.iter_mut().for_each(|found| drop(found.0.drain(..prefix.len())));
        found.retain(|(name, _)| {
            pattern.iter().all(|pattern| glob(pattern, name, false, false))
                && !excluded.iter().any(|pattern| glob(pattern, name, false, false))
        });
        Ok(found)
    }
}

impl Revisions {
    pub fn read(git: &Git, given: &Arguments) -> Result<Revisions> {
        let (mut named, mut is_given, mut is_negated, mut excluded) = (Vec::new(), false, false, Vec::new());
        let (mut end, mut options) = (given.dashes.unwrap_or(given.operands.len()), given.found.iter().peekable());
        for place in 0.. {
            while let Some(found) = options.next_if(|found| found.position <= place || place >= end) {
                match found.key {
                    _ if found.is_negated => {}
                    "--not" => is_negated = !is_negated,
                    "--exclude" => excluded.extend(found.value),
                    "--all" | "--branches" | "--tags" | "--remotes" | "--glob" => {
                        let references = git.globbed(found.key, found.value, &std::mem::take(&mut excluded))?;
                        named.extend(references.into_iter().map(|(name, id)| Named {
                            id,
                            name,
                            is_excluded: is_negated,
                            is_left: false,
                        }));
                        is_given = true;
                    }
                    _ => {}
                }
            }
            let Some(&word) = given.operands[..end].get(place) else { break };
            match (git.parse_range(word)?, given.dashes) {
                (Some(_), None) if git.top.is_some() && git.process.lstat(&git.user_path(word)).is_ok() => {
                    return Err(fatal![
                        "ambiguous argument '",
                        word,
                        "': both revision and filename\nUse '--' to separate paths from revisions, like this:\n'git <command> [<revision>...] -- [<file>...]'"
                    ]);
                }
                (Some(found), _) => {
                    named.extend(
                        found.into_iter().map(|found| Named { is_excluded: found.is_excluded != is_negated, ..found }),
                    );
                    is_given = true;
                }
                (None, Some(_)) => return Err(fatal!["bad revision '", word, "'"]),
                (None, None) => end = git.require_paths(&given.operands[place..]).map(|()| place)?,
            }
        }
        Ok(Revisions { named, pathspec: Pathspec::parse(git, &given.operands[end..])?, is_given })
    }

    pub fn or_head(mut self, git: &Git) -> Result<Revisions> {
        if !self.is_given {
            let (branch, head) = git.follow(b"HEAD")?;
            let id = head.ok_or_else(|| {
                fatal!["your current branch '", crate::references::short(&branch), "' does not have any commits yet"]
            })?;
            self.named.push(Named { id, name: cat!["HEAD"], is_excluded: false, is_left: false });
        }
        Ok(self)
    }

    fn commits(&self, git: &Git, wanted: impl Fn(&Named) -> bool) -> Result<Vec<Id>> {
        self.named
            .iter()
            .filter(|named| wanted(named))
            .filter_map(|named| git.store.peel_to(named.id, Kind::Commit).transpose())
            .collect()
    }

    pub fn plan(&self, git: &Git, given: &Arguments) -> Result<Plan> {
        let order = match given.last_of("--topo-order --date-order --author-date-order") {
            Some("--date-order") => Order::CommitDate,
            Some("--author-date-order") => Order::AuthorDate,
            key if key.is_some() || given.has("--graph") => Order::Topological,
            _ => Order::AsFound,
        };
        Ok(Plan {
            tips: self.commits(git, |named| !named.is_excluded)?,
            bottoms: self.commits(git, |named| named.is_excluded)?,
            left: self.commits(git, |named| named.is_left)?,
            pathspec: self.pathspec.clone(),
            order,
            since: given.value("--since").map(|date| git.parse_date(date).map(|moment| moment.seconds)).transpose()?,
            follows_first_parent: given.has("--first-parent"),
            keeps_all_sides: given.has_any("--full-history --ancestry-path"),
            keeps_only_descendants: given.has("--ancestry-path"),
            rewrites_parents: given.has_any("--graph --parents") && !self.pathspec.is_empty(),
        })
    }
}

/// An entry of a reference's log, with its selector.
#[derive(Clone)]
pub struct Logged {
    pub name: Vec<u8>,
    pub number: usize,
    /// Whether the walk began at `NAME@{N}`, so that entries go by number whatever `--date` says.
    pub is_numbered: bool,
    pub entry: LogEntry,
}

pub struct Selection<'a> {
    git: &'a Git<'a>,
    walk: Option<Walk<'a>>,
    /// What is given instead of a walk, or after all of one has been reversed, from the last.
    listed: Vec<(Step, Option<Logged>)>,
    /// For the author, the committer and the message.
    patterns: [Vec<Regex>; 3],
    needs_all: bool,
    is_inverted: bool,
    pub parents: std::ops::RangeInclusive<usize>,
    dates: std::ops::RangeInclusive<i64>,
    side: Option<bool>,
    dropped: HashSet<Id>,
    skipped: usize,
    /// The caller lowers this for each commit that it shows.
    pub left: usize,
}

impl<'a> Selection<'a> {
    pub fn new(
        git: &'a Git<'a>,
        given: &Arguments,
        revisions: &Revisions,
        plan: Plan,
        walks: bool,
    ) -> Result<Selection<'a>> {
        given.forbid("--reverse", "--walk-reflogs")?;
        if given.has("--ancestry-path") && plan.bottoms.is_empty() {
            return Err(fatal!["--ancestry-path given but there are no bottom commits"]);
        } else if let Some(order) = given.value("--no-walk").filter(|order| !matches!(*order, b"sorted" | b"unsorted"))
        {
            return Err(fatal!["invalid argument to --no-walk: ", order]);
        }
        let syntax = git.regex_syntax(given);
        let patterns = |key| {
            given
                .values(key)
                .into_iter()
                .map(|pattern| git.regex(pattern, syntax, given.has("--regexp-ignore-case")))
                .collect::<Result<_>>()
        };
        let most = given.number::<i64>("--max-parents")?.or(given.has("--no-merges").then_some(1));
        let until = given.value("--until").map(|date| git.parse_date(date).map(|moment| moment.seconds)).transpose()?;
        let mut selection = Selection {
            git,
            walk: None,
            listed: Vec::new(),
            patterns: [patterns("--author")?, patterns("--committer")?, patterns("--grep")?],
            needs_all: given.has("--all-match"),
            is_inverted: given.has("--invert-grep"),
            parents: given.number("--min-parents")?.unwrap_or(2 * usize::from(given.has("--merges")))
                ..=most.map_or(usize::MAX, |most| most as usize),
            dates: plan.since.unwrap_or(i64::MIN)..=until.unwrap_or(i64::MAX),
            side: given.last_of("--left-only --right-only").map(|key| key == "--left-only"),
            dropped: HashSet::default(),
            skipped: given.number("--skip")?.unwrap_or(0),
            left: given.number::<i64>("--max-count")?.map_or(usize::MAX, |count| count as usize),
        };
        let step =
            |id| git.store.commit(id).map(|commit| Step { parents: commit.parents.clone(), commit, is_left: false });
        if given.has("--walk-reflogs") {
            for named in revisions.named.iter().rev() {
                let (name, first) = named
                    .name
                    .strip_suffix(b"}")
                    .and_then(|rest| rest.rsplit_once_str("@{"))
                    .map_or((&named.name[..], Some(0)), |(name, at)| (name, number(at)));
                let first = first.ok_or_else(|| unsupported!["walking a log from ", named.name])?;
                let is_numbered = name.len() < named.name.len();
                let log = git.logged_name(name)?.map(|full| git.log_of(&full)).transpose()?.unwrap_or_default();
                for (number, entry) in
                    log.into_iter().rev().enumerate().skip(first).rev().filter(|entry| entry.1.new != NULL)
                {
                    selection
                        .listed
                        .push((step(entry.new)?, Some(Logged { name: name.to_vec(), number, is_numbered, entry })));
                }
            }
        } else if (!walks && !given.has("--max-count") || given.has("--no-walk")) && plan.bottoms.is_empty() {
            let mut seen = HashSet::default();
            let mut steps =
                plan.tips.iter().filter(|id| seen.insert(**id)).map(|id| step(*id)).collect::<Result<Vec<_>>>()?;
            if given.value_or("--no-walk", "sorted") == Some(b"sorted") {
                steps.sort_by_key(|step| std::cmp::Reverse(step.commit.committer.when.seconds));
            }
            selection.listed = steps.into_iter().rev().map(|step| (step, None)).collect();
        } else {
            if given.has("--cherry-pick") {
                let right = Vec::from_iter(plan.tips.iter().copied().filter(|tip| !plan.left.contains(tip)));
                let sides =
                    [git.commits_between(&plan.left, &plan.bottoms)?, git.commits_between(&right, &plan.bottoms)?];
                selection.dropped = &git.equivalents(&sides[0], &sides[1])? | &git.equivalents(&sides[1], &sides[0])?;
            }
            selection.walk = Some(Walk::new(git, plan)?);
        }
        if given.count("--reverse") % 2 == 1 {
            let count = selection.left;
            let all = std::iter::from_fn(|| selection.next().transpose()).take(count).collect::<Result<_>>()?;
            (selection.walk, selection.listed) = (None, all);
        }
        Ok(selection)
    }

    fn accepts(&self, commit: &Commit) -> Result<bool> {
        if !self.parents.contains(&commit.parents.len())
            || !self.dates.contains(&commit.committer.when.seconds)
            || self.dropped.contains(&commit.id)
        {
            return Ok(false);
        }
        for (field, patterns) in self.patterns.iter().enumerate().filter(|field| !field.1.is_empty()) {
            let text = [&commit.author, &commit.committer]
                .get(field)
                .map_or_else(|| commit.message.clone(), |person| self.git.mapped(person).address());
            let found = patterns
                .iter()
                .map(|pattern| pattern.is_match(&text, &self.git.fuel()))
                .collect::<Result<Vec<_>, _>>()?;
            let matches = if self.needs_all && field == 2 { !found.contains(&false) } else { found.contains(&true) };
            if matches == (self.is_inverted && field == 2) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether a commit will be among them, but for the count.
    pub fn holds(&self, id: Id) -> Result<bool> {
        Ok(self.walk.as_ref().is_some_and(|walk| walk.shows(id)) && self.accepts(&*self.git.store.commit(id)?)?)
    }

    pub fn next(&mut self) -> Result<Option<(Step, Option<Logged>)>> {
        while self.left > 0 {
            let next = match &mut self.walk {
                Some(walk) => walk.next()?.map(|step| (step, None)),
                None => self.listed.pop(),
            };
            match next {
                Some((step, _))
                    if !self.accepts(&step.commit)? || self.side.is_some_and(|side| side != step.is_left) => {}
                Some(_) if self.skipped > 0 => self.skipped -= 1,
                next => return Ok(next),
            }
        }
        Ok(None)
    }

    pub fn steps(mut self) -> Result<Vec<Step>> {
        let count = self.left;
        std::iter::from_fn(|| self.next().transpose()).take(count).map(|next| next.map(|next| next.0)).collect()
    }
}
