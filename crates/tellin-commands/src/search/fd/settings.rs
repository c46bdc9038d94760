//! fd's options.

use super::execute::Template;
use crate::frame::*;
use crate::search::arguments::count;
use crate::search::visible::{Rules, configuration_path};
use bstr::ByteSlice;
use std::ops::RangeInclusive;
use tellin_kernel::{FileKind, Timestamp};
use tellin_text::{leading_digits, time};

pub const DECLARATION: Declaration =
    Declaration::new("fd", "Print the entries under each PATH whose names match PATTERN.")
        .usage(&["[OPTION]... [PATTERN [PATH]...]"])
        .options(&[
            option("-H, --hidden", "show hidden entries too"),
            option("--no-hidden", "undo -H"),
            option("-I, --no-ignore", "read no .gitignore, .ignore or .fdignore"),
            option("--ignore", "undo -I"),
            option("--no-ignore-vcs", "read none of git's ignore files"),
            option("--no-ignore-parent", "read no ignore files above a PATH"),
            option("--no-require-git", "read .gitignore outside repositories too"),
            option("-u, --unrestricted", "the same as -H -I"),
            option("--ignore-file=FILE", "also skip what FILE names"),
            option("-E, --exclude=GLOB", "skip what matches GLOB"),
            option("-s, --case-sensitive", "tell upper case from lower, even if PATTERN has no capital"),
            option("-i, --ignore-case", "take upper and lower case as the same"),
            option("-g, --glob", "PATTERN is a glob"),
            option("--regex", "PATTERN is a regex (the default)"),
            option("-F, --fixed-strings, --literal", "PATTERN is plain text"),
            option("--and=PATTERN", "add a pattern that must match too"),
            option("-p, --full-path", "match the absolute path, not the name"),
            option("-L, --follow, --dereference", "follow symbolic links"),
            option("-d, --max-depth=NUM, --maxdepth=NUM", "go at most NUM levels below a PATH"),
            option("--min-depth=NUM", "show nothing fewer than NUM levels below a PATH"),
            option("--exact-depth=NUM", "show only what is NUM levels below a PATH"),
            option("--prune", "do not enter directories that match"),
            option("--one-file-system, --mount, --xdev", "stay on the filesystem of each PATH"),
            option("-t, --type=TYPE", "f file, d directory, l symlink, x executable, e empty, p pipe or s socket"),
            option("-e, --extension=EXTENSION", "show only names with one of these extensions"),
            option("-S, --size=[+-]SIZE", "show only files of at least, at most or just SIZE, such as 10k or 2Mi"),
            option(
                "--changed-within=WHEN, --newer=WHEN, --changed-after=WHEN",
                "modified since a date, or 2d or 3h ago",
            ),
            option("--change-newer-than=WHEN", "the same as --changed-within"),
            option("--changed-before=WHEN, --older=WHEN, --change-older-than=WHEN", "modified before then"),
            option("-o, --owner=USER:GROUP", "show only what they own; either may be left out, or follow a !"),
            option("-a, --absolute-path", "print absolute paths"),
            option("--strip-cwd-prefix", "put no ./ before paths under -0, -x and -X"),
            option("--path-separator=TEXT", "print TEXT in place of each slash"),
            option("-0, --print0", "end each path with NUL"),
            option("-l, --list-details", "list the results with ls -l"),
            option("-x, --exec=COMMAND...", "run COMMAND, up to a ; argument, for each result"),
            option("-X, --exec-batch=COMMAND...", "run COMMAND once for all results"),
            option("--batch-size=NUM", "give each run of -X at most NUM results"),
            option("--max-results=NUM", "stop after NUM results"),
            option("-1", "stop after one result"),
            option("-q, --quiet, --has-results", "print nothing, and give status 1 if there is no result"),
            option("--show-errors", "name the directories that cannot be read"),
            option("--base-directory=PATH", "work in PATH"),
            option("--search-path=PATH", "add a PATH"),
            option("-c, --color=WHEN", "never, or auto, which is the same; always is not supported"),
            option("-j, --threads=NUM", "use at most NUM threads; there is always one"),
            option("-h, --help", "show this help"),
            option("-V, --version", "show the version"),
            missing("--format=FORMAT"),
            missing("--hyperlink[=WHEN]"),
        ])
        .notes("In COMMAND, {} is the path, {/} its name, {//} its directory, and {.} and {/.} lack the extension.")
        .examples(&[example("mkdir d; touch d/a.rs d/b.md; fd -e rs", "d/a.rs\n")])
        .statuses(2, 1);

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Syntax {
    #[default]
    Regex,
    Glob,
    Fixed,
}

