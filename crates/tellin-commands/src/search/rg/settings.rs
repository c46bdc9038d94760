//! rg's options.

use crate::frame::*;
use crate::search::arguments::{count, escape_regex, has_capital};
use crate::search::searcher::Selection;
use crate::search::visible::{Rules, Trouble, admit_globs, library_error};
use bstr::{ByteSlice, ByteVec};
use ignore::types::TypesBuilder;
use tellin_kernel::memory::{Buffer, Charge};
use tellin_kernel::{Metadata, STDOUT, Timestamp};
use tellin_text::options;
use tellin_text::regex::{self, Extent, Lines, Regex, Syntax};

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Report {
    #[default]
    Lines,
    Json,
    Count,
    CountMatches,
    Matching,
    Unmatching,
}

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Binary {
    /// Binary files in trees are left, and operands are summarized.
    #[default]
    Automatic,
    Summarize,
    Text,
}

/// How lines are printed.
#[derive(Default)]
pub struct Layout<'a> {
    pub names: Option<bool>,
    pub heading: bool,
    pub numbers: bool,
    pub columns: bool,
    pub offsets: bool,
    pub colored: bool,
    pub null: bool,
    pub only_matching: bool,
    pub per_match: bool,
    pub trims: bool,
    pub previews: bool,
    pub max_columns: Option<usize>,
    pub replacement: Option<&'a [u8]>,
    /// `None` if no context was asked for.
    pub group_separator: Option<Vec<u8>>,
    /// For context, and for a selected line.
    pub field_separators: [Vec<u8>; 2],
    pub line_buffered: bool,
}

/// What was said in the options that are resolved only once all have been read.
#[derive(Default)]
struct Pending<'a> {
    before: Option<u64>,
    after: Option<u64>,
    around: u64,
    numbers: Option<bool>,
    columns: Option<bool>,
    unrestricted: u8,
    globs: Vec<(&'a [u8], bool)>,
    globs_ignore_case: bool,
    types: Vec<Found<'a>>,
    ignore_files: Vec<&'a [u8]>,
    drops_ignore_files: bool,
    skips_configuration: bool,
}

#[derive(Default)]
struct Patterns {
    sources: Option<Vec<Buffer>>,
    fixed: bool,
    /// `None` takes Perl's syntax where Rust's fails.
    perl: Option<bool>,
    /// `None` is smart case.
    ignore_case: Option<bool>,
    extent: Extent,
    dot_all: bool,
    charge: Charge,
}

pub struct Settings<'a> {
    pub selection: Selection,
    pub rules: Rules,
    pub layout: Layout<'a>,
    pub report: Report,
    pub binary: Binary,
    pub lists_files: bool,
    pub quiet: bool,
    pub silent: bool,
    pub stats: bool,
    pub includes_zero: bool,
    pub max_size: Option<u64>,
    /// The time by which files are ordered, if not by their paths.
    pub sort_key: Option<fn(&Metadata) -> Timestamp>,
    pub sorts_in_reverse: bool,
    patterns: Patterns,
}

impl<'a> Settings<'a> {
    pub fn parse(run: &mut Run<'a>) -> Result<(Self, Operands<'a>)> {
        let terminal = run.process.is_terminal(STDOUT);
        let mut settings = Settings {
            selection: Selection { decodes_marks: true, ..Selection::new(64 << 10) },
            rules: Rules::new(".rgignore"),
            layout: Layout {
                heading: terminal,
                colored: wants_color(run),
                line_buffered: terminal,
                group_separator: Some(b"--".to_vec()),
                field_separators: [b"-".to_vec(), b":".to_vec()],
                ..Layout::default()
            },
            report: Report::Lines,
            binary: Binary::Automatic,
            lists_files: false,
            quiet: false,
            silent: false,
            stats: false,
            includes_zero: false,
            max_size: None,
            sort_key: None,
            sorts_in_reverse: false,
            patterns: Patterns { perl: Some(false), ignore_case: Some(false), ..Patterns::default() },
        };
        let mut pending = Pending::default();
        let mut operands = run.options(|run, option| settings.apply(run, &mut pending, option))?;
        if !pending.skips_configuration
            && run.process.env().get(b"RIPGREP_CONFIG_PATH").is_some_and(|it| !it.is_empty())
        {
            return Err(Error::unsupported("RIPGREP_CONFIG_PATH"));
        }
        settings.choose_types(run, &pending.types)?;
        if settings.patterns.sources.is_none() && !settings.lists_files {
            if operands.is_empty() {
                return Err(Error::message("ripgrep requires at least one pattern to execute a search"));
            }
            settings.patterns.add(operands.remove(0))?;
        }
        if operands.is_empty() && !settings.lists_files && super::has_input(run) {
            operands.push(b"-");
        }
        settings.resolve(run, pending, terminal && operands[..] != [b"-"])?;
        Ok((settings, operands))
    }

