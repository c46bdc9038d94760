//! diff's options.

use crate::frame::*;
use crate::search::charged::ChargedRegex;
use tellin_kernel::STDOUT;
use tellin_kernel::memory::Charge;
use tellin_text::diff::{self, Palette, Pen, Spacing};
use tellin_text::pattern::{self, Pattern};
use tellin_text::quote::{self, gnu};
use tellin_text::regex::{self, Regex};

pub const DECLARATION: Declaration = Declaration::new(
    "diff",
    "Show how files or directories differ, line by line. The status is 0 if they do not, and 1 if they do.",
)
.usage(&["[OPTION]... OLD NEW"])
.options(&[
    option("--normal", "use the plain format, which is the default"),
    option("-u", "use the unified format, with 3 lines of context"),
    option("-U NUM, --unified[=NUM]", "the same, with NUM lines"),
    option("-c", "use the context format, with 3 lines of context"),
    option("-C NUM, --context[=NUM]", "the same, with NUM lines"),
    option("-NUM", "the lines of context for -u and -c"),
    option("-e, --ed", "print a script for ed"),
    option("-f, --forward-ed", "print that script from the top down"),
    option("-n, --rcs", "use the format of RCS"),
    option("-y, --side-by-side", "print the files in two columns"),
    option("-W, --width=NUM", "with -y, fill NUM columns and not 130"),
    option("--left-column", "with -y, show common lines on the left only"),
    option("--suppress-common-lines", "with -y, leave out common lines"),
    option("-q, --brief", "say only whether files differ"),
    option("-s, --report-identical-files", "say so when they do not"),
    option("-p, --show-c-function", "name the C function of each hunk"),
    option("-F, --show-function-line=REGEX", "name each hunk by the last line before it that matches"),
    option("-L, --label=TEXT", "print TEXT for a file's name and time; give it twice for both"),
    option("-t, --expand-tabs", "print tabs as spaces"),
    option("-T, --initial-tab", "put a tab after each line's mark"),
    option("--tabsize=NUM", "set the distance between tab stops"),
    option("--suppress-blank-empty", "print no white space on empty lines"),
    option("-r, --recursive", "compare subdirectories too"),
    option("--no-dereference", "compare symbolic links themselves"),
    option("-N, --new-file", "take an absent file for an empty one"),
    option("-P, --unidirectional-new-file", "the same, for the old file only"),
    option("--ignore-file-name-case", "pair names whatever their case"),
    option("--no-ignore-file-name-case", "undo that"),
    option("-x, --exclude=GLOB", "pass over names that match"),
    option("-X, --exclude-from=FILE", "read such globs from FILE"),
    option("-S, --starting-file=NAME", "pass over the names before NAME"),
    option("--from-file=OLD", "compare OLD with each operand"),
    option("--to-file=NEW", "compare each operand with NEW"),
    option("-i, --ignore-case", "ignore the case of ASCII letters"),
    option("-E, --ignore-tab-expansion", "take a tab for the spaces that it stands for"),
    option("-Z, --ignore-trailing-space", "ignore white space at the end of a line"),
    option("-b, --ignore-space-change", "ignore the amount of white space"),
    option("-w, --ignore-all-space", "ignore white space"),
    option("-B, --ignore-blank-lines", "ignore changes that have only blank lines"),
    option("-I, --ignore-matching-lines=REGEX", "ignore changes whose lines all match"),
    option("-a, --text", "compare binary files by line too"),
    option("--binary", "keep line endings as they are, which is the default"),
    option("--strip-trailing-cr", "read CRLF as a newline"),
    option("-D, --ifdef=NAME", "merge the files under #ifdef NAME"),
    option("--line-format=FORMAT", "print every line so: %L is the line, %l lacks its newline, %dn is its number"),
    option("--old-line-format=FORMAT", "the same, for deleted lines"),
    option("--new-line-format=FORMAT", "the same, for added lines"),
    option("--unchanged-line-format=FORMAT", "the same, for common lines"),
    option("--changed-group-format=FORMAT", "print each change so: %< and %> are its lines, %df and %dl its bounds"),
    option("--old-group-format=FORMAT", "the same, for deletions"),
    option("--new-group-format=FORMAT", "the same, for additions"),
    option("--unchanged-group-format=FORMAT", "the same, for common lines, which are %="),
    option("-d, --minimal", "find the fewest changes, however long it takes"),
    option("--horizon-lines=NUM", "let changes move NUM lines into the common ends"),
    option("--color[=WHEN]", "use colours: never, always or auto"),
    option("--palette=COLOURS", "set them, as in ad=32:de=31:hd=1:ln=36:rs=0"),
    option("-v, --version", "show the version"),
    missing("-l, --paginate"),
    missing("-H, --speed-large-files"),
])
.examples(&[example("diff <(seq 3) <(seq 2 4)", "1d0\n< 1\n3a3\n> 4\n")])
.statuses(2, 2);

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Normal,
    Context,
    Unified,
    Ed,
    ForwardEd,
    Rcs,
    Columns,
    Formats,
}

