//! fd, which Debian calls fdfind. Results come in the order of their paths.

mod execute;
mod settings;

use super::arguments::{escape_regex, has_capital};
use super::charged::ChargedRegex;
use super::visible::{Rules, Trouble, Visible, admit_globs, library_error};
use crate::frame::*;
use bstr::ByteSlice;
use settings::{DECLARATION, Filters, Settings, Syntax};
use tellin_kernel::memory::{Buffer, Charge};
use tellin_kernel::{Access, FileKind, Process};
use tellin_text::regex::{self, Regex};

pub const FD: Command = Command { declaration: DECLARATION, main };

pub const FDFIND: Command = Command {
    declaration: DECLARATION
        .renamed("fdfind", "The same as fd.")
        .examples(&[example("touch a.rs b.md; fdfind -e rs", "a.rs\n")]),
    main,
};

enum Matcher {
    Regex(ChargedRegex),
    Glob(globset::GlobSet),
}

fn complain(run: &mut Run, message: &[u8]) {
    run.write_error([b"[fd error]: ", message, b"\n"].concat());
}

fn main(run: &mut Run) -> Result {
    match search(run) {
        Err(Error::Message(message)) => {
            complain(run, &message);
            Err(Error::Exit(1))
        }
        other => other,
    }
}

fn compile(run: &Run, settings: &Settings, rules: &Rules, charge: &mut Charge) -> Result<Vec<Matcher>> {
    let first = settings.patterns[0].as_bstr();
    if !settings.full_path && first.contains(&b'/') && run.process.stat(first).is_ok_and(|it| it.is_directory()) {
        return Err(Error::message(format!(
            "The search pattern '{first}' contains a path-separation character ('/') and will not lead to any search \
             results.\n\nIf you want to search for all files inside the '{first}' directory, use a match-all pattern:\n\n  \
             fd . '{first}'\n\nInstead, if you want your pattern to match the full file path, use:\n\n  \
             fd --full-path '{first}'"
        )));
    }
    let hidden_start: &[u8] = if settings.syntax == Syntax::Glob { b"." } else { br"^\." };
    if !rules.shows_hidden
        && settings.syntax != Syntax::Fixed
        && settings.patterns.iter().any(|it| it.starts_with(hidden_start))
    {
        return Err(Error::message(
            "The pattern(s) seems to only match files with a leading dot, but hidden files are filtered by default. \
             Consider adding -H/--hidden to search hidden files as well or adjust your search pattern(s).",
        ));
    }
    let ignore_case = settings
        .ignore_case
        .unwrap_or_else(|| !settings.patterns.iter().any(|pattern| has_capital(pattern) == Some(true)));
    let compile_one = |pattern: &&[u8]| {
        if settings.syntax == Syntax::Glob {
            charge.grow(admit_globs(run.process, pattern)?.size())?;
            let text = pattern.to_str_lossy();
            let glob = globset::GlobBuilder::new(&text).literal_separator(true).case_insensitive(ignore_case).build();
            return glob.and_then(|glob| globset::GlobSet::new([glob])).map(Matcher::Glob).map_err(library_error);
        }
        let source = if settings.syntax == Syntax::Fixed { escape_regex(pattern) } else { pattern.to_vec() };
        let options = regex::Options { syntax: regex::Syntax::Rust, ignore_case, utf8: true, ..Default::default() };
        let regex = Regex::new(&source, options).map_err(|error| match regex::explain_rust_error(&source) {
            Some(problem) => Error::message(format!(
                "{problem}\n\nNote: You can use the '--fixed-strings' option to search for a literal string instead of a \
                 regular expression. Alternatively, you can also use the '--glob' option to match on a glob pattern."
            )),
            None => error.into(),
        })?;
        ChargedRegex::new(regex).map(Matcher::Regex)
    };
    settings.patterns.iter().filter(|pattern| !pattern.is_empty()).map(compile_one).collect()
}

