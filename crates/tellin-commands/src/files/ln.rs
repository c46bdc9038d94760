use super::canonical::{Existing, canonical};
use super::destination::{self, Backups, Destination, Target};
use super::prompt::confirm;
use super::{names, walk};
use crate::frame::*;
use tellin_kernel::{Metadata, Process};

pub const LN: Command = Command {
    declaration: Declaration::new("ln", "Make a hard or symbolic link to each TARGET.")
        .usage(&["[OPTION]... TARGET [NAME]", "[OPTION]... TARGET... DIRECTORY", "[OPTION]... -t DIRECTORY TARGET..."])
        .options(&[
            destination::BACKUP,
            option("-d, -F, --directory", "try to hard link a directory, which fails"),
            option("-f, --force", "replace what is there"),
            option("-i, --interactive", "ask before replacing"),
            option("-L, --logical", "hard link the file that a symbolic TARGET leads to"),
            option("-n, --no-dereference", "take a NAME that links to a directory for a plain name"),
            option("-P, --physical", "hard link a symbolic TARGET itself, which is the default"),
            option("-r, --relative", "with -s, store the path from the link to TARGET"),
            option("-s, --symbolic", "make symbolic links"),
            destination::SUFFIX,
            destination::DIRECTORY,
            destination::NO_DIRECTORY,
            option("-v, --verbose", "name each link"),
        ])
        .examples(&[example("ln -s /tmp scratch && readlink scratch", "/tmp\n")]),
    main,
};

#[derive(Default)]
struct Linker {
    symbolic: bool,
    relative: bool,
    logical: bool,
    directories: bool,
    force: bool,
    interactive: bool,
    verbose: bool,
    backups: Option<Backups>,
}

fn main(run: &mut Run) -> Result {
    let (mut linker, mut destination, mut follows_name) = (Linker::default(), Destination::default(), true);
    let mut operands = run.options(|run, option| {
        match option.key {
            "--directory" => linker.directories = true,
            "--force" => (linker.force, linker.interactive) = (true, false),
            "--interactive" => (linker.force, linker.interactive) = (false, true),
            "--logical" | "--physical" => linker.logical = option.key == "--logical",
            "--no-dereference" => follows_name = false,
            "--relative" => linker.relative = true,
            "--symbolic" => linker.symbolic = true,
            "--verbose" => linker.verbose = true,
            "--target-directory" => {
                let name = run.quote_file(option.value);
                if !run.process.stat(option.value).context(|| format!("failed to access {name}"))?.is_directory() {
                    return Err(Error::message(format!("target {name} is not a directory")));
                }
                destination.read_option(option)?;
            }
            _ => destination.read_option(option)?,
        }
        Ok(())
    })?;
    if linker.relative && !linker.symbolic && !operands.is_empty() {
        return Err(Error::message("cannot do --relative without --symbolic"));
    }
    match operands[..] {
        [_] if !destination.is_file => destination.directory = destination.directory.or(Some(b".")),
        [_, name] if !follows_name && destination.directory.is_none() => {
            destination.is_file |= run.process.readlink(name).is_ok();
        }
        _ => {}
    }
    let target = destination.target(run, &mut operands)?;
    linker.backups = destination.backups(run)?;
    for source in operands {
        let path = match target {
            Target::Directory(directory) => names::join(directory, names::base(source)),
            Target::File(path) => path.to_vec(),
        };
        let result = linker.link(run, source, &path);
        run.attempt(result)?;
    }
    Ok(())
}

/// Whether two paths are one entry of one directory.
pub fn is_same_entry(process: &Process, left: &[u8], right: &[u8]) -> bool {
    let directories = || (process.stat(names::directory(left)), process.stat(names::directory(right)));
    names::base(left) == names::base(right)
        && matches!(directories(), (Ok(left), Ok(right)) if left.is_same_file(&right))
}

impl Linker {
    fn link(&self, run: &mut Run, source: &[u8], path: &[u8]) -> Result {
        let process = run.process;
        let (mut text, mut original) = (source.to_vec(), None);
        if !self.symbolic {
            let metadata = walk::examine(process, source, self.logical)
                .context(|| format!("failed to access {}", run.quote_file(source)))?;
            if metadata.is_directory() && !self.directories {
                let name = run.quote_before_colon(source);
                return Err(Error::message(format!("{name}: hard link not allowed for directory")));
            }
            original = Some(metadata);
        } else if self.relative && !source.is_empty() {
            let resolve = |path| canonical(process, path, Existing::None, true);
            text = names::relative(&resolve(source)?, &resolve(names::directory(path))?);
        }
        let make = |path: &[u8]| match (self.symbolic, self.logical) {
            (true, _) => process.symlink(&text, path),
            (_, true) => process.link(&process.realpath(source)?, path),
            _ => process.link(source, path),
        };
        let (mut result, mut backup) = (make(path), None);
        if result == Err(Errno::EEXIST) && (self.force || self.interactive || self.backups.is_some()) {
            let existing = process.lstat(path).context(|| format!("failed to access {}", run.quote_file(path)))?;
            if !self.may_replace(run, source, original, path, &existing)? {
                return Ok(());
            }
            // The link is made aside and then renamed, so that a failure loses nothing.
            let aside = names::join(names::directory(path), format!(".ln{}", process.pid()).as_bytes());
            result = make(&aside);
            if result.is_ok() {
                backup = self.backups.as_ref().map(|backups| backups.name(run, path));
                let kept = backup.as_ref().map_or(Ok(()), |backup| process.rename(path, backup));
                result = kept.and_then(|()| process.rename(&aside, path));
                _ = process.unlink(&aside);
                kept.context(|| format!("cannot backup {}", run.quote_file(path)))?;
            }
        }
        let arrow = if self.symbolic { "->" } else { "=>" };
        let both = |run: &Run| format!("{} {arrow} {}", run.quote_file(path), run.quote_file(&text));
        result.context(|| match (self.symbolic, result) {
            (true, _) if result == Err(Errno::ENAMETOOLONG) || text.is_empty() => {
                format!("failed to create symbolic link {}", both(run))
            }
            (true, _) => format!("failed to create symbolic link {}", run.quote_file(path)),
            (_, Err(Errno::EEXIST | Errno::EROFS)) => format!("failed to create hard link {}", run.quote_file(path)),
            _ => format!("failed to create hard link {}", both(run)),
        })?;
        if self.verbose {
            let backup = backup.map_or(String::new(), |backup| format!("{} ~ ", run.quote_file(&backup)));
            writeln!(run.output, "{backup}{}", both(run))?;
        }
        Ok(())
    }

    fn may_replace(
        &self,
        run: &mut Run,
        source: &[u8],
        original: Option<Metadata>,
        path: &[u8],
        existing: &Metadata,
    ) -> Result<bool> {
        if existing.is_directory() {
            return Err(Error::message(format!("{}: cannot overwrite directory", run.quote_before_colon(path))));
        }
        if (if self.backups.is_some() { !self.symbolic } else { self.force })
            && let Some(original) = original.or_else(|| run.process.stat(source).ok())
            && original.is_same_file(existing)
            && (original.links == 1 || is_same_entry(run.process, source, path))
        {
            let (source, path) = (run.quote_file(source), run.quote_file(path));
            return Err(Error::message(format!("{source} and {path} are the same file")));
        }
        Ok(!self.interactive || confirm(run, &format!("replace {}", run.quote_file(path)))?)
    }
}
