//! The bytes of changed entries: reading them within the memory limit, and finding those that only moved.

use std::collections::{HashMap, HashSet};

use sha1::{Digest, Sha1};
use tellin_kernel::memory::{self, Buffer};
use tellin_kernel::review::{Overlay, Pending, Selection, Version};
use tellin_kernel::{Errno, Result};

use super::plan::is_directory;

/// Git takes no larger patch.
const LARGEST: u64 = 1 << 30;

/// The side of a change, if git has a form for it.
pub(super) fn blob(version: &Option<Version>) -> Option<&Version> {
    let is_blob = |version: &&Version| version.metadata.is_file() || version.metadata.is_symlink();
    version.as_ref().filter(is_blob)
}

/// All the bytes, or `None` if they would not leave room to be compared and printed, or cannot be read.
pub(super) fn load(overlay: &Overlay, version: &Version) -> Result<Option<Buffer>> {
    let size = version.target().map_or(version.metadata.size, |target| target.len() as u64);
    if size > LARGEST.min(memory::available() as u64 / 4) {
        return Ok(None);
    }
    let mut bytes = Buffer::new();
    bytes.resize(size as usize, 0)?;
    let read = overlay.read(version, &mut |piece, offset| {
        let place = bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..piece.len()));
        place.map(|place| place.copy_from_slice(piece)).ok_or(Errno::ESTALE)
    });
    match read {
        Err(Errno::EACCES | Errno::EPERM | Errno::ENOENT) => Ok(None),
        result => result.map(|()| Some(bytes)),
    }
}

/// Git's name for these bytes.
pub(super) fn object_id(bytes: &[u8]) -> String {
    let digest = Sha1::new().chain_update(format!("blob {}\0", bytes.len())).chain_update(bytes).finalize();
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Pairs each new entry with a deleted one that had the same bytes, by their indexes in `changes`.
pub(super) fn find_renames(overlay: &Overlay, changes: &[Pending]) -> Result<HashMap<usize, usize>> {
    let only = |side, other| blob(side).filter(|_| blob(other).is_none());
    // Git cannot apply every rename into or out of a place where a directory comes or goes in exchange for a file.
    let is_exchange = |change: &&Pending| {
        change.old.is_some() && change.new.is_some() && is_directory(&change.old) != is_directory(&change.new)
    };
    let exchanges = Selection::from_iter(changes.iter().filter(is_exchange).map(|change| change.path.clone()));
    let indexed = || changes.iter().enumerate().filter(|(_, change)| !exchanges.covers(&change.path));
    let deleted =
        indexed().filter_map(|(index, change)| Some((&*change.path, (index, only(&change.old, &change.new)?))));
    let mut deleted = HashMap::<_, _>::from_iter(deleted);
    let (mut renames, mut created) = (HashMap::new(), Vec::new());
    for (index, new) in indexed().filter_map(|(index, change)| Some((index, only(&change.new, &change.old)?))) {
        match new.origin().and_then(|origin| deleted.remove(origin)) {
            Some((source, _)) => drop(renames.insert(index, source)),
            None => created.push((index, new)),
        }
    }
    let shape = |version: &Version| (version.metadata.kind, version.metadata.size);
    let identify = |version: &Version| {
        Ok::<_, Errno>(load(overlay, version)?.map(|bytes| (version.metadata.kind, object_id(&bytes))))
    };
    let wanted = HashSet::<_>::from_iter(created.iter().map(|(_, new)| shape(new)));
    let mut deleted = Vec::from_iter(deleted.into_values().filter(|(_, old)| wanted.contains(&shape(old))));
    deleted.sort_unstable_by_key(|(index, _)| std::cmp::Reverse(*index));
    let (mut sources, mut offered) = (HashMap::<_, Vec<usize>>::new(), HashSet::new());
    for (index, old) in deleted {
        offered.insert(shape(old));
        identify(old)?.into_iter().for_each(|identity| sources.entry(identity).or_default().push(index));
    }
    for (index, new) in created.into_iter().filter(|(_, new)| offered.contains(&shape(new))) {
        renames.extend(identify(new)?.and_then(|identity| Some((index, sources.get_mut(&identity)?.pop()?))));
    }
    Ok(renames)
}