    fn resolve(&mut self, run: &mut Run, mut pending: Pending, numbers_by_default: bool) -> Result {
        let (layout, selection) = (&mut self.layout, &mut self.selection);
        layout.columns = pending.columns.unwrap_or(layout.per_match);
        layout.numbers = pending.numbers.unwrap_or(numbers_by_default || layout.columns || layout.per_match);
        layout.heading &= !layout.per_match;
        layout.names = layout.names.or(layout.per_match.then_some(true));
        self.report = match self.report {
            Report::Count | Report::CountMatches if selection.invert => Report::Count,
            Report::Count if layout.only_matching => Report::CountMatches,
            report => report,
        };
        selection.numbered = layout.numbers || self.report == Report::Json && pending.numbers != Some(false);
        if !selection.passes_all && matches!(self.report, Report::Lines | Report::Json) {
            selection.before = pending.before.unwrap_or(pending.around);
            selection.after = pending.after.unwrap_or(pending.around);
        }
        layout.group_separator.take_if(|_| selection.before == 0 && selection.after == 0);
        if !pending.globs.is_empty() {
            pending.globs.sort_by_key(|glob| glob.1);
            pending.globs.iter_mut().for_each(|glob| glob.1 |= pending.globs_ignore_case);
            self.rules.set_globs(run.process, &run.process.cwd()?, &pending.globs)?;
        }
        for file in pending.ignore_files.iter().filter(|_| !pending.drops_ignore_files) {
            match self.rules.add_file(run.process, file) {
                Err(Error::System(errno)) if errno != Errno::Stopped => run.warn(Trouble::System(errno).describe(file)),
                other => other?,
            }
        }
        self.rules.load_global(run.process)
    }

    fn choose_types(&mut self, run: &mut Run, options: &[Found]) -> Result {
        if options.is_empty() {
            return Ok(());
        }
        admit_globs(run.process, &bstr::join("\n", options.iter().map(|option| option.value)))?;
        let mut builder = TypesBuilder::new();
        builder.add_defaults();
        for option in options {
            let value = option.value.to_str_lossy();
            match option.key {
                "--type" => _ = builder.select(&value),
                "--type-not" => _ = builder.negate(&value),
                "--type-clear" => _ = builder.clear(&value),
                "--type-add" => builder.add_def(&value).map_err(library_error)?,
                _ => {}
            }
            // A type that includes itself doubles.
            if value.contains(":include:") {
                let globs = builder.definitions().iter().flat_map(|it| it.globs().to_vec()).collect::<Vec<_>>();
                admit_globs(run.process, globs.join("\n").as_bytes())?;
            }
        }
        if options.iter().any(|option| option.key == "--type-list") {
            for definition in builder.definitions() {
                writeln!(run.output, "{}: {}", definition.name(), definition.globs().join(", "))?;
            }
            return Err(Error::Exit(0));
        }
        self.rules.types = builder.build().map_err(library_error)?;
        Ok(())
    }

