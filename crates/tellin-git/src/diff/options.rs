//! The options that every command with a diff shares.

use tellin_text::diff::git::{Algorithm, Method};
use tellin_text::diff::{Equality, Spacing};
use tellin_text::regex::{Regex, Syntax};

use super::{Change, Renaming, Widths};
use crate::config::Config;
use crate::prelude::*;

pub const DECLARED: &str = "-p|-u|--patch -s|--no-patch -U|--unified? --raw --stat? --stat-width= --stat-name-width= --stat-count=
    --numstat --shortstat --summary --name-only --name-status --patch-with-stat -z --check --binary --full-index --abbrev?
    -M|--find-renames? -C|--find-copies? --no-renames -l= --diff-filter= -S= -G= --pickaxe-regex --pickaxe-all -R --relative?
    -a|--text -w|--ignore-all-space -b|--ignore-space-change --ignore-space-at-eol --ignore-blank-lines --inter-hunk-context=
    -W|--function-context --word-diff? --word-diff-regex= --minimal --histogram --diff-algorithm= --indent-heuristic
    --no-prefix --default-prefix --src-prefix= --dst-prefix= --color? --no-ext-diff --no-textconv --exit-code";
const FORMATS: &str = "--patch --unified --raw --stat --numstat --shortstat --summary --name-only --name-status --patch-with-stat --check --binary --no-patch";

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Formats {
    pub raw: bool,
    pub names: bool,
    pub statuses: bool,
    pub numbers: bool,
    pub graph: bool,
    pub totals: bool,
    pub summary: bool,
    pub patch: bool,
    pub check: bool,
}

impl Formats {
    pub const NONE: Formats = Formats {
        raw: false,
        names: false,
        statuses: false,
        numbers: false,
        graph: false,
        totals: false,
        summary: false,
        patch: false,
        check: false,
    };
    pub const PATCH: Formats = Formats { patch: true, ..Formats::NONE };
    pub const OVERVIEW: Formats = Formats { graph: true, summary: true, ..Formats::NONE };
}

pub struct Words {
    pub is_porcelain: bool,
    pub pattern: Option<Regex>,
}

enum Pickaxe {
    /// `-S`
    Count(Regex),
    /// `-G`
    Lines(Regex),
}

pub struct Options {
    pub formats: Formats,
    pub renaming: Option<Renaming>,
    pub method: Method,
    pub context: usize,
    pub gap: usize,
    pub shows_functions: bool,
    pub ignores_blank_lines: bool,
    pub is_text: bool,
    pub shows_binary: bool,
    /// Whether some file may have a program that turns it into text, which we do not run.
    pub has_converters: bool,
    /// Whether `diff.external` names a program to print the patches, which we do not run.
    pub has_external_program: bool,
    pub abbreviation: Option<usize>,
    pub has_full_index: bool,
    pub prefixes: [Vec<u8>; 2],
    pub words: Option<Words>,
    pub widths: Widths,
    pub ends_with_nul: bool,
    /// Which prefixes `diff.mnemonicPrefix` leaves to [`Options::name_sides`].
    is_mnemonic: [bool; 2],
    order_file: Option<Vec<u8>>,
    is_reversed: bool,
    relative: Vec<u8>,
    filter: Option<Vec<u8>>,
    pickaxe: Option<Pickaxe>,
    keeps_all_picked: bool,
}

/// `50`, `5` and `50%` all mean a half.
fn similarity(text: &[u8]) -> Option<u32> {
    let fraction = match text.strip_suffix(b"%") {
        Some(percent) => number::<f64>(percent)? / 100.0,
        None => number(&if text.contains(&b'.') { text.to_vec() } else { cat!["0.", text] })?,
    };
    Some((fraction.min(1.0) * f64::from(Renaming::WHOLE)).round() as u32)
}

pub fn algorithm(name: &[u8]) -> Result<Algorithm> {
    match name {
        b"myers" | b"default" => Ok(Algorithm::Myers),
        b"minimal" => Ok(Algorithm::Minimal),
        b"histogram" => Ok(Algorithm::Histogram),
        b"patience" => Err(unsupported!["the patience diff algorithm"]),
        _ => Err(usage("option diff-algorithm accepts \"myers\", \"minimal\", \"patience\" and \"histogram\"")),
    }
}

