//! One call of a plugin's tool: the grants that it runs under, and what becomes of its answer.

use std::collections::BTreeSet;
use std::sync::Arc;

use tellin_kernel::{Capability, Grants, Kernel, PathRules, Process, STDERR, STDOUT};

use super::{Component, PluginGrant, engine};
use crate::call::Script;

/// The tool's input is the call's text.
pub(crate) struct Invocation {
    pub(crate) component: Component,
    pub(crate) grants: BTreeSet<PluginGrant>,
    pub(crate) tool: String,
}

/// The sandbox's rules, with nothing left to write but devices and what `/tmp` holds of the sandbox's own.
struct ReadOnly {
    rules: Option<Arc<dyn PathRules>>,
    mounts: Vec<Box<[u8]>>,
}

impl PathRules for ReadOnly {
    fn hiding(&self, path: &[u8]) -> Option<&str> {
        self.rules.as_ref()?.hiding(path)
    }

    fn protecting(&self, path: &[u8]) -> Option<&str> {
        let within =
            |directory: &[u8]| path.strip_prefix(directory).is_some_and(|rest| matches!(rest, [] | [b'/', ..]));
        let is_scratch = (within(b"/tmp") || within(b"/dev")) && !self.mounts.iter().any(|mount| within(mount));
        if is_scratch { self.rules.as_ref()?.protecting(path) } else { Some("/") }
    }
}

impl Invocation {
    pub(crate) fn may_write(&self) -> bool {
        self.grants.contains(&PluginGrant::Write)
    }

    /// For the audit log.
    pub(crate) fn describe(&self, call: &Script) -> Vec<u8> {
        let input = call.text.as_deref().unwrap_or_default();
        [format!("plugin sha256:{} {} ", self.component.digest, self.tool).as_bytes(), input].concat()
    }

    /// Takes from the kernel's grants what the plugin lacks, and gives them as they were.
    pub(crate) fn narrow(&self, kernel: &mut Kernel) -> Grants {
        let mounts = kernel.mounted().into_iter().map(|mount| mount.guest[..].into()).collect();
        let grants = kernel.grants_mut();
        let before = grants.clone();
        let covered = [
            (PluginGrant::Shell, Capability::Command),
            (PluginGrant::Write, Capability::Write),
            (PluginGrant::Network, Capability::Network),
            (PluginGrant::Run, Capability::Run),
        ];
        let lacking = covered.into_iter().filter(|(grant, _)| !self.grants.contains(grant));
        grants.withheld = lacking
            .map(|(grant, capability)| (capability, format!("the plugin lacks the grant `{}'", grant.as_str())))
            .chain([(Capability::Package, "a plugin cannot change packages".to_owned())])
            .collect();
        if !self.may_write() {
            grants.paths = Some(Arc::new(ReadOnly { rules: grants.paths.take(), mounts }));
        }
        before
    }

    pub(crate) fn run(&self, process: &Process, call: Script) -> u8 {
        let input = String::from_utf8_lossy(call.text.as_deref().unwrap_or_default());
        let pinned = process.pin("the plugin", &self.component.digest);
        let ended =
            pinned.and_then(|()| engine::call(process, &self.component, (&self.tool, &input), &call.environment));
        let (status, message) = match ended {
            Ok(Ok(result)) => return process.write(STDOUT, result.as_bytes()).is_err().into(),
            Ok(Err(failure)) => failure,
            Err(_) => return 1,
        };
        // There is nowhere left to report a failure to write this.
        let _ = process.write(STDERR, format!("tellin: {}: {}\n", self.tool, message.trim_end()).as_bytes());
        status
    }
}
