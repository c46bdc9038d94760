//! The named formats of a commit, and its decorations.

use std::cell::OnceCell;

use super::Step;
use super::selection::Logged;
use crate::identity::Person;
use crate::prelude::*;
use crate::references::short;

pub const DECLARED: &str = "--format|--pretty? --oneline --abbrev-commit --date= --relative-date --decorate? --use-mailmap|--mailmap --no-notes --no-show-signature";

#[derive(Clone, PartialEq)]
pub enum Format {
    OneLine,
    Short,
    Medium,
    Full,
    Fuller,
    Raw,
    /// With whether a newline ends each commit, instead of standing between them.
    Custom(Vec<u8>, bool),
}

pub struct Pretty<'a> {
    pub git: &'a Git<'a>,
    pub format: Format,
    pub date: Option<Vec<u8>>,
    pub abbreviation: usize,
    /// Whether the command line gave the style of dates, which `log.date` does not count as.
    dates_selectors: bool,
    abbreviates: bool,
    decorates: bool,
    has_full_names: bool,
    shows_parents: bool,
    pub shows_sides: bool,
    maps: bool,
    names: OnceCell<HashMap<Id, Vec<Vec<u8>>>>,
}

fn named_format(git: &Git, name: &[u8]) -> Result<Format> {
    Ok(match name {
        b"oneline" => Format::OneLine,
        b"short" => Format::Short,
        b"medium" => Format::Medium,
        b"full" => Format::Full,
        b"fuller" => Format::Fuller,
        b"raw" => Format::Raw,
        b"reference" => Format::Custom(cat!["%h (%s, %as)"], true),
        b"email" | b"mboxrd" => return Err(unsupported!["the format ", name, " outside format-patch"]),
        _ => {
            match (name.strip_prefix(b"format:"), name.strip_prefix(b"tformat:"), git.config.get(cat!["pretty.", name]))
            {
                (Some(format), ..) => Format::Custom(format.to_vec(), false),
                (_, Some(format), _) => Format::Custom(format.to_vec(), true),
                _ if name.is_empty() || name.contains(&b'%') => Format::Custom(name.to_vec(), true),
                (.., Some(alias)) if git.config.get(cat!["pretty.", alias]).is_none() => named_format(git, alias)?,
                _ => return Err(fatal!["invalid --pretty format: ", name]),
            }
        }
    })
}

fn without_tabs(line: &[u8]) -> Vec<u8> {
    let mut parts = line.split(|byte| *byte == b'\t');
    let last = parts.next_back().unwrap_or_default();
    cat![Vec::from_iter(parts.flat_map(|part| cat![part, " ".repeat(8 - crate::pieces::width(part) % 8)])), last]
}

