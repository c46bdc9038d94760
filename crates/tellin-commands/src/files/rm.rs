use super::prompt::confirm;
use super::walk::{Follow, Visit, Walk};
use super::{describe, names};
use crate::frame::*;
use tellin_kernel::{Access, Metadata, STDIN};

pub const RM: Command = Command {
    declaration: Declaration::new("rm", "Remove each FILE.")
        .usage(&["[OPTION]... [FILE]..."])
        .options(&[
            option("-f, --force", "never ask, and do not mind a missing file"),
            option("-i", "ask about each file"),
            option("-I", "ask once, if there are more than three files or with -r"),
            option("--interactive[=WHEN]", "ask never, once or always"),
            option("--one-file-system", "stay out of other mounts"),
            option("--no-preserve-root", "allow / to be removed"),
            option("--preserve-root[=all]", "refuse /, as is the default, or with all any mount point"),
            option("-r, -R, --recursive", "remove directories, with all that is in them"),
            option("-d, --dir", "remove empty directories"),
            option("-v, --verbose", "name each file that is removed"),
        ])
        .examples(&[example("mkdir -p a/b && rm -rv a", "removed directory 'a/b'\nremoved directory 'a'\n")]),
    main,
};

#[derive(Clone, Copy, Default, PartialEq)]
enum Ask {
    Never,
    /// About a file that cannot be written to, and only at a terminal.
    #[default]
    Protected,
    Once,
    Always,
}

#[derive(Default)]
pub struct Remover {
    ask: Ask,
    force: bool,
    recursive: bool,
    empty_directories: bool,
    verbose: bool,
    one_file_system: bool,
    allows_root: bool,
    refuses_mounts: bool,
}

fn main(run: &mut Run) -> Result {
    let mut remover = Remover::default();
    let operands =
        run.options(|run, option| remover.read_option(run, option)).map_err(|error| with_hint(run, error))?;
    run.expect_operands(&operands, usize::from(!remover.force), usize::MAX)?;
    if remover.ask == Ask::Once && !operands.is_empty() && (remover.recursive || operands.len() > 3) {
        let plural = if operands.len() == 1 { "" } else { "s" };
        let manner = if remover.recursive { " recursively" } else { "" };
        if !confirm(run, &format!("remove {} argument{plural}{manner}", operands.len()))? {
            return Ok(());
        }
    }
    operands.iter().try_for_each(|path| remover.remove(run, path))
}

/// A wrong option may have been meant for the name of a file.
fn with_hint(run: &Run, error: Error) -> Error {
    let is_file = |argument: &&&[u8]| matches!(argument, [b'-', _, ..]) && run.process.lstat(argument).is_ok();
    let (Error::Usage(message), Some(name)) = (&error, run.arguments.iter().find(is_file)) else { return error };
    let hint = format!("\nTry 'rm ./{}' to remove the file {}.", run.quote_before_colon(name), run.quote_file(name));
    Error::usage([message, hint.as_bytes()].concat())
}

/// Refuses to work through the whole filesystem.
pub fn refuse_root(run: &mut Run, path: &[u8], metadata: &Metadata) -> Result<bool> {
    let is_root = metadata.is_directory() && metadata.is_same_file(&run.process.stat(b"/")?);
    if is_root {
        let same = if path == b"/" { "" } else { " (same as '/')" };
        run.fail(format!("it is dangerous to operate recursively on {}{same}", run.quote_file(path)));
        run.fail("use --no-preserve-root to override this failsafe");
    }
    Ok(is_root)
}

impl Remover {
    /// Removes whole trees, and asks nothing.
    pub fn of_trees(verbose: bool) -> Remover {
        Remover { ask: Ask::Never, recursive: true, verbose, ..Remover::default() }
    }

    fn read_option(&mut self, run: &Run, option: Found) -> Result {
        use Ask::*;
        let when =
            [("never", Never), ("no", Never), ("none", Never), ("once", Once), ("always", Always), ("yes", Always)];
        match option.key {
            "--force" => (self.ask, self.force) = (Never, true),
            "--interactive" if option.has_value => {
                self.ask = run.choose(option, &when)?;
                self.force &= self.ask == Never;
            }
            "-i" | "--interactive" => (self.ask, self.force) = (Always, false),
            "-I" => (self.ask, self.force) = (Once, false),
            "--one-file-system" => self.one_file_system = true,
            "--no-preserve-root" => self.allows_root = true,
            "--preserve-root" if option.has_value && option.value != b"all" => {
                let value = run.quote_file(option.value);
                return Err(Error::message(format!("unrecognized --preserve-root argument: {value}")));
            }
            "--preserve-root" => (self.allows_root, self.refuses_mounts) = (false, option.has_value),
            "--recursive" => self.recursive = true,
            "--dir" => self.empty_directories = true,
            "--verbose" => self.verbose = true,
            _ => return Err(option.into()),
        }
        Ok(())
    }

