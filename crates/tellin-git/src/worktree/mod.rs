//! The work tree and the index.

pub mod checkout;
mod conversion;
mod index;
pub mod pathspec;
mod rules;
pub mod untracked;

use std::cell::{OnceCell, RefCell};

pub use index::{Entry, Index, Slot, Stamp, build_tree, is_safe};
pub use pathspec::Pathspec;
pub use rules::Attribute;
use tellin_kernel::Metadata;

use crate::config::Config;
use crate::prelude::*;
use crate::store::hash;

/// What one run has learnt of the work tree.
#[derive(Default)]
pub struct Memory {
    /// Where the blobs are that have been hashed and not stored.
    files: RefCell<HashMap<Id, Vec<u8>>>,
    /// The last directory that was found to have no link among its names.
    sound: RefCell<Vec<u8>>,
    rules: rules::Cache,
    keeps_high: OnceCell<bool>,
    /// Whether the executable bit, and links, can be believed.
    trusts: OnceCell<[bool; 2]>,
}

impl Memory {
    pub fn keeps_high(&self, config: &Config) -> bool {
        *self.keeps_high.get_or_init(|| config.switch("core.quotepath") == Some(false))
    }

    /// For after files have been changed.
    pub fn forget(&self) {
        self.sound.take();
    }
}

impl Git<'_> {
    /// What is at a path, unless a link or a file stands among the names that lead there.
    pub fn examine(&self, path: &[u8]) -> Result<Option<Metadata>> {
        let directory = parent(path);
        if *self.worktree.sound.borrow() != directory {
            let sound = cat![*self.worktree.sound.borrow(), "/"];
            for above in ancestors(path).filter(|above| !sound.starts_with(&path[..=above.len()])) {
                if !self
                    .process
                    .lstat(above)
                    .if_there("unable to stat", above)?
                    .is_some_and(|found| found.is_directory())
                {
                    return Ok(None);
                }
            }
            self.worktree.sound.replace(directory.to_vec());
        }
        self.process.lstat(path).if_there("unable to stat", path)
    }

    /// The mode that a file gets in the index, which had `old` for it.
    fn mode_of(&self, found: &Metadata, old: Item) -> u32 {
        let [bit, links] = *self
            .worktree
            .trusts
            .get_or_init(|| ["core.filemode", "core.symlinks"].map(|key| self.config.switch(key) != Some(false)));
        match found.kind {
            FileKind::Symlink => Item::LINK,
            FileKind::Directory => Item::SUBMODULE,
            _ if !links && old.mode == Item::LINK || !bit && old.is_file() => old.mode,
            _ if bit && found.mode & 0o100 != 0 => Item::PROGRAM,
            _ => Item::FILE,
        }
    }

    /// A file's content as it would be stored.
    pub fn read_clean(&self, path: &[u8], old: Id) -> Result<Buffer> {
        match self.process.readlink(path) {
            Ok(target) => Ok(Buffer::from_vec(target)),
            Err(_) => self.clean(path, self.process.read_file(path).about("unable to read", path)?, old, false),
        }
    }

    /// What a path would be in the index, where it was `old`. A directory is nothing, unless it is a submodule.
    pub fn hash_path(&self, path: &[u8], found: &Metadata, old: Item, stores: bool) -> Result<Item> {
        let mode = self.mode_of(found, old);
        let content = match found.kind {
            FileKind::Directory => {
                let head = Git::open_at(self.process, path)
                    .ok()
                    .flatten()
                    .filter(|inner| inner.top.is_some())
                    .map(|inner| inner.head())
                    .transpose()?;
                return Ok(head
                    .flatten()
                    .or((old.mode == mode).then_some(old.id))
                    .map_or(Item::NONE, |id| Item { mode, id }));
            }
            FileKind::Symlink => self.read_clean(path, old.id)?,
            FileKind::File => {
                self.clean(path, self.process.read_file(path).about("unable to read", path)?, old.id, stores)?
            }
            _ => return Err(fatal![path, ": can only add regular files, symbolic links or git-directories"]),
        };
        self.tick(content.len() / 64)?;
        let id = if stores { self.store.write(Kind::Blob, &content)? } else { hash(Kind::Blob, &content) };
        if !stores && id != old.id {
            self.worktree.files.borrow_mut().insert(id, path.to_vec());
        }
        Ok(Item { mode, id })
    }

    /// What the work tree has for an entry of the index.
    pub fn current(&self, path: &[u8], entry: &Entry) -> Result<Item> {
        if entry.is_trusted() {
            return Ok(entry.item);
        }
        match self.examine(path)? {
            None => Ok(Item::NONE),
            Some(found) if found.is_directory() && entry.item.mode != Item::SUBMODULE => Ok(Item::NONE),
            Some(found) if !found.is_directory() && entry.stamp.matches(&found, entry.item) => {
                Ok(Item { mode: self.mode_of(&found, entry.item), ..entry.item })
            }
            Some(found) => self.hash_path(path, &found, entry.item, false),
        }
    }

    /// Whether this blob was hashed from the work tree, and so need not be in the store.
    pub fn is_on_disk(&self, id: Id) -> bool {
        self.worktree.files.borrow().contains_key(&id)
    }

    /// The bytes that a diff shows for an item.
    pub fn content(&self, item: Item) -> Result<Rc<Buffer>> {
        let path = self.worktree.files.borrow().get(&item.id).cloned();
        match (item.mode, path) {
            (0, _) => Ok(Rc::default()),
            (Item::SUBMODULE, _) => Ok(Rc::new(Buffer::from_vec(cat!["Subproject commit ", item.id, "\n"]))),
            _ if item.id == EMPTY_BLOB => Ok(Rc::default()),
            (_, Some(path)) if !self.store.has(item.id)? => {
                // Whether line ends were converted depended on the index, which is not at hand.
                let raw = self
                    .process
                    .readlink(&path)
                    .map(Buffer::from_vec)
                    .or_else(|_| self.process.read_file(&path))
                    .about("unable to read", &path)?;
                Ok(Rc::new(if hash(Kind::Blob, &raw) == item.id { raw } else { self.clean(&path, raw, NULL, false)? }))
            }
            _ => self.store.read_as(item.id, Kind::Blob),
        }
    }
}

pub fn is_binary(content: &[u8]) -> bool {
    content[..content.len().min(8000)].contains(&0)
}
