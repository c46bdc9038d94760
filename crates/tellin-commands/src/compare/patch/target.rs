//! Chooses the file that a patch is for, and notices a patch that runs the wrong way.

use super::Session;
use crate::files::names;
use crate::frame::*;
use tellin_kernel::Metadata;
use tellin_text::patch::{Header, Presence};

impl Session<'_, '_> {
    pub(super) fn look(&self, path: &[u8]) -> Option<Metadata> {
        let is_doomed = self.waiting.get(path).is_some_and(|outcome| outcome.content.is_none());
        self.run.process.lstat(path).ok().filter(|_| !is_doomed && self.is_confined(path))
    }

    /// Whether a name from the patch stays below the working directory. It says so once if not.
    pub(super) fn is_safe(&mut self, name: &[u8]) -> Result<bool> {
        let is_safe = !name.starts_with(b"/") && names::components(name).all(|part| part != b"..");
        if is_safe || self.run.process.cwd().is_ok_and(|path| path == b"/") {
            return Ok(true);
        } else if !self.refused.iter().any(|known| known == name) {
            self.refused.push(name.to_vec());
            self.say(&[b"Ignoring potentially dangerous file name ", &self.quoted(name), b"\n"])?;
        }
        Ok(false)
    }

    /// The shortest safe name.
    fn best<'n>(&mut self, mut names: Vec<&'n [u8]>) -> Result<Option<&'n [u8]>> {
        names.sort_by_key(|name| (names::components(name).count(), names::base(name).len(), name.len()));
        for name in names {
            if self.is_safe(name)? {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    pub(super) fn choose(&mut self, header: &Header) -> Result<Option<Vec<u8>>> {
        if let Some(file) = self.settings.file {
            return self.check_direction(header, file).map(|_| Some(file.to_vec()));
        }
        let mut names: Vec<&[u8]> = header.sides.iter().filter_map(|side| side.name.as_deref()).collect();
        names.extend(header.index.as_deref().filter(|_| names.is_empty()));
        let mut existing: Vec<&[u8]> = names.iter().copied().filter(|name| self.look(name).is_some()).collect();
        let source = header.sides[usize::from(self.is_reversed)].name.as_deref();
        if (header.renames || header.copies) && source.is_some_and(|source| existing.contains(&source)) {
            existing.retain(|&name| Some(name) == source);
        }
        let mut chosen = self.best(existing)?;
        if let Some(name) = chosen.or(names.last().copied())
            && self.check_direction(header, name)?
            && self.is_safe(name)?
        {
            chosen = Some(name);
        }
        if chosen.is_none() && header.sides[usize::from(self.is_reversed)].presence != Presence::Unknown {
            let to_make =
                |name: &[u8]| names::ancestors(name).filter(|part| self.run.process.stat(part).is_err()).count();
            let fewest = names.iter().map(|name| to_make(name)).min();
            names.retain(|name| Some(to_make(name)) == fewest);
            chosen = self.best(names)?;
        }
        Ok(chosen.map(<[u8]>::to_vec))
    }

    /// Tells whether the patch would create a file that exists, or the like, and decides what to do about that.
    fn check_direction(&mut self, header: &Header, name: &[u8]) -> Result<bool> {
        let file = self.look(name);
        let (is_absent, is_empty) = (file.is_none(), file.as_ref().is_none_or(|file| file.size == 0));
        let presence = |flips: bool| header.sides[usize::from(self.is_reversed ^ flips)].presence;
        let is_expected =
            is_empty && presence(is_absent) == Presence::Empty && presence(!is_absent) == Presence::Absent;
        if is_expected || presence(is_empty) < if is_empty { Presence::Empty } else { Presence::Absent } {
            return Ok(false);
        }
        let (verb, state) = match (is_absent, is_empty) {
            (true, _) => ("delete", "does not exist"),
            (_, true) => ("empty out", "is already empty"),
            _ => ("create", "already exists"),
        };
        let start =
            format!("The next patch{} would {verb} the file ", if self.is_reversed { ", when reversed," } else { "" });
        self.suspect(&[start.as_bytes(), &self.quoted(name), b",\nwhich ", state.as_bytes(), b"!"].concat())?;
        Ok(true)
    }

    /// Says that the patch seems reversed. Then it is skipped, turned round or forced, as the options have it.
    pub(super) fn suspect(&mut self, reason: &[u8]) -> Result {
        let settings = self.settings;
        if settings.forward {
            self.is_skipping = true;
            self.say(&[reason, b"  Skipping patch.\n"])
        } else if settings.force {
            self.tell(&[reason, b"  Applying it anyway.\n"])
        } else if settings.batch {
            self.is_reversed ^= true;
            self.say(&[reason, if self.is_reversed { b"  Assuming -R.\n" } else { b"  Ignoring -R.\n" }])
        } else {
            self.is_skipping = true;
            self.say(&[
                reason,
                if self.is_reversed { b"  Ignore" } else { b"  Assume" },
                b" -R? [n] \nApply anyway? [n] \n",
            ])?;
            self.tell(&[b"Skipping patch.\n"])
        }
    }
}