/// The formats of old, new, unchanged and changed groups, and then of old, new and unchanged lines.
pub type Formats = [Vec<u8>; 7];

const FORMAT_KEYS: [&str; 7] = [
    "--old-group-format",
    "--new-group-format",
    "--unchanged-group-format",
    "--changed-group-format",
    "--old-line-format",
    "--new-line-format",
    "--unchanged-line-format",
];

#[derive(Default)]
pub struct Settings<'a> {
    pub style: Option<Style>,
    pub context: usize,
    pub options: diff::Options,
    pub pen: Pen<'a>,
    pub tab_size: usize,
    pub width: usize,
    pub left_column: bool,
    pub hides_common: bool,
    pub brief: bool,
    pub reports_identical: bool,
    pub headings: Option<ChargedRegex>,
    pub labels: [Option<&'a [u8]>; 2],
    pub recursive: bool,
    pub keeps_links: bool,
    /// Whether a file may be absent on each side.
    pub allows_absent: [bool; 2],
    pub folds_names: bool,
    pub excluded: Vec<Pattern>,
    excluded_charge: Charge,
    pub starting: Option<&'a [u8]>,
    /// `--from-file` and `--to-file`.
    pub fixed: [Option<&'a [u8]>; 2],
    pub ignores_blank: bool,
    pub ignored: Option<ChargedRegex>,
    pub text: bool,
    pub strips_returns: bool,
    pub formats: Formats,
    /// The options as they were typed, for the line that starts each pair of files in a directory.
    pub switches: Vec<u8>,
}

/// What has been said so far of the settings that depend on several options.
#[derive(Default)]
struct Draft<'a> {
    explicit_context: bool,
    digits: Option<usize>,
    expands_tabs: bool,
    ignores_expansion: bool,
    shows_functions: bool,
    colours: bool,
    palette: Palette<'a>,
    headings: Vec<&'a [u8]>,
    ignored: Vec<&'a [u8]>,
    formats: [Option<Vec<u8>>; 7],
}

fn quoted_usage(problem: &str, value: &[u8]) -> Error {
    Error::usage([problem.as_bytes(), b" '", value, b"'"].concat())
}

fn number(value: &[u8], least: usize, what: &str) -> Result<usize> {
    let count = if value.is_empty() { Some(0) } else { saturating_count(value) };
    let count = count.filter(|&count| count >= least).ok_or_else(|| quoted_usage(&format!("invalid {what}"), value))?;
    Ok(count.min(isize::MAX as usize / 2))
}

/// Sets something that may be given again only with the same value.
fn agree<T: PartialEq + AsRef<[u8]>>(slot: &mut Option<T>, value: T, name: &str) -> Result {
    if slot.as_ref().is_some_and(|old| *old != value) {
        return Err(quoted_usage(&format!("conflicting {name} option value"), value.as_ref()));
    }
    *slot = Some(value);
    Ok(())
}

fn compile(run: &Run, patterns: &[&[u8]]) -> Result<Option<ChargedRegex>> {
    let options = regex::Options { utf8: run.utf8, ..Default::default() };
    for pattern in patterns {
        if let Err(regex::Error::Syntax(problem)) = Regex::new(pattern, options) {
            return Err(Error::message([pattern, &b": "[..], problem.as_bytes()].concat()));
        }
    }
    (!patterns.is_empty()).then(|| ChargedRegex::new(Regex::any_of(patterns, options)?)).transpose()
}

impl<'a> Settings<'a> {
    pub fn read(run: &mut Run<'a>) -> Result<(Self, Operands<'a>)> {
        let (mut settings, mut draft) = (Settings::default(), Draft::default());
        let operands = run.options(|run, option| settings.take(run, &mut draft, option))?;
        for argument in run.arguments.iter().filter(|word| !operands.iter().any(|name| std::ptr::eq(*name, **word))) {
            run.process.tick(1 + operands.len() / 16)?;
            settings.switches.push(b' ');
            gnu(argument, quote::Style::Shell, run.utf8, &mut settings.switches);
        }
        settings.finish(run, draft).map(|()| (settings, operands))
    }