    pub fn remove(&self, run: &mut Run, root: &[u8]) -> Result {
        let mut walk = Walk::new(run.process, root, Follow::Never)?;
        // The directories at depths below `kept` hold something that stays, and that has been explained already.
        let (mut kept, mut device) = (0, 0);
        while let Some(visit) = walk.step()? {
            let result = match visit {
                Visit::Entry(metadata) if metadata.is_directory() => {
                    device = if walk.depth() == 0 { metadata.device } else { device };
                    let entered = self.enter(run, &walk, &metadata, device);
                    if entered != Ok(true) || !self.recursive {
                        walk.skip();
                    }
                    match entered {
                        Ok(true) if !self.recursive => self.remove_one(run, &walk, &metadata, None),
                        _ => entered,
                    }
                }
                Visit::Leave(..) if walk.depth() < kept => Ok(false),
                Visit::Entry(metadata) | Visit::Cycle(metadata) => self.remove_one(run, &walk, &metadata, None),
                Visit::Leave(metadata, unreadable) => self.remove_one(run, &walk, &metadata, unreadable),
                Visit::Inaccessible(errno) => self.failure(run, &walk, errno),
            };
            if run.attempt(result)? != Some(true) {
                kept = walk.depth();
            }
        }
        Ok(())
    }

    fn failure(&self, run: &Run, walk: &Walk, errno: Errno) -> Result<bool> {
        if self.force && matches!(errno, Errno::ENOENT | Errno::ENOTDIR) {
            return Ok(true);
        }
        Err(errno).context(|| format!("cannot remove {}", run.quote_file(walk.path())))
    }

    /// Whether to go on with a directory.
    fn enter(&self, run: &mut Run, walk: &Walk, metadata: &Metadata, device: u64) -> Result<bool> {
        let (process, path) = (run.process, walk.path());
        let has_entries = || !process.read_dir(walk.name()).is_ok_and(|entries| entries.is_empty());
        if !self.recursive && (!self.empty_directories || has_entries()) {
            return self.failure(run, walk, if self.empty_directories { Errno::ENOTEMPTY } else { Errno::EISDIR });
        }
        if walk.depth() == 0 && matches!(names::base(path), b"." | b"..") {
            let path = run.quote_file(path);
            return Err(Error::message(format!("refusing to remove '.' or '..' directory: skipping {path}")));
        }
        if walk.depth() == 0 && !self.allows_root && refuse_root(run, path, metadata)? {
            return Ok(false);
        }
        let is_mount =
            self.refuses_mounts && walk.depth() == 0 && process.stat(&names::join(path, b".."))?.device != device;
        if is_mount || self.one_file_system && metadata.device != device {
            run.fail(format!("skipping {}, since it's on a different device", run.quote_file(path)));
            if is_mount {
                run.fail("and --preserve-root=all is in effect");
            }
            return Ok(false);
        }
        match self.caution(run, walk, metadata) {
            Some(caution) if has_entries() => {
                confirm(run, &format!("descend into {caution}directory {}", run.quote_file(path)))
            }
            _ => Ok(true),
        }
    }

    /// If the user is to be asked, the words that go before the file's kind.
    fn caution(&self, run: &Run, walk: &Walk, metadata: &Metadata) -> Option<&'static str> {
        if self.ask == Ask::Never || self.ask != Ask::Always && !run.process.is_terminal(STDIN) {
            return None;
        }
        if !metadata.is_symlink() && run.process.access(walk.name(), Access::WRITE) == Err(Errno::EACCES) {
            return Some("write-protected ");
        }
        (self.ask == Ask::Always).then_some("")
    }

    /// Tells whether the directories above may still be tried.
    fn remove_one(&self, run: &mut Run, walk: &Walk, metadata: &Metadata, unreadable: Option<Errno>) -> Result<bool> {
        if let Some(caution) = self.caution(run, walk, metadata)
            && !confirm(run, &format!("remove {caution}{} {}", describe::kind(metadata), run.quote_file(walk.path())))?
        {
            return Ok(true);
        }
        let is_directory = metadata.is_directory();
        if let Err(errno) = if is_directory { run.process.rmdir(walk.name()) } else { run.process.unlink(walk.name()) }
        {
            return self.failure(run, walk, unreadable.unwrap_or(errno));
        }
        if self.verbose {
            let kind = if is_directory { "directory " } else { "" };
            writeln!(run.output, "removed {kind}{}", run.quote_file(walk.path()))?;
        }
        Ok(true)
    }
}