/// What an entry must be, besides matching the patterns.
#[derive(Default)]
pub struct Filters<'a> {
    pub min_depth: usize,
    pub kinds: Vec<FileKind>,
    pub executable: bool,
    pub empty: bool,
    pub extensions: Vec<&'a [u8]>,
    pub sizes: Vec<RangeInclusive<u64>>,
    pub times: Vec<RangeInclusive<Timestamp>>,
    /// For the user and the group: an id, and whether the owner must be it or must not.
    pub owners: [Option<(u32, bool)>; 2],
}

#[derive(Default)]
pub struct Settings<'a> {
    pub patterns: Vec<&'a [u8]>,
    pub roots: Vec<&'a [u8]>,
    pub excluded: Vec<(Vec<u8>, bool)>,
    pub syntax: Syntax,
    /// `None` is smart case.
    pub ignore_case: Option<bool>,
    pub full_path: bool,
    pub filters: Filters<'a>,
    pub prunes: bool,
    pub absolute: bool,
    pub strips_prefix: bool,
    pub separator: Option<&'a [u8]>,
    pub null: bool,
    pub templates: Vec<Template<'a>>,
    pub batch_size: usize,
    pub max_results: u64,
    pub quiet: bool,
    pub shows_errors: bool,
    ignore_files: Vec<&'a [u8]>,
}

fn invalid(option: Found) -> Error {
    Error::usage([b"invalid value '", option.value, b"' for '", option.key.as_bytes(), b"'"].concat())
}

fn size_range(text: &[u8]) -> Option<RangeInclusive<u64>> {
    let digits = text.strip_prefix(b"+").or(text.strip_prefix(b"-")).unwrap_or(text);
    let (count, length) = leading_digits(digits, 10, usize::MAX);
    let unit = digits[length..].to_ascii_lowercase();
    let power = |letter| b"kmgt".find_byte(letter).map(|index| index as u32 + 1);
    let size = count.saturating_mul(match unit[..] {
        _ if length == 0 => return None,
        [b'b'] => 1,
        [letter] | [letter, b'b'] => 1000u64.pow(power(letter)?),
        [letter, b'i'] | [letter, b'i', b'b'] => 1024u64.pow(power(letter)?),
        _ => return None,
    });
    Some(if text[0] == b'-' { 0 } else { size }..=if text[0] == b'+' { u64::MAX } else { size })
}

/// The seconds in a span like `2weeks` or `1h 30min`.
fn span(mut text: &[u8]) -> Option<i128> {
    let mut total = None;
    while !text.is_empty() {
        let (count, length) = leading_digits(text, 10, 15);
        text = text[length..].trim_ascii_start();
        let unit = text.split_off(..text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count())?;
        let seconds = match unit.strip_suffix(b"s").filter(|singular| singular.len() > 1).unwrap_or(unit) {
            _ if length == 0 => return None,
            b"s" | b"sec" | b"second" => 1,
            b"m" | b"min" | b"minute" => 60,
            b"h" | b"hr" | b"hour" => 3600,
            b"d" | b"day" => 86_400,
            b"w" | b"week" => 604_800,
            b"M" | b"month" => 2_630_016,
            b"y" | b"year" => 31_557_600,
            _ => return None,
        };
        (total, text) = (Some(total.unwrap_or(0) + i128::from(count) * seconds), text.trim_ascii_start());
    }
    total
}

fn moment(run: &Run, option: Found) -> Result<Timestamp> {
    let (text, now) = (option.value, run.process.now());
    let is_date = text.get(4) == Some(&b'-') || text.starts_with(b"@");
    let moment = if is_date {
        time::parse(text, now, &run.zone())
    } else {
        span(text).map(|it| now.saturating_sub(it.saturating_mul(SECOND)))
    };
    moment.ok_or_else(|| Error::message([b"'", text, b"' is not a valid date or duration. See 'fd --help'."].concat()))
}

impl<'a> Filters<'a> {
    fn apply(&mut self, run: &Run, option: Found<'a>) -> Result {
        match (option.key, option.value) {
            ("--min-depth", _) => self.min_depth = count(option)?,
            ("--type", b"f" | b"file") => self.kinds.push(FileKind::File),
            ("--type", b"d" | b"dir" | b"directory") => self.kinds.push(FileKind::Directory),
            ("--type", b"l" | b"symlink") => self.kinds.push(FileKind::Symlink),
            ("--type", b"p" | b"pipe") => self.kinds.push(FileKind::Fifo),
            ("--type", b"s" | b"socket") => self.kinds.push(FileKind::Socket),
            ("--type", b"b" | b"block-device") => self.kinds.push(FileKind::BlockDevice),
            ("--type", b"c" | b"char-device") => self.kinds.push(FileKind::CharacterDevice),
            ("--type", b"e" | b"empty") => self.empty = true,
            ("--type", b"x" | b"executable") => {
                self.executable = true;
                self.kinds.push(FileKind::File);
            }
            ("--type", _) => return Err(invalid(option)),
            ("--extension", value) => self.extensions.push(value.strip_prefix(b".").unwrap_or(value)),
            ("--size", value) => self.sizes.push(size_range(value).ok_or_else(|| invalid(option))?),
            ("--changed-within" | "--change-newer-than", _) => self.times.push(moment(run, option)?..=Timestamp::MAX),
            ("--changed-before", _) => self.times.push(Timestamp::MIN..=moment(run, option)?),
            ("--owner", value) => {
                for (index, word) in value.splitn_str(2, ":").enumerate().filter(|(_, word)| !word.is_empty()) {
                    let name = word.strip_prefix(b"!").unwrap_or(word);
                    let id = if index == 0 { run.process.user_id(name) } else { run.process.group_id(name) };
                    let id = id.or_else(|| name.to_str().ok()?.parse().ok()).ok_or_else(|| invalid(option))?;
                    self.owners[index] = Some((id, name == word));
                }
            }
            _ => return Err(option.into()),
        }
        Ok(())
    }
}

