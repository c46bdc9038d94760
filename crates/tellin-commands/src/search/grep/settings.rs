//! grep's options.

use super::colors::Colors;
use crate::files::names::without_trailing_slashes;
use crate::frame::*;
use crate::search::searcher::Selection;
use smallvec::SmallVec;
use tellin_kernel::STDOUT;
use tellin_kernel::memory::{Buffer, Charge};
use tellin_text::pattern::{self, Pattern};
use tellin_text::regex::{self, Extent, Lines, Regex, Syntax};
use tellin_text::{Fuel, leading_digits, skip_space};

pub const DECLARATION: Declaration = Declaration::new("grep", "Print the lines that match PATTERNS.")
    .usage(&["[OPTION]... PATTERNS [FILE]..."])
    .options(&[
        option("-E, --extended-regexp", "PATTERNS are extended regexes"),
        option("-F, --fixed-strings, --fixed-regexp", "PATTERNS are plain text"),
        option("-G, --basic-regexp", "PATTERNS are basic regexes (the default)"),
        option("-P, --perl-regexp", "PATTERNS is one Perl regex"),
        option("-e, --regexp=PATTERNS", "add patterns, one a line"),
        option("-f, --file=FILE", "add the patterns in FILE"),
        option("-i, -y, --ignore-case", "take upper and lower case as the same"),
        option("--no-ignore-case", "undo -i"),
        option("-w, --word-regexp", "a match must be whole words"),
        option("-x, --line-regexp", "a match must be a whole line"),
        option("-z, --null-data", "lines end with NUL"),
        option("-s, --no-messages", "say nothing of files that cannot be read"),
        option("-v, --invert-match", "select the lines that do not match"),
        option("-m, --max-count=NUM", "leave a file after NUM selected lines"),
        option("-b, --byte-offset", "print the offset of each line"),
        option("-n, --line-number", "print the number of each line"),
        option("--line-buffered", "write each line at once"),
        option("-H, --with-filename", "print the file's name with each line"),
        option("-h, --no-filename", "print no file names with lines"),
        option("--label=LABEL", "call standard input LABEL"),
        option("-o, --only-matching", "print each match on its own"),
        option("-q, --quiet, --silent", "print nothing, and end at the first match"),
        option("--binary-files=TYPE", "take binary files as binary, text or without-match"),
        option("-a, --text", "the same as --binary-files=text"),
        option("-I", "the same as --binary-files=without-match"),
        option("-d, --directories=ACTION", "read, recurse or skip"),
        option("-D, --devices=ACTION", "read or skip devices and fifos"),
        option("-r, --recursive", "search directories, following only links that are operands"),
        option("-R, --dereference-recursive", "search directories, following all links"),
        option("--include=GLOB", "search only the files that match GLOB"),
        option("--exclude=GLOB", "skip the files that match GLOB"),
        option("--exclude-from=FILE", "skip the files that match a glob in FILE"),
        option("--exclude-dir=GLOB", "skip the directories that match GLOB"),
        option("-L, --files-without-match", "print only the names of files with no selected line"),
        option("-l, --files-with-matches", "print only the names of files with a selected line"),
        option("-c, --count", "print only how many lines each file has selected"),
        option("-T, --initial-tab", "start the text of each line at a tab stop"),
        option("-Z, --null", "print NUL after a file's name"),
        option("-B, --before-context=NUM", "print NUM lines before each selected one"),
        option("-A, --after-context=NUM", "print NUM lines after each selected one"),
        option("-C, --context=NUM", "print NUM lines on both sides"),
        option("-NUM", "the same as -C NUM"),
        option("--group-separator=TEXT", "print TEXT between groups of lines, in place of --"),
        option("--no-group-separator", "print nothing between groups of lines"),
        option("--color[=WHEN], --colour[=WHEN]", "use the colours of GREP_COLORS: always, never or auto"),
        option("--json", "print records: name, line and text; with -c, name and count; with -l or -L, name"),
        option("-U, --binary", "keep carriage returns, as is always done"),
        option("-V, --version", "show the version"),
        option("-u, --unix-byte-offsets", "obsolete: only warns"),
    ])
    .notes("The status is 0 if a line was selected, 1 if none was, and 2 after an error.")
    .examples(&[example(r"printf 'one\ntwo\n' | grep -n 'w.'", "2:two\n")])
    .statuses(2, 2);

