//! Audit events, as the embedder gets them.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;
use tellin_kernel::{Auditor, CallReport, Detail, Errno, Event, MountMode, Mounted, StopKind};

use crate::{Error, Outcome};

/// The most of a call's script that an event carries.
const SCRIPT_LENGTH: usize = 64 << 10;

pub(crate) type Listener = Arc<dyn Fn(&AuditEvent) -> io::Result<()> + Send + Sync>;

/// Something that a sandbox has done, or is about to do. The manual's page on audit lists the kinds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuditEvent {
    /// Its `type` in JSON, such as `network.request`.
    pub kind: &'static str,
    /// Random, and the same for all the events of one sandbox. A fork has its own.
    pub session_id: String,
    /// By the host's clock, even under a seed.
    pub timestamp: SystemTime,
    details: Vec<(&'static str, Detail)>,
}

impl AuditEvent {
    fn detail(&self, name: &str) -> Option<&Detail> {
        self.details.iter().find(|detail| detail.0 == name).map(|detail| &detail.1)
    }

    /// A field that is text, by its name in JSON, such as `command`.
    pub fn text(&self, name: &str) -> Option<&str> {
        if let Detail::Text(text) = self.detail(name)? { Some(text) } else { None }
    }

    /// A field that is a number, by its name in JSON, such as `line`.
    pub fn number(&self, name: &str) -> Option<u64> {
        if let Detail::Number(number) = self.detail(name)? { Some(*number) } else { None }
    }

    /// The whole event as one line of JSON, without a newline. `timestamp` is in milliseconds since 1970.
    pub fn to_json(&self) -> String {
        let milliseconds = self.timestamp.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        let fixed = [
            ("type", Value::from(self.kind)),
            ("sessionId", self.session_id[..].into()),
            ("timestamp", milliseconds.into()),
        ];
        let details = self.details.iter().map(|(name, detail)| match detail {
            Detail::Text(text) => (*name, text[..].into()),
            Detail::Number(number) => (*name, (*number).into()),
            Detail::List(texts) => (*name, texts[..].into()),
        });
        let fields = fixed.into_iter().chain(details).map(|(name, value)| format!("\"{name}\":{value}"));
        format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
    }
}

pub(crate) fn file_listener(path: &Path) -> Result<Listener, Error> {
    let log = tellin_host::AppendFile::open(path)
        .map_err(|error| Error::cannot("open the audit log", path.as_os_str().as_encoded_bytes(), error.into()))?;
    Ok(Arc::new(move |event| log.append_line(event.to_json())))
}

/// One sandbox's log.
pub(crate) struct Audit {
    listeners: Vec<Listener>,
    session_id: String,
    creation: Event,
    is_announced: AtomicBool,
}

impl Audit {
    pub(crate) fn new(listeners: Vec<Listener>, mounts: &[Mounted]) -> Audit {
        let describe = |mount: &Mounted| match mount.mode {
            MountMode::Overlay => [&mount.guest, &b":overlay"[..]].concat(),
            MountMode::ReadOnly => [&mount.guest, &b":ro"[..]].concat(),
            MountMode::ReadWrite => [&mount.guest, &b":rw"[..]].concat(),
        };
        let creation = Event::new("sandbox.create").list("mounts", mounts.iter().map(describe));
        Audit { listeners, session_id: tellin_host::unique_id(), creation, is_announced: AtomicBool::new(false) }
    }

    pub(crate) fn for_fork(&self, mounts: &[Mounted]) -> Audit {
        let mut audit = Audit::new(self.listeners.clone(), mounts);
        audit.creation = audit.creation.text("forkOf", &self.session_id);
        audit
    }

    fn emit(&self, Event { kind, details }: Event) -> Result<(), String> {
        let event = AuditEvent { kind, session_id: self.session_id.clone(), timestamp: tellin_host::now(), details };
        let cause = |error: io::Error| tellin_kernel::stored::Refusal::from(error).cause;
        let mut listeners = self.listeners.iter();
        listeners
            .try_for_each(|listener| tellin_kernel::on_calling_thread(|| listener(&event)))
            .map_err(|error| format!("cannot write the audit log: {}", cause(error)))
    }

    /// Emits `sandbox.create`, unless that is done. No other event goes before it.
    pub(crate) fn announce(&self) -> Result<(), String> {
        if !self.is_announced.load(Ordering::Relaxed) {
            self.emit(self.creation.clone())?;
            self.is_announced.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    pub(crate) fn destroy(&self) -> Result<(), Error> {
        self.record(Event::new("sandbox.destroy")).map_err(|cause| Error::new(Errno::EIO, cause))
    }

    /// What tells how a call ended, for when its outcome is known.
    pub(crate) fn ending(
        &self,
        command: &str,
        report: &CallReport,
    ) -> impl FnOnce(&Outcome) -> Result<(), String> + use<'_> {
        let (stop, command, line) = (report.stop.clone(), command.to_owned(), report.line.max(1));
        move |outcome| {
            let event = |kind| Event::new(kind).text("command", &command).number("line", line.into());
            if outcome.truncated.stdout || outcome.truncated.stderr {
                self.record(event("limit.exceeded").text("error", "the output was cut; raise `output` to keep more"))?;
            }
            let kind = stop.as_ref().and_then(|stop| match stop.kind {
                StopKind::Timeout => Some("command.timeout"),
                StopKind::Cancelled => Some("command.cancelled"),
                StopKind::LimitExceeded => Some("limit.exceeded"),
                _ => None,
            });
            if let Some((kind, stop)) = kind.zip(stop) {
                self.record(event(kind).text("error", stop.message))?;
            }
            let mut complete = event("command.complete").number("exitCode", outcome.exit_code.into());
            complete = complete.number("executionTimeMs", outcome.execution_time.as_millis() as u64);
            self.record(
                outcome.error_class.into_iter().fold(complete, |event, class| event.text("errorClass", class.as_str())),
            )
        }
    }
}

/// A call's script as its events give it. One that comes on standard input is not known in advance.
pub(crate) fn command_of(script: Option<&[u8]>) -> String {
    let script = script.unwrap_or(b"-");
    tellin_kernel::network::excerpt(script, SCRIPT_LENGTH)
}

impl Auditor for Audit {
    fn record(&self, event: Event) -> Result<(), String> {
        self.announce()?;
        self.emit(event)
    }
}
