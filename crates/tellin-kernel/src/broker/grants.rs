//! What a sandbox may do, and the one place where a request is allowed or denied.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Auditor, Broker, Event, Origin};
use crate::branches::desk::{lock, on_calling_thread};
use crate::journal::Question;
use crate::{NoticeKind, Process};

/// The status of a command that the policy has stopped.
pub const DENIED_STATUS: u8 = 126;

/// The policy, as the kernel enforces it. The default reaches nothing outside.
#[derive(Clone, Default)]
pub struct Grants {
    pub paths: Option<Arc<dyn PathRules>>,
    /// The only programs that may start.
    pub only: Option<BTreeSet<Vec<u8>>>,
    pub programs: crate::host_program::HostPrograms,
    pub network: super::network::Network,
    pub packages: super::packages::Packages,
    pub approver: Option<Arc<dyn Approver>>,
    pub auditor: Option<Arc<dyn Auditor>>,
    /// What is denied whatever the rest says, and why. Writes are stopped by `paths`, and only worded by this.
    pub withheld: Vec<(Capability, String)>,
}

impl Grants {
    /// The message for a need whose capability is withheld.
    pub(super) fn withholding(&self, need: &Need) -> Option<String> {
        let (_, reason) = self.withheld.iter().find(|withheld| withheld.0 == need.capability)?;
        Some(format!("{}: denied; {reason}", need.subject))
    }
}

/// Rules on absolute paths with no link in them. A rule that matches a directory matches all that it holds.
pub trait PathRules: Send + Sync {
    /// The pattern that hides this path, so that it can be neither read nor changed.
    fn hiding(&self, path: &[u8]) -> Option<&str>;

    /// The pattern that lets this path be read, and no more.
    fn protecting(&self, path: &[u8]) -> Option<&str>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capability {
    Read,
    Write,
    /// Starting one of the sandbox's own programs.
    Command,
    Network,
    /// Starting a program of the host's.
    Run,
    /// Installing or removing a package.
    Package,
}

impl Capability {
    pub fn name(self) -> &'static str {
        match self {
            Capability::Read => "read",
            Capability::Write => "write",
            Capability::Command => "command",
            Capability::Network => "network",
            Capability::Run => "run",
            Capability::Package => "package",
        }
    }
}

/// Something that a script needs leave for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Need {
    pub capability: Capability,
    /// What is asked for, such as `GET https://example.com/a`.
    pub subject: String,
    /// The flag that would allow it, such as `--allow-net example.com`. "Allow always" covers all needs with this.
    pub grant: String,
}

impl Need {
    fn against(&self, rule: &str) -> String {
        format!("{}: denied by {rule}; remove that rule to allow it", self.subject)
    }
}

/// What the policy says of a [`Need`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Allowed,
    /// By this rule, given as its flag. No grant or approval overrides it.
    Denied(String),
    /// No rule speaks of it, so it is denied unless the embedder approves.
    Open,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Once,
    Always,
    Deny,
}

/// Decides what the policy leaves open. It is asked on the caller's own stack, and the sandbox waits for it.
pub trait Approver: Send + Sync {
    fn decide(&self, need: &Need, origin: &Origin) -> Decision;
}

/// Why a need was refused, naming the grant that would allow it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial(pub String);

impl Broker {
    /// Why the need is refused, if it is.
    fn refusal(&self, need: &Need, verdict: Verdict) -> Option<String> {
        let Need { subject, grant, .. } = need;
        match (verdict, &self.grants.approver) {
            (Verdict::Allowed, _) => None,
            (Verdict::Denied(rule), _) => Some(need.against(&rule)),
            (Verdict::Open, _) if lock(&self.approved).contains(grant) => None,
            (Verdict::Open, None) => Some(format!("{subject}: denied; allow it with {grant}")),
            (Verdict::Open, Some(approver)) => {
                let (approved, origin) = (&self.approved, self.origin());
                let decision = on_calling_thread(|| {
                    // Another branch may have asked meanwhile.
                    let is_known = lock(approved).contains(grant);
                    let decision = if is_known { Decision::Once } else { approver.decide(need, &origin) };
                    lock(approved).extend((decision == Decision::Always).then(|| grant.clone()));
                    decision
                });
                (decision == Decision::Deny).then(|| format!("{subject}: denied on request; allow it with {grant}"))
            }
        }
    }

    pub(crate) fn require(&self, need: &Need, verdict: Verdict) -> Result<(), Denial> {
        // Whoever is asked should have seen the output so far.
        self.flush();
        let asked = &|| format!("for leave to {}", need.subject);
        let refusal = self.next(&Question::Leave.about(need.subject.as_bytes()), asked, || {
            self.grants.withholding(need).or_else(|| self.refusal(need, verdict))
        });
        refusal.map_err(|errno| Denial(errno.to_string()))?.map_or(Ok(()), |message| Err(self.deny(need, message)))
    }

    /// For a refusal whose message the command will print.
    fn deny(&self, need: &Need, message: String) -> Denial {
        self.tell_of_denial(need, &message);
        Denial(message)
    }

    /// For a refusal that the command sees only as `EACCES`.
    pub(crate) fn deny_silently(&self, need: &Need, rule: &str) {
        let message = self.grants.withholding(need).unwrap_or_else(|| need.against(rule));
        self.tell_of_denial(need, &message);
        self.processes.get(self.acting.get()).inspect(|process| process.mark_denied(message));
    }

    #[cold]
    pub(crate) fn tell_of_denial(&self, need: &Need, message: &str) {
        self.budget.notice(NoticeKind::Denied, message.as_bytes());
        // A failure to log ends the call, and the request is refused in any case.
        let _ = self.audit(|| {
            let event = Event::new("capability.denied").text("capability", need.capability.name());
            event.text("subject", &need.subject).text("reason", message)
        });
    }
}

impl Process {
    pub fn grants(&self) -> &Grants {
        &self.call().broker.grants
    }

    /// Settles a need, given what the policy says of it. A refusal has been noticed and audited: print its message,
    /// and exit with [`DENIED_STATUS`]. A process that has been stopped is refused, and asks nobody.
    pub fn require(&self, need: &Need, verdict: Verdict) -> Result<(), Denial> {
        self.tick(0).map_err(|errno| Denial(errno.to_string()))?;
        self.broker().require(need, verdict)
    }

    /// Checks the tool allowlist.
    pub(crate) fn require_command(&self, name: &[u8]) -> Result<(), Denial> {
        if !self.grants().withheld.is_empty() && self.is_added_program(name) {
            let subject = String::from_utf8_lossy(name).into_owned();
            let need = Need { capability: Capability::Run, subject, grant: String::new() };
            self.grants().withholding(&need).map_or(Ok(()), |message| Err(self.broker().deny(&need, message)))?;
        }
        if self.grants().only.as_ref().is_none_or(|only| only.contains(name)) {
            return Ok(());
        }
        let subject = String::from_utf8_lossy(name).into_owned();
        let need = Need { capability: Capability::Command, grant: format!("--only {subject}"), subject };
        let message = format!("{0}: denied; add {0} to --only to allow it", need.subject);
        Err(self.broker().deny(&need, message))
    }
}
