//! patch's options.

use crate::files::destination::{Backups, Numbering};
use crate::frame::*;
use tellin_text::patch::Format;

pub const DECLARATION: Declaration = Declaration::new("patch", "Apply the changes that diff found to files.")
    .usage(&["[OPTION]... [FILE [PATCH]]"])
    .options(&[
        option("-i, --input=PATCH", "read the patch from a file"),
        option("-p, --strip=NUM", "drop NUM leading parts of each name, and not all its directories"),
        option("-d, --directory=DIR", "work in DIR"),
        option("-F, --fuzz=NUM", "overlook up to NUM lines of context, and not 2"),
        option("-l, --ignore-whitespace", "let any run of blanks match any other"),
        option("-u, --unified", "look only for unified diffs"),
        option("-c, --context", "look only for context diffs"),
        option("-n, --normal", "look only for normal diffs"),
        option("-R, --reverse", "undo the patch"),
        option("-N, --forward", "skip a patch that seems to be applied already"),
        option("-t, --batch", "undo a patch that seems to be applied already"),
        option("-f, --force", "never suspect that a patch is applied already"),
        option("-o, --output=FILE", "write the result to FILE, or with - to standard output"),
        option("-r, --reject-file=FILE", "keep failed hunks in FILE, or with - nowhere"),
        option("--reject-format=FORMAT", "keep them as context or unified"),
        option("-E, --remove-empty-files", "remove files that end up empty"),
        option("-b, --backup", "keep each old file as FILE.orig"),
        option("--backup-if-mismatch", "keep it if the patch did not fit exactly, which is the default"),
        option("--no-backup-if-mismatch", "do not"),
        option("-V, --version-control=STYLE", "name backups as simple, numbered or existing"),
        option("-B, --prefix=TEXT", "name a backup with TEXT before its path"),
        option("-Y, --basename-prefix=TEXT", "name a backup with TEXT before its last part"),
        option("-z, --suffix=TEXT", "name a backup with TEXT after it"),
        option("-s, --quiet, --silent", "print only what goes wrong"),
        option("--verbose", "tell of every step"),
        option("--dry-run", "change nothing"),
        option("--binary", "keep the carriage returns of a patch with CRLF"),
        option("--read-only=ACTION", "for a read-only file: ignore, warn or fail"),
        option("-g, --get=NUM", "only 0: fetch nothing from version control"),
        option("-v, --version", "show the version"),
        missing("-e, --ed"),
        missing("-D, --ifdef=NAME"),
        missing("--merge[=STYLE]"),
        missing("-Z, --set-utc"),
        missing("-T, --set-time"),
        missing("--quoting-style=STYLE"),
        missing("--posix"),
        missing("--follow-symlinks"),
    ])
    .notes("Questions get their default answers, as when there is no terminal. Scripts for ed are not read.")
    .examples(&[example("echo a >f; echo b | diff f - | patch f; cat f", "patching file f\nb\n")])
    .statuses(2, 2);

#[derive(Clone, Copy, Default, PartialEq)]
pub enum ReadOnly {
    Ignore,
    #[default]
    Warn,
    Fail,
}

#[derive(Default)]
pub struct Settings<'a> {
    pub file: Option<&'a [u8]>,
    pub input: Option<&'a [u8]>,
    pub output: Option<&'a [u8]>,
    pub rejects: Option<&'a [u8]>,
    pub reject_format: Option<Format>,
    pub format: Option<Format>,
    pub strip: Option<usize>,
    pub fuzz: usize,
    pub loose: bool,
    pub reverse: bool,
    pub forward: bool,
    pub batch: bool,
    pub force: bool,
    pub removes_empty: bool,
    pub backs_up: bool,
    pub backs_up_mismatch: bool,
    pub numbering: Option<Numbering>,
    /// What a backup's name has before its path, before its last part, and at its end.
    pub affixes: [Option<&'a [u8]>; 3],
    pub quiet: bool,
    pub verbose: bool,
    pub dry_run: bool,
    pub binary: bool,
    pub read_only: ReadOnly,
}

/// A failure that ends the run.
pub fn fatal(message: impl AsRef<[u8]>) -> Error {
    Error::message([b"**** ", message.as_ref()].concat())
}