    fn choose(&mut self, style: Style) -> Result {
        match self.style.replace(style) {
            Some(old) if old != style => Err(Error::usage("conflicting output style options")),
            _ => Ok(()),
        }
    }

    fn exclude(&mut self, run: &Run, glob: &[u8]) -> Result {
        let options = pattern::Options { utf8: run.utf8, ignore_case: self.folds_names, extglob: false };
        self.excluded_charge.grow(2 * size_of::<Pattern>() + 64 * glob.len())?;
        self.excluded.push(Pattern::new(glob, options)?);
        Ok(())
    }

    fn take(&mut self, run: &mut Run<'a>, draft: &mut Draft<'a>, option: Found<'a>) -> Result {
        let (value, equality) = (option.value, &mut self.options.equality);
        match option.key {
            "--normal" => self.choose(Style::Normal)?,
            "-u" | "--unified" | "-c" | "--context" => {
                let lines = if option.has_value { number(value, 0, "context length")? } else { 3 };
                self.choose(if matches!(option.key, "-u" | "--unified") { Style::Unified } else { Style::Context })?;
                self.context = self.context.max(lines);
                draft.explicit_context |= option.key.len() > 2;
            }
            "-NUM" => draft.digits = saturating_count(value),
            "--ed" => self.choose(Style::Ed)?,
            "--forward-ed" => self.choose(Style::ForwardEd)?,
            "--rcs" => self.choose(Style::Rcs)?,
            "--side-by-side" => self.choose(Style::Columns)?,
            "--width" | "--tabsize" => {
                let (what, slot) =
                    if option.key == "--width" { ("width", &mut self.width) } else { ("tabsize", &mut self.tab_size) };
                let old = std::mem::replace(slot, number(value, 1, what)?);
                if old != 0 && old != *slot {
                    return Err(Error::message(format!("conflicting {what} options")));
                }
            }
            "--left-column" => self.left_column = true,
            "--suppress-common-lines" => self.hides_common = true,
            "--brief" => self.brief = true,
            "--report-identical-files" => self.reports_identical = true,
            "--show-c-function" => {
                draft.shows_functions = true;
                draft.headings.push(b"^[[:alpha:]$_]");
            }
            "--show-function-line" => draft.headings.push(value),
            "--label" => {
                let free = self.labels.iter_mut().find(|label| label.is_none());
                *free.ok_or_else(|| Error::message("too many file label options"))? = Some(value);
            }
            "--expand-tabs" => draft.expands_tabs = true,
            "--initial-tab" => self.pen.initial_tab = true,
            "--suppress-blank-empty" => self.pen.bare_empty_lines = true,
            "--recursive" => self.recursive = true,
            "--no-dereference" => self.keeps_links = true,
            "--new-file" => self.allows_absent = [true; 2],
            "--unidirectional-new-file" => self.allows_absent[0] = true,
            "--ignore-file-name-case" => self.folds_names = true,
            "--no-ignore-file-name-case" => self.folds_names = false,
            "--exclude" => self.exclude(run, value)?,
            "--exclude-from" => {
                let mut input = run.open(value).context(|| value)?;
                while let Some(line) = input.line(b'\n').context(|| value)? {
                    self.exclude(run, line.trim_ascii_end())?;
                }
            }
            "--starting-file" => agree(&mut self.starting, value, "-S")?,
            "--from-file" => agree(&mut self.fixed[0], value, option.key)?,
            "--to-file" => agree(&mut self.fixed[1], value, option.key)?,
            "--ignore-case" => equality.ignore_case = true,
            "--ignore-tab-expansion" => draft.ignores_expansion = true,
            "--ignore-trailing-space" => equality.ignore_trailing_space = true,
            "--ignore-space-change" => equality.spacing = equality.spacing.max(Spacing::Presence),
            "--ignore-all-space" => equality.spacing = Spacing::Ignored,
            "--ignore-blank-lines" => self.ignores_blank = true,
            "--ignore-matching-lines" => draft.ignored.push(value),
            "--text" => self.text = true,
            "--binary" => {}
            "--strip-trailing-cr" => self.strips_returns = true,
            "--ifdef" => {
                self.choose(Style::Formats)?;
                let groups = [
                    "#ifndef @\n%<#endif /* ! @ */\n",
                    "#ifdef @\n%>#endif /* @ */\n",
                    "%=",
                    "#ifndef @\n%<#else /* @ */\n%>#endif /* @ */\n",
                ];
                for (slot, group) in draft.formats.iter_mut().zip(groups) {
                    agree(slot, bstr::ByteSlice::replace(group.as_bytes(), "@", value), "-D")?;
                }
            }
            "--line-format" => {
                self.choose(Style::Formats)?;
                draft.formats[4..].iter_mut().try_for_each(|slot| agree(slot, value.to_vec(), option.key))?;
            }
            "--minimal" => self.options.minimal = true,
            "--horizon-lines" => self.options.horizon = self.options.horizon.max(number(value, 0, "horizon length")?),
            "--color" => {
                draft.colours = match if option.has_value { value } else { b"auto" } {
                    b"always" => true,
                    b"never" => false,
                    b"auto" => run.process.is_terminal(STDOUT) && run.process.env().get(b"TERM") != Some(b"dumb"),
                    _ => return Err(quoted_usage("invalid color", value)),
                }
            }
            "--palette" => {
                for entry in value.split(|&byte| byte == b':').filter(|entry| !entry.is_empty()) {
                    let (palette, (name, code)) = (&mut draft.palette, entry.split_at(entry.len().min(3)));
                    *match name {
                        _ if code.contains(&b'\\') || code.contains(&b'^') => return Err(option.into()),
                        b"hd=" => &mut palette.header,
                        b"ln=" => &mut palette.numbers,
                        b"de=" => &mut palette.sides[0],
                        b"ad=" => &mut palette.sides[1],
                        b"rs=" => &mut palette.reset,
                        _ => return Err(Error::unsupported([b"the palette entry ", entry].concat())),
                    } = code;
                }
            }
            key => {
                let index = FORMAT_KEYS.iter().position(|&format| format == key).ok_or(option)?;
                self.choose(Style::Formats)?;
                agree(&mut draft.formats[index], value.to_vec(), key)?;
            }
        }
        Ok(())
    }