#[derive(Clone, Copy, PartialEq)]
pub enum Report {
    Lines,
    Count,
    Matching,
    Unmatching,
    Nothing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Binary {
    Summarize,
    Text,
    Skip,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Read,
    Recurse,
    Skip,
}

/// Globs that include or exclude. The last that matches decides; with none, the opposite of the first does.
#[derive(Default)]
pub struct Filter(Vec<(Pattern, bool)>, Charge);

impl Filter {
    fn add(&mut self, run: &Run, glob: &[u8], include: bool) -> Result {
        self.1.grow(2 * size_of::<Pattern>() + 64 * glob.len())?;
        self.0.push((Pattern::new(glob, pattern::Options { utf8: run.utf8, ..Default::default() })?, include));
        Ok(())
    }

    /// A glob may match all of `name`, or what follows any of its slashes.
    pub fn admits(&self, name: &[u8], fuel: Fuel) -> Result<bool> {
        for (glob, include) in self.0.iter().rev() {
            for start in [0].into_iter().chain(memchr::memchr_iter(b'/', name).map(|slash| slash + 1)) {
                if glob.matches(&name[start..], fuel)? {
                    return Ok(*include);
                }
            }
        }
        Ok(self.0.first().is_none_or(|first| !first.1))
    }
}

pub struct Settings<'a> {
    pub selection: Selection,
    pub report: Report,
    pub binary: Binary,
    pub directories: Action,
    /// By default only devices that are operands are read.
    pub devices: Option<Action>,
    pub follow_links: bool,
    pub file_filter: Filter,
    pub directory_filter: Filter,
    pub names: Option<bool>,
    pub label: &'a [u8],
    pub offsets: bool,
    pub only_matching: bool,
    pub initial_tab: bool,
    pub null_after_name: bool,
    pub line_buffered: bool,
    pub silent: bool,
    pub json: bool,
    pub group_separator: Option<&'a [u8]>,
    pub colors: Option<Box<Colors>>,
    regex: regex::Options,
    sources: SmallVec<[Source<'a>; 2]>,
}

enum Source<'a> {
    Argument(&'a [u8]),
    File(&'a [u8], Buffer),
}

impl Source<'_> {
    fn patterns(&self) -> impl Iterator<Item = &[u8]> {
        let text = match self {
            Source::Argument(text) => Some(*text),
            Source::File(_, text) => (!text.is_empty()).then(|| text.strip_suffix(b"\n").unwrap_or(text)),
        };
        text.into_iter().flat_map(|text| text.split(|&byte| byte == b'\n'))
    }
}

pub fn read_whole(run: &Run, name: &[u8]) -> Result<Buffer> {
    let mut text = Buffer::new();
    run.open(name).and_then(|mut input| input.read_rest(&mut text)).context(|| name)?;
    Ok(text)
}

/// A count, and whether it is negative.
fn signed_count(text: &[u8]) -> Option<(u64, bool)> {
    let text = skip_space(text);
    let digits = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let (value, length) = leading_digits(digits, 10, usize::MAX);
    (length > 0 && length == digits.len()).then(|| (value, text[0] == b'-' && value > 0))
}

fn context_length(text: &[u8]) -> Result<Option<u64>> {
    match signed_count(text) {
        Some((count, false)) => Ok(Some(count)),
        _ => Err(Error::message([text, b": invalid context length argument"].concat())),
    }
}

fn usage(run: &mut Run, message: &[u8]) -> Error {
    if !message.is_empty() {
        run.warn(message);
    }
    run.write_error("Usage: grep [OPTION]... PATTERNS [FILE]...\n");
    Error::usage("")
}

impl<'a> Settings<'a> {
    pub fn parse(run: &mut Run<'a>, mut syntax: Option<Syntax>) -> Result<(Self, Operands<'a>)> {
        let mut settings = Settings {
            selection: Selection::new(96 << 10),
            report: Report::Lines,
            binary: Binary::Summarize,
            directories: Action::Read,
            devices: None,
            follow_links: false,
            file_filter: Filter::default(),
            directory_filter: Filter::default(),
            names: None,
            label: b"(standard input)",
            offsets: false,
            only_matching: false,
            initial_tab: false,
            null_after_name: false,
            line_buffered: run.process.is_terminal(STDOUT),
            silent: false,
            json: false,
            group_separator: Some(b"--"),
            colors: None,
            regex: regex::Options { utf8: run.utf8, ..Default::default() },
            sources: SmallVec::new(),
        };
        let (mut before, mut after, mut around, mut colored) = (None, None, None, false);
        let operands = run.options(|run, option| {
            let mut choose_syntax = |chosen| match syntax.replace(chosen) {
                Some(earlier) if earlier != chosen => Err(Error::message("conflicting matchers specified")),
                _ => Ok(()),
            };
            match option.key {
                "--extended-regexp" => choose_syntax(Syntax::GrepExtended)?,
                "--fixed-strings" => choose_syntax(Syntax::Fixed)?,
                "--basic-regexp" => choose_syntax(Syntax::Basic)?,
                "--perl-regexp" => choose_syntax(Syntax::Perl)?,
                "--before-context" => before = context_length(option.value)?,
                "--after-context" => after = context_length(option.value)?,
                "--context" | "-NUM" => around = context_length(option.value)?,
                "--color" => colored = wants_color(run, option)?,
                _ => settings.apply(run, option)?,
            }
            Ok(())
        });
        let mut operands = match operands {
            Err(Error::Usage(message)) => return Err(usage(run, &message)),
            other => other?,
        };
        if settings.sources.is_empty() {
            if operands.is_empty() {
                return Err(usage(run, b""));
            }
            settings.sources.push(Source::Argument(operands.remove(0)));
        }
        let (before, after) = (before.or(around), after.or(around));
        if settings.report == Report::Lines {
            (settings.selection.before, settings.selection.after) = (before.unwrap_or(0), after.unwrap_or(0));
        }
        settings.group_separator = settings.group_separator.filter(|_| before.or(after).is_some());
        settings.colors = colored.then(|| Box::new(Colors::from_environment(run)));
        if settings.json {
            run.refuse_with_json("--initial-tab --null --group-separator")?;
            (settings.group_separator, settings.colors) = (None, None);
        }
        settings.regex.syntax = syntax.unwrap_or_default();
        settings.regex.lines = Lines::Separate(settings.selection.terminator);
        Ok((settings, operands))
    }

