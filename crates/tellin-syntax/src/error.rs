//! Why parsing failed, in bash's words.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    Syntax,
    /// Nesting went past [`Options::max_depth`](crate::Options::max_depth).
    TooDeep,
    /// [`Context::charge`](crate::Context::charge) said to give up.
    Stopped,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    pub line: u32,
    /// Lines to print, each after the `bash: line N: ` prefix. Bash has none for some faults in `[[ … ]]`.
    pub messages: Vec<Vec<u8>>,
    /// What `bash -c` exits with. Zero, for most faults in `[[ … ]]`, means that bash exits with `$?` as it was.
    pub status: u8,
    /// Bash drops the rest of the line and carries on.
    pub recoverable: bool,
    /// The quote or bracket that the text ended without.
    pub(crate) unclosed: Option<u8>,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn syntax(line: u32, message: impl Into<Vec<u8>>) -> Self {
        Self {
            kind: ErrorKind::Syntax,
            line,
            messages: vec![message.into()],
            status: 2,
            recoverable: false,
            unclosed: None,
        }
    }

    pub(crate) fn unmatched(line: u32, close: u8) -> Self {
        let message = quoting("unexpected EOF while looking for matching ", &[close], "");
        Self { unclosed: Some(close), ..Self::syntax(line, message) }
    }

    /// zsh gives one status for all of them, reads no further, and has its own words for what is left open.
    pub(crate) fn for_zsh(mut self) -> Self {
        if let Some(close) = self.unclosed {
            self.messages = vec![match close {
                b'}' => b"closing brace expected".to_vec(),
                b')' | b']' => quoting("parse error: missing ", &[close], ""),
                _ => [b"unmatched ", &[close][..]].concat(),
            }];
        }
        Self { status: 1, recoverable: false, ..self }
    }

    pub(crate) fn too_deep(line: u32) -> Self {
        Self { kind: ErrorKind::TooDeep, ..Self::syntax(line, "syntax is nested too deeply") }
    }

    pub(crate) fn stopped(line: u32) -> Self {
        Self { kind: ErrorKind::Stopped, ..Self::syntax(line, "parsing was stopped") }
    }
}

/// A message with `text` in bash's quotation marks.
pub(crate) fn quoting(before: &str, text: &[u8], after: &str) -> Vec<u8> {
    [before.as_bytes(), b"`", text, b"'", after.as_bytes()].concat()
}
