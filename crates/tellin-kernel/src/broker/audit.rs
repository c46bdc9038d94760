//! Audit events. The broker emits each before the effect that it tells of.

use super::Broker;
use crate::memory::Text;
use crate::{Process, Result, StopKind};

/// The most of a command's text that an event carries.
const COMMAND_LENGTH: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Detail {
    Text(String),
    Number(u64),
    List(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// Such as `network.request`.
    pub kind: &'static str,
    /// By their names in JSON.
    pub details: Vec<(&'static str, Detail)>,
}

fn lossy(bytes: impl AsRef<[u8]>) -> String {
    super::network::without_userinfo(String::from_utf8_lossy(bytes.as_ref()).into_owned())
}

impl Event {
    pub fn new(kind: &'static str) -> Event {
        Event { kind, details: Vec::new() }
    }

    fn with(mut self, name: &'static str, detail: Detail) -> Event {
        self.details.push((name, detail));
        self
    }

    pub fn text(self, name: &'static str, text: impl AsRef<[u8]>) -> Event {
        self.with(name, Detail::Text(lossy(text)))
    }

    pub fn number(self, name: &'static str, number: u64) -> Event {
        self.with(name, Detail::Number(number))
    }

    pub fn list(self, name: &'static str, texts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Event {
        self.with(name, Detail::List(texts.into_iter().map(lossy).collect()))
    }
}

/// Where events go. An error, which is its cause in words, stops the effect and ends the call.
pub trait Auditor: Send + Sync {
    fn record(&self, event: Event) -> Result<(), String>;
}

/// The place in a script on whose behalf a process acts. Children inherit it.
#[derive(Default)]
pub struct Origin {
    pub command: Text,
    pub line: u32,
    /// The script's file, unless it is the call's own text.
    pub file: Option<Text>,
}

/// It spends no fuel, so a script is scheduled alike with and without an audit.
impl Clone for Origin {
    fn clone(&self) -> Origin {
        Origin { command: self.command.share(), line: self.line, file: self.file.as_ref().map(Text::share) }
    }
}

impl Broker {
    /// The origin of the process that is making the present request.
    pub(crate) fn origin(&self) -> Origin {
        self.processes.get(self.acting.get()).map(|process| process.origin()).unwrap_or_default()
    }

    /// Emits an event in the name of the acting process. If that fails, the effect must not happen.
    pub(crate) fn audit(&self, event: impl FnOnce() -> Event) -> Result<()> {
        let Some(auditor) = &self.grants.auditor else { return Ok(()) };
        let (mut event, Origin { command, line, file }) = (event(), self.origin());
        if line > 0 {
            event =
                event.text("command", super::network::excerpt(&command, COMMAND_LENGTH)).number("line", line.into());
            event = file.into_iter().fold(event, |event, file| event.text("file", file));
        }
        auditor.record(event).map_err(|cause| self.budget.end(StopKind::Fault, cause))
    }
}

impl Process {
    /// Whether anything will ask for this process's [`Origin`].
    #[inline]
    pub fn wants_origin(&self) -> bool {
        self.call().broker.wants_origin
    }

    /// Emits an event, unless nobody listens. If that fails, the effect that it tells of must not happen.
    pub fn audit(&self, event: impl FnOnce() -> Event) -> Result<()> {
        self.broker().audit(event)
    }
}