    fn apply(&mut self, run: &mut Run<'a>, option: Found<'a>) -> Result {
        let value = option.value;
        match option.key {
            "--regexp" => self.sources.push(Source::Argument(value)),
            "--file" => self.sources.push(Source::File(value, read_whole(run, value)?)),
            "--ignore-case" | "--no-ignore-case" => self.regex.ignore_case = option.key == "--ignore-case",
            "--word-regexp" if self.regex.extent == Extent::Whole => {}
            "--word-regexp" => self.regex.extent = Extent::Word,
            "--line-regexp" => self.regex.extent = Extent::Whole,
            "--null-data" => self.selection.terminator = 0,
            "--json" => (self.json, self.selection.numbered) = (true, true),
            "--no-messages" => self.silent = true,
            "--invert-match" => self.selection.invert = true,
            "--max-count" => {
                let (count, negative) = signed_count(value).ok_or_else(|| Error::message("invalid max count"))?;
                self.selection.limit = if negative { u64::MAX } else { count };
            }
            "--byte-offset" => self.offsets = true,
            "--line-number" => self.selection.numbered = true,
            "--line-buffered" => self.line_buffered = true,
            "--with-filename" | "--no-filename" => self.names = Some(option.key == "--with-filename"),
            "--label" => self.label = value,
            "--only-matching" => self.only_matching = true,
            "--quiet" => self.report = Report::Nothing,
            "--files-with-matches" | "--files-without-match" if self.report == Report::Nothing => {}
            "--files-with-matches" => self.report = Report::Matching,
            "--files-without-match" => self.report = Report::Unmatching,
            "--count" if self.report != Report::Lines => {}
            "--count" => self.report = Report::Count,
            "--binary-files" => {
                self.binary = match value {
                    b"binary" => Binary::Summarize,
                    b"text" => Binary::Text,
                    b"without-match" => Binary::Skip,
                    _ => return Err(Error::message("unknown binary-files type")),
                }
            }
            "--text" => self.binary = Binary::Text,
            "-I" => self.binary = Binary::Skip,
            "--directories" => {
                let actions = [("read", Action::Read), ("recurse", Action::Recurse), ("skip", Action::Skip)];
                self.directories = run.choose(option, &actions)?;
            }
            "--devices" => {
                self.devices = Some(match value {
                    b"read" => Action::Read,
                    b"skip" => Action::Skip,
                    _ => return Err(Error::message("unknown devices method")),
                })
            }
            "--recursive" => self.directories = Action::Recurse,
            "--dereference-recursive" => (self.directories, self.follow_links) = (Action::Recurse, true),
            "--include" | "--exclude" => self.file_filter.add(run, value, option.key == "--include")?,
            "--exclude-from" => {
                for glob in read_whole(run, value)?.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end) {
                    if !glob.is_empty() {
                        self.file_filter.add(run, glob, false)?;
                    }
                }
            }
            "--exclude-dir" => self.directory_filter.add(run, without_trailing_slashes(value), false)?,
            "--initial-tab" => self.initial_tab = true,
            "--null" => self.null_after_name = true,
            "--group-separator" => self.group_separator = Some(value),
            "--no-group-separator" => self.group_separator = None,
            "--binary" => {}
            "--unix-byte-offsets" => run.warn("warning: --unix-byte-offsets (-u) is obsolete"),
            _ => return Err(option.into()),
        }
        Ok(())
    }

