//! What `chmod`, `chown` and `chgrp` share: their options, and the visit to each file.

use super::rm::refuse_root;
use super::walk::{Follow, Visit, Walk};
use crate::frame::*;
use tellin_kernel::Metadata;
use tellin_text::options::Entry;

pub const CHANGES: Entry = option("-c, --changes", "name each file that changes");
pub const SILENT: Entry = option("-f, --silent, --quiet", "leave out most error messages");
pub const VERBOSE: Entry = option("-v, --verbose", "name every file");
pub const ALLOW_ROOT: Entry = option("--no-preserve-root", "allow -R on /, which is the default");
pub const REFUSE_ROOT: Entry = option("--preserve-root", "refuse -R on /");
pub const REFERENCE: Entry = option("--reference=FILE", "copy the setting from FILE");
pub const RECURSIVE: Entry = option("-R, --recursive", "change all that is in directories too");

#[derive(Default)]
pub struct Change<'a> {
    pub names_changed: bool,
    pub names_all: bool,
    pub recursive: bool,
    pub reference: Option<&'a [u8]>,
    silent: bool,
    refuses_root: bool,
}

impl<'a> Change<'a> {
    pub fn read_option(&mut self, option: Found<'a>) -> Result {
        match option.key {
            "--changes" | "--verbose" => (self.names_changed, self.names_all) = (true, option.key == "--verbose"),
            "--silent" => self.silent = true,
            "--no-preserve-root" | "--preserve-root" => self.refuses_root = option.key == "--preserve-root",
            "--reference" => self.reference = Some(option.value),
            "--recursive" => self.recursive = true,
            _ => return Err(option.into()),
        }
        Ok(())
    }

    pub fn reference(&self, run: &Run) -> Result<Option<Metadata>> {
        let examine =
            |path| run.process.stat(path).context(|| format!("failed to get attributes of {}", run.quote_file(path)));
        self.reference.map(examine).transpose()
    }

    /// Reports a failure unless told to be silent, and tells whether all was well.
    pub fn attempt(&self, run: &mut Run, result: Result) -> Result<bool> {
        match result {
            Err(Error::Message(_)) if self.silent => run.status = 1,
            _ => return Ok(run.attempt(result)?.is_some()),
        }
        Ok(false)
    }

    /// Gives `apply` each file, with no metadata if it is out of reach. A directory comes first or last.
    pub fn for_each(
        &self,
        run: &mut Run,
        root: &[u8],
        (follow, directories_last): (Follow, bool),
        mut apply: impl FnMut(&mut Run, &Walk, Option<Metadata>) -> Result,
    ) -> Result {
        let mut walk = Walk::new(run.process, root, follow)?;
        while let Some(visit) = walk.step()? {
            let path = |run: &Run| run.quote_file(walk.path());
            let failure = match visit {
                Visit::Entry(metadata) | Visit::Cycle(metadata) => {
                    let enters = self.recursive && metadata.is_directory() && matches!(visit, Visit::Entry(_));
                    let is_refused = enters && self.refuses_root && refuse_root(run, walk.path(), &metadata)?;
                    if !(is_refused || enters && directories_last) {
                        apply(run, &walk, Some(metadata))?;
                    }
                    if is_refused || !enters {
                        walk.skip();
                    }
                    continue;
                }
                Visit::Leave(metadata, None) => {
                    if directories_last {
                        apply(run, &walk, Some(metadata))?;
                    }
                    continue;
                }
                Visit::Leave(_, Some(errno)) => Err(errno).context(|| format!("cannot read directory {}", path(run))),
                Visit::Inaccessible(Errno::ENOENT) if let Ok(link) = run.process.lstat(walk.name()) => {
                    if directories_last {
                        apply(run, &walk, Some(link))?;
                        continue;
                    }
                    Err(Error::message(format!("cannot operate on dangling symlink {}", path(run))))
                }
                Visit::Inaccessible(errno) => Err(errno).context(|| format!("cannot access {}", path(run))),
            };
            self.attempt(run, failure)?;
            apply(run, &walk, None)?;
        }
        Ok(())
    }
}