    fn apply(&mut self, run: &mut Run<'a>, pending: &mut Pending<'a>, option: Found<'a>) -> Result {
        // As in the real tool, `-A=2` is `-A2`.
        let value = option.value.strip_prefix(b"=").filter(|_| is_attached(run, option)).unwrap_or(option.value);
        let (option, on) = (Found { value, ..option }, !option.key.starts_with("--no-"));
        let (patterns, rules, layout) = (&mut self.patterns, &mut self.rules, &mut self.layout);
        match option.key {
            "--regexp" => patterns.add(value)?,
            "--file" => patterns.add_file(run, value)?,
            "--fixed-strings" | "--no-fixed-strings" => patterns.fixed = on,
            "--pcre2" | "--no-pcre2" => patterns.perl = Some(on),
            "--engine" => {
                patterns.perl =
                    run.choose(option, &[("default", Some(false)), ("pcre2", Some(true)), ("auto", None)])?
            }
            "--auto-hybrid-regex" => patterns.perl = None,
            "--ignore-case" => patterns.ignore_case = Some(true),
            "--case-sensitive" => patterns.ignore_case = Some(false),
            "--smart-case" => patterns.ignore_case = None,
            "--word-regexp" => patterns.extent = Extent::Word,
            "--line-regexp" => patterns.extent = Extent::Whole,
            "--multiline-dotall" => patterns.dot_all = true,
            "--invert-match" => self.selection.invert = true,
            "--multiline" | "--no-multiline" => self.selection.multiline = on,
            "--null-data" => self.selection.terminator = 0,
            "--max-count" => self.selection.limit = count(option)?,
            "--encoding" if matches!(value, b"auto" | b"none") => self.selection.decodes_marks = value == b"auto",
            "--encoding" => return Err(Error::unsupported([b"the encoding ", value].concat())),
            "--no-encoding" => self.selection.decodes_marks = true,
            "--text" => self.binary = Binary::Text,
            "--binary" => self.binary = Binary::Summarize,
            "--glob" | "--iglob" => pending.globs.push((value, option.key == "--iglob")),
            "--glob-case-insensitive" => pending.globs_ignore_case = true,
            "--type" | "--type-not" | "--type-add" | "--type-clear" | "--type-list" => pending.types.push(option),
            "--hidden" | "--no-hidden" => rules.shows_hidden = on,
            "--unrestricted" => {
                pending.unrestricted = pending.unrestricted.saturating_add(1);
                match pending.unrestricted {
                    1 => rules.read_ignore_files(false),
                    2 => rules.shows_hidden = true,
                    _ if self.binary == Binary::Text => {}
                    _ => self.binary = Binary::Summarize,
                }
            }
            "--ignore" | "--no-ignore" => rules.read_ignore_files(on),
            "--no-ignore-dot" => rules.reads_dot = false,
            "--no-ignore-vcs" => rules.reads_git = false,
            "--no-ignore-exclude" => rules.reads_exclude = false,
            "--no-ignore-global" => rules.reads_global = false,
            "--no-ignore-parent" => rules.reads_parents = false,
            "--no-ignore-files" => pending.drops_ignore_files = true,
            "--no-require-git" => rules.requires_git = false,
            "--ignore-file" => pending.ignore_files.push(value),
            "--ignore-file-case-insensitive" => rules.ignores_case = true,
            "--follow" | "--no-follow" => rules.follows_links = on,
            "--max-depth" => rules.max_depth = count(option)?,
            "--one-file-system" => rules.one_device = true,
            "--max-filesize" => {
                let invalid = |_| Error::usage([b"invalid format for size '", value, b"'"].concat());
                self.max_size = Some(options::size(value, "KMG").map_err(invalid)?);
            }
            "--sort-files" => (self.sort_key, self.sorts_in_reverse) = (None, false),
            "--sort" | "--sortr" => {
                let keys = [("none", b'n'), ("path", b'p'), ("modified", b'm'), ("accessed", b'a'), ("created", b'B')];
                let key = run.choose(option, &keys)?;
                self.sort_key = crate::search::find::clock(key);
                self.sorts_in_reverse = option.key == "--sortr" && key != b'n';
            }
            "--files" => self.lists_files = true,
            "--files-with-matches" => self.report = Report::Matching,
            "--files-without-match" => self.report = Report::Unmatching,
            "--count" => self.report = Report::Count,
            "--count-matches" => self.report = Report::CountMatches,
            "--json" => self.report = Report::Json,
            "--include-zero" => self.includes_zero = true,
            "--quiet" => self.quiet = true,
            "--stats" => self.stats = true,
            "--no-messages" => self.silent = true,
            "--after-context" => (pending.after, self.selection.passes_all) = (Some(count(option)?), false),
            "--before-context" => (pending.before, self.selection.passes_all) = (Some(count(option)?), false),
            "--context" => (pending.around, self.selection.passes_all) = (count(option)?, false),
            "--passthru" => self.selection.passes_all = true,
            "--line-number" | "--no-line-number" => pending.numbers = Some(on),
            "--column" | "--no-column" => pending.columns = Some(on),
            "--pretty" => (layout.colored, layout.heading, pending.numbers) = (true, true, Some(true)),
            "--no-config" => pending.skips_configuration = true,
            "--threads" => _ = count::<usize>(option)?,
            "--no-mmap" => {}
            _ => layout.apply(run, option, on)?,
        }
        Ok(())
    }

    /// `None` if there are no patterns. As in the real tool, `-U` is dropped if no match could involve a line's end.
    pub fn compile(&mut self) -> Result<Option<Regex>> {
        let mut regex = self.regex()?;
        let stays_in_line = |regex: &Regex| !regex.involves_line_ends();
        if self.selection.multiline && self.patterns.perl != Some(true) && regex.as_ref().is_some_and(stays_in_line) {
            self.selection.multiline = false;
            regex = self.regex()?;
        }
        if self.selection.multiline && self.report == Report::Count && !self.selection.invert {
            self.report = Report::CountMatches;
        }
        Ok(regex)
    }

