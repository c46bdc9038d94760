//! Where `cp`, `mv`, `ln` and `install` put each source, and what becomes of a file that is already there.

use super::names;
use crate::frame::*;
use tellin_text::options::Entry;

pub const BACKUP: Entry = option("-b, --backup[=KIND]", "keep what is replaced: none, numbered, existing or simple");
pub const SUFFIX: Entry = option("-S, --suffix=SUFFIX", "end the names of simple backups with SUFFIX, not ~");
pub const DIRECTORY: Entry = option("-t, --target-directory=DIRECTORY", "put every source into DIRECTORY");
pub const NO_DIRECTORY: Entry = option("-T, --no-target-directory", "take the last operand for the new name itself");

#[derive(Clone, Copy, PartialEq)]
pub enum Numbering {
    Always,
    IfExisting,
    Never,
}

/// The options above.
#[derive(Default)]
pub struct Destination<'a> {
    pub directory: Option<&'a [u8]>,
    pub is_file: bool,
    backup: Option<&'a [u8]>,
    suffix: Option<&'a [u8]>,
}

pub enum Target<'a> {
    File(&'a [u8]),
    Directory(&'a [u8]),
}

impl Target<'_> {
    pub fn path_for(&self, source: &[u8]) -> Vec<u8> {
        match (self, names::base(source)) {
            (Target::File(path), _) => path.to_vec(),
            (Target::Directory(directory), b"..") => names::join(directory, b"."),
            (Target::Directory(directory), b"/") => names::join(directory, b""),
            (Target::Directory(directory), name) => names::join(directory, name),
        }
    }
}

impl<'a> Destination<'a> {
    pub fn read_option(&mut self, option: Found<'a>) -> Result {
        match option.key {
            "--backup" if option.has_value => self.backup = Some(option.value),
            "--backup" => self.backup = self.backup.or(Some(b"")),
            "--suffix" => (self.backup, self.suffix) = (self.backup.or(Some(b"")), Some(option.value)),
            "--target-directory" if self.directory.is_some() => {
                return Err(Error::message("multiple target directories specified"));
            }
            "--target-directory" => self.directory = Some(option.value),
            "--no-target-directory" => self.is_file = true,
            _ => return Err(option.into()),
        }
        Ok(())
    }

    pub fn wants_backup(&self) -> bool {
        self.backup.is_some()
    }

    /// Takes the target off the operands, which leaves the sources.
    pub fn target(&self, run: &Run, operands: &mut Operands<'a>) -> Result<Target<'a>> {
        let require_directory = |path| run.process.place(path).map(|_| Target::Directory(path));
        match (self.directory, &operands[..]) {
            (_, []) => Err(Error::usage("missing file operand")),
            (None, [only]) => {
                Err(Error::usage(format!("missing destination file operand after {}", run.quote_file(only))))
            }
            (Some(_), _) if self.is_file => {
                Err(Error::message("cannot combine --target-directory (-t) and --no-target-directory (-T)"))
            }
            (Some(path), _) => require_directory(path).context(|| format!("target directory {}", run.quote_file(path))),
            (None, [_, _, extra, ..]) if self.is_file => {
                Err(Error::usage(format!("extra operand {}", run.quote_file(extra))))
            }
            (None, &[.., last]) => {
                operands.pop();
                match if self.is_file { Ok(Target::File(last)) } else { require_directory(last) } {
                    Err(_) if operands.len() == 1 => Ok(Target::File(last)),
                    target => target.context(|| format!("target {}", run.quote_file(last))),
                }
            }
        }
    }

    pub fn backups(&self, run: &Run) -> Result<Option<Backups>> {
        let Some(kind) = self.backup else { return Ok(None) };
        let environment = run.process.env();
        let (subject, kind) = match kind {
            b"" => ("$VERSION_CONTROL", environment.get(b"VERSION_CONTROL").unwrap_or_default()),
            _ => ("backup type", kind),
        };
        let (never, existing, always) = (Some(Numbering::Never), Some(Numbering::IfExisting), Some(Numbering::Always));
        #[rustfmt::skip]
        let kinds = [
            ("none", None), ("off", None), ("simple", never), ("never", never), ("existing", existing),
            ("nil", existing), ("numbered", always), ("t", always),
        ];
        let numbering = match kind {
            b"" => existing,
            _ => tellin_text::options::choose(subject, kind, &kinds, run.utf8).map_err(Error::usage)?,
        };
        let suffix = self.suffix.or(environment.get(b"SIMPLE_BACKUP_SUFFIX"));
        let suffix = suffix.filter(|suffix| !suffix.is_empty() && !suffix.contains(&b'/')).unwrap_or(b"~");
        Ok(numbering.map(|numbering| Backups { numbering, suffix: suffix.to_vec() }))
    }
}

pub struct Backups {
    pub numbering: Numbering,
    pub suffix: Vec<u8>,
}

impl Backups {
    /// The name under which to keep the file at `path`.
    pub fn name(&self, run: &Run, path: &[u8]) -> Vec<u8> {
        let path = names::without_trailing_slashes(path);
        let version = |name: &[u8]| {
            let digits = name.strip_prefix(names::base(path))?.strip_prefix(b".~")?.strip_suffix(b"~")?;
            str::from_utf8(digits).ok().filter(|_| matches!(digits, [b'1'..=b'9', ..]))?.parse::<u64>().ok()
        };
        let latest = || {
            let entries = run.process.read_dir(names::directory(path)).ok()?;
            entries.iter().filter_map(|entry| version(&entry.name)).max()
        };
        let latest = match self.numbering {
            Numbering::Never => None,
            Numbering::IfExisting => latest(),
            Numbering::Always => latest().or(Some(0)),
        };
        match latest {
            Some(latest) => [path, format!(".~{}~", u128::from(latest) + 1).as_bytes()].concat(),
            None => [path, &self.suffix].concat(),
        }
    }
}
