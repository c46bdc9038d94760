//! The policy's rules on paths, checked inside the resolver and at each change, so that no route avoids them.
//!
//! An entry of a provider answers to two paths: where it is now, and where the provider has it.

use super::resolve::join;
use super::{Body, Located, Lower, Node, Volume, system};
use crate::broker::{Capability, Need};
use crate::{DirectoryEntry, Errno, FileKind, MountMode, PathRules, Result, fuel};

impl Volume {
    #[inline]
    pub(super) fn rules(&self) -> Option<&dyn PathRules> {
        self.broker.grants.paths.as_deref().filter(|_| !self.is_privileged)
    }

    /// A provider's path, as the sandbox had it when the mount was made.
    fn provided_path(&self, mount: u32, path: &[u8]) -> Vec<u8> {
        let guest = &self.files.mounts[mount as usize].guest;
        if path.is_empty() { guest.to_vec() } else { join(guest, path).to_vec() }
    }

    /// The paths of a directory: none if it has been removed.
    fn directory_paths(&self, directory: &Node) -> Vec<Vec<u8>> {
        let provided = self.lower_of(directory).map(|lower| self.provided_path(lower.mount, &lower.path));
        let mut paths = Vec::from_iter(self.directory_path(directory).into_iter().chain(provided));
        paths.dedup();
        paths
    }

    /// The rule against doing this to `path`, as its flag.
    fn rule_against(&self, capability: Capability, path: &[u8]) -> Option<String> {
        let rules = self.rules()?;
        let protecting = || rules.protecting(path).filter(|_| capability == Capability::Write);
        let hiding = rules.hiding(path).map(|pattern| format!("--hide {pattern}"));
        hiding.or_else(|| protecting().map(|pattern| format!("--protect {pattern}")))
    }

    #[cold]
    fn refuse(&self, capability: Capability, path: &[u8], rule: &str) -> Errno {
        let subject = format!("{} {}", capability.name(), String::from_utf8_lossy(path));
        self.broker.deny_silently(&Need { capability, subject, grant: String::new() }, rule);
        Errno::EACCES
    }

    fn check(&self, capability: Capability, path: &[u8]) -> Result<()> {
        self.rule_against(capability, path).map_or(Ok(()), |rule| Err(self.refuse(capability, path, &rule)))
    }

    fn check_name(&self, capability: Capability, directory: &Node, name: &[u8]) -> Result<()> {
        self.directory_paths(directory).iter().try_for_each(|path| self.check(capability, &join(path, name)))
    }

    /// The resolver has found an entry. A hidden name that does not exist is not found, like any other.
    #[inline]
    pub(super) fn check_found(&self, directory: &Node, name: &[u8]) -> Result<()> {
        if self.rules().is_none() || matches!(name, b"" | b"." | b"..") {
            return Ok(());
        }
        self.check_name(Capability::Read, directory, name)
    }

    /// A name is about to be made, removed or replaced.
    #[inline]
    pub(super) fn check_entry(&self, located: &Located) -> Result<()> {
        self.rules().map_or(Ok(()), |_| self.check_name(Capability::Write, &located.parent, &located.name))
    }

    /// The provider's entry that a file's bytes are still those of.
    fn source_of<'a>(&'a self, node: &'a Node) -> Option<&'a Lower> {
        match node {
            Node::Lower(lower) => Some(lower),
            Node::Memory(id) => match &self.files.inode(*id).ok()?.body {
                Body::LowerFile(lower) => Some(lower),
                _ => None,
            },
        }
    }

    /// A file is about to be opened or changed. One with no `located` is reached through `/dev/fd`, and is judged by
    /// the name that it was opened under.
    pub(super) fn check_file(&mut self, capability: Capability, node: &Node, located: Option<&Located>) -> Result<()> {
        if self.rules().is_none() {
            return Ok(());
        }
        if let Some(lower) = self.source_of(node) {
            self.check(capability, &self.provided_path(lower.mount, &lower.path))?;
        }
        let path = match (located.filter(|located| !located.is_nameless()), node) {
            (Some(located), _) => self.path_of(located).ok(),
            (None, Node::Memory(id)) => self.protected_openings.get(id).cloned(),
            (None, Node::Lower(_)) => None,
        };
        let Some(path) = path else { return Ok(()) };
        self.check(capability, &path)?;
        if let (Node::Memory(id), Some(_)) = (node, self.rule_against(Capability::Write, &path)) {
            self.protected_openings.insert(*id, path);
        }
        Ok(())
    }

    /// For `access`, which only asks.
    pub(crate) fn is_protected(&self, located: &Located) -> bool {
        self.rules().is_some()
            && self.path_of(located).is_ok_and(|path| self.rule_against(Capability::Write, &path).is_some())
    }

    pub(crate) fn leave_out_hidden(&self, directory: &Node, entries: &mut Vec<DirectoryEntry>) {
        if let Some(rules) = self.rules() {
            let paths = self.directory_paths(directory);
            entries.retain(|entry| paths.iter().all(|path| rules.hiding(&join(path, &entry.name)).is_none()));
        }
    }

    /// Moving a directory moves all that it holds, out from under a rule or in under one.
    pub(super) fn check_move(&mut self, directory: &Node, from: &[u8], to: &[u8]) -> Result<()> {
        let mut pending = Vec::from_iter(self.rules().map(|_| (directory.clone(), Vec::new())));
        while let Some((directory, below)) = pending.pop() {
            self.check_time()?;
            for DirectoryEntry { name, kind } in self.list(&directory)? {
                fuel::burn(fuel::KERNEL_CALL);
                let below = join(&below, &name).to_vec();
                for top in [from, to] {
                    if let Some(rule) = self.rule_against(Capability::Write, &join(top, &below)) {
                        return Err(self.refuse(Capability::Write, top, &rule));
                    }
                }
                if kind == FileKind::Directory {
                    pending.extend(self.step(&directory, &name, true)?.map(|(node, _)| (node, below)));
                }
            }
        }
        Ok(())
    }

    /// Like `write_through`, for a change that is really tried: a refusal by an `ro` mount is noticed and audited.
    pub(super) fn try_write_through(&self, node: &Node, name: &[u8]) -> Result<Option<std::sync::Arc<Lower>>> {
        self.write_through(node).inspect_err(|_| {
            let Some(lower) = self.lower_of(node).filter(|lower| !system::is_built_in(lower.mount)) else { return };
            if !self.is_privileged && self.mode_of(lower.mount) == MountMode::ReadOnly {
                let path = if name.is_empty() { lower.path[..].into() } else { join(&lower.path, name) };
                let subject = format!("write {}", String::from_utf8_lossy(&self.provided_path(lower.mount, &path)));
                let guest = String::from_utf8_lossy(&self.files.mounts[lower.mount as usize].guest);
                let message = format!("{subject}: denied; mount {guest} as overlay or rw to allow it");
                self.broker
                    .tell_of_denial(&Need { capability: Capability::Write, subject, grant: String::new() }, &message);
            }
        })
    }
}