fn count(value: &[u8], what: &str) -> Result<usize> {
    let is_negative = value.strip_prefix(b"-").and_then(saturating_count).is_some();
    let problem: &[u8] = if is_negative { b" is negative" } else { b" is not a number" };
    saturating_count(value).ok_or_else(|| fatal([what.as_bytes(), b" ", value, problem].concat()))
}

const STYLES: &[(&str, Numbering)] = &[
    ("none", Numbering::Always),
    ("off", Numbering::Always),
    ("simple", Numbering::Never),
    ("never", Numbering::Never),
    ("existing", Numbering::IfExisting),
    ("nil", Numbering::IfExisting),
    ("numbered", Numbering::Always),
    ("t", Numbering::Always),
];

impl<'a> Settings<'a> {
    pub fn read(run: &mut Run<'a>) -> Result<Self> {
        let mut this = Settings { fuzz: 2, backs_up_mismatch: true, ..Settings::default() };
        let operands = run.options(|run, option| {
            let value = option.value;
            match option.key {
                "--input" => this.input = Some(value),
                "--strip" => this.strip = Some(count(value, "strip count")?),
                "--directory" => {
                    run.process.chdir(value).context(|| [b"**** Can't change to directory ", value, b" "].concat())?
                }
                "--fuzz" => this.fuzz = count(value, "fuzz factor")?,
                "--ignore-whitespace" => this.loose = true,
                "--unified" => this.format = Some(Format::Unified),
                "--context" => this.format = Some(Format::Context),
                "--normal" => this.format = Some(Format::Normal),
                "--reverse" => this.reverse = true,
                "--forward" => this.forward = true,
                "--batch" => this.batch = true,
                "--force" => this.force = true,
                "--output" => this.output = Some(value),
                "--reject-file" => this.rejects = Some(value),
                "--reject-format" => {
                    this.reject_format =
                        Some(run.choose(option, &[("context", Format::Context), ("unified", Format::Unified)])?);
                }
                "--remove-empty-files" => this.removes_empty = true,
                "--backup" => this.backs_up = true,
                "--backup-if-mismatch" => this.backs_up_mismatch = true,
                "--no-backup-if-mismatch" => this.backs_up_mismatch = false,
                "--version-control" => this.numbering = Some(run.choose(option, STYLES)?),
                "--prefix" | "--basename-prefix" if value.is_empty() => return Err(fatal("backup prefix is empty")),
                "--suffix" if value.is_empty() => return Err(fatal("backup suffix is empty")),
                "--prefix" => this.affixes[0] = Some(value),
                "--basename-prefix" => this.affixes[1] = Some(value),
                "--suffix" => this.affixes[2] = Some(value),
                "--quiet" => (this.quiet, this.verbose) = (true, false),
                "--verbose" => (this.quiet, this.verbose) = (false, true),
                "--dry-run" => this.dry_run = true,
                "--binary" => this.binary = true,
                "--read-only" => {
                    let actions = [("ignore", ReadOnly::Ignore), ("warn", ReadOnly::Warn), ("fail", ReadOnly::Fail)];
                    this.read_only = run.choose(option, &actions)?;
                }
                "--get" if value == b"0" => {}
                _ => return Err(option.into()),
            }
            Ok(())
        })?;
        if let Some(extra) = operands.get(2) {
            return Err(Error::usage([extra, &b": extra operand"[..]].concat()));
        }
        Ok(Settings { file: operands.first().copied(), input: operands.get(1).copied().or(this.input), ..this })
    }

    pub fn backup_name(&self, run: &Run, path: &[u8]) -> Vec<u8> {
        if self.affixes.iter().any(Option::is_some) {
            let [prefix, infix, suffix] = self.affixes.map(Option::unwrap_or_default);
            let (directory, base) = path.split_at(memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1));
            return [prefix, directory, infix, base, suffix].concat();
        }
        let environment = run.process.env();
        let style = environment.get(b"PATCH_VERSION_CONTROL").or(environment.get(b"VERSION_CONTROL"));
        let inherited = STYLES.iter().find(|known| Some(known.0.as_bytes()) == style).map(|known| known.1);
        let suffix = environment.get(b"SIMPLE_BACKUP_SUFFIX").filter(|suffix| !suffix.is_empty()).unwrap_or(b".orig");
        Backups { numbering: self.numbering.or(inherited).unwrap_or(Numbering::IfExisting), suffix: suffix.to_vec() }
            .name(run, path)
    }
}
