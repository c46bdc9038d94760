//! Asks the host about a known list of files on a second thread, from its end, while the sandbox asks from its start.

use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};

use rustix::fs::AtFlags;
use tellin_kernel::Metadata;

use crate::beneath;
use crate::directory::convert;

pub(crate) struct LookAhead {
    /// Forks share a provider, and must not get answers that were found before they asked.
    asker: ThreadId,
    /// Sorted by path.
    files: Vec<(Box<[u8]>, OnceLock<Metadata>)>,
    /// How many of them the asker is past.
    reached: AtomicUsize,
}

impl LookAhead {
    /// The thread stops when it meets the asker, or when the result is dropped.
    pub(crate) fn start(root: Arc<OwnedFd>, device: u64, paths: Vec<Box<[u8]>>) -> Option<Arc<LookAhead>> {
        let files = Vec::from_iter(paths.into_iter().map(|path| (path, OnceLock::new())));
        let ahead = Arc::new(LookAhead { asker: thread::current().id(), files, reached: AtomicUsize::new(0) });
        let (weak, count) = (Arc::downgrade(&ahead), ahead.files.len());
        let work = move || {
            let mut parent: Option<(Box<[u8]>, OwnedFd)> = None;
            for index in (0..count).rev() {
                let Some(ahead) = weak.upgrade().filter(|ahead| index > ahead.reached.load(Relaxed)) else { return };
                let (path, answer) = &ahead.files[index];
                // A failure is left for the asker to meet.
                let Ok((directory, name)) = beneath::split(path) else { continue };
                if parent.as_ref().is_none_or(|(known, _)| **known != *directory) {
                    let opened = beneath::open_directory(&root, directory, beneath::TO_ENTER);
                    parent = opened.ok().map(|opened| (directory.into(), opened));
                }
                if let Some((_, parent)) = &parent
                    && let Ok(status) = rustix::fs::statat(parent, name, AtFlags::SYMLINK_NOFOLLOW)
                {
                    _ = answer.set(convert(&status, device));
                }
            }
        };
        thread::Builder::new().spawn(work).ok().map(|_| ahead)
    }

    /// What has been found for `path`, if the asker has not passed it.
    pub(crate) fn take(&self, path: &[u8]) -> Option<Metadata> {
        let reached = self.reached.load(Relaxed);
        let rest = self.files.get(reached..).filter(|_| thread::current().id() == self.asker)?;
        let index =
            if *rest.first()?.0 == *path { 0 } else { rest.binary_search_by(|file| (*file.0).cmp(path)).ok()? };
        self.reached.store(reached + index + 1, Relaxed);
        rest[index].1.get().copied()
    }
}
