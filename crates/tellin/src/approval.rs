use std::sync::Arc;

use tellin_kernel::{Approver, Decision, Need, Origin};

/// Something that a script asks for, which the policy neither allows nor denies.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// `network` or `run`.
    pub capability: &'static str,
    /// What is asked for, such as `GET https://example.com/a`. The script chose this text.
    pub subject: String,
    /// The flag that would allow it, such as `--allow-net example.com`.
    pub grant: String,
    /// The shell command that asks, as the script has it.
    pub command: String,
    /// That command's line.
    pub line: u32,
}

/// The answer to an [`ApprovalRequest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Approval {
    /// Allow this request.
    Once,
    /// Allow it, and all with the same `grant`, for the life of the sandbox and of its later forks.
    Always,
    /// Refuse it. The next one is asked about again.
    Deny,
}

struct Adapter<F>(F);

pub(crate) fn adapt(decide: impl Fn(&ApprovalRequest) -> Approval + Send + Sync + 'static) -> Arc<dyn Approver> {
    Arc::new(Adapter(decide))
}

impl<F: Fn(&ApprovalRequest) -> Approval + Send + Sync> Approver for Adapter<F> {
    fn decide(&self, need: &Need, origin: &Origin) -> Decision {
        let request = ApprovalRequest {
            capability: need.capability.name(),
            subject: need.subject.clone(),
            grant: need.grant.clone(),
            command: String::from_utf8_lossy(&origin.command).into_owned(),
            line: origin.line,
        };
        match self.0(&request) {
            Approval::Once => Decision::Once,
            Approval::Always => Decision::Always,
            Approval::Deny => Decision::Deny,
        }
    }
}