pub fn equality(all: bool, amount: bool, at_end: bool) -> Equality {
    let spacing = if all {
        Spacing::Ignored
    } else if amount {
        Spacing::Presence
    } else {
        Spacing::Exact
    };
    Equality { ignore_case: false, ignore_trailing_space: all || amount || at_end, spacing }
}

impl Options {
    /// As the configuration has them.
    pub fn usual(git: &Git, formats: Formats) -> Result<Options> {
        Options::read(git, &Arguments::default(), formats)
    }

    /// `default` is for when no format is asked for.
    pub fn read(git: &Git, given: &Arguments, default: Formats) -> Result<Options> {
        Options::configured(git, &git.config, given, default)
    }

    /// For other programs to read, and so without the settings that say how the user likes to see a diff.
    pub fn plain(git: &Git, given: &Arguments, default: Formats) -> Result<Options> {
        Options::configured(git, &Config::default(), given, default)
    }

    fn configured(git: &Git, config: &Config, given: &Arguments, default: Formats) -> Result<Options> {
        given.at_most_one("--name-only --name-status --check")?;
        given.refuse_colour()?;
        let last_silence = given.found.iter().rposition(|found| found.key == "--no-patch").unwrap_or(0);
        let has = |keys: &str| {
            given.found[last_silence..]
                .iter()
                .any(|found| keys.split(' ').any(|key| key == found.key) && given.has(found.key))
        };
        let mut formats = Formats {
            raw: has("--raw"),
            numbers: has("--numstat"),
            graph: has("--stat --patch-with-stat"),
            totals: has("--shortstat"),
            summary: has("--summary"),
            patch: has("--patch --unified --patch-with-stat --binary"),
            ..Formats::NONE
        };
        match given.last_of("--name-only --name-status --check").filter(|key| has(key)) {
            Some(key) => {
                formats = Formats {
                    names: key == "--name-only",
                    statuses: key == "--name-status",
                    check: key == "--check",
                    ..Formats::NONE
                }
            }
            None if !given.has_any(FORMATS) => formats = default,
            None => {}
        }
        let copies = matches!(config.get("diff.renames"), Some(b"copy" | b"copies"));
        let mut renaming = Some(Renaming { finds_copies: copies, ..Renaming::USUAL })
            .filter(|_| config.switch("diff.renames") != Some(false));
        if let Some(key) = given.last_of("--find-renames --find-copies --no-renames") {
            let least = given
                .value(key)
                .map(|text| similarity(text).ok_or_else(|| usage("invalid argument to find-renames")))
                .transpose()?;
            renaming = (key != "--no-renames").then(|| Renaming {
                least: least.unwrap_or(Renaming::USUAL.least),
                finds_copies: key == "--find-copies",
                ..Renaming::USUAL
            });
        }
        let limit = given.number("-l")?.or(config.get("diff.renamelimit").and_then(number));
        renaming = renaming.map(|renaming| Renaming { limit: limit.unwrap_or(renaming.limit), ..renaming });
        let name = match given.last_of("--minimal --histogram --diff-algorithm") {
            Some(key) => given.value(key).unwrap_or(&key.as_bytes()[2..]),
            None => config.get("diff.algorithm").unwrap_or(b"myers"),
        };
        let equality = equality(
            given.has("--ignore-all-space"),
            given.has("--ignore-space-change"),
            given.has("--ignore-space-at-eol"),
        );
        let is_bare = given
            .last_of("--no-prefix --default-prefix")
            .map_or(config.is_on("diff.noprefix"), |key| key == "--no-prefix");
        let pattern =
            given.value("--word-diff-regex").map(|pattern| git.regex(pattern, Syntax::Extended, false)).transpose()?;
        let words = match given.value_or("--word-diff", "plain").or(pattern.as_ref().map(|_| &b"plain"[..])) {
            None | Some(b"none") => None,
            Some(mode @ (b"plain" | b"porcelain")) => Some(Words { is_porcelain: mode != b"plain", pattern }),
            Some(b"color") => return Err(unsupported!["coloured output"]),
            Some(mode) => return Err(Error::Usage(cat!["bad --word-diff argument: ", mode])),
        };
        let folds = given.has("--regexp-ignore-case");
        let pickaxe = match (given.value("-S"), given.value("-G")) {
            (Some(_), Some(_)) => {
                return Err(fatal!["options '-G', '-S', and '--find-object' cannot be used together"]);
            }
            (Some(text), _) => Some(Pickaxe::Count(git.regex(
                text,
                if given.has("--pickaxe-regex") { Syntax::Extended } else { Syntax::Fixed },
                folds,
            )?)),
            (_, pattern) => {
                pattern.map(|pattern| git.regex(pattern, Syntax::Extended, folds).map(Pickaxe::Lines)).transpose()?
            }
        };
        let filter = given.has("--diff-filter").then(|| given.values("--diff-filter").concat());
        if filter.iter().flatten().any(|letter| !b"ACDMRTUXB".contains(&letter.to_ascii_uppercase())) {
            return Err(usage("unknown change class in --diff-filter"));
        }
        let is_mnemonic = config.is_on("diff.mnemonicprefix") && !is_bare && !given.has("--default-prefix");
        let mut prefixes = [("--src-prefix", "diff.srcprefix", "a/"), ("--dst-prefix", "diff.dstprefix", "b/")].map(
            |(key, setting, usual)| {
                let usual = config
                    .get(setting)
                    .filter(|_| !is_mnemonic && !given.has("--default-prefix"))
                    .unwrap_or(usual.as_bytes());
                given.value(key).unwrap_or(if is_bare { b"" } else { usual }).to_vec()
            },
        );
        prefixes.rotate_left(given.has("-R").into());
        let relative = given.switch("--relative").unwrap_or(config.is_on("diff.relative"));
        Ok(Options {
            formats,
            renaming,
            method: Method {
                algorithm: algorithm(name)?,
                equality,
                follows_indentation: given.switch("--indent-heuristic") != Some(false),
            },
            context: given
                .number("--unified")?
                .or(config.get("diff.context").and_then(number))
                .unwrap_or(3usize)
                .min(1 << 30),
            gap: given
                .number("--inter-hunk-context")?
                .or(config.get("diff.interhunkcontext").and_then(number))
                .unwrap_or(0usize)
                .min(1 << 30),
            shows_functions: given.has("--function-context"),
            ignores_blank_lines: given.has("--ignore-blank-lines"),
            is_text: given.has("--text"),
            shows_binary: given.has("--binary"),
            has_converters: !given.has("--no-textconv")
                && config.settings.iter().any(|setting| setting.key.ends_with(b".textconv")),
            abbreviation: if given.switch("--abbrev") == Some(false) { Some(40) } else { given.number("--abbrev")? },
            has_full_index: given.has("--full-index"),
            prefixes,
            is_mnemonic: ["--src-prefix", "--dst-prefix"].map(|key| is_mnemonic && !given.has(key)),
            order_file: config.get("diff.orderfile").map(|path| config.expand(path)),
            has_external_program: false,
            words,
            widths: Widths::read(git, given)?,
            ends_with_nul: given.has("-z"),
            is_reversed: given.has("-R"),
            relative: given.value("--relative").unwrap_or(if relative { &git.prefix } else { b"" }).to_vec(),
            filter,
            pickaxe,
            keeps_all_picked: given.has("--pickaxe-all"),
        })
    }

