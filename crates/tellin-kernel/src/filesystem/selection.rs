//! A choice of paths within one mount.

use std::collections::BTreeSet;

/// Some paths, each with all that is below it. The empty path is the whole mount.
#[derive(Clone, Debug, Default)]
pub struct Selection(BTreeSet<Vec<u8>>);

/// The directories above a provider's path, from the root down.
pub fn ancestors(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    let root = (!path.is_empty()).then_some(&path[..0]);
    root.into_iter().chain(memchr::memchr_iter(b'/', path).map(|slash| &path[..slash]))
}

impl Selection {
    pub fn everything() -> Selection {
        Selection::from_iter([Vec::new()])
    }

    pub fn add(&mut self, path: Vec<u8>) {
        self.0.insert(path);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn covers(&self, path: &[u8]) -> bool {
        ancestors(path).chain([path]).any(|path| self.0.contains(path))
    }

    /// Whether a chosen path is below this one.
    pub fn lies_below(&self, path: &[u8]) -> bool {
        let prefix = if path.is_empty() { Vec::new() } else { [path, b"/"].concat() };
        self.0.range(prefix.clone()..).find(|chosen| !chosen.is_empty()).is_some_and(|next| next.starts_with(&prefix))
    }

    /// The chosen paths that no other covers.
    pub(super) fn roots(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(Vec::as_slice).filter(|path| !ancestors(path).any(|above| self.0.contains(above)))
    }
}

impl FromIterator<Vec<u8>> for Selection {
    fn from_iter<Paths: IntoIterator<Item = Vec<u8>>>(paths: Paths) -> Selection {
        Selection(paths.into_iter().collect())
    }
}
