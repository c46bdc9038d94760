//! `.gitignore` and `.gitattributes`.

use std::cell::RefCell;

use gix_attributes::StateRef;
use gix_attributes::parse::Kind as Subject;
use gix_glob::pattern::Case;
use gix_glob::wildmatch::Mode;

use crate::prelude::*;

/// The lists that apply in each directory, from the weakest.
type ListsByDirectory = HashMap<Vec<u8>, Rc<[Rc<List>]>>;

#[derive(Clone, PartialEq)]
pub enum Attribute {
    Unspecified,
    Set,
    Unset,
    Value(Vec<u8>),
}

pub struct Rule {
    pattern: gix_glob::Pattern,
    pub line: usize,
    pub text: Vec<u8>,
    attributes: Vec<(String, Attribute)>,
}

/// The rules of one file.
pub struct List {
    pub source: Vec<u8>,
    /// How much of a path is the directory that they are relative to.
    base: usize,
    pub rules: Vec<Rule>,
    _charge: Charge,
}

#[derive(Clone, Copy)]
enum Sort {
    Ignore,
    Attributes,
}

/// One table for each sort of list.
#[derive(Default)]
pub struct Cache([RefCell<ListsByDirectory>; 2]);

impl Rule {
    pub fn ignores(&self) -> bool {
        !self.pattern.is_negative()
    }
}

fn attribute_rules(text: &[u8]) -> Vec<Rule> {
    let unset = |name: &str| (name.to_owned(), Attribute::Unset);
    let mut macros = HashMap::from_iter([("binary".to_owned(), Vec::from(["diff", "merge", "text"].map(unset)))]);
    let mut rules = Vec::new();
    for (subject, assignments, line) in gix_attributes::parse(text).flatten() {
        let mut attributes = Vec::new();
        for assignment in assignments.flatten() {
            let (name, state) = (assignment.name.as_str(), assignment.state);
            attributes.extend(macros.get(name).into_iter().flatten().filter(|_| state.is_set()).take(64).cloned());
            let state = match state {
                StateRef::Set => Attribute::Set,
                StateRef::Unset => Attribute::Unset,
                StateRef::Unspecified => Attribute::Unspecified,
                StateRef::Value(value) => Attribute::Value(value.as_bstr().to_vec()),
            };
            attributes.push((name.to_owned(), state));
        }
        match subject {
            Subject::Pattern(pattern) => rules.push(Rule { pattern, line, text: Vec::new(), attributes }),
            Subject::Macro(name) => drop(macros.insert(name.as_str().to_owned(), attributes)),
        }
    }
    rules
}

impl List {
    fn new(sort: Sort, source: &[u8], base: usize, text: &[u8]) -> Result<List> {
        let _charge = Charge::new(3 * text.len() + 200 * text.lines().count())?;
        let lines = Vec::from_iter(text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text).lines());
        let rule = |(pattern, line, _): (_, usize, _)| Rule {
            pattern,
            line,
            text: lines.get(line - 1).map_or(Vec::new(), |text| text.trim_ascii_end().to_vec()),
            attributes: Vec::new(),
        };
        let rules = match sort {
            Sort::Ignore => gix_ignore::parse(text, false).map(rule).collect(),
            Sort::Attributes => attribute_rules(text),
        };
        Ok(List { source: source.to_vec(), base, rules, _charge })
    }

    /// Patterns from a command line.
    pub fn of_patterns(patterns: &[&[u8]]) -> Result<List> {
        List::new(Sort::Ignore, b"", 0, &bstr::join("\n", patterns))
    }

    /// From the strongest.
    pub fn matching(&self, path: &[u8], is_directory: bool, case: Case) -> impl Iterator<Item = &Rule> {
        let path = &path[self.base..];
        let name = path.rfind_byte(b'/').map(|slash| slash + 1);
        let matches = move |rule: &&Rule| {
            rule.pattern.matches_repo_relative_path(
                path.as_bstr(),
                name,
                Some(is_directory),
                case,
                Mode::NO_MATCH_SLASH_LITERAL,
            )
        };
        self.rules.iter().rev().filter(matches)
    }
}