impl<'a> Settings<'a> {
    pub fn parse(run: &mut Run<'a>) -> Result<(Self, Rules)> {
        let (mut settings, mut rules, mut parser) = (Settings::default(), Rules::new(".fdignore"), run.parser());
        while let Some(option) = run.next_option(&mut parser)? {
            if let "--exec" | "--exec-batch" = option.key {
                let rest = std::iter::from_fn(|| parser.take().filter(|word| word != b";"));
                settings
                    .templates
                    .push(Template::new([option.value].into_iter().chain(rest), option.key == "--exec-batch")?);
            } else {
                settings.apply(run, &mut rules, option)?;
            }
        }
        let operands = parser.operands();
        settings.patterns.insert(0, operands.first().copied().unwrap_or_default());
        settings.roots.extend(operands.iter().skip(1));
        if rules.reads_dot {
            match rules.add_file(run.process, &configuration_path(run.process, "fd/ignore")) {
                Err(Error::System(Errno::ENOENT | Errno::ENOTDIR | Errno::EACCES)) => {}
                other => other?,
            }
        }
        for file in &settings.ignore_files {
            rules.add_file(run.process, file).context(|| file)?;
        }
        rules.load_global(run.process)?;
        Ok((settings, rules))
    }

    fn apply(&mut self, run: &Run, rules: &mut Rules, option: Found<'a>) -> Result {
        let value = option.value;
        match option.key {
            "--hidden" | "--no-hidden" => rules.shows_hidden = option.key == "--hidden",
            "--ignore" | "--no-ignore" => rules.read_ignore_files(option.key == "--ignore"),
            "--no-ignore-vcs" => rules.reads_git = false,
            "--no-ignore-parent" => rules.reads_parents = false,
            "--no-require-git" => rules.requires_git = false,
            "--unrestricted" => {
                rules.read_ignore_files(false);
                rules.shows_hidden = true;
            }
            "--follow" => rules.follows_links = true,
            "--max-depth" => rules.max_depth = count(option)?,
            "--exact-depth" => (self.filters.min_depth, rules.max_depth) = (count(option)?, count(option)?),
            "--one-file-system" => rules.one_device = true,
            "--ignore-file" => self.ignore_files.push(value),
            "--exclude" => self.excluded.push(([b"!", value].concat(), false)),
            "--case-sensitive" | "--ignore-case" => self.ignore_case = Some(option.key == "--ignore-case"),
            "--glob" => self.syntax = Syntax::Glob,
            "--regex" => self.syntax = Syntax::Regex,
            "--fixed-strings" => self.syntax = Syntax::Fixed,
            "--and" => self.patterns.push(value),
            "--full-path" => self.full_path = true,
            "--prune" => self.prunes = true,
            "--absolute-path" => self.absolute = true,
            "--strip-cwd-prefix" => self.strips_prefix = true,
            "--path-separator" => self.separator = Some(value),
            "--print0" => self.null = true,
            "--list-details" => {
                self.templates.push(Template::new([&b"ls"[..], b"-l", b"-h", b"-d"].into_iter(), true)?)
            }
            "--batch-size" => self.batch_size = count(option)?,
            "--max-results" => self.max_results = count(option)?,
            "-1" => self.max_results = 1,
            "--quiet" => self.quiet = true,
            "--show-errors" => self.shows_errors = true,
            "--base-directory" => run.process.chdir(value).map_err(|_| {
                Error::message([b"The '--base-directory' path '", value, b"' is not a directory."].concat())
            })?,
            "--search-path" => self.roots.push(value),
            "--color" if matches!(value, b"never" | b"auto") => {}
            "--color" if value != b"always" => return Err(invalid(option)),
            "--threads" => _ = count::<std::num::NonZeroUsize>(option)?,
            _ => self.filters.apply(run, option)?,
        }
        Ok(())
    }
}