    /// Whether it is plain without reading anything that no line can be selected.
    pub fn selects_nothing(&self) -> bool {
        let mut patterns = self.sources.iter().flat_map(Source::patterns);
        self.selection.limit == 0
            || match self.selection.invert {
                true => {
                    self.regex.extent == Extent::Any && patterns.next() == Some(b"") && patterns.all(<[u8]>::is_empty)
                }
                false => patterns.next().is_none(),
            }
    }

    pub fn compile(&self, run: &mut Run) -> Result<Regex> {
        let count = self.sources.iter().flat_map(Source::patterns).count();
        let _charge = Charge::new(count * 4 * size_of::<&[u8]>())?;
        let patterns: SmallVec<[&[u8]; 2]> = self.sources.iter().flat_map(Source::patterns).collect();
        if self.regex.syntax == Syntax::Perl && patterns.iter().any(|pattern| *pattern != patterns[0]) {
            return Err(Error::message("the -P option only supports a single pattern"));
        }
        match Regex::any_of(&patterns, self.regex) {
            Ok(regex) if regex.has_bare_class() => {
                Err(Error::message("character class syntax is [[:space:]], not [:space:]"))
            }
            Ok(regex) => {
                for operator in regex.idle_repetitions() {
                    let operator = if *operator == b'{' { b"{...}" } else { std::slice::from_ref(operator) };
                    run.warn([b"warning: ", operator, b" at start of expression"].concat());
                }
                Ok(regex)
            }
            Err(regex::Error::Syntax(_)) => self.report_mistakes(run),
            Err(error) => Err(error.into()),
        }
    }

    /// Names each pattern that is wrong, with its place if it came from a file.
    fn report_mistakes(&self, run: &mut Run) -> Result<Regex> {
        for source in &self.sources {
            for (index, pattern) in source.patterns().enumerate() {
                run.process.tick(pattern.len() + 1)?;
                let Err(error) = Regex::new(pattern, self.regex) else { continue };
                match source {
                    Source::File(name, _) => run.warn([name, format!(":{}: {error}", index + 1).as_bytes()].concat()),
                    Source::Argument(_) => run.warn(error.to_string()),
                }
            }
        }
        Err(Error::Exit(2))
    }
}

fn wants_color(run: &mut Run, option: Found) -> Result<bool> {
    match &option.value.to_ascii_lowercase()[..] {
        b"always" | b"yes" | b"force" => Ok(true),
        b"never" | b"no" | b"none" => Ok(false),
        word if !option.has_value || matches!(word, b"auto" | b"tty" | b"if-tty") => {
            Ok(run.process.is_terminal(STDOUT) && run.process.env().get(b"TERM").is_some_and(|name| name != b"dumb"))
        }
        _ => {
            run.output.write(run.declaration.help().as_bytes())?;
            Err(Error::Exit(0))
        }
    }
}