impl<'a> Pretty<'a> {
    pub fn read(git: &'a Git<'a>, given: &Arguments, default: Option<&[u8]>) -> Result<Pretty<'a>> {
        let name = match given.last_of("--pretty --oneline") {
            Some("--oneline") => Some(&b"oneline"[..]),
            Some(key) => given.value_or(key, "medium"),
            None => default.or(git.config.get("format.pretty")),
        };
        let configured = git.config.get("log.decorate").filter(|_| !given.has("--pretty"));
        let decoration = given.switch("--decorate").map_or(configured, |_| given.value_or("--decorate", "short"));
        if let Some(style) = given.value("--decorate").filter(|style| {
            !matches!(*style, b"short" | b"full" | b"auto") && crate::config::boolean(Some(style)).is_none()
        }) {
            return Err(fatal!["invalid --decorate option: ", style]);
        }
        let date = given
            .value("--date")
            .or(given.has("--relative-date").then_some(b"relative"))
            .or(git.config.get("log.date"));
        date.map(|style| git.date(Default::default(), style)).transpose()?;
        let abbreviates = given
            .switch("--abbrev-commit")
            .unwrap_or(given.has("--oneline") || default.is_some() || git.config.is_on("log.abbrevcommit"));
        Ok(Pretty {
            git,
            format: named_format(git, name.unwrap_or(b"medium"))?,
            date: date.map(<[u8]>::to_vec),
            abbreviation: if given.switch("--abbrev") == Some(false) {
                40
            } else {
                given.number("--abbrev")?.map_or_else(|| git.abbreviation(), Ok)?
            },
            dates_selectors: given.has_any("--date --relative-date"),
            abbreviates,
            decorates: decoration.is_some_and(|style| !matches!(style, b"no" | b"false" | b"auto")),
            has_full_names: decoration == Some(b"full"),
            shows_parents: given.has("--parents"),
            shows_sides: given.has("--left-right"),
            maps: given.switch("--mailmap").or(git.config.switch("log.mailmap")) != Some(false),
            names: OnceCell::new(),
        })
    }

    pub fn ends_each(&self) -> bool {
        matches!(self.format, Format::OneLine | Format::Custom(_, true))
    }

    pub fn is_empty(&self) -> bool {
        matches!(&self.format, Format::Custom(format, _) if format.is_empty())
    }

    pub fn short(&self, id: Id) -> Result<String> {
        self.git.store.abbreviate(id, self.abbreviation)
    }

    pub fn name(&self, id: Id) -> Result<String> {
        if self.abbreviates { self.short(id) } else { Ok(id.to_string()) }
    }

    pub fn date(&self, person: &Person) -> Result<Vec<u8>> {
        self.git.date(person.when, self.date.as_deref().unwrap_or_default())
    }

    fn all_names(&self) -> Result<HashMap<Id, Vec<Vec<u8>>>> {
        let (git, mut names) = (self.git, HashMap::<Id, Vec<Vec<u8>>>::default());
        let shown = |name: &[u8]| {
            cat![when(name.starts_with(b"refs/tags/"), "tag: "), if self.has_full_names { name } else { short(name) }]
        };
        git.store.shallow().iter().for_each(|id| names.entry(*id).or_default().push(cat!["grafted"]));
        let (branch, head) = git.follow(b"HEAD")?;
        head.into_iter().for_each(|id| {
            names.entry(id).or_default().push(cat!["HEAD", (branch != b"HEAD").then(|| cat![" -> ", shown(&branch)])])
        });
        for (name, id) in git
            .references("refs/")?
            .into_iter()
            .rev()
            .filter(|(name, _)| *name != branch && (short(name) != name || name == b"refs/stash"))
        {
            let id = if name.starts_with(b"refs/tags/") { git.store.peel(id)?.0 } else { id };
            names.entry(id).or_default().push(shown(&name));
        }
        Ok(names)
    }

    /// The references at a commit.
    pub fn decorations(&self, id: Id, [open, close]: [&str; 2]) -> Result<Option<Vec<u8>>> {
        if self.names.get().is_none() {
            _ = self.names.set(self.all_names()?);
        }
        Ok(self.names.get().and_then(|names| names.get(&id)).map(|names| cat![open, bstr::join(", ", names), close]))
    }

    pub fn selector(&self, logged: &Logged, is_short: bool) -> Result<Vec<u8>> {
        let full = self.git.logged_name(&logged.name)?.filter(|_| is_short || logged.name == b"stash");
        let name = full.map_or(Ok(logged.name.clone()), |full| {
            if is_short { self.git.shorten(&full) } else { Ok(logged.name.clone()) }
        })?;
        Ok(cat![
            name,
            "@{",
            if self.dates_selectors && !logged.is_numbered {
                self.date(&logged.entry.person)?
            } else {
                cat![logged.number]
            },
            "}"
        ])
    }

    /// What names a commit, before its message. `from` is the parent that a diff is against.
    pub fn heading(&self, step: &Step, from: Option<Id>, shows_side: bool) -> Result<Vec<u8>> {
        let side = when(self.shows_sides && shows_side, if step.is_left { "< " } else { "> " });
        let mut line = cat![when(self.format != Format::OneLine, "commit "), side, self.name(step.commit.id)?];
        for parent in step.parents.iter().filter(|_| self.shows_parents) {
            line.extend(cat![" ", self.name(*parent)?]);
        }
        let names = if self.decorates { self.decorations(step.commit.id, [" (", ")"])? } else { None };
        Ok(cat![line, from.map(|id| self.name(id)).transpose()?.map(|name| cat![" (from ", name, ")"]), names])
    }

    pub fn person(&self, role: &str, person: &Person) -> Result<Vec<u8>> {
        let address = if self.maps { self.git.mapped(person).address() } else { person.address() };
        Ok(match self.format {
            Format::Fuller => cat![role, ":     ", address, "\n", role, "Date: ", self.date(person)?, "\n"],
            Format::Medium => cat![role, ": ", address, "\nDate:   ", self.date(person)?, "\n"],
            _ => cat![role, ": ", address, "\n"],
        })
    }

    /// All that follows the heading.
    pub fn body(&self, step: &Step, logged: Option<&Logged>) -> Result<Vec<u8>> {
        let commit = &step.commit;
        let mut text = match (&self.format, logged) {
            (Format::Custom(format, _), _) => return self.expand(format, step, logged),
            (Format::OneLine, Some(logged)) => {
                return Ok(cat![self.selector(logged, false)?, ": ", logged.entry.message]);
            }
            (Format::OneLine, None) => return Ok(commit.subject()),
            (_, Some(logged)) => cat![
                "Reflog: ",
                self.selector(logged, false)?,
                " (",
                logged.entry.person.address(),
                ")\nReflog message: ",
                logged.entry.message,
                "\n"
            ],
            (_, None) => Vec::new(),
        };
        if self.format == Format::Raw {
            let data = self.git.store.read(commit.id)?.data;
            text.extend(cat![data.split_str("\n\n").next().unwrap_or_default(), "\n"]);
        } else {
            let parents = step
                .parents
                .iter()
                .filter(|_| step.parents.len() > 1)
                .map(|id| self.short(*id))
                .collect::<Result<Vec<_>>>()?;
            text.extend(cat![
                (!parents.is_empty()).then(|| cat!["Merge: ", parents.join(" "), "\n"]),
                self.person("Author", &commit.author)?
            ]);
            if matches!(self.format, Format::Full | Format::Fuller) {
                text.extend(self.person("Commit", &commit.committer)?);
            }
        }
        text.push(b'\n');
        let lines = commit.message.lines().map(<[u8]>::trim_ascii_end).skip_while(|line| line.is_empty());
        for line in lines.take_while(|line| self.format != Format::Short || !line.is_empty()) {
            let keeps_tabs = matches!(self.format, Format::Short | Format::Raw) || !line.contains(&b'\t');
            text.extend(cat!["    ", if keeps_tabs { line.to_vec() } else { without_tabs(line) }, "\n"]);
        }
        Ok(cat![text.trim_ascii_end(), "\n"])
    }
}