impl Git<'_> {
    fn read_list(&self, sort: Sort, path: &[u8], base: usize) -> Result<Option<Rc<List>>> {
        let text = match self.process.read_file(path) {
            Err(Errno::Stopped) => return Err(Error::Stopped),
            Err(_) => return Ok(None),
            Ok(text) => text,
        };
        let source = self.top.as_ref().and_then(|top| path.strip_prefix(&cat![top, "/"][..])).unwrap_or(path);
        Ok(Some(Rc::new(List::new(sort, source, base, &text)?)))
    }

    /// `directory` is empty, or ends in a slash.
    fn lists(&self, sort: Sort, directory: &[u8]) -> Result<Rc<[Rc<List>]>> {
        let cache = &self.worktree.rules.0[sort as usize];
        if let Some(lists) = cache.borrow().get(directory) {
            return Ok(lists.clone());
        }
        self.process.check_stack()?;
        let (name, key, info) = match sort {
            Sort::Ignore => ("ignore", "core.excludesfile", "info/exclude"),
            Sort::Attributes => ("attributes", "core.attributesfile", "info/attributes"),
        };
        let mut lists = match directory.strip_suffix(b"/") {
            Some(own) => self.lists(sort, &own[..own.len() - base_name(own).len()])?.to_vec(),
            None => {
                let global = self.config.get(key).map_or_else(|| self.user_file(name), |path| self.config.expand(path));
                [global, self.path(info)]
                    .iter()
                    .filter_map(|path| self.read_list(sort, path, 0).transpose())
                    .collect::<Result<_>>()?
            }
        };
        if self.top.is_some()
            && let Some(own) = self.read_list(sort, &cat![directory, ".git", name], directory.len())?
        {
            // The repository's own attributes outrank all others.
            let outranking = lists.last().is_some_and(|last| last.source.ends_with(b"info/attributes"));
            lists.insert(lists.len() - usize::from(outranking), own);
        }
        Ok(cache.borrow_mut().entry(directory.to_vec()).or_insert(lists.into()).clone())
    }

    pub fn forget_rules(&self) {
        self.worktree.rules.0.iter().for_each(|cache| drop(cache.take()));
    }

    pub fn pattern_case(&self) -> Case {
        if self.config.is_on("core.ignorecase") { Case::Fold } else { Case::Sensitive }
    }

    /// Shows `look` the rule that decides whether this very path is ignored, whatever its directories are.
    pub fn ignore_rule<T>(
        &self,
        path: &[u8],
        is_directory: bool,
        look: impl FnOnce(&List, &Rule) -> T,
    ) -> Result<Option<T>> {
        let (lists, case) =
            (self.lists(Sort::Ignore, &path[..path.len() - base_name(path).len()])?, self.pattern_case());
        self.tick(lists.iter().map(|list| list.rules.len()).sum())?;
        let found = lists.iter().rev().find_map(|list| Some((list, list.matching(path, is_directory, case).next()?)));
        Ok(found.map(|(list, rule)| look(list, rule)))
    }

    /// The path, or the outermost of its directories, that a rule ignores.
    pub fn ignored_part<'a>(&self, path: &'a [u8], is_directory: bool) -> Result<Option<&'a [u8]>> {
        for (part, is_directory) in ancestors(path).map(|above| (above, true)).chain([(path, is_directory)]) {
            if self.ignore_rule(part, is_directory, |_, rule| rule.ignores())? == Some(true) {
                return Ok(Some(part));
            }
        }
        Ok(None)
    }

    pub fn attributes<const COUNT: usize>(&self, path: &[u8], names: [&str; COUNT]) -> Result<[Attribute; COUNT]> {
        let lists = self.lists(Sort::Attributes, &path[..path.len() - base_name(path).len()])?;
        self.tick(lists.iter().map(|list| list.rules.len()).sum())?;
        let rules = Vec::from_iter(lists.iter().rev().flat_map(|list| list.matching(path, false, Case::Sensitive)));
        let state = |name| rules.iter().find_map(|rule| rule.attributes.iter().rfind(|own| own.0 == name));
        Ok(names.map(|name| state(name).map_or(Attribute::Unspecified, |own| own.1.clone())))
    }
}