impl Filters<'_> {
    fn admit(&self, process: &Process, tree: &Visible, kind: FileKind, follows: bool) -> bool {
        let (name, path) = (tree.walk.name(), tree.walk.path());
        let has_extension = |extension: &&[u8]| {
            let dot = name.len().saturating_sub(extension.len() + 1);
            dot > 0 && name[dot] == b'.' && name[dot + 1..].eq_ignore_ascii_case(extension)
        };
        let admitted = tree.walk.depth() >= self.min_depth
            && (self.kinds.is_empty() || self.kinds.contains(&kind))
            && (self.extensions.is_empty() || self.extensions.iter().any(has_extension))
            && (!self.executable || process.access(path, Access::EXECUTE).is_ok());
        if !admitted || !self.empty && self.sizes.is_empty() && self.times.is_empty() && self.owners == [None; 2] {
            return admitted;
        }
        let Ok(metadata) = (if follows { process.stat(path) } else { process.lstat(path) }) else { return false };
        let is_empty = || match kind {
            FileKind::Directory => process.read_dir(path).is_ok_and(|entries| entries.is_empty()),
            _ => metadata.is_file() && metadata.size == 0,
        };
        let mut owners = self.owners.iter().zip([metadata.uid, metadata.gid]);
        (!self.empty || is_empty())
            && self.sizes.iter().all(|sizes| metadata.is_file() && sizes.contains(&metadata.size))
            && self.times.iter().all(|times| times.contains(&metadata.modified))
            && owners.all(|(owner, id)| owner.is_none_or(|(wanted, is)| (wanted == id) == is))
    }
}

/// The directories to walk. An empty one is the working directory, with no `./` before its entries.
fn roots(run: &mut Run, settings: &Settings) -> Result<Vec<Vec<u8>>> {
    let is_for_programs = (settings.null || !settings.templates.is_empty()) && !settings.strips_prefix;
    let mut roots = Vec::new();
    for &root in if settings.roots.is_empty() { const { &[b"." as &[u8]] } } else { &settings.roots[..] } {
        if !run.process.stat(root).is_ok_and(|metadata| metadata.is_directory()) {
            complain(run, &[b"Search path '", root, b"' is not a directory."].concat());
        } else if settings.absolute {
            roots.push(run.process.realpath(root)?);
        } else {
            roots.push(if settings.roots.is_empty() && !is_for_programs { Vec::new() } else { root.to_vec() });
        }
    }
    if roots.is_empty() { Err(Error::message("No valid search paths given.")) } else { Ok(roots) }
}

fn search(run: &mut Run) -> Result {
    let (settings, mut rules) = Settings::parse(run)?;
    let (process, mut charge) = (run.process, Charge::default());
    let (roots, matchers) = (roots(run, &settings)?, compile(run, &settings, &rules, &mut charge)?);
    rules.set_globs(process, &roots[0], &settings.excluded)?;
    // Commands run once the walk is over, so that they cannot feed it.
    let (mut kept, mut results) = (Buffer::new(), 0);
    'roots: for root in &roots {
        let mut tree = Visible::new(process, &rules, root)?;
        'entries: while let Some(entry) = tree.advance()? {
            let kind = match entry {
                Ok(kind) => kind,
                Err(Trouble::BrokenLink) => FileKind::Symlink,
                Err(trouble) => {
                    if settings.shows_errors {
                        complain(run, &trouble.describe(tree.walk.path()));
                    }
                    continue;
                }
            };
            let subject = if settings.full_path { tree.real_path() } else { tree.walk.name() };
            for matcher in &matchers {
                if !match matcher {
                    Matcher::Regex(regex) => regex.is_match(run, subject)?,
                    Matcher::Glob(glob) => glob.is_match(subject.to_path_lossy()),
                } {
                    continue 'entries;
                }
            }
            if !settings.filters.admit(process, &tree, kind, rules.follows_links) {
                continue;
            }
            if settings.quiet {
                return Ok(());
            }
            tree.descends &= !settings.prunes;
            let separator = settings.separator.unwrap_or(b"/");
            let mut write =
                |bytes: &[u8]| if settings.templates.is_empty() { run.output.write(bytes) } else { kept.extend(bytes) };
            for (index, part) in tree.walk.path().split_str("/").enumerate() {
                write(if index > 0 { separator } else { b"" })?;
                write(part)?;
            }
            write(if kind == FileKind::Directory && settings.templates.is_empty() { separator } else { b"" })?;
            write(if settings.null || !settings.templates.is_empty() { b"\0" } else { b"\n" })?;
            results += 1;
            if results == settings.max_results {
                break 'roots;
            }
        }
    }
    run.status = settings.quiet.into();
    charge.grow(results as usize * size_of::<&[u8]>())?;
    let paths: Vec<&[u8]> = kept.split_str("\0").filter(|path| !path.is_empty()).collect();
    for path in &paths {
        settings.templates.iter().filter(|it| !it.is_batch).try_for_each(|template| template.run(run, &[path]))?;
    }
    for batch in paths.chunks(if settings.batch_size == 0 { usize::MAX } else { settings.batch_size }) {
        settings.templates.iter().filter(|it| it.is_batch).try_for_each(|template| template.run(run, batch))?;
    }
    Ok(())
}