    /// Says what is compared, for `diff.mnemonicPrefix`: `c` is a commit, `i` the index, `w` the work tree, `o` an object.
    pub fn name_sides(&mut self, letters: [char; 2]) {
        for side in (0..2).filter(|side| self.is_mnemonic[*side]) {
            self.prefixes[side ^ usize::from(self.is_reversed)] = cat![letters[side], "/"];
        }
    }

    /// Sorts by the first pattern of `diff.orderFile` that matches the path or one of its directories.
    pub fn order<T>(&self, git: &Git, items: &mut [T], path_of: fn(&T) -> &[u8]) -> Result {
        let Some(file) = self.order_file.as_ref().filter(|_| !items.is_empty()) else { return Ok(()) };
        let text = match git.process.read_file(file) {
            Err(errno) if errno != Errno::Stopped => {
                return Err(fatal!["failed to read orderfile '", file, "': ", errno]);
            }
            text => text?,
        };
        items.sort_by_cached_key(|item| {
            let path = path_of(item);
            let patterns = text.split_str("\n").take_while(|_| git.tick(1).is_ok());
            let mut patterns = patterns.filter(|line| !matches!(line, [] | [b'#', ..]));
            patterns
                .position(|pattern| ancestors(path).chain([path]).any(|part| glob(pattern, part, false, false)))
                .unwrap_or(usize::MAX)
        });
        git.tick(1)
    }