    fn finish(&mut self, run: &Run, draft: Draft<'a>) -> Result {
        if self.style.is_none() && draft.shows_functions {
            (self.style, self.context) = (Some(Style::Context), 3);
        }
        if let (Some(digits), Some(Style::Context | Style::Unified)) = (draft.digits, self.style) {
            self.context = if draft.explicit_context { self.context.max(digits) } else { digits };
        }
        self.options.horizon = self.options.horizon.max(self.context);
        self.tab_size = if self.tab_size == 0 { 8 } else { self.tab_size };
        self.width = if self.width == 0 { 130 } else { self.width };
        self.pen.expand_tabs = draft.expands_tabs.then_some(self.tab_size);
        self.pen.palette = draft.colours.then_some(draft.palette);
        let equality = &mut self.options.equality;
        equality.ignore_trailing_space |= equality.spacing != Spacing::Exact;
        if draft.ignores_expansion {
            equality.spacing = equality.spacing.max(Spacing::Columns(self.tab_size));
        }
        (self.headings, self.ignored) = (compile(run, &draft.headings)?, compile(run, &draft.ignored)?);
        if self.style == Some(Style::Formats) {
            let [old, new, unchanged, changed, lines @ ..] = draft.formats;
            let old = old.or(changed.clone()).unwrap_or(b"%<".into());
            let new = new.or(changed.clone()).unwrap_or(b"%>".into());
            let changed = changed.unwrap_or([&old[..], &new].concat());
            let [first, second, third] = lines.map(|line| line.unwrap_or(b"%l\n".into()));
            self.formats = [old, new, unchanged.unwrap_or(b"%=".into()), changed, first, second, third];
        }
        Ok(())
    }

    /// Whether files that do not differ still give output.
    pub fn prints_common_lines(&self) -> bool {
        !self.brief
            && match self.style {
                Some(Style::Columns) => !self.hides_common,
                Some(Style::Formats) => {
                    !(self.formats[2].is_empty() || self.formats[2] == b"%=" && self.formats[6].is_empty())
                }
                _ => false,
            }
    }

    /// Whether files differ whenever their bytes do.
    pub fn is_exact(&self) -> bool {
        let ignores_lines = self.ignores_blank || self.ignored.is_some() || self.strips_returns;
        !ignores_lines && self.options.equality == diff::Equality::default()
    }
}
