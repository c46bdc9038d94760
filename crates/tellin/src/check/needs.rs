//! What the policy would say of a request or a path.

use tellin_kernel::network::{Url, need};
use tellin_kernel::{Capability, MountMode, Verdict};

use super::FindingKind::*;
use super::words::COMPUTED;
use super::{Checked, Checker};

impl Checker<'_> {
    pub(super) fn request(&mut self, command: &[u8], method: &[u8], text: &[u8]) -> Checked {
        let known = text.split(|byte| *byte == COMPUTED).next().unwrap_or_default();
        let is_whole = known.len() == text.len();
        // Until a slash has ended the host, what is computed may be more of it.
        let after_scheme = known.windows(3).position(|window| window == b"://").map_or(0, |start| start + 3);
        let url = Url::parse(known).ok().filter(|_| is_whole || known[after_scheme..].contains(&b'/'));
        let Some(url) = url.filter(|_| !method.contains(&COMPUTED)) else {
            let why: &[u8] = if is_whole { b"is not a plain HTTP request" } else { b"is computed" };
            return self.tell(Unknown, [command, b": what it asks for ", why].concat());
        };
        let method = String::from_utf8_lossy(method);
        let need = need(&method, &url);
        let subject = need.subject + if is_whole { "" } else { "…" };
        match self.process.grants().network.judge(&method, &url) {
            Verdict::Allowed => self.tell_with_grant(Granted, subject, Some(need.grant)),
            Verdict::Open => self.tell_with_grant(Denied, subject, Some(need.grant)),
            Verdict::Denied(rule) => self.tell(Denied, format!("{subject}: denied by {rule}")),
        }
    }

    /// With no `.` or `..`. A directory that is not known is one computed name.
    fn absolute(&self, path: &[u8]) -> Vec<u8> {
        let start = match path {
            [b'/', ..] => &[][..],
            [COMPUTED, ..] => b"/",
            _ => self.directory.as_deref().unwrap_or(&[b'/', COMPUTED]),
        };
        let mut names = Vec::new();
        for name in [start, path].into_iter().flat_map(|path| path.split(|byte| *byte == b'/')) {
            match name {
                b"" | b"." => {}
                b".." if names.last().is_none_or(|last: &&[u8]| !last.contains(&COMPUTED)) => drop(names.pop()),
                _ => names.push(name),
            }
        }
        [&b"/"[..], &names.join(&b'/')].concat()
    }

    pub(super) fn change_directory(&mut self, builtin: &[u8], operand: Option<&Vec<u8>>) -> Checked {
        let home = (builtin == b"cd").then(|| self.variable(b"HOME")).flatten();
        let target = operand.cloned().or(home).filter(|target| !matches!(target[..], [b'-' | b'+', ..]));
        target.iter().try_for_each(|target| self.path(Capability::Read, target))?;
        // The bound keeps a long run of `cd` linear.
        self.directory = target.map(|target| self.absolute(&target)).filter(|directory| directory.len() <= 4096);
        Ok(())
    }

    pub(super) fn path(&mut self, capability: Capability, given: &[u8]) -> Checked {
        let (path, writes) = (self.absolute(given), capability == Capability::Write);
        let subject = format!("{} {}", capability.name(), String::from_utf8_lossy(&path));
        if let Some(rules) = &self.process.grants().paths {
            let protecting = || rules.protecting(&path).filter(|_| writes).map(|rule| format!("--protect {rule}"));
            if let Some(rule) = rules.hiding(&path).map(|rule| format!("--hide {rule}")).or_else(protecting) {
                return self.tell(Denied, format!("{subject}: denied by {rule}"));
            }
        }
        let holds = |top: &[u8]| matches!(path.strip_prefix(top), Some([] | [b'/', ..]));
        let mounts = self.process.mount_points().into_iter().filter(|mount| holds(&mount.path));
        let mount = mounts.max_by_key(|mount| mount.path.len());
        if let Some(mount) = mount.filter(|mount| writes && mount.mode == Some(MountMode::ReadOnly)) {
            let guest = String::from_utf8_lossy(&mount.path);
            return self.tell(Denied, format!("{subject}: denied; mount {guest} as overlay or rw to allow it"));
        }
        let top = &path[..path.iter().skip(1).position(|byte| *byte == b'/').map_or(path.len(), |slash| slash + 1)];
        if !given.starts_with(b"/") || top.contains(&COMPUTED) || self.made.contains(top) {
            return Ok(());
        }
        self.charge.grow(64 + top.len())?;
        self.made.insert(top.to_vec());
        if writes || self.process.lstat(top).is_ok() {
            return Ok(());
        }
        let top = String::from_utf8_lossy(top);
        self.tell(Unknown, format!("{top} is not in the sandbox: unless the script makes it, it needs a --mount"))
    }
}