    fn regex(&self) -> Result<Option<Regex>> {
        let (patterns, selection) = (&self.patterns, &self.selection);
        let escaped = |source: &Buffer| if patterns.fixed { escape_regex(source) } else { source.to_vec() };
        let mut sources: Vec<_> = patterns.sources.iter().flatten().map(escaped).collect();
        let is_lower_case = || sources.iter().filter_map(|source| has_capital(source)).max() == Some(false);
        let ignore_case = patterns.ignore_case.unwrap_or_else(is_lower_case);
        // Where a text has several lines, `-x` is about each of them.
        let by_anchors = selection.multiline && patterns.extent == Extent::Whole;
        for source in &mut sources {
            if by_anchors {
                *source = [b"^(?:", &source[..], b")$"].concat();
            }
            if selection.multiline && patterns.dot_all {
                source.insert_str(0, "(?s)");
            }
        }
        let compile = |syntax| {
            let lines = if selection.multiline { Lines::Multiple } else { Lines::Separate }(selection.terminator);
            let extent = if by_anchors { Extent::Any } else { patterns.extent };
            let options = regex::Options { syntax, ignore_case, utf8: true, lines, extent };
            Regex::any_of(&sources, options).map_err(|error| explain(error, syntax, &sources))
        };
        let regex = match patterns.perl {
            Some(perl) => compile(if perl { Syntax::Perl } else { Syntax::Rust })?,
            None => compile(Syntax::Rust).or_else(|_| compile(Syntax::Perl))?,
        };
        Ok((!sources.is_empty() || selection.invert).then_some(regex))
    }
}

/// Whether an option's value is in the same argument as its letter.
fn is_attached(run: &Run, option: Found) -> bool {
    option.letter.is_some() && !run.arguments.iter().any(|argument| std::ptr::eq(*argument, option.value))
}

fn wants_color(run: &Run) -> bool {
    run.process.is_terminal(STDOUT)
        && !run.has_variable("NO_COLOR")
        && run.process.env().get(b"TERM").is_some_and(|name| name != b"dumb")
}

fn explain(error: regex::Error, syntax: Syntax, sources: &[Vec<u8>]) -> Error {
    match error {
        regex::Error::Syntax(problem) if syntax == Syntax::Perl => {
            Error::message(format!("PCRE2: error compiling pattern: {problem}"))
        }
        regex::Error::Syntax(regex::NEWLINE_IN_LINE) => Error::message(format!(
            "{error}\n\nConsider enabling multiline mode with the --multiline flag (or -U for short).\n\
             When multiline mode is enabled, new line characters can be matched."
        )),
        regex::Error::Syntax(problem) => {
            let mut message =
                sources.iter().find_map(|source| regex::explain_rust_error(source)).unwrap_or(problem.into());
            if message.ends_with("look-behind, is not supported")
                || message.ends_with("backreferences are not supported")
            {
                message += "\n\nConsider enabling PCRE2 with the --pcre2 flag, which can handle backreferences\nand look-around.";
            }
            Error::message(message)
        }
        _ => error.into(),
    }
}

impl Patterns {
    fn add(&mut self, pattern: &[u8]) -> Result {
        // It is copied once more, and perhaps escaped, when it is compiled.
        self.charge.grow(4 * size_of::<Buffer>() + 2 * pattern.len())?;
        self.sources.get_or_insert_default().push(Buffer::from_slice(pattern)?);
        Ok(())
    }

    fn add_file(&mut self, run: &Run, name: &[u8]) -> Result {
        let mut text = Buffer::new();
        let read = run.open(name).and_then(|mut input| input.read_rest(&mut text));
        read.map_err(|errno| Error::message(Trouble::System(errno).describe(name)))?;
        self.sources.get_or_insert_default();
        text.lines().try_for_each(|line| self.add(line))
    }
}

impl<'a> Layout<'a> {
    fn apply(&mut self, run: &Run, option: Found<'a>, on: bool) -> Result {
        let unescaped = || Vec::unescape_bytes(option.value.to_str_lossy());
        match option.key {
            "--context-separator" | "--no-context-separator" => self.group_separator = on.then(unescaped),
            "--field-context-separator" => self.field_separators[0] = unescaped(),
            "--field-match-separator" => self.field_separators[1] = unescaped(),
            "--byte-offset" => self.offsets = true,
            "--with-filename" | "--no-filename" => self.names = Some(on),
            "--heading" | "--no-heading" => self.heading = on,
            "--null" => self.null = true,
            "--only-matching" => self.only_matching = true,
            "--vimgrep" => self.per_match = true,
            "--replace" => self.replacement = Some(option.value),
            "--trim" => self.trims = true,
            "--max-columns" => self.max_columns = Some(count(option)?).filter(|&columns| columns > 0),
            "--max-columns-preview" => self.previews = true,
            "--line-buffered" | "--block-buffered" => self.line_buffered = option.key == "--line-buffered",
            "--color" => {
                let choices = [("never", Some(false)), ("auto", None), ("always", Some(true)), ("ansi", Some(true))];
                self.colored = run.choose(option, &choices)?.unwrap_or_else(|| wants_color(run));
            }
            _ => return Err(option.into()),
        }
        Ok(())
    }
}
