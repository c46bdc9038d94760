//! What is wrong with a program, and where.

use std::fmt::Write;

use tellin_kernel::{Errno, Process};

use crate::builtins::json;
use crate::sources::Sources;
use crate::value::Value;

/// How many characters of a long line are shown on each side of a fault's start.
const CONTEXT: usize = 80;

/// Bytes of one of the program's files.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Default)]
pub struct Diagnostic {
    /// Without its `ILO-`.
    pub code: &'static str,
    pub message: String,
    pub span: Option<Span>,
    pub notes: Vec<String>,
    pub suggestion: Option<String>,
}

pub enum Failure {
    Fault(Box<Diagnostic>),
    /// The budget is spent, or the process was killed.
    Stopped,
}

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl From<Errno> for Failure {
    /// Only a write of the program's output fails in any other way than by stopping.
    fn from(errno: Errno) -> Failure {
        if errno == Errno::Stopped { Failure::Stopped } else { fault("R009", errno.message()).into() }
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Failure {
        Failure::Fault(Box::new(diagnostic))
    }
}

#[cold]
pub fn fault(code: &'static str, message: impl Into<String>) -> Diagnostic {
    Diagnostic { code, message: message.into(), ..Diagnostic::default() }
}

/// Asks after the candidate that `name` may be a slip for.
pub fn likeliest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let is_near = |candidate: &&str| name.len() <= 64 && candidate.len().abs_diff(name.len()) <= 3;
    let scored = candidates.into_iter().filter(is_near).map(|other| (strsim::osa_distance(name, other), other));
    let (distance, other) = scored.filter(|(distance, _)| *distance > 0).min()?;
    let is_close = distance <= 2 || name.starts_with(other) || other.starts_with(name);
    is_close.then(|| format!("did you mean '{other}'?"))
}

impl Diagnostic {
    pub fn at(self, span: Span) -> Diagnostic {
        Diagnostic { span: Some(span), ..self }
    }

    pub fn suggest(self, suggestion: impl Into<String>) -> Diagnostic {
        self.maybe_suggest(Some(suggestion.into()))
    }

    /// The first suggestion stays.
    pub fn maybe_suggest(self, suggestion: Option<String>) -> Diagnostic {
        Diagnostic { suggestion: self.suggestion.or(suggestion), ..self }
    }

    /// A warning does not keep the program from running.
    pub fn is_warning(&self) -> bool {
        self.code.starts_with('W') || self.code == "T029"
    }

    fn severity(&self) -> &'static str {
        if self.is_warning() { "warning" } else { "error" }
    }

    pub fn to_text(&self, sources: &Sources) -> String {
        let mut text = format!("{}[ILO-{}]: {}\n", self.severity(), self.code, self.message);
        if let Some(span) = self.span {
            let place = sources.place(span);
            let skipped = (place.column - 1).saturating_sub(CONTEXT);
            let shown = place.text.chars().skip(skipped).take(2 * CONTEXT);
            let line: String = shown.map(|letter| if letter.is_control() { ' ' } else { letter }).collect();
            let indent = place.column - 1 - skipped;
            let room = line.chars().count().saturating_sub(indent);
            let marks = "^".repeat(sources.text(span).chars().take(room).count().max(1));
            let margin = " ".repeat(place.line.to_string().len());
            _ = writeln!(text, "{margin} --> {place}\n{} | {line}\n{margin} | {:indent$}{marks}", place.line, "");
        }
        self.notes.iter().for_each(|note| _ = writeln!(text, "  = note: {note}"));
        self.suggestion.iter().for_each(|suggestion| _ = writeln!(text, "  = suggestion: {suggestion}"));
        text
    }

    /// One line, with the keys of ilo's own schema.
    pub fn to_json(&self, sources: &Sources, process: &Process) -> Result<Vec<u8>> {
        let label = |span: Span| {
            let own = [
                ("start", Value::count(span.start as usize)),
                ("end", Value::count(span.end as usize)),
                ("message", "".into()),
                ("primary", Value::Bool(true)),
            ];
            Value::map(sources.place(span).fields().chain(own))
        };
        let fields = [
            ("severity", self.severity().into()),
            ("code", format!("ILO-{}", self.code)[..].into()),
            ("message", self.message[..].into()),
            ("labels", Value::try_list(self.span.map(label))?),
            ("notes", Value::list(self.notes.iter().map(|note| note[..].into()))?),
        ];
        let suggestion = self.suggestion.as_deref().map(|suggestion| ("suggestion", suggestion.into()));
        json::line(&Value::map(fields.into_iter().chain(suggestion))?, process)
    }
}
