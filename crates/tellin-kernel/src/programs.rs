//! The programs of a sandbox, and the provider that lists them in `/usr/bin`.

use std::collections::{BTreeMap, HashMap};
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;

use crate::{DirectoryEntry, Errno, FileKind, Metadata, OpenFile, OpenFlags, Process, Provider, Result};

/// A program's entry point. It gets its whole argv, name first, and returns its status.
pub type Program = fn(&Process, &[&[u8]]) -> u8;
pub type ProgramTable = &'static [(&'static str, Program)];
/// A program that the embedder adds to one sandbox.
pub type AddedProgram = Arc<dyn Fn(&Process, &[&[u8]]) -> u8 + Send + Sync>;

/// A program's file holds this and then its name, so that a copy of the file runs too.
pub(crate) const MAGIC: &[u8] = b"\x7fTELLIN\0";

/// What runs WebAssembly.
#[derive(Clone)]
pub struct WasmSupport {
    /// Runs the module at a path, with its argv.
    pub run: fn(&Process, &[u8], &[&[u8]]) -> u8,
    /// Python's standard library. It must be the same for every call, since no journal holds it.
    pub library: Arc<dyn Provider>,
    /// What `/data_js` starts with.
    pub vendor: Arc<dyn Provider>,
    pub check: ModuleCheck,
}

/// Says why these bytes are not a module that can run, if they are not.
type ModuleCheck = fn(&Process, &[u8]) -> Result<Result<(), String>>;

#[derive(Clone)]
pub(crate) struct Programs {
    pub(crate) wasm: Option<WasmSupport>,
    built_in: Arc<HashMap<&'static [u8], Program, FixedState>>,
    added: BTreeMap<Box<[u8]>, AddedProgram>,
    pub(crate) yielding: Arc<[&'static str]>,
    pub(crate) choice: Option<crate::real::Choice>,
}

type Entry = dyn Fn(&Process, &[&[u8]]) -> u8 + Send + Sync;

impl Programs {
    pub(crate) fn new(tables: &[ProgramTable]) -> Programs {
        let count = tables.iter().map(|table| table.len()).sum();
        let mut built_in = HashMap::with_capacity_and_hasher(count, FixedState::default());
        built_in.extend(tables.iter().copied().flatten().map(|(name, program)| (name.as_bytes(), *program)));
        Programs {
            wasm: None,
            built_in: Arc::new(built_in),
            added: BTreeMap::new(),
            yielding: Arc::default(),
            choice: None,
        }
    }

    pub(crate) fn add(&mut self, name: &[u8], program: AddedProgram) {
        self.added.insert(name.into(), program);
    }

    pub(crate) fn is_added(&self, name: &[u8]) -> bool {
        self.added.contains_key(name)
    }

    #[inline]
    pub(crate) fn yields(&self, name: &[u8]) -> bool {
        self.yielding.iter().any(|known| known.as_bytes() == name) && !self.is_added(name)
    }

    pub(crate) fn get(&self, name: &[u8]) -> Option<&Entry> {
        let added = self.added.get(name).map(|program| &**program);
        added.or_else(|| self.built_in.get(name).map(|program| program as &Entry))
    }
}

fn file_metadata(name: &[u8]) -> Metadata {
    let inode = FixedState::default().hash_one(name) >> 32;
    Metadata { inode, ..Metadata::system(FileKind::File, 0o755, (MAGIC.len() + name.len()) as u64) }
}

impl Provider for Programs {
    fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        if path.is_empty() {
            return Ok(Metadata::system(FileKind::Directory, 0o755, 4096));
        }
        self.get(path).map(|_| file_metadata(path)).ok_or(Errno::ENOENT)
    }

    fn read_dir(&self, _path: &[u8], visit: &mut dyn FnMut(DirectoryEntry) -> Result<()>) -> Result<()> {
        let built_in = self.built_in.keys().copied().filter(|name| !self.added.contains_key(*name));
        let mut names = built_in.chain(self.added.keys().map(|name| &**name));
        names.try_for_each(|name| visit(DirectoryEntry { name: name.to_vec(), kind: FileKind::File }))
    }

    fn open(&self, path: &[u8], _flags: OpenFlags, _mode: u32) -> Result<Box<dyn OpenFile>> {
        Ok(Box::new(ProgramFile([MAGIC, path].concat())))
    }
}

struct ProgramFile(Vec<u8>);

impl OpenFile for ProgramFile {
    fn metadata(&self) -> Result<Metadata> {
        Ok(file_metadata(&self.0[MAGIC.len()..]))
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        Ok(crate::io::copy_from(&self.0, offset, buffer))
    }
}
