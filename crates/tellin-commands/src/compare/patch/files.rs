//! Puts results in place. Each file is replaced by a rename, so it is whole whenever the command stops.

use super::Session;
use crate::files::names;
use crate::frame::*;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{FileKind, Metadata};

pub const KIND_BITS: u32 = 0o170_000;
pub const LINK: u32 = 0o120_000;

/// What is to become of a file.
pub struct Outcome {
    /// The content and mode, or `None` to remove it.
    pub content: Option<(Buffer, u32)>,
    pub backs_up: bool,
}

impl Session<'_, '_> {
    /// Whether no symbolic link leads `path` out of the working directory. A name that the user gave may go anywhere.
    pub(super) fn is_confined(&self, path: &[u8]) -> bool {
        let (process, mut ancestors) = (self.run.process, names::ancestors(path));
        let is_inside = |real: Vec<u8>| process.cwd().is_ok_and(|top| names::is_within(&real, &top));
        let stays = |part: &[u8]| {
            !process.lstat(part).is_ok_and(|file| file.is_symlink()) || process.realpath(part).is_ok_and(is_inside)
        };
        self.settings.file.is_some() || ancestors.all(stays)
    }

    fn make_directories(&self, path: &[u8]) {
        // Whatever fails here is reported when the file cannot be made.
        names::ancestors(path).for_each(|directory| _ = self.run.process.mkdir(directory, 0o777));
    }

    pub(super) fn new_mode(&self) -> u32 {
        0o666 & !self.run.process.umask()
    }

    pub(super) fn replace(&self, path: &[u8], content: &[u8], mode: u32, backup: Option<&[u8]>) -> Result {
        self.make_directories(path);
        let like = Metadata::new(FileKind::File, mode & 0o777, 0, 0);
        let mut replacement = Replacement::new(self.run, path.to_vec(), &like);
        let written = content.chunks(1 << 16).try_for_each(|chunk| replacement.write(chunk));
        written.and_then(|()| replacement.commit(backup)).map_err(|error| match error {
            Error::Message(message) => super::fatal(message),
            other => other,
        })
    }

    /// Carries out the outcomes that are waiting. Those of a git patch wait, since it reads each file as it was.
    pub(super) fn settle(&mut self) -> Result {
        let process = self.run.process;
        let mut outcomes: Vec<_> = std::mem::take(&mut self.waiting).into_iter().collect();
        outcomes.sort_by_key(|(_, outcome)| outcome.content.is_none());
        for (path, Outcome { content, backs_up }) in outcomes {
            let failed = |verb: &str| [b"**** Can't ", verb.as_bytes(), b" ", &path, b" "].concat();
            if !self.is_confined(&path) {
                return Err(Errno::EXDEV).context(|| failed("create file"));
            }
            let (exists, is_first) = (process.lstat(&path).is_ok(), self.remember(&path)?);
            let mut backup = (backs_up && is_first).then(|| self.settings.backup_name(self.run, &path));
            backup.iter().for_each(|name| self.make_directories(name));
            if let Some(name) = backup.take_if(|_| !exists) {
                self.replace(&name, b"", self.new_mode(), None)?;
            }
            if let Some((content, mode)) = content.as_ref().filter(|(_, mode)| mode & KIND_BITS != LINK) {
                self.replace(&path, content, *mode, backup.as_deref())?;
                continue;
            } else if exists {
                let removed = backup.map_or_else(|| process.unlink(&path), |name| process.rename(&path, &name));
                removed.context(|| failed("remove file"))?;
            }
            if let Some((target, _)) = content {
                self.make_directories(&path);
                process.symlink(&target, &path).context(|| failed("create symbolic link"))?;
            } else {
                let directories: Vec<&[u8]> = names::ancestors(&path).collect();
                _ = directories.iter().rev().try_for_each(|directory| process.rmdir(directory));
            }
        }
        Ok(())
    }

    /// Tells whether this is the first time that this run writes `path`.
    fn remember(&mut self, path: &[u8]) -> Result<bool> {
        self.charge.grow(path.len() + 64)?;
        Ok(self.written.insert(path.to_vec()))
    }

    /// Replaces a file of rejects, or adds to it if this run made it.
    pub(super) fn save_rejects(&mut self, path: &[u8], rejects: &[u8]) -> Result {
        let is_first = self.remember(path)?;
        if self.settings.rejects.is_some() || !is_first {
            return self.append(path, rejects, is_first);
        }
        self.replace(path, rejects, self.new_mode(), None)
    }

    pub(super) fn append(&self, path: &[u8], bytes: &[u8], truncates: bool) -> Result {
        use tellin_kernel::OpenFlags as Flags;
        let (process, start) = (self.run.process, if truncates { Flags::TRUNCATE } else { Flags::empty() });
        let opened = process.open(path, Flags::APPEND | Flags::CREATE | start, 0o666);
        let written = opened.and_then(|fd| process.write(fd, bytes).and(process.close(fd)));
        written.context(|| [b"**** Can't create file ", path, b" "].concat())
    }
}