    /// Whether a commit with no change left is passed over.
    pub fn selects(&self) -> bool {
        self.pickaxe.is_some() || self.filter.is_some()
    }

    fn is_picked(&self, git: &Git, change: &Change) -> Result<bool> {
        let contents = [git.content(change.old)?, git.content(change.new)?];
        let fuel = git.fuel();
        match &self.pickaxe {
            Some(Pickaxe::Count(regex)) => {
                let mut counts = [0, 0];
                for (text, count) in contents.iter().zip(&mut counts) {
                    let mut from = 0;
                    while let Some(found) = regex.find_at(text, from, &fuel)? {
                        (from, *count) = (found.end.max(found.start + 1), *count + 1);
                    }
                }
                Ok(counts[0] != counts[1])
            }
            Some(Pickaxe::Lines(regex)) if self.is_text || !git.is_binary_change(change, &contents)? => {
                let comparison = super::Comparison::new(git, [&contents[0], &contents[1]], self.method)?;
                let mut spans = comparison
                    .changes
                    .iter()
                    .flat_map(|change| [0, 1].map(|side| comparison.texts[side].span(change.lines[side].clone())));
                Ok(spans
                    .by_ref()
                    .flat_map(|span| span.split_str("\n").take(span.lines().count()))
                    .try_fold(false, |found, line| if found { Ok(true) } else { regex.is_match(line, &fuel) })?)
            }
            _ => Ok(false),
        }
    }

    /// Finds renames, and keeps the changes that the options ask for.
    pub fn refine(&self, git: &Git, mut changes: Vec<Change>) -> Result<Vec<Change>> {
        changes.retain(|change| change.path.starts_with(&self.relative));
        for change in changes.iter_mut().filter(|change| self.is_reversed && change.status != b'U') {
            let source = change.source.as_ref().map(|source| (change.path.clone(), source.1));
            let status = if change.status == b'R' { b'R' } else { Change::new(b"", change.new, change.old).status };
            *change = Change { status, source, ..Change::new(change.old_path(), change.new, change.old) };
        }
        changes = self.renaming.iter().try_fold(changes, |changes, renaming| renaming.apply(git, changes))?;
        if self.pickaxe.is_some() {
            let picked = changes.iter().map(|change| self.is_picked(git, change)).collect::<Result<Vec<_>>>()?;
            let (keeps_all, mut picked) = (self.keeps_all_picked && picked.contains(&true), picked.into_iter());
            changes.retain(|_| picked.next() == Some(true) || keeps_all);
        }
        if let Some(letters) = &self.filter {
            let is_wanted = |status: u8| letters.contains(&status) || !letters.iter().any(u8::is_ascii_uppercase);
            changes.retain(|change| is_wanted(change.status) && !letters.contains(&change.status.to_ascii_lowercase()));
        }
        self.order(git, &mut changes, |change| &change.path)?;
        Ok(changes)
    }

    /// A path as the output names it.
    pub fn shown<'a>(&self, path: &'a [u8]) -> &'a [u8] {
        path.strip_prefix(&self.relative[..])
            .filter(|_| !self.relative.is_empty())
            .map_or(path, |rest| rest.strip_prefix(b"/").unwrap_or(rest))
    }
}
